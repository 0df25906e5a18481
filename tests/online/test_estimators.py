"""What the online estimators learn, against scikit-learn, cvxpy and plain NumPy."""

import joblib
import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import SGDClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler
from sklearn.utils.estimator_checks import check_class_weight_classifiers, parametrize_with_checks

from marginbook import MultiViewPA, PassiveAggressive, TwoViewPA, programs
from marginbook.online import GrowingTwoViewPA, two_view_step

MODELS = [PassiveAggressive(), TwoViewPA(split=3, zeta=1000), MultiViewPA([3, 2, 3], zeta=1000)]


def stream(n_classes=2, n=120, density=0.5):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 8)).astype(np.float32) * (rng.random((n, 8)) < density)
    y = (X @ rng.normal(size=(8, n_classes)) + 0.3 * rng.normal(size=(n, n_classes))).argmax(1)
    return X.astype(float), y


ONE_ROUND = "a row of weight 2 gets one round with twice the cap, and not two rounds"
NOT_FOR_US = {
    "check_sample_weight_equivalence_on_dense_data": ONE_ROUND,
    "check_sample_weight_equivalence_on_sparse_data": ONE_ROUND,
    "check_class_weight_classifiers": "it needs an intercept and many passes; see the next test",
}


class AnyWidth(MultiViewPA):
    """The first column and the rest, since scikit-learn's checks come in many widths."""

    def _views(self, n_features):
        return TwoViewPA(1)._views(n_features)


@parametrize_with_checks(
    [PassiveAggressive(), TwoViewPA(1), AnyWidth(zeta=1000), AnyWidth(adapt=True)],
    expected_failed_checks=lambda _: NOT_FOR_US,
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("model", [PassiveAggressive(), TwoViewPA(1), MultiViewPA([1, 1])])
def test_a_heavy_class_takes_nearly_every_prediction(model):
    check_class_weight_classifiers("ours", model.set_params(fit_intercept=True, n_epochs=1000))


def test_by_hand():
    def weights(classes, **parameters):
        return PassiveAggressive(**parameters).partial_fit([[3, 4]], [1], classes).coef_

    assert_allclose(weights([0, 1]), [[0.12, 0.16]])
    assert_allclose(weights([0, 1], variant="pa2"), [[0.117647, 0.156863]], atol=1e-6)
    assert_allclose(weights([0, 1], C=0.01), [[0.03, 0.04]])
    assert_allclose(weights([0, 1], C=0.01, variant="pa"), [[0.12, 0.16]])
    assert_allclose(weights([0, 1, 2]), np.outer([-1, 1, 0], [3, 4]) / 50)


@pytest.mark.parametrize("average", [False, True])
@pytest.mark.parametrize("variant", ["pa1", "pa2"])
def test_equals_scikit_learn(variant, average):
    X, y = stream(density=1)
    shared = {"shuffle": False, "fit_intercept": False, "average": average}
    peer = SGDClassifier(penalty=None, learning_rate=variant, eta0=0.3, max_iter=2, tol=None)
    ours = PassiveAggressive(0.3, variant, n_epochs=2, **shared).fit(X, y)
    assert_allclose(ours.coef_, peer.set_params(**shared).fit(X, y).coef_, atol=1e-12)


@pytest.mark.parametrize("rule", ["exact", "clipped", "printed"])
def test_follows_algorithm_1(rule):
    # A short stream, because the printed rule diverges and then magnifies rounding errors.
    (X, y), wA, wB, eta = stream(n=25), np.zeros(3), np.zeros(5), 0.5
    assert not X[:, :3].any(axis=1).all()  # some rounds have an empty view
    for xA, xB, sign in zip(X[:, :3], X[:, 3:], 2 * y - 1, strict=True):
        u, v = eta * sign * wA @ xA, (1 - eta) * sign * wB @ xB
        if u + v < 1:
            tau, delta = two_view_step(
                u, v, eta**2 * xA @ xA, (1 - eta) ** 2 * xB @ xB, 1, 0.3, rule
            )
            wA, wB = (
                wA + eta * (tau - delta) * sign * xA,
                wB + (1 - eta) * (tau + delta) * sign * xB,
            )
            slope = (delta - tau) * sign * wA @ xA + (delta + tau) * sign * wB @ xB
            eta = np.clip(eta - slope / 20, 0.01, 0.99)
    model = TwoViewPA(3, gamma=0.3, zeta=20, rule=rule, shuffle=False).fit(X, y)
    assert abs(eta - 0.5) > 0.01
    assert_allclose([*model.coef_[0], model.eta_], [*wA, *wB, eta], rtol=1e-7)
    assert_allclose(model.decision_function(X), X @ np.r_[eta * wA, (1 - eta) * wB], rtol=1e-6)


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("intercept", [False, True])
def test_no_agreement_is_pa1_on_the_scaled_concatenation(n_classes, intercept):
    X, y = stream(n_classes)
    model = TwoViewPA(3, gamma=0, eta=0.3, zeta=None, shuffle=False, fit_intercept=intercept)
    Z = np.c_[0.3 * X[:, :3], 0.7 * X[:, 3:], np.full((len(X), 2), [0.3, 0.7]) * intercept]
    plain = PassiveAggressive(shuffle=False).fit(Z, y)
    assert_allclose(model.fit(X, y).decision_function(X), plain.decision_function(Z), atol=1e-10)


def test_an_intercept_does_not_make_a_view_present():
    model = TwoViewPA(1, C=10, gamma=5, fit_intercept=True).partial_fit([[2, 0]], [1], [0, 1])
    assert model.coef_[0, 0] == pytest.approx(2 / 3)  # τ = 1 / (5/4 + 1/4), and δ = 0


@pytest.mark.parametrize(
    ("model", "cuts"),
    [
        (TwoViewPA(3, gamma=0.4, zeta=1000), [3]),
        (MultiViewPA([3, 2, 3], 5, 0.4, zeta=1000), [3, 5]),
    ],
)
def test_each_many_class_round_is_the_optimum(model, cuts):
    X, y = stream(4, n=50)
    model, checked = clone(model).partial_fit(X[:20], y[:20]), 0
    for x, label in zip(X[20:], y[20:], strict=True):
        scores, before, eta = model.decision_function([x])[0], model.coef_, model.view_weights_
        rival = np.where(np.arange(4) == label, -np.inf, scores).argmax()
        after = model.partial_fit([x], [label]).coef_
        if scores[label] - scores[rival] < 1:
            signs, weights = np.eye(4)[label] - np.eye(4)[rival], np.hsplit(before, cuts)
            best = programs.multi_view(weights, np.split(x, cuts), signs, eta, model.C, 0.4)
            assert_allclose(after, np.hstack(best), atol=1e-6, rtol=0)
            checked += 1
    assert checked > 15


@pytest.mark.parametrize("zeta", [None, 50])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_many_views_with_two_is_two_view(n_classes, zeta):
    X, y = stream(n_classes)
    two = TwoViewPA(3, zeta=zeta, random_state=0).fit(X, y)
    many = MultiViewPA([3, 5], zeta=zeta, random_state=0).fit(X, y)
    assert_allclose(many.coef_, two.coef_, atol=1e-9)
    assert many.eta_[0] == pytest.approx(two.eta_)


def test_view_weights_stay_on_the_simplex_and_leave_a_noisy_view():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=2000)
    X = rng.normal(size=(2000, 3)) + np.outer(2 * y - 1, [1, 1, 0])
    model = MultiViewPA([1, 1, 1], gamma=0, zeta=1, trace=True, shuffle=False).fit(X, y)
    path = model.trace_[["eta", "eta_1", "eta_2"]].to_numpy()
    assert_allclose(path.sum(axis=1), 1)
    assert path.min() == pytest.approx(0.02 / 3)
    assert path.mean(axis=0).argmin() == 2


def reversed_rows(X):
    flipped = sp.csr_array(X[:, ::-1])
    return sp.csr_array((flipped.data, 7 - flipped.indices, flipped.indptr), shape=X.shape)


def with_repeats(X):
    X = sp.csr_matrix(X)
    return sp.csr_matrix((X.data.repeat(2) / 2, X.indices.repeat(2), 2 * X.indptr), shape=X.shape)


def wide_indices(X):
    X = sp.csr_array(X)
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return X


FORMS = [sp.csr_array, sp.coo_array, np.asfortranarray, np.float32]
FORMS += [reversed_rows, with_repeats, wide_indices]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("options", [False, True])
def test_every_form_and_every_chunking_gives_one_model(model, form, options):
    X, y = stream(2 + options, n=40)
    X[5] = 0
    model = clone(model).set_params(shuffle=False, fit_intercept=options, average=options)
    expected = clone(model).fit(X, y).decision_function(X)
    assert_allclose(clone(model).fit(form(X), y).decision_function(form(X)), expected, atol=1e-9)
    for start, stop in [(0, 1), (1, 25), *((i, i + 1) for i in range(25, 40))]:
        model.partial_fit(form(X[start:stop]), y[start:stop], classes=np.unique(y))
    assert_allclose(model.decision_function(X), expected, atol=1e-9)
    assert_allclose(model.decision_function(form(X[5:7])), expected[5:7], atol=1e-9)


@pytest.mark.parametrize("form", [sp.csr_array, reversed_rows, wide_indices])
@pytest.mark.parametrize("options", [False, True])
@pytest.mark.parametrize(
    "model",
    [
        *(PassiveAggressive(variant=variant) for variant in ("pa", "pa1", "pa2")),
        *(TwoViewPA(3, zeta=20, rule=rule) for rule in ("exact", "clipped", "printed")),
    ],
)
def test_the_plain_loop_gives_the_bits_of_the_general_one(model, options, form):
    X, y = stream()
    model = clone(model).set_params(random_state=0, fit_intercept=options, average=options)
    general = clone(model).set_params(trace=True).fit(form(X), y)  # only that loop keeps a trace
    model.fit(form(X), y)
    assert model.coef_.all() and model.n_rounds_ == len(y)
    for name in ("coef_", "intercept_", "view_weights_"):
        assert_array_equal(getattr(model, name), getattr(general, name))


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("average", [False, True])
def test_trace_holds_what_was_predicted_before_learning(n_classes, average):
    X, y = stream(n_classes, n=60)
    y = np.array(["a", "b", "c"])[y]
    model = TwoViewPA(3, zeta=20, average=average).partial_fit(X[:1], y[:1], np.unique(y))
    said, etas = [], []
    for x, label in zip(X[1:], y[1:], strict=True):
        said.append(model.predict([x])[0])
        etas.append(model.eta_)
        model.partial_fit([x], [label])
    trace = clone(model).set_params(trace=True, shuffle=False).fit(X, y).trace_[1:]
    assert trace["predicted"].tolist() == said
    assert_array_equal(trace["mistake"], y[1:] != said)
    assert_allclose(trace["eta"], etas)


def test_a_repeated_row_has_no_loss_however_it_rounds():
    for x in np.random.default_rng(0).normal(size=(50, 8)):
        model = TwoViewPA(3, C=100, gamma=0.01, zeta=None).partial_fit([x], [1], [0, 1])
        before = model.coef_
        assert_array_equal(model.partial_fit([x], [1]).coef_, before)


def test_a_score_of_zero_predicts_the_first_class():
    model = TwoViewPA(1).fit([[1, 1], [-1, -1]], ["yes", "no"])
    assert model.predict([[0, 0], [1, 0]]).tolist() == ["no", "yes"]


@pytest.mark.parametrize("mmap_mode", [None, "r"])
def test_a_reloaded_model_goes_on_where_it_stopped(tmp_path, mmap_mode):
    X, y = stream(3)
    X, model = sp.csr_array(X), TwoViewPA(3, average=True, shuffle=False)
    joblib.dump(clone(model).fit(X[:50], y[:50]), tmp_path / "model")
    reloaded = joblib.load(tmp_path / "model", mmap_mode=mmap_mode)
    reloaded.partial_fit(X[50:51], y[50:51]).partial_fit(X[51:], y[51:])
    assert_array_equal(reloaded.coef_, model.fit(X, y).coef_)


def test_a_changed_cost_takes_effect_on_the_next_row():
    row = sp.csr_array([[3.0, 4.0]])
    model = PassiveAggressive(C=0.01).partial_fit(row, [1], [0, 1]).set_params(C=0.02)
    assert_allclose(model.partial_fit(row, [1]).coef_, [[0.09, 0.12]])


def test_new_classes_leave_the_old_weights_alone():
    X, y = stream(2)
    model = GrowingTwoViewPA(3, average=True).fit(X, np.array(["b", "d"])[y])
    before = model._model.weights.copy()
    model.partial_fit(np.zeros((2, 8)), ["calculus", "a"])
    assert model.classes_.tolist() == ["a", "b", "calculus", "d"]
    assert_array_equal(model._model.weights[:, [1, 3]], before)
    with pytest.raises(ValueError, match="text and numbers"):
        model.partial_fit(X[:1], [7])


def test_grid_search_over_a_pipeline():
    X, y = stream(n=300)
    pipeline = make_pipeline(MaxAbsScaler(), TwoViewPA(3, random_state=0))
    search = GridSearchCV(pipeline, {"twoviewpa__gamma": [0, 100]}).fit(X, y)
    assert search.best_params_ == {"twoviewpa__gamma": 0}
    assert search.best_score_ > 0.85
