"""A kernel's space, given coordinates, so that the linear solvers and the C step work in it."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import linalg, sparse
from sklearn.metrics.pairwise import polynomial_kernel, rbf_kernel
from sklearn.utils.extmath import row_norms

MAX_LANDMARKS = 10_000
MAX_COORDINATES = 250_000_000


def kernel_function(X: Any, kernel: Any, gamma: Any, degree: int, coef0: float) -> Callable:
    """k(A, B). A gamma of "scale" is 1 / mean ‖x − x̄‖² for rbf, and 1 / mean ‖x‖² for poly."""
    if callable(kernel):
        return kernel
    if gamma == "scale":
        size = row_norms(X, squared=True).mean()
        if kernel == "rbf":
            mean = np.asarray(X.mean(axis=0)).ravel()
            size = size - mean @ mean if sparse.issparse(X) else X.var(axis=0).sum()
        gamma = 1 / size if size > 1e-100 else 1.0
    if kernel == "poly":
        return partial(polynomial_kernel, gamma=gamma, degree=degree, coef0=coef0)
    # Distances come from inner products, which lose their digits far from the origin.
    return partial(_rbf, gamma=gamma, origin=None if sparse.issparse(X) else X.mean(axis=0))


def _rbf(A: Any, B: Any, gamma: float, origin: np.ndarray | None) -> np.ndarray:
    if origin is not None:
        A, B = np.asarray(A - origin), np.asarray(B - origin)
    return rbf_kernel(A, B, gamma=gamma)


class FeatureMap:
    """φ(x) = L⁻¹ k(landmarks, x), where L Lᵀ is the landmarks' kernel matrix.

    These are coordinates in an orthonormal basis of the landmarks' span. With every training row
    as a landmark nothing is lost; with a random subset, this is Nyström's approximation.
    """

    def __init__(self, X: Any, kernel: Callable, limit: int, rng: np.random.RandomState) -> None:
        n, size = X.shape[0], min(X.shape[0], limit)
        if size > MAX_LANDMARKS or n * size > MAX_COORDINATES:
            raise ValueError(
                f"{size:,} components for {n:,} rows is too many: the limits are "
                f"{MAX_LANDMARKS:,} components and {MAX_COORDINATES:,} numbers. Lower n_components"
            )
        self.kernel = kernel
        rows = X[np.sort(rng.permutation(n)[:size])]
        K = self._matrix(rows, rows)
        scale = np.abs(K).max()
        # Pivoting leaves out the rows that the others already span.
        factor, order, rank, _ = linalg.lapack.dpstrf(K, tol=1e-12 * scale, lower=True)
        order, L = order - 1, np.tril(factor)[:, :rank]
        unexplained = K[np.ix_(order[rank:], order[rank:])] - L[rank:] @ L[rank:].T
        if max(np.abs(K - K.T).max(), np.abs(unexplained).max(initial=0)) > 1e-4 * scale:
            raise ValueError("the kernel is not symmetric and positive semi-definite on these rows")
        self.landmarks, self.root = rows[order[: max(rank, 1)]], L[:rank] if rank else np.eye(1)

    def __call__(self, X: Any) -> np.ndarray:
        features = np.empty((X.shape[0], len(self.root)))
        for first in range(0, len(features), 2048):
            K = self._matrix(X[first : first + 2048], self.landmarks)
            features[first : first + 2048] = linalg.solve_triangular(self.root, K.T, lower=True).T
        return features

    def _matrix(self, A: Any, B: Any) -> np.ndarray:
        with np.errstate(over="ignore"):
            K = self.kernel(A, B)
        K = np.asarray(K.toarray() if sparse.issparse(K) else K, dtype=np.float64)
        if K.shape != (A.shape[0], B.shape[0]):
            raise ValueError(
                f"kernel(A, B) must give a matrix of shape {(A.shape[0], B.shape[0])}, with an "
                f"entry for each row of A and each row of B, but it gave shape {K.shape}"
            )
        if not np.abs(K).max() < 1e100:
            raise ValueError("the kernel gave NaN, infinity or a value over 1e100: scale X")
        return K
