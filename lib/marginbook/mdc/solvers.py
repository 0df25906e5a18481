"""M3MDC's two solvers. W is (m, d) here: a row for each pair."""

import warnings
from collections.abc import Iterator
from itertools import count, islice
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from marginbook.mdc.hinge import (
    PATIENCE,
    RELAXATION,
    DenseSweeps,
    LeastSquares,
    SparseSweeps,
    Sweeps,
)
from marginbook.mdc.pairs import Pairs
from marginbook.mdc.penalties import Penalty, Quadratic, covariance

NARROW = 128  # up to this many features, least squares is always the quicker step
_MAX_NUMBERS = 60_000_000  # the most numbers that least squares may hold


class Primal(NamedTuple):
    """Hyperplanes with their objective."""

    W: np.ndarray
    b: np.ndarray
    objective: float


class Dual(NamedTuple):
    """Feasible multipliers with their dual objective."""

    alpha: np.ndarray
    bound: float


class Solution(NamedTuple):
    """A `Primal` and a `Dual`, side by side."""

    W: np.ndarray
    b: np.ndarray
    objective: float
    alpha: np.ndarray
    bound: float

    @property
    def gap(self) -> float:
        """The optimum lies between `bound` and `objective`. This is their relative distance."""
        return max(1 - self.bound / self.objective, 0.0) if self.objective else 0.0


class Problem(NamedTuple):
    """Minimise Σ hinge + Ω(W). The dual: maximise Σ α − Ω*(Σ α y x), 0 ≤ α ≤ 1, Σ α y = 0."""

    X: Any
    pairs: Pairs
    penalty: Penalty

    def primal(self, W: np.ndarray, b: np.ndarray | None = None) -> Primal:
        """W, b and their objective. If b is not given, it comes from the KKT conditions."""
        W, pairs = self.penalty.admit(W), self.pairs
        scores = pairs.scores(self.X, W)
        if b is None:
            b = np.array([_intercept(scores[part], pairs.signs[part]) for part in pairs.slices])
        losses = np.maximum(1 - pairs.signs * (scores + b.repeat(pairs.sizes)), 0)
        return Primal(W, b.copy(), float(losses.sum() + self.penalty.value(W)))

    def dual(self, alpha: np.ndarray) -> Dual:
        """A feasible point near to an α in the box, and its dual objective."""
        alpha = _balanced(self.pairs, alpha)
        conjugate = self.penalty.conjugate(self.pairs.combine(self.X, alpha))
        return Dual(alpha, float(alpha.sum() - conjugate))

    def solution(self, W: np.ndarray, alpha: np.ndarray) -> Solution:
        return Solution(*self.primal(W), *self.dual(alpha))


def _intercept(scores: np.ndarray, signs: np.ndarray) -> float:
    """The middle of the interval of b that the KKT conditions allow: a point, if any α is free.

    The loss has slope −(number of positive rows) far to the left, and gains 1 at each b that puts
    a row on the margin. So it is flat between two neighbouring order statistics.
    """
    k = np.count_nonzero(signs > 0)
    kinks = np.partition(signs - scores, k)
    return (kinks[:k].max() + kinks[k]) / 2


def _balanced(pairs: Pairs, alpha: np.ndarray) -> np.ndarray:
    """α with Σ α y = 0 in each pair. Free multipliers give way first, then the heavier class."""
    signs, room = pairs.signs, np.minimum(alpha, 1 - alpha)
    share = pairs.sums(alpha * signs) / np.maximum(pairs.sums(room), 1e-100)
    alpha = alpha - signs * room * share.clip(-1, 1).repeat(pairs.sizes)
    if np.abs(share).max() > 1:
        excess, total = pairs.sums(alpha * signs), pairs.sums(alpha)
        surplus = (2 * excess / np.maximum(total + np.abs(excess), 1e-100)).repeat(pairs.sizes)
        alpha *= 1 - (signs * surplus).clip(0, 1)
    return alpha


def _sweep_rounds(X: Any, pairs: Pairs) -> float:
    """How long to try coordinate ascent: until it has cost about what least squares would."""
    n, d = X.shape
    if pairs.m * d * d + sparse.issparse(X) * n * d > _MAX_NUMBERS:
        return np.inf
    work = d * d * n * (1 + 2 * d / pairs.sizes.mean())
    return 0 if d <= NARROW else min(work // (25 * max(X.size, 1)), 100)


def admm(problem: Problem, start: Solution) -> Iterator[Solution]:
    """Split W between the losses and the penalty. Yields the best points so far, once a round."""
    X, pairs, penalty = problem
    best, Z, boost = start, start.W, 1.0
    V = pairs.combine(X, start.alpha)  # the multiplier of the constraint W = Z
    softest = penalty.lambda1 + penalty.lambda2
    curvature = penalty.lambda1 + penalty.lambda2 * max(min(Z.shape) / 2, 1)
    switch = _sweep_rounds(X, pairs)
    hinge: Sweeps | LeastSquares
    if switch:
        sweeps = SparseSweeps if sparse.issparse(X) else DenseSweeps
        hinge = sweeps(X, pairs, start.b, start.alpha)
    for number in count():
        if number == switch:
            gap = best.objective - best.bound
            hinge = LeastSquares(X, pairs, best.W, best.b, best.alpha, gap)
            Z, V = best.W, pairs.combine(X, best.alpha)
        if Z.any():
            curvature = float(np.linalg.norm(V) / np.linalg.norm(Z))
            curvature = min(max(curvature, softest), softest * pairs.m)
        hinge.prepare(boost * curvature)
        sigma = hinge.sigma
        # ADMM is sure to converge only while its weights stay fixed, so late rounds are longer.
        age = number - switch
        for _ in range(int(5 * 1.15 ** min(max(age - 8, 0), 20)) if age >= 0 else 8):
            W = hinge.step(Z - V / sigma)
            V += sigma * (Z + RELAXATION * (W - Z))
            Z, before = penalty.shrink(V, sigma), Z
            V -= sigma * Z
        if number >= 6:  # in a long tail, balance W's distance from Z against Z's progress
            apart, moved = np.linalg.norm(W - Z), np.linalg.norm(Z - before)
            factor = 2 if apart > 2 * moved else 0.5 if apart < moved / 2 else 1
            boost = min(max(boost * factor, 0.25), 1024)
        primals = [Primal(best.W, best.b, best.objective), problem.primal(Z, hinge.b)]
        duals = [Dual(best.alpha, best.bound), problem.dual(hinge.alpha)]
        if number >= 4:  # with large features, W is the better of the two
            primals.append(problem.primal(W, hinge.b))
        if number >= PATIENCE:  # next to a tiny objective, margins of 0.99999 are a large loss
            primals += [problem.primal(W * k, hinge.b * k) for k in (1 + 2e-5, 1 + 1e-7)]
        if isinstance(hinge, LeastSquares) and age >= 6:
            duals.append(problem.dual(hinge.polished(V)))
        primal, dual = min(primals, key=lambda p: p.objective), max(duals, key=lambda d: d.bound)
        best = Solution(*primal, *dual)
        yield best


def alternation(problem: Problem, last: Solution, tol: float) -> Iterator[Solution]:
    """The poster's method. Yields after each W step and C step.

    The QP for a fixed C is too large to form, so `admm` solves it, to a gap of `tol` / 10 against
    the poster's dual. What is yielded is judged by the whole problem's objective and dual.
    """
    X, pairs, penalty = problem
    while True:
        fixed = Problem(X, pairs, Quadratic(penalty.lambda1, penalty.lambda2, covariance(last.W)))
        for step in islice(admm(fixed, fixed.solution(last.W, last.alpha)), 200):
            if step.gap <= max(tol / 10, 1e-8):
                break
        else:
            _warn(f"left the QP for a fixed C at a duality gap of {step.gap:.1e}. Raise tol")
        last = problem.solution(step.W, step.alpha)
        yield last


def rounds(
    problem: Problem, W: np.ndarray, alpha: np.ndarray, solver: str, tol: float, limit: int
) -> Iterator[Solution]:
    """Each round's solution, from W and α until the solver is done. Warns at the `limit`."""
    b = None if W.any() else np.zeros(len(W))
    last = Solution(*problem.primal(W, b), *problem.dual(alpha))
    steps = admm(problem, last) if solver == "auto" else alternation(problem, last, tol)
    for number, step in enumerate(steps, 1):
        settled = solver != "auto" and last.objective - step.objective < tol * step.objective
        if settled or step.gap <= tol or number == limit:
            break
        yield (last := step)
    step = Solution(*problem.primal(step.W), step.alpha, step.bound)
    yield step
    if step.gap > tol and not settled:
        _warn(f"ended round {limit} at a duality gap of {step.gap:.1e} > {tol:g}. Raise max_iter")


def _warn(what: str) -> None:
    advice = "scale the features or use larger lambdas"
    warnings.warn(f"M3MDC {what}, {advice}.", ConvergenceWarning, stacklevel=2)


def simplify(X: Any) -> tuple[Any, np.ndarray, Any]:
    """(X − mean) @ basis, the mean and the basis: the same problem, smaller and better conditioned.

    The intercepts absorb any shift of the rows, and neither penalty sees a rotation of them.
    """
    n, d = X.shape
    mean, basis = np.zeros(d), sparse.eye_array(d, format="csc")
    if sparse.issparse(X) and d > NARROW:
        used = np.union1d(X.indices, [0])
        X, basis = sparse.csr_array(X)[:, used], basis[:, used]
        if min(X.shape) > NARROW or n * d > _MAX_NUMBERS // 4:
            return X, mean, basis
    X = np.ascontiguousarray(X.toarray() if sparse.issparse(X) else X)
    mean = X.mean(axis=0)
    if X.shape[1] <= n or n > 1000:
        return X - mean, basis @ mean, basis
    rotation, triangle = np.linalg.qr((X - mean).T)
    return triangle.T.copy(), basis @ mean, basis @ rotation
