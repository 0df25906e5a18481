"""Weka's ARFF: a header that declares each column, and then dense or sparse rows."""

import codecs
import re
import unicodedata
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from marginbook.datasets.readers.mat_files import MAX_CELLS

# Commas and blanks only separate. A token is a quoted text, a brace, a word or a stray quote.
_START = r"""%.*|('(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+"|[{}'"]|"""
_WEKA = re.compile(_START + r"""[^\0- ,{}%'"]+)""")
_LENIENT = re.compile(_START + r"[^\0- ,{}]+)")  # other programs write 50% and o'clock unquoted
#: An escape that Java shares with Python, or else a character that a backslash only protects.
_ESCAPE = re.compile(r"\\(?:[0-3][0-7]{2}|[0-7]{1,2}|u[0-9a-fA-F]{4}|[abfnrtv]|(.))")
_EMPTY = re.compile(r"(?:^|(?<=,))\s*+(?=,|$)")
_TYPES = {"numeric": float, "real": float, "integer": float, "string": str, "date": str}

Kind = Any  # float, str, or a tuple of levels
Lines = Iterator[tuple[int, str]]


def arff_table(lines: list[str]) -> pd.DataFrame:
    """The table, with MEKA's ``targets`` and the rows' ``weights``, if any, in its ``attrs``."""
    stripped = ((n, unicodedata.normalize("NFC", x.strip())) for n, x in enumerate(lines, 1))
    rest = ((n, line) for n, line in stripped if line.lstrip(", \t")[:1] not in ("", "%"))
    relation, kinds = _header(rest)
    rows, width, last = [*rest], len(kinds), [*kinds.values()][-1]
    if not rows:
        raise ValueError("the file has no rows of data")
    if width * len(rows) > MAX_CELLS:
        raise ValueError(f"its {width:,} columns would make a table of over {MAX_CELLS:,} cells")

    dense_rows, dense, weights = [], [], {}
    sparse: list[dict[int, str]] = [{} for _ in kinds]  # for each column, its tokens by row
    for i, (number, line) in enumerate(rows):
        try:
            tokens = _tokens(line) if line[0] == "{" else _dense_tokens(line, width, last)
            if len(tokens) > 3 and tokens[-3] == "{" and tokens[-1] == "}":
                weights[i], tokens = _weight(tokens[-2]), tokens[:-3]
            if line[0] == "{":
                for j, token in _pairs(tokens, width):
                    sparse[j][i] = token
            elif len(tokens) == width:
                dense_rows.append(i)
                dense.append(tokens)
            else:
                raise ValueError(f"has {len(tokens)} values, but there are {width} attributes")
        except ValueError as error:
            raise ValueError(f"line {number} {error}: mend it, or pass skip=[{number}]") from None

    columns, dtype_of, whole = {}, cache(pd.CategoricalDtype), np.array(dense_rows, dtype=int)
    written = zip(*dense, strict=True) if dense else [()] * width
    for (name, kind), cells, extra in zip(kinds.items(), written, sparse, strict=True):
        places = np.concatenate([whole, np.fromiter(extra, int)])
        values = _values([*cells, *extra.values()], kind)
        if None in values:
            k = values.index(None)
            wanted = {float: "a number", str: "a text"}.get(kind, "one of its declared levels")
            raise ValueError(
                f"line {rows[places[k]][0]} has {[*cells, *extra.values()][k]!r:.40} for "
                f"attribute {name!r}, which is not {wanted}"
            )
        if kind is str:
            column = np.full(len(rows), np.nan, dtype=object)
        else:  # what a sparse row omits is zero, or the first level
            column = np.zeros(len(rows), dtype=float if kind is float else np.int32)
        column[places] = values
        if isinstance(kind, tuple):
            columns[name] = pd.Categorical.from_codes(column, dtype=dtype_of(kind))
        else:
            columns[name] = pd.Series(column, dtype=kind) if kind is str else column
    frame = pd.DataFrame(columns, copy=False)
    if targets := _targets(relation, [*kinds]):
        frame.attrs["targets"] = targets
    if weights:
        frame.attrs["weights"] = [weights.get(i, 1.0) for i in range(len(rows))]
    return frame


def _tokens(line: str, pattern: re.Pattern[str] = _LENIENT) -> list[str]:
    """A line's tokens, with their quotes still on, and without its comment."""
    tokens = pattern.findall(line)
    if "'" in tokens or '"' in tokens:
        raise ValueError("has a quote that is not closed")
    return tokens if tokens[-1:] != [""] else tokens[:-1]


def _unquote(token: str) -> str:
    """A token's value, without its quotes and with its backslash escapes resolved."""
    if token[0] not in "'\"":
        return token
    text = _ESCAPE.sub(lambda m: m[1] or codecs.decode(m[0], "unicode_escape"), token[1:-1])
    # Java writes a rare character as a pair of escapes.
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _header(lines: Lines) -> tuple[str, dict[str, Kind]]:
    """The relation's name and each attribute's kind. Takes the lines up to ``@data``."""
    relation, kinds = "", dict[str, Kind]()
    for number, line in lines:
        try:
            keyword = re.split(r"""[\s,%'"]""", line, maxsplit=1)[0].lower()
            if keyword == "@data" and kinds:
                if line[5:].lstrip(", \t")[:1] not in ("", "%"):
                    raise ValueError("has values after @data: start them on a new line")
                return relation, kinds
            if keyword == "@relation" and not kinds:
                relation = " ".join(_LENIENT.findall(line[len(keyword) :]))
            elif keyword == "@attribute":
                name, kind = _attribute(_LENIENT.findall(line[len(keyword) :]))
                if name in kinds:
                    raise ValueError(f"declares {name!r} a second time: rename one")
                kinds[name] = kind
            else:
                wanted = "@attribute or @data" if kinds else "@relation or @attribute"
                raise ValueError(f"has {line!r:.40}, where ARFF has {wanted}")
        except ValueError as error:
            raise ValueError(f"line {number} {error}") from None
    raise ValueError("the file has no @data line, and so no rows of data")


def _attribute(tokens: list[str]) -> tuple[str, Kind]:
    """Parse the tokens after ``@attribute`` into a name and a kind.

    What follows the type (a range, a date's format, a weight) is ignored.
    """
    if len(tokens) < 2 or tokens[0] in ("{", "}", "'", '"'):
        raise ValueError("needs a name, with any quote closed, and then a type")
    name, word = _unquote(tokens[0]), re.split(r"[%\['\"]", tokens[1])[0].lower()
    if word == "{":
        levels = tokens[2 : tokens.index("}")] if "}" in tokens else ["{"]
        if {"{", "'", '"'} & {*levels}:
            raise ValueError(f"has a brace or a quote that is not closed, in {name!r}")
        return name, tuple(dict.fromkeys(map(_unquote, levels)))
    if word == "relational":
        raise ValueError(f"declares {name!r} relational: a table within a cell is not read")
    if word not in _TYPES:
        raise ValueError(
            f"gives {name!r} the type {tokens[1]!r:.40}, not one of {', '.join(_TYPES)} or "
            "{levels}: a name with blanks needs quotes"
        )
    return name, _TYPES[word]


def _dense_tokens(line: str, width: int, last: Kind) -> list[str]:
    """Split a dense row into tokens.

    A % that touches a value starts a comment, unless the row is complete and valid with it.
    """
    if line.isascii() and not any(mark in line for mark in "%'\"{}"):
        tokens = line.replace(",", " ").split()
    else:
        tokens = _LENIENT.findall(line)
        tokens = tokens if tokens[-1] else tokens[:-1]
        whole = len(tokens) == width or tokens[width : width + 1] == ["{"]
        if not whole or {"'", '"'} & {*tokens} or _values([tokens[width - 1]], last) == [None]:
            tokens = _tokens(line, _WEKA)
    if len(tokens) < width == line.count(",") + 1:  # an empty value is a gap
        return _tokens(_EMPTY.sub("?", line))
    return tokens


def _weight(token: str) -> float:
    """Parse the instance weight that may end a row."""
    with suppress(ValueError):
        return float(token)
    raise ValueError(f"has the weight {token!r:.40}, which is not a number")


def _pairs(tokens: list[str], width: int) -> Iterator[tuple[int, str]]:
    """The columns and tokens of a sparse row."""
    indices = tokens[1:-1:2]
    if tokens[-1] != "}" or len(tokens) % 2 or not all(map(str.isdecimal, indices)):
        raise ValueError("is not a sparse row, such as {0 1.5, 3 yes}")
    if len({*(columns := [*map(int, indices)])}) < len(columns):
        raise ValueError("has an index twice")
    if (largest := max(columns, default=0)) >= width:
        raise ValueError(f"has the index {largest}, but the attributes are 0 to {width - 1}")
    return zip(columns, tokens[2:-1:2], strict=True)


def _values(tokens: Sequence[str], kind: Kind) -> list[Any]:
    """Convert a column's tokens to numbers, texts or level codes. An invalid one gives None."""
    if kind is float:
        with suppress(ValueError):
            return [*map(float, tokens)]
    nominal = isinstance(kind, tuple)
    convert = {level: code for code, level in enumerate(kind)}.get if nominal else kind
    known: dict[str, Any] = {"?": -1 if nominal else np.nan}  # in quotes, it is a value
    for token in {*tokens} - {"?", "{", "}"}:
        with suppress(ValueError):
            known[token] = convert(_unquote(token))
    return [*map(known.get, tokens)]


def _targets(relation: str, names: list[str]) -> list[str]:
    """The columns that MEKA's option names: ``-C 6`` the first six, ``-C -6`` the last six."""
    option = re.search(r"""(?:^|[\s:'"])-C\s+([-+]?\d{1,9})(?![^\s'"])""", relation)
    if abs(count := int(option[1]) if option else 0) > len(names):
        warnings.warn(f"-C {count} asks for more targets than there are columns", stacklevel=4)
        return []
    return names[:count] if count >= 0 else names[count:]
