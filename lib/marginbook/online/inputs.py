"""Turn a user's X and y into arrays that the compiled loop can trust."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.utils.validation import validate_data

from marginbook.online import loops
from marginbook.validation import check_pointers, check_sparse, encode_target

MAX_CLASSES = 1000

_BAD_VALUE = f"X contains NaN, infinity or a value beyond ±{loops.LARGEST:g}"


def check_matrix(estimator: Any, X: Any, reset: bool) -> Any:
    """X as a float array or a CSR matrix. Its entries are left to `check_entries`."""
    is_csr = sp.issparse(X) and X.format == "csr" and X.ndim == 2
    if is_csr:
        check_pointers(X, X.shape[0])
    else:
        check_sparse(X)
    return validate_data(
        estimator,
        X,
        reset=reset,
        accept_sparse="csr",
        dtype=[np.float64, np.float32],
        order="C",
        ensure_all_finite=False,
    )


def check_entries(X: Any) -> Any:
    """Refuse bad values and indices. A repeated entry is summed, in a copy of X."""
    if not sp.issparse(X):
        if not max(-float(X.min()), float(X.max())) <= loops.LARGEST:
            raise ValueError(_BAD_VALUE)
        return X
    fault = loops.survey(X.data, X.indices, X.indptr, X.shape[1])
    if fault == loops.BAD_INDEX:
        check_sparse(X)  # raises, with the message for that fault
    if fault == loops.BAD_VALUE:
        raise ValueError(_BAD_VALUE)
    if fault == loops.REPEATED_INDEX:
        X = X.copy()
        X.sum_duplicates()
    return X


def as_rows(X: Any) -> tuple:
    """A checked matrix in the form that `loops.train` takes. No entry is copied."""
    if sp.issparse(X):
        return X.data, X.indices, X.indptr, False
    n, d = X.shape
    kind = np.int32 if X.size < 2**31 else np.int64  # as SciPy does, to share compiled code
    return X.ravel(), np.arange(d, dtype=kind), np.arange(n + 1, dtype=kind) * d, True


def check_labels(y: Any, n_rows: int | None = None) -> tuple[np.ndarray, np.ndarray]:
    """`encode_target`, within the limit on classes."""
    classes, codes = encode_target(y, n_rows)
    if len(classes) > MAX_CLASSES:
        raise ValueError(
            f"y has {len(classes):,} distinct labels and the limit is {MAX_CLASSES:,}. "
            "Is it a column of ids or of measurements?"
        )
    return classes, codes
