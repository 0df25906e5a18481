"""What M3MDC and its search share: checked input, a fit that rolls back, and the vote."""

from functools import cache
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data
from threadpoolctl import ThreadpoolController

from marginbook.mdc.labels import Labels
from marginbook.mdc.metrics import _score, hamming_score
from marginbook.mdc.pairs import vote
from marginbook.migrations import Upgradable
from marginbook.validation import check_sparse, restored_on_failure

MAX_WEIGHTS = 50_000_000
MAX_LANDMARKS = 10_000
MAX_COORDINATES = 250_000_000
MAX_VALUE = 1e50

_thread_pools = cache(ThreadpoolController)


def check_size(m: int, n: int, d: int, n_components: int | None) -> None:
    """Refuse m pairs on n × d rows that would not fit. Only a kernel has `n_components`."""
    width = d if n_components is None else min(n, n_components)
    if max(m, 1) * width > MAX_WEIGHTS:
        raise ValueError(
            f"{m:,} pairs of classes with {width:,} features each pass the limit of "
            f"{MAX_WEIGHTS:,} weights"
        )
    if n_components is not None and (width > MAX_LANDMARKS or n * width > MAX_COORDINATES):
        raise ValueError(
            f"{width:,} components for {n:,} rows is too many: the limits are "
            f"{MAX_LANDMARKS:,} components and {MAX_COORDINATES:,} numbers. Lower n_components"
        )


class PairClassifier(Upgradable, ClassifierMixin, BaseEstimator):
    """Predicts in each dimension by a vote among the `margins` of its pairs of classes."""

    _labels: Labels

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from X, dense or sparse, and labels y of shape (n, q) or (n,) and of any type.

        A row's weight multiplies its hinge losses: 0 leaves it out, and 2 counts it twice. A
        missing label (NaN, None or ``pd.NA``) leaves the row out of that dimension's pairs alone.
        A fit that fails or is interrupted leaves the model as it was.
        """
        self._check_parameters()
        # Threads slow the many small products down, and would change the last digits.
        with restored_on_failure(self), _thread_pools().limit(limits=1, user_api="blas"):
            self._fit(X, y, sample_weight)
        return self

    def margins(self, X: Any) -> np.ndarray:
        raise NotImplementedError

    def predict(self, X: Any) -> np.ndarray:
        """The predicted labels, as an array with the columns of y."""
        margins = self.margins(X)
        return self._labels.decode(vote(self._labels, margins))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The Hamming score: the mean share of a row's known labels that are predicted rightly."""
        return _score(hamming_score, self, X, y, sample_weight=sample_weight)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.target_tags.multi_output = tags.classifier_tags.multi_label = True
        return tags

    def _check(self, X: Any, reset: bool) -> Any:
        check_sparse(X)
        X = validate_data(self, X, reset=reset, accept_sparse="csr", dtype=np.float64)
        if sparse.issparse(X) and not X.has_canonical_format:
            X = X.copy()
            X.sum_duplicates()
        values = X.data if sparse.issparse(X) else X
        if max(values.max(initial=0), -values.min(initial=0)) > MAX_VALUE:
            raise ValueError(f"X has a value beyond ±{MAX_VALUE}: scale its columns")
        return X

    def _check_parameters(self) -> None:
        raise NotImplementedError

    def _fit(self, X: Any, y: Any, sample_weight: Any) -> None:
        raise NotImplementedError
