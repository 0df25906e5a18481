"""M3MDC's optimisation problem: its objective, its Fenchel dual, and a smaller equivalent form."""

import warnings
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from marginbook.mdc.matrices import MAX_NUMBERS, dense
from marginbook.mdc.pairs import Pairs
from marginbook.mdc.penalties import Penalty

NARROW = 128  # up to this many features, dense least squares is always the quickest step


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
        """The relative duality gap. The optimum lies between `bound` and `objective`."""
        return max(1 - self.bound / self.objective, 0.0) if self.objective else 0.0


class Problem(NamedTuple):
    """Minimise Σ c · hinge + Ω(W). The dual: maximise Σ α − Ω*(Σ α y x), 0 ≤ α ≤ c, Σ α y = 0."""

    X: Any
    pairs: Pairs
    penalty: Penalty

    def primal(self, W: np.ndarray, b: np.ndarray | None = None) -> Primal:
        """W, b and their objective. If b is not given, it comes from the KKT conditions."""
        W, pairs = self.penalty.admit(W), self.pairs
        scores = pairs.scores(self.X, W)
        if b is None:
            b = np.array([_intercept(scores[k], pairs.signed_costs[k]) for k in pairs.slices])
        losses = np.maximum(1 - pairs.signs * (scores + b.repeat(pairs.sizes)), 0)
        return Primal(W, b.copy(), float((pairs.costs * losses).sum() + self.penalty.value(W)))

    def dual(self, alpha: np.ndarray) -> Dual:
        """A feasible point near to an α that is within its bounds, and its dual objective."""
        alpha = _balanced(self.pairs, alpha)
        V = self.pairs.combine(self.X, alpha)
        return Dual(alpha, float(alpha.sum() - self.penalty.conjugate(V)))

    def solution(self, W: np.ndarray, alpha: np.ndarray) -> Solution:
        """The `primal` of W beside the `dual` of α."""
        return Solution(*self.primal(W), *self.dual(alpha))


def _intercept(scores: np.ndarray, costs: np.ndarray) -> float:
    """The b that minimises one pair's hinge losses, or the middle of the interval of such b.

    The loss has slope −(cost of the positive rows) far to the left, and gains a row's cost at the
    b that puts it on the margin. So the interval lies at a weighted quantile. `costs` are signed.
    """
    kinks = np.sign(costs) - scores
    order = np.argsort(kinks)
    gained, needed = np.abs(costs)[order].cumsum(), costs.clip(0).sum()
    ends = gained[:-1].searchsorted([needed * (1 - 1e-12), needed * (1 + 1e-12)])
    return kinks[order[ends]].mean()


def _balanced(pairs: Pairs, alpha: np.ndarray) -> np.ndarray:
    """α, moved so that Σ α y = 0 in each pair.

    Multipliers strictly inside their bounds move first. If that is not enough, those of the class
    with the larger sum are scaled down.
    """
    signs, room = pairs.signs, pairs.room(alpha)
    share = pairs.sums(alpha * signs) / np.maximum(pairs.sums(room), 1e-100)
    alpha = alpha - signs * room * share.clip(-1, 1).repeat(pairs.sizes)
    if np.abs(share).max() > 1:
        excess, total = pairs.sums(alpha * signs), pairs.sums(alpha)
        surplus = (2 * excess / np.maximum(total + np.abs(excess), 1e-100)).repeat(pairs.sizes)
        alpha *= 1 - (signs * surplus).clip(0, 1)
    return alpha


def warn(what: str, gap: float, advice: str) -> None:
    """Give the ``ConvergenceWarning`` of a solver that stopped short."""
    message = f"M3MDC {what} at a duality gap of {gap:.1e}, above tol. {advice}."
    warnings.warn(message, ConvergenceWarning, stacklevel=2)


def simplify(X: Any, overwrite: bool = False) -> tuple[Any, np.ndarray, Any]:
    """Centre X and drop the directions that it does not use.

    Returns ``(X − origin) @ basis``, the origin and the basis. The problem stays the same: the
    intercepts absorb any shift of the rows, and neither penalty sees a rotation of them.
    With `overwrite`, a dense X in C order is centred in place.
    """
    n, d = X.shape
    basis = sparse.eye_array(d, format="csc")
    if sparse.issparse(X) and d > NARROW:
        used = np.union1d(X.indices, [0])
        X, basis = sparse.csr_array(X)[:, used], basis[:, used]
        if min(X.shape) > NARROW or n * d > MAX_NUMBERS // 4:
            return X, np.zeros(d), basis
    X = np.ascontiguousarray(dense(X))
    mean = X.mean(axis=0)
    X, origin = np.subtract(X, mean, out=X if overwrite else None), basis @ mean
    if X.shape[1] <= n or n > 1000:
        return X, origin, basis
    rotation, triangle = np.linalg.qr(X.T)
    return triangle.T.copy(), origin, basis @ rotation
