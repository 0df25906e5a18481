"""Expand a TeX source: its macros and groups, and the files that it takes in."""

import contextlib
import os
import re
from collections import deque
from collections.abc import Callable, Collection, Iterator
from functools import cache, lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeAlias

from marginbook.datasets.readers.tex import conditionals
from marginbook.datasets.readers.tex.definitions import DEFINES, Macro, Original, read_definition
from marginbook.datasets.readers.tex.tokens import Tokens, tokenize

#: Gives the path and the text of the first of these files that can be read, or None. The string
#: is the name to warn of if there is none, and is empty for a package that TeX may have itself.
Finder: TypeAlias = Callable[[list[Path], str], tuple[Path, str] | None]
#: The token that marks where one file gives way to another.
OTHER_FILE = r"\other file"
DISPLAYS = (
    r"(?:equation|(?:fl|x*)align(?:at)?|gather|multline|(?:IEEE)?eqnarray|(?:sub)?numcases"
    r"|(?:display|d)?math|mathdisplay|tikzcd|xy)\*?"
)
_UNREAD = (
    r"(?:tikz|pgf|ps)?picture\*?|circuitikz|forest|overpic|asy|thebibliography|bib(?:list|div)"
)
#: Commands whose redefinitions are ignored, since those change only how they look.
_FIXED = re.compile(
    r"\\(?:begin|end|item|(?:make)?title|author|(?:sub)*(?:section|paragraph)|chapter|caption"
    r"|footnote|cite|(?:eq)?ref|label|input|include(?:graphics)?|par|[][()\\]"
    rf"|(?:begin|end)\{{(?:{DISPLAYS}|{_UNREAD}|document|abstract|figure|table)\}})"
)


class Expander(Tokens):
    """Iterating over it gives the tokens of a source, expanded.

    It starts with the given `macros`. One is left as it is if it is `banned`, or if it needs an
    internal command that we lack.
    """

    def __init__(
        self, path: Path, find_file: Finder, macros: dict[str, Any], banned: Collection[str] = ()
    ) -> None:
        super().__init__()
        self.find_file, self.given, self.banned = find_file, macros, banned
        self.macros: dict[str, Macro | None] = dict(macros)
        self.groups = list[dict[str, Macro | None]]()  # for each, the meanings that it hides
        self.files = [(path, path.parent)]  # each open file, and where its inputs are looked up
        self.suspended = list[list[str]]()  # the rest of each file that is taking in another
        self.seen = {path}
        self.recent = deque[str](maxlen=200)  # the macros last expanded
        self.copies = set[str]()  # those that \let has made
        self.in_formula = False

    def __iter__(self) -> Iterator[str]:
        while self.stack or self.suspended:
            if not self.stack:
                self.stack, self.files = self.suspended.pop(), self.files[:-1]
                yield OTHER_FILE
            elif (token := self.stack.pop())[0] not in "\\{}":
                yield token
            elif kept := self.step(token):
                yield kept

    def step(self, token: str) -> str | None:
        """Carry out a brace or a command, and give back what is left of it for the text."""
        macro, (opens, closes, action) = self.macros.get(token), _kind(token)
        if opens:
            self.groups.append({})
        elif closes and self.groups:
            self.macros.update(self.groups.pop())
        if not (macro or action):
            return token
        self.command = token
        if macro and type(token) is str and token not in self.banned and self.can_expand(macro):
            self.recent.append(token)
            self.push(macro.call(self))
            return None
        return action(self, token) if action else token

    def can_expand(self, macro: Macro) -> bool:
        """Whether we have every internal command that a macro needs, and that those need."""
        waiting, met = list(macro.needs), macro.needs
        while waiting:
            if needed := self.macros.get(name := waiting.pop()):
                waiting, met = [*waiting, *needed.needs - met], met | needed.needs
            elif not _kind(name)[2]:
                return False
        return True

    def expanded(self, tokens: list[str]) -> str:
        """The text that these tokens expand to. Their definitions take effect."""
        outer, self.stack, self.suspended = (self.stack, self.suspended, self.files), [], []
        try:
            self.push(tokens)
            return "".join(self)
        finally:
            self.stack, self.suspended, self.files = outer

    def spelled(self, tokens: list[str]) -> str:
        """The name that these tokens expand to. A blank after a command only ends the command."""
        pairs = pairwise(["{", *tokens])
        return self.expanded([b for a, b in pairs if not (a[0] == "\\" and b.isspace())]).strip()

    def skip_environment(self, name: str) -> str:
        """Take the text up to the environment's end, or up to a macro that ends it."""
        closer = rf"\end{{{name}}}"
        for place in reversed(range(len(self.stack))):
            macro = self.macros.get(token := self.stack[place])
            if token == closer or macro and closer in macro.body:
                text, self.stack[place:] = "".join(self.stack[:place:-1]), [token]
                return text
        raise ValueError(f"no {closer} closes {self.command}")

    def _remember(self, name: str, macro: Macro, everywhere: bool = False) -> None:
        """Give a command a meaning, until the end of the group or for good."""
        if _FIXED.fullmatch(name) or macro.needs and name in self.given:
            return
        if everywhere:
            for hidden in self.groups:
                hidden.pop(name, None)
        elif self.groups:
            self.groups[-1].setdefault(name, self.macros.get(name))
        self.macros[name] = macro

    def _define(self, command: str) -> None:
        r"""Carry out ``\def``, ``\newcommand``, ``\let`` or the like."""
        everywhere = command in (r"\gdef", r"\xdef", r"\global")
        if command == r"\global":
            if not re.fullmatch(r"\\(?:e?def|let)", self.peek()):
                return
            command = self.single()
        if command == r"\let":
            name, _, old = self.name(), self.take("="), self.peek() and self.single()
            self.copies.add(name)
            found = {name: self.macros.get(old) or Macro.of([Original(old or " ")])}
        elif command == r"\newif":
            name = self.name()
            found = {
                rf"\{name[3:]}{value}": Macro([r"\global", r"\let", name, rf"\if{value}"])
                for value in ("true", "false")
            } | {name: Macro([r"\iffalse"])}
        else:
            found = read_definition(command, self)
        for name, macro in found.items():
            if not (command.lower().startswith(r"\provide") and self.macros.get(name)):
                self._remember(name, macro, everywhere)
            for mark in (getattr(each, "closer", "") for each in macro.parameters):
                if "@" in mark:  # it only ends an argument, and needs no meaning
                    self.macros.setdefault(mark, Macro([Original(r"\relax")]))

    def _compose(self, command: str) -> None:
        r"""Put a command together: ``\csname bb\endcsname``, or ``\begin {name}``."""
        if command != r"\csname":
            self.push([f"{command}{{{self.spelled(self.argument())}}}"])
        elif self.find(r"\endcsname", 100) is not None:
            self.push(["\\" + (self.spelled(self.until(r"\endcsname")) or "relax")])

    def _expand_after(self, command: str) -> None:
        """Expand the token after the next, once."""
        first, second = (self.peek() and self.single() or " " for _ in range(2))
        kept = self.step(second) if second[0] == "\\" else second
        self.push([first, Original(kept)] if kept else [first])

    def _skip(self, command: str) -> None:
        """Pass over a picture or a bibliography."""
        self.skip_environment(self.name() if command == r"\@skip" else command[7:-1])

    def _open(self, names: list[str], warn_of: str) -> tuple[Path, str] | None:
        """The path and text of the first file with one of these names, unless it has been read."""
        places = [*(place for _, place in reversed(self.files)), self.files[-1][0].parent]
        paths = [place / name for name in names for place in dict.fromkeys(places)]
        if not (found := self.find_file(paths, warn_of)) or found[0] in self.seen:
            return None
        self.seen.add(found[0])
        return found

    def _input(self, command: str) -> str | None:
        r"""Go on in another file: ``\input{name}``, ``\input name``, ``\import{folder}{name}``."""
        self.take("*")
        is_import = command.endswith(("import", "from"))
        folder = self.spelled(self.argument()) if is_import else ""
        words = self.argument() if self.peek() == "{" else [self.run_of(r'[\w./-]+|".*?"')]
        name = self.spelled([word for word in words if word]).strip('"')
        name = os.path.join(folder, name)
        if not name or not (found := self._open([f"{name}.tex", name], name)):
            return None
        (path, text), inherited = found, self.files[-1][1]
        self.files = [*self.files, (path, path.parent if is_import else inherited)]
        self.suspended.append(self.stack)
        self.stack = []
        self.insert(text + "\n")
        return OTHER_FILE

    def _load(self, command: str) -> str:
        """Take the definitions of the packages, or of the class, that are among the files."""
        options = "".join(self.optional() or [])
        for option in options.split(","):
            self.macros[rf"\option {option.strip()}"] = Macro([])  # for \DeclareOption
        suffix = ".cls" if command.lower().endswith("class") else ".sty"
        for name in map(str.strip, self.spelled(self.argument()).split(",")):
            # Its folder may hang on a test that we could not decide, so try without that too.
            names = [f"{name}{suffix}", f"{os.path.basename(name)}{suffix}"]
            if found := self._open(names, name if "/" in name else ""):
                self._define_from(*found)
            elif name == "subfiles" and (found := self._open([options, f"{options}.tex"], "")):
                self._define_from(found[0], found[1].partition(r"\begin{document}")[0])
        self.optional()  # the oldest date that will do
        return command

    def _define_from(self, path: Path, source: str) -> None:
        """Read a package for its definitions, as far as we can follow it."""
        files, depth = self.files, len(self.groups)
        self.files = [*files, (path, files[-1][1])]
        self.allow(source)
        with contextlib.suppress(ValueError):
            self.expanded(_package_tokens(source))
        self.files, self.groups = files, self.groups[:depth]


_package_tokens = lru_cache(maxsize=16)(tokenize)  # the articles of a folder share their packages
_ACTIONS: dict[str, Callable[[Expander, str], str | None]] = {
    rf"{DEFINES}|\\(?:let|newif|global)": Expander._define,
    r"\\(?:begin|end|csname)": Expander._compose,
    rf"\\{DISPLAYS}": lambda tokens, name: tokens.push([rf"\begin{{{name[1:]}}}"]),
    rf"\\end{DISPLAYS}": lambda tokens, name: tokens.push([rf"\end{{{name[4:]}}}"]),
    r"\\expandafter": Expander._expand_after,
    rf"\\begin\{{(?:{_UNREAD})\}}|\\@skip": Expander._skip,
    r"\\(?:input|include|subfile|(?:sub)?(?:import|inputfrom|includefrom))": Expander._input,
    r"\\(?:usepackage|RequirePackage|documentclass|LoadClass)": Expander._load,
    r"\\endinput": lambda tokens, command: tokens.stack.clear(),
    r"\\(?:relax|noexpand)": lambda tokens, command: None,
    r"\\label": lambda tokens, command: tokens.name()[:0],
    r"\\@code": lambda tokens, command: command,
    r"\\(?:ifstrequal|@ifnextchar)": conditionals.choose_argument,
    rf"{conditionals.TESTS}|\\(?:unless|else|or|fi)": conditionals.choose_branch,
}


@lru_cache(maxsize=4096)
def _kind(token: str) -> tuple[bool, bool, Callable[[Expander, str], str | None] | None]:
    """Whether a token opens a group, whether it closes one, and what carries it out."""
    opens = re.fullmatch(r"\{|\\b(?:egin)?group|\\begin\{(?!document)[^}]*\}", token)
    closes = re.fullmatch(r"\}|\\e(?:nd)?group|\\end\{(?!document)[^}]*\}", token)
    actions = (action for names, action in _ACTIONS.items() if re.fullmatch(names, token))
    return bool(opens), bool(closes), next(actions, None)


@cache
def prelude() -> dict[str, Any]:
    """The macros that every article starts with."""
    path = Path(__file__).with_name("prelude.tex")
    tokens = Expander(path, lambda paths, name: None, {})
    tokens.expanded(tokenize(path.read_text(encoding="utf-8")))
    return tokens.macros
