"""The base classes of the multi-dimensional classifiers, and the limits of a fit."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted, validate_data
from threadpoolctl import ThreadpoolController

from marginbook.mdc.decoding import ClassVectors, decode
from marginbook.mdc.labels import Labels, encode_labels
from marginbook.mdc.metrics import SCORERS
from marginbook.migrations import Upgradable
from marginbook.validation import WARNINGS_LOCK, check_sparse, check_weights, restored_on_failure

MAX_WEIGHTS = 50_000_000
MAX_LANDMARKS = 10_000
MAX_COORDINATES = 250_000_000
MAX_VALUE = 1e50

_thread_pools = cache(ThreadpoolController)
_lock = threading.Lock()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Limit BLAS to one thread within the block.

    The limit may be the whole process's. A block that finds it in force leaves it alone: were it
    to save and restore that setting, it could bring back another thread's limit after its end.
    """
    blas, undo = _thread_pools().select(user_api="blas"), ExitStack()
    try:
        with _lock:
            if any(pool["num_threads"] != 1 for pool in blas.info()):
                undo.enter_context(blas.limit(limits=1))
        yield
    finally:
        with _lock:
            undo.close()


def check_size(m: int, n: int, d: int, n_components: int | None) -> None:
    """Refuse a fit of m pairs on an n × d matrix that is too large for memory.

    `n_components` is None for the linear kernel.
    """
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


class MultiDimensionalClassifier(Upgradable, ClassifierMixin, BaseEstimator):
    """A classifier with a label in each of several dimensions: its input checks and its score."""

    _labels: Labels

    @property
    def classes_(self) -> np.ndarray | list[np.ndarray]:
        """Each dimension's sorted classes: a list of arrays, or one array for one dimension."""
        classes = self._labels.classes
        return classes[0] if len(classes) == 1 else classes

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The Hamming score: the mean share of a row's known labels that are predicted rightly.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix of shape (n, d)
            The rows, as numbers. For words and gaps, put `table_encoder` first.
        y : array or DataFrame of shape (n, q) or (n,)
            A label of any type for each row and dimension.
        sample_weight : array of shape (n,), default=None
            Each row's weight, 0 or more: a row with more counts for more. None is 1 for every row.
        """
        return SCORERS["hamming_score"](self, X, y, sample_weight=sample_weight)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.target_tags.multi_output = tags.classifier_tags.multi_label = True
        return tags

    def _check(self, X: Any, reset: bool) -> Any:
        """X as an array or a canonical CSR matrix of floats. `reset` is True in a fit."""
        if not reset:
            check_is_fitted(self)
        check_sparse(X)
        finite: Any = "allow-nan" if get_tags(self).input_tags.allow_nan else True
        form = {"accept_sparse": "csr", "dtype": np.float64, "ensure_all_finite": finite}
        with WARNINGS_LOCK:
            X = validate_data(self, X, reset=reset, **form)
        if sparse.issparse(X) and not X.has_canonical_format:
            X = X.copy()
            X.sum_duplicates()
        values = X.data if sparse.issparse(X) else X
        if max(values.max(initial=0), -values.min(initial=0)) > MAX_VALUE:
            raise ValueError(f"X has a value beyond ±{MAX_VALUE}: scale its columns")
        return X


class PairClassifier(MultiDimensionalClassifier):
    """Predicts by decoding the `margins` of each dimension's pairs of classes."""

    decoding: str
    _vectors: ClassVectors | None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from X, dense or sparse, and labels y of shape (n, q) or (n,) and of any type.

        A row's weight multiplies its hinge losses: 0 leaves it out, and 2 counts it twice. A
        missing label (NaN, None or ``pd.NA``) leaves the row out of that dimension's pairs alone.
        A fit that fails or is interrupted leaves the model as it was.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix of shape (n, d)
            The rows, as numbers. For words and gaps, put `table_encoder` first.
        y : array or DataFrame of shape (n, q) or (n,)
            A label of any type for each row and dimension.
        sample_weight : array of shape (n,), default=None
            Each row's weight, 0 or more: a row with more counts for more. None is 1 for every row.
        """
        self._check_parameters()
        # Threads slow the many small products down, and would change the last digits.
        with restored_on_failure(self), one_blas_thread():
            X = self._check(X, reset=True)
            labels, codes = encode_labels(y, X.shape[0], missing=True)
            self._fit(X, labels, codes, check_weights(sample_weight, len(codes)))
        return self

    def margins(self, X: Any) -> np.ndarray:
        raise NotImplementedError

    def predict(self, X: Any) -> np.ndarray:
        """The predicted labels, as an array with the columns of y.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix of shape (n, d)
            The rows, as numbers. For words and gaps, put `table_encoder` first.
        """
        return decode(self.margins(X), self._labels, self._vectors, self.decoding)

    def _check_parameters(self) -> None:
        raise NotImplementedError

    def _fit(self, X: Any, labels: Labels, codes: np.ndarray, row_weights: np.ndarray) -> None:
        """Learn from checked input, and set `_labels` and `_vectors` by the labels with weight."""
        raise NotImplementedError
