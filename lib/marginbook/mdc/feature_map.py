"""Kernels, and explicit features for them, so that the linear solvers and the C step apply."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import laplacian_kernel, polynomial_kernel, rbf_kernel
from sklearn.utils.extmath import row_norms
from sklearn.utils.sparsefuncs import mean_variance_axis

from marginbook.mdc.matrices import dense, narrow_indices
from marginbook.mdc.scaling import Scaling
from marginbook.migrations import Upgradable
from marginbook.validation import WARNINGS_LOCK

KERNELS = "linear", "rbf", "laplacian", "poly"


def kernel_function(
    X: Any, kernel: Any, gamma: Any, degree: int = 3, coef0: float = 1, weights: Any = None
) -> Callable:
    """The function k(A, B) of a non-linear kernel. X and its `weights` set ``gamma="scale"``."""
    if callable(kernel):
        return kernel
    gamma = scale_gamma(X, kernel, weights) if gamma == "scale" else gamma
    if kernel == "poly":
        return partial(_locked, polynomial_kernel, gamma=gamma, degree=degree, coef0=coef0)
    return partial(_locked, _rbf if kernel == "rbf" else _laplacian, gamma=gamma)


def _locked(kernel: Callable, A: Any, B: Any, **parameters: Any) -> np.ndarray:
    """Call a kernel that is built on scikit-learn's, and so on its checks of arrays."""
    with WARNINGS_LOCK:
        return kernel(A, B, **parameters)


def scale_gamma(X: Any, kernel: str, weights: Any = None) -> float:
    """The γ of ``gamma="scale"``.

    It is 1 over the mean of ‖x − x̄‖² for "rbf", of ‖x − x̄‖₁ for "laplacian", of ‖x‖² for "poly".
    """
    if kernel == "poly":
        size = np.average(row_norms(X, squared=True), weights=weights)
    elif not sparse.issparse(X):
        centred = X - X[0]  # exactly 0 in a constant column, however large
        centred -= np.average(centred, axis=0, weights=weights)
        sizes = row_norms(centred, squared=True) if kernel == "rbf" else abs(centred).sum(axis=1)
        size = np.average(sizes, weights=weights)
    else:
        mean, variance = mean_variance_axis(X, axis=0, weights=weights)
        size = variance.sum()
        if kernel == "laplacian":  # a row of zeros is ‖x̄‖₁ away, and each entry changes that
            change = X.copy()
            change.data = abs(X.data - mean[X.indices]) - abs(mean[X.indices])
            size = abs(mean).sum() + np.average(np.ravel(change.sum(axis=1)), weights=weights)
    return float(1 / size) if size > 1e-100 else 1.0


def _laplacian(A: Any, B: Any, gamma: float) -> np.ndarray:
    """The Laplacian kernel."""
    if sparse.issparse(A) or sparse.issparse(B):
        A, B = narrow_indices(A), narrow_indices(B)
    return laplacian_kernel(A, B, gamma=gamma)


def _rbf(A: Any, B: Any, gamma: float) -> np.ndarray:
    """The RBF kernel, accurate also in unscaled columns far from 0, as saved models may have.

    scikit-learn gets distances from inner products, which lose their digits in such columns. There
    the distances come from differences instead.
    """
    sizes = np.maximum(*(np.ravel(dense(abs(rows).max(axis=0))) for rows in (A, B)))
    if not (far := sizes > 100 / gamma**0.5).any():
        return rbf_kernel(A, B, gamma=gamma)
    K = np.exp(-gamma * cdist(dense(A[:, far]), dense(B[:, far]), "sqeuclidean"))
    return K if far.all() else K * rbf_kernel(A[:, ~far], B[:, ~far], gamma=gamma)


class FeatureMap(Upgradable):
    """φ(x) = L⁻¹ k(landmarks, x), where L Lᵀ is the landmarks' kernel matrix.

    These are coordinates in an orthonormal basis of the landmarks' span. With every training row
    as a landmark nothing is lost; with a random subset, this is Nyström's approximation. Rows
    go through the `scaling`, if there is one, before the kernel sees them.
    """

    def __init__(
        self, X: Any, kernel: Callable, limit: int, rng: Any, scaling: Scaling | None = None
    ) -> None:
        self.kernel, self.scaling = kernel, scaling
        rows = X[np.sort(rng.permutation(X.shape[0])[:limit])]
        rows = scaling(rows) if scaling else rows
        K = self._matrix(rows, rows)
        # Scale the diagonal to about 1, by powers of 2, or one outlier would set the tolerance.
        sizes = np.ldexp(1.0, np.frexp(1.5 * np.abs(K.diagonal()))[1] // 2)
        K = K / sizes / sizes[:, None]
        scale = np.abs(K).max()
        # Pivoting leaves out the rows that the others already span.
        factor, order, rank, _ = linalg.lapack.dpstrf(K, tol=1e-12 * scale, lower=True)
        order, L = order - 1, np.tril(factor)[:, :rank]
        unexplained = K[np.ix_(order[rank:], order[rank:])] - L[rank:] @ L[rank:].T
        if max(np.abs(K - K.T).max(), np.abs(unexplained).max(initial=0)) > 1e-4 * scale:
            raise ValueError("the kernel is not symmetric and positive semi-definite on these rows")
        self.landmarks = rows[order[: max(rank, 1)]]
        self.root = L[:rank] * sizes[order[:rank], None] if rank else np.eye(1)

    def __call__(self, X: Any) -> np.ndarray:
        """φ(x) for each row of X."""
        features = np.empty((X.shape[0], len(self.root)))
        for first in range(0, len(features), 2048):
            rows = X[first : first + 2048]
            K = self._matrix(self.scaling(rows) if self.scaling else rows, self.landmarks)
            features[first : first + 2048] = linalg.solve_triangular(self.root, K.T, lower=True).T
        return features

    def _matrix(self, A: Any, B: Any) -> np.ndarray:
        """The dense kernel matrix of A and B, checked for its shape and range."""
        with np.errstate(over="ignore"):
            K = self.kernel(A, B)
        K = np.asarray(dense(K), dtype=np.float64)
        if K.shape != (A.shape[0], B.shape[0]):
            raise ValueError(
                f"kernel(A, B) must give a matrix of shape {(A.shape[0], B.shape[0])}, with an "
                f"entry for each row of A and each row of B, but it gave shape {K.shape}"
            )
        if not np.abs(K).max() < 1e100:
            raise ValueError("the kernel gave NaN, infinity or a value over 1e100: scale X")
        return K
