"""Tell a term that was met in training from one that only shares its hashed column."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from marginbook import mathtext
from marginbook.mathtext.hashing import hashes
from marginbook.mathtext.latex.tokens import encodable
from marginbook.topics.views import BATCH, WORD

_TOKEN = re.compile(rf"{WORD.pattern}|[^\s\\{{}}]")  # of a formula: a command or a sign
_MULTIPLIERS = np.array([1, 0x9E3779B1, 0x85EBCA6B], np.uint32)  # make three hashes out of one


def _places(terms: Iterable[str]) -> tuple[np.ndarray, np.ndarray]:
    """The three bytes of the filter that each term has a bit in, and those bits."""
    places = (np.frombuffer(hashes([*terms]), np.uint32)[:, None] * _MULTIPLIERS) >> 10
    return places >> 3, (1 << (places & 7)).astype(np.uint8)


class Lexicon(NamedTuple):
    """A Bloom filter of the training documents' words, LaTeX commands and characters.

    It takes half a megabyte. With 100,000 terms in it, one new term in 3,000 passes for known.
    """

    bits: np.ndarray = np.zeros(2**19, np.uint8)
    is_whole: bool = True  # False if the model has also learned from counts, which have no words

    def after(self, documents: list[str] | None) -> "Lexicon":
        """The lexicon with these documents' terms. None stands for documents given as counts."""
        if documents is None:
            return self._replace(is_whole=False)
        bits = np.array(self.bits)
        for first in range(0, len(documents), BATCH):
            text = encodable(" ".join(documents[first : first + BATCH])).lower()
            np.bitwise_or.at(bits, *_places({*WORD.findall(text), *text}))
        return self._replace(bits=bits)

    def knows(self, document: str) -> bool:
        """Whether the document has a known word, or a formula with a known command or sign."""
        if self._has_any(WORD.findall(document.lower())):
            return True
        formulas = " ".join(mathtext.split_document(document)[1])
        return self._has_any(_TOKEN.findall(encodable(formulas).lower()))

    def _has_any(self, terms: list[str]) -> bool:
        at, bits = _places(terms)
        return bool((self.bits[at] & bits).all(axis=1).any())


def are_familiar(rows: sp.csr_matrix, seen_in: np.ndarray) -> np.ndarray:
    """Whether either view of each row may well have the terms of training, by its columns alone.

    Such terms fall on a column as often as those of training did, and new terms on any column
    alike. A view is unfamiliar if the second is at least e times as likely as the first.
    """
    views = seen_in.reshape(2, -1) + 0.1
    log_ratios = np.log(views / views.mean(axis=1, keepdims=True))
    halves = rows[:, : views.shape[1]], rows[:, views.shape[1] :]
    pairs = zip(halves, log_ratios, strict=True)
    return np.any(
        [(half.getnnz(axis=1) > 0) & (half.sign() @ logs > -1) for half, logs in pairs], 0
    )
