"""An LRU cache whose memory is bounded however long the texts are."""

from collections.abc import Callable
from functools import lru_cache, wraps
from typing import Any, TypeVar

T = TypeVar("T")
_LONGEST = 1023  # characters. A longer text seldom recurs, and is not cached.


def text_cache(characters: int) -> Callable[[Callable[..., T]], Callable[..., T]]:
    """Make a decorator that caches a function of a text and of any further hashable arguments.

    ``lru_cache`` counts entries, whatever their size. So texts of under 16, 32, ..., 1,024
    characters go to seven separate caches, each of which holds at most so many `characters`.
    """

    def decorate(function: Callable[..., T]) -> Callable[..., T]:
        caches = [lru_cache(characters >> bits)(function) for bits in range(4, 11)]
        by_length = [caches[(length >> 4).bit_length()] for length in range(_LONGEST + 1)]

        @wraps(function)
        def cached(text: str, *more: Any) -> T:
            return (by_length[len(text)] if len(text) <= _LONGEST else function)(text, *more)

        return cached

    return decorate
