"""From ``sample_weight``, ``class_weight`` and missing labels to the weight of each hinge."""

from typing import Any

import numpy as np

from marginbook.mdc.labels import Labels
from marginbook.validation import check_class_weight, check_largest_weight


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
        out *= check_class_weight(choice, classes.tolist(), totals, f"dimension {name!r}")[column]
        if not out.any():
            raise ValueError(f"every label of dimension {name!r} has a weight of zero")
    return check_largest_weight(weights)


def without_weightless(
    labels: Labels, codes: np.ndarray, weights: np.ndarray
) -> tuple[Labels, np.ndarray]:
    """The labels and codes as they would be if every label of weight 0 were missing."""
    classes, recoded = [], np.full_like(codes, -1)
    for j, counts in enumerate(weights.T > 0):
        present, recoded[counts, j] = np.unique(codes[counts, j], return_inverse=True)
        classes.append(labels.classes[j][present])
    return labels._replace(classes=classes), recoded
