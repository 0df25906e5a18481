"""The kinds of feature: the paper's two, richer ones, and a baseline that needs no tree."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache

from marginbook.mathtext.latex.parser import MAX_LENGTH
from marginbook.mathtext.latex.tokens import encodable
from marginbook.mathtext.latex.tree import LEAVES, Node

Kinds = tuple[str, ...]
#: A node, its head, and its children's heads. A head is a node's name, such as (plus) or (ci)x.
Part = tuple[Node, str, list[str]]

_LATEX_TOKEN = re.compile(r"\\[a-zA-Z]+|\\.|\S")
_LONGEST_LABEL = 40  # labels are cut to this, since each recurs in its children's features
_SMALL = 7  # the most nodes that a formula may have to be a feature of the kind "whole"
#: For each alphabet, a word in its letters' Unicode names, and its first small and capital letter.
_ALPHABETS = {"DOUBLE": "𝕒𝔸", "SCRIPT": "𝒶𝒜", "FRAKTUR": "𝔞𝔄", "BLACK": "𝔞𝔄", "BOLD": "𝐚𝐀"}
_ALPHABETS["GREEK"] = "αΓ"


def parts_of(tree: Node) -> list[Part]:
    """List every node of a tree with its heads, each before its children."""
    parts: list[Part] = []
    _add_parts(tree, parts)
    return parts


def _add_parts(node: Node, parts: list[Part]) -> str:
    """Append the parts of a subtree, and return its head."""
    parts.append((node, head := _head(node), heads := []))
    for child in node.children:
        heads.append(_add_parts(child, parts))
    return head


def features_of(latex: str, parts: list[Part], kinds: Kinds) -> list[str]:
    """List the features of a formula, kind by kind, given the `parts_of` its tree."""
    features: list[str] = []
    for kind in kinds:
        features += _ngrams(latex) if kind == "ngram" else _TREE_KINDS[kind](parts)
    return features


def features_with_nodes(latex: str, tree: Node, kinds: Kinds) -> Iterator[tuple[str, Node]]:
    """Yield each feature with the subexpression that gives it. An n-gram gets the whole tree."""
    parts = parts_of(tree)
    for kind in kinds:
        if kind in ("whole", "ngram"):
            yield from ((feature, tree) for feature in features_of(latex, parts, (kind,)))
        else:
            yield from ((f, part[0]) for part in parts for f in _TREE_KINDS[kind]([part]))


def _head(node: Node) -> str:
    """Name a node in the paper's notation, as (ci)x or (plus)."""
    kind, label = node.kind, node.label[:_LONGEST_LABEL]
    if kind in LEAVES:
        return f"({kind}){label}"
    return "(cerror)" if kind == "cerror" else f"({label or 'apply'})"


def _single(parts: list[Part]) -> Iterator[str]:
    """Yield each leaf, each word of a text and each function's name: (ci)x."""
    for (kind, label, _), head, _ in parts:
        if kind == "cs":
            yield from (f"(cs){word}" for word in label.lower().split())
        elif kind in LEAVES:
            yield head
        elif kind == "call" and label:
            yield f"(csymbol){head[1:-1]}"


def _combination(parts: list[Part]) -> list[str]:
    """List each operator with its operands: (plus)(ci)x(ci)y."""
    return [head + "".join(heads) for _, head, heads in parts if heads]


def _operator(parts: list[Part]) -> list[str]:
    """List each operator alone: (plus)."""
    return [head for _, head, heads in parts if heads]


def _edge(parts: list[Part]) -> list[str]:
    """List each operator with one of its operands: (plus)/(ci)x."""
    return [f"{head}/{below}" for _, head, heads in parts for below in heads]


def _path(parts: list[Part]) -> Iterator[str]:
    """Yield each path of three nodes down the tree: (power)/(plus)/(ci)x."""
    for node, head, heads in parts:
        for child, middle in zip(node.children, heads, strict=True):
            yield from (f"{head}/{middle}/{_head(below)}" for below in child.children)


def _shape(parts: list[Part]) -> list[str]:
    """List each operator with the two levels below it, and no names of variables."""

    def outline(node: Node, levels: int) -> str:
        if not levels or not node.children:
            return f"({node.kind})" if node.kind in ("ci", "cs") else _head(node)
        return f"[{_head(node)}{''.join(outline(child, levels - 1) for child in node.children)}]"

    return [outline(node, 2) for node, _, heads in parts if heads]


def _alphabet(parts: list[Part]) -> Iterator[str]:
    """Yield each node with its operands, a letter standing for its alphabet: <(sin)(ci)α>."""
    for node, head, heads in parts:
        if heads or node.kind in ("ci", "cn"):
            yield f"<{_typical(head)}{''.join(map(_typical, heads)) if heads else ''}>"


@lru_cache(maxsize=4096)
def _typical(head: str) -> str:
    """Drop a head's number, or replace its letter by the first of the same alphabet and case."""
    if not head.startswith("(ci)") or len(head) < 5:
        return "(cn)" if head.startswith("(cn)") else head
    name = unicodedata.name(head[4], "")
    letters = next((pair for word, pair in _ALPHABETS.items() if word in name), "aA")
    return "(ci)" + letters["CAPITAL" in name]


def _whole(parts: list[Part]) -> list[str]:
    """List a small formula as one feature: (math)plus(x, y)."""
    return [f"(math){parts[0][0]}"] if len(parts) <= _SMALL else []


def _ngrams(latex: str) -> list[str]:
    """List the 1-, 2- and 3-grams of the formula's LaTeX tokens."""
    tokens = _LATEX_TOKEN.findall(encodable(latex[:MAX_LENGTH]))
    singles = ["(tex)" + token for token in tokens]
    pairs = [*map(" ".join, zip(singles, tokens[1:], strict=False))]
    return [*singles, *pairs, *map(" ".join, zip(pairs, tokens[2:], strict=False))]


_TREE_KINDS: dict[str, Callable[[list[Part]], Iterable[str]]] = {
    "single": _single,
    "combination": _combination,
    "operator": _operator,
    "edge": _edge,
    "alphabet": _alphabet,
    "whole": _whole,
    "path": _path,
    "shape": _shape,
}
#: Every kind of feature. The last is the baseline: 1-, 2- and 3-grams of LaTeX tokens.
ALL_KINDS: Kinds = (*_TREE_KINDS, "ngram")
#: The single and combination features of section 3.2 of the two-view paper.
PAPER_KINDS: Kinds = ("single", "combination")
#: The tree features that measure best. Each stands for a subexpression that a person can read.
RICH_KINDS: Kinds = (*PAPER_KINDS, "operator", "edge", "alphabet", "whole")
#: What `MathVectorizer` uses unless told otherwise: trees and tokens together beat either alone.
DEFAULT_KINDS: Kinds = (*RICH_KINDS, "ngram")


def check_kinds(kinds: Iterable[str]) -> Kinds:
    """Return the kinds as a tuple without repeats, or raise a ValueError."""
    listed = isinstance(kinds, Iterable) and not isinstance(kinds, str | set | frozenset)
    chosen = tuple(kinds) if listed else ()
    if not chosen or any(kind not in ALL_KINDS for kind in chosen):
        raise ValueError(f"kinds must be a list of one or more of {ALL_KINDS}, not {kinds!r}")
    return tuple(dict.fromkeys(chosen))
