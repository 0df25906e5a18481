"""Lay a table out as LaTeX floats that fit a paper of one column or two.

TeX is not run, so sizes are estimated. Widths are counted in digits, and heights in lines. The
limits are those of the standard classes at 10 to 12 points, whichever is the tightest.
"""

import re
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import numpy as np
import pandas as pd

from marginbook.book import escaping

_COLUMN, _PAGE = 44, 77  # the width of one column of two, and of a page, at \footnotesize
_SMALL_PAGE = 83  # that of a page at \scriptsize
_HEIGHT = {"footnotesize": 41, "scriptsize": 51}
_BOLD = 1.16  # how much wider bold type is
_GAP = 1.8  # between two columns
_UNBROKEN = 18  # no line breaks in a word of up to this many characters, nor in so narrow a column
_WIDTHS = [("ijl.,:;'!| ", 0.6), ("frst()[]-I", 0.8), ("mMW%@—", 1.9), ("w+=<>&#", 1.56)]
_FIGURE = re.compile(r"[-+−]?[\d.,]+%?|–")
_NEEDS_UNICODE = (
    "% Compile this table with XeLaTeX or LuaLaTeX: pdfLaTeX cannot set all of its letters.\n"
    "% Load fontspec, and a font that has them: \\setmainfont{DejaVu Serif} has Greek and Cyrillic."
)


class _Column(NamedTuple):
    """A column's heading and cells, which of those are bold, and the widths that it could take."""

    texts: list[str]
    bold: list[bool]
    least: float  # with its sentences broken at every word
    plain: float  # with only its heading broken
    most: float

    @classmethod
    def of(cls, heading: str, cells: list[str], bold: list[bool]) -> "_Column":
        words = (word.strip() for text in [heading, *cells] for word in escaping.words_of(text))
        scale = _BOLD if any(bold) else 1
        word = scale * max((_width(w) if len(w) <= _UNBROKEN else 10 for w in words), default=1)
        widths = [_width(text) * (_BOLD if b else 1) for text, b in zip(cells, bold, strict=True)]
        plain = max([word, *widths])
        least = plain if plain <= _UNBROKEN else max(word, min(plain / 4, _UNBROKEN), 9)
        return cls([heading, *cells], [False, *bold], least, plain, max(plain, _width(heading)))


def to_latex(
    cells: pd.DataFrame,
    caption: str,
    label: str = "",
    bold: np.ndarray | None = None,
    keys: int = 1,
) -> str:
    """The floats that print a frame of strings, under a `caption` that is LaTeX already.

    A table too wide for a page is cut into panels, each of which starts with the first `keys`
    columns. One too long goes on in further floats. `bold` has a truth value for each cell.
    """
    bold = np.zeros(cells.shape, dtype=bool) if bold is None else bold
    columns = [
        _Column.of(heading, list(cells.iloc[:, j]), list(bold[:, j]))
        for j, heading in enumerate(cells.columns)
    ]
    plain = _across([column.plain for column in columns])
    kind, room = ("table", _COLUMN) if plain <= _COLUMN else ("table*", _PAGE)
    size, room = ("footnotesize", room) if plain <= _PAGE else ("scriptsize", _SMALL_PAGE)
    height = _HEIGHT[size] - min(len(caption) // (room - 10) * 1.5, 20)
    floats, used = [list[str]()], 0.0
    for panel in _panels(columns, keys, room):
        for tabular, lines in _tabulars(panel, room, height):
            if used and used + lines > height:
                floats, used = [*floats, []], 0
            floats[-1].append(tabular)
            used += lines + 1
    anchor = rf"\label{{{re.sub('[^A-Za-z0-9_:.-]', '-', label)}}}" if label else ""
    captions = [rf"\caption{{{caption}}}{anchor}"]
    captions += [r"\addtocounter{table}{-1}\caption[]{Continued.}"] * (len(floats) - 1)
    latex = "".join(
        f"\\begin{{{kind}}}\\centering\n{heading}\n\\smallskip\\{size}\\setlength{{\\tabcolsep}}{{1ex}}\n"
        + "\\par\\medskip\n".join(tabulars)
        + f"\\end{{{kind}}}\n"
        for heading, tabulars in zip(captions, floats, strict=True)
    )
    return latex if latex.isascii() else f"{_NEEDS_UNICODE}\n{latex}"


def _width(text: str) -> float:
    """About how many digits wide a text is in Computer Modern, which is wider than most fonts."""

    def of(character: str) -> float:
        if listed := [width for characters, width in _WIDTHS if character in characters]:
            return listed[0]
        if character.isdigit() or character.isascii() and not character.isupper():
            return 1.11 if character in "bdhknpquvxy" else 1.0
        return 1.56 if character < "\u2e80" else 2.0

    return sum(map(of, text)) + 0.1 * text.count(" ")


def _across(widths: list[float]) -> float:
    """The width of a row of columns."""
    return sum(widths) + _GAP * (len(widths) - 1)


def _panels(columns: list[_Column], keys: int, room: float) -> list[list[_Column]]:
    """The fewest groups of columns, about equal in number, that each fit in the room."""
    for n_panels in count(1):
        if n_panels > len(columns):
            return _panels(columns, keys - 1, room)  # the keys alone are too wide
        parts = np.array_split(np.arange(keys, len(columns)), n_panels)
        panels = [columns[:keys] + [columns[j] for j in part] for part in parts]
        if all(_across([column.least for column in panel]) <= room for panel in panels):
            break
    return panels


def _shared(panel: list[_Column], room: float) -> np.ndarray:
    """The width of each column. Spare room goes to the cells first, and then to the headings.

    A column that lacks only a little gets all of it, and the others share the rest in proportion.
    """
    widths = np.array([column.least for column in panel], dtype=float)
    for wanted in (np.array([c.plain for c in panel]), np.array([c.most for c in panel])):
        for j in np.argsort(wanted - widths):
            n_lacking = max(sum(wanted > widths), 1)
            if wanted[j] - widths[j] <= (room - _across([*widths])) / n_lacking:
                widths[j] = wanted[j]
        lacking = wanted - widths
        widths += lacking * min(1, (room - _across([*widths])) / max(lacking.sum(), 1e-9))
    return widths


def _lines(text: str, width: float) -> int:
    """How many lines a text takes in a column."""
    lines, used = 1, 0.0
    for word in escaping.words_of(text):
        for piece in [word] if len(word.strip()) <= _UNBROKEN else word:
            if (used := used + _width(piece)) > width + 0.01:
                lines, used = lines + 1, _width(piece.strip())
    return lines


def _tabulars(panel: list[_Column], room: float, height: float) -> Iterator[tuple[str, float]]:
    """A panel's rows, in tabulars that each fit on a page, and the height of each."""
    forms, columns, heights = "", [], []
    for column, width in zip(panel, _shared(panel, room), strict=True):
        is_right, is_broken = all(map(_FIGURE.fullmatch, column.texts[1:])), width < column.most
        start = (r"\raggedleft " if is_right else r"\raggedright ") * bool(is_broken)
        forms += rf"p{{{width / room:.3f}\linewidth}}" if is_broken else "lr"[is_right]
        texts = (escaping.to_latex(text, _UNBROKEN if is_broken else None) for text in column.texts)
        shown = zip(texts, column.bold, strict=True)
        columns.append([start + (rf"\textbf{{\boldmath {t}}}" if b else t) for t, b in shown])
        heights.append([*map(_lines, column.texts, width / np.where(column.bold, _BOLD, 1))])
    heading, *rows = (" & ".join(row) + r" \tabularnewline" for row in zip(*columns, strict=True))
    heading_lines, *row_lines = np.max(heights, axis=0)
    if max(row_lines, default=1) > 1:  # or it would be hard to see where a row ends
        rows, row_lines = [rf"{row}\addlinespace[0.6ex]" for row in rows], np.add(row_lines, 0.25)
    pages, lines = [list[str]()], [heading_lines + 2]
    for row, more in zip(rows, row_lines, strict=True):
        if pages[-1] and lines[-1] + more > height:
            pages, lines = [*pages, []], [*lines, heading_lines + 2]
        pages[-1].append(row)
        lines[-1] += more
    for page, total in zip(pages, lines, strict=True):
        top = [rf"\begin{{tabular}}{{@{{}}{forms}@{{}}}}", r"\toprule", heading, r"\midrule"]
        yield "\n".join([*top, *page, r"\bottomrule", r"\end{tabular}", ""]), total
