r"""Normalise typed numbers: ``25,000``, ``1\,000``, ``7{,}25``, ``0.\overline{3}`` and ``½``."""

import re
import unicodedata

from marginbook.mathtext.latex.tokens import TEXT

_GAP = r"(?:\\[,;: ]\s*|[~ \u00a0\u2009\u202f])"
_COMMA = r"(?:\{,\}|,\s*\\!\s*)"  # a comma with no space after it: {,} or ,\!
_LEAD, _THREE = r"[1-9]\d{0,2}", r"\d{3}(?!\d)"
_SEPARATED = re.compile(rf"\d(?:\{{,\}}|,\s*\\!|(?:,|{_GAP})\d{{3}})")
_SCAN = re.compile(
    rf"""(?P<skip>{TEXT} | (?:[_^]|\\sqrt)\s*\d | \\[dtc]?(?:frac|binom)\s*\d\s*\d?)
    | (?P<open>[(\[{{⟨] | _\s*\{{ | \\\{{ | \\l(?:angle|brace|brack))
    | (?P<close>[)\]}}⟩] | \\r(?:angle|brace|brack))
    | (?P<doubtful>{_LEAD}(?:,{_THREE})++(?!,\d))
    | (?P<whole>{_LEAD}(?:{_COMMA}{_THREE})++
        | {_LEAD}(?:\.{_THREE})++(?=\{{,\}}) | \d++(?:{_GAP}{_THREE})*+)
      (?:(?P<point>\.|\{{,\}})
        (?P<decimals>(?:\d{{3}}{_GAP}(?=\d))*+\d+ | (?=\\(?:overline|bar|dot)\W*\d)))?
      (?P<listed>(?:,\d+)*+)""",
    re.VERBOSE,
)
_RELATION = r"(?:[=<>≤≥≈]|\\(?:[lg]eq?|[lg]t|approx|\$))"
_AMOUNT_BEFORE, _AMOUNT_AFTER = re.compile(rf"{_RELATION}\s*$"), re.compile(rf"\s*{_RELATION}")
_LIST_BEFORE = re.compile(r"[,\]]\s*-?$")
_LIST_AFTER = re.compile(r"\s*,\s*(?:-?\d|\\[lc]?dots|\.\.|…|[a-z]\s*(?:,|$))")


def plain_numbers(latex: str) -> str:
    """Rewrite each number of a formula in bare digits, with a decimal point."""
    if not latex.isascii():
        latex = re.sub("[¼-¾⅐-⅞]", _vulgar_fraction, latex)
    if not _SEPARATED.search(latex):
        return latex
    listing = [False]  # for each open bracket or brace, whether commas make a list in it

    def respell(match: re.Match[str]) -> str:
        if match["open"]:
            listing.append(match[0] != "{")
        elif match["close"] and len(listing) > 1:
            listing.pop()
        elif match["doubtful"] and _is_one_number(match, listing[-1]):
            return _digits(match[0])
        elif match["whole"]:
            decimals = "." + _digits(match["decimals"]) if match["point"] else ""
            return _digits(match["whole"]) + decimals + match["listed"]
        return match[0]

    return _SCAN.sub(respell, latex)


def _is_one_number(match: re.Match[str], bracketed: bool) -> bool:
    """Whether plain commas mark thousands, as in x = 1,234, and not a list, as in (1,234)."""
    if ",0" in match[0]:  # no member of a list starts with a zero
        return True
    latex, (start, end) = match.string, match.span()
    before = latex[max(start - 12, 0) : start]
    if _LIST_BEFORE.search(before) or _LIST_AFTER.match(latex, end):
        return False
    if before.rstrip().endswith("<") and re.match(r"\s*(?:\\right)?>", latex[end : end + 12]):
        return False
    return not bracketed or bool(_AMOUNT_BEFORE.search(before) or _AMOUNT_AFTER.match(latex, end))


def _digits(text: str) -> str:
    return re.sub(r"\D", "", text)


def _vulgar_fraction(match: re.Match[str]) -> str:
    r"""Rewrite ½ as ``\frac{1}{2}``."""
    top, bottom = unicodedata.normalize("NFKC", match[0]).split("⁄")
    return rf"\frac{{{top}}}{{{bottom}}}"
