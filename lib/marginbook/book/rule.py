"""The one rule by which every claim in the book gets its verdict."""

from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from marginbook.experiments import Interval, mean_interval, wilcoxon
from marginbook.validation import check_choice, check_number

HOLDS = "holds"
CORRECTED = "holds with a correction"
INCONCLUSIVE = "inconclusive"
FAILS = "does not hold here"
UNTESTED = "could not be tested"
VERDICTS = HOLDS, CORRECTED, INCONCLUSIVE, FAILS, UNTESTED

#: The difference that matters where no margin is published: in F1 or accuracy, which are in
#: percent, and in a metric of multi-dimensional classification, which is a share.
POINT, MDC_POINT = 1.0, 0.01
#: The largest `error` of a formula that equals its referee.
TOLERANCE = 1e-6


class Ruling(NamedTuple):
    """What `judge` finds: a verdict, the row of the rule that gave it, and any caveat.

    A verdict on a difference also has its `interval`, and one across data sets Wilcoxon's `p`.
    """

    verdict: str
    kind: str
    d: float | None = None
    note: str = ""
    interval: Interval | None = None
    p: float | None = None


def error(found: Any, referee: Any) -> float:
    """The largest difference between two results: relative, or absolute for values below 1.

    Parameters
    ----------
    found, referee : array or float
        A result, and the one that it should equal.
    """
    referee = np.asarray(referee, dtype=float)
    return float(np.max(np.abs(np.asarray(found) - referee) / np.maximum(np.abs(referee), 1)))


def judge(
    kind: str,
    found: Any,
    d: float = POINT,
    *,
    folds: tuple[int, int] | None = None,
    repaired: Any = None,
) -> Ruling:
    """The verdict that some evidence earns. One that neither holds nor fails is inconclusive.

    ========== ============================= ============================ =========================
    kind       `found`                       Holds                        Does not hold here
    ========== ============================= ============================ =========================
    "beats"    The `Interval` of A − B       low > 0                      low ≤ 0 and high < d
    "level"    The same                      It lies inside ±d            It lies wholly outside
    "score"    That of ours − published      Or it holds 0, and our mean  The same
                                             is inside ±d
    "across"   A − B on each data set        Wilcoxon's p < 0.05, for A   The mean's high < d
    "identity" A formula's `error`           It is within `TOLERANCE`     It is not
    "fact"     A truth that needs no sample  It is true                   It is not
    ========== ============================= ============================ =========================

    Parameters
    ----------
    kind : str
        One of the six above.
    found : as above, or None
        None means that the data is absent, and the claim could not be tested.
    d : float, default=1.0
        The size that would matter, above 0: a paper's margin or printed ±, else `POINT` or
        `MDC_POINT`. More makes it easier to be level, and to fail to beat.
    folds : (n_splits, n_repeats), default=None
        Those of a `paired_interval`. If no number of repeats would narrow it enough to settle an
        open claim, the note says so.
    repaired : float, bool or None, default=None
        What was found for the corrected identity or fact. If only that passes, the claim holds with
        a correction.

    Examples
    --------
    >>> lead = Interval(0.5, -0.2, 1.2)
    >>> judge("beats", lead, d=3).verdict, judge("beats", lead).verdict
    ('does not hold here', 'inconclusive')
    """
    check_choice("kind", kind, ("beats", "level", "score", "across", "identity", "fact"))
    if found is None:
        return Ruling(UNTESTED, kind)
    for value in (found, 0 if repaired is None else repaired):
        if not np.isfinite(np.asarray(value, dtype=float)).all():
            raise ValueError(f"the evidence contains NaN or infinity: {value}")
    if kind in ("identity", "fact"):
        passes = bool if kind == "fact" else lambda size: abs(size) <= TOLERANCE
        is_mended = repaired is not None and passes(repaired)
        return Ruling(HOLDS if passes(found) else CORRECTED if is_mended else FAILS, kind)
    check_number("d", d, 0)
    if kind != "across" and not isinstance(found, Interval):
        raise ValueError(f"a claim of the kind {kind!r} needs an Interval, not {found!r}")
    interval, p = mean_interval(found) if kind == "across" else found, None
    mean, low, high = interval
    if kind == "across":
        test = wilcoxon(found, np.zeros(len(found)), digits=9)
        holds, fails, p = test.pvalue < 0.05 and test.plus > test.minus, high < d, test.pvalue
    elif kind == "beats":
        holds, fails = low > 0, high < d
    else:
        is_near = kind == "score" and abs(mean) < d and low <= 0 <= high
        holds, fails = (-d < low and high < d) or is_near, low > d or high < -d
    verdict, note = HOLDS if holds else FAILS if fails else INCONCLUSIVE, ""
    if holds and fails and kind in ("beats", "across"):
        note = "The lead is smaller than d."
    is_open = verdict == INCONCLUSIVE and kind != "across"
    if is_open and folds and judge(kind, _limit(interval, *folds), d).verdict == INCONCLUSIVE:
        note = "More repeats would not settle it, because the folds share their rows."
    return Ruling(verdict, kind, d, note, interval, p)


def _limit(interval: Interval, n_splits: int, n_repeats: int) -> Interval:
    """What a `paired_interval` would shrink to after endless repeats with this mean and spread."""
    n, overlap = n_splits * n_repeats, 1 / (n_splits - 1)
    share = stats.norm.ppf(0.975) / stats.t.ppf(0.975, n - 1) * (1 + 1 / (n * overlap)) ** -0.5
    half = share * (interval.high - interval.mean)
    return Interval(interval.mean, interval.mean - half, interval.mean + half)
