"""From the expanded tokens of an article to its prose and its formulas."""

import re
from pathlib import Path

from marginbook.datasets.readers.tex.macros import DISPLAYS, OTHER_FILE, Expander, Finder, prelude
from marginbook.datasets.readers.tex.prose import prose
from marginbook.datasets.readers.tex.tokens import Runaway

_APART = re.compile(
    r"\\(?:(?:frame|sub)?title|abstract|part|chapter|(?:sub)*(?:section|paragraph)|caption"
    r"|footnote|keywords)"
)
_DISPLAY = re.compile(rf"\\begin\{{{DISPLAYS}\}}")
_CLOSERS = {"$": "$", r"\(": r"\)", r"\[": r"\]"}
_BEGIN, _END = r"\begin{document}", r"\end{document}"
_DECIDES = re.compile(r"\\(?:@?if|If|expandafter|csname|let)")
_ATTEMPTS = 4


def tex_text(path: Path, source: str, find_file: Finder) -> list[tuple[Path, str]]:
    """The title and body of an article, or all of a fragment, in stretches.

    Each stretch comes with its file: the article, or the input in another folder that holds it.
    A loop may run away because we have misjudged a test or a group. The article is then read
    without the loop's macros.
    """
    banned = set[str]()
    for attempt in range(1, _ATTEMPTS + 1):
        tokens = Expander(path, find_file, prelude(), banned)
        tokens.insert(source)
        try:
            return [(file, "".join(text)) for file, text in _stretches(tokens)]
        except (Runaway, RecursionError):
            bodies = {name: macro.body for name in tokens.recent if (macro := tokens.macros[name])}
            loops = {name for name, body in bodies.items() if any(map(_DECIDES.match, body))}
            if tokens.copies & bodies.keys():
                loops = set(bodies)
            if attempt == _ATTEMPTS or not (loops := loops - prelude().keys()):
                break
            banned |= loops
    raise ValueError(f"{tokens.command} expands to itself, or to far too much text")


def _stretches(tokens: Expander) -> list[tuple[Path, list[str]]]:
    """Read the tokens. Of a preamble, only the title and the abstract are kept."""
    stretches, front = list[tuple[Path, list[str]]](), list[str]()
    article, preamble, documents = tokens.files[0][0], 0, 0

    def new_stretch() -> list[str]:
        elsewhere = (file for file, _ in tokens.files if file.parent != article.parent)
        stretches.append((next(elsewhere, article), []))
        return stretches[-1][1]

    text = new_stretch()
    for token in tokens:
        if token[0] not in "\\${}`'~&":
            text.append(token)
        elif token in _CLOSERS or token[1:3] == "be" and _DISPLAY.fullmatch(token):
            text.append(_formula(token, tokens))
        elif token == OTHER_FILE:
            text = new_stretch()
        elif token == r"\documentclass":  # a file that the article inputs may have one too
            preamble, front, text = len(stretches) if documents else 0, [], new_stretch()
        elif token == _BEGIN:
            del stretches[preamble:]
            tokens.push(front)
            preamble, front, text, documents = 10**9, [], new_stretch(), documents + 1
        elif token == _END:
            if (documents := documents - 1) <= 0:
                break
            tokens.stack.clear()
        elif _APART.fullmatch(token):
            tokens.command = token
            tokens.take("*")
            tokens.optional("<", ">")
            tokens.optional()
            tokens.push(part := ["\n\n", *tokens.argument(), "\n\n"])
            front += part if token in (r"\title", r"\abstract") and preamble < 10**9 else []
        elif token == r"\begin{abstract}" and not documents:
            tokens.push(part := [*tokens.until(r"\end{abstract}"), "\n\n"])
            tokens.groups.pop()
            front += part
        else:
            text.append(prose(token, tokens))
    return stretches


def _formula(opener: str, tokens: Expander) -> str:
    """The formula that starts here. As in TeX, a blank line ends one that was left open."""
    closer = _CLOSERS.get(opener, opener.replace("begin", "end", 1))
    double = opener == "$" and tokens.stack[-1:] == ["$"] and bool(tokens.stack.pop())
    parts, depth, tokens.in_formula = [" "], 0, True
    tokens.step("{")
    for token in tokens:
        if token[0] not in "\\${} \t\n":
            fuses = parts[-1][0] == "\\" and parts[-1][-1].isalpha() and token[0].isalpha()
            parts.append(f" {token}" if fuses else token)
        elif token == closer and (depth <= 0 or closer != "$"):
            if double:
                tokens.take("$")
            break
        elif token[0] in " \t\n":
            if token.count("\n") > 1 and opener in _CLOSERS:
                break
            parts.append(" ")
        elif token in "{}":
            depth += 1 if token == "{" else -1
            parts.append(token)
        elif token in (_BEGIN, _END):
            tokens.stack.append(token)
            break
        elif token != OTHER_FILE:  # a delimiter here is that of a formula in the formula's text
            parts.append("$" if token in (r"\(", r"\)", r"\[", r"\]") else token)
    tokens.step("}")
    tokens.in_formula = False
    latex = "".join(parts[1:] if opener in _CLOSERS else [opener, *parts[1:], closer])
    return rf"\({latex}\)" if opener in ("$", r"\(") and not double else rf"\[{latex}\]"
