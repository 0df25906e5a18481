"""One member of a baseline: classifiers over groups of dimensions, and the search for groups."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.utils.extmath import safe_sparse_dot

from marginbook.mdc.hyperplanes import fit_hyperplanes
from marginbook.mdc.matrices import narrow_indices, side_by_side
from marginbook.mdc.svm import fit_svm

MAX_SVM_CLASSES = 2_000  # two million one-vs-one pairs
MAX_KERNEL_ROWS = 4_000  # a kernel matrix of 128 MB
CRITICAL_CHI2 = 4.605  # the 10% point of χ² with two degrees of freedom


class Chain:
    """One classifier for each group of dimensions, whose classes are the group's class vectors.

    If `linked`, each classifier also sees the class of every earlier group, one-hot. With no
    `estimator` they are linear SVMs of cost 1. Up to `MAX_KERNEL_ROWS` those share one kernel
    matrix: a one-hot input only adds 1 to the kernel of two rows of the same class.
    """

    def __init__(
        self, estimator: Any, X: Any, codes: np.ndarray, groups: Iterable, linked: bool
    ) -> None:
        self.groups, self.linked = [list(map(int, group)) for group in groups], linked
        self.links = [np.unique(codes[:, g], axis=0, return_inverse=True) for g in self.groups]
        self.rows = X if estimator is None and X.shape[0] <= MAX_KERNEL_ROWS else None
        most = max(len(vectors) for vectors, _ in self.links)
        if estimator is None and most > MAX_SVM_CLASSES:
            raise ValueError(
                f"one classifier would have {most:,} classes, and the one-vs-one SVM takes at "
                f"most {MAX_SVM_CLASSES:,}: drop any column of ids, or pass another estimator"
            )
        default = fit_hyperplanes if self.rows is None else fit_svm
        self.models: list[Any] = []
        inputs = self._inputs(X)
        for k, (vectors, y) in enumerate(self.links):
            fit = default if estimator is None else clone(estimator).fit
            self.models.append(fit(inputs, y) if len(vectors) > 1 else None)
            inputs = self._pass_on(inputs, k, y)

    def predict(self, X: Any) -> np.ndarray:
        """The (n, q) codes. Each classifier sees the predictions of those before it."""
        codes = np.zeros((X.shape[0], sum(map(len, self.groups))), dtype=int)
        for start in range(0, len(codes), MAX_KERNEL_ROWS):
            block = slice(start, start + MAX_KERNEL_ROWS)
            inputs = self._inputs(X[block])
            for k, model in enumerate(self.models):
                y = np.zeros(inputs.shape[0], dtype=int) if model is None else model.predict(inputs)
                codes[block, self.groups[k]] = self.links[k][0][y]
                inputs = self._pass_on(inputs, k, y)
        return codes

    def _inputs(self, X: Any) -> Any:
        """The inputs of the first classifier: the kernel matrix if it is shared, or else X."""
        if self.rows is not None:
            return safe_sparse_dot(X, self.rows.T, dense_output=True)
        return narrow_indices(X) if sparse.issparse(X) else X

    def _pass_on(self, inputs: Any, k: int, y: np.ndarray) -> Any:
        """The inputs of the next classifier, given the classes `y` of group `k`."""
        if not self.linked or k == len(self.links) - 1:
            return inputs
        vectors, y_train = self.links[k]
        if self.rows is not None:
            inputs += y[:, None] == y_train
            return inputs
        return side_by_side(inputs, y[:, None] == np.arange(len(vectors)))


def error_dependence(wrong: np.ndarray) -> np.ndarray:
    """For each pair of dimensions, χ² of (both, one, neither) wrong, less its critical value."""

    def outcomes(both: np.ndarray) -> np.ndarray:
        either = rate[:, None] + rate - both
        return len(wrong) * np.array([both, either - both, 1 - either])

    wrong = wrong.astype(float)
    rate = wrong.mean(axis=0)
    seen, expected = outcomes(wrong.T @ wrong / len(wrong)), outcomes(np.outer(rate, rate))
    gain = ((seen - expected) ** 2 / np.maximum(expected, 1e-9)).sum(axis=0) - CRITICAL_CHI2
    np.fill_diagonal(gain, 0)
    return gain


def best_partition(gain: np.ndarray, n_steps: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Seek by simulated annealing the groups with most gain inside them, less that across them."""
    q, gains = len(gain), gain.tolist()
    group, best, score, best_score = [*range(q)], [*range(q)], 0.0, 0.0
    moves = rng.integers(q, size=(n_steps, 2)).tolist()  # of q groups, one is free for j to start
    for step, (j, target) in enumerate(moves, 1):
        pairs = zip(gains[j], group, strict=True)
        change = 2 * sum(x * ((g == target) - (g == group[j])) for x, g in pairs)
        if change > -1e-9 or rng.random() < math.exp(change * step / n_steps):
            group[j], score = target, score + change
            if score > best_score + 1e-9:
                best, best_score = group.copy(), score
    return [np.flatnonzero(np.equal(best, number)) for number in sorted(set(best))]
