"""The Passive-Aggressive classifiers: one view, two views, and any number."""

from collections.abc import Sequence
from itertools import accumulate
from operator import attrgetter
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from marginbook.online.base import OnlineClassifier, Step
from marginbook.online.calibration import as_columns
from marginbook.online.calibrator import Calibrator
from marginbook.online.inputs import check_labels
from marginbook.online.loops.common import CONSENSUS, PA, PA1, PA2
from marginbook.online.model import Model, draft, used_columns, widened
from marginbook.online.self_training import SelfTrainingClassifier
from marginbook.online.steps import RULES
from marginbook.validation import check_choice, check_count, check_number, restored_on_failure

_VARIANTS = {"pa": PA, "pa1": PA1, "pa2": PA2}
_SHARED = ("C", "average", "fit_intercept", "trace", "class_weight")


class PassiveAggressive(OnlineClassifier):
    """The Passive-Aggressive classifier of Crammer et al. (2006).

    A row with hinge loss ℓ moves the weights by τ y x, where τ is ℓ/‖x‖² for PA, min(C, ℓ/‖x‖²)
    for PA-I, and ℓ/(‖x‖² + 1/2C) for PA-II. With more than two classes, the true class moves
    towards x and its strongest rival moves away, so ‖x‖² counts twice.

    Parameters
    ----------
    C : float, default=1.0
        Aggressiveness, above 0: the price of the hinge loss that is left after a step. A larger C
        allows larger steps, which learn sooner and suffer more from wrong labels.
    variant : {"pa1", "pa2", "pa"}, default="pa1"
        The step to take: PA-I, PA-II, or plain PA, which ignores C.
    n_epochs : int, default=1
        The number of passes that `fit` makes, at least 1. More fit the training rows more closely.
    shuffle : bool, default=True
        Whether `fit` shuffles the rows for each pass. `partial_fit` never does.
    random_state : int, RandomState or None, default=None
        Seeds the shuffling. None gives another order each time.
    average : bool, default=False
        Predict with the mean of the weights over all rounds. This is usually more accurate.
    fit_intercept : bool, default=False
        Give each view a constant feature of 1, which counts in its norm.
    trace : bool, default=False
        Record every round in `trace_`, which then grows with the stream.
    class_weight : dict, "balanced" or None, default=None
        A number, 0 or more, that multiplies the hinge loss of each class's rows. "balanced" gives
        the classes equal total weights, and serves `fit` only. None is 1 for all.

    Examples
    --------
    >>> model = PassiveAggressive().partial_fit([[3, 4]], [1], classes=[-1, 1])
    >>> model.coef_
    array([[0.12, 0.16]])

    Attributes
    ----------
    classes_ : array
        The labels, sorted.
    n_features_in_ : int
        The number of columns of X.
    """

    _round_parameters = attrgetter("variant", *_SHARED)

    def __init__(
        self,
        C: float = 1.0,
        variant: str = "pa1",
        *,
        n_epochs: int = 1,
        shuffle: bool = True,
        random_state: Any = None,
        average: bool = False,
        fit_intercept: bool = False,
        trace: bool = False,
        class_weight: Any = None,
    ) -> None:
        self.C, self.variant = C, variant
        super().__init__(
            n_epochs, shuffle, random_state, average, fit_intercept, trace, class_weight
        )

    def _views(self, n_features: int) -> tuple[list[int], list[float]]:
        return [0, n_features], [1.0]

    def _step(self) -> Step:
        variant = check_choice("variant", self.variant, _VARIANTS)
        return Step(_VARIANTS[variant], check_number("C", self.C, 0))


class TwoViewPA(SelfTrainingClassifier):
    """Adaptive Two-view Passive-Aggressive learning: Algorithm 1 of Nguyen, Chang and Hui.

    X is ``[view A | view B]`` and the score is η wᴬ·xᴬ + (1 − η) wᴮ·xᴮ. With u and v for the two
    terms of the margin, each round that has a loss solves

        minimise ½‖Δwᴬ‖² + ½‖Δwᴮ‖² + γ|u − v| + C max(0, 1 − u − v),

    and then, if `zeta` is given, moves η by one gradient step. With more than two classes, the
    margin is the true class's lead over its strongest rival. A view that is all zeros is absent,
    and that round has no agreement term.

    A row whose label is None or NaN takes the same step towards the model's own prediction, with a
    small C and γ of its own. See `unlabelled_epochs`.

    Parameters
    ----------
    split : int, default=None
        The number of columns of view A, from 1 to d − 1. It must be given, here or by `set_params`,
        before fitting.
    C : float, default=1.0
        The price of a unit of hinge loss, above 0. A larger C allows larger steps.
    gamma : float, default=0.1
        The price of a unit of disagreement, 0 or more. A larger γ draws the two views' margins
        together. At 0 the step is PA-I on the weighted concatenation.
    eta : float, default=0.5
        View A's weight at the start, between 0 and 1. More gives view A more say, and makes it
        learn faster. Once it adapts, it stays within [0.01, 0.99].
    zeta : float or None, default=None
        None holds η fixed. A number above 0 turns the paper's rule on: η then moves in gradient
        steps of size 1/ζ, towards the view whose weights move most. A larger ζ slows it.
    rule : {"exact", "clipped", "printed"}, default="exact"
        How a round is solved; see `two_view_step`. Only "exact" finds the optimum.
    n_epochs : int, default=1
        The number of passes that `fit` makes, at least 1. More fit the training rows more closely.
    shuffle : bool, default=True
        Whether `fit` shuffles the rows for each pass. `partial_fit` never does.
    random_state : int, RandomState or None, default=None
        Seeds the shuffling. None gives another order each time.
    average : bool, default=False
        Predict with the mean of the weights over all rounds. This is usually more accurate, and
        doubles the model's memory.
    fit_intercept : bool, default=False
        Give each view a constant feature of 1, which counts in its norm.
    trace : bool, default=False
        Record every round in `trace_`, which then grows with the stream.
    class_weight : dict, "balanced" or None, default=None
        A number, 0 or more, that multiplies the hinge loss of each class's rows. "balanced" gives
        the classes equal total weights, and serves `fit` only. None is 1 for all.
    agreement : float, default=0.5
        The γ of a row with no label, as a multiple of that row's own small C, 0 or more. At 0 such
        rows are plain self-training. More lets the view that is surer teach the other.
    unlabelled_epochs : int or "auto", default="auto"
        The number of passes, 0 or more, that `fit` makes over the rows with no label. More trust
        the model's own guesses further. "auto" takes the number from 0 to 6 that does best on
        held-out labels. At 0, `partial_fit` ignores such rows too.

    Examples
    --------
    >>> model = TwoViewPA(split=1, C=10, gamma=1)
    >>> model.partial_fit([[1, 2]], ["spam"], classes=["ham", "spam"]).coef_
    array([[1. , 0.5]])
    >>> model.predict([[0, -1], [3, 0]]).tolist()
    ['ham', 'spam']

    Attributes
    ----------
    classes_ : array
        The labels, sorted.
    n_features_in_ : int
        The number of columns of X.
    unlabelled_epochs_ : int
        The number of full passes that `fit` made over the rows with no label.
    held_out_f1_ : array
        The macro-F1 that held-out labels promised after 0 to 6 passes. It is empty unless `fit`
        chose the number of passes.
    """

    _round_parameters = attrgetter("split", "gamma", "eta", "zeta", "rule", *_SHARED)

    def __init__(
        self,
        split: int | None = None,
        C: float = 1.0,
        gamma: float = 0.1,
        eta: float = 0.5,
        zeta: float | None = None,
        rule: str = "exact",
        *,
        n_epochs: int = 1,
        shuffle: bool = True,
        random_state: Any = None,
        average: bool = False,
        fit_intercept: bool = False,
        trace: bool = False,
        class_weight: Any = None,
        agreement: float = 0.5,
        unlabelled_epochs: int | str = "auto",
    ) -> None:
        self.split, self.C, self.gamma = split, C, gamma
        self.eta, self.zeta, self.rule = eta, zeta, rule
        self.agreement, self.unlabelled_epochs = agreement, unlabelled_epochs
        super().__init__(
            n_epochs, shuffle, random_state, average, fit_intercept, trace, class_weight
        )

    def _views(self, n_features: int) -> tuple[list[int], list[float]]:
        if n_features < 2:
            raise ValueError("two views need at least two columns, but X has 1 feature(s)")
        given = _given("split, the number of columns of view A", self.split)
        split = check_count("split", given, 1, n_features - 1)
        eta = check_number("eta", self.eta, 0, 1)
        return [0, split, n_features], [eta, 1 - eta]

    def _step(self) -> Step:
        return Step(RULES[check_choice("rule", self.rule, RULES)], *_prices(self, self.zeta))

    @property
    def eta_(self) -> float:
        """View A's current weight."""
        return float(self.view_weights_[0])


class Growing(SelfTrainingClassifier):
    """A base that adds a column of weights for each new class, and can rehearse old rows."""

    _grows = True

    def _n_scores(self, n_classes: int) -> int:
        return max(2, n_classes)

    def _admit(self, present: np.ndarray, named: np.ndarray | None) -> None:
        """Add a column of zeros for each new label, keeping the classes sorted."""
        labels = [*present.tolist(), *([] if named is None else named.tolist())]
        new = [label for label in dict.fromkeys(labels) if label not in self._codes]
        if not new:
            return
        classes, places = check_labels([*self.classes_.tolist(), *new])
        bounds, weights, sums, state, _ = self._model
        self._shape(len(weights), len(classes))  # refuses too many
        self._model = Model(bounds, widened(weights, places), widened(sums, places), state.copy())
        self._set_classes(classes)

    def _restart_mean(self, columns: np.ndarray, n_rounds: int) -> None:
        """Go on from the averaged weights, as if they had stood for so many rounds.

        `columns` must include all that have been learned. The arrays are changed in place.
        """
        model = self._model
        if len(model.sums):
            for part in np.array_split(columns, 1 + len(columns) // 10_000):
                model.weights[part], model.sums[part] = model.mean_weights(part), 0
            self._n_repeats += n_rounds - int(model.n_rounds)  # the labels stay as many
            model.state[-1] = n_rounds

    def _rehearse(self, X: Any, y: Any, order: np.ndarray, sample_weight: Any) -> None:
        """Learn the rows in this order, so that the averaged weights show it in full and at once.

        A mean over all rounds would drown a late class. So these rounds start from that mean and
        have one of their own, and the weights move by the difference.
        """
        X, labels, costs, kept = self._next_batch(X, y, None, sample_weight)
        columns, X = used_columns(X)
        with draft(self._model, columns) as narrow:
            start = narrow.mean_weights()
            own = Model(narrow.bounds, start.copy(), 0 * narrow.sums, np.r_[narrow.eta, 0])
            self._pass(own, X, labels, costs, order[np.isin(order, kept)], is_checked=True)
            narrow.weights[:] += own.mean_weights() - start
            narrow.eta[:] = own.eta


class GrowingTwoViewPA(Growing, TwoViewPA):
    """A `TwoViewPA` whose `partial_fit` takes classes that it has not met before.

    It uses the many-class step from the start, so `decision_function` has a column for each
    class even when there are two. A lone class has a spare column for its rival, which the
    second class takes over. Later classes start from zero. Its parameters and attributes are
    those of `TwoViewPA`.

    Examples
    --------
    >>> model = GrowingTwoViewPA(1).partial_fit([[1, 0]], ["b"]).partial_fit([[0, 1]], ["a"])
    >>> model.predict([[1, 0], [0, 1]]).tolist()
    ['b', 'a']
    """


class MultiViewPA(SelfTrainingClassifier):
    """Passive-Aggressive learning over any number of views and classes.

    The score is Σᵥ ηᵥ wᵥ·xᵥ. With uᵥ for view v's term of the margin, each round that has a loss
    solves

        minimise ½ Σᵥ ‖Δwᵥ‖² + γ Σᵥ abs(uᵥ − median(u)) + C max(0, 1 − Σᵥ uᵥ)

    exactly, and then, if `zeta` is given, moves η by one projected gradient step. A view that is
    all zeros is absent, and takes no part in the median. With two views this is `TwoViewPA`.
    As there, a row whose label is None or NaN takes a small step towards the model's prediction.

    With `adapt`, η stays fixed and the model scores by Σᵥ aᵥ ηᵥ wᵥ·xᵥ. Before it learns
    from a row, the trust a takes an AdaGrad step down the log loss of the softmax of those scores.
    The weights w ignore a, so a view that has lost its trust goes on learning, and can win it back.

    Parameters
    ----------
    view_sizes : sequence of int, default=None
        The number of columns of each view, from left to right. It must be given before fitting.
    C : float, default=1.0
        The price of a unit of hinge loss, above 0. A larger C allows larger steps, which learn
        sooner and suffer more from wrong labels.
    gamma : float, default=0.1
        The price of a unit of disagreement, 0 or more. A larger γ draws the views' margins
        together. At 0 the step is PA-I on the weighted concatenation.
    eta : sequence of float or None, default=None
        The views' weights at the start: positive, with sum 1. A view with more has more say, and
        learns faster. None means equal. Once they adapt, each stays above 0.02 divided by the
        number of views.
    zeta : float or None, default=None
        None holds η fixed, and so does `adapt`. A number above 0 moves η in gradient steps of size
        1/ζ, so a larger ζ slows it.
    n_epochs : int, default=1
        The number of passes that `fit` makes, at least 1. More fit the training rows more closely.
    shuffle : bool, default=True
        Whether `fit` shuffles the rows for each pass. `partial_fit` never does.
    random_state : int, RandomState or None, default=None
        Seeds the shuffling. None gives another order each time.
    average : bool, default=False
        Predict with the mean of the weights over all rounds. This is usually more accurate, and
        doubles the model's memory.
    fit_intercept : bool, default=False
        Give each view a constant feature of 1, which counts in its norm.
    trace : bool, default=False
        Record every round in `trace_`, which then grows with the stream.
    class_weight : dict, "balanced" or None, default=None
        A number, 0 or more, that multiplies the hinge loss of each class's rows. "balanced" gives
        the classes equal total weights, and serves `fit` only. None is 1 for all.
    adapt : bool, default=False
        Learn how far to trust each view, and give `predict_proba`. `fit` learns the trust in its
        first pass alone, since later passes score rows that it has learned. The model keeps up to
        5,000 of its rows, to calibrate the probabilities by.
    agreement : float, default=0.5
        The γ of a row with no label, as a multiple of that row's own small C, 0 or more. At 0 such
        rows are plain self-training. More lets the view that is surer teach the other.
    unlabelled_epochs : int or "auto", default="auto"
        The number of passes, 0 or more, that `fit` makes over the rows with no label. More trust
        the model's own guesses further. "auto" takes the number from 0 to 6 that does best on
        held-out labels. At 0, `partial_fit` ignores such rows too.

    Examples
    --------
    >>> X, y = [[1, 0, 1, 1], [0, 1, -1, 0], [-1, 0, 0, -1]], ["a", "b", "c"]
    >>> model = MultiViewPA(view_sizes=[2, 1, 1], n_epochs=10, random_state=0).fit(X, y)
    >>> model.predict(X).tolist()
    ['a', 'b', 'c']
    >>> X, y = [[1, 1], [-1, 1], [1, -1], [-1, -1]] * 5, [1, 0] * 10  # the second view is no use
    >>> first, second = MultiViewPA([1, 1], adapt=True).partial_fit(X, y).trust_
    >>> bool(first > second)
    True

    Attributes
    ----------
    classes_ : array
        The labels, sorted.
    n_features_in_ : int
        The number of columns of X.
    unlabelled_epochs_ : int
        The number of full passes that `fit` made over the rows with no label.
    held_out_f1_ : array
        The macro-F1 that held-out labels promised after 0 to 6 passes. It is empty unless `fit`
        chose the number of passes.
    """

    _round_parameters = attrgetter("view_sizes", "gamma", "eta", "zeta", "adapt", *_SHARED)
    _calibrator = Calibrator()

    def __init__(
        self,
        view_sizes: Sequence[int] | None = None,
        C: float = 1.0,
        gamma: float = 0.1,
        *,
        eta: Sequence[float] | None = None,
        zeta: float | None = None,
        n_epochs: int = 1,
        shuffle: bool = True,
        random_state: Any = None,
        average: bool = False,
        fit_intercept: bool = False,
        trace: bool = False,
        class_weight: Any = None,
        adapt: bool = False,
        agreement: float = 0.5,
        unlabelled_epochs: int | str = "auto",
    ) -> None:
        self.view_sizes, self.C, self.gamma, self.eta, self.zeta = view_sizes, C, gamma, eta, zeta
        self.adapt = adapt
        self.agreement, self.unlabelled_epochs = agreement, unlabelled_epochs
        super().__init__(
            n_epochs, shuffle, random_state, average, fit_intercept, trace, class_weight
        )

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from scratch, as `PassiveAggressive.fit` does. With `adapt`, also calibrate.

        Parameters
        ----------
        X : array or sparse matrix of shape (n, d)
            The rows, with their views side by side. Values are finite.
        y : array of shape (n,)
            Each row's label, of any type, or None or NaN if it has none.
        sample_weight : array of shape (n,), default=None
            From 0 to 1e15: more lets a row cause a larger step. None is 1 for every row.
        """
        with restored_on_failure(self):
            super().fit(X, y, sample_weight)
            self._calibrator = Calibrator()
            if self.adapt:
                self._calibrator = self._calibrator.after(self, X, y, sample_weight, is_fit=True)
        return self

    def partial_fit(
        self,
        X: Any,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Go on learning, as `PassiveAggressive.partial_fit` does. With `adapt`, also calibrate.

        Parameters
        ----------
        X : array or sparse matrix of shape (n, d)
            The rows, with their views side by side. Values are finite.
        y : array of shape (n,)
            Each row's label, of any type, or None or NaN if it has none.
        classes : array, default=None
            Every label to come, on the first call. None means those in `y`.
        sample_weight : array of shape (n,), default=None
            From 0 to 1e15: more lets a row cause a larger step. None is 1 for every row.
        """
        super().partial_fit(X, y, classes, sample_weight)
        if self.adapt:
            self._calibrator = self._calibrator.after(self, X, y, sample_weight, is_fit=False)
        return self

    def _adapts(self) -> bool:
        return check_choice("adapt", self.adapt, (True, False))

    def _views(self, n_features: int) -> tuple[list[int], list[float]]:
        given = _given("view_sizes, the number of columns of each view", self.view_sizes)
        sizes = [check_count("each of view_sizes", size) for size in np.ravel(given)]
        bounds = [0, *accumulate(sizes)]
        if bounds[-1] != n_features:
            raise ValueError(f"view_sizes add up to {bounds[-1]}, but X has {n_features} columns")
        n_views = len(bounds) - 1
        if self.eta is None:
            return bounds, [1 / n_views] * n_views
        eta = [check_number("each of eta", weight, 0) for weight in np.ravel(self.eta)]
        if len(eta) != n_views or abs(sum(eta) - 1) > 1e-6:
            raise ValueError(f"eta must be {n_views} weights that add up to 1, not {self.eta!r}")
        return bounds, eta

    def _step(self) -> Step:
        return Step(CONSENSUS, *_prices(self, None if self.adapt else self.zeta))

    @property
    def eta_(self) -> np.ndarray:
        """Each view's current weight."""
        return self.view_weights_

    @property
    def trust_(self) -> np.ndarray:
        """How far each view is trusted. It starts at the number of views, and can fall to 0.01."""
        check_is_fitted(self)
        if not self._model.trust.size:
            raise AttributeError(
                "this model has no trust, because it was fitted without adapt=True"
            )
        return self._model.trust[0].copy()

    @property
    def trace_scores_(self) -> np.ndarray:
        """With `adapt` and `trace`, ηᵥ wᵥ·xᵥ before each round: (rounds, views, classes).

        Of two classes, the first always scores 0.
        """
        n_views, n_scores = len(self.trust_), self._model.weights.shape[1]
        if not self._traces:
            raise AttributeError("trace_scores_ needs a model that was fitted with trace=True")
        lines = np.concatenate([numbers[:, -n_views * n_scores :] for *_, numbers in self._traces])
        return np.pad(
            lines.reshape(-1, n_views, n_scores), [(0, 0), (0, 0), (int(n_scores == 1), 0)]
        )

    @available_if(lambda model: model.adapt or hasattr(model, "trust_"))
    def predict_proba(self, X: Any) -> np.ndarray:
        """With `adapt`, each class's probability.

        It says how often such a lead was right in a cross-validation. After a long stream of
        distinct rows, learned in their own order, it is the softmax of `decision_function`.

        Parameters
        ----------
        X : array or sparse matrix of shape (n, d)
            The rows, with their views side by side. Values are finite.
        """
        scores = as_columns(self.decision_function(X))
        if not hasattr(self, "trust_"):
            raise ValueError("this model was fitted without adapt=True; fit it again")
        if (curve := self._calibrator.curve) is None:
            return softmax(scores, axis=1)
        return curve.probabilities(scores / self._votes().sum())


def _given(what: str, value: Any) -> Any:
    """The parameter that says where the views are, which has no default."""
    if value is None:
        raise ValueError(f"give {what}: X alone does not say where a view ends")
    return value


def _prices(model: TwoViewPA | MultiViewPA, zeta: float | None) -> tuple[float, float, float]:
    """The checked C, γ and 1/ζ."""
    rate = 0.0 if zeta is None else 1 / check_number("zeta", zeta, 0)
    return check_number("C", model.C, 0), check_number("gamma", model.gamma, 0, closed=True), rate
