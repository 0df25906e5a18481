"""From a file's bytes to its text: compression and encoding."""

import bz2
import gzip
import lzma
import re
import warnings
import zlib
from types import ModuleType

#: The module that decompresses a file with each suffix, and what they raise for a damaged one.
COMPRESSION: dict[str, ModuleType] = {".gz": gzip, ".bz2": bz2, ".xz": lzma}
DAMAGED = (EOFError, OSError, lzma.LZMAError, zlib.error)

#: How files of other kinds begin: old Office formats, Parquet, PDF, gzip and 7z.
NOT_TEXT = (b"\xd0\xcf\x11\xe0", b"PAR1", b"%PDF", b"\x1f\x8b", b"7z\xbc")
# The encodings to choose from. With a second Latin code page, chardet would often pick it
# wrongly for a small file in Windows-1252.
_ENCODINGS = ["utf-8", "utf-8-sig", "cp1252"]
_ENCODINGS += [f"utf-{bits}{order}" for bits in (16, 32) for order in ("", "-le", "-be")]


def decode(data: bytes, encoding: str | None, name: str) -> str:
    """The text of the file called `name`, with plain line ends and no byte-order mark."""
    used = encoding or _encoding(data)
    try:
        content = data.decode(used)
    except LookupError:
        raise ValueError(f"encoding={used!r} is not an encoding that Python knows") from None
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(used, "replace").count("\n") + 1
        raise ValueError(f"line {line} is not {used} text: pass another encoding=") from None
    if not encoding and used == "Windows-1252" and not content.isascii():
        warnings.warn(
            f"{name} was read as Windows-1252 (cp1252), and not as Unicode. If its "
            'letters look wrong, pass encoding=, such as "cp1250" or "cp1251"',
            stacklevel=3,
        )
    if "\0" in content:
        line = content.count("\n", 0, content.index("\0")) + 1
        raise ValueError(f"line {line} holds a zero byte, as text does not: is encoding= needed?")
    return re.sub(r"\r\r\n|\r\n?", "\n", content).replace("\ufeff", "").rstrip("\x1a")


def _encoding(data: bytes) -> str:
    """The Unicode encoding that the bytes are in, or else Windows-1252."""
    import chardet  # slow to import, and not needed for the book's data sets

    # A file's only accent may be in its last line. Control characters make chardet name nothing.
    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)
    return found["encoding"] or "utf-8"
