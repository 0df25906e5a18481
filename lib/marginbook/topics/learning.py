"""How the text models learn a stream that comes in any order: by one pass, rehearsal or a refit."""

from copy import copy, deepcopy
from itertools import compress
from typing import Any, Self

import numpy as np
import scipy.sparse as sp

from marginbook import mathtext
from marginbook.online.calibration import Calibration, cross_validated
from marginbook.online.memory import Memory, keys_of
from marginbook.topics.encoding import Encoding
from marginbook.topics.lexicon import Lexicon, are_familiar
from marginbook.topics.mix import Mix
from marginbook.topics.views import TextEstimator
from marginbook.validation import (
    check_count,
    check_largest_weight,
    check_weights,
    restored_on_failure,
)

Batch = tuple[Any, list[tuple], np.ndarray]  # counts, labels and weights

MEMORY = 20_000  # documents, by default
NO_LABEL = (None,)  # the labels of a document that nobody has judged. With () it has no tag.
REHEARSALS = 12  # remembered documents around each new one
_SMALL = 5000  # a model of fewer documents is cheap to refit, and gains more by it
_FEWEST_STALE = 20  # single documents between two refits, or two for each label if that is more


class TextLearner(TextEstimator):
    """A base for online models of raw strings. A document's labels are a tuple here.

    A batch that is like the past gets one pass. Any other is shuffled with remembered documents,
    or else it would push the past aside. While the memory holds every document, the model is also
    fitted again from time to time. That takes a constant time for each document, on average.

    Unlabelled documents have a memory of their own, where they wait for the next such fit.
    """

    memory: int
    classes_: np.ndarray
    _calibration: Calibration
    _n_stale: float  # documents since the last fit. One in a batch like the past counts a half.
    _lexicon: Lexicon | None  # None in a model of format 1 or 2, which goes by its columns
    _unlabelled = Memory()
    _n_unlabelled = _n_waiting = 0  # in all, and since the last fit
    #: Whether a document has exactly one label.
    _is_exclusive: bool

    def _admit(self, y: Any, classes: Any, is_kept: np.ndarray, fresh: bool) -> list[tuple]:
        """Check y and the parameters, update `classes_`, and give each document's labels."""
        raise NotImplementedError

    def _fit(self, counts: Any, labels: list[tuple], weights: np.ndarray) -> None:
        """Make and learn new weights."""
        raise NotImplementedError

    def _pass(self, counts: Any, labels: list[tuple], weights: np.ndarray, is_new: Any) -> None:
        """Learn each row once, in order. The scores that the new rows had join the calibration."""
        raise NotImplementedError

    def _rehearse(self, counts: Any, labels: list[tuple], weights: np.ndarray, order: Any) -> None:
        """Learn the rows in this order, which may repeat them."""
        raise NotImplementedError

    def _scores(self, X: Any) -> np.ndarray:
        """Each document's score for each of the `classes_`."""
        raise NotImplementedError

    def _learn(self, X: Any, y: Any, classes: Any, weights: Any, is_stream: bool) -> Self:
        """`partial_fit` if `is_stream`, else `fit`."""
        size = check_count("memory", self.memory, 0)
        fresh = not (is_stream and hasattr(self, "classes_"))
        documents = None if sp.issparse(X) else mathtext.check_documents(X)
        n_rows = X.shape[0] if documents is None else len(documents)
        if not n_rows:
            raise ValueError("there are no documents")
        weights = check_largest_weight(check_weights(weights, n_rows))
        if not len(kept := np.flatnonzero(weights)) and fresh:
            raise ValueError("every document has a weight of zero")
        with restored_on_failure(self):
            labels = self._admit(y, classes, weights > 0, fresh)  # before the slow parsing
            if fresh:
                learned = documents and [documents[i] for i in kept]
                self._encoding = Encoding.of(self.encoder, learned)
            counts = self.count(X if documents is None else documents)
            if len(kept) < n_rows:
                counts, labels, weights = some((counts, labels, weights), weights > 0)
                documents = documents and [documents[i] for i in kept]
            if fresh:
                self._memory = self._unlabelled = Memory(width=2 * self.n_features)
                self._mix, self._lexicon = Mix(), Lexicon()
                self._n_unlabelled = self._n_waiting = 0
                self._calibration, self._n_stale = Calibration(is_exclusive=self._is_exclusive), 0
            self._learn_idf(counts, fresh)
            self._lexicon = self._lexicon and self._lexicon.after(documents)
            self._take(counts, labels, weights, size, is_stream)
        return self

    def _take(self, counts: Any, labels: list, weights: Any, size: int, is_stream: bool) -> None:
        """Remember a batch, and learn it in the way that suits it."""
        past, given = self._memory, (counts, labels, weights)
        has_label = are_labelled(labels)
        batch, unlabelled = some(given, has_label), some(given, ~has_label)
        self._memory, is_new = past.after(*batch, size)
        self._unlabelled, _ = self._unlabelled.after(*unlabelled, size)
        self._n_unlabelled += len(unlabelled[1])
        self._mix, is_unlike = self._mix.after(batch[1])
        if not is_stream:
            return self._fit_and_calibrate(*given)
        is_whole = past.share == 1
        if not (size and labels):
            return self._pass(*given, has_label)
        if is_whole:
            self._n_waiting += len(unlabelled[1])
        elif unlabelled[1]:  # no refit will come
            self._pass(*unlabelled, np.zeros(len(unlabelled[1]), dtype=bool))
        if self._is_stale(past, len(batch[1]), len(labels) == 1, is_unlike):
            self._n_stale = self._n_waiting = 0
            if is_whole:
                rows = *past.after(*batch, np.inf)[0].rows, *self._unlabelled.rows
                return self._fit_and_calibrate(*Memory(rows).recall(counts.shape[1]))
            if self._memory.rows:  # a refit would lose what was forgotten, so only calibrate again
                self._calibration = self._cross_validated(*self._memory.recall(counts.shape[1]))
        return self._rehearse(*self._with_past(*batch)) if is_unlike else self._pass(*batch, is_new)

    def _is_stale(self, past: Memory, n_labelled: int, is_single: bool, is_unlike: bool) -> bool:
        """Count a batch's labels, and say whether enough has come for another fit."""
        is_whole = past.share == 1
        n = len(past.rows) + n_labelled if is_whole else self.n_documents_ - self._n_unlabelled
        self._n_stale += n_labelled * (1 if is_unlike else is_whole / 2)
        fewest = 0  # single posts must stay quick, even in a tiny corpus
        if is_single and past.rows:
            fewest = max(_FEWEST_STALE, 2 * len(self.classes_))
        return n > 0 and (
            self._n_stale >= max(n / (10 if n < _SMALL else 5), fewest)
            or self._n_waiting >= max(self._n_unlabelled / 5, fewest, 1)
        )

    def _with_past(self, counts: Any, labels: list[tuple], weights: np.ndarray) -> tuple:
        """The batch and some remembered documents, with the order in which to learn them."""
        n, n_held = len(labels), len(self._memory.rows)
        random = np.random.default_rng(self.n_documents_)  # a saved model then goes on alike
        which = random.choice(n_held, min(REHEARSALS * n, n_held), replace=False)
        old_counts, old_labels, old_weights = self._memory.recall(counts.shape[1], which)
        rehearsed = np.resize(n + np.arange(len(which)), (n, min(REHEARSALS, n_held)))
        order = np.insert(rehearsed, rehearsed.shape[1] // 2, random.permutation(n), axis=1).ravel()
        counts = sp.vstack([counts, old_counts], format="csr")
        return counts, labels + old_labels, np.r_[weights, old_weights], order

    def _fit_and_calibrate(self, counts: Any, labels: list[tuple], weights: np.ndarray) -> None:
        """Learn these rows from scratch, with probabilities from a cross-validation on them."""
        self._calibration = self._cross_validated(counts, labels, weights)
        self._fit(counts, labels, weights)

    def _cross_validated(self, counts: Any, labels: list[tuple], weights: Any) -> Calibration:
        """The calibration that folds of these rows give. Each fold has an idf of its own."""
        narrow, fold = self._narrowed(counts)
        repeats = self.n_documents_ // len(labels)  # how often our own idf has counted each row

        def score(train: np.ndarray, test: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            fold._learn_idf(rows := narrow[train], fresh=True)
            fold._seen_in, fold.n_documents_ = repeats * fold._seen_in, repeats * len(train)
            fold._fit(rows, [labels[i] for i in train], weights[train])
            return fold._scores(narrow[test]), self._truth([labels[i] for i in test])

        return cross_validated(self._is_exclusive, keys_of(counts, len(self._seen_in)), score)

    def _narrowed(self, counts: Any) -> tuple[sp.csr_matrix, Self]:
        """The counts without their empty columns, and a copy of this model that is as narrow."""
        is_used = self._seen_in.reshape(2, -1) > 0
        width = max(int(is_used.sum(axis=1).max()), 1)
        places = (is_used.cumsum(axis=1) - 1 + [[0], [width]]).ravel().astype(np.int32)
        model = copy(self).set_params(n_features=width, kinds=mathtext.RICH_KINDS)
        model.random_state = deepcopy(self.random_state)
        counts, vectors = self._parts(counts)
        parts = counts.data, places[counts.indices], counts.indptr
        narrow = sp.csr_matrix(parts, shape=(counts.shape[0], 2 * width))
        return narrow if vectors is None else sp.hstack([narrow, vectors], format="csr"), model

    def _truth(self, labels: list[tuple]) -> np.ndarray:
        """Whether each document has each of the `classes_`."""
        places = {label: place for place, label in enumerate(self.classes_.tolist())}
        truth = np.zeros((len(labels), len(places)), dtype=bool)
        rows = [row for row, own in enumerate(labels) for _ in own]
        truth[rows, [places[label] for own in labels for label in own]] = True
        return truth

    def _judge(self, X: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The scores, their probabilities, and whether each document has any known evidence."""
        documents = None if sp.issparse(X) else mathtext.check_documents(X)
        counts = self.count(X if documents is None else documents)
        scores, rows = self._scores(counts), counts[:, : len(self._seen_in)]
        is_known = rows @ (self._seen_in > 0) > 0
        if documents and (lexicon := self._lexicon):
            is_vouched = not lexicon.is_whole and are_familiar(rows, self._seen_in)
            is_known &= is_vouched | np.array([*map(lexicon.knows, documents)])
        is_known |= counts[:, len(self._seen_in) :].getnnz(axis=1) > 0  # an encoder knows any text
        return scores, self._calibration.probabilities(scores), is_known


def are_labelled(labels: list[tuple]) -> np.ndarray:
    """Whether each document has been judged, even if it got no tag."""
    return np.array([own != NO_LABEL for own in labels], dtype=bool)


def some(batch: Batch, which: np.ndarray) -> Batch:
    """The counts, labels and weights of some of a batch's documents."""
    counts, labels, weights = batch
    return batch if which.all() else (counts[which], [*compress(labels, which)], weights[which])
