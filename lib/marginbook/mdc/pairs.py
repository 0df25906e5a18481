"""One-vs-one coding of each dimension."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np
from sklearn.utils import check_array

from marginbook.mdc.labels import Labels, encode_labels
from marginbook.mdc.matrices import Array, loop
from marginbook.validation import check_sparse

MAX_PAIRS = 5_000  # C is m × m
MAX_MARGINS = 20_000_000  # the solvers keep about ten numbers for each
_BLOCK = 4_000_000  # the most (pair, row) scores held at once


def class_pairs(labels: Labels) -> list[tuple[int, int, int]]:
    """Each pair as (dimension, code of its +1 class, code of its −1 class)."""
    sizes = [len(classes) for classes in labels.classes]
    if (m := sum(k * (k - 1) // 2 for k in sizes)) > MAX_PAIRS:
        raise ValueError(
            f"y makes {m:,} pairs of classes, and the limit is {MAX_PAIRS:,}. Its largest "
            f"dimension, {labels.names[np.argmax(sizes)]!r}, has {max(sizes):,} classes: "
            "is that a column of ids or of measurements?"
        )
    return [(j, *pair) for j, k in enumerate(sizes) for pair in combinations(range(k), 2)]


class Pairs:
    """The m binary problems, one for each pair of classes in a dimension.

    An *entry* is one row in one pair, and so one hinge and one α. Arrays over the entries hold pair
    after pair. `weights` has the weight of each label, laid out like `codes`.

    Attributes
    ----------
    rows, signs : ndarray
        Each entry's row of X, and its label of ±1.
    costs, signed_costs : ndarray
        The factor of each entry's hinge, which is the upper bound of its α, and that times its
        sign. If all weights are 1, `costs` is the number 1.
    slices, bounds
        Pair i has the entries ``slices[i]``, from ``bounds[i]`` to ``bounds[i + 1]``.
    sizes, totals : ndarray
        Each pair's number of entries, and the sum of their costs.
    """

    def __init__(self, labels: Labels, codes: np.ndarray, weights: Any = 1) -> None:
        pairs = class_pairs(labels)
        self.n, self.m = len(codes), len(pairs)
        columns, end = np.ascontiguousarray(codes.T), 0
        rivals = [len(classes) - 1 for classes in labels.classes]
        if (total := int(np.count_nonzero(columns >= 0, axis=1) @ rivals)) > MAX_MARGINS:
            raise ValueError(
                f"the pairs of classes hold {total:,} rows between them, and the limit is "
                f"{MAX_MARGINS:,}: use fewer rows or fewer classes"
            )
        self.rows, self.signs = np.empty(total, np.intp), np.empty(total)
        self.slices: list[slice] = []
        for j, plus, minus in pairs:
            rows = np.flatnonzero((columns[j] == plus) | (columns[j] == minus))
            self.slices.append(part := slice(end, end := end + len(rows)))
            self.rows[part], self.signs[part] = rows, 2.0 * (columns[j][rows] == plus) - 1
        self.bounds = np.array([0, *(part.stop for part in self.slices)])
        self.sizes = np.diff(self.bounds)
        self.costs: Any = 1.0
        self.totals, self.signed_costs = self.sizes, self.signs
        if pairs and np.any(weights != 1):
            self.costs = weights[self.rows, np.repeat([j for j, _, _ in pairs], self.sizes)]
            self.totals, self.signed_costs = self.sums(self.costs), self.signs * self.costs
        self._height = max(_BLOCK // self.n, 1)
        self._cells = (np.arange(self.m) % self._height * self.n).repeat(self.sizes) + self.rows

    def sums(self, values: np.ndarray) -> np.ndarray:
        """For each pair, the sum of the values of its entries."""
        return np.add.reduceat(values, self.bounds[:-1])

    def room(self, alpha: np.ndarray) -> np.ndarray:
        """How far each α is from the nearer of its bounds, 0 and its cost."""
        return np.minimum(alpha, self.costs - alpha)

    def scores(self, X: Any, W: np.ndarray) -> np.ndarray:
        """⟨wᵢ, x⟩ for each entry. W has a row for each pair."""
        return np.concatenate([(W[i] @ X.T).take(self._cells[k]) for i, k in self._blocks()])

    def combine(self, X: Any, alpha: np.ndarray) -> np.ndarray:
        """Σ α y x for each pair, as an (m, d) array."""
        V = np.empty((self.m, X.shape[1]))
        for i, k in self._blocks():
            table = np.zeros((i.stop - i.start) * self.n)
            _scatter(table, self._cells[k], alpha[k], self.signs[k])
            V[i] = table.reshape(-1, self.n) @ X
        return V

    def _blocks(self) -> Iterator[tuple[slice, slice]]:
        """Runs of pairs, with their entries, that are short enough for one matrix product."""
        for first in range(0, self.m, self._height):
            last = min(first + self._height, self.m)
            yield slice(first, last), slice(self.bounds[first], self.bounds[last])


@loop
def _scatter(table: Array, cells: Array, values: Array, signs: Array) -> None:
    """Put ``values * signs`` in these cells of the table."""
    for k in range(len(cells)):
        table[cells[k]] = values[k] * signs[k]


def one_vs_one_tasks(X: Any, Y: Any) -> list[tuple[Any, np.ndarray]]:
    r"""The :math:`m = \sum_j \binom{K_j}{2}` binary data sets that M³MDC learns from.

    Parameters
    ----------
    X : array, DataFrame or sparse matrix of shape (n, d)
        The rows, as numbers. For words and gaps, put `table_encoder` first.
    Y : array or DataFrame of shape (n, q) or (n,)
        A label of any type for each row and dimension.

    Returns
    -------
    list of (X_i, y_i)
        In the order of ``M3MDC.pairs_``. A task has the rows of two classes of one dimension,
        labelled +1 for the class that sorts first and −1 for the other. A row whose label is
        missing is in none of that dimension's tasks.

    Examples
    --------
    >>> tasks = one_vs_one_tasks([[1], [2], [3]], ["a", "b", "c"])
    >>> [(X.ravel().tolist(), y.tolist()) for X, y in tasks]
    [([1.0, 2.0], [1.0, -1.0]), ([1.0, 3.0], [1.0, -1.0]), ([2.0, 3.0], [1.0, -1.0])]
    """
    check_sparse(X)
    X = check_array(X, accept_sparse="csr", dtype=np.float64)
    pairs = Pairs(*encode_labels(Y, X.shape[0], missing=True))
    return [(X[pairs.rows[part]], pairs.signs[part]) for part in pairs.slices]
