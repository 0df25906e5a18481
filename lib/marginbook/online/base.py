"""What the PA estimators share: the model's arrays, fitting, and prediction."""

from operator import attrgetter
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from marginbook.migrations import Upgradable
from marginbook.online.inputs import (
    as_one_row,
    as_rows,
    check_entries,
    check_labels,
    check_matrix,
    check_streamable,
)
from marginbook.online.loops import training
from marginbook.online.loops.common import PRINTED
from marginbook.online.loops.general import TRACED
from marginbook.online.model import Blocks, Model, draft, used_columns, writeable
from marginbook.validation import (
    MAX_WEIGHT,
    check_choice,
    check_class_weight,
    check_count,
    check_largest_weight,
    check_weights,
    restored_on_failure,
)

MAX_WEIGHTS = 500_000_000  # columns times classes: 4 GB, and as much again when averaging
_WORK_PER_CALL = 50_000_000  # multiplications between two chances to notice Ctrl-C
_CSR = (sp.csr_matrix, sp.csr_array)
_LISTS = (list, np.ndarray, tuple)


class Step(NamedTuple):
    """How a round is solved: the code of a rule in `loops`, C, γ and 1/ζ."""

    rule: int
    C: float
    gamma: float = 0.0
    rate: float = 0.0


class OnlineClassifier(Upgradable, ClassifierMixin, BaseEstimator):
    """A linear classifier over views, trained a row at a time."""

    classes_: np.ndarray
    n_features_in_: int
    _model: Model

    #: Reads the parameters that a round depends on. `_learned_one_row` compares them to `_checked`.
    _round_parameters: attrgetter
    #: Those parameters when they were last checked; None if `_learned_one_row` must not be used.
    _checked: tuple | None = None
    #: Whether `partial_fit` takes classes that it has not met.
    _grows = False
    #: Whether a row may have no label. Its code is then −1.
    _takes_unlabelled = False

    def __init__(
        self,
        n_epochs: int,
        shuffle: bool,
        random_state: Any,
        average: bool,
        fit_intercept: bool,
        trace: bool,
        class_weight: Any = None,
    ) -> None:
        self.n_epochs, self.shuffle, self.random_state = n_epochs, shuffle, random_state
        self.average, self.fit_intercept, self.trace = average, fit_intercept, trace
        self.class_weight = class_weight

    def _views(self, n_features: int) -> tuple[list[int], list[float]]:
        """The views' bounds, and their weights at the start."""
        raise NotImplementedError

    def _step(self) -> Step:
        """The checked parameters of a round."""
        raise NotImplementedError

    def _adapts(self) -> bool:
        """Whether the model is to learn how far to trust each view."""
        return False

    def _n_scores(self, n_classes: int) -> int:
        """The number of columns of weights. Two classes share one."""
        if n_classes < 2:
            raise ValueError("y has only one class; to start from one, give partial_fit `classes`")
        return 1 if n_classes == 2 else n_classes

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from scratch, in `n_epochs` passes over dense or sparse rows.

        A row's weight multiplies its hinge loss, and so C. A row of weight 0 is left out.

        Parameters
        ----------
        X : array or sparse matrix of shape (n, d)
            The rows, with their views side by side. Values are finite.
        y : array of shape (n,)
            Each row's label, of any type. With two or more views, None or NaN means no label.
        sample_weight : array of shape (n,), default=None
            From 0 to 1e15: more lets a row cause a larger step. None is 1 for every row.
        """
        with restored_on_failure(self):
            X = check_matrix(self, X, reset=True)
            classes, labels = check_labels(y, X.shape[0], missing=self._takes_unlabelled)
            self._learn(X, classes, labels, sample_weight)
        return self

    def _learn(
        self,
        X: Any,
        classes: np.ndarray,
        labels: np.ndarray,
        sample_weight: ArrayLike | None = None,
        is_checked: bool = False,
    ) -> None:
        """`fit`, on what `check_matrix` and `check_labels` gave.

        `is_checked` says that X has also been through `check_entries`.
        """
        n_epochs = check_count("n_epochs", self.n_epochs)
        check_choice("shuffle", self.shuffle, (True, False))
        random = check_random_state(self.random_state)
        is_partial = sample_weight is not None or self.class_weight is not None or labels.min() < 0
        # A single two-class pass over every row checks the entries as it reads them.
        if not is_checked and (n_epochs > 1 or len(classes) != 2 or is_partial):
            X, is_checked = check_entries(X), True
        self._start(classes)
        costs, kept = self._costs(labels, sample_weight)
        if not len(kept):
            raise ValueError("every row has a weight of zero")
        self._epochs(X, labels, costs, kept, random, is_checked)

    def _epochs(
        self, X: Any, labels: np.ndarray, costs: Any, kept: Any, random: Any, is_checked: bool
    ) -> None:
        """Make `n_epochs` passes over the rows that are `kept`."""
        for epoch in range(self.n_epochs):
            order = random.permutation(kept) if self.shuffle else kept
            # Trust is learned in the first pass alone: later ones score rows that were learned.
            self._pass(self._model, X, labels, costs, order, is_checked, adapts=epoch == 0)

    def partial_fit(
        self,
        X: Any,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Go on learning, in one pass over the rows in the order given.

        Parameters
        ----------
        X : array or sparse matrix of shape (n, d)
            The rows, with their views side by side. Values are finite.
        y : array of shape (n,)
            Each row's label, of any type. With two or more views, None or NaN means no label.
        classes : array, default=None
            Every label to come, on the first call. None means those in `y`.
        sample_weight : array of shape (n,), default=None
            From 0 to 1e15: more lets a row cause a larger step. None is 1 for every row.
        """
        if self._learned_one_row(X, y, classes, sample_weight):
            return self
        with restored_on_failure(self):
            X, labels, costs, kept = self._next_batch(X, y, classes, sample_weight)
            model, guessing = self._model, self._guessing() if labels.min() < 0 else None
            # A pass that could stop half-way, at Ctrl-C or an overflow, works on a copy.
            may_stop = self._rows_per_call(X) < len(kept) or self._step().rule == PRINTED
            if may_stop or isinstance(model.weights, Blocks):
                columns, X = used_columns(X)
                with draft(model, columns) as narrow:
                    self._pass(narrow, X, labels, costs, kept, is_checked=True, guessing=guessing)
            else:
                self._pass(model, X, labels, costs, kept, is_checked=True, guessing=guessing)
        return self

    def _guessing(self) -> tuple[np.ndarray, np.ndarray]:
        """The pace and the tally for a batch that has rows with no label."""
        raise NotImplementedError

    def _next_batch(self, X: Any, y: Any, classes: Any, sample_weight: Any) -> tuple:
        """Check a batch, and make the model ready for it. Gives X, its codes, and `_costs`."""
        check_streamable(self.class_weight)
        is_first = not hasattr(self, "classes_")
        X = check_entries(check_matrix(self, X, reset=is_first))
        present, labels = check_labels(y, X.shape[0], missing=self._takes_unlabelled)
        named = None if classes is None else check_labels(classes)[0]
        if is_first:
            self._start(present if named is None else named)
        self._admit(present, named)
        self._read_parameters()
        labels = np.array([*map(self._codes.get, present.tolist()), -1], np.intp)[labels]
        self._model = Model(*map(writeable, self._model))
        return X, labels, *self._costs(labels, sample_weight)

    def _learned_one_row(self, X: Any, y: Any, classes: Any, sample_weight: Any) -> bool:
        """Learn from a single valid CSR row, without scikit-learn's slow checks.

        False, with nothing changed, for any other input. `partial_fit` then takes it or refuses it.
        """
        try:
            if not (
                type(X) in _CSR
                and self._round_parameters(self) == self._checked
                and X.shape == (1, self.n_features_in_)
                and type(y) in _LISTS
                and len(y) == 1
                and (classes is None or set(classes) == self._codes.keys())
                and (model := self._model).weights.flags.writeable
            ):
                return False
            cost = 1.0
            if sample_weight is not None or self.class_weight is not None:
                (weight,) = (1.0,) if sample_weight is None else sample_weight
                of_class = 1.0 if self.class_weight is None else self.class_weight.get(y[0], 1.0)
                if not (weight > 0 and 0 < (cost := float(weight * of_class)) <= MAX_WEIGHT):
                    return False
            data, indices, indptr = as_one_row(X)
            return training.train_one(
                data,
                indices,
                indptr,
                self._codes[y[0]],
                cost,
                self._settings,
                model.bounds,  # one by one: unpacking a named tuple costs 5% of this method
                model.weights,
                model.sums,
                model.state,
                model.trust,
            )
        except (AttributeError, KeyError, TypeError, ValueError):
            return False

    def _costs(self, labels: np.ndarray, sample_weight: Any) -> tuple[np.ndarray, np.ndarray]:
        """Each row's weight times its class's (empty if there are none), and the rows above 0.

        A row with no label has no class, and keeps its own weight.
        """
        if sample_weight is None and self.class_weight is None:
            return np.empty(0), np.arange(len(labels))
        costs = check_weights(sample_weight, len(labels))
        classes = self.classes_.tolist()
        totals = np.bincount(labels + 1, costs, len(classes) + 1)[1:]
        of_class = check_class_weight(self.class_weight, classes, totals, more=self._grows)
        costs *= np.r_[of_class, 1][labels]
        return check_largest_weight(costs), np.flatnonzero(costs)

    def _start(self, classes: np.ndarray) -> None:
        """Make a model of zeros for these classes."""
        if not len(classes):
            raise ValueError(
                "Input y contains NaN or None in every row: at least one needs a label, or else "
                "give partial_fit `classes`"
            )
        self._layout = self._read_layout()
        self._set_classes(classes)
        self._model = self._zeros(self._layout[0])
        self._traces: tuple = ()
        self._read_parameters()

    def _zeros(self, bounds: ArrayLike) -> Model:
        """A model that has learned nothing, for views with these bounds."""
        bounds, (_, eta, average, _) = np.array(bounds), self._layout
        weights = np.zeros(self._shape(int(bounds[-1]) + len(eta), len(self.classes_)))
        sums = np.zeros(weights.shape if average else (0, weights.shape[1]))
        trust = np.outer([len(eta), 0], np.ones(len(eta) * self._adapts()))
        return Model(bounds, weights, sums, np.array([*eta, 0.0]), trust)

    def _shape(self, n_rows: int, n_classes: int) -> tuple[int, int]:
        """The shape of the weights, unless they would be too many."""
        n_scores = self._n_scores(n_classes)
        if n_rows * n_scores > MAX_WEIGHTS:
            raise ValueError(
                f"{self.n_features_in_:,} columns and {n_classes:,} classes need more than the "
                f"limit of {MAX_WEIGHTS:,} weights"
            )
        return n_rows, n_scores

    def _set_classes(self, classes: np.ndarray) -> None:
        self.classes_ = classes
        self._codes = {label: code for code, label in enumerate(classes.tolist())}

    def _admit(self, present: np.ndarray, named: np.ndarray | None) -> None:
        """Refuse any label, `present` in y or `named` in ``classes``, that the model lacks."""
        known = self.classes_.tolist()
        if named is not None and named.tolist() != known:
            raise ValueError(f"classes={named.tolist()} differs from the model's classes, {known}")
        if unknown := [label for label in present.tolist() if label not in self._codes]:
            raise ValueError(f"y has labels {unknown} outside the model's classes, {known}")

    def _read_layout(self) -> tuple:
        """The checked parameters that fix the model's arrays: bounds, η, average and intercept."""
        flags = ("average", "fit_intercept")
        return (
            *self._views(self.n_features_in_),
            *(check_choice(name, getattr(self, name), (True, False)) for name in flags),
        )

    def _read_parameters(self) -> None:
        """Check the parameters, which may have changed since the last call, and keep them."""
        if self._read_layout() != self._layout or self._adapts() != bool(self._model.trust.size):
            raise ValueError(
                "the views, eta, adapt, average and fit_intercept cannot change while a model is "
                "learning; call fit to start again"
            )
        self._settings = np.array([*self._step(), self.fit_intercept], dtype=float)
        is_plain = not check_choice("trace", self.trace, (True, False))
        is_plain &= not hasattr(self, "feature_names_in_")
        self._checked = self._round_parameters(self) if is_plain else None

    def _rows_per_call(self, X: Any) -> int:
        """How many rows to give the compiled loop at a time. It cannot be interrupted."""
        work_per_row = (X.size / X.shape[0] + 20) * self._model.weights.shape[1]
        return max(1, int(_WORK_PER_CALL / work_per_row))

    def _pass(
        self,
        model: Model,
        X: Any,
        labels: np.ndarray,
        costs: np.ndarray,
        order: np.ndarray,
        is_checked: bool,
        adapts: bool = True,
        guessing: tuple | None = None,
    ) -> None:
        """Learn from the rows of X in this order, changing `model` in place.

        Unless `is_checked`, a bad entry raises half-way, so the model must be a new one. Rows
        with no label need `guessing`: the pace and the tally of `loops.guesses`.
        """
        rows, size, start = as_rows(X), self._rows_per_call(X), 0
        seen = np.zeros(0 if is_checked else X.shape[1], dtype=np.uint32)
        of_trust = len(model.trust[0]) * (1 + model.weights.shape[1])
        width = len(TRACED) + len(model.eta) + of_trust
        trace = np.zeros((len(order) if self.trace else 0, width))
        learner = tuple(model), self._settings, guessing or training.NO_GUESSING
        while start < len(order):
            part = slice(start, start + size)
            done = training.train(
                rows, labels, costs, order[part], *learner, adapts, trace[part], seen
            )
            if done == training.OVERFLOW:
                raise ValueError("the weights overflowed; rule='printed' has no bound on its step")
            if done < len(order[part]):  # the rest needs checked entries
                rows, seen = as_rows(check_entries(X)), seen[:0]
            start += done
        if self.trace:
            order, trace = order[has_label := labels[order] >= 0], trace[has_label]
            predicted = np.minimum(trace[:, 0].astype(int), len(self.classes_) - 1)
            names = self.classes_[labels[order]], self.classes_[predicted]
            self._traces = (*self._traces, (order, *names, trace[:, 1:]))

    @property
    def coef_(self) -> np.ndarray:
        """A copy of the weights, not scaled by η: (1, d) for two classes, else (classes, d)."""
        check_is_fitted(self)
        return self._model.mean_weights(slice(self.n_features_in_)).T

    @property
    def intercept_(self) -> np.ndarray:
        """The constant in `decision_function`: the views' intercepts, each times its vote."""
        check_is_fitted(self)
        return self._votes() @ self._model.mean_weights(slice(self.n_features_in_, None))

    def _votes(self) -> np.ndarray:
        """What multiplies each view's score: its η, times its trust where that is learned."""
        return self._model.eta * (self._model.trust[0] if self._model.trust.size else 1)

    @property
    def view_weights_(self) -> np.ndarray:
        """Each view's current weight η. They sum to 1."""
        check_is_fitted(self)
        return self._model.eta.copy()

    @property
    def n_rounds_(self) -> int:
        """The number of rows seen, counting each pass, but no row of weight 0 or with no label."""
        check_is_fitted(self)
        return int(self._model.n_rounds)

    @property
    def trace_(self) -> pd.DataFrame:
        """With ``trace=True``, a line for each labelled round, on the model *before* its step.

        The columns are ``row``, ``label``, ``predicted``, ``mistake``, ``margin``, ``loss``,
        ``tau``, ``disagreement``, ``eta`` (the first view's weight), and ``eta_1``, ``eta_2``…
        for the later views. `adapt` adds ``trust``, ``trust_1``… With `average`,
        ``predicted`` and ``mistake`` use the mean weights.
        """
        if not getattr(self, "_traces", ()):
            raise AttributeError("trace_ needs a model that was fitted with trace=True")
        row, label, predicted, numbers = map(np.concatenate, zip(*self._traces, strict=True))
        views = ["", *(f"_{v}" for v in range(1, len(self.view_weights_)))]
        kinds = ["eta", "trust"] if self._model.trust.size else ["eta"]
        names = [*TRACED[1:], *(kind + view for kind in kinds for view in views)]
        frame = pd.DataFrame(numbers[:, : len(names)], columns=names)
        frame.insert(1, "loss", np.maximum(0, 1 - frame["margin"]))
        labels = {"row": row, "label": label, "predicted": predicted, "mistake": label != predicted}
        return pd.concat([pd.DataFrame(labels), frame], axis=1)

    def scaled_weights(self, columns: ArrayLike) -> np.ndarray:
        """What a unit in each of these columns adds to each score: weight × η × any trust.

        Parameters
        ----------
        columns : array of int
            Column numbers of X.
        """
        check_is_fitted(self)
        views = np.searchsorted(self._model.bounds, columns, side="right") - 1
        return self._votes()[views, None] * self._model.mean_weights(np.asarray(columns))

    def decision_function(self, X: Any) -> np.ndarray:
        """Σᵥ ηᵥ wᵥ·xᵥ, of shape (rows,) for two classes and otherwise (rows, classes).

        With `adapt`, each term is multiplied by its view's trust. To predict without a view,
        leave its columns at zero.

        Parameters
        ----------
        X : array or sparse matrix of shape (n, d)
            The rows, with their views side by side. Values are finite.
        """
        check_is_fitted(self)
        return self._scores(*used_columns(check_entries(check_matrix(self, X, reset=False))))

    def _scores(self, columns: np.ndarray, X: Any) -> np.ndarray:
        """`decision_function`, for checked rows that hold these columns alone."""
        scores = X @ self.scaled_weights(columns) + self.intercept_
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict(self, X: Any) -> np.ndarray:
        """The class with the highest score. A binary score of exactly 0 gives ``classes_[0]``.

        Parameters
        ----------
        X : array or sparse matrix of shape (n, d)
            The rows, with their views side by side. Values are finite.
        """
        return self._best_classes(self.decision_function(X))

    def _best_classes(self, scores: np.ndarray) -> np.ndarray:
        """`predict`, from the scores of `decision_function`."""
        if scores.ndim == 1:
            return self.classes_[(scores > 0).astype(int)]
        return self.classes_[scores[:, : len(self.classes_)].argmax(axis=1)]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
