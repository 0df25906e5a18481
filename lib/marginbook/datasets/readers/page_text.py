"""From a web page to its prose, with its formulas as LaTeX."""

import html
import re
from typing import Any
from urllib.parse import unquote, unquote_plus

from lxml import etree

from marginbook.datasets.readers.mathml import formula_latex, text_of
from marginbook.datasets.readers.post_html import plain_text

_UNREAD_TAGS = {"title", "style", "template", "noscript", "nav", "footer", "button", "select"}
_UNREAD_TAGS |= {"textarea", "svg", "iframe", "dialog", "mjx-math"}
_UNREAD_CLASS = re.compile(
    r"(?<!\S)(?:MathJax_Preview|katex-html|mw-editsection|headerlink|references|eqno"
    r"|ltx_(?:bibliography|cite|tag|authors)|sr-only|visually-?hidden|screen-reader-text"
    r"|v-visible-sr|dno|(?:d-none|hidden)(?!.*\b(?:d-)?(?:sm|md|lg|xl)[-:](?:block|flex|inline)))"
    r"(?!\S)"
)
_UNREAD_ROLES = {"navigation", "contentinfo", "search", "dialog"}
_HIDING_STYLE = re.compile(r"(?<![\w-])(?:display\s*:\s*none|visibility\s*:\s*hidden)", re.I)
# The classes of MathJax 2's rendering of a formula, which comes before the script with its source.
_DRAWN = re.compile(r"MathJax(?:_\w+)?(?!\S)|MJXc-display")
_FORMULA_CLASSES = {"math", "math-container", "mwe-math-element"}
_PICTURE_CLASS = re.compile(r"(?<!\S)(?:math|latex\w*|tex|equation|formula|mwe-math\S+)(?!\S)")
#: The address of a picture that a server draws from the LaTeX in it, as a field or as the query.
_RENDERED = re.compile(
    r"[?&](?:latex|tex|math|formula)=(?P<field>[^&]+)|cht=tx.*chl=(?P<chart>[^&]+)"
    r"|(?:\.latex|(?:mime|math)tex\.cgi|codecogs\.com/\w+\.\w+)\?(?P<query>.+)",
    re.S,
)
_LOOKS = re.compile(r"\\(?:dpi\{\d+\}|inline|[bf]g(?:_\w+|\{\w+\})|fn_\w+|[lL]arge|huge|small)")
_BLOCK = re.compile(
    "p|div|h[1-6r]|[oud]l|li|d[dt]|blockquote|table|tr|section|article|header|(?:fig)?caption"
    "|aside|main|center|summary|details|address|figure"
)
_START = re.compile(
    r"""<([a-zA-Z][\w:-]*+)(?:((?:\s*+[\w:.@-]++(?:\s*=\s*(?:"[^"]*"|'[^']*'|[^\s<>$]++))?+)*+)"""
    r"\s*/?>)?"
)
_MAY_STAY_OPEN = re.compile(r"html|head|body|meta|link|img|input|w?br|hr|p|li|d[dt]|t[rdh]|col")
_PRICE = re.compile(r"(?<![^\s(>–-])\$(?=\d[^$]*+(?:\$\d|\Z))")


def page_text(source: str) -> str:
    """The prose of a page, or of its title and its ``main`` element. Code goes in backticks."""
    pieces, stack = list[str](), _read_parts(_parse(source))[::-1]
    while stack:
        if isinstance(node := stack.pop(), str):
            pieces.append(node)
        elif (whole := _whole(node)) is not None:
            pieces.append(whole and f"\0{html.escape(whole, quote=False)}\0")
        else:
            before, after = _around(node)
            stack.append(after)
            for child in reversed(node):
                stack += [html.escape(child.tail or "", quote=False), child]
            stack.append(before + html.escape(node.text or "", quote=False))
    # Zero bytes set formulas and code apart from prose. Escape the $ of a price in the prose, so
    # that it cannot open a formula that a later $ closes.
    pieces = "".join(pieces).split("\0")
    if len(pieces) > 1:
        pieces[::2] = [_PRICE.sub(r"\\$", prose) for prose in pieces[::2]]
    return plain_text("".join(pieces)).replace("\xa0", " ").replace("\xad", "")


def _parse(source: str) -> Any:
    """The root element of a page."""
    parser = etree.HTMLParser(encoding="utf-8", huge_tree=True, remove_comments=True)
    root = etree.fromstring(f"<html>{_mend(source)}".encode(errors="replace"), parser)
    if any(error.type_name == "ERR_RESOURCE_LIMIT" for error in parser.error_log):
        raise ValueError("its elements are nested over 2,048 deep: is some tag never closed?")
    return root


def _mend(source: str) -> str:
    """Rewrite what lxml would misread: MathML's prefix, an early end, and the < of $a<b$."""
    source = re.sub(r"(</?)\w+:(?=m[a-z]+\b|semantics|annotation|none)", r"\1", source)
    closed = {name.lower() for name in re.findall(r"</([\w:-]+)", source)}

    def mend(tag: re.Match[str]) -> str:
        name, attributes = tag[1].lower(), tag[2]
        known = name in closed or _MAY_STAY_OPEN.fullmatch(name)
        if attributes is None:  # not well formed
            is_tag = known and len(name) > 2
        elif attributes:
            is_tag = "=" in attributes or "hidden" in attributes or known and len(name) > 1
        else:
            is_tag = known and name != "a" or len(name) > 2
        return tag[0] if is_tag or tag[0].endswith("/>") else "&lt;" + tag[0][1:]

    return re.sub(r"</(?:body|html|BODY|HTML)\s*>", "", _START.sub(mend, source))


def _read_parts(root: Any) -> list[Any]:
    """The page's ``main`` element, after the heading above it if it has none; or else the page."""

    def shown(query: str, start: Any) -> list[Any]:
        found = start.xpath(query)
        return [n for n in found if not any(map(_is_unread, [n, *n.iterancestors()]))]

    for main in shown("//main | //*[@role='main']", root)[:1]:
        return [main] if shown(".//h1", main) else [*shown("preceding::h1", main)[-1:], main]
    return [root]


def _is_unread(node: Any) -> bool:
    """Whether an element is hidden, or is a page's furniture and not its text."""
    if node.tag in _UNREAD_TAGS or not isinstance(node.tag, str):
        return True
    if node.tag == "script":
        return not node.get("type", "").startswith("math/")
    if not node.attrib or node.tag in ("html", "body") or node.get("id", "").startswith("S:"):
        return False  # a script reveals a hidden body, and the parts that React streams
    classes = node.get("class", "")
    return bool(
        _UNREAD_CLASS.search(classes)
        or _HIDING_STYLE.search(node.get("style", ""))
        or node.get("hidden", "until-found") != "until-found"
        or node.get("role") in _UNREAD_ROLES
        or node.get("id") == "MathJax_Message"
        or (node.tag == "sup" and "reference" in classes.split())
    )


def _whole(node: Any) -> str | None:
    """The text of an element that is a formula, code or unread, and None for any other."""
    if _is_unread(node):  # but a picture's formula may be hidden beside it
        if len(node) != 1 or node[0].tag != "math":
            return ""
        beside = [near for near in (node.getprevious(), node.getnext()) if near is not None]
        is_source = any(near.tag in ("img", "svg") and not _picture_latex(near) for near in beside)
        return _whole(node[0]) if is_source else ""
    tag, classes = node.tag, node.get("class", "")
    if tag in ("pre", "code") and not node.xpath(".//math | .//script"):
        return f"\n```\n{text_of(node)}\n```\n" if tag == "pre" else f"`{text_of(node) or ' '}`"
    if classes and tag != "mjx-container" and _DRAWN.match(classes):
        return "" if getattr(node.getnext(), "tag", "") == "script" else None
    if tag == "math":
        return _delimited(formula_latex(node))
    if tag == "img":
        return _delimited(_picture_latex(node)) or None
    if tag == "script":
        if "mml" in node.get("type"):
            return page_text(text_of(node))
        latex = re.sub(r"%? ?<!\[CDATA\[|%? ?\]\]>", "", text_of(node))
        return _delimited(plain_text(latex.replace("<", "&lt;")))
    if tag not in ("span", "div") or _FORMULA_CLASSES.isdisjoint(classes.split()):
        return None
    if not len(node):
        return _delimited(node.text or "")
    if sources := node.xpath(".//script") or node.xpath(".//math"):
        return _whole(sources[0]) if "mwe-math-element" in classes else None
    if images := node.xpath(".//img"):
        return _delimited(images[0].get("alt", ""))
    return None if node.xpath(".//sup | .//sub | .//i | .//em") else _delimited(text_of(node))


def _picture_latex(image: Any) -> str:
    """The LaTeX of a picture that shows a formula, from its address or its alternative text."""
    alt = image.get("alt", "").strip()
    if alt and _PICTURE_CLASS.search(image.get("class", "")):
        return alt
    if found := _RENDERED.search(image.get("src", "")):
        query = found["query"] and unquote(found["query"]).replace("&space;", " ")
        return _LOOKS.sub("", html.unescape(query or unquote_plus(found[found.lastindex or 0])))
    if re.fullmatch(r"\$.+\$|\\[([].+\\[])]|\\begin\{.+\}", alt, re.S):
        return alt
    is_drawn = re.search("latex|math|equation", image.get("src", ""), re.I)
    return alt if is_drawn and re.search(r"[\\^=]", alt) else ""


def _delimited(latex: str) -> str:
    """A formula between delimiters, unless it has them or is blank."""
    latex = latex.strip()
    return latex if not latex or latex.startswith(("$", r"\(", r"\[")) else rf"\({latex}\)"


def _around(node: Any) -> tuple[str, str]:
    """The text to put before and after an element's content, such as a paragraph break."""
    if node.tag in ("sup", "sub") and node.find(".//a") is None:
        return f"<{node.tag}>", f"</{node.tag}>"
    if _BLOCK.fullmatch(node.tag):
        return "\n\n", "\n\n"
    return {"br": "\n", "td": " ", "th": " ", "sup": " ", "img": " "}.get(node.tag, ""), ""
