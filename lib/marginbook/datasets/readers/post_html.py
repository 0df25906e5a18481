"""From the HTML of a Stack Exchange post to plain text, with its formulas as LaTeX."""

import html
import re

# Only the site's own elements count as markup, so that a bare $a<b$ or $c>d$ is safe.
_ATTRIBUTES = r"""(?:\s+[\w-]+=(?:"[^"<]*"|'[^'<]*'))*\s*/?>"""
_BLOCKS = "p|div|br|hr|h[1-6]|[oud]l|li|d[dt]|blockquote|table|thead|tbody|t[rdh]"
_BLOCK = re.compile(rf"</?(?:{_BLOCKS}){_ATTRIBUTES}", re.I)
_INLINE = re.compile(rf"</?(?:a|b|i|s|em|strong|strike|del|span|img|kbd){_ATTRIBUTES}", re.I)
_FENCE = re.compile(rf"(?:<pre{_ATTRIBUTES}(?:<code{_ATTRIBUTES})?|(?:</code>)?</pre>)", re.I)
_CODE = re.compile(rf"</?code{_ATTRIBUTES}", re.I)
_COMMENT = re.compile(r"<!--[^<>]*-->")
# The site's notice on a duplicate quotes another question's title.
_NOTICE = re.compile(
    r"\A\s*<blockquote>\s*<p>\s*<strong>Possible Duplicates?:.*?</blockquote>", re.I | re.S
)
_CONTAINER = re.compile(r"<span\s[^<>]*math-container[^<>]*>((?:[^<]|<(?!/?span))*+)</span>", re.I)
_DELIMITED = re.compile(r"\s*(?:\$|\\[(\[]|\\begin\b|\Z)")

_TAG = re.compile(rf"<(/?)su([bp]){_ATTRIBUTES}", re.I)
_LINKED_MARK = re.compile(r"<sup>(?=<a\s)", re.I)
_ORDINAL = re.compile(r"<sup>(st|nd|rd|th|ème|er|[ºª®™])</sup>")
# The content of a superscript or subscript: short, and not a word or a footnote's [1] or dagger.
_INSIDE = r"(?:&#?\w+;|(?![^\W\d_]{4})[^<>$`\[†‡\n\\{}%#]){1,30}+"
_SCRIPT = rf"<su[bp]>(?:{_INSIDE}|<su[bp]>{_INSIDE}</su[bp]>){{1,3}}+</su[bp]>"
# What it is attached to: a number, a letter or two, a function's name or a bracket. After any
# other word, a superscript is a footnote's mark.
_NUMBER = r"\d++(?:,\d{3}(?!\d))*+(?:\.\d++)?"
_ENTITY = r"&(?!nbsp|..?quo|amp|[lg]t)[A-Za-z]{2,7};"
_LETTERS = rf"log|sin|cos|tan|{_ENTITY}|(?!i[st]|[bmw]e|[dst]o|o[fn]|u[ps])[^\W\d_]{{1,2}}"
_BRACKET = r"\((?:(?![^\W\d_]{4})[^()<$\n]){1,40}\)"
_BASE = rf"(?:{_NUMBER})?(?:{_LETTERS})|{_NUMBER} ?|{_BRACKET}"
_AFTER_FORMULA = re.compile(rf"(?<=[^\s$\\])\$((?:{_SCRIPT})++)")
_SCRIPTED = re.compile(
    r"(?P<verbatim>```.*?```|`[^`\n]*`|\$\$.*?\$\$|(?<!\\)\$(?=\S)[^$\n]*(?<=\S)\$"
    r"|\\\([^\n]{0,2000}?\\\))"
    rf"|(?:(?<!\w)|(?=\())(?>(?:{_BASE})(?:{_SCRIPT})++)++",
    re.S,
)


def post_text(row: dict[str, str]) -> str:
    """A post's title and HTML body as plain text. Code goes in backticks."""
    body = _COMMENT.sub("", _NOTICE.sub("", row.get("body", "").replace("\r\n", "\n")))
    body = _CONTAINER.sub(lambda m: m[1] if _DELIMITED.match(m[1]) else rf"\({m[1]}\)", body)
    body = plain_text(_CODE.sub("`", _FENCE.sub("\n```\n", body)))
    return re.sub(r"\n\s*\n", "\n\n", f"{row.get('title', '')}\n\n{body}").strip()


def plain_text(body: str) -> str:
    """Simple HTML without its tags and entities. Powers and indices become formulas."""
    body, scripts = _TAG.subn(lambda tag: f"<{tag[1]}su{tag[2].lower()}>", body)
    body = _INLINE.sub("", _BLOCK.sub("\n", _LINKED_MARK.sub(" ", body)))
    if scripts:
        body = _AFTER_FORMULA.sub(r"\1$", _ORDINAL.sub(r"\1", body))
        body = _SCRIPTED.sub(_latex, body)
        body = re.sub(r"(?<=\S)<su[bp]>", " ", body)  # a footnote's mark stays apart from its word
        body = _TAG.sub("", body)
    return re.sub(r"&#?\w+;", lambda entity: html.unescape(entity[0]), body)


def _latex(found: re.Match[str]) -> str:
    """Rewrite ``<sup>`` and ``<sub>`` as LaTeX, in delimiters unless in a formula or in code."""
    text = _TAG.sub(lambda tag: "}" if tag[1] else "^{" if tag[2] == "p" else "_{", found[0])
    if found["verbatim"]:
        return text
    return r"\(" + re.sub(r"(log|sin|cos|tan)(?=[_^])", r"\\\1", text) + r"\)"
