"""Targets of any type to integer codes, and back."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse


class Labels(NamedTuple):
    """Each dimension's name and sorted classes, and whether the target was a flat vector."""

    names: list[Any]
    classes: list[np.ndarray]
    flat: bool

    @property
    def public_classes(self) -> np.ndarray | list[np.ndarray]:
        """scikit-learn's ``classes_``: an array for one dimension, else a list of arrays."""
        return self.classes[0] if len(self.classes) == 1 else self.classes

    def decode(self, codes: np.ndarray) -> np.ndarray:
        """The labels with these (n, q) codes. They are objects if the columns' types differ."""
        columns = [classes[code] for classes, code in zip(self.classes, codes.T, strict=True)]
        if len({column.dtype.kind for column in columns}) > 1:
            columns = [column.astype(object) for column in columns]
        return columns[0] if self.flat else np.column_stack(columns)


def encode_labels(Y: Any, n_rows: int) -> tuple[Labels, np.ndarray]:
    """Check a target of shape (n,) or (n, q), and give each label its rank in its column."""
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
    classes, codes = zip(*(_encode_column(*column) for column in columns), strict=True)
    return Labels([name for name, _ in columns], [*classes], Y.ndim == 1), np.column_stack(codes)


def _encode_column(name: Any, column: Any) -> tuple[np.ndarray, np.ndarray]:
    declared = isinstance(column.dtype, pd.CategoricalDtype)
    values = np.asarray(column)
    if (gaps := pd.isna(values)).any():
        raise ValueError(
            f"Input y contains NaN or None: dimension {name!r} has no label in row {gaps.argmax()}"
        )
    if values.dtype == object:
        if not all(map(pd.api.types.is_hashable, values)):
            raise ValueError("y holds lists where labels should be: do its rows differ in length?")
        values = pd.Series(values, dtype=object).infer_objects().to_numpy()
    if values.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: dimension {name!r} of y")
    if values.dtype.kind == "f" and not declared:
        if np.isinf(values).any():
            raise ValueError(f"Input y contains infinity, in dimension {name!r}")
        if (fractions := values[values % 1 != 0]).size:
            raise ValueError(
                f"Unknown label type: continuous. Dimension {name!r} of y holds {fractions[0]}; "
                "if such numbers are classes, make the column text or a category"
            )
    if values.dtype != object:
        return np.unique(values, return_inverse=True)
    codes, classes = pd.factorize(values)
    try:
        order = np.argsort(classes)
    except TypeError:  # types that do not compare, such as 1 and "many"
        order = np.argsort([repr(label) for label in classes])
    return classes[order], np.argsort(order)[codes]
