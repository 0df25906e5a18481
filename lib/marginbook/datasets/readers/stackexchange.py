"""Stream the questions and answers of a Stack Exchange data dump."""

import io
import re
import sys
from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import BinaryIO, NamedTuple
from xml.parsers import expat

from marginbook.datasets.readers.decoding import COMPRESSION, DAMAGED
from marginbook.datasets.readers.post_html import post_text

_CHUNK = 1 << 16  # bytes
_KINDS = {"1": "question", "2": "answer"}  # the others are tag wikis and the like

# A run of character references, such as &#x1;, which in a dump may name what XML forbids.
# The optional zero bytes make it match UTF-16 too.
_REFERENCES = re.compile(rb"&(?!#x[AD];)\0?#[\0\w]{1,24};(?:\0?&\0?#[\0\w]{1,24};)*")
_FORBIDDEN = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_CONTROLS = bytes(32 if 0 < n < 32 and n not in b"\t\n\r" else n for n in range(256))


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
    that stays in memory. Deleted posts are left out.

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
        Post(number, kind, post_text(row), tags.get(question, ()), question)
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
        kind = _KINDS.get(row["posttypeid"].strip())
        if kind and not row.get("deletiondate", "").strip():
            ids = [row.get(name, "") for name in ("id", "parentid" if kind == "answer" else "id")]
            if not all(number.strip().isdecimal() for number in ids):
                refuse(f"has a post whose Id or ParentId is not a number: {ids}")
            found.append((int(ids[0]), kind, int(ids[1]), row))

    parser.StartElementHandler = start
    parser.EntityDeclHandler = lambda *_: refuse("declares an entity, which no dump does")
    if path.suffix.lower() in (".7z", ".zip"):
        raise ValueError(f"{path.name}: unpack the archive, and pass its Posts.xml")
    with COMPRESSION.get(path.suffix.lower(), io).open(path, "rb") as file:
        try:
            for chunk in _legal_chunks(file):
                parser.Parse(chunk)
                yield from found
                found.clear()
            parser.Parse(b"", True)
            yield from found
        except (expat.ExpatError, *DAMAGED) as error:
            raise ValueError(f"{path.name}: the XML is damaged or cut short ({error})") from None


def _legal_chunks(file: BinaryIO) -> Iterator[bytes]:
    """Yield the file in chunks, with a blank for each character that XML forbids.

    A chunk ends at a blank, so that no character or character reference is cut in two.
    """
    chunk, held = file.read(_CHUNK), list[bytes]()
    narrow = b"\0" not in chunk[:4]  # in UTF-16, any byte may be half of a letter
    while chunk:
        following = file.read(_CHUNK)
        cut = chunk.rfind(b" ") + 1 if following else len(chunk)
        if cut:
            data, held = b"".join([*held, chunk[:cut]]), []
            if narrow:
                data = re.sub(rb"\xef\xbf[\xbe\xbf]", b" ", data.translate(_CONTROLS))
            yield _REFERENCES.sub(_legal_references, data)
        held.append(chunk[cut:])
        chunk = following


def _legal_references(run: re.Match[bytes]) -> bytes:
    """Rewrite a run of character references: join surrogate pairs, and blank forbidden ones."""
    try:
        numbers = re.findall(rb"#(x?)(\w+)", run[0].replace(b"\0", b""), re.I)
        text = "".join(chr(min(int(n, 16 if x else 10), 0x10FFFF)) for x, n in numbers)
    except ValueError:
        return run[0]  # the parser names the line
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    legal = "".join(f"&#{ord(character)};" for character in _FORBIDDEN.sub(" ", text))
    return ("\0" if b"\0" in run[0] else "").join(legal).encode()
