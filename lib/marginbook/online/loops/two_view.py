"""Two-view Passive-Aggressive learning, for two classes: Algorithm 1 of Nguyen, Chang and Hui.

The views A and B have the weights η and 1 − η. For a row (xᴬ, xᴮ) with the label y = ±1,

    u = η y wᴬ·xᴬ       v = (1 − η) y wᴮ·xᴮ       are their weighted margins, and
    p = η² ‖xᴬ‖²        q = (1 − η)² ‖xᴮ‖²        their weighted squared norms.

A round with a hinge loss, 1 − u − v > 0, solves the paper's problem (6). With τ for the multiplier
of the loss, and δ = α − β for those of the disagreement abs(u − v), the solution is

    wᴬ += η (τ − δ) y xᴬ        wᴮ += (1 − η) (τ + δ) y xᴮ.
"""

from marginbook.online.loops import common
from marginbook.online.loops.common import EMPTY, EXACT, Array, clip, exported, uintp
from marginbook.online.loops.pa import pa_step
from marginbook.online.loops.rows import dot_run, has_repeat, prefetch_rows
from marginbook.online.loops.view_weights import eta_step, project


@exported
def two_view_step(
    u: float, v: float, p: float, q: float, C: float, gamma: float, rule: int
) -> tuple[float, float]:
    """(τ, δ) for two views that are both present."""
    if rule == EXACT:  # the stationary point of the dual
        delta = clip((u / p - v / q) / 2 + (1 / q - 1 / p) / 4, -gamma, gamma)
    elif rule == common.CLIPPED:  # Proposition 1, with α, β and τ kept from going below 0
        delta = clip(u / p - v / q, -gamma, gamma)
    else:  # Proposition 1 as printed
        gap = u / p - v / q
        delta = min(gamma, (gamma + gap) / 2) - min(gamma, (gamma - gap) / 2)
    tau = (1 - u - v + delta * (p - q)) / (p + q)
    if rule == common.PRINTED:
        return min(C, tau), delta
    if rule == EXACT and not 0 <= tau <= C:  # once τ is clipped, the best δ moves
        tau = clip(tau, 0.0, C)
        delta = clip((u - v + tau * (p - q)) / (p + q), -gamma, gamma)
    return clip(tau, 0.0, C), delta


@exported
def two_view_rounds(
    rows: tuple,
    labels: Array,
    costs: Array,
    order: Array,
    model: tuple,
    settings: Array,
    seen: Array,
) -> int:
    """Algorithm 1 on sparse rows, in place. Returns the number of rounds done.

    With one view, it is PA. It gives the same bits as `general_rounds`, sooner, and stops before
    any round that needs that loop: one of another kind of model, or whose row has an entry of
    view A after one of view B.

    It also stops before a bad value or index, and, given a `seen` for `has_repeat`, before a
    repeated column. So the rows need no checking beforehand, which spares a pass through memory.
    """
    (data, indices, indptr, dense), (bounds, weights, sums, state, _) = rows, model
    rule, C, gamma, rate, constant = common.unpack(settings)
    if dense or weights.shape[1] > 1 or rule == common.CONSENSUS:
        return 0
    split, width, has_B = bounds[1], bounds[-1], len(bounds) - 2
    interceptA, interceptB = width, width + has_B  # their rows in `weights`

    for t in range(len(order)):
        prefetch_rows(rows, labels, order, t)
        i, zero = uintp(order[t]), uintp(0)
        start, stop = uintp(indptr[i]), uintp(indptr[i + uintp(1)])
        scoreA, normA, middle = dot_run((data, indices, start, stop, zero), weights, 0, split)
        scoreB, normB, end = dot_run((data, indices, middle, stop, zero), weights, split, width)
        if end < stop or not normA + normB < common.LARGEST**2:
            return t

        # The loss
        y, etaA, etaB = 2.0 * labels[i] - 1, state[0], state[1] * has_B
        u = etaA * y * (constant * weights[interceptA, 0] + scoreA)
        v = etaB * y * (constant * weights[interceptB, 0] + scoreB)
        p, q = etaA**2 * (normA + constant), etaB**2 * (normB + constant)
        if u + v < 1 - common.NO_LOSS and p + q > EMPTY:
            # The multipliers. An absent view has no term of agreement, which leaves PA's step.
            C_i = C * costs[i] if len(costs) else C
            if min(normA, normB) > EMPTY:
                tau, delta = two_view_step(u, v, p, q, C_i, gamma, rule)
            else:
                tau, delta = pa_step(1 - (u + v), p + q, C_i, rule), 0.0
            if not abs(tau) + abs(delta) < common.DIVERGED:
                return t
            if len(seen) and has_repeat(indices[start:stop], seen, i + uintp(1)):
                return t

            # The update: of the weights, of their sums if they are averaged, and of η
            for target, scale in ((weights, y), (sums, y * state[-1])):
                if len(target):
                    stepA, stepB = scale * (etaA * (tau - delta)), scale * (etaB * (tau + delta))
                    target[interceptA, 0] += constant * stepA
                    target[interceptB, 0] += constant * stepB
                    for k in range(start, middle):
                        target[uintp(indices[k]), 0] += stepA * data[k]
                    for k in range(middle, stop):
                        target[uintp(indices[k]), 0] += stepB * data[k]
            if rate:
                state[0] = eta_step(etaA, u, p, tau - delta, rate)
                state[1] = eta_step(etaB, v, q, tau + delta, rate)
                project(state, 1 + has_B)
        state[-1] += 1
    return len(order)
