"""The alternating direction method of multipliers, in its over-relaxed form.

It minimises losses(W) + Ω(Z) subject to W = Z. V is the multiplier of that constraint, and σ is the
weight of the augmented Lagrangian's quadratic term. The constants here affect speed alone.
"""

from typing import Any, Protocol

import numpy as np

from marginbook.mdc.solvers.problem import Dual, Primal, Problem, Solution

RELAXATION = 1.6


class LossStep(Protocol):
    """ADMM's step on the losses: for each pair, towards the (w, b) that minimises

        Σ cost · hinge + σ/2 ‖w − centre‖².

    It need not be exact. It keeps its multipliers α, and improves on its last answer.
    """

    b: Any  # the intercepts
    sigma: float
    n_steps: int  # in this round. ADMM is sure to converge only with a fixed σ, so late ones grow.

    def prepare(self, curvature: float) -> None:
        """Begin a round: choose `sigma` from the penalty's mean curvature, and `n_steps`."""

    def step(self, centre: np.ndarray) -> np.ndarray:
        """The next W."""

    def multipliers(self, V: np.ndarray) -> list[np.ndarray]:
        """The candidates for α at the end of a round."""


class ADMM:
    """The iterates Z and V, and the `best` primal and dual points so far."""

    def __init__(self, problem: Problem, start: Solution) -> None:
        self.problem, self.best, self.n_rounds, self.sigma_scale = problem, start, 0, 1.0
        penalty = problem.penalty
        self.curvature = penalty.lambda1 + penalty.lambda2 * max(min(start.W.shape) / 2, 1)

    def restart(self) -> None:
        """Set Z and V from the best points. A new `LossStep` begins with this."""
        self.Z, self.V = self.best.W, self.problem.pairs.combine(self.problem.X, self.best.alpha)

    def round(self, losses: LossStep) -> Solution:
        """Take several steps at one σ, and return the best points so far."""
        penalty, Z, V = self.problem.penalty, self.Z, self.V
        if Z.any():  # V is the penalty's gradient at Z
            least = penalty.lambda1 + penalty.lambda2
            ratio = float(np.linalg.norm(V) / np.linalg.norm(Z))
            self.curvature = min(max(ratio, least), least * len(Z))
        losses.prepare(self.sigma_scale * self.curvature)
        sigma = losses.sigma

        for _ in range(losses.n_steps):
            W = losses.step(Z - V / sigma)
            V += sigma * (Z + RELAXATION * (W - Z))
            Z, Z_before = penalty.shrink(V, sigma), Z
            V -= sigma * Z

        if self.n_rounds >= 6:  # residual balancing: σ grows while the primal residual is larger
            primal, dual = np.linalg.norm(W - Z), np.linalg.norm(Z - Z_before)
            factor = 2 if primal > 2 * dual else 0.5 if primal < dual / 2 else 1
            self.sigma_scale = min(max(self.sigma_scale * factor, 0.25), 1024)
        # With a weak penalty, W can have a lower objective than Z.
        self._keep_best([Z, W] if self.n_rounds >= 4 else [Z], losses.b, losses.multipliers(V))
        self.Z, self.n_rounds = Z, self.n_rounds + 1
        return self.best

    def _keep_best(self, Ws: list, b: np.ndarray, alphas: list) -> None:
        """Update `best` with any candidate that has a lower objective or a higher bound."""
        primals = [Primal(*self.best[:3]), *(self.problem.primal(W, b) for W in Ws)]
        duals = [Dual(*self.best[3:]), *map(self.problem.dual, alphas)]
        primal, dual = min(primals, key=lambda p: p.objective), max(duals, key=lambda d: d.bound)
        self.best = Solution(*primal, *dual)
