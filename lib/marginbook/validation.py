"""Input checks that the estimators share, beyond those of scikit-learn."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from numbers import Integral, Real
from threading import RLock
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.utils.validation import column_or_1d

MAX_WEIGHT = 1e15

#: Hold this while calling scikit-learn's ``check_array``, or a check that is built on it. That
#: saves, changes and restores the process's warning filters, so two threads can leave them changed.
WARNINGS_LOCK = RLock()


def check_sparse(X: Any) -> None:
    """Refuse a sparse matrix whose index arrays point outside it. Anything dense passes.

    SciPy trusts those arrays, and so would a compiled loop.
    """
    if not sp.issparse(X) or X.ndim != 2:
        return
    if X.format in ("csr", "csc", "bsr"):
        major, minor = X.shape[::-1] if X.format == "csc" else X.shape
        if X.format == "bsr":
            major, minor = major // X.blocksize[0], minor // X.blocksize[1]
        check_pointers(X, major)
        _check_range(X.indices[: X.indptr[-1]], minor)
    elif X.format == "coo":
        if not len(X.row) == len(X.col) == len(X.data):
            raise ValueError("X is a malformed sparse matrix: its arrays differ in length")
        _check_range(X.row, X.shape[0])
        _check_range(X.col, X.shape[1])


def check_pointers(X: Any, n_rows: int) -> None:
    """Refuse an ``indptr`` that does not cut the entries into `n_rows` runs. No index is read."""
    pointers = X.indptr
    if not (
        pointers.shape == (n_rows + 1,)
        and pointers.dtype.kind == X.indices.dtype.kind == "i"
        and X.indices.shape == X.data.shape[:1]
        and pointers[0] == 0
        and pointers[-1] <= len(X.data)
        and (pointers[:-1] <= pointers[1:]).all()
    ):
        raise ValueError("X is a malformed sparse matrix: indptr does not match its entries")


def _check_range(indices: np.ndarray, size: int) -> None:
    if len(indices) and not 0 <= indices.min() <= indices.max() < size:
        raise ValueError(f"X is a malformed sparse matrix: an index lies outside 0 to {size - 1}")


def check_number(
    name: str, value: Any, low: float, high: float = np.inf, *, closed: bool = False
) -> float:
    """A real parameter strictly between `low` and `high`; or equal to `low`, if `closed`."""
    is_real = isinstance(value, Real) and not isinstance(value, bool)
    if not (is_real and (low < value < high or (closed and value == low))):
        bracket = "[" if closed else "("
        raise ValueError(
            f"{name} must be a number in {bracket}{low:g}, {high:g}), not {value!r:.80}"
        )
    return float(value)


def check_count(name: str, value: Any, low: int = 1, high: float = np.inf) -> int:
    """A whole-number parameter from `low` to `high`, both included."""
    is_whole = isinstance(value, Integral) and not isinstance(value, bool)
    if not (is_whole and low <= value <= high):
        limits = f"of at least {low}" if high == np.inf else f"from {low} to {high}"
        raise ValueError(f"{name} must be a whole number {limits}, not {value!r:.80}")
    return int(value)


def check_choice(name: str, value: Any, choices: Any) -> Any:
    """A parameter that must be one of a few values."""
    if not (np.isscalar(value) and value in choices):
        raise ValueError(
            f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r:.80}"
        )
    return value


def check_weights(sample_weight: Any, n_rows: int) -> np.ndarray:
    """A new array of one finite weight for each row, none negative.

    One number serves all rows, and None stands for 1.
    """
    try:
        weights = np.array(1 if sample_weight is None else sample_weight, dtype=float, order="C")
    except (TypeError, ValueError):
        raise ValueError("sample_weight must hold one number for each row") from None
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has the shape {weights.shape}, and X has {n_rows} rows")
    if (bad := ~((weights >= 0) & (weights < np.inf))).any():
        raise ValueError(
            "sample_weight must be finite and not negative, "
            f"but row {bad.argmax()} has {weights[bad.argmax()]}"
        )
    return weights


def check_class_weight(
    choice: Any, classes: list[Any], totals: np.ndarray, name: str = "y", *, more: bool = False
) -> np.ndarray:
    """Each class's weight. `totals` are the classes' sums of row weights.

    With `more`, a dict may name classes that are still to come.
    """
    if isinstance(choice, str) and choice == "balanced":
        return totals.sum() / np.where(totals > 0, np.count_nonzero(totals) * totals, np.inf)
    choice = {} if choice is None else choice
    if not isinstance(choice, Mapping):
        raise ValueError(
            f'class_weight for {name} must be a dict, "balanced" or None, not {choice!r}'
        )
    # As in scikit-learn, a dict that names every class may name others, which a fold may lack.
    known = set(classes)
    if not more and known - set(choice) and (unknown := [c for c in choice if c not in known]):
        raise ValueError(f"class_weight names {unknown[0]!r}, but {name} has the classes {classes}")
    return np.array(
        [check_number(f"class_weight[{c!r}]", choice.get(c, 1), 0, closed=True) for c in classes]
    )


def check_largest_weight(weights: np.ndarray) -> np.ndarray:
    """The products of row and class weights, unless one is too large to compute with."""
    if weights.max() > MAX_WEIGHT:
        raise ValueError(f"a weight of {weights.max():g} is beyond {MAX_WEIGHT:g}: scale them down")
    return weights


def encode_column(
    labels: np.ndarray, name: str = "y", *, fractions: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """The distinct labels, sorted, and each row's place among them.

    A float must be a whole number, unless `fractions` says that any may be a class.
    """
    native = labels if labels.dtype.isnative else labels.astype(labels.dtype.newbyteorder())
    try:
        codes, distinct = pd.factorize(native, size_hint=64)  # a small table stays in the cache
    except TypeError:
        raise ValueError(
            "y holds lists where labels should be: do its rows differ in length?"
        ) from None
    if (codes < 0).any():
        raise ValueError(
            f"Input y contains NaN or a missing label: {name} has no label in row {codes.argmin()}"
        )
    try:
        order = np.argsort(distinct)
    except TypeError:  # types that do not compare, such as 1 and "many"
        order = np.argsort([repr(label) for label in distinct])
    classes = np.asarray(distinct[order], dtype=labels.dtype)
    if classes.dtype.kind == "c":
        raise ValueError(f"Complex data not supported in {name}")
    if classes.dtype.kind == "f" and not fractions:
        if np.isinf(classes).any():
            raise ValueError(f"Input y contains infinity: {name} has it as a label")
        if (parts := classes[classes % 1 != 0]).size:
            raise ValueError(
                f"Unknown label type: continuous. There is {parts[0]} in {name}; "
                "if such numbers are classes, make them text, or for MDC a category"
            )
    return classes, order.argsort()[codes]


def encode_target(
    y: Any, n_rows: int | None = None, *, missing: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """`encode_column` for a y with one label a row: all text, or all numbers.

    With `missing`, a row may have None or NaN, and its place is then −1.
    """
    if y is None:
        raise ValueError("this estimator requires y to be passed, but the target y is None")
    if isinstance(y, list | tuple) and len({isinstance(label, str) for label in y}) > 1:
        y = np.array(y, dtype=object)  # or NumPy would turn NaN and numbers into text
    with WARNINGS_LOCK:
        y = column_or_1d(y, warn=True)
    if n_rows is not None and len(y) != n_rows:
        raise ValueError(f"inconsistent numbers of samples: {n_rows} rows and {len(y)} labels")
    if missing and y.dtype.kind in "fO" and (is_gap := pd.isna(y)).any():
        codes = np.full(len(y), -1)
        if is_gap.all():
            return y[:0], codes
        classes, codes[~is_gap] = encode_target(y[~is_gap].tolist())
        return classes, codes
    classes, codes = encode_column(y)
    if classes.dtype == object and not all(isinstance(label, str) for label in classes):
        raise ValueError("Unknown label type: y mixes text and numbers, or holds other objects")
    return classes, codes


@contextmanager
def restored_on_failure(estimator: Any) -> Iterator[None]:
    """Put the estimator's attributes back if the block raises or is interrupted.

    The block must rebind attributes, not change their contents in place.
    """
    before = dict(vars(estimator))
    try:
        yield
    except BaseException:
        vars(estimator).clear()
        vars(estimator).update(before)
        raise
