"""One style for every figure, which a reader's style sheet and a journal's widths can change."""

import io
import warnings
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.figure import Figure
from matplotlib.text import Text

from marginbook.paths import write_together
from marginbook.validation import check_number

#: Widths in inches of one column and of a full page. Text is sized to be read at these widths.
COLUMN, PAGE = 3.4, 7.0

# Exact widths need these, whatever a style sheet says. Labels hold Unicode, which TeX would refuse.
_FIXED = {
    "figure.constrained_layout.use": True,
    "figure.autolayout": False,
    "savefig.bbox": "standard",
    "text.usetex": False,
}
_SHRINK, _MOST_SHRINKS = 0.95, 12  # type that does not fit is made smaller, step by step


def use_style(style: Any = None) -> None:
    """Set the book's style for all later figures.

    A `style` goes on top of it.

    Parameters
    ----------
    style : str, path, dict, list or None, default=None
        A matplotlib style sheet, or several.
    """
    sheets = [] if style is None else style if isinstance(style, list | tuple) else [style]
    for sheet in sheets:
        is_known = isinstance(sheet, dict) or sheet in ("default", *plt.style.available)
        if not (is_known or Path(sheet).is_file()):
            raise ValueError(f"the style {str(sheet)!r} is neither a file nor one of matplotlib's")
    plt.style.use(["default", Path(__file__).with_name("marginbook.mplstyle"), *sheets, _FIXED])


def check_widths(column: float = COLUMN, page: float = PAGE) -> tuple[float, float]:
    """A journal's two widths, in inches."""
    check_number("the column's width in inches", column, 1, 20)
    check_number("the page's width in inches", page, 1, 20)
    if column > page:
        raise ValueError(f"a column of {column:g} inches is wider than the page, of {page:g}")
    return column, page


def write_figure(figure: Figure, stem: Path, column: float, page: float) -> None:
    """Save a figure as PNG and PDF, a `column` or a `page` wide: whichever it is nearer to.

    The files carry no date, so an unchanged figure gives unchanged bytes.
    """
    _fit(figure, column if figure.get_figwidth() < (COLUMN + PAGE) / 2 else page, stem.name)
    files = {"png": io.BytesIO(), "pdf": io.BytesIO()}
    with plt.rc_context({"savefig.bbox": "standard"}):
        figure.savefig(files["png"], format="png", metadata={"Software": None})
        figure.savefig(files["pdf"], format="pdf", metadata={"CreationDate": None})
    write_together(stem.parent, {f"{stem.name}.{k}": file.getvalue() for k, file in files.items()})


def _fit(figure: Figure, width: float, name: str) -> None:
    """Give the figure this width, with nothing hanging over its edges."""
    figure.set_figwidth(width)
    if figure.get_layout_engine() is None:
        figure.set_layout_engine("tight")
    for shrinks in range(_MOST_SHRINKS + 1):
        if _fits(figure):
            if shrinks:
                warnings.warn(f"{name}: type is at {_SHRINK**shrinks:.0%} to fit", stacklevel=4)
            return
        for text in figure.findobj(Text):
            text.set_fontsize(_SHRINK * float(text.get_fontsize()))
    warnings.warn(f"{name} is cut off at a width of {width:g} inches", stacklevel=4)


def _fits(figure: Figure) -> bool:
    for _ in range(3):  # a layout can take a few drawings to settle
        figure.draw_without_rendering()
        drawn, paper = figure.get_tightbbox(), figure.bbox_inches.padded(0.01)
        if paper.contains(*drawn.min) and paper.contains(*drawn.max):
            return True
    return False
