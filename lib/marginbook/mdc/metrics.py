"""The three scores of multi-dimensional classification."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.utils.metadata_routing import MetadataRequest

from marginbook.mdc.labels import Labels
from marginbook.validation import check_weights


def hamming_score(
    Y_true: ArrayLike, Y_pred: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> float:
    r"""The mean share of a row's labels that are right.

    If row :math:`i` has :math:`r_i` of its :math:`q_i` known labels right, this is the mean of
    :math:`r_i / q_i`. Rows with no known label are left out.

    Parameters
    ----------
    Y_true, Y_pred : array-like of shape (n, q) or (n,)
        Labels of any type. Rows are matched by position. So are columns, unless both are DataFrames
        with the same column names. In `Y_true`, NaN, None or ``pd.NA`` is unknown.
    sample_weight : array-like of shape (n,), default=None
        The weight of each row.

    Examples
    --------
    >>> hamming_score([[0, 2], [1, 0], [2, 1]], [[0, 1], [1, 0], [0, 2]])
    0.5
    """
    wrong, known = _counts(Y_true, Y_pred)
    return _mean(1 - wrong / known.clip(1), known, sample_weight)


def exact_match(
    Y_true: ArrayLike, Y_pred: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> float:
    r"""The share of rows with every known label right: the mean of :math:`[r_i = q_i]`.

    Parameters
    ----------
    Y_true, Y_pred : array-like of shape (n, q) or (n,)
        The true labels and the predicted, matched as for `hamming_score`.
    sample_weight : array of shape (n,), default=None
        Each row's weight, 0 or more: a row with more counts for more. None is 1 for every row.

    Examples
    --------
    >>> exact_match([["pop", 1], ["jazz", 2]], [["pop", 1], ["jazz", 3]])
    0.5
    """
    wrong, known = _counts(Y_true, Y_pred)
    return _mean(wrong == 0, known, sample_weight)


def sub_exact_match(
    Y_true: ArrayLike, Y_pred: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> float:
    r"""The share of rows with at most one label wrong: the mean of :math:`[r_i \ge q_i - 1]`.

    A row with one known label always scores 1.

    Parameters
    ----------
    Y_true, Y_pred : array-like of shape (n, q) or (n,)
        The true labels and the predicted, matched as for `hamming_score`.
    sample_weight : array of shape (n,), default=None
        Each row's weight, 0 or more: a row with more counts for more. None is 1 for every row.

    Examples
    --------
    >>> sub_exact_match([["pop", 1], ["jazz", 2]], [["rock", 2], ["jazz", 3]])
    0.5
    """
    wrong, known = _counts(Y_true, Y_pred)
    return _mean(wrong <= 1, known, sample_weight)


def _score(metric: Callable[..., float], estimator: Any, X: Any, Y: Any, **options: Any) -> float:
    """Score a fitted model's predictions, matching columns by name. Saved scorers name this."""
    # `make_scorer` inspects `classes_`, and can fail when they mix text with numbers.
    predicted = estimator.predict(X)
    if (names := _label_names(estimator)) is not None:
        predicted = pd.DataFrame(predicted, columns=names)
    return metric(Y, predicted, **options)


def _label_names(model: Any) -> list[Any] | None:
    """The columns of y that one of our models was fitted on, through pipelines and searches."""
    if isinstance(labels := getattr(model, "_labels", None), Labels):
        return labels.names
    if hasattr(model, "steps"):
        return _label_names(model.steps[-1][1])
    inner = getattr(model, "best_estimator_", getattr(model, "estimator_", None))
    return None if inner is None else _label_names(inner)


@dataclass(frozen=True)
class _Scorer:
    """A metric as a scikit-learn scorer. It takes the ``sample_weight`` that a search is given."""

    metric: Callable[..., float]
    request: bool | str | None = True

    def __call__(self, estimator: Any, X: Any, Y: Any, *, sample_weight: Any = None) -> float:
        return _score(self.metric, estimator, X, Y, sample_weight=sample_weight)

    def set_score_request(self, *, sample_weight: bool | str | None) -> Self:
        """A copy that asks metadata routing for the weights (True), for none, or for an alias."""
        return replace(self, request=sample_weight)

    def get_metadata_routing(self) -> Any:
        routing: Any = MetadataRequest(owner=self.metric.__name__)
        routing.score.add_request(param="sample_weight", alias=self.request)
        return routing

    def _accept_sample_weight(self) -> bool:
        """Whether to be given weights. A search asks this when metadata routing is off."""
        return self.request is True


#: The three scores by name, for ``cross_validate(scoring=SCORERS)`` or
#: ``GridSearchCV(scoring=SCORERS["exact_match"])``.
SCORERS = {
    metric.__name__: _Scorer(metric) for metric in (hamming_score, exact_match, sub_exact_match)
}


def _counts(Y_true: Any, Y_pred: Any) -> tuple[np.ndarray, np.ndarray]:
    """How many of each row's labels are wrong, and how many are known."""
    if isinstance(Y_true, pd.DataFrame) and isinstance(Y_pred, pd.DataFrame):
        ours, theirs = list(Y_true.columns), list(Y_pred.columns)
        if Y_pred.columns.is_unique and set(ours) == set(theirs):
            Y_pred = Y_pred[Y_true.columns]
        elif any(
            a != b and isinstance(a, str) and a in theirs
            for a, b in zip(ours, theirs, strict=False)
        ):
            raise ValueError(f"Y_true has the columns {ours}, but the predictions have {theirs}")
    true, predicted = _labels(Y_true, "Y_true"), _labels(Y_pred, "Y_pred")
    if true.shape != predicted.shape:
        raise ValueError(f"Y_true has shape {true.shape}, but Y_pred has shape {predicted.shape}")
    if len(gaps := np.argwhere(pd.isna(predicted))):
        raise ValueError(f"Y_pred has a missing label (NaN or None) in row {gaps[0][0]}")
    known, wrong = ~pd.isna(true), np.zeros(len(true), int)
    for j, rows in enumerate(known.T):
        a, b = true[rows, j], predicted[rows, j]
        if len(a) and _text_kinds(a).isdisjoint(_text_kinds(b)):
            raise ValueError(
                f"dimension {j} holds text on one side and numbers on the other, so that no "
                f"label could match: Y_true has {a[0]!r} and Y_pred has {b[0]!r}"
            )
        wrong[rows] += a != b
    return wrong, known.sum(axis=1)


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
    return Y.reshape(len(Y), -1)


def _text_kinds(column: np.ndarray) -> set[bool]:
    """{True} for a column of text, {False} for one with none, and both for a mixture."""
    if column.dtype != object:
        return {False}
    return {issubclass(kind, str) for kind in set(map(type, column))}


def _mean(scores: np.ndarray, known: np.ndarray, sample_weight: ArrayLike | None) -> float:
    """The weighted mean over the rows that have a known label."""
    if not known.any():
        raise ValueError("Y_true has no label: all are missing (NaN or None)")
    weights = check_weights(sample_weight, len(known)) * (known > 0)
    if not weights.any():
        raise ValueError("sample_weight is zero for every row that has a known label")
    return float(np.average(scores, weights=weights))
