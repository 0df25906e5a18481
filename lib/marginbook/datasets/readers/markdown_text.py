"""From Markdown to its prose and formulas, by way of the page that it makes."""

import html
import re
from functools import cache
from typing import Any

from marginbook.datasets.readers.page_text import page_text

_FRONT_MATTER = re.compile(
    r"\A\s*(---|\+\+\+) *\n(?=[\w-]+ *[:=])(.*?)\n(?:\1|\.\.\.) *$", re.S | re.M
)
#: Attributes at the end of a heading, as in ``{data-label="Top"}``, or of any line: ``{: .wide}``.
_ATTRIBUTES = re.compile(
    r"""(?m)(?:^(#+ .*?) \{:? *(?:[#.][a-zA-Z]|[\w-]+=["'\w]|-\})|(?:^| )\{(?:: +[#.\w]|#[a-z]))"""
    r"[^{\n]*(?<=\}) *$"
)
#: What Markdown must leave as it is: an escaped dollar, that of a price, and LaTeX's delimiters.
#: A dollar before a digit is a price's if the next dollar does not look like a formula's end.
_LITERAL = re.compile(
    r"\\\$|\$(?=\d(?:[^$\\]|\\.)*+(?:\Z|\$\d|(?<=[\s(])\$[\w\\(|{]))|(?<=\d)\$(?=[\s,.])"
    r"|\\\((?:[^\\]|\\[^()])*+\\\)|\\\[(?:[^\\]|\\[^][])*+\\\]"
    r"|\\begin\{(\w+\*?)\}(?s:(?!\\begin\{\1).)*?\\end\{\1\}"
)
#: Elements that would hide or change the rest of a page, if they are only mentioned.
_SWALLOWS = re.compile(
    r"<(?=(select|textarea|title|style|script|iframe|template|button|nav|footer|dialog|svg|main|math"
    r"|noscript|code|pre|xmp|plaintext)[\s>])"
)


def markdown_text(source: str) -> str:
    """The text that a reader of the page sees, after the title in its front matter."""

    def title(front: re.Match[str]) -> str:
        return "".join(re.findall(r"^title *[:=] *(.*)", front[2], re.M)).strip("\"' ") + "\n\n"

    source = _ATTRIBUTES.sub(r"\1", _FRONT_MATTER.sub(title, source))
    # Markdown finds lists and table cells before formulas, and would find them within one.
    source = re.sub(r"\$\$[^$`]++\$\$", lambda f: re.sub(r"\n *(?=[-+*=])", " ", f[0]), source)
    source = re.sub(r"(?m)^ *\|.*\$.*", lambda row: _with_bars_escaped(row[0]), source)
    page = _parser().render(source)
    closed = set(re.findall(r"</(\w+)", page))
    return page_text(_SWALLOWS.sub(lambda tag: "<" if tag[1] in closed else "&lt;", page))


def _with_bars_escaped(row: str) -> str:
    """A row of a table, in which the bars within formulas do not end cells."""
    return re.sub(r"\$(?!\d[\d.,]* *\|)[^$]++\$", lambda f: f[0].replace("|", r"\|"), row)


@cache
def _parser() -> Any:
    """CommonMark with tables, formulas, attributes, footnotes and admonitions."""
    from markdown_it import MarkdownIt  # slow to import, and seldom needed
    from mdit_py_plugins import admon, amsmath, attrs, dollarmath, footnote

    def literal(state: Any, silent: bool) -> bool:
        if found := _LITERAL.match(state.src, state.pos, state.posMax):
            state.pending += "" if silent else found[0]
            state.pos = found.end()
        return bool(found)

    def fence(renderer: Any, tokens: list[Any], i: int, *_: Any) -> str:
        form = "div" if tokens[i].info.strip("{} ") == "math" else "pre"
        return f'<{form} class="math">{html.escape(tokens[i].content)}</{form}>'

    parser = MarkdownIt("js-default", {"html": True})
    parser.use(dollarmath.dollarmath_plugin, double_inline=True, **_MATH)
    for plugin in (amsmath.amsmath_plugin, attrs.attrs_plugin, admon.admon_plugin):
        parser.use(plugin)
    parser.use(attrs.attrs_block_plugin).use(footnote.footnote_plugin, inline=False)
    parser.inline.ruler.before("math_inline", "literal", literal)
    parser.add_render_rule("fence", fence)
    for mark in ("footnote_ref", "footnote_anchor"):
        parser.add_render_rule(mark, lambda *_: "")
    return parser


_MATH: dict[str, Any] = {
    "renderer": lambda latex, _: html.escape(latex.strip("`")),  # GitLab writes $`x`$
    "label_renderer": lambda label: "",
}
