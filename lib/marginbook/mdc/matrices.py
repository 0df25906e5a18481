"""Small operations on a matrix that may be dense or sparse, and the decorator of loops."""

from typing import Any

import numpy as np
from scipy import sparse

from marginbook.compiling import compiled

MAX_NUMBERS = 60_000_000  # the most numbers that a solver's matrices may hold

Array = np.ndarray
loop = compiled(fastmath={"reassoc", "contract"})  # compiles a loop whose sums may be vectorised


def dense(X: Any) -> np.ndarray:
    """X as an array."""
    return X.toarray() if sparse.issparse(X) else X


def side_by_side(X: Any, columns: np.ndarray) -> Any:
    """X with these columns after its own. It stays dense or sparse."""
    if sparse.issparse(X):
        return sparse.hstack([X, sparse.csr_matrix(columns)], format="csr")
    return np.hstack([X, columns])


def narrow_indices(X: Any) -> sparse.csr_matrix:
    """X as a CSR matrix with 32-bit indices, if they fit. Much of scikit-learn takes no others."""
    X = sparse.csr_matrix(X)
    return sparse.csr_matrix((X.data, X.indices, X.indptr), X.shape)
