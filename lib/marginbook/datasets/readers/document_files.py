"""`read_document` and `read_documents`: from files to text with its formulas as LaTeX."""

import re
import unicodedata
import warnings
from os import PathLike
from os.path import isfile, realpath
from pathlib import Path

import pandas as pd

from marginbook.datasets.readers.decoding import NOT_TEXT, decode
from marginbook.datasets.readers.page_text import markdown_text, page_text
from marginbook.datasets.readers.tex_text import tex_text

MAX_BYTES = 10_000_000  # of a document, with the files that it inputs
_PAGES, _MARKDOWN = (".html", ".htm", ".xhtml"), (".md", ".markdown")
_SUFFIXES = (".tex", *_PAGES, *_MARKDOWN, ".txt")


def read_document(path: str | PathLike[str], *, encoding: str | None = None) -> str:
    r"""Read a LaTeX, HTML, Markdown or text file as prose with LaTeX formulas.

    Parameters
    ----------
    path : str or path
        A local file of up to 10 MB. Its suffix gives the format.
    encoding : str, optional
        Needed only if the file is neither Unicode nor Windows-1252.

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
    return _Document(path, path.name, encoding).text()


def read_documents(folder: str | PathLike[str], *, encoding: str | None = None) -> pd.DataFrame:
    """Read every document in and below a folder, as `read_document` does.

    Hidden files, other suffixes and files that an article inputs are passed over.

    Returns
    -------
    DataFrame
        Sorted by ``file``, the path within the folder. ``folder`` is the first part of that path,
        and is missing for a file at the top. ``text`` is the document.
    """
    root, texts, parts = Path(folder).expanduser().resolve(), {}, set[Path]()
    folders = [root]
    for parent in folders:  # level by level, so that an article comes before its subfolders
        for path in sorted(parent.iterdir()):
            name = path.relative_to(root).as_posix()
            if path.name.startswith((".", "__MACOSX")) or path.resolve() in parts:
                continue
            if not (path.is_dir() or path.suffix.lower() in _SUFFIXES):
                continue
            if not path.resolve().is_relative_to(root):
                raise ValueError(f"{name}: this link leads out of the folder: put a copy there")
            if not path.is_dir():
                document = _Document(path, name, encoding)
                texts[name] = document.text()
                parts |= document.files - {path.resolve()}
            elif not path.is_symlink():
                folders.append(path)
    files = sorted(name for name in texts if (root / name).resolve() not in parts)
    if not files:
        raise ValueError(f"{folder} holds no file that ends in {', '.join(_SUFFIXES)}")
    rows = [(name, name.split("/")[0] if "/" in name else None, texts[name]) for name in files]
    return pd.DataFrame(rows, columns=["file", "folder", "text"], dtype="str")


class _Document:
    """Reads one document, and records the files that it takes in and their total size."""

    def __init__(self, path: Path, name: str, encoding: str | None) -> None:
        self.path, self.name, self.encoding = path, name, encoding
        self.files, self.size = set[Path](), 0

    def text(self) -> str:
        """The document's prose and formulas, read in the format that its suffix names."""
        suffix = self.path.suffix.lower()
        try:
            if self.path.is_dir():
                raise ValueError("this is a folder: use read_documents")
            if suffix not in _SUFFIXES:
                raise ValueError(f"the name of a document must end in {', '.join(_SUFFIXES)}")
            text = self.read(self.path, self.name)
            if suffix == ".tex":
                text = tex_text(text, self.part)
            elif suffix != ".txt":
                text = page_text(text) if suffix in _PAGES else markdown_text(text)
        except ValueError as error:
            raise ValueError(f"{self.name}: {error}") from None
        return unicodedata.normalize("NFC", re.sub(r"\n\s*\n", "\n\n", text)).strip()

    def read(self, path: Path, name: str) -> str:
        """Decode one of the document's files, and count it towards `MAX_BYTES`."""
        self.files.add(path.resolve())
        self.size += path.stat().st_size
        if self.size > MAX_BYTES:
            raise ValueError(f"the document is over the limit of {MAX_BYTES:,} bytes: split it")
        if not path.is_file() or (data := path.read_bytes()).startswith((*NOT_TEXT, b"PK\x03")):
            raise ValueError("this is not a text file, whatever its name says")
        return decode(data, self.encoding, name)

    def part(self, name: str) -> str:
        """The text of a file that the article inputs, or nothing if it has been read before."""
        folder = self.path.parent.resolve()
        for path in (Path(realpath(folder / f"{name}{suffix}")) for suffix in (".tex", "")):
            if path.is_relative_to(folder) and isfile(path):
                try:
                    return "" if path in self.files else self.read(path, name)
                except ValueError as error:
                    raise ValueError(f"in {name}: {error}") from None
        warnings.warn(f"{self.name}: {name!r} is not in its folder, and is left out", stacklevel=2)
        return ""
