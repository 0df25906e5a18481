"""Platt's sequential minimal optimisation, with the maximal violating pair as its working set.

The variables are β = α y. An entry's residual, y − ⟨w, x⟩, is the dual's gradient in its β. A step
raises the β with the highest residual and lowers that with the lowest, so Σ β stays 0.
"""

from marginbook.mdc.matrices import Array, loop


@loop
def _note_bounds(k: int, costs: Array, beta: Array, no_rise: Array, no_fall: Array) -> None:
    """Bar entry k from selection in a direction in which its β is at a bound, up to rounding."""
    rounding = 1e-12 * abs(costs[k])
    no_rise[k] = 0.0 if beta[k] < max(costs[k], 0.0) - rounding else -1e30
    no_fall[k] = 0.0 if beta[k] > min(costs[k], 0.0) + rounding else 1e30


@loop
def smo(
    K: Array,
    rows: Array,
    bounds: Array,
    costs: Array,
    beta: Array,
    residuals: Array,
    no_rise: Array,
    no_fall: Array,
    active: Array,
    b: Array,
    curvature: float,
) -> None:
    """Take SMO steps on each pair, until its KKT violation is a fifth of what it was.

    Updates `beta` and the intercepts `b`, and overwrites `residuals`. `rows`, `bounds` and `costs`
    are those of `Pairs`, the costs signed. The dual's Hessian is taken to be `curvature` times K.
    `no_rise`, `no_fall` and `active` are scratch space.
    """
    for pair in range(len(b)):
        first, count = bounds[pair], bounds[pair + 1] - bounds[pair]
        for k in range(first, first + count):
            _note_bounds(k, costs, beta, no_rise, no_fall)
            residuals[k] += 1e-9 * (k - first)  # so that no tie is left for rounding to break
            active[k - first] = k
        move, tol, K_i, K_j = 0.0, 1e-6, K[0], K[0]
        for step in range(20 * count):
            high, low, i, j = -1e20, 1e20, active[0], active[0]
            for place in range(count):
                k = active[place]
                r = residuals[k] = residuals[k] - move * (K_i[rows[k]] - K_j[rows[k]])
                if r + no_rise[k] > high:
                    high, i = r + no_rise[k], k
                if r + no_fall[k] < low:
                    low, j = r + no_fall[k], k
            b[pair] = (high + low) / 2
            if high - low <= tol:
                break
            if step == 0:
                tol = 0.2 * (high - low)
            if step % 16 == 0:  # shrinking: drop the entries that no step would pick now
                count, before = 0, count
                for place in range(before):
                    k = active[count] = active[place]
                    count += residuals[k] + no_rise[k] >= low or residuals[k] + no_fall[k] <= high
            K_i, K_j = K[rows[i]], K[rows[j]]
            eta = curvature * max(K_i[rows[i]] + K_j[rows[j]] - 2 * K_i[rows[j]], 1e-12)
            room = min(max(costs[i], 0.0) - beta[i], beta[j] - min(costs[j], 0.0))
            change = min(1.1 * (high - low) / eta, room)  # an exact step leaves a tie
            beta[i], beta[j], move = beta[i] + change, beta[j] - change, curvature * change
            _note_bounds(i, costs, beta, no_rise, no_fall)
            _note_bounds(j, costs, beta, no_rise, no_fall)
