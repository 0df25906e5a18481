"""Fits that overlap in two threads leave the process as it was.

Events force the order that defeats a plain save and restore: the first fit to begin ends first.
"""

import warnings
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from threading import Event

import numpy as np
import pytest
from joblib import parallel_config
from threadpoolctl import threadpool_info, threadpool_limits

from marginbook.mdc import M3MDC, M3MDCCV, BinaryRelevance, EnsembleChains

X = np.random.default_rng(0).normal(size=(30, 2))
Y = X[:, :1] > 0
PATIENCE = 120  # seconds, so that a broken test ends


def blas_threads():
    """The most threads of any BLAS. That of cvxpy's SCS, if it is loaded, always has one."""
    pools = [pool for pool in threadpool_info() if pool["user_api"] == "blas"]
    return max((pool["num_threads"] for pool in pools), default=1)


def in_a_thread(function, *arguments):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function, *arguments).result()


@pytest.fixture(autouse=True)
def two_blas_threads():
    """Set by a thread that then ends: while it lives, threadpoolctl 3.8 obeys no other."""
    limits = in_a_thread(threadpool_limits, 2, "blas")
    try:
        if blas_threads() != 2:
            pytest.skip("this BLAS cannot be given two threads for the whole process")
        yield
    finally:
        in_a_thread(limits.restore_original_limits)


class Overlap:
    """Stops two fits half-way. The second goes on when the first has ended."""

    def __init__(self, monkeypatch):
        self.inside, self.ended = [Event(), Event()], Event()
        self.turns, self.threads_inside = count(), None
        solve = M3MDC._solve

        def pause_and_solve(*arguments):
            if not self.inside[0].is_set():
                self.threads_inside = blas_threads()
                self.inside[0].set()
                assert self.inside[1].wait(PATIENCE)
            else:
                self.inside[1].set()
                assert self.ended.wait(PATIENCE)
            solve(*arguments)

        monkeypatch.setattr(M3MDC, "_solve", pause_and_solve)

    def run(self, fit, *arguments):
        if next(self.turns):
            assert self.inside[0].wait(PATIENCE)
        try:
            return fit(*arguments)
        finally:
            self.ended.set()


@pytest.mark.parametrize("make", [M3MDC, M3MDCCV, lambda: BinaryRelevance(M3MDC())])
def test_two_fits(make, monkeypatch):
    overlap, filters = Overlap(monkeypatch), list(warnings.filters)
    with ThreadPoolExecutor(2) as pool:
        for job in [pool.submit(overlap.run, make().fit, X, Y) for _ in range(2)]:
            job.result()
    assert overlap.threads_inside == 1
    assert blas_threads() == 2 and warnings.filters == filters


def test_two_members_of_an_ensemble(monkeypatch):
    overlap, filters, member = Overlap(monkeypatch), list(warnings.filters), EnsembleChains._member
    monkeypatch.setattr(EnsembleChains, "_member", lambda *given: overlap.run(member, *given))
    with parallel_config("threading"):
        EnsembleChains(M3MDC(), n_estimators=2, n_jobs=2).fit(X, Y)
    assert overlap.threads_inside == 1
    assert blas_threads() == 2 and warnings.filters == filters


def test_a_failed_fit_lifts_the_limit():
    with pytest.raises(ValueError, match="inconsistent"):
        M3MDC().fit(X, Y[:3])
    assert blas_threads() == 2
