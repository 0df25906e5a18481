"""M3MDC's penalty Ω, with C at its optimum or held fixed. W is (m, d) here: a row for each pair.

Each form has its value, its Fenchel conjugate Ω*(V) = max ⟨V, W⟩ − Ω(W), and ``shrink(P, sigma)``,
the W that minimises Ω(W) + σ/2 ‖W‖² − ⟨P, W⟩.
"""

import numpy as np


def _spectrum(W: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The left singular vectors and the singular values, largest first. W should be wide."""
    basis = np.linalg.eigh(W @ W.T)[1][:, ::-1].copy()  # many times quicker than an SVD
    rotated = basis.T @ W  # roots of the eigenvalues would lose half the digits of small values
    return basis, np.sqrt(np.einsum("ij,ij->i", rotated, rotated))


def _singular_values(W: np.ndarray) -> np.ndarray:
    return _spectrum(W.T if len(W) > W.shape[1] else W)[1]


def covariance(W: np.ndarray) -> np.ndarray:
    """The C step: the root of the pairs' Gram matrix, scaled to trace 1. I/m if W is zero."""
    if not W.any():
        return np.eye(len(W)) / max(len(W), 1)
    basis, values = np.linalg.svd(W, full_matrices=False)[:2]
    root = basis * np.sqrt(values / values.sum())
    return root @ root.T


class Nuclear:
    """λ₁/2 ‖W‖²_F + λ₂/2 ‖W‖²_*, the penalty with C at its optimum. ‖W‖_* is the nuclear norm."""

    def __init__(self, lambda1: float, lambda2: float) -> None:
        self.lambda1, self.lambda2 = lambda1, lambda2

    def value(self, W: np.ndarray) -> float:
        values = _singular_values(W)
        return (self.lambda1 * values @ values + self.lambda2 * values.sum() ** 2) / 2

    def conjugate(self, V: np.ndarray) -> float:
        values = _singular_values(V)
        cut = self._threshold(values, self.lambda1)
        excess = np.maximum(values - cut, 0)
        return (excess @ excess / self.lambda1 + (cut**2 / self.lambda2 if cut else 0)) / 2

    def shrink(self, P: np.ndarray, sigma: float) -> np.ndarray:
        if not self.lambda2:
            return P / (self.lambda1 + sigma)
        if len(P) > P.shape[1]:
            return self.shrink(P.T, sigma).T
        basis, values = _spectrum(P)
        ridge = self.lambda1 + sigma
        kept = np.maximum(values - self._threshold(values, ridge), 0) / ridge
        return (basis * (kept / np.maximum(values, 1e-300))) @ (basis.T @ P)

    def gains(self, G: np.ndarray) -> np.ndarray:
        """The M for which ``shrink(V, 0)`` is M V, given only the Gram matrix G = V Vᵀ."""
        if not self.lambda2:
            return np.eye(len(G)) / self.lambda1
        squares, basis = np.linalg.eigh(G)
        values, basis = np.sqrt(squares[::-1].clip(1e-200)), basis[:, ::-1]
        shares = np.maximum(1 - self._threshold(values, self.lambda1) / values, 0)
        return (basis * shares) @ basis.T / self.lambda1

    def admit(self, W: np.ndarray) -> np.ndarray:
        """The nearest matrix whose penalty is finite."""
        return W

    def _threshold(self, values: np.ndarray, ridge: float) -> float:
        """The t with t = λ₂ Σ max(s − t, 0) / ridge, by which each singular value s shrinks."""
        counts = np.arange(1, len(values) + 1)
        return (self.lambda2 * values.cumsum() / (ridge + self.lambda2 * counts)).max()


class Quadratic:
    """½ tr(Wᵀ M⁻¹ W) for a fixed C, with M = (λ₁C + λ₂I)⁻¹C. The poster swaps these lambdas."""

    def __init__(self, lambda1: float, lambda2: float, C: np.ndarray) -> None:
        self.lambda1, self.lambda2 = lambda1, lambda2
        values, basis = np.linalg.eigh(C if lambda2 else np.eye(len(C)))
        kept = values > 1e-12  # outside the range of C the penalty is infinite
        self.basis, values = basis[:, kept], values[kept, None]
        self.gains = values / (lambda1 * values + lambda2)  # the eigenvalues of M

    def value(self, W: np.ndarray) -> float:
        return np.sum((self.basis.T @ W) ** 2 / self.gains) / 2

    def conjugate(self, V: np.ndarray) -> float:
        return np.sum((self.basis.T @ V) ** 2 * self.gains) / 2

    def shrink(self, P: np.ndarray, sigma: float) -> np.ndarray:
        return self.basis @ (self.basis.T @ P * (self.gains / (1 + sigma * self.gains)))

    def admit(self, W: np.ndarray) -> np.ndarray:
        """The nearest matrix whose penalty is finite."""
        return self.basis @ (self.basis.T @ W)


Penalty = Nuclear | Quadratic
