"""Turn tags' scores into probabilities, by how often such scores were right before learning."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.special import expit

_GRID = np.linspace(-3, 3, 301)
# The curve that is assumed before any data, and its weight at each point, beside the latest tag's.
_PRIOR, _PRIOR_WEIGHT = expit(6 * _GRID), 0.1


def _relative(scores: np.ndarray) -> np.ndarray:
    """Each score less a quarter of its document's best score, which counts as at least −0.3.

    A document has few tags, so a strong one makes the others less likely.
    """
    return scores - scores.max(axis=1, keepdims=True).clip(-0.3) / 4


class Calibration(NamedTuple):
    """Two histograms over a grid of scores, from which probabilities are estimated.

    `met` counts every pair of a document and a tag, and `right` those where the document had the
    tag. The n-th document has the weight n, since the early ones were scored by a worse model.
    """

    met: np.ndarray = np.zeros(len(_GRID))
    right: np.ndarray = np.zeros(len(_GRID))
    n_documents: int = 0

    def after(self, scores: np.ndarray, has_tag: np.ndarray) -> "Calibration":
        """The histograms with some more documents, each scored before it was learned."""
        points = np.interp(_relative(scores), _GRID, range(len(_GRID))).round().astype(int).ravel()
        rank = self.n_documents + 1.0 + np.arange(len(scores)).repeat(scores.shape[1])
        met, right = (np.bincount(points, w, len(_GRID)) for w in (rank, rank * has_tag.ravel()))
        return Calibration(self.met + met, self.right + right, self.n_documents + len(scores))

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        """The scores' probabilities: an isotonic regression, linear between its steps' centres."""
        prior = _PRIOR_WEIGHT * self.n_documents
        met, right = self.met + prior, self.right + prior * _PRIOR
        fitted = isotonic_regression(right / met, weights=met)
        steps = fitted.blocks[:-1]
        centres = np.add.reduceat(met * _GRID, steps) / fitted.weights
        return np.interp(_relative(scores), centres, fitted.x[steps])
