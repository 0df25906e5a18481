"""Arrange a formula's tokens: scripts, fractions, roots and tables, by way of Presentation MathML.

latex2mathml is given the skeleton and not the formula. Its cost then depends on the number of
boxes, and the many formulas that share a part of it share one conversion.
"""

from collections.abc import Iterable
from functools import lru_cache
from itertools import chain
from xml.etree.ElementTree import Element

from latex2mathml.converter import convert_to_element

from marginbook.mathtext.latex import symbols as sym
from marginbook.mathtext.latex.brackets import pair_brackets
from marginbook.mathtext.latex.lexer import FIRST_BOX, lex
from marginbook.mathtext.latex.tokens import SIGNS, Row, Token

_SCRIPTS = {
    "msub": ("sub",),
    "munder": ("sub",),
    "msup": ("sup",),
    "mover": ("sup",),
    "msubsup": ("sub", "sup"),
    "munderover": ("sub", "sup"),
}
_ARROWS = {"&#x2192;": ("infix", "tendsto"), "&#x2190;": ("infix", "from")}
_remembered = lru_cache(maxsize=4096)(convert_to_element)


def lay_out(latex: str, max_depth: int) -> Row:
    """The formula as one row of tokens. A script follows its base, and holds a row of its own."""
    row: Row = []
    for skeleton, runs in lex(latex, max_depth):
        start = len(row)
        if len(skeleton) == len(runs):
            row += chain.from_iterable(runs)
            continue
        try:
            presentation = (_remembered if len(skeleton) < 60 else convert_to_element)(skeleton)
            for element in presentation[0]:
                _extend(row, element, runs)
        except Exception:  # latex2mathml signals bad input in a dozen ways, even StopIteration
            tokens = [token for run in runs for token in run if token[0] != "environment"]
            row[start:] = [*tokens, ("error", "layout")]
    return row


def _row(elements: Iterable[Element], runs: list[Row]) -> Row:
    row: Row = []
    for element in elements:
        _extend(row, element, runs)
    return row


def _argument(element: Element, runs: list[Row]) -> Row:
    """The row of a command's argument, without the braces around it."""
    return _row(element if element.tag == "mrow" else [element], runs)


def _extend(row: Row, element: Element, runs: list[Row]) -> None:
    tag, text = element.tag, element.text
    if text:
        if text >= chr(FIRST_BOX):
            row += runs[ord(text) - FIRST_BOX]
        elif "minsize" not in element.attrib:  # those are the parentheses of a binomial
            row.append(_ARROWS.get(text, ("error", "layout")))
    elif tag in _SCRIPTS:
        count = len(_SCRIPTS[tag])  # the base is several elements if it is a binomial
        if len(element) <= count:
            raise ValueError("a script is missing")
        base = _row(element[:-count], runs)
        scripts = [_argument(child, runs) for child in element[-count:]]
        if tag == "mover" and scripts[0] and scripts[0][0][0] == "accent":
            row.append(("layout", (scripts[0][0][1], [base])))
            return
        if element[0].tag == "mrow" and len(base) > 1 and base[-1][0] not in ("close", "bar"):
            base = [("group", ("", "", base))]
        row += base
        row += [script for script in zip(_SCRIPTS[tag], scripts, strict=True) if script[1]]
    elif tag == "mfrac":
        top, bottom = [_argument(child, runs) for child in element]
        name = "binomial" if element.get("linethickness") == "0" else "divide"
        row.append(("layout", (name, [top, bottom])))
    elif tag in ("msqrt", "mroot"):
        rows = [_argument(child, runs) for child in element]
        row.append(("layout", ("root", rows or [[]])))
    elif tag == "mtable":
        cells = [[_row(cell, runs) for cell in line] for line in element]
        row[-1] = ("table", (row[-1][1], cells))  # the lexer put the environment's name before it
    elif tag == "mrow":
        _unbrace(row, _row(element, runs))
    else:
        for child in element:
            _extend(row, child, runs)


def _unbrace(row: Row, inside: Row) -> None:
    """Braces do not show, so they group nothing, but they do end a function's argument."""
    place = len(row) - 1
    while place > 0 and place > len(row) - 3 and row[place][0] in ("sub", "sup"):
        place -= 1
    if row and inside and row[place][0] == "name":
        plain = len(inside) > 1 and inside[0][0] in ("atom", "layout") and place == len(row) - 1
        if plain or _is_function(row[place]) and _is_argument(inside):
            row.append(("group", ("", "", inside)))
            return
    start = len(inside) - 1
    while start > 0 and inside[start][0] in ("atom", "layout", "sub", "sup"):
        start -= 1
    if start > 0 and inside[start] in SIGNS:
        start -= 1
    if any(kind in ("atom", "layout") for kind, _ in inside[start:]) and _is_function(
        inside[start]
    ):
        inside[start:] = [("group", ("", "", inside[start:]))]
    row += inside


def _is_function(token: Token) -> bool:
    return token[0] == "name" and (token[1] in sym.FUNCTIONS or token[1] in sym.RENAMED.values())


def _is_argument(row: Row) -> bool:
    """Whether the row is an expression, and not one that its own brackets delimit."""
    paired = pair_brackets(row)
    if paired[0][0] == "group" and paired[0][1][0] in ("(", "[") and len(paired) == 1:
        return False
    starts = paired[0][0] in ("atom", "layout", "group", "name", "bar") or paired[0] in SIGNS
    return (
        starts and paired[-1][0] not in ("name", "infix") and ("error", "unbalanced") not in paired
    )
