"""Show a table to the reader, in a notebook or a script, and save what was shown."""

import html
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from IPython import get_ipython
from IPython.display import display

from marginbook.book import escaping, tables
from marginbook.book.data import absence_note
from marginbook.paths import write_together
from marginbook.validation import check_choice

Bold: TypeAlias = str | pd.DataFrame | None
_BEST = ("row max", "row min", "column max", "column min")


def present(markup: str, plain: str) -> None:
    """Display HTML in a notebook. Anywhere else, print plain text."""
    if hasattr(get_ipython(), "kernel"):
        display({"text/html": markup, "text/plain": plain}, raw=True)
    else:
        print(plain)


def show(frame: pd.DataFrame, caption: str = "", digits: int = 3, bold: Bold = None) -> None:
    """Display a table in full, floats to `digits` places, without saving it.

    Parameters
    ----------
    frame : DataFrame
        The table. A named index becomes its first columns.
    caption : str, default=""
        Plain text to show under it.
    digits : int, default=3
        The decimal places of each float, 0 or more.
    bold : str, DataFrame or None, default=None
        Which values are bold, as for `Chapter.table`.
    """
    _show(*_cells(frame, digits, bold), caption)


def write_table(
    frame: pd.DataFrame,
    stem: Path,
    caption: str,
    digits: int = 3,
    absent: Iterable[str] = (),
    bold: Bold = None,
    *,
    latex_caption: str = "",
    for_csv: pd.DataFrame | None = None,
    for_latex: pd.DataFrame | None = None,
) -> None:
    """Show a table, and save it as CSV and LaTeX, with a note that names the `absent` data sets.

    `for_csv` and `for_latex` are frames of strings to save in place of what is shown.
    """
    (cells, marked), note = _cells(frame, digits, bold), absence_note(absent)
    csv = escaping.to_csv(cells if for_csv is None else for_csv) + (f'"# {note}"\n' if note else "")
    heading = f"{latex_caption or escaping.to_latex(caption)} {escaping.to_latex(note)}".strip()
    keys = max(cells.shape[1] - pd.DataFrame(frame).shape[1], 1)
    printed, in_bold = (cells, marked) if for_latex is None else (for_latex, None)
    latex = tables.to_latex(printed, heading, f"tab:{stem.name}", in_bold, keys)
    files = {f"{stem.name}.csv": csv.encode(), f"{stem.name}.tex": latex.encode()}
    write_together(stem.parent, files)
    _show(cells, marked, f"{caption} {note}".strip())


def _cells(frame: pd.DataFrame, digits: int, bold: Bold) -> tuple[pd.DataFrame, np.ndarray]:
    """The strings that the reader will see, a named index first, and which of them are bold."""

    def text(value: Any) -> str:
        if pd.api.types.is_scalar(value) and pd.isna(value):
            return "–"
        return f"{value:z.{digits}f}" if pd.api.types.is_float(value) else str(value)

    def heading(label: Any) -> str:
        return " ".join(map(str, label)).strip() if isinstance(label, tuple) else str(label)

    frame = pd.DataFrame(frame)
    marked = _best(frame, bold)
    if any(frame.index.names) or not pd.api.types.is_integer_dtype(frame.index):
        marked = np.pad(marked, [(0, 0), (frame.index.nlevels, 0)])
        frame = frame.reset_index(names=[name or " " for name in frame.index.names])
    return frame.astype(object).map(text).set_axis([*map(heading, frame.columns)], axis=1), marked


def _best(frame: pd.DataFrame, bold: Bold) -> np.ndarray:
    if bold is None:
        return np.zeros(frame.shape, dtype=bool)
    if isinstance(bold, pd.DataFrame):
        return bold.reindex(frame.index, columns=frame.columns, fill_value=False).to_numpy(bool)
    along, extreme = check_choice("bold", bold, _BEST).split()
    numbers = frame.astype(object).map(lambda cell: str(cell).partition(" ")[0].rstrip("%"))
    numbers = numbers.apply(pd.to_numeric, errors="coerce")
    ranks = numbers.rank(axis=int(along == "row"), method="min", ascending=extreme == "min")
    return ranks.to_numpy() == 1


def _show(cells: pd.DataFrame, marked: np.ndarray, caption: str) -> None:
    safe = cells.map(html.escape).rename(columns=html.escape)
    safe = safe.mask(marked, safe.map("<strong>{}</strong>".format))
    # The two classes stop MathJax from reading a cell's dollar signs as formulas.
    markup = safe.to_html(
        index=False, border=0, escape=False, classes="tex2jax_ignore mathjax_ignore"
    )
    plain = cells.to_string(index=False)
    if caption:
        markup, plain = f"{markup}\n<p><em>{html.escape(caption)}</em></p>", f"{plain}\n{caption}"
    present(markup, plain)
