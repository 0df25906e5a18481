"""Parse operands: factors, with their scripts and arguments, and implicit products of factors."""

from abc import ABC, abstractmethod

from marginbook.mathtext.latex import brackets, forms
from marginbook.mathtext.latex import symbols as sym
from marginbook.mathtext.latex import tokens as tok
from marginbook.mathtext.latex.tokens import END, Row, Token
from marginbook.mathtext.latex.tree import Node, apply, combined, error, is_a, symbol

#: The kinds of token that can start a factor.
STARTS = sym.word_set("atom group layout parsed table name big tight sub sup error")
_SCRIPTS = frozenset({"sub", "sup", "prime"})
_SUFFIXES = _SCRIPTS | {"postfix", "group"}
_ITERATED = [tok.shared("infix", x) for x in ("compose", "cross", "tensor", "directsum", "wedge")]
_OPEN, _CLOSE = tok.shared("open", "("), tok.shared("close", ")")


class OperandReader(ABC):
    """A cursor over one row of tokens, which reads operands. `Parser` adds the operators."""

    def __init__(self, row: Row, depth: int, listed: bool = False) -> None:
        self.row, self.place, self.depth = row, 0, depth
        self.token = row[0] if row else END
        self.listed = listed  # whether commas separate members, as they do between brackets
        self.juxtaposed: Node | None = None  # the last implicit product, which 2·3x flattens
        self.integrals = 0  # how many integrals are waiting for their differential

    @abstractmethod
    def read(self, row: Row, sentence: bool = False, listed: bool = False) -> Node: ...

    @abstractmethod
    def expression(self, min_level: int) -> Node: ...

    def advance(self) -> Token:
        """Consume the current token, and return it."""
        token = self.token
        self.place += 1
        self.token = self.row[self.place] if self.place < len(self.row) else END
        return token

    def peek(self, steps: int = 1) -> Token:
        """Return the token so many steps after the current one, or `END`."""
        return self.row[self.place + steps] if self.place + steps < len(self.row) else END

    def names_function(self) -> bool:
        r"""Whether the current token is a word that is used as a function, like \text{Fix}(g)."""
        return self.token.kind == "word" and self.peek().kind in _SUFFIXES

    def juxtaposition(self) -> Node:
        """Read one factor, or the implicit product of several, as in 2xy."""
        factors = [self.factor()]
        while self.token.kind in STARTS or self.token.kind == "word" and self.names_function():
            factors.append(self.factor())
        if len(factors) == 1:
            return factors[0]
        self.juxtaposed = apply("times", *factors)
        return self.juxtaposed

    def factor(self) -> Node:
        """Read one factor, with its scripts, arguments and postfix operators."""
        token = self.advance()
        kind = token.kind
        if kind == "atom":  # x, 2, 3¼
            node = self.mixed_number(token.node) if self.token.kind == "layout" else token.node
        elif kind == "group":  # (a+b), |x|
            node = self.group(token)
        elif kind == "layout":  # \frac ab, \hat x
            node = self.layout(token)
        elif kind in ("name", "word", "tight"):  # \sin x, \text{Fix}(g), ∂f
            node = self.function(token.name, tight=kind == "tight")
        elif kind == "big":  # ∑ aᵢ
            return self.big(token.name)
        elif kind == "parsed":  # the (n+1) of n(n+1)
            node = token.node
        elif kind == "table":  # \begin{pmatrix} ... \end{pmatrix}
            node = self.table(token)
        elif kind == "error":
            return error(token.name)
        elif self.token.kind in STARTS:  # {}^t A
            return apply("prescript", self.read(token.row), self.factor())
        else:  # a script on nothing
            return error("missing-operand", self.read(token.row))
        return self.suffixed(node, kind != "group") if self.token.kind in _SUFFIXES else node

    def mixed_number(self, whole: Node) -> Node:
        """Read a whole number and a fraction of whole numbers as their sum, as in 3¼."""
        rows = self.token.arguments
        if self.token.name == "divide" and all(len(r) == 1 and r[0].kind == "atom" for r in rows):
            parts = [whole, *(row[0].node for row in rows)]
            if all(part.kind == "cn" and part.label.isdigit() for part in parts):
                self.advance()
                return apply("plus", whole, apply("divide", *parts[1:]))
        return whole

    def suffixed(self, node: Node, may_call: bool) -> Node:
        """Apply the scripts, arguments and postfix operators that follow to the node."""
        while True:
            token = self.token
            if token.kind in _SCRIPTS:  # x_i, x^2, f'
                node = self.scripted(node)
            elif token.kind == "postfix":  # n!, f|_A
                self.advance()
                node = apply(token.name, node, *(self.marks() if token.name == "restrict" else ()))
            elif token.opener in ("(", "["):
                letter, is_map = forms.core(node), _is_map(node)
                if not (is_map or may_call and letter.kind == "ci"):  # 2(x+1), (a+b)(c+d)
                    return node
                members = self.members(token)
                if token.opener == "[" and letter.label in sym.RING_LETTERS and members:  # k[x]
                    node = apply("adjoin", node, *members)
                elif is_map and members or forms.is_call(node, token.opener, members):  # f(x)
                    node = forms.call(node, members)
                else:  # n(n+1): the brackets are the next factor, and are not parsed twice
                    factor = forms.fenced(token.opener, token.closer, members)
                    self.token = Token("parsed", node=factor)
                    return node
                self.advance()
            else:
                return node

    def scripts(self, indexed: bool = False) -> tuple[Node | None, int, Node | None]:
        """Read a subscript, a number of primes and a superscript, in whatever order they come.

        If `indexed`, letters side by side in the subscript are several indices.
        """
        below, primes, above = None, 0, None
        while (kind := self.token.kind) in _SCRIPTS:
            row = self.token.row
            if kind == "prime":  # x'
                primes += len(self.token.name)
            elif kind == "sub" and below is None:  # x_i, a_{ij}
                below = self.read(row)
                if indexed and below.children and _is_run(row):
                    below = forms.indices(below)
            elif kind == "sup" and row[0].kind == "prime" and all(t.kind == "prime" for t in row):
                primes += sum(len(token.name) for token in row)  # x^{\prime\prime}
            elif kind == "sub" or above is not None:  # a second script of the same kind
                break
            elif row[0].kind == "prime":  # x^{\prime 2}
                primes, above = primes + len(row[0].name), self.read(row[1:])
            elif row[0] in _ITERATED and len(row) > 1:  # V^{⊗n}
                above = apply(row[0].name, self.read(row[1:]))
            else:  # x^2
                above = self.read(row)
            self.advance()
        return below, primes, above

    def scripted(self, node: Node) -> Node:
        """Apply the scripts that follow to the node: the subscript, primes, the superscript."""
        start = self.place
        below, primes, above = self.scripts(indexed=forms.takes_indices(node))
        if below:
            node = apply("subscript", node, below)
        for _ in range(primes):
            node = apply("prime", node)
        if not above:
            return node
        superscripts = [token.row for token in self.row[start : self.place] if token.kind == "sup"]
        if _in_parentheses(superscripts[-1]):  # f^{(n)}
            after = self.token
            called = after.opener == "(" and {tok.PLUS, tok.MINUS}.isdisjoint(after.row[1:])
            if forms.is_derivative(node, above, called):
                return apply("diff", apply("degree", above), node)
        return forms.raised(node, above)

    def marks(self) -> list[Node]:
        """Read the scripts on an operator, as in ⊗_R."""
        if self.token.kind not in _SCRIPTS:
            return []
        below, primes, above = self.scripts()
        return [mark for mark in (below, symbol("prime") if primes else None, above) if mark]

    def members(self, group: Token) -> tuple[Node, ...]:
        """Read the members of a group. A bar in it, or a colon in a set, starts a condition."""
        if len(group.row) == 1 and group.row[0].kind == "atom":
            return (group.row[0].node,)
        if not (row := brackets.prepare(group.row)):
            return ()
        dividers = {tok.MID, tok.COLON, tok.LINES} if group.opener == "{" else {tok.MID}
        place = min(map(row.index, dividers.intersection(row)), default=0)
        if not 0 < place < len(row) - 1 or group.opener not in ("{", "(", "[", "⟨"):  # (a, b)
            return forms.items(self.read(row, listed=True))
        subject, condition = self.read(row[:place]), self.read(row[place + 1 :])
        if group.opener == "{":  # {x : x > 0}
            return subject, apply("condition", condition)
        return (apply("given", subject, condition),)  # P(A | B)

    def group(self, group: Token) -> Node:
        """Read a group that is a factor, and not a function's arguments."""
        if not group.opener:  # {a+b}^2
            return self.read(group.row)
        if not group.closer:  # the lone brace of cases, or of a system of equations
            first, *rest = group.row
            first = Token("table", "cases", lines=first.lines) if first.kind == "table" else first
            return self.read([first, *rest], sentence=True)
        return forms.fenced(group.opener, group.closer, self.members(group))

    def layout(self, token: Token) -> Node:
        """Read a fraction, a binomial, a root or an accent."""
        name, parts = token.name, [*map(self.read, token.arguments)]
        if name == "divide":
            node = forms.fraction(*parts)
            lacks_operand = node.label != "divide" and is_a(node.children[-1], "bvar")
            if lacks_operand and self.token.kind in STARTS:  # \frac{d}{dx} f
                return apply(node.label, *node.children, self.expression(sym.PRODUCT))
            return node
        if name == "root" and len(parts) == 2:  # \sqrt[n]{x}
            return apply("root", apply("degree", parts[1]), parts[0])
        if name == "brace":  # \underbrace{x}_{n}: the script is a comment, and not an index
            return apply("annotated", *parts, *self.marks())
        return apply(name, *parts)

    def function(self, name: str, tight: bool) -> Node:
        """Read a named function's argument: brackets, or the factors up to the next function.

        A `tight` operator, such as ∂, takes just one factor.
        """
        head = self.scripted(symbol(name)) if self.token.kind in _SCRIPTS else symbol(name)
        token = self.token
        openers = ("(", "[", "", "{") if tight else ("(", "[", "")
        if token.kind == "group" and token.opener in openers:  # sin(x), #{a, b}
            members = self.members(self.advance()) or (error("empty"),)
            return apply(name, *members) if name == "root" else forms.call(head, members)
        if name in sym.ELEMENTARY and token in tok.SIGNS:  # exp -x
            return forms.call(head, (self.expression(sym.PRODUCT),))
        if token.kind not in STARTS or token.kind == "error":  # no argument
            return _as_variable(head) if name == "d" else head
        factors = [self.factor()]  # sin 2x
        while not tight and _continues_argument(self.token):
            factors.append(self.factor())
        argument = combined("times", factors)
        return apply(name, *factors) if name == "root" else forms.call(head, (argument,))

    def big(self, name: str) -> Node:
        """Read the limits and the operand of a big operator, such as ∑, ∫, lim or max."""
        below, _, above = self.scripts(indexed=name in ("sum", "product", "max", "min"))
        token = self.token
        if name in sym.INTEGRALS:
            return self.integral(name, below, above)
        if name in ("max", "min", "sup", "inf") and not below and token.opener in ("(", "{"):
            members = self.members(self.advance())  # max(a, b)
            return self.suffixed(forms.big(name, None, above, *members), may_call=False)
        if token.kind in STARTS or token.kind == "word" or token in tok.SIGNS:  # ∑ aᵢ
            return forms.big(name, below, above, self.expression(sym.SUM))
        return forms.big(name, below, above)  # no operand

    def integral(self, name: str, below: Node | None, above: Node | None) -> Node:
        """Read an integrand and its differentials. It runs up to them, even across a plus."""
        start = end = self.place
        while end < len(self.row) and not _ends_integrand(self.row[end]):
            end += 1
        variables: list[Node] = []
        if start < end < len(self.row) - 1 and self.row[end] is tok.DIFFERENTIAL:  # ∫ x + 1 dx
            body = self.read(self.row[start:end], sentence=True)
            self.place, self.token = end, self.row[end]
            while self.token is tok.DIFFERENTIAL and not (variables and self.integrals):
                variables += self.factor().children[-1:] or [error("missing-operand")]
        elif self.token.kind in STARTS or self.token in tok.SIGNS:  # ∫ \frac{dx}{x}, ∫ dx f, ∫ f
            self.integrals += 1
            variables, body = forms.without_differentials(self.expression(sym.SUM))
            self.integrals -= 1
        else:  # no integrand
            return forms.big(name, below, above)
        return forms.big(name, below, above, *(apply("bvar", x) for x in variables), body)

    def table(self, table: Token) -> Node:
        """Read a matrix, a definition by cases, or equations that an array only serves to align."""
        lines = [[cell for cell in line if cell] for line in table.lines if any(line)]
        if table.name == "cases":
            return apply("piecewise", *map(self.piece, lines)) if lines else error("empty")
        inner = (token for line in lines for cell in line for token in cell[:-1] or cell)
        if table.name == "matrix" and any(map(brackets.is_loose, inner)):  # a & = b \\ c & = d
            row = [token for line in lines for token in (*_join(line), tok.NEW_LINE)]
            return self.read(row, sentence=True)
        rows = [apply("matrixrow", *(self.read(c, sentence=True) for c in line)) for line in lines]
        matrix = apply("matrix", *rows) if rows else error("empty")
        return apply("determinant", matrix) if table.name == "vmatrix" else matrix

    def piece(self, cells: list[Row]) -> Node:
        """Read one line of a definition by cases."""
        second = cells[1][0] if len(cells) > 1 else END
        if second is END or brackets.is_loose(second) and second not in (tok.COMMA, tok.COLON):
            return apply("piece", self.read(_join(cells), sentence=True))  # x + y & = 1
        value, condition = self.read(cells[0], sentence=True), _join(cells[1:])
        while len(condition) > 1 and condition[0].name in ("if", "for", "when", "list", "colon"):
            condition = condition[1:]
        if condition[0].name.startswith(("otherwise", "else")):  # 0 & otherwise
            return apply("otherwise", value)
        return apply("piece", value, self.read(condition, sentence=True))  # 1 & if x > 0


def _join(cells: list[Row]) -> Row:
    """Join cells into one row, with a wide space between each two."""
    return [token for cell in cells for token in (tok.WIDE_SPACE, *cell)][1:]


def _is_run(row: Row) -> bool:
    """Whether the row has only symbols, their scripts and commas."""
    return all(t.kind == "atom" or t.kind in _SCRIPTS or t is tok.COMMA for t in row)


def _in_parentheses(row: Row) -> bool:
    """Whether one pair of parentheses encloses the whole row."""
    ends = row[0] is _OPEN and row[-1] is _CLOSE
    return ends and len(brackets.pair_brackets(row)) == 1


def _is_map(node: Node) -> bool:
    """Whether an expression is surely a function, as (f ∘ g) and dy/dx are."""
    return node.kind == "apply" and node.label in ("compose", "diff", "partialdiff", "prime")


def _continues_argument(token: Token) -> bool:
    """Whether the token is a further factor of an argument without brackets, as x is in sin 2x."""
    return token.kind == "layout" or token.kind == "atom" and token.node.kind != "csymbol"


def _ends_integrand(token: Token) -> bool:
    """Whether the token is a differential, another integral sign or a relation."""
    if token.kind == "big":
        return token.name in sym.INTEGRALS
    return token is tok.DIFFERENTIAL or brackets.is_loose(token)


def _as_variable(head: Node) -> Node:
    """Turn a differential d that has no operand back into the letter d, keeping its scripts."""
    if not head.children:
        return Node("ci", head.label)
    return apply(head.label, _as_variable(head.children[0]), *head.children[1:])
