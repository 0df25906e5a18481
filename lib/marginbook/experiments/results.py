"""An experiment's unrounded results as a CSV file that reads back to the same values."""

import io
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from marginbook.paths import write_whole

_ABSENT = "# absent: "  # starts the last line of results that come from part of the data
# Text that a spreadsheet would run, or that would read back as a number, a truth value or a gap.
_AMBIGUOUS = re.compile(
    r"[-+=@'#\s]|$|(true|false|nan|inf|infinity|[\d.]+(e[-+]?\d+)?)\s*$", re.IGNORECASE
)
#: Two results agree to within this share of their size, or this much outright.
RELATIVE_TOLERANCE, ABSOLUTE_TOLERANCE = 1e-3, 1e-6


def write(path: Path, frame: pd.DataFrame, absent: Iterable[str] = ()) -> None:
    """Save a frame of numbers and text. A named index is saved as its first columns.

    Parameters
    ----------
    path : Path
        The CSV file.
    frame : DataFrame
        A number or a text in each cell.
    absent : list of str, default=()
        The data sets that the result had to do without.
    """
    if not isinstance(frame, pd.DataFrame):
        raise ValueError(f"a result must be a DataFrame, not a {type(frame).__name__}")
    frame = frame.reset_index() if any(frame.index.names) else frame
    if not pd.api.types.is_integer_dtype(frame.index):
        raise ValueError("name the index of the result, so that it can be saved as a column")
    if not (frame.columns.is_unique and all(isinstance(name, str) for name in frame.columns)):
        raise ValueError(f"a result's columns need distinct names, as text: {list(frame.columns)}")
    cells = frame.astype(object).apply(
        lambda column: pd.Series([*map(_mark, column)], dtype=object)
    )
    text = cells.rename(columns=_mark).to_csv(index=False, lineterminator="\n")
    note = " ".join(absent)
    write_whole(path, (text + (f"{_ABSENT}{note}\n" if note else "")).encode())


def read(path: Path) -> tuple[pd.DataFrame, list[str]]:
    """The saved frame, and the data sets that were absent when it was computed.

    Parameters
    ----------
    path : Path
        The CSV file.
    """
    try:
        text = path.read_text(encoding="utf-8")
        if re.match("[^,\n]*[;\t][^,\n]*\n|\ufeff?sep=", text):
            raise ValueError("a spreadsheet seems to have changed its separator")
        note = re.search(rf"^{_ABSENT}([\w -]+)\n\Z", text, re.MULTILINE)
        table = io.StringIO(text[: note.start()] if note else text)
        frame = pd.read_csv(table, keep_default_na=False, na_values=[""])
    except ValueError as error:
        cure = "Restore it, or run its notebook without redraw."
        raise ValueError(f"{path} is not as it was stored: {str(error).strip()}. {cure}") from error
    for name in frame.select_dtypes(exclude=["number", "bool"]):
        frame[name] = frame[name].map(_unmark)
    return frame.rename(columns=_unmark), note[1].split() if note else []


def _mark(value: Any) -> Any:
    if not pd.api.types.is_scalar(value):
        raise ValueError(f"a result holds numbers and text, one to a cell, and not {value!r}")
    if not isinstance(value, str):
        return value
    text = re.sub("\r\n?", "\n", value)  # a lone return would go unquoted, and end the row
    return "'" + text if _AMBIGUOUS.match(text) else text


def _unmark(value: Any) -> Any:
    return value.removeprefix("'") if isinstance(value, str) else value


def stale(stored: Path, fresh: Path, pattern: str = "*.csv") -> list[str]:
    """How the results in two folders differ by more than machines do: a line for each file.

    The columns ``seconds`` and ``megabytes`` measure the machine, and are not compared.

    Parameters
    ----------
    stored, fresh : Path
        The two folders.
    pattern : str, default="*.csv"
        Which files to compare, as a glob.
    """
    names = {path.name for folder in (stored, fresh) for path in folder.glob(pattern)}
    faults = {name: _difference(stored / name, fresh / name) for name in sorted(names)}
    return [f"{name}: {fault}" for name, fault in faults.items() if fault]


def _difference(old_file: Path, new_file: Path) -> str:
    if not (old_file.is_file() and new_file.is_file()):
        return "it is no longer computed" if old_file.is_file() else "it is not stored"
    stored, fresh = read(old_file)[0], read(new_file)[0]
    if list(stored) != list(fresh) or len(stored) != len(fresh):
        return f"{len(stored)} rows of {list(stored)} have become {len(fresh)} of {list(fresh)}"
    for name in stored.columns.drop(["seconds", "megabytes"], errors="ignore"):
        old, new = stored[name], fresh[name]
        if old.dtype.kind in "if" and new.dtype.kind in "if":
            same = np.isclose(old, new, RELATIVE_TOLERANCE, ABSOLUTE_TOLERANCE, equal_nan=True)
        else:
            same = ((old == new) | (old.isna() & new.isna())).to_numpy()
        if not same.all():
            row = same.argmin()
            return (
                f"{name!r} differs in {sum(~same)} of {len(same)} rows: "
                f"in row {row}, {old[row]} has become {new[row]}"
            )
    return ""
