"""From a file's bytes to its text."""

import re
import warnings

import chardet

NOT_TEXT = (b"\xd0\xcf\x11\xe0", b"PAR1", b"%PDF", b"\x1f\x8b", b"7z\xbc")
# A second Latin code page here would be taken for small files in Windows-1252.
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
    # A file's only accent may be in its last line. Control characters make chardet name nothing.
    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)
    return found["encoding"] or "utf-8"
