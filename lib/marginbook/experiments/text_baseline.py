"""The rival of anything that reads math text: tf-idf that can see LaTeX, with a tuned SVM."""

from collections.abc import Sequence
from itertools import chain
from typing import Any, Self

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.svm import LinearSVC

from marginbook import mathtext
from marginbook.experiments.methods import Method
from marginbook.experiments.tasks import FoldTfidf, View
from marginbook.validation import check_choice

#: A LaTeX command, a word or a number, or any other sign but a brace or a dollar.
LATEX_TOKEN = r"\\[a-zA-Z]+|[a-zA-Z]+|\d+|[^\s{}$]"
#: The ways to read a text: by scikit-learn's own tokeniser or by LaTeX's, with or without pairs.
READINGS = "words", "words and pairs", "LaTeX tokens", "LaTeX tokens and pairs"
COSTS = 0.1, 0.5, 2.5
_MIN_DF = 2


def baseline_views(texts: Any) -> dict[str, View]:
    """The four `READINGS` of some raw texts, as views of a `Task`, for `baseline_method`.

    Each tokeniser reads each text once, here. The vocabulary (terms in two or more rows) and the
    idf are left to each training fold.

    Parameters
    ----------
    texts : list of str
        The raw documents.
    """
    texts, counts = mathtext.check_documents(texts), []
    for tokenising in ({}, {"token_pattern": LATEX_TOKEN, "lowercase": False}):
        counts += _tokens_and_pairs([*map(CountVectorizer(**tokenising).build_analyzer(), texts)])
    return {n: View(rows, FoldTfidf(_MIN_DF)) for n, rows in zip(READINGS, counts, strict=True)}


def _tokens_and_pairs(documents: list[list[str]]) -> list[sp.csr_matrix]:
    """What ``CountVectorizer`` gives for single tokens, and for those with pairs of neighbours.

    It is several times as quick, because a pair is a number here, and never a string.
    """
    rows = np.repeat(np.arange(len(documents)), [*map(len, documents)])
    tokens, names = pd.factorize(np.fromiter(chain.from_iterable(documents), object), sort=True)
    # In base b, a token has the digits (token, 0) and a pair (first, second + 1): alphabetical.
    b, is_pair = len(names) + 1, rows[:-1] == rows[1:]
    terms = np.r_[b * tokens, (b * tokens[:-1] + tokens[1:] + 1)[is_pair]]
    columns, terms = pd.factorize(terms, sort=True)
    entries = np.ones(len(columns)), (np.r_[rows, rows[1:][is_pair]], columns)
    both = sp.csr_matrix(entries, shape=(len(documents), len(terms)))
    # What is rarer than this in all the rows is rarer than this in any training fold.
    is_common = both.getnnz(axis=0) >= _MIN_DF
    if not is_common.any():
        raise ValueError(f"no word or sign occurs in {_MIN_DF} of these {len(documents)} texts")
    return [both[:, is_common & (terms % b == 0)], both[:, is_common]]


def baseline_method(views: Sequence[int] = range(4)) -> Method:
    r"""A ``LinearSVC`` whose inner folds choose one of the `READINGS` and one of the `COSTS`.

    On raw strings it makes its own `baseline_views`. On a task with views, `views` gives their four
    places. The other methods must then name theirs, because a `Method` gets all views by default.

    Parameters
    ----------
    views : sequence of int, default=range(0, 4)
        The positions of the four `baseline_views` among a task's views.

    Examples
    --------
    >>> from marginbook.experiments import evaluate
    >>> texts, y = 15 * ["Let $a < b$.", "Let $a + b$."], 15 * [0, 1]
    >>> print(evaluate({"Baseline": baseline_method()}, texts, y, progress=False)["value"].mean())
    100.0

    To add it to two views of your own:

    >>> views = {"text": ..., "math": ...} | baseline_views(texts)
    >>> baseline = baseline_method(views=[2, 3, 4, 5])
    """
    if len(views) != len(READINGS):
        raise ValueError(f"views must be the places of the four baseline_views, not {views!r}")
    return Method(
        ReadingSVC(), {"reading": READINGS, "C": COSTS}, list(views), reader=baseline_views
    )


class ReadingSVC(ClassifierMixin, BaseEstimator):
    """A ``LinearSVC`` on one of the four `READINGS`, which it is given in a list or side by side.

    Its tolerance is that of LIBLINEAR's own dual solver, which is looser than scikit-learn's.
    """

    takes_views = True  # so `evaluate` need not join the views, only for one to be cut out again

    def __init__(
        self, view_sizes: Sequence[int] | None = None, reading: str = READINGS[-1], C: float = 1.0
    ) -> None:
        self.view_sizes, self.reading, self.C = view_sizes, reading, C

    def fit(self, X: Any, y: Any) -> Self:
        k = READINGS.index(check_choice("reading", self.reading, READINGS))
        sizes = [] if self.view_sizes is None else list(self.view_sizes)
        if len(sizes) != len(READINGS) or not (isinstance(X, list) or sum(sizes) == X.shape[1]):
            raise ValueError("view_sizes must be the widths of the four baseline_views in X")
        self.columns_ = slice(sum(sizes[:k]), sum(sizes[: k + 1]))
        svm = LinearSVC(C=self.C, dual=True, tol=0.1, random_state=0)
        self.svm_ = svm.fit(self._read(X), y)
        self.classes_ = self.svm_.classes_
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self.svm_.predict(self._read(X))

    def _read(self, X: Any) -> Any:
        return X[READINGS.index(self.reading)] if isinstance(X, list) else X[:, self.columns_]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
