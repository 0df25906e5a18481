"""ADMM's step on the losses for few features: one weighted least-squares fit for each pair.

The margins are split off as variables z, each with an ADMM weight of its own. As in an
interior-point method, the weight is large for a row on the margin and small for a row far from it,
and the contrast grows as the pair converges. Equal weights take several times longer.
"""

from math import copysign
from typing import Any

import numpy as np

from marginbook.mdc.matrices import Array, dense, loop
from marginbook.mdc.pairs import Pairs
from marginbook.mdc.solvers.admm import RELAXATION
from marginbook.mdc.solvers.problem import Solution

_ROWS_AT_ONCE = 2_500  # so that their scaled copy stays in the processor's cache


class LeastSquares:
    """A `LossStep` on the rows a = (x, 1) of A, whose unknowns are θ = (w, b)."""

    def __init__(self, X: Any, pairs: Pairs, start: Solution) -> None:
        self.A = np.ones((pairs.n, X.shape[1] + 1))
        self.A[:, :-1] = dense(X)
        self.products = None  # for a small A: each row's a aᵀ, as its upper triangle
        if self.A.size * self.A.shape[1] < 1_000_000:
            i, j = np.triu_indices(self.A.shape[1])
            self.products = self.A[:, i] * self.A[:, j], i, j
        self.pairs, self.alpha, self.b = pairs, start.alpha.copy(), start.b
        self.theta = np.column_stack([start.W, start.b])
        self.scores = pairs.scores(self.A, self.theta)
        self.z = pairs.signs * self.scores
        # Added to each α's distance from its bounds and each margin's from 1, to even the weights.
        gap = max(start.objective - start.bound, 0)
        self.smoothing = np.full(pairs.m, np.sqrt(gap / pairs.totals.sum()))
        self.weights, self.n_rounds = np.empty(0), 0

    def prepare(self, curvature: float) -> None:
        """Choose σ and the weights for the next few steps, and invert the normal equations."""
        pairs, alpha = self.pairs, self.alpha
        slack = 1 - pairs.signs * self.scores
        error = (
            np.abs(pairs.sums(pairs.costs * np.maximum(slack, 0) - alpha * slack)) / pairs.totals
        )
        self.smoothing = np.maximum(0.3 * np.sqrt(error), self.smoothing / 4).clip(1e-7, 1)
        smoothing = self.smoothing.repeat(pairs.sizes)
        weights = (
            0.3 * (pairs.room(alpha) + smoothing * pairs.costs) / (np.abs(1 - self.z) + smoothing)
        )
        if self.weights.size:  # a quarter of the old logarithm damps oscillation
            weights *= np.sqrt(np.sqrt(self.weights / weights))
        self.weights, self.sigma = weights, 1.5 * curvature
        self.inverses, self.jitter = self._invert(weights)
        self.targets = weights * self.z + alpha
        self.n_steps = int(5 * 1.15 ** min(max(self.n_rounds - 8, 0), 20))
        self.n_rounds += 1

    def step(self, centre: np.ndarray) -> np.ndarray:
        """Solve the normal equations for θ, and then update the margins z and α."""
        pairs = self.pairs
        right = pairs.combine(self.A, self.targets) + self.jitter * self.theta
        right[:, :-1] += self.sigma * centre
        self.theta = (self.inverses @ right[:, :, None])[:, :, 0]
        self.scores, self.b = pairs.scores(self.A, self.theta), self.theta[:, -1]
        state = self.weights, self.z, self.alpha, self.targets
        _update_margins(self.scores, pairs.signed_costs, *state, RELAXATION)
        return self.theta[:, :-1]

    def multipliers(self, V: np.ndarray) -> list[np.ndarray]:
        """α, and in late rounds also a polished α."""
        return [self.alpha, self._polished(V)] if self.n_rounds > 6 else [self.alpha]

    def _polished(self, V: np.ndarray) -> np.ndarray:
        """α, with those strictly inside their bounds moved so that Σ α y x is nearer to V.

        A weak penalty magnifies the last errors in α, which would spoil the bound that it gives.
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
            roots, buffer = np.sqrt(weights), np.empty((_ROWS_AT_ONCE, width))
            for matrix, part in zip(normal, pairs.slices, strict=True):
                for first in range(part.start, part.stop, _ROWS_AT_ONCE):
                    some = slice(first, min(first + _ROWS_AT_ONCE, part.stop))
                    B = buffer[: _scale_rows(self.A, pairs.rows[some], roots[some], buffer)]
                    matrix += B.T @ B
        diagonal = np.einsum("ijj->ij", normal)
        jitter = 1e-13 * diagonal
        jitter[:, -1] += 1e-12 * pairs.totals / pairs.sizes  # σ does not regularise b
        diagonal += jitter
        diagonal[:, :-1] += self.sigma
        for block in np.array_split(normal, 1 + normal.size * width // 10**9):  # lets Ctrl-C in
            block[:] = np.linalg.inv(block)
        return normal, jitter


@loop
def _scale_rows(A: Array, rows: Array, roots: Array, B: Array) -> int:
    """Fill B with these rows of A times their roots, leaving out zeros. Returns how many."""
    count = 0
    for k in range(len(rows)):
        if roots[k] > 0:
            root, a, out = roots[k], A[rows[k]], B[count]
            for j in range(len(a)):
                out[j] = root * a[j]
            count += 1
    return count


@loop
def _update_margins(
    scores: Array,
    costs: Array,
    weights: Array,
    z: Array,
    alpha: Array,
    targets: Array,
    relaxation: float,
) -> None:
    """ADMM's proximal step on each hinge. Updates z, alpha and the least-squares targets.

    `costs` are the `Pairs.signed_costs`.
    """
    for k in range(len(z)):
        margin = relaxation * copysign(1.0, costs[k]) * scores[k] + (1 - relaxation) * z[k]
        new = min(max(alpha[k] + weights[k] * (1 - margin), 0.0), abs(costs[k]))
        z[k] = margin + (new - alpha[k]) / weights[k]
        alpha[k] = new
        targets[k] = weights[k] * z[k] + new
