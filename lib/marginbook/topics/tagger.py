"""Give math documents several tags each, with probabilities, from their prose and formulas."""

from collections.abc import Iterable, Sequence
from copy import copy
from difflib import get_close_matches
from itertools import chain
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from marginbook import mathtext
from marginbook.online.confidence import TagWeights, pruned
from marginbook.online.loops.arow import OFFSET
from marginbook.online.model import used_columns
from marginbook.topics.calibration import Calibration
from marginbook.topics.evidence import Explanation, weighed_terms
from marginbook.topics.tags import check_tags, in_order
from marginbook.topics.views import BATCH, TextEstimator
from marginbook.validation import (
    check_choice,
    check_count,
    check_largest_weight,
    check_number,
    check_weights,
    restored_on_failure,
)


class MathTagger(TextEstimator):
    r"""An online tagger of math documents, from raw strings to calibrated probabilities.

    It reads what `MathTopicClassifier` reads, and learns each tag against the rest in one
    confidence-weighted pass. A tag's score is w·x − 1, each weight has a variance σᵢ that starts
    at 1 and shrinks with use, and a round solves

        minimise ½ Σᵢ Δwᵢ²/σᵢ + max(0, 1 − y (w·x − 1))² / 2r.

    Every document is scored before it is learned, and those scores calibrate the probabilities.
    Every method that takes documents also takes the matrix that `count` makes of them.

    Parameters
    ----------
    r : float
        AROW's regularisation, above 0. A larger r takes smaller steps, and so suits noisier tags.
    eta : float
        The weight of the prose, between 0 and 1. Each document's prose is scaled to the length η,
        and its formulas to 1 − η.
    threshold : float
        `predict` gives the tags of at least this probability, from 0 to 1. It can be changed
        without refitting. The best threshold for micro-F1 is about half the micro-F1 that the
        model reaches, so the default suits a micro-F1 of two thirds.
    shuffle : bool
        Whether `fit` shuffles the documents. `partial_fit` never does.
    random_state, kinds, n_features, n_jobs
        As for `MathTopicClassifier`. Each tag takes 16 bytes times `n_features`.

    Attributes
    ----------
    classes_ : array
        The tags met so far, sorted.
    n_documents_ : int
        The number of documents learned.

    Examples
    --------
    >>> posts = [r"Is $2^p - 1$ prime?", r"Find the area $\int_0^1 x^2 \, dx$."] * 5
    >>> tagger = MathTagger().fit(posts, [["primes", "powers"], ["integrals"]] * 5)
    >>> tagger.predict([r"Is $2^p + 1$ prime?", "Bonjour"])
    [['powers', 'primes'], []]
    >>> tagger.partial_fit(["Toss a fair coin."], ["chance"]).top_k(["a coin"], k=1).tolist()
    [['chance']]
    """

    _eta: float
    # Unseen terms count in a view's length, so a few known words cannot decide a new document.
    _weighs_unseen = True

    def __init__(
        self,
        *,
        r: float = 0.5,
        eta: float = 0.6,
        threshold: float = 1 / 3,
        shuffle: bool = True,
        random_state: Any = 0,
        kinds: Sequence[str] = mathtext.RICH_KINDS,
        n_features: int = 2**18,
        n_jobs: int | None = None,
    ) -> None:
        self.r, self.eta, self.threshold = r, eta, threshold
        self.shuffle, self.random_state = shuffle, random_state
        self.kinds, self.n_features, self.n_jobs = kinds, n_features, n_jobs

    def fit(self, X: Any, y: Iterable, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from scratch, in one pass. `y` has a list of tags, or one label, for each document.

        A document's weight multiplies its loss. It counts once in the idf and in the calibration,
        unless its weight is 0.
        """
        shuffle = check_choice("shuffle", self.shuffle, (True, False))
        return self._learn(X, y, [], sample_weight, fresh=True, shuffle=shuffle)

    def partial_fit(
        self,
        X: Any,
        y: Iterable,
        classes: Iterable | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Go on learning, in the order given. New tags are added, so `classes` is never needed."""
        fresh = not hasattr(self, "classes_")
        if not fresh and sp.issparse(self._weights):
            raise ValueError("a compact tagger only predicts; go on learning with the full one")
        named = [] if classes is None else [*classes]
        return self._learn(X, y, check_tags(named, len(named)), sample_weight, fresh, False)

    def _learn(self, X: Any, y: Any, named: list, weights: Any, fresh: bool, shuffle: bool) -> Self:
        """`fit` if `fresh`, else `partial_fit`. The `named` tags are added even if unused."""
        r, eta = check_number("r", self.r, 0), check_number("eta", self.eta, 0, 1)
        random = check_random_state(self.random_state)
        self._threshold()  # refuses a bad one
        if not fresh and eta != self._eta:
            raise ValueError("eta cannot change while a model is learning; call fit to start again")
        X = self.count(X) if sp.issparse(X) else mathtext.check_documents(X)
        n_rows = X.shape[0] if sp.issparse(X) else len(X)
        if not n_rows:
            raise ValueError("there are no documents")
        tags = check_tags(y, n_rows)
        weights = check_largest_weight(check_weights(weights, n_rows))
        if not len(kept := np.flatnonzero(weights)) and fresh:
            raise ValueError("every document has a weight of zero")
        with restored_on_failure(self):
            if fresh:  # the model is made before the slow parsing, so its limits are met early
                self._weights: Any = TagWeights(2 * self._width())
                self._places: dict[Any, int] = {}
                self._eta, self._calibration, self._most_tags = eta, Calibration(), 1
            self._admit(chain(*named, *(tags[i] for i in kept)))
            self._most_tags = max([self._most_tags, *(len(tags[i]) for i in kept)])
            counts = self.count(X)
            self._learn_idf(counts if len(kept) == n_rows else counts[kept], fresh)
            order = random.permutation(kept) if shuffle else kept
            with self._weights.restored_on_failure([] if fresh else np.unique(counts.indices)):
                for start in range(0, len(order), BATCH):
                    rows = order[start : start + BATCH]
                    self._pass(counts[rows], [tags[i] for i in rows], r / weights[rows])
        return self

    def _admit(self, tags: Iterable) -> None:
        """Give each new tag the next place in the weights."""
        met = [*dict.fromkeys(chain(self._places, tags))]
        self.classes_, self._order = in_order(met)
        self._places = {tag: place for place, tag in enumerate(met)}
        self._weights = self._weights.widened(len(met))

    def _pass(self, counts: sp.csr_matrix, tags: list[list], r: np.ndarray) -> None:
        """Learn one batch, and add its scores from before learning to the calibration."""
        has_tag = np.zeros((len(tags), len(self._places)), dtype=bool)
        for row, own in zip(has_tag, tags, strict=True):
            row[[self._places[tag] for tag in own]] = True
        scores = self._weights.learn(self._rows(counts), has_tag, r)
        self._calibration = self._calibration.after(scores, has_tag)

    def _rows(self, X: Any) -> sp.csr_matrix:
        """The `features`, with the prose times η and the formulas times 1 − η."""
        rows = self.features(X)
        rows.data *= np.where(rows.indices < self.n_features, self._eta, 1 - self._eta)
        return rows

    def _threshold(self) -> float:
        return check_number("threshold", self.threshold, 0, 1 + 1e-9, closed=True)

    def _scores(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        """The tags' scores, and whether each document has a term that was met in training."""
        rows, parts = self._rows(X), []
        for start in range(0, rows.shape[0], BATCH):
            columns, narrow = used_columns(rows[start : start + BATCH])
            scores = narrow.astype(np.float32) @ self._weights[columns]
            parts.append(scores.toarray() if sp.issparse(scores) else scores)
        is_known = rows @ (self._seen_in > 0) > 0
        return np.vstack(parts)[:, self._order].astype(float) + OFFSET, is_known

    def decision_function(self, X: Any) -> np.ndarray:
        """Each document's score for each of the `classes_`. Without evidence it is −1."""
        return self._scores(X)[0]

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability that each document has each of the `classes_`. Rows need not sum to 1.

        A document with no known word or formula has zeros.
        """
        scores, is_known = self._scores(X)
        return self._calibration.probabilities(scores) * is_known[:, None]

    def predict(self, X: Any) -> list[list]:
        """Each document's tags that reach the `threshold`, the likeliest first. There may be none.

        It never gives more tags than a training document had, so single labels stay single.
        """
        scores, is_known = self._scores(X)
        is_given = self._calibration.probabilities(scores) >= self._threshold()
        is_given &= is_known[:, None]
        best = np.argsort(-scores, axis=1, kind="stable")[:, : self._most_tags]
        return [
            self.classes_[top[given[top]]].tolist()
            for top, given in zip(best, is_given, strict=True)
        ]

    def top_k(self, X: Any, k: int = 5) -> np.ndarray:
        """Each document's `k` likeliest tags, however unlikely; all of them, if there are fewer."""
        ranking = np.argsort(-self.decision_function(X), axis=1, kind="stable")
        return self.classes_[ranking[:, : check_count("k", k)]]

    def score(self, X: Any, y: Iterable, sample_weight: ArrayLike | None = None) -> float:
        """The micro-F1 of `predict`. A tag that the model has never met counts as missed."""
        said = self.predict(X)
        pairs = zip(said, check_tags(y, len(said)), strict=True)
        sizes = [(2 * len({*ours} & {*true}), len(ours) + len(true)) for ours, true in pairs]
        weights = check_weights(sample_weight, len(said))
        right, total = weights @ sizes
        return float(right / total) if total else 0.0

    def explain(self, document: str, tag: Any = None) -> Explanation:
        """The evidence for and against a tag: by default, the likeliest.

        A notebook shows the document with its words and subformulas shaded. The result is also a
        DataFrame of them, whose ``weight`` adds up to the tag's score plus 1.
        """
        if not isinstance(document, str):
            raise ValueError(f"explain takes one string, not {type(document).__name__}")
        row, names = self._rows([document]), self.classes_.tolist()
        if tag is None:
            tag = self.top_k([document], 1).item()
        elif not (np.isscalar(tag) and tag in names):
            near = get_close_matches(str(tag), [*map(str, names)]) or names[:5]
            raise ValueError(
                f"the model has no tag {tag!r}. It has {near}, and all are in classes_"
            )
        weights = self._weights[row.indices] @ (np.arange(len(names)) == self._places[tag])
        terms = weighed_terms(document, self.kinds, row, row.data * weights)
        probability = self.predict_proba([document])[0, names.index(tag)]
        return Explanation.of(document, self.kinds, terms, tag, float(probability))

    def compact(self, n_weights: int = 600_000) -> Self:
        """A small copy that only predicts and explains. It keeps the weights that matter most.

        It takes 8 bytes for each, and 16 times `n_features`: 9 MB at the defaults.
        """
        check_is_fitted(self)
        small, scale = copy(self), self._seen_in**0.25  # a common term moves more scores
        small._weights = pruned(self._weights, scale, check_count("n_weights", n_weights))
        small._seen_in = self._seen_in.astype(np.uint32)
        return small
