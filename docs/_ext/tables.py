"""Mark every table so that the style sheet can fit it to a screen or a sheet of paper.

A table of figures keeps its grid, and scrolls in a box of its own if it must. A table of sentences
is marked "wordy", and each of its cells is given its column's heading, so that where there is no
room its rows can be stacked as cards.
"""

import re

from bs4 import BeautifulSoup

LONG_CELL = 40  # characters
MANY_COLUMNS = 7


def _mark(match):
    table = BeautifulSoup(match[0], "html.parser").table
    headings = [cell.get_text().strip() for cell in table.select("thead tr:last-child th")]
    rows = [row.find_all(["th", "td"]) for row in table.select("tbody tr")]
    longest = max((len(cell.get_text().strip()) for row in rows for cell in row), default=0)
    classes = ["table-box", *["many-columns"] * (len(headings) >= MANY_COLUMNS)]
    is_prose = "docutils" in table.get("class", []) or len(headings) < 5
    if "verdict" in headings or (headings and longest > LONG_CELL * (1 if is_prose else 1.5)):
        classes.append("wordy")
        for row in rows:
            for heading, cell in zip(headings, row, strict=False):
                cell["data-label"] = heading
                cell.insert(0, _gathered(cell))
    return f'<div class="{" ".join(classes)}">{table}</div>'


def _gathered(cell):
    """One element that holds all of a cell's content, to stand beside its label."""
    holder = BeautifulSoup("", "html.parser").new_tag("div")
    holder.extend(list(cell.contents))
    return holder


def mark_tables(app, pagename, templatename, context, doctree):
    if "body" in context:
        context["body"] = re.sub(r"<table\b.*?</table>", _mark, context["body"], flags=re.S)


def setup(app):
    app.connect("html-page-context", mark_tables)
