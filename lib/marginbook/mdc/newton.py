"""Each pair's Newton system, (Σ weight · a aᵀ + σI) move = force, where a = (x, 1) and b has no σ.

``solve`` gives the move, and each entry's push, weight · ⟨a, move⟩. Large columns are factorised by
QR and never squared, so that 1 still counts beside 999999999.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.linalg import blas, lapack
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from marginbook.mdc.pairs import Pairs

LARGE = 1e4  # a column with a value beyond this is too much for the steps in `hinge`
MAX_NUMBERS = 60_000_000  # the most numbers that a step's matrices may hold


def dense(X: Any) -> np.ndarray:
    return X.toarray() if sparse.issparse(X) else X


def large_columns(X: Any, limit: float = LARGE) -> np.ndarray:
    """Which columns of an array or a CSR matrix have a value beyond ±`limit`."""
    if sparse.issparse(X):
        return np.bincount(X.indices[np.abs(X.data) > limit], minlength=X.shape[1]) > 0
    return (np.abs(X) > limit).any(axis=0)


class _Factors:
    """The QR of one system, whose rows √weight · a are B. Its inverse is ``root @ root.T``.

    A column that larger ones explain but for rounding is held still: its rest is not a feature.
    """

    def __init__(self, B: np.ndarray, sigma: float) -> None:
        self.height, sizes = len(B), row_norms(B.T)
        B = np.vstack([B, np.sqrt(sigma) * np.eye(len(sizes) - 1, len(sizes))])
        order = np.r_[-1, np.argsort(-sizes[:-1])]
        self.Q, R = linalg.qr(B[:, order], mode="raw", check_finite=False)
        if (repeats := np.abs(R.diagonal()) < 1e-13 * sizes[order]).any():
            order = order[~repeats]
            self.Q, R = linalg.qr(B[:, order], mode="raw", check_finite=False)
        self.root = np.zeros((len(sizes), len(R)))
        self.root[order] = lapack.dtrtri(R)[0]

    def solve(self, force: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The move, and B @ move. That comes from Q, since collinear columns would cancel in it."""
        white = np.zeros((len(self.Q[0]), 1))
        white[: self.root.shape[1], 0] = half = force @ self.root
        return self.root @ half, lapack.dormqr("L", "N", *self.Q, white, 1)[0][: self.height, 0]


class ByColumns:
    """For few features. Only the small roots are kept, so `solve` factorises again."""

    def __init__(self, X: Any, pairs: Pairs) -> None:
        self.A, self.pairs = np.column_stack([dense(X), np.ones(pairs.n)]), pairs

    def factorise(self, weights: np.ndarray, sigma: float) -> None:
        self.scales, self.sigma = np.sqrt(weights), sigma
        self.roots = np.zeros((self.pairs.m, self.A.shape[1], self.A.shape[1]))
        for root, factors in zip(self.roots, self._factors(), strict=True):
            root[:, : factors.root.shape[1]] = factors.root

    def move(self, force: np.ndarray) -> np.ndarray:
        return (force[:, None] @ self.roots @ self.roots.mT)[:, 0]

    def solve(self, force: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        moves, images = zip(*map(_Factors.solve, self._factors(), force), strict=True)
        return np.array(moves), self.scales * np.concatenate(images)

    def _factors(self) -> Iterator[_Factors]:
        for part in self.pairs.slices:
            yield _Factors(self.A[self.pairs.rows[part]] * self.scales[part, None], self.sigma)


class ByRows:
    """For many features. Woodbury's identity trades the small columns, S, for a matrix of rows."""

    def __init__(self, X: Any, pairs: Pairs) -> None:
        large = large_columns(X, 30)  # squared, even ages or years cost digits
        large = large if large.sum() <= 50 else large_columns(X)
        self.small, self.large = np.flatnonzero(~large), np.r_[np.flatnonzero(large), -1]
        self.S, self.pairs = X[:, self.small], pairs
        self.A = np.column_stack([dense(X[:, large]), np.ones(pairs.n)])
        blocks = (self.S[pairs.rows[part]] for part in pairs.slices)
        self.grams = [safe_sparse_dot(S, S.T, dense_output=True) for S in blocks]

    def factorise(self, weights: np.ndarray, sigma: float) -> None:
        self.sigma, self.factors = sigma, []
        for gram, part in zip(self.grams, self.pairs.slices, strict=True):
            G = gram.T / sigma
            np.fill_diagonal(G, (1 + 1e-12) * G.diagonal() + 1 / weights[part])
            L = linalg.cholesky(G, lower=True, overwrite_a=True, check_finite=False)
            B = lapack.dtrtrs(L, self.A[self.pairs.rows[part]], lower=True)[0]
            self.factors.append((part, L, B, _Factors(B, sigma)))

    def move(self, force: np.ndarray) -> np.ndarray:
        return self.solve(force)[0]

    def solve(self, force: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        move, pairs = np.empty_like(force), self.pairs
        pushes = pairs.scores(self.S, force[:, self.small] / self.sigma)
        for i, (part, L, B, factors) in enumerate(self.factors):
            white = blas.dtrsv(L, pushes[part], lower=True)
            move[i, self.large], image = factors.solve(force[i, self.large] - white @ B)
            pushes[part] = blas.dtrsv(L, white + image, lower=True, trans=True)
        resisted = pairs.combine(self.S, pushes * pairs.signs)
        move[:, self.small] = (force[:, self.small] - resisted) / self.sigma
        return move, pushes


def cheaper_form(X: Any, pairs: Pairs, n_large: int) -> type[ByColumns | ByRows] | None:
    """The quicker of the two forms, among those that fit in memory. None if neither does."""
    (n, d), sizes = X.shape, pairs.sizes.astype(float)
    work: dict[Any, float] = {}
    if pairs.m * d * d + sparse.issparse(X) * n * d <= MAX_NUMBERS:
        work[ByColumns] = 20 * d * d * (sizes + d).sum()
    if n_large < d and ((sizes + n_large) ** 2).sum() <= MAX_NUMBERS:
        work[ByRows] = ((sizes + 3 * n_large) ** 3 + 300 * sizes**2 + 1e7).sum()
    return min(work, key=work.__getitem__, default=None)
