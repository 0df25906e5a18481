"""Scale a matrix's columns to [0, 1], so that their units do not matter."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from marginbook.mdc.matrices import dense

_LARGEST_COUNT = 1000  # a sparse column that goes beyond this holds measurements


class Scaling(NamedTuple):
    """The map from x to (x − low) · factor, in each column. It keeps a sparse matrix sparse."""

    low: np.ndarray
    factor: np.ndarray

    def __call__(self, X: Any) -> Any:
        if not self.low.any() and (self.factor == 1).all():
            return X
        if not sparse.issparse(X):
            return (X - self.low) * self.factor
        lows = sparse.csr_array(np.ones((X.shape[0], 1))) @ sparse.csr_array(self.low[None])
        return sparse.csr_matrix((X - lows) @ sparse.diags_array(self.factor)).sorted_indices()


def unit_scaling(X: Any, scale: bool = True) -> Scaling:
    """The min-max scaling of X's columns, or unless `scale` the identity.

    A constant column becomes 0, whatever it holds later. Of a sparse matrix, only columns of
    measurements are scaled: those that go beyond ±1,000, or are mostly filled and go beyond ±1.
    So tf-idf stays as it is.

    Examples
    --------
    >>> X = np.array([[10.0, 7], [20, 7], [50, 7]])
    >>> unit_scaling(X)(X).tolist()
    [[0.0, 0.0], [0.25, 0.0], [1.0, 0.0]]
    """
    low, high = (np.ravel(dense(end)) for end in (X.min(axis=0), X.max(axis=0)))
    size, span = np.maximum(-low, high), high - low
    is_scaled = scale & (abs(low) + abs(high - 1) > 1e-12)
    if sparse.issparse(X):
        is_filled = 2 * np.bincount(X.indices[X.data != 0], minlength=X.shape[1]) > X.shape[0]
        is_scaled &= size > np.where(is_filled, 1 + 1e-6, _LARGEST_COUNT)
    varies = span > 1e-15 * size + 1e-200  # by more than rounding
    factor = 1 / np.where(varies, span, np.inf)
    return Scaling(low * is_scaled, np.where(is_scaled, factor, 1))
