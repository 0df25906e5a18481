"""ADMM's step on the losses for raw columns and hard problems: a primal-dual interior point.

A round takes one Newton step along each pair's central path, and ADMM couples the pairs' steps.
Newton's method does not feel a column's scale. It takes more rounds than the other steps.
"""

from typing import Any

import numpy as np

from marginbook.mdc.matrices import dense, large_columns
from marginbook.mdc.newton import System
from marginbook.mdc.pairs import Pairs


class InteriorPoint:
    """Keeps α, cost − α, and each margin's surplus and shortfall positive: its `state`.

    α · surplus and (cost − α) · shortfall are led towards 0 together: each is aimed at μ.
    """

    def __init__(self, X: Any, pairs: Pairs, system: type[System]) -> None:
        self.X, self.pairs, self.system = X, pairs, system(X, pairs)
        self.theta = np.zeros((pairs.m, X.shape[1] + 1))
        # An outlier's margin will be as far out as it is. A surplus can fall fast, but not rise.
        columns = np.abs(dense(X[:, large_columns(X)])).T
        reach = max((c.max() / max(np.median(c[c > 0]), 1) for c in columns), default=1.0)
        self.mu = np.full(pairs.m, 0.1 * reach * (top_cost := np.max(pairs.costs)))
        self.n_rounds = 0
        self.state = np.empty((4, len(pairs.rows)))
        self.state[:2] = np.maximum(pairs.costs, 1e-100 * top_cost) / 2
        self.state[2:] = reach * top_cost / (2 * self.state[:2])

    def prepare(self, curvature: float) -> None:
        """Choose σ, and set up the Newton systems."""
        pairs, (alpha, rest, surplus, shortfall) = self.pairs, self.state
        self.n_steps = int(15 * 1.15 ** min(max(self.n_rounds - 30, 0), 15))
        self.n_rounds += 1
        self.sigma, self.aim = 1.5 * curvature, self.mu.repeat(pairs.sizes)
        scores = pairs.scores(self.X, self.theta[:, :-1]) + self.theta[:, -1].repeat(pairs.sizes)
        weights = 1 / (surplus / alpha + shortfall / rest)
        self.residual = weights * (1 - pairs.signs * scores + self.aim / alpha - self.aim / rest)
        predicted = alpha + self.residual
        self.fixed_rhs = np.c_[
            pairs.combine(self.X, predicted), pairs.sums(predicted * pairs.signs)
        ]
        self.system.factorise(weights, self.sigma)

    def step(self, centre: np.ndarray) -> np.ndarray:
        """The W of a full Newton step."""
        self.rhs = self.fixed_rhs.copy()
        self.rhs[:, :-1] += self.sigma * (centre - self.theta[:, :-1])
        return (self.theta + self.system.move(self.rhs))[:, :-1]

    def finish(self, W: np.ndarray, V: np.ndarray, gap: float) -> tuple[np.ndarray, list]:
        """Take as much of the last step as keeps the state positive, and lower μ."""
        pairs, state = self.pairs, self.state
        move, duals = self.system.solve(self.rhs)
        change = np.outer([1, -1, 1, -1], self.residual - pairs.signs * duals)
        change[2:] = (self.aim - state[2:] * change[2:]) / state[:2] - state[2:]
        fall = np.maximum.reduceat((-change / state).max(axis=0), pairs.bounds[:-1])
        length = 0.99 / np.maximum(fall, 0.99)
        state += length.repeat(pairs.sizes) * change
        self.theta = self.theta + length[:, None] * move
        mu = pairs.sums((state[:2] * state[2:]).mean(axis=0)) / pairs.sizes
        # If μ ran ahead of the coupling, rows would be stuck on the wrong side of their margins.
        least_mu = 0.005 * gap / len(pairs.rows)
        self.mu = np.maximum(mu * np.maximum((1 - length) ** 2, 0.1), least_mu)
        self.b = self.theta[:, -1]
        return self.theta[:, :-1], [np.minimum(state[0], pairs.costs)]
