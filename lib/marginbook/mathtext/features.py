"""Extract the features of formulas and of documents, parsing each formula once."""

from collections.abc import Iterable
from functools import lru_cache
from itertools import chain

from joblib import Parallel, delayed, effective_n_jobs

from marginbook.mathtext.caching import text_cache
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
from marginbook.mathtext.latex.tokens import restore_backslashes
from marginbook.mathtext.split import split_document

_BATCH = 2000  # distinct formulas that make it worth starting one more worker


@lru_cache(maxsize=1)  # one formula is often asked for several kinds in turn
def _parts(latex: str) -> list[Part]:
    return parts_of(parse(latex))


@text_cache(characters=2**16)
def _extract(latex: str, kinds: Kinds) -> tuple[str, ...]:
    return tuple(features_of(latex, [] if kinds == ("ngram",) else _parts(latex), kinds))


def _extract_all(formulas: list[str], kinds: Kinds) -> dict[str, tuple[str, ...]]:
    """Map each formula to its features. Equal features are one string, which saves memory."""
    shared: dict[str, str] = {}
    extracted = ((latex, _extract(latex, kinds)) for latex in formulas)
    return {latex: tuple(map(shared.setdefault, found, found)) for latex, found in extracted}


def formula_features(latex: str, kinds: Iterable[str] = DEFAULT_KINDS) -> tuple[str, ...]:
    """The features of one formula, with repeats. Recent results are cached.

    Parameters
    ----------
    latex : str
        One formula, without dollar signs.
    kinds : list of str, default=DEFAULT_KINDS
        Any of `ALL_KINDS`. More kinds give more features, and take longer. `PAPER_KINDS` gives the
        paper's.

    Examples
    --------
    >>> formula_features("x^2", ["single", "edge", "shape"])
    ('(ci)x', '(cn)2', '(power)/(ci)x', '(power)/(cn)2', '[(power)(ci)(cn)2]')
    """
    kinds = check_kinds(kinds)
    if not isinstance(latex, str):
        raise ValueError(f"a formula must be a string, not {type(latex).__name__}")
    return _extract(restore_backslashes(latex), kinds)


def math_features(latex: str) -> list[str]:
    """The paper's features of one formula, in its notation.

    A single feature is a variable, a number or a function's name. A combination feature is an
    operator followed by its operands, where a compound operand is named by its own operator.

    Parameters
    ----------
    latex : str
        One formula, without dollar signs.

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
    documents : list, array, Series, one-column DataFrame or iterator of str
        The corpus, with any formulas in LaTeX.
    kinds : list of str, default=DEFAULT_KINDS
        Any of `ALL_KINDS`. More kinds give more features, and take longer. `PAPER_KINDS` gives the
        paper's.
    n_jobs : int or None, default=None
        The number of joblib workers that parse. None is one, and -1 is every core.

    Examples
    --------
    >>> document_features(["Let $x=1$.", "No formula."], ["single"])
    [['(ci)x', '(cn)1'], []]
    """
    formulas = [split_document(document)[1] for document in check_documents(documents)]
    distinct, kinds = [*dict.fromkeys(chain.from_iterable(formulas))], check_kinds(kinds)
    n = min(effective_n_jobs(n_jobs), 1 + len(distinct) // _BATCH)
    shares = Parallel(n)(delayed(_extract_all)(distinct[i::n], kinds) for i in range(n))
    table = {latex: features for share in shares for latex, features in share.items()}
    return [[*chain.from_iterable(map(table.__getitem__, found))] for found in formulas]


def feature_sources(latex: str, kinds: Iterable[str] = DEFAULT_KINDS) -> dict[str, str]:
    """For each feature of a formula, the first subexpression that gives it, in readable form.

    Parameters
    ----------
    latex : str
        One formula, without dollar signs.
    kinds : list of str, default=DEFAULT_KINDS
        Any of `ALL_KINDS`. More kinds give more features, and take longer. `PAPER_KINDS` gives the
        paper's.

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
