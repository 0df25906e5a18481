"""Noun phrases, and the divergence that says how well each tells the classes apart."""

import re
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import xlogy

from marginbook.mathtext.caching import text_cache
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
    """Load textblob's tagger and NLTK's chunker, on first use, since NLTK is slow to import."""
    from nltk import RegexpParser
    from textblob.en import parser

    return parser.find_tags, RegexpParser(GRAMMAR)


@text_cache(characters=2**19)
def _look_up(token: str, first: bool = False) -> tuple[str, str]:
    """Return a token in lower case, and its part of speech out of context.

    The lexicon also tries the `first` token of a text in lower case.
    """
    find_tags, _ = _tools()
    _, tag = find_tags([token] if first else ["$", token])[-1]
    word = token.lower().replace("’", "'")
    if word in _VAGUE:
        return word, "DT"
    if not tag.startswith(("NN", "JJ")):
        return word, tag
    named = len(word) > 1 and word[0].isalpha() and "/" not in word
    contraction = "'" in word and not word.endswith("'s") or word in ("it's", "let's", "that's")
    return word, tag[:2] if named and not contraction else "SYM"


def tag_words(document: str) -> list[tuple[str, str]]:
    """Each word of the prose with its part of speech. A formula is the word ``$``.

    The tagger looks words up one by one, so three repairs bring in their context: a participle
    between an article or adjective and a noun is an adjective (*a connected space*); a verb after
    an article or adjective is a noun (*the open set*); and an adjective that ends a noun group is
    a noun (*a prime ideal*). JJ stands for every kind of adjective and NN for every kind of noun.

    Parameters
    ----------
    document : str
        Prose, with any formulas in LaTeX.

    Examples
    --------
    >>> tag_words("Take a prime ideal")[1:]
    [('a', 'DT'), ('prime', 'JJ'), ('ideal', 'NN')]
    """
    if not (tokens := _WORD.findall(" $ ".join(split_stretches(document)[0]))):
        return []
    words, found = zip(_look_up(tokens[0], True), *map(_look_up, tokens[1:]), strict=True)
    tags = [*found, ""]
    for i, tag in enumerate(found):
        if tag[:2] == "VB" and i and (words[i - 1] in _ARTICLES or tags[i - 1] == "JJ"):
            if tag in ("VBN", "VBG", "VBD") and tags[i + 1] in ("NN", "JJ"):  # a connected space
                tags[i] = "JJ"
            elif words[i] not in _AUXILIARIES and "'" not in words[i]:  # the open set
                tags[i] = "NN"
    in_group = False
    for i, word in enumerate(words):
        tag = tags[i]
        if tag == "JJ" and in_group and tags[i + 1] not in ("NN", "JJ"):  # a prime ideal
            tags[i] = "NN"
        in_group = word in _ARTICLES or tag == "JJ" or in_group and tag == "NN"
    return list(zip(words, tags, strict=False))


def noun_phrases(document: str) -> list[str]:
    """The noun phrases of a document's prose, in lower case, in order and with repeats.

    Parameters
    ----------
    document : str
        Prose, with any formulas in LaTeX.

    Examples
    --------
    >>> noun_phrases("Is every topological vector space $V$ a connected space?")
    ['topological vector space', 'connected space']
    """
    # Only a run of nouns and adjectives can match, so the chunker is given one run at a time.
    phrases: list[str] = []
    words: list[str] = []
    tags: list[str] = []
    for word, tag in [*tag_words(document), ("", "")]:
        in_phrase = tag == "NN" or tag == "JJ"
        if words and (not in_phrase or len(words) == _LONGEST):
            for start, end in _chunks(*tags):
                phrases.append(" ".join(words[start:end]))
            words, tags = [], []
        if in_phrase:
            words.append(word)
            tags.append(tag)
    return phrases


@cache
def _chunks(*tags: str) -> list[tuple[int, int]]:
    """Find the start and end of each noun phrase in a run of tags. There are 126 such runs."""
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
    priors : array of shape (n_classes,), default=None
        The weights π of the classes, positive and with sum 1. Equal by default.
    form : {"full", "printed"}, default="full"
        The full divergence, or equation (1) of the two-view paper, which ignores a phrase's
        absence.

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
