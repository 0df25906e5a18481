"""Fit one PA estimator at many settings of its parameters, on data that is checked once."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from marginbook.online.estimators import GrowingTwoViewPA, MultiViewPA, PassiveAggressive, TwoViewPA
from marginbook.online.inputs import check_entries, check_labels, check_matrix
from marginbook.online.model import used_columns


def grid_predictions(
    estimator: Any,
    points: Sequence[Mapping[str, Any]],
    X_train: Any,
    y_train: ArrayLike,
    X_test: Any,
) -> list[np.ndarray] | None:
    """The predictions for `X_test` of a copy of `estimator` fitted at each point of a grid.

    Each is ``clone(estimator).set_params(**point).fit(X_train, y_train).predict(X_test)``, at a
    small part of the cost. The result is None unless `estimator` is one of the PA classes itself,
    since a subclass may fit or predict in its own way.

    Examples
    --------
    >>> X, y, points = [[1, 0], [0, 1]], ["a", "b"], [{"C": 0.1}, {"C": 1}]
    >>> [p.tolist() for p in grid_predictions(TwoViewPA(split=1), points, X, y, X)]
    [['a', 'b'], ['a', 'b']]
    """
    if type(estimator) not in (PassiveAggressive, TwoViewPA, GrowingTwoViewPA, MultiViewPA):
        return None
    model = clone(estimator)
    defaults = model.get_params()
    unknown = {name: None for point in points for name in point if name not in defaults}
    model.set_params(**unknown)  # raises scikit-learn's error for a misspelt name
    X = check_entries(check_matrix(model, X_train, reset=True))
    classes, labels = check_labels(y_train, X.shape[0], missing=model._takes_unlabelled)
    test = used_columns(check_entries(check_matrix(model, X_test, reset=False)))

    predictions, random = [], np.random.RandomState()
    for point in points:
        vars(model).update(defaults, **point)
        if isinstance(model.random_state, Integral):  # a new generator costs more than a pass
            random.seed(int(model.random_state))
            model.random_state = random
        elif "random_state" not in point:  # each copy starts from the estimator's own state
            model.random_state = clone(estimator.random_state, safe=False)
        model._learn(X, classes, labels, is_checked=True)
        predictions.append(model._best_classes(model._scores(*test)))
    return predictions
