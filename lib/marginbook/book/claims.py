"""Claims and their verdicts: shown beside their evidence, saved, and gathered for notebook 0."""

import html
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from marginbook import paths
from marginbook.book import showing
from marginbook.book.rule import Ruling
from marginbook.migrations import with_numbers

#: What a claim was tested on. Notebook 0 tallies these apart.
BASES = "mathematics", "the authors' data", "a stand-in", "other data"
MATHS, OWN_DATA, STAND_IN, OTHER_DATA = BASES
#: The fields of a `Claim` that are numbers.
NUMBERS = ["d", "mean", "low", "high"]


class Claim(NamedTuple):
    """One row of a table of verdicts. A claim about a difference keeps its interval and its d."""

    source: str
    claim: str
    published: str
    ours: str
    verdict: str
    on: str
    rule: str
    note: str
    d: float | None = None
    mean: float | None = None
    low: float | None = None
    high: float | None = None

    def show(self) -> None:
        """Display the claim and its verdict in two lines."""
        theirs = "" if self.published == "–" else f"Published: {self.published}. "
        where = f", on {self.on}" if self.on == STAND_IN else ""
        details = f"{self.source}. {theirs}Ours{where}: {self.ours}. Rule: {self.rule}. {self.note}"
        lines = f"{self.claim}: ", self.verdict, details.strip()
        markup = "{}<strong>{}</strong>.<br><small>{}</small>".format(*map(html.escape, lines))
        quoted = f'<blockquote class="verdict tex2jax_ignore mathjax_ignore">{markup}</blockquote>'
        showing.present(quoted, "{}{}.\n{}".format(*lines))


def in_words(ruling: Ruling, detail: str = "") -> str:
    """The evidence of a ruling on a difference, to as many places as its d calls for."""
    if ruling.interval is None or ruling.d is None:
        return "no data"
    digits = (2 if ruling.d >= 0.2 else 3) + (ruling.kind == "across" and ruling.d < 0.1)
    start = {"score": "ours − theirs = ", "across": "mean lead "}.get(ruling.kind, "")
    end = "" if ruling.p is None else f", p = {ruling.p:.3f}"
    return f"{start}{ruling.interval:.{digits}f}{end} {detail}".strip()


def write_table(rows: list[Claim], stem: Path, caption: str, absent: list[str]) -> None:
    """Show and save a table of verdicts.

    In the CSV, numbers have columns of their own, and no words start with a sign, which a
    spreadsheet would take for a formula. The LaTeX has four columns, to fit a page.
    """
    frame = pd.DataFrame(rows, columns=Claim._fields)
    words, numbers = frame.drop(columns=NUMBERS).astype(str), frame[NUMBERS].astype(float)
    words = words if any(row.note for row in rows) else words.drop(columns="note")
    figures = numbers.map("{:z.6g}".format).mask(numbers.isna(), "")
    saved = words.replace(r"^(?=[-+])", "difference ", regex=True).join(figures)
    printed = [
        (f"{c.claim} ({c.source})", c.published, f"{c.ours}. Tested on {c.on}; {c.rule}. {c.note}")
        for c in rows
    ]
    brief = pd.DataFrame(printed, columns=["claim", "published", "ours"]).join(words["verdict"])
    showing.write_table(words, stem, caption, absent=absent, for_csv=saved, for_latex=brief)


def all_verdicts(figures: Path | None = None) -> pd.DataFrame:
    """Every notebook's saved `Claim` rows: those under `figures`, else the book's own.

    The default is the ``figures/`` of the folder for output.

    Parameters
    ----------
    figures : Path or None, default=None
        A folder that holds ``tables/``.
    """
    frames = {}
    for folder in (paths.ROOT / "figures", figures or paths.own_folder() / "figures"):
        for path in folder.glob("tables/[0-9][0-9]_verdicts.csv"):
            frame = pd.read_csv(path, dtype=str, keep_default_na=False, na_values={"verdict": ""})
            frame = frame.dropna().replace(r"^(?:'|difference )(?=[-+=@])", "", regex=True)
            frames[path.name[:2]] = with_numbers(frame).assign(notebook=path.name[:2])
    claims = pd.concat([frames[number] for number in sorted(frames)], ignore_index=True)
    claims = claims.reindex(columns=[*Claim._fields, "notebook"]).astype(object).fillna("")
    return claims.astype(str).assign(**{name: pd.to_numeric(claims[name]) for name in NUMBERS})
