"""The rules' codes, the tolerances and the numba decorators that the loops share."""

from typing import Any

import numpy as np

from marginbook.compiling import compiled

Array = np.ndarray
uintp: Any = np.uintp  # an unsigned index spares numba its test for negative ones

# Saved models hold these codes, so their order is fixed.
PA, PA1, PA2, EXACT, CLIPPED, PRINTED, CONSENSUS = range(7)

LARGEST = 1e50  # the largest input: a larger one could overflow a step
DIVERGED = 1e250  # a step of this size counts as an overflow
EMPTY = 1e-100  # a view with no more squared norm than this is absent
NO_LOSS = 1e-9  # a smaller loss is rounding, as when a row comes again after its own step

# None of these can allocate: they skip reference counting, which costs as much as a short row.
exported = compiled(_nrt=False)  # for functions that Python also calls
internal = compiled(_nrt=False, no_cpython_wrapper=True)
# LLVM does this inlining, which compiles far sooner than numba's own ``inline="always"``.
inlined = compiled(_nrt=False, no_cpython_wrapper=True, forceinline=True)


@inlined
def clip(x: float, low: float, high: float) -> float:
    """The number from `low` to `high` that is nearest to x."""
    return min(max(x, low), high)


@inlined
def unpack(settings: Array) -> tuple[int, float, float, float, float]:
    """The rule's code, C, γ, 1/ζ and the constant feature."""
    return int(settings[0]), settings[1], settings[2], settings[3], settings[4]
