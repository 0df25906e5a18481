"""Separate a document's prose from its formulas."""

import re

from marginbook.mathtext.latex.tokens import restore_backslashes

_DISPLAYS = "equation|align|aligned|alignat|flalign|gather|multline|eqnarray|displaymath|math"
_TABLES = "split|array|cases|[pbBvV]?matrix"
_MARK = re.compile(
    rf"\\begin\s*\{{((?:{_DISPLAYS}|{_TABLES})\*?)\}}|\\[\\$`(\[]|\$\$?|``*|<code>|<pre>"
)
_CLOSERS = {"\\(": "\\)", "\\[": "\\]", "$$": "$$", "<code>": "</code>", "<pre>": "</pre>"}
_BREAK = re.compile(r"\n[ \t\r]*\n")
#: A dollar, or something that hides one: a \text{...} with formulas in it, or an escape.
_INLINE = re.compile(
    r"\\(?:text[a-z]*|[mh]box|tag)\s*\{[^{}$]*+(?:\$[^$]++\$[^{}$]*+)++\}|\\[\\$]|\$"
)
_PRICE = re.compile(r"\d[\d,.]*+(?:[kKM]|bn)?(?:[-–/]$|[\s,.;:!?)/])")
_WORD = re.compile(r"(?<![\\\w{])[A-Za-z]{2,}")
_TEX = re.compile(r"[\\^_={]")
_MATH = re.compile(r"[\\^_={+<>|]|\b(?:mod|sin|cos|tan|log|ln|exp|choose)\b")


def split_document(text: str) -> tuple[str, list[str]]:
    r"""Separate prose from formulas, as people type them on Stack Exchange and in papers.

    Formulas stand in ``$...$``, ``$$...$$``, ``\(...\)``, ``\[...\]`` or a bare environment such
    as ``align``. Prices, ``\$``, code and delimiters that are never closed stay in the prose. A
    formula may hold a blank line, but a forgotten delimiter does no harm beyond its paragraph.

    Parameters
    ----------
    text : str
        Prose, with any formulas in LaTeX.

    Returns
    -------
    prose : str
        The text with a space in place of each formula.
    formulas : list of str
        The LaTeX of each formula, in order, without its delimiters.

    Examples
    --------
    >>> split_document("Tea is $3 and cake is $5, so $t+c=8$.")
    ('Tea is $3 and cake is $5, so  .', ['t+c=8'])
    """
    stretches, formulas = split_stretches(text)
    return " ".join(stretches), formulas


def split_stretches(text: str) -> tuple[list[str], list[str]]:
    """Split a document into the stretches of prose, and the formulas that stand between them."""
    text, places = find_formulas(text)
    starts = [0, *(after for *_, after in places)]
    stretches = [text[start : place[0]] for start, place in zip(starts, places, strict=False)]
    formulas = [restore_backslashes(text[start:end]).strip() for _, start, end, _ in places]
    return [*stretches, text[starts[-1] :]], [formula for formula in formulas if formula]


def find_formulas(text: str) -> tuple[str, list[tuple[int, int, int, int]]]:
    r"""Locate the formulas of a document.

    Returns the text, with any ``\begin`` that lost its backslash restored, and four offsets into
    it for each formula: the opener's start, the LaTeX's start and end, and the closer's end.
    """
    if not isinstance(text, str):
        raise ValueError(f"a document must be a string, not {type(text).__name__}")
    if "\begin{" in text:
        text = text.replace("\begin{", restore_backslashes("\begin{"))
    places = []
    unclosed: dict[str, int] = {}  # how far each closer is known to be missing, to search once
    position = 0
    while mark := _MARK.search(text, position):
        opener, position = mark[0], mark.end()
        if opener == "$":
            closer, end = "$", _inline_end(text, position)
        elif opener in ("\\\\", "\\$", "\\`"):  # an escape
            continue
        else:
            closer = f"\\end{{{mark[1]}}}" if mark[1] else _CLOSERS.get(opener, opener)
            if position <= unclosed.get(closer, 0):
                continue
            end = text.find(closer, position)
            if end < 0:
                unclosed[closer] = len(text)
            elif opener[0] not in "`<" and (last := _forgotten(text, position, end, opener)):
                unclosed[closer], end = last, -1
        if end < 0:
            continue
        if opener[0] in "`<":  # code
            # A lone backtick is often a quotation mark, so inline code ends with its paragraph.
            if opener not in ("`", "``") or not _is_quotation(text[position:end]):
                position = end + len(closer)
            continue
        before, after = mark.start(), end + len(closer)
        places.append((before, before, after, after) if mark[1] else (before, position, end, after))
        position = after
    return text, places


def _is_quotation(span: str) -> bool:
    """Whether the text between two backticks is quoted prose, and not code."""
    return bool(
        _BREAK.search(span) or re.search(r"\w(?:''|[.,]?'\s)", span) and "'" not in span[:1]
    )


def _forgotten(text: str, start: int, end: int, opener: str) -> int:
    """Detect an opener that was never closed, though a closer follows in a later paragraph.

    The opener ends at `start`, and the closer is at `end`. Returns 0 if they are a pair, and
    otherwise the offset up to which openers of this kind count as unclosed.
    """
    if not (blank := _BREAK.search(text, start, end)):
        return 0
    paragraphs = re.split(r"(?<=\n)[ \t\r]*\n", text[blank.end() : end])
    marks = re.compile(rf"({re.escape(opener)})|\\.")
    if opener[0] != "$":  # the closer belongs to the last opener, if that is in a later paragraph
        return max((m.start() for m in marks.finditer(text, blank.end(), end) if m[1]), default=0)
    if any(map(_is_prose, paragraphs)):
        return end
    # Dollars open and close alike. If those of the closer's paragraph pair up, it opens a formula
    # of its own, unless that formula would be just the prose between two others.
    stop = _BREAK.search(text, end)
    found = [m for m in marks.finditer(text, end, stop.start() if stop else len(text)) if m[1]]
    if len(found) % 2:
        return 0
    between = text[found[0].end() : found[1].start()]
    return 0 if _is_prose(between) or re.fullmatch(r"[\s,.;:]+", between) else end


def _is_prose(span: str) -> bool:
    """Whether a span reads as prose, leaving aside its inline formulas.

    It does if it has a word and no mathematics, or three words before any mathematics.
    """
    start, *rest = _MATH.split(re.sub(r"\$[^$]+\$|\\\([^()]*\\\)", " ", span), maxsplit=1)
    return len(re.findall(r"[^\W\d]{2}[,.:;?!]?\s", start)) > (2 if rest else 0)


def _inline_end(text: str, start: int) -> int:
    """Return the offset of the dollar that closes the one before `start`, or -1 if none does."""
    end = next((m.start() for m in _INLINE.finditer(text, start) if m[0] == "$"), -1)
    if end < 0 or _forgotten(text, start, end, "$"):
        return -1
    body, after = text[start:end], text[end + 1 : end + 2]
    if _TEX.search(body):
        return -1 if _PRICE.match(body) and body[-1] == " " and _is_prose(body) else end
    words = len(_WORD.findall(body))
    if text[start - 2 : start - 1].isdigit() and not body[0].isalnum() and words:
        return -1  # a price such as 10$
    # With no sign of TeX in between, the second dollar may start a price or the next formula.
    opens_next = after.isdigit() or (body[-1].isspace() and (after.isalpha() or after == "\\"))
    if _PRICE.match(body) and (after.isdigit() and not body[-1].isalnum() or words):
        if _is_prose(body) and (words > 1 or re.search(r"\s\d[\d,.]*+[kKM]?$", body)):
            return -1  # two prices, as in: a $5 bill and a 10$ bill
        return -1 if opens_next or not body[-1].isalnum() and body[-1] != ")" else end
    return -1 if words and (_BREAK.search(body) or words > 1 and opens_next) else end
