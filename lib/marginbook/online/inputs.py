"""Turn a user's X and y into arrays that the compiled loop can trust."""

from copy import copy
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.utils.validation import validate_data

from marginbook.online.loops import rows
from marginbook.online.loops.common import LARGEST
from marginbook.validation import WARNINGS_LOCK, check_pointers, check_sparse, encode_target

MAX_CLASSES = 1000

_FLOAT, _INDEX, _LAST = np.dtype(np.float64), np.dtype(np.int32), 2**31 - 1
_BAD_VALUE = f"X contains NaN, infinity or a value beyond ±{LARGEST:g}"


def check_matrix(estimator: Any, X: Any, reset: bool) -> Any:
    """X as a float64 array or a CSR matrix. Its entries are left to `check_entries`."""
    is_csr = sp.issparse(X) and X.format == "csr" and X.ndim == 2
    if is_csr and X.indices.dtype == _INDEX and X.dtype.kind == "f":
        check_pointers(X, X.shape[0])
    else:  # SciPy will convert it, and does not check the indices first
        check_sparse(X)
    if is_csr and X.dtype.kind == "f":  # SciPy's own conversion would sort a copy of the indices
        X = copy(X)
        X.data = X.data.astype(float, copy=False)
    form = {"accept_sparse": "csr", "dtype": np.float64, "order": "C"}
    with WARNINGS_LOCK:
        X = validate_data(estimator, X, reset=reset, ensure_all_finite=False, **form)
    if sp.issparse(X) and max(X.nnz, X.shape[1]) <= _LAST:
        X = copy(X)
        X.indices, X.indptr = (part.astype(_INDEX, copy=False) for part in (X.indices, X.indptr))
    return X


def check_entries(X: Any) -> Any:
    """Refuse bad values and indices. A repeated entry is summed, in a copy of X."""
    if not sp.issparse(X):
        if not max(-float(X.min()), float(X.max())) <= LARGEST:
            raise ValueError(_BAD_VALUE)
        return X
    fault = rows.find_fault(*as_rows(X)[:3], X.shape[1])
    if fault == rows.BAD_INDEX:
        check_sparse(X)  # raises, with the message for that fault
    if fault == rows.BAD_VALUE:
        raise ValueError(_BAD_VALUE)
    if fault == rows.REPEATED_INDEX:
        X = X.copy()
        X.sum_duplicates()
    return X


def as_rows(X: Any) -> tuple:
    """What `check_matrix` gave, in the form that `training.train` takes. No entry is copied.

    The arrays are read-only views, since numba compiles anew for a change in that flag.
    """
    if sp.issparse(X):
        parts = X.data, X.indices, X.indptr
    else:
        (n, d), kind = X.shape, _INDEX if X.size <= _LAST else np.int64
        parts = X.ravel(), np.arange(d, dtype=kind), np.arange(n + 1, dtype=kind) * d
    views = [np.ascontiguousarray(part).view() for part in parts]
    for view in views:
        view.flags.writeable = False
    return *views, not sp.issparse(X)


def as_one_row(X: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A CSR matrix's arrays as `training.train_one` takes them, or else a TypeError."""
    data, indices, indptr = X.data, X.indices, X.indptr
    if not (data.dtype == _FLOAT and data.flags.carray):
        data = data.astype(float, casting="safe")
    if indices.dtype == indptr.dtype == _INDEX and indices.flags.carray and indptr.flags.carray:
        return data, indices, indptr
    wide = np.concatenate((indptr, indices), dtype=np.int64, casting="safe").view(np.uint64)
    narrow = np.minimum(wide, _LAST).astype(_INDEX)  # an index out of range stays so
    return data, narrow[len(indptr) :], narrow[: len(indptr)]


def check_labels(
    y: Any, n_rows: int | None = None, *, missing: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """`encode_target`, within the limit on classes."""
    classes, codes = encode_target(y, n_rows, missing=missing)
    if len(classes) > MAX_CLASSES:
        raise ValueError(
            f"y has {len(classes):,} distinct labels and the limit is {MAX_CLASSES:,}. "
            "Is it a column of ids or of measurements?"
        )
    return classes, codes


def check_streamable(class_weight: Any) -> None:
    """Refuse the class weights that `partial_fit` cannot know."""
    if isinstance(class_weight, str) and class_weight == "balanced":
        raise ValueError(
            'class_weight="balanced" needs all the rows, so it serves fit only. Give '
            "partial_fit a dict, as from sklearn.utils.class_weight.compute_class_weight"
        )
