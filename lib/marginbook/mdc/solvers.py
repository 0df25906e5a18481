"""M3MDC's two solvers. W is (m, d) here: a row for each pair."""

import warnings
from collections.abc import Iterator
from itertools import count, islice
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from marginbook.mdc.hinge import RELAXATION, DenseSweeps, LeastSquares, SparseSweeps, Sweeps
from marginbook.mdc.interior import InteriorPoint
from marginbook.mdc.newton import MAX_NUMBERS, UNSCALED, cheapest_form, dense, large_columns
from marginbook.mdc.pairs import Pairs
from marginbook.mdc.penalties import Penalty, Quadratic, covariance

NARROW = 128  # up to this many features, least squares is always the quicker step
PATIENCE = 25  # rounds of least squares, after which the interior point takes over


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
    """Minimise Σ c · hinge + Ω(W). The dual: maximise Σ α − Ω*(Σ α y x), 0 ≤ α ≤ c, Σ α y = 0."""

    X: Any
    pairs: Pairs
    penalty: Penalty
    large: Any = ()  # the numbers of X's `large_columns`
    advice: str = "Raise max_iter"  # for the warning, should the rounds run out

    def primal(self, W: np.ndarray, b: np.ndarray | None = None) -> Primal:
        """W, b and their objective. If b is not given, it comes from the KKT conditions."""
        W, pairs = self.penalty.admit(W), self.pairs
        scores = pairs.scores(self.X, W)
        if b is None:
            b = np.array([_intercept(scores[k], pairs.signed_costs[k]) for k in pairs.slices])
        losses = np.maximum(1 - pairs.signs * (scores + b.repeat(pairs.sizes)), 0)
        return Primal(W, b.copy(), float((pairs.costs * losses).sum() + self.penalty.value(W)))

    def dual(self, alpha: np.ndarray) -> Dual:
        """A feasible point near to an α in the box, and its dual objective.

        In the `large` columns Σ α y x cancels to almost nothing, and no α of 16 digits cancels
        1e17. So what is within the rounding of its terms counts as 0.
        """
        alpha = _balanced(self.pairs, alpha)
        V = self.pairs.combine(self.X, alpha)
        if len(large := self.large):
            noise = 1e-15 * self.pairs.combine(abs(self.X[:, large]), alpha * self.pairs.signs)
            V[:, large] *= np.abs(V[:, large]) > noise
        return Dual(alpha, float(alpha.sum() - self.penalty.conjugate(V)))

    def solution(self, W: np.ndarray, alpha: np.ndarray) -> Solution:
        return Solution(*self.primal(W), *self.dual(alpha))


def _intercept(scores: np.ndarray, costs: np.ndarray) -> float:
    """The middle of the interval of b that the KKT conditions allow: a point, if any α is free.

    The loss has slope −(cost of the positive rows) far to the left, and gains a row's cost at the
    b that puts it on the margin. So the interval lies at a weighted quantile. `costs` are signed.
    """
    kinks = np.sign(costs) - scores
    order = np.argsort(kinks)
    gained, needed = np.abs(costs)[order].cumsum(), costs.clip(0).sum()
    ends = gained[:-1].searchsorted([needed * (1 - 1e-12), needed * (1 + 1e-12)])
    return kinks[order[ends]].mean()


def _balanced(pairs: Pairs, alpha: np.ndarray) -> np.ndarray:
    """α with Σ α y = 0 in each pair. Free multipliers give way first, then the heavier class."""
    signs, room = pairs.signs, pairs.room(alpha)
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
    if pairs.m * d * d + sparse.issparse(X) * n * d > MAX_NUMBERS:
        return np.inf
    work = d * d * n * (1 + 2 * d / pairs.sizes.mean())
    return 0 if d <= NARROW else min(work // (25 * max(X.size, 1)), 100)


def admm(problem: Problem, start: Solution) -> Iterator[Solution]:
    """Split W between the losses and the penalty. Yields the best points so far, once a round."""
    X, pairs, penalty, large, _ = problem
    best, Z, boost = start, start.W, 1.0
    V = pairs.combine(X, start.alpha)  # the multiplier of the constraint W = Z
    softest = penalty.lambda1 + penalty.lambda2
    curvature = penalty.lambda1 + penalty.lambda2 * max(min(Z.shape) / 2, 1)
    system, switch = cheapest_form(X, pairs, len(large)), _sweep_rounds(X, pairs)
    rescue = min(switch, 150) + PATIENCE * (X.shape[1] <= pairs.n or not switch)
    rescue = np.inf if system is None else 0 if len(large) else rescue
    hinge: Sweeps | LeastSquares | InteriorPoint
    if switch and rescue:
        sweeps = SparseSweeps if sparse.issparse(X) else DenseSweeps
        hinge = sweeps(X, pairs, start.b, start.alpha)
    for number in count():
        gap, age = best.objective - best.bound, number - switch
        if system and number == 10 < switch and best.gap > 0.1 and large_columns(X, UNSCALED).any():
            rescue = min(rescue, number)  # a few unscaled columns stall the sweeps
        if system and number == rescue:
            hinge, boost = InteriorPoint(X, pairs, system), 1.0
            Z, V = np.zeros_like(Z), np.zeros_like(V)
        elif number == switch < rescue:
            hinge = LeastSquares(X, pairs, best.W, best.b, best.alpha, gap)
            Z, V = best.W, pairs.combine(X, best.alpha)
        if Z.any():
            curvature = float(np.linalg.norm(V) / np.linalg.norm(Z))
            curvature = min(max(curvature, softest), softest * pairs.m)
        hinge.prepare(boost * curvature)
        sigma = hinge.sigma
        # ADMM is sure to converge only while its weights stay fixed, so late rounds are longer.
        steps = 8 if age < 0 else 5 * 1.15 ** min(max(age - 8, 0), 20)
        if number >= rescue:
            steps = 15 * 1.15 ** min(max(number - rescue - 30, 0), 15)
        for _ in range(int(steps)):
            W = hinge.step(Z - V / sigma)
            V += sigma * (Z + RELAXATION * (W - Z))
            Z, before = penalty.shrink(V, sigma), Z
            V -= sigma * Z
        if number >= 6:  # in a long tail, balance W's distance from Z against Z's progress
            apart, moved = np.linalg.norm(W - Z), np.linalg.norm(Z - before)
            factor = 2 if apart > 2 * moved else 0.5 if apart < moved / 2 else 1
            boost = min(max(boost * factor, 0.25), 1024)
        if isinstance(hinge, InteriorPoint):
            W = hinge.advance(gap)
        primals = [Primal(best.W, best.b, best.objective), problem.primal(Z, hinge.b)]
        duals = [Dual(best.alpha, best.bound), problem.dual(hinge.alpha)]
        if number >= 4:  # with large features, W is the better of the two
            primals.append(problem.primal(W, hinge.b))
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
    lambdas = problem.penalty.lambda1, problem.penalty.lambda2
    while True:
        fixed = problem._replace(penalty=Quadratic(*lambdas, covariance(last.W)))
        for step in islice(admm(fixed, fixed.solution(last.W, last.alpha)), 200):
            if step.gap <= max(tol / 10, 1e-8):
                break
        else:
            advice = 'Use solver="auto", raise tol, or scale the features'
            warn("left the QP for a fixed C", step.gap, advice)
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
        warn(f"ended round {limit}", step.gap, problem.advice)


def warn(what: str, gap: float, advice: str) -> None:
    message = f"M3MDC {what} at a duality gap of {gap:.1e}, above tol. {advice}."
    warnings.warn(message, ConvergenceWarning, stacklevel=2)


def simplify(X: Any) -> tuple[Any, np.ndarray, Any]:
    """(X − origin) @ basis, the origin and the basis: the same problem, smaller and better posed.

    The intercepts absorb any shift of the rows, and neither penalty sees a rotation of them.
    """
    n, d = X.shape
    basis, large = sparse.eye_array(d, format="csc"), large_columns(X)
    origin = np.zeros(d)
    if large.any():  # one huge value would drag a mean away from all the rest
        origin[large] = np.quantile(dense(X[:, large]), 0.5, axis=0, method="lower")
        shift = sparse.csr_array(np.ones((n, 1))) @ sparse.csr_array(origin[None])
        X = X - (shift if sparse.issparse(X) else origin)
    if sparse.issparse(X) and d > NARROW:
        used = np.union1d(X.indices, [0])
        X, basis = sparse.csr_array(X)[:, used], basis[:, used]
        if min(X.shape) > NARROW or n * d > MAX_NUMBERS // 4:
            return X, origin, basis
    X = np.ascontiguousarray(dense(X))
    mean = X.mean(axis=0) * (basis.T @ ~large)
    X, origin = X - mean, origin + basis @ mean
    if X.shape[1] <= n or n > 1000 or large.any():
        return X, origin, basis
    rotation, triangle = np.linalg.qr(X.T)
    return triangle.T.copy(), origin, basis @ rotation
