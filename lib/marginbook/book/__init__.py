"""What every notebook does: load the data that can be had, and record its tables and verdicts."""

import html
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd
from IPython.display import display
from sklearn.utils import Bunch

from marginbook import datasets
from marginbook.book import tables
from marginbook.paths import IN_CHECKOUT, ROOT, write_whole

HOLDS = "holds"
CORRECTED = "holds with a correction"
FAILS = "does not hold here"
UNTESTED = "could not be tested"

_absent: set[str] = set()  # what `load` could not get in this process


def load(*names: str) -> dict[str, Bunch]:
    """Those of the named data sets that this machine has or can fetch. Says which are absent."""
    found = {}
    for name in names:
        try:
            found[name] = datasets.load(name)
        except datasets.DataUnavailable:
            _absent.add(name)
    _absent.difference_update(found)
    if note := _absence_note(names):
        print(note)
    return found


def _absence_note(names: Iterable[str]) -> str:
    absent = [name for name in names if name in _absent]
    if not absent:
        return ""
    return (
        f"Results on {', '.join(absent)} are absent: this machine could not get the data. "
        f"To add them, go online, run `marginbook fetch {' '.join(absent)}` and run this again."
    )


def figures_dir() -> Path:
    """Where figures and tables go. Results from part of the data never replace the committed ones.

    ``$MARGINBOOK_OUT/figures`` if that is set; the checkout's ``figures/`` if every data set is
    in the cache; otherwise ``build/figures``.
    """
    if out := os.environ.get("MARGINBOOK_OUT"):
        return Path(out) / "figures"
    if IN_CHECKOUT and not datasets.missing():
        return ROOT / "figures"
    return (ROOT if IN_CHECKOUT else Path.cwd()) / "build" / "figures"


def write(name: str, content: bytes) -> None:
    """Write a file under `figures_dir`, whole or not at all."""
    write_whole(figures_dir() / name, content)


def _as_text(frame: pd.DataFrame, digits: int) -> pd.DataFrame:
    """Every cell as the string that the reader will see, with a named index as first columns."""

    def text(value: Any) -> str:
        if pd.api.types.is_scalar(value) and pd.isna(value):
            return "–"
        return f"{value:z.{digits}f}" if pd.api.types.is_float(value) else str(value)

    def heading(label: Any) -> str:
        return " ".join(map(str, label)).strip() if isinstance(label, tuple) else str(label)

    if any(frame.index.names) or not pd.api.types.is_integer_dtype(frame.index):
        frame = frame.reset_index(names=[name or " " for name in frame.index.names])
    return frame.astype(object).map(text).set_axis([*map(heading, frame.columns)], axis=1)


def show(frame: pd.DataFrame, caption: str = "", digits: int = 3) -> None:
    """Display a table in full, floats to `digits` places, without saving it."""
    cells = _as_text(frame, digits)
    # The two classes stop MathJax from reading a cell's dollar signs as formulas.
    markup = cells.to_html(index=False, border=0, classes="tex2jax_ignore mathjax_ignore")
    plain = cells.to_string(index=False)
    if caption:
        markup, plain = f"{markup}\n<p><em>{html.escape(caption)}</em></p>", f"{plain}\n{caption}"
    display({"text/html": markup, "text/plain": plain}, raw=True)


def table(
    frame: pd.DataFrame, name: str, caption: str, digits: int = 3, uses: Iterable[str] = ()
) -> None:
    """Show a table, and save it as ``tables/<name>.csv`` and ``.tex``.

    `uses` names the data sets that the complete table covers. If any is absent, the caption and
    a last line of the CSV say so.
    """
    cells, note = _as_text(frame, digits), _absence_note(uses)
    caption = f"{caption} {note}".strip()
    csv = tables.to_csv(cells) + (f'"# {note}"\n' if note else "")
    write(f"tables/{name}.csv", csv.encode())
    write(f"tables/{name}.tex", tables.to_latex(cells, caption).encode())
    show(cells.reset_index(drop=True), caption)


def verdict(holds: bool | None, otherwise: str = FAILS) -> str:
    """The verdict that a computed condition earns. None means that the data was absent."""
    return UNTESTED if holds is None else HOLDS if holds else otherwise


def verdicts(
    notebook: str, *rows: tuple[str, str, str, str, str], uses: Iterable[str] = ()
) -> None:
    """Show and save a notebook's verdicts, each as (source, claim, published, ours, verdict)."""
    frame = pd.DataFrame(rows, columns=["source", "claim", "published", "ours", "verdict"])
    if unknown := set(frame["verdict"]) - {HOLDS, CORRECTED, FAILS, UNTESTED}:
        raise ValueError(f"not a verdict: {sorted(unknown)}")
    table(frame, f"{notebook}_verdicts", f"Claims tested in notebook {notebook}.", uses=uses)


def all_verdicts() -> pd.DataFrame:
    """Every notebook's saved verdicts: this run's where there are any, else the committed ones."""
    frames = {}
    for folder in (ROOT / "figures", figures_dir()):
        for path in folder.glob("tables/[0-9][0-9]_verdicts.csv"):
            frame = pd.read_csv(path, dtype=str, keep_default_na=False, na_values={"verdict": ""})
            frame = frame.dropna().replace(r"^'(?=[-+=@])", "", regex=True)  # see `tables.to_csv`
            frames[path.name[:2]] = frame.assign(notebook=path.name[:2])
    return pd.concat([frames[number] for number in sorted(frames)], ignore_index=True)
