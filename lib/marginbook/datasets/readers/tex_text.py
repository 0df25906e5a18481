"""From a LaTeX article to its prose, with its formulas as they are after expansion."""

import re
from collections.abc import Callable
from functools import lru_cache

from marginbook.datasets.readers.tex_macros import Tokens

#: Commands and environments whose first one, two or three arguments are not prose.
_DROPS = [
    r"""[a-zA-Z]*[cC]ite(?:[tp]|al[tp]|author|year|s)?|(?:eq|page|auto|name|[cCv])?ref|label|index
    |bibliography(?:style)?|documentclass|usepackage|includegraphics|[hv]space|(?:text)?color
    |author|date|address|email|thanks|affil(?:iation)?|institute|subjclass|urladdr|todo|cline
    |(?:this)?pagestyle|theoremstyle|bibitem|begin\{(?:tabular|array|longtable|minipage
    |subfigure|multicols)\}""",
    r"(?:set|addto)(?:length|counter)|newtheorem|numberwithin|multi(?:column|row)|markboth|rule"
    r"|resizebox|begin\{(?:tabular[x*]|wrapfigure)\}",
    r"definecolor",
]
_DROPPED = re.compile(rf"\\(?:{'|'.join(f'({names})' for names in _DROPS)})", re.VERBOSE)
_PLACED = re.compile(r"\\(?:hyperref|begin\{(?:figure|table|enumerate|itemize|algorithm)\*?\})")
_HIDDEN = re.compile(r"\\begin\{(thebibliography|biblist|bibdiv|tikzpicture|(?:ps)?picture|asy)\}")
_APART = re.compile(
    r"\\(?:title|abstract|part|chapter|(?:sub)*(?:section|paragraph)|caption|footnote|keywords)"
)
_DISPLAY = re.compile(
    r"\\begin\{((?:equation|(?:fl|x*)align(?:at)?|gather|multline|(?:IEEE)?eqnarray"
    r"|(?:display|d)?math|tikzcd)\*?)\}"
)
_CODE = re.compile(
    r"\\verb\*?[^a-zA-Z](.*).|\\begin\{(?:.erbatim|lst|minted)[^}]*\}(.*)\\end.*", re.S
)
_ACCENT = re.compile(r"""\\[`'^"~=.Hbcdkruv]""")
_LETTER = re.compile(r"\\(?:[ijlLoO]|ss|aa|AA|ae|AE|oe|OE)")
_JOINS = re.compile(r"[{}]|\\(?:text(?:[a-z]{2}|normal)|emph|underline|[mh]box|em|it|bf|sc|[-/@])")
_MARKS = {
    "'": "'",
    "``": "“",
    "''": "”",
    "`": "‘",
    "~": " ",
    "&": " ",
    r"\$": r"\$",
    r"\par": "\n\n",
}
_MARKS |= {"\\" + mark: mark for mark in "%&#_{}"} | {r"\dots": "…", r"\ldots": "…"}
_CLOSERS = {"$": "$", r"\(": r"\)", r"\[": r"\]"}


def tex_text(source: str, read_input: Callable[[str], str]) -> str:
    """The title and body of an article, or all of a fragment."""
    tokens, text, front, documents = Tokens(source, read_input), list[str](), list[str](), 0
    for token in tokens:
        if token[0] not in "\\${}`'~&":
            text.append(token)
        elif token == r"\begin{document}":
            if (documents := documents + 1) == 1:  # a file that it inputs may have one of its own
                text.clear()
                tokens.push(front)
        elif token == r"\end{document}":
            if (documents := documents - 1) <= 0:
                break
        elif _APART.fullmatch(token):
            tokens.take("*")
            tokens.optional()
            tokens.push(part := ["\n\n", *tokens.argument(), "\n\n"])
            front += part if token in (r"\title", r"\abstract") else []
        elif token == r"\begin{abstract}" and not documents:
            tokens.push(part := [*tokens.until(r"\end{abstract}"), "\n\n"])
            front += part
        elif token in _CLOSERS or _DISPLAY.fullmatch(token):
            text.append(_formula(token, tokens))
        else:
            text.append(_prose(token, tokens))
    return "".join(text)


def _prose(token: str, tokens: Tokens) -> str:
    """The text that a command stands for outside formulas. Drops arguments that are not prose."""
    if token in _MARKS:
        return _MARKS[token]
    if _JOINS.fullmatch(token):
        return " " if token == "}" and tokens.stack[-1:] == ["{"] else ""
    if dropped := _DROPPED.fullmatch(token):
        tokens.take("*")
        for _ in range(dropped.lastindex or 0):
            while tokens.optional() is not None:
                pass
            tokens.argument()
    elif _PLACED.fullmatch(token):
        tokens.optional()
    elif hidden := _HIDDEN.fullmatch(token):
        tokens.skip_environment(hidden[1])
    elif token == r"\ensuremath":
        tokens.push([r"\(", *tokens.argument(), r"\)"])
        return ""
    elif code := _CODE.fullmatch(token):
        return f"`{code[1]}`" if code[2] is None else f"\n```{code[2]}```\n"
    elif _ACCENT.fullmatch(token):
        dotless, letter = tokens.peek() in (r"\i", r"\j"), tokens.name()
        if dotless:
            tokens.peek()
        return _character(f"{token}{{{letter}}}") if len(letter) < 3 else letter
    elif _LETTER.fullmatch(token):
        tokens.peek()  # the blank only ends the command
        return _character(token)
    return " "


@lru_cache(maxsize=1024)
def _character(latex: str) -> str:
    r"""The Unicode character for an accent or a special letter, such as ``\ss``."""
    from pylatexenc.latex2text import LatexNodes2Text

    return LatexNodes2Text().latex_to_text(latex)


def _formula(opener: str, tokens: Tokens) -> str:
    """The formula that starts here. As in TeX, a blank line ends one that was left open."""
    closer = _CLOSERS.get(opener, opener.replace("begin", "end", 1))
    double = opener == "$" and tokens.stack[-1:] == ["$"] and bool(tokens.stack.pop())
    parts, depth = [""], 0
    for token in tokens:
        if token == closer and (depth <= 0 or closer != "$") or token == r"\end{document}":
            if double:
                tokens.take("$")
            break
        if token.isspace() and token.count("\n") > 1 and opener in _CLOSERS:
            break
        depth += (token == "{") - (token == "}")
        if token == r"\label":
            tokens.argument()
        elif token in _CLOSERS.values() and token != "$" or token in (r"\(", r"\["):
            parts.append("$")  # a formula in the text of a formula
        else:
            fuses = token[0].isalpha() and parts[-1][:1] == "\\" and parts[-1][-1].isalpha()
            parts.append(" " if token.isspace() else " " * fuses + token)
    latex = "".join(parts) if opener in _CLOSERS else opener + "".join(parts) + closer
    return rf"\({latex}\)" if opener in ("$", r"\(") and not double else rf"\[{latex}\]"
