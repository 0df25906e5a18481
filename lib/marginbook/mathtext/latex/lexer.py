r"""Split LaTeX into tokens, and into skeletons of the commands that lay them out.

A skeleton is LaTeX in which a placeholder, or box, stands for each run of tokens.
``x^2+\dfrac12`` gives the skeletons ``□^□``, ``□`` and ``\frac□□``, and the tokens in each box.
"""

import re
import unicodedata
from functools import lru_cache

from marginbook.mathtext.latex import symbols as sym
from marginbook.mathtext.latex import tokens as tok
from marginbook.mathtext.latex.numerals import plain_numbers
from marginbook.mathtext.latex.tokens import BRACED, FONT, PERIOD, TEXT, Row, Token

FIRST_BOX = 0xF0000  # boxes are private-use characters, which latex2mathml passes through

_END = "(?![a-zA-Z])"
_NOISE = re.compile(
    rf"""(?=[\\%]) (?: (\\[\\%])(?:(?<=\\)\[\d[\d.]*[a-z]{{2}}\])? | (?<![\d%])%.*
    | \\(?:tag|label|(?:text)?color|[hv]space|[hv]?phantom|require|cline)\*?\s*{BRACED}
    | \\tag\s*\w | \\(?:hskip|m?kern|mskip)\s*-?[\d.]+\s*[a-z]{{2}}
    | \\(?:(?:re)?newcommand|def|DeclareMathOperator)\*?\s*\{{?\\[a-zA-Z]++\}}?
      (?:\[\d\]|\#\d)*+\s*{BRACED})""",
    re.VERBOSE,
)
_STYLED = re.compile(rf"{FONT}(?!\{{\s*[a-zA-Z]++\s*\}})({BRACED})")
#: A listed name, or a syllable such as Vol or Spin, that has an argument in parentheses.
_NAME = rf"""(?<![a-zA-Z_^])(?:{"|".join(sorted(sym.APPLIED_NAMES))}
    | [A-Z](?!{"|".join(sorted(sym.ELEMENTARY))})(?=[a-z]?[aeiou])[a-z]{{2,3}})"""
_ARGUMENT = r"(?:_\w|_\{\w+\})?\s*(?:\\left|\\[bB]igg?l?)?\("
_MAYBE_NAME = re.compile(f"[A-Z][a-zA-Z]{{1,3}}{_ARGUMENT}")
_APPLIED_NAME = re.compile(
    rf"{TEXT} | \\[a-zA-Z]+(?:\s*\{{\s*[a-zA-Z]+\s*\}})? | ({_NAME})(?={_ARGUMENT})", re.VERBOSE
)
_DECIMALS = rf"\.(?:\d*+{PERIOD}|\d+)"
_PIECE = re.compile(
    rf"""(?=\S) (?: [a-zA-Z]+ | [-+=](?![->=:/]) | [(),^_{{}}] | \d+(?:{_DECIMALS})?
    | \\(?:begin\s*\{{(?:(?:sub)?array|tabular|alignat\*?|alignedat)\}}\s*\{{[^{{}}]*\}}
        | (?:begin|end)\s*\{{[^{{}}]*\}}
        | (?:left|right|middle|not|[bB]igg?[lrm]?){_END}\s*(?:\\[a-zA-Z]+|\\[{{}}|]|[^\s\\\w{{}}])
        | (?:rm|sf|it)\s+[a-zA-Z]+(?=\s*\}})
        | (?:{"|".join(sym.FONTS)}){_END}\*?\s*+(?:\{{\s*[a-zA-Z]++\s*\}}|[a-zA-Z])
        | (?:sqrt|x(?:right|left)arrow)\s*+\[)
    | {TEXT} | \\[a-zA-Z]+ | \\. | \.(?:\s?\.)+ | (?<![\w)}}]){_DECIMALS}
    | <[=-]> | --?> | =/= | [:<>=]= | =[>:] | \S)""",
    re.VERBOSE | re.DOTALL,
)
_CALCULUS = re.compile(r"\\[io]+nt|∫|\\wedge|(?:frac\s*\{+|/|\\over)\s*d|rm\W*d\b|\{d\}|\bd[xt]\b")
_DIGITS = re.compile(r"\d\d")
_RAISED = re.compile("[⁰¹²³⁴-⁹⁺⁻ⁿ]+|[₀-₉ₙᵢ]+")

#: For each layout command, the command that latex2mathml gets, and its number of arguments.
_LAYOUT = {
    **dict.fromkeys([r"\frac", r"\dfrac", r"\tfrac", r"\cfrac"], (r"\frac", 2)),
    **dict.fromkeys([r"\binom", r"\dbinom", r"\tbinom"], (r"\binom", 2)),
    **dict.fromkeys([r"\overset", r"\stackrel"], (r"\overset", 2)),
    **{name: (name, 1) for name in ["^", "_", r"\sqrt", r"\xrightarrow", r"\xleftarrow"]},
    **{name: (name, 0) for name in [r"\over", r"\choose", r"\root"]},
    r"\underset": (r"\underset", 2),
    r"\of": (r"\of", 1),
}
_MARKS = {"{", "}", "]", "&", "\\\\", r"\cr", r"\newline", r"\atop", *sym.ACCENTS}
_PLAIN_TABLE = re.compile(rf"\\(p?matrix|cases|array)\s*({BRACED})")
_OPTIONAL = re.compile(r"\\(?:sqrt|x\w+)\s*\[")
_WHOLE_ROW = re.compile(rf"\\(?:over|choose|root){_END}")
_LEFT = re.compile(rf"\\left{_END}\s*+(?:\\[a-zA-Z]+|\\?.)")
_RIGHT = re.compile(rf"\\right{_END}")
_END_TABLE = r"\end{matrix}}"
_STRAY = {"]": tok.shared("close", "]"), "}": tok.UNBALANCED, r"\end": tok.UNBALANCED}
_RESPELT = {
    r"\\sqrt\s*(?=\(|\\left\()": "√",
    r"(?:\\cdot\s*+){3,}|·{3,}|\\[lc]?dots\s*+\.++": "…",
    r"<(?:\\!)*+<": "≪",
    r">(?:\\!)*+>": "≫",
    r"(?:\\colon|:)(?:\s|\\!)*+=": "≔",
    r"\((?:\s|\\[ ,;!])*+\\bmod": r"(\mod",
    r"\\mid(?=\s*+_)": "|",
}
_STARTS_RESPELT = r"(?=[·<>:(]|\\(?:sqrt|[lc]?dot|colon|mid))"  # a quick first test
_RESPELL = re.compile(f"{_STARTS_RESPELT}(?:{'|'.join(f'({pattern})' for pattern in _RESPELT)})")


class TooDeep(Exception):
    """The formula nests deeper than the limit."""


def lex(latex: str, max_depth: int) -> list[tuple[str, list[Row]]]:
    """Split a formula into parts that can be laid out alone: a skeleton and its boxes' tokens."""
    latex = _tidy(latex)
    skeleton = _Skeleton(max_depth, divisible=not _WHOLE_ROW.search(latex))
    calculus = "d" in latex and _CALCULUS.search(latex)
    for piece in _PIECE.findall(latex):
        tokens = _remembered(piece) if len(piece) < 60 else _tokens(piece)
        if tokens is None:
            skeleton.arrange(piece)
            continue
        if calculus and tok.LETTER_D in tokens:  # the d of dx
            tokens = tuple(tok.DIFFERENTIAL if t is tok.LETTER_D else t for t in tokens)
        if skeleton.run is None:
            skeleton.fill(tokens)
        else:  # the usual case, without the cost of a call
            skeleton.run += tokens
    return skeleton.finish()


def _tokens(piece: str) -> tuple[Token, ...] | None:
    """Return the tokens of a piece, or None if it is a layout command, a brace or a separator."""
    arranges = piece in _LAYOUT or piece in _MARKS or _OPTIONAL.fullmatch(piece)
    return None if arranges or _environment(piece) in sym.TABLES else tok.read(piece)


_remembered = lru_cache(maxsize=8192)(_tokens)


class _Skeleton:
    """Builds a formula's skeletons, with as few boxes as TeX's rules for arguments allow."""

    def __init__(self, max_depth: int, divisible: bool) -> None:
        self.max_depth, self.divisible = max_depth, divisible
        self.parts: list[tuple[str, list[Row]]] = []
        self.text: list[str] = []
        self.runs: list[Row] = []
        self.run: Row | None = None  # the box that is still taking tokens
        self.due = 0  # arguments that the last commands still wait for
        self.groups: list[tuple[str, int]] = []  # each open group's closer, and what is due after

    def box(self, *tokens: Token) -> Row:
        """Add a box with these tokens, and return its run."""
        self.text.append(chr(FIRST_BOX + len(self.runs)))
        self.runs.append([*tokens])
        return self.runs[-1]

    def cut(self) -> None:
        """Start a new part, if nothing that follows belongs to this one."""
        if self.text and self.divisible and not self.groups and not self.due:
            self.parts.append(("".join(self.text), self.runs))
            self.text, self.runs = [], []

    def fill(self, tokens: tuple[Token, ...]) -> None:
        """Add tokens: one box for each argument that is due, and the rest in the current box."""
        while self.due and tokens:  # a bare argument is one token or digit: x^23 is x² times 3
            token, *rest = tokens
            if token.kind == "atom" and token.node.kind == "cn" and _DIGITS.match(token.node.label):
                token, rest = tok.number(token.node.label[0]), [tok.number(token.node.label[1:])]
            self.box(token)
            tokens, self.run, self.due = tuple(rest), None, self.due - 1
        if self.run is not None:
            self.run += tokens
        elif tokens:
            self.cut()
            self.run = self.box(*tokens)

    def arrange(self, piece: str) -> None:
        """Add a layout command, a brace or a table's separator."""
        closer = self.groups[-1][0] if self.groups else ""
        if piece == closer or closer == _END_TABLE and piece.startswith(r"\end"):  # }, \end{...}
            if self.text[-3:-1] in (["^", "{"], ["_", "{"]) and self.text[-1] >= chr(FIRST_BOX):
                self.text.pop(-2)  # x^{2} has the skeleton of x^2
            else:
                self.text.append(closer)
            self.due = self.groups.pop()[1]
        elif piece in _LAYOUT or piece in sym.ACCENTS:  # ^, \frac, \hat
            command, arguments = _LAYOUT.get(piece, (r"\overset", 1))
            if piece not in "^_":
                self.cut()
            self.text.append(command)
            if piece in sym.ACCENTS:
                self.box(tok.shared("accent", sym.ACCENTS[piece]))
            self.due = max(self.due - 1, 0) + arguments
        elif piece == "{":
            self.open(piece, "}", max(self.due - 1, 0))
        elif piece.endswith("["):  # \sqrt[
            self.open(piece, "]", max(self.due, 1))
        elif piece.startswith(r"\begin"):  # \begin{cases}
            self.open("{", _END_TABLE, max(self.due - 1, 0))
            self.box(tok.shared("environment", sym.TABLES[_environment(piece)]))
            self.text.append(r"\begin{matrix}")
        elif closer == _END_TABLE and piece in ("&", "\\\\", r"\cr", r"\newline"):
            self.text.append("&" if piece == "&" else "\\\\")
        else:  # a closer that closes nothing, or & or \\ outside a table
            return None if piece == "&" else self.fill((_STRAY.get(piece[:4], tok.NEW_LINE),))
        self.run = None

    def open(self, opener: str, closer: str, due_after: int) -> None:
        """Open a group. When it closes, `due_after` arguments will still be due."""
        if len(self.groups) >= self.max_depth:
            raise TooDeep
        self.cut()
        self.text.append(opener)
        self.groups.append((closer, due_after))
        self.due = 0

    def finish(self) -> list[tuple[str, list[Row]]]:
        """Close any groups that are still open, with an error token, and return all the parts."""
        if self.groups:
            self.text += [closer for closer, _ in reversed(self.groups)]
            self.box(tok.UNBALANCED)
        return [*self.parts, ("".join(self.text), self.runs)]


def _tidy(latex: str) -> str:
    """Drop comments, labels, colours and definitions, and rewrite what has a simpler spelling."""
    if not latex.isascii():
        latex = _RAISED.sub(_script, latex)
    latex = _RESPELL.sub(lambda m: [*_RESPELT.values()][(m.lastindex or 0) - 1], latex)
    latex = plain_numbers(latex)
    if "(" in latex and _MAYBE_NAME.search(latex):
        latex = _APPLIED_NAME.sub(lambda m: rf"\mathrm{{{m[1]}}}" if m[1] else m[0], latex)
    if "\\" not in latex and "%" not in latex:
        return latex
    latex = _NOISE.sub(lambda match: match[1] or " ", latex)
    if "$" in latex:
        latex = re.sub(TEXT, _lift_formulas, latex)
    if _WHOLE_ROW.search(latex) and len(_LEFT.findall(latex)) == len(_RIGHT.findall(latex)):
        latex = _RIGHT.sub(r"}\g<0>", _LEFT.sub(r"\g<0>{", latex))  # delimiters end an \over
    latex = _PLAIN_TABLE.sub(lambda m: rf"\begin{{{m[1]}}}{{}}{m[2][1:-1]}\end{{{m[1]}}}", latex)
    return _STYLED.sub(_spread_font, latex)


def _script(match: re.Match[str]) -> str:
    """Rewrite Unicode superscripts or subscripts as LaTeX: ²³ becomes ``^{23}``."""
    mark = "_" if "sub" in unicodedata.decomposition(match[0][0]) else "^"
    return f"{mark}{{{unicodedata.normalize('NFKC', match[0])}}}"


def _lift_formulas(match: re.Match[str]) -> str:
    r"""Move formulas out of a text: ``\text{if $x$}`` becomes ``\text{if } x``."""
    if "$" not in match[0]:
        return match[0]
    parts = re.split(r"(?<!\\)\$", match[0].partition("{")[2][:-1])
    return "".join(f" {part} " if i % 2 else rf"\text{{{part}}}" for i, part in enumerate(parts))


def _spread_font(match: re.Match[str]) -> str:
    r"""Apply a font to the letters of its argument: ``\mathbb{R^n}`` becomes ``\mathbb{R}^n``."""
    letters = "[A-Z]" if sym.FONTS[match[1]] in ("mathbb", "mathcal") else "(?<![_^])[a-zA-Z]+"
    return re.sub(
        rf"{TEXT}|\\[a-zA-Z]+(?:\{{[a-zA-Z]+\}})?|({letters})",
        lambda m: rf"\{match[1]}{{{m[1]}}}" if m[1] else m[0],
        match[2],
    )


def _environment(piece: str) -> str:
    r"""Return the name in ``\begin{name}`` or ``\end{name}``, or an empty string."""
    named = piece.startswith((r"\begin", r"\end"))
    return piece.partition("{")[2].partition("}")[0].strip("* ") if named else ""
