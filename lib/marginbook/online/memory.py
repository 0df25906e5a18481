"""A bounded random sample of the distinct rows that a model has learned."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from sklearn.utils import murmurhash3_32

# The most that a row takes on average: 500 entries. A memory holds fewer rows if they are long.
BYTES_PER_ROW = 4000
_KEYS = 2**32
_ENTRY = np.dtype([("column", "<i4"), ("value", "<f4")])


def _packed(X: sp.csr_matrix, width: int) -> Iterator[tuple[int, bytes, bytes]]:
    """Each row's key, its entries in the first `width` columns, which that hashes, and the rest."""
    for first in range(0, X.shape[0], 1000):
        edges = X.indptr[first : first + 1001]
        entries, span = np.empty(edges[-1] - edges[0], _ENTRY), slice(edges[0], edges[-1])
        entries["column"] = columns = X.indices[span]
        entries["value"] = X.data[span].clip(-1e38, 1e38)
        for start, end in pairwise((edges - edges[0]).tolist()):
            cut = end if X.shape[1] <= width else start + np.sum(columns[start:end] < width)
            row = entries[start:cut].tobytes()
            yield murmurhash3_32(row, positive=True), row, entries[cut:end].tobytes()


def keys_of(X: sp.csr_matrix, width: int = _KEYS) -> np.ndarray:
    """A hash of each row's first `width` columns. Equal rows with sorted indices hash alike."""
    return np.array([key for key, *_ in _packed(X, width)])


class Memory(NamedTuple):
    """The distinct rows whose keys are below a `limit`, which falls when they outgrow their room.

    This is a bottom-k sample. It does not depend on the order of the stream, and of a row whose key
    is below the limit it knows for certain whether it came before.

    A row is known by its first `width` columns, and only those count towards its room. An encoder's
    vector lies beyond them, since its last digits may change from one batch to the next.
    """

    rows: Sequence[tuple] = ()  # key, entries, label, weight and any entries beyond; sorted
    limit: int = _KEYS
    n_bytes: int = 0
    width: int = _KEYS

    @property
    def share(self) -> float:
        """The expected share of all the distinct rows that it holds. It is 1 if it has them all."""
        return self.limit / _KEYS

    def after(
        self, X: sp.csr_matrix, labels: Sequence, weights: np.ndarray, size: float
    ) -> tuple["Memory", np.ndarray]:
        """A memory of at most `size` rows that has met these too, and which are surely new.

        A row that comes again replaces its label and weight.
        """
        rows, limit, n_bytes, is_new = [*self.rows], self.limit, self.n_bytes, []
        batch = zip(_packed(X, self.width), labels, weights.tolist(), strict=True)
        for (key, entries, beyond), label, weight in batch:
            at = bisect_left(rows, (key, entries))
            is_held = at < len(rows) and rows[at][:2] == (key, entries)
            is_new.append(key < limit and not is_held)
            if key < limit:
                rows[at : at + is_held] = [(key, entries, label, weight, beyond)]
                n_bytes += 0 if is_held else len(entries)
            while len(rows) > size or n_bytes > size * BYTES_PER_ROW:
                limit, entries, *_ = rows.pop()
                n_bytes -= len(entries)
        return Memory(rows, limit, n_bytes, self.width), np.array(is_new, dtype=bool)

    def recall(self, width: int, which: Any = None) -> tuple[sp.csr_matrix, list, np.ndarray]:
        """The rows with these numbers, or all, as a matrix; their labels; and their weights."""
        rows = self.rows if which is None else [self.rows[i] for i in which]
        packed = [b"".join([row[1], *row[4:]]) for row in rows]
        entries = np.frombuffer(b"".join(packed), _ENTRY)
        edges = np.cumsum([0, *(len(row) // _ENTRY.itemsize for row in packed)])
        parts = entries["value"].astype(float), entries["column"].copy(), edges
        X = sp.csr_matrix(parts, shape=(len(rows), width))
        return X, [row[2] for row in rows], np.array([row[3] for row in rows])
