"""The Passive-Aggressive step: a row x with label y and hinge loss ℓ moves the weights by τ y x.

Crammer, Dekel, Keshet, Shalev-Shwartz and Singer (2006), "Online Passive-Aggressive Algorithms".
"""

from marginbook.online.loops.common import PA, PA2, exported


@exported
def pa_step(loss: float, norm: float, C: float, rule: int) -> float:
    """τ for a row of squared norm `norm`. Any rule but PA and PA-II takes the step of PA-I."""
    if norm <= 0:
        return 0.0
    if rule == PA:
        return loss / norm
    if rule == PA2:
        return loss / (norm + 0.5 / C)
    return min(C, loss / norm)
