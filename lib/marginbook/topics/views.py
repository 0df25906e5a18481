"""Turn a document's prose and formulas into hashed tf-idf, for the classifier and the tagger."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import scipy.sparse as sp
from joblib import Parallel, delayed
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from marginbook import mathtext
from marginbook.mathtext.hashing import formula_hasher, hashes
from marginbook.mathtext.kinds import Kinds, check_kinds
from marginbook.migrations import Upgradable
from marginbook.topics.encoding import Encoding, is_ready
from marginbook.validation import check_choice, check_count, check_number, check_sparse

VIEWS = ("prose", "math")
WORD = re.compile(r"[^\W\d_]{2,}")
_ASCII_WORD = re.compile("[a-z][a-z]+")  # WORD for lower-case ASCII text, and faster
_COUNTED_BY = ("kinds", "n_features", "encoder")
BATCH = 1000  # documents handled at one time, which bounds the memory for temporary arrays


def with_pairs(words: list[str]) -> list[str]:
    """List the terms of the prose: its words, and then each pair of adjacent words."""
    return [*words, *map(" ".join, pairwise(words))]


def columns_of(packed: bytes, width: int) -> np.ndarray:
    """Map packed `hashes` to their columns, as scikit-learn's ``FeatureHasher`` does."""
    return np.abs(np.frombuffer(packed, np.int32).astype(np.int64)) % width


def _n_columns(width: int, kinds: Kinds) -> int:
    """The width of a matrix of counts. It encodes the kinds, since slicing and saving keep it."""
    changed = {*kinds} ^ {*mathtext.RICH_KINDS}
    return 2 * width + sum(2 ** mathtext.ALL_KINDS.index(kind) for kind in changed)


def _count(documents: list[str], kinds: Kinds, width: int) -> sp.csr_matrix:
    """Count the hashed terms of some documents: `width` columns of prose, and as many of math."""
    views: list[bytes] = []  # each document's prose, and then its formulas
    hasher = formula_hasher(kinds)
    for prose, formulas in map(mathtext.split_document, documents):
        words = (_ASCII_WORD if prose.isascii() else WORD).findall(prose.lower())
        views += hashes(with_pairs(words)), b"".join(map(hasher, formulas))
    # Give each view its own range of places, so that one sort counts the terms of all documents.
    starts = np.arange(len(views) + 1) * width
    places = columns_of(b"".join(views), width) + starts[:-1].repeat([len(v) // 4 for v in views])
    places, counts = np.unique(places, return_counts=True)
    parts = counts.astype(float), places % (2 * width), places.searchsorted(starts[::2])
    return sp.csr_matrix(parts, shape=(len(documents), _n_columns(width, kinds)))


class TextEstimator(Upgradable, BaseEstimator):
    """A base for estimators of raw strings. It counts hashed terms, and keeps a running idf."""

    kinds: Sequence[str]
    n_features: int
    n_jobs: int | None
    eta: float
    encoder: Any
    encoder_weight: float
    _encoding = Encoding()
    #: Whether a term that no training document had still counts in the length of its view.
    _weighs_unseen = False

    def count(self, X: Any) -> sp.csr_matrix:
        """Count each document's hashed terms, as a sparse matrix ``[prose | math]``.

        Nothing is fitted, so the counts can serve every fold. A matrix of counts is only checked.
        With other than the default `kinds`, a few empty columns at the end record which they were.
        With an `encoder`, its vectors follow. Before `fit`, it must be one that needs no fitting.

        Parameters
        ----------
        X : list of str, or sparse matrix
            Documents with LaTeX formulas, or the matrix that `count` makes of them.
        """
        width, kinds = self._width(), check_kinds(self.kinds)
        if sp.issparse(X):
            return _check_counts(X, width, kinds, self.encoder is not None)
        documents = mathtext.check_documents(X)
        if not documents:
            raise ValueError("there are no documents")
        batches = [documents[i : i + BATCH] for i in range(0, len(documents), BATCH)]
        is_fitted = self._encoding.given is self.encoder
        encoding = self._encoding if is_fitted else Encoding.of(self.encoder)
        if len(batches) == 1:
            counts = _count(documents, kinds, width)
        else:
            parts = Parallel(self.n_jobs)(delayed(_count)(b, kinds, width) for b in batches)
            counts = sp.vstack(parts, format="csr")
        if self.encoder is None:
            return counts
        return sp.hstack([counts, sp.vstack([*map(encoding.vectors, batches)])], format="csr")

    def _counts_serve(self, tuned: list[str]) -> bool:
        """Whether one `count` serves every fold, and every setting of these parameters."""
        changes_counts = any(name.split("__")[0] in _COUNTED_BY for name in tuned)
        return is_ready(self.encoder) and not changes_counts

    def features(self, X: Any, view: str | None = None) -> sp.csr_matrix:
        """Weigh the counts by tf-idf, and scale each view to unit length.

        An encoder's vectors come last, less their mean in training. With a `view`, the other views
        are all zeros.

        Parameters
        ----------
        X : list of str, or sparse matrix
            Documents with LaTeX formulas, or the matrix that `count` makes of them.
        view : {"prose", "math", "encoder"} or None, default=None
            The one view to use. None uses all.
        """
        check_is_fitted(self)
        self._check_columns()
        if view is not None:
            check_choice("view", view, VIEWS if self.encoder is None else (*VIEWS, "encoder"))
        counts, vectors = self._parts(self.count(X))
        values = np.empty(counts.nnz)
        for first in range(0, counts.shape[0], BATCH):
            edges = counts.indptr[first : first + BATCH + 1]
            span = slice(edges[0], edges[-1])
            values[span] = self._weigh(counts.data[span], counts.indices[span], edges, view)
        shape = counts.shape[0], 2 * self.n_features
        terms = sp.csr_matrix((values, counts.indices, counts.indptr), shape=shape)
        if vectors is None:
            return terms
        encoded = self._encoding.view(vectors) * float(view in (None, "encoder"))
        return sp.hstack([terms, encoded], format="csr")

    def _parts(self, counts: sp.csr_matrix) -> tuple[sp.csr_matrix, Any]:
        """The counts of the terms, and the encoder's vectors or None."""
        if self.encoder is None:
            return counts, None
        start, size = _n_columns(self.n_features, tuple(self.kinds)), len(self._encoding.centre)
        if size and (found := counts.shape[1] - start) != size:
            raise ValueError(f"the encoder's rows had {size} columns in training, and now {found}")
        return counts[:, :start], counts[:, start:]

    def _view_weights(self) -> list[float]:
        """The checked lengths of the prose, of the formulas, and of any encoder's view."""
        eta = check_number("eta", self.eta, 0, 1)
        if self.encoder is None:
            return [eta, 1 - eta]
        share = check_number("encoder_weight", self.encoder_weight, 0, 1)
        return [eta * (1 - share), (1 - eta) * (1 - share), share]

    def _weigh(
        self, counts: np.ndarray, columns: np.ndarray, edges: np.ndarray, view: str | None
    ) -> np.ndarray:
        """Compute `features` for the stored entries of some rows, whose ``indptr`` is `edges`."""
        is_math, seen = columns >= self.n_features, self._seen_in[columns]
        idf = 1 + np.log((1 + self.n_documents_) / (1 + seen))
        values = (1 + np.log(counts)) * (idf if self._weighs_unseen else idf * (seen > 0))
        if view is not None:
            values *= np.where(is_math, view == "math", view == "prose")
        part = 2 * np.repeat(np.arange(len(edges) - 1), np.diff(edges)) + is_math
        return values / np.sqrt(np.bincount(part, values**2))[part].clip(1e-300)

    def _width(self) -> int:
        """Check and return `n_features`, the number of columns of each view."""
        return check_count("n_features", self.n_features, 1, 2**26)

    def _check_columns(self) -> None:
        if (tuple(self.kinds), self.n_features) != self._columns:
            raise ValueError("kinds and n_features have changed since this model was fitted")
        if self.encoder is not self._encoding.given:
            raise ValueError("the encoder has changed since this model was fitted")

    def _learn_idf(self, counts: sp.csr_matrix, fresh: bool) -> None:
        """Add these documents to the idf and the encoder's centre, or if `fresh` start from them.

        The old array is replaced and not changed, so that a failed fit can be rolled back.
        """
        if fresh:
            self._columns: tuple = (tuple(self.kinds), self.n_features)
            self._seen_in, self.n_documents_ = np.zeros(2 * self.n_features, np.int64), 0
            self._encoding = Encoding(*self._encoding[:2])
        self._check_columns()
        counts, vectors = self._parts(counts)
        self._seen_in = np.array(self._seen_in)
        np.add.at(self._seen_in, counts.indices, 1)
        self.n_documents_ += counts.shape[0]
        if vectors is not None:
            self._encoding = self._encoding.after(vectors)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.target_tags.required = True
        return tags


def _check_counts(X: Any, width: int, kinds: Kinds, has_vectors: bool) -> sp.csr_matrix:
    """Return X as a CSR matrix, or raise a ValueError if `count` cannot have made it."""
    check_sparse(X)
    X, start = sp.csr_matrix(X), _n_columns(width, kinds)
    if np.sign(X.shape[1] - start) != has_vectors:
        raise ValueError(
            "X must be documents, or the matrix that `count` makes of them with this model's "
            "encoder, kinds and n_features: count them again"
        )
    is_entry = (X.data >= 1) & (X.indices < 2 * width) | (X.indices >= start)
    if not (X.has_canonical_format and is_entry.all() and np.isfinite(X.data).all()):
        raise ValueError("X must be documents, or the matrix that `count` makes of them")
    return X
