"""Noun phrases, and the divergence that says how well each tells the classes apart."""

import re
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import xlogy

from marginbook.mathtext.latex.symbols import word_set
from marginbook.mathtext.split import split_stretches

#: A noun phrase is any adjectives and nouns that end in a noun.
GRAMMAR = "NP: {<JJ|NN>*<NN>}"
_WORD = re.compile(r"https?://\S+|\\[a-zA-Z]+|[^\W\d_]+(?:['’-][^\W\d_]+)*|\d+|\S")
_AUXILIARIES = word_set("am is are was were be been being has have had having do does did can will")
_ARTICLES = frozenset({"a", "an", "the", "every", "each", "any"})
_VAGUE = word_set("such other same many much more most few several own following")
_LONGEST = 6  # words in a phrase; a longer run of nouns is a list or a table


@cache
def _tools() -> tuple[Any, Any]:
    """The tagger and the chunker. They are imported late, since NLTK is slow to load."""
    from nltk import RegexpParser
    from textblob.en import parser

    return parser.find_tags, RegexpParser(GRAMMAR)


def tag_words(document: str) -> list[tuple[str, str]]:
    """Each word of the prose with its part of speech. A formula is the word ``$``.

    The tagger looks words up one by one, so three repairs bring in their context: a participle
    between an article or adjective and a noun is an adjective (*a connected space*); a verb after
    an article or adjective is a noun (*the open set*); and an adjective that ends a noun group is
    a noun (*a prime ideal*). JJ stands for every kind of adjective and NN for every kind of noun.

    Examples
    --------
    >>> tag_words("Take a prime ideal")[1:]
    [('a', 'DT'), ('prime', 'JJ'), ('ideal', 'NN')]
    """
    words = _WORD.findall(" $ ".join(split_stretches(document)[0]))
    find_tags, _ = _tools()
    tags = [tag for _, tag in find_tags(words)] if words else []
    words = [word.lower().replace("’", "'") for word in words]
    for i, word in enumerate(words):
        if word in _VAGUE:
            tags[i] = "DT"
        elif tags[i].startswith(("NN", "JJ")):
            named = len(word) > 1 and word[0].isalpha() and "/" not in word
            contraction = (
                "'" in word and not word.endswith("'s") or word in ("it's", "let's", "that's")
            )
            tags[i] = tags[i][:2] if named and not contraction else "SYM"
    for i in range(1, len(words)):
        following = tags[i + 1] if i + 1 < len(words) else ""
        if words[i - 1] in _ARTICLES or tags[i - 1] == "JJ":
            if tags[i] in ("VBN", "VBG", "VBD") and following in ("NN", "JJ"):
                tags[i] = "JJ"
            elif tags[i].startswith("VB") and words[i] not in _AUXILIARIES and "'" not in words[i]:
                tags[i] = "NN"
    in_group = False
    for i, tag in enumerate(tags):
        if tag == "JJ" and in_group and tags[i + 1 : i + 2] not in (["NN"], ["JJ"]):
            tags[i] = "NN"
        in_group = words[i] in _ARTICLES or tag == "JJ" or in_group and tag == "NN"
    return list(zip(words, tags, strict=True))


def noun_phrases(document: str) -> list[str]:
    """The noun phrases of a document's prose, in lower case, in order and with repeats.

    Examples
    --------
    >>> noun_phrases("Is every topological vector space $V$ a connected space?")
    ['topological vector space', 'connected space']
    """
    # Only runs of nouns and adjectives can match, and each pattern of tags is chunked just once.
    phrases = []
    run: list[tuple[str, str]] = []
    for word, tag in [*tag_words(document), ("", "")]:
        if tag in ("NN", "JJ") and len(run) < _LONGEST:
            run.append((word, tag))
        elif run:
            for start, end in _chunks(tuple(tag for _, tag in run)):
                phrases.append(" ".join(word for word, _ in run[start:end]))
            run = [(word, tag)] if tag in ("NN", "JJ") else []
    return phrases


@cache
def _chunks(tags: tuple[str, ...]) -> list[tuple[int, int]]:
    """Where NLTK finds noun phrases in a run of at most `_LONGEST` tags of two kinds."""
    _, chunker = _tools()
    tree = chunker.parse(list(enumerate(tags)))
    return [(np_[0][0], np_[-1][0] + 1) for np_ in tree.subtrees(lambda t: t.label() == "NP")]


def js_divergence(p: ArrayLike, priors: ArrayLike | None = None, form: str = "full") -> np.ndarray:
    r"""The Jensen–Shannon divergence, in bits, of a phrase's presence across the classes.

    Equation (1) of the two-view paper is

    .. math:: J(p) = -\bar p \log_2 \bar p + \sum_i \pi_i p_i \log_2 p_i,
              \qquad \bar p = \sum_i \pi_i p_i .

    The full divergence also counts the phrase's absence. It is :math:`J(p) + J(1 - p)`, the mutual
    information between the class and the presence of the phrase.

    Parameters
    ----------
    p : array of shape (n_classes,) or (n_classes, n_phrases)
        The share of each class's documents that have the phrase.
    priors : array of shape (n_classes,), optional
        The weights π of the classes, positive and with sum 1. Equal by default.
    form : {"full", "printed"}

    Examples
    --------
    >>> float(js_divergence([1, 0], form="printed")), float(js_divergence([1, 0]))
    (0.5, 1.0)
    """
    if form not in ("full", "printed"):
        raise ValueError(f'the form of the divergence must be "full" or "printed", not {form!r}')
    p = np.asarray(p, dtype=float)
    if p.ndim not in (1, 2) or not len(p) or not ((p >= 0) & (p <= 1)).all():
        raise ValueError("p must hold probabilities between 0 and 1, one row for each class")
    pi = np.full(len(p), 1 / len(p)) if priors is None else np.asarray(priors, dtype=float)
    if pi.shape != (len(p),) or not (pi > 0).all() or not np.isclose(pi.sum(), 1):
        raise ValueError(f"priors must be {len(p)} positive numbers that sum to 1")
    outcomes = (p, 1 - p) if form == "full" else (p,)
    nats = sum(pi @ xlogy(x, x) - xlogy(pi @ x, pi @ x) for x in outcomes)
    return np.maximum(nats / np.log(2), 0.0)
