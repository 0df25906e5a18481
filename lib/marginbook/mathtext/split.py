"""Separate a document's prose from its formulas."""

import re
import warnings

from latex2mathml.symbols_parser import SYMBOLS

from marginbook.mathtext.latex.symbols import word_set

_DISPLAYS = "equation|align|aligned|alignat|flalign|gather|multline|eqnarray|displaymath|math"
_TABLES = "split|array|cases|[pbBvV]?matrix"
_MARK = re.compile(
    rf"\\begin\s*\{{((?:{_DISPLAYS}|{_TABLES})\*?)\}}|\\[\\$`(\[]|\$\$?|`+|<code>|<pre>"
)
_CLOSERS = {"\\(": "\\)", "\\[": "\\]", "$$": "$$", "<code>": "</code>", "<pre>": "</pre>"}
_BREAK = re.compile(r"\n[ \t\r]*\n")
_INLINE = re.compile(r"\\(?:text[a-z]*|[mh]box|tag)\s*\{[^{}$]*+(?:\$[^$]++\$[^{}$]*+)++\}|\\.|\$")
_PRICE = re.compile(r"\d[\d,.]*+(?:[kKM]|bn)?(?:[-–/]$|[\s,.;:!?)/])")
_WORD = re.compile(r"(?<![\\\w{])[A-Za-z]{2,}")
_TEX = re.compile(r"[\\^_={]")

_ESCAPES = {"\a": "a", "\b": "b", "\f": "f", "\v": "v", "\t": "t", "\r": "r", "\n": "n"}
_EATEN = re.compile(r"[\a\b\f\v\t\r][a-zA-Z]+|\n(?:abla|eq|otin|mid)(?![a-zA-Z])")
_COMMANDS = word_set(
    """arccos arcsin arctan arg bar begin bf big bigg binom bmod boldsymbol boxed frac frak right rm
    tag tan tanh text textbf textit textrm tfrac tilde vec"""
)


def restore_backslashes(latex: str) -> str:
    r"""Undo what Python does to ``"\frac"`` typed without ``r``, and warn about it."""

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

    return _EATEN.sub(restore, latex)


def split_document(text: str) -> tuple[str, list[str]]:
    r"""Separate prose from formulas, as people type them on Stack Exchange and in papers.

    Formulas stand in ``$...$``, ``$$...$$``, ``\(...\)``, ``\[...\]`` or a bare environment such
    as ``align``. Prices, ``\$``, code and delimiters that are never closed stay in the prose.

    Parameters
    ----------
    text : str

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
    """The stretches of prose, and the formulas that stand between them."""
    if not isinstance(text, str):
        raise ValueError(f"a document must be a string, not {type(text).__name__}")
    if "\begin{" in text:
        text = text.replace("\begin{", restore_backslashes("\begin{"))
    stretches, formulas = [], []
    missing: set[str] = set()  # closers that are not in the rest of the text: never search twice
    prose_start = position = 0
    while mark := _MARK.search(text, position):
        opener, position = mark[0], mark.end()
        if opener == "$":
            closer, end = "$", _inline_end(text, position)
        elif opener in ("\\\\", "\\$", "\\`"):
            continue
        else:
            closer = f"\\end{{{mark[1]}}}" if mark[1] else _CLOSERS.get(opener, opener)
            end = -1 if closer in missing else text.find(closer, position)
            if end < 0:
                missing.add(closer)
        if end < 0:
            continue
        if opener[0] in "`<":
            # A lone backtick is often a quotation mark, so inline code ends with its paragraph.
            if opener not in ("`", "``") or not _is_quotation(text[position:end]):
                position = end + len(closer)
            continue
        formula = opener + text[position:end] + closer if mark[1] else text[position:end]
        stretches.append(text[prose_start : mark.start()])
        formulas.append(restore_backslashes(formula).strip())
        prose_start = position = end + len(closer)
    return [*stretches, text[prose_start:]], [formula for formula in formulas if formula]


def _is_quotation(span: str) -> bool:
    return bool(
        _BREAK.search(span) or re.search(r"\w(?:''|[.,]?'\s)", span) and "'" not in span[:1]
    )


def _inline_end(text: str, start: int) -> int:
    """Where the formula that a single dollar opens is closed, or -1 if it opens none."""
    end = next((m.start() for m in _INLINE.finditer(text, start) if m[0] == "$"), -1)
    if end < 0:
        return end
    body, after = text[start:end], text[end + 1 : end + 2]
    if _TEX.search(body):
        return end
    if text[start - 2 : start - 1].isdigit() and not body[0].isalnum() and _WORD.search(body):
        return -1  # a price with its sign behind it
    # With no sign of TeX in between, the closing dollar may really open something of its own.
    opens_next = after.isdigit() or (body[-1].isspace() and (after.isalpha() or after == "\\"))
    if _PRICE.match(body) and (after.isdigit() and not body[-1].isalnum() or _WORD.search(body)):
        return -1 if opens_next or not body[-1].isalnum() and body[-1] != ")" else end
    words = len(_WORD.findall(body))
    return -1 if words and (_BREAK.search(body) or words > 1 and opens_next) else end
