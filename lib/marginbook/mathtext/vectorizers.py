"""scikit-learn transformers from documents to the math view and the key-phrase view."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, repeat
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from marginbook.mathtext.documents import check_documents
from marginbook.mathtext.features import document_features
from marginbook.mathtext.kinds import DEFAULT_KINDS, check_kinds
from marginbook.mathtext.phrases import js_divergence, noun_phrases
from marginbook.validation import check_count, check_number, encode_target

Terms = Sequence[Sequence[str]]


class _TermVectorizer(TransformerMixin, BaseEstimator):
    """Counts of known terms, times a weight for each term, in rows of unit length.

    Unlike scikit-learn's vectorisers, it accepts a corpus without any term. It then has one
    column, named ``(none)``, that is always zero, so that the next step of a pipeline can run.
    """

    min_df: int
    sublinear_tf: bool
    vocabulary_: dict[str, int]
    weights_: np.ndarray

    def _extract(self, documents: list[str]) -> Terms:
        """List the terms of each raw document."""
        raise NotImplementedError

    def _learn(self, terms: Terms, y: Any) -> None:
        """Set `vocabulary_` and `weights_`."""
        raise NotImplementedError

    def _terms(self, X: Any) -> Terms:
        """Check a corpus, and extract its terms unless that is already done."""
        documents = check_documents(X, extracted=True)
        are_raw = documents and isinstance(documents[0], str)
        return self._extract(documents) if are_raw else documents

    def _frequent(self, terms: Terms) -> tuple[list[str], np.ndarray]:
        """Return the terms that are in at least `min_df` documents, sorted, and their idf."""
        check_count("min_df", self.min_df)
        if not terms:
            raise ValueError("cannot fit on a corpus of no documents")
        df = Counter(chain.from_iterable(map(set, terms)))
        names = sorted(term for term, count in df.items() if count >= self.min_df) or ["(none)"]
        return names, 1 + np.log((1 + len(terms)) / (1 + np.array([df[name] for name in names])))

    def fit(self, X: Iterable, y: ArrayLike | None = None) -> Self:
        """Learn the vocabulary and its weights from raw or already extracted documents.

        Parameters
        ----------
        X : list of str, or list of lists
            Raw documents, or those already extracted.
        y : array of shape (n,), default=None
            Each document's label. The key phrases need it, and the math features ignore it.
        """
        self._learn(self._terms(X), y)
        return self

    def fit_transform(self, X: Iterable, y: ArrayLike | None = None) -> sparse.csr_matrix:
        """Fit and transform, reading each document once.

        Parameters
        ----------
        X : list of str, or list of lists
            Raw documents, or those already extracted.
        y : array of shape (n,), default=None
            Each document's label. The key phrases need it, and the math features ignore it.
        """
        terms = self._terms(X)
        self._learn(terms, y)
        return self._weigh(terms)

    def transform(self, X: Iterable) -> sparse.csr_matrix:
        """One row for each document: of unit length, or zero if it has no known term.

        Parameters
        ----------
        X : list of str, or list of lists
            Raw documents, or those already extracted.
        """
        check_is_fitted(self)
        return self._weigh(self._terms(X))

    def _weigh(self, terms: Terms) -> sparse.csr_matrix:
        """Count the known terms, weigh them, and scale each row to unit length."""
        X = _counts(terms, self.vocabulary_)
        X.data = (1 + np.log(X.data) if self.sublinear_tf else X.data) * self.weights_[X.indices]
        X.eliminate_zeros()
        X.data /= np.repeat(sparse.linalg.norm(X, axis=1), np.diff(X.indptr))
        return X

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The term of each column.

        Parameters
        ----------
        input_features : any, default=None
            Ignored. scikit-learn passes it.
        """
        check_is_fitted(self)
        return np.array(list(self.vocabulary_), dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags


def _counts(terms: Terms, vocabulary: dict[str, int]) -> sparse.csr_matrix:
    """Count each document's terms, with a column for each term of the vocabulary."""
    ends = np.cumsum([0, *map(len, terms)])
    found = map(vocabulary.get, chain.from_iterable(terms), repeat(-1))
    columns = np.fromiter(found, dtype=np.int32, count=ends[-1])
    known = columns >= 0
    starts = np.concatenate([[0], np.cumsum(known)])[ends]
    shape = (len(terms), len(vocabulary))
    X = sparse.csr_matrix((np.ones(starts[-1]), columns[known], starts), shape=shape)
    X.sum_duplicates()
    return X


class MathVectorizer(_TermVectorizer):
    r"""The math view: tf-idf of the features of a document's formulas.

    A feature that occurs :math:`t` times in a document, and in :math:`d` of the :math:`n` training
    documents, weighs :math:`(1 + \ln t)(1 + \ln\frac{1 + n}{1 + d})`. Rows have unit length.

    Documents are raw strings, or the lists that `document_features` gives.

    Parameters
    ----------
    kinds : list of str, default=DEFAULT_KINDS
        Any of `ALL_KINDS`. More kinds give more features, and take longer. `PAPER_KINDS` gives the
        paper's.
    min_df : int, default=1
        The fewest training documents, at least 1, that a feature must be in. More drops the rare
        features.
    sublinear_tf : bool, default=True
        If false, use :math:`t` in place of :math:`1 + \ln t`.
    n_jobs : int or None, default=None
        The number of joblib workers that parse. None is one, and -1 is every core.

    Attributes
    ----------
    vocabulary_ : dict
        The column of each feature.
    weights_ : array of shape (n_features,)
        The idf of each feature.

    Examples
    --------
    >>> vectorizer = MathVectorizer(kinds=["single"])
    >>> vectorizer.fit_transform(["Let $x=1$.", "So $x>y$.", "No formula."]).toarray().round(2)
    array([[0.61, 0.  , 0.8 ],
           [0.61, 0.8 , 0.  ],
           [0.  , 0.  , 0.  ]])
    >>> vectorizer.get_feature_names_out().tolist()
    ['(ci)x', '(ci)y', '(cn)1']
    """

    def __init__(
        self,
        kinds: Sequence[str] = DEFAULT_KINDS,
        *,
        min_df: int = 1,
        sublinear_tf: bool = True,
        n_jobs: int | None = None,
    ) -> None:
        self.kinds = kinds
        self.min_df = min_df
        self.sublinear_tf = sublinear_tf
        self.n_jobs = n_jobs

    def _extract(self, documents: list[str]) -> Terms:
        return document_features(documents, self.kinds, self.n_jobs)

    def _learn(self, terms: Terms, y: Any) -> None:
        check_kinds(self.kinds)
        names, idf = self._frequent(terms)
        self.vocabulary_, self.weights_ = {name: i for i, name in enumerate(names)}, idf


class KeyPhraseVectorizer(_TermVectorizer):
    r"""The key-phrase view: noun phrases, chosen and weighted by Jensen–Shannon divergence.

    A phrase's tf-idf is multiplied by :math:`J^\text{power}`, where :math:`J` is its
    `js_divergence` across the classes, with the classes' shares as priors. Rows have unit length.
    The divergence uses the labels, so fit this inside each training fold.

    Documents are raw strings, or the lists that `noun_phrases` gives.

    Parameters
    ----------
    max_features : int or None, default=None
        How many phrases to keep, at least 1: those of the highest divergence. None keeps all.
    form : {"printed", "full"}, default="printed"
        Equation (1) of the two-view paper, or the full divergence.
    power : float, default=0.25
        From 0 to 4. More favours the phrases that tell the classes apart: 1 weighs by the
        divergence itself, and 0 uses it only to choose.
    min_df : int, default=1
        The fewest training documents, at least 1, that a phrase must be in. More drops the rare
        phrases.
    sublinear_tf : bool, default=True
        Count a phrase that occurs :math:`t` times as :math:`1 + \ln t`.

    Attributes
    ----------
    vocabulary_ : dict
        The column of each phrase.
    divergence_ : array of shape (n_phrases,)
        In bits.
    weights_ : array of shape (n_phrases,)
        The idf times the power of the divergence.
    classes_ : array of shape (n_classes,)
        The labels, sorted.
    rates_ : array of shape (n_classes, n_phrases)
        The share of each class's documents that have the phrase.

    Examples
    --------
    >>> posts = ["The proof uses a prime number.", "The proof uses an affine scheme."]
    >>> vectorizer = KeyPhraseVectorizer(max_features=2).fit(posts, ["numbers", "geometry"])
    >>> vectorizer.get_feature_names_out().tolist(), vectorizer.divergence_.tolist()
    (['affine scheme', 'prime number'], [0.5, 0.5])
    """

    def __init__(
        self,
        max_features: int | None = None,
        *,
        form: str = "printed",
        power: float = 0.25,
        min_df: int = 1,
        sublinear_tf: bool = True,
    ) -> None:
        self.max_features = max_features
        self.form = form
        self.power = power
        self.min_df = min_df
        self.sublinear_tf = sublinear_tf

    def _extract(self, documents: list[str]) -> Terms:
        return [noun_phrases(document) for document in documents]

    def _learn(self, terms: Terms, y: Any) -> None:
        if self.max_features is not None:
            check_count("max_features", self.max_features)
        check_number("power", self.power, 0, 4, closed=True)
        names, idf = self._frequent(terms)
        if isinstance(y, list | tuple):  # NumPy would turn a NaN among strings into "nan"
            objects = np.array(y, dtype=object)
            y = objects if pd.isna(objects).any() else np.array(y)
        classes, labels = encode_target(y, len(terms))
        if len(classes) < 2:
            raise ValueError("key phrases need at least two classes, and y has one class")
        sizes = np.bincount(labels)
        members = sparse.csr_matrix((np.ones(len(labels)), (labels, np.arange(len(labels)))))
        present = _counts(terms, {name: i for i, name in enumerate(names)}).sign()
        rates = (members @ present).toarray() / sizes[:, None]
        # Rounding makes ties exact, so that every machine breaks them alike: alphabetically.
        divergence = js_divergence(rates, sizes / sizes.sum(), self.form).round(12)
        best = np.sort(np.argsort(-divergence, kind="stable")[: self.max_features])
        self.vocabulary_ = {names[column]: i for i, column in enumerate(best.tolist())}
        self.classes_, self.rates_, self.divergence_ = classes, rates[:, best], divergence[best]
        self.weights_ = idf[best] * self.divergence_**self.power

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
