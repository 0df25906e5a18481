"""`read_table`: find a file's format, and split it into rows of cells."""

import contextlib
import io
import itertools
import json
import re
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from importlib.util import find_spec, module_from_spec
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from marginbook.datasets.readers.arff_files import arff_table
from marginbook.datasets.readers.decoding import COMPRESSION, DAMAGED, decode
from marginbook.datasets.readers.mat_files import mat_table
from marginbook.datasets.readers.table_cells import Row, find_table, is_number, tidy, typed_frame
from marginbook.datasets.readers.workbooks import sheet_rows


def _own_csv() -> Any:
    """Load a private instance of the parser behind `csv`, with no limit on a cell's length.

    Raising the limit with `csv.field_size_limit` would change it for the whole process.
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
    header : bool or None, default=None
        True if the first row that is not blank or skipped names the columns, and False if none
        does. None looks for the header below any titles.
    skip : list of int, default=()
        Lines to leave out, counted from 1 as in an editor (in a workbook, rows).
    text : str or list of str, default=()
        Columns to keep as text, even if they look like numbers.
    missing : str or list of str, default=()
        Further values that mean a gap, in every column. An empty cell always does; ``NA``, ``?``
        and the like do only among numbers.
    sep : str or None, default=None
        The separator: one character, or ``" "`` for runs of blanks. None finds it.
    decimal : {".", ","} or None, default=None
        The decimal mark. None finds it from the numbers.
    encoding : str or None, default=None
        The name of the encoding. None chooses between Unicode and Windows-1252.
    sheet : str or None, default=None
        The name of a workbook's sheet. None takes the only one with a table.

    Returns
    -------
    DataFrame
        From ARFF, ``attrs["targets"]`` lists the columns that MEKA's ``-C`` names, and
        ``attrs["weights"]`` the rows' weights, if the file has them.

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
            rows = [row for row in sheet_rows(data, sheet) if row.line not in skip]
            return typed_frame(*find_table(rows, header), text, missing, decimal, None)
        lines = decode(data, encoding, path.name).rstrip("\x1a").split("\n")
        lines = ["" if number in skip else line for number, line in enumerate(lines, 1)]
        first = next((line.strip() for line in lines if line.strip()[:1] not in ("", "%")), "")
        if suffix == ".arff" or first.lower().startswith("@relation"):
            return arff_table(lines)
        if suffix in (".jsonl", ".ndjson", ".json") or first.startswith('{"'):
            return typed_frame(*_json_rows(lines), text, missing, decimal, ".", True)
        if declared := re.fullmatch(r'"?sep=(.)"?', lines[0], re.IGNORECASE):  # Excel's hint
            sep, lines[0] = sep or declared[1], ""
        sep = sep or _separator(lines)
        names, rows = find_table([*_split(lines, sep)], header)
        usual = None if sep == ";" else "."
        return typed_frame(names, rows, text, missing, decimal, usual, sep == ",")
    except (*DAMAGED, zipfile.BadZipFile) as error:
        raise ValueError(f"{path.name}: the file is damaged ({error})") from error
    except ValueError as error:
        raise ValueError(f"{path.name}: {error}") from None


def _unpack(data: bytes, path: Path) -> tuple[bytes, str]:
    """The content of a packed file, and the suffix that it had before packing."""
    suffix = path.suffix.lower()
    if suffix in COMPRESSION:
        return COMPRESSION[suffix].decompress(data), Path(path.stem).suffix.lower()
    if suffix == ".zip":
        archive = zipfile.ZipFile(io.BytesIO(data))
        names = [name for name in archive.namelist() if not re.search(r"/$|^__MACOSX", name)]
        if len(names) != 1:
            raise ValueError(f"the archive holds {len(names)} files: unpack it, and read one")
        return archive.read(names[0]), Path(names[0]).suffix.lower()
    return data, suffix


def _split(lines: list[str], sep: str) -> Iterator[Row]:
    """Split lines into rows of cells. In a tab-separated file, a stray quote is plain text."""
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
    """The separator that splits the largest number of the first rows to the same width."""
    if _blanks_beside_tabs(lines):
        return " "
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


def _blanks_beside_tabs(lines: list[str]) -> bool:
    """Whether blanks separate numbers in a file that has tabs too."""

    def has_numbers(cell: str) -> bool:
        words = [word for word in cell.split() if word not in ("?", "NA")]
        return len(cell.split()) > 1 and all(map(is_number, words)) and not is_number(cell)

    sample = [*itertools.islice((x for x in lines if x.strip()[:1] not in ("", "#")), 200)]
    start = next((i for i, x in enumerate(sample) if any(map(is_number, x.split()))), len(sample))
    if not any("\t" in line for line in sample[start:]):
        return False
    sample = sample[max(start - 1, 0) :]  # the rows with numbers, and their header
    try:
        tabbed = [row.cells for row in _split(sample, "\t")]
    except ValueError:
        return False
    with contextlib.suppress(ValueError):
        rows = [row.cells for row in _split(sample, " ")]
        numeric = 2 * sum(map(is_number, rows[-1])) >= len(rows[-1])
        if len(rows) == len(sample) and len({*map(len, rows)}) == 1:
            ragged = numeric and len({*map(len, tabbed)}) > 1
            return ragged or any(has_numbers(cell) for cells in tabbed for cell in cells)
    for column in zip(*tabbed, strict=False):
        body = column[bool(start) :]
        if body and all(map(has_numbers, body)) and len({len(x.split()) for x in column}) == 1:
            raise ValueError(
                f"blanks separate the numbers in {column[-1]!r:.40}, but do not split every line "
                'evenly: put quotes around text with blanks, or pass sep="\\t" for tabs only'
            )
    return False


def _json_rows(lines: list[str]) -> tuple[list[str], list[Row]]:
    """The keys and rows of JSON objects, which follow one another or are in an array."""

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
