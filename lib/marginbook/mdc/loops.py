"""The compiled loops of M3MDC's solvers. Each is one pass, so Ctrl-C is answered between them."""

import numpy as np
from numba import njit

_compiled = njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})
Array = np.ndarray


@_compiled
def scatter(size: int, cells: Array, values: Array, signs: Array) -> Array:
    """Zeros, but for ``values * signs`` in `cells`."""
    table = np.zeros(size)
    for k in range(len(cells)):
        table[cells[k]] = values[k] * signs[k]
    return table


@_compiled
def scaled_rows(A: Array, rows: Array, weights: Array) -> Array:
    """The B with BᵀB = Σ weight · a aᵀ over these rows of A."""
    B, count = np.empty((len(rows), A.shape[1])), 0
    for k in range(len(rows)):
        if weights[k] > 0:
            root, a, out = np.sqrt(weights[k]), A[rows[k]], B[count]
            for j in range(len(a)):
                out[j] = root * a[j]
            count += 1
    return B[:count]


@_compiled
def update_margins(
    scores: Array, signs: Array, weights: Array, z: Array, alpha: Array, relaxation: float
) -> Array:
    """ADMM's proximal step on each hinge, in place. Returns the next least-squares targets."""
    targets = np.empty(len(z))
    for k in range(len(z)):
        margin = relaxation * signs[k] * scores[k] + (1 - relaxation) * z[k]
        new = min(max(alpha[k] + weights[k] * (1 - margin), 0.0), 1.0)
        z[k] = margin + (new - alpha[k]) / weights[k]
        alpha[k] = new
        targets[k] = weights[k] * z[k] + new
    return targets


@_compiled
def _ascend(
    k: int, score: float, norm: float, signs: Array, alpha: Array, sigma: float
) -> tuple[float, bool]:
    """Set α[k] to its best value, and return the multiple of the row that w gains.

    Also whether the entry is busy: it is idle if it rests at a bound, well away from the margin.
    """
    slack = 1 - signs[k] * score
    wanted = sigma * slack / norm
    new = min(max(alpha[k] + wanted, 0.0), 1.0)
    change, alpha[k] = new - alpha[k], new
    has_moved = abs(change) > 1e-9 * abs(wanted)  # less is rounding, left by a repeated row
    return change * signs[k] / sigma, has_moved or abs(slack) < 0.3


@_compiled
def sweep_pair(
    data: Array,
    indices: Array,
    indptr: Array,
    norms: Array,
    rows: Array,
    signs: Array,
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
            step, busy[k] = _ascend(k, score, norms[rows[k]] + bias, signs, alpha, sigma)
            if step != 0:
                b += step * bias
                for j in range(len(x)):
                    w[columns[j]] += step * x[j]
    return b


@_compiled
def sweep_rows(
    X: Array,
    norms: Array,
    pairs: Array,
    signs: Array,
    order: Array,
    busy: Array,
    alpha: Array,
    W: Array,
    b: Array,
    sigma: float,
    bias: float,
) -> None:
    """The same ascent on the busy entries of these rows of a dense X. Updates busy, alpha, W and b.

    The entries come row after row, and those of row r belong to the pairs ``pairs[r]``.
    """
    for row in order:
        x = X[row]
        for place in range(pairs.shape[1]):
            k, i = row * pairs.shape[1] + place, pairs[row, place]
            if busy[k]:
                w, score = W[i], b[i]
                for j in range(len(x)):
                    score += w[j] * x[j]
                step, busy[k] = _ascend(k, score, norms[row] + bias, signs, alpha, sigma)
                if step != 0:
                    b[i] += step * bias
                    for j in range(len(x)):
                        w[j] += step * x[j]


sweep_task = sweep_pair  # its name in version 0.1.0
