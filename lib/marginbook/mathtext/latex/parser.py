"""A precedence parser from rows of tokens to operator trees. It never backtracks."""

from marginbook.mathtext.latex import brackets, forms
from marginbook.mathtext.latex import symbols as sym
from marginbook.mathtext.latex import tokens as tok
from marginbook.mathtext.latex.layout import lay_out
from marginbook.mathtext.latex.lexer import TooDeep
from marginbook.mathtext.latex.mathml import write_mathml
from marginbook.mathtext.latex.operands import STARTS, OperandReader
from marginbook.mathtext.latex.tokens import END, Row, Token, restore_backslashes
from marginbook.mathtext.latex.tree import Node, apply, combined, error, height, is_a, symbol

MAX_LENGTH = 20_000  # characters
MAX_DEPTH = 50  # groups, brackets and operators that are open at one time
MAX_HEIGHT = 150  # levels of the tree
_LONG_SUM = 20  # changes of sign, after which a sum stops nesting and lists its signed terms
_LOGICAL = {"wedge": "and", "vee": "or"}
_SIMILAR = tok.shared("infix", "similar")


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
        """Parse a nested row, with a parser of its own.

        A `sentence` may end in punctuation. If `listed`, each comma separates two members.
        """
        if len(row) == 1 and row[0].kind == "atom":
            return row[0].node
        row = brackets.prepare(row)
        parser = Parser(brackets.trim(row) if sentence else row, self.depth + 1, listed)
        parts = [parser.expression(0)]
        while parser.token is not END:  # tokens are left over
            start = parser.place
            parts.append(parser.expression(0))
            if parser.place == start:
                parser.advance()
        return parts[0] if len(parts) == 1 else error("unexpected", *parts)

    def expression(self, min_level: int) -> Node:
        """Read an expression whose operators all have a precedence above `min_level`."""
        self.depth += 1
        if self.depth > 2 * MAX_DEPTH:  # a row and its expression count one each
            raise TooDeep
        token = self.token
        if token.kind == "atom" and ((after := self.peek()) is END or after.kind == "infix"):
            left, self.place, self.token = token.node, self.place + 1, after  # half of all operands
        else:
            left = self.juxtaposition() if token.kind in STARTS else self.operand(min_level)
        signs = 0
        while self.token is not END:
            name, level = self.operator()
            if level <= min_level:
                break
            if level == sym.RELATION:  # a < b
                left = self.chain(left)
            elif level == sym.PHRASE:  # a \text{ divides } b
                left = self.phrase([left])
            elif level == sym.SUM and (signs := signs + 1) > _LONG_SUM:  # a - b + c - ...
                left = self.long_sum(left)
            else:  # a + b
                left = self.infix(left, name, level)
        self.depth -= 1
        return left

    def operator(self) -> tuple[str, int]:
        """Return the name and precedence of the current token, as an operator after an operand."""
        kind, name = self.token.kind, self.token.name
        if kind != "infix":
            return "", sym.PHRASE if kind in ("text", "word", "prefix") else 0
        if name in _LOGICAL or name == "modulo":  # their meaning depends on the row's relations
            if self.relations is None:
                places = [i for i, token in enumerate(self.row) if _is_relation(token)]
                self.relations = [places[0], places[-1]] if places else [len(self.row), -1]
            after_one, before_one = self.relations[0] < self.place, self.place < self.relations[1]
            if name == "modulo" and not after_one:  # a mod n = 1, but not a ≡ 1 mod n
                return "rem", sym.UNION
            if name != "modulo" and after_one and before_one:  # x > 0 ∧ y > 0, but not ω = dx ∧ dy
                name = _LOGICAL[name]
        return name, sym.LEVEL.get(name, sym.RELATION)

    def infix(self, left: Node, name: str, level: int) -> Node:
        """Read an infix operator and its right operand, or all the operands of a + b + c."""
        operands = [*left.children] if name == "times" and left is self.juxtaposed else [left]
        repeats = name in sym.ASSOCIATIVE or level in (sym.LINE, sym.COMMA, sym.COLON)
        while True:
            self.advance()
            marks = self.marks()
            if self.token is END:
                if name in ("list", "lines"):  # a, b,
                    break
                one_sided = left == ("cn", "0", ()) or self.listed and len(self.row) == 2
                if name in ("plus", "minus") and one_sided:  # 0+, f(x-)
                    return apply("superscript", left, symbol(name))
            if name == "divide" and self.token is _SIMILAR:  # X/∼
                return apply(name, left, symbol(self.advance().name))
            right = self.expression(level)
            operands += right.children if name == "times" and right is self.juxtaposed else [right]
            if marks:  # A ⊗_R B
                return apply(name, *operands, *(apply("condition", mark) for mark in marks))
            if not repeats or self.token is END or self.operator()[0] != name:
                break
        if len(operands) == 1:
            return operands[0]
        if name == "list" and not self.listed:  # a, b ∈ A
            return forms.statements(operands)
        return forms.joined(name, operands)

    def long_sum(self, left: Node) -> Node:
        """Read the rest of a sum as one flat list of signed terms, which keeps the tree shallow."""
        terms = [left]
        while self.operator()[1] == sym.SUM:
            sign = self.advance().name
            term = self.expression(sym.SUM)
            terms.append(term if sign == "plus" else apply(sign, term))
        return apply("plus", *terms)

    def chain(self, left: Node) -> Node:
        """Read one relation, or a chain of them."""
        parts = [left]
        while self.token is not END and self.operator()[1] == sym.RELATION:
            relation = symbol(self.advance().name)
            if marks := self.marks():  # a ∼_R b
                relation = apply("subscript", relation, *marks)
            parts += [relation, self.expression(sym.RELATION)]
        if parts[1].kind == "csymbol" and parts[3::2].count(parts[1]) == len(parts) // 2 - 1:
            return apply(parts[1].label, *parts[::2])  # a < b < c
        return apply("chain", *parts)  # a < b ≤ c

    def phrase(self, parts: list[Node]) -> Node:
        """Read formulas with words between them, as in "k divides n", after the `parts` so far."""
        while True:
            token, kind = self.token, self.token.kind
            if kind in ("text", "word") and not self.names_function():  # words
                parts.append(self.scripted(Node("cs", self.advance().name)))
            elif kind in STARTS or kind in ("prefix", "word") or token in tok.SIGNS:  # a formula
                parts.append(self.expression(sym.PHRASE))
            elif token in (tok.COMMA, tok.COLON):
                self.advance()
            elif kind == "infix" and token.name in ("and", "or"):
                parts.append(Node("cs", self.advance().name))
            elif kind == "infix" and parts[-1].kind == "cs" and token is not tok.LINES:
                self.place -= 1  # \text{area} = 1: step back, and read the words as an operand
                self.token = self.row[self.place] = Token("atom", node=parts.pop())
            else:
                return combined("phrase", parts)

    def operand(self, min_level: int) -> Node:
        """Read an operand that does not start with a factor, but with words or an operator."""
        token, kind, after = self.token, self.token.kind, self.peek()
        if self.names_function():  # \text{Fix}(g)
            return self.juxtaposition()
        if token is END:
            return error("missing-operand" if self.row else "empty")
        if kind in ("text", "word"):
            if min_level < sym.RELATION and after.kind not in ("infix", "end", "sub", "sup"):
                return self.phrase([])  # \text{for all } x
            self.token = Token("atom", node=Node("cs", token.name))  # \text{area} = 1
            return self.juxtaposition() if min_level >= sym.RELATION else self.factor()
        if token in (tok.COMMA, tok.LINES) and len(self.row) > 1:  # a + , b
            return error("missing-operand")
        self.advance()
        if kind == "prefix" and after is not END:
            if token.name == "not":  # ¬p
                return apply("not", self.expression(max(min_level, sym.PRODUCT)))
            return self.quantified(token.name)  # ∀x P
        if kind in ("infix", "prefix"):  # -x
            return self.leading_operator(token.name, min_level)
        alone = kind == "postfix" and len(self.row) == 1  # the ! of f^!
        return symbol(token.name) if alone else error("unexpected")

    def leading_operator(self, name: str, min_level: int) -> Node:
        """Read on from an operator that has no left operand."""
        first = self.place == 1 or self.row[self.place - 2].name in ("list", "lines")
        marks = self.marks()
        if self.token in (END, tok.COMMA):
            if first or name in ("times", "star") and self.token is not END:  # (G, +), f(·, y)
                return apply("subscript", symbol(name), *marks) if marks else symbol(name)
        elif name in ("star", "minus") and len(self.row) == 2 and self.token is self.row[0]:
            self.advance()  # V^{**}
            return symbol(name * 2)
        level = sym.LEVEL.get(name, sym.RELATION)
        if name in sym.SIGNS:  # -x
            return apply(name, self.expression(max(min_level, sym.SUM)), *marks)
        if level in (sym.UNION, sym.INTERSECT) or name in ("directsum", "tensor"):
            if name != "setdiff" and self.token.kind in STARTS:  # ∪_i A_i, typed for ⋃_i A_i
                below, above = [*marks, None, None][:2]
                return forms.big(name, below, above, self.expression(sym.SUM))
        elif first and level in (sym.RELATION, sym.IMPLIES, sym.IFF, sym.MODULO):  # > 0
            return apply(name, self.expression(max(min_level, level)), *marks)
        rest = [self.expression(max(min_level, level))] if self.token.kind in STARTS else []
        return error("missing-operand", symbol(name), *marks, *rest)

    def quantified(self, name: str) -> Node:
        """Read a quantifier's variables, and the statement that follows them, if there is one."""
        if self.token is tok.shared("postfix", "factorial"):  # ∃!
            name = f"{name}-unique"
            self.advance()
        bound = self.marks()  # ∀_x
        while not bound or self.token is tok.COMMA and self.binds_another(bound[-1]):
            if bound:
                self.advance()
            alone = self.token.kind == "atom" and self.peek().kind in ("group", "atom")  # ∀x (P)
            bound.append(self.advance().node if alone else self.bound_variable())
        variables = forms.statements(bound) if len(bound) > 1 else bound[0]
        plain = forms.core(variables).kind == "ci" or is_a(variables, "list")
        parts = [apply("bvar" if plain else "condition", variables)]
        if self.token in (tok.COMMA, tok.COLON, tok.TIMES):  # ∀x, P or ∀x: P or ∀x. P
            self.advance()
        if self.token.kind in STARTS or self.token.kind in ("prefix", "text", "word"):
            parts.append(self.expression(sym.PHRASE))
        return apply(name, *parts)

    def bound_variable(self) -> Node:
        """Read a quantified variable with its range, as in x ∈ A or ε > 0."""
        variable = self.expression(sym.RELATION)
        if not _is_relation(self.token):
            return variable
        domain, after = self.peek(1), self.peek(2)
        # A statement follows the range in ∀x∈A (x > 0), but C[0, 1] and B(x, r) are ranges.
        statement = after.kind == "group" and any(map(_is_relation, after.row))
        abuts = domain.kind == "atom" and (statement or after.kind == "atom")
        if abuts and (domain.node.kind != "cn" or domain.node.label == "0"):  # but not ∀n > 2k
            return apply(self.advance().name, variable, self.advance().node)
        return self.chain(variable)

    def binds_another(self, last: Node) -> bool:
        """Whether the current comma leads to a further variable, as in ∀x, y ∈ A."""
        if forms.core(last).kind != "ci" or self.peek(1).kind != "atom":
            return False
        after = self.peek(2)
        in_range = brackets.is_loose(after) and after.name != "eq"
        return in_range or after.kind in ("end", "sub", "prime", "prefix")


def _is_relation(token: Token) -> bool:
    return token.kind == "infix" and sym.LEVEL.get(token.name, sym.RELATION) == sym.RELATION
