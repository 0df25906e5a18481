"""The preset of `evaluate` for multi-dimensional classification: the protocol of notebook 11."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import Bunch

from marginbook import datasets
from marginbook.experiments.data_sets import own_folds, problems_of
from marginbook.experiments.engine import Protocol, score_all
from marginbook.experiments.methods import checked_methods
from marginbook.experiments.metrics import Metrics
from marginbook.experiments.problems import Problem, are_strings, pose, targets, usual_encoder
from marginbook.experiments.splits import Fold, Split, folds_from
from marginbook.experiments.tasks import View, fold_view

#: The data sets on which the book compares M³MDC with its baselines.
MDC_DATA = (
    *("edm", "flare1", "flare2", "jura", "music", "song", "enb", "oes10", "belae"),
    *("wqplants", "wqanimals", "waterquality", "yeast"),
)
#: Those that have published scores, and so are split into the authors' own folds.
PUBLISHED_MDC_DATA = tuple(n for n in MDC_DATA if n not in ("edm", "flare2", "music", "yeast"))


def mdc_benchmark(
    methods: Mapping[Any, Any],
    data: Any = None,
    *,
    cv: Any = None,
    n_splits: int | None = None,
    metrics: Metrics | None = None,
    encoder: Any = None,
    while_tuning: Mapping[str, Any] | None = None,
    n_jobs: int | None = None,
    progress: bool = True,
) -> pd.DataFrame:
    """`evaluate` on data sets with several targets, on the `mdc_folds`, with the features scaled.

    On `PUBLISHED_MDC_DATA` those are the authors' folds, so scores compare with the literature's.
    The result is that of `evaluate`.

    Parameters
    ----------
    methods : dict
        Names, each with a scikit-learn classifier, or with a `Method` that inner folds tune.
    data : list or dict, default=None
        Names from the catalogue, or your own: a pair ``(X, Y)``, or a Bunch with those fields. A
        dict gives them their names. The default is those of `MDC_DATA` that can be had.
    cv : as for `evaluate`, or None, default=None
        Your own folds. None is a Bunch's ``folds``, if it has them, and else the book's ten.
    n_splits : int or None, default=None
        The number of shuffled folds, at least 2, in place of `cv`. More train on more of the rows.
        The stored scores and the published ones have ten.
    metrics : dict or None, default=None
        Names, each with a function of the true and the predicted labels; higher is better. None
        gives those of `evaluate`.
    encoder : transformer or "passthrough", default=None
        Turns X into what the methods see. The default is ``mdc.table_encoder()``, or for a sparse X
        a ``MaxAbsScaler``. Raw strings are left as they are.
    while_tuning : dict or None, default=None
        Parameters that hold in the inner folds alone, such as a looser ``tol``.
    n_jobs : int or None, default=None
        The number of joblib workers. None is one, and -1 is every core. It changes no result.
    progress : bool, default=True
        Whether to show a progress bar.

    Examples
    --------
    >>> from sklearn.dummy import DummyClassifier
    >>> scores = mdc_benchmark({"Majority": DummyClassifier()}, ["jura"], progress=False)
    >>> len(scores), list(scores)
    (30, ['data', 'method', 'fold', 'metric', 'value', 'fold_id'])
    """
    checked = checked_methods(methods)
    if cv is not None and n_splits is not None:
        raise ValueError("give cv or n_splits, not both")

    def posed(name: str, found: Any, cv: Any) -> Problem:
        X, Y = _features_and_targets(found)
        scaler = _encoder(X, encoder)
        return pose(checked, name, X, Y, lambda _: mdc_folds(found, cv), metrics, encoder=scaler)

    problems = problems_of(data, MDC_DATA, n_splits if cv is None else cv, posed)
    return score_all(checked, problems, Protocol(while_tuning=while_tuning), n_jobs, progress)


def mdc_folds(data: Any, n_splits: Any = None) -> list[Fold]:
    """The (train, test) row numbers that `mdc_benchmark` gives a loaded set, or a pair (X, Y).

    A set keeps the folds that it comes with, unless `n_splits` asks for others. Those are a Bunch's
    ``folds``, or for `PUBLISHED_MDC_DATA` the ten of Jia and Zhang's group, who cut every set from
    one shuffled list of row numbers. Any other set is shuffled into ten by `folds`.

    Parameters
    ----------
    data : Bunch or pair
        A loaded data set, or (X, Y).
    n_splits : int or None, default=None
        The number of shuffled folds, at least 2. None is the set's own folds, or else ten.

    Examples
    --------
    >>> train, test = mdc_folds(datasets.load("jura"))[0]
    >>> len(train), test[:3].tolist()
    (323, [113, 333, 116])
    """
    (X, Y), usual = _features_and_targets(data), own_folds(data)
    if usual is None and isinstance(data, Bunch) and data.get("name") in PUBLISHED_MDC_DATA:
        order = datasets.published("mdc_fold_order")["row"].to_numpy()
        if len(order := order[order < len(Y)]) == len(Y):
            usual = [(order[~np.isin(order, test)], test) for test in np.array_split(order, 10)]
    if n_splits is None or (usual and np.isscalar(n_splits) and n_splits == len(usual)):
        n_splits = usual or 10
    return folds_from(n_splits, X, Y, None)


def encode_fold(X: Any, Y: Any, train: np.ndarray, test: np.ndarray, encoder: Any = None) -> Split:
    """One fold's matrices, encoded with what its training rows show, as `mdc_benchmark` does.

    Parameters
    ----------
    X, Y : DataFrame, array or sparse matrix
        The features and the targets of all the rows.
    train, test : array of int
        The row numbers of a fold's two parts, counted from 0.
    encoder : transformer, "passthrough" or None, default=None
        What to fit on the training rows. None is that of `mdc_benchmark`.
    """
    encoder = _encoder(X, encoder)
    view = View(X, None if encoder == "passthrough" else encoder)
    return fold_view(view, np.asarray(Y), train, test)


def _encoder(X: Any, encoder: Any) -> Any:
    return usual_encoder(X) if encoder is None and not are_strings(X) else encoder


def _features_and_targets(data: Any) -> tuple[Any, np.ndarray]:
    """X, and Y as a matrix, even if it has one column."""
    pair = (data.get("X"), data.get("Y")) if isinstance(data, Bunch) else data
    if not (isinstance(pair, tuple | list) and len(pair) == 2) or any(p is None for p in pair):
        raise ValueError("it must be a pair (X, Y), or have the fields X and Y")
    X, Y = pair
    return X, targets(pd.DataFrame(Y) if np.ndim(Y) == 1 else Y)
