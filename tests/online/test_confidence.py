"""The confidence-weighted step, against cvxpy and the full matrix that it approximates."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

from marginbook import programs
from marginbook.online import confidence_step
from marginbook.online.confidence import TagWeights, pruned


@pytest.mark.parametrize("seed", range(30))
def test_the_step_is_cvxpys_and_the_variances_are_the_diagonal_of_the_posterior(seed):
    rng = np.random.default_rng(seed)
    w, x = rng.normal(size=6), rng.normal(size=6) * (rng.random(6) < 0.7)
    variances, y, r = rng.uniform(0.01, 1, 6), int(rng.choice([-1, 1])), 10 ** rng.uniform(-2, 1)
    moved, shrunk = confidence_step(w, variances, x, y, r)
    assert_allclose(moved, programs.confidence_weighted(w, variances, x, y, r, -1), atol=2e-6)
    precision = np.diag(1 / variances) + np.outer(x, x) / r * (y * (w @ x - 1) < 1)
    assert_allclose(shrunk, np.linalg.inv(precision).diagonal(), atol=1e-6)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([0], [1, 1], [1], 1, 1), "one length"),
        (([0], [-1], [1], 1, 1), "below 0"),
        (([0], [1], [np.nan], 1, 1), "finite"),
        (([0], [1], [1], 0, 1), "y must be"),
        (([0], [1], [1], 1, 0), "r must be"),
    ],
)
def test_a_bad_step_is_refused(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        confidence_step(*arguments)


@pytest.fixture
def learned():
    """Twenty tags in three blocks, after forty rows."""
    rng = np.random.default_rng(0)
    X, has_tag = rng.random((40, 12)) * (rng.random((40, 12)) < 0.4), rng.random((40, 20)) < 0.3
    weights = TagWeights(12).widened(3).widened(9).widened(20)
    return X, has_tag, weights, weights.learn(sp.csr_matrix(X), has_tag, np.full(40, 0.5))


def test_each_tag_learns_as_if_it_were_alone(learned):
    X, has_tag, weights, scores = learned
    for tag in (0, 8, 19):
        w, variances = np.zeros(12), np.ones(12)
        for x, has, score in zip(X, has_tag[:, tag], scores[:, tag], strict=True):
            assert score == pytest.approx(w @ x - 1, abs=1e-5)
            w, variances = confidence_step(w, variances, x, 1 if has else -1, 0.5)
        assert_array_equal(weights[:][:, tag], w)


def test_new_tags_move_no_old_weights(learned):
    weights = learned[2]
    wide = weights.widened(100)
    assert all(old is new for old, new in zip(weights.blocks, wide.blocks, strict=False))
    assert_array_equal(wide[:], np.pad(weights[:], [(0, 0), (0, 80)]))


def test_pruning_keeps_the_weights_of_most_worth():
    rng = np.random.default_rng(0)
    weights = TagWeights(2**18).widened(20)  # which is pruned in three parts
    weights.blocks[0][:, 0] = rng.standard_normal((2**18, 20), np.float32)
    worth = rng.random(2**18)
    merit = np.abs(weights[:]) * worth[:, None]
    expected = weights[:] * (merit >= np.partition(merit, -500, axis=None)[-500])
    assert_array_equal(pruned(weights, worth, 500).toarray(), expected)
    assert_array_equal(pruned(pruned(weights, worth, 900), worth, 500).toarray(), expected)
