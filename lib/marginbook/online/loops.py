"""The compiled closed-form steps, and the training loops that apply them.

They share a module because numba's disk cache does not notice edits in other modules.

A model with V views, d columns and K score columns (one for two classes) is five arrays:

- ``bounds`` (V + 1): view v owns the columns from ``bounds[v]`` up to ``bounds[v + 1]``.
- ``weights`` (d + V, K): a row for each column of X, then one for each view's constant feature.
- ``sums``: like ``weights``, each change times the rounds before it. The mean of the weights over
  all rounds is then ``weights - sums / rounds``. It has no rows when nothing is averaged.
- ``state`` (V + 1): each view's weight η, then the number of rounds so far.
- ``trust`` (2, V): how far each view is trusted, and the sum of its squared gradients. It has no
  columns when trust is not learned.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from marginbook.compiling import compiled

Array = np.ndarray
uintp: Any = np.uintp  # an unsigned index spares numba its test for negative ones

PA, PA1, PA2, EXACT, CLIPPED, PRINTED, CONSENSUS = range(7)
FINE, BAD_INDEX, BAD_VALUE, REPEATED_INDEX = range(4)
OVERFLOW = -1

LARGEST = 1e50  # larger inputs could overflow a step
EMPTY = 1e-100  # a view with no more squared norm than this is absent
NO_LOSS = 1e-9  # a repeated row comes back with a margin of 1, give or take rounding
TRUST = 0.01, 1000.0  # its range. With a floor of 0, all the classes could tie.
# A line of a trace: these, each η, and where trust is learned each view's trust and its scores.
TRACED = ("predicted", "margin", "tau", "disagreement")

# The one type of rows that the loops are compiled for. `inputs.as_rows` makes it.
_ROWS = types.Tuple(
    [types.Array(kind, 1, "C", readonly=True) for kind in (types.float64, types.int32, types.int32)]
    + [types.boolean]
)

# Without numba's reference counting, which costs as much as a short row. These cannot allocate.
_bare = compiled(_nrt=False)
# For these, numba builds no way in from Python. LLVM inlines far sooner than numba does.
_inner = compiled(_nrt=False, no_cpython_wrapper=True)
_inlined = compiled(_nrt=False, no_cpython_wrapper=True, forceinline=True)


@_inlined
def _clip(x: float, low: float, high: float) -> float:
    return min(max(x, low), high)


@_bare
def single_view_step(loss: float, norm: float, C: float, rule: int) -> float:
    """τ of PA, PA-I or PA-II, for a row of squared norm `norm`."""
    if norm <= 0:
        return 0.0
    if rule == PA2:
        return loss / (norm + 0.5 / C)
    return loss / norm if rule == PA else min(C, loss / norm)


@_bare
def two_view_step(
    u: float, v: float, p: float, q: float, C: float, gamma: float, rule: int
) -> tuple[float, float]:
    """(τ, δ) for two views that are both present."""
    if rule == EXACT:
        # Proposition 1 has u/p - v/q here. This is where the dual is really stationary.
        delta = _clip((u / p - v / q) / 2 + (1 / q - 1 / p) / 4, -gamma, gamma)
    elif rule == CLIPPED:
        delta = _clip(u / p - v / q, -gamma, gamma)
    else:
        gap = u / p - v / q
        delta = min(gamma, (gamma + gap) / 2) - min(gamma, (gamma - gap) / 2)  # α - β
    tau = (1 - u - v + delta * (p - q)) / (p + q)
    if rule == PRINTED:
        return min(C, tau), delta
    if rule == EXACT and not 0 <= tau <= C:  # once τ is clipped, the best δ moves
        tau = _clip(tau, 0.0, C)
        delta = _clip((u - v + tau * (p - q)) / (p + q), -gamma, gamma)
    return _clip(tau, 0.0, C), delta


@_inner
def _pull(u: Array, p: Array, gamma: Array, tau: float, centre: float, delta: Array) -> float:
    """Set each view's δ for this τ and consensus margin. Returns their sum."""
    total = 0.0
    for v in range(len(u)):
        delta[v] = _clip((u[v] - centre) / p[v] + tau, -gamma[v], gamma[v]) if gamma[v] else 0.0
        total += delta[v]
    return total


@_inner
def _balance(u: Array, p: Array, gamma: Array, tau: float, delta: Array) -> None:
    """Set the δ that sum to zero. Their sum falls linearly between corners, so interpolate."""
    low, high, at_low, at_high = -np.inf, np.inf, 0.0, 0.0
    for v in range(len(u)):
        for side in (-1.0, 1.0):
            corner = u[v] + p[v] * (tau + side * gamma[v])
            if gamma[v] and low < corner < high:
                total = _pull(u, p, gamma, tau, corner, delta)
                if total >= 0:
                    low, at_low = corner, total
                if total <= 0:
                    high, at_high = corner, total
    if not -np.inf < low <= high < np.inf:  # fewer than two views can move
        for v in range(len(u)):
            delta[v] = 0.0
    else:
        share = at_low / (at_low - at_high) if at_low else 0.0
        _pull(u, p, gamma, tau, low + share * (high - low), delta)


@_bare
def consensus_step(u: Array, p: Array, C: float, gamma: Array, delta: Array) -> float:
    """τ for any number of views, with each view's δ left in `delta`.

    `gamma` is zero for an absent view. The margin after the step rises with τ and is piecewise
    linear, so Newton's method, kept in a bracket, lands on the τ at which it is exactly 1.
    """
    low, high, tau, tried_C = 0.0, C, 0.0, False
    for _ in range(200):
        _balance(u, p, gamma, tau, delta)
        loss, slope, free, stiffness = 1.0, 0.0, 0, 0.0
        for v in range(len(u)):
            loss -= u[v] + p[v] * (tau - delta[v])
            if abs(delta[v]) < gamma[v]:  # this view sits on the consensus, and moves with it
                free, stiffness = free + 1, stiffness + 1 / p[v]
            else:
                slope += p[v]
        slope += free**2 / stiffness if free else 0.0
        low, high = (tau, high) if loss > 0 else (low, tau)
        if abs(loss) < 1e-13 or high - low <= 1e-15 * high or slope == 0:
            break
        tried_C |= tau == C
        tau += loss / slope
        if not low < tau < high:
            tau = C if tau >= C and high == C and not tried_C else (low + high) / 2
    return tau


@_inlined
def _project(eta: Array, n_views: int) -> None:
    """Move the view weights to the nearest that sum to 1, each at least 0.02 / V."""
    floor, shift, n_free = 0.02 / n_views, -np.inf, 0
    for _ in range(n_views):
        total, count = 0.0, 0
        for v in range(n_views):
            if eta[v] - shift > floor:
                total, count = total + eta[v], count + 1
        if count in (0, n_free):
            break
        n_free, shift = count, (total + floor * (n_views - count) - 1) / count
    for v in range(n_views):
        eta[v] = _clip(eta[v] - shift, floor, 1 - floor * (n_views - 1))


@_inner
def _trust_step(
    scores: Array, eta: Array, trust: Array, label: int, cost: float, odds: Array
) -> None:
    """One AdaGrad step down the log loss of softmax(Σ aᵥ ηᵥ sᵥ). `odds` is room to work in."""
    n_views, n_scores = scores.shape
    highest = 0.0 if n_scores == 1 else -np.inf  # of two classes, the first always scores 0
    for c in range(n_scores):
        odds[c] = 0.0
        for v in range(n_views):
            odds[c] += trust[0, v] * eta[v] * scores[v, c]
        highest = max(highest, odds[c])
    total = np.exp(-highest) if n_scores == 1 else 0.0
    for c in range(n_scores):
        odds[c] = np.exp(odds[c] - highest)
        total += odds[c]
    for v in range(n_views):
        gain = 0.0  # the view's score for the true class, less the score that was expected
        for c in range(n_scores):
            gain += (
                cost * eta[v] * scores[v, c] * ((c + (n_scores == 1) == label) - odds[c] / total)
            )
        trust[1, v] += gain * gain
        if trust[1, v]:
            trust[0, v] = _clip(trust[0, v] + n_views * gain / np.sqrt(trust[1, v]), *TRUST)


def _hint(_: Any, array: Any, index: Any) -> Any:
    """Ask the processor to start loading ``array[index]``. A hint: it reads nothing."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        start = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        byte, word = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [byte, word, word, word])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [byte], kind)
        address = builder.bitcast(builder.gep(start, [arguments[1]]), byte)
        builder.call(hint, [address, word(0), word(3), word(1)])

    return types.void(array, types.intp), generate


_prefetch: Any = intrinsic(_hint)


@compiled()
def survey(data: Array, indices: Array, indptr: Array, n_columns: int) -> int:
    """FINE, or what is wrong with the entries of a CSR matrix whose `indptr` is sound."""
    n_entries, too_large, outside, descents = uintp(indptr[-1]), False, False, 0
    for k in range(n_entries):
        too_large |= not abs(data[k]) <= LARGEST
        outside |= (indices[k] < 0) | (indices[k] >= n_columns)
    if outside or too_large:
        return BAD_INDEX if outside else BAD_VALUE
    for k in range(uintp(1), n_entries):
        descents += indices[k] <= indices[k - uintp(1)]
    for i in range(1, len(indptr) - 1):  # those from one row to the next do not count
        if 0 < indptr[i] < indptr[i + 1]:
            descents -= indices[indptr[i]] <= indices[indptr[i] - 1]
    if descents == 0:
        return FINE
    seen = np.zeros(n_columns, np.uint32)
    for i in range(len(indptr) - 1):
        if _repeats(indices[indptr[i] : indptr[i + 1]], seen, uintp(i + 1)):
            return REPEATED_INDEX
    return FINE


@_inlined
def _repeats(columns: Array, seen: Array, mark: int) -> bool:
    """Does a column come twice, and spoil the norm? Leaves this row's own `mark` in `seen`."""
    size, descents, found = uintp(len(columns)), 0, False
    for k in range(uintp(1), size):
        descents += columns[k] <= columns[k - uintp(1)]
    if descents:  # an unsorted row: common, and harmless in itself
        for k in range(size):
            found |= seen[uintp(columns[k])] == mark
            seen[uintp(columns[k])] = mark
    return found


@_inlined
def _run(row: tuple, weights: Array, low: int, high: int) -> tuple[float, float, Any]:
    """The score and squared norm of a row's leading entries in columns `low` up to `high`.

    Also where that run ends. No other column is read, so the indices need not have been checked.
    """
    (data, indices, k, stop, shift), score, norm = row, 0.0, 0.0
    while k < stop and uintp(indices[k - shift]) - uintp(low) < uintp(high - low):
        x = np.float64(data[k])
        score, norm = score + x * weights.flat[uintp(indices[k - shift])], norm + x * x
        k += uintp(1)
    return score, norm, k


@_inlined
def _score(row: tuple, bounds: Array, weights: Array, one: float, out: Array, norms: Array) -> None:
    """Each view's unweighted scores (V, K) and squared norm. `one` is the constant feature."""
    (data, indices, start, stop, shift), n_scores = row, out.shape[1]
    for v in range(len(norms)):
        norms[v] = 0.0
        for c in range(n_scores):
            out[v, c] = one * weights[bounds[-1] + v, c]
    if n_scores == 1 and len(norms) <= 2:  # kept in registers
        split = uintp(bounds[1])
        scoreA, normA, k = _run(row, weights, 0, bounds[1])
        scoreB, normB, k = _run((data, indices, k, stop, shift), weights, bounds[1], bounds[-1])
        for rest in range(k, stop):  # only an unsorted row can have entries left
            j, x = uintp(indices[rest - shift]), np.float64(data[rest])
            xA = x * (j < split)
            xB, w = x - xA, weights[j, 0]
            scoreA, scoreB = scoreA + xA * w, scoreB + xB * w
            normA, normB = normA + xA * xA, normB + xB * xB
        out[0, 0] += scoreA
        out[-1, 0] += scoreB
        norms[0] += normA
        norms[-1] += normB
        return
    for k in range(start, stop):
        j, x = indices[k - shift], np.float64(data[k])
        view = _view_of(j, bounds)
        for c in range(uintp(n_scores)):
            out[view, c] += x * weights[uintp(j), c]
        norms[view] += x * x


@_inlined
def _view_of(column: int, bounds: Array) -> Any:
    v = 0
    while column >= bounds[v + 1]:
        v += 1
    return uintp(v)


@_inlined
def _add(
    row: tuple, bounds: Array, weights: Array, one: float, c: int, steps: Array, scale: float
) -> None:
    """Add ``scale * steps[v]`` times each view v of the row to score column c."""
    (data, indices, start, stop, shift), split = row, bounds[1]
    for v in range(len(steps)):
        weights[bounds[-1] + v, c] += one * scale * steps[v]
    if len(steps) <= 2:
        for k in range(start, stop):
            j = indices[k - shift]
            weights[uintp(j), uintp(c)] += scale * steps[uintp(j >= split)] * data[k]
    else:
        for k in range(start, stop):
            j = indices[k - shift]
            weights[uintp(j), uintp(c)] += scale * steps[_view_of(j, bounds)] * data[k]


@_inlined
def _strongest(scores: Array, eta: Array, but: int) -> int:
    """The first class with the highest combined score, leaving out class `but`."""
    best, highest = int(but == 0), -np.inf
    for c in range(scores.shape[1]):
        total = 0.0
        for v in range(scores.shape[0]):
            total += eta[v] * scores[v, c]
        if c != but and total > highest:
            best, highest = c, total
    return best if scores.shape[1] > 1 else int(highest > 0)


@_inlined
def _fetch_ahead(rows: tuple, labels: Array, order: Array, t: int) -> None:
    """Shuffled rows are far apart, so ask for them early. The processor foresees rows in order."""
    data, indices, indptr, dense = rows
    if t + 8 < len(order) and not dense and order[t + 2] != order[t + 1] + 1:
        _prefetch(indptr, order[t + 8])
        _prefetch(labels, order[t + 8])
        for ahead in range(indptr[order[t + 2]], indptr[order[t + 2] + 1] + 7, 8):
            _prefetch(data, ahead)
            _prefetch(indices, ahead)


@_inlined
def _unpack(settings: Array) -> tuple[int, float, float, float, float]:
    """The rule's code, C, γ, 1/ζ, and the constant feature: 1 with an intercept, else 0."""
    return int(settings[0]), settings[1], settings[2], settings[3], settings[4]


def train(
    rows: tuple,
    labels: Array,
    costs: Array,
    order: Array,
    model: tuple,
    settings: Array,
    adapts: bool,
    trace: Array,
    seen: Array,
) -> int:
    """One round for each row in `order`, in place. Returns how many were done, or OVERFLOW.

    `rows` is (data, indices, indptr, dense), with a sound `indptr`. Dense rows share one run of
    indices. Each row's cost multiplies C, unless `costs` is empty. `trace` gets a line for each
    round, unless it has no rows. A model that has trust learns it if `adapts`.

    `seen` is empty if the rows have passed `survey`, and then every round is done. Otherwise it
    has a zero for each column, and only the rounds of `_plain_rounds` are done.
    """
    done = _plain_rounds(
        rows, labels, costs, order[: 0 if len(trace) else None], model, settings, seen
    )
    rest = order[:0] if len(seen) else order[done:]
    n_views, n_scores = len(model[0]) - 1, model[1].shape[1]
    scores, work = np.empty((2, n_views, n_scores)), np.empty((6, n_views))
    # Called even for no rows, so that the first fit compiles all that any input needs.
    is_finite = _rounds(rows, labels, costs, rest, model, settings, adapts, trace, scores, work)
    return done + len(rest) if is_finite else OVERFLOW


@_bare
def _plain_rounds(
    rows: tuple,
    labels: Array,
    costs: Array,
    order: Array,
    model: tuple,
    settings: Array,
    seen: Array,
) -> int:
    """`_rounds` for two classes and sparse rows of one or two views: the same bits, sooner.

    It checks each row as it reads it, which spares a pass through memory, and stops before one
    that is bad or has its views' entries mixed. Returns the number of rounds done.
    """
    (data, indices, indptr, dense), (bounds, weights, sums, state, _) = rows, model
    rule, C, gamma, rate, one = _unpack(settings)
    if dense or weights.shape[1] > 1 or rule == CONSENSUS:
        return 0
    split, width, two = bounds[1], bounds[-1], len(bounds) - 2  # `two` is 0 if there is no view B
    for t in range(len(order)):
        _fetch_ahead(rows, labels, order, t)
        i, zero = uintp(order[t]), uintp(0)
        start, stop = uintp(indptr[i]), uintp(indptr[i + uintp(1)])
        scoreA, normA, middle = _run((data, indices, start, stop, zero), weights, 0, split)
        scoreB, normB, end = _run((data, indices, middle, stop, zero), weights, split, width)
        if end < stop or not normA + normB < LARGEST**2:
            return t
        sign, etaA, etaB = 2.0 * labels[i] - 1, state[0], state[1] * two
        u = etaA * sign * (one * weights[width, 0] + scoreA)
        v = etaB * sign * (one * weights[width + two, 0] + scoreB)
        p, q = etaA**2 * (normA + one), etaB**2 * (normB + one)
        if u + v < 1 - NO_LOSS and p + q > EMPTY:
            price = C * costs[i] if len(costs) else C
            if min(normA, normB) > EMPTY:
                tau, delta = two_view_step(u, v, p, q, price, gamma, rule)
            else:
                tau, delta = single_view_step(1 - (u + v), p + q, price, rule), 0.0
            if not abs(tau) + abs(delta) < 1e250:
                return t
            if len(seen) and _repeats(indices[start:stop], seen, i + uintp(1)):
                return t
            pushA, pushB = tau - delta, tau + delta
            for target, scale in ((weights, sign), (sums, sign * state[-1])):
                if len(target):
                    stepA, stepB = scale * (etaA * pushA), scale * (etaB * pushB)
                    target[width, 0] += one * stepA
                    target[width + two, 0] += one * stepB
                    for k in range(start, middle):
                        target[uintp(indices[k]), 0] += stepA * data[k]
                    for k in range(middle, stop):
                        target[uintp(indices[k]), 0] += stepB * data[k]
            if rate:
                state[0] += 2 * rate * pushA * (u + p * pushA) / etaA
                state[1] += 2 * rate * pushB * (v + q * pushB) / etaB
                _project(state, two + 1)
        state[-1] += 1
    return len(order)


@_bare
def _rounds(
    rows: tuple,
    labels: Array,
    costs: Array,
    order: Array,
    model: tuple,
    settings: Array,
    adapts: bool,
    trace: Array,
    both_scores: Array,
    work: Array,
) -> bool:
    """The rounds of any model, on checked rows. False if a step was not finite."""
    (data, indices, indptr, dense), (bounds, weights, sums, state, trust) = rows, model
    rule, C, gamma, rate, one = _unpack(settings)
    adapts &= trust.size > 0
    n_views, n_scores = len(bounds) - 1, weights.shape[1]
    scores, lag = both_scores[0], both_scores[1]
    norms, u, p, gammas, delta, steps = work[0], work[1], work[2], work[3], work[4], work[5]

    for t in range(len(order)):
        _fetch_ahead(rows, labels, order, t)
        i, rounds = order[t], state[n_views]
        start = uintp(indptr[i])
        row = (data, indices, start, uintp(indptr[i + 1]), start if dense else uintp(0))
        _score(row, bounds, weights, one, scores, norms)

        # With many classes, the true one meets its strongest rival. Both move, so norms double.
        true, sign, rival = (0, 2.0 * labels[i] - 1, 0) if n_scores == 1 else (labels[i], 1.0, 0)
        if n_scores > 1:
            rival = _strongest(scores, state, true)
        margin, norm, n_present = 0.0, 0.0, 0
        for v in range(n_views):
            lead = sign * scores[v, true] - (scores[v, rival] if n_scores > 1 else 0.0)
            u[v], p[v] = state[v] * lead, state[v] ** 2 * (norms[v] + one) * min(n_scores, 2)
            margin, norm, n_present = margin + u[v], norm + p[v], n_present + (norms[v] > EMPTY)

        tau, has_loss = 0.0, margin < 1 - NO_LOSS and norm > EMPTY
        if has_loss:  # Algorithm 1 skips the other rounds
            price = C * costs[i] if len(costs) else C
            if n_present < 2:  # a departure from (6): nobody has to agree with an absent view
                tau = single_view_step(1 - margin, norm, price, rule)
                for v in range(n_views):
                    delta[v] = 0.0
            elif rule == CONSENSUS:
                for v in range(n_views):
                    gammas[v] = gamma if norms[v] > EMPTY else 0.0
                tau = consensus_step(u, p, price, gammas, delta)
            else:
                tau, delta[0] = two_view_step(u[0], u[1], p[0], p[1], price, gamma, rule)
                delta[1] = -delta[0]
            if not abs(tau) + abs(delta[0]) < 1e250:
                return False
            for v in range(n_views):
                steps[v] = state[v] * (tau - delta[v])

        if (len(trace) or adapts) and len(sums) and rounds:  # the mean weights are what predicts
            _score(row, bounds, sums, one, lag, norms)
            for v, c in np.ndindex(scores.shape):
                scores[v, c] -= lag[v, c] / rounds
        if len(trace):
            _record(scores, state, trust, norms, u, tau, gammas, trace[t])
        if adapts:
            _trust_step(scores, state, trust, labels[i], costs[i] if len(costs) else 1.0, lag[0])
        if has_loss:
            for side in range(min(n_scores, 2)):
                c, direction = (true, sign) if side == 0 else (rival, -1.0)
                _add(row, bounds, weights, one, c, steps, direction)
                if len(sums):
                    _add(row, bounds, sums, one, c, steps, direction * rounds)
            if rate:  # Proposition 2, at the updated weights
                for v in range(n_views):
                    push = tau - delta[v]
                    state[v] += 2 * rate * push * (u[v] + p[v] * push) / state[v]
                _project(state, n_views)
        state[n_views] = rounds + 1
    return True


@_inner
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
    """Fill a line of the trace with what the model said before it learned from this row."""
    (n_views, n_scores), margin, disagreement = scores.shape, 0.0, np.inf
    for v in range(len(u)):
        spread = 0.0  # the total distance to view v, which is least at the median
        for other in range(len(u)):
            spread += abs(u[other] - u[v]) * (norms[other] > EMPTY)
        margin, disagreement = margin + u[v], min(disagreement, spread)
        line[len(TRACED) + v] = votes[v] = eta[v]
        if trust.size:
            line[len(TRACED) + n_views + v] = trust[0, v]
            votes[v] *= trust[0, v]
            for c in range(n_scores):
                line[len(TRACED) + 2 * n_views + v * n_scores + c] = eta[v] * scores[v, c]
    line[0], line[1], line[2], line[3] = _strongest(scores, votes, -1), margin, tau, disagreement


@compiled(locals={"rows": _ROWS})
def train_one(
    data: Array,
    indices: Array,
    indptr: Array,
    label: int,
    cost: float,
    settings: Array,
    bounds: Array,
    weights: Array,
    sums: Array,
    state: Array,
    trust: Array,
) -> bool:
    """Check one CSR row and learn from it. False, with nothing changed, unless all is in order."""
    if not (len(indptr) == 2 and indptr[0] == 0 and indptr[1] == len(data) == len(indices)):
        return False
    ascending = True
    for k in range(len(data)):
        if not (0 <= indices[k] < bounds[-1] and abs(data[k]) <= LARGEST):
            return False
        ascending &= k == 0 or indices[k - 1] < indices[k]
    if not ascending:  # look for a repeat, at a cost that does not grow with the width of X
        table = np.full(4 * len(data), -1)
        for j in indices:
            slot = j % len(table)
            while table[slot] >= 0:
                if table[slot] == j:
                    return False
                slot = (slot + 1) % len(table)
            table[slot] = j
    rows, model = (data, indices, indptr, False), (bounds, weights, sums, state, trust)
    integers, costs, n_views = np.empty(2, np.intp), np.empty(1), len(bounds) - 1
    integers[0], integers[1], costs[0] = label, 0, cost
    labels, order = integers[:1], integers[1:]
    if _plain_rounds(rows, labels, costs, order, model, settings, np.empty(0, np.uint32)):
        return True
    scores, work = np.empty((2, n_views, weights.shape[1])), np.empty((6, n_views))
    adapts = trust.size > 0  # for a literal True, numba would compile `_rounds` again
    return _rounds(rows, labels, costs, order, model, settings, adapts, work[:0], scores, work)
