"""Each optimisation problem as its paper prints it, in cvxpy.

These are the referees: slow, literal, and sharing no code with the solvers that they check.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np

#: One one-vs-one problem: its rows (n_i, d) and their labels, each +1 or -1.
Task = tuple[np.ndarray, np.ndarray]
#: For each task, what each row's hinge loss is multiplied by. None stands for ones.
Weights = Sequence[np.ndarray] | None

_TIGHT = 1e-12  # weights are only as accurate as the square root of the gap


def _solve(objective: Any, constraints: Sequence = (), tol: float = 1e-8) -> float:
    """The optimal value, by Clarabel. The solution is left in the variables."""
    problem = cp.Problem(objective, list(constraints))
    problem.solve(solver=cp.CLARABEL, tol_gap_abs=tol, tol_gap_rel=tol, tol_feas=tol)
    if problem.status not in (cp.OPTIMAL, cp.OPTIMAL_INACCURATE):
        raise ValueError(f"cvxpy finds the problem {problem.status}")
    return float(problem.value)


def _value(expression: Any) -> np.ndarray:
    return np.asarray(expression.value)


# One round of online learning. Each function returns the new weights.


def passive_aggressive(
    w: np.ndarray, x: np.ndarray, y: int, C: float = 1.0, variant: str = "pa1"
) -> np.ndarray:
    """The three problems of the two-view paper's (3): "pa", "pa1" and "pa2".

    Parameters
    ----------
    w : array of shape (d,)
        The weights before the round.
    x : array of shape (d,)
        The row.
    y : {+1, −1}
        Its label.
    C : float, default=1.0
        The price of a unit of slack, above 0. More allows a larger step.
    variant : {"pa", "pa1", "pa2"}, default="pa1"
        No slack, a linear charge for it, or a squared one.
    """
    new, slack = cp.Variable(len(w)), cp.Variable(nonneg=True)
    price = {"pa": 0, "pa1": C * slack, "pa2": C * cp.square(slack)}[variant]
    allowed = 0 if variant == "pa" else slack
    objective = cp.sum_squares(new - w) / 2 + price
    _solve(cp.Minimize(objective), [1 - y * (new @ x) <= allowed], _TIGHT)
    return _value(new)


class TwoViewRound(NamedTuple):
    """The optimum of problem (6): new weights, objective, and the constraints' multipliers.

    Parameters
    ----------
    wA, wB : array
        The weights of the two views.
    objective : float
        The value at the optimum.
    tau, delta : float
        The multipliers of the margin's constraint, and of the agreement.
    """

    wA: np.ndarray
    wB: np.ndarray
    objective: float
    tau: float
    delta: float


def two_view(
    wA: np.ndarray,
    wB: np.ndarray,
    xA: np.ndarray,
    xB: np.ndarray,
    y: int,
    eta: float,
    C: float,
    gamma: float,
) -> TwoViewRound:
    """Problem (6) of the two-view paper.

    Parameters
    ----------
    wA, wB : array
        The weights of the two views.
    xA, xB : array
        The two views of the row.
    y : {+1, −1}
        Its label.
    eta : float
        View A's weight, between 0 and 1.
    C : float
        The price of a unit of slack, above 0. More allows a larger step.
    gamma : float
        The price of a unit of disagreement, 0 or more. More draws the views together.
    """
    newA, newB, z, slack = cp.Variable(len(wA)), cp.Variable(len(wB)), cp.Variable(), cp.Variable()
    u, v = eta * y * (newA @ xA), (1 - eta) * y * (newB @ xB)
    movement = cp.sum_squares(newA - wA) / 2 + cp.sum_squares(newB - wB) / 2
    constraints = [1 - u - v <= slack, u - v <= z, v - u <= z, slack >= 0]
    objective = _solve(cp.Minimize(movement + gamma * z + C * slack), constraints, _TIGHT)
    tau, alpha, beta = (np.asarray(constraint.dual_value).item() for constraint in constraints[:3])
    return TwoViewRound(_value(newA), _value(newB), objective, tau, alpha - beta)


def multi_view(
    weights: Sequence[np.ndarray],
    views: Sequence[np.ndarray],
    signs: np.ndarray,
    eta: Sequence[float],
    C: float,
    gamma: float,
) -> list[np.ndarray]:
    """A round with many views and classes: each view pays γ for its distance from a consensus.

    For two classes, K is 1 and `signs` is [y]. A view of zeros is left out of the consensus.

    Parameters
    ----------
    weights : list of arrays
        Each view's weights before the round, of shape (K, dᵥ).
    views : list of arrays
        Each view of the row.
    signs : array of shape (K,)
        +1 at the true class, −1 at its rival, and 0 elsewhere.
    eta : array
        Each view's positive weight.
    C : float
        The price of a unit of slack, above 0. More allows a larger step.
    gamma : float
        The price of a unit of disagreement, 0 or more. More draws the views together.
    """
    new, consensus = [cp.Variable(W.shape) for W in weights], cp.Variable()
    margins = [share * (signs @ W @ x) for share, W, x in zip(eta, new, views, strict=True)]
    movement = sum(cp.sum_squares(W - old) / 2 for W, old in zip(new, weights, strict=True))
    distance = sum(cp.abs(u - consensus) for u, x in zip(margins, views, strict=True) if x.any())
    _solve(cp.Minimize(movement + gamma * distance + C * cp.pos(1 - sum(margins))), tol=_TIGHT)
    return [_value(W) for W in new]


def confidence_weighted(
    w: np.ndarray, variances: np.ndarray, x: np.ndarray, y: int, r: float, offset: float = 0.0
) -> np.ndarray:
    """AROW's step in w, for the score w·x + offset: ½ Σ (wᵢ − wᵢ′)²/σᵢ + hinge²/2r.

    Parameters
    ----------
    w : array of shape (d,)
        The weights before the round.
    variances : array of shape (d,)
        The positive σᵢ. A weight with more moves further.
    x : array of shape (d,)
        The row.
    y : {+1, −1}
        Its label.
    r : float
        The regularisation, above 0. More takes a smaller step.
    offset : float, default=0.0
        A constant in the score.
    """
    new = cp.Variable(len(w))
    movement = cp.sum_squares((new - w) / np.sqrt(variances)) / 2
    hinge = cp.pos(1 - y * (new @ x + offset))
    _solve(cp.Minimize(movement + cp.square(hinge) / (2 * r)), tol=_TIGHT)
    return _value(new)


def best_trust(
    scores: np.ndarray, labels: np.ndarray, low: float, high: float
) -> tuple[np.ndarray, float]:
    """The fixed trust in a range that has the least total log loss in hindsight, and that loss.


    Parameters
    ----------
    scores : array of shape (rounds, views, classes)
        Each view's scores in each round.
    labels : array of int
        Each round's true class, counted from 0.
    low, high : float
        The ends of the range of each trust.
    """
    trust = cp.Variable(scores.shape[1], bounds=[low, high])
    leads = scores - scores[np.arange(len(labels)), :, labels][:, :, None]  # over the true class
    z = sum(trust[v] * leads[:, v] for v in range(scores.shape[1]))
    loss = _solve(cp.Minimize(cp.sum(cp.log_sum_exp(z, axis=1))))
    return _value(trust), loss


# M3MDC. As on the poster, W is (d, m) here, a column for each task: the transpose of `coef_`.


class Hyperplanes(NamedTuple):
    """A solution: W of shape (d, m), b of shape (m,), and the optimal objective.

    Parameters
    ----------
    W : array of shape (d, m)
        A hyperplane's weights in each column.
    b : array of shape (m,)
        The intercepts.
    objective : float
        The value at the optimum.
    """

    W: np.ndarray
    b: np.ndarray
    objective: float


def _costs(tasks: Sequence[Task], weights: Weights) -> list[np.ndarray]:
    return [np.ones(len(y)) for _, y in tasks] if weights is None else [*map(np.asarray, weights)]


def _hinge(tasks: Sequence[Task], weights: Weights) -> tuple[Any, Any, Any]:
    """New variables W and b, and their weighted hinge loss over all the tasks."""
    W, b = cp.Variable((tasks[0][0].shape[1], len(tasks))), cp.Variable(len(tasks))
    losses = [cp.pos(1 - cp.multiply(y, X @ W[:, i] + b[i])) for i, (X, y) in enumerate(tasks)]
    return W, b, sum(c @ loss for c, loss in zip(_costs(tasks, weights), losses, strict=True))


def m3mdc(
    tasks: Sequence[Task], lambda1: float, lambda2: float, weights: Weights = None
) -> Hyperplanes:
    """The whole problem with C eliminated: hinge + λ₁/2 ‖W‖²_F + λ₂/2 ‖W‖²_*.

    Parameters
    ----------
    tasks : list of (X, y)
        The binary data sets, as ``mdc.one_vs_one_tasks`` gives them.
    lambda1 : float
        The weight of the Frobenius penalty, above 0. More gives wider margins.
    lambda2 : float
        The weight of the coupling, 0 or more. More makes the tasks share fewer directions.
    weights : list of arrays, or None, default=None
        For each task, the weight of each row's loss, 0 or more. None is 1 for all.
    """
    W, b, hinge = _hinge(tasks, weights)
    penalty = lambda1 / 2 * cp.sum_squares(W) + lambda2 / 2 * cp.square(cp.normNuc(W))
    objective = _solve(cp.Minimize(hinge + penalty))
    return Hyperplanes(_value(W), _value(b), objective)


def m3mdc_joint(
    tasks: Sequence[Task], lambda1: float, lambda2: float, weights: Weights = None
) -> tuple[Hyperplanes, np.ndarray]:
    """The whole problem as printed, over W, b and C at once. Also returns C.

    Parameters
    ----------
    tasks : list of (X, y)
        The binary data sets, as ``mdc.one_vs_one_tasks`` gives them.
    lambda1 : float
        The weight of the Frobenius penalty, above 0. More gives wider margins.
    lambda2 : float
        The weight of the coupling, 0 or more. More makes the tasks share fewer directions.
    weights : list of arrays, or None, default=None
        For each task, the weight of each row's loss, 0 or more. None is 1 for all.
    """
    W, b, hinge = _hinge(tasks, weights)
    C = cp.Variable((len(tasks), len(tasks)), PSD=True)
    penalty = lambda1 / 2 * cp.sum_squares(W) + lambda2 / 2 * cp.matrix_frac(W.T, C)
    # A looser tolerance: on this form, whether Clarabel reaches 1e-8 depends on the processor.
    objective = _solve(cp.Minimize(hinge + penalty), [cp.trace(C) <= 1], tol=1e-6)
    return Hyperplanes(_value(W), _value(b), objective), _value(C)


def m3mdc_primal(
    tasks: Sequence[Task], C: np.ndarray, lambda1: float, lambda2: float, weights: Weights = None
) -> Hyperplanes:
    """The problem in W and b for a fixed, positive definite C.

    Parameters
    ----------
    tasks : list of (X, y)
        The binary data sets, as ``mdc.one_vs_one_tasks`` gives them.
    C : array of shape (m, m)
        The tasks' covariance, positive definite.
    lambda1 : float
        The weight of the Frobenius penalty, above 0. More gives wider margins.
    lambda2 : float
        The weight of the coupling, 0 or more. More makes the tasks share fewer directions.
    weights : list of arrays, or None, default=None
        For each task, the weight of each row's loss, 0 or more. None is 1 for all.
    """
    W, b, hinge = _hinge(tasks, weights)
    coupling = cp.sum_squares(W @ np.linalg.cholesky(np.linalg.inv(C)))  # tr(W C⁻¹ Wᵀ)
    penalty = lambda1 / 2 * cp.sum_squares(W) + lambda2 / 2 * coupling
    objective = _solve(cp.Minimize(hinge + penalty))
    return Hyperplanes(_value(W), _value(b), objective)


def m3mdc_dual(
    tasks: Sequence[Task], M: np.ndarray, weights: Weights = None
) -> tuple[list[np.ndarray], float]:
    """The dual QP for an (m, m) coupling matrix M: each task's multipliers, and the maximum.

    Parameters
    ----------
    tasks : list of (X, y)
        The binary data sets, as ``mdc.one_vs_one_tasks`` gives them.
    M : array of shape (m, m)
        The coupling of the tasks, positive semi-definite.
    weights : list of arrays, or None, default=None
        For each task, the weight of each row's loss, 0 or more. None is 1 for all.
    """
    alphas = [cp.Variable(len(c), bounds=[0 * c, c]) for c in _costs(tasks, weights)]
    V = cp.vstack([cp.multiply(a, y) @ X for a, (X, y) in zip(alphas, tasks, strict=True)])
    spectrum, basis = np.linalg.eigh((M + M.T) / 2)
    root = basis * np.sqrt(spectrum.clip(0))  # quad_form would reject M over rounding
    value = sum(cp.sum(a) for a in alphas) - cp.sum_squares(root.T @ V) / 2
    balance = [a @ y == 0 for a, (_, y) in zip(alphas, tasks, strict=True)]
    maximum = _solve(cp.Maximize(value), balance)
    return [_value(a) for a in alphas], maximum


def m3mdc_covariance(W: np.ndarray) -> tuple[np.ndarray, float]:
    """The C step: the C ⪰ 0 of trace at most 1 that minimises tr(W C⁻¹ Wᵀ), and that minimum.

    Parameters
    ----------
    W : array of shape (d, m)
        A hyperplane's weights in each column.
    """
    C = cp.Variable((W.shape[1], W.shape[1]), PSD=True)
    minimum = _solve(cp.Minimize(cp.matrix_frac(W.T, C)), [cp.trace(C) <= 1])
    return _value(C), minimum
