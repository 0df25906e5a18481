"""What each piece of LaTeX means, so that all the spellings of one thing give one token."""

import re
import unicodedata
from typing import Any

from latex2mathml.symbols_parser import SYMBOLS

from marginbook.mathtext.latex import symbols as sym
from marginbook.mathtext.latex.tree import Node, symbol

#: A kind ("atom", "infix", "open", ...) and its value. A row is a list of them.
Token = tuple[str, Any]
Row = list[Token]
SIGNS = [("infix", sign) for sign in sym.SIGNS]

BRACED = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\})*+\}"
TEXT = rf"\\(?:text(?:rm|bf|it|sf|tt|sc|up|normal)?|[mhf]box|emph)(?:\s*+{BRACED}|\s++[a-zA-Z])"
_DIGIT = r"\s*+(?:\d|\{\s*+\d\s*+\})"
#: The digits that repeat for ever: under a bar, or from one dot to the next.
PERIOD = rf"""\s*+\\(?:(?:overline|bar)\s*+(?:\d|\{{\s*+\d++\s*+\}})
    | dot{_DIGIT}(?:[\d\s]*+\\dot{_DIGIT})?)"""
FONT = rf"\\({'|'.join(sym.FONTS)})(?![a-zA-Z])\*?\s*+"
_SIZED = re.compile(r"\\(left|right|middle|[bB]igg?[lrm]?)(?![a-zA-Z])\s*(.+)", re.DOTALL)
_FUNCTION = re.compile(f"({'|'.join(sorted(sym.ELEMENTARY, key=lambda f: (-len(f), f)))})")
_WORDLIKE = re.compile(
    "(?=[A-Za-z]{4,30}$)(?=.*[lrstn])(?=.*[aeiou].*[aeiou]|.*[eou][lrstn])[A-Za-z][a-z]{3,}"
)


def read(piece: str) -> tuple[Token, ...]:
    """The tokens that one piece of LaTeX stands for."""
    if piece in sym.IGNORED or piece[1:].isspace() or piece in (r"\eqalign", r"\substack"):
        return ()
    if re.match(r"\\(?:begin|end)\s*\{", piece):
        return (("error", "diagram"),) if "{CD}" in piece else ()
    if piece in (r"\quad", r"\qquad"):
        return (("break", "space"),)
    if re.match(r"\.?[0-9]|\.\s*\\", piece):
        return (number(piece),)
    if piece.startswith("."):
        return (_symbol("…" if len(piece) > 1 else piece),)
    if piece.isascii() and piece.isalpha():
        return _letters(piece)
    if sized := _SIZED.fullmatch(piece):
        return _delimiter(*sized.groups())
    if re.fullmatch(TEXT, piece):
        content = piece.partition("{")[2][:-1] if piece.endswith("}") else piece[-1]
        return _text(content, bold=piece.startswith(r"\textbf"))
    if font := re.match(FONT, piece):
        return _styled(sym.FONTS[font[1]], piece[font.end() :].strip("{} \t\r\n"))
    if negated := re.fullmatch(r"\\not(?![a-zA-Z])\s*(.+)", piece):
        kind, name = _symbol(r"\mid" if negated[1] in ("|", r"\vert") else negated[1])
        if kind not in ("infix", "prefix"):
            return (("error", "symbol"),)
        return ((kind, "neq" if name == "eq" else "not" + name),)
    if len(piece) == 1 and unicodedata.category(piece) in ("Cf", "Cc"):
        return ()
    return (_symbol(piece),)


def number(digits: str) -> Token:
    """A number. Digits that repeat are put in parentheses, so that 1/6 is 0.1(6)."""
    fixed, _, period = digits.partition("\\")
    period = re.sub(r"\D", "", period)
    return "atom", Node("cn", fixed.strip() + (period and f"({period})"))


def encodable(text: str) -> str:
    """The text with U+FFFD for each lone surrogate, which could be neither hashed nor printed."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _delimiter(size: str, piece: str) -> tuple[Token, ...]:
    if piece == ".":
        return ()
    kind, value = _symbol({"<": "⟨", ">": "⟩"}.get(piece, piece))
    if kind == "bar" and (size == "left" or size.endswith("l")):
        kind = "open"
    elif kind == "bar" and (size == "right" or size.endswith("r")):
        kind = "close"
    return ((kind, value),)


def _symbol(piece: str) -> Token:
    """The meaning of one character or command."""
    name = piece.removeprefix("\\")
    if name.isascii() and len(name) > 1 and (token := _known_name(name)):
        return token
    character = chr(int(SYMBOLS[piece], 16)) if piece in SYMBOLS and name != piece else piece
    if len(character) == 1 and "\uff01" <= character <= "\uff5e":  # full-width forms
        character = unicodedata.normalize("NFKC", character)
    for spelling in (piece, character):
        for kind, table in _KINDS:
            if spelling in table:
                return kind, table[spelling]
    if len(character) > 1:  # an unknown macro names a function or, if it is a letter, a variable
        if not name.isalpha() or name in _UNSUPPORTED:
            return "error", "symbol"
        return ("name", name) if len(name) > 1 else ("atom", Node("ci", name))
    if character.isalpha() or character == "℘":
        if re.match("MATHEMATICAL ITALIC", unicodedata.name(character, "")):
            return _symbol(unicodedata.normalize("NFKC", character))
        return "atom", Node("ci", character)
    category = unicodedata.category(character)
    if category == "Sm":
        return "infix", character
    return ("atom", symbol(character)) if category in ("So", "Sc") else ("error", "symbol")


#: Commands of TeX itself that reach this far only when they are misused or not understood.
_UNSUPPORTED = sym.word_set(
    """not begin end text mbox hbox fbox textbf textit textrm def newcommand renewcommand let
    DeclareMathOperator genfrac buildrel ar tag color label hspace kern phantom raise lower bbox
    matrix pmatrix cases array bigl bigr Bigl Bigr biggl biggr sideset enclose unicode rlap llap
    cancelto xymatrix brace brack above"""
).union(sym.FONTS)
_KINDS: list[tuple[str, dict[str, Any]]] = [
    ("atom", {spelling: Node("ci", letter) for spelling, letter in sym.LETTERS.items()}),
    ("atom", {spelling: symbol(name) for spelling, name in sym.CONSTANTS.items()}),
    ("name", {"ℜ": "real", "ℑ": "imaginary"}),
    ("infix", sym.INFIX),
    ("open", sym.OPENERS),
    ("close", sym.CLOSERS),
    ("bar", sym.BARS),
    ("big", sym.BIG),
    ("prefix", sym.PREFIX),
    ("postfix", sym.POSTFIX),
    ("prime", sym.PRIMES),
    ("tight", sym.TIGHT),
]


def _known_name(word: str) -> Token | None:
    if word in sym.BIG:
        return "big", sym.BIG[word]
    if word in ("and", "or", "mod"):
        return "infix", sym.INFIX[word]
    if word in sym.FUNCTIONS or word in sym.RENAMED:
        return "name", sym.RENAMED.get(word, word)
    return None


def _letters(word: str) -> tuple[Token, ...]:
    """Bare letters are a product of variables, unless they spell a name or an English word."""
    if token := _known_name(word):
        return (token,)
    if word in sym.CONNECTIVES and (len(word) > 2 or word == "if"):
        return (("text", word),)
    parts = _FUNCTION.split(word)
    if _WORDLIKE.fullmatch(word) and (len(parts) == 1 or max(map(len, parts[::2])) > 2):
        return (("word", word),)
    return tuple(
        token
        for i, part in enumerate(parts)
        for token in ([("name", part)] if i % 2 else [("atom", Node("ci", x)) for x in part])
    )


def _styled(font: str, word: str) -> tuple[Token, ...]:
    if font == "mathrm" and len(word) > 1:
        if word in sym.CONNECTIVES or re.fullmatch("d[a-z]", word):
            return _letters(word) if word[0] == "d" else (("text", word),)
        return (_known_name(word) or ("name", word),)
    codes = [None if font == "mathrm" else SYMBOLS.get(rf"\{font}{{{x}}}") for x in word]
    letters = [chr(int(code, 16)) if code else x for code, x in zip(codes, word, strict=True)]
    if len(word) > 2 or len(word) == 2 and font == "mathfrak":  # a category, or a Lie algebra
        return (("name", "".join(letters)),)
    return tuple(("atom", Node("ci", letter)) for letter in letters)


def _text(content: str, bold: bool) -> tuple[Token, ...]:
    words = " ".join(re.sub(r"\\[a-zA-Z]+|\\.|[{}~]", " ", encodable(content)).split())
    if words in ("", ".", ",", ";"):
        return (_symbol(words),) if words else ()
    if len(content) == 1 and content.isalpha():
        return _styled("mathbf" if bold else "mathrm", content)
    if token := _known_name(words.strip(", ")):
        return (token,)
    alone = content.isalpha() and content not in sym.CONNECTIVES
    return (("word" if alone else "text", words),)
