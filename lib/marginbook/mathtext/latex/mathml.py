"""Write an operator tree as valid Content MathML.

A tree follows the notation, and MathML's elements are stricter. The difference is made up here, one
node at a time, so that trees and their features do not depend on it.
"""

import re
from fractions import Fraction
from functools import lru_cache
from html import escape

from marginbook.mathtext.latex import symbols as sym
from marginbook.mathtext.latex.binders import QUALIFIERS, element, qualified, scripted, set_builder
from marginbook.mathtext.latex.forms import DECORATIONS, STATEMENTS
from marginbook.mathtext.latex.readable import readable
from marginbook.mathtext.latex.tree import LEAVES, Node, apply, combined, is_a, symbol

_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_REPEATING = re.compile(r"(\d{0,500}\.(\d{0,500}))\((\d{1,500})\)")
_TOKENS = LEAVES | {"markup"}
_BINARY, _MANY = range(2, 3), 2**31
#: How many operands each of MathML's operators takes, when it has no qualifier.
_ARITY = dict.fromkeys(sym.ELEMENTARY, range(1, 2)) | {
    name: counts
    for names, counts in [
        ("root abs floor ceiling factorial arg real imaginary card not", range(1, 2)),
        ("sum product int limit diff partialdiff determinant transpose", range(1, 2)),
        ("plus times gcd lcm max min and or", range(1, _MANY)),
        ("union intersect cartesianproduct compose", range(1, _MANY)),
        ("eq lt gt leq geq subset prsubset", range(2, _MANY)),
        ("divide power rem neq approx equivalent factorof in notin notsubset", _BINARY),
        ("setdiff implies tendsto scalarproduct", _BINARY),
        ("minus", range(1, 3)),
        ("infinity emptyset forall exists", range(0)),
    ]
    for name in names.split()
}
_CONTAINERS = {name: name for name in ("set", "list", "matrix", "matrixrow")} | {
    f"interval-{closure}": f'interval closure="{closure}"'
    for closure in ("closed", "closed-open", "open-closed")
}


def write_mathml(tree: Node) -> str:
    """Write the tree as a Content MathML document."""
    parts = ['<math xmlns="http://www.w3.org/1998/Math/MathML">']
    _write(tree, parts, {})
    return "".join(parts) + "</math>"


def _write(node: Node, parts: list[str], names: dict[Node, Node]) -> None:
    """Append the XML of a node to `parts`.

    `names` maps each bound variable that is a tree, such as xᵢ, to the ``ci`` that stands for it.
    """
    kind, label, children = node
    if names and label in DECORATIONS and node in names:
        kind, label, children = names[node]
    if kind in _TOKENS:
        parts.append(_leaf(kind, label))
        return
    if kind in ("element", "scope"):
        start, end = f"<{label}>", f"</{label.partition(' ')[0]}>"
        if kind == "scope":
            bound = (x.children[0] for x in children if x[:2] == ("element", "bvar"))
            names = names | {x: _named(x) for x in bound if x.children}
    elif rewritten := _rewritten(node):
        return _write(rewritten, parts, names)
    elif kind == "cerror":
        start, end = f"<cerror><csymbol>{_escaped(label)}</csymbol>", "</cerror>"
    else:
        start, end = _start(kind, label, len(children)), "</apply>"
    parts.append(start)
    for child in children:
        _write(child, parts, names)
    parts.append(end)


@lru_cache(maxsize=512)
def _leaf(kind: str, label: str) -> str:
    """Return the XML of a leaf."""
    if kind == "markup":
        return label
    if kind == "cn" and "(" in label:
        return _repeating(label)
    if kind == "csymbol" and label in _ARITY:
        return f"<{label}/>"
    return f"<{kind}>{_escaped(label)}</{kind}>"


@lru_cache(maxsize=512)
def _start(kind: str, name: str, n_operands: int) -> str:
    """Open an ``apply``, with MathML's operator if its arity fits, or else with a ``csymbol``."""
    if n_operands in _ARITY.get(name, ()) and (kind, name) != ("call", "int"):  # int(A): interior
        return f"<apply><{name}/>"
    return f"<apply><csymbol>{_escaped(name)}</csymbol>" if name else "<apply>"


def _escaped(text: str) -> str:
    """Escape text for XML, and replace the characters that XML forbids."""
    return _NOT_XML.sub("\ufffd", escape(text))


def _named(variable: Node) -> Node:
    """Make one ``ci`` of a variable with scripts, such as x_i."""
    return Node("ci", readable([*variable.walk()])[id(variable)])


def _rewritten(node: Node) -> Node | None:
    """Return the node to write in place of this one, or None if a plain ``apply`` will do."""
    kind, label, children = node
    if kind == "cerror":
        return None
    if not children:
        return element(label) if label == "set" else symbol(label)
    if children[0].label in QUALIFIERS and children[0].kind == "apply":
        return qualified(label, children)
    conditional = children[-1].label == "condition" and children[-1].kind == "apply"
    if conditional and len(children) == 2:
        if (kind, label) == ("apply", "set"):
            return set_builder(children[0], *children[1].children)
        return Node(kind, label, (apply("set", *children),))  # as in max{x : P} or #{x : P}
    if kind == "call":
        return None
    if conditional:  # as in A ⊗_R B
        marks = [child.children[0] for child in children if is_a(child, "condition")]
        return scripted(label, marks, None, *(x for x in children if not is_a(x, "condition")))
    if label in _CONTAINERS:
        return element(_CONTAINERS[label], *children)
    if label == "piecewise":
        return _cases(children)
    if len(children) > 2 and label in STATEMENTS and _ARITY.get(label) == _BINARY:  # a ≠ b ≠ c
        return apply("chain", *[x for child in children for x in (symbol(label), child)][1:])
    return None


def _cases(rows: tuple[Node, ...]) -> Node:
    """Rewrite cases as a ``piecewise``, or a system of equations as their conjunction.

    Anything else, such as a row before the last that has no condition, becomes a plain ``cases``.
    """
    cells = [_value_and_condition(row) for row in rows]
    *pieces, last = cells
    if all(len(row) == 1 and is_a(row[0], *STATEMENTS) for row in cells):
        return apply("and", *(row[0] for row in cells))
    if any(len(row) == 1 for row in pieces) or len(last) == 1 and not pieces:
        return apply("cases", *(combined("list", row) for row in cells))
    end = element("piece" if last[1:] else "otherwise", *last)
    return element("piecewise", *(element("piece", *row) for row in pieces), end)


def _value_and_condition(row: Node) -> tuple[Node, ...]:
    """Split a row of cases into its value and any condition, also in "1 if x > 0"."""
    if len(row.children) == 1 and is_a(row.children[0], "phrase"):
        value, word, *condition = row.children[0].children
        expected = {0: ("otherwise", "else"), 1: ("if", "for", "when")}.get(len(condition), ())
        if word.kind == "cs" and word.label.strip(",. ") in expected:
            return value, *condition
    return row.children


def _repeating(label: str) -> str:
    """Write a repeating decimal as a rational number: 0.1(6) is 1/6."""
    if not (match := _REPEATING.fullmatch(label)):
        return f"<csymbol>{_escaped(label)}</csymbol>"
    fixed, decimals, period = match.groups()
    nines = int("9" * len(period) + "0" * len(decimals))
    value = Fraction(fixed + "0") + Fraction(int(period), nines)
    return f'<cn type="rational">{value.numerator}<sep/>{value.denominator}</cn>'
