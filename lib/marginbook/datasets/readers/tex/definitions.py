r"""What a macro is, and how ``\def``, ``\newcommand`` and their like define one."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from marginbook.datasets.readers.tex.tokens import Tokens, tokenize

DEFINES = (
    r"\\(?:[gex]?def|(?:new|renew|provide)(?:robustcmd|command)|(?:re)?newenvironment"
    r"|DeclareRobustCommand|(?:New|Renew|Provide|Declare)(?:Expandable)?Document"
    r"(?:Command|Environment))"
)
_XPARSE = re.compile(r"([mosg])|O\{((?:[^{}]|\{[^{}]*\})*)\}|d(.)(.)|[\s+!]|(.)")
_NO_VALUE = ["-NoValue-"]
#: LaTeX's internal commands, and those of TeX's that compute or typeset.
_INTERNAL = re.compile(
    r"\\(?:(?!ar@|xymatrix@)\w*@[\w@]*(?<!\\@)|setbox|advance|futurelet|catcode|loop|write"
    r"|after(?:assignment|group)|mathpalette|(?:h|oo)align)"
)


class Original(str):
    r"""A command as it was when ``\let`` copied it, whatever it has been defined as since."""


class Parameter(NamedTuple):
    """How one argument is marked.

    With an `opener` it is optional, and a star has no `closer`. With only a `closer` it runs up to
    that mark. With neither it is a group in braces, or a single token.
    """

    opener: str = ""
    closer: str = ""
    default: list[str] = []

    def read(self, tokens: Tokens) -> list[str]:
        """Take this argument."""
        if self.opener and self.closer:
            given = tokens.optional(self.opener, self.closer)
            return self.default if given is None else given
        if self.opener:
            return ["true" if tokens.take(self.opener) else "false"]
        if self.closer:
            return [] if tokens.find(self.closer, 1000) is None else tokens.until(self.closer)
        return tokens.argument()


class Macro(NamedTuple):
    """A replacement text and its parameters. A string among those is a mark to pass over."""

    body: list[str]
    parameters: tuple[Parameter | str, ...] = ()
    needs: frozenset[str] = frozenset()  # the internal commands in its body

    @classmethod
    def of(cls, body: list[str], parameters: Iterable[Parameter | str] = ()) -> "Macro":
        """The macro with this body."""
        return cls(body, tuple(parameters), frozenset(filter(_INTERNAL.fullmatch, set(body))))

    def call(self, tokens: Tokens) -> list[str]:
        """Take the macro's arguments, and give its body with them filled in."""
        values = dict[str, list[str]]()
        for parameter in self.parameters:
            if isinstance(parameter, str):
                tokens.take(parameter)
            else:
                values[f"#{len(values) + 1}"] = parameter.read(tokens)
        filled = list[str]()
        for token in self.body:
            if token[0] != "#":
                filled.append(token)
            elif len(filled) <= tokens.allowance:  # past that, pushing them raises
                filled += values.get(token, [token.replace("##", "#")])
        return filled


def read_definition(command: str, tokens: Tokens) -> dict[str, Macro]:
    """Take the definition that follows one of `DEFINES`. Gives none if its form is beyond us."""
    tokens.take("*")
    name = tokens.name()
    if command.endswith("def"):
        parameters, body = _tex_parameters(tokens.until("{")), tokens.until("}")
        if command[1] in "ex" and name in body:  # it means its old self, which we do not expand
            return {}
    elif "Document" in command:
        parameters, body = _xparse_parameters(tokens.name()), tokens.argument()
    else:
        count, default = "".join(tokens.optional() or []).strip(), tokens.optional()
        parameters = [Parameter()] * (int(count) if count.isdecimal() else 0)
        body = tokens.argument()
        if default is not None:
            parameters[:1] = [Parameter("[", "]", default)]
    if parameters is None:
        return {}
    macro = Macro.of(body, parameters)
    if command.lower().endswith("environment"):
        return {rf"\begin{{{name}}}": macro, rf"\end{{{name}}}": Macro.of(tokens.argument())}
    return {name: macro}


def _tex_parameters(text: list[str]) -> list[Parameter | str] | None:
    r"""The parameters of a ``\def``, such as ``(#1,#2)``. None if a word delimits one."""
    parameters = list[Parameter | str]()
    for token in filter(None, map(str.strip, text)):
        if token[0] == "#":
            parameters.append(Parameter())
        elif token[0] != "\\" and any(map(str.isalpha, token)):
            return None
        elif parameters[-1:] == [Parameter()]:
            parameters[-1] = Parameter(closer=token)
        else:
            parameters += [token] if token[0] == "\\" else token.replace(" ", "")
    return parameters


def _xparse_parameters(letters: str) -> list[Parameter | str] | None:
    r"""The parameters of a ``\NewDocumentCommand``, such as ``s O{x} m``. None for rare kinds."""
    plain = {
        "m": Parameter(),
        "s": Parameter("*"),
        "o": Parameter("[", "]", _NO_VALUE),
        "g": Parameter("{", "}", _NO_VALUE),
    }
    parameters = list[Parameter | str]()
    for kind in _XPARSE.finditer(letters):
        if kind[5]:
            return None
        if kind[1]:
            parameters.append(plain[kind[1]])
        elif kind[2] is not None:
            parameters.append(Parameter("[", "]", tokenize(kind[2])))
        elif kind[3]:
            parameters.append(Parameter(kind[3], kind[4], _NO_VALUE))
    return parameters
