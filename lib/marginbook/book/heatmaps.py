"""The correlations that M3MDC learns between its pairs of classes, as a heat map."""

from itertools import groupby

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.image import AxesImage

from marginbook.book import plots

__all__ = ["draw_correlations"]


def draw_correlations(ax: Axes, correlations: pd.DataFrame, name_pairs: bool = True) -> AxesImage:
    """Draw ``M3MDC.correlations()`` on `ax`, with a line between dimensions.

    With ``name_pairs=False`` only the dimensions are named, which suits many pairs. Returns the
    image, for ``figure.colorbar``.
    """
    image = ax.imshow(correlations, cmap=plots.DIVERGING, vmin=-1, vmax=1, interpolation="nearest")
    names = list(correlations.index)
    runs = [(name, len([*run])) for name, run in groupby(n.rpartition(": ")[0] for n in names)]
    sizes = np.array([size for _, size in runs])
    ends = sizes.cumsum() - 0.5
    for end in ends[:-1]:
        ax.axhline(end, color="black", linewidth=0.6)
        ax.axvline(end, color="black", linewidth=0.6)
    ticks = np.arange(len(names)) if name_pairs else ends - sizes / 2
    labels = names if name_pairs else [name for name, _ in runs]
    ax.set_xticks(ticks, labels, rotation=90, fontsize="small", parse_math=False)
    ax.set_yticks(ticks, labels, fontsize="small", parse_math=False)
    ax.tick_params(length=0)
    ax.spines[:].set_visible(True)
    return image
