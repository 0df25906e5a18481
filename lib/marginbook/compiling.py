"""Numba, with a disk cache where one can be written."""

from collections.abc import Callable
from typing import Any

from numba import njit


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """A decorator like ``njit(**options)``, for loops that release the GIL and are cached."""

    def decorate(function: Callable[..., Any]) -> Any:
        jit = {"nogil": True, "error_model": "numpy", **options}
        try:
            return njit(cache=True, **jit)(function)
        except RuntimeError:  # numba found no folder that it may write to
            return njit(**jit)(function)

    return decorate
