"""Confidence intervals and tests of significance for the scores of two methods."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats


def mean_sd(values: ArrayLike, digits: int = 1) -> str:
    """``"84.1 ± 2.3"``: the mean and the sample standard deviation.

    Parameters
    ----------
    values : array of float
        Two or more numbers.
    digits : int, default=1
        The decimal places, 0 or more.
    """
    values = np.asarray(values, dtype=float)
    return f"{values.mean():.{digits}f} ± {values.std(ddof=1):.{digits}f}"


class Interval(NamedTuple):
    """A mean difference and the ends of its confidence interval.

    Parameters
    ----------
    mean, low, high : float
        The mean difference, and the lower and the upper end of its interval.
    """

    mean: float
    low: float
    high: float

    def __format__(self, spec: str) -> str:
        mean, low, high = (format(value, "+z" + (spec or ".1f")) for value in self)
        return f"{mean} [{low}, {high}]"

    def __str__(self) -> str:
        return format(self)


def paired_interval(a: ArrayLike, b: ArrayLike, n_splits: int = 5, level: float = 0.95) -> Interval:
    """The mean of a − b over the folds of a (repeated) `n_splits`-fold cross-validation.

    Folds share training rows, so the plain t interval is too narrow. The correction of Nadeau and
    Bengio adds (test size / training size) to the 1/n in the variance of the mean.

    Parameters
    ----------
    a, b : array of float
        Two methods' scores on the same folds.
    n_splits : int, default=5
        The number of folds in one repeat, at least 2. More make the correction smaller.
    level : float, default=0.95
        The confidence, between 0 and 1. More widens the interval.
    """
    return _interval(_differences(a, b), 1 / (n_splits - 1), level)


def mean_interval(values: ArrayLike, level: float = 0.95) -> Interval:
    """The plain t interval, for independent values: one from each data set, or each shuffle.

    Parameters
    ----------
    values : array of float
        Two or more numbers.
    level : float, default=0.95
        The confidence, between 0 and 1. More widens the interval.
    """
    return _interval(_differences(values, np.zeros(np.shape(values))), 0, level)


def _interval(gains: np.ndarray, overlap: float, level: float) -> Interval:
    """Student's t interval for the mean, whose variance is taken as s² (1/n + `overlap`)."""
    if len(gains) < 2:
        raise ValueError("an interval needs the scores of at least two folds")
    error = np.sqrt((1 / len(gains) + overlap) * gains.var(ddof=1))
    mean, half = float(gains.mean()), float(error * stats.t.ppf((1 + level) / 2, len(gains) - 1))
    return Interval(mean, mean - half, mean + half)


class Wilcoxon(NamedTuple):
    """The rank sums of a's wins and losses, the pairs that differ, and the two-sided p-value.

    Parameters
    ----------
    plus, minus : float
        The sums of the ranks of a's wins, and of its losses.
    n : int
        The number of pairs that differ.
    pvalue : float
        The two-sided p-value.
    """

    plus: float
    minus: float
    n: int
    pvalue: float


def wilcoxon(a: ArrayLike, b: ArrayLike, digits: int = 12) -> Wilcoxon:
    """The exact Wilcoxon signed-rank test of a against b, also when there are ties.

    Differences are rounded to `digits` places. Zeros are dropped and equal sizes share their mean
    rank. The p-value counts all 2ⁿ ways to put signs on those ranks.

    Parameters
    ----------
    a, b : array of float
        Two methods' scores on the same data sets.
    digits : int, default=12
        The decimal places to which differences are rounded. Fewer make more of them tie.
    """
    gains = _differences(a, b).round(digits)
    gains = gains[gains != 0]
    ranks = stats.rankdata(np.abs(gains))
    plus, minus = float(ranks[gains > 0].sum()), float(ranks[gains < 0].sum())
    chance = np.ones(1)  # chance[s]: the probability that twice the positive rank sum is s
    for doubled in (2 * ranks).astype(int):
        chance = (np.pad(chance, (0, doubled)) + np.pad(chance, (doubled, 0))) / 2
    tail = float(chance[: int(2 * min(plus, minus)) + 1].sum())
    return Wilcoxon(plus, minus, len(gains), min(1.0, 2 * tail))


def _differences(a: ArrayLike, b: ArrayLike) -> np.ndarray:
    a, b = np.asarray(a, dtype=float), np.asarray(b, dtype=float)
    if a.ndim != 1 or a.shape != b.shape:
        raise ValueError(f"paired scores need two lists of one length, not {a.shape} and {b.shape}")
    if not np.isfinite(a - b).all():
        raise ValueError("the scores contain NaN or infinity")
    return a - b
