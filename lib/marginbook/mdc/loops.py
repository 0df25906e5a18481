"""The compiled loops of M3MDC's solvers. Each is one pass, so Ctrl-C is answered between them.

`costs` are signed: each entry's label, ±1, times the most that its α may be. Callers make every
array, since one made here would take numba longer to compile than the loop itself.
"""

from math import copysign

import numpy as np

from marginbook.compiling import compiled

_compiled = compiled(fastmath={"reassoc", "contract"})
Array = np.ndarray


@_compiled
def scatter(table: Array, cells: Array, values: Array, signs: Array) -> None:
    """Put ``values * signs`` in these cells of the table."""
    for k in range(len(cells)):
        table[cells[k]] = values[k] * signs[k]


@_compiled
def scale_rows(A: Array, rows: Array, roots: Array, B: Array) -> int:
    """Fill B with these rows of A times their roots, leaving out zeros. Returns how many."""
    count = 0
    for k in range(len(rows)):
        if roots[k] > 0:
            root, a, out = roots[k], A[rows[k]], B[count]
            for j in range(len(a)):
                out[j] = root * a[j]
            count += 1
    return count


@_compiled
def update_margins(
    scores: Array,
    costs: Array,
    weights: Array,
    z: Array,
    alpha: Array,
    targets: Array,
    relaxation: float,
) -> None:
    """ADMM's proximal step on each hinge. Updates z, alpha and the least-squares targets."""
    for k in range(len(z)):
        margin = relaxation * copysign(1.0, costs[k]) * scores[k] + (1 - relaxation) * z[k]
        new = min(max(alpha[k] + weights[k] * (1 - margin), 0.0), abs(costs[k]))
        z[k] = margin + (new - alpha[k]) / weights[k]
        alpha[k] = new
        targets[k] = weights[k] * z[k] + new


@_compiled
def _ascend(
    k: int, score: float, norm: float, costs: Array, alpha: Array, sigma: float
) -> tuple[float, bool]:
    """Set α[k] to its best value, and return the multiple of the row that w gains.

    Also whether the entry is busy: it is idle if it rests at a bound, well away from the margin.
    """
    sign = copysign(1.0, costs[k])
    slack = 1 - sign * score
    wanted = sigma * slack / norm
    new = min(max(alpha[k] + wanted, 0.0), abs(costs[k]))
    change, alpha[k] = new - alpha[k], new
    has_moved = abs(change) > 1e-9 * abs(wanted)  # less is rounding, left by a repeated row
    return change * sign / sigma, has_moved or abs(slack) < 0.3


@_compiled
def sweep_pair(
    data: Array,
    indices: Array,
    indptr: Array,
    norms: Array,
    rows: Array,
    costs: Array,
    order: Array,
    busy: Array,
    alpha: Array,
    w: Array,
    b: float,
    sigma: float,
    bias: float,
) -> float:
    """Dual coordinate ascent on the busy entries in `order`, all of one pair. X is a CSR matrix.

    Updates busy, alpha and w. Returns the new intercept, a feature whose square is `bias`.
    """
    for k in order:
        if busy[k]:
            first, last = indptr[rows[k]], indptr[rows[k] + 1]
            x, columns, score = data[first:last], indices[first:last], b
            for j in range(len(x)):
                score += w[columns[j]] * x[j]
            step, busy[k] = _ascend(k, score, norms[rows[k]] + bias, costs, alpha, sigma)
            if step != 0:
                b += step * bias
                for j in range(len(x)):
                    w[columns[j]] += step * x[j]
    return b


@_compiled
def sweep_rows(
    X: Array,
    norms: Array,
    starts: Array,
    pairs: Array,
    costs: Array,
    order: Array,
    busy: Array,
    alpha: Array,
    W: Array,
    b: Array,
    sigma: float,
    bias: float,
) -> None:
    """The same ascent on the busy entries of these rows of a dense X. Updates busy, alpha, W and b.

    The entries come row after row, those of row r from ``starts[r]``. Entry k is of ``pairs[k]``.
    """
    for row in order:
        x = X[row]
        for k in range(starts[row], starts[row + 1]):
            i = pairs[k]
            if busy[k]:
                w, score = W[i], b[i]
                for j in range(len(x)):
                    score += w[j] * x[j]
                step, busy[k] = _ascend(k, score, norms[row] + bias, costs, alpha, sigma)
                if step != 0:
                    b[i] += step * bias
                    for j in range(len(x)):
                        w[j] += step * x[j]


@_compiled
def _note_bounds(k: int, costs: Array, pulls: Array, no_rise: Array, no_fall: Array) -> None:
    """Put entry k out of the running in a direction in which it has no room, but for rounding."""
    dust = 1e-12 * abs(costs[k])
    no_rise[k] = 0.0 if pulls[k] < max(costs[k], 0.0) - dust else -1e30
    no_fall[k] = 0.0 if pulls[k] > min(costs[k], 0.0) + dust else 1e30


@_compiled
def smo(
    K: Array,
    rows: Array,
    bounds: Array,
    costs: Array,
    pulls: Array,
    wishes: Array,
    no_rise: Array,
    no_fall: Array,
    busy: Array,
    b: Array,
    stiffness: float,
) -> None:
    """Platt's SMO on each pair, until it breaks its KKT conditions by a fifth of what it did.

    `pulls` are α y, and `wishes` are the intercepts that would put each row on its margin. A step
    moves pull from the entry with the lowest wish to that with the highest. Updates both, and b.
    """
    for pair in range(len(b)):
        first, count = bounds[pair], bounds[pair + 1] - bounds[pair]
        for k in range(first, first + count):
            _note_bounds(k, costs, pulls, no_rise, no_fall)
            wishes[k] += 1e-9 * (k - first)  # so that no tie is left for rounding to break
            busy[k - first] = k
        move, aim, rising, falling = 0.0, 1e-6, K[0], K[0]
        for step in range(20 * count):
            high, low, i, j = -1e20, 1e20, busy[0], busy[0]
            for place in range(count):
                k = busy[place]
                wish = wishes[k] = wishes[k] - move * (rising[rows[k]] - falling[rows[k]])
                if wish + no_rise[k] > high:
                    high, i = wish + no_rise[k], k
                if wish + no_fall[k] < low:
                    low, j = wish + no_fall[k], k
            b[pair] = (high + low) / 2
            if high - low <= aim:
                break
            if step == 0:
                aim = 0.2 * (high - low)
            if step % 16 == 0:  # an entry that no step would pick now can wait for the next call
                count, before = 0, count
                for place in range(before):
                    k = busy[count] = busy[place]
                    count += wishes[k] + no_rise[k] >= low or wishes[k] + no_fall[k] <= high
            rising, falling = K[rows[i]], K[rows[j]]
            curve = stiffness * max(rising[rows[i]] + falling[rows[j]] - 2 * rising[rows[j]], 1e-12)
            room = min(max(costs[i], 0.0) - pulls[i], pulls[j] - min(costs[j], 0.0))
            change = min(1.1 * (high - low) / curve, room)  # an exact step would leave a tie
            pulls[i], pulls[j], move = pulls[i] + change, pulls[j] - change, stiffness * change
            _note_bounds(i, costs, pulls, no_rise, no_fall)
            _note_bounds(j, costs, pulls, no_rise, no_fall)
