"""M3MDC's regularisation path on one fold: each penalty starts from the last one's solution.

A search needs only the held-out margins, and needs them only roughly. Both functions take the
penalties from the strongest to the weakest, and yield those margins, of shape (rows, pairs).
"""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from marginbook.mdc import solvers
from marginbook.mdc.pairs import Pairs
from marginbook.mdc.penalties import Nuclear
from marginbook.mdc.solvers.problem import Problem, simplify, warn
from marginbook.mdc.solvers.smo import smo

GAP = 1e-2  # the relative duality gap at which to stop
MAX_ROUNDS = 200


def on_features(
    X: Any, X_test: Any, pairs: Pairs, penalties: Iterable[Nuclear], feature_map: Any = None
) -> Iterator[Any]:
    """The path on explicit features, by the solver of `M3MDC`: the rows, or their map's."""
    if feature_map:
        X, X_test = feature_map(X), feature_map(X_test)
    simple, origin, basis = simplify(X, overwrite=bool(feature_map))
    W, alpha = np.zeros((pairs.m, simple.shape[1])), np.zeros(len(pairs.rows))
    for penalty in penalties:
        problem = Problem(simple, pairs, penalty)
        *_, (W, b, _, alpha, _) = solvers.rounds(problem, W, alpha, "auto", GAP, MAX_ROUNDS)
        coef = W @ basis.T
        yield X_test @ coef.T + (b - coef @ origin)


def on_kernel(
    K: Any, K_test: Any, pairs: Pairs, penalties: Iterable[Nuclear], power: float = 1
) -> Iterator[Any]:
    """The path on a kernel matrix K, by proximal ascent on the dual, which needs no factor of K.

    B holds β = α y for each pair and row. A round takes the M of the best C for this B, and lets
    each pair take SMO steps on its own, as if the dual had one `curvature` in every direction.
    The true curvature is at most 1 / λ₁, and the ascent converges with anything over half of that.
    The kernel's values are first raised to the `power`, which multiplies its γ.
    """
    K, K_test = np.ascontiguousarray(K**power), K_test**power
    (B, S), b = np.zeros((2, pairs.m, pairs.n)), np.zeros(pairs.m)  # S is B K
    cells = np.arange(pairs.m).repeat(pairs.sizes) * pairs.n + pairs.rows
    fixed = K, pairs.rows.astype(np.uint32), pairs.bounds, pairs.signed_costs
    scratch = *np.empty((2, len(cells))), np.empty(pairs.n, np.uint32)
    beta, last = np.zeros(len(cells)), np.inf
    for penalty in penalties:
        strength = penalty.lambda1 + pairs.m * penalty.lambda2
        ratio, last = strength / last, strength
        beta, B, S = ratio * beta, ratio * B, ratio * S  # so that W stays as it was
        curvature = max(0.6 / penalty.lambda1, 1 / strength)
        for _ in range(MAX_ROUNDS):
            M = penalty.gains(B @ S.T)
            scores = (M @ S).take(cells)
            losses = np.maximum(1 - pairs.signs * (scores + b.repeat(pairs.sizes)), 0)
            size = beta @ scores / 2  # the penalty, and its conjugate too
            gap = 1 - (beta @ pairs.signs - size) / (np.sum(pairs.costs * losses) + size)
            if gap <= GAP:
                break
            smo(*fixed, beta, pairs.signs - scores, *scratch, b, curvature)
            B.put(cells, beta)
            S = B @ K
        else:
            warn("left an inner fold", gap, "Try lower costs, or less coupling")
        yield K_test @ (M @ B).T + b
