"""A large model gains classes in blocks, and learns just what a small one does."""

import pickle
import tracemalloc

import joblib
import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal

from marginbook.online import GrowingTwoViewPA, model
from marginbook.online.loops import training


def rows(n, width=300, seed=0):
    return sp.random_array((n, width), density=6 / width, format="csr", random_state=seed)


def grown(learner, first=0, last=30):
    """Batches and single rows, with classes that arrive out of order."""
    for i in range(first, last):
        labels = np.random.default_rng(i).integers(i + 2, size=1 if i % 3 else 5) * 7 % 31
        learner.partial_fit(rows(len(labels), seed=i), labels)
    return learner


@pytest.mark.parametrize("mmap_mode", [None, "r"])
@pytest.mark.parametrize("options", [False, True])
def test_blocks_give_the_bits_of_one_array(monkeypatch, tmp_path, options, mmap_mode):
    settings = {"average": options, "fit_intercept": options, "zeta": 20}
    plain = grown(GrowingTwoViewPA(150, **settings))
    monkeypatch.setattr(model, "_SMALL", 0)
    joblib.dump(grown(GrowingTwoViewPA(150, **settings), last=20), tmp_path / "model")
    blocked = grown(joblib.load(tmp_path / "model", mmap_mode=mmap_mode), first=20)
    assert len(blocked._model.weights.blocks) > 2
    for name in ("classes_", "coef_", "intercept_", "eta_", "n_rounds_"):
        assert_array_equal(getattr(blocked, name), getattr(plain, name))
    for n in (1, 200):
        assert_array_equal(blocked.decision_function(rows(n)), plain.decision_function(rows(n)))


@pytest.mark.parametrize("n_known", [100, 200])
def test_a_new_class_allocates_one_block_however_many_are_known(n_known):
    X = rows(n_known, width=50_000)
    learner = GrowingTwoViewPA(150, average=True).fit(X, np.arange(n_known))
    tracemalloc.start()
    learner.partial_fit(X[:1], [-1]).partial_fit(X[1:2], [-2])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert learner.classes_[:3].tolist() == [-2, -1, 0]
    assert peak < 2 * 12 * 50_000 * 8  # twelve columns of weights, and of sums


def test_an_interrupt_while_a_class_is_added_changes_nothing(monkeypatch):
    monkeypatch.setattr(model, "_SMALL", 0)
    learner, train = grown(GrowingTwoViewPA(150, average=True), last=10), training.train
    before = pickle.dumps(learner)

    def interrupted(*arguments):
        train(*arguments)
        raise KeyboardInterrupt

    monkeypatch.setattr(training, "train", interrupted)
    with pytest.raises(KeyboardInterrupt):
        learner.partial_fit(rows(2), [100, -5])
    assert pickle.dumps(learner) == before
