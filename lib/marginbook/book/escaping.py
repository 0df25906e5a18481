"""Text that stays text in CSV and in LaTeX."""

import re
import unicodedata

import pandas as pd
from pylatexenc.latexencode import unicode_to_latex

# What a spreadsheet would run: "=1+1", "@SUM(A1)", "-A1". A signed figure such as
# "+0.3 [-0.1, +0.7]" is left alone.
_FORMULA = re.compile(r"[=@\t\r]|[+-](?![\d.]+(e[+-]?\d+)?%?( [-+±\d.,\[\]% ]+)?$)")

# Characters whose macros need no further package.
_TYPESET = re.compile(
    "[ -~À-ÏÑ-Ýß-ïñ-ýÿ-ăĆ-ďĒ-ėĚ-ġİıŁ-ńŇňŌ-ŕŘ-šŤťŨ-űŴ-žΑ-Ωα-ωϵϕ±×÷·°£§–—‘’“”…′‖"
    "−≤≥≠≈≡∼≅∈∉⊂⊆∪∩∖→←↦⇒⇔∞∑∏∫∂∇√∘⋅⊗⊕∧∨∀∃∅∣ℓℂℕℙℚℝℤ𝒜-𝒵𝔄-𝕐†‡•€¶©®™‰✓↑↓↔≪≫∝⊥∓⊃⊇¬⌊⌋⌈⌉⟨⟩]"
)
_GREEK = re.compile("[Ά-ώἀ-ῼ]")
_GREEK_WORD = re.compile("[Ά-ώ]{3}|[Ά-ΐΪ-ΰϊ-ώἀ-ῼ]")  # a letter or two, unaccented, are symbols
#: The LaTeX for each kind of character that Unicode builds from plain ones, such as ³, ₁ and ½.
_BUILT = {"<super>": r"\textsuperscript{%s}", "<sub>": r"\textsubscript{%s}"}


def to_csv(cells: pd.DataFrame) -> str:
    """CSV of a frame of strings. A cell that a spreadsheet would run gets a leading quote."""

    def defuse(text: str) -> str:
        quote = "'" if _FORMULA.match(text) else ""
        return quote + re.sub("\r\n?", "\n", text)  # a lone return would end the row

    return cells.map(defuse).rename(columns=defuse).to_csv(index=False, lineterminator="\n")


def _character(character: str, keep: bool) -> str:
    """LaTeX for a character; failing that its plain form (ﬁ as fi), itself, or its code point.

    A letter is always itself, and anything that can be printed is if `keep` says so.
    """
    kind, plain = unicodedata.decomposition(character), unicodedata.normalize("NFKC", character)
    if kind.startswith("<fraction>") and not plain.endswith("⁄"):
        return r"\ensuremath{{\frac{{{}}}{{{}}}}}".format(*plain.split("⁄"))
    if (form := _BUILT.get(kind.partition(" ")[0])) and _TYPESET.fullmatch(plain):
        return form % _character(plain, keep)
    if _TYPESET.match(character):
        latex = unicode_to_latex(character, unknown_char_warning=False)
        if latex.isascii():
            return {"|": r"\textbar{}", "[": "{[}", "*": "{*}"}.get(latex, latex)
    if keep and character.isprintable():
        return character
    if re.fullmatch("[-0-9A-Za-z]+", plain):
        return plain
    if len(plain) == 1 and plain != character and _TYPESET.match(plain):  # µ is μ
        return _character(plain, keep)
    return character if character.isalpha() else f"U+{ord(character):04X}"


def words_of(text: str) -> list[str]:
    """A text cut wherever a line may break: before a blank, and after a hyphen between letters."""
    return re.split(r"(?= )|(?<=[a-z]-)(?=[a-z])", text)


def to_latex(text: str, longest_word: int | None = None) -> str:
    """LaTeX that prints a text. A line may break anywhere in a word longer than `longest_word`."""
    text = unicodedata.normalize("NFC", " ".join(text.split()))
    is_greek = _GREEK_WORD.search(text)
    keep = bool(is_greek) or not all(_character(c, False).isascii() for c in text)
    words = []
    for word in words_of(text):
        letters = (c if is_greek and _GREEK.match(c) else _character(c, keep) for c in word)
        words.append(
            (r"\allowbreak{}" * (len(word.strip()) > (longest_word or len(word)))).join(letters)
        )
    return "".join(words).replace(r"\mathscr", r"\mathcal").replace("--", "-{}-")
