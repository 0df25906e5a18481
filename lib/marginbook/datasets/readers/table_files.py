"""`read_table`: find a file's format and encoding, and split it into rows of cells."""

import bz2
import csv
import gzip
import io
import itertools
import json
import lzma
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from importlib.util import find_spec, module_from_spec
from os import PathLike
from pathlib import Path
from typing import Any

import arff
import pandas as pd

from marginbook.datasets.readers.mat_files import MAX_CELLS, mat_table
from marginbook.datasets.readers.table_cells import Row, find_table, is_number, tidy, typed_frame

__all__ = ["read_table"]

_PACKED: dict[str, Any] = {".gz": gzip, ".bz2": bz2, ".xz": lzma}
_DAMAGED = (EOFError, OSError, lzma.LZMAError, zlib.error, zipfile.BadZipFile)
# What other code pages look like when read as Windows-1252: runs of accents, symbols in words.
_GARBLED = re.compile(r"[À-ÿ]{4}|[a-z][ŠŽŸˆƒ‡]|[A-Za-z][¡-£¥¦¨¬¯³¶¹¿‚]+[a-z]|[ÂÃ][¡-¿]|â€")


def _own_csv() -> Any:
    """A private instance of the parser behind `csv`, with no limit on the length of a cell.

    The limit belongs to the instance, and the one that `csv` uses serves the whole process.
    """
    spec: Any = find_spec("_csv")
    spec.loader.exec_module(parser := module_from_spec(spec))
    parser.field_size_limit(2**31 - 1)
    return parser


_CSV = _own_csv()


def read_table(
    path: str | PathLike[str],
    *,
    header: bool | None = None,
    skip: Iterable[int] = (),
    text: str | Iterable[str] = (),
    missing: str | Iterable[str] = (),
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> pd.DataFrame:
    r"""Read CSV, TSV, JSON Lines, xlsx, ARFF or a benchmark's ``.mat``, as people save them.

    Separator, encoding, decimal mark and header are found from the file, which may be packed
    (gz, bz2, xz, zip). Where it can be read in two ways, a `ValueError` names the line, the value
    and the option below that settles it.

    Parameters
    ----------
    path : str or path
        A local file.
    header : bool, optional
        True if the first row that is not blank or skipped names the columns; False if none does.
    skip : list of int
        Lines to leave out, counted from 1 as in an editor (in a workbook, rows).
    text : str or list of str
        Columns to keep as text, even if they look like numbers.
    missing : str or list of str
        Further values that mean a gap, in every column. An empty cell always does; ``NA``, ``?``
        and the like do only among numbers.
    sep, decimal, encoding, sheet : str, optional
        The separator (``" "`` for runs of blanks), the decimal mark, the encoding and the sheet.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "soil.csv")
    ...     _ = path.write_text("Survey;\n\nzinc;use\n92,5;NA\nNA;forest\n")
    ...     read_table(path).to_dict("list")
    {'zinc': [92.5, nan], 'use': ['NA', 'forest']}
    """
    if decimal not in (None, ".", ",") or (sep is not None and len(sep) != 1):
        raise ValueError('decimal must be "." or ",", and sep must be one character')
    if not (isinstance(header, bool | None) and isinstance(skip, Iterable)):
        raise ValueError("header must be True, False or None, and skip a list of line numbers")
    path, skip = Path(path).expanduser(), set(skip)
    text, missing = ({x} if isinstance(x, str) else set(map(str, x)) for x in (text, missing))
    data = path.read_bytes()
    try:
        data, suffix = _unpack(data, path)
        if data.startswith(b"MATLAB") and (suffix == ".mat" or b"MAT-file" in data[:30]):
            return mat_table(io.BytesIO(data))
        if data.startswith(b"PK\x03\x04"):
            rows = [row for row in _sheet_rows(data, sheet) if row.line not in skip]
            return typed_frame(*find_table(rows, header), text, missing, decimal, None)
        lines = _decode(data, encoding).split("\n")
        lines = ["" if number in skip else line for number, line in enumerate(lines, 1)]
        first = next((line.strip() for line in lines if line.strip()[:1] not in ("", "%")), "")
        if suffix == ".arff" or first.lower().startswith("@relation"):
            return _arff_frame(lines)
        if suffix in (".jsonl", ".ndjson", ".json") or first.startswith('{"'):
            return typed_frame(*_json_rows(lines), text, missing, decimal, ".")
        if declared := re.fullmatch(r'"?sep=(.)"?', lines[0], re.IGNORECASE):  # Excel's hint
            sep, lines[0] = sep or declared[1], ""
        sep = sep or _separator(lines)
        usual = None if sep == ";" else "."
        return typed_frame(
            *find_table([*_split(lines, sep)], header), text, missing, decimal, usual
        )
    except _DAMAGED as error:
        raise ValueError(f"{path.name}: the file is damaged ({error})") from error
    except ValueError as error:
        raise ValueError(f"{path.name}: {error}") from None


def _unpack(data: bytes, path: Path) -> tuple[bytes, str]:
    """The content of a packed file, and the suffix that it had before packing."""
    suffix = path.suffix.lower()
    if suffix in _PACKED:
        return _PACKED[suffix].decompress(data), Path(path.stem).suffix.lower()
    if suffix == ".zip":
        archive = zipfile.ZipFile(io.BytesIO(data))
        names = [name for name in archive.namelist() if not re.search(r"/$|^__MACOSX", name)]
        if len(names) != 1:
            raise ValueError(f"the archive holds {len(names)} files: unpack it, and read one")
        return archive.read(names[0]), Path(names[0]).suffix.lower()
    return data, suffix


def _decode(data: bytes, encoding: str | None) -> str:
    if data.startswith((b"\xd0\xcf\x11\xe0", b"PAR1", b"%PDF", b"\x1f\x8b", b"7z\xbc")):
        raise ValueError("this is not a text file: save the table as CSV or as xlsx")
    # A byte-order mark, or else the zero bytes of ASCII letters, give UTF-16 and UTF-32 away.
    wide = {
        rb"\xff\xfe\0\0|.\0\0\0": "utf-32-le",
        rb"\0\0": "utf-32-be",
        rb"\xff\xfe|.\0": "utf-16-le",
        rb"\xfe\xff|\0": "utf-16-be",
    }
    known = encoding or next((wide[mark] for mark in wide if re.match(mark, data, re.S)), None)
    try:
        content = data.decode(known or "utf-8")
    except LookupError:
        raise ValueError(f"encoding={encoding!r} is not an encoding that Python knows") from None
    except UnicodeError:
        content = data.decode(known or "cp1252", errors="replace")
        if odd := re.search("\ufffd", content) or _GARBLED.search(content):
            line = content.count("\n", 0, odd.start()) + 1
            raise ValueError(
                f"line {line} is not {known or 'UTF-8 or Windows-1252'} text (it reads "
                f'{content[odd.start() : odd.end() + 8]!r}): pass encoding=, such as "cp1251"'
            ) from None
    if "\0" in content:
        line = content.count("\n", 0, content.index("\0")) + 1
        raise ValueError(f"line {line} holds a zero byte, as text does not: is encoding= needed?")
    return re.sub(r"\r\r\n|\r\n?", "\n", content).replace("\ufeff", "").rstrip("\x1a")


def _split(lines: list[str], sep: str) -> Iterator[Row]:
    """Rows of cells. Tab-separated files often leave their quotes as plain text."""
    if sep == " ":
        lines = [line.strip().replace("\t", " ") for line in lines]
    source, line = (f"{line}\n" for line in lines), 1
    reader = _CSV.reader(source, delimiter=sep, skipinitialspace=True, strict=True)
    while line <= len(lines):
        try:
            cells = next(reader)
        except _CSV.Error:
            if sep != "\t" or reader.line_num != line:
                raise ValueError(
                    f"line {line} has a quoted cell that does not end at a {sep!r}: "
                    f'{lines[line - 1][:60]!r}. Close it and double any " in it, or pass sep='
                ) from None
            cells = lines[line - 1].split(sep)
        yield Row(line, [*map(tidy, cells)])
        line = reader.line_num + 1


def _separator(lines: list[str]) -> str:
    """The separator that gives the most of the first rows one and the same width."""
    support, failed = dict[str, int](), []
    for sep in "\t;,| ":
        rows: list[Row] = []
        try:
            rows.extend(itertools.islice((r for r in _split(lines, sep) if any(r.cells)), 200))
        except ValueError:
            failed.append(sep)
        widths = Counter(len(row.cells) for row in rows)
        count = max((n for width, n in widths.items() if width > 1), default=0)
        plausible = sep != " " or (not support and rows and any(map(is_number, rows[-1].cells)))
        if count and count >= widths[1] - 2 * (sep != " " and count > 1) and plausible:
            support[sep] = count if sep != " " or count == len(rows) else 0
    best = [sep for sep, count in support.items() if count and count == max(support.values())]
    best = [sep for sep in best if sep not in failed] or best
    if len(best) > 1 and "\t" not in best:
        raise ValueError(f"both {best[0]!r} and {best[1]!r} split the lines evenly: pass sep=")
    return best[0] if best else ","


def _json_rows(lines: list[str]) -> tuple[list[str], list[Row]]:
    """Objects one after another, with or without an array around them."""

    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(record := {tidy(key): tidy(value) for key, value in pairs}) < len(pairs):
            raise ValueError(f"line {line} repeats a key, among {[key for key, _ in pairs]}")
        return record

    content, decoder = "\n".join(lines), json.JSONDecoder(object_pairs_hook=unique)
    records, spelling, line, start, end = [], dict[str, str](), 1, 0, 0
    while found := re.compile(r"[^\s,]").search(content, end):
        line, start = line + content.count("\n", start, found.start()), found.start()
        try:
            value, end = decoder.raw_decode(content, start)
        except (json.JSONDecodeError, RecursionError) as error:
            line = getattr(error, "lineno", line)
            raise ValueError(f"line {line} is not JSON: mend it, or pass skip=[{line}]") from None
        for record in value if isinstance(value, list) else [value]:
            if not isinstance(record, dict):
                raise ValueError(f"line {line} holds {record!r:.40}, where an object should be")
            for key in record:
                if (other := spelling.setdefault(key.lower(), key)) not in record:
                    raise ValueError(f"line {line} has the key {key!r}, but others have {other!r}")
            records.append((line, record))
    names = [*dict.fromkeys(key for _, record in records for key in record)]
    return names, [Row(n, [record.get(key) for key in names]) for n, record in records]


def _sheet_rows(data: bytes, sheet: str | None) -> Iterator[Row]:
    import openpyxl  # slow to import, and seldom needed
    from openpyxl.utils.escape import unescape

    try:
        values, formulas = (openpyxl.load_workbook(io.BytesIO(data), data_only=x) for x in (1, 0))
    except (KeyError, SyntaxError, OSError) as error:
        raise ValueError(f"this is not an xlsx workbook ({error})") from None
    filled = [page for page in values.worksheets if any(x for row in page.values for x in row)]
    filled = [page for page in filled if page.sheet_state == "visible"]
    names = [page.title for page in [page for page in filled if page.max_column > 1] or filled]
    if sheet not in values.sheetnames and (sheet is not None or len(names) != 1):
        raise ValueError(f"the sheets with data are {names}: choose one with sheet=")
    page = values[sheet or names[0]]
    merged = {  # a label merged down a column belongs to each of its rows
        (row, area.min_col): page.cell(area.min_row, area.min_col).value
        for area in page.merged_cells.ranges
        for row in range(area.min_row, area.max_row + 1)
        if area.min_col == area.max_col
    }
    for line, row in enumerate(page.values, 1):
        cells = []
        for column, value in enumerate(row, 1):
            cell = formulas[page.title].cell(line, column)
            if value is None and (cell.data_type, page.cell(line, column).data_type) == ("f", "n"):
                raise ValueError(
                    f"cell {cell.coordinate} holds {cell.value!r} but not its result: "
                    "open the workbook in a spreadsheet, and save it"
                )
            value = merged.get((line, column), value)
            if not isinstance(value, int | float):
                value = str(value).removesuffix(" 00:00:00") if value is not None else ""
                value = tidy(unescape(value))
            cells.append(value)
        yield Row(line, cells)


def _arff_frame(lines: list[str]) -> pd.DataFrame:
    """liac-arff would cut 2.5 to 2 in an integer column, and knows no dates: retype those."""
    declaration = r"""(?i)^\s*@attribute\s+('.*?'|".*?"|[^\s{]+)\s*"""
    for i, line in enumerate(itertools.takewhile(lambda x: x.lower().strip() != "@data", lines)):
        line = re.sub(declaration, r"@attribute \1 ", line.strip())
        line = re.sub(declaration + r"integer\b.*", r"@attribute \1 numeric", line)
        line = re.sub(declaration + r"date\b.*", r"@attribute \1 string", line)
        lines[i] = re.sub(r"(?i)^@relation\b.*", "@relation table", line)
    if (width := sum(line.startswith("@attribute") for line in lines)) * len(lines) > MAX_CELLS:
        raise ValueError(f"its {width:,} columns would make a table of over {MAX_CELLS:,} cells")
    try:
        content = arff.loads("\n".join(map(tidy, lines)))
    except (arff.ArffException, IndexError) as error:
        raise ValueError(f"not valid ARFF: {error}") from None
    except csv.Error as error:
        raise ValueError(f"{error}: put so long a value in quotes") from None
    types = {
        name: pd.CategoricalDtype(dict.fromkeys(kind))
        if isinstance(kind, list)
        else ("str" if kind == "STRING" else float)
        for name, kind in content["attributes"]
    }
    if not content["data"]:
        raise ValueError("the file has no rows of data")
    frame = pd.DataFrame(content["data"], columns=[*types])
    written = [line for line in map(str.strip, lines) if line[:1] not in ("", "%")][-len(frame) :]
    for j in (j for j, kind in enumerate(types.values()) if kind == "str"):
        left_out = re.compile(rf"\{{(?!(.*,)?\s*{j}\s)")  # of a sparse row; liac-arff says "0"
        frame.iloc[[bool(left_out.match(line)) for line in written], j] = None
    return frame.astype(types).where(frame.notna())
