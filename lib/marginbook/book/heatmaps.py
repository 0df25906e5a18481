"""The correlations that M3MDC learns between its pairs of classes, as a heat map."""

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.collections import Collection


def draw_correlations(ax: Axes, correlations: pd.DataFrame, name_pairs: bool = True) -> Collection:
    """Draw ``M3MDC.correlations()`` on `ax`, with a line between dimensions.

    With ``name_pairs=False`` only the dimensions are named, which suits many pairs. Returns the
    coloured cells, for ``figure.colorbar``.

    Parameters
    ----------
    ax : Axes
        Where to draw.
    correlations : DataFrame
        As ``M3MDC.correlations`` gives them.
    name_pairs : bool, default=True
        Whether to name every pair, or only the dimensions.
    """
    bare = {"cbar": False, "xticklabels": False, "yticklabels": False}
    sns.heatmap(correlations.to_numpy(), vmin=-1, vmax=1, cmap="RdBu_r", square=True, ax=ax, **bare)
    middles = pd.Series(range(len(correlations)), correlations.index) + 0.5
    dimensions = middles.groupby(lambda pair: pair.rpartition(": ")[0], sort=False)
    for end in dimensions.max()[:-1] + 0.5:
        ax.axhline(end, color="black", linewidth=0.6)
        ax.axvline(end, color="black", linewidth=0.6)
    ticks = middles if name_pairs else dimensions.mean()
    ax.set_xticks(ticks, ticks.index, rotation=90, fontsize="small", parse_math=False)
    ax.set_yticks(ticks, ticks.index, fontsize="small", parse_math=False)
    ax.tick_params(length=0)
    ax.spines[:].set_visible(True)
    return ax.collections[-1]
