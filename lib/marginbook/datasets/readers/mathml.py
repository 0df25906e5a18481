"""From a MathML element to LaTeX. Symbols stay as characters, which the parser reads alike."""

import re
from typing import Any

_MAX_DEPTH = 150
_LAYOUTS = {
    "mfrac": r"\frac{%s}{%s}",
    "msub": "%s_{%s}",
    "msup": "%s^{%s}",
    "msubsup": "%s_{%s}^{%s}",
    "munder": "%s_{%s}",
    "mover": "%s^{%s}",
    "munderover": "%s_{%s}^{%s}",
}
_ACCENTS = {
    mark: name
    for name, marks in {
        "bar": "¯‾―ˉ_\u0304\u0305\u0332",
        "hat": "^ˆ\u0302",
        "tilde": "~˜\u0303",
        "vec": "→\u20d7",
        "dot": "˙\u0307",
        "ddot": "¨\u0308",
        "check": "ˇ\u030c",
        "overbrace": "⏞︷",
        "underbrace": "⏟︸",
    }.items()
    for mark in marks
}
_FONTS = {"double-struck": "mathbb", "script": "mathcal", "fraktur": "mathfrak", "bold": "mathbf"}
_ESCAPES = str.maketrans(
    {mark: "\\" + mark for mark in "{}%#&$_"}
    | {"\\": r"\backslash ", "~": r"\sim ", "\xa0": " "}
    | dict.fromkeys("\u2061\u2062\u2063\u2064\u200b", "")
)
_RELATIONS = {"∣": r"\mid ", "∥": r"\parallel "}
_FENCED = {"(": "pmatrix", "[": "bmatrix", r"\{": "cases"} | dict.fromkeys("|∣‖∥", "vmatrix")


def text_of(node: Any) -> str:
    """All the text within an element."""
    return "".join(node.itertext())


def formula_latex(math: Any) -> str:
    """The TeX that a formula was made from if the page has it, and otherwise a translation."""
    notes = [n for n in math.iter("annotation") if n.get("encoding", "").lower().endswith("tex")]
    latex = text_of(notes[0]) if notes else math.get("alttext", "")
    spoken = not notes and "\\" not in latex and re.search("[a-z]{4} [a-z]", latex, re.I)
    if spoken or not latex.strip():  # some publishers' alttext is the formula read aloud
        return _latex(math, 0)
    latex = re.sub(r"(?<!\\)%\n", "", latex).strip()  # LaTeXML folds long lines
    return latex[15:-1] if latex.startswith(r"{\displaystyle ") and latex.endswith("}") else latex


def _latex(node: Any, depth: int) -> str:
    """Translate an element of presentation MathML, and all within it, to LaTeX."""
    if depth > _MAX_DEPTH:
        raise ValueError(f"a formula is nested more than {_MAX_DEPTH} elements deep")
    tag, children = node.tag, [child for child in node if isinstance(child.tag, str)]
    if tag in ("mi", "mn", "mo", "mtext", "ms") and not children:
        return _token(node)
    if tag == "mspace":
        wide = re.match(r"[1-9][\d.]*em", node.get("width", ""))
        return r"\\" if node.get("linebreak") == "newline" else r"\quad " if wide else " "
    if tag in ("annotation", "annotation-xml", "mphantom"):
        return ""
    parts = [_latex(child, depth + 1) for child in children]
    mark = text_of(children[1]).strip() if tag in ("mover", "munder") and len(parts) == 2 else ""
    if accent := _ACCENTS.get(mark):
        return rf"\{'underline' if (tag, accent) == ('munder', 'bar') else accent}{{{parts[0]}}}"
    if len(parts) == 2 and re.fullmatch(r"0[.0]*[a-z]*", node.get("linethickness", "")):
        return rf"{{{parts[0]}\atop {parts[1]}}}"
    if tag in _LAYOUTS and len(parts) == _LAYOUTS[tag].count("%"):
        if tag != "mfrac" and (not parts[0] or children[0].tag in _LAYOUTS and parts[0][-1] == "}"):
            parts[0] = f"{{{parts[0]}}}"
        return re.sub(r"\^\{([′″‴' ]+)\}$", r"\1", _LAYOUTS[tag] % tuple(parts))
    if tag == "mroot" and len(parts) == 2:
        return rf"\sqrt[{parts[1]}]{{{parts[0]}}}"
    if tag == "mtable" and (len(parts) > 1 or "&" in "".join(parts)):
        name = "aligned" if (node.get("columnalign", "")).startswith("right") else "matrix"
        return rf"\begin{{{name}}}" + r"\\ ".join(parts) + rf"\end{{{name}}}"
    if tag in ("mtr", "mlabeledtr"):
        return "&".join(parts[tag == "mlabeledtr" :])
    if tag == "mmultiscripts":
        return "".join(f"{'_^'[i % 2 == 0]}{{{x}}}" if i and x else x for i, x in enumerate(parts))
    if tag == "mfenced":
        opener, between, closer = (
            node.get(name, usual).translate(_ESCAPES)
            for name, usual in (("open", "("), ("separators", ","), ("close", ")"))
        )
        parts = [opener, between[:1].join(parts), closer]
    return rf"\sqrt{{{_row(parts)}}}" if tag == "msqrt" else _row(parts)


def _row(parts: list[str]) -> str:
    """Join the LaTeX of a row's parts. A table or stack in brackets is a matrix or a binomial."""
    parts = [part for part in parts if part]
    for i, part in enumerate(parts[1:], 1):
        opener, name = parts[i - 1], ""
        if part.startswith(r"\begin{") and part.endswith(("{matrix}", "{aligned}")):
            name = _FENCED.get(opener, "")
            body = part[part.index("}") + 1 : part.rindex(r"\end")]
            whole = rf"\begin{{{name}}}{body}\end{{{name}}}"
        elif opener == "(" and part[:1] == "{" and r"\atop " in part:
            name, whole = "binom", r"\binom" + part.replace(r"\atop ", "}{", 1)
        if name:
            parts[i - 1 : i + 1] = "", whole
            if name != "cases" and parts[i + 1 :]:
                parts[i + 1] = ""
    return "".join(parts)


def _token(node: Any) -> str:
    """Translate a token element: an identifier, a number, an operator or text."""
    if node.tag in ("mtext", "ms"):
        return rf"\text{{{text_of(node).translate(_ESCAPES)}}}" if text_of(node).strip() else " "
    text = text_of(node).strip().translate(_ESCAPES)
    if text in _RELATIONS and node.tag == "mo" and not {"fence", "stretchy"} & {*node.attrib}:
        return _RELATIONS[text]
    if text.isascii() and text.replace(" ", "").isalpha():
        font = _FONTS.get((node.get("mathvariant", "")).removesuffix("-italic"))
        if font or len(text) > 1:
            return rf"\{font or 'operatorname'}{{{text.replace(' ', '')}}}"
    return text
