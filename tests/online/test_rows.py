"""The searches for a repeated column, against Python's sets."""

import numpy as np
import pytest
import scipy.sparse as sp
from numba import njit

from marginbook.online.inputs import as_rows
from marginbook.online.loops.rows import FINE, REPEATED_INDEX, find_fault, is_valid_row

valid = njit(lambda *arguments: is_valid_row(*arguments))  # only compiled code can call it


@pytest.mark.parametrize("stride", [1, 37, 1680])  # at 1680, all columns hash to one slot
def test_a_column_is_repeated_only_if_it_comes_twice_in_one_row(stride):
    random, verdicts = np.random.default_rng(0), []
    for _ in range(300):
        rows = [random.integers(40, size=size) * stride for size in random.integers(8, size=4)]
        indices, indptr = np.concatenate(rows), np.cumsum([0, *map(len, rows)])
        parts = np.ones(len(indices)), indices.astype(np.int32), indptr.astype(np.int32)
        X = sp.csr_array(parts, shape=(4, 40 * stride))
        verdicts.append(REPEATED_INDEX if any(len({*row}) < len(row) for row in rows) else FINE)
        assert find_fault(*as_rows(X)[:3], X.shape[1]) == verdicts[-1]
        assert [valid(np.ones(len(row)), row, X.shape[1]) for row in rows] == [
            len({*row}) == len(row) for row in rows
        ]
    assert 50 < verdicts.count(FINE) < 250
