"""Two ways to take ADMM's step on the losses: for each pair, towards the (w, b) that minimises

    Σ cost · hinge + σ/2 ‖w − centre‖².

Neither solves this exactly. Each keeps its multipliers α, and improves on its last answer.
Each picks its own σ from the penalty's mean curvature. The constants here affect speed alone.
"""

from typing import Any

import numpy as np
from sklearn.utils.extmath import row_norms

from marginbook.mdc import loops
from marginbook.mdc.newton import dense
from marginbook.mdc.pairs import Pairs

RELAXATION = 1.6
_ROWS_AT_ONCE = 2_500  # so that their scaled copy stays in the processor's cache


class LeastSquares:
    """For few features: one weighted least-squares fit a pair.

    The margins are split off as variables z, each with an ADMM weight of its own. As in an
    interior-point method, the weight is large for a row on the margin and small for a row far
    from it, and the contrast grows as the pair converges. Equal weights take several times longer.
    """

    def __init__(
        self, X: Any, pairs: Pairs, W: np.ndarray, b: np.ndarray, alpha: np.ndarray, gap: float
    ) -> None:
        self.A = np.ones((pairs.n, X.shape[1] + 1))
        self.A[:, :-1] = dense(X)
        self.products = None  # for a small A: each row's a aᵀ, as its upper triangle
        if self.A.size * self.A.shape[1] < 1_000_000:
            i, j = np.triu_indices(self.A.shape[1])
            self.products = self.A[:, i] * self.A[:, j], i, j
        self.pairs, self.alpha, self.b = pairs, alpha.copy(), b
        self.theta = np.column_stack([W, b])
        self.scores = pairs.scores(self.A, self.theta)
        self.z = pairs.signs * self.scores
        # How far from a bound an α, or from 1 a margin, must be before the weights take notice.
        self.blur = np.full(pairs.m, np.sqrt(max(gap, 0) / pairs.totals.sum()))
        self.weights = np.empty(0)

    def prepare(self, curvature: float) -> None:
        """Choose σ and the weights for the next few steps, and invert the normal equations."""
        pairs, alpha = self.pairs, self.alpha
        slack = 1 - pairs.signs * self.scores
        error = (
            np.abs(pairs.sums(pairs.costs * np.maximum(slack, 0) - alpha * slack)) / pairs.totals
        )
        self.blur = np.maximum(0.3 * np.sqrt(error), self.blur / 4).clip(1e-7, 1)
        blur = self.blur.repeat(pairs.sizes)
        weights = 0.3 * (pairs.room(alpha) + blur * pairs.costs) / (np.abs(1 - self.z) + blur)
        if self.weights.size:  # a quarter of the old logarithm damps oscillation
            weights *= np.sqrt(np.sqrt(self.weights / weights))
        self.weights, self.sigma = weights, 1.5 * curvature
        self.inverses, self.jitter = self._invert(weights)
        self.targets = weights * self.z + alpha

    def step(self, centre: np.ndarray) -> np.ndarray:
        pairs = self.pairs
        right = pairs.combine(self.A, self.targets) + self.jitter * self.theta
        right[:, :-1] += self.sigma * centre
        self.theta = (self.inverses @ right[:, :, None])[:, :, 0]
        self.scores, self.b = pairs.scores(self.A, self.theta), self.theta[:, -1]
        state = self.weights, self.z, self.alpha, self.targets
        loops.update_margins(self.scores, pairs.signed_costs, *state, RELAXATION)
        return self.theta[:, :-1]

    def polished(self, V: np.ndarray) -> np.ndarray:
        """α, with those strictly inside their bounds moved so that Σ α y x is nearer to V.

        Large features magnify the last errors in α, which would spoil the bound that it gives.
        """
        pairs, alpha = self.pairs, self.alpha
        room = 100 * pairs.room(alpha)
        miss = np.column_stack([V, np.zeros(pairs.m)]) - pairs.combine(self.A, alpha)
        move = (self._invert(room)[0] @ miss[:, :, None])[:, :, 0]
        return np.clip(alpha + room * pairs.signs * pairs.scores(self.A, move), 0, pairs.costs)

    def _invert(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each pair's (Σ weight · a aᵀ + σI)⁻¹, and the jitter added to keep it invertible."""
        pairs, width = self.pairs, self.A.shape[1]
        normal = np.zeros((pairs.m, width, width))
        if self.products:
            products, i, j = self.products
            normal[:, i, j] = normal[:, j, i] = pairs.combine(products, weights * pairs.signs)
        else:
            roots, room = np.sqrt(weights), np.empty((_ROWS_AT_ONCE, width))
            for matrix, part in zip(normal, pairs.slices, strict=True):
                for first in range(part.start, part.stop, _ROWS_AT_ONCE):
                    some = slice(first, min(first + _ROWS_AT_ONCE, part.stop))
                    B = room[: loops.scale_rows(self.A, pairs.rows[some], roots[some], room)]
                    matrix += B.T @ B
        diagonal = np.einsum("ijj->ij", normal)
        jitter = 1e-13 * diagonal
        jitter[:, -1] += 1e-12 * pairs.totals / pairs.sizes  # b has no σ to help it
        diagonal += jitter
        diagonal[:, :-1] += self.sigma
        for block in np.array_split(normal, 1 + normal.size * width // 10**9):  # for Ctrl-C
            block[:] = np.linalg.inv(block)
        return normal, jitter


class Sweeps:
    """For many features: dual coordinate ascent, which forms no matrix.

    The subclasses differ in their order alone. It is drawn over all entries, idle ones too, or a
    rounding error that woke one would change every later draw, and results would vary by machine.
    """

    def __init__(self, X: Any, pairs: Pairs, b: np.ndarray, alpha: np.ndarray) -> None:
        self.X, self.pairs, self.alpha, self.b = X, pairs, alpha.copy(), b.copy()
        self.norms = row_norms(X, squared=True)
        self.rng, self.rounds = np.random.default_rng(0), 0

    def prepare(self, curvature: float) -> None:
        """Choose σ for the next few steps, and wake every entry."""
        size = float(self.norms.mean() * np.mean(self.pairs.costs))
        # A sweep moves α by about σ / ‖x‖², so σ must not follow small lambdas all the way down.
        self.sigma = 2.5 * max(curvature, np.sqrt(0.02 * size * curvature))
        self.bias = float((0.1 * size + 0.2 * self.sigma) / np.mean(self.pairs.costs))
        self.pull = self.pairs.combine(self.X, self.alpha) / self.sigma
        self.busy = np.ones(len(self.alpha), dtype=bool)
        self.b_when_woken, self.rounds = self.b.copy(), self.rounds + 1

    def step(self, centre: np.ndarray) -> np.ndarray:
        pairs, W = self.pairs, centre + self.pull
        # The intercept is pulled towards its last value, not towards 0, so Σ α y tends to 0.
        self.b += self.bias / self.sigma * pairs.sums(self.alpha * pairs.signs)
        for i in np.flatnonzero(np.abs(self.b - self.b_when_woken) > 0.15):  # its margins moved
            self.busy[pairs.slices[i]], self.b_when_woken[i] = True, self.b[i]
        self._sweep(W, min(2 + self.rounds // 8, 8))  # a hard problem needs exacter steps
        np.subtract(W, centre, out=self.pull)
        return W

    def _sweep(self, W: np.ndarray, times: int) -> None:
        raise NotImplementedError


class SparseSweeps(Sweeps):
    """A pair at a time, so that its long w stays in the processor's cache."""

    def __init__(self, X: Any, pairs: Pairs, b: np.ndarray, alpha: np.ndarray) -> None:
        super().__init__(X, pairs, b, alpha)
        # Unsigned indices spare the loop its test for negative ones.
        data = np.require(X.data, requirements=["C", "W"])  # or numba would compile again
        self.arrays = data, X.indices.astype(np.uint32), X.indptr.astype(np.intp)

    def _sweep(self, W: np.ndarray, times: int) -> None:
        fixed = *self.arrays, self.norms, self.pairs.rows, self.pairs.signed_costs
        for i, part in enumerate(self.pairs.slices):
            order = np.arange(part.start, part.stop)
            for _ in range(times):
                self.rng.shuffle(order)
                self.b[i] = loops.sweep_pair(
                    *fixed, order, self.busy, self.alpha, W[i], self.b[i], self.sigma, self.bias
                )


class DenseSweeps(Sweeps):
    """A row at a time, so that it is fetched from memory once for all its pairs."""

    def __init__(self, X: Any, pairs: Pairs, b: np.ndarray, alpha: np.ndarray) -> None:
        super().__init__(X, pairs, b, alpha)
        self.by_row = np.argsort(pairs.rows, kind="stable")
        self.starts = np.searchsorted(pairs.rows[self.by_row], np.arange(pairs.n + 1))
        self.owners = np.arange(pairs.m).repeat(pairs.sizes)[self.by_row]
        self.costs = pairs.signed_costs[self.by_row]

    def _sweep(self, W: np.ndarray, times: int) -> None:
        fixed = self.X, self.norms, self.starts, self.owners, self.costs
        # In the order of pairs, each of a row's entries would be a fetch from memory of its own.
        busy, alpha = self.busy[self.by_row], self.alpha[self.by_row]
        n_calls = 1 + len(alpha) * W.shape[1] // 10**9  # for Ctrl-C
        for _ in range(times):
            for order in np.array_split(self.rng.permutation(self.pairs.n), n_calls):
                loops.sweep_rows(*fixed, order, busy, alpha, W, self.b, self.sigma, self.bias)
        self.busy[self.by_row], self.alpha[self.by_row] = busy, alpha
