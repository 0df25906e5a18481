"""Give sums, integrals, quantifiers, derivatives and sets the qualifiers that MathML allows them.

A tree keeps what was written: the sum over n ≤ x has a condition and names no variable. MathML
wants the variable in a ``bvar``, so it is inferred here. Scripts that no qualifier can express
stay scripts, on the operator.

The nodes made here have three further kinds, which only the XML writer sees: an ``element`` is
written with its label as its tag, a ``scope`` is an element that binds variables, and ``markup``
is literal XML.
"""

from collections.abc import Iterable, Sequence

from marginbook.mathtext.latex import symbols as sym
from marginbook.mathtext.latex.forms import DECORATIONS, STATEMENTS, core, items
from marginbook.mathtext.latex.tree import Node, apply, combined, is_a, symbol

_QUANTIFIERS = {*sym.PREFIX.values(), *(f"{name}-unique" for name in sym.PREFIX.values())}
_LIMITS = ("limit", "limsup", "liminf")
_JOINED = ("list", "lines", "and", "or", "phrase")
_ON_VARIABLES = DECORATIONS - {"abs", "norm"}
QUALIFIERS = frozenset({"bvar", "lowlimit", "uplimit", "condition", "degree", "logbase"})


def element(tag: str, *children: Node) -> Node:
    """Make a node that is written as this XML element. The tag may have attributes."""
    return Node("element", tag, children)


def scripted(name: str, below: Sequence[Node], above: Node | None, *operands: Node) -> Node:
    """Write an operator with a subscript and superscript, applied to the operands if any."""
    head = apply("subscript", symbol(name), combined("list", below)) if below else symbol(name)
    head = apply("superscript", head, above) if above else head
    return element("apply", head, *operands) if operands else head


def qualified(name: str, children: tuple[Node, ...]) -> Node:
    """Rewrite an operator whose children start with qualifiers, in a form that MathML allows."""
    qualifiers = [child for child in children if is_a(child, *QUALIFIERS)]
    operands = [child for child in children if not is_a(child, *QUALIFIERS)]
    first = qualifiers[0]
    if first.label == "degree" and name == "diff":
        head = Node("markup", '<csymbol cd="calculus1">nthdiff</csymbol>')
        return element("apply", head, *first.children, *operands)
    if first.label in ("degree", "logbase"):
        if len(operands) == 1:
            return element("apply", symbol(name), element(first.label, *first.children), *operands)
        return scripted(name, first.children, None, *operands)
    if name in ("diff", "partialdiff"):
        return _derivative(name, [bvar.children for bvar in qualifiers], operands)
    return _big(name, qualifiers, operands)


def _derivative(name: str, bvars: list[tuple[Node, ...]], operands: list[Node]) -> Node:
    """Rewrite a derivative, given each variable with its degree, if it has one."""
    if len(operands) != 1 or not all(_is_variable(bvar[0]) for bvar in bvars):
        below = [apply("power", x, *rest[0].children) if rest else x for x, *rest in bvars]
        return scripted(name, below, None, *operands)
    bound = [element("bvar", x, *(element("degree", *n.children) for n in d)) for x, *d in bvars]
    return Node("scope", "apply", (symbol("partialdiff" if bound[1:] else name), *bound, *operands))


def _big(name: str, qualifiers: list[Node], operands: list[Node]) -> Node:
    """Rewrite a big operator or quantifier with bound variables, or failing that with scripts."""
    bound = [node.children[0] for node in qualifiers if node.label == "bvar"]
    given = {node.label: node.children[0] for node in qualifiers}
    low, high, condition = (given.get(tag) for tag in ("lowlimit", "uplimit", "condition"))
    integral, relation = name in sym.INTEGRALS, "tendsto" if name in _LIMITS else "eq"
    if bound and low and not high and (integral or not all(map(_is_variable, items(bound[-1])))):
        condition, low = apply(relation, bound.pop(), low), None  # |z| = 1, or (x, y) → (0, 0)
    elif condition and is_a(condition, "list") and not (integral or _is_statement(condition)):
        bound, condition = [condition], None  # as in the sum over i, j
    # Differentials that no bvar can express, as in dμ(x), go back into the integrand.
    if integral and operands and (high and not low or not all(map(_is_variable, bound))):
        differentials = [Node("call", "d", (x,)) for x in bound]
        operands, bound = [combined("times", operands + differentials)], []
    variables = [x for node in bound for x in _members(node)]
    domain = [element(tag, x) for tag, x in (("lowlimit", low), ("uplimit", high)) if x]
    needs_variable = name in _LIMITS or name in _QUANTIFIERS
    if condition and _is_statement(condition):
        variables = variables or _used(_constrained(condition), operands)
        domain, needs_variable = [_condition(condition)], True
    elif condition:
        domain = [element("domainofapplication", condition)]
    binds = all(map(_is_variable, variables)) if variables else not needs_variable
    if binds and len(operands) == 1 and (not high or low and name not in _LIMITS):
        return Node("scope", "apply", (symbol(name), *_bvars(variables), *domain, *operands))
    if bound and low and not integral:
        low = apply(relation, bound.pop(), low)
    return scripted(name, [*bound, *filter(None, (low, condition))], high, *operands)


def set_builder(subject: Node, condition: Node) -> Node:
    """Rewrite {x ∈ A : P} as its bound variables, their condition, and the form of a member."""
    member, conditions = subject, [condition]
    if is_a(subject, *STATEMENTS) and len(subject.children) == 2:
        member, conditions = subject.children[0], [subject, condition]
    parts, inside = _members(member), {*member.walk()}
    variables = [x for x in _constrained(condition) if x in inside]
    if all(map(_is_plain, parts)) and {*variables} <= {*parts}:
        variables = [*parts]
    elif not variables:
        mentioned = {*condition.walk()}
        variables = [x for x in _variables(member) if x in mentioned]
    # The x of x ∈ A is written twice, so sets nested in it would grow exponentially.
    if not variables or member is not subject and any(is_a(node, "set") for node in inside):
        return apply("set-builder", subject, condition)
    return Node("scope", "set", (*_bvars(variables), _condition(*conditions), member))


def _bvars(variables: Iterable[Node]) -> list[Node]:
    """Make a ``bvar`` for each distinct variable."""
    return [element("bvar", x) for x in dict.fromkeys(variables)]


def _condition(*statements: Node) -> Node:
    """Make a ``condition`` that is the conjunction of the statements, and of any that they list."""
    parts: list[Node] = []
    for node in statements:
        listed = is_a(node, "list", "lines") and all(map(_is_statement, node.children))
        parts += node.children if listed else [node]
    return element("condition", combined("and", parts))


def _members(node: Node) -> tuple[Node, ...]:
    return node.children if is_a(node, "list", "tuple") else (node,)


def _is_variable(node: Node) -> bool:
    """Whether the node is a letter, with any scripts and accents."""
    return core(node, _ON_VARIABLES).kind == "ci"


def _is_plain(node: Node) -> bool:
    """Whether the node is a variable such as x or xᵢ, and not a power of one."""
    return _is_variable(node) and not is_a(node, "power", "superscript")


def _is_statement(node: Node) -> bool:
    """Whether the node is a relation or a logical formula, or a list that has one."""
    if is_a(node, "list", "lines"):
        return any(map(_is_statement, node.children))
    return is_a(node, *STATEMENTS, *_JOINED) or node.kind == "apply" and node.label[:3] == "not"


def _variables(node: Node) -> list[Node]:
    """List the variables of an expression, leaving out the f of f(x)."""
    if _is_plain(node):
        return [node]
    operands = node.children[1:] if node.kind == "call" and not node.label else node.children
    return [x for operand in operands for x in _variables(operand)]


def _constrained(statement: Node) -> list[Node]:
    """List the variables that a statement constrains: between its bounds, or else on its left."""
    if is_a(statement, *_JOINED):
        return [x for part in statement.children for x in _constrained(part)]
    if not _is_statement(statement):
        return _variables(statement)
    sides = statement.children[:: 2 if statement.label == "chain" else 1]
    between = [x for side in sides[1:-1] for x in _variables(side)]
    return between or next(filter(None, map(_variables, sides)), [])


def _used(variables: list[Node], operands: list[Node]) -> list[Node]:
    """Keep the variables that occur in the operands, or all of them if none does."""
    occurring = {node for operand in operands for node in operand.walk()}
    return [x for x in variables if x in occurring] or variables
