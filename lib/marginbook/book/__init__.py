"""What a notebook uses to show its work: data, stored results, figures, tables and verdicts.

A notebook works through a `Chapter`. A script can call `show`, `table` and ``plots.save`` directly.
"""

from marginbook.book import plots, settings
from marginbook.book.chapter import Chapter
from marginbook.book.claims import (
    CORRECTED,
    FAILS,
    HOLDS,
    UNTESTED,
    all_verdicts,
    verdict,
    verdicts,
)
from marginbook.book.data import figures_dir, load, write
from marginbook.book.showing import show, table
from marginbook.paths import IN_CHECKOUT, ROOT

__all__ = [
    "CORRECTED",
    "FAILS",
    "HOLDS",
    "IN_CHECKOUT",
    "ROOT",
    "UNTESTED",
    "Chapter",
    "all_verdicts",
    "figures_dir",
    "load",
    "plots",
    "settings",
    "show",
    "table",
    "verdict",
    "verdicts",
    "write",
]
