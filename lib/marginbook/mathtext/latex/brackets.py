"""Pair the brackets and bars of a row, and resolve its punctuation, before any operator is read.

A matched pair, with what it encloses, becomes one token of the kind ``"group"``.
"""

from marginbook.mathtext.latex import symbols as sym
from marginbook.mathtext.latex import tokens as tok
from marginbook.mathtext.latex.tokens import Row, Token
from marginbook.mathtext.latex.tree import symbol

#: The closers that each opener accepts.
_MATCHES = {"(": ")]", "[": "])", "]": "]", "{": "}", "⟨": "⟩", "⌊": "⌋", "⌈": "⌉", "<": "⟩"}
_MATCHES |= {"|": "|", "‖": "‖"}
_EXPECTS_OPERAND = frozenset({"infix", "prefix", "big", "name", "text", "break", "tight"})
_STOPS = (tok.TIMES, tok.COMMA)  # a full stop is lexed as a product's dot
_PUNCTUATION = (*_STOPS, tok.LINES, tok.COLON)
_CONTINUED = (tok.COMMA, tok.PLUS)
_MODULO, _PARALLEL = tok.shared("infix", "modulo"), tok.shared("infix", "parallel")
_QUESTION_MARK = symbol("unknown")


def prepare(row: Row) -> Row:
    """Pair a row's brackets and bars, resolve its line breaks, and unwrap any (mod n)."""
    kinds = {token.kind for token in row}
    if "open" in kinds or "close" in kinds or tok.GT in row:
        row = pair_brackets(row)
        kinds = {token.kind for token in row}
    if "bar" not in kinds and row and row[0] is tok.MID:  # \mid x \mid
        row, kinds = [tok.shared("bar", "|") if t is tok.MID else t for t in row], kinds | {"bar"}
    if "bar" in kinds:
        row = pair_bars(row)
    if "break" in kinds:
        row = settle_breaks(row)
    if "group" in kinds:  # a ≡ b (mod n)
        row = [x for t in row for x in (t.row if t.opener == "(" and _MODULO in t.row[:1] else [t])]
    return mend_lists(row) if tok.COMMA in row or tok.DOTS in row else row


def mend_lists(row: Row) -> Row:
    """Supply the comma that ``a, … b`` leaves out, and drop the spare one of ``a, and b``."""
    out: Row = []
    for token, after in zip(row, [*row[1:], tok.END], strict=True):
        if token is tok.DOTS and out:
            before = out[-1]
            if before in _CONTINUED and after.kind in ("atom", "group", "layout"):  # a, … b
                out += [token, before]
            elif after in _CONTINUED and before.kind not in ("infix", "text"):  # a …, b
                out += [after, token]
            elif before.kind != "atom" or "." not in before.node.label:  # 3.14… is one number
                out.append(token)
        elif token is not tok.COMMA or after.name not in ("and", "or", "implies", "iff", "modulo"):
            out.append(token)
    return out


def pair_brackets(row: Row) -> Row:
    """Nest the row by its brackets. One that has no partner leaves an error token."""
    stack: list[tuple[str, Row]] = []
    out: Row = []
    opener = ""
    angles = tok.LT in row and tok.GT in row
    for i, token in enumerate(row):
        if token.kind == "open" or token.kind == "close":
            kind, bracket = token.kind, token.name
        elif angles and token is tok.LT and _wants_operand(out):  # the < of <x, y>
            kind, bracket = "open", "<"
        elif opener == "<" and token is tok.GT:  # and its >
            kind, bracket = "close", "⟩"
        else:
            out.append(token)
            continue
        if kind == "close" and bracket in _MATCHES.get(opener, ""):  # (a), [0, 1)
            closer = bracket
        elif bracket == "[" and opener in ("[", "]") and _ends_interval(out, row[i + 1 : i + 2]):
            closer = ")"  # [0, 1[
        elif kind == "open" or bracket == "]" and _wants_operand(out):  # (, or the ] of ]0, 1[
            stack.append((opener, out))
            opener, out = bracket, []
            continue
        else:
            out.append(_unpaired(bracket))
            continue
        opener = {"]": "(", "<": "⟨"}.get(opener, opener)
        group = Token("group", opener=opener, row=out, closer=closer)
        opener, out = stack.pop()
        out.append(group)
    tail: list[Row] = []
    while stack:  # openers that were never closed
        if opener == "{" and out and (out[0].kind == "table" or tok.NEW_LINE in out):
            tail.append([Token("group", opener="{", row=out)])  # a system of equations
        else:
            tail.append([_unpaired(opener), *out])
        opener, out = stack.pop()
    return out + [token for part in reversed(tail) for token in part] if tail else out


def _unpaired(bracket: str) -> Token:
    """Return the token for a bracket without a partner: an error, unless it can be a plain bar."""
    return tok.shared("bar", bracket) if bracket in "|‖" else tok.UNBALANCED


def _wants_operand(row: Row) -> bool:
    """Whether an operand must come next: the row is empty, or ends in an operator or in words."""
    return not row or row[-1].kind in _EXPECTS_OPERAND


def _ends_interval(inside: Row, following: Row) -> bool:
    """Whether a [ between these rows closes an interval, as in [0, 1[."""
    ends = not following or following[0].kind in ("infix", "close", "text", "break")
    return ends and len(inside) < 30 and tok.COMMA in inside and not _wants_operand(inside)


def pair_bars(row: Row) -> Row:
    """Decide for each bar whether it opens, closes, restricts or divides."""
    places = [i for i, token in enumerate(row) if token.kind == "bar"]
    later = {place: places[n + 1 : n + 4] for n, place in enumerate(places)}
    stack: list[tuple[str, Row]] = []
    out: Row = []
    for i, token in enumerate(row):
        if i not in later:
            out.append(token)
            continue
        bar, operand_due = token.name, _wants_operand(out)
        placeholder = len(out) == 1 and out[0].kind == "infix"  # as in |·|
        if stack and stack[-1][0] == bar and (placeholder or not operand_due):  # the end of |x|
            inside, out = out, stack.pop()[1]
            if len(inside) == 1 and inside[0].opener == bar == "|":  # ||x||
                bar, inside = "‖", inside[0].row
            out.append(Token("group", opener=bar, row=inside, closer=bar))
        elif i + 1 < len(row) and row[i + 1].kind in ("sub", "sup") and out:  # f|_A
            out.append(tok.shared("postfix", "restrict"))
        elif later[i] and (operand_due or _opens(row, i, later[i])):  # the start of |x|
            stack.append((bar, out))
            out = []
        elif out and out[-1] is tok.MID and row[i - 1].kind == "bar":  # a||b
            out[-1] = _PARALLEL
        else:  # a|b, a‖b
            out.append(tok.MID if bar == "|" else _PARALLEL)
    unclosed = [token for _, part in stack for token in (*part, tok.UNBALANCED)]
    return unclosed + out


def _opens(row: Row, place: int, later: list[int]) -> bool:
    """Whether a bar that follows an operand starts a factor, as in 2|x|, and not as in a|b, c|d."""
    inside = row[place + 1 : later[0]]
    if not inside:
        return len(later) == 3
    return not any(t.kind == "text" or is_loose(t) for t in inside) and not _wants_operand(inside)


def is_loose(token: Token) -> bool:
    """Whether the token is a relation, or an operator of lower precedence."""
    return token.kind == "infix" and sym.LEVEL.get(token.name, sym.RELATION) <= sym.RELATION


def settle_breaks(row: Row) -> Row:
    """Turn each new line or wide space into a separator of statements, or else drop it."""
    out: Row = []
    for i, token in enumerate(row):
        if token.kind != "break":
            out.append(token)
            continue
        if not out or i + 1 == len(row) or row[i + 1].kind == "break":
            continue
        last, after, new_line = out[-1], row[i + 1], token is tok.NEW_LINE
        if after.kind == "infix" and last is after and after is not tok.MINUS:  # a + \\ + b
            out.pop()
        elif last in _STOPS and new_line and after.kind != "infix":  # a = 1, \\ b = 2
            out[-1] = tok.LINES
        elif after.kind == "infix" and (after not in tok.SIGNS or not _is_statement(row, i + 1)):
            if last in _STOPS and after not in tok.SIGNS:  # a, \\ = b
                out.pop()
        elif not _wants_operand(out) and (new_line or after.kind not in ("text", "word", "tight")):
            out.append(tok.LINES)  # a = 1 \quad b = 2
    return out


def _is_statement(row: Row, start: int) -> bool:
    """Whether the line that starts here has a relation of its own."""
    for i in range(start, len(row)):
        if row[i].kind == "break" or is_loose(row[i]):
            return row[i].kind == "infix" and sym.LEVEL.get(row[i].name, sym.RELATION) > sym.COMMA
    return False


def trim(row: Row) -> Row:
    """Drop the sentence's punctuation from the end of a formula."""
    end = len(row)
    while end > 1 and row[end - 1] in _PUNCTUATION and row[end - 2] is not tok.COMMA:
        end -= 1
    while end > 1 and row[end - 1].node == _QUESTION_MARK and row[end - 2].kind != "infix":
        end -= 1
    return row[:end]
