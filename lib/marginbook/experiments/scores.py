"""Work with the benchmarks' scores: the book's own, their titles, and gains fold by fold."""

import re
from typing import Any

import pandas as pd

from marginbook import datasets, paths
from marginbook.datasets.catalogue import entries
from marginbook.experiments import results
from marginbook.experiments.engine import COLUMNS
from marginbook.experiments.significance import paired_interval
from marginbook.validation import check_choice

_STORED = {
    "math": "07_scores",
    "mdc": "11_scores",
    "mdc_linear": "11_control",
    "mdc_kernel": "13_scores",
    "mdc_today": "19_scores",
    "two_view": "04_scores",
}
_METRIC_TITLES = {
    "hamming_score": "Hamming score",
    "exact_match": "Exact match",
    "sub_exact_match": "Sub-exact match",
    "f1": "F1",
    "macro_f1": "Macro-F1",
}


def stored(benchmark: str) -> pd.DataFrame:
    """The book's own scores, in the columns that the benchmarks give. Nothing is computed.

    "mdc" has the untuned methods of notebook 11, and "mdc_linear" its two tuned ones. "mdc_kernel"
    has the tuned methods of notebook 13. "mdc_today" has notebook 19's gradient boosting, KRAM and
    joint decoding. "two_view" has the methods of notebook 4, and "math" those of notebook 7.

    Parameters
    ----------
    benchmark : {"mdc", "mdc_linear", "mdc_kernel", "mdc_today", "two_view", "math"}
        Whose scores to give.

    Examples
    --------
    >>> stored("mdc")["method"].unique().tolist()
    ['M³MDC', 'BR', 'ECC', 'ECP', 'ESC', 'Majority']
    """
    name = _STORED[check_choice("benchmark", benchmark, _STORED)]
    return results.read(paths.ROOT / paths.RESULTS / f"{name}.csv")[0]


def titled(scores: pd.DataFrame) -> pd.DataFrame:
    """The scores, with the book's data sets and metrics under the titles that it prints.

    Parameters
    ----------
    scores : DataFrame
        As `evaluate`, the benchmarks and `stored` give them, or several such frames joined.
    """
    titles = {name: entry.title for name, entry in entries().items()}
    return scores.replace({"data": titles, "metric": _METRIC_TITLES})


def of_metric(scores: pd.DataFrame, metric: str | None) -> pd.DataFrame:
    """The rows of one metric, which goes by its name or its title. None means the only one."""

    def plain(name: Any) -> str:
        return re.sub("[- ]", "_", str(name).lower())

    if not (isinstance(scores, pd.DataFrame) and set(COLUMNS) <= set(scores.columns)):
        raise ValueError(f"scores must be a DataFrame with the columns {', '.join(COLUMNS)}")
    names = list(scores["metric"].unique())
    meant = [name for name in names if metric is None or plain(name) == plain(metric)]
    if not meant or len(set(map(plain, meant))) > 1:
        raise ValueError(f"metric must be one of {', '.join(map(repr, names))}, not {metric!r}")
    return scores[scores["metric"].isin(meant)]


def by_fold(scores: pd.DataFrame, metric: str | None = None) -> pd.DataFrame:
    """One metric, with a row for each data set and fold, and a column for each method.

    A row pairs its methods' scores, so scores that come from different folds are refused.

    Parameters
    ----------
    scores : DataFrame
        As `evaluate`, the benchmarks and `stored` give them, or several such frames joined.
    metric : str or None, default=None
        The name of one metric in the scores. None will do if there is only one.
    """
    rows = of_metric(scores, metric)
    if (twice := rows[rows.duplicated(["data", "method", "fold"])]).size:
        data, method = twice.iloc[0][["data", "method"]]
        raise ValueError(f"{method!r} has two sets of scores on {data!r}: rename one of them")
    _check_same_folds(rows)
    order = pd.MultiIndex.from_frame(rows[["data", "fold"]].drop_duplicates())
    wide = rows.pivot(index=["data", "fold"], columns="method", values="value")
    return wide.reindex(index=order, columns=rows["method"].unique())


def _check_same_folds(scores: pd.DataFrame) -> None:
    """Refuse two ``fold_id`` for one fold of a data set. Scores with none are taken on trust."""
    if "fold_id" not in scores:
        return
    kinds = scores.dropna(subset="fold_id").drop_duplicates(["data", "fold", "fold_id"])
    if (clashes := kinds[kinds.duplicated(["data", "fold"], keep=False)]).size:
        (data, _), rows = next(iter(clashes.groupby(["data", "fold"], sort=False)))
        a, b = rows["method"][:2]
        raise ValueError(
            f"{a!r} and {b!r} were scored on different folds of {data!r}, and cannot be paired. "
            "Give both the same cv, or for the book's folds give the benchmark the data set's name"
        )


def beside_published(scores: pd.DataFrame, metric: str | None = None) -> pd.DataFrame:
    """The published means of one MDC metric, above those of `scores`: a column for each data set.

    Rows are labelled by their source and method. Scores must be on the authors' ten folds,
    and a mean that lacks one of them is left empty. Data sets with no published score are left out.

    Parameters
    ----------
    scores : DataFrame
        As `evaluate`, the benchmarks and `stored` give them, or several such frames joined.
    metric : str or None, default=None
        The name of one metric in the scores. None will do if there is only one.

    Examples
    --------
    >>> table = beside_published(stored("mdc"), "hamming_score")
    >>> table.shape, float(table.at[("DCOM, published", "BR"), "Jura"])
    ((23, 9), 0.586)
    """
    ours, theirs = titled(of_metric(scores, metric)), titled(datasets.published("mdc_scores"))
    theirs = theirs[theirs["metric"].isin(ours["metric"]) & theirs["data"].isin(ours["data"])]
    if theirs.empty:
        raise ValueError("none of these scores is of a data set and metric that has published ones")
    ours = ours[ours["data"].isin(theirs["data"])]
    on_their_folds = titled(stored("mdc")).assign(method="the published methods")
    _check_same_folds(pd.concat([on_their_folds, ours]))
    folds = by_fold(ours).groupby("data", sort=False)
    if (folds.size() != 10).any():
        raise ValueError("the published scores are of ten folds, and these are not")
    theirs = theirs.assign(source=theirs["paper"] + ", published")
    table = theirs.pivot_table("mean", ["source", "method"], "data", sort=False)
    means = pd.concat({"computed": folds.mean().where(folds.count() == 10).T}, names=["source"])
    return pd.concat([table, means])[means.columns].rename_axis(columns=None)


def gains(wide: pd.DataFrame, a: Any, b: Any, n_splits: int) -> pd.Series:
    """The `paired_interval` of method `a` over method `b`, on each data set that both have.

    `wide` is as `by_fold` gives it, from a (repeated) `n_splits`-fold cross-validation.

    Parameters
    ----------
    wide : DataFrame
        The scores, as `by_fold` gives them.
    a, b : str
        The names of two methods.
    n_splits : int
        The number of folds in one repeat, at least 2. More make the correction smaller.
    """
    groups = wide.groupby("data", sort=False)
    intervals = {
        name: paired_interval(rows[a], rows[b], n_splits)
        for name, rows in groups
        if rows[a].notna().any() and rows[b].notna().any()
    }
    return pd.Series(intervals, dtype=object).rename_axis("data")
