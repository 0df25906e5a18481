"""One style for every figure, and one way to save it."""

import io

import matplotlib.pyplot as plt
import seaborn as sns
from matplotlib.figure import Figure

from marginbook import book

# The palette of Okabe and Ito, which readers with any common colour blindness can tell apart.
BLUE, RED, GREEN, ORANGE = "#0072B2", "#D55E00", "#009E73", "#E69F00"
PINK, SKY, GREY = "#CC79A7", "#56B4E9", "#666666"
COLORS = [BLUE, RED, GREEN, ORANGE, PINK, SKY, GREY, "#000000"]
SEQUENTIAL, DIVERGING = "cividis", "RdBu_r"

#: Widths in inches of one column and of a full page. Text is sized to be read at these widths.
COLUMN, PAGE = 3.4, 7.0


def use_style() -> None:
    """Set the book's style for all later figures."""
    small = ["xtick.labelsize", "ytick.labelsize", "legend.fontsize", "legend.title_fontsize"]
    settings = {
        **dict.fromkeys(small, 8),
        **dict.fromkeys(["font.size", "axes.labelsize", "axes.titlesize", "figure.labelsize"], 9),
        "font.family": "DejaVu Sans",  # comes with matplotlib, so every machine draws the same
        "figure.figsize": (COLUMN, 2.6),
        "figure.dpi": 120,
        "figure.constrained_layout.use": True,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "legend.frameon": False,
        "lines.linewidth": 1.4,
        "image.cmap": SEQUENTIAL,
        "pdf.fonttype": 42,
    }
    sns.set_theme(context="paper", style="ticks", palette=COLORS, rc=settings)


def save(figure: Figure, name: str) -> None:
    """Save a figure as ``<name>.png`` and ``<name>.pdf``, then show it.

    The files carry no date, so an unchanged figure gives unchanged bytes.
    """
    for kind, metadata in {"png": {"Software": None}, "pdf": {"CreationDate": None}}.items():
        content = io.BytesIO()
        figure.savefig(content, format=kind, dpi=200, bbox_inches="tight", metadata=metadata)
        book.write(f"{name}.{kind}", content.getvalue())
    plt.show()
