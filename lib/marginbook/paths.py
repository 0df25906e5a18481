"""Where the book's own files are: in the checkout, or inside the installed package."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent

#: True when running from a clone, false when installed from a wheel.
IN_CHECKOUT = not (_PACKAGE / "_book").is_dir()

#: The folder that holds ``notebooks/``, ``data/`` and ``figures/``.
ROOT = _PACKAGE.parents[1] if IN_CHECKOUT else _PACKAGE / "_book"
