"""Write a table as CSV and as LaTeX, so that text stays text in both."""

import re
import unicodedata

import numpy as np
import pandas as pd
from pylatexenc.latexencode import unicode_to_latex

# What a spreadsheet would run: "=1+1", "@SUM(A1)", "-A1". A signed figure such as
# "+0.3 [-0.1, +0.7]" is left alone.
_FORMULA = re.compile(r"[=@\t\r]|[+-](?![\d.]+(e[+-]?\d+)?%?( [-+±\d.,\[\]% ]+)?$)")
_LONG_CELL = 32  # a column with longer cells is set as a paragraph
_PAGE_CHARACTERS = 100  # roughly what fits across a page at \footnotesize

# Characters whose macros need no further package.
_TYPESET = re.compile(
    "[ -~À-ÏÑ-Ýß-ïñ-ýÿ-ăĆ-ďĒ-ėĚ-ġİıŁ-ńŇňŌ-ŕŘ-šŤťŨ-űŴ-žΑ-Ωα-ωϵϕ±×÷·°²³¹£§–—‘’“”…′‖"
    "−≤≥≠≈≡∼≅∈∉⊂⊆∪∩∖→←↦⇒⇔∞∑∏∫∂∇√∘⋅⊗⊕∧∨∀∃∅∣ℓℂℕℙℚℝℤ𝒜-𝒵𝔄-𝕐]"
)
_GREEK = re.compile("[Ά-ώἀ-ῼ]")
_GREEK_WORD = re.compile("[Ά-ώ]{3}|[Ά-ΐΪ-ΰϊ-ώἀ-ῼ]")  # a letter or two, unaccented, are symbols
_NEEDS_UNICODE = (
    "% Compile this table with XeLaTeX or LuaLaTeX: pdfLaTeX cannot set all of its letters.\n"
    "% Load fontspec, and a font that has them: \\setmainfont{DejaVu Serif} has Greek and Cyrillic."
)


def _character(character: str, keep: bool) -> str:
    """LaTeX for a character; failing that its plain form (₁ as 1), itself, or its code point.

    A letter is always itself, and anything that can be printed is if `keep` says so.
    """
    if _TYPESET.match(character):
        latex = unicode_to_latex(character, unknown_char_warning=False)
        if latex.isascii():
            return {"|": r"\textbar{}", "[": "{[}", "*": "{*}"}.get(latex, latex)
    if keep and character.isprintable():
        return character
    plain = unicodedata.normalize("NFKC", character).replace("−", "-")
    if re.fullmatch("[-0-9A-Za-z]+", plain):
        return plain
    if len(plain) == 1 and plain != character and _TYPESET.match(plain):  # µ is μ
        return _character(plain, keep)
    return character if character.isalpha() else f"U+{ord(character):04X}"


def _escape(text: str) -> str:
    text = unicodedata.normalize("NFC", " ".join(text.split()))
    is_greek = _GREEK_WORD.search(text)
    keep = bool(is_greek) or not all(_character(c, False).isascii() for c in text)
    latex = (c if is_greek and _GREEK.match(c) else _character(c, keep) for c in text)
    return "".join(latex).replace(r"\mathscr", r"\mathcal")


def to_csv(cells: pd.DataFrame) -> str:
    """CSV of a frame of strings. A cell that a spreadsheet would run gets a leading quote."""

    def defuse(text: str) -> str:
        quote = "'" if _FORMULA.match(text) else ""
        return quote + re.sub("\r\n?", "\n", text)  # a lone return would end the row

    return cells.map(defuse).rename(columns=defuse).to_csv(index=False, lineterminator="\n")


def to_latex(
    cells: pd.DataFrame, caption: str, label: str = "", bold: np.ndarray | None = None
) -> str:
    """A ``table`` float of a frame of strings. Needs booktabs, graphicx and amssymb.

    `bold` has a truth value for each cell. Words in other alphabets are kept, and the first lines
    then say which engine can set them.
    """
    widths = [max(map(len, cells.iloc[:, j]), default=0) for j in range(cells.shape[1])]
    share = 0.3 if sum(widths) > _PAGE_CHARACTERS else 0.5
    columns = "".join(rf"p{{{share}\linewidth}}" if w > _LONG_CELL else "l" for w in widths)
    body = cells.map(_escape)
    if bold is not None:
        body = body.mask(bold, body.map(r"\textbf{{\boldmath {}}}".format))
    header, *rows = (
        " & ".join(row) + r" \\" for row in [map(_escape, cells.columns), *body.values]
    )
    anchor = rf"\label{{{re.sub('[^A-Za-z0-9_:.-]', '-', label)}}}" if label else ""
    lines = [
        r"\begin{table}\centering\footnotesize",
        rf"\caption{{{_escape(caption)}}}{anchor}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{columns}}}",
        r"\toprule",
        header,
        r"\midrule",
        *rows,
        r"\bottomrule",
        r"\end{tabular}}",
        r"\end{table}",
    ]
    latex = "\n".join(lines) + "\n"
    return latex if latex.isascii() else f"{_NEEDS_UNICODE}\n{latex}"
