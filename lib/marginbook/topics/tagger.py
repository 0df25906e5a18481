"""Give math documents several tags each, with probabilities, from their prose and formulas."""

from collections.abc import Iterable, Sequence
from copy import copy
from difflib import get_close_matches
from itertools import chain, compress
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from marginbook import mathtext
from marginbook.online.calibration import Calibration
from marginbook.online.confidence import TagWeights, check_room, pruned
from marginbook.online.loops.arow import OFFSET
from marginbook.online.memory import Memory, keys_of
from marginbook.online.model import used_columns
from marginbook.topics.evidence import Explanation, weighed_terms
from marginbook.topics.learning import MEMORY, TextLearner
from marginbook.topics.mix import Mix
from marginbook.topics.tags import check_tags, in_order
from marginbook.topics.views import BATCH
from marginbook.validation import check_choice, check_count, check_number, check_weights

_ROUNDS, _MOST_EPOCHS = 10_000, 5  # by default, `fit` makes enough passes for so many rounds
_THRESHOLD = 1 / 3
# After so few documents the likeliest tag is seldom sure, and yet it is wanted.
_FEW, _FIRST_THRESHOLD = 2000, 0.1


class MathTagger(TextLearner):
    r"""An online tagger of math documents, from raw strings to calibrated probabilities.

    It reads what `MathTopicClassifier` reads, and learns each tag against the rest by
    confidence-weighted steps. A tag's score is w·x − 1, each weight has a variance σᵢ that starts
    at 1 and shrinks with use, and a round solves

        minimise ½ Σᵢ Δwᵢ²/σᵢ + max(0, 1 − y (w·x − 1))² / 2r.

    The probabilities say how often such a score was right on documents that were not yet learned.
    Every method that takes documents also takes the matrix that `count` makes of them.

    Parameters
    ----------
    r : float, default=0.5
        AROW's regularisation, above 0. A larger r takes smaller steps, and so suits noisier tags.
    eta : float, default=0.6
        The weight of the prose, between 0 and 1. Each document's prose is scaled to the length η
        and its formulas to 1 − η, so more gives the prose more say.
    threshold : float or None, default=None
        `predict` gives the tags of at least this probability, from 0 to 1. A higher one gives fewer
        and surer tags, and needs no refit. None is 1/3, which suits a micro-F1 of two thirds; but
        after fewer than 2,000 documents, all of them tagged, the likeliest tag needs only 0.1.
    n_epochs : int or None, default=None
        The number of passes that `fit` makes, at least 1. More help on a small corpus. None is one
        for 10,000 documents or more, and for fewer as many as make 10,000 rounds, up to five.
    shuffle : bool, default=True
        Whether `fit` shuffles the documents.
    random_state : int, RandomState or None, default=0
        Seeds the shuffling. None gives another order each time.
    kinds : list of str, default=RICH_KINDS
        The kinds of math feature, from ``mathtext.ALL_KINDS``. More kinds take longer to read. The
        default leaves out LaTeX tokens, which would double the features and make `explain` harder
        to read.
    n_features : int, default=2**18
        The number of hashed columns of each view, from 1 to 2²⁶. With more, fewer terms share a
        column. Each tag takes 16 bytes for each.
    n_jobs : int or None, default=None
        The number of joblib workers that parse the documents. None is one, and -1 is every core.
    memory : int, default=20000
        The most documents, 0 or more, whose hashed counts and labels are kept, in at most 4 kB
        each. `partial_fit` rehearses them beside a batch that is unlike the past, so with more it
        forgets less. With 0 it makes one pass over each batch in the order given.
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

    _lengths: list[float]  # of the views
    _is_exclusive = False
    _fewest_tags = 0  # of a training document. A tagger of format 2 did not note it.
    # Unseen terms count in a view's length, so a few known words cannot decide a new document.
    _weighs_unseen = True

    def __init__(
        self,
        *,
        r: float = 0.5,
        eta: float = 0.6,
        threshold: float | None = None,
        n_epochs: int | None = None,
        shuffle: bool = True,
        random_state: Any = 0,
        kinds: Sequence[str] = mathtext.RICH_KINDS,
        n_features: int = 2**18,
        n_jobs: int | None = None,
        memory: int = MEMORY,
        encoder: Any = None,
        encoder_weight: float = 0.33,
    ) -> None:
        self.r, self.eta, self.threshold, self.n_epochs = r, eta, threshold, n_epochs
        self.shuffle, self.random_state, self.memory = shuffle, random_state, memory
        self.kinds, self.n_features, self.n_jobs = kinds, n_features, n_jobs
        self.encoder, self.encoder_weight = encoder, encoder_weight

    def fit(self, X: Any, y: Iterable, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from scratch. `y` has a list of tags, or one label, for each document.

        A document's weight multiplies its loss. It counts once in the idf and in the calibration,
        unless its weight is 0.

        Parameters
        ----------
        X : list of str, or sparse matrix
            Documents with LaTeX formulas, or the matrix that `count` makes of them.
        y : list
            A list of tags, or one label, for each document.
        sample_weight : array of shape (n,), default=None
            From 0 to 1e15: a document with more counts for more. None is 1 for every document.
        """
        return self._learn(X, y, None, sample_weight, is_stream=False)

    def partial_fit(
        self,
        X: Any,
        y: Iterable,
        classes: Iterable | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Go on learning, from any mix of tags. New ones are added, so `classes` is not needed.

        Parameters
        ----------
        X : list of str, or sparse matrix
            Documents with LaTeX formulas, or the matrix that `count` makes of them.
        y : list
            A list of tags, or one label, for each document.
        classes : array, default=None
            Labels that are still to come. It is never needed.
        sample_weight : array of shape (n,), default=None
            From 0 to 1e15: a document with more counts for more. None is 1 for every document.
        """
        if hasattr(self, "classes_") and sp.issparse(self._weights):
            raise ValueError("a compact tagger only predicts; go on learning with the full one")
        return self._learn(X, y, classes, sample_weight, is_stream=True)

    def _admit(self, y: Any, classes: Any, is_kept: np.ndarray, fresh: bool) -> list[tuple]:
        check_number("r", self.r, 0)
        check_choice("shuffle", self.shuffle, (True, False))
        self._thresholds(), self._n_epochs(1)  # each refuses a bad one
        lengths = self._view_weights()
        if not fresh and lengths != self._lengths:
            raise ValueError(
                "eta cannot change while a model is learning, nor can the encoder or its weight; "
                "call fit to start again"
            )
        labels = [*map(tuple, check_tags(y, len(is_kept)))]
        kept, named = [*compress(labels, is_kept)], [] if classes is None else [*classes]
        if fresh:
            self._weights: Any = None  # until the width of an encoder's view is known
            self._places: dict[Any, int] = {}
            self._lengths, self._fewest_tags, self._most_tags = lengths, 1, 1
        self._place(chain(self._places, *check_tags(named, len(named)), *kept))
        self._fewest_tags = min([self._fewest_tags, *map(len, kept)])
        self._most_tags = max([self._most_tags, *map(len, kept)])
        return labels

    def _place(self, tags: Iterable) -> None:
        """Give each tag a place in the weights, in this order. The `classes_` are sorted."""
        met = [*dict.fromkeys(tags)]
        check_room(2 * self._width(), len(met))
        self.classes_, self._order = in_order(met)
        self._places = {tag: place for place, tag in enumerate(met)}

    def _n_epochs(self, n_rows: int) -> int:
        """The number of passes that `fit` makes over so many rows."""
        if self.n_epochs is None:
            return min(-(-_ROUNDS // n_rows), _MOST_EPOCHS)
        return check_count("n_epochs", self.n_epochs)

    def _fit_and_calibrate(self, counts: Any, labels: list[tuple], weights: np.ndarray) -> None:
        """A single pass over distinct rows needs no folds: it scores each before learning it."""
        n_distinct = len({*keys_of(counts, len(self._seen_in))})
        if self._n_epochs(len(labels)) > 1 or n_distinct < 0.99 * len(labels):
            return super()._fit_and_calibrate(counts, labels, weights)
        self._calibration = Calibration()
        return self._fit(counts, labels, weights, np.ones(len(labels), dtype=bool))

    def _fit(self, counts: Any, labels: list[tuple], weights: Any, is_new: Any = None) -> None:
        self._place(self.classes_.tolist())
        self._weights = self._no_weights().widened(len(self._places))
        random, n = check_random_state(self.random_state), len(labels)
        for _ in range(self._n_epochs(n)):
            order = random.permutation(n) if self.shuffle else np.arange(n)
            self._rounds(counts, labels, weights, order, is_new)

    def _no_weights(self) -> TagWeights:
        """The weights of no tag, over the columns of all the views."""
        return TagWeights(len(self._seen_in) + len(self._encoding.centre))

    def _pass(self, counts: Any, labels: list[tuple], weights: np.ndarray, is_new: Any) -> None:
        self._rehearse(counts, labels, weights, np.arange(len(labels)), is_new)

    def _rehearse(
        self, counts: Any, labels: list[tuple], weights: np.ndarray, order: Any, is_new: Any = None
    ) -> None:
        self._weights = (self._weights or self._no_weights()).widened(len(self._places))
        terms = counts.indices[counts.indices < len(self._seen_in)]
        used = np.union1d(terms, np.arange(len(self._seen_in), self._weights.shape[0]))
        with self._weights.restored_on_failure(used):
            self._rounds(counts, labels, weights, order, is_new)

    def _rounds(self, counts: Any, labels: list, weights: Any, order: Any, is_new: Any) -> None:
        """Learn the rows in this order. Scores from before learning calibrate, where `is_new`."""
        for start in range(0, len(order), BATCH):
            rows = order[start : start + BATCH]
            has_tag = self._truth([labels[i] for i in rows]).take(self._order.argsort(), axis=1)
            scores = self._weights.learn(self._rows(counts[rows]), has_tag, self.r / weights[rows])
            if is_new is not None:
                new = is_new[rows]
                self._calibration = self._calibration.after(scores[new], has_tag[new])

    def _rows(self, X: Any) -> sp.csr_matrix:
        """The `features`, with each view at its own length."""
        rows = self.features(X)
        rows.data *= np.take(self._lengths, rows.indices // self.n_features, mode="clip")
        return rows

    def _thresholds(self) -> tuple[float, float]:
        """The probability that the likeliest tag must reach, and that which the others must."""
        if self.threshold is None:
            is_few = getattr(self, "n_documents_", 0) < _FEW and self._fewest_tags
            return _FIRST_THRESHOLD if is_few else _THRESHOLD, _THRESHOLD
        return (check_number("threshold", self.threshold, 0, 1 + 1e-9, closed=True),) * 2

    def _scores(self, X: Any) -> np.ndarray:
        rows, parts = self._rows(X), []
        for start in range(0, rows.shape[0], BATCH):
            columns, narrow = used_columns(rows[start : start + BATCH])
            scores = narrow.astype(np.float32) @ self._weights[columns]
            parts.append(scores.toarray() if sp.issparse(scores) else scores)
        return np.vstack(parts)[:, self._order].astype(float) + OFFSET

    def decision_function(self, X: Any) -> np.ndarray:
        """Each document's score for each of the `classes_`. Without evidence it is −1.

        Parameters
        ----------
        X : list of str, or sparse matrix
            Documents with LaTeX formulas, or the matrix that `count` makes of them.
        """
        return self._scores(X)

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability that each document has each of the `classes_`. Rows need not sum to 1.

        A document with no known word or formula has zeros.

        Parameters
        ----------
        X : list of str, or sparse matrix
            Documents with LaTeX formulas, or the matrix that `count` makes of them.
        """
        _, chances, is_known = self._judge(X)
        return chances * is_known[:, None]

    def predict(self, X: Any) -> list[list]:
        """Each document's tags that reach the `threshold`, the likeliest first.

        A document with no known word or formula gets none. No document gets more tags than one had
        in training, so single labels stay single.

        Parameters
        ----------
        X : list of str, or sparse matrix
            Documents with LaTeX formulas, or the matrix that `count` makes of them.
        """
        scores, chances, is_known = self._judge(X)
        best = np.argsort(-scores, axis=1, kind="stable")[:, : self._most_tags]
        needed = np.where(np.arange(best.shape[1]) == 0, *self._thresholds())
        is_given = (np.take_along_axis(chances, best, axis=1) >= needed) & is_known[:, None]
        return [
            self.classes_[top[given]].tolist() for top, given in zip(best, is_given, strict=True)
        ]

    def top_k(self, X: Any, k: int = 5) -> np.ndarray:
        """Each document's `k` likeliest tags, however unlikely; all of them, if there are fewer.

        Parameters
        ----------
        X : list of str, or sparse matrix
            Documents with LaTeX formulas, or the matrix that `count` makes of them.
        k : int, default=5
            How many to give, at least 1.
        """
        ranking = np.argsort(-self.decision_function(X), axis=1, kind="stable")
        return self.classes_[ranking[:, : check_count("k", k)]]

    def score(self, X: Any, y: Iterable, sample_weight: ArrayLike | None = None) -> float:
        """The micro-F1 of `predict`. A tag that the model has never met counts as missed.

        Parameters
        ----------
        X : list of str, or sparse matrix
            Documents with LaTeX formulas, or the matrix that `count` makes of them.
        y : list
            A list of tags, or one label, for each document.
        sample_weight : array of shape (n,), default=None
            From 0 to 1e15: a document with more counts for more. None is 1 for every document.
        """
        said = self.predict(X)
        pairs = zip(said, check_tags(y, len(said)), strict=True)
        sizes = [(2 * len({*ours} & {*true}), len(ours) + len(true)) for ours, true in pairs]
        weights = check_weights(sample_weight, len(said))
        right, total = weights @ sizes
        return float(right / total) if total else 0.0

    def explain(self, document: str, tag: Any = None) -> Explanation:
        """The evidence for and against a tag: by default, the likeliest.

        A notebook shows the document with its words and subformulas shaded. The result is also a
        DataFrame of them, whose ``weight`` adds up to the tag's score plus 1. An encoder has one
        row, for its share of the score.

        Parameters
        ----------
        document : str
            One document.
        tag : str or int, default=None
            One of the `classes_`. None is the likeliest.
        """
        if not isinstance(document, str):
            raise ValueError(f"explain takes one string, not {type(document).__name__}")
        counts = self.count([document])
        row, names = self._rows(counts), self.classes_.tolist()
        if tag is None:
            tag = self.top_k(counts, 1).item()
        elif not (np.isscalar(tag) and tag in names):
            near = get_close_matches(str(tag), [*map(str, names)]) or names[:5]
            raise ValueError(
                f"the model has no tag {tag!r}. It has {near}, and all are in classes_"
            )
        weights = self._weights[row.indices] @ (np.arange(len(names)) == self._places[tag])
        terms = weighed_terms(document, self.kinds, self.n_features, row, row.data * weights)
        probability = self.predict_proba([document])[0, names.index(tag)]
        return Explanation.of(document, self.kinds, terms, tag, float(probability))

    def compact(self, n_weights: int = 600_000) -> Self:
        """A small copy that only predicts and explains. It keeps the weights that matter most.

        It takes 8 bytes for each, and 16 times `n_features`: under 10 MB at the defaults. It has
        none of the remembered documents.

        Parameters
        ----------
        n_weights : int, default=600000
            How many weights to keep over all the tags, at least 1. More keep closer to the full
            model.
        """
        check_is_fitted(self)
        seen_in = np.r_[self._seen_in, np.full(len(self._encoding.centre), self.n_documents_)]
        small, scale = copy(self), seen_in**0.25  # a common term moves more scores
        small._weights = pruned(self._weights, scale, check_count("n_weights", n_weights))
        small._seen_in = self._seen_in.astype(np.uint32)
        small._memory, small._mix = Memory(), Mix()
        return small
