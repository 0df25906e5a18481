"""The book's figures and tables, as figures/README.md lists them."""

import csv
import re
from functools import cache
from typing import NamedTuple

from markdown_it import MarkdownIt

from marginbook.paths import ROOT

FIGURES = ROOT / "figures"


class Entry(NamedTuple):
    """A row of the list. `place` and `shows` are Markdown."""

    name: str
    kinds: list[str]
    place: str
    shows: str


@cache
def entries():
    """Every row, by name."""
    found = {}
    for line in (FIGURES / "README.md").read_text(encoding="utf-8").splitlines():
        if line.startswith("| `"):
            name, kinds, _, place, shows, _ = map(str.strip, re.split(r"(?<!\\)\|", line)[1:-1])
            found[name.strip("`")] = Entry(name.strip("`"), kinds.split(", "), place, shows)
    return found


def rows_of(name):
    """A saved table's header and rows, without what keeps a spreadsheet from running a cell."""
    with open(FIGURES / "tables" / f"{name}.csv", encoding="utf-8", newline="") as file:
        rows = list(csv.reader(file))
    return [[re.sub(r"^(?:'|difference )(?=[-+=@])", "", cell) for cell in row] for row in rows]


def inline(markdown):
    """A cell of the list, as HTML."""
    return MarkdownIt().renderInline(markdown)
