"""Learn how far to trust each view, by AdaGrad (Duchi, Hazan and Singer, 2011). See notebook 16.

With sᵥ for view v's scores and aᵥ for its trust, the classes have the probabilities
softmax(Σᵥ aᵥ ηᵥ sᵥ). Each round takes a projected gradient step in a, down their log loss.
"""

import numpy as np

from marginbook.online.loops.common import Array, clip, internal

TRUST = 0.01, 1000.0  # its range. If all the views could reach 0, all the classes could tie.


@internal
def trust_step(
    scores: Array, eta: Array, trust: Array, label: int, cost: float, odds: Array
) -> None:
    """One step on ``trust[0]``, for a row with these scores (V, K). `odds` (K) is scratch space.

    With two classes, K is 1: the scores are the second class's, and the first scores 0.
    """
    n_views, n_scores = scores.shape
    is_binary = n_scores == 1

    # The softmax: class c has the probability odds[c] / total.
    highest = 0.0 if is_binary else -np.inf
    for c in range(n_scores):
        odds[c] = 0.0
        for v in range(n_views):
            odds[c] += trust[0, v] * eta[v] * scores[v, c]
        highest = max(highest, odds[c])
    total = np.exp(-highest) if is_binary else 0.0
    for c in range(n_scores):
        odds[c] = np.exp(odds[c] - highest)
        total += odds[c]

    for v in range(n_views):
        gradient = 0.0  # the view's expected score, less its score for the true class
        for c in range(n_scores):
            gradient += cost * eta[v] * scores[v, c] * (odds[c] / total - (c + is_binary == label))
        trust[1, v] += gradient * gradient
        if trust[1, v]:
            trust[0, v] = clip(trust[0, v] - n_views * gradient / np.sqrt(trust[1, v]), *TRUST)
