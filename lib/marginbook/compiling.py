"""Numba, with a disk cache where one can be written, and a word to the user while it compiles."""

import hashlib
import os
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from numba import njit
from numba.core import event


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """A decorator like ``njit(**options)``, for loops that release the GIL and are cached.

    A loop may call those of any module in its own folder. numba compiles them into it, but watches
    only the loop's own file, so here an edit to any file of the folder discards the cache.
    """

    def decorate(function: Callable[..., Any]) -> Any:
        jit = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, **options}
        try:
            loop = njit(cache=True, **jit)(function)
            index, folder = loop._cache._cache_file, Path(function.__code__.co_filename).parent
            index._source_stamp = index._source_stamp, _digest(folder)
            return loop
        except (RuntimeError, AttributeError):  # nowhere to write, or a cache of another design
            return njit(**jit)(function)

    return decorate


@cache
def _digest(folder: Path) -> bytes:
    """A hash of the folder's modules."""
    return hashlib.sha256(b"".join(map(Path.read_bytes, sorted(folder.glob("[!.]*.py"))))).digest()


class _Notice(event.Listener):
    """Says once in a process that our loops are compiling. Loading them from disk is silent."""

    is_given = False

    def on_start(self, started: Any) -> None:
        loop = started.data["dispatcher"]
        if self.is_given or not str(loop.py_func.__module__).startswith("marginbook."):
            return
        self.is_given = True
        if os.environ.get("MARGINBOOK_QUIET", "") in ("", "0"):
            later = "Later runs will not wait."
            if loop.stats.cache_path is None:
                later = "To keep the result, set NUMBA_CACHE_DIR to a folder that can be written."
            print(f"marginbook is compiling its loops, for a few seconds. {later}", file=sys.stderr)

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Notice())
