"""The parser's tokens, and the token for each piece of LaTeX. Synonyms give the same token."""

import re
import unicodedata
import warnings
from dataclasses import dataclass
from functools import cache
from typing import Any

from latex2mathml.symbols_parser import SYMBOLS

from marginbook.mathtext.latex import symbols as sym
from marginbook.mathtext.latex.tree import Node, symbol

Row = list["Token"]
_UNSET: Any = None


@dataclass(slots=True, eq=False)
class Token:
    r"""A unit of the parser's input. Its kind says which of the other fields are set.

    ============================  =========================  ==============================
    kind                          as in                      fields
    ============================  =========================  ==============================
    atom                          x, 2, ∞                    node
    infix, prefix, postfix        +, ∀, !                    name
    name, big, tight              sin, ∑, ∂                  name
    word, text                    \text{Fix}, \text{if so}   name (the words)
    prime                         x″                         name (one ′ for each prime)
    open, close, bar              (, ), \|, not yet paired   name (the character)
    break                         \\, \quad                  name ("" or "space")
    error                         an unpaired bracket        name (the cause)
    accent, environment           \hat, \begin{cases}        name; gone after layout
    sub, sup                      _{…}, ^{…}                 row
    group                         (…), or braces, as ""      opener, row, closer
    layout                        \frac, \sqrt, \hat         name, arguments
    table                         a matrix, cases            name, lines (of cells)
    parsed                        a group, already read      node
    ============================  =========================  ==============================

    Tokens compare by identity, which is several times as fast as by value. So make any token that
    may be compared with the constants below by calling `shared`, and never change a token.
    """

    kind: str
    name: str = ""
    node: Node = _UNSET
    row: Row = _UNSET
    opener: str = ""
    closer: str = ""
    arguments: list[Row] = _UNSET
    lines: list[list[Row]] = _UNSET


@cache
def shared(kind: str, name: str, /) -> Token:
    """Return the one token of this kind and name. It is kept for good, so pass no free text."""
    return Token(kind, name)


COMMA, COLON, LINES = shared("infix", "list"), shared("infix", "colon"), shared("infix", "lines")
PLUS, MINUS, TIMES = shared("infix", "plus"), shared("infix", "minus"), shared("infix", "times")
LT, GT, MID = shared("infix", "lt"), shared("infix", "gt"), shared("infix", "factorof")
SIGNS = frozenset(shared("infix", sign) for sign in sym.SIGNS)
NEW_LINE, WIDE_SPACE = shared("break", ""), shared("break", "space")
END, UNBALANCED = shared("end", ""), shared("error", "unbalanced")
DIFFERENTIAL, LETTER_D = shared("tight", "d"), Token("atom", node=Node("ci", "d"))
DOTS = Token("atom", node=symbol("ldots"))

BRACED = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\})*+\}"
TEXT = rf"\\(?:text(?:rm|bf|it|sf|tt|sc|up|normal)?|[mhf]box|emph)(?:\s*+{BRACED}|\s++[a-zA-Z])"
_DIGIT = r"\s*+(?:\d|\{\s*+\d\s*+\})"
#: The period of a repeating decimal: digits under a bar, or from one dot accent to the next.
PERIOD = rf"""\s*+\\(?:(?:overline|bar)\s*+(?:\d|\{{\s*+\d++\s*+\}})
    | dot{_DIGIT}(?:[\d\s]*+\\dot{_DIGIT})?)"""
FONT = rf"\\({'|'.join(sym.FONTS)})(?![a-zA-Z])\*?\s*+"
_SIZED = re.compile(r"\\(left|right|middle|[bB]igg?[lrm]?)(?![a-zA-Z])\s*(.+)", re.DOTALL)
_FUNCTION = re.compile(f"({'|'.join(sorted(sym.ELEMENTARY, key=lambda f: (-len(f), f)))})")
_WORDLIKE = re.compile(
    "(?=[A-Za-z]{4,30}$)(?=.*[lrstn])(?=.*[aeiou].*[aeiou]|.*[eou][lrstn])[A-Za-z][a-z]{3,}"
)
_ESCAPES = {"\a": "a", "\b": "b", "\f": "f", "\v": "v", "\t": "t", "\r": "r", "\n": "n"}
_EATEN = re.compile(r"[\a\b\f\v\t\r][a-zA-Z]+|\n(?:abla|eq|otin|mid)(?![a-zA-Z])")
_COMMANDS = sym.word_set(
    """arccos arcsin arctan arg bar begin bf big bigg binom bmod boldsymbol boxed frac frak right rm
    tag tan tanh text textbf textit textrm tfrac tilde vec"""
)


def restore_backslashes(latex: str) -> str:
    r"""Restore commands that became control characters, and warn: form feed + rac is ``\frac``.

    Python makes such characters of LaTeX that is typed in a string literal without ``r``.
    """

    def restore(match: re.Match[str]) -> str:
        control, command = match[0][0], "\\" + _ESCAPES[match[0][0]] + match[0][1:]
        if command not in SYMBOLS and command[1:] not in _COMMANDS:
            return match[0]
        warnings.warn(
            f"the formula has the control character \\{command[1]} (U+{ord(control):04X}) where "
            f'{command[:20]} was probably meant, and is read that way; write LaTeX as r"..."',
            stacklevel=4,
        )
        return command

    return latex if latex.isprintable() else _EATEN.sub(restore, latex)


def read(piece: str) -> tuple[Token, ...]:
    """Return the tokens that one piece of LaTeX stands for."""
    if piece in sym.IGNORED or piece[1:].isspace() or piece in (r"\eqalign", r"\substack"):
        return ()
    if re.match(r"\\(?:begin|end)\s*\{", piece):  # \begin{align}: any environment but a table
        return (Token("error", "diagram"),) if "{CD}" in piece else ()
    if piece in (r"\quad", r"\qquad"):
        return (WIDE_SPACE,)
    if re.match(r"\.?[0-9]|\.\s*\\", piece):  # 12, .5, .\overline3
        return (number(piece),)
    if piece.startswith("."):  # a full stop, or ...
        return (_symbol("…" if len(piece) > 1 else piece),)
    if piece.isascii() and piece.isalpha():  # xy, sin
        return _letters(piece)
    if sized := _SIZED.fullmatch(piece):  # \left(, \bigr|
        return _delimiter(*sized.groups())
    if re.fullmatch(TEXT, piece):  # \text{...}
        content = piece.partition("{")[2][:-1] if piece.endswith("}") else piece[-1]
        return _text(content, bold=piece.startswith(r"\textbf"))
    if font := re.match(FONT, piece):  # \mathbb{R}
        return _styled(sym.FONTS[font[1]], piece[font.end() :].strip("{} \t\r\n"))
    if negated := re.fullmatch(r"\\not(?![a-zA-Z])\s*(.+)", piece):  # \not\in
        token = _symbol(r"\mid" if negated[1] in ("|", r"\vert") else negated[1])
        if token.kind not in ("infix", "prefix"):
            return (Token("error", "symbol"),)
        return (shared(token.kind, "neq" if token.name == "eq" else "not" + token.name),)
    if len(piece) == 1 and unicodedata.category(piece) in ("Cf", "Cc"):  # invisible characters
        return ()
    return (_symbol(piece),)


def number(digits: str) -> Token:
    """Make the token of a number. A period is put in parentheses, so that 1/6 is 0.1(6)."""
    fixed, _, period = digits.partition("\\")
    period = re.sub(r"\D", "", period)
    return Token("atom", node=Node("cn", fixed.strip() + (period and f"({period})")))


def encodable(text: str) -> str:
    """Replace each lone surrogate, which can be neither hashed nor printed, by U+FFFD."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _variable(letter: str) -> Token:
    return LETTER_D if letter == "d" else Token("atom", node=Node("ci", letter))


def _constant(name: str) -> Token:
    return DOTS if name == "ldots" else Token("atom", node=symbol(name))


def _delimiter(size: str, piece: str) -> tuple[Token, ...]:
    r"""Read a sized delimiter. ``\left`` or ``\bigr`` says whether a bar opens or closes."""
    if piece == ".":
        return ()
    token = _symbol({"<": "⟨", ">": "⟩"}.get(piece, piece))
    if token.kind == "bar" and (size == "left" or size.endswith("l")):
        return (shared("open", token.name),)
    if token.kind == "bar" and (size == "right" or size.endswith("r")):
        return (shared("close", token.name),)
    return (token,)


def _symbol(piece: str) -> Token:
    """Return the token of one character or command."""
    name = piece.removeprefix("\\")
    if name.isascii() and len(name) > 1 and (token := _known_name(name)):
        return token
    character = chr(int(SYMBOLS[piece], 16)) if piece in SYMBOLS and name != piece else piece
    if len(character) == 1 and "\uff01" <= character <= "\uff5e":  # full-width forms
        character = unicodedata.normalize("NFKC", character)
    if token := _SPELLINGS.get(piece) or _SPELLINGS.get(character):
        return token
    if len(character) > 1:  # an unknown macro names a function or, if it is a letter, a variable
        if not name.isalpha() or name in _UNSUPPORTED:
            return Token("error", "symbol")
        return Token("name", name) if len(name) > 1 else _variable(name)
    if character.isalpha() or character == "℘":
        if re.match("MATHEMATICAL ITALIC", unicodedata.name(character, "")):
            return _symbol(unicodedata.normalize("NFKC", character))
        return _variable(character)
    category = unicodedata.category(character)
    if category == "Sm":  # any other mathematical symbol
        return shared("infix", character)
    return _constant(character) if category in ("So", "Sc") else Token("error", "symbol")


#: TeX commands that give an error token when no rule has handled them, and never a function's name.
_UNSUPPORTED = sym.word_set(
    """not begin end text mbox hbox fbox textbf textit textrm def newcommand renewcommand let
    DeclareMathOperator genfrac buildrel ar tag color label hspace kern phantom raise lower bbox
    matrix pmatrix cases array bigl bigr Bigl Bigr biggl biggr sideset enclose unicode rlap llap
    cancelto xymatrix brace brack above"""
).union(sym.FONTS)
_NAMED = {
    "tight": sym.TIGHT,
    "prime": sym.PRIMES,
    "postfix": sym.POSTFIX,
    "prefix": sym.PREFIX,
    "big": sym.BIG,
    "bar": sym.BARS,
    "close": sym.CLOSERS,
    "open": sym.OPENERS,
    "infix": sym.INFIX,
    "name": {"ℜ": "real", "ℑ": "imaginary"},
}
#: The token of each spelling in the tables of `symbols`. If two tables have it, the later one wins.
_SPELLINGS = {s: shared(kind, name) for kind, table in _NAMED.items() for s, name in table.items()}
_SPELLINGS |= {spelling: _constant(name) for spelling, name in sym.CONSTANTS.items()}
_SPELLINGS |= {spelling: _variable(letter) for spelling, letter in sym.LETTERS.items()}


def _known_name(word: str) -> Token | None:
    """Return the token of a word that names an operator or a function, such as lim, mod or sin."""
    if word in sym.BIG:
        return shared("big", sym.BIG[word])
    if word in ("and", "or", "mod"):
        return shared("infix", sym.INFIX[word])
    if word in sym.FUNCTIONS or word in sym.RENAMED:
        return shared("name", sym.RENAMED.get(word, word))
    return None


def _letters(word: str) -> tuple[Token, ...]:
    """Read bare letters as a known name, an English word, or else variables side by side."""
    if token := _known_name(word):
        return (token,)
    if word in sym.CONNECTIVES and (len(word) > 2 or word == "if"):
        return (Token("text", word),)
    parts = _FUNCTION.split(word)  # xsiny gives x, sin, y
    if _WORDLIKE.fullmatch(word) and (len(parts) == 1 or max(map(len, parts[::2])) > 2):
        return (Token("word", word),)
    runs = ([shared("name", x)] if i % 2 else map(_variable, x) for i, x in enumerate(parts))
    return tuple(token for run in runs for token in run)


def _styled(font: str, word: str) -> tuple[Token, ...]:
    r"""Read letters in a font: ``\mathrm{Hom}`` is a name, and ``\mathbb{R}`` the variable ℝ."""
    if font == "mathrm" and len(word) > 1:
        if word in sym.CONNECTIVES or re.fullmatch("d[a-z]", word):
            return _letters(word) if word[0] == "d" else (Token("text", word),)
        return (_known_name(word) or Token("name", word),)
    codes = [None if font == "mathrm" else SYMBOLS.get(rf"\{font}{{{x}}}") for x in word]
    letters = [chr(int(code, 16)) if code else x for code, x in zip(codes, word, strict=True)]
    if len(word) > 2 or len(word) == 2 and font == "mathfrak":  # a category, or a Lie algebra
        return (Token("name", "".join(letters)),)
    return tuple(map(_variable, letters))


def _text(content: str, bold: bool) -> tuple[Token, ...]:
    r"""Read the content of ``\text{...}`` as punctuation, a letter, a known name or words."""
    words = " ".join(re.sub(r"\\[a-zA-Z]+|\\.|[{}~]", " ", encodable(content)).split())
    if words in ("", ".", ",", ";"):
        return (_symbol(words),) if words else ()
    if len(content) == 1 and content.isalpha():
        return _styled("mathbf" if bold else "mathrm", content)
    if token := _known_name(words.strip(", ")):
        return (token,)
    alone = content.isalpha() and content not in sym.CONNECTIVES
    return (Token("word" if alone else "text", words),)
