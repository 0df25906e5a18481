"""Weights of rows and classes in the online estimators, against cvxpy and by hand."""

import pickle
from copy import deepcopy

import numpy as np
import pytest
import scipy.sparse as sp
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler
from sklearn.utils.class_weight import compute_sample_weight

from marginbook import MathTopicClassifier, MultiViewPA, PassiveAggressive, TwoViewPA, programs

MODELS = [PassiveAggressive(0.1), TwoViewPA(3, C=0.1), MultiViewPA([3, 2, 3], 0.1)]


def weighted_stream(n_classes=2, n=40):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 8))
    y = (X @ rng.normal(size=(8, n_classes)) + rng.normal(size=(n, n_classes))).argmax(1)
    return X, y, np.exp(rng.normal(0, 1.5, n))


def optimum(model, x, label, cost):
    """The weights after a round whose hinge loss is multiplied by `cost`."""
    W, C, sign = model.coef_, model.C * cost, 2 * label - 1
    if isinstance(model, PassiveAggressive):
        return programs.passive_aggressive(W[0], x, sign, C, model.variant)[None]
    if isinstance(model, TwoViewPA):
        best = programs.two_view(W[0, :3], W[0, 3:], x[:3], x[3:], sign, model.eta_, C, model.gamma)
        return np.r_[best.wA, best.wB][None]
    rival = np.where(np.arange(3) == label, -np.inf, model.decision_function([x])[0]).argmax()
    signs, parts = np.eye(3)[label] - np.eye(3)[rival], np.hsplit(W, [3, 5])
    return np.hstack(programs.multi_view(parts, np.split(x, [3, 5]), signs, model.eta_, C, 0.1))


@pytest.mark.parametrize("model", [*MODELS, PassiveAggressive(0.1, "pa2")])
def test_each_weighted_round_is_the_optimum(model):
    X, y, weights = weighted_stream(3 if isinstance(model, MultiViewPA) else 2, n=30)
    of_class = {0: 0.5, 1: 3.0}
    model, checked = clone(model).set_params(class_weight=of_class), 0
    model.partial_fit(X[:8], y[:8], np.unique(y))
    for x, label, weight in zip(X[8:], y[8:], weights[8:], strict=True):
        before, twin = deepcopy(model), deepcopy(model)
        after = model.partial_fit([x], [label], sample_weight=[weight]).coef_
        twin.partial_fit(sp.csr_array([x]), [label], sample_weight=[weight])
        assert_allclose(twin.coef_, after, atol=1e-12, rtol=0)
        if (after != before.coef_).any():  # a round without loss is skipped
            best = optimum(before, x, label, weight * of_class.get(label, 1))
            assert_allclose(after, best, atol=1e-6, rtol=0)
            checked += 1
    assert checked > 10


def test_a_weight_raises_the_cap_and_does_not_scale_the_step():
    def step(weight):
        return PassiveAggressive(0.01).partial_fit([[3, 4]], [1], [0, 1], [weight]).coef_

    assert_allclose(step(2), [[0.06, 0.08]])
    assert_allclose(step(1000), [[0.12, 0.16]])  # a margin of 1, and no more


@pytest.mark.parametrize("form", [np.array, sp.csr_array])
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("model", MODELS)
def test_ways_of_saying_the_same_give_one_model(model, n_classes, form):
    (X, y, weights), model = weighted_stream(n_classes), clone(model)
    model.set_params(shuffle=False, average=True)

    def fitted(rows=slice(None), sample_weight=None, **parameters):
        learner = clone(model).set_params(**parameters)
        return learner.fit(form(X[rows]), y[rows], sample_weight).coef_

    assert_array_equal(fitted(sample_weight=np.ones(len(y))), fitted())
    assert_array_equal(fitted(sample_weight=4), fitted(C=0.4))
    assert_array_equal(fitted(sample_weight=weights > 1), fitted(weights > 1))
    assert_array_equal(fitted(class_weight={1: 5}), fitted(sample_weight=np.where(y == 1, 5, 1)))
    balanced = compute_sample_weight("balanced", y)
    assert_allclose(fitted(class_weight="balanced"), fitted(sample_weight=balanced))

    weights[::7], stream = 0, clone(model)
    for rows in [slice(0, 20), *(slice(i, i + 1) for i in range(20, 40))]:
        stream.partial_fit(form(X[rows]), y[rows], range(n_classes), weights[rows])
    assert_allclose(stream.coef_, fitted(sample_weight=weights), atol=1e-12)
    assert np.abs(stream.coef_ - fitted()).max() > 0.01


def test_a_weight_follows_its_row_through_a_shuffle():
    X, y, weights = weighted_stream()
    model = TwoViewPA(3, C=0.1, random_state=0, trace=True).fit(X, y, weights)
    order = model.trace_["row"].to_numpy()
    in_order = TwoViewPA(3, C=0.1, shuffle=False).fit(X[order], y[order], weights[order])
    assert_array_equal(model.coef_, in_order.coef_)


@pytest.mark.parametrize("routing", [False, True])
def test_weights_reach_the_model_in_a_cross_validated_pipeline(routing):
    (X, y, weights), train = weighted_stream(), np.arange(10, 40)
    model, key = TwoViewPA(3, C=0.1, random_state=0), "twoviewpa__sample_weight"
    expected = clone(model).fit(MaxAbsScaler().fit_transform(X[train]), y[train], weights[train])
    with sklearn.config_context(enable_metadata_routing=routing):
        if routing:
            model.set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
            key = "sample_weight"
        pipeline, folds = make_pipeline(MaxAbsScaler(), model), [(train, np.arange(10))]
        run = cross_validate(pipeline, X, y, cv=folds, params={key: weights}, return_estimator=True)
    assert_array_equal(run["estimator"][0][-1].coef_, expected.coef_)


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
@pytest.mark.parametrize(
    ("weight", "class_weight", "cause"),
    [
        (-1, None, "not negative"),
        (-1, {0: -1, 1: -1}, "not negative"),
        (np.nan, None, "finite"),
        ("heavy", None, "one number for each row"),
        ([1, 2], None, "shape"),
        (1e20, None, "scale them down"),
        (1, {"spam": 2}, "class_weight names 'spam'"),
        (1, {0: 1, 1: -2}, r"class_weight\[1\]"),
        (1, [1, 2], "must be a dict"),
    ],
)
def test_bad_weights_change_nothing(method, weight, class_weight, cause):
    X, y, _ = weighted_stream()
    rows = slice(None) if method == "fit" else slice(1)
    model = TwoViewPA(3).fit(X, y).set_params(class_weight=class_weight)
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match=cause):
        getattr(model, method)(
            sp.csr_array(X[rows]), y[rows], sample_weight=[weight] * len(y[rows])
        )
    assert pickle.dumps(model) == before


def test_weights_that_cannot_serve_say_why():
    X, y, _ = weighted_stream()
    with pytest.raises(ValueError, match="weight of zero"):
        TwoViewPA(3).fit(X, y, np.zeros(len(y)))
    with pytest.raises(ValueError, match="compute_class_weight"):
        TwoViewPA(class_weight="balanced").partial_fit(X, y)


def test_documents_take_weights_too():
    posts = ["Is $2^p - 1$ prime?", r"Find $\int_0^1 x dx$.", "Is $x$ prime?", "Find $2^p$."]
    topics, model = ["numbers", "calculus"] * 2, MathTopicClassifier(C=0.01, n_features=2**10)

    def scores(n=4, sample_weight=None, **parameters):
        learner = clone(model).set_params(**parameters)
        return learner.fit(posts[:n], topics[:n], sample_weight).decision_function(posts)

    assert_allclose(scores(sample_weight=[1, 1, 1, 0]), scores(3))
    assert_allclose(scores(sample_weight=[2] * 4), scores(C=0.02))
    to_come = {"calculus": 9, "geometry": 2}
    assert_allclose(scores(class_weight=to_come), scores(sample_weight=[1, 9, 1, 9]))
    assert not np.allclose(scores(class_weight=to_come), scores())
