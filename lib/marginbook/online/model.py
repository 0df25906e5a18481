"""The arrays of a PA model, and how to change a large one without copying it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

_BLOCK = 8  # score columns that are added at one time: a cache line
_SMALL = 2**22  # no more weights than this are quicker to copy than to keep in blocks


class Model(NamedTuple):
    """The arrays that `loops` describes. Give numba a plain tuple, which it accepts sooner."""

    bounds: np.ndarray
    weights: Any  # an array, or `Blocks`
    sums: Any
    state: np.ndarray
    trust: np.ndarray = np.empty((2, 0))

    @property
    def eta(self) -> np.ndarray:
        return self.state[:-1]

    @property
    def n_rounds(self) -> float:
        return self.state[-1]

    def mean_weights(self, rows: Any = slice(None)) -> np.ndarray:
        """These rows of the weights that predict: the latest, or their mean over all rounds."""
        if len(self.sums) and self.n_rounds:
            return self.weights[rows] - self.sums[rows] / self.n_rounds
        return self.weights[rows].copy()


class Blocks:
    """A matrix that gains columns without moving the old ones. It is read and written by rows.

    Column c is column ``places[c]`` of the blocks side by side. The others are spare zeros.
    """

    def __init__(self, blocks: list[np.ndarray], places: np.ndarray) -> None:
        self.blocks, self.places = blocks, places
        self.shape = len(blocks[0]), len(places)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: Any) -> np.ndarray:
        return np.hstack([block[rows] for block in self.blocks]).take(self.places, axis=1)

    def __setitem__(self, rows: np.ndarray, values: np.ndarray) -> None:
        columns, start = self.places.argsort(), 0
        for block in self.blocks:
            used = columns[start : start + block.shape[1]]
            block[rows, : len(used)] = values[:, used]
            start += len(used)


def widened(matrix: Any, places: np.ndarray) -> Any:
    """The matrix with its column c at ``places[c]``, and zeros in the places that are left."""
    old = matrix if isinstance(matrix, Blocks) else Blocks([matrix], np.arange(matrix.shape[1]))
    blocks, n_old = list(old.blocks), len(old.places)
    if (missing := len(places) - sum(block.shape[1] for block in blocks)) > 0:
        blocks.append(np.zeros((len(old), max(missing, _BLOCK))))
    wide = Blocks(blocks, np.r_[old.places, n_old : len(places)][places.argsort()])
    return wide if len(old) * len(places) > _SMALL else wide[:]


def writeable(matrix: Any) -> Any:
    """The matrix, copied only where it is read-only, as after ``joblib.load(mmap_mode="r")``."""
    if isinstance(matrix, Blocks):
        return Blocks([*map(writeable, matrix.blocks)], matrix.places)
    return np.require(matrix, requirements="W")


def used_columns(X: Any, always: bool = False) -> tuple[np.ndarray, Any]:
    """The columns of X that have entries, and X with those columns alone.

    X is returned whole if it is dense. Unless `always`, so it is if it has more entries than
    columns, since the search would then cost more than one use of the result saves.
    """
    if X.size < X.shape[1]:
        columns, indices = np.unique(X.indices[: X.nnz], return_inverse=True)
    elif always and sp.issparse(X):
        is_used = np.bincount(X.indices[: X.nnz]) > 0
        columns, indices = np.flatnonzero(is_used), (is_used.cumsum() - 1)[X.indices[: X.nnz]]
    else:
        return np.arange(X.shape[1]), X
    parts = X.data[: X.nnz], indices.astype(X.indices.dtype), X.indptr
    return columns, sp.csr_array(parts, shape=(X.shape[0], len(columns)))


@contextmanager
def draft(model: Model, columns: np.ndarray) -> Iterator[Model]:
    """A copy of the model for these columns of X alone.

    It is written back when the block ends, and not at all if the block raises or is interrupted.
    """
    rows = np.r_[columns, model.bounds[-1] : len(model.weights)]
    parts = [*zip(model[1:], (rows, rows[: len(model.sums)], ..., ...), strict=True)]
    old = [np.array(whole[index], order="C") for whole, index in parts]
    new = [part.copy() for part in old]
    yield Model(np.searchsorted(columns, model.bounds), *new)
    try:
        for (whole, index), part in zip(parts, new, strict=True):
            whole[index] = part
    except BaseException:
        for (whole, index), part in zip(parts, old, strict=True):
            whole[index] = part
        raise
