"""The half of the parser that reads what stands between operators: factors and their products."""

from abc import ABC, abstractmethod

from marginbook.mathtext.latex import brackets, forms
from marginbook.mathtext.latex import symbols as sym
from marginbook.mathtext.latex.tokens import Row, Token
from marginbook.mathtext.latex.tree import Node, apply, error, is_a, symbol

END: Token = ("end", "")
#: The kinds of token that can start a factor.
STARTS = frozenset(
    {"atom", "group", "layout", "table", "name", "big", "tight", "sub", "sup", "error"}
)
_SCRIPTS = frozenset({"sub", "sup", "prime"})
_SUFFIXES = _SCRIPTS | {"postfix", "group"}
_ITERATED = [("infix", name) for name in ("compose", "cross", "tensor", "directsum", "wedge")]
_PLUS_MINUS = [("infix", "plus"), ("infix", "minus")]
_MID, _COLON = ("infix", "factorof"), ("infix", "colon")


class OperandReader(ABC):
    """A place in one row of tokens."""

    listed = False  # whether commas separate members, as they do between brackets
    juxtaposed: Node | None = None  # the last implicit product, which 2·3x may spread out
    integrals = 0  # how many integrals are waiting for their differential

    def __init__(self, row: Row, depth: int) -> None:
        self.row, self.place, self.depth = row, 0, depth
        self.token = row[0] if row else END

    @abstractmethod
    def read(self, row: Row, sentence: bool = False, listed: bool = False) -> Node: ...

    @abstractmethod
    def expression(self, floor: int) -> Node: ...

    def advance(self) -> Token:
        token = self.token
        self.place += 1
        self.token = self.row[self.place] if self.place < len(self.row) else END
        return token

    def names_function(self) -> bool:
        r"""Whether the next word is used as a function, like \text{Fix}(g)."""
        following = self.row[self.place + 1 : self.place + 2]
        return self.token[0] == "word" and bool(following) and following[0][0] in _SUFFIXES

    def juxtaposition(self) -> Node:
        factors = [self.factor()]
        while self.token[0] in STARTS or self.token[0] == "word" and self.names_function():
            factors.append(self.factor())
        if len(factors) == 1:
            return factors[0]
        self.juxtaposed = Node("apply", "times", tuple(factors))
        return self.juxtaposed

    def factor(self) -> Node:
        kind, value = self.advance()
        if kind == "atom":
            node = self.mixed_number(value) if self.token[0] == "layout" else value
        elif kind == "group":
            node = self.group(*value)
        elif kind == "layout":
            node = self.layout(*value)
        elif kind in ("name", "word", "tight"):
            node = self.function(value, tight=kind == "tight")
        elif kind == "big":
            return self.big(value)
        elif kind == "table":
            node = self.table(*value)
        elif kind == "error":
            return error(value)
        elif self.token[0] in STARTS:
            return apply("prescript", self.read(value), self.factor())
        else:
            return error("missing-operand", self.read(value))
        return self.suffixed(node, kind != "group") if self.token[0] in _SUFFIXES else node

    def mixed_number(self, whole: Node) -> Node:
        """A whole number before a fraction of whole numbers is their sum, as in 3¼."""
        name, rows = self.token[1]
        if name == "divide" and all(len(row) == 1 and row[0][0] == "atom" for row in rows):
            parts = [whole, *(row[0][1] for row in rows)]
            if all(part.kind == "cn" and part.label.isdigit() for part in parts):
                self.advance()
                return apply("plus", whole, apply("divide", *parts[1:]))
        return whole

    def suffixed(self, node: Node, may_call: bool) -> Node:
        """The node with the scripts, arguments and postfix operators that follow it."""
        while True:
            kind, value = self.token
            if kind in _SCRIPTS:
                node = self.scripted(node)
            elif kind == "postfix":
                self.advance()
                node = apply(value, node, *(self.marks() if value == "restrict" else ()))
            elif kind == "group" and value[0] in ("(", "[") and (may_call or _is_map(node)):
                if forms.core(node).kind != "ci" and not _is_map(node):
                    return node
                members = self.members(*value)
                letter = forms.core(node).label
                if value[0] == "[" and letter in sym.RING_LETTERS and members:
                    node = apply("adjoin", node, *members)
                elif _is_map(node) and members or forms.is_call(node, value[0], members):
                    node = forms.call(node, members)
                else:  # a product after all: keep the tree, so that it is not read twice
                    self.token = ("layout", ("", forms.fenced(value[0], value[1], members)))
                    return node
                self.advance()
            else:
                return node

    def scripts(self, indexed: bool = False) -> tuple[Node | None, int, Node | None]:
        """The subscript, the number of primes and the superscript, in whatever order they come.

        If `indexed`, letters side by side in the subscript are several indices.
        """
        below, primes, above = None, 0, None
        while self.token[0] in _SCRIPTS:
            kind, value = self.token
            if kind == "prime":
                primes += value
            elif kind == "sup" and all(token[0] == "prime" for token in value):
                primes += sum(count for _, count in value)
            elif kind == "sup" and above is None and value[0][0] == "prime":  # x^{\prime 2}
                primes, above = primes + value[0][1], self.read(value[1:])
            elif kind == "sup" and above is None and value[0] in _ITERATED and len(value) > 1:
                above = apply(value[0][1], self.read(value[1:]))  # as in V^{⊗n}
            elif kind == "sub" and below is None:
                below = self.read(value)
                if indexed and below.children and _is_run(value):
                    below = forms.indices(below)
            elif kind == "sup" and above is None:
                above = self.read(value)
            else:
                break
            self.advance()
        return below, primes, above

    def scripted(self, node: Node) -> Node:
        start = self.place
        below, primes, above = self.scripts(forms.takes_indices(node))
        if below:
            node = apply("subscript", node, below)
        for _ in range(primes):
            node = apply("prime", node)
        if not above:
            return node
        if _in_parentheses(dict(self.row[start : self.place])["sup"]):
            opener, _, inside = self.token[1] if self.token[0] == "group" else ("", "", [])
            called = opener == "(" and not any(sign in inside[1:] for sign in _PLUS_MINUS)
            if forms.is_derivative(node, above, called):
                return apply("diff", apply("degree", above), node)
        return forms.raised(node, above)

    def marks(self) -> list[Node]:
        """The scripts on an operator."""
        if self.token[0] not in _SCRIPTS:
            return []
        below, primes, above = self.scripts()
        return [mark for mark in (below, symbol("prime") if primes else None, above) if mark]

    def members(self, opener: str, closer: str, row: Row) -> tuple[Node, ...]:
        """What stands between brackets. A bar there, or a colon in a set, starts a condition."""
        if len(row) == 1 and row[0][0] == "atom":
            return (row[0][1],)
        row = brackets.prepare(row)
        if not row:
            return ()
        dividers = (_MID, _COLON, ("infix", "lines")) if opener == "{" else (_MID,)
        place = next((i for i, token in enumerate(row) if token in dividers), 0)
        if not 0 < place < len(row) - 1 or opener not in ("{", "(", "[", "⟨"):
            return forms.items(self.read(row, listed=True))
        subject, condition = self.read(row[:place]), self.read(row[place + 1 :])
        if opener == "{":
            return subject, apply("condition", condition)
        return (apply("given", subject, condition),)

    def group(self, opener: str, closer: str, row: Row) -> Node:
        if not opener:
            return self.read(row)
        if not closer:
            if row[0][0] == "table":
                row = [("table", ("cases", row[0][1][1])), *row[1:]]
            return self.read(row, sentence=True)
        return forms.fenced(opener, closer, self.members(opener, closer, row))

    def layout(self, name: str, rows: list[Row] | Node) -> Node:
        """A fraction, a binomial, a root or an accent."""
        if isinstance(rows, Node):
            return rows
        parts = [self.read(row) for row in rows]
        if name == "divide":
            node = forms.fraction(*parts)
            if (
                node.label != "divide"
                and is_a(node.children[-1], "bvar")
                and self.token[0] in STARTS
            ):
                return apply(node.label, *node.children, self.expression(sym.PRODUCT))
            return node
        if name == "root" and len(parts) == 2:
            return apply("root", apply("degree", parts[1]), parts[0])
        if name == "brace":  # its script is a comment, and no index or power
            return apply("annotated", *parts, *self.marks())
        return apply(name, *parts)

    def function(self, name: str, tight: bool) -> Node:
        """A named function takes its brackets, or else the factors up to the next function."""
        head = symbol(name)
        if self.token[0] in _SCRIPTS:
            head = self.scripted(head)
        kind, value = self.token
        if kind == "group" and (value[0] in ("(", "[", "") or value[0] == "{" and tight):
            self.advance()
            members = self.members(*value) or (error("empty"),)
            return apply(name, *members) if name == "root" else forms.call(head, members)
        if name in sym.ELEMENTARY and kind == "infix" and value in sym.SIGNS:
            return forms.call(head, (self.expression(sym.PRODUCT),))
        if kind not in STARTS or kind == "error":
            return _as_variable(head) if name == "d" else head
        factors = [self.factor()]
        while not tight and self.token[0] in ("atom", "layout") and self.token[1][0] != "csymbol":
            if self.token[0] == "layout" and not self.token[1][0]:
                break
            factors.append(self.factor())
        return (
            apply(name, *factors) if name == "root" else forms.call(head, (forms.product(factors),))
        )

    def big(self, name: str) -> Node:
        below, _, above = self.scripts(indexed=name in ("sum", "product", "max", "min"))
        kind, value = self.token
        if name in sym.INTEGRALS:
            return self.integral(name, below, above)
        extremum = name in ("max", "min", "sup", "inf") and not below
        if extremum and kind == "group" and value[0] in ("(", "{"):
            self.advance()
            return self.suffixed(forms.big(name, None, above, *self.members(*value)), False)
        if kind in STARTS or kind == "word" or kind == "infix" and value in sym.SIGNS:
            return forms.big(name, below, above, self.expression(sym.SUM))
        return forms.big(name, below, above)

    def integral(self, name: str, below: Node | None, above: Node | None) -> Node:
        """The integrand runs up to the differential, even across a plus, as in ∫ x + 1 dx."""
        start = end = self.place
        while end < len(self.row) and not _ends_integrand(self.row[end]):
            end += 1
        variables: list[Node] = []
        if start < end < len(self.row) - 1 and self.row[end] == ("tight", "d"):
            body = self.read(self.row[start:end], sentence=True)
            self.place, self.token = end, self.row[end]
            while self.token == ("tight", "d") and not (variables and self.integrals):
                differential = self.factor()
                variables += differential.children[-1:] or [error("missing-operand")]
        elif self.token[0] in STARTS or self.token[0] == "infix" and self.token[1] in sym.SIGNS:
            self.integrals += 1
            variables, body = forms.without_differentials(self.expression(sym.SUM))
            self.integrals -= 1
        else:
            return forms.big(name, below, above)
        return forms.big(name, below, above, *(apply("bvar", x) for x in variables), body)

    def table(self, name: str, lines: list[list[Row]]) -> Node:
        """A matrix, a definition by cases, or equations that an array only serves to align."""
        lines = [[cell for cell in line if cell] for line in lines if any(line)]
        cells = [cell for line in lines for cell in line]
        if name == "cases":
            return apply("piecewise", *map(self.piece, lines)) if lines else error("empty")
        if name == "matrix" and any(
            brackets.is_loose(t) for cell in cells for t in cell[:-1] or cell
        ):
            row = [t for line in lines for t in (*_join(line), ("break", ""))]
            return self.read(row, sentence=True)
        rows = [apply("matrixrow", *(self.read(c, sentence=True) for c in line)) for line in lines]
        matrix = apply("matrix", *rows) if rows else error("empty")
        return apply("determinant", matrix) if name == "vmatrix" else matrix

    def piece(self, cells: list[Row]) -> Node:
        if (
            len(cells) == 1
            or brackets.is_loose(cells[1][0])
            and cells[1][0][1] not in ("list", "colon")
        ):
            return apply("piece", self.read(_join(cells), sentence=True))
        value, condition = self.read(cells[0], sentence=True), _join(cells[1:])
        while len(condition) > 1 and condition[0][1] in ("if", "for", "when", "list", "colon"):
            condition = condition[1:]
        if isinstance(word := condition[0][1], str) and word.startswith(("otherwise", "else")):
            return apply("otherwise", value)
        return apply("piece", value, self.read(condition, sentence=True))


def _join(cells: list[Row]) -> Row:
    return [token for cell in cells for token in (("break", "space"), *cell)][1:]


def _is_run(row: Row) -> bool:
    """Whether the row has only symbols, their scripts and commas."""
    return all(t[0] == "atom" or t[0] in _SCRIPTS or t == ("infix", "list") for t in row)


def _in_parentheses(row: Row) -> bool:
    ends = row[0] == ("open", "(") and row[-1] == ("close", ")")
    return ends and len(brackets.pair_brackets(row)) == 1


def _is_map(node: Node) -> bool:
    """Whether an expression is surely a function, as (f ∘ g) and dy/dx are."""
    return node.kind == "apply" and node.label in ("compose", "diff", "partialdiff", "prime")


def _ends_integrand(token: Token) -> bool:
    if token[0] == "big":
        return token[1] in sym.INTEGRALS
    return token == ("tight", "d") or brackets.is_loose(token)


def _as_variable(head: Node) -> Node:
    """A d that differentiates nothing is a letter like any other."""
    if not head.children:
        return Node("ci", head.label)
    return apply(head.label, _as_variable(head.children[0]), *head.children[1:])
