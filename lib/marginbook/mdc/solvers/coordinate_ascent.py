"""ADMM's step on the losses for many features: dual coordinate ascent, which forms no matrix.

As in liblinear, each α in turn is set to its best value while W follows, the intercept is a
constant feature, and entries that rest at a bound leave the active set. In the loops, `costs` are
the `Pairs.signed_costs`.
"""

from math import copysign
from typing import Any

import numpy as np
from sklearn.utils.extmath import row_norms

from marginbook.mdc.matrices import Array, loop
from marginbook.mdc.pairs import Pairs
from marginbook.mdc.solvers.problem import Solution


class CoordinateAscent:
    """A `LossStep` that sweeps the active entries. The subclasses differ only in their order.

    The order is drawn over all entries, active or not. Otherwise a rounding error that activated
    one would change every later draw, and results would vary by machine.
    """

    n_steps = 8

    def __init__(self, X: Any, pairs: Pairs, start: Solution) -> None:
        self.X, self.pairs, self.alpha, self.b = X, pairs, start.alpha.copy(), start.b.copy()
        self.norms = row_norms(X, squared=True)
        self.rng, self.n_rounds = np.random.default_rng(0), 0

    def prepare(self, curvature: float) -> None:
        """Choose σ for the next few steps, and make every entry active."""
        size = float(self.norms.mean() * np.mean(self.pairs.costs))
        # A sweep moves α by about σ / ‖x‖², so σ must not follow small lambdas all the way down.
        self.sigma = 2.5 * max(curvature, np.sqrt(0.02 * size * curvature))
        self.bias = float((0.1 * size + 0.2 * self.sigma) / np.mean(self.pairs.costs))
        self.offset = self.pairs.combine(self.X, self.alpha) / self.sigma  # W − centre
        self.active = np.ones(len(self.alpha), dtype=bool)
        self.b_checked, self.n_rounds = self.b.copy(), self.n_rounds + 1

    def step(self, centre: np.ndarray) -> np.ndarray:
        """Move W with the centre, and sweep a few times."""
        pairs, W = self.pairs, centre + self.offset
        # The intercept is pulled towards its last value, not towards 0, so Σ α y tends to 0.
        self.b += self.bias / self.sigma * pairs.sums(self.alpha * pairs.signs)
        for i in np.flatnonzero(np.abs(self.b - self.b_checked) > 0.15):  # b has moved
            self.active[pairs.slices[i]], self.b_checked[i] = True, self.b[i]
        self._sweep(W, min(2 + self.n_rounds // 8, 8))  # a hard problem needs exacter steps
        np.subtract(W, centre, out=self.offset)
        return W

    def multipliers(self, V: np.ndarray) -> list[np.ndarray]:
        """α alone."""
        return [self.alpha]

    def _sweep(self, W: np.ndarray, times: int) -> None:
        raise NotImplementedError


class SparseAscent(CoordinateAscent):
    """Sweeps a pair at a time, so that its long w stays in the cache."""

    def __init__(self, X: Any, pairs: Pairs, start: Solution) -> None:
        super().__init__(X, pairs, start)
        # Unsigned indices spare the loop its test for negative ones.
        data = np.require(X.data, requirements=["C", "W"])  # or numba would compile again
        self.arrays = data, X.indices.astype(np.uint32), X.indptr.astype(np.intp)

    def _sweep(self, W: np.ndarray, times: int) -> None:
        fixed = *self.arrays, self.norms, self.pairs.rows, self.pairs.signed_costs
        for i, part in enumerate(self.pairs.slices):
            order = np.arange(part.start, part.stop)
            for _ in range(times):
                self.rng.shuffle(order)
                self.b[i] = _sweep_pair(
                    *fixed, order, self.active, self.alpha, W[i], self.b[i], self.sigma, self.bias
                )


class DenseAscent(CoordinateAscent):
    """Sweeps a row at a time, so that it is read from memory once for all its pairs."""

    def __init__(self, X: Any, pairs: Pairs, start: Solution) -> None:
        super().__init__(X, pairs, start)
        self.by_row = np.argsort(pairs.rows, kind="stable")
        self.starts = np.searchsorted(pairs.rows[self.by_row], np.arange(pairs.n + 1))
        self.owners = np.arange(pairs.m).repeat(pairs.sizes)[self.by_row]
        self.costs = pairs.signed_costs[self.by_row]

    def _sweep(self, W: np.ndarray, times: int) -> None:
        fixed = self.X, self.norms, self.starts, self.owners, self.costs
        # In the order of pairs, each of a row's entries would be a fetch from memory of its own.
        active, alpha = self.active[self.by_row], self.alpha[self.by_row]
        n_calls = 1 + len(alpha) * W.shape[1] // 10**9  # lets Ctrl-C in
        for _ in range(times):
            for order in np.array_split(self.rng.permutation(self.pairs.n), n_calls):
                _sweep_rows(*fixed, order, active, alpha, W, self.b, self.sigma, self.bias)
        self.active[self.by_row], self.alpha[self.by_row] = active, alpha


@loop
def _ascend(
    k: int, score: float, norm: float, costs: Array, alpha: Array, sigma: float
) -> tuple[float, bool]:
    """Set α[k] to its best value, and return the multiple of the row that w gains.

    Also whether the entry stays active: one at a bound, well away from the margin, is not.
    """
    sign = copysign(1.0, costs[k])
    slack = 1 - sign * score
    newton_step = sigma * slack / norm
    new = min(max(alpha[k] + newton_step, 0.0), abs(costs[k]))
    change, alpha[k] = new - alpha[k], new
    has_moved = abs(change) > 1e-9 * abs(newton_step)  # less is rounding, left by a repeated row
    return change * sign / sigma, has_moved or abs(slack) < 0.3


@loop
def _sweep_pair(
    data: Array,
    indices: Array,
    indptr: Array,
    norms: Array,
    rows: Array,
    costs: Array,
    order: Array,
    active: Array,
    alpha: Array,
    w: Array,
    b: float,
    sigma: float,
    bias: float,
) -> float:
    """Dual coordinate ascent on the active entries in `order`, all of one pair. X is a CSR matrix.

    Updates active, alpha and w. Returns the new intercept, a feature whose square is `bias`.
    """
    for k in order:
        if active[k]:
            first, last = indptr[rows[k]], indptr[rows[k] + 1]
            x, columns, score = data[first:last], indices[first:last], b
            for j in range(len(x)):
                score += w[columns[j]] * x[j]
            step, active[k] = _ascend(k, score, norms[rows[k]] + bias, costs, alpha, sigma)
            if step != 0:
                b += step * bias
                for j in range(len(x)):
                    w[columns[j]] += step * x[j]
    return b


@loop
def _sweep_rows(
    X: Array,
    norms: Array,
    starts: Array,
    pairs: Array,
    costs: Array,
    order: Array,
    active: Array,
    alpha: Array,
    W: Array,
    b: Array,
    sigma: float,
    bias: float,
) -> None:
    """Dual coordinate ascent on the active entries of the rows in `order`. X is dense.

    The entries come row after row, those of row r from ``starts[r]``. Entry k is of ``pairs[k]``.
    Updates active, alpha, W and b.
    """
    for row in order:
        x = X[row]
        for k in range(starts[row], starts[row + 1]):
            i = pairs[k]
            if active[k]:
                w, score = W[i], b[i]
                for j in range(len(x)):
                    score += w[j] * x[j]
                step, active[k] = _ascend(k, score, norms[row] + bias, costs, alpha, sigma)
                if step != 0:
                    b[i] += step * bias
                    for j in range(len(x)):
                        w[j] += step * x[j]
