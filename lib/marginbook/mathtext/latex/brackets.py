"""Pair brackets and bars, and settle the punctuation of a row, before any operator is read.

A matched pair becomes one token, ``("group", (opener, closer, row))``.
"""

from marginbook.mathtext.latex.symbols import COMMA, LEVEL, RELATION, SIGNS
from marginbook.mathtext.latex.tokens import Row, Token
from marginbook.mathtext.latex.tree import symbol

_MATCHES = {"(": ")]", "[": "])", "]": "]", "{": "}", "⟨": "⟩", "⌊": "⌋", "⌈": "⌉", "<": "⟩"}
_MATCHES |= {"|": "|", "‖": "‖"}
_EXPECTS_OPERAND = frozenset({"infix", "prefix", "big", "name", "text", "break", "tight"})
_PUNCTUATION = [("infix", name) for name in ("times", "list", "lines", "colon")]
_LT, _GT, _COMMA, _MID = ("infix", "lt"), ("infix", "gt"), ("infix", "list"), ("infix", "factorof")
_DOTS = ("atom", symbol("ldots"))
_CONTINUED = (_COMMA, ("infix", "plus"))
_BRACKETS = frozenset({"open", "close"})


def prepare(row: Row) -> Row:
    """The row with its brackets paired, its line breaks settled and (mod n) opened up."""
    kinds = {token[0] for token in row}
    if "open" in kinds or "close" in kinds or _GT in row:
        row = pair_brackets(row)
        kinds = {token[0] for token in row}
    if "bar" not in kinds and row and row[0] == _MID:  # \mid x \mid
        row, kinds = [("bar", "|") if token == _MID else token for token in row], kinds | {"bar"}
    if "bar" in kinds:
        row = pair_bars(row)
    if "break" in kinds:
        row = settle_breaks(row)
    if "group" in kinds:
        row = [part for token in row for part in (token[1][2] if _is_modulus(token) else (token,))]
    return mend_lists(row) if _COMMA in row or _DOTS in row else row


def _is_modulus(token: Token) -> bool:
    return token[0] == "group" and token[1][0] == "(" and token[1][2][:1] == [("infix", "modulo")]


def mend_lists(row: Row) -> Row:
    """Supply the comma that ``a, … b`` leaves out, and drop the spare one of ``a, and b``."""
    out: Row = []
    for i, token in enumerate(row):
        before: Token = out[-1] if out else ("infix", "")
        after = row[i + 1] if i + 1 < len(row) else ("infix", "")
        if token == _DOTS and before in _CONTINUED and after[0] in ("atom", "group", "layout"):
            out += [token, before]
        elif token == _DOTS and after in _CONTINUED and before[0] not in ("infix", "text"):
            out += [after, token]
        elif token == _DOTS and before[0] == "atom" and "." in before[1].label:
            continue  # 3.14… is one number
        elif token != _COMMA or after[1] not in ("and", "or", "implies", "iff", "modulo"):
            out.append(token)
    return out


def pair_brackets(row: Row) -> Row:
    """Nest the row by its brackets. One that has no partner leaves an error token."""
    stack: list[tuple[str, Row]] = []
    out: Row = []
    opener = ""
    angles = _LT in row and _GT in row
    for i, token in enumerate(row):
        kind, value = token
        if angles and token == _LT and _wants_operand(out):
            kind, value = "open", "<"
        elif opener == "<" and token == _GT:
            kind, value = "close", "⟩"
        elif kind not in _BRACKETS:
            out.append(token)
            continue
        if kind == "close" and value in _MATCHES.get(opener, ""):
            closer = value
        elif value == "[" and opener in ("[", "]") and _ends_interval(out, row[i + 1 : i + 2]):
            closer = ")"
        elif kind == "open" or value == "]" and _wants_operand(out):  # as in ]0, 1[
            stack.append((opener, out))
            opener, out = value, []
            continue
        else:
            out.append(("bar", value) if value in "|‖" else ("error", "unbalanced"))
            continue
        group = ("group", ({"]": "(", "<": "⟨"}.get(opener, opener), closer, out))
        opener, out = stack.pop()
        out.append(group)
    tail: list[Row] = []
    while stack:
        if opener == "{" and out and (out[0][0] == "table" or ("break", "") in out):
            out = [("group", ("{", "", out))]  # the lone brace of a system of equations
        else:
            out = [("bar", opener) if opener in "|‖" else ("error", "unbalanced"), *out]
        tail.append(out)
        opener, out = stack.pop()
    return out + [token for part in reversed(tail) for token in part]


def _wants_operand(row: Row) -> bool:
    return not row or row[-1][0] in _EXPECTS_OPERAND


def _ends_interval(inside: Row, following: Row) -> bool:
    ends = not following or following[0][0] in ("infix", "close", "text", "break")
    return ends and len(inside) < 30 and _COMMA in inside and not _wants_operand(inside)


def pair_bars(row: Row) -> Row:
    """Decide for each bar whether it opens, closes, restricts or divides."""
    places = [i for i, token in enumerate(row) if token[0] == "bar"]
    later = {place: places[n + 1 : n + 4] for n, place in enumerate(places)}
    stack: list[tuple[str, Row]] = []
    out: Row = []
    for i, token in enumerate(row):
        if i not in later:
            out.append(token)
            continue
        bar, operand_due = token[1], _wants_operand(out)
        placeholder = len(out) == 1 and out[0][0] == "infix"  # as in |·|
        if stack and stack[-1][0] == bar and (placeholder or not operand_due):
            inside, out = out, stack.pop()[1]
            if len(inside) == 1 and inside[0][0] == "group" and inside[0][1][0] == bar == "|":
                bar, inside = "‖", inside[0][1][2]
            out.append(("group", (bar, bar, inside)))
        elif row[i + 1 : i + 2] and row[i + 1][0] in ("sub", "sup") and out:
            out.append(("postfix", "restrict"))
        elif later[i] and (operand_due or _opens(row, i, later[i])):
            stack.append((bar, out))
            out = []
        elif out and out[-1] == _MID and row[i - 1][0] == "bar":
            out[-1] = ("infix", "parallel")
        else:
            out.append(_MID if bar == "|" else ("infix", "parallel"))
    unclosed = [token for _, part in stack for token in (*part, ("error", "unbalanced"))]
    return unclosed + out


def _opens(row: Row, place: int, later: list[int]) -> bool:
    """Whether a bar that follows an operand starts a factor, as in 2|x|, and not as in a|b, c|d."""
    inside = row[place + 1 : later[0]]
    if not inside:
        return len(later) == 3
    loose = any(kind == "text" or is_loose((kind, value)) for kind, value in inside)
    return not loose and not _wants_operand(inside)


def is_loose(token: Token) -> bool:
    """Whether the token is a relation, or an operator that binds more loosely still."""
    return token[0] == "infix" and LEVEL.get(token[1], RELATION) <= RELATION


def settle_breaks(row: Row) -> Row:
    """A new line or a wide space separates two statements, unless an operator joins them."""
    out: Row = []
    for i, token in enumerate(row):
        if token[0] != "break":
            out.append(token)
            continue
        if not out or i + 1 == len(row) or row[i + 1][0] == "break":
            continue
        (kind, value), last = row[i + 1], out[-1]
        if kind == "infix" and last == row[i + 1] and value != "minus":
            out.pop()  # the operator is repeated on the new line
        elif last in _PUNCTUATION[:2] and not token[1] and kind != "infix":
            out[-1] = ("infix", "lines")
        elif kind == "infix" and (value not in SIGNS or not _is_statement(row, i + 1)):
            if last in _PUNCTUATION[:2] and value not in SIGNS:
                out.pop()
        elif not _wants_operand(out) and (not token[1] or kind not in ("text", "word", "tight")):
            out.append(("infix", "lines"))
    return out


def _is_statement(row: Row, start: int) -> bool:
    """Whether the line that starts here has a relation of its own."""
    for i in range(start, len(row)):
        if row[i][0] == "break" or is_loose(row[i]):
            return row[i][0] == "infix" and LEVEL.get(row[i][1], RELATION) > COMMA
    return False


def trim(row: Row) -> Row:
    """Drop the punctuation of the sentence around a formula."""
    end = len(row)
    while end > 1 and row[end - 1] in _PUNCTUATION and row[end - 2] != _COMMA:
        end -= 1
    while end > 1 and row[end - 1][1] == symbol("unknown") and row[end - 2][0] != "infix":
        end -= 1
    return row[:end]
