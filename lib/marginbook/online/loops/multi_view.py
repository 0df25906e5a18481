"""The Passive-Aggressive step for any number of views, as notebook 12 derives it.

View v has the weighted margin uᵥ and the weighted squared norm pᵥ, as in `two_view`. It moves by
ηᵥ (τ − δᵥ) y xᵥ, which takes its margin to uᵥ + pᵥ (τ − δᵥ). It pays γ for each unit of distance
from a consensus margin m, so at the optimum

    δᵥ = clip((uᵥ − m) / pᵥ + τ, −γ, γ),        Σᵥ δᵥ = 0,

and τ, between 0 and C, brings the sum of the margins as near to 1 as it can. Here `gamma` holds
each view's γ, which is 0 for an absent view.
"""

import numpy as np

from marginbook.online.loops.common import Array, clip, exported, internal


@exported
def consensus_step(u: Array, p: Array, C: float, gamma: Array, delta: Array) -> float:
    """τ, with each view's δ left in `delta`.

    The loss after the step falls with τ and is piecewise linear, so Newton's method, with
    bisection when it leaves the bracket, lands on the τ at which the loss is exactly 0.
    """
    low, high, tau, tried_C = 0.0, C, 0.0, False
    for _ in range(200):
        _solve_deltas(u, p, gamma, tau, delta)
        loss, slope, n_free, inverse_p = 1.0, 0.0, 0, 0.0
        for v in range(len(u)):
            loss -= u[v] + p[v] * (tau - delta[v])
            if abs(delta[v]) < gamma[v]:  # δ is not clipped, so this view's margin is m
                n_free, inverse_p = n_free + 1, inverse_p + 1 / p[v]
            else:
                slope += p[v]
        slope += n_free**2 / inverse_p if n_free else 0.0
        low, high = (tau, high) if loss > 0 else (low, tau)
        if abs(loss) < 1e-13 or high - low <= 1e-15 * high or slope == 0:
            break
        tried_C |= tau == C
        tau += loss / slope
        if not low < tau < high:
            tau = C if tau >= C and high == C and not tried_C else (low + high) / 2
    return tau


@internal
def _solve_deltas(u: Array, p: Array, gamma: Array, tau: float, delta: Array) -> None:
    """Set the δ that sum to zero at this τ.

    Their sum falls with m, and is linear between the breakpoints at which a δ reaches ±γ. So find
    the breakpoints on either side of the root, and interpolate.
    """
    low, high, at_low, at_high = -np.inf, np.inf, 0.0, 0.0
    for v in range(len(u)):
        for side in (-1.0, 1.0):
            m = u[v] + p[v] * (tau + side * gamma[v])
            if gamma[v] and low < m < high:
                total = _set_deltas(u, p, gamma, tau, m, delta)
                if total >= 0:
                    low, at_low = m, total
                if total <= 0:
                    high, at_high = m, total
    if not -np.inf < low <= high < np.inf:  # fewer than two views have a γ
        for v in range(len(u)):
            delta[v] = 0.0
    else:
        share = at_low / (at_low - at_high) if at_low else 0.0
        _set_deltas(u, p, gamma, tau, low + share * (high - low), delta)


@internal
def _set_deltas(u: Array, p: Array, gamma: Array, tau: float, m: float, delta: Array) -> float:
    """Set each view's δ for this τ and this consensus margin. Returns their sum."""
    total = 0.0
    for v in range(len(u)):
        delta[v] = clip((u[v] - m) / p[v] + tau, -gamma[v], gamma[v]) if gamma[v] else 0.0
        total += delta[v]
    return total
