"""Build the tree for each notation: brackets, scripts, calls, fractions and big operators."""

import re
import unicodedata

from marginbook.mathtext.latex import symbols as sym
from marginbook.mathtext.latex.tree import Node, apply, combined, error, is_a, symbol

ONE = Node("cn", "1")
DECORATIONS = frozenset({"subscript", "power", "prime", "superscript", *sym.ACCENTS.values()})
_FENCES = {"⌊": "floor", "⌈": "ceiling", "|": "abs", "‖": "norm"}
_INTERVALS = {"[]": "interval-closed", "[)": "interval-closed-open", "(]": "interval-open-closed"}
STATEMENTS = {name for name, level in sym.LEVEL.items() if sym.COLON <= level <= sym.RELATION}
STATEMENTS |= {"chain", "map"}
#: Letters in a subscript that are a label, as loc, new and dR are, and not indices, as abc are.
_LABEL = re.compile("(?![a-h]+$|[u-z]+$)(?=.*[aeouy])[a-z]{3,}|[A-Z]{3,}|(?=.*[a-z])(?=.*[A-Z]).*")
_WHOLE = ("plus", "minus", "times", "subscript")  # operators allowed in a derivative's order
_EXPONENTS = {
    Node("ci", "T"): "transpose",
    symbol("top"): "transpose",
    symbol("compose"): "degrees",
}


def core(node: Node, decorations: frozenset[str] = DECORATIONS) -> Node:
    """Strip the scripts, primes and accents from a node."""
    while node.kind == "apply" and node.label in decorations:
        node = node.children[0]
    return node


def items(node: Node) -> tuple[Node, ...]:
    """Return the members of a list written with commas or semicolons, or else the node alone."""
    if is_a(node, "lines"):
        return tuple(item for line in node.children for item in items(line))
    return node.children if is_a(node, "list") else (node,)


def fenced(opener: str, closer: str, members: tuple[Node, ...]) -> Node:
    """Build the tree for brackets around some members: a set, an interval, a tuple, |x| or (x)."""
    pair, count = opener + closer, len(members)
    if opener == "{":  # {a, b}
        return apply("set", *members)
    if opener == "⟨":  # ⟨x, y⟩, ⟨g⟩
        return apply("scalarproduct" if count == 2 else "generated", *members)
    if count == 2 and pair in _INTERVALS:  # [0, 1)
        return apply(_INTERVALS[pair], *members)
    if count == 0 or pair in ("(]", "[)"):
        return error("unbalanced" if count else "empty", *members)
    inside = combined("tuple", members)
    if opener in _FENCES:  # |x|, ⌊x⌋
        return apply("determinant" if is_a(inside, "matrix") else _FENCES[opener], inside)
    if pair == "[]" and is_a(inside, "colon"):  # [G : H], [x : y : z]
        return apply("index" if len(inside.children) == 2 else "point", *inside.children)
    return inside


def joined(name: str, operands: list[Node]) -> Node:
    """Build the tree for an infix operator over its operands."""
    if name == "cross":  # A × B, 2 × 3
        sets = any(_is_set(operand) for operand in operands)
        name = "cartesianproduct" if sets else "times"
    elif name == "colon" and len(operands) == 2 and is_a(operands[1], "tendsto"):  # f: X → Y
        return apply("map", operands[0], *operands[1].children)
    elif name == "divide":
        return fraction(*operands)
    return Node("apply", name, tuple(operands))


def _is_set(node: Node) -> bool:
    """Whether the node looks like a set: braces, an interval or a capital letter."""
    kind, label, _ = core(node)
    if kind == "apply":
        return label in ("set", "tuple") or label.startswith("interval")
    return kind == "ci" and label.isupper()


def statements(members: list[Node]) -> Node:
    """Build a list written with commas, in which ``a, b ∈ A`` or ``i = 1, 2`` is one statement."""
    if is_a(members[-1], "modulo") and len(members[-1].children) == 2:  # p ≡ 1, 3 (mod 4)
        residue, modulus = members[-1].children
        if residue.label not in STATEMENTS:
            return apply("modulo", statements([*members[:-1], residue]), modulus)
    groups: list[tuple[list[Node], Node, list[Node]]] = []
    loose: list[Node] = []
    for member in members:
        if member.kind == "apply" and member.label in STATEMENTS and len(member.children) > 1:
            if groups and loose and core(loose[0]).kind != "ci":
                groups[-1][2].extend(loose)
                loose = []
            groups.append((loose, member, []))
            loose = []
        else:
            loose.append(member)
    if not groups or any(is_a(node, "forall", "exists", "phrase") for node in members):
        return apply("list", *members)
    groups[-1][2].extend(loose)
    whole = []
    for before, (_, name, (first, *middle, last)), after in groups:
        first, last = combined("list", [*before, first]), combined("list", [last, *after])
        whole.append(apply(name, first, *middle, last))
    return combined("list", whole)


def takes_indices(base: Node) -> bool:
    """Whether a subscript mn on this base is two indices. On ℤ, ζ, GL or log it is a product."""
    if base.kind == "ci":
        name = "" if base.label.isascii() else unicodedata.name(base.label[0], "")
        return "DOUBLE-STRUCK" not in name and base.label not in ("Z", "ζ")
    return base.kind != "csymbol" or base.label == "partial"


def indices(below: Node) -> Node:
    """Turn a subscript such as ij, i1 or 1j into a list of indices. 2n stays a product."""
    if is_a(below, "list"):
        return apply("list", *map(indices, below.children))
    letters = "".join(core(index).label for index in below.children).replace("ldots", "")
    if not is_a(below, "times") or _LABEL.fullmatch(letters[:20]):
        return below
    first = below.children[0]
    if first.kind == "cn" and first.label not in ("0", "1"):
        return below
    powers = any(is_a(index, "power", "superscript") for index in below.children)
    return below if powers else apply("list", *below.children)


def is_derivative(base: Node, order: Node, called: bool) -> bool:
    """Whether a superscript in parentheses differentiates: in f⁽ⁿ⁾ or p⁽ᵏ⁾(0), but not in x⁽ⁱ⁾."""
    whole = all(x.kind == "ci" or x.label.isdigit() or is_a(x, *_WHOLE) for x in order.walk())
    if not whole or is_a(order, "minus") and len(order.children) == 1:
        return False
    kind, letter, _ = core(base)
    if kind == "ci":
        if called or letter == "f":
            return letter != "e"
        return letter in sym.DIFFERENTIATED and order.label not in ("i", "j", "t")
    if kind == "csymbol":
        return letter in sym.ELEMENTARY
    named = {part.label for part in base.walk() if part.kind == "ci"}
    return "f" in named or not order.children and bool(named & {"x", *sym.DIFFERENTIATED})


def raised(base: Node, exponent: Node) -> Node:
    """Build the tree for a superscript: a power, a transpose, degrees, or a mark as in V*."""
    name = _EXPONENTS.get(exponent) if not exponent.children else None
    if name == "degrees" and _is_number(base) or name == "transpose" and core(base).label != "e":
        return apply(name, base)
    mark = exponent.kind == "csymbol" and exponent.label != "infinity"
    return apply("superscript" if mark else "power", base, exponent)


def _is_number(node: Node) -> bool:
    """Whether the node is a number, or a mixed number such as 3¼."""
    mixed = is_a(node, "plus") and is_a(node.children[-1], "divide")
    return (node.children[0] if mixed else node).kind == "cn"


def call(head: Node, arguments: tuple[Node, ...]) -> Node:
    """Apply a function to its arguments. sin² x becomes (sin x)², but sin⁻¹ x stays as it is."""
    if head.kind == "csymbol":  # sin x
        return Node("call", head.label, arguments)
    if _is_based_log(head):  # log₂ n
        return Node("call", "log", (apply("logbase", head.children[1]), *arguments))
    if is_a(head, "power"):  # sin² x
        function, exponent = head.children
        elementary = function.label in sym.ELEMENTARY or _is_based_log(function)
        if elementary and exponent != apply("minus", ONE):
            return apply("power", call(function, arguments), exponent)
    return Node("call", "", (head, *arguments))


def _is_based_log(head: Node) -> bool:
    """Whether the node is log with a subscript."""
    return is_a(head, "subscript") and head.children[0] == symbol("log")


def is_call(head: Node, opener: str, arguments: tuple[Node, ...]) -> bool:
    """Whether a symbol before brackets is a function, as in f(x+1), or a factor, as in n(n+1)."""
    letter = core(head)
    if letter.kind != "ci" or not arguments:
        return False
    if len(arguments) > 1 or letter.label in sym.FUNCTION_LETTERS or is_a(head, "prime"):
        return letter.label not in ("π", "u", "v") or not is_a(arguments[0], *sym.SIGNS)
    if is_a(head, "power") and head.children[1].kind == "cn" and letter.label.islower():
        return False
    computed = is_a(arguments[0], *sym.SIGNS, "divide", "times", "sum", "int")
    return (not computed or letter.label.isupper()) and (opener == "(" or letter.label != "e")


def fraction(top: Node, bottom: Node) -> Node:
    """Build a quotient, or a derivative in Leibniz's notation. d/dx alone gets no operand."""
    below = bottom.children if is_a(bottom, "times") else (bottom,)
    first, *rest = top.children if is_a(top, "times") else (top,)
    order = _order(first)
    if order != ONE:  # below d²w, (dz)² is dz²
        below = tuple(map(_power_inside, below))
    operator = _differential(below[0])
    if not operator or not all(_differential(part) and part.children for part in below):
        return apply("divide", top, bottom)
    if _differential(first) != operator and core(first).label != operator:
        return apply("divide", top, bottom)
    upper_indices = operator == "partial" and order.label == str(len(below))  # as in ∂f/∂xⁱ
    variables = []
    for part in below:
        variable, degree = _differentiated(part), _order(part)
        if is_a(variable, "power") and not (
            upper_indices and core(variable.children[1]).kind == "ci"
        ):
            variable, degree = variable.children
        variables.append(apply("bvar", variable, *[apply("degree", degree)] * (degree is not ONE)))
    function = [_differentiated(first), *rest] if first.kind == "call" else rest
    name = "diff" if operator == "d" else "partialdiff"
    return apply(name, *variables, *([combined("times", function)] if function else []))


def _order(differential: Node) -> Node:
    """Return the n of dⁿy or of dⁿ, and otherwise `ONE`."""
    applied = differential.kind == "call" and not differential.label
    head = differential.children[0] if applied else differential
    return head.children[1] if is_a(head, "power") and head.children[0].kind == "csymbol" else ONE


def _differentiated(differential: Node) -> Node:
    """Return the y of dy, or the pair of ∂(u, v)."""
    operands = differential.children if differential.label else differential.children[1:]
    return combined("tuple", operands)


def _power_inside(node: Node) -> Node:
    """Rewrite (dz)² as d(z²), which is how dz² is read. Any other node is left as it is."""
    if not is_a(node, "power") or not _differential(base := node.children[0]) or not base.label:
        return node
    return Node("call", base.label, (apply("power", _differentiated(base), node.children[1]),))


def _differential(node: Node) -> str:
    """Return "d" or "partial" if the node applies that operator, to any power, or else ""."""
    if node.kind != "call":
        return ""
    name = node.label or core(node.children[0]).label
    return name if name in ("d", "partial") else ""


def without_differentials(body: Node) -> tuple[list[Node], Node]:
    """Split an integrand into the variables of its differentials and the rest, as in dx/x."""
    if body.kind == "call" and _differential(body) == "d":
        return [body.children[-1]], ONE
    if is_a(body, "divide"):
        variables, top = without_differentials(body.children[0])
        return variables, apply("divide", top, body.children[1])
    if not is_a(body, "times"):
        return [], body
    parts = [without_differentials(factor) for factor in body.children]
    factors = [rest for found, rest in parts if not found or rest is not ONE]
    return [x for found, _ in parts for x in found], combined("times", factors or [ONE])


def big(name: str, below: Node | None, above: Node | None, *operands: Node) -> Node:
    """Build a sum, limit, integral or the like, with its scripts as MathML's qualifiers."""
    qualifiers = []
    if below and len(below.children) == 2 and is_a(below, "eq", "tendsto"):  # i = 1, x → 0
        qualifiers = [apply("bvar", below.children[0]), apply("lowlimit", below.children[1])]
    elif below and name not in sym.INTEGRALS and below.kind == "ci" and not above:  # ∑_i
        qualifiers = [apply("bvar", below)]
    elif below:  # ∫_0^1, ∑_{d|n}
        qualifiers = [apply("lowlimit" if above else "condition", below)]
    if above:
        qualifiers.append(apply("uplimit", above))
    variables = [node for node in operands if is_a(node, "bvar")]
    parts = (*variables, *qualifiers, *operands[len(variables) :])
    return apply(name, *parts) if parts else symbol(name)
