"""From rows of cells to a DataFrame: find the header, and give each column its type."""

import re
import unicodedata
import warnings
from collections import Counter
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

_GAPS = {"na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "none", "?", ".", "-", "--", "–", "—"}
_TRUTH = {"true": True, "false": False}
_SPACING = " '’\u00a0\u202f\u2009"  # between thousands
_MINUS = "−–"
_MARKS = {".": ",", ",": "."}  # the decimal mark, and the mark that may then separate thousands
_NUMBER = {
    mark: re.compile(
        rf"[-+{_MINUS}]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{other}{_SPACING}]\d{{3}})+)(?:[{mark}]\d*)?"
        rf"|[{mark}]\d+|inf(?:inity)?(?!e))(?:e[-+]?\d+)?",
        re.IGNORECASE | re.ASCII,
    )
    for mark, other in _MARKS.items()
}
_PLAIN = {
    mark: str.maketrans(mark + _MINUS, ".--", other + _SPACING) for mark, other in _MARKS.items()
}
_SIMPLE = re.compile(r"(?:-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?\0)++")  # a column, joined by NULs
_LIST = re.compile(r"(?:0|[1-9]\d*)(?:,(?:0|[1-9]\d*))*")  # of whole numbers, such as tags' ids
_STATISTIC = (
    r"(?:grand |sub)?totals?|sum|mean|average|avg|median|variance"
    r"|(?:std?|standard)\.? ?(?:dev(?:iation)?|err(?:or)?)"
)
#: What a row under a table may be called. Alone, all but the first group may be data too: Max, or
#: SD for a state.
_SUMMARY = re.compile(
    rf"(?:({_STATISTIC})|m|n|\d\d%)\.?(?: ?(?:\(.*\)|± ?s\w+))?:?"
    rf"|(?:{_STATISTIC}|s\.?[de]|std|sem|var|(?:min|max)(?:imum)?|count|range|iqr)\b.*",
    re.IGNORECASE,
)


class Row(NamedTuple):
    """The line on which a row starts, and its cells: text, or a workbook's or JSON's values."""

    line: int
    cells: list[Any]


def tidy(cell: Any) -> Any:
    """Strip a text cell, and normalise its line ends and its Unicode (to NFC)."""
    if not isinstance(cell, str):
        return cell
    return unicodedata.normalize("NFC", cell.replace("\r\n", "\n").strip())


def is_number(cell: Any) -> bool:
    """Whether a cell is a number, with either decimal mark."""
    if isinstance(cell, str):
        return bool(_NUMBER["."].fullmatch(cell) or _NUMBER[","].fullmatch(cell))
    return isinstance(cell, int | float) and not isinstance(cell, bool)


def _filled(row: Row) -> list[int]:
    """The positions of a row's cells that are not empty."""
    return [j for j, cell in enumerate(row.cells) if cell != ""]


def find_table(rows: list[Row], header: bool | None) -> tuple[list[str], list[Row]]:
    """The column names and the data, without titles, blank rows and blank columns."""
    blank = {row.line for row in rows if row.cells.count("") == len(row.cells)}
    after_blank = {below.line for row, below in pairwise(rows) if row.line in blank}
    rows = [row for row in rows if row.line not in blank]
    if not rows:
        raise ValueError("the file has no rows of data")
    if header is None:
        rows = rows[_count_titles(rows, after_blank) :]
    top, width, named = rows[0], len(rows[0].cells), _filled(rows[0])[-1] + 1
    for line, cells in rows:
        if len(cells) < named or any(cell != "" for cell in cells[width:]):
            raise ValueError(
                f"line {line} has {len(cells)} cells ({str(cells)[:60]}), but line {top.line} has "
                f"{width}: mend the line, or pass skip=[{line}] or the right sep="
            )
    used = [j for j in range(width) if any(row.cells[j : j + 1] not in ([], [""]) for row in rows)]
    rows = [Row(line, [cells[j] if j < len(cells) else "" for j in used]) for line, cells in rows]
    if header is False:
        return [f"column {j + 1}" for j in range(len(used))], rows
    names = [str(cell) or f"column {j + 1}" for j, cell in enumerate(rows[0].cells)]
    body = [row for row in rows[1:] if row.cells != rows[0].cells]  # joined files repeat a header
    if header is None and body:
        _check_header(rows[0], body, after_blank)
        _check_last_rows(body, after_blank)
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(
            f"line {top.line} names two columns {twice[0]!r}: rename one, or pass header=False"
        )
    return names, body


def _count_titles(rows: list[Row], after_blank: set[int]) -> int:
    """Count the rows of titles and comments above the table.

    A title fills fewer cells than the table's rows do: only the first, or a few above a blank row.
    """
    fills = [_filled(row) for row in rows[:200]]
    full = max(sorted(map(len, fills))[len(fills) * 9 // 10], 1)
    left = min(fill[0] for fill in fills if len(fill) >= full)
    for i, fill in enumerate(fills[:-1]):
        first = str(rows[i].cells[fill[0]])
        alone = len(fill) == 1 and (fill[0] <= left or full > 2)
        short = len(fill) == 2 and full > 3 and fill[-1] < full - 1
        apart = any(row.line in after_blank for row in rows[i + 1 : i + 4]) and fill[-1] < full - 1
        if len(fill) >= full or not (alone or short or apart or first.startswith("#")):
            return i
    return len(fills) - 1


def _check_header(top: Row, body: list[Row], after_blank: set[int]) -> None:
    """Raise if the top row may be data or a title, or if a row of units follows it."""
    advice = f"pass header=True if it names the columns, else header=False or skip=[{top.line}]"
    for j, name in enumerate(top.cells):
        if name != "" and (is_number(name) or any(row.cells[j] == name for row in body)):
            raise ValueError(f"line {top.line} holds {name!r:.40}, which looks like data: {advice}")
    if len(body) > 1 and not any(map(is_number, body[0].cells)):
        above_numbers = [
            x for x, y in zip(*(row.cells for row in body[:2]), strict=True) if is_number(y)
        ]
        if len(above_numbers) > 1 and all(x != "" for x in above_numbers):
            raise ValueError(
                f"line {body[0].line} has {above_numbers[0]!r:.40} and no numbers, like a row of "
                f"units: pass skip=[{body[0].line}] to drop it, or header=True to keep it"
            )
    if body[0].line in after_blank and len(body) > 1 and body[1].line not in after_blank:
        below = [{row.cells[j] for row in body[1:]} for j in range(len(top.cells))]
        pairs = zip(body[0].cells, below, strict=True)
        if all(x not in column and len(str(x)) < 40 and not is_number(x) for x, column in pairs):
            raise ValueError(f"line {top.line} ({top.cells[0]!r:.40}) may be a title: {advice}")


def _check_last_rows(body: list[Row], after_blank: set[int]) -> None:
    """Raise if the table ends in rows that look like totals, statistics or footnotes."""
    below, is_sure = list[tuple[int, str]](), False
    for place in reversed(range(max(len(body) - 20, 0), len(body))):
        row, filled = body[place], _filled(body[place])
        label = str(row.cells[filled[0]])
        is_note = filled == [0] and len(row.cells) > 1 and row.line in after_blank
        summary = _SUMMARY.fullmatch(label) if any(map(is_number, row.cells)) else None
        if not (is_note or summary and all(r.cells[filled[0]] != label for r in body[:place])):
            break
        below.insert(0, (row.line, label))
        is_sure = is_sure or is_note or bool(summary and summary[1])
    if is_sure or len(below) > 1:
        lines, labels = zip(*below, strict=True)
        raise ValueError(
            f"from line {lines[0]} on, {', '.join(f'{x!r:.40}' for x in labels)} may be a total, a "
            f"statistic or a note: pass skip={list(lines)} to drop that, or header=True to keep it"
        )


def typed_frame(
    names: list[str],
    rows: list[Row],
    text: set[str],
    missing: set[str],
    decimal: str | None,
    usual: str | None,
    commas_separate: bool = False,
) -> pd.DataFrame:
    """Make a DataFrame in which each column holds numbers, Booleans or text.

    `usual` is the decimal mark that the file's format implies, if it implies one. Where
    `commas_separate` the cells, one inside a cell may well separate the items of a list.
    """
    if not rows:
        raise ValueError("the file has no rows of data")
    if unknown := sorted(text - set(names)):
        raise ValueError(f"text= names {unknown}, but the columns are {names}")
    lines, columns, numeric = [row.line for row in rows], {}, {}
    for name, cells in zip(names, zip(*(row.cells for row in rows), strict=True), strict=True):
        columns[name] = [None if x in ("", None) or str(x) in missing else x for x in cells]
        if name not in text and (spelt := _spelt_numbers(name, columns[name], lines)) is not None:
            numeric[name] = spelt
    mark = _decimal_mark(numeric, decimal, usual)
    if mark == "," and not decimal:
        _check_lists(numeric, commas_separate)
    return pd.DataFrame(
        {
            name: _numbers(cells, mark) if name in numeric else _words(name, cells, name in text)
            for name, cells in columns.items()
        }
    )


def _is_gap(cell: Any) -> bool:
    """Whether a cell is None, NaN or one of the usual spellings of a missing number."""
    return cell is None or cell != cell or (isinstance(cell, str) and cell.lower() in _GAPS)


def _is_simple(cells: list[Any]) -> bool:
    """Whether every cell is a plain decimal, such as -1.5, which needs no further checks."""
    return {*map(type, cells)} == {str} and bool(_SIMPLE.fullmatch("\0".join(cells) + "\0"))


def _spelt_numbers(name: str, cells: list[Any], lines: list[int]) -> dict[str, int] | None:
    """Map the numbers that a column writes as text to a line on which each occurs.

    Gives None if the column is not numeric. Raises if it is mostly numbers, but has some text.
    """
    if _is_simple(cells):  # the usual case, where one number is enough to show the decimal mark
        proofs = (i for i, x in enumerate(cells) if "." in x and not _NUMBER[","].fullmatch(x))
        i = next(chain(proofs, (i for i, x in enumerate(cells) if "." in x)), 0)
        return {cells[i]: lines[i]}
    present = [(line, x) for line, x in zip(lines, cells, strict=True) if not _is_gap(x)]
    others = [(line, x) for line, x in present if not is_number(x)]
    spelt = {x: line for line, x in reversed(present) if isinstance(x, str)}
    if 2 * len(others) >= len(present) or _are_codes([x for _, x in present]):
        return None
    for line, cell in others[:1]:
        raise ValueError(
            f"line {line} has {cell!r:.40} among the numbers of column {name!r}: pass "
            f"missing=[{cell!r:.40}] if it is a gap, text=[{name!r}] for labels, or skip=[{line}]"
        )
    return spelt


def _are_codes(cells: list[Any]) -> bool:
    """Whether digits are codes: ids too long for an integer, or padded with zeros on purpose."""
    digits = [x for x in cells if isinstance(x, str) and x.isdecimal()]
    padded, widths = sum(x[0] == "0" and len(x) > 1 for x in digits), {*map(len, digits)}
    has_fixed_width = len(widths) == 1 and padded > 0 and max(widths) > (2 if padded > 1 else 4)
    return has_fixed_width or 2 * padded >= len(cells) or max(widths, default=0) > 18


def _check_lists(numeric: dict[str, dict[str, int]], commas_separate: bool) -> None:
    """Raise if a column of numbers with decimal commas may as well hold lists, such as ``2,10``."""
    with_commas = {name: [x for x in spelt if "," in x] for name, spelt in numeric.items()}
    doubtful = [name for name in numeric if all(map(_LIST.fullmatch, numeric[name]))]
    is_proved = any(cells for name, cells in with_commas.items() if name not in doubtful)
    for name in doubtful:
        cells = with_commas[name]
        # A program writes numbers to a fixed number of places, or else with no zero at the end.
        places = {len(cell.partition(",")[2]) for cell in numeric[name]}
        odd = [cell for cell in cells if cell.endswith("0") and len(places) > 1]
        for cell in odd or (cells if commas_separate and not is_proved else []):
            raise ValueError(
                f"line {numeric[name][cell]} has {cell!r} in column {name!r}, which may be a "
                f'number or a list: pass decimal="," for numbers, or text=[{name!r}] for lists'
            )


def _decimal_mark(
    numeric: dict[str, dict[str, int]], decimal: str | None, usual: str | None
) -> str:
    """Infer the file's decimal mark, or raise if its numbers disagree or leave it open.

    1,5 and 1.5 each settle it. 1,234 and 1.234 do not, since the mark may separate thousands.
    """
    proof, doubt = {}, {}
    for name, spelt in numeric.items():
        for cell, line in spelt.items():
            marks = [mark for mark in ".," if _NUMBER[mark].fullmatch(cell)]
            if len(marks) == 1:
                proof[marks[0]] = line, cell, name
            elif "." in cell or "," in cell:
                doubt["." if "." in cell else ","] = line, cell, name
    where = "line {} has {!r} in column {!r}".format
    if len(marks := [*{*proof, *(decimal or "")}]) > 1:
        one, other = (where(*proof[m]) if m != decimal else f"decimal={m!r}" for m in ".,")
        raise ValueError(f"{one}, but {other}: use one decimal mark, or name the column in text=")
    if not marks and (unsettled := [doubt[mark] for mark in doubt if mark != usual]):
        raise ValueError(
            f"{where(*unsettled[0])}, whose mark may be a decimal mark or may separate thousands: "
            'pass decimal="," or decimal=".", or name a column of lists in text='
        )
    return marks[0] if marks else "."


def _numbers(cells: list[Any], mark: str) -> pd.Series:
    """Parse a numeric column that has this decimal mark."""

    def number(cell: Any) -> float:
        if not isinstance(cell, str):
            return cell
        plain = cell.translate(_PLAIN[mark])
        return int(plain) if plain.lstrip("+-").isdigit() else float(plain)

    if mark == "." and _is_simple(cells):
        return pd.Series([*map(float if "." in "".join(cells) else int, cells)])
    values = [None if _is_gap(cell) else number(cell) for cell in cells]
    if None in values and all(isinstance(x, int | None) for x in values):
        largest = max(abs(x) for x in values if x is not None)
        if 2**53 < largest < 2**63:  # a float would change it
            return pd.Series(values, dtype="Int64")
    return pd.Series([np.nan if x is None else x for x in values])


def _words(name: str, cells: list[Any], as_text: bool) -> pd.Series:
    """Make a column of text, Booleans or JSON values. Warns of two spellings of one value."""
    if all(cell is None for cell in cells):
        return pd.Series(np.nan, index=range(len(cells)))
    if any(isinstance(cell, list | dict) for cell in cells):
        return pd.Series(cells, dtype=object)
    levels = {str(cell) for cell in cells if not _is_gap(cell)}
    if levels and not as_text and {level.lower() for level in levels} <= {*_TRUTH}:
        truths = [_TRUTH.get(str(cell).lower()) for cell in cells]
        return pd.Series(truths, dtype="boolean" if None in truths else bool)
    if not as_text and len(levels) <= 100:
        spelling: dict[str, str] = {}
        for level in sorted(levels):
            key = unicodedata.normalize("NFKC", level).lower().rstrip(".")
            if (other := spelling.setdefault(key, level)) != level:
                warnings.warn(
                    f"column {name!r} holds both {other!r:.40} and {level!r:.40}, which stay two "
                    f"values: make them one, or pass text=[{name!r}] if they do differ",
                    stacklevel=2,
                )
                break
    return pd.Series([np.nan if cell is None else str(cell) for cell in cells])
