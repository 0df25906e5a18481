"""The folds of a cross-validation: making them, checking a reader's own, and running them."""

import hashlib
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from numbers import Number
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from numpy.typing import ArrayLike
from sklearn.model_selection import KFold, StratifiedKFold
from tqdm.auto import tqdm

from marginbook.validation import check_count

Fold = tuple[np.ndarray, np.ndarray]


class Split(NamedTuple):
    """One fold's matrices, after features were fitted on its training rows.

    Parameters
    ----------
    X_train, X_test : matrix
        The features of the training rows, and of the test rows.
    y_train, y_test : array
        Their labels.
    """

    X_train: Any
    y_train: np.ndarray
    X_test: Any
    y_test: np.ndarray

    def copy(self) -> "Split":
        """The same fold in new arrays, for an estimator that may change what it is given."""
        return Split(*(part.copy() for part in self))


def folds(
    y: ArrayLike,
    n_splits: int = 5,
    n_repeats: int = 1,
    groups: ArrayLike | None = None,
    seed: int = 0,
) -> list[Fold]:
    """Shuffled (train, test) row numbers, stratified unless `y` has several columns.

    Rows of one group stay on one side, and count as one row with the label of the first. Training
    rows come in random order, so that an online learner never meets a file sorted by class.

    Parameters
    ----------
    y : array or DataFrame
        Each row's label, or its labels.
    n_splits : int, default=5
        The number of folds, at least 2. More train on more of the rows.
    n_repeats : int, default=1
        The number of shuffles, at least 1. More narrow an interval, though never to nothing.
    groups : array of shape (n,) or None, default=None
        A group for each row, which no fold splits. None leaves each row by itself.
    seed : int, default=0
        Seeds the shuffles.
    """
    y = np.asarray(y)
    if y.size and isinstance(y.flat[0], tuple):  # each row's tags, which have no strata
        y = np.zeros((len(y), 1))
    units = np.arange(len(y)) if groups is None else np.asarray(groups)
    if units.shape != (len(y),):
        raise ValueError(f"there are {len(y)} rows, but groups has the shape {units.shape}")
    _, first, unit = np.unique(units, return_index=True, return_inverse=True)
    kind, rng, splits = KFold if y.ndim > 1 else StratifiedKFold, np.random.default_rng(seed), []
    for repeat in range(n_repeats):
        splitter = kind(n_splits, shuffle=True, random_state=seed + repeat)
        for _, held_out in splitter.split(first, y[first]):
            is_test = np.isin(unit, held_out)
            splits.append((rng.permutation(np.flatnonzero(~is_test)), np.flatnonzero(is_test)))
    return splits


def folds_from(cv: Any, X: Any, y: np.ndarray, groups: np.ndarray | None) -> list[Fold]:
    """The folds that `cv` means: a number, a splitter, a function of y, or (train, test) pairs."""
    if isinstance(cv, Number):
        return folds(y, check_count("the number of folds", cv, 2), groups=groups)
    if isinstance(cv, str) or not (hasattr(cv, "split") or callable(cv) or np.iterable(cv)):
        raise ValueError(f"cv must be a number, a splitter or a list of (train, test), not {cv!r}")
    pairs = cv.split(X, y, groups) if hasattr(cv, "split") else cv(y) if callable(cv) else cv
    if not (checked := [_checked_fold(pair, k, len(y)) for k, pair in enumerate(pairs)]):
        raise ValueError("cv has no folds. A generator gives its folds only once: make it a list")
    return checked


def _checked_fold(pair: Any, number: int, n_rows: int) -> Fold:
    """A pair of row numbers or of masks, as row numbers that exist and do not overlap."""
    parts = [np.asarray(part) for part in pair] if np.iterable(pair) else []
    parts = [np.flatnonzero(p) if p.dtype == bool and p.shape == (n_rows,) else p for p in parts]
    if len(parts) != 2 or not all(p.ndim == 1 and p.size and p.dtype.kind in "iu" for p in parts):
        raise ValueError(f"fold {number} must be a pair (train, test), each a list of row numbers")
    train, test = parts
    if outside := [row for p in parts for row in (p.min(), p.max()) if not 0 <= row < n_rows]:
        raise ValueError(f"fold {number} has row {outside[0]}, and the rows are 0 to {n_rows - 1}")
    if (shared := np.intersect1d(train, test)).size:
        raise ValueError(f"fold {number} has row {shared[0]} among both its training and test rows")
    return train, test


def fold_id(y: np.ndarray, train: np.ndarray, test: np.ndarray) -> str:
    """A short hash of a fold's rows and test labels. Scores can be paired only if theirs agree.

    It ignores the order of the rows and what the classes are called. Stored scores hold it, so it
    must never change.
    """
    train, test = np.sort(train), np.sort(test)
    labels = [pd.factorize(column)[0] for column in y[test].reshape(len(test), -1).T]
    numbers = np.concatenate([[len(train)], train, test, *labels]).astype("<i8")
    return "f" + hashlib.sha256(numbers.tobytes()).hexdigest()[:7]  # a letter keeps it text


def run_folds(
    experiment: Callable[..., Iterable[Mapping[str, Any]]],
    splits: Iterable[Sequence],
    n_jobs: int | None = None,
    progress: bool = False,
) -> pd.DataFrame:
    """Call ``experiment(*split)`` for each of the splits, and stack the records that it gives.

    This is the loop under `evaluate`. The calls go through joblib, so
    ``joblib.parallel_config(backend="dask")`` sends them to a cluster.

    Parameters
    ----------
    experiment : function
        Gives a list of records, which are dicts, for one split.
    splits : list of tuples
        The arguments of each call.
    n_jobs : int or None, default=None
        The number of joblib workers. None is one, and -1 is every core. It changes no result.
    progress : bool, default=False
        Whether to show a progress bar.
    """
    jobs = [delayed(_records)(experiment, *split) for split in splits]
    results = Parallel(n_jobs, return_as="generator")(jobs)
    silent = not progress or bool(os.environ.get("TQDM_DISABLE"))  # its widget ignores the variable
    bar = tqdm(results, total=len(jobs), unit="fold", leave=False, disable=silent)
    return pd.DataFrame({"fold": i, **row} for i, rows in enumerate(bar) for row in rows)


def _records(experiment: Callable[..., Iterable], *split: Any) -> list:
    return list(experiment(*split))
