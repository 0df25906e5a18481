"""What a command leaves in the prose, and which of its arguments are not prose."""

import re
from functools import lru_cache
from typing import Any

from marginbook.datasets.readers.tex.macros import Expander

#: Commands and environments whose first one, two or three arguments are not prose.
_DROPS = [
    r"""[a-zA-Z]*[cC]ite(?:[tp]|al[tp]|author|year(?:par)?|s)?|(?:eq|page|auto|name|[cCv])?ref
    |index|bibliography(?:style)?|include(?:graphics|pdf|svg|standalone|only)|[hv]space
    |(?:text|page|cell|row)?color|colorbox|author|date|address|email|thanks|affil(?:iation)?
    |institute|subjclass|urladdr|todo|cline|cmidrule|(?:this)?pagestyle|theoremstyle|bibitem
    |[hv]?phantom|(?:lst|verbatim)input\w*|[lcr](?:head|foot)|fancy(?:head|foot|hf)|markright
    |(?:ref)?stepcounter|arabic|[rR]oman|[aA]lph|value|pagenumbering|(?:select|foreign)language
    |hyper(?:link|target)|(?:par|raise|scale|rotate|adjust)box|captionof|nolinkurl|path|tikz
    |font(?:family|series|shape|encoding)|hyphenation|graphicspath|linespread|(?:new)?geometry
    |begin\{(?:tabular|array|longtable|minipage|subfigure|subtable|multicols\*?|column
    |otherlanguage\*?|spacing|adjustbox)\}""",
    r"""multi(?:column|row)|markboth|rule|resizebox|fcolorbox|fontsize|inputminted|addtocontents
    |(?:set|addto)(?:length|counter)|newtheorem|numberwithin
    |colorlet|pdfbookmark|nomenclature
    |begin\{(?:tabular[xy*]|wrap(?:figure|table)|list|adjustwidth)\}""",
    r"addcontentsline",
]
_DROPPED: dict[Any, int] = {
    re.compile(rf"\\(?:{names})", re.VERBOSE): count for count, names in enumerate(_DROPS, 1)
}
#: Those whose optional argument is never prose.
_PLACED = re.compile(r"\\(?:hyperref|begin\{(?:figure|table|enumerate|itemize|algorithm)\*?\})")
#: Commands that only set something up, so that none of their arguments is prose.
_SETS_UP = re.compile(
    r"\\(?:(?:set|use|(?:re)?new(?!line|page|block|thought)|define|Declare|addto|pgf)\w+"
    r"|\w+set(?:up)?|(?:tikz|caption|cite|url)style)"
)
_LENGTH = r"[-+\d., ]*(?:pt|[cme]m|ex|in|\\[a-zA-Z]*(?:width|height|skip))\b"
#: For each kind of bracket, its closer and the settings that it may hold after any command:
#: slides; lengths, keys and placements; lengths, keys, files, labels and columns.
_SETTINGS = {
    "<": (">", re.compile(r"[-+.,|@:()\d ]+|[-+\d]+ *\|.*|presentation|article|handout.*")),
    "[": (
        "]",
        re.compile(
            rf"{_LENGTH}|[\w ,]*[a-zA-Z]{{2}} *=.*|[htbpHTclrs!]+|\d|<.*>|[ ,]*"
            r"(?:(?:fragile|plain|shrink|allowframebreaks|noitemsep|nosep|resume)[ ,]*)+",
            re.S,
        ),
    ),
    "{": (
        "}",
        re.compile(
            rf"{_LENGTH}|\s*[\w ,]*[a-zA-Z]{{3}}=.*|[\w./-]+\.(?:pdf|png|jpe?g|eps|svg|te?xt?|py)"
            r"|[a-z]+:[\w:.-]+|[\w./-]*[\w.]_[\w./-]*|\.+/[\w./-]*|\d*\.\d+|!"
            r"|[| ]*(?:(?:[lcr]|[pm@]\{[^{}]*\})[| ]*){2,}",
            re.S,
        ),
    ),
}
_CODE = re.compile(
    r"\\(?:[vV]erb\*?|lstinline(?:\[.*?\])?|mintinline(?:\[.*?\])?\{.*?\})(?:[^a-zA-Z](?P<line>.*).)?"
    r"|\\begin\{(?:.erbatim\*?|alltt|lstlisting|minted)\}(?:\[.*?\])?(?:\{\w+\})?(?P<block>.*)\\end.*",
    re.S,
)
_ACCENT = re.compile(r"""\\[`'^"~=.Hbcdkruv]""")
_LETTER = re.compile(r"\\(?:[ijlLoO]|ss|aa|AA|ae|AE|oe|OE)")
_JOINS = re.compile(r"\\(?:text(?:[a-z]{2}|normal)|emph|underline|[mh]box|em|it|bf|sc|[-/@])")
_MARKS = {"'": "'", "``": "“", "''": "”", "`": "‘", "~": " ", "&": " ", "{": "", r"\$": r"\$"}
_MARKS |= {r"\par": "\n\n", r"\dots": "…", r"\ldots": "…"} | {"\\" + c: c for c in "%&#_{}"}


def prose(token: str, tokens: Expander) -> str:
    """The text that a token stands for outside formulas. Drops arguments that are not prose."""
    if token in _MARKS:
        return _MARKS[token]
    if token == "}":
        return " " if tokens.stack[-1:] == ["{"] else ""
    tokens.command = token
    if (kind := _kind(token[:100])) is _JOINS:
        if tokens.stack[-1:] == ["<"]:
            _drop_arguments(token, kind, tokens)
        return ""
    if kind is _ACCENT and tokens.stack[-1:] != ["$"]:
        dotless, letter = tokens.peek() in (r"\i", r"\j"), tokens.name()
        if dotless:
            tokens.peek()
        return _character(f"{token}{{{letter}}}") if len(letter) < 3 else letter
    if kind is _LETTER:
        tokens.peek()  # the blank only ends the command
        return _character(token)
    if token == r"\@code":
        return f"\n```{tokens.skip_environment(tokens.name())}```\n"
    if kind is None and (code := _CODE.fullmatch(token)):
        if code["block"] is not None:
            return f"\n```{code['block']}```\n"
        return f"`{code['line'] or _code_argument(tokens) or ' '}`"
    _drop_arguments(token, kind, tokens)
    return " "


@lru_cache(maxsize=4096)
def _kind(command: str) -> re.Pattern[str] | None:
    """The first of the patterns above that a command matches."""
    kinds = [_JOINS, _ACCENT, _LETTER, *_DROPPED, _PLACED, _SETS_UP]
    return next((kind for kind in kinds if kind.fullmatch(command)), None)


def _code_argument(tokens: Expander) -> str:
    r"""Take the code after a ``\verb`` that a macro has put there, between any two marks."""
    tokens.optional()
    if (mark := tokens.peek()[:1]) == "{":
        return tokens.name()
    return "".join(tokens.optional(mark, mark) or []) if mark else ""


def _drop_arguments(command: str, kind: re.Pattern[str] | None, tokens: Expander) -> None:
    """Take those of a command's arguments that are known to be, or look like, settings."""
    if kind in _DROPPED:
        tokens.take("*")
        tokens.optional("<", ">")
        for _ in range(_DROPPED[kind]):
            while tokens.optional() is not None or tokens.optional("(", ")") is not None:
                pass
            tokens.argument()
    elif kind is _PLACED:
        tokens.optional("<", ">")
        tokens.optional()
    elif kind is _SETS_UP:
        tokens.take("*")
        tokens.optional("{", "}")  # the first may come after a blank
        while tokens.optional() is not None or _group_follows(tokens) or tokens.take("="):
            pass
    elif command[-1].isalpha():  # perhaps a register, as in \tolerance=200
        tokens.run_of(r"= ?-?[\d.]+(?:pt|[cme]m|ex|in)?")
    while command != r"\item" or tokens.stack[-1:] == ["<"]:
        if (opener := "".join(tokens.stack[-1:])) not in _SETTINGS:
            return
        closer, setting = _SETTINGS[opener]
        if (inside := tokens.optional(opener, closer)) is None:
            return
        if not setting.fullmatch("".join(inside)):
            tokens.stack += [closer, *reversed(inside), opener]
            return


def _group_follows(tokens: Expander) -> bool:
    """Take a group in braces if one comes next, and say whether one did."""
    return tokens.stack[-1:] == ["{"] and tokens.optional("{", "}") is not None


@lru_cache(maxsize=1024)
def _character(latex: str) -> str:
    r"""The Unicode character for an accent or a special letter, such as ``\ss``."""
    from pylatexenc.latex2text import LatexNodes2Text

    return LatexNodes2Text().latex_to_text(latex)
