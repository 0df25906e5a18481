"""M3MDC's solvers, one algorithm to a file. W is (m, d) here: a row for each pair.

`problem` has the objective and its dual. `auto` and `alternation` are the two solvers, and both
run `admm`, whose step on the losses is `least_squares` or `coordinate_ascent`. `smo` serves the
inner folds of M3MDCCV.

A compiled loop makes one pass, so that Ctrl-C is answered between calls. Its caller makes every
array, since one made inside would take numba longer to compile than the loop itself.
"""

from collections.abc import Iterator

import numpy as np

from marginbook.mdc.solvers import alternation, auto
from marginbook.mdc.solvers.problem import Problem, Solution, warn


def rounds(
    problem: Problem, W: np.ndarray, alpha: np.ndarray, solver: str, tol: float, limit: int
) -> Iterator[Solution]:
    """Yield each round's solution, starting from W and α. Warn if `limit` rounds are too few."""
    b = None if W.any() else np.zeros(len(W))
    last = Solution(*problem.primal(W, b), *problem.dual(alpha))
    steps = auto.solve(problem, last) if solver == "auto" else alternation.solve(problem, last, tol)
    for number, step in enumerate(steps, 1):
        settled = solver != "auto" and last.objective - step.objective < tol * step.objective
        if settled or step.gap <= tol or number == limit:
            break
        yield (last := step)
    step = Solution(*problem.primal(step.W), step.alpha, step.bound)
    yield step
    if step.gap > tol and not settled:
        warn(f"ended round {limit}", step.gap, "Keep scale=True, or raise max_iter, tol or lambda1")
