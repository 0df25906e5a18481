"""The baselines' default classifier: libsvm's one-vs-one SVM of cost 1, on a kernel matrix.

It takes the steps of ``SVC(shrinking=False)``: SMO with second-order selection, and with libsvm's
tolerance, ties and single-precision kernel entries. It is quicker because its passes are
vectorised, and because a powerset's many tiny problems allocate nothing.

The variables are β = α y. A row's residual, y − Σ β k, is the dual's gradient in its β.
"""

from typing import Any, NamedTuple

import numpy as np
from sklearn.svm import SVC

from marginbook.compiling import compiled
from marginbook.mdc.matrices import Array

TOLERANCE = 1e-3  # on the largest violation of the KKT conditions
STEPS_PER_ROW = 100  # a pair that needs more is left to libsvm, whose shrinking then pays

_compiled = compiled(forceinline=True)  # no fastmath: the arithmetic is libsvm's, to the bit


class OneVsOneSVM(NamedTuple):
    """An SVM for each pair of classes a < b, in which a is labelled +1."""

    order: Array  # the training rows, sorted by class
    starts: Array  # class a has the rows order[starts[a] : starts[a + 1]]
    beta: Array  # beta[b, r] is the β of row order[r], in the SVM of its class against class b
    intercepts: Array  # intercepts[a, b]

    def predict(self, K: Array) -> Array:
        """The class with most votes, or the first such. K has a column for each training row."""
        votes = np.zeros((len(self.beta), len(K)), np.int32)
        _vote(np.ascontiguousarray(K.T[self.order]), *self[1:], np.empty(len(K)), votes)
        return votes.argmax(axis=0)


def fit_svm(K: Array, y: Array) -> Any:
    """A classifier fitted to the kernel matrix K and the classes y, which are 0, 1, 2 and so on."""
    order, starts = np.argsort(y, kind="stable"), np.r_[0, np.bincount(y).cumsum()]
    k, n = len(starts) - 1, np.sort(np.diff(starts))[-2:].sum()  # the largest pair has n rows
    model = OneVsOneSVM(order, starts, np.zeros((k, len(y))), np.zeros((k, k)))
    work = np.empty(n, np.uint32), np.empty((n, n), np.float32), *np.empty((5, n))
    is_small = K.diagonal().max() < 1e30  # or single precision would overflow
    if is_small and all(_fit_pairs(K, a, STEPS_PER_ROW, *model, work) for a in range(k - 1)):
        return model
    return SVC(kernel="precomputed").fit(K, y)


@_compiled
def _fit_pairs(
    K: Array,
    a: int,
    steps_per_row: int,
    order: Array,
    starts: Array,
    betas: Array,
    intercepts: Array,
    work: tuple,
) -> bool:
    """Fit class a against each later class by SMO. False if a pair runs out of steps."""
    rows, cache, beta, upper, residual, diagonal, merit = work
    n_plus, bits = starts[a + 1] - starts[a], merit.view(np.int64)
    for b in range(a + 1, len(betas)):
        n = n_plus + starts[b + 1] - starts[b]
        for t in range(n):  # β lies between upper − 1 and upper
            rows[t] = row = order[starts[a] + t if t < n_plus else starts[b] + t - n_plus]
            beta[t], upper[t], diagonal[t] = 0.0, t < n_plus, K[row, row]
            residual[t], cache[t, 0] = 2 * upper[t] - 1, np.nan
        for _ in range(steps_per_row * (n + 10)):
            # i has the highest residual of the rows whose β can rise.
            for t in range(n):
                r = residual[t]
                merit[t] = r if beta[t] < upper[t] else -1e300
            i = _last_argmax(bits, n)
            # j is the row whose β can fall with the most gain, to second order.
            high, n_violations, K_ii = merit[i], 0, diagonal[i]
            _fetch(K, rows, n, i, cache)
            for t in range(n):
                slope = high - residual[t]
                slope = slope if beta[t] > upper[t] - 1 else -1e300
                curvature = K_ii + diagonal[t] - 2.0 * cache[i, t]
                gain = slope * slope / (curvature if curvature > 0 else 1e-12)
                merit[t] = gain if slope > 0 else -1.0
                n_violations += slope >= TOLERANCE
            if n_violations == 0:
                break
            j = _last_argmax(bits, n)
            # Move as much from β[j] to β[i] as is best, and as their bounds allow.
            curvature = K_ii + diagonal[j] - 2.0 * cache[i, j]
            step = (high - residual[j]) / (curvature if curvature > 0 else 1e-12)
            old_i, old_j, lower_j = beta[i], beta[j], upper[j] - 1
            beta[i], beta[j], total = old_i + step, old_j - step, old_i + old_j
            if beta[i] > upper[i] and total > upper[i] + lower_j:
                beta[i], beta[j] = upper[i], total - upper[i]
            elif beta[j] < lower_j and total <= upper[i] + lower_j:
                beta[i], beta[j] = total - lower_j, lower_j
            change_i, change_j = beta[i] - old_i, beta[j] - old_j
            _fetch(K, rows, n, j, cache)
            for t in range(n):
                residual[t] -= change_i * cache[i, t] + change_j * cache[j, t]
        else:
            return False
        # The intercept is the free rows' mean residual, or the middle of what the others allow.
        total, n_free, low = 0.0, 0, np.inf
        for t in range(n):
            if t < n_plus:
                betas[b, starts[a] + t] = beta[t]
            else:
                betas[a, starts[b] + t - n_plus] = beta[t]
            if beta[t] == upper[t]:
                low = min(low, residual[t])
            elif beta[t] > upper[t] - 1:
                total, n_free = total + residual[t], n_free + 1
        intercepts[a, b] = total / n_free if n_free else (high + low) / 2
    return True


@_compiled
def _fetch(K: Array, rows: Array, n: int, i: int, cache: Array) -> None:
    """Put row i of the kernel matrix of the first n `rows` in the cache, where NaN means absent."""
    if np.isnan(cache[i, 0]):
        row = rows[i]
        for t in range(n):
            cache[i, t] = K[row, rows[t]]


@_compiled
def _last_argmax(bits: Array, n: int) -> int:
    """Where the first n floats last reach their maximum, given their bits as integers.

    numba vectorises only a maximum of integers. They sort as the floats do, once a negative
    float's other 63 bits are flipped.
    """
    most, place = -(2**63 - 1), 0
    for t in range(n):
        most = max(most, bits[t] ^ (bits[t] >> 63 & 2**63 - 1))
    most ^= most >> 63 & 2**63 - 1
    for t in range(n):
        place = max(place, t * (bits[t] == most))
    return place


@_compiled
def _vote(
    K: Array, starts: Array, beta: Array, intercepts: Array, margins: Array, votes: Array
) -> None:
    """Add each pair's vote on each new row. K has a row for each training row, sorted by class."""
    for a in range(len(beta)):
        for b in range(a + 1, len(beta)):
            for t in range(len(margins)):
                margins[t] = 0.0
            for own in (a, b):
                for r in range(starts[own], starts[own + 1]):
                    weight = beta[a + b - own, r]
                    if weight != 0:
                        for t in range(len(margins)):
                            margins[t] += weight * K[r, t]
            intercept = intercepts[a, b]
            for t in range(len(margins)):
                votes[a, t] += margins[t] + intercept > 0
            for t in range(len(margins)):
                votes[b, t] += margins[t] + intercept <= 0
