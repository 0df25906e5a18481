"""``solver="auto"``: ADMM, with the cheapest step on the losses that makes progress."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from marginbook.mdc.matrices import MAX_NUMBERS
from marginbook.mdc.pairs import Pairs
from marginbook.mdc.solvers.admm import ADMM
from marginbook.mdc.solvers.coordinate_ascent import DenseAscent, SparseAscent
from marginbook.mdc.solvers.least_squares import LeastSquares
from marginbook.mdc.solvers.problem import NARROW, Problem, Solution


def solve(problem: Problem, start: Solution) -> Iterator[Solution]:
    """Yield the best points so far after each round, without end.

    Coordinate ascent runs until round `switch`, which may be 0 or infinite, and then least squares.
    """
    X, pairs, admm = problem.X, problem.pairs, ADMM(problem, start)
    if switch := _ascent_rounds(X, pairs):
        admm.restart()
        ascent = (SparseAscent if sparse.issparse(X) else DenseAscent)(X, pairs, start)
        while admm.n_rounds < switch:
            yield admm.round(ascent)

    admm.restart()
    least_squares = LeastSquares(X, pairs, admm.best)
    while True:
        yield admm.round(least_squares)


def _ascent_rounds(X: Any, pairs: Pairs) -> float:
    """The number of rounds of coordinate ascent that cost about as much as least squares."""
    n, d = X.shape
    if pairs.m * d * d + sparse.issparse(X) * n * d > MAX_NUMBERS:
        return np.inf
    work = d * d * n * (1 + 2 * d / pairs.sizes.mean())
    return 0 if d <= NARROW else min(work // (25 * max(X.size, 1)), 100)
