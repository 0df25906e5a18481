"""Classify math documents by topic, from their prose and their formulas."""

from collections.abc import Sequence
from copy import copy
from itertools import compress
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.exceptions import NotFittedError

from marginbook import mathtext
from marginbook.online import GrowingTwoViewPA
from marginbook.online.inputs import check_labels, check_streamable
from marginbook.online.model import used_columns
from marginbook.online.self_training import ScoresKnownLabels
from marginbook.topics.encoding import EncodedPA
from marginbook.topics.evidence import ranked, weighed_terms
from marginbook.topics.learning import MEMORY, NO_LABEL, TextLearner, are_labelled, some
from marginbook.validation import check_count

_LEARNER_PARAMETERS = (
    "C",
    "gamma",
    "zeta",
    "n_epochs",
    "random_state",
    "average",
    "class_weight",
    "agreement",
    "unlabelled_epochs",
)


class MathTopicClassifier(ScoresKnownLabels, ClassifierMixin, TextLearner):
    r"""An online classifier over a document's prose and its formulas, from raw strings.

    It runs `TwoViewPA`, but at its defaults the paper's agreement and adaptation are both off. It
    is then a weighted concatenation: PA-I on the prose times 0.6 beside the formulas times 0.4.

    The prose view holds words and word pairs; the math view holds features of the formulas'
    operator trees. Each is hashed into a fixed number of columns, weighted by tf-idf and scaled to
    unit length. So `partial_fit` can meet new words, formulas and topics for ever, in any order,
    while the weights stay at 32 bytes times `n_features` for each topic.

    A document whose topic is None or NaN is learned too, by self-training in which the views are
    made to agree. That is worth most when there are few labels and thousands of such documents.

    Every method that takes documents also takes the matrix that `count` makes of them.

    Parameters
    ----------
    C : float, default=2.0
        The price of a unit of hinge loss, above 0. A larger C allows larger steps, which learn
        sooner and suffer more from wrong labels.
    gamma : float, default=0.0
        The price of a unit of disagreement, 0 or more. A larger γ draws the margins of the prose
        and the formulas together.
    eta : float, default=0.6
        The weight of the prose, between 0 and 1. Each document's prose is scaled to the length η
        and its formulas to 1 − η, so more gives the prose more say.
    zeta : float or None, default=None
        None holds η fixed. A number above 0 moves η in gradient steps of size 1/ζ. Over many topics
        it then drifts to the prose, and the formulas' help is lost. A larger ζ slows that.
    average : bool, default=True
        Predict with the mean of the weights over all rounds, which is usually more accurate.
    n_epochs : int, default=5
        The number of shuffled passes that `fit` makes, at least 1. More fit the training documents
        more closely.
    random_state : int, RandomState or None, default=0
        Seeds the shuffling. None gives another order each time.
    kinds : list of str, default=RICH_KINDS
        The kinds of math feature, from ``mathtext.ALL_KINDS``. The default leaves out LaTeX tokens,
        which would double the features and make `explain` harder to read.
    n_features : int, default=2**18
        The number of hashed columns of each view, up to 2²⁶. With more, fewer terms share a column,
        and the model is larger.
    n_jobs : int or None, default=None
        The number of joblib workers that parse the documents. None is one, and -1 is every core.
    class_weight : dict, "balanced" or None, default=None
        A number, 0 or more, that multiplies the hinge loss of each topic's documents. A dict may
        name topics that are still to come. "balanced" gives the topics equal total weights, and
        serves `fit` only. None is 1 for all.
    memory : int, default=20000
        The most documents, 0 or more, whose hashed counts and labels are kept, in at most 4 kB
        each. `partial_fit` rehearses them beside a batch that is unlike the past, so with more it
        forgets less. With 0 it makes one pass over each batch in the order given. As many
        unlabelled documents are kept apart from those.
    agreement : float, default=0.5
        The γ of an unlabelled document, as a multiple of its own small C, 0 or more. At 0 such
        documents are plain self-training. More lets the view that is surer teach the other.
    unlabelled_epochs : int or "auto", default="auto"
        The number of passes, 0 or more, that a fit makes over the unlabelled documents. More trust
        the model's own guesses further. "auto" takes the number from 0 to 6 that does best on
        held-out labels. At 0 they serve only for the idf.
    encoder : transformer or None, default=None
        Any of scikit-learn's kind from strings to dense rows, such as a pretrained encoder.
        Its rows, centred and at unit length, are a third view. A copy is fitted, without labels, on
        the documents of `fit` or of the first `partial_fit`, unless it is a ``FrozenEstimator``.
    encoder_weight : float, default=0.33
        The length of that view, between 0 and 1. The prose and the formulas share the rest, so more
        gives the encoder more say.

    Attributes
    ----------
    classes_ : array
        The topics met so far, sorted.
    n_documents_ : int
        The number of documents learned, with a label or without.
    learner_ : GrowingTwoViewPA
        The model over the columns that `features` gives; with an encoder, a `MultiViewPA`. Its
        ``unlabelled_epochs_`` and ``held_out_f1_`` say what use was made of unlabelled documents.

    Examples
    --------
    >>> posts = [r"Is $2^p - 1$ prime?", r"Find the area $\int_0^1 x^2 \, dx$."]
    >>> model = MathTopicClassifier().fit(posts, ["number theory", "calculus"])
    >>> model.predict([r"$\int_0^\pi \sin x \, dx$"]).tolist()
    ['calculus']
    >>> model = model.partial_fit([r"A fair coin has $P(H) = 1/2$."], ["probability"])
    >>> model.top_k(["Toss a coin."], k=1).tolist()
    [['probability']]
    """

    _is_exclusive = True

    def __init__(
        self,
        *,
        C: float = 2.0,
        gamma: float = 0.0,
        eta: float = 0.6,
        zeta: float | None = None,
        average: bool = True,
        n_epochs: int = 5,
        random_state: Any = 0,
        kinds: Sequence[str] = mathtext.RICH_KINDS,
        n_features: int = 2**18,
        n_jobs: int | None = None,
        class_weight: Any = None,
        memory: int = MEMORY,
        agreement: float = 0.5,
        unlabelled_epochs: int | str = "auto",
        encoder: Any = None,
        encoder_weight: float = 0.33,
    ) -> None:
        self.C, self.gamma, self.eta, self.zeta, self.average = C, gamma, eta, zeta, average
        self.n_epochs, self.random_state = n_epochs, random_state
        self.kinds, self.n_features, self.n_jobs = kinds, n_features, n_jobs
        self.class_weight, self.memory = class_weight, memory
        self.agreement, self.unlabelled_epochs = agreement, unlabelled_epochs
        self.encoder, self.encoder_weight = encoder, encoder_weight

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from scratch.

        A document's weight multiplies its hinge loss. It counts once in the idf, unless it is 0.

        Parameters
        ----------
        X : list of str, or sparse matrix
            Documents with LaTeX formulas, or the matrix that `count` makes of them.
        y : array of shape (n,)
            Each document's topic, of any type, or None or NaN if it has none.
        sample_weight : array of shape (n,), default=None
            From 0 to 1e15: a document with more counts for more. None is 1 for every document.
        """
        return self._learn(X, y, None, sample_weight, is_stream=False)

    def partial_fit(
        self,
        X: Any,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Go on learning, from any mix of topics. The idf takes these documents in first.

        A topic that the model has not met is added, so `classes` is never needed.

        Parameters
        ----------
        X : list of str, or sparse matrix
            Documents with LaTeX formulas, or the matrix that `count` makes of them.
        y : array of shape (n,)
            Each document's topic, of any type, or None or NaN if it has none.
        classes : array, default=None
            Labels that are still to come. It is never needed.
        sample_weight : array of shape (n,), default=None
            From 0 to 1e15: a document with more counts for more. None is 1 for every document.
        """
        check_streamable(self.class_weight)
        return self._learn(X, y, classes, sample_weight, is_stream=True)

    def _admit(self, y: Any, classes: Any, is_kept: np.ndarray, fresh: bool) -> list[tuple]:
        present, codes = check_labels(y, len(is_kept), missing=True)
        if fresh:
            self.learner_, self.classes_ = self._new_learner(), present
        else:
            self._check_columns()
            self.learner_ = copy(self.learner_)  # a failure then restores the old one
            vars(self.learner_).update(self._new_learner().get_params())
        named = [] if classes is None else check_labels(classes)[0].tolist()
        if new := {*present.tolist(), *named} - {*self.classes_.tolist()}:
            self.classes_ = check_labels([*self.classes_.tolist(), *new])[0]
        labels = [*zip(present.tolist()), NO_LABEL]
        return [labels[code] for code in codes]

    def _new_learner(self) -> Any:
        """An unfitted model of two views, or with an encoder of three."""
        width, eta = self._width(), self._view_weights()
        shared = {name: getattr(self, name) for name in _LEARNER_PARAMETERS}
        if self.encoder is None:
            return GrowingTwoViewPA(width, eta=self.eta, **shared)
        return EncodedPA([width, width, len(self._encoding.centre)], eta=eta, **shared)

    def _target(self, labels: list[tuple]) -> np.ndarray:
        """The labels as the learner's y."""
        kind = object if NO_LABEL in labels else self.classes_.dtype
        return np.array([label for (label,) in labels], kind)

    def _fit_and_calibrate(self, counts: Any, labels: list[tuple], weights: np.ndarray) -> None:
        if NO_LABEL not in labels:
            return super()._fit_and_calibrate(counts, labels, weights)
        self._fit(counts, labels, weights)  # which holds out labels, to choose its passes by
        labelled = some((counts, labels, weights), are_labelled(labels))
        self._calibration = self.learner_._held_out or self._cross_validated(*labelled)

    def _fit(self, counts: Any, labels: list[tuple], weights: np.ndarray) -> None:
        self.learner_ = self._new_learner()
        self.learner_.fit(self.features(counts), self._target(labels), weights)
        if self.memory:  # or all those passes would outweigh the documents that are to come
            n_labelled = int(are_labelled(labels).sum())
            used = np.flatnonzero(np.r_[self._seen_in, np.ones_like(self._encoding.centre)])
            self.learner_._restart_mean(used, n_labelled // 3 + 1)
        self.learner_._admit(self.classes_, None)

    def _pass(self, counts: Any, labels: list[tuple], weights: np.ndarray, is_new: Any) -> None:
        learner, rows = self.learner_, self.features(counts)
        if not hasattr(learner, "classes_"):  # only now is the width of an encoder's view known
            learner = self.learner_ = self._new_learner()
        else:
            learner._admit(self.classes_, None)
            if is_new.any():
                scores = learner._scores(*used_columns(rows))[is_new, : len(self.classes_)]
                truth = self._truth([*compress(labels, is_new)])
                self._calibration = self._calibration.after(scores, truth)
        if labels and len(self.classes_):
            learner.partial_fit(rows, self._target(labels), self.classes_, weights)

    def _rehearse(self, counts: Any, labels: list[tuple], weights: np.ndarray, order: Any) -> None:
        self.learner_._admit(self.classes_, None)
        self.learner_._rehearse(self.features(counts), self._target(labels), order, weights)

    def _scores(self, X: Any, view: str | None = None) -> np.ndarray:
        features = self.features(X, view)
        if not hasattr(self.learner_, "classes_"):
            raise NotFittedError("no document so far has had a label, so there is no topic to give")
        return self.learner_.decision_function(features)[:, : len(self.classes_)]

    @property
    def eta_(self) -> float:
        """The current weight of the prose."""
        return float(self.learner_.view_weights_[0])

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each document's probability of each topic. With no known word or formula, all are equal.

        They say how often such a lead was right on documents that were not yet learned.

        Parameters
        ----------
        X : list of str, or sparse matrix
            Documents with LaTeX formulas, or the matrix that `count` makes of them.
        """
        _, chances, is_known = self._judge(X)
        return np.where(is_known[:, None], chances, 1 / len(self.classes_))

    def decision_function(self, X: Any, view: str | None = None) -> np.ndarray:
        """A score for each topic. With two topics, as in scikit-learn, the second one's lead.

        Parameters
        ----------
        X : list of str, or sparse matrix
            Documents with LaTeX formulas, or the matrix that `count` makes of them.
        view : {"prose", "math", "encoder"} or None, default=None
            The one view to use. None uses all.
        """
        scores = self._scores(X, view)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def top_k(self, X: Any, k: int = 3, view: str | None = None) -> np.ndarray:
        """Each document's `k` best topics, best first; all of them, if there are fewer.

        Parameters
        ----------
        X : list of str, or sparse matrix
            Documents with LaTeX formulas, or the matrix that `count` makes of them.
        k : int, default=3
            How many to give, at least 1.
        view : {"prose", "math", "encoder"} or None, default=None
            The one view to use. None uses all.
        """
        ranking = np.argsort(-self._scores(X, view), axis=1, kind="stable")
        return self.classes_[ranking[:, : check_count("k", k)]]

    def predict(self, X: Any, view: str | None = None) -> np.ndarray:
        """Each document's best topic, by all the views or by one alone.

        Parameters
        ----------
        X : list of str, or sparse matrix
            Documents with LaTeX formulas, or the matrix that `count` makes of them.
        view : {"prose", "math", "encoder"} or None, default=None
            The one view to use. None uses all.
        """
        return self.top_k(X, 1, view)[:, 0]

    def explain(self, document: str, n: int | None = 10) -> pd.DataFrame:
        """The `n` words and subexpressions that do most to separate the two best topics.

        ``weight`` is what each adds to the best topic's lead over the runner-up, and ``favours``
        names the topic that it speaks for. With ``n=None`` the weights add up to that lead.
        An encoder has one row, for its share of the lead.

        Parameters
        ----------
        document : str
            One document.
        n : int or None, default=10
            How many rows to give, at least 1. None gives all.
        """
        if not isinstance(document, str):
            raise ValueError(f"explain takes one string, not {type(document).__name__}")
        row = self.features(counts := self.count([document]))
        if len(self.classes_) < 2:
            raise ValueError("the model knows only one topic, so there is no decision to explain")
        best, second = np.argsort(-self._scores(counts)[0], kind="stable")[:2]
        weights = self.learner_.scaled_weights(row.indices)
        lead = row.data * (weights[:, best] - weights[:, second])
        found = ranked(weighed_terms(document, self.kinds, self.n_features, row, lead), n)
        return found.assign(favours=self.classes_[np.where(found["weight"] > 0, best, second)])
