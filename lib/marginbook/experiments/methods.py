"""A method is an estimator with a grid of settings. Tuning chooses among them on inner folds."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid

from marginbook.experiments.metrics import Metric, f1, suited
from marginbook.experiments.splits import Split
from marginbook.online.grid import grid_predictions


class Method(NamedTuple):
    """An estimator, and the grid over which inner folds tune it, as for ``GridSearchCV``.

    A `reader` is called once, on all the rows, so it must fit nothing: leave that to each `View`'s
    transformer.

    Parameters
    ----------
    estimator : classifier
        Any of scikit-learn's kind.
    grid : dict, list of dicts or None, default=None
        The settings to try. More take longer. None tunes nothing.
    views : list of int or None, default=None
        The views that it learns from, by position. None is all.
    test_views : list of int or None, default=None
        Those that it is shown at test time, in the inner folds too. None is all that it learned
        from.
    reader : function or None, default=None
        From raw strings to the table or the views that the estimator takes. None leaves them as
        they are.
    """

    estimator: Any
    grid: Any = None
    views: Sequence[int] | None = None
    test_views: Sequence[int] | None = None
    reader: Callable[[list[str]], Any] | None = None


def checked_methods(methods: Mapping[Any, Any]) -> dict[Any, Method]:
    """Each value as a `Method`, with its estimator and every point of its grid checked."""
    if not isinstance(methods, Mapping) or not methods:
        raise ValueError('methods must be a dict of names and estimators: {"Mine": estimator}')
    checked = {name: m if isinstance(m, Method) else Method(m) for name, m in methods.items()}
    for name, (estimator, grid, *_) in checked.items():
        try:
            if not (hasattr(estimator, "fit") and hasattr(estimator, "predict")):
                raise TypeError("it needs fit and predict; to tune, give Method(estimator, grid)")
            for point in ParameterGrid(grid or {}):
                clone(estimator).set_params(**point)
        except (TypeError, ValueError, AttributeError, RuntimeError) as error:
            raise ValueError(f"method {name!r}: {error}") from error
    return checked


def tuned_names(method: Method) -> list[str]:
    """The parameters that a method's grid sets."""
    return [*dict.fromkeys(name for point in ParameterGrid(method.grid or {}) for name in point)]


def tune(
    estimator: Any,
    grid: Mapping[str, Sequence] | Sequence[Mapping[str, Sequence]],
    inner: Iterable[Split | tuple[Split, Mapping[str, Any]]],
    score: Metric = f1,
) -> Any:
    """An unfitted copy of `estimator`, at the point of `grid` that scores best on the inner folds.

    Unlike ``GridSearchCV``, this takes folds whose features are already made, so that many methods
    can share them. An inner fold may be a pair (split, parameters) when a parameter depends on the
    fold, as ``split`` does on a fitted vocabulary. Ties go to the first point. The default `score`
    gives way to `macro_f1` unless the labels are 1 and one other number.

    Parameters
    ----------
    estimator : classifier
        Any of scikit-learn's kind.
    grid : dict or list of dicts
        The settings to try.
    inner : list of Split
        The inner folds.
    score : function, default=f1
        Of the true and the predicted labels; higher is better.
    """
    points = list(ParameterGrid(grid))
    totals = np.zeros(len(points))
    for fold in inner:
        data, fixed = (fold, {}) if isinstance(fold, Split) else fold
        if score is f1:
            score = suited(score, np.append(data.y_train, data.y_test))
        settings = [{**fixed, **point} for point in points]
        totals += [score(data.y_test, said) for said in _predictions(estimator, settings, data)]
    return clone(estimator).set_params(**points[int(np.nan_to_num(totals, nan=-np.inf).argmax())])


def _predictions(estimator: Any, settings: list[dict[str, Any]], data: Split) -> Iterator:
    """The test rows' labels under each setting. Our online learners check the rows only once."""
    if quick := grid_predictions(estimator, settings, *data[:3]):
        yield from quick
        return
    for setting in settings:
        model, (X, y, X_test, _) = clone(estimator).set_params(**setting), data.copy()
        model.fit(X, y)
        yield model.predict(X_test)
