"""The third view of a document: the dense vector that a user's transformer makes of its text."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils import check_array, get_tags

from marginbook.online.estimators import Growing, MultiViewPA
from marginbook.online.self_training import column_scales

_WHILE_GUESSING = 2 / 3  # the encoder's scale in self-training, where the rare terms must be heard


def is_ready(encoder: Any) -> bool:
    """Whether this encoder learns nothing from documents, so that its vectors serve every fold."""
    if encoder is None or isinstance(encoder, FrozenEstimator):
        return True
    return hasattr(encoder, "__sklearn_tags__") and not get_tags(encoder).requires_fit


class Encoding(NamedTuple):
    """An encoder as it was `given`, its `fitted` copy, and the mean of the `n` vectors learned."""

    given: Any = None
    fitted: Any = None
    centre: np.ndarray = np.empty(0)
    n: int = 0

    @classmethod
    def of(cls, encoder: Any, documents: list[str] | None = None) -> "Encoding":
        """Fit a copy of the encoder on these documents. With none, it must need no fitting."""
        if encoder is None:
            return cls()
        if not (hasattr(encoder, "fit") and hasattr(encoder, "transform")):
            raise ValueError(
                f"encoder must be a scikit-learn transformer or None, not {encoder!r}. "
                "For a function from strings to rows, give FunctionTransformer(function)"
            )
        fitted = clone(encoder, safe=False)
        if not is_ready(encoder):
            if documents is None:
                raise ValueError(
                    "this encoder must be fitted on the training documents, so give fit strings "
                    "and not counts. If it is fitted already, wrap it in FrozenEstimator"
                )
            fitted.fit(documents)
        return cls(encoder, fitted)

    def vectors(self, documents: list[str]) -> sp.csr_matrix:
        """The encoder's checked rows, in single precision. A blank document's is all zeros."""
        rows = self.fitted.transform(documents)
        if sp.issparse(rows) or np.ndim(rows) != 2 or len(rows) != len(documents):
            found = "a sparse matrix" if sp.issparse(rows) else f"the shape {np.shape(rows)}"
            raise ValueError(
                f"the encoder must give one dense row for each of {len(documents)} documents, "
                f"and it gave {found}"
            )
        rows = check_array(rows, dtype=np.float32, input_name="from the encoder")
        return sp.csr_matrix(rows * np.c_[[bool(text.strip()) for text in documents]], dtype=float)

    def after(self, vectors: sp.csr_matrix) -> "Encoding":
        """The encoding whose centre has taken in those of these vectors that are not all zeros."""
        centre = self.centre if len(self.centre) else np.zeros(vectors.shape[1])
        n_new = int(np.count_nonzero(vectors.getnnz(axis=1)))
        shift = (np.ravel(vectors.sum(axis=0)) - n_new * centre) / max(self.n + n_new, 1)
        return self._replace(centre=centre + shift, n=self.n + n_new)

    def view(self, vectors: sp.csr_matrix) -> sp.csr_matrix:
        """The vectors less their centre, at unit length. One of all zeros stays absent."""
        rows = (vectors.toarray() - self.centre) * np.c_[vectors.getnnz(axis=1) > 0]
        return sp.csr_matrix(rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-300))


class EncodedPA(Growing, MultiViewPA):
    """The learner of a `MathTopicClassifier` with an encoder, whose view is the last of three."""

    def _column_scales(self, X: Any, eta: np.ndarray, bounds: np.ndarray) -> np.ndarray:
        """Scale the terms as usual. The encoder's columns, which fill every row, get one factor."""
        n_terms = bounds[-2]
        of_terms = column_scales(X[:, :n_terms], eta[:n_terms])
        return np.r_[of_terms, np.full(len(eta) - n_terms, _WHILE_GUESSING)]
