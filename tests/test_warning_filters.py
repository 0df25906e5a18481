"""Fits in two threads leave the process as it was."""

import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from threading import Event

import numpy as np
import pytest

from marginbook import M3MDC, TwoViewPA
from marginbook.mdc import BinaryRelevance


@pytest.mark.parametrize(
    ("make", "slow"),
    [
        (partial(TwoViewPA, 2), "X"),
        (partial(TwoViewPA, 2), "y"),
        (M3MDC, "X"),
        (BinaryRelevance, "X"),
    ],
)
def test_fits_that_overlap_leave_no_warning_filter(make, slow):
    """scikit-learn has a filter in place while it converts an array. The first fit ends first."""
    data = {"X": np.eye(4), "y": np.array([0, 1, 0, 1])}
    first_is_in, second_is_in, first_is_done = Event(), Event(), Event()

    def fit(entered, awaited):
        class Slow:
            def __array__(self, dtype=None, copy=None):
                if warnings.filters != before:
                    entered.set()
                    awaited.wait(0.3)  # in vain, if the other thread is rightly kept out
                return data[slow]

        return make().fit(**data | {slow: Slow()})

    make().fit(**data)
    warnings.resetwarnings()
    before = list(warnings.filters)
    with ThreadPoolExecutor(2) as pool:
        first = pool.submit(fit, first_is_in, second_is_in)
        first_is_in.wait(5)
        second = pool.submit(fit, second_is_in, first_is_done)
        first.result()
        first_is_done.set()
        second.result()
    assert warnings.filters == before
