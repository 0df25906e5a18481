"""Check the tags that a user gives."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from marginbook.validation import encode_target

_INDICATOR = (
    "y looks like a matrix of zeros and ones. Give each document's tags as a list, as "
    "MultiLabelBinarizer.inverse_transform does"
)


def check_tags(y: Any, n_rows: int) -> list[list]:
    """A list of distinct tags for each document. A lone label is one tag.

    Examples
    --------
    >>> check_tags([["rings", "ideals", "rings"], "knots", ()], 3)
    [['rings', 'ideals'], ['knots'], []]
    """
    if sp.issparse(y):
        raise ValueError(_INDICATOR)
    if isinstance(y, str | bytes | Mapping | set | frozenset) or not isinstance(y, Iterable):
        raise ValueError(f"y must be a list with each document's tags, not {type(y).__name__}")
    rows = [_listed(tags) for tags in (y.to_numpy() if isinstance(y, pd.DataFrame) else y)]
    if len(rows) != n_rows:
        raise ValueError(
            f"inconsistent numbers of samples: {n_rows} documents and {len(rows)} in y"
        )
    for i, tags in enumerate(rows):
        for tag in tags:
            if not pd.api.types.is_scalar(tag) or pd.isna(tag) or tag == "":
                raise ValueError(
                    f"document {i} has {tag!r} for a tag. A tag is a name or a whole number; "
                    "if the document has none, give it []"
                )
    is_matrix = len(lengths := set(map(len, rows))) == 1 and min(lengths) > 1
    if is_matrix and all(tag in (0, 1) for tags in rows for tag in tags):
        raise ValueError(_INDICATOR)
    return [list(dict.fromkeys(tags)) for tags in rows]


def _listed(tags: Any) -> list:
    """One document's tags as a list, whether it has a collection of them or a lone label."""
    if isinstance(tags, set | frozenset):
        return sorted(tags, key=str)
    is_one = isinstance(tags, str | bytes | Mapping) or not isinstance(tags, Collection)
    return [tags] if is_one else list(tags)


def in_order(tags: list) -> tuple[np.ndarray, np.ndarray]:
    """Distinct tags as a sorted array, and the place of each of those in the list."""
    if not tags:
        raise ValueError("no document has a tag, so there is nothing to learn")
    classes, codes = encode_target(tags)
    return classes, codes.argsort()
