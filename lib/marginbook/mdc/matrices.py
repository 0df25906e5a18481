"""Small operations on a matrix that may be dense or sparse, and the decorator of loops."""

from typing import Any

import numpy as np
from scipy import sparse

from marginbook.compiling import compiled

LARGE = 1e4  # a column with a value beyond this needs the interior point
MAX_NUMBERS = 60_000_000  # the most numbers that a solver's matrices may hold

Array = np.ndarray
loop = compiled(fastmath={"reassoc", "contract"})  # compiles a loop whose sums may be vectorised


def dense(X: Any) -> np.ndarray:
    """X as an array."""
    return X.toarray() if sparse.issparse(X) else X


def narrow_indices(X: Any) -> sparse.csr_matrix:
    """X as a CSR matrix with 32-bit indices, if they fit. Much of scikit-learn takes no others."""
    X = sparse.csr_matrix(X)
    return sparse.csr_matrix((X.data, X.indices, X.indptr), X.shape)


def large_columns(X: Any, limit: float = LARGE) -> np.ndarray:
    """Which columns of an array or a CSR matrix have a value beyond ±`limit`."""
    if sparse.issparse(X):
        return np.bincount(X.indices[np.abs(X.data) > limit], minlength=X.shape[1]) > 0
    return (np.abs(X) > limit).any(axis=0)
