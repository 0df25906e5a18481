"""Turn tags' scores into probabilities, by how often such scores were right before learning."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.special import expit

_GRID = np.linspace(-3, 3, 301)
_PRIOR, _PRIOR_WEIGHT = expit(6 * _GRID), 0.1  # a curve to start from, and its tags at each point


def _standing(scores: np.ndarray) -> np.ndarray:
    """A document has few tags, so a strong one makes the others less likely."""
    return scores - scores.max(axis=1, keepdims=True).clip(-0.3) / 4


class Calibration(NamedTuple):
    """At each point of a grid of scores, the tags that were met and those of them that were right.

    The n-th document has the weight n, since the early ones were scored by a worse model.
    """

    met: np.ndarray = np.zeros(len(_GRID))
    right: np.ndarray = np.zeros(len(_GRID))
    n_documents: int = 0

    def after(self, scores: np.ndarray, has_tag: np.ndarray) -> "Calibration":
        """The tallies with some more documents, each scored before it was learned."""
        points = np.interp(_standing(scores), _GRID, range(len(_GRID))).round().astype(int).ravel()
        ages = self.n_documents + 1.0 + np.arange(len(scores)).repeat(scores.shape[1])
        met, right = (np.bincount(points, w, len(_GRID)) for w in (ages, ages * has_tag.ravel()))
        return Calibration(self.met + met, self.right + right, self.n_documents + len(scores))

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        """Isotonic regression of the tallies, with straight lines between its steps' centres."""
        prior = _PRIOR_WEIGHT * self.n_documents
        met, right = self.met + prior, self.right + prior * _PRIOR
        fitted = isotonic_regression(right / met, weights=met)
        steps = fitted.blocks[:-1]
        centres = np.add.reduceat(met * _GRID, steps) / fitted.weights
        return np.interp(_standing(scores), centres, fitted.x[steps])
