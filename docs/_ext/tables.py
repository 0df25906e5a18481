"""Mark every table so that the style sheet can fit it to a screen or a sheet of paper.

A table of figures keeps its grid, and scrolls in a box of its own if it must. A table of sentences
is marked "wordy", and each of its cells is given its column's heading, so that where there is no
room its rows can be stacked as cards. A table that its notebook saves is given its downloads.
"""

import re

from bs4 import BeautifulSoup

from marginbook.book import INCONCLUSIVE, notebooks

from .catalogue import FIGURES, rows_of
from .files import downloads

LONG_CELL = 40  # characters
MANY_COLUMNS = 7


def _mark(match, saved):
    table = BeautifulSoup(match[0], "html.parser").table
    headings = [cell.get_text().strip() for cell in table.select("thead tr:last-child th")]
    rows = [row.find_all(["th", "td"]) for row in table.select("tbody tr")]
    longest = max((len(cell.get_text().strip()) for row in rows for cell in row), default=0)
    classes = ["table-box", *["many-columns"] * (len(headings) >= MANY_COLUMNS)]
    is_prose = "docutils" in table.get("class", []) or len(headings) < 5
    shown = [headings, *([cell.get_text() for cell in row] for row in rows)]
    name = next((name for name, whole in saved.items() if _is_start_of(shown, whole)), None)
    if "docutils" not in table.get("class", []) and "notebook" in headings:
        _link_notebooks(row[headings.index("notebook")] for row in rows)
    is_verdicts = "verdict" in headings or INCONCLUSIVE in headings  # none may scroll out of sight
    if is_verdicts or (headings and longest > LONG_CELL * (1 if is_prose else 1.5)):
        classes.append("wordy")
        for row in rows:
            for heading, cell in zip(headings, row, strict=False):
                cell["data-label"] = heading
                cell.insert(0, _gathered(cell))
    links = f'<p class="downloads">{downloads(name, "table")}</p>' if name else ""
    return f'<div class="{" ".join(classes)}">{table}</div>{links}'


def _is_start_of(shown, saved):
    """Whether the rows that are shown are those that were saved, or their first columns."""
    pairs = (pair for rows in zip(shown, saved, strict=False) for pair in zip(*rows, strict=False))
    return len(shown) == len(saved) and all(a.split() == b.split() for a, b in pairs)


def _link_notebooks(cells):
    """Make each notebook's number a link to its verdicts."""
    for cell in cells:
        [path] = notebooks.select([cell.get_text()])
        link = f'<a href="{path.stem}.html#verdict">Notebook {int(path.name[:2])}</a>'
        cell.clear()
        cell.append(BeautifulSoup(link, "html.parser"))


def _gathered(cell):
    """One element that holds all of a cell's content, to stand beside its label."""
    holder = BeautifulSoup("", "html.parser").new_tag("div")
    holder.extend(list(cell.contents))
    return holder


def mark_tables(app, pagename, templatename, context, doctree):
    if "body" in context:
        number = pagename.removeprefix("notebooks/")[:3]
        saved = {path.stem: rows_of(path.stem) for path in FIGURES.glob(f"tables/{number}*.csv")}
        tables = re.compile(r"<table\b.*?</table>", re.S)
        context["body"] = tables.sub(lambda match: _mark(match, saved), context["body"])


def setup(app):
    app.connect("html-page-context", mark_tables)
