"""From ``sample_weight``, ``class_weight`` and missing labels to the weight of each hinge."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from marginbook.mdc.labels import Labels
from marginbook.validation import check_number

MAX_WEIGHT = 1e15


def label_weights(
    labels: Labels, codes: np.ndarray, row_weights: np.ndarray, class_weight: Any
) -> np.ndarray:
    """Each label's row weight times its class weight, laid out like `codes`. 0 if it is missing."""
    q = len(labels.names)
    if class_weight is None or isinstance(class_weight, str) or q == 1:
        class_weight = (
            class_weight if isinstance(class_weight, list | tuple) else [class_weight] * q
        )
    if not isinstance(class_weight, list | tuple) or len(class_weight) != q:
        raise ValueError(
            f'class_weight must be "balanced", or a list with a dict, "balanced" or None for each '
            f"of y's {q} dimensions, not {class_weight!r}"
        )
    weights = row_weights[:, None] * (codes >= 0)
    dimensions = zip(labels.names, labels.classes, class_weight, codes.T, weights.T, strict=True)
    for name, classes, choice, column, out in dimensions:
        totals = np.bincount(column.clip(0), out, len(classes))
        out *= _class_weights(choice, classes.tolist(), totals, name)[column]
        if not out.any():
            raise ValueError(f"every label of dimension {name!r} has a weight of zero")
    if weights.max() > MAX_WEIGHT:
        raise ValueError(f"a weight of {weights.max():g} is beyond {MAX_WEIGHT:g}: scale them down")
    return weights


def _class_weights(choice: Any, classes: list[Any], totals: np.ndarray, name: Any) -> np.ndarray:
    """One dimension's weight for each class. `totals` are the classes' sums of row weights."""
    if isinstance(choice, str) and choice == "balanced":
        return totals.sum() / np.where(totals > 0, np.count_nonzero(totals) * totals, np.inf)
    choice = {} if choice is None else choice
    if not isinstance(choice, Mapping):
        raise ValueError(
            f'class_weight for dimension {name!r} must be a dict, "balanced" or None, '
            f"not {choice!r}"
        )
    # As in scikit-learn, a dict with every class may have more, since a fold can lack some.
    if (unknown := [key for key in choice if key not in classes]) and set(classes) - set(choice):
        raise ValueError(
            f"class_weight names {unknown[0]!r}, but dimension {name!r} has the classes {classes}"
        )
    return np.array(
        [check_number(f"class_weight[{c!r}]", choice.get(c, 1), 0, closed=True) for c in classes]
    )


def without_weightless(
    labels: Labels, codes: np.ndarray, weights: np.ndarray
) -> tuple[Labels, np.ndarray]:
    """The labels and codes as they would be if every label of weight 0 were missing."""
    classes, recoded = [], np.full_like(codes, -1)
    for j, counts in enumerate(weights.T > 0):
        present, recoded[counts, j] = np.unique(codes[counts, j], return_inverse=True)
        classes.append(labels.classes[j][present])
    return labels._replace(classes=classes), recoded
