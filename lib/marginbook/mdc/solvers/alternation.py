"""``solver="alternating"``: the poster's method, which minimises over W and over C in turn."""

from collections.abc import Iterator
from itertools import islice

from marginbook.mdc.penalties import Quadratic, covariance
from marginbook.mdc.solvers import auto
from marginbook.mdc.solvers.problem import Problem, Solution, warn


def solve(problem: Problem, last: Solution, tol: float) -> Iterator[Solution]:
    """Yield the solution after each C step and W step, without end.

    The QP for a fixed C is too large to form, so ADMM solves it, to a gap of `tol` / 10 against
    the poster's dual. What is yielded has the objective and the bound of the whole problem.
    """
    lambdas = problem.penalty.lambda1, problem.penalty.lambda2
    while True:
        fixed = problem._replace(penalty=Quadratic(*lambdas, covariance(last.W)))
        for step in islice(auto.solve(fixed, fixed.solution(last.W, last.alpha)), 200):
            if step.gap <= max(tol / 10, 1e-8):
                break
        else:
            advice = 'Use solver="auto", keep scale=True, or raise tol'
            warn("left the QP for a fixed C", step.gap, advice)
        last = problem.solution(step.W, step.alpha)
        yield last
