"""Calibrate an adapting `MultiViewPA` where its trust cannot: on few rows, or on repeated ones.

The trust is learned from predictions, and needs thousands of rows that the model has not met.
"""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from sklearn.base import clone

from marginbook.online.calibration import Calibration, as_columns, cross_validated
from marginbook.online.inputs import check_matrix
from marginbook.online.memory import Memory, keys_of
from marginbook.validation import check_weights

ENOUGH = 5000  # distinct rows, learned once each, from which the trust's own softmax is calibrated
_FEWEST = 50  # distinct rows. With fewer, the repeats are natural, and the trust learns from them.
_GROWTH = 1.25  # of the rounds, from one cross-validation of a stream to the next
_MOST_EPOCHS = 20  # later passes hardly change the scores


class Calibrator(NamedTuple):
    """A sample of a model's rows, and the `curve` that they give, or None if it needs none."""

    memory: Memory = Memory()
    curve: Calibration | None = None
    n_learned: int = 0  # rounds, since the first row of the memory
    due: float = 0  # the number of rounds at which the curve is to be found again

    def after(self, model: Any, X: Any, y: Any, weights: Any, is_fit: bool) -> "Calibrator":
        """The calibrator once `model` has learned these rows: by `fit` if `is_fit`."""
        X = sp.csr_array(X if sp.issparse(X) else np.asarray(X, dtype=float))
        given = np.ravel(np.asarray(y, object))
        codes = np.array([model._codes.get(label, -1) for label in given])
        weights, kept = model._costs(codes, check_weights(weights, len(codes)))
        kept = kept[codes[kept] >= 0]
        X = X[kept] if len(kept) < len(codes) else X
        labels, weights = codes[kept].tolist(), weights[kept]
        memory, _ = self.memory.after(X, labels, weights, ENOUGH)
        n_learned = self.n_learned + len(labels) * (model.n_epochs if is_fit else 1)
        if is_fit and model._held_out:  # folds of the labelled rows alone would score otherwise
            return Calibrator(memory, model._held_out, n_learned, _GROWTH * n_learned)
        if n_learned < self.due:
            return self._replace(memory=memory, n_learned=n_learned)
        n_distinct, curve = len(memory.rows) / memory.share, None
        is_long = n_distinct >= ENOUGH or model.n_rounds_ > n_learned  # as if saved in format 2
        is_stream = is_long and n_learned < 1.1 * n_distinct and not (is_fit and model.shuffle)
        if n_distinct >= _FEWEST and not is_stream:
            rows = (X, labels, weights) if is_fit else memory.recall(X.shape[1])
            n_epochs = model.n_epochs if is_fit else round(n_learned / n_distinct) or 1
            curve = _curve(model, min(n_epochs, _MOST_EPOCHS), *rows)
        return Calibrator(memory, curve, n_learned, _GROWTH * n_learned)


def _curve(model: Any, n_epochs: int, X: Any, labels: list, weights: np.ndarray) -> Calibration:
    """The calibration of the model's scores, once they are divided by the sum of its votes."""
    codes, classes = np.array(labels), np.arange(len(model.classes_))
    fold = clone(model).set_params(
        n_epochs=n_epochs, shuffle=True, random_state=0, trace=False, class_weight=None
    )

    def score(train: np.ndarray, test: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        fold._learn(check_matrix(fold, X[train], reset=True), classes, codes[train], weights[train])
        scores = as_columns(fold.decision_function(X[test]))
        return scores / fold._votes().sum(), codes[test, None] == classes

    return cross_validated(True, keys_of(X), score)
