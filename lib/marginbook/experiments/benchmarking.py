"""What the two benchmarks share: named methods and data sets go in, and tidy scores come out."""

import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.base import clone
from sklearn.exceptions import FitFailedWarning
from sklearn.model_selection import ParameterGrid
from sklearn.utils import Bunch
from tqdm.auto import tqdm

from marginbook import datasets
from marginbook.experiments.tasks import Task

COLUMNS = ["data", "method", "fold", "metric", "value"]
Metrics = Mapping[str, Callable[[Any, Any], float]]


class Method(NamedTuple):
    """An estimator, and the grid over which inner folds tune it, as for ``GridSearchCV``.

    On data with views, `views` lists those that it learns from, by position (default: all). With
    `test_views`, the other views are blanked at test time, in the inner folds too.
    """

    estimator: Any
    grid: Any = None
    views: Sequence[int] | None = None
    test_views: Sequence[int] | None = None


class Trial(Protocol):
    """One fold of one data set, on which every method is tried."""

    truth: np.ndarray
    metrics: Metrics

    def predict(self, method: Method) -> np.ndarray:
        """Tune and fit on the training rows, and label the test rows."""


def on_demand(make: Callable[[Any], Any]) -> Any:
    """``cached_property``, less the lock that it has in Python 3.11, on which Dask deadlocks."""

    def get(self: Any) -> Any:
        if make.__name__ not in vars(self):
            vars(self)[make.__name__] = make(self)
        return vars(self)[make.__name__]

    return property(get)


def checked_methods(methods: Mapping[Any, Any]) -> dict[Any, Method]:
    """Each value as a `Method`. A mistake is named now, and not after an hour's work."""
    if not isinstance(methods, Mapping) or not methods:
        raise ValueError('methods must be a dict of names and estimators: {"Mine": estimator}')
    checked = {name: m if isinstance(m, Method) else Method(m) for name, m in methods.items()}
    for name, (estimator, grid, _, _) in checked.items():
        try:
            if not (hasattr(estimator, "fit") and hasattr(estimator, "predict")):
                raise TypeError("it needs fit and predict; to tune, give Method(estimator, grid)")
            for point in ParameterGrid(grid or {}):
                clone(estimator).set_params(**point)
        except (TypeError, ValueError, AttributeError, RuntimeError) as error:
            raise ValueError(f"method {name!r}: {error}") from error
    return checked


def checked_metrics(metrics: Metrics) -> Metrics:
    """Metrics by name, each a function of the true and the predicted labels."""
    if not (isinstance(metrics, Mapping) and metrics and all(map(callable, metrics.values()))):
        raise ValueError('metrics must be a dict of names and functions: {"f1": f1_score}')
    return metrics


def named_data(data: Any, default: Sequence[str]) -> dict[str, Any]:
    """The data sets by name, with those of the catalogue loaded."""
    if data is None:
        found = {}
        for name in default:
            try:
                found[name] = datasets.load(name)
            except datasets.DataUnavailable as error:
                warnings.warn(f"the benchmark goes on without one set: {error}", stacklevel=3)
        if not found:
            raise datasets.DataUnavailable(f"none of {', '.join(default)} can be had")
        return found
    if hasattr(data, "shape"):
        raise ValueError("data is one table: give the features and their labels as a pair")
    is_arrays = isinstance(data, tuple) and data and not isinstance(data[0], str | Bunch | tuple)
    if is_arrays or isinstance(data, str | Bunch | Task):
        data = [data]
    if not isinstance(data, Mapping):
        items = list(data)
        names = [*map(_name, items)]
        if len(set(names)) < len(names):
            raise ValueError(f"two data sets have one name in {names}: give a dict, to name them")
        data = dict(zip(names, items, strict=True))
    if not data:
        raise ValueError("data is empty")
    return {name: datasets.load(d) if isinstance(d, str) else d for name, d in data.items()}


def _name(data: Any) -> str:
    if isinstance(data, str | Task):
        return data if isinstance(data, str) else data.title
    return data.get("name", "your data") if isinstance(data, Bunch) else "your data"


def score_all(
    methods: Mapping[Any, Method],
    data: Mapping[str, Any],
    trials_of: Callable[[Any], Sequence[Trial]],
    n_jobs: int | None,
    progress: bool,
) -> pd.DataFrame:
    """Try every method on every fold of every data set. A failure costs only its own scores."""
    trials: dict[tuple[str, int], Trial] = {}
    for name, found in data.items():
        try:
            trials |= {(name, fold): trial for fold, trial in enumerate(trials_of(found))}
        except ValueError as error:
            raise ValueError(f"data set {name!r}: {error}") from error
    places = list(trials)
    # Each trial is dropped once it has run, and its matrices with it.
    jobs = (delayed(_try)(trials.pop(place), methods) for place in places)
    outcomes = Parallel(n_jobs, return_as="generator")(jobs)
    silent = not progress or bool(os.environ.get("TQDM_DISABLE"))  # its widget ignores the variable
    bar = tqdm(outcomes, total=len(places), unit="fold", leave=False, disable=silent)
    rows: dict[tuple[str, Any], list] = {(name, method): [] for name in data for method in methods}
    failures: dict[tuple[str, Any], dict[int, str]] = {}
    for outcome, (name, fold) in zip(bar, places, strict=True):
        for method, (values, failure) in outcome.items():
            rows[name, method] += [(name, method, fold, *value) for value in values.items()]
            if failure:
                failures.setdefault((name, method), {})[fold] = failure
    scores = pd.DataFrame([row for group in rows.values() for row in group], columns=COLUMNS)
    for (name, method), causes in failures.items():
        where = f"fold{'s' * (len(causes) > 1)} {', '.join(map(str, causes))}"
        report = f"{method!r} failed on {name!r}, {where}: {causes[min(causes)]}"
        if scores["value"].isna().all():
            raise ValueError(f"every fit failed. {report}")
        warnings.warn(f"{report} (those scores are NaN)", FitFailedWarning, stacklevel=3)
    return scores


def _try(trial: Trial, methods: Mapping[Any, Method]) -> dict[Any, tuple[dict[str, float], str]]:
    """Each method's scores, and what went wrong, if anything did."""
    outcome = {}
    for name, method in methods.items():
        try:
            predicted = trial.predict(method)
            values = {m: float(score(trial.truth, predicted)) for m, score in trial.metrics.items()}
            outcome[name] = values, ""
        except Exception as error:  # the estimator is the user's, and may raise anything
            outcome[name] = dict.fromkeys(trial.metrics, np.nan), f"{type(error).__name__}: {error}"
    return outcome
