"""The projected gradient step on the views' weights η: Proposition 2 of the two-view paper."""

import numpy as np

from marginbook.online.loops.common import Array, clip, inlined


@inlined
def eta_step(eta: float, u: float, p: float, multiplier: float, rate: float) -> float:
    """One view's η after a gradient step of size `rate`, which is 1/ζ, and before `project`.

    The view had the weighted margin u and the weighted squared norm p, and has just moved by
    `multiplier` η y x. The gradient is taken at its new margin.
    """
    return eta + 2 * rate * multiplier * (u + p * multiplier) / eta


@inlined
def project(eta: Array, n_views: int) -> None:
    """Move the first V entries to the nearest point where they sum to 1, each at least 0.02 / V.

    That subtracts one shift from all the entries that stay above the bound. Each pass drops those
    that fall to it, and finds the shift for the others.
    """
    lowest, shift, n_free = 0.02 / n_views, -np.inf, 0
    for _ in range(n_views):
        total, count = 0.0, 0
        for v in range(n_views):
            if eta[v] - shift > lowest:
                total, count = total + eta[v], count + 1
        if count in (0, n_free):
            break
        n_free, shift = count, (total + lowest * (n_views - count) - 1) / count
    for v in range(n_views):
        eta[v] = clip(eta[v] - shift, lowest, 1 - lowest * (n_views - 1))
