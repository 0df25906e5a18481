r"""Decide a conditional such as ``\ifx``, and drop the branch that it does not take.

A test that cannot be decided without running TeX is taken to hold.
"""

import operator
import re
from typing import Any

from marginbook.datasets.readers.tex.definitions import Original

TESTS = r"\\if(?!f$)[a-zA-Z@]*"
_UNDEFINED = re.compile(r"\\@?undefined", re.IGNORECASE)
_RELATIONS = {"<": operator.lt, "=": operator.eq, ">": operator.gt}


def choose_branch(tokens: Any, command: str) -> None:
    r"""Carry out a test, or the ``\else`` or ``\fi`` that ends the branch being read."""
    is_negated = command == r"\unless"
    command = tokens.name() if is_negated else command
    if command in (r"\else", r"\or"):
        _skip_to(tokens, [r"\fi"])
    elif command != r"\fi" and _holds(tokens, command) == is_negated:
        is_closed = _skip_to(tokens, [r"\else", r"\fi"])
        if not is_closed and command in (r"\iffalse", r"\if"):
            raise ValueError(rf"no \fi closes {command}")


def choose_argument(tokens: Any, command: str) -> None:
    r"""Carry out ``\ifstrequal{a}{b}{yes}{no}`` or ``\@ifnextchar a{yes}{no}``."""
    if command == r"\ifstrequal":
        one, other, yes, no = (tokens.argument() for _ in range(4))
        holds = tokens.expanded(one).strip() == tokens.expanded(other).strip()
    else:
        mark, yes, no = tokens.peek() and tokens.single(), tokens.argument(), tokens.argument()
        holds = ("{" if mark == r"\bgroup" else mark) in (tokens.peek(), tokens.peek()[:1])
    tokens.push(yes if holds else no)


def _holds(tokens: Any, test: str) -> bool:
    """Take the operands of a test, and decide it."""
    if test == r"\if":
        return _character(tokens, True) == _character(tokens, False)
    if test == r"\ifx":
        one, other = (tokens.peek() and tokens.single() for _ in range(2))
        if _UNDEFINED.match(one):
            one, other = other, one
        if one[:1] == "\\" and (_UNDEFINED.match(other) or other == r"\relax"):
            return not tokens.macros.get(one) or _meaning(tokens, one) == other
        return _meaning(tokens, one) == _meaning(tokens, other)
    if test == r"\ifdefined":
        return bool(tokens.macros.get(tokens.name()))
    if test in (r"\ifnum", r"\ifdim", r"\ifodd", r"\ifcase"):
        left, relation = _number(tokens), tokens.peek()[:1]
        if relation in _RELATIONS and tokens.take(relation):
            right = _number(tokens)
            return left is None or right is None or _RELATIONS[relation](left, right)
    return tokens.in_formula if test == r"\ifmmode" else test != r"\iffalse"


def _character(tokens: Any, after_command: bool) -> str:
    """Take the next token that does not expand. A blank after a command is none."""
    while (tokens.peek() if after_command else "".join(tokens.stack[-1:]))[:1] == "\\":
        if not tokens.macros.get(tokens.stack[-1]) or isinstance(tokens.stack[-1], Original):
            break
        if kept := tokens.step(tokens.stack.pop()):
            return kept
    return tokens.single()


def _meaning(tokens: Any, token: str) -> Any:
    r"""A macro's definition, or the token that a command was ``\let`` to, or the token itself."""
    macro = tokens.macros.get(token)
    return macro.body[0] if macro and [*map(type, macro.body)] == [Original] else macro or token


def _number(tokens: Any) -> int | None:
    """Take a number, a length or a register. Gives its value if that is a plain whole number."""
    tokens.peek()
    text = tokens.run_of(r"[-+.\d]+(?:pt|[cme]m|ex|in)?")
    if tokens.stack[-1:] == [r"\value"]:
        text += tokens.single() + tokens.name()
    elif not text or tokens.stack and re.match(r"\\.*(?:width|height|@)$", tokens.stack[-1]):
        text += tokens.expanded([tokens.single()])
    return int(text) if re.fullmatch(r"-?\d{1,10}", text) else None


def _skip_to(tokens: Any, ends: list[str]) -> bool:
    """Drop a branch, up to the first of `ends` that is its own. Says whether there is one."""
    depth, stack = 0, tokens.stack
    for place in reversed(range(len(stack))):
        if not depth and stack[place] in ends:
            del stack[place:]
            return True
        depth += _opens(tokens, place) - (stack[place] == r"\fi")
    tokens.spend(len(stack))
    return False


def _opens(tokens: Any, place: int) -> bool:
    r"""Whether the token here needs a ``\fi``, as ``\ifthenelse{...}`` and its like do not."""
    token = tokens.stack[place]
    if not token.startswith(r"\if") or not re.fullmatch(TESTS, token):
        return False
    if macro := tokens.macros.get(token):
        return macro.body in ([r"\iftrue"], [r"\iffalse"])
    takes_arguments = tokens.stack[place - 1] == "{" and token not in (r"\iffalse", r"\ifmmode")
    return not takes_arguments and tokens.stack[place + 1 : place + 2] != [r"\newif"]
