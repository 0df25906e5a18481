"""Write subexpressions back as short plain text, for a person to read."""

from marginbook.mathtext.latex import symbols as sym
from marginbook.mathtext.latex.binders import QUALIFIERS
from marginbook.mathtext.latex.tree import Node

_LONGEST = 80
_SIGNS = {name: sign for sign, name in reversed(sym.INFIX.items()) if len(sign) == 1}
_SIGNS |= {"factorof": "|", "modulo": "mod", "rem": "mod", "given": "|", "cartesianproduct": "×"}
_CONSTANTS = {name: sign for sign, name in reversed(sym.CONSTANTS.items()) if len(sign) == 1}
_LEVEL = sym.LEVEL | {"cartesianproduct": sym.PRODUCT, "given": sym.LINE, "chain": sym.RELATION}
_TIGHT = {"power": "{}^{}", "superscript": "{}^{}", "subscript": "{}_{}", "prime": "{}′"}
_TIGHT |= {"factorial": "{}!", "transpose": "{}^T", "degrees": "{}°", "root": "√{}"}
_AROUND = {"set": "{}", "tuple": "()", "abs": "||", "norm": "‖‖", "floor": "⌊⌋", "ceiling": "⌈⌉"}
_AROUND |= {"scalarproduct": "⟨⟩", "generated": "⟨⟩", "interval-closed": "[]"}
_AROUND |= {"interval-closed-open": "[)", "interval-open-closed": "(]"}
#: Operands that make an operator be written by its name, and not by its sign.
_QUALIFYING = QUALIFIERS | {"matrixrow", "piecewise", "piece", "otherwise"}


def readable(nodes: list[Node]) -> dict[int, str]:
    """Map the id of each node to its text, cut short if long. `nodes` is a tree's `walk`."""
    texts: dict[int, str] = {}
    for node in reversed(nodes):
        text = _text(node, [texts[id(child)] for child in node.children])
        texts[id(node)] = text if len(text) <= _LONGEST else text[: _LONGEST - 1] + "…"
    return texts


def _text(node: Node, parts: list[str]) -> str:
    """Write one node, given the texts of its children."""
    kind, label, children = node

    def tighter_than(level: int) -> list[str]:
        """The children's texts, in parentheses unless they bind more tightly than `level`."""
        levels = (_LEVEL.get(c.label, 99) if c.kind == "apply" else 99 for c in children)
        return [p if own > level else f"({p})" for p, own in zip(parts, levels, strict=True)]

    if kind == "csymbol":
        return _CONSTANTS.get(label) or _SIGNS.get(label, label)
    if kind == "cerror":
        return " ".join(parts) or "?"
    if children and children[0].label == "logbase" and kind == "call":
        return f"log_{parts[0]}({', '.join(parts[1:])})"
    if kind != "apply":
        head = label or parts.pop(0)
        return f"{head}({', '.join(parts)})" if kind == "call" else head
    if label in _TIGHT and _TIGHT[label].count("{}") == len(parts):
        return _TIGHT[label].format(*tighter_than(sym.COMPOSE))
    if label in _AROUND:
        return _AROUND[label][0] + ", ".join(parts) + _AROUND[label][1]
    if label in _SIGNS and _QUALIFYING.isdisjoint(child.label for child in children):
        if label == "list":
            return ", ".join(parts)
        if len(parts) == 1:
            return _SIGNS[label] + tighter_than(sym.SUM)[0]
        first, rest = tighter_than(_LEVEL[label] - 1)[:1], tighter_than(_LEVEL[label])[1:]
        return f" {_SIGNS[label]} ".join(first + rest)
    if label == "logbase":
        return tighter_than(sym.COMPOSE)[0]
    if label == "diff" and children[0].label == "degree":
        return f"{tighter_than(sym.COMPOSE)[1]}^{parts[0].removeprefix('degree')}"
    if label == "map":
        return f"{parts[0]}: {' → '.join(parts[1:])}"
    if label == "adjoin":
        return f"{parts[0]}[{', '.join(parts[1:])}]"
    if label in ("chain", "phrase", "bvar", "lowlimit", "uplimit", "condition"):
        return " ".join(parts)
    return f"{label}({', '.join(parts)})"
