"""Each pair's Newton system, (Σ weight · a aᵀ + σI) move = rhs, where a = (x, 1) and b has no σ.

``solve`` gives the move, and each entry's dual, weight · ⟨a, move⟩. Large columns are factorised by
QR and never squared, so that 1 still counts beside 999999999.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.linalg import blas, lapack
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from marginbook.mdc.matrices import MAX_NUMBERS, dense, large_columns
from marginbook.mdc.pairs import Pairs

UNSCALED = 30  # a column with a value beyond this is not scaled: ages, say, or years
_FEW = 50  # columns, whose QR costs next to nothing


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

    def solve(self, rhs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The move, and B @ move. That comes from Q, since collinear columns would cancel in it."""
        white = np.zeros((len(self.Q[0]), 1))
        white[: self.root.shape[1], 0] = half = rhs @ self.root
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

    def move(self, rhs: np.ndarray) -> np.ndarray:
        return (rhs[:, None] @ self.roots @ self.roots.mT)[:, 0]

    def solve(self, rhs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        moves, images = zip(*map(_Factors.solve, self._factors(), rhs), strict=True)
        return np.array(moves), self.scales * np.concatenate(images)

    def _factors(self) -> Iterator[_Factors]:
        for part in self.pairs.slices:
            yield _Factors(self.A[self.pairs.rows[part]] * self.scales[part, None], self.sigma)


class _Wide:
    """Woodbury's identity trades the small columns, S, for G = 1 / weights + SSᵀ / σ.

    The large columns and the intercept, A, are left in a small system whose rows G has whitened.
    """

    sigma: float

    def __init__(self, X: Any, pairs: Pairs) -> None:
        large = large_columns(X, UNSCALED)  # squared, even these cost digits
        large = large if large.sum() <= _FEW else large_columns(X)
        self.small, self.large = np.flatnonzero(~large), np.r_[np.flatnonzero(large), -1]
        self.S, self.pairs = X[:, self.small], pairs
        self.A = np.column_stack([dense(X[:, large]), np.ones(pairs.n)])
        self.duals, self.shift = np.zeros(len(pairs.rows)), np.zeros((pairs.m, len(self.large)))

    def move(self, rhs: np.ndarray) -> np.ndarray:
        return self.solve(rhs)[0]

    def solve(self, rhs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        move, pairs, free = np.empty_like(rhs), self.pairs, rhs[:, self.small] / self.sigma
        self._settle(free, rhs[:, self.large])
        move[:, self.small] = free - pairs.combine(self.S, self.duals * pairs.signs) / self.sigma
        move[:, self.large] = self.shift
        return move, self.duals

    def _settle(self, free: np.ndarray, rhs: np.ndarray) -> None:
        """Solve G duals = S free + A shift, with Aᵀ duals + σ shift = rhs."""
        raise NotImplementedError


class ByRows(_Wide):
    """For many features and few rows: G has a Cholesky factor."""

    def __init__(self, X: Any, pairs: Pairs) -> None:
        super().__init__(X, pairs)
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

    def _settle(self, free: np.ndarray, rhs: np.ndarray) -> None:
        scores = self.pairs.scores(self.S, free)
        for i, (part, L, B, factors) in enumerate(self.factors):
            white = blas.dtrsv(L, scores[part], lower=True)
            self.shift[i], image = factors.solve(rhs[i] - white @ B)
            self.duals[part] = blas.dtrsv(L, white + image, lower=True, trans=True)


class ByProducts(_Wide):
    """For many of both: conjugate gradients from the last answer, guided by G's diagonal.

    They stop early, but every iterate balances the equations of the large columns exactly.
    """

    def factorise(self, weights: np.ndarray, sigma: float) -> None:
        pairs, self.weights, self.sigma = self.pairs, weights, sigma
        self.scales = (1 / weights + row_norms(self.S, squared=True)[pairs.rows] / sigma) ** -0.5
        blocks = (self.A[pairs.rows[part]] * self.scales[part, None] for part in pairs.slices)
        self.factors = [_Factors(B, sigma) for B in blocks]
        self.duals, self.shift = np.zeros_like(self.duals), np.zeros_like(self.shift)

    def _settle(self, free: np.ndarray, rhs: np.ndarray) -> None:
        pairs = self.pairs
        self.duals, self.shift = self._balanced(self.duals, self.shift, rhs)
        miss, size = self._miss(self.duals, self.shift, free), np.full(pairs.m, np.inf)
        duals, shift = 0 * self.duals, 0 * self.shift  # the direction
        for _ in range(10):
            guess, nudge = self._balanced(miss * self.scales**2, 0 * shift, 0 * rhs)
            last, size = size, pairs.sums((guess / self.scales) ** 2) + 1e-300
            size += self.sigma * row_norms(nudge[:, :-1], squared=True)
            duals = guess + (size / last).repeat(pairs.sizes) * duals
            shift = nudge + (size / last)[:, None] * shift
            change = self._miss(duals, shift, 0)
            length = size / np.maximum(-pairs.sums(duals * change), 1e-3 * size)
            self.duals += length.repeat(pairs.sizes) * duals
            self.shift += length[:, None] * shift
            miss += length.repeat(pairs.sizes) * change

    def _miss(self, duals: np.ndarray, shift: np.ndarray, free: Any) -> np.ndarray:
        """S free + A shift − G duals."""
        pairs = self.pairs
        move = free - pairs.combine(self.S, duals * pairs.signs) / self.sigma
        return pairs.scores(self.S, move) + pairs.scores(self.A, shift) - duals / self.weights

    def _balanced(
        self, duals: np.ndarray, shift: np.ndarray, rhs: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The nearest duals and shift with Aᵀ duals + σ shift = rhs."""
        rhs = rhs - self.pairs.combine(self.A, duals * self.pairs.signs)
        rhs[:, :-1] -= self.sigma * shift[:, :-1]
        shifts, images = zip(*map(_Factors.solve, self.factors, rhs), strict=True)
        return duals + self.scales * np.concatenate(images), shift + np.array(shifts)


System = ByColumns | ByRows | ByProducts


def cheapest_form(X: Any, pairs: Pairs, n_large: int) -> type[System] | None:
    """The quickest of the forms that fit in memory, if any does."""
    (n, d), sizes = X.shape, pairs.sizes.astype(float)
    work: dict[Any, float] = {}
    if pairs.m * d * d + sparse.issparse(X) * n * d <= MAX_NUMBERS:
        work[ByColumns] = 20 * d * d * (sizes + d).sum()
    if d > n_large + _FEW and (sizes + n_large).sum() * n_large <= MAX_NUMBERS:
        work[ByProducts] = 1e5 * pairs.m * (X.size + d + 1e4) if sparse.issparse(X) else np.inf
        if sizes @ sizes <= MAX_NUMBERS:
            work[ByRows] = ((sizes + 3 * n_large) ** 3 + 300 * sizes**2 + 1e7).sum()
    return min(work, key=work.__getitem__, default=None)
