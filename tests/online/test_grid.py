"""`grid_predictions` against a clone, a fit and a prediction at each point."""

import re

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.base import clone
from sklearn.linear_model import Perceptron
from sklearn.model_selection import ParameterGrid

from marginbook.online import GrowingTwoViewPA, MultiViewPA, PassiveAggressive, TwoViewPA
from marginbook.online.grid import grid_predictions

# Each leaves out what the one before it set, so a parameter that lingers is noticed.
SHARED = [
    {"n_epochs": 3},
    {"average": True, "fit_intercept": True},
    {"class_weight": "balanced"},
    {"class_weight": {"b": 5, "a": 0.1}},
    {"shuffle": False},
    {"random_state": 7},
    {"trace": True},
    {},
]
GRIDS = [
    (PassiveAggressive(), {"C": [0.01, 1], "variant": ["pa1", "pa2"]}),
    (TwoViewPA(8), {"C": [0.01, 1], "gamma": [0, 1], "zeta": [None, 10], "eta": [0.2, 0.5]}),
    (GrowingTwoViewPA(8), {"split": [3, 12], "rule": ["exact", "clipped"]}),
    (MultiViewPA([5, 5, 10]), {"gamma": [0, 1], "adapt": [True, False]}),
]


def fold(n_classes=2, form=np.asarray):
    random = np.random.default_rng(0)
    X = random.normal(size=(300, 20)) * (random.random((300, 20)) < 0.4)
    scores = X @ random.normal(size=(20, n_classes)) + random.normal(size=(300, n_classes))
    return form(X[:100]), np.array(list("abcd"))[scores.argmax(axis=1)][:100], form(X[100:])


def one_by_one(estimator, points, X, y, X_test):
    return [clone(estimator).set_params(**point).fit(X, y).predict(X_test) for point in points]


@pytest.mark.parametrize("form", [np.asarray, sp.csr_matrix, sp.coo_array, pd.DataFrame])
@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize(("estimator", "grid"), GRIDS)
def test_each_point_predicts_as_a_fresh_copy_does(estimator, grid, n_classes, form):
    estimator = clone(estimator).set_params(random_state=0)
    points, data = [*ParameterGrid(grid), *SHARED], fold(n_classes, form)
    expected, before = one_by_one(estimator, points, *data), dict(vars(estimator))
    np.testing.assert_array_equal(grid_predictions(estimator, points, *data), expected)
    assert len({tuple(labels) for labels in expected}) > 5
    assert vars(estimator) == before


def test_a_few_wide_rows_are_predicted():
    X, y, X_test = fold(form=lambda X: sp.hstack([sp.csr_array((len(X), 5000)), X], format="csr"))
    arguments = TwoViewPA(5010, random_state=0), SHARED, X, y, X_test
    np.testing.assert_array_equal(grid_predictions(*arguments), one_by_one(*arguments))


def test_generators_are_used_as_copies_would_use_them():
    def run(predict):
        own, given = np.random.RandomState(1), np.random.RandomState(2)
        points = [{}, {"random_state": given}, {}, {"random_state": given}]
        return predict(TwoViewPA(8, random_state=own), points, *fold()), own.rand(), given.rand()

    np.testing.assert_equal(run(grid_predictions), run(one_by_one))


@pytest.mark.parametrize(
    "point",
    [{"C": 0}, {"zeta": "1"}, {"split": 20}, {"n_epochs": 0}, {"random_state": -1}, {"c": 1}],
)
def test_a_bad_point_raises_what_fit_raises(point):
    arguments = TwoViewPA(8), [{"C": 2}, point], *fold()
    with pytest.raises(ValueError) as expected:
        one_by_one(*arguments)
    with pytest.raises(ValueError, match=re.escape(str(expected.value))):
        grid_predictions(*arguments)


def test_bad_data_is_refused():
    X, y, X_test = fold()
    for data, message in [
        ((X * np.nan, y, X_test), "NaN"),
        ((X, y, X_test * np.nan), "NaN"),
        ((X, y[1:], X_test), "inconsistent"),
        ((X, y, X_test[:, 1:]), "19 features"),
    ]:
        with pytest.raises(ValueError, match=message):
            grid_predictions(TwoViewPA(8), [{}], *data)


def test_other_estimators_and_subclasses_are_declined():
    class Own(TwoViewPA):
        pass

    assert grid_predictions(Own(8), [{}], *fold()) is None
    assert grid_predictions(Perceptron(), [{}], *fold()) is None
