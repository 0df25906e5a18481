"""Rank methods across data sets, and test which of the differences could be luck."""

import warnings
from collections.abc import Collection
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from marginbook.experiments.scores import by_fold, of_metric, titled
from marginbook.experiments.significance import mean_sd, wilcoxon
from marginbook.validation import check_number


@dataclass(frozen=True, repr=False, eq=False)
class Leaderboard:
    """What `leaderboard` finds. Print it, or draw it with ``book.plots.critical_difference``.

    Attributes
    ----------
    metric : str
        The name of the metric that was ranked.
    scores : DataFrame
        The scores that were compared, as `by_fold` lays them out, under the data sets' titles.
    ranks : DataFrame
        Each method's rank on each data set, by its mean over the folds. Ties share a mean rank.
    mean_ranks : Series
        The mean of those ranks, best first.
    statistic, pvalue : float
        Friedman's χ², corrected for ties, and the chance of one so large if no method differs.
    pairs : DataFrame
        For each ``method`` and each ``rival`` ranked below it: the data sets won, tied and lost,
        Wilcoxon's exact ``p``, ``p_holm`` after Holm's correction, and whether they ``differ``,
        which needs both Friedman's test and the corrected one to fall below `alpha`.
    left_out : tuple
        The data sets that are not ranked, because some method lacks scores on them.
    """

    metric: str
    scores: pd.DataFrame
    ranks: pd.DataFrame
    mean_ranks: pd.Series
    statistic: float
    pvalue: float
    pairs: pd.DataFrame
    left_out: tuple = ()

    def table(self, digits: int | None = None) -> pd.DataFrame:
        """Mean ± sd (rank) for each data set and method, above a row of mean ranks.

        Parameters
        ----------
        digits : int or None, default=None
            The decimal places, 0 or more. None is 3 for scores up to 1, and otherwise 1.
        """
        if digits is None:
            digits = 3 if self.scores.abs().max(axis=None) <= 1 else 1
        cells = self.scores.groupby("data", sort=False).agg(lambda folds: mean_sd(folds, digits))
        cells[self.ranks.columns] += self.ranks.map(" ({:g})".format)
        cells.loc["Mean rank"] = self.mean_ranks.map("{:.2f}".format)
        return cells.rename_axis(index="data set", columns=None)

    @property
    def best(self) -> pd.DataFrame:
        """Which cells of `table` are the best of their row, for ``bold=``."""
        ranks = pd.concat([self.ranks, self.mean_ranks.to_frame("Mean rank").T]).round(12)
        return ranks.eq(ranks.min(axis=1), axis=0)

    def __repr__(self) -> str:
        differ = self.pairs[self.pairs["differ"]]
        lines = [
            f"{self.metric}: mean ranks on {len(self.ranks)} data set{'s' * (len(self.ranks) > 1)}",
            *(f"{rank:6.2f}  {method}" for method, rank in self.mean_ranks.items()),
            f"Friedman's χ² = {self.statistic:.1f}, p = {self.pvalue:.2g}. "
            f"After Holm's correction, {len(differ)} of {len(self.pairs)} pairs differ.",
            *(f"  {p.method} and {p.rival}: p = {p.p_holm:.2g}" for p in differ.itertuples()),
        ]
        if self.left_out:
            lines.append(f"Left out, for lack of scores: {', '.join(map(str, self.left_out))}")
        return "\n".join(lines)


def leaderboard(
    scores: pd.DataFrame,
    metric: str | None = None,
    *,
    unranked: Collection[Any] = (),
    alpha: float = 0.05,
) -> Leaderboard:
    """Mean ranks, Friedman's test, and Wilcoxon's test of every pair with Holm's correction.

    Ranks need a full table, so only the data sets on which every method was run are compared, and
    the board names the rest. A warning says when a set is left out because a method failed on it,
    or because at least half of the methods lack it, as the stored ones lack a set of your own. A
    method that has no whole data set is itself left out. Scores from different folds are refused.

    Parameters
    ----------
    scores : DataFrame
        As `evaluate`, the benchmarks and `stored` give them, or several such frames joined.
    metric : str, default=None
        Needed if there are several. Higher is better.
    unranked : list, default=()
        Methods that appear in the table only as references.
    alpha : float, default=0.05
        The level of the tests, between 0 and 1. More lets more pairs differ.

    Examples
    --------
    >>> from marginbook.experiments import stored
    >>> board = leaderboard(stored("mdc"), "hamming_score", unranked=["Majority"])
    >>> board.ranks.shape, len(board.pairs)
    ((13, 5), 10)
    """
    check_number("alpha", alpha, 0, 1)
    rows = titled(of_metric(scores, metric))
    wide = _full_table(rows)
    means = wide.groupby("data", sort=False).mean().round(12)  # so that equal means do tie
    means = means.drop(
        columns=[unranked] if isinstance(unranked, str) else unranked, errors="ignore"
    )
    if means.shape[1] < 2:
        raise ValueError(f"a leaderboard needs two methods to rank, and there is only {[*means]}")
    ranks = means.rank(axis=1, ascending=False)
    mean_ranks = ranks.mean().sort_values(kind="stable")
    statistic, pvalue = _friedman(ranks.to_numpy())
    pairs = pd.DataFrame(_pair(means, a, b) for a, b in combinations(mean_ranks.index, 2))
    pairs["p_holm"] = _holm(pairs["p"].to_numpy())
    pairs["differ"] = (pairs["p_holm"] < alpha) & (pvalue < alpha)
    left_out = tuple(name for name in rows["data"].unique() if name not in ranks.index)
    title = rows["metric"].iloc[0]
    return Leaderboard(title, wide, ranks, mean_ranks, statistic, pvalue, pairs, left_out)


def _full_table(rows: pd.DataFrame) -> pd.DataFrame:
    """`by_fold`, cut down to the methods and data sets that leave no gap."""
    wide = by_fold(rows)
    whole = wide.notna().groupby("data", sort=False).all()
    for data, method in rows[["data", "method"]].drop_duplicates().itertuples(index=False):
        if not whole.at[data, method]:
            dropped = data if whole[method].any() else method
            lack = f"{method!r} has no score on some folds of {data!r}"
            warnings.warn(f"{lack}, so {dropped!r} is left out of the ranking", stacklevel=3)
    whole = whole.loc[:, whole.any()]
    if not whole.all(axis=1).any():
        raise ValueError("there is no data set on which every method has all its scores")
    were_run = rows.groupby("data", sort=False)["method"].unique()
    for data, methods in were_run.items():
        lacking = [method for method in whole if method not in list(methods)]
        if 2 * len(lacking) >= whole.shape[1]:
            lack = f"there are no scores on it for {', '.join(map(repr, lacking))}"
            warnings.warn(f"{data!r} is left out of the ranking: {lack}", stacklevel=3)
    return wide.loc[wide.index.isin(whole.index[whole.all(axis=1)], level="data"), whole.columns]


def _friedman(ranks: np.ndarray) -> tuple[float, float]:
    """SciPy's ``friedmanchisquare``, but also for two methods, and for nothing but ties."""
    k = ranks.shape[1]
    centred = ranks - (k + 1) / 2
    spread = np.sum(centred**2)
    statistic = float((k - 1) * np.sum(centred.sum(axis=0) ** 2) / spread) if spread else 0.0
    return statistic, float(stats.chi2.sf(statistic, k - 1))


def _pair(means: pd.DataFrame, a: Any, b: Any) -> dict[str, Any]:
    lead = means[a] - means[b]
    record = {"won": sum(lead > 0), "tied": sum(lead == 0), "lost": sum(lead < 0)}
    return {"method": a, "rival": b, **record, "p": wilcoxon(means[a], means[b], 9).pvalue}


def _holm(pvalues: np.ndarray) -> np.ndarray:
    """The smallest of n p-values is multiplied by n, the next by n − 1, and none may overtake."""
    order = pvalues.argsort(kind="stable")
    raised = np.maximum.accumulate(pvalues[order] * np.arange(len(order), 0, -1))
    return raised.clip(max=1)[order.argsort()]
