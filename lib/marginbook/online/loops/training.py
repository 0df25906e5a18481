"""Train on many rows or on one: by `two_view_rounds` as far as it goes, then `general_rounds`."""

import numpy as np
from numba import types

from marginbook.compiling import compiled
from marginbook.online.loops.common import Array
from marginbook.online.loops.general import general_rounds
from marginbook.online.loops.guesses import new_tally
from marginbook.online.loops.rows import is_valid_row
from marginbook.online.loops.two_view import two_view_rounds

OVERFLOW = -1
NO_GUESSING = np.empty(0), new_tally()  # the pace and the tally, if every row has a label

# The one type of rows that the loops are compiled for. `inputs.as_rows` makes it.
_ROWS = types.Tuple(
    [types.Array(kind, 1, "C", readonly=True) for kind in (types.float64, types.int32, types.int32)]
    + [types.boolean]
)


def train(
    rows: tuple,
    labels: Array,
    costs: Array,
    order: Array,
    model: tuple,
    settings: Array,
    guessing: tuple,
    adapts: bool,
    trace: Array,
    seen: Array,
) -> int:
    """One round for each row in `order`, in place. Returns how many were done, or OVERFLOW.

    `seen` is empty if the rows have passed `find_fault`, and then every round is done. Otherwise
    it has a zero for each column, and only the rounds of `two_view_rounds` are done.
    """
    plain = order[:0] if len(trace) or len(guessing[0]) else order
    done = two_view_rounds(rows, labels, costs, plain, model, settings, seen)
    rest = order[:0] if len(seen) else order[done:]
    n_views, n_scores = len(model[0]) - 1, model[1].shape[1]
    scratch = np.empty((2, n_views, n_scores)), np.empty((6, n_views))
    # Called even for no rows, so that the first fit compiles all that any input needs.
    is_finite = general_rounds(
        rows, labels, costs, rest, model, settings, guessing, adapts, trace, *scratch
    )
    return done + len(rest) if is_finite else OVERFLOW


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
    is_one_row = len(indptr) == 2 and indptr[0] == 0 and indptr[1] == len(data) == len(indices)
    if not (is_one_row and is_valid_row(data, indices, bounds[-1])):
        return False
    rows, model = (data, indices, indptr, False), (bounds, weights, sums, state, trust)
    integers, costs, n_views = np.empty(2, np.intp), np.empty(1), len(bounds) - 1
    integers[0], integers[1], costs[0] = label, 0, cost
    labels, order = integers[:1], integers[1:]
    if two_view_rounds(rows, labels, costs, order, model, settings, np.empty(0, np.uint32)):
        return True
    per_class, per_view = np.empty((2, n_views, weights.shape[1])), np.empty((6, n_views))
    adapts, trace = trust.size > 0, per_view[:0]  # a literal True would be compiled for anew
    guessing = costs[:0], per_view[:0]
    return general_rounds(
        rows, labels, costs, order, model, settings, guessing, adapts, trace, per_class, per_view
    )
