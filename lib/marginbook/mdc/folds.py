"""The inner folds of M3MDCCV: their rows, their binary problems and their scores."""

from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import KFold, check_cv

from marginbook.mdc.decoding import ClassVectors, class_vectors, decode
from marginbook.mdc.labels import Labels
from marginbook.mdc.metrics import SCORERS
from marginbook.mdc.pairs import Pairs
from marginbook.mdc.weights import label_weights, without_weightless


def inner_splits(cv: Any, X: Any, codes: np.ndarray, weights: np.ndarray, seed: Any) -> list:
    """The (train, test) row numbers of each fold, less the rows that have no weight."""
    if isinstance(cv, Integral):
        rows = np.flatnonzero(weights)
        splitter = KFold(cv, shuffle=True, random_state=seed)
        splits = [(rows[train], rows[test]) for train, test in splitter.split(rows)]
    else:
        splits = [*check_cv(cv).split(X, codes[:, 0] if codes.shape[1] == 1 else codes)]
    if not splits:
        raise ValueError("cv gave no folds: if it is a generator, make it a list")
    for number, split in enumerate(splits):
        train, test = (np.arange(len(codes))[rows] for rows in split)
        splits[number] = train, test = train[weights[train] > 0], test[weights[test] > 0]
        if not (len(test) and (codes[train] >= 0).any(axis=0).all()):
            raise ValueError(
                f"inner fold {number} has no row to test on, or no training label in some "
                "dimension: there are too few labelled rows for these folds"
            )
    return splits


class Fold(NamedTuple):
    """An inner fold: what its training rows teach, and the labels of its test rows."""

    train: np.ndarray
    test: np.ndarray
    labels: Labels  # the classes that `train` shows, as their codes among all rows
    pairs: Pairs
    vectors: ClassVectors
    truth: np.ndarray
    test_weights: np.ndarray

    def score(self, margins: np.ndarray, decoding: str, scoring: str) -> float:
        """The score of these margins of the test rows."""
        said = decode(margins, self.labels, self.vectors, decoding)
        return SCORERS[scoring].metric(self.truth, said, sample_weight=self.test_weights)


class Table(NamedTuple):
    """All the training rows, scaled, with their coded labels and their weights."""

    X: Any
    labels: Labels
    codes: np.ndarray
    weights: np.ndarray

    def sample(self, rows: np.ndarray, size: int, rng: Any) -> np.ndarray:
        """`size` of these rows at random, and a row of each class that those would lack."""
        if len(rows) <= size:
            return rows
        rows = rng.permutation(rows)
        firsts = [np.unique(column, return_index=True)[1] for column in self.codes[rows].T]
        return rows[np.union1d(np.arange(size), np.concatenate(firsts))]

    def fold(self, train: np.ndarray, test: np.ndarray, class_weight: Any) -> Fold:
        """The fold of these rows."""
        _, labels, codes, weights = self
        hinges = label_weights(labels, codes[train], weights[train], class_weight)
        coded = Labels(labels.names, [np.arange(len(known)) for known in labels.classes], False)
        shown, recoded = without_weightless(coded, codes[train], hinges)
        pairs, vectors = Pairs(shown, recoded, hinges), class_vectors(recoded, weights[train])
        truth = np.where(codes[test] < 0, np.nan, codes[test])
        return Fold(train, test, shown, pairs, vectors, truth, weights[test])
