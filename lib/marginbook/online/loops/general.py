"""Algorithm 1 for any number of views and classes, with a trace, with trust and with guesses.

Read `two_view` first: here u, p and δ have an entry for each view. With more than two classes, a
view's margin is the true class's lead over its strongest rival (Crammer et al., 2006). The true
class moves towards the row and the rival moves away, so the squared norm counts twice.

A row with no label takes the same step, for the class that the latest weights predict, with the
small C and γ that `guesses` allows. It is not counted as a round, so it moves averaged weights at
once and in full. It leaves η, the trust and the trace alone.
"""

import numpy as np

from marginbook.online.loops import common
from marginbook.online.loops.common import EMPTY, Array, exported, inlined, internal, uintp
from marginbook.online.loops.guesses import guess_cap, unpack_pace
from marginbook.online.loops.multi_view import consensus_step
from marginbook.online.loops.pa import pa_step
from marginbook.online.loops.rows import add_views, prefetch_rows, score_views
from marginbook.online.loops.trust import trust_step
from marginbook.online.loops.two_view import two_view_step
from marginbook.online.loops.view_weights import eta_step, project

# A line of a trace: these, each η, and where trust is learned each view's trust and its scores.
TRACED = ("predicted", "margin", "tau", "disagreement")


@exported
def general_rounds(
    rows: tuple,
    labels: Array,
    costs: Array,
    order: Array,
    model: tuple,
    settings: Array,
    guessing: tuple,
    adapts: bool,
    trace: Array,
    per_class: Array,
    per_view: Array,
) -> bool:
    """One round for each of these checked rows, in place. False if a step overflowed.

    A model that has trust learns it if `adapts`. `trace` gets a line for each round, unless it has
    no rows. `per_class` (2, V, K) and `per_view` (6, V) are scratch space.
    """
    (data, indices, indptr, dense), (bounds, weights, sums, state, trust) = rows, model
    rule, C, gamma, rate, constant = common.unpack(settings)
    adapts &= trust.size > 0
    n_views, n_scores = len(bounds) - 1, weights.shape[1]
    scores, scratch = per_class[0], per_class[1]
    u, p, delta = per_view[0], per_view[1], per_view[2]
    norms, gammas, steps = per_view[3], per_view[4], per_view[5]

    for t in range(len(order)):
        prefetch_rows(rows, labels, order, t)
        i, rounds = order[t], state[n_views]
        start, cost = uintp(indptr[i]), costs[i] if len(costs) else 1.0
        row = (data, indices, start, uintp(indptr[i + 1]), start if dense else uintp(0))
        score_views(row, bounds, weights, constant, scores, norms)

        # The loss. Two classes share one column of weights, and y = ±1 tells them apart.
        is_guess = labels[i] < 0
        label = _best_class(scores, state, -1) if is_guess else labels[i]
        true, y, rival = 0, 2.0 * label - 1, 0
        if n_scores > 1:
            true, y, rival = label, 1.0, _best_class(scores, state, label)
        margin, norm, n_present = 0.0, 0.0, 0
        for v in range(n_views):
            lead = y * scores[v, true] - (scores[v, rival] if n_scores > 1 else 0.0)
            u[v], p[v] = state[v] * lead, state[v] ** 2 * (norms[v] + constant) * min(n_scores, 2)
            margin, norm, n_present = margin + u[v], norm + p[v], n_present + (norms[v] > EMPTY)
        has_loss = margin < 1 - common.NO_LOSS and norm > EMPTY

        # The prices of loss and of disagreement, C and γ
        cap, price = C * cost, gamma
        if is_guess and norm > EMPTY:
            other = rival if n_scores > 1 else 1 - label
            pace, tally = unpack_pace(guessing[0]), guessing[1]
            cap = guess_cap(label, other, margin, norm, cost, rounds, pace, tally)
            price, has_loss = pace.agreement * cap, has_loss and cap > 0

        # The multipliers. An absent view has no term of agreement, so a lone one takes PA's step.
        tau = 0.0
        if has_loss:
            for v in range(n_views):
                delta[v], gammas[v] = 0.0, price if norms[v] > EMPTY else 0.0
            if n_present < 2:
                tau = pa_step(1 - margin, norm, cap, rule)
            elif rule == common.CONSENSUS:
                tau = consensus_step(u, p, cap, gammas, delta)
            else:
                tau, delta[0] = two_view_step(u[0], u[1], p[0], p[1], cap, price, rule)
                delta[1] = -delta[0]
            if not abs(tau) + abs(delta[0]) < common.DIVERGED:
                return False

        # The trace and the trust judge the prediction, which an averaged model makes by its mean.
        if (len(trace) or adapts) and not is_guess:
            if len(sums) and rounds:
                score_views(row, bounds, sums, constant, scratch, norms)
                for v, c in np.ndindex(scores.shape):
                    scores[v, c] -= scratch[v, c] / rounds
            if len(trace):
                _record(scores, state, trust, norms, u, tau, gammas, trace[t])
            if adapts:
                trust_step(scores, state, trust, label, cost, scratch[0])

        # The update: of the weights, of their sums if they are averaged, and of η
        if has_loss:
            for v in range(n_views):
                steps[v] = state[v] * (tau - delta[v])
            for side in range(min(n_scores, 2)):
                c, sign = (true, y) if side == 0 else (rival, -1.0)
                add_views(row, bounds, weights, constant, c, steps, sign)
                if len(sums) and not is_guess:
                    add_views(row, bounds, sums, constant, c, steps, sign * rounds)
            if rate and not is_guess:
                for v in range(n_views):
                    state[v] = eta_step(state[v], u[v], p[v], tau - delta[v], rate)
                project(state, n_views)
        state[n_views] = rounds + (not is_guess)
    return True


@inlined
def _best_class(scores: Array, votes: Array, but: int) -> int:
    """The first class with the highest Σᵥ votes[v] scores[v], leaving out class `but`."""
    best, highest = int(but == 0), -np.inf
    for c in range(scores.shape[1]):
        total = 0.0
        for v in range(scores.shape[0]):
            total += votes[v] * scores[v, c]
        if c != but and total > highest:
            best, highest = c, total
    return best if scores.shape[1] > 1 else int(highest > 0)


@internal
def _record(
    scores: Array,
    eta: Array,
    trust: Array,
    norms: Array,
    u: Array,
    tau: float,
    votes: Array,
    line: Array,
) -> None:
    """Fill a line of the trace with what the model said before it learned from this row.

    `votes` (V) is scratch space.
    """
    (n_views, n_scores), margin, disagreement = scores.shape, 0.0, np.inf
    for v in range(len(u)):
        distance = 0.0  # from view v's margin to all those present. It is least at the median.
        for other in range(len(u)):
            distance += abs(u[other] - u[v]) * (norms[other] > EMPTY)
        margin, disagreement = margin + u[v], min(disagreement, distance)
        line[len(TRACED) + v] = votes[v] = eta[v]
        if trust.size:
            line[len(TRACED) + n_views + v] = trust[0, v]
            votes[v] *= trust[0, v]
            for c in range(n_scores):
                line[len(TRACED) + 2 * n_views + v * n_scores + c] = eta[v] * scores[v, c]
    line[0], line[1], line[2], line[3] = _best_class(scores, votes, -1), margin, tau, disagreement
