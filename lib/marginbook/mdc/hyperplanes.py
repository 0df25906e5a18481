"""The baselines' default classifier where the rows are too many for a kernel matrix."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.svm import SVC

from marginbook.mdc.m3mdc import M3MDC
from marginbook.mdc.pairs import MAX_PAIRS

MAX_COEFFICIENTS = 10_000_000  # past this, support vectors are kept instead
ROWS_PER_PAIR = 20  # libsvm's time goes as rows², and ADMM's as rows × pairs. They meet near here.


class Hyperplanes(NamedTuple):
    """A hyperplane for each pair of classes a < b, in order. Its positive side is a's."""

    coef: np.ndarray
    intercept: np.ndarray
    n_classes: int

    def predict(self, X: Any) -> np.ndarray:
        """The class with most votes, or the first such, as in libsvm."""
        votes = np.zeros((X.shape[0], self.n_classes), int)
        plus = np.triu_indices(self.n_classes, 1)[0]
        for a in range(self.n_classes - 1):
            wins = X @ self.coef[plus == a].T + self.intercept[plus == a] > 0
            votes[:, a] += wins.sum(axis=1)
            votes[:, a + 1 :] += ~wins
        return votes.argmax(axis=1)


def fit_hyperplanes(X: Any, y: np.ndarray) -> Any:
    """The one-vs-one linear SVM of cost 1, by the quicker solver. The classes are 0, 1, 2…"""
    (n, d), k = X.shape, int(y.max()) + 1
    m = k * (k - 1) // 2
    is_compact = m * d <= MAX_COEFFICIENTS
    if is_compact and m <= min(n / ROWS_PER_PAIR, MAX_PAIRS):
        model = M3MDC(lambda1=1, lambda2=0, scale=False).fit(X, y)
    else:
        model = SVC(kernel="linear").fit(X, y)
        if sparse.issparse(X) or not is_compact:
            return model
    return Hyperplanes(model.coef_, model.intercept_, k)
