"""The scores of predicted labels, and which of them suit a kind of target."""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import f1_score

from marginbook import mdc

Metric = Callable[[Any, Any], float]
Metrics = Mapping[str, Metric]


def f1(y_true: ArrayLike, y_pred: ArrayLike) -> float:
    """The F1 of label 1, in percent. Quick enough for inner loops.

    Parameters
    ----------
    y_true, y_pred : sequence of length n
        Each row's true label, and its predicted one.
    """
    y_true, y_pred = np.asarray(y_true), np.asarray(y_pred)
    true, predicted = y_true == 1, y_pred == 1
    if not true.any() and any(isinstance(y, str) or y != y_true.flat[0] for y in y_true.flat):
        raise ValueError("f1 scores the label 1, which is not among these labels: use macro_f1")
    return float(200 * np.sum(true & predicted) / max(true.sum() + predicted.sum(), 1))


def macro_f1(y_true: ArrayLike, y_pred: ArrayLike) -> float:
    """The mean of the classes' F1 in percent, for labels of any kind.

    Parameters
    ----------
    y_true, y_pred : sequence of length n
        Each row's true label, and its predicted one.
    """
    return float(100 * f1_score(y_true, y_pred, average="macro"))


def micro_f1(y_true: Iterable[Collection], y_pred: Iterable[Collection]) -> float:
    """The F1 in percent over all the tags of all the rows. Each row has a collection of tags.

    Parameters
    ----------
    y_true, y_pred : list of collections
        Each row's true tags, and its predicted ones.
    """
    pairs = [(set(true), set(said)) for true, said in zip(y_true, y_pred, strict=True)]
    right = sum(len(true & said) for true, said in pairs)
    return 200 * right / max(sum(len(true) + len(said) for true, said in pairs), 1)


def suited(score: Metric, y: ArrayLike) -> Metric:
    """The score; but `macro_f1` for `f1`, unless the labels are 1 and one other number."""
    return macro_f1 if score is f1 and len(set(np.ravel(y).tolist()) - {1}) > 1 else score


def metrics_for(y: np.ndarray, metrics: Metrics | None) -> Metrics:
    """The metrics that were asked for, or else the book's own for this kind of target."""
    if metrics is not None:
        if not (isinstance(metrics, Mapping) and metrics and all(map(callable, metrics.values()))):
            raise ValueError('metrics must be a dict of names and functions: {"f1": f1_score}')
        return metrics
    if y.ndim == 2:
        return {m.__name__: m for m in (mdc.hamming_score, mdc.exact_match, mdc.sub_exact_match)}
    if isinstance(y[0], tuple):
        return {"micro_f1": micro_f1}
    return {"f1": f1} if set(y.tolist()) in ({0, 1}, {-1, 1}) else {"macro_f1": macro_f1}
