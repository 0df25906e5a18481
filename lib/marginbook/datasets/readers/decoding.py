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

# The encodings to choose from, for a file that cannot declare its own. Given a second code page,
# chardet often picks it for a file in Windows-1252 that has only a few accents.
_USUAL = ["utf-8", "utf-8-sig", "cp1252"]
_USUAL += [f"utf-{bits}{order}" for bits in (16, 32) for order in ("", "-le", "-be")]


def decode(data: bytes, encoding: str | None, name: str, is_page: bool = False) -> str:
    """The text of the file called `name`, with plain line ends. A page may declare its charset."""
    import chardet  # slow to import, and not needed for the book's data sets

    among = None if is_page else _USUAL
    found = chardet.detect(
        data, max_bytes=len(data) + 1, include_encodings=among, prefer_superset=True
    )
    if not (used := encoding or found["encoding"]):
        raise ValueError("this is not a text file: save it as one, or pass encoding= if it is")
    try:
        text = data.decode(used)
    except (LookupError, UnicodeError) as error:
        raise ValueError(f"{error}: pass another encoding=") from None
    if not (encoding or found["confidence"] > 0.9 or "utf" in used.lower() or text.isascii()):
        warnings.warn(f"{name} was read as {used}: if that is wrong, pass encoding=", stacklevel=3)
    return re.sub(r"\r\r\n|\r\n?", "\n", text).replace("\ufeff", "")
