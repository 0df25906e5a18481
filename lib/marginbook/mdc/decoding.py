"""From the margins of the pairs to a class in each dimension: by votes, or jointly."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import log_expit
from sklearn.utils import gen_batches

from marginbook.mdc.labels import Labels
from marginbook.validation import check_choice

DECODINGS = "vote", "joint"
SLOPE = 1.5  # σ(SLOPE · margin) stands for the probability of a pair's +1 class
LIFT_WEIGHT = 0.5
_BLOCK = 500_000  # the most (row, class vector) scores held at once


class ClassVectors(NamedTuple):
    """The distinct rows of labels in training. The code −1 is a gap, which any class can fill."""

    codes: np.ndarray
    log_lifts: np.ndarray  # the log of each one's frequency over the product of its classes'


def class_vectors(codes: np.ndarray, row_weights: np.ndarray) -> ClassVectors:
    """Count the class vectors of rows that all have some weight and some label.

    A vector's frequency is its share of all rows, complete or not, so a few complete rows among
    many count for little. A class's frequency is its share of its dimension's known labels.
    """
    vectors, places = np.unique(codes.astype(np.int16), axis=0, return_inverse=True)
    weights = np.bincount(places.ravel(), row_weights)
    log_lifts = np.log(weights / weights.sum())
    for column in vectors.T:
        known = column >= 0
        totals = np.bincount(column[known], weights[known])
        log_lifts[known] -= np.log(totals / totals.sum())[column[known]]
    return ClassVectors(vectors, log_lifts)


def decode(
    margins: np.ndarray, labels: Labels, vectors: ClassVectors | None, decoding: str
) -> np.ndarray:
    """The labels that these margins predict. `vectors` is None in a model of an earlier release."""
    check_choice("decoding", decoding, DECODINGS)
    if decoding == "vote":
        return labels.decode(_vote(margins, labels))
    if vectors is None:
        raise ValueError(
            'decoding="joint" needs the class vectors of the training rows, and the release that '
            "saved this model did not keep them: refit it"
        )
    batches = gen_batches(len(margins), max(_BLOCK // len(vectors.codes), 1))
    return labels.decode(np.vstack([_joint(margins[rows], labels, vectors) for rows in batches]))


def _contests(margins: np.ndarray, labels: Labels) -> Iterator[tuple[np.ndarray, ...]]:
    """Each dimension's margins, with the +1 classes and the −1 classes of its pairs, one-hot."""
    first = 0
    for classes in labels.classes:
        plus, minus = np.eye(len(classes))[np.array(np.triu_indices(len(classes), 1))]
        yield margins[:, first : first + len(plus)], plus, minus
        first += len(plus)


def _vote(margins: np.ndarray, labels: Labels) -> np.ndarray:
    """The codes of the classes with most wins. A tie goes to the largest sum of margins."""
    winners = []
    for contests, plus, minus in _contests(margins, labels):
        wins = np.sign(contests) @ (plus - minus)  # less losses, so a margin of 0 favours neither
        leading = wins == wins.max(axis=1, keepdims=True)
        winners.append(np.where(leading, contests @ (plus - minus), -np.inf).argmax(axis=1))
    return np.column_stack(winners)


def _joint(margins: np.ndarray, labels: Labels, vectors: ClassVectors) -> np.ndarray:
    """The codes of the class vectors that score highest. A gap takes its dimension's best class."""
    totals, best = np.tile(LIFT_WEIGHT * vectors.log_lifts, (len(margins), 1)), []
    dimensions = zip(_contests(margins, labels), vectors.codes.T, strict=True)
    for (contests, plus, minus), column in dimensions:
        scores = log_expit(SLOPE * contests) @ plus + log_expit(-SLOPE * contests) @ minus
        best.append(scores.argmax(axis=1))
        totals += np.c_[scores, scores.max(axis=1)][:, column]  # a gap's −1 picks the maximum
    winners = vectors.codes[totals.argmax(axis=1)]
    return np.where(winners < 0, np.column_stack(best), winners)
