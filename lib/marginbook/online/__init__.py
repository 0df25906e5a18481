"""Online learning: the Passive-Aggressive classifiers and their closed-form steps."""

from marginbook.online.estimators import (
    GrowingTwoViewPA,
    MultiViewPA,
    PassiveAggressive,
    TwoViewPA,
)
from marginbook.online.steps import confidence_step, multi_view_step, two_view_step

__all__ = [
    "GrowingTwoViewPA",
    "MultiViewPA",
    "PassiveAggressive",
    "TwoViewPA",
    "confidence_step",
    "multi_view_step",
    "two_view_step",
]
