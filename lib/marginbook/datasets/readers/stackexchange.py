"""Stream the questions and answers of a Stack Exchange data dump."""

import bz2
import gzip
import html
import lzma
import re
import sys
import zlib
from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple
from xml.parsers import expat

__all__ = ["read_stackexchange"]

_PACKED: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_KINDS = {"1": "question", "2": "answer"}  # the others are tag wikis and the like

# Only the site's own elements count as markup, so that a bare $a<b$ or $c>d$ is safe.
_ATTRIBUTES = r"""(?:\s+[\w-]+=(?:"[^"<]*"|'[^'<]*'))*\s*/?>"""
_BLOCKS = "p|div|br|hr|h[1-6]|[oud]l|li|d[dt]|blockquote|table|thead|tbody|t[rdh]"
_BLOCK = re.compile(rf"</?(?:{_BLOCKS}){_ATTRIBUTES}", re.I)
_INLINE = re.compile(rf"</?(?:a|b|i|s|em|strong|strike|del|span|img|su[bp]|kbd){_ATTRIBUTES}", re.I)
_FENCE = re.compile(rf"(?:<pre{_ATTRIBUTES}(?:<code{_ATTRIBUTES})?|(?:</code>)?</pre>)", re.I)
_CODE = re.compile(rf"</?code{_ATTRIBUTES}", re.I)
_COMMENT = re.compile(r"<!--[^<>]*-->")
# The site's notice on a duplicate quotes another question's title.
_NOTICE = re.compile(
    r"\A\s*<blockquote>\s*<p>\s*<strong>Possible Duplicates?:.*?</blockquote>", re.I | re.S
)


class Post(NamedTuple):
    """A question or an answer. `question` is the id of the thread's question."""

    id: int
    kind: str
    text: str
    tags: tuple[str, ...]
    question: int


def read_stackexchange(path: str | PathLike[str]) -> Iterator[Post]:
    r"""Stream a dump's ``Posts.xml``, as plain text with the LaTeX intact.

    A first pass, made at once, checks the file and indexes the questions' tags. That index is all
    that stays in memory.

    Parameters
    ----------
    path : str or path
        ``Posts.xml`` (also as gz, bz2 or xz), or the folder that holds it.

    Yields
    ------
    Post
        A named tuple: ``id``; ``kind``, "question" or "answer"; ``text``, the title and the body;
        ``tags``, which an answer takes from its question (none if the dump lacks it); and
        ``question``, the id of that question.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> row = '<row Id="7" PostTypeId="1" Body="&lt;p>Is $2^n-1$ prime?&lt;/p>" Tags="|primes|"/>'
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = pathlib.Path(folder, "Posts.xml").write_text(f"<posts>{row}</posts>")
    ...     list(read_stackexchange(folder))
    [Post(id=7, kind='question', text='Is $2^n-1$ prime?', tags=('primes',), question=7)]
    """
    file = Path(path).expanduser()
    file = file / "Posts.xml" if file.is_dir() else file
    tags = {
        number: tuple(map(sys.intern, re.findall(r"[^<>|\s]+", row.get("tags", ""))))
        for number, kind, _, row in _rows(file)
        if kind == "question"
    }
    return (
        Post(number, kind, _text(row), tags.get(question, ()), question)
        for number, kind, question, row in _rows(file)
    )


def _rows(path: Path) -> Iterator[tuple[int, str, int, dict[str, str]]]:
    """Each question's and answer's id, kind, question and attributes (with lower-case names)."""
    parser, found = expat.ParserCreate(), []

    def refuse(reason: str) -> None:
        raise ValueError(f"{path.name}: line {parser.CurrentLineNumber} {reason}")

    def start(element: str, attributes: dict[str, str]) -> None:
        row = {name.lower(): value for name, value in attributes.items()}
        if element.lower() == "posts":
            return
        if element.lower() != "row" or "posttypeid" not in row:
            refuse(f"has <{element}>, not a row with a PostTypeId: this is not a dump's Posts.xml")
        if kind := _KINDS.get(row["posttypeid"].strip()):
            ids = [row.get(name, "") for name in ("id", "parentid" if kind == "answer" else "id")]
            if not all(number.strip().isdecimal() for number in ids):
                refuse(f"has a post whose Id or ParentId is not a number: {ids}")
            found.append((int(ids[0]), kind, int(ids[1]), row))

    parser.StartElementHandler = start
    parser.EntityDeclHandler = lambda *_: refuse("declares an entity, which no dump does")
    if path.suffix.lower() in (".7z", ".zip"):
        raise ValueError(f"{path.name}: unpack the archive, and pass its Posts.xml")
    with _PACKED.get(path.suffix.lower(), open)(path, "rb") as file:
        try:
            while chunk := file.read(1 << 16):
                parser.Parse(chunk)
                yield from found
                found.clear()
            parser.Parse(b"", True)
            yield from found
        except (expat.ExpatError, EOFError, OSError, lzma.LZMAError, zlib.error) as error:
            raise ValueError(f"{path.name}: the XML is damaged or cut short ({error})") from None


def _text(row: dict[str, str]) -> str:
    """The title, which is plain text, and the body, which is HTML. Code goes in backticks."""
    body = _COMMENT.sub("", _NOTICE.sub("", row.get("body", "").replace("\r\n", "\n")))
    body = _CODE.sub("`", _FENCE.sub("\n```\n", body))
    body = _INLINE.sub("", _BLOCK.sub("\n", body))
    body = re.sub(r"&#?\w+;", lambda entity: html.unescape(entity[0]), body)
    return re.sub(r"\n\s*\n", "\n\n", f"{row.get('title', '')}\n\n{body}").strip()
