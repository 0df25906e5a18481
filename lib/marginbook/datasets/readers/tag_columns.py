"""`split_tags`: several tags in each cell of a table's column."""

import ast
import contextlib
import json
import re
from collections.abc import Iterable
from typing import Any

import pandas as pd

#: A list as JSON, Python, NumPy, R or PostgreSQL prints it. The group that matches has its items.
_LIST = re.compile(
    r"""(?:array\()?\[(.*)\](?:,\s*dtype=.*)?\)?|(?:c|list)\((.*)\)|\((['"].*)\)|\{(.*)\}"""
    r"|character\(0()\)",
    re.S,
)
_QUOTED = re.compile(r"""(?<![\w'"])(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")(?!\w)""", re.S)


def split_tags(column: Iterable[Any], *, sep: str | None = None) -> list[list[str]]:
    """The tags of each row, without repeats. A blank cell has none.

    Parameters
    ----------
    column : Series or list
        Lists, or text in one of the forms ``a, b``, ``a;b``, ``a|b``, ``<a><b>``, or a list as
        JSON, Python, NumPy or R prints it.
    sep : str, default=None
        What separates the tags. Needed if that is ``" "``, or if the column has several marks.

    Examples
    --------
    >>> split_tags(["Algebra; Counting & Probability", None, "Geometry"])
    [['Algebra', 'Counting & Probability'], [], ['Geometry']]
    """
    if isinstance(column, str | pd.DataFrame) or sep == "":
        raise ValueError('pass one column, such as table["tags"], and a sep= that is not empty')
    cells = [cell if pd.api.types.is_list_like(cell) else _text(cell) for cell in column]
    texts = [cell for cell in cells if isinstance(cell, str) and cell]
    forms = {sep} if sep else {form for text in texts for form in _forms(text)}
    if len(forms) > 1:
        raise ValueError(f"the tags are written with each of {sorted(forms)}: pass sep=")
    form = forms.pop() if forms else ","
    rows = (_split(cell, form) if isinstance(cell, str) else cell for cell in cells)
    return [[*dict.fromkeys(filter(None, map(_text, row)))] for row in rows]


def _text(value: Any) -> str:
    """A cell or a tag as stripped text. A missing value is empty, and 3.0 is 3."""
    whole = isinstance(value, float) and value.is_integer()  # numbers in a column with gaps
    return "" if pd.isna(value) is True else str(int(value) if whole else value).strip()


def _forms(text: str) -> Iterable[str]:
    """The separators in a cell, or ``<>`` or ``[]`` if its tags are in brackets."""
    if text[0] + text[-1] == "<>" or _LIST.fullmatch(text):
        return ["<>" if text[0] == "<" else "[]"]
    return "|" if text[0] == text[-1] == "|" else re.findall(r"[,;|\n]", text)


def _split(text: str, form: str) -> Iterable[Any]:
    """Split a cell into tags, by a separator or a kind of bracket that `_forms` found."""
    if form not in ("<>", "[]") or not _forms(text or "-"):
        return text.split(None if form == " " else form)
    if form == "<>":
        return re.split(r">[\s,]*<", text[1:-1])
    items = "".join(found.groups("")) if (found := _LIST.fullmatch(text)) else text
    if not re.sub(r"np\.str_|None|null|nan|NA|[\s,()]", "", _QUOTED.sub("", items)):
        return map(_unquoted, _QUOTED.findall(items))
    sep = None if re.fullmatch(r"[\d\s]*", items) else ","  # NumPy prints no commas
    return (item.strip().strip('"') for item in items.split(sep))


def _unquoted(literal: str) -> str:
    """The text of a string in quotes, with JSON's or Python's escapes."""
    for parse in (json.loads, ast.literal_eval):
        with contextlib.suppress(ValueError, SyntaxError):
            return parse(literal)
    return literal[1:-1]
