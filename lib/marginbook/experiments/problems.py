"""Check a data set, and put it in the one form that `evaluate` runs: a `Problem`."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.preprocessing import MaxAbsScaler

from marginbook import mathtext, mdc
from marginbook.experiments.methods import Method, tuned_names
from marginbook.experiments.metrics import Metrics, metrics_for
from marginbook.experiments.splits import Fold, folds_from
from marginbook.experiments.tasks import FoldTfidf, View, fold_view
from marginbook.mdc.labels import encode_labels
from marginbook.validation import encode_target

#: What a method learns from: rows that it gets as they are, or views to be set side by side.
Source = View | dict[str, View]


class Problem(NamedTuple):
    """A data set, with each method's `Source`, and the folds and metrics that all of them share."""

    name: Any
    sources: dict[Any, Source]
    y: np.ndarray
    groups: np.ndarray | None
    folds: list[Fold]
    metrics: Metrics


def pose(
    methods: Mapping[Any, Method],
    name: Any,
    X: Any,
    y: Any,
    cv: Any,
    metrics: Metrics | None,
    groups: Any = None,
    encoder: Any = None,
) -> Problem:
    """The `Problem` that the arguments of `evaluate` describe. Raw strings are read here, once."""
    readers = {label: method.reader or _own_reader(method) for label, method in methods.items()}
    is_one_column = getattr(X, "shape", ())[1:] == (1,)
    is_text = are_strings(X) or (is_one_column and any(readers.values()))
    X = mathtext.check_documents(X) if is_text else X
    y = _tags(y) if _are_tags(y, is_text) else targets(y)
    source = _source(X, y, encoder)
    groups = None if groups is None else np.asarray(groups)
    if groups is not None and groups.shape != (len(y),):
        raise ValueError(f"there are {len(y)} rows, but groups has the shape {groups.shape}")
    splits = folds_from(cv, X if isinstance(source, View) else y, y, groups)
    sources: dict[Any, Source] = {}
    read: dict[Any, Source] = {}  # by reader, so that methods which share one share its work
    for label, method in methods.items():
        reader = readers[label] if is_text else None
        if reader and reader not in read:
            read[reader] = _source(reader(X), y, "passthrough")
        sources[label] = read[reader] if reader else source
        _check_views(label, method, sources[label])
    return Problem(name, sources, y, groups, splits, metrics_for(y, metrics))


def are_strings(X: Any) -> bool:
    """Whether X is one column of raw text, and not a table or views."""
    is_column = isinstance(X, list | tuple) or getattr(X, "ndim", 0) == 1
    return isinstance(X, str) or (is_column and any(isinstance(row, str) for row in X))


def are_views(X: Any) -> bool:
    """Whether X is a list or a dict of views, each a matrix or a `View`."""
    views = X.values() if isinstance(X, Mapping) else X if isinstance(X, list | tuple) else ()
    return bool(views) and all(isinstance(v, View) or np.ndim(v) == 2 for v in views)


def targets(y: Any) -> np.ndarray:
    """One label a row, or a matrix of several, in which any but integers become their ranks."""
    if not (sp.issparse(y) or np.ndim(y) == 2):
        classes, codes = encode_target(y)
        return classes[codes]
    _, codes = encode_labels(y, _n_rows(y))
    return np.asarray(y) if np.asarray(y).dtype.kind in "iu" else codes


def usual_encoder(X: Any) -> Any:
    """What scales a table's numbers, and one-hot encodes its words."""
    return MaxAbsScaler() if sp.issparse(X) else mdc.table_encoder()


def _are_tags(y: Any, is_text: bool) -> bool:
    """Whether y has a collection of tags for each row. Lists of one length may be a table."""
    is_list = isinstance(y, list | tuple)
    if not (is_list or getattr(y, "ndim", 0) == 1):
        return False
    are_collections = all(isinstance(tags, list | tuple | set | frozenset) for tags in y)
    return are_collections and (is_text or not is_list or len({*map(len, y)}) > 1)


def _tags(y: Any) -> np.ndarray:
    """Each row's tags, as a tuple in a fixed order."""
    return np.fromiter((tuple(sorted(tags, key=str)) for tags in y), object)


def _n_rows(rows: Any) -> int:
    return rows.shape[0] if hasattr(rows, "shape") else len(rows)


def _source(X: Any, y: np.ndarray, encoder: Any) -> Source:
    if are_views(X):
        if encoder not in (None, "passthrough"):
            raise ValueError("an encoder serves a table: give each view its own, in a View")
        named = X if isinstance(X, Mapping) else {f"view {k}": v for k, v in enumerate(X, 1)}
        return {name: _view(repr(name), view, len(y)) for name, view in named.items()}
    if not isinstance(X, list | tuple) and not getattr(X, "shape", ()):
        raise ValueError(f"X must be a table, a list of views or strings, not {type(X).__name__}")
    if encoder is None and not (are_strings(X) or _is_all_numbers(X)):
        encoder = usual_encoder(X)
    view = _view("X", View(X, None if encoder == "passthrough" else encoder), len(y))
    if view.transformer is not None:
        fold_view(view, y, np.arange(len(y)), np.arange(1))  # a bad cell is named now, with its row
    return view


def _is_all_numbers(X: Any) -> bool:
    if sp.issparse(X):
        return True
    table = pd.DataFrame(X)
    return all(kind.kind in "biuf" for kind in table.dtypes) and not table.isna().any(axis=None)


def _view(name: str, view: Any, n_rows: int) -> View:
    """A `View` of the right length, whose rows are quick to select."""
    rows, transformer = view if isinstance(view, View) else View(view)
    if _n_rows(rows) != n_rows:
        raise ValueError(f"{name} has {_n_rows(rows)} rows and y {n_rows}")
    if sp.issparse(rows):
        rows = sp.csr_matrix(rows)
        if isinstance(transformer, FoldTfidf):  # or tf-idf would convert them in every fold
            rows = rows.sorted_indices().astype(float, copy=False)
    return View(rows, transformer)


def _own_reader(method: Method) -> Any:
    """The ``count`` of one of our text models, unless its grid or a fold changes the counts."""
    model = method.estimator
    is_ours = type(model).__module__.startswith("marginbook.") and hasattr(model, "count")
    return model.count if is_ours and model._counts_serve(tuned_names(method)) else None


def _check_views(label: Any, method: Method, source: Source) -> None:
    chosen = {*(method.views or ()), *(method.test_views or ())}
    if chosen and isinstance(source, View):
        raise ValueError(f"method {label!r} chooses views, and this data has none")
    if not chosen <= {*range(len(source))}:
        raise ValueError(f"method {label!r} must choose among views 0 to {len(source) - 1}")
