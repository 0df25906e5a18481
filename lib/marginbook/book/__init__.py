"""What a notebook uses to show its work: data, stored results, figures, tables and verdicts.

A notebook works through a `Chapter`. So can a script.
"""

from marginbook.book import plots, settings
from marginbook.book.chapter import Chapter
from marginbook.book.checks import begin_handout, check, one_of
from marginbook.book.claims import (
    BASES,
    MATHS,
    OTHER_DATA,
    OWN_DATA,
    STAND_IN,
    all_verdicts,
)
from marginbook.book.data import load
from marginbook.book.rule import (
    CORRECTED,
    FAILS,
    HOLDS,
    INCONCLUSIVE,
    MDC_POINT,
    POINT,
    TOLERANCE,
    UNTESTED,
    VERDICTS,
    error,
    judge,
)
from marginbook.book.showing import show
from marginbook.paths import IN_CHECKOUT, ROOT

__all__ = [
    "BASES",
    "CORRECTED",
    "FAILS",
    "HOLDS",
    "INCONCLUSIVE",
    "IN_CHECKOUT",
    "MATHS",
    "MDC_POINT",
    "OTHER_DATA",
    "OWN_DATA",
    "POINT",
    "ROOT",
    "STAND_IN",
    "TOLERANCE",
    "UNTESTED",
    "VERDICTS",
    "Chapter",
    "all_verdicts",
    "begin_handout",
    "check",
    "error",
    "judge",
    "load",
    "one_of",
    "plots",
    "settings",
    "show",
]
