"""Learn from the rows that have no label, for as long as held-out labels say that it helps."""

from collections.abc import Iterator
from copy import copy
from typing import Any, NamedTuple, Self

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike
from sklearn.metrics import accuracy_score

from marginbook.online import held_out
from marginbook.online.base import OnlineClassifier
from marginbook.online.calibration import Calibration, as_columns
from marginbook.online.inputs import check_labels
from marginbook.online.loops.guesses import Pace, new_tally
from marginbook.online.model import draft, used_columns
from marginbook.validation import check_count, check_number, check_weights

MOST_EPOCHS = 6
_FEWEST, _SAMPLE = 20, 1000  # unlabelled rows from which to tell a model's shares of the classes
_BETWEEN_LABELS = 8  # unlabelled rows for each labelled one that a pass rehearses
_REACH_OF_A_PASS = 50  # for each class, so that more rows mean smaller steps and not a longer walk
#: The pace of `fit`, which held-out labels keep in check, and that of a stream, which has none.
IN_FIT = Pace(reach=0.05, drift=np.inf, budget=np.inf, least_share=0)
IN_A_STREAM = Pace(reach=0.03, drift=0.05, budget=6, least_share=0.42)


class _Rows(NamedTuple):
    """The rows of a fit. A label of −1 is none."""

    X: Any
    scaled: Any  # X times its `column_scales`
    bounds: np.ndarray  # of the views
    labels: np.ndarray
    costs: np.ndarray
    unlabelled: np.ndarray  # row numbers
    seed: int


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
    _n_repeats: int  # as in `Pace`
    _tally: np.ndarray  # that of `loops.guesses`, for the stream so far
    #: The calibration that the held-out labels give, if `fit` learned from unlabelled rows.
    _held_out: Calibration | None

    def _start(self, classes: np.ndarray) -> None:
        super()._start(classes)
        self._n_repeats, self._tally, self._held_out = 0, new_tally(), None
        self.unlabelled_epochs_, self.held_out_f1_ = 0, np.empty(0)

    def _read_parameters(self) -> None:
        check_number("agreement", self.agreement, 0, closed=True)
        if not (isinstance(self.unlabelled_epochs, str) and self.unlabelled_epochs == "auto"):
            check_count('unlabelled_epochs, unless it is "auto",', self.unlabelled_epochs, 0)
        super()._read_parameters()

    def _guessing(self) -> tuple[np.ndarray, np.ndarray]:
        """The pace and the tally of a batch of a stream. A new class starts a new tally."""
        fresh = new_tally(max(len(self.classes_), 2))
        self._tally = np.array(self._tally) if self._tally.shape == fresh.shape else fresh
        pace = IN_A_STREAM._replace(agreement=self.agreement, n_repeats=self._n_repeats)
        if self.unlabelled_epochs == 0:
            pace = pace._replace(reach=0)
        if self.unlabelled_epochs != "auto" or len(self.classes_) > 2:
            pace = pace._replace(least_share=0)
        return np.array(pace, float), self._tally

    def _epochs(
        self, X: Any, labels: np.ndarray, costs: Any, kept: Any, random: Any, is_checked: bool
    ) -> None:
        """Learn the labelled rows as if there were no others, and then pass over the others."""
        labelled, unlabelled = kept, kept[:0]
        if labels.min() < 0:
            labelled, unlabelled = kept[labels[kept] >= 0], kept[labels[kept] < 0]
        if not len(labelled):
            raise ValueError("every labelled row has a weight of zero")
        super()._epochs(X, labels, costs, labelled, random, is_checked)
        self._n_repeats = (self.n_epochs - 1) * len(labelled)
        if len(unlabelled):
            seed = random.randint(2**31) if self.shuffle else 0
            self.unlabelled_epochs_ = self._self_train(X, labels, costs, labelled, unlabelled, seed)

    def _self_train(
        self, X: Any, labels: np.ndarray, costs: Any, labelled: Any, unlabelled: Any, seed: int
    ) -> int:
        """Replace the model by a self-trained one, if it is to be. Returns the number of passes."""
        n_epochs = self.unlabelled_epochs
        if n_epochs == 0 or len(self.classes_) < 2:
            return 0
        is_enough = len(unlabelled) >= max(len(labelled) / 2, _FEWEST)
        if n_epochs == "auto" and not (is_enough and np.bincount(labels[labelled]).max() > 1):
            order = np.random.default_rng(seed).permutation(unlabelled)  # no check can be made
            self._pass(self._model, X, labels, costs, order, True, guessing=self._guessing())
            return 0
        columns, X = used_columns(X, always=True)
        with draft(self._model, columns) as narrow:
            eta = narrow.eta.repeat(np.diff(narrow.bounds))
            scales = self._column_scales(X[np.union1d(labelled, unlabelled)], eta, narrow.bounds)
            scaled = times_columns(X, scales)
            rows = _Rows(X, scaled, narrow.bounds, labels, costs, unlabelled, seed)
            if n_epochs == "auto":
                n_epochs = self._best_epochs(rows, labelled)
            if n_epochs:
                *_, learner = self._self_trained(rows, labelled, n_epochs)
                learned = learner._model
                learned.weights[: len(scales)] *= scales[:, None]
                narrow.weights[:], narrow.sums[:] = learned.weights, 0
                narrow.eta[:], narrow.trust[:] = learned.eta, learned.trust
        return n_epochs

    def _column_scales(self, X: Any, eta: np.ndarray, bounds: np.ndarray) -> np.ndarray:
        """The factor of each column of X in self-training. Its views have these `bounds`."""
        return column_scales(X, eta)

    def _supervised(self, X: Any, rows: _Rows, labelled: np.ndarray) -> Self:
        """A new model, with no trace, that has learned these labelled rows of X."""
        learner, random = copy(self), np.random.RandomState(rows.seed)
        learner.n_features_in_, learner._model = X.shape[1], self._zeros(rows.bounds)
        learner.trace = False
        OnlineClassifier._epochs(learner, X, rows.labels, rows.costs, labelled, random, True)
        return learner

    def _self_trained(self, rows: _Rows, labelled: np.ndarray, n_epochs: int) -> Iterator[Self]:
        """A new model of the scaled columns, after each of its passes over the unlabelled rows.

        The labelled rows are mixed in. η and the trust stay as the labels alone left them.
        """
        learner, n_classes = self._supervised(rows.scaled, rows, labelled), len(self.classes_)
        start = learner._model
        model = learner._model = start._replace(weights=start.mean_weights(), sums=start.sums[:0])
        learner._settings = np.array([*self._step()._replace(rate=0), self.fit_intercept], float)
        reach = min(IN_FIT.reach, _REACH_OF_A_PASS * n_classes / len(rows.unlabelled))
        pace = np.array(IN_FIT._replace(reach=reach, agreement=self.agreement), float)
        guessing, random = (pace, new_tally(n_classes)), np.random.default_rng(rows.seed)
        for _ in range(n_epochs):
            again = np.resize(random.permutation(labelled), len(rows.unlabelled) // _BETWEEN_LABELS)
            order = random.permutation(np.r_[rows.unlabelled, again])
            learner._pass(model, rows.scaled, rows.labels, rows.costs, order, True, False, guessing)
            yield learner

    def _best_epochs(self, rows: _Rows, labelled: np.ndarray) -> int:
        """The number of passes that the held-out labels support, which may be 0."""
        scores, truth, guessed = [], [], []
        sample = rows.unlabelled[:: -(-len(rows.unlabelled) // _SAMPLE)]
        for train, test in held_out.folds(rows.labels, labelled, rows.seed):
            judged = np.r_[test, sample]
            plain, scaled = (used_columns(X[judged], always=True) for X in (rows.X, rows.scaled))
            path = [self._supervised(rows.X, rows, train)._class_scores(*plain)]
            path += [m._class_scores(*scaled) for m in self._self_trained(rows, train, MOST_EPOCHS)]
            of_test, of_sample = np.split(np.array(path), [len(test)], axis=1)
            scores.append(of_test)
            guessed.append(of_sample.argmax(axis=2))
            truth.append(rows.labels[test])
        by_epochs, y = np.concatenate(scores, axis=1), np.concatenate(truth)
        said = by_epochs.argmax(axis=2)
        self.held_out_f1_ = held_out.estimated_f1(y, said, np.hstack(guessed))
        best = held_out.supported_epochs(self.held_out_f1_, said == y, len(self.classes_))
        is_true = y[:, None] == np.arange(len(self.classes_))
        self._held_out = Calibration.of(by_epochs[best], is_true, len(labelled))
        return best

    def _class_scores(self, columns: np.ndarray, X: Any) -> np.ndarray:
        """`_scores` with a column for each class, as if the views' votes added up to 1."""
        scores = as_columns(self._scores(columns, X))
        return scores[:, : len(self.classes_)] / self._votes().sum()


def column_scales(X: Any, eta: np.ndarray) -> np.ndarray:
    """A factor for each column, which turns down the common ones and keeps the rows' mean norm.

    It is 1 / (s + 20 s̄), where s is the column's sum of squares and s̄ the mean of those sums.
    Each column counts with the `eta` of its view. One with an entry in only one row gets 0, since
    it links that row to no other.
    """
    X = sp.csr_array(X)
    squares = np.bincount(X.indices, X.data**2, X.shape[1]) * eta**2
    n_rows = np.bincount(X.indices, X.data != 0, X.shape[1])
    if not squares[is_shared := n_rows > 1].any():
        return np.ones(X.shape[1])
    factors = is_shared / (squares / squares[n_rows > 0].mean() + 20)
    return factors * np.sqrt(squares.sum() / (factors**2 @ squares))


def times_columns(X: Any, scales: np.ndarray) -> Any:
    """X with each column multiplied by its scale."""
    if not sp.issparse(X):
        return X * scales
    scaled = X.copy()
    scaled.data *= scales[X.indices]
    scaled.eliminate_zeros()
    return scaled
