"""Extract the features of formulas and of documents, parsing each formula once."""

import threading
from collections import OrderedDict
from collections.abc import Iterable
from functools import lru_cache
from itertools import chain

from joblib import Parallel, delayed

from marginbook.mathtext.documents import check_documents
from marginbook.mathtext.kinds import (
    DEFAULT_KINDS,
    PAPER_KINDS,
    Kinds,
    Part,
    check_kinds,
    features_of,
    features_with_nodes,
    parts_of,
)
from marginbook.mathtext.latex.parser import parse
from marginbook.mathtext.latex.readable import readable
from marginbook.mathtext.split import restore_backslashes, split_document

_CACHE_BYTES = 64 * 2**20
_BATCH = 2000  # formulas sent to a worker at one time


@lru_cache(maxsize=1)  # one formula is often asked for several kinds in turn
def _parts(latex: str) -> list[Part]:
    return parts_of(parse(latex))


def _extract(latex: str, kinds: Kinds) -> tuple[str, ...]:
    return tuple(features_of(latex, [] if kinds == ("ngram",) else _parts(latex), kinds))


def _extract_all(formulas: list[str], kinds: Kinds) -> list[tuple[str, ...]]:
    """Equal features are one string, which also makes the result quick to send between workers."""
    shared: dict[str, str] = {}
    extracted = (_extract(latex, kinds) for latex in formulas)
    return [tuple(map(shared.setdefault, features, features)) for features in extracted]


class _Cache:
    """Features of the formulas that were used last, within a budget of bytes."""

    def __init__(self, budget: int) -> None:
        self.budget, self.used = budget, 0
        self.entries: OrderedDict[tuple[str, Kinds], tuple[tuple[str, ...], int]] = OrderedDict()
        self.lock = threading.Lock()

    def get(self, latex: str, kinds: Kinds) -> tuple[str, ...] | None:
        with self.lock:
            if (entry := self.entries.get((latex, kinds))) is None:
                return None
            self.entries.move_to_end((latex, kinds))
            return entry[0]

    def put(self, latex: str, kinds: Kinds, features: tuple[str, ...]) -> None:
        # An upper bound: four bytes a character, and as if no string were shared.
        size = 500 + 90 * len(features) + 4 * (len(latex) + sum(map(len, features)))
        with self.lock:
            if (latex, kinds) not in self.entries:
                self.entries[latex, kinds] = features, size
                self.used += size
            while self.used > self.budget and self.entries:
                self.used -= self.entries.popitem(last=False)[1][1]


_cache = _Cache(_CACHE_BYTES)


def formula_features(latex: str, kinds: Iterable[str] = DEFAULT_KINDS) -> tuple[str, ...]:
    """The features of one formula, with repeats. Results are cached, in at most 64 MB.

    Parameters
    ----------
    latex : str
    kinds : list of str
        Any of `ALL_KINDS`.

    Examples
    --------
    >>> formula_features("x^2", ["single", "edge", "shape"])
    ('(ci)x', '(cn)2', '(power)/(ci)x', '(power)/(cn)2', '[(power)(ci)(cn)2]')
    """
    kinds = check_kinds(kinds)
    if not isinstance(latex, str):
        raise ValueError(f"a formula must be a string, not {type(latex).__name__}")
    latex = restore_backslashes(latex)
    if (features := _cache.get(latex, kinds)) is None:
        features = _extract(latex, kinds)
        _cache.put(latex, kinds, features)
    return features


def math_features(latex: str) -> list[str]:
    """The paper's features of one formula, in its notation.

    A single feature is a variable, a number or a function's name. A combination feature is an
    operator followed by its operands, where a compound operand is named by its own operator.

    Examples
    --------
    >>> math_features("(x+y)^2")
    ['(ci)x', '(ci)y', '(cn)2', '(power)(plus)(cn)2', '(plus)(ci)x(ci)y']
    """
    return list(formula_features(latex, PAPER_KINDS))


def document_features(
    documents: Iterable[str], kinds: Iterable[str] = DEFAULT_KINDS, n_jobs: int | None = None
) -> list[list[str]]:
    """The features of every formula in each document. Each distinct formula is parsed once.

    Nothing is fitted, so the result can serve all the folds of an experiment.

    Parameters
    ----------
    documents : list of str
    kinds : list of str
        Any of `ALL_KINDS`.
    n_jobs : int, optional
        The number of joblib workers that parse. -1 uses every core.

    Examples
    --------
    >>> document_features(["Let $x=1$.", "No formula."], ["single"])
    [['(ci)x', '(cn)1'], []]
    """
    formulas = [split_document(document)[1] for document in check_documents(documents)]
    return pooled_features(formulas, kinds, n_jobs)


def pooled_features(
    formulas: list[list[str]], kinds: Iterable[str], n_jobs: int | None = None
) -> list[list[str]]:
    """`document_features` for documents that are already split: each is a list of formulas."""
    kinds = check_kinds(kinds)
    known = {f: _cache.get(f, kinds) for f in dict.fromkeys(chain.from_iterable(formulas))}
    new = [latex for latex, features in known.items() if features is None]
    batches = [new[i : i + _BATCH] for i in range(0, len(new), _BATCH)]
    workers = Parallel(n_jobs if len(batches) > 1 else 1)
    results = workers(delayed(_extract_all)(batch, kinds) for batch in batches)
    known.update(zip(new, chain.from_iterable(results), strict=True))
    shared: dict[str, str] = {}
    table = {latex: tuple(map(shared.setdefault, f or (), f or ())) for latex, f in known.items()}
    for latex in new:
        _cache.put(latex, kinds, table[latex])
    return [[*chain.from_iterable(map(table.__getitem__, found))] for found in formulas]


def feature_sources(latex: str, kinds: Iterable[str] = DEFAULT_KINDS) -> dict[str, str]:
    """For each feature of a formula, the first subexpression that gives it, in readable form.

    Examples
    --------
    >>> feature_sources("(x+y)^2", ["combination"])
    {'(power)(plus)(cn)2': '(x + y)^2', '(plus)(ci)x(ci)y': 'x + y'}
    """
    kinds, tree = check_kinds(kinds), parse(latex)
    texts = readable([*tree.walk()])
    sources: dict[str, str] = {}
    for feature, node in features_with_nodes(latex, tree, kinds):
        is_gram = feature.startswith("(tex)") and "ngram" in kinds
        sources.setdefault(feature, feature.removeprefix("(tex)") if is_gram else texts[id(node)])
    return sources
