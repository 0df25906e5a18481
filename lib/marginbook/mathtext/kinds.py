"""The kinds of feature: the paper's two, richer ones, and a baseline that needs no tree."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache

from marginbook.mathtext.latex.parser import MAX_LENGTH
from marginbook.mathtext.latex.tokens import encodable
from marginbook.mathtext.latex.tree import LEAVES, Node

Kinds = tuple[str, ...]
#: A node, its head, and the heads of its children. A head is a node without what is below it.
Part = tuple[Node, str, list[str]]
#: Features, each with the subexpression that it comes from.
Found = Iterator[tuple[str, Node]]

_LATEX_TOKEN = re.compile(r"\\[a-zA-Z]+|\\.|\S")
_LONGEST_LABEL = 40  # a label recurs in its neighbours' features, which must stay linear in size
SMALL = 7  # nodes in a formula that is a feature as a whole
#: A word in the Unicode name of a letter, and the small and capital letter that stand for its kind.
_ALPHABETS = {"DOUBLE": "𝕒𝔸", "SCRIPT": "𝒶𝒜", "FRAKTUR": "𝔞𝔄", "BLACK": "𝔞𝔄", "BOLD": "𝐚𝐀"}
_ALPHABETS["GREEK"] = "αΓ"


def parts_of(tree: Node) -> list[Part]:
    """Every node with its heads, each before its children."""
    return [*map(part_of, tree.walk())]


def part_of(node: Node) -> Part:
    return node, _head(node), [*map(_head, node.children)]


def features_of(latex: str, parts: list[Part], kinds: Kinds) -> list[str]:
    """The features of a formula with these parts, kind by kind."""
    features: list[str] = []
    for kind in kinds:
        features += ngrams(latex) if kind == "ngram" else [f for f, _ in TREE_KINDS[kind](parts)]
    return features


def features_with_nodes(latex: str, tree: Node, kinds: Kinds) -> Found:
    """The same, each with its subexpression. For LaTeX tokens, that is the whole formula."""
    parts = parts_of(tree)
    for kind in kinds:
        yield from (
            ((g, tree) for g in ngrams(latex)) if kind == "ngram" else TREE_KINDS[kind](parts)
        )


def _head(node: Node) -> str:
    """The paper's notation: (ci)x or (plus)."""
    kind, label, _ = node
    if kind in LEAVES:
        return f"({kind}){label[:_LONGEST_LABEL]}"
    return "(cerror)" if kind == "cerror" else f"({label[:_LONGEST_LABEL] or 'apply'})"


def _single(parts: list[Part]) -> Found:
    for node, head, _ in parts:
        if node.kind == "cs":
            yield from ((f"(cs){word}", node) for word in node.label.lower().split())
        elif node.kind in LEAVES:
            yield head, node
        elif node.kind == "call" and node.label:
            yield f"(csymbol){head[1:-1]}", node


def _combination(parts: list[Part]) -> Found:
    return ((head + "".join(heads), node) for node, head, heads in parts if heads)


def _operator(parts: list[Part]) -> Found:
    return ((head, node) for node, head, heads in parts if heads)


def _edge(parts: list[Part]) -> Found:
    return ((f"{head}/{below}", node) for node, head, heads in parts for below in heads)


def _path(parts: list[Part]) -> Found:
    for node, head, heads in parts:
        for child, middle in zip(node.children, heads, strict=True):
            yield from ((f"{head}/{middle}/{_head(below)}", node) for below in child.children)


def _shape(parts: list[Part]) -> Found:
    def outline(node: Node, levels: int) -> str:
        if not levels or not node.children:
            return f"({node.kind})" if node.kind in ("ci", "cs") else _head(node)
        return f"[{_head(node)}{''.join(outline(child, levels - 1) for child in node.children)}]"

    return ((outline(node, 2), node) for node, _, heads in parts if heads)


def _alphabet(parts: list[Part]) -> Found:
    for node, head, heads in parts:
        if heads or node.kind in ("ci", "cn"):
            yield f"<{''.join(map(_typical, (head, *heads)))}>", node


@lru_cache(maxsize=4096)
def _typical(head: str) -> str:
    """The head with a number blanked, or a letter replaced by the first of its alphabet."""
    if not head.startswith("(ci)") or len(head) < 5:
        return "(cn)" if head.startswith("(cn)") else head
    name = unicodedata.name(head[4], "")
    letters = next((pair for word, pair in _ALPHABETS.items() if word in name), "aA")
    return "(ci)" + letters["CAPITAL" in name]


def _whole(parts: list[Part]) -> Found:
    if len(parts) <= SMALL:
        yield f"(math){parts[0][0]}", parts[0][0]


def ngrams(latex: str) -> list[str]:
    """The 1-, 2- and 3-grams of the formula's LaTeX tokens."""
    tokens = _LATEX_TOKEN.findall(encodable(latex[:MAX_LENGTH]))
    spans = ((start, start + n) for n in (1, 2, 3) for start in range(len(tokens) - n + 1))
    return ["(tex)" + " ".join(tokens[start:end]) for start, end in spans]


TREE_KINDS: dict[str, Callable[[list[Part]], Found]] = {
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
ALL_KINDS: Kinds = (*TREE_KINDS, "ngram")
#: The single and combination features of section 3.2 of the two-view paper.
PAPER_KINDS: Kinds = ("single", "combination")
#: The tree features that measure best. Each stands for a subexpression that a person can read.
RICH_KINDS: Kinds = (*PAPER_KINDS, "operator", "edge", "alphabet", "whole")
#: The kinds that look no further than a node and its children.
FAMILY_KINDS: Kinds = (*PAPER_KINDS, "operator", "edge", "alphabet")
#: What `MathVectorizer` uses unless told otherwise: trees and tokens together beat either alone.
DEFAULT_KINDS: Kinds = (*RICH_KINDS, "ngram")


def check_kinds(kinds: Iterable[str]) -> Kinds:
    """The kinds as a tuple without repeats, or a ValueError."""
    listed = isinstance(kinds, Iterable) and not isinstance(kinds, str | set | frozenset)
    chosen = tuple(kinds) if listed else ()
    if not chosen or any(kind not in ALL_KINDS for kind in chosen):
        raise ValueError(f"kinds must be a list of one or more of {ALL_KINDS}, not {kinds!r}")
    return tuple(dict.fromkeys(chosen))
