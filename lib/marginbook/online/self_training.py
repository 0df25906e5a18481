"""Learn from the rows that have no label, for as long as held-out labels say that it helps."""

from collections.abc import Iterator
from copy import copy
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import accuracy_score, f1_score

from marginbook.online.base import OnlineClassifier
from marginbook.online.calibration import Calibration, as_columns
from marginbook.online.inputs import check_labels
from marginbook.online.loops.guesses import Pace
from marginbook.online.model import Model, draft, used_columns
from marginbook.validation import check_count, check_number, check_weights

MOST_EPOCHS = 6
N_FOLDS = 3
_HELD_OUT = 1000  # labelled rows that are enough to choose by
_BETWEEN_LABELS = 8  # unlabelled rows for each labelled one that a pass rehearses
_REACH_OF_A_PASS = 50  # for each class, so that more rows mean smaller steps and not a longer walk
#: The pace of `fit`, which held-out labels keep in check, and that of a stream, which has none.
IN_FIT = Pace(reach=0.05, agreement=1, drift=np.inf, budget=np.inf)
IN_A_STREAM = Pace(reach=0.03, agreement=1, drift=0.05, budget=6)


class _Rows(NamedTuple):
    """The rows of a fit. A label of −1 is none."""

    X: Any
    labels: np.ndarray
    costs: np.ndarray
    unlabelled: np.ndarray  # row numbers


class ScoresKnownLabels:
    """A mixin for classifiers whose y may have gaps."""

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The accuracy on the rows that have a label.

        Parameters
        ----------
        X : as for `predict`
            The rows.
        y : array of shape (n,)
            Each row's label, or None or NaN if it has none.
        sample_weight : array of shape (n,), default=None
            0 or more: a row with more counts for more. None is 1 for every row.
        """
        said = self.predict(X)  # type: ignore[attr-defined]
        classes, codes = check_labels(y, len(said), missing=True)
        if not len(known := np.flatnonzero(codes >= 0)):
            raise ValueError("no row has a label to score by")
        weights = check_weights(sample_weight, len(said))[known]
        return float(accuracy_score(classes[codes[known]], said[known], sample_weight=weights))


class SelfTrainingClassifier(ScoresKnownLabels, OnlineClassifier):
    """An online classifier that takes None or NaN for a row's label, and then guesses one."""

    agreement: float
    unlabelled_epochs: Any
    _takes_unlabelled = True
    _n_repeats = 0  # as in `Pace`
    _tally = np.zeros((4, 0))  # that of `loops.guesses`, for the stream so far
    #: The calibration that the held-out labels give, if `fit` learned from unlabelled rows.
    _held_out: Calibration | None = None

    def _start(self, classes: np.ndarray) -> None:
        super()._start(classes)
        for name in ("_n_repeats", "_tally", "_held_out", "unlabelled_epochs_", "held_out_f1_"):
            self.__dict__.pop(name, None)

    def _read_parameters(self) -> None:
        check_number("agreement", self.agreement, 0, closed=True)
        if not (isinstance(self.unlabelled_epochs, str) and self.unlabelled_epochs == "auto"):
            check_count('unlabelled_epochs, unless it is "auto",', self.unlabelled_epochs, 0)
        super()._read_parameters()

    def _guessing(self) -> tuple[np.ndarray, np.ndarray]:
        """The pace and the tally of a batch of a stream. A new class starts a new tally."""
        shape = 4, max(len(self.classes_), 2)
        self._tally = np.array(self._tally) if self._tally.shape == shape else np.zeros(shape)
        reach = IN_A_STREAM.reach if self.unlabelled_epochs else 0
        pace = IN_A_STREAM._replace(
            reach=reach, agreement=self.agreement, n_repeats=self._n_repeats
        )
        return np.array(pace, float), self._tally

    def _epochs(
        self, X: Any, labels: np.ndarray, costs: Any, kept: Any, random: Any, is_checked: bool
    ) -> None:
        """Learn the labelled rows as if there were no others, and then pass over the others."""
        has_label = labels >= 0
        labelled, unlabelled = (kept, kept[:0]) if has_label.all() else _apart(kept, has_label)
        if not len(labelled):
            raise ValueError("every labelled row has a weight of zero")
        super()._epochs(X, labels, costs, labelled, random, is_checked)
        self._n_repeats = (self.n_epochs - 1) * len(labelled)
        if not len(unlabelled):
            return
        columns, X = used_columns(X, always=True)
        rows, seed = _Rows(X, labels, costs, unlabelled), random.randint(2**31)
        with draft(self._model, columns) as narrow:
            n_epochs = self.unlabelled_epochs
            if n_epochs == "auto":
                n_epochs = self._best_epochs(narrow, rows, labelled, seed)
            *_, learned = self._self_trained(narrow, rows, labelled, n_epochs, seed)
            if n_epochs:  # so averaged weights move at once, and by as much
                narrow.weights[:] += learned.weights - narrow.mean_weights()
        self.unlabelled_epochs_ = n_epochs

    def _self_trained(
        self, start: Model, rows: _Rows, labelled: np.ndarray, n_epochs: int, seed: int
    ) -> Iterator[Model]:
        """A copy of a model, as it is before any pass over the unlabelled rows and after each.

        The labelled rows are mixed in. η and the trust stay as the labels left them.
        """
        model = start._replace(
            weights=start.mean_weights(), sums=start.sums[:0], state=start.state.copy()
        )
        learner, n_classes = self._untraced(), max(len(self.classes_), 2)
        learner._settings = np.array([*self._step()._replace(rate=0), self.fit_intercept], float)
        reach = min(IN_FIT.reach, _REACH_OF_A_PASS * n_classes / len(rows.unlabelled))
        pace = np.array(IN_FIT._replace(reach=reach, agreement=self.agreement), float)
        tally, random = np.zeros((4, n_classes)), np.random.default_rng(seed)
        yield model
        for _ in range(n_epochs):
            again = np.resize(random.permutation(labelled), len(rows.unlabelled) // _BETWEEN_LABELS)
            order = random.permutation(np.r_[rows.unlabelled, again])
            learner._pass(model, *rows[:3], order, True, adapts=False, guessing=(pace, tally))
            yield model

    def _best_epochs(self, like: Model, rows: _Rows, labelled: np.ndarray, seed: int) -> int:
        """The number of passes that the held-out labels support, which may be 0."""
        scores, truth = [], []
        for train, test in _folds(rows.labels, labelled, seed):
            fold = self._untraced()
            fold.n_features_in_, fold._model = rows.X.shape[1], self._zeros(like.bounds)
            random = np.random.RandomState(seed)
            OnlineClassifier._epochs(fold, *rows[:3], train, random, is_checked=True)
            held_out, path = (np.arange(rows.X.shape[1]), rows.X[test]), []
            for model in self._self_trained(fold._model, rows, train, MOST_EPOCHS, seed):
                fold._model = model
                path.append(as_columns(fold._scores(*held_out)) / fold._votes().sum())
            scores.append(np.array(path)[..., : len(self.classes_)])
            truth.append(rows.labels[test])
        if not truth:
            return 0
        by_epochs, y = np.concatenate(scores, axis=1), np.concatenate(truth)
        self.held_out_f1_, best = _verdict(by_epochs.argmax(axis=2), y)
        is_true = y[:, None] == np.arange(len(self.classes_))
        self._held_out = Calibration.of(by_epochs[best], is_true, len(labelled))
        return best

    def _untraced(self) -> "SelfTrainingClassifier":
        """A shallow copy that records no trace."""
        other = copy(self)
        other.trace = False
        return other


def _verdict(said: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, int]:
    """The macro-F1 of what was `said` after 0, 1, 2… passes, and the number of passes to make.

    The best of six scores is often ahead by luck. So it counts only if their mean is ahead of no
    pass, by half the standard error of McNemar's test. Of equal scores the last is taken.
    """
    f1 = np.array([f1_score(y, each, average="macro") for each in said]).round(12)
    is_right = said == y
    errors = np.sqrt((is_right[1:] != is_right[0]).sum(axis=1)) / len(y)
    helps = np.mean(f1[1:] - f1[0] - errors / 2) > 0
    return f1, len(f1) - 1 - int(f1[::-1].argmax()) if helps else 0


def _apart(rows: np.ndarray, has_label: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Those of these row numbers that have a label, and those that have none."""
    return rows[has_label[rows]], rows[~has_label[rows]]


def _folds(labels: np.ndarray, labelled: np.ndarray, seed: int) -> Iterator[tuple]:
    """Stratified folds of the labelled rows, as many as it takes to hold out enough of them.

    The only row of a class is never held out. (`StratifiedKFold` refuses such small classes.)
    """
    rows = np.random.default_rng(seed).permutation(labelled)
    rows = rows[np.argsort(labels[rows], kind="stable")]
    has_fellow = np.bincount(labels[rows])[labels[rows]] > 1
    fold_of = np.where(has_fellow, np.arange(len(rows)) % N_FOLDS, -1)
    for fold in range(N_FOLDS):
        if (is_out := fold_of == fold).any() and fold * is_out.sum() < _HELD_OUT:
            yield np.sort(rows[~is_out]), rows[is_out]
