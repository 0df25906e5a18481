"""A precedence parser from rows of tokens to operator trees. It never backtracks."""

from marginbook.mathtext.latex import brackets, forms
from marginbook.mathtext.latex import symbols as sym
from marginbook.mathtext.latex.layout import lay_out
from marginbook.mathtext.latex.lexer import TooDeep
from marginbook.mathtext.latex.mathml import write_mathml
from marginbook.mathtext.latex.operands import END, STARTS, OperandReader
from marginbook.mathtext.latex.tokens import SIGNS, Row, Token
from marginbook.mathtext.latex.tree import Node, apply, error, height, is_a, symbol
from marginbook.mathtext.split import restore_backslashes

MAX_LENGTH = 20_000  # characters
MAX_DEPTH = 50  # groups, brackets and operators that are open at one time
MAX_HEIGHT = 150  # levels of the tree
_LONG_SUM = 20  # changes of sign, after which a sum stops nesting and lists its signed terms
_LOGICAL = {"wedge": "and", "vee": "or"}


def parse(latex: str) -> Node:
    r"""Read a LaTeX formula into an operator tree.

    What cannot be read becomes a ``cerror`` node over the parts that can, so any string gives a
    tree. A formula of over 20,000 characters or 50 levels of nesting gives a lone ``cerror``.

    Parameters
    ----------
    latex : str
        One formula, without dollar signs.

    Returns
    -------
    Node
        Its attribute ``complete`` says whether everything was read.

    Examples
    --------
    >>> print(parse(r"\sum_{n\le x} \mu(n)"))
    sum(condition(leq(n, x)), μ(n))
    >>> parse(r"\left( a+b").complete
    False
    """
    if not isinstance(latex, str):
        raise ValueError(f"a formula must be a string, not {type(latex).__name__}")
    if len(latex) > MAX_LENGTH:
        return error("too-long")
    try:
        row = lay_out(restore_backslashes(latex), MAX_DEPTH)
        tree = Parser([], 0).read(row, sentence=True)
    except (TooDeep, RecursionError):
        return error("too-deep")
    return error("too-deep") if len(latex) > MAX_HEIGHT / 2 and height(tree) > MAX_HEIGHT else tree


def content_mathml(latex: str) -> str:
    """Convert a LaTeX formula to Content MathML.

    Parameters
    ----------
    latex : str
        One formula, without dollar signs.

    Returns
    -------
    str
        Valid Content MathML, whatever the input. ``<cerror>`` marks what could not be read.

    Examples
    --------
    >>> content_mathml("x+1").removeprefix('<math xmlns="http://www.w3.org/1998/Math/MathML">')
    '<apply><plus/><ci>x</ci><cn>1</cn></apply></math>'
    """
    return write_mathml(parse(latex))


class Parser(OperandReader):
    """Reads the operators of one row, by precedence climbing."""

    relations: list[int] | None = None  # the places of the first and last relation, once needed

    def read(self, row: Row, sentence: bool = False, listed: bool = False) -> Node:
        """The tree of a row inside this one. If `listed`, each comma separates two members."""
        if len(row) == 1 and row[0][0] == "atom":
            return row[0][1]
        if self.depth > 2 * MAX_DEPTH:  # a row and its expression count one each
            raise TooDeep
        row = brackets.prepare(row)
        parser = Parser(brackets.trim(row) if sentence else row, self.depth + 1)
        parser.listed = listed
        tree = parser.expression(0)
        if parser.token is END:
            return tree
        parts = [tree]
        while parser.token is not END:
            start = parser.place
            parts.append(parser.expression(0))
            if parser.place == start:
                parser.advance()
        return error("unexpected", *parts)

    def expression(self, floor: int) -> Node:
        """Read on for as long as the operators bind more tightly than `floor`."""
        self.depth += 1
        if self.depth > 2 * MAX_DEPTH:
            raise TooDeep
        kind, left = self.token
        following = self.row[self.place + 1] if self.place + 1 < len(self.row) else END
        if kind == "atom" and (following is END or following[0] == "infix"):  # half of all operands
            self.place, self.token = self.place + 1, following
        else:
            left = self.juxtaposition() if kind in STARTS else self.operand(floor)
        signs = 0
        while self.token is not END:
            name, level = self.operator()
            if level <= floor:
                break
            if level == sym.RELATION:
                left = self.chain(left)
            elif level == sym.PHRASE:
                left = self.phrase([left])
            elif level == sym.SUM and (signs := signs + 1) > _LONG_SUM:
                left = self.long_sum(left)
            else:
                left = self.infix(left, name, level)
        self.depth -= 1
        return left

    def operator(self) -> tuple[str, int]:
        """The name and level of the next token, taken as an operator after an operand."""
        kind, name = self.token
        if kind != "infix":
            return "", sym.PHRASE if kind in ("text", "word", "prefix") else 0
        if name in _LOGICAL or name == "modulo":
            if self.relations is None:
                places = [i for i, token in enumerate(self.row) if _is_relation(token)]
                self.relations = [places[0], places[-1]] if places else [len(self.row), -1]
            after_one, before_one = self.relations[0] < self.place, self.place < self.relations[1]
            if name == "modulo" and not after_one:
                return "rem", sym.UNION
            if name != "modulo" and after_one and before_one:  # x > 0 ∧ y > 0, but ω = dx ∧ dy
                name = _LOGICAL[name]
        return name, sym.LEVEL.get(name, sym.RELATION)

    def infix(self, left: Node, name: str, level: int) -> Node:
        spread = name == "times" and left is self.juxtaposed
        operands = [*left.children] if spread else [left]
        repeats = name in sym.ASSOCIATIVE or level in (sym.LINE, sym.COMMA, sym.COLON)
        while True:
            self.advance()
            marks = [apply("condition", mark) for mark in self.marks()]
            if self.token is END and level <= sym.COMMA and name in ("list", "lines"):
                break
            one_sided = left == ("cn", "0", ()) or self.listed and len(self.row) == 2
            if self.token is END and name in ("plus", "minus") and one_sided:  # 0+, or f(x-)
                return apply("superscript", left, symbol(name))
            if name == "divide" and self.token == ("infix", "similar"):
                return apply(name, left, symbol(self.advance()[1]))
            right = self.expression(level)
            spread = name == "times" and right is self.juxtaposed
            operands += [*right.children, *marks] if spread else [right, *marks]
            if marks:
                return Node("apply", name, tuple(operands))
            if not repeats or self.operator()[0] != name:
                break
        if len(operands) == 1:
            return operands[0]
        if name == "list" and not self.listed:
            return forms.statements(operands)
        return forms.joined(name, operands)

    def long_sum(self, left: Node) -> Node:
        terms = [left]
        while self.operator()[1] == sym.SUM:
            sign = self.advance()[1]
            term = self.expression(sym.SUM)
            terms.append(term if sign == "plus" else apply(sign, term))
        return apply("plus", *terms)

    def chain(self, left: Node) -> Node:
        """a < b < c is one relation of three operands. a < b ≤ c lists its relations in between."""
        parts = [left]
        while self.operator()[1] == sym.RELATION:
            relation = symbol(self.advance()[1])
            if marks := self.marks():
                relation = apply("subscript", relation, *marks)
            parts += [relation, self.expression(sym.RELATION)]
        if parts[1].kind == "csymbol" and parts[3::2].count(parts[1]) == len(parts) // 2 - 1:
            return Node("apply", parts[1].label, tuple(parts[::2]))
        return Node("apply", "chain", tuple(parts))

    def phrase(self, parts: list[Node]) -> Node:
        """Formulas with words between them, which are no product."""
        while True:
            kind, value = self.token
            if kind in ("text", "word") and not self.names_function():
                self.advance()
                parts.append(self.scripted(Node("cs", value)))
            elif kind in STARTS or kind in ("prefix", "word") or self.token in SIGNS:
                parts.append(self.expression(sym.PHRASE))
            elif self.token in (("infix", "list"), ("infix", "colon")):
                self.advance()
            elif kind == "infix" and value in ("and", "or"):
                self.advance()
                parts.append(Node("cs", value))
            elif kind == "infix" and parts[-1].kind == "cs" and value != "lines":
                self.place -= 1  # the words were the operator's left operand
                self.token = self.row[self.place] = ("atom", parts.pop())
            else:
                return parts[0] if len(parts) == 1 else apply("phrase", *parts)

    def operand(self, floor: int) -> Node:
        """What can stand before an operator, other than a plain product: words, or a prefix."""
        kind, value = self.token
        if kind == "word" and self.names_function():
            return self.juxtaposition()
        if kind == "end":
            return error("missing-operand" if self.row else "empty")
        following = self.row[self.place + 1] if self.place + 1 < len(self.row) else END
        if kind in ("text", "word"):
            if floor < sym.RELATION and following[0] not in ("infix", "end", "sub", "sup"):
                return self.phrase([])
            self.token = ("atom", Node("cs", value))
            return self.juxtaposition() if floor >= sym.RELATION else self.factor()
        if kind == "infix" and value in ("list", "lines") and len(self.row) > 1:
            return error("missing-operand")
        self.advance()
        if kind == "prefix" and following is not END:
            if value == "not":
                return apply("not", self.expression(max(floor, sym.PRODUCT)))
            return self.quantified(value)
        if kind not in ("infix", "prefix"):
            return (
                symbol(value) if kind == "postfix" and len(self.row) == 1 else error("unexpected")
            )
        return self.leading_operator(value, floor)

    def leading_operator(self, name: str, floor: int) -> Node:
        """A sign, a relation that continues the sentence (> 0), or an operator as a noun (G, +)."""
        first = self.place == 1 or self.row[self.place - 2][1] in ("list", "lines")
        marks = self.marks()
        if self.token is END or self.token == ("infix", "list"):
            if first or name in ("times", "star") and self.token is not END:
                return apply("subscript", symbol(name), *marks) if marks else symbol(name)
        elif name in ("star", "minus") and self.token == ("infix", name) and len(self.row) == 2:
            self.advance()
            return symbol(name * 2)
        level = sym.LEVEL.get(name, sym.RELATION)
        if name in sym.SIGNS:
            return apply(name, self.expression(max(floor, sym.SUM)), *marks)
        if level in (sym.UNION, sym.INTERSECT) or name in ("directsum", "tensor"):
            if name != "setdiff" and self.token[0] in STARTS:  # a small sign for a big operator
                below, above = [*marks, None, None][:2]
                return forms.big(name, below, above, self.expression(sym.SUM))
        elif first and level in (sym.RELATION, sym.IMPLIES, sym.IFF, sym.MODULO):
            return apply(name, self.expression(max(floor, level)), *marks)
        rest = [self.expression(max(floor, level))] if self.token[0] in STARTS else []
        return error("missing-operand", symbol(name), *marks, *rest)

    def quantified(self, name: str) -> Node:
        if self.token == ("postfix", "factorial"):
            name = f"{name}-unique"
            self.advance()
        bound = self.marks()
        while not bound or self.token == ("infix", "list") and self.binds_another(bound[-1]):
            if bound:
                self.advance()
            ahead = self.row[self.place + 1 : self.place + 2]
            alone = self.token[0] == "atom" and ahead and ahead[0][0] in ("group", "atom")
            bound.append(self.advance()[1] if alone else self.bound_variable())
        variables = forms.statements(bound) if len(bound) > 1 else bound[0]
        plain = forms.core(variables).kind == "ci" or is_a(variables, "list")
        parts = [apply("bvar" if plain else "condition", variables)]
        if self.token in (("infix", "list"), ("infix", "colon"), ("infix", "times")):
            self.advance()
        if self.token[0] in STARTS or self.token[0] in ("prefix", "text", "word"):
            parts.append(self.expression(sym.PHRASE))
        return apply(name, *parts)

    def bound_variable(self) -> Node:
        """A variable with its range. In ∀x∈A (P) the statement follows with nothing in between."""
        variable = self.expression(sym.RELATION)
        if not _is_relation(self.token):
            return variable
        ahead = self.row[self.place + 1 : self.place + 3]
        abuts = [kind for kind, _ in ahead] in (["atom", "group"], ["atom", "atom"])
        if abuts and ahead[1][0] == "group":  # but C[0, 1] and B(x, r) are ranges themselves
            abuts = any(map(_is_relation, ahead[1][1][2]))
        if abuts and (ahead[0][1].kind != "cn" or ahead[0][1].label == "0"):
            return apply(self.advance()[1], variable, self.advance()[1])
        return self.chain(variable)

    def binds_another(self, last: Node) -> bool:
        ahead = self.row[self.place + 1 : self.place + 3]
        if forms.core(last).kind != "ci" or not ahead or ahead[0][0] != "atom":
            return False
        return (
            len(ahead) == 1
            or ahead[1][0] in ("sub", "prime", "prefix")
            or (brackets.is_loose(ahead[1]) and ahead[1][1] != "eq")
        )


def _is_relation(token: Token) -> bool:
    return token[0] == "infix" and sym.LEVEL.get(token[1], sym.RELATION) == sym.RELATION
