"""Locate each subexpression of a formula in its LaTeX source.

Trees keep no positions, since that would slow the parser for every formula. Instead, a stretch of
the LaTeX is the place of a subexpression if it parses to the same tree.
"""

import re
from collections.abc import Iterator

from marginbook.mathtext.latex.parser import parse
from marginbook.mathtext.latex.tree import Node

Span = tuple[int, int]

_PIECE = re.compile(r"\\(?:left|right)(?![a-zA-Z])\s*\\?.|\\[a-zA-Z]+|\\.|\d+(?:\.\d+)?|\S")
_OPENS = re.compile(r"[{(\[]|\\(?:\{|left[^a-zA-Z])")
_CLOSES = re.compile(r"[})\]]|\\(?:\}|right[^a-zA-Z])")
_SPELLS = re.compile(r"\\(?:text|math|operatorname|[mh]box|begin|end|tag|label|bf$|rm$|Bbb)")
_JOINS = set("^_=<>,;&+*/")
_LONGEST, _MOST = 40, 400  # the most pieces in a subexpression, and in a formula, to be searched


def subexpression_spans(latex: str, tree: Node) -> dict[Node, list[Span]]:
    """Map each node of a formula's tree to its spans. One that is not found gets its parent's.

    Examples
    --------
    >>> spans = subexpression_spans("(x+y)^2 = x", parse("(x+y)^2 = x"))
    >>> spans[parse("x+y")], spans[parse("x")]
    ([(1, 4)], [(1, 2), (10, 11)])
    """
    found: dict[Node, list[Span]] = {node: [] for node in tree.walk()}
    found[tree].append((0, len(latex)))
    for start, end in sorted(_stretches(latex), key=lambda span: span[1] - span[0]):
        node = parse(latex[start:end])
        if node != tree and node in found and all(b <= start or end <= a for a, b in found[node]):
            found[node].append((start, end))
    for node in tree.walk():
        for child in node.children:
            found[child] = found[child] or found[node]
    return found


def _stretches(latex: str) -> Iterator[Span]:
    r"""Yield the spans that may be subexpressions: runs of pieces whose brackets balance.

    None starts inside the argument of a command such as ``\text`` or ``\mathrm``.
    """
    pieces = [*_PIECE.finditer(latex)]
    if len(pieces) > _MOST:
        return
    steps = [bool(_OPENS.match(piece[0])) - bool(_CLOSES.match(piece[0])) for piece in pieces]
    inside = 0  # the depth of braces inside such an argument
    for first, piece in enumerate(pieces):
        if inside or first and _SPELLS.match(pieces[first - 1][0]):
            inside = max(inside + steps[first], 0)
            continue
        depth = 0
        for last in range(first, min(first + _LONGEST, len(pieces))):
            if (depth := depth + steps[last]) < 0 or piece[0] in _JOINS:
                break
            if not depth and pieces[last][0] not in _JOINS:
                yield piece.start(), pieces[last].end()
