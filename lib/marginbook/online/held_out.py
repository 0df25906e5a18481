"""Judge by held-out labels whether self-training has helped. See notebook 18."""

from collections.abc import Iterator

import numpy as np

N_FOLDS = 3
ENOUGH = 1000  # held-out rows to choose by


def folds(labels: np.ndarray, labelled: np.ndarray, seed: int) -> Iterator[tuple]:
    """Stratified folds of the `labelled` rows, as many as it takes to hold out enough of them.

    The only row of a class is never held out. (``StratifiedKFold`` refuses such small classes.)
    """
    rows = np.random.default_rng(seed).permutation(labelled)
    rows = rows[np.argsort(labels[rows], kind="stable")]
    has_fellow = np.bincount(labels[rows])[labels[rows]] > 1
    fold_of = np.where(has_fellow, np.arange(len(rows)) % N_FOLDS, -1)
    for fold in range(N_FOLDS):
        if (is_out := fold_of == fold).any() and fold * is_out.sum() < ENOUGH:
            yield np.sort(rows[~is_out]), rows[is_out]


def estimated_f1(y: np.ndarray, said: np.ndarray, guessed: np.ndarray) -> np.ndarray:
    """Each of some models' macro-F1 on the unlabelled rows, whose classes may be of any size.

    `said` has a line for each model, with its classes for the held-out rows, whose labels are `y`.
    Those give each class's recall. `guessed` has its classes for unlabelled rows, which give the
    share that it predicts. The true shares are unknown, and are taken to be the first model's.

    >>> y, guessed = np.array([0, 1]), np.array([[0, 0, 0, 1], [0, 0, 1, 1]])
    >>> estimated_f1(y, np.array([y, y]), guessed).round(2)  # the second's are 4/5 and 2/3
    array([1.  , 0.73])
    """
    classes = np.unique(y)
    recall = np.array([(said[:, y == c] == c).mean(axis=1) for c in classes]).T
    predicted = np.array([(guessed == c).mean(axis=1) for c in classes]).T
    right = np.minimum(predicted[0] * recall, predicted)
    return np.mean(2 * right / (predicted[0] + predicted).clip(1e-12), axis=1)


def supported_epochs(f1: np.ndarray, is_right: np.ndarray, n_classes: int) -> int:
    """How many passes to make, given the `f1` after 0, 1, 2… and which held-out rows were right.

    The best of several scores is often ahead by luck. So none counts unless their mean leads the
    first: with two classes, by the standard error of McNemar's test. Self-training seldom harms
    many classes that it can tell apart. So for K classes that error is divided by K − 1, and they
    get a start of up to four of the rows that are right beyond chance. Then the most passes are
    taken whose score is within one row of the best.
    """
    n = is_right.shape[1]
    errors = np.sqrt((is_right[1:] != is_right[0]).sum(axis=1))
    start = np.clip(n * (is_right[1:].mean() - 1 / n_classes), 0, 4) * (n_classes - 2) / n_classes
    if np.mean(f1[1:] - f1[0] - (errors / (n_classes - 1) - start) / n) <= 0:
        return 0
    return 1 + int(np.flatnonzero(f1[1:] >= f1[1:].max() - 1 / n - 1e-9)[-1])
