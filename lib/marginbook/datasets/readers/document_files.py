"""`read_document` and `read_documents`: from files to text with its formulas as LaTeX."""

import os
import re
import unicodedata
import warnings
from collections import defaultdict
from collections.abc import Iterator
from os import PathLike
from pathlib import Path

import pandas as pd

from marginbook.datasets.readers.decoding import decode
from marginbook.datasets.readers.markdown_text import markdown_text
from marginbook.datasets.readers.page_text import page_text
from marginbook.datasets.readers.tex.text import tex_text
from marginbook.validation import check_choice

MAX_BYTES = 10_000_000  # of a document, with the files that it inputs
_PAGES, _MARKDOWN = (".html", ".htm", ".xhtml"), (".md", ".markdown")
_SUFFIXES = (".tex", *_PAGES, *_MARKDOWN, ".txt")
#: The usual names of folders that hold the parts of one article, and not documents on a topic.
_FOR_PARTS = re.compile(
    r"(?:sec(?:tion)?|chap(?:ter)?|part|content|tex|text|src|source|inc(?:lude)?|input|appendi(?:x|ce)"
    r"|fig(?:ure)?|tab(?:le)?|tikz|image|macro|preamble|common|shared|(?:front|back)matter)s?",
    re.IGNORECASE,
)


def read_document(path: str | PathLike[str], *, encoding: str | None = None) -> str:
    r"""Read a LaTeX, HTML, Markdown or text file as prose with LaTeX formulas.

    An article's inputs and packages are read if they are in or below its own folder.

    Parameters
    ----------
    path : str or path
        A local file of up to 10 MB. Its suffix gives the format.
    encoding : str, default=None
        The name of the file's encoding. By default it is Unicode, Windows-1252, or the charset that
        a page declares.

    Returns
    -------
    str
        Text for `marginbook.mathtext.split_document`, and for the estimators of raw text.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "note.tex")
    ...     _ = path.write_text(r"\def\R{\mathbb{R}} \emph{Let} $x\in\R$. % or complex?")
    ...     print(read_document(path))
    Let \(x\in\mathbb{R}\).
    """
    path = Path(path).expanduser()
    if path.is_dir():
        raise ValueError(f"{path.name}: this is a folder: use read_documents")
    document = _Document(path.parent.resolve() / path.name, path.parent.resolve(), encoding)
    text = _tidy("".join(text for _, text in document.read()))
    document.warn()
    return text


def read_documents(
    folder: str | PathLike[str], *, encoding: str | None = None, errors: str = "raise"
) -> pd.DataFrame:
    """Read every document in and below a folder, as `read_document` does.

    Hidden files, other suffixes and the parts of an article are passed over. An article may input
    any file in the folder. If one at the top gathers the documents of its subfolders, each of
    those has a row of its own.

    Parameters
    ----------
    folder : str or path
        A local folder. Nothing outside it is read.
    encoding : str, default=None
        The name of the files' encoding. By default, each file's own is found.
    errors : {"raise", "skip"}, default="raise"
        What to do about files that cannot be read: raise one `ValueError` that names them all, or
        name them in a warning and go on without them.

    Returns
    -------
    DataFrame
        Sorted by ``file``, the path within the folder. ``folder`` is the first part of that path,
        and is missing for a file at the top. ``text`` is the document.
    """
    check_choice("errors", errors, ("raise", "skip"))
    root = Path(folder).expanduser().resolve()
    paths = sorted(_files(root), key=lambda path: (len(path.parts), path))  # articles before parts
    topics = {_label(path, root) for path in paths}
    topics = {name for name in topics if name and not _FOR_PARTS.fullmatch(name)}
    documents, texts, faults, parts = [], dict[Path, str](), dict[Path, str](), set[Path]()
    gathered = defaultdict[Path, str](str)
    for path in (path for path in paths if path.resolve() not in parts):
        documents.append(document := _Document(path, root, encoding))
        is_filed = _label(path, root) is not None
        try:
            if not path.resolve().is_relative_to(root):
                raise ValueError(f"{document.name}: this link leads out of the folder")
            stretches = document.read()
        except ValueError as error:
            faults[path], stretches = str(error), []
        except OSError as error:
            faults[path], stretches = f"{document.name}: {error.strerror}", []
        own = list[str]()
        for file, text in stretches:
            if not is_filed and len(topics) > 1 and _label(file, root) in topics:
                gathered[file] += text
            else:
                own.append(text)
        gathers = len(own) < len(stretches) and any(gathered[f].strip() for f, _ in stretches)
        if stretches and (not gathers or len("".join(own).split()) > 50):
            texts[path] = "".join(own)
        if stretches or is_filed:
            parts |= document.parts - {path.resolve()}
    texts = {path: text for path, text in texts.items() if path.resolve() not in parts}
    texts |= {path: text for path, text in gathered.items() if text.strip()}
    if bad := [fault for path, fault in sorted(faults.items()) if path.resolve() not in parts]:
        if errors == "raise" or not texts:
            cure = 'Mend them, or pass errors="skip" to go on without them.' if texts else ""
            raise ValueError("\n".join([*bad, cure]).strip())
        warnings.warn("\n".join(["These files are left out:", *bad]), stacklevel=2)
    if not texts:
        raise ValueError(f"{folder} holds no file that ends in {', '.join(_SUFFIXES)}")
    for document in documents:
        if document.path.resolve() not in parts:
            document.warn()
    rows = [(p.relative_to(root).as_posix(), _label(p, root), _tidy(t)) for p, t in texts.items()]
    return pd.DataFrame(sorted(rows), columns=["file", "folder", "text"], dtype="str")


def _files(folder: Path) -> Iterator[Path]:
    """The documents in and below a folder, and the links that lead out of it to other folders."""
    for path in folder.iterdir():
        if path.name.startswith((".", "__MACOSX")):
            continue
        if path.is_dir() and not path.is_symlink():
            yield from _files(path)
        elif path.suffix.lower() in _SUFFIXES or path.is_dir():
            yield path


def _label(path: Path, root: Path) -> str | None:
    """The subfolder in which a file is filed, if it is in one."""
    first, *rest = path.relative_to(root).parts
    return first if rest else None


def _tidy(text: str) -> str:
    """Text with composed accents, and no more than one blank line in a row."""
    return unicodedata.normalize("NFC", re.sub(r"\n\s*\n", "\n\n", text)).strip()


class _Document:
    """Reads one document, and no file outside `root`. Records the files that it takes in."""

    def __init__(self, path: Path, root: Path, encoding: str | None) -> None:
        self.path, self.root, self.encoding = path, root, encoding
        self.name = path.relative_to(root).as_posix()
        self.files, self.size = dict[Path, str](), 0
        self.parts, self.absent = set[Path](), dict[str, None]()  # its inputs, found and not

    def read(self) -> list[tuple[Path, str]]:
        """The document's prose and formulas, in stretches, each with the file that holds it."""
        suffix = self.path.suffix.lower()
        try:
            if suffix not in _SUFFIXES:
                raise ValueError(f"the name of a document must end in {', '.join(_SUFFIXES)}")
            text = self.source(self.path.resolve(), self.name)
            if suffix == ".tex":
                return tex_text(self.path, text, self.find)
            if suffix != ".txt":
                text = page_text(text) if suffix in _PAGES else markdown_text(text)
        except ValueError as error:
            raise ValueError(f"{self.name}: {error}") from None
        return [(self.path, text)]

    def source(self, path: Path, name: str) -> str:
        """Decode one of the document's files, and count it towards `MAX_BYTES`."""
        if path not in self.files:
            self.size += path.stat().st_size
            if self.size > MAX_BYTES:
                raise ValueError(f"the document is over the limit of {MAX_BYTES:,} bytes: split it")
            if not path.is_file():
                raise ValueError("this is not a text file")
            is_page = path.suffix.lower() in _PAGES
            self.files[path] = decode(path.read_bytes(), self.encoding, name, is_page)
        return self.files[path]

    def find(self, paths: list[Path], name: str) -> tuple[Path, str] | None:
        """The first of these files that is in the folder, and its text."""
        for path in (Path(os.path.realpath(path)) for path in filter(os.path.isfile, paths)):
            if path.is_relative_to(self.root):
                if name:  # an input, and not a package or a subfile's main file
                    self.parts.add(path)
                try:
                    return path, self.source(path, path.name)
                except ValueError as error:
                    raise ValueError(f"in {name or path.name}: {error}") from None
        self.absent[name] = None
        return None

    def warn(self) -> None:
        """Name the inputs that could not be found."""
        for name in filter(None, self.absent):
            message = f"{self.name}: {name!r} is not in its folder, and is left out"
            warnings.warn(message, stacklevel=3)
