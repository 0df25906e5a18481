"""From a web page or Markdown to its prose, with its formulas as LaTeX."""

import html
import re
from typing import Any

from marginbook.datasets.readers.mathml import formula_latex
from marginbook.datasets.readers.post_html import plain_text

_UNREAD = """script:not([type^="math/"]), head, style, template, noscript, nav, footer, button,
    select, textarea, svg, iframe, [role=navigation], [role=contentinfo], [role=search],
    .MathJax_Preview, #MathJax_Message, mjx-math, .katex-html, .mw-editsection, .headerlink,
    sup.reference, .references, .eqno, .ltx_bibliography, .ltx_cite, .ltx_tag, .ltx_authors"""
# The classes of MathJax 2's rendering of a formula, which comes before the script with its source.
_DRAWN = re.compile(r"MathJax(?:_\w+)?|MJXc-display")
_FORMULA = """math, script, .mwe-math-element, .math-container, span.math, div.math, img.math,
    img.latex, img.tex"""
_BLOCK = re.compile(
    "p|div|h[1-6r]|[oud]l|li|d[dt]|blockquote|table|tr|section|article|header|(?:fig)?caption"
    "|aside|main|center|summary|details|address|figure"
)
_START = re.compile(
    r"""<([a-zA-Z][\w:-]*+)(?:((?:\s*+[\w:.@-]++(?:\s*=\s*(?:"[^"]*"|'[^']*'|[^\s<>$]++))?+)*+)"""
    r"\s*(/?)>)?"
)
_MAY_STAY_OPEN = re.compile(r"html|head|body|meta|link|img|input|w?br|hr|p|li|d[dt]|t[rdh]|col")
_PRICE = re.compile(r"(?<![^\s(>–-])\$(?=\d[^$]*+(?:\$\d|\Z))")


def page_text(source: str) -> str:
    """The prose of a page, or of its ``main`` element if it has one. Code goes in backticks."""
    import turbohtml

    page = turbohtml.parse(_mend(source))
    for node in page.select(_UNREAD):
        node.extract()
    pieces, stack = list[str](), list[Any](page.select("main, [role=main]")[:1] or page.children)
    stack.reverse()
    while stack:
        node = stack.pop()
        if isinstance(node, str):
            pieces.append(node)
        elif isinstance(node, turbohtml.Text):
            pieces.append(html.escape(node.text, quote=False))
        elif isinstance(node, turbohtml.Element):
            if (whole := _whole(node)) is not None:
                pieces.append(whole and f"\0{html.escape(whole, quote=False)}\0")
            else:
                before, after = _around(node)
                stack += [after, *reversed(node.children), before]
    # Zero bytes set formulas and code apart from prose. Escape the $ of a price in the prose, so
    # that it cannot open a formula that a later $ closes.
    pieces = "".join(pieces).split("\0")
    if len(pieces) > 1:
        pieces[::2] = [_PRICE.sub(r"\\$", prose) for prose in pieces[::2]]
    return plain_text("".join(pieces)).replace("\xa0", " ").replace("\xad", "")


def _mend(source: str) -> str:
    """Rewrite what an HTML parser would misread: XHTML's tags, and the ``<`` of ``$a<b$``."""
    source = re.sub(r"(</?)\w+:(?=m[a-z]+\b|semantics|annotation|none)", r"\1", source)
    closed = {name.lower() for name in re.findall(r"</([\w:-]+)", source)}

    def mend(tag: re.Match[str]) -> str:
        name, attributes = tag[1].lower(), tag[2]
        known = name in closed or _MAY_STAY_OPEN.fullmatch(name)
        if tag[3] and name != "br":
            return f"{tag[0][:-2]}></{name}>"
        if attributes is None:  # not well formed
            is_tag = known and len(name) > 2
        elif attributes:
            is_tag = "=" in attributes or known and len(name) > 1
        else:
            is_tag = known and name != "a" or len(name) > 2
        return tag[0] if is_tag else "&lt;" + tag[0][1:]

    return _START.sub(mend, source)


def _whole(node: Any) -> str | None:
    """The text of an element that is a formula or code, and None for any other."""
    if node.tag in ("pre", "code") and not node.select_one("math, script"):
        return f"\n```\n{node.text}\n```\n" if node.tag == "pre" else f"`{node.text or ' '}`"
    if node.tag != "mjx-container" and _DRAWN.fullmatch((node.attr("class") or " ").split(" ")[0]):
        after = node.next_sibling
        return "" if getattr(after, "tag", "") == "script" else None
    if not node.matches(_FORMULA):
        return None
    if (source := node.select_one("script") or node.select_one("math")) is not None:
        return _whole(source) if node.has_class("mwe-math-element") else None
    if node.tag == "math":
        latex = formula_latex(node)
    elif node.tag == "script" and "mml" in node.attr("type"):
        return page_text(node.text)
    elif (image := node if node.tag == "img" else node.select_one("img")) is not None:
        latex = image.attr("alt") or ""
    elif node.select_one("sup, sub, i, em"):
        return None  # set in plain HTML
    else:
        latex = re.sub(r"%? ?<!\[CDATA\[|%? ?\]\]>", "", node.text)
        latex = plain_text(latex.replace("<", "&lt;")) if node.tag == "script" else latex
    latex = latex.strip()
    return latex if not latex or latex.startswith(("$", r"\(", r"\[")) else rf"\({latex}\)"


def _around(node: Any) -> tuple[str, str]:
    """The text to put before and after an element's content, such as a paragraph break."""
    if node.tag in ("sup", "sub") and not node.select_one("a"):
        return f"<{node.tag}>", f"</{node.tag}>"
    if _BLOCK.fullmatch(node.tag):
        return "\n\n", "\n\n"
    return {"br": "\n", "td": " ", "th": " ", "sup": " ", "img": " "}.get(node.tag, ""), ""


_FRONT_MATTER = re.compile(
    r"\A\s*(---|\+\+\+) *\n(?=[\w-]+ *[:=])(.*?)\n(?:\1|\.\.\.) *$", re.S | re.M
)
_LITERAL = re.compile(
    r"""^[ ]*+(?P<fence>`{3,}+|~{3,}+)(?P<language>[^`\n]*)\n(?P<block>.*?)(?:^[ ]*(?P=fence)|\Z)
    | \$`(?P<formula>[^`]+)`\$ | `[^`\n]+` | \\\$
    | \$\$[^$]+\$\$ | \$(?![\d.,]++\s+[a-z]{2})[^$\n]+\$
    | \\\((?:[^\\]|\\[^()])*+\\\) | \\\[(?:[^\\]|\\[^][])*+\\\]
    | \\begin\{(?P<name>\w+\*?)\}(?:(?!\\begin\{(?P=name)|\n\n).){0,2000}?\\end\{(?P=name)\}
    | (?P<unread>\]\((?:[^()\n]|\([^()\n]*\))*+\) | !?\[(?=[^][\n]*\]\() | <https?:[^<>\s]*>
        | ^\ *\[[^][^\n]+\]:\ *\S+(?:\ +["'(][^\n]*)?$ | ^\#+\  | \*\*(?=\S)|(?<=\S)\*\*)""",
    re.VERBOSE | re.MULTILINE | re.DOTALL,
)


def markdown_text(source: str) -> str:
    """Markdown without its front matter, but for the title, and without its links' targets."""

    def title(front: re.Match[str]) -> str:
        return "".join(re.findall(r"^title *[:=] *(.*)", front[2], re.M)).strip("\"' ") + "\n"

    def as_html(found: re.Match[str]) -> str:
        inside = html.escape(found["block"] or found["formula"] or "")
        if found["formula"] or (found["language"] or "").strip("{} ") == "math":
            return f'<span class="math">{inside}</span>'
        if found["fence"]:
            return f"<pre>{inside}</pre>"
        return "" if found["unread"] else found[0].replace("<", "&lt;")

    source = re.sub(r"(?m)^(?:>(?: |$))+", "", _FRONT_MATTER.sub(title, source))  # quotations
    return page_text(_LITERAL.sub(as_html, source))
