"""MultiViewPA(adapt=True), against plain NumPy, cvxpy and values worked by hand."""

import pickle

import joblib
import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, log_softmax, softmax
from sklearn.base import clone
from sklearn.model_selection import cross_val_score

from marginbook import MultiViewPA, programs
from marginbook.online import base
from marginbook.online.loops import training
from marginbook.online.loops.trust import TRUST


def stream(n_classes=3, n_views=3, n=300):
    """Synthetic views of three columns each. The last says nothing, and some are absent."""
    rng = np.random.default_rng(0)
    y = rng.integers(n_classes, size=n)
    X = rng.normal(size=(n_classes, 3 * n_views))[y] + rng.normal(size=(n, 3 * n_views))
    X[:, -3:] = rng.normal(size=(n, 3))
    return X * (rng.random((n, n_views)) > 0.1).repeat(3, axis=1), y


def adaptive(n_views=3, **settings):
    return MultiViewPA([3] * n_views, adapt=True, shuffle=False, **settings)


def test_by_hand():
    # Round 1 gives w = (1, 1). In round 2 the views score +1/2 and -1/2, and the first is right.
    model = MultiViewPA([1, 1], C=10, adapt=True).partial_fit([[1, 1]], [1], classes=[0, 1])
    assert model.trust_.tolist() == [2, 2]
    assert_allclose(model.predict_proba([[1, 0]]), [[expit(-1), expit(1)]])
    assert_allclose(model.partial_fit([[1, -1]], [1]).trust_, [4, 0.01])


@pytest.mark.parametrize("average", [False, True])
@pytest.mark.parametrize(("n_classes", "n_views"), [(2, 2), (2, 3), (4, 2), (4, 3)])
def test_follows_the_rule_written_out(n_classes, n_views, average):
    (X, y), costs = stream(n_classes, n_views, 80), np.linspace(0.5, 2, 80)
    settings = {"average": average, "fit_intercept": True, "eta": softmax(range(n_views))}
    model = adaptive(n_views, trace=True, **settings).fit(X, y, costs)
    plain = MultiViewPA([3] * n_views, zeta=None, **settings)
    trust, squares = np.full(n_views, float(n_views)), np.zeros(n_views)
    plain.partial_fit(X[:1], y[:1], range(n_classes), costs[:1])
    traced_trust, predicted = model.trace_.filter(like="trust").values, model.trace_["predicted"]
    for t in range(1, len(y)):
        constants = plain._model.mean_weights(slice(X.shape[1], None))
        scores = (X[t] * plain.coef_).T.reshape(n_views, 3, -1).sum(axis=1) + constants
        scores = settings["eta"][:, None] * np.pad(scores, [(0, 0), (int(n_classes == 2), 0)])
        assert_allclose(model.trace_scores_[t], scores, atol=1e-12)
        assert_allclose(traced_trust[t], trust)
        assert predicted[t] == (trust @ scores).argmax()
        gain = costs[t] * (scores[:, y[t]] - scores @ softmax(trust @ scores))
        squares += gain**2
        trust = (trust + n_views * gain / np.sqrt(squares).clip(1e-300)).clip(*TRUST)
        plain.partial_fit(X[t : t + 1], y[t : t + 1], sample_weight=costs[t : t + 1])
    assert_allclose(model.trust_, trust)
    assert_array_equal(model.coef_, plain.coef_)  # the step ignores the trust, and ζ is ignored
    assert_array_equal(model.view_weights_, settings["eta"])


@pytest.mark.parametrize("n_classes", [2, 4])
def test_a_prediction_is_the_one_that_the_next_round_learns_from(n_classes):
    X, y = stream(n_classes, n=6000)  # long enough for the trust's own softmax
    model = adaptive(trace=True, fit_intercept=True).fit(X[:-1], y[:-1])
    said, label, trust = model.predict_proba(X[-1:])[0], model.predict(X[-1:]), model.trust_
    assert_allclose(said, softmax(trust @ model.partial_fit(X[-1:], y[-1:]).trace_scores_[-1]))
    assert label == said.argmax() == model.trace_["predicted"].iloc[-1]


def test_the_regret_against_cvxpys_best_trust_is_within_its_bound():
    X, y = stream()
    model = adaptive(trace=True).fit(X, y)
    scores, trust = model.trace_scores_, model.trace_.filter(like="trust").to_numpy()
    logs = log_softmax(np.einsum("tv,tvk->tk", trust, scores), axis=1)
    best, least = programs.best_trust(scores, y, *TRUST)
    assert least == pytest.approx(-log_softmax(best @ scores, axis=1)[range(300), y].sum())
    gains = scores[range(300), :, y] - np.einsum("tvk,tk->tv", scores, np.exp(logs))
    bound = (np.abs(trust - best).max(axis=0) ** 2 / 6 + 3) @ np.linalg.norm(gains, axis=0)
    assert -logs[range(300), y].sum() - least <= bound


def test_trust_leaves_a_spoiled_view_and_comes_back():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=3000)
    X = (2 * y[:, None] - 1) * 0.15 + rng.normal(size=(3000, 200))
    X[1000:2000, :100] = rng.normal(size=(1000, 100))
    trace = MultiViewPA([100, 100], adapt=True, shuffle=False, trace=True).fit(X, y).trace_
    share = trace["trust"] / (trace["trust"] + trace["trust_1"])
    assert share[1100:1500].mean() < 0.25 < 0.35 < min(share[800:1000].mean(), share[2800:].mean())


@pytest.mark.parametrize("size", [1, 7, 300])
def test_any_chunking_of_any_form_gives_the_same_trust(size):
    X, y = stream()
    whole, pieces = adaptive().fit(X, y), adaptive()
    for start in range(0, len(y), size):
        pieces.partial_fit(
            sp.csr_matrix(X[start : start + size]), y[start : start + size], [0, 1, 2]
        )
    assert_allclose(pieces.trust_, whole.trust_)


def test_only_the_first_pass_earns_trust():
    X, y = stream()
    once, thrice = adaptive().fit(X, y), adaptive(n_epochs=3).fit(X, y)
    assert_array_equal(thrice.trust_, once.trust_)
    assert (thrice.partial_fit(X, y).trust_ != once.trust_).any()


def test_probabilities_are_offered_only_with_adapt():
    X, y = stream()
    plain = MultiViewPA([3, 3, 3]).fit(X, y)
    assert not any(hasattr(plain, name) for name in ("predict_proba", "trust_", "trace_scores_"))
    assert cross_val_score(adaptive(), X, y, scoring="neg_log_loss").mean() > -np.log(3)
    with pytest.raises(ValueError, match="fitted without adapt"):
        plain.set_params(adapt=True).predict_proba(X)
    with pytest.raises(ValueError, match="adapt, average and fit_intercept cannot change"):
        plain.partial_fit(sp.csr_matrix(X[:1]), y[:1])
    with pytest.raises(ValueError, match="adapt must be one of"):
        MultiViewPA([3, 3, 3], adapt="yes").fit(X, y)


def test_huge_values_leave_the_probabilities_finite():
    X, y = stream()
    X[100] *= 1e49
    model = adaptive().fit(X, y)
    assert_allclose(model.predict_proba(X).sum(axis=1), 1)


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_an_interrupt_leaves_the_trust_as_it_was(monkeypatch, method):
    X, y = stream()
    model, train, calls = adaptive().fit(X, y), training.train, iter([True, True, False])
    before = pickle.dumps(model)

    def interrupted(*arguments):
        if not next(calls):
            raise KeyboardInterrupt
        return train(*arguments)

    monkeypatch.setattr(base, "_WORK_PER_CALL", 1000)
    monkeypatch.setattr(training, "train", interrupted)
    with pytest.raises(KeyboardInterrupt):
        getattr(model, method)(X[::-1], y[::-1])
    assert pickle.dumps(model) == before


@pytest.mark.parametrize("mmap_mode", [None, "r"])
def test_a_saved_model_goes_on_where_it_stopped(tmp_path, mmap_mode):
    X, y = stream()
    model = adaptive(average=True).fit(X[:200], y[:200])
    joblib.dump(model, tmp_path / "model")
    resumed = joblib.load(tmp_path / "model", mmap_mode).partial_fit(X[200:], y[200:])
    assert_allclose(resumed.decision_function(X), clone(model).fit(X, y).decision_function(X))
    assert_allclose(resumed.predict_proba(X), model.partial_fit(X[200:], y[200:]).predict_proba(X))
