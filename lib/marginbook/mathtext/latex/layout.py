"""Arrange a formula's tokens: scripts, fractions, roots and tables, by way of Presentation MathML.

latex2mathml is given the skeleton and not the formula. Its cost then depends on the number of
boxes, and the many formulas that share a part of it share one conversion.
"""

from collections.abc import Iterable
from functools import lru_cache
from itertools import chain
from xml.etree.ElementTree import Element

from latex2mathml.converter import convert_to_element

from marginbook.mathtext.latex.lexer import FIRST_BOX, lex
from marginbook.mathtext.latex.tokens import Row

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
        scripts = [_row([child], runs) for child in element[-count:]]
        if tag == "mover" and scripts[0] and scripts[0][0][0] == "accent":
            row.append(("layout", (scripts[0][0][1], [base])))
            return
        if element[0].tag == "mrow" and len(base) > 1 and base[-1][0] not in ("close", "bar"):
            base = [("group", ("", "", base))]
        row += base
        row += [script for script in zip(_SCRIPTS[tag], scripts, strict=True) if script[1]]
    elif tag == "mfrac":
        top, bottom = [_row([child], runs) for child in element]
        name = "binomial" if element.get("linethickness") == "0" else "divide"
        row.append(("layout", (name, [top, bottom])))
    elif tag in ("msqrt", "mroot"):
        rows = [_row([child], runs) for child in element]
        row.append(("layout", ("root", rows or [[]])))
    elif tag == "mtable":
        cells = [[_row(cell, runs) for cell in line] for line in element]
        row[-1] = ("table", (row[-1][1], cells))  # the lexer put the environment's name before it
    else:
        # Braces do not show, so they group nothing, unless they hold a function's argument.
        if tag == "mrow" and row and row[-1][0] == "name":
            argument = _row(element, runs)
            plain = len(argument) > 1 and argument[0][0] in ("atom", "layout")
            row += [("group", ("", "", argument))] if plain else argument
            return
        for child in element:
            _extend(row, child, runs)
