"""Turn scores into probabilities, by how often such scores were right on rows not yet learned."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.special import expit

_GRID = np.linspace(-3, 3, 301)
# The curve that is assumed before any data, and its weight at each point, beside the latest row's.
_PRIOR, _PRIOR_WEIGHT = expit(6 * _GRID), 0.1

FEWEST_ROWS = 10  # with fewer distinct rows, none is held out
_FOLDS = 5
_HELD_OUT = 1000  # distinct rows that are enough for a curve
_MOST_LEARNED = 20_000  # distinct rows, in a fold


def _rivals(scores: np.ndarray) -> np.ndarray:
    """For each score, the highest of the others in its row, or −1 if there is no other."""
    if scores.shape[1] == 1:
        return np.full_like(scores, -1)
    second, best = np.hsplit(np.partition(scores, -2, axis=1)[:, -2:], 2)
    return np.where(scores == best, second, best)


#: The numbers that a curve may be fitted to. Each keeps the order of a row's scores.
_MEASURES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    # A row has one class, so only a score's lead over its strongest rival matters.
    "classes": lambda scores: (scores - _rivals(scores)) / 2,
    # A row has few tags, so a strong one makes the others less likely, but does not exclude them.
    "tags": lambda scores: scores - _rivals(scores) / 2,
    # What the curve of a tagger saved in format 2 was fitted to
    "format 2": lambda scores: scores - scores.max(axis=1, keepdims=True).clip(-0.3) / 4,
}


class Calibration(NamedTuple):
    """Two histograms over a grid of scores, from which probabilities are estimated.

    `met` counts every pair of a row and a label, and `right` those where the row had the label.
    A row has the weight n if its model had learned n rows, since a smaller model scores otherwise.
    """

    met: np.ndarray = np.zeros(len(_GRID))
    right: np.ndarray = np.zeros(len(_GRID))
    n_rows: int = 0
    measure: str = "format 2"

    def after(self, scores: np.ndarray, truth: np.ndarray) -> "Calibration":
        """The histograms with some more rows of a stream, each scored before it was learned."""
        ranks = self.n_rows + 1.0 + np.arange(len(scores))
        return self._adding(scores, truth, ranks)._replace(n_rows=self.n_rows + len(scores))

    def _adding(self, scores: np.ndarray, truth: np.ndarray, weights: np.ndarray) -> "Calibration":
        """The histograms with these rows, each of its own weight."""
        points = np.interp(_MEASURES[self.measure](scores), _GRID, range(len(_GRID)))
        bins, weights = points.round().astype(int).ravel(), weights.repeat(scores.shape[1])
        met, right = (np.bincount(bins, w, len(_GRID)) for w in (weights, weights * truth.ravel()))
        return self._replace(met=self.met + met, right=self.right + right)

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        """The scores' probabilities: an isotonic regression, linear between its steps' centres."""
        prior = _PRIOR_WEIGHT * max(self.n_rows, 1)
        met, right = self.met + prior, self.right + prior * _PRIOR
        fitted = isotonic_regression(right / met, weights=met)
        steps = fitted.blocks[:-1]
        centres = np.add.reduceat(met * _GRID, steps) / fitted.weights
        chances = np.interp(_MEASURES[self.measure](scores), centres, fitted.x[steps])
        return _summing_to_one(chances) if self.measure == "classes" else chances


def _summing_to_one(chances: np.ndarray) -> np.ndarray:
    """Each row raised to the power at which it sums to 1, which Newton's method finds.

    That keeps the order, and unlike a division it barely moves a probability that is near 1.
    """
    logs, power = np.log(chances.clip(1e-12, 1 - 1e-9)), np.zeros((len(chances), 1))
    for _ in range(12):
        terms = np.exp(power * logs)
        total = terms.sum(axis=1, keepdims=True)
        power -= np.log(total) * total / (terms * logs).sum(axis=1, keepdims=True)
    return terms / total


def cross_validated(
    measure: str, keys: np.ndarray, score: Callable[[np.ndarray, np.ndarray], tuple]
) -> Calibration:
    """The calibration of a model that is fitted on all the rows, from copies that miss a fold.

    Rows with the same key are repeats: they stay on one side, and are tested once. Keys are hashes,
    so their order is a shuffle. ``score(train, test)`` fits a copy on the rows `train`, and gives
    the scores and the truth of the rows `test`. Only as many folds are run as a curve needs.
    """
    _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
    n, firsts = len(firsts), firsts[:_MOST_LEARNED]
    found, step = Calibration(n_rows=n, measure=measure), max(_FOLDS, len(firsts) // 2000)
    for fold in range(0 if n < FEWEST_ROWS else min(_FOLDS, -(-_FOLDS * _HELD_OUT // n))):
        train = np.flatnonzero((groups % step != fold) & (groups < _MOST_LEARNED))
        scores, truth = score(train, firsts[fold::step])
        found = found._adding(scores, truth, np.full(len(scores), float(n)))
    return found
