"""The weights of a confidence-weighted model of many tags. `loops.arow` learns them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import scipy.sparse as sp

from marginbook.online.loops.arow import arow_rounds

MAX_WEIGHTS = 2**29  # columns times tags: 4.3 GB, with their variances
_BLOCK = 8  # tags that are added at one time: a cache line


def check_room(n_columns: int, n_tags: int) -> None:
    """Refuse more tags than the limit on weights allows."""
    if n_columns * n_tags > MAX_WEIGHTS:
        raise ValueError(
            f"there are {n_tags:,} tags, and {n_columns:,} columns have room for "
            f"{MAX_WEIGHTS // n_columns:,}. Keep the commonest tags, or lower n_features"
        )


class TagWeights:
    """A weight and its variance for each column and tag, in blocks of shape (columns, 2, tags).

    Tags are learned apart, so a new one gets a place in a new block and the old blocks never move.
    """

    def __init__(self, n_columns: int, n_tags: int = 0, blocks: Sequence[np.ndarray] = ()) -> None:
        self.shape = n_columns, n_tags
        # A block is copied only if it is read-only, as after ``joblib.load(mmap_mode="r")``.
        self.blocks = [np.require(np.asarray(block), requirements="W") for block in blocks]

    def widened(self, n_tags: int) -> "TagWeights":
        """Weights that share these blocks, and have room for this many tags."""
        n_columns = self.shape[0]
        check_room(n_columns, n_tags)
        wide = TagWeights(n_columns, n_tags, self.blocks)
        if (missing := n_tags - sum(block.shape[2] for block in wide.blocks)) > 0:
            wide.blocks.append(np.zeros((n_columns, 2, max(missing, _BLOCK)), np.float32))
            wide.blocks[-1][:, 1] = 1
        return wide

    def __getitem__(self, columns: np.ndarray | slice) -> np.ndarray:
        """The weights of these columns, for every tag."""
        return np.hstack([block[columns, 0] for block in self.blocks])[:, : self.shape[1]]

    def learn(self, X: sp.csr_matrix, has_tag: np.ndarray, r: np.ndarray) -> np.ndarray:
        """One pass over checked rows, each with its own r. Gives the scores before each round."""
        rows = X.data.astype(np.float32), X.indices.astype(np.int32), X.indptr.astype(np.int64)
        edges = np.cumsum([block.shape[2] for block in self.blocks])[:-1]
        parts = zip(np.hsplit(has_tag, edges), self.blocks, strict=True)
        return np.hstack([arow_rounds(*rows, tags.copy(), r, block) for tags, block in parts])

    @contextmanager
    def restored_on_failure(self, columns: np.ndarray) -> Iterator[None]:
        """Put these columns back if the code inside raises or is interrupted."""
        before = [block[columns] for block in self.blocks]
        try:
            yield
        except BaseException:
            for block, old in zip(self.blocks, before, strict=True):
                block[columns] = old
            raise


def pruned(weights: TagWeights | sp.csr_array, scale: np.ndarray, n: int) -> sp.csr_array:
    """The `n` weights that are largest in size, once multiplied by their column's `scale`."""
    (n_columns, n_tags), cutoff = weights.shape, 0.0
    places, values = np.empty(0, np.int64), np.empty(0, np.float32)
    for start in range(0, n_columns, size := max(1, 2**21 // n_tags)):  # a part at a time
        part = weights[start : start + size]
        part = part if isinstance(part, np.ndarray) else part.toarray()
        new = np.flatnonzero(np.abs(part) * scale[start : start + size, None] > cutoff)
        places, values = np.r_[places, start * n_tags + new], np.r_[values, part.ravel()[new]]
        if len(places) > n:
            sizes = np.abs(values) * scale[places // n_tags]
            best = np.argpartition(-sizes, n)[:n]
            places, values, cutoff = places[best], values[best], sizes[best].min()
    at = [part.astype(np.int32) for part in np.divmod(places, n_tags)]
    return sp.csr_array((values, at), shape=weights.shape)
