"""Multi-dimensional classification: M³MDC, its baselines and its metrics."""

from marginbook.mdc.baselines import (
    KRAM,
    BinaryRelevance,
    EnsembleChains,
    EnsemblePowersets,
    EnsembleSuperClasses,
)
from marginbook.mdc.encoding import table_encoder
from marginbook.mdc.m3mdc import M3MDC
from marginbook.mdc.metrics import SCORERS, exact_match, hamming_score, sub_exact_match
from marginbook.mdc.pairs import one_vs_one_tasks
from marginbook.mdc.search import M3MDCCV

__all__ = [
    "BinaryRelevance",
    "EnsembleChains",
    "EnsemblePowersets",
    "EnsembleSuperClasses",
    "KRAM",
    "M3MDC",
    "M3MDCCV",
    "SCORERS",
    "exact_match",
    "hamming_score",
    "one_vs_one_tasks",
    "sub_exact_match",
    "table_encoder",
]
