import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.multioutput import MultiOutputClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.tree import ExtraTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from marginbook.mdc import (
    KRAM,
    BinaryRelevance,
    EnsembleChains,
    EnsemblePowersets,
    EnsembleSuperClasses,
    chains,
    hyperplanes,
    svm,
    table_encoder,
)

ENSEMBLES = [EnsembleChains, EnsemblePowersets, EnsembleSuperClasses]
MODELS = [BinaryRelevance(), *(kind(n_estimators=3, random_state=0) for kind in ENSEMBLES)]
each_model = pytest.mark.parametrize(
    "model", [*MODELS, KRAM()], ids=lambda model: type(model).__name__
)

rng = np.random.default_rng(0)
X, X_NEW = rng.normal(size=(2, 120, 4))
NOISY = X[:, :3] + rng.normal(size=(120, 3))
Y = np.column_stack([np.digitize(NOISY[:, 0], [-1, 1]), NOISY[:, 1:] > 0])


@parametrize_with_checks([*MODELS, KRAM()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_binary_relevance_is_scikit_learns():
    expected = MultiOutputClassifier(SVC(kernel="linear")).fit(X, Y).predict(X_NEW)
    assert_array_equal(BinaryRelevance().fit(X, Y).predict(X_NEW), expected)


def test_a_chain_by_hand():
    base = LogisticRegression(tol=1e-10)
    model = EnsembleChains(base, n_estimators=1, max_samples=1, random_state=0).fit(X, Y)
    train, test, expected = X, X_NEW, np.zeros_like(Y)
    for [j] in model.groups_[0]:
        expected[:, j] = base.fit(train, Y[:, j]).predict(test)
        one_hot = np.eye(Y[:, j].max() + 1)
        train, test = np.c_[train, one_hot[Y[:, j]]], np.c_[test, one_hot[expected[:, j]]]
    assert_array_equal(model.predict(X_NEW), expected)
    assert (expected != BinaryRelevance(base).fit(X, Y).predict(X_NEW)).any()


def test_a_powerset_by_hand():
    base = LogisticRegression(tol=1e-10)
    words = base.fit(X, ["".join(map(str, row)) for row in Y]).predict(X_NEW)
    model = EnsemblePowersets(base, n_estimators=1, max_samples=1).fit(X, Y)
    assert model.predict(X_NEW).tolist() == [[*map(int, word)] for word in words]


@pytest.mark.parametrize(
    ("n", "k", "base"), [(120, 8, None), (120, 3, LogisticRegression()), (6, 8, None)]
)
def test_kram_by_hand(n, k, base):
    def augmented(rows, first):
        nearest = cdist(rows, X[:n]).argsort(axis=1)[:, first : first + min(k, n - 1)]
        counts = [(y[nearest] == label).sum(axis=1) for y in Y[:n].T for label in set(y)]
        return np.column_stack([rows, *counts])

    peer = MultiOutputClassifier(base or SVC(gamma="auto")).fit(augmented(X[:n], 1), Y[:n])
    expected = peer.predict(augmented(X_NEW, 0))
    for train, test in itertools.product([np.array, sparse.csr_array], repeat=2):
        assert_array_equal(KRAM(base, k).fit(train(X[:n]), Y[:n]).predict(test(X_NEW)), expected)


def test_kram_on_one_row_and_with_no_neighbours():
    assert (KRAM().fit(X[:1], Y[:1]).predict(X_NEW) == Y[0]).all()
    with pytest.raises(ValueError, match="n_neighbors"):
        KRAM(n_neighbors=0).fit(X, Y)


def test_members_vote_and_ties_go_to_the_commoner_class():
    labels = (NOISY > -0.8).astype(int)  # 1 is commoner, and sorts last
    model = EnsembleChains(n_estimators=4, max_samples=0.2, random_state=0).fit(X, labels)
    ones = sum(member.predict(X_NEW) for member in model._members)
    assert (ones == 2).any()
    assert_array_equal(model.predict(X_NEW), ones >= 2)


def test_error_dependence_is_pearsons_statistic():
    wrong = np.repeat([[1, 1, 0], [1, 0, 0], [0, 1, 0], [0, 0, 0]], [20, 10, 20, 50], axis=0)
    gain = chains.error_dependence(wrong) + stats.chi2.ppf(0.9, 2)
    assert gain[0, 1] == pytest.approx(stats.chisquare([20, 30, 50], [12, 46, 42])[0], abs=1e-3)
    assert gain[0, 2] == pytest.approx(0, abs=1e-3)  # a dimension that is never wrong


@pytest.mark.parametrize("seed", range(5))
def test_annealing_finds_the_best_partition_of_five(seed):
    rng = np.random.default_rng(seed)
    upper = np.triu(rng.normal(scale=4, size=(5, 5)), 1)
    groups = chains.best_partition(upper + upper.T, 1000, rng)
    every = map(np.array, itertools.product(range(5), repeat=5))
    best = max(upper[group[:, None] == group].sum() for group in every)
    assert sum(upper[np.ix_(g, g)].sum() for g in groups) == pytest.approx(best)


def test_super_classes_join_the_dimensions_that_fail_together():
    model = EnsembleSuperClasses(max_samples=1, random_state=0).fit(X, Y[:, [1, 2, 1]])
    assert [sorted(groups) for groups in model.groups_].count([[0, 2], [1]]) >= 7


@pytest.mark.parametrize("model", MODELS)
def test_the_shared_kernel_is_the_plain_linear_svm(model, monkeypatch):
    plain = clone(model).set_params(estimator=SVC(kernel="linear"))
    expected = plain.fit(X, Y).predict(X_NEW)
    assert_array_equal(clone(model).fit(X, Y).predict(X_NEW), expected)
    monkeypatch.setattr(chains, "MAX_KERNEL_ROWS", 50)
    assert_array_equal(clone(model).fit(X, Y).predict(X_NEW), expected)


@pytest.mark.filterwarnings("ignore:The number of unique classes")
@pytest.mark.parametrize("n_classes", [2, 5, 70])
@pytest.mark.parametrize("rows", [X, X.round(), 0 * X], ids=["distinct", "repeated", "equal"])
def test_the_default_svm_has_the_solution_of_libsvm(rows, n_classes):
    K, K_new = rows @ rows.T, X_NEW @ rows.T
    y = NOISY[:, 0].argsort().argsort() * n_classes // len(rows)
    ours, theirs = svm.fit_svm(K, y), SVC(kernel="precomputed", shrinking=False).fit(K, y)
    sign = -1 if n_classes == 2 else 1  # scikit-learn turns a binary SVM round
    intercepts = ours.intercepts[np.triu_indices(n_classes, 1)]
    assert_allclose(sign * intercepts, theirs.intercept_, atol=1e-9)
    assert_array_equal(ours.predict(K_new), theirs.predict(K_new))


@pytest.mark.parametrize("form", [np.array, sparse.csr_matrix])
@pytest.mark.parametrize("n_classes", [2, 4, 12], ids=["ADMM, two", "ADMM, four", "libsvm"])
def test_the_svm_for_many_rows_has_the_solution_of_libsvm(form, n_classes):
    y = NOISY[:, 0].argsort().argsort() * n_classes // len(X)
    ours, theirs = hyperplanes.fit_hyperplanes(form(X), y), SVC(kernel="linear").fit(X, y)
    assert (ours.predict(form(X_NEW)) != theirs.predict(X_NEW)).sum() <= 1
    if n_classes < 12:
        assert_allclose(ours.coef, (-1 if n_classes == 2 else 1) * theirs.coef_, atol=0.02)


def test_hyperplanes_that_would_fill_memory_stay_support_vectors(monkeypatch):
    monkeypatch.setattr(hyperplanes, "MAX_COEFFICIENTS", 3)
    assert isinstance(hyperplanes.fit_hyperplanes(X, Y[:, 1]), SVC)


def test_a_problem_that_takes_too_many_steps_is_left_to_libsvm():
    assert isinstance(svm.fit_svm(1e3 * X @ X.T, Y[:, 1]), SVC)


@each_model
@pytest.mark.parametrize("base", [None, SVC(kernel="linear")])
def test_sparse_rows_with_wide_indices(model, base):
    model, rows = clone(model).set_params(estimator=base), sparse.csr_array(X)
    rows.indices, rows.indptr = rows.indices.astype(np.int64), rows.indptr.astype(np.int64)
    assert_array_equal(model.fit(rows, Y).predict(rows), model.fit(X, Y).predict(X))


@each_model
def test_mixed_labels_come_back_and_a_constant_dimension_is_predicted(model):
    def named(codes):
        return pd.DataFrame({"a": np.array([*"xyz"])[codes[:, 0]], "b": codes[:, 1] + 7, "c": "NA"})

    codes = clone(model).fit(X, Y * [1, 1, 0]).predict(X_NEW)
    reloaded = pickle.loads(pickle.dumps(clone(model).fit(X, named(Y))))
    assert reloaded.predict(X_NEW).tolist() == named(codes).to_numpy().tolist()
    assert reloaded.score(X_NEW, named(codes)[["c", "a", "b"]]) == 1


def test_grid_search_over_a_pipeline():
    pipeline = make_pipeline(table_encoder(), BinaryRelevance(SVC(kernel="linear")))
    search = GridSearchCV(pipeline, {"binaryrelevance__estimator__C": [1e-4, 10]}, cv=2)
    assert [*search.fit(X, Y).best_params_.values()] == [10]


def test_one_seed_fixes_a_random_base_classifier():
    model = EnsembleChains(ExtraTreeClassifier(), random_state=0)
    assert_array_equal(model.fit(X, Y).predict(X_NEW), model.fit(X, Y).predict(X_NEW))


def malformed():
    rows = sparse.csr_array(X[:, :2])
    rows.indices[3] = 99
    return rows


@pytest.mark.parametrize(
    ("params", "rows", "labels", "message"),
    [
        ({}, X[:, :2] * np.nan, Y, "NaN"),
        ({}, X[:, :2], Y[:5], "inconsistent"),
        ({}, X[:, :2], NOISY, "continuous"),
        ({}, malformed(), Y, "ind"),
        ({}, np.ones((4000, 2)), np.arange(4000), "2,680 classes"),
        ({"n_estimators": 0}, X[:, :2], Y, "n_estimators"),
        ({"max_samples": 67}, X[:, :2], Y, "max_samples"),
        ({"estimator": LinearRegression()}, X[:, :2], Y, "must be a classifier"),
    ],
)
def test_a_failed_fit_leaves_the_model_as_it_was(params, rows, labels, message):
    model = EnsemblePowersets(n_estimators=1).fit(X, Y)
    before = model.predict(X_NEW)
    with pytest.raises(ValueError, match=message):
        model.set_params(**params).fit(rows, labels)
    assert_array_equal(model.predict(X_NEW), before)
