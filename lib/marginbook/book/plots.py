"""The few forms of plot that recur."""

from collections.abc import Iterable, Mapping
from itertools import combinations
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from marginbook.book.style import COLUMN, PAGE, use_style
from marginbook.experiments import Leaderboard

__all__ = [
    "COLUMN",
    "PAGE",
    "band",
    "critical_difference",
    "intervals",
    "legend",
    "panels",
    "use_style",
]

# Other colours go by the names "C0", "C1"..., so that they follow a reader's style sheet.
GREY = "#666666"
MARKERS, DASHES = "os^Dv", ["-", "--", "-.", ":"]


def panels(
    titles: Iterable[Any], height: float = 2.6, n_rows: int = 1, **options: Any
) -> tuple[Figure, dict[Any, Axes]]:
    """A page-wide figure, and a panel under each title. Keywords go to ``plt.subplots``.

    Parameters
    ----------
    titles : list of str
        A title for each panel.
    height : float, default=2.6
        The figure's height in inches.
    n_rows : int, default=1
        The number of rows of panels, at least 1.
    **options : any
        Further keywords for matplotlib.
    """
    titles = list(titles)
    shape = n_rows, -(-len(titles) // n_rows)
    figure, axes = plt.subplots(*shape, figsize=(PAGE, height), squeeze=False, **options)
    for ax, title in zip(axes.flat, titles, strict=False):
        ax.set_title(title)
    for ax in axes.flat[len(titles) :]:
        ax.remove()
    return figure, dict(zip(titles, axes.flat, strict=False))


def legend(figure: Figure, place: str = "upper", **options: Any) -> None:
    """One legend for all the panels, in a row above them ("upper") or below ("lower").

    Parameters
    ----------
    figure : Figure
        Its panels' labelled lines make the legend.
    place : {"upper", "lower"}, default="upper"
        Where it goes.
    **options : any
        Further keywords for matplotlib.
    """
    entries = {
        label: handle
        for ax in figure.axes
        for handle, label in zip(*ax.get_legend_handles_labels(), strict=True)
    }
    options = {"loc": f"outside {place} center", "ncols": len(entries), **options}
    figure.legend(entries.values(), entries, **options)


def band(
    ax: Axes, x: ArrayLike, intervals: Any, k: int = 0, label: str | None = None, **style: Any
) -> None:
    """Line number `k`, through some (mean, low, high), shaded from low to high.

    Parameters
    ----------
    ax : Axes
        Where to draw.
    x : array
        The places along the axis.
    intervals : sequence of (mean, low, high)
        One for each place.
    k : int, default=0
        The number of the series, from 0, which gives its colour and its marker.
    label : str or None, default=None
        The series' name in the legend.
    **style : any
        Keywords for the line.
    """
    # seaborn draws a summary of the values at each x: of these three, the median and the range.
    curve = {"x": np.tile(x, 3), "y": _ends(intervals).ravel()}
    summary = {"estimator": "median", "errorbar": ("pi", 100), "err_kws": {"alpha": 0.17, "lw": 0}}
    look = {"color": f"C{k}", "linestyle": DASHES[k % 4], "marker": MARKERS[k % 5], "markersize": 3}
    look |= {"markeredgecolor": "auto", "markeredgewidth": 1, **style}
    sns.lineplot(**curve, **summary, **look, label=label, legend=False, ax=ax)


def intervals(
    ax: Axes, named: Mapping | pd.Series, k: int = 0, of: int = 1, label: str | None = None
) -> None:
    """A row for each name, with its (mean, low, high), beside a line at zero.

    To compare several series in the same rows, draw number `k` `of` them in turn.

    Parameters
    ----------
    ax : Axes
        Where to draw.
    named : dict or Series
        Each row's name, with its (mean, low, high).
    k : int, default=0
        The number of the series, from 0, which gives its colour and its marker.
    of : int, default=1
        How many series share the rows, at least 1.
    label : str or None, default=None
        The series' name in the legend.
    """
    rows = dict(named.items())
    mean, low, high = _ends(rows.values())
    heights = np.arange(len(rows)) + (k - (of - 1) / 2) * min(0.25, 0.75 / of)
    marks: dict[str, Any] = {"fmt": MARKERS[k % 5], "color": f"C{k}", "ms": 3.5, "elinewidth": 1}
    ax.errorbar(mean, heights, xerr=[mean - low, high - mean], label=label, **marks)
    ax.axvline(0, color=GREY, linewidth=0.6, zorder=0)
    ax.set_yticks(range(len(rows)), [*map(str, rows)])
    ax.set_ylim(len(rows) - 0.5, -0.5)


def _ends(intervals: Any) -> np.ndarray:
    rows = intervals.to_numpy() if isinstance(intervals, pd.DataFrame) else list(intervals)
    return np.array(rows, dtype=float).T


def critical_difference(board: Leaderboard, width: float = COLUMN) -> Figure:
    """Each method at its mean rank, with a bar across each run in which no two methods differ.

    The bars come from the Holm-corrected tests of the pairs, so they have no one critical length.

    Parameters
    ----------
    board : Leaderboard
        As ``experiments.leaderboard`` gives it.
    width : float, default=3.4
        The figure's width in inches.
    """
    names, ranks = list(board.mean_ranks.index), board.mean_ranks.to_numpy()
    bars, n = _level_runs(board), len(names)
    depth = 0.5 * len(bars) + 0.8  # of the first name, in lines of text
    left = (n + 1) // 2
    figure, ax = plt.subplots(figsize=(width, 0.6 + 0.2 * (depth + left)))
    for i, (name, rank) in enumerate(zip(names, ranks, strict=True)):
        end, y, side = (1, depth + i, -1) if i < left else (n, depth + n - 1 - i, 1)
        ax.plot([rank, rank, end], [0, y, y], color=GREY, linewidth=0.7, clip_on=False)
        text = ax.annotate(f"{name} ({rank:.2f})", (end, y), (3 * side, 0), "data", "offset points")
        text.set(ha="right" if side < 0 else "left", va="center", size="small", parse_math=False)
    for k, (first, last) in enumerate(bars):
        ends = [ranks[first] - 0.04, ranks[last] + 0.04]
        ax.plot(ends, [0.5 * k + 0.5] * 2, color="C0", linewidth=2.5, clip_on=False)
    ax.set(xlim=(1, n), ylim=(depth + left - 0.5, 0), yticks=[])
    ax.set_xticks(range(1, n + 1, 1 + n // 12))
    ax.set_title(f"{board.metric}: mean rank", parse_math=False)
    ax.xaxis.tick_top()
    ax.grid(False)
    ax.spines[:].set_visible(False)
    ax.spines["top"].set_visible(True)
    return figure


def _level_runs(board: Leaderboard) -> list[tuple[int, int]]:
    """The first and last place of each longest run of methods among which no pair differs."""
    names = list(board.mean_ranks.index)
    apart = {(pair.method, pair.rival) for pair in board.pairs.itertuples() if pair.differ}
    runs = [
        (first, last)
        for first, last in combinations(range(len(names)), 2)
        if apart.isdisjoint(combinations(names[first : last + 1], 2))
    ]
    return [(a, b) for a, b in runs if (a - 1, b) not in runs and (a, b + 1) not in runs]
