"""Check, score and add the rows of a CSR matrix, quickly.

One **row** is ``(data, indices, start, stop, shift)``. Its entries are ``data[start:stop]``, and
entry k is in the column ``indices[k - shift]``. The shift is 0, or `start` if the row is dense.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from marginbook.compiling import compiled
from marginbook.online.loops.common import LARGEST, Array, inlined, uintp

FINE, BAD_INDEX, BAD_VALUE, REPEATED_INDEX = range(4)


@compiled()
def find_fault(data: Array, indices: Array, indptr: Array, n_columns: int) -> int:
    """FINE, or what is wrong with the entries of a CSR matrix whose `indptr` is sound."""
    n_entries, too_large, outside, descents = uintp(indptr[-1]), False, False, 0
    for k in range(n_entries):
        too_large |= not abs(data[k]) <= LARGEST
        outside |= (indices[k] < 0) | (indices[k] >= n_columns)
    if outside or too_large:
        return BAD_INDEX if outside else BAD_VALUE
    # If the indices rise within every row, none is repeated, and no table is needed.
    for k in range(uintp(1), n_entries):
        descents += indices[k] <= indices[k - uintp(1)]
    for i in range(1, len(indptr) - 1):  # those from one row to the next do not count
        if 0 < indptr[i] < indptr[i + 1]:
            descents -= indices[indptr[i]] <= indices[indptr[i] - 1]
    if descents == 0:
        return FINE
    seen = np.zeros(n_columns, np.uint32)
    for i in range(len(indptr) - 1):
        if has_repeat(indices[indptr[i] : indptr[i + 1]], seen, uintp(i + 1)):
            return REPEATED_INDEX
    return FINE


@inlined
def has_repeat(columns: Array, seen: Array, mark: int) -> bool:
    """Whether a column comes twice in a row, which would make its squared norm wrong.

    `seen` has an entry for each column of X. Each row writes a `mark` of its own there, above 0,
    so it never needs clearing.
    """
    size, descents, found = uintp(len(columns)), 0, False
    for k in range(uintp(1), size):
        descents += columns[k] <= columns[k - uintp(1)]
    if descents:  # an unsorted row: common, and harmless in itself
        for k in range(size):
            found |= seen[uintp(columns[k])] == mark
            seen[uintp(columns[k])] = mark
    return found


@compiled(no_cpython_wrapper=True, forceinline=True)
def is_valid_row(data: Array, indices: Array, n_columns: int) -> bool:
    """Whether `find_fault` would pass this one row, at a cost that does not grow with the width."""
    ascending = True
    for k in range(len(data)):
        if not (0 <= indices[k] < n_columns and abs(data[k]) <= LARGEST):
            return False
        ascending &= k == 0 or indices[k - 1] < indices[k]
    if not ascending:  # look for a repeat in a hash table, by linear probing
        table = np.full(4 * len(data), -1)
        for j in indices:
            slot = j % len(table)
            while table[slot] >= 0:
                if table[slot] == j:
                    return False
                slot = (slot + 1) % len(table)
            table[slot] = j
    return True


@inlined
def dot_run(row: tuple, weights: Array, low: int, high: int) -> tuple[float, float, Any]:
    """w·x and ‖x‖² over a row's leading entries in columns `low` up to `high`, and where they end.

    No other column is read, so the indices need not have been checked.
    """
    (data, indices, k, stop, shift), score, norm = row, 0.0, 0.0
    while k < stop and uintp(indices[k - shift]) - uintp(low) < uintp(high - low):
        x = np.float64(data[k])
        score, norm = score + x * weights.flat[uintp(indices[k - shift])], norm + x * x
        k += uintp(1)
    return score, norm, k


@inlined
def score_views(
    row: tuple, bounds: Array, weights: Array, constant: float, out: Array, norms: Array
) -> None:
    """Put each view's scores wᵥ·xᵥ in `out` (V, K), with its intercept, and ‖xᵥ‖² in `norms`."""
    (data, indices, start, stop, shift), n_scores = row, out.shape[1]
    for v in range(len(norms)):
        norms[v] = 0.0
        for c in range(n_scores):
            out[v, c] = constant * weights[bounds[-1] + v, c]
    if n_scores == 1 and len(norms) <= 2:  # add up in registers, as `two_view_rounds` does
        split = uintp(bounds[1])
        scoreA, normA, k = dot_run(row, weights, 0, bounds[1])
        scoreB, normB, k = dot_run((data, indices, k, stop, shift), weights, bounds[1], bounds[-1])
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
        if not shift and k + uintp(8) < stop:  # a sparse row's weights are far apart in memory
            for c in range(0, n_scores + 7, 8):
                prefetch(weights, indices[k + uintp(8)] * n_scores + c)
        view = _view_of(j, bounds)
        for c in range(uintp(n_scores)):
            out[view, c] += x * weights[uintp(j), c]
        norms[view] += x * x


@inlined
def add_views(
    row: tuple, bounds: Array, weights: Array, constant: float, c: int, steps: Array, scale: float
) -> None:
    """Add ``scale * steps[v]`` times each view v of the row to the weights of class c."""
    (data, indices, start, stop, shift), split = row, bounds[1]
    for v in range(len(steps)):
        weights[bounds[-1] + v, c] += constant * scale * steps[v]
    if len(steps) <= 2:  # no search for the view
        for k in range(start, stop):
            j = indices[k - shift]
            weights[uintp(j), uintp(c)] += scale * steps[uintp(j >= split)] * data[k]
    else:
        for k in range(start, stop):
            j = indices[k - shift]
            weights[uintp(j), uintp(c)] += scale * steps[_view_of(j, bounds)] * data[k]


@inlined
def _view_of(column: int, bounds: Array) -> Any:
    """The view that owns this column."""
    v = 0
    while column >= bounds[v + 1]:
        v += 1
    return uintp(v)


@inlined
def prefetch_rows(rows: tuple, labels: Array, order: Array, t: int) -> None:
    """Start loading the rows that come soon after round t, if they are shuffled.

    The processor foresees by itself those that come in order.
    """
    data, indices, indptr, dense = rows
    if t + 8 < len(order) and not dense and order[t + 2] != order[t + 1] + 1:
        prefetch(indptr, order[t + 8])
        prefetch(labels, order[t + 8])
        for ahead in range(indptr[order[t + 2]], indptr[order[t + 2] + 1] + 7, 8):
            prefetch(data, ahead)
            prefetch(indices, ahead)


def _prefetch(_: Any, array: Any, index: Any) -> Any:
    """Ask the processor to start loading ``array.flat[index]``. This hint itself reads nothing."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        start = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        byte, word = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [byte, word, word, word])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [byte], kind)
        address = builder.bitcast(builder.gep(start, [arguments[1]]), byte)
        builder.call(hint, [address, word(0), word(3), word(1)])  # to read, to keep, and data

    return types.void(array, types.intp), generate


prefetch: Any = intrinsic(_prefetch)
