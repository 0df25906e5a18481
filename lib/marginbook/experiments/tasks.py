"""Classification problems with several views, and each view's matrices for one fold."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
import scipy.sparse as sp
from joblib import parallel_config
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer, TfidfTransformer
from sklearn.preprocessing import StandardScaler
from sklearn.utils import Bunch, _safe_indexing

from marginbook.experiments.methods import Method
from marginbook.experiments.splits import Split


class View(NamedTuple):
    """One view of every row, and the transformer, if any, to fit on each fold's training rows.

    Parameters
    ----------
    rows : matrix or list
        The view of every row.
    transformer : transformer or None, default=None
        Fitted on each fold's training rows. None leaves the rows as they are.
    """

    rows: Any
    transformer: Any = None


class Task(NamedTuple):
    """A classification problem. Rows that share a group never straddle a fold.

    Parameters
    ----------
    title : str
        The name under which it is printed.
    y : array of shape (n,)
        Each row's label.
    views : dict
        Each view's name, with its `View`.
    groups : array of shape (n,) or None, default=None
        A group for each row, which no fold splits. None leaves each row by itself.
    """

    title: str
    y: np.ndarray
    views: dict[str, View]
    groups: np.ndarray | None = None


class FoldTfidf(TransformerMixin, BaseEstimator):
    """Tf-idf of a matrix of counts, over the columns that occur in `min_df` training rows.

    It equals a ``TfidfVectorizer`` fitted on those rows, but the text is tokenised only once.

    Parameters
    ----------
    min_df : int, default=1
        The fewest training rows, at least 1, that a term must be in. More drops the rare terms.
    """

    def __init__(self, min_df: int = 1) -> None:
        self.min_df = min_df

    def fit(self, X: Any, y: Any = None) -> Self:
        """Choose the columns, and learn their idf.

        Parameters
        ----------
        X : sparse matrix of shape (n, d)
            Counts of terms.
        y : any, default=None
            Ignored.
        """
        df = np.bincount(X.indices, minlength=X.shape[1])
        self.columns_ = np.flatnonzero(df >= self.min_df)
        self.tfidf_ = TfidfTransformer(sublinear_tf=True)
        self.tfidf_.idf_ = np.log((X.shape[0] + 1) / (df[self.columns_] + 1)) + 1
        return self

    def transform(self, X: Any) -> Any:
        """The tf-idf of the chosen columns, in rows of unit length.

        Parameters
        ----------
        X : sparse matrix of shape (n, d)
            Counts of terms.
        """
        return self.tfidf_.transform(X[:, self.columns_], copy=False)


def token_view(documents: Any, min_df: int = 1, **tokenising: Any) -> View:
    """A tf-idf view of documents. Keywords go to ``CountVectorizer``.

    Parameters
    ----------
    documents : list of str
        The raw documents.
    min_df : int, default=1
        The fewest training rows, at least 1, that a term must be in. More drops the rare terms.
    **tokenising : any
        Parameters of ``CountVectorizer``, such as ``ngram_range``.
    """
    return View(CountVectorizer(**tokenising).fit_transform(documents), FoldTfidf(min_df))


def hashed_views(frame: pd.DataFrame) -> sp.csr_matrix:
    """Each column of tokens as a view of unit length and equal width, side by side.

    Hashing fits nothing, so no row of a stream depends on the rows after it.

    Parameters
    ----------
    frame : DataFrame
        A column for each view, of tokens that blanks separate.
    """
    hasher = HashingVectorizer(
        analyzer=str.split, n_features=2**17, binary=True, alternate_sign=False
    )
    return sp.hstack([hasher.transform(frame[name]) for name in frame], format="csr")


def style_features(text: str) -> list[float]:
    """Five "formal" features of a review, which ignore what it is about.

    They are its log length, words per sentence, and the shares of words that are in the first
    person singular, hold a digit, or are capitalised.

    Parameters
    ----------
    text : str
        One review.
    """
    words = text.split() or [""]
    sentences = max(1, sum(word.endswith((".", "!", "?")) for word in words))
    personal = sum(word.lower().strip(".,!?") in ("i", "me", "my", "myself") for word in words)
    numeric = sum(any(map(str.isdigit, word)) for word in words)
    capital = sum(word[:1].isupper() for word in words)
    shares = [count / len(words) for count in (personal, numeric, capital)]
    return [np.log(len(words)), len(words) / sentences, *shares]


def benchmark_task(data: Bunch) -> Task:
    """The views of "farm-ads", "opinion-spam", or a data set that comes with ``view_sizes``.

    Parameters
    ----------
    data : Bunch
        A data set as `datasets.load` or `datasets.read_mat` gives it.
    """
    if data.get("name") == "farm-ads":
        views = {name: token_view(data.frame[name], analyzer=str.split) for name in ("ad", "page")}
    elif data.get("name") == "opinion-spam":
        formal = np.array([style_features(text) for text in data.frame["text"]])
        views = {"lexical": token_view(data.frame["text"]), "formal": View(formal, UnitScaler())}
    elif {"X", "y", "view_sizes"} <= data.keys():
        X = sp.csr_matrix(data.X) if sp.issparse(data.X) else np.asarray(data.X)
        ends = np.cumsum(data.view_sizes)
        if X.ndim != 2 or ends[-1] != X.shape[1]:
            raise ValueError(f"the views have {ends[-1]} columns, but X has the shape {X.shape}")
        names = data.get("view_names", [f"view {k + 1}" for k in range(len(ends))])
        spans = zip(names, ends - data.view_sizes, ends, strict=True)
        views = {name: View(X[:, start:end]) for name, start, end in spans}
    else:
        raise ValueError("a data set with views needs the fields X, y and view_sizes")
    return Task(data.get("title", "your data"), np.asarray(data.y), views)


class UnitScaler(StandardScaler):
    """Standardise a dense view, then shrink it to a mean squared norm of 1, like a tf-idf view.

    Its parameters are those of scikit-learn's ``StandardScaler``.
    """

    def transform(self, X: Any, copy: bool | None = None) -> np.ndarray:
        """The standardised rows, divided by the root of the number of columns.

        Parameters
        ----------
        X : array of shape (n, d)
            A dense view.
        copy : bool or None, default=None
            False scales X in place where it can. None leaves that to the scaler's own setting.
        """
        return super().transform(X, copy) / np.sqrt(self.n_features_in_)


def fold_view(view: View, y: np.ndarray, train: np.ndarray, test: np.ndarray) -> Split:
    """A view's rows for one fold, with its transformer fitted on the training rows."""
    seen, unseen = _safe_indexing(view.rows, train), _safe_indexing(view.rows, test)
    if view.transformer is not None:
        fitted = clone(view.transformer)
        with parallel_config("sequential"):  # on a cluster, each kind of column would become a job
            seen, unseen = fitted.fit_transform(seen, y[train]), fitted.transform(unseen)
    return Split(seen, y[train], unseen, y[test])


def fold_views(task: Task, train: np.ndarray, test: np.ndarray) -> list[Split]:
    """Each view's `fold_view`, as sparse matrices.

    Parameters
    ----------
    task : Task
        The labels and the views.
    train, test : array of int
        The row numbers of a fold's two parts, counted from 0.
    """
    splits = (fold_view(view, task.y, train, test) for view in task.views.values())
    return [
        Split(sp.csr_array(X), y, sp.csr_array(X_test), truth) for X, y, X_test, truth in splits
    ]


def side_by_side(views: Sequence[Split], method: Method) -> tuple[Split, dict[str, Any]]:
    """The method's views as one matrix, and the parameter that tells it where each one ends.

    Parameters
    ----------
    views : list of Split
        One fold of each view, as `fold_views` gives them.
    method : Method
        It says which views to take.
    """
    chosen = range(len(views)) if method.views is None else method.views
    shown = chosen if method.test_views is None else method.test_views
    train = sp.hstack([views[v].X_train for v in chosen], format="csr")
    test = sp.hstack([views[v].X_test * (v in shown) for v in chosen], format="csr")
    return Split(train, views[0].y_train, test, views[0].y_test), layout(views, method)


def layout(views: Sequence[Split], method: Method) -> dict[str, Any]:
    """The values of ``split`` and ``view_sizes``, for an estimator that has such parameters.

    Inside a pipeline or a search, they are set only if they are None.
    """
    chosen = views if method.views is None else [views[v] for v in method.views]
    sizes = [view.X_train.shape[1] for view in chosen]
    values = {"split": sizes[0], "view_sizes": sizes}
    return {
        name: values[last]
        for name, value in method.estimator.get_params().items()
        if (last := name.rpartition("__")[2]) in values and (name == last or value is None)
    }
