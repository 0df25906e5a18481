"""Joint decoding, against brute force over the class vectors."""

import itertools
import math
import pickle
import tracemalloc
from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import KFold, cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from marginbook import M3MDC, M3MDCCV
from marginbook.mdc import SCORERS, decoding, path

RNG = np.random.default_rng(0)
X, X_NEW = RNG.normal(size=(2, 150, 3))
NOISY = X + RNG.normal(size=(150, 1))  # shared noise, so that the labels go together
Y = np.c_[np.digitize(NOISY[:, 0], [-1, 0, 1]), NOISY[:, 1] > 0, np.digitize(NOISY[:, 2], [-1, 1])]
GAPS = np.where(RNG.random(Y.shape) < 0.3, None, Y)
ONE_A_ROW = np.where(np.arange(150)[:, None] % 3 == np.arange(3), Y, None)
WEIGHTS = RNG.uniform(0.1, 3, 150) * (RNG.random(150) < 0.8)


def brute_force(model, labels, weights):
    """The best of all the ways to fill the gaps of a row of `labels`, for each row of X_NEW."""
    vectors, classes = Counter(), [Counter() for _ in labels[0]]
    for row, weight in zip(labels.tolist(), weights, strict=True):
        for counts, label in zip(classes, row, strict=True):
            if weight and label is not None:
                counts[label] += weight
        if weight and row != [None] * len(row):
            vectors[tuple(row)] += weight
    candidates = []
    for vector, weight in vectors.items():
        both = [*zip(classes, vector, strict=True)]
        chance = math.prod(counts[y] / counts.total() for counts, y in both if y is not None)
        for filled in itertools.product(*(counts if y is None else [y] for counts, y in both)):
            candidates.append((math.log(weight / vectors.total() / chance) / 2, filled))

    def score(margins, total, vector):
        for margin, (j, plus, minus) in zip(margins, model.pairs_, strict=True):
            if vector[j] in (plus, minus):
                total -= math.log1p(math.exp(-1.5 * (margin if vector[j] == plus else -margin)))
        return total, vector

    return [max(score(row, *each) for each in candidates)[1] for row in model.margins(X_NEW)]


@parametrize_with_checks([M3MDC(decoding="joint")])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("weights", [np.ones(150), WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize(
    "labels",
    [Y, GAPS, ONE_A_ROW, Y[:, :1], Y * [1, 0, 1], 0 * Y],
    ids=["complete", "gaps", "one a row", "one dimension", "one class", "no pairs"],
)
def test_it_takes_the_best_class_vector(labels, weights, monkeypatch):
    monkeypatch.setattr(decoding, "_BLOCK", 100)
    model = M3MDC(decoding="joint").fit(X, labels, weights)
    assert_array_equal(model.predict(X_NEW), brute_force(model, labels, weights))


def test_class_weights_act_through_the_margins_and_a_zero_makes_a_gap():
    model = M3MDC(class_weight=[{0: 0, 1: 3}, None, "balanced"], decoding="joint").fit(X, Y)
    labels = np.where(Y == [0, -1, -1], None, Y)
    assert_array_equal(model.predict(X_NEW), brute_force(model, labels, np.ones(150)))


def test_one_complete_row_does_not_take_over():
    model = M3MDC(decoding="joint").fit(X, np.r_[Y[:1], ONE_A_ROW[1:]])
    said = model.predict(X_NEW)
    assert (said == model.set_params(decoding="vote").predict(X_NEW)).mean() > 0.9


def test_a_class_of_incomplete_rows_alone_is_predicted():
    rows, labels = np.r_[X, X[:5] + 9], [*Y.tolist(), *[[7, None, None]] * 5]
    assert M3MDC(decoding="joint").fit(rows, labels).predict([[9, 9, 9]])[0, 0] == 7


@pytest.mark.parametrize("kind", [M3MDC, lambda **given: M3MDCCV(["linear"], costs=[1], **given)])
def test_one_fit_decodes_both_ways(kind):
    model = kind().fit(X, Y)
    voted, joint = model.predict(X_NEW), kind(decoding="joint").fit(X, Y).predict(X_NEW)
    assert (voted != joint).any()
    model = pickle.loads(pickle.dumps(model))
    assert_array_equal(model.set_params(decoding="joint").predict(X_NEW), joint)
    assert_array_equal(model.set_params(decoding="vote").predict(X_NEW), voted)
    with pytest.raises(ValueError, match="decoding must be one of"):
        model.set_params(decoding="both").predict(X_NEW)
    with pytest.raises(ValueError, match="decoding must be one of"):
        model.fit(X, Y)


def test_the_inner_folds_decode_as_asked(monkeypatch):
    monkeypatch.setattr(path, "GAP", 1e-6)
    options = {"decoding": "joint", "scale": False, "tol": 1e-6}
    search = M3MDCCV(["linear"], costs=[1], coupling=0, cv=KFold(3), **options)
    scorer = SCORERS["hamming_score"]
    expected = cross_val_score(M3MDC(1, 0, **options), X, GAPS, cv=KFold(3), scoring=scorer)
    assert_allclose(search.fit(X, GAPS).cv_results_.filter(like="split").iloc[0], expected)
    assert search.best_estimator_.decoding == "joint"


@pytest.mark.parametrize("model", [M3MDC(), M3MDCCV(["linear"], costs=[1])])
def test_a_model_saved_without_class_vectors_votes_and_asks_for_a_refit(model):
    voted = model.fit(X, Y).predict(X_NEW)
    del model.decoding, model._vectors
    old = pickle.loads(pickle.dumps(model))
    assert_array_equal(old.predict(X_NEW), voted)
    with pytest.raises(ValueError, match="refit"):
        old.set_params(decoding="joint").predict(X_NEW)


def test_many_class_vectors_take_little_memory():
    rows = np.random.default_rng(0).normal(size=(4000, 16))
    model = M3MDC(decoding="joint", tol=0.1).fit(rows, rows > 0)
    tracemalloc.start()
    said = model.predict(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30e6  # all the scores at once are 124 MB
    assert (said == (rows > 0)).mean() > 0.99
