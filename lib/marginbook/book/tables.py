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

# Characters whose macros need no further package. The others are spelled out.
_TYPESET = re.compile(
    "[ -~À-ÏÑ-Ýß-ïñ-ýĆ-ďŁ-ňŘ-šŹ-žΑ-Ωα-ω±×÷·°²³¹–—‘’“”…′‖"
    "−≤≥≠≈≡∼≅∈∉⊂⊆∪∩∖→←↦⇒⇔∞∑∏∫∂∇√∘⋅⊗⊕∧∨∀∃∅∣ℓℂℕℙℚℝℤ𝒜-𝒵𝔄-𝕐]"
)


def _character(character: str) -> str:
    """LaTeX for a character; failing that its plain form (₁ as 1), or else its code point."""
    if _TYPESET.match(character):
        latex = unicode_to_latex(character, unknown_char_warning=False)
        if latex.isascii():
            return {"|": r"\textbar{}", "[": "{[}", "*": "{*}"}.get(latex, latex)
    plain = unicodedata.normalize("NFKC", character).replace("−", "-")
    return plain if re.fullmatch("[-0-9A-Za-z]+", plain) else f"U+{ord(character):04X}"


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

    `bold` has a truth value for each cell.
    """

    def escape(text: str) -> str:
        return "".join(map(_character, " ".join(text.split()))).replace(r"\mathscr", r"\mathcal")

    widths = [max(map(len, cells.iloc[:, j]), default=0) for j in range(cells.shape[1])]
    share = 0.3 if sum(widths) > _PAGE_CHARACTERS else 0.5
    columns = "".join(rf"p{{{share}\linewidth}}" if w > _LONG_CELL else "l" for w in widths)
    body = cells.map(escape)
    if bold is not None:
        body = body.mask(bold, body.map(r"\textbf{{\boldmath {}}}".format))
    header, *rows = (" & ".join(row) + r" \\" for row in [map(escape, cells.columns), *body.values])
    anchor = rf"\label{{{re.sub('[^A-Za-z0-9_:.-]', '-', label)}}}" if label else ""
    lines = [
        r"\begin{table}\centering\footnotesize",
        rf"\caption{{{escape(caption)}}}{anchor}",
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
    return "\n".join(lines) + "\n"
