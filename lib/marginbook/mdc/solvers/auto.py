"""``solver="auto"``: ADMM, with the cheapest step on the losses that makes progress."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from marginbook.mdc.interior import InteriorPoint
from marginbook.mdc.matrices import MAX_NUMBERS, large_columns
from marginbook.mdc.newton import UNSCALED, cheapest_form
from marginbook.mdc.pairs import Pairs
from marginbook.mdc.solvers.admm import ADMM
from marginbook.mdc.solvers.coordinate_ascent import DenseAscent, SparseAscent
from marginbook.mdc.solvers.least_squares import LeastSquares
from marginbook.mdc.solvers.problem import NARROW, Problem, Solution

PATIENCE = 25  # rounds of least squares, after which the interior point takes over


def solve(problem: Problem, start: Solution) -> Iterator[Solution]:
    """Yield the best points so far after each round, without end.

    Coordinate ascent runs until round `switch`, then least squares until round `rescue`, and then
    the interior point. Either number may be 0 or infinite.
    """
    X, pairs, admm = problem.X, problem.pairs, ADMM(problem, start)
    system, switch = cheapest_form(X, pairs, len(problem.large)), _ascent_rounds(X, pairs)
    rescue = min(switch, 150) + PATIENCE * (X.shape[1] <= pairs.n or not switch)
    rescue = np.inf if system is None else 0 if len(problem.large) else rescue

    if switch and rescue:
        admm.restart()
        ascent = (SparseAscent if sparse.issparse(X) else DenseAscent)(X, pairs, start)
        while admm.n_rounds < min(switch, rescue):
            yield admm.round(ascent)
            is_stalled = admm.n_rounds == 10 < switch and admm.best.gap > 0.1
            if system and is_stalled and large_columns(X, UNSCALED).any():
                rescue = 10

    if switch < rescue:
        admm.restart()
        least_squares = LeastSquares(X, pairs, admm.best)
        while admm.n_rounds < rescue:
            yield admm.round(least_squares)

    assert system is not None
    interior, admm.sigma_scale = InteriorPoint(X, pairs, system), 1.0
    admm.Z, admm.V = np.zeros((2, *start.W.shape))
    while True:
        yield admm.round(interior)


def _ascent_rounds(X: Any, pairs: Pairs) -> float:
    """The number of rounds of coordinate ascent that cost about as much as least squares."""
    n, d = X.shape
    if pairs.m * d * d + sparse.issparse(X) * n * d > MAX_NUMBERS:
        return np.inf
    work = d * d * n * (1 + 2 * d / pairs.sizes.mean())
    return 0 if d <= NARROW else min(work // (25 * max(X.size, 1)), 100)
