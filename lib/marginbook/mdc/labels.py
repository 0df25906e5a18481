"""Targets of any type to integer codes, and back."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from marginbook.validation import encode_column


class Labels(NamedTuple):
    """Each dimension's name and sorted classes, and whether the target was a flat vector."""

    names: list[Any]
    classes: list[np.ndarray]
    flat: bool

    def decode(self, codes: np.ndarray) -> np.ndarray:
        """The labels with these (n, q) codes. They are objects if the columns' types differ."""
        columns = [classes[code] for classes, code in zip(self.classes, codes.T, strict=True)]
        if len({column.dtype.kind for column in columns}) > 1:
            columns = [column.astype(object) for column in columns]
        return columns[0] if self.flat else np.column_stack(columns)


def encode_labels(Y: Any, n_rows: int, *, missing: bool = False) -> tuple[Labels, np.ndarray]:
    """Check a target of shape (n,) or (n, q), and give each label its rank in its column.

    If labels may be `missing`, those get the code −1.
    """
    if Y is None:
        raise ValueError("this estimator requires y to be passed, but the target y is None")
    if sparse.issparse(Y):
        Y = Y.toarray()
    elif isinstance(Y, list | tuple):
        Y = np.array(Y, dtype=object)  # NumPy alone would turn ["pop", 1] into text
    elif not isinstance(Y, pd.DataFrame | pd.Series):
        Y = np.asarray(Y)
    if Y.ndim not in (1, 2) or 0 in Y.shape:
        raise ValueError(f"y must be a vector or a table of labels, but its shape is {Y.shape}")
    if len(Y) != n_rows:
        raise ValueError(f"inconsistent numbers of samples: X has {n_rows} rows and y {len(Y)}")
    if isinstance(Y, np.ndarray):
        columns = list(enumerate(Y.reshape(n_rows, -1).T))
    else:
        columns = list(pd.DataFrame(Y).items())
    classes, codes = zip(*(_encode_dimension(*column, missing) for column in columns), strict=True)
    if (np.array(codes) < 0).any():  # a gap turns whole numbers into floats, so turn them back
        classes = tuple(map(_as_integers, classes))
    return Labels([name for name, _ in columns], [*classes], Y.ndim == 1), np.column_stack(codes)


def _encode_dimension(name: Any, column: Any, missing: bool) -> tuple[np.ndarray, np.ndarray]:
    """One column's sorted classes, and each row's code."""
    known = ~np.asarray(pd.isna(column))
    if not known.any():
        raise ValueError(f"dimension {name!r} of y has no label: all are missing (NaN or None)")
    if not (missing or known.all()):
        raise ValueError(
            f"dimension {name!r} of y has no label in row {known.argmin()} (NaN or None): "
            "drop such rows, or use M3MDC, which learns from their other labels"
        )
    values = np.asarray(column[known])  # without its gaps, a nullable column keeps its type
    if values.dtype == object:  # a table of mixed types can still have a column of numbers
        values = pd.Series(values, dtype=object).infer_objects().to_numpy()
    declared = isinstance(column.dtype, pd.CategoricalDtype)
    codes = np.full(len(known), -1)
    classes, codes[known] = encode_column(values, f"dimension {name!r}", fractions=declared)
    return classes, codes


def _as_integers(classes: np.ndarray) -> np.ndarray:
    """The classes as integers if they are floats that all are whole, and else as they are."""
    is_whole = classes.dtype.kind == "f" and ((classes % 1 == 0) & (abs(classes) < 2.0**63)).all()
    return classes.astype(np.int64) if is_whole else classes
