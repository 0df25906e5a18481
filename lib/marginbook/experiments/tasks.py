"""The protocol of the multi-view experiments: shared folds, with all fitting inside them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer, TfidfTransformer
from sklearn.preprocessing import StandardScaler
from sklearn.utils import Bunch, _safe_indexing

from marginbook.experiments import evaluation
from marginbook.experiments.evaluation import Fold, Split


class View(NamedTuple):
    """One view of every row, and the transformer, if any, to fit on each fold's training rows."""

    rows: Any
    transformer: Any = None


class Task(NamedTuple):
    """A classification problem. Rows that share a group never straddle a fold."""

    title: str
    y: np.ndarray
    views: dict[str, View]
    groups: np.ndarray | None = None


class Method(NamedTuple):
    """An estimator, its grid, and the views that it learns from, by position (default: all).

    With `test_views`, the other views are blanked at test time, in the inner folds too.
    """

    estimator: Any
    grid: Any
    views: Sequence[int] | None = None
    test_views: Sequence[int] | None = None


class FoldTfidf(TransformerMixin, BaseEstimator):
    """Tf-idf of a matrix of counts, over the columns that occur in `min_df` training rows.

    It equals a ``TfidfVectorizer`` fitted on those rows, but the text is tokenised only once.
    """

    def __init__(self, min_df: int = 1) -> None:
        self.min_df = min_df

    def fit(self, X: Any, y: Any = None) -> Self:
        self.columns_ = np.flatnonzero(np.bincount(X.indices, minlength=X.shape[1]) >= self.min_df)
        self.tfidf_ = TfidfTransformer(sublinear_tf=True).fit(X[:, self.columns_])
        return self

    def transform(self, X: Any) -> Any:
        return self.tfidf_.transform(X[:, self.columns_])


def token_view(documents: Any, min_df: int = 1, **tokenising: Any) -> View:
    """A tf-idf view of documents. Keywords go to ``CountVectorizer``."""
    return View(CountVectorizer(**tokenising).fit_transform(documents), FoldTfidf(min_df))


def hashed_views(frame: pd.DataFrame) -> sp.csr_matrix:
    """Each column of tokens as a view of unit length and equal width, side by side.

    Hashing fits nothing, so no row of a stream depends on the rows after it.
    """
    hasher = HashingVectorizer(
        analyzer=str.split, n_features=2**17, binary=True, alternate_sign=False
    )
    return sp.hstack([hasher.transform(frame[name]) for name in frame], format="csr")


def style_features(text: str) -> list[float]:
    """Five "formal" features of a review, which ignore what it is about.

    They are its log length, words per sentence, and the shares of words that are in the first
    person singular, hold a digit, or are capitalised.
    """
    words = text.split() or [""]
    sentences = max(1, sum(word.endswith((".", "!", "?")) for word in words))
    personal = sum(word.lower().strip(".,!?") in ("i", "me", "my", "myself") for word in words)
    numeric = sum(any(map(str.isdigit, word)) for word in words)
    capital = sum(word[:1].isupper() for word in words)
    shares = [count / len(words) for count in (personal, numeric, capital)]
    return [np.log(len(words)), len(words) / sentences, *shares]


def benchmark_task(data: Bunch) -> Task:
    """The views of "farm-ads", "opinion-spam", or a data set that comes with ``view_sizes``."""
    if data.name == "farm-ads":
        views = {name: token_view(data.frame[name], analyzer=str.split) for name in ("ad", "page")}
    elif data.name == "opinion-spam":
        formal = np.array([style_features(text) for text in data.frame["text"]])
        views = {"lexical": token_view(data.frame["text"]), "formal": View(formal, UnitScaler())}
    else:
        ends = np.cumsum(data.view_sizes)
        spans = zip(data.view_names, ends - data.view_sizes, ends, strict=True)
        views = {name: View(data.X[:, start:end]) for name, start, end in spans}
    return Task(data.title, np.asarray(data.y), views)


class UnitScaler(StandardScaler):
    """Standardise a dense view, then shrink it to a mean squared norm of 1, like a tf-idf view."""

    def transform(self, X: Any, copy: bool | None = None) -> np.ndarray:
        return super().transform(X, copy) / np.sqrt(self.n_features_in_)


def fold_views(task: Task, train: np.ndarray, test: np.ndarray) -> list[Split]:
    """Each view's matrices for one fold, with its transformer fitted on the training rows."""
    splits = []
    for rows, transformer in task.views.values():
        seen, unseen = _safe_indexing(rows, train), _safe_indexing(rows, test)
        if transformer is not None:
            fitted = clone(transformer)
            seen, unseen = fitted.fit_transform(seen, task.y[train]), fitted.transform(unseen)
        splits.append(Split(sp.csr_array(seen), task.y[train], sp.csr_array(unseen), task.y[test]))
    return splits


def side_by_side(views: Sequence[Split], method: Method) -> tuple[Split, dict[str, Any]]:
    """The method's views as one matrix, and the parameter that tells it where each one ends."""
    chosen = range(len(views)) if method.views is None else method.views
    shown = chosen if method.test_views is None else method.test_views
    train = sp.hstack([views[v].X_train for v in chosen], format="csr")
    test = sp.hstack([views[v].X_test * (v in shown) for v in chosen], format="csr")
    sizes = [views[v].X_train.shape[1] for v in chosen]
    layout = {"split": sizes[0], "view_sizes": sizes}
    accepted = {name: layout[name] for name in method.estimator.get_params() if name in layout}
    return Split(train, views[0].y_train, test, views[0].y_test), accepted


def compare(
    task: Task,
    methods: Mapping[str, Method],
    n_repeats: int = 1,
    score: Callable[[Any, Any], float] = evaluation.f1,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """Repeated stratified five-fold scores, each method tuned by three inner folds.

    The result has a row for each fold and method: its score, the parameters chosen, and the
    first view's learned weight ``eta``, where there is one.
    """
    splits = evaluation.folds(task.y, 5, n_repeats, task.groups)
    experiment = partial(_one_fold, task, methods, score)
    return evaluation.run_folds(experiment, splits, n_jobs).assign(data=task.title)


def _one_fold(
    task: Task, methods: Mapping[str, Method], score: Callable, train: np.ndarray, test: np.ndarray
) -> Iterator[dict[str, Any]]:
    groups = None if task.groups is None else task.groups[train]
    is_tuned = any(method.grid for method in methods.values())
    within: list[Fold] = evaluation.folds(task.y[train], 3, groups=groups) if is_tuned else []
    inner = [fold_views(task, train[fit], train[check]) for fit, check in within]
    outer = fold_views(task, train, test)
    for name, method in methods.items():
        model = clone(method.estimator)
        if method.grid:
            trials = (side_by_side(views, method) for views in inner)
            model = evaluation.tune(model, method.grid, trials, score)
        data, layout = side_by_side(outer, method)
        model.set_params(**layout).fit(data.X_train, data.y_train)
        yield {
            "method": name,
            "score": score(data.y_test, model.predict(data.X_test)),
            "eta": np.ravel(getattr(model, "eta_", np.nan))[0],
            **{key: model.get_params()[key] for key in method.grid},
        }
