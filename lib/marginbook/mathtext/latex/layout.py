"""Arrange a formula's tokens: scripts, fractions, roots and tables, by way of Presentation MathML.

latex2mathml converts the lexer's skeletons, and the tokens then go back into their boxes. Its cost
thus depends only on the number of boxes, and formulas with the same skeleton share one conversion.
"""

from collections.abc import Iterable
from functools import lru_cache
from itertools import chain
from xml.etree.ElementTree import Element

from latex2mathml.converter import convert_to_element

from marginbook.mathtext.latex import symbols as sym
from marginbook.mathtext.latex.brackets import pair_brackets
from marginbook.mathtext.latex.lexer import FIRST_BOX, lex
from marginbook.mathtext.latex.tokens import SIGNS, UNBALANCED, Row, Token, shared

_SCRIPTS = {
    "msub": ("sub",),
    "munder": ("sub",),
    "msup": ("sup",),
    "mover": ("sup",),
    "msubsup": ("sub", "sup"),
    "munderover": ("sub", "sup"),
}
_ARROWS = {"&#x2192;": shared("infix", "tendsto"), "&#x2190;": shared("infix", "from")}
_FAULT = shared("error", "layout")
_remembered = lru_cache(maxsize=4096)(convert_to_element)


def lay_out(latex: str, max_depth: int) -> Row:
    """Convert a formula to a row of tokens. A script follows its base, and holds its own row."""
    row: Row = []
    for skeleton, runs in lex(latex, max_depth):
        start = len(row)
        if len(skeleton) == len(runs):  # only boxes, so nothing to lay out
            row += chain.from_iterable(runs)
            continue
        try:
            presentation = (_remembered if len(skeleton) < 60 else convert_to_element)(skeleton)
            for element in presentation[0]:
                _extend(row, element, runs)
        except Exception:  # latex2mathml signals bad input in a dozen ways, even StopIteration
            tokens = [token for run in runs for token in run if token.kind != "environment"]
            row[start:] = [*tokens, _FAULT]
    return row


def _row(elements: Iterable[Element], runs: list[Row]) -> Row:
    """Convert elements of Presentation MathML to a row of tokens."""
    row: Row = []
    for element in elements:
        _extend(row, element, runs)
    return row


def _argument(element: Element, runs: list[Row]) -> Row:
    """Convert a command's argument to a row, without the braces around it."""
    return _row(element if element.tag == "mrow" else [element], runs)


def _extend(row: Row, element: Element, runs: list[Row]) -> None:
    """Append the tokens of one element of Presentation MathML to the row."""
    tag, text = element.tag, element.text
    if text:
        if text >= chr(FIRST_BOX):  # a box
            row += runs[ord(text) - FIRST_BOX]
        elif "minsize" not in element.attrib:  # which only the parentheses of a binomial have
            row.append(_ARROWS.get(text, _FAULT))
    elif tag in _SCRIPTS:  # x_i^2, \overset{a}{b}, \hat x
        count = len(_SCRIPTS[tag])  # the base is several elements if it is a binomial
        if len(element) <= count:
            raise ValueError("a script is missing")
        base = _row(element[:-count], runs)
        scripts = [_argument(child, runs) for child in element[-count:]]
        if tag == "mover" and scripts[0] and scripts[0][0].kind == "accent":
            row.append(Token("layout", scripts[0][0].name, arguments=[base]))
            return
        if element[0].tag == "mrow" and len(base) > 1 and base[-1].kind not in ("close", "bar"):
            base = [Token("group", row=base)]  # {a+b}^2
        row += base
        row += [Token(kind, row=s) for kind, s in zip(_SCRIPTS[tag], scripts, strict=True) if s]
    elif tag == "mfrac":  # \frac ab, \binom nk
        top, bottom = [_argument(child, runs) for child in element]
        name = "binomial" if element.get("linethickness") == "0" else "divide"
        row.append(Token("layout", name, arguments=[top, bottom]))
    elif tag in ("msqrt", "mroot"):  # \sqrt x, \sqrt[n]x
        rows = [_argument(child, runs) for child in element]
        row.append(Token("layout", "root", arguments=rows or [[]]))
    elif tag == "mtable":  # the lexer put the environment's token just before it
        lines = [[_row(cell, runs) for cell in line] for line in element]
        row[-1] = Token("table", row[-1].name, lines=lines)
    elif tag == "mrow":  # {...}
        _unbrace(row, _row(element, runs))
    else:
        for child in element:
            _extend(row, child, runs)


def _unbrace(row: Row, inside: Row) -> None:
    r"""Append what was in braces, as a group only where they delimit a function's argument.

    Braces do not show in print, so ``{a+b}c`` is read as ``a+bc``.
    """
    place = len(row) - 1
    while place > 0 and place > len(row) - 3 and row[place].kind in ("sub", "sup"):
        place -= 1
    if row and inside and row[place].kind == "name":  # \cos{t}u, \log_2{n}
        plain = len(inside) > 1 and inside[0].kind in ("atom", "layout") and place == len(row) - 1
        if plain or _is_function(row[place]) and _is_argument(inside):
            row.append(Token("group", row=inside))
            return
    start = len(inside) - 1
    while start > 0 and inside[start].kind in ("atom", "layout", "sub", "sup"):
        start -= 1
    if start > 0 and inside[start] in SIGNS:
        start -= 1
    tail = inside[start:]
    if tail and _is_function(tail[0]) and any(t.kind in ("atom", "layout") for t in tail):
        inside[start:] = [Token("group", row=tail)]  # {\cos t}u
    row += inside


def _is_function(token: Token) -> bool:
    """Whether the token is the name of a known function."""
    name = token.name
    return token.kind == "name" and (name in sym.FUNCTIONS or name in sym.RENAMED.values())


def _is_argument(row: Row) -> bool:
    """Whether the row is a whole expression that is not already in round or square brackets."""
    paired = pair_brackets(row)
    if len(paired) == 1 and paired[0].opener in ("(", "["):
        return False
    starts = paired[0].kind in ("atom", "layout", "group", "name", "bar") or paired[0] in SIGNS
    return starts and paired[-1].kind not in ("name", "infix") and UNBALANCED not in paired
