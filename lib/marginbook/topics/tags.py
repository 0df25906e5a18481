"""Check the tags that a user gives."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from marginbook.validation import encode_target

_BRACKETED = re.compile(r"""\s*(<[^<>]+>[\s,]*)+|\|.+\||[\[({]['"].*[\])}]""", re.S)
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
    if isinstance(y, pd.DataFrame):
        y = y.iloc[:, 0] if y.shape[1] == 1 else y.to_numpy()
    cells = [*y]
    _refuse_unsplit(dict.fromkeys(cell for cell in cells if isinstance(cell, str)))
    rows = [*map(_listed, cells)]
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


def _refuse_unsplit(labels: Collection[str]) -> None:
    """Refuse a lone label that is several tags in one string.

    Brackets show that. So does a separator, if one of the parts is also in another label.
    """
    parts = {label: {part.strip() for part in re.split("[,;|]", label)} for label in labels}
    counts = Counter(chain(*parts.values()))
    for label, own in parts.items():
        if _BRACKETED.fullmatch(label) or (len(own) > 1 and any(counts[part] > 1 for part in own)):
            raise ValueError(
                f"the label {label!r:.60} looks like tags in one string: pass "
                "datasets.split_tags(y) or, if it is one tag, put it in a list"
            )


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
