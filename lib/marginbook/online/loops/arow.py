"""AROW (Crammer, Kulesza and Dredze, 2009) with a diagonal covariance, each tag against the rest.

Each weight wᵢ has a variance σᵢ. A row x has the label y = ±1 for a tag, and the score
s = w·x + OFFSET. If y s < 1, then with β = 1 / (Σᵢ σᵢ xᵢ² + r) and α = (y − s) β,

    wᵢ += α σᵢ xᵢ        σᵢ −= β (σᵢ xᵢ)².
"""

import numpy as np

from marginbook.compiling import compiled
from marginbook.online.loops.common import Array

#: Every tag's score when w·x is 0. So a tag with no evidence is absent, with no hinge loss.
OFFSET = -1.0


@compiled()
def arow_rounds(
    data: Array, indices: Array, indptr: Array, has_tag: Array, r: Array, block: Array
) -> Array:
    """One round for each CSR row, in place. Gives the scores before each.

    `block` (columns, 2, tags) holds w and σ. Tags beyond those of `has_tag` are left alone.
    """
    n_rows, n_tags = has_tag.shape
    scores = np.full((n_rows, n_tags), OFFSET, np.float32)
    score_variance, alpha, beta = np.empty((3, n_tags), np.float32)
    for i in range(n_rows):
        score = scores[i]
        score_variance[:] = 0
        for k in range(indptr[i], indptr[i + 1]):
            x, w, sigma = data[k], block[indices[k], 0], block[indices[k], 1]
            for c in range(n_tags):
                score[c] += w[c] * x
                score_variance[c] += sigma[c] * x * x
        for c in range(n_tags):
            y = 2 * has_tag[i, c] - 1
            beta[c] = 1 / max(score_variance[c] + r[i], 1e-30) if y * score[c] < 1 else 0
            alpha[c] = (y - score[c]) * beta[c]
        for k in range(indptr[i], indptr[i + 1]):
            x, w, sigma = data[k], block[indices[k], 0], block[indices[k], 1]
            for c in range(n_tags):
                sigma_x = sigma[c] * x
                w[c] += alpha[c] * sigma_x
                sigma[c] = max(sigma[c] - beta[c] * sigma_x * sigma_x, np.float32(0))
    return scores
