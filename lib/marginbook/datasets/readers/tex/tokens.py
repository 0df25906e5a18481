"""A TeX source as a stack of tokens, and the ways of taking an argument from it."""

import re

_VERBATIM = ["[vV]erbatim", "alltt", "lstlisting", "minted", "comment", "filecontents"]
_BETWEEN_MARKS = "|".join(rf"\{mark}.{{0,500}}?\{mark}" for mark in "|!+=/\"'@;:?.,~$#%_^-")
_FORMS = [
    r"[^][<>\\%#{}$&~`'\s][^][<>\\%#{}$&~`'\n]*+|\s++|[][<>{}$&~]",  # plain text, a blank or a mark
    r"%.*(?:\n[ \t]*+(?!\n))?",  # a comment
    r"\\(?:url|href|path(?=\{[^}\n]*%))\{[^{}\n]*\}",  # an address, in which % starts no comment
    r"\\(?:[vV]erb\*?|lstinline(?:\[[^]\n]{0,99}\])?|mintinline(?:\[[^]\n]{0,99}\])?\{\w+\})"
    rf"(?!.?#\d)(?:\{{[^{{}}#\n]*\}}|{_BETWEEN_MARKS})",  # code in a line
    *(  # a block of code, unless a definition only opens it
        rf"\\begin\{{{name}\*?\}}(?!\}})(?s:.*?)(?:\\end\{{{name}\*?\}}|\Z)" for name in _VERBATIM
    ),
    # Three kinds of spacing.
    r"\\[a-z]*(?:skip|kern|indent|sep|box to) ?=? ?-?[\d.]+ ?(?:[sp][pt]|[cme]m|ex|in)\b",
    r"\\[hv]rule(?:\s*(?:height|depth|width)\s*-?[\d.]* ?(?:[a-z]{2}|\\[a-z@]+))+",
    r"\\\\\*?\[-?[\d.]+ ?[a-z]{2}\]",
    r"\\(?:begin|end)\{[a-zA-Z*]+\}|\\[a-zA-Z@]+|\\(?s:.)",  # a command
    r"#+\d|``|''|.",  # a parameter, or a quotation mark
]
_TOKEN = re.compile("|".join(_FORMS))
_GROWTH = 5  # macros may produce a million characters, plus this many for each in the source


class Runaway(ValueError):
    """Macros have produced more text than the source can account for."""


def tokenize(source: str) -> list[str]:
    """The tokens of a source, without its comments. A run of plain text is one token."""
    return [token for token in _TOKEN.findall(source) if token[0] != "%"]


class Tokens:
    """The tokens that are still to be read, with the next one on top. Nothing here expands them."""

    def __init__(self) -> None:
        self.stack, self.allowance = list[str](), 1_000_000
        self.command = ""  # whose arguments are being read

    def allow(self, source: str) -> None:
        """Raise the allowance by what a source's macros may fairly produce."""
        self.allowance += _GROWTH * len(source)

    def insert(self, source: str) -> None:
        """Put a source's tokens next in line."""
        self.allow(source)
        self.stack += reversed(tokenize(source))

    def spend(self, characters: int) -> None:
        """Count some work against the allowance, and raise once that is used up."""
        self.allowance -= characters
        if self.allowance < 0:
            raise Runaway

    def push(self, tokens: list[str]) -> None:
        """Put tokens next in line, and count them against the allowance."""
        self.spend(len("".join(tokens)) + 1)
        self.stack += reversed(tokens)

    def peek(self) -> str:
        """The next token, after dropping the blanks before it."""
        while self.stack and self.stack[-1].isspace():
            self.stack.pop()
        return self.stack[-1] if self.stack else ""

    def single(self) -> str:
        """Take one command or one character."""
        token = self.stack.pop() if self.stack else " "
        if token[1:] and token[0] not in "\\#" and not token.isspace():
            self.stack += _split(token[1:])
            return token[0]
        return token

    def take(self, mark: str) -> bool:
        """Whether `mark` comes next, perhaps after blanks. If so, it is removed."""
        place = len(self.stack) - 1
        while place > 0 and self.stack[place].isspace() and self.stack[place].count("\n") < 2:
            place -= 1
        if found := place >= 0 and mark in (self.stack[place], self.stack[place][0]):
            del self.stack[place + 1 :]
            self.single()
        return found

    def find(self, closer: str, within: int | None = None) -> int | None:
        """The place in the stack of the next `closer` outside braces, if this group has one."""
        depth, top = 0, len(self.stack) - 1
        for place in range(top, max(top - within, -1) if within else -1, -1):
            token = self.stack[place]
            if not depth and closer in token:
                if token == closer:
                    return place
                if token[0] != "\\":  # it is in a run of plain text
                    before, _, after = token.partition(closer)
                    self.stack[place : place + 1] = [*_split(after), closer, *_split(before)]
                    return place + len(_split(after))
            if token in "{}" and (depth := depth + (1 if token == "{" else -1)) < 0:
                break
        return None

    def until(self, closer: str) -> list[str]:
        """Take the tokens before a closer, and the closer."""
        if (place := self.find(closer)) is None:
            start = "".join(self.stack[:-40:-1])[:40]
            raise ValueError(f"no {closer} closes {self.command} at {start!r}")
        tokens, self.stack[place:] = self.stack[:place:-1], []
        return tokens

    def optional(self, opener: str = "[", closer: str = "]") -> list[str] | None:
        """Take an optional argument, if one comes next. A bracket that stays open is none."""
        if not self.take(opener):
            return None
        if self.find(closer, within=1000) is None:
            self.stack.append(opener)
            return None
        return self.until(closer)

    def argument(self) -> list[str]:
        """Take a mandatory argument: a group in braces, or a single token."""
        if self.peek() in ("", "}"):
            return []
        return self.until("}") if (token := self.single()) == "{" else [token]

    def name(self) -> str:
        """Take a mandatory argument, as text."""
        return "".join(self.argument()).strip()

    def run_of(self, pattern: str) -> str:
        """Take the text that a pattern matches at the start of the next token."""
        if not (found := re.match(pattern, self.stack[-1] if self.stack else "")):
            return ""
        self.stack += _split(self.stack.pop()[found.end() :])
        return found[0]


def _split(text: str) -> list[str]:
    """What is left of a run of plain text, for the stack: its words, and a blank before them."""
    return [token for token in (text.lstrip(), " " * text[:1].isspace()) if token]
