"""`evaluate`: every method on the same folds, with all fitting and tuning inside each fold."""

import re
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.exceptions import FitFailedWarning
from sklearn.utils import get_tags

from marginbook.experiments.methods import Method, checked_methods, tune
from marginbook.experiments.metrics import Metrics
from marginbook.experiments.problems import Problem, Source, pose
from marginbook.experiments.splits import Fold, Split, fold_id, folds_from, run_folds
from marginbook.experiments.tasks import Task, View, fold_view, fold_views, layout, side_by_side

#: The columns that any scores have. Those that `evaluate` gives also have a ``fold_id``.
COLUMNS = ["data", "method", "fold", "metric", "value"]
_WANTS_ONE_TARGET = re.compile("y should be a 1d array|Multioutput target data is not supported")


class Fit(NamedTuple):
    """What one method did on one fold, as `evaluate` shows it to `keep`.


    Parameters
    ----------
    method : str
        The method's name.
    model : estimator or list
        The tuned and fitted estimator, or a list if it took the targets one at a time.
    test : array of int
        The test rows' numbers.
    X_test : matrix or list
        Those rows, as the model saw them.
    predicted : array
        Its labels for them.
    """

    method: Any
    model: Any
    test: np.ndarray
    X_test: Any
    predicted: Any


class Protocol(NamedTuple):
    """How each fold is run. The first three are as in `evaluate`.

    With `densify`, views are made dense for an estimator whose tags do not allow sparse rows.
    """

    inner_cv: Any = 3
    while_tuning: Mapping[str, Any] | None = None
    keep: Callable[[Fit], Mapping[str, Any]] | None = None
    densify: bool = True


def evaluate(
    methods: Mapping[Any, Any],
    X: Any,
    y: Any,
    cv: Any = 5,
    metrics: Metrics | None = None,
    *,
    name: Any = "your data",
    groups: Any = None,
    encoder: Any = None,
    inner_cv: Any = 3,
    while_tuning: Mapping[str, Any] | None = None,
    keep: Callable[[Fit], Mapping[str, Any]] | None = None,
    n_jobs: int | None = None,
    progress: bool = True,
) -> pd.DataFrame:
    r"""Cross-validate several methods on the same folds of one data set.

    Parameters
    ----------
    methods : dict
        Names, each with a scikit-learn classifier, or with a `Method` that inner folds tune by the
        first metric. A classifier that refuses several targets gets one at a time.
    X : table, list of views, or list of str
        A table is an array, a DataFrame or a sparse matrix. Views are a list or a dict of matrices,
        or of `View`, whose transformer is fitted in each fold. An estimator gets them side by side,
        sparse if its tags allow, and its ``split`` or ``view_sizes`` is set. Raw strings go to the
        estimator as they are, or through its `Method`'s ``reader``.
    y : array-like
        A label for each row, or a table with a column for each target. For raw strings, a list of
        lists gives each row's tags.
    cv : int, splitter, function or list, default=5
        A number of shuffled `folds`, at least 2; a scikit-learn splitter; a function from y to
        folds; or the folds themselves, as pairs (train, test) of row numbers. More folds train on
        more of the rows, and take longer.
    metrics : dict, default=None
        Names, each with a function of the true and the predicted labels; higher is better. The
        default is, in percent, the ``f1`` of label 1 if the other is 0 or −1, else ``macro_f1``,
        and ``micro_f1`` for tags. For several targets it is the three metrics of `mdc`.
    name : str, default="your data"
        The data set's name in the scores.
    groups : array-like, default=None
        A group for each row. The folds that are made here never split one, inner folds included.
    encoder : transformer or "passthrough", default=None
        Fitted in each fold, to turn a table into what the methods see. By default a table of
        numbers is left as it is, and one with words or gaps goes through ``mdc.table_encoder()``.
    inner_cv : as `cv`, default=3
        The folds that tune a `Method`. More choose more surely. Their row numbers count within the
        training rows.
    while_tuning : dict, default=None
        Parameters that hold in the inner folds alone, such as a looser ``tol``, for those
        estimators that have them.
    keep : function, default=None
        From each `Fit` to a dict of further columns, such as the parameters that tuning chose.
    n_jobs : int or None, default=None
        The number of joblib workers. None is one, and -1 is every core. It changes no result.
    progress : bool, default=True
        Whether to show a progress bar.

    Returns
    -------
    DataFrame
        The columns ``data``, ``method``, ``fold``, ``metric`` and ``value``, unrounded, and
        ``fold_id``, which tells different folds apart. If a method fails on a fold, a warning names
        it, and those values are NaN.

    Examples
    --------
    >>> from marginbook import MathTopicClassifier
    >>> from marginbook.experiments import baseline_method
    >>> posts, topics = 15 * ["Let $a < b$.", "Let $a + b$."], 15 * ["order", "sums"]
    >>> methods = {"Ours": MathTopicClassifier(), "Baseline": baseline_method()}
    >>> scores = evaluate(methods, posts, topics, progress=False)
    >>> scores.groupby(["metric", "method"])["value"].mean().to_dict()
    {('macro_f1', 'Baseline'): 100.0, ('macro_f1', 'Ours'): 100.0}
    """
    checked = checked_methods(methods)
    problem = pose(checked, name, X, y, cv, metrics, groups, encoder)
    inner_cv = list(inner_cv) if isinstance(inner_cv, Iterator) else inner_cv
    return score_all(checked, [problem], Protocol(inner_cv, while_tuning, keep), n_jobs, progress)


def score_all(
    methods: Mapping[Any, Method],
    problems: Sequence[Problem],
    protocol: Protocol,
    n_jobs: int | None,
    progress: bool,
) -> pd.DataFrame:
    """Try every method on every fold of every problem. A failure costs only its own scores."""
    # A job takes only its own fold along, since a worker is sent all that a job refers to.
    jobs = [
        (place, problem._replace(folds=[]), number, fold)
        for place, problem in enumerate(problems)
        for number, fold in enumerate(problem.folds)
    ]
    scores = run_folds(partial(_score_fold, methods, protocol), jobs, n_jobs, progress)
    scores = scores.sort_values("_order", kind="stable", ignore_index=True)
    for _, failed in scores[scores["_failure"] != ""].groupby("_order"):
        first, numbers = failed.iloc[0], failed["fold"].unique()
        where = f"{first['data']!r}, fold{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers))}"
        report = f"{first['method']!r} failed on {where}: {first['_failure']}"
        if scores["value"].isna().all():
            raise ValueError(f"every fit failed. {report}")
        warnings.warn(f"{report} (those scores are NaN)", FitFailedWarning, stacklevel=3)
    return scores[[*COLUMNS, *scores.columns.drop([*COLUMNS, "_order", "_failure"])]]


def _score_fold(
    methods: Mapping[Any, Method],
    protocol: Protocol,
    place: int,
    problem: Problem,
    number: int,
    fold: Fold,
) -> Iterator[dict[str, Any]]:
    """A record for each method and metric on one fold."""
    trial, truth = _Trial(problem, protocol, *fold), problem.y[fold[1]]
    shared = {"data": problem.name, "fold": number, "fold_id": fold_id(problem.y, *fold)}
    for k, (name, method) in enumerate(methods.items()):
        row = shared | {"method": name, "_order": place * len(methods) + k, "_failure": ""}
        try:
            fit = trial.run(name, method)
            values = {m: float(score(truth, fit.predicted)) for m, score in problem.metrics.items()}
            row = {**row, **(protocol.keep(fit) if protocol.keep else {}), **row}
        except Exception as error:  # the estimator is the user's, and may raise anything
            values = dict.fromkeys(problem.metrics, np.nan)
            row["_failure"] = f"{type(error).__name__}: {error}"
        yield from (row | {"metric": metric, "value": value} for metric, value in values.items())


class _Trial:
    """One fold of a problem. Its matrices, and its inner folds', are made once for all methods."""

    def __init__(
        self, problem: Problem, protocol: Protocol, train: np.ndarray, test: np.ndarray
    ) -> None:
        self.problem, self.protocol, self.train, self.test = problem, protocol, train, test
        self.made: dict[Any, Any] = {}

    def run(self, name: Any, method: Method) -> Fit:
        """Tune and fit a method on the training rows, and label the test rows."""
        source, y = self.problem.sources[name], self.problem.y
        outer = self._matrices(source, method, "outer", (self.train, self.test))
        X_test = outer[0].X_test.copy()
        if y.ndim == 1 or y.shape[1] > 1:
            # An estimator's tags cannot settle this, since few of those that users write set them.
            try:
                model = self._fit(source, method, outer, ...)
                return Fit(name, model, self.test, X_test, model.predict(X_test))
            except ValueError as error:
                if y.ndim == 1 or not _WANTS_ONE_TARGET.search(str(error)):
                    raise
        models = [self._fit(source, method, outer, np.s_[:, j]) for j in range(y.shape[1])]
        predicted = np.column_stack([model.predict(X_test) for model in models])
        return Fit(name, models, self.test, X_test, predicted)

    def _fit(self, source: Source, method: Method, outer: tuple, targets: Any) -> Any:
        """The method's model for these `targets`, which index y."""
        model, (data, fixed) = clone(method.estimator), outer
        if method.grid:
            asked = self.protocol.while_tuning or {}
            quick = {name: value for name, value in asked.items() if name in model.get_params()}
            # These are generators, so that only one inner fold at a time is made dense.
            folds = enumerate(self._once("inner", self._inner_folds))
            inner = (self._matrices(source, method, k, fold) for k, fold in folds)
            splits = (
                (Split(X, y[targets], X_test, truth[targets]), parameters | quick)
                for (X, y, X_test, truth), parameters in inner
            )
            model = tune(model, method.grid, splits, next(iter(self.problem.metrics.values())))
        if fixed:
            model.set_params(**fixed)
        model.fit(data.X_train.copy(), data.y_train[targets].copy())
        return model

    def _inner_folds(self) -> list[Fold]:
        rows, y, groups = self.train, self.problem.y, self.problem.groups
        groups = None if groups is None else groups[rows]
        within = folds_from(self.protocol.inner_cv, rows, y[rows], groups)
        return [(rows[a], rows[b]) for a, b in within]

    def _matrices(
        self, source: Source, method: Method, which: Any, fold: Fold
    ) -> tuple[Split, dict[str, Any]]:
        """A fold as the method sees it, and the parameters that tell it where its views end."""
        key, y = (id(source), which), self.problem.y
        if isinstance(source, View):
            return self._once(key, lambda: fold_view(source, y, *fold)), {}
        views = self._once(key, lambda: fold_views(Task("", y, source), *fold))
        model, choice = method.estimator, (repr(method.views), repr(method.test_views))
        if getattr(model, "takes_views", False) and method.test_views is None:
            chosen = [views[v] for v in method.views or range(len(views))]
            X, X_test = [view.X_train for view in chosen], [view.X_test for view in chosen]
            return chosen[0]._replace(X_train=X, X_test=X_test), layout(views, method)
        data = self._once((*key, *choice), lambda: side_by_side(views, method)[0])
        is_tagged = self.protocol.densify and hasattr(model, "__sklearn_tags__")
        if is_tagged and not get_tags(model).input_tags.sparse:
            data = data._replace(X_train=data.X_train.toarray(), X_test=data.X_test.toarray())
        return data, layout(views, method)

    def _once(self, key: Any, make: Callable[[], Any]) -> Any:
        if key not in self.made:
            self.made[key] = make()
        return self.made[key]
