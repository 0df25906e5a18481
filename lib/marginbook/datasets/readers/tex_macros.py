"""The tokens of a TeX source, with its macros, conditionals and inputs carried out."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

_TOKEN = re.compile(
    r"""%.*(?:\n[ \t]*+(?!\n))? | \\(?:url|href)\{[^{}\n]*\} | \\verb\*?([^a-zA-Z\s]).*?(?:\1|$)
    | \\begin\{([vV]erbatim\*?|lstlisting|minted|comment|filecontents\*?)\}
      (?s:.*?)(?:\\end\{\2\}|\Z)
    | \\[a-z]*(?:skip|kern|indent|sep)\ ?=?\ ?-?[\d.]+\ ?(?:pt|[cme]m|ex|in)\b  # lengths
    | \\\\\*?\[-?[\d.]+\ ?[a-z]{2}\]
    | \\(?:begin|end)\{[a-zA-Z*]+\} | \\if0 | \\[a-zA-Z@]+ | \\(?s:.)
    | \#[\d#] | [a-zA-Z]+ | \s+ | `` | '' | .""",
    re.VERBOSE | re.MULTILINE,
)
_DEFINES = re.compile(
    r"\\(?:[gex]?def|(?:new|renew|provide)command|(?:re)?newenvironment"
    r"|Declare(?:RobustCommand|MathOperator|PairedDelimiter))"
)
#: Commands whose redefinitions are ignored, since those change only how they look.
_FIXED = re.compile(r"\\(?:begin|end|item|label|title|(?:sub)*section|cite|(?:eq)?ref|[][()])")
_CONDITIONAL = re.compile(r"\\if(?!f$|thenelse|toggle|bool|str|def$|empty$|blank$).*")
_GROWTH = 5  # expansion may produce a million characters, plus this many for each in the source


class _Macro(NamedTuple):
    """A definition: its replacement tokens, and how many arguments it takes."""

    body: list[str]
    arguments: int = 0
    default: list[str] | None = None  # of the first argument, if that is optional


class _Original(str):
    r"""A command as it was when ``\let`` copied it, whatever it has been defined as since."""


class Tokens:
    """A stack of TeX tokens. Iterating expands macros; the methods take tokens unexpanded."""

    def __init__(self, source: str, read_input: Callable[[str], str]) -> None:
        self.read_input, self.command = read_input, ""
        self.stack, self.macros, self.allowance = list[str](), dict[str, _Macro](), 1_000_000
        self.insert(source)

    def __iter__(self) -> Iterator[str]:
        while self.stack:
            token = self.stack.pop()
            if token[0] != "\\":
                yield token
                continue
            self.command = token
            if token in (r"\begin", r"\end"):  # with a blank or a parameter in what follows
                token += f"{{{self.name()}}}"
            if token in self.macros and not isinstance(token, _Original):
                self.expand(self.macros[token])
            elif _DEFINES.fullmatch(token):
                self.define(token)
            elif token == r"\let":
                name, old = self.name(), self.name()
                old = self.name() if old == "=" else old
                self.remember(name, self.macros.get(old, _Macro([_Original(old or " ")])))
            elif token == r"\newif":
                name = self.name()
                self.macros[name] = _Macro([r"\iffalse"])
                for value in ("true", "false"):
                    self.macros[rf"\{name[3:]}{value}"] = _Macro([r"\let", name, rf"\if{value}"])
            elif token in (r"\iffalse", r"\if0", r"\else"):  # any other test is taken to hold
                self.skip_branch()
            elif token in (r"\input", r"\include", r"\subfile"):
                name = self.name() if self.peek() == "{" else self.file_name()
                self.insert(self.read_input(name.strip('"')) + "\n")
            elif token not in (r"\fi", r"\ifmmode", r"\iftrue", r"\xspace", r"\protect"):
                yield token

    def insert(self, source: str) -> None:
        """Tokenise a source, without its comments, and put it next in line."""
        self.allowance += _GROWTH * len(source)
        self.push([found[0] for found in _TOKEN.finditer(source) if found[0][0] != "%"])

    def push(self, tokens: list[str]) -> None:
        """Put tokens next in line. Raises once expansion has produced too much text."""
        self.allowance -= sum(map(len, tokens))
        if self.allowance < 0:
            raise ValueError(f"{self.command} expands to itself, or to far too much text")
        self.stack += reversed(tokens)

    def peek(self) -> str:
        """The next token, after dropping the blanks before it."""
        while self.stack and self.stack[-1].isspace():
            self.stack.pop()
        return self.stack[-1] if self.stack else ""

    def take(self, mark: str) -> bool:
        """Whether `mark` comes next, perhaps after a blank. If so, it is removed."""
        ahead = "".join(token[:2] for token in self.stack[:-3:-1]).lstrip(" \n")
        return ahead.startswith(mark) and self.peek() == mark and bool(self.stack.pop())

    def until(self, closer: str) -> list[str]:
        """The tokens up to a closer that is outside braces."""
        tokens, depth = list[str](), 0
        while self.stack:
            if (token := self.stack.pop()) == closer and depth <= 0:
                return tokens
            depth += (token == "{") - (token == "}")
            tokens.append(token)
        raise ValueError(f"no {closer} closes {self.command} at {''.join(tokens)[:40]!r}")

    def optional(self) -> list[str] | None:
        """Take an optional argument in square brackets, if one comes next."""
        return self.until("]") if self.take("[") else None

    def argument(self) -> list[str]:
        """Take a mandatory argument: a group in braces, or a single token."""
        if self.peek() in ("", "}"):
            return []
        token = self.stack.pop()
        if token.isalpha() and token[1:]:  # a bare argument is one letter
            self.push([token[1:]])
            return [token[0]]
        return self.until("}") if token == "{" else [token]

    def name(self) -> str:
        """Take an argument, as text."""
        return "".join(self.argument()).strip()

    def file_name(self) -> str:
        r"""Take a file name that has no braces, as in ``\input chapter1``."""
        tokens = []
        while self.stack and re.fullmatch(r"[\w./-]+", self.stack[-1]):
            tokens.append(self.stack.pop())
        return "".join(tokens)

    def skip_branch(self) -> None:
        r"""Drop a conditional's branch, up to its own ``\else`` or ``\fi``."""
        depth, last = 0, ""
        while self.stack:
            token = self.stack.pop()
            if not depth and token in (r"\else", r"\fi"):
                return
            depth += bool(last != r"\newif" and _CONDITIONAL.fullmatch(token)) - (token == r"\fi")
            last = token
        raise ValueError(rf"no \fi closes {self.command}")

    def skip_environment(self, name: str) -> None:
        """Drop tokens up to the environment's end, or up to a macro that ends it."""
        closer = rf"\end{{{name}}}"
        while self.stack:
            token = self.stack.pop()
            if token == closer or token in self.macros and closer in self.macros[token].body[-5:]:
                return
        raise ValueError(f"no {closer} closes {self.command}")

    def define(self, command: str) -> None:
        r"""Take the definition that follows ``\def``, ``\newcommand`` or the like, and store it."""
        self.take("*")
        name = self.name()
        if command.endswith("def"):
            parameters = "".join(self.until("{")).strip()
            macro = _Macro(self.until("}"), parameters.count("#"))
            if re.fullmatch(r"(?:#\d)*", parameters) and command[1] not in "ex":
                self.remember(name, macro)
            return
        count, default, body = "".join(self.optional() or []), self.optional(), self.argument()
        macro = _Macro(body, int(count) if re.fullmatch(r"\s*\d\s*", count) else 0, default)
        if command.endswith("Operator"):
            letters = [token for token in body if token not in (r"\,", r"\rm", " ")]
            macro = _Macro([r"\operatorname", "{", *letters, "}"])
        elif command.endswith("Delimiter"):
            macro = _Macro([r"\left", *body, "#2", r"\right", *self.argument()], 2, [])
        elif command.endswith("environment"):
            self.remember(rf"\end{{{name}}}", _Macro(self.argument()))
            name = rf"\begin{{{name}}}"
        if not (command == r"\providecommand" and name in self.macros):
            self.remember(name, macro)

    def remember(self, name: str, macro: _Macro) -> None:
        """Store a macro, unless it is in `_FIXED` or starts with internal (@) commands."""
        internal = any(token[0] == "\\" and "@" in token[:-1] for token in macro.body[:50])
        if not internal and not _FIXED.fullmatch(name):
            self.macros[name] = macro

    def expand(self, macro: _Macro) -> None:
        """Take a macro's arguments, and push its body with them filled in."""
        values = []
        if macro.default is not None:
            self.take("*")
            values.append(macro.default if (given := self.optional()) is None else given)
        values += [self.argument() for _ in range(macro.arguments - len(values))]
        known = {f"#{number}": value for number, value in enumerate(values, 1)}
        self.allowance -= len(macro.body)
        for token in reversed(macro.body):
            self.push(known.get(token, [token]))
