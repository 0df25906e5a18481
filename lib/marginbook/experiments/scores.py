"""Work with the benchmarks' scores: the book's own, their titles, and gains fold by fold."""

import re
from typing import Any

import pandas as pd

from marginbook import paths
from marginbook.datasets.catalogue import entries
from marginbook.experiments import results
from marginbook.experiments.benchmarking import COLUMNS
from marginbook.experiments.evaluation import paired_interval
from marginbook.validation import check_choice

_STORED = {"mdc": "11_scores", "two_view": "04_scores"}
_METRIC_TITLES = {
    "hamming_score": "Hamming score",
    "exact_match": "Exact match",
    "sub_exact_match": "Sub-exact match",
    "f1": "F1",
    "macro_f1": "Macro-F1",
}


def stored(benchmark: str) -> pd.DataFrame:
    """The book's own scores, in the columns that the benchmarks give. Nothing is computed.

    "mdc" has the untuned methods of notebook 11, and "two_view" the tuned ones of notebook 4.

    Examples
    --------
    >>> stored("mdc")["method"].unique().tolist()
    ['M³MDC', 'BR', 'ECC', 'ECP', 'ESC', 'Majority']
    """
    name = _STORED[check_choice("benchmark", benchmark, _STORED)]
    return results.read(paths.ROOT / paths.RESULTS / f"{name}.csv")[0]


def titled(scores: pd.DataFrame) -> pd.DataFrame:
    """The scores, with the book's data sets and metrics under the titles that it prints."""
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
    """One metric, with a row for each data set and fold, and a column for each method."""
    rows = of_metric(scores, metric)
    if (twice := rows[rows.duplicated(["data", "method", "fold"])]).size:
        data, method = twice.iloc[0][["data", "method"]]
        raise ValueError(f"{method!r} has two sets of scores on {data!r}: rename one of them")
    order = pd.MultiIndex.from_frame(rows[["data", "fold"]].drop_duplicates())
    wide = rows.pivot(index=["data", "fold"], columns="method", values="value")
    return wide.reindex(index=order, columns=rows["method"].unique())


def gains(wide: pd.DataFrame, a: Any, b: Any, n_splits: int) -> pd.Series:
    """The `paired_interval` of method `a` over method `b`, on each data set that both have.

    `wide` is as `by_fold` gives it, from a (repeated) `n_splits`-fold cross-validation.
    """
    groups = wide.groupby("data", sort=False)
    intervals = {
        name: paired_interval(rows[a], rows[b], n_splits)
        for name, rows in groups
        if rows[a].notna().any() and rows[b].notna().any()
    }
    return pd.Series(intervals, dtype=object).rename_axis("data")
