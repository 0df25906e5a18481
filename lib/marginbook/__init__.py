"""Two margin-based classifiers: two-view Passive-Aggressive learning, and M3MDC."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from marginbook.migrations import register_moved_modules

if TYPE_CHECKING:
    from marginbook.mdc import M3MDC, M3MDCCV
    from marginbook.online import MultiViewPA, PassiveAggressive, TwoViewPA
    from marginbook.topics import MathTagger, MathTopicClassifier

__all__ = [
    "M3MDC",
    "M3MDCCV",
    "MathTagger",
    "MathTopicClassifier",
    "MultiViewPA",
    "PassiveAggressive",
    "TwoViewPA",
]

_HOMES = {
    "mdc": ("M3MDC", "M3MDCCV"),
    "online": ("MultiViewPA", "PassiveAggressive", "TwoViewPA"),
    "topics": ("MathTagger", "MathTopicClassifier"),
}
_PACKAGES = ("book", "datasets", "experiments", "mathtext", "mdc", "online", "programs", "topics")

register_moved_modules()


def __getattr__(name: str) -> Any:
    """Import each part on first use, so that nobody waits for the parts they do not need."""
    for package, estimators in _HOMES.items():
        if name in estimators:
            return getattr(import_module(f"marginbook.{package}"), name)
    if name in _PACKAGES:
        return import_module(f"marginbook.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_PACKAGES]
