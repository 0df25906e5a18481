"""The three scores of multi-dimensional classification."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.pipeline import Pipeline

from marginbook.mdc.labels import Labels

__all__ = ["SCORERS", "exact_match", "hamming_score", "sub_exact_match"]


def hamming_score(
    Y_true: ArrayLike, Y_pred: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> float:
    r"""The share of all labels that are right.

    If row :math:`i` has :math:`r_i` of its :math:`q` dimensions right, this is the mean of
    :math:`r_i / q`.

    Parameters
    ----------
    Y_true, Y_pred : array-like of shape (n, q) or (n,)
        Labels of any type. Rows are matched by position. So are columns, unless both are
        DataFrames with the same column names.
    sample_weight : array-like of shape (n,), optional
        The weight of each row.

    Examples
    --------
    >>> hamming_score([[0, 2], [1, 0], [2, 1]], [[0, 1], [1, 0], [0, 2]])
    0.5
    """
    return _mean(1 - _wrong(Y_true, Y_pred).mean(axis=1), sample_weight)


def exact_match(
    Y_true: ArrayLike, Y_pred: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> float:
    r"""The share of rows with every dimension right: the mean of :math:`[r_i = q]`.

    The parameters are those of `hamming_score`.

    Examples
    --------
    >>> exact_match([["pop", 1], ["jazz", 2]], [["pop", 1], ["jazz", 3]])
    0.5
    """
    return _mean(_wrong(Y_true, Y_pred).sum(axis=1) == 0, sample_weight)


def sub_exact_match(
    Y_true: ArrayLike, Y_pred: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> float:
    r"""The share of rows with at most one dimension wrong: the mean of :math:`[r_i \ge q - 1]`.

    The parameters are those of `hamming_score`. With one dimension the score is always 1.

    Examples
    --------
    >>> sub_exact_match([["pop", 1], ["jazz", 2]], [["rock", 2], ["jazz", 3]])
    0.5
    """
    return _mean(_wrong(Y_true, Y_pred).sum(axis=1) <= 1, sample_weight)


def _score(metric: Callable[..., float], estimator: Any, X: Any, Y: Any, **options: Any) -> float:
    """Score a fitted model: the one path of `SCORERS` and of every ``score`` method here."""
    # `make_scorer` inspects `classes_`, and can fail when they mix text with numbers.
    predicted = estimator.predict(X)
    while isinstance(estimator, Pipeline) or hasattr(estimator, "best_estimator_"):
        estimator = estimator[-1] if isinstance(estimator, Pipeline) else estimator.best_estimator_
    if isinstance(labels := getattr(estimator, "_labels", None), Labels):
        predicted = pd.DataFrame(predicted, columns=labels.names)
    return metric(Y, predicted, **options)


#: The three scores by name, for ``cross_validate(scoring=SCORERS)`` or
#: ``GridSearchCV(scoring=SCORERS["exact_match"])``.
SCORERS = {
    metric.__name__: partial(_score, metric)
    for metric in (hamming_score, exact_match, sub_exact_match)
}


def _wrong(Y_true: Any, Y_pred: Any) -> np.ndarray:
    """Which of the n × q labels differ."""
    named = isinstance(Y_true, pd.DataFrame) and isinstance(Y_pred, pd.DataFrame)
    if named and Y_pred.columns.is_unique and set(Y_true.columns) == set(Y_pred.columns):
        Y_pred = Y_pred[Y_true.columns]
    true, predicted = _labels(Y_true, "Y_true"), _labels(Y_pred, "Y_pred")
    if true.shape != predicted.shape:
        raise ValueError(f"Y_true has shape {true.shape}, but Y_pred has shape {predicted.shape}")
    for j in range(true.shape[1]):
        if _text_kinds(true[:, j]).isdisjoint(_text_kinds(predicted[:, j])):
            raise ValueError(
                f"dimension {j} holds text on one side and numbers on the other, so that no "
                f"label could match: Y_true has {true[0, j]!r} and Y_pred has {predicted[0, j]!r}"
            )
    return true != predicted


def _labels(Y: Any, name: str) -> np.ndarray:
    """Y as an n × q array. Objects keep their types: NumPy would turn ["pop", 1] into text."""
    Y = Y.toarray() if sparse.issparse(Y) else Y
    if not (isinstance(Y, np.ndarray) and Y.dtype.kind in "biuf"):
        Y = Y.astype(object) if isinstance(Y, pd.DataFrame | pd.Series) else np.array(Y, object)
    Y = np.asarray(Y)
    if Y.ndim not in (1, 2) or Y.size == 0:
        raise ValueError(f"{name} must be a table of labels with some rows, not of shape {Y.shape}")
    if Y.ndim == 1 and isinstance(Y[0], list | np.ndarray):
        raise ValueError(f"the rows of {name} differ in length")
    if len(gaps := np.argwhere(pd.isna(Y))):
        raise ValueError(f"{name} has a missing label (NaN or None) in row {gaps[0][0]}")
    return Y.reshape(len(Y), -1)


def _text_kinds(column: np.ndarray) -> set[bool]:
    """{True} for a column of text, {False} for one with none, and both for a mixture."""
    if column.dtype != object:
        return {False}
    return {issubclass(kind, str) for kind in set(map(type, column))}


def _mean(scores: np.ndarray, sample_weight: ArrayLike | None) -> float:
    if sample_weight is None:
        return float(scores.mean())
    weights = np.asarray(sample_weight, dtype=float)
    if weights.shape != scores.shape:
        raise ValueError(f"sample_weight has shape {weights.shape}, for {len(scores)} rows")
    if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
        raise ValueError("sample_weight must be finite, never negative and not all zero")
    return float(np.average(scores, weights=weights))
