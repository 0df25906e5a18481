"""Turn scores into probabilities, by how often such scores were right on rows not yet learned."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.special import expit

_GRID = np.linspace(-3, 3, 301)
# The curve that is assumed before any data, and its weight at each point, beside the latest row's.
_PRIOR, _PRIOR_WEIGHT = expit(6 * _GRID), 0.1

_FEWEST_ROWS = 10  # with fewer distinct rows, none is held out
_HELD_OUT = 1000  # distinct rows that are enough for a curve
_MOST_LEARNED = 20_000  # distinct rows, in a fold


class Calibration(NamedTuple):
    """Histograms over a grid of scores, from which probabilities are estimated.

    `met` counts every pair of a row and a label, and `right` those where the row had the label.
    Each has a line for the best label of a row, and one for the others. A row has the weight n if
    its model had learned n rows, since a smaller model scores otherwise.
    """

    met: np.ndarray = np.zeros((2, len(_GRID)))
    right: np.ndarray = np.zeros((2, len(_GRID)))
    n_rows: int = 0
    is_exclusive: bool = False  # whether a row has exactly one label

    @classmethod
    def of(cls, scores: np.ndarray, truth: np.ndarray, n_rows: int) -> "Calibration":
        """The calibration of a classifier of `n_rows`, from the scores of held-out rows."""
        empty = cls(n_rows=n_rows, is_exclusive=True)
        return empty._adding(scores, truth, np.full(len(scores), float(n_rows)))

    def after(self, scores: np.ndarray, truth: np.ndarray) -> "Calibration":
        """The histograms with some more rows of a stream, each scored before it was learned."""
        ranks = self.n_rows + 1.0 + np.arange(len(scores))
        return self._adding(scores, truth, ranks)._replace(n_rows=self.n_rows + len(scores))

    def _adding(self, scores: np.ndarray, truth: np.ndarray, weights: np.ndarray) -> "Calibration":
        """The histograms with these rows, each of its own weight."""
        (relative, is_best), size = self._relative(scores), len(_GRID)
        bins = np.interp(relative, _GRID, range(size)).round().astype(int) + size * ~is_best
        met, right = (
            np.bincount(bins.ravel(), (counted * weights[:, None]).ravel(), 2 * size).reshape(2, -1)
            for counted in (np.ones(scores.shape), truth)
        )
        return self._replace(met=self.met + met, right=self.right + right)

    def _relative(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What the curves are fitted to, and whether each score is the best of its row.

        For a class, that is half its lead over its strongest rival. A row has few tags, so a strong
        one makes the others less likely: each loses a quarter of the best score, or of −0.3.
        """
        best = scores.max(axis=1, keepdims=True)
        if not self.is_exclusive:
            return scores - best.clip(-0.3) / 4, scores == best
        second = np.sort(scores, axis=1)[:, -2:][:, :1]
        return (scores - np.where(scores == best, second, best)) / 2, scores == best

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        """The scores' probabilities. Within a row they keep the scores' order."""
        relative, is_best = self._relative(scores)
        prior = _PRIOR_WEIGHT * max(self.n_rows, 1)
        # A tagger of format 2 has one line, which serves for both.
        met, right = (np.broadcast_to(each, (2, len(_GRID))) for each in (self.met, self.right))
        top = _curve(relative.max(axis=1, keepdims=True), met[0], right[0], prior)
        others = np.minimum(_curve(relative, met[1], right[1], prior), (1 - 1e-9) * top)
        chances = np.where(is_best, top, others)
        return _summing_to_one(chances) if self.is_exclusive else chances


def as_columns(scores: np.ndarray) -> np.ndarray:
    """A `decision_function`'s scores, with a column of zeros for the first of two classes."""
    return np.c_[np.zeros(len(scores)), scores] if scores.ndim == 1 else scores


def _curve(points: np.ndarray, met: np.ndarray, right: np.ndarray, prior: float) -> np.ndarray:
    """The isotonic regression of a histogram at some points. It is linear between its steps."""
    met, right = met + prior, right + prior * _PRIOR
    fitted = isotonic_regression(right / met, weights=met)
    steps = fitted.blocks[:-1]
    return np.interp(points, np.add.reduceat(met * _GRID, steps) / fitted.weights, fitted.x[steps])


def _summing_to_one(chances: np.ndarray) -> np.ndarray:
    """Each row raised to the power at which it sums to 1, which Newton's method finds.

    That keeps the order, and unlike a division it barely moves a probability that is near 1.
    """
    logs, power = np.log((1 - 1e-9) * chances.clip(1e-12)), np.zeros((len(chances), 1))
    for _ in range(12):
        terms = np.exp(power * logs)
        total = terms.sum(axis=1, keepdims=True)
        power -= np.log(total) * total / (terms * logs).sum(axis=1, keepdims=True)
    return terms / total


def cross_validated(
    is_exclusive: bool, keys: np.ndarray, score: Callable[[np.ndarray, np.ndarray], tuple]
) -> Calibration:
    """The calibration of a model that is fitted on all the rows, from copies that miss a fold.

    Rows with the same key are repeats: they stay on one side, and are tested once. Keys are hashes,
    so their order is a shuffle. ``score(train, test)`` fits a copy on the rows `train`, and gives
    the scores and the truth of the rows `test`. Only as many folds are run as a curve needs.
    """
    _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
    n, firsts = len(firsts), firsts[:_MOST_LEARNED]
    found = Calibration(n_rows=n, is_exclusive=is_exclusive)
    # A copy must be nearly as good as the model, so with few rows the folds are smaller.
    step = 10 if n < 500 else max(5, len(firsts) // 2000)
    for fold in range(0 if n < _FEWEST_ROWS else min(step, -(-step * _HELD_OUT // len(firsts)))):
        train = np.flatnonzero((groups % step != fold) & (groups < _MOST_LEARNED))
        scores, truth = score(train, firsts[fold::step])
        found = found._adding(scores, truth, np.full(len(scores), float(n)))
    return found
