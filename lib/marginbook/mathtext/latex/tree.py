"""The operator tree of a formula."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

LEAVES = frozenset({"ci", "cn", "csymbol", "cs"})


class Node(NamedTuple):
    """One node of an operator tree, and the tree below it.

    Attributes
    ----------
    kind : str
        A leaf is ``"ci"`` (variable), ``"cn"`` (number), ``"csymbol"`` (named symbol) or ``"cs"``
        (text). ``"apply"`` is an operator, ``"call"`` a function, and ``"cerror"`` marks a part
        that could not be read.
    label : str
        The leaf's text, the name of the operator or function, or the cause of the error. A call
        with an empty label applies its first child to the others, as in f(x).
    children : tuple of Node
        The operands, in order. A leaf has none.

    Examples
    --------
    >>> from marginbook.mathtext import parse
    >>> tree = parse("(x+y)^2")
    >>> tree.label, str(tree.children[0]), tree.complete
    ('power', 'plus(x, y)', True)
    """

    kind: str
    label: str
    children: tuple["Node", ...] = ()

    def walk(self) -> Iterator["Node"]:
        """Every node of the tree, each before its children."""
        stack = [self]
        while stack:
            node = stack.pop()
            yield node
            stack += node.children[::-1]

    @property
    def complete(self) -> bool:
        """Whether the whole formula was read, so that the tree has no ``cerror`` node."""
        return all(node.kind != "cerror" for node in self.walk())

    def __str__(self) -> str:
        if self.kind in LEAVES:
            return f'"{self.label}"' if self.kind == "cs" else self.label
        parts = [str(child) for child in self.children]
        head = f"?{self.label}" if self.kind == "cerror" else self.label or parts.pop(0)
        return f"{head}({', '.join(parts)})"


def apply(operator: str, *operands: Node) -> Node:
    """Make the node of an operator applied to its operands."""
    return tuple.__new__(Node, ("apply", operator, operands))  # twice as fast as Node(...)


def combined(operator: str, operands: Sequence[Node]) -> Node:
    """Apply an operator to several operands. A single operand is returned as it is."""
    return operands[0] if len(operands) == 1 else apply(operator, *operands)


def symbol(name: str) -> Node:
    """Make the leaf of a named constant, or of an operator that has no operands."""
    return Node("csymbol", name)


def error(cause: str, *parts: Node) -> Node:
    """Make a ``cerror`` node, over whatever parts could be read."""
    return Node("cerror", cause, parts)


def is_a(node: Node, *operators: str) -> bool:
    """Whether the node applies one of these operators."""
    return node.kind == "apply" and node.label in operators


def height(tree: Node) -> int:
    """Count the levels of a tree, without recursion."""
    levels, level = 0, [tree]
    while level:
        levels, level = levels + 1, [child for node in level for child in node.children]
    return levels
