"""Weights and missing labels in M3MDC, against cvxpy, libsvm and repeated rows."""

import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler
from sklearn.svm import SVC
from sklearn.utils.class_weight import compute_sample_weight

from marginbook import M3MDC, programs
from marginbook.mdc import SCORERS, BinaryRelevance, hamming_score, one_vs_one_tasks
from marginbook.mdc.solvers import auto, problem

pytestmark = pytest.mark.filterwarnings("error")

rng = np.random.default_rng(0)
X = rng.normal(size=(60, 4))
SCORES = X @ rng.normal(size=(4, 5)) + rng.normal(size=(60, 5))
Y = np.column_stack([SCORES[:, :3].argmax(axis=1), SCORES[:, 3:].argmax(axis=1)])
WEIGHTS, COUNTS = np.exp(rng.normal(size=60)), rng.integers(4, size=60)
GAPS = rng.random(Y.shape) < 0.25
PARTIAL = np.where(GAPS, np.nan, Y)


def by_hand(labels, weights):
    """The tasks, and their rows' weights, from a weight for each label."""
    tasks, costs = [], []
    for j, plus, minus in [(0, 0, 1), (0, 0, 2), (0, 1, 2), (1, 0, 1)]:
        rows = np.isin(labels[:, j], [plus, minus])
        tasks.append((X[rows], np.where(labels[rows, j] == plus, 1, -1)))
        costs.append(weights[rows, j])
    return tasks, costs


@pytest.mark.parametrize("step", ["least squares", "dense sweeps", "sparse sweeps"])
def test_weights_and_gaps_reach_the_optimum_of_cvxpy(step, monkeypatch):
    monkeypatch.setattr(problem, "NARROW", 0)
    monkeypatch.setattr(auto, "_ascent_rounds", lambda *_: np.inf if "sweeps" in step else 0)
    model = M3MDC(0.1, 0.5, class_weight=[{2: 5}, None], scale=False)
    model.fit(sparse.csr_array(X) if "sparse" in step else X, PARTIAL, WEIGHTS)
    tasks, costs = by_hand(PARTIAL, WEIGHTS[:, None] * np.where(Y == 2, 5, 1))
    optimum = programs.m3mdc(tasks, 0.1, 0.5, costs).objective
    assert model.history_["bound"].max() <= optimum * (1 + 1e-7)
    assert optimum * (1 - 1e-7) <= model.objective_ <= optimum * (1 + 1.01e-4)
    for alpha, (_, y), cost in zip(model.multipliers_, tasks, costs, strict=True):
        assert (alpha >= 0).all() and (alpha <= cost).all() and abs(alpha @ y) < 1e-9


def test_the_weighted_programs_agree():
    tasks, costs = by_hand(Y, np.c_[WEIGHTS, WEIGHTS])
    joint, C = programs.m3mdc_joint(tasks, 1, 1, costs)
    primal = programs.m3mdc_primal(tasks, np.eye(4) / 4, 1, 1, costs).objective
    assert primal == pytest.approx(programs.m3mdc_dual(tasks, np.eye(4) / 5, costs)[1])
    model = M3MDC(1, 1, tol=1e-8, scale=False).fit(X, Y, WEIGHTS)
    assert joint.objective == pytest.approx(model.objective_, rel=1e-5)
    assert_allclose(model.covariance_, C, atol=1e-3)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"kernel": "rbf"},
        {"kernel": "poly"},
        {"class_weight": "balanced"},
        {"solver": "alternating", "tol": 1e-3},
        {"lambda2": 1e4},  # no multiplier is free, so the intercept has a range
    ],
)
def test_a_whole_weight_repeats_a_row_and_zero_removes_it(options, form):
    model = M3MDC(1, 1, tol=1e-9).set_params(**options)
    repeated = clone(model).fit(form(X.repeat(COUNTS, axis=0)), Y.repeat(COUNTS, axis=0))
    model.fit(form(np.where(COUNTS[:, None], X, 1e9)), np.where(COUNTS[:, None], Y, 7), COUNTS)
    assert model.pairs_ == repeated.pairs_
    assert model.objective_ == pytest.approx(repeated.objective_, rel=2 * model.tol)
    assert_allclose(model.margins(X), repeated.margins(X), atol=30 * model.tol**0.5)


@pytest.mark.parametrize("class_weight", [None, "balanced", {1: 3}])
def test_one_pair_is_libsvms(class_weight):
    weights = None if class_weight == "balanced" else WEIGHTS
    model = M3MDC(2, 0, tol=1e-9, class_weight=class_weight, scale=False).fit(X, Y[:, 1], weights)
    svm = SVC(kernel="linear", C=0.5, tol=1e-8, class_weight=class_weight).fit(X, Y[:, 1], weights)
    assert_allclose(-model.margins(X)[:, 0], svm.decision_function(X), atol=1e-3)


def test_balanced_counts_each_dimensions_known_labels():
    weights = np.zeros(Y.shape)
    for j, known in enumerate(~GAPS.T):
        weights[known, j] = compute_sample_weight("balanced", Y[known, j])
    tasks, costs = by_hand(PARTIAL, weights)
    optimum = programs.m3mdc(tasks, 0.001, 0.1, costs).objective
    for choice in ("balanced", ["balanced", "balanced"]):
        model = M3MDC(class_weight=choice, scale=False).fit(X, PARTIAL)
        assert model.objective_ == pytest.approx(optimum, rel=1.01e-4)


def test_a_class_of_weight_zero_is_absent_from_its_dimension_alone():
    model = M3MDC(class_weight=[{0: 0}, None]).fit(X, Y)
    assert model.pairs_ == [(0, 1, 2), (1, 0, 1)] and len(model.multipliers_[1]) == len(X)


@pytest.mark.parametrize("weights", [1e-9, 1e9, np.logspace(-6, 6, 60), np.logspace(-300, 0, 60)])
@pytest.mark.parametrize("scale", [1, 1e6])
def test_extreme_weights_are_certified(weights, scale):
    assert M3MDC().fit(X * [scale, 1, 1, 1], Y, weights).duality_gap_ <= 1e-4


@pytest.mark.parametrize("gap", [None, np.nan, pd.NA])
@pytest.mark.parametrize("dtype", [list, np.ndarray, object, "category", "nullable"])
def test_every_kind_of_gap_gives_one_model_and_keeps_the_labels_types(dtype, gap):
    labels = np.c_[np.array(["a", "b", "c"], object)[Y[:, 0]], Y[:, 1].astype(object) + 2**60]
    labels[GAPS] = gap
    if dtype is list:
        labels = labels.tolist()
    elif dtype is not np.ndarray:
        types = {0: "string", 1: "Int64"} if dtype == "nullable" else dtype
        labels = pd.DataFrame(labels, index=[0] * 60).astype(types)
    model, plain = M3MDC().fit(X, labels), M3MDC().fit(X, PARTIAL)
    assert repr([c.tolist() for c in model.classes_]) == repr([[*"abc"], [2**60, 2**60 + 1]])
    assert_allclose(model.coef_, plain.coef_)
    assert model.score(X, labels) == plain.score(X, PARTIAL) < 1
    np.testing.assert_equal(one_vs_one_tasks(X, labels), by_hand(PARTIAL, Y)[0])


def test_a_warm_start_from_heavier_weights_keeps_its_bound_true():
    warm = M3MDC(warm_start=True).fit(X, Y, 10 * WEIGHTS).fit(X, Y, WEIGHTS)
    assert warm.history_["bound"].max() <= M3MDC().fit(X, Y, WEIGHTS).objective_


@pytest.mark.parametrize(
    ("class_weight", "weights", "cause"),
    [
        (None, WEIGHTS[1:], "60 rows"),
        (None, -WEIGHTS, "negative"),
        (None, 0 * WEIGHTS, "weight of zero"),
        (None, 1e20, "scale them down"),
        ({0: 2}, None, "a list .* 2 dimensions"),
        ([None], None, "2 dimensions"),
        ("even", None, "not 'even'"),
        ([2, 1], None, "dimension 0 must be a dict"),
        ([{"0": 2}, None], None, r"names '0'.*\[0, 1, 2\]"),
        ([{0: -1}, None], None, r"class_weight\[0\]"),
        ([None, {0: 0, 1: 0}], None, "dimension 1 has a weight of zero"),
    ],
)
def test_bad_weights_name_their_cause_and_change_nothing(class_weight, weights, cause):
    model = M3MDC().fit(X, Y).set_params(class_weight=class_weight)
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match=cause):
        model.fit(X, Y, weights)
    assert pickle.dumps(model) == before


def test_the_baselines_refuse_a_missing_label_but_are_scored_without_it():
    with pytest.raises(ValueError, match="dimension 0 of y has no label in row .* use M3MDC"):
        BinaryRelevance().fit(X, PARTIAL)
    model = BinaryRelevance().fit(X, Y)
    assert model.score(X, PARTIAL) == hamming_score(PARTIAL, model.predict(X))


@pytest.mark.parametrize("scoring", [None, SCORERS["hamming_score"], SCORERS])
@pytest.mark.parametrize("routing", [False, True])
def test_a_search_weighs_its_fits_and_its_scores(routing, scoring):
    rows, (train, test) = X / abs(X).max(axis=0), next(KFold(2).split(X))
    fitted = M3MDC().fit(rows[train], PARTIAL[train], WEIGHTS[train])
    expected = hamming_score(PARTIAL[test], fitted.predict(rows[test]), sample_weight=WEIGHTS[test])
    with sklearn.config_context(enable_metadata_routing=routing):
        model = M3MDC()
        if routing:
            model.set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
            model = make_pipeline("passthrough", model)
        search = GridSearchCV(model, {}, scoring=scoring, cv=KFold(2), refit=False)
        results = search.fit(rows, PARTIAL, sample_weight=WEIGHTS).cv_results_
    name = "hamming_score" if scoring is SCORERS else "score"
    assert results[f"split0_test_{name}"][0] == pytest.approx(expected)


def test_a_scorer_can_decline_the_weights_and_a_pipeline_passes_them_by_name():
    model = make_pipeline(MaxAbsScaler(), M3MDC()).fit(X, Y, m3mdc__sample_weight=WEIGHTS)
    assert model[-1].objective_ == M3MDC().fit(model[0].transform(X), Y, WEIGHTS).objective_
    with sklearn.config_context(enable_metadata_routing=True):
        scorer = SCORERS["hamming_score"].set_score_request(sample_weight=False)
        model, (train, test) = M3MDC().set_fit_request(sample_weight=True), next(KFold(2).split(X))
        search = GridSearchCV(model, {}, scoring=scorer, cv=[(train, test)])
        search.fit(X, Y, sample_weight=WEIGHTS)
    assert search.best_score_ == model.fit(X[train], Y[train], WEIGHTS[train]).score(
        X[test], Y[test]
    )


def test_a_model_saved_without_class_weight_still_works():
    model = M3MDC().fit(X, Y)
    del vars(model)["class_weight"]
    model = pickle.loads(pickle.dumps(model))
    assert repr(model) == "M3MDC()" and clone(model).class_weight is None
    assert model.objective_ == model.fit(X, Y).objective_
