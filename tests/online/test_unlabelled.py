"""Rows with no label: the step against cvxpy, the gain, and when the model holds back."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.utils import shuffle

from marginbook import MultiViewPA, PassiveAggressive, TwoViewPA, programs
from marginbook.online import GrowingTwoViewPA, held_out
from marginbook.online.grid import grid_predictions
from marginbook.online.self_training import IN_A_STREAM, column_scales

PIXELS, DIGITS = shuffle(*load_digits(return_X_y=True), random_state=0)
PIXELS = PIXELS - PIXELS.mean(axis=0)


def hidden(y, k):
    return np.where(pd.Series(y).groupby(y).cumcount() < k, y, np.nan)


FEW = hidden(DIGITS, 3)
KNOWN = ~np.isnan(FEW)


def halves(**settings):
    return TwoViewPA(32, **{"n_epochs": 5, "random_state": 0, **settings})


def documents(shares, seed, n=1500, strength=0.25):
    """Synthetic bags of words in two views, in which each class favours some words."""
    random = np.random.default_rng(seed)
    y = random.choice(len(shares), n, p=shares)
    own = random.random((n, 30)) < strength
    words = np.where(own, 40 * y[:, None] + random.integers(40, size=own.shape), 0)
    words += ~own * random.integers(400, size=own.shape) + 400 * (np.arange(30) % 2)
    X = sp.csr_array(
        (np.full(words.size, 0.25), (np.arange(n).repeat(30), words.ravel())), (n, 800)
    )
    return X, y


@pytest.mark.parametrize("agreement", [0, 0.5, 3])
@pytest.mark.parametrize("seed", range(8))
def test_a_guess_takes_the_step_of_problem_6(seed, agreement):
    first, x = np.random.default_rng(seed).normal(size=(2, 6)) * [[3], [1]]
    model = TwoViewPA(3, eta=0.3, agreement=agreement, unlabelled_epochs=1)
    w = model.partial_fit([first], [1], classes=[-1, 1]).coef_[0]
    score, norm = model.decision_function([x])[0], x**2 @ np.repeat([0.3**2, 0.7**2], 3)
    cap = 2 * IN_A_STREAM.reach * min(abs(score) / 0.1, 1) / norm
    best = programs.two_view(w[:3], w[3:], x[:3], x[3:], np.sign(score), 0.3, cap, agreement * cap)
    assert_allclose(model.partial_fit([x], [None]).coef_[0], np.r_[best.wA, best.wB], atol=1e-7)
    assert abs(model.coef_[0] - w).max() > 1e-4


@pytest.mark.parametrize("seed", range(8))
def test_so_does_one_among_many_views_and_classes(seed):
    X = np.random.default_rng(seed).normal(size=(4, 6)) * [[3], [3], [3], [1]]
    model = MultiViewPA([2, 2, 2]).partial_fit(X[:3], [0, 1, 2])
    x, before, scores = X[3], model.coef_, model.decision_function(X[3:])[0]
    _, rival, guess = scores.argsort()
    cap = IN_A_STREAM.reach * min((scores[guess] - scores[rival]) / 0.1, 1) / (x @ x / 9)
    signs, eta = np.eye(3)[guess] - np.eye(3)[rival], [1 / 3] * 3
    best = programs.multi_view(np.hsplit(before, 3), np.split(x, 3), signs, eta, cap, cap / 2)
    assert_allclose(model.partial_fit([x], [np.nan]).coef_, np.hstack(best), atol=1e-7)
    assert abs(model.coef_ - before).max() > 1e-4


@pytest.mark.parametrize(
    "model",
    [
        halves(),
        halves(n_epochs=1),
        halves(average=True, fit_intercept=True, zeta=1000, class_weight="balanced"),
        MultiViewPA([16] * 4, adapt=True, trace=True, random_state=0),
        GrowingTwoViewPA(32, random_state=0),
    ],
)
def test_unlabelled_digits_raise_the_accuracy(model):
    alone = clone(model).fit(PIXELS[KNOWN], FEW[KNOWN])
    model = clone(model).fit(PIXELS, FEW)
    assert model.score(PIXELS, DIGITS) > alone.score(PIXELS, DIGITS) + 0.03
    assert model.unlabelled_epochs_ > 0 and model.held_out_f1_.shape == (7,)
    assert model.n_rounds_ == alone.n_rounds_


def test_a_stream_gains_too_however_it_is_cut():
    X, y = documents([0.2] * 5, seed=0)
    few, model = hidden(y, 2), TwoViewPA(400, average=True, trace=True)
    known = ~np.isnan(few)
    alone = model.partial_fit(X[known], y[known]).score(X, y)
    by_rows, rest = pickle.loads(pickle.dumps(model)), X[~known]
    assert model.partial_fit(rest, few[~known]).score(X, y) > alone + 0.05
    for i in range(0, rest.shape[0], 2):
        by_rows.partial_fit(rest[[i]], [None]).partial_fit(rest[[i + 1]], [np.nan])
    assert_allclose(by_rows.coef_, model.coef_)
    assert len(model.trace_) == model.n_rounds_ == 10


def test_a_stream_spends_a_bounded_budget():
    X, y = documents([0.2] * 5, seed=0)
    model, moves = TwoViewPA(400).fit(X[:50], y[:50]), []
    for _ in range(8):
        before = model.coef_
        moves.append(abs(model.partial_fit(X, [None] * len(y)).coef_ - before).sum())
    assert moves[-1] < moves[0] / 100


def test_a_stream_of_two_unequal_classes_is_left_alone():
    X, y = documents([0.9, 0.1], seed=0)
    model = TwoViewPA(400, random_state=0).fit(X[:40], y[:40])
    before = model.coef_
    assert_array_equal(model.partial_fit(X, [None] * len(y)).coef_, before)


def test_the_check_holds_back_where_the_clusters_are_not_the_classes():
    gains = []
    for seed in range(5):
        X, cluster = documents([0.5, 0.5], seed, strength=0.5)
        y = (np.random.default_rng(seed).random(len(cluster)) < 0.1).astype(int)
        X = sp.hstack([X, 0.5 * np.eye(2)[y]], format="csr")
        few, model = hidden(y, 10), TwoViewPA(400, n_epochs=5, random_state=0)
        said = [
            clone(model).set_params(unlabelled_epochs=n).fit(X, few).predict(X)
            for n in (0, "auto", 6)
        ]
        alone, checked, unchecked = (f1_score(y, each, average="macro") for each in said)
        gains.append([checked - alone, unchecked - alone])
    checked, unchecked = np.mean(gains, axis=0)
    assert checked > -0.01 and unchecked < -0.05


@pytest.mark.parametrize("settings", [{"unlabelled_epochs": 0}, {}])
def test_rows_that_are_not_used_change_nothing(settings):
    weights = np.ones(len(FEW)) if settings else 1.0 * KNOWN
    alone = halves().fit(PIXELS[KNOWN], FEW[KNOWN])
    model = halves(**settings).fit(PIXELS, FEW, sample_weight=weights)
    assert_array_equal(model.coef_, alone.coef_)
    model.partial_fit(PIXELS[~KNOWN], FEW[~KNOWN], sample_weight=weights[~KNOWN])
    assert_array_equal(model.coef_, alone.coef_)


def test_one_gap_among_many_labels_hardly_matters():
    alone = halves().fit(PIXELS[1:], DIGITS[1:])
    model = halves().fit(PIXELS, np.r_[np.nan, DIGITS[1:]])
    assert (model.predict(PIXELS) == alone.predict(PIXELS)).mean() > 0.995


def test_one_label_a_class_cannot_be_checked_and_still_gains():
    X, y = documents([0.2] * 5, seed=1)
    alone, model = (TwoViewPA(400, unlabelled_epochs=n).fit(X, hidden(y, 1)) for n in (0, "auto"))
    assert model.unlabelled_epochs_ == 0 and model.score(X, y) > alone.score(X, y) + 0.03


@pytest.mark.parametrize(
    ("form", "kind"),
    [
        (lambda y: [None if np.isnan(label) else int(label) for label in y], "i"),
        (lambda y: [np.nan if np.isnan(label) else f"{label:.0f}" for label in y], "U"),
        (lambda y: pd.Series(y).astype("Int64").astype("string"), "U"),
        (lambda y: pd.Series(y).astype("Int64"), "f"),
        (lambda y: pd.Series(y, dtype="category"), "f"),
    ],
)
def test_any_form_of_gap_and_of_matrix_gives_one_model(form, kind):
    model = halves().fit(sp.csr_array(PIXELS), form(FEW))
    assert_allclose(model.coef_, halves().fit(PIXELS, FEW).coef_, atol=1e-9)
    assert model.classes_.dtype.kind in kind + "i" and len(model.classes_) == 10


def test_the_scale_of_x_does_not_matter():
    model, larger = halves(C=1e6, gamma=0).fit(PIXELS, FEW), halves(C=1e6, gamma=0)
    assert_allclose(1024 * larger.fit(1024 * PIXELS, FEW).coef_, model.coef_, atol=1e-9)


def test_a_fit_without_shuffling_is_repeatable():
    first, second = (TwoViewPA(32, shuffle=False).fit(PIXELS, FEW).coef_ for _ in range(2))
    assert_array_equal(first, second)


def test_probabilities_come_from_the_held_out_labels():
    model = MultiViewPA([32, 32], adapt=True, random_state=0).fit(PIXELS, hidden(DIGITS, 10))
    assert abs(model.predict_proba(PIXELS).max(axis=1).mean() - model.score(PIXELS, DIGITS)) < 0.1
    assert_allclose(model.partial_fit(PIXELS[:9], [None] * 9).predict_proba(PIXELS).sum(axis=1), 1)


def test_scores_and_searches_pass_over_the_gaps():
    model = halves().fit(PIXELS, FEW)
    assert model.score(PIXELS, FEW) == np.mean(model.predict(PIXELS[KNOWN]) == FEW[KNOWN])
    folds = KFold(2, shuffle=True, random_state=0)
    assert GridSearchCV(halves(), {"C": [0.1, 1]}, cv=folds).fit(PIXELS, FEW).best_score_ > 0.5
    (said,) = grid_predictions(halves(), [{}], PIXELS, FEW, PIXELS)
    assert_array_equal(said, model.predict(PIXELS))


@pytest.mark.parametrize(
    ("model", "y", "cause"),
    [
        (halves(), FEW * np.nan, "every row"),
        (PassiveAggressive(), FEW, "no label in row"),
        (halves(agreement=-1), FEW, "agreement"),
        (halves(unlabelled_epochs="all"), FEW, "unlabelled_epochs"),
        (halves(class_weight=dict.fromkeys(range(10), 0)), FEW, "weight of zero"),
    ],
)
def test_refusals(model, y, cause):
    with pytest.raises(ValueError, match=cause):
        model.fit(PIXELS, y)
    assert not hasattr(model, "classes_")


def test_a_stream_may_begin_with_unlabelled_rows():
    model = halves().partial_fit(PIXELS, [None] * len(PIXELS), classes=range(10))
    assert not model.coef_.any() and model.partial_fit(PIXELS, DIGITS).score(PIXELS, DIGITS) > 0.8


def test_the_estimate_is_macro_f1_when_the_shares_are_right():
    y = np.arange(300) % 3
    said = np.array([y, np.where(np.random.default_rng(0).random(300) < 0.3, 0, y)])
    expected = [f1_score(y, each, average="macro") for each in said]
    assert_allclose(held_out.estimated_f1(y, said, said), expected)


def test_a_lone_label_is_never_held_out():
    labels = np.array([0, 1, 1, -1, 2, 2, 2])
    folds = [*held_out.folds(labels, np.flatnonzero(labels >= 0), seed=0)]
    assert sorted(np.concatenate([test for _, test in folds])) == [1, 2, 4, 5, 6]
    assert all(set(labels[train]) == {0, 1, 2} for train, _ in folds)


def test_column_scales_by_hand():
    X = np.array([[2.0, 1, 1], [2, 1, 0]])  # sums of squares 8, 2 and 1, with the mean 11/3
    scales = column_scales(X, np.ones(3))
    assert scales[0] / scales[1] == pytest.approx((2 + 220 / 3) / (8 + 220 / 3))
    assert scales[2] == 0 and np.sum((X * scales) ** 2) == pytest.approx(11)
