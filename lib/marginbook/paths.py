"""Where the book's own files are, and how any file is written."""

import tempfile
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent

#: True when running from a clone, false when installed from a wheel.
IN_CHECKOUT = not (_PACKAGE / "_book").is_dir()

#: The folder that holds ``notebooks/``, ``data/`` and ``figures/``.
ROOT = _PACKAGE.parents[1] if IN_CHECKOUT else _PACKAGE / "_book"


def write_whole(path: Path, content: bytes) -> None:
    """Write a file, and any folders above it. Nobody ever sees it half written."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as folder:
        draft = Path(folder, path.name)
        draft.write_bytes(content)
        draft.replace(path)
