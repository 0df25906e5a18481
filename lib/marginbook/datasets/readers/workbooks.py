"""The rows of one sheet of an xlsx workbook."""

import io
from collections.abc import Iterable, Iterator
from typing import Any

from marginbook.datasets.readers.mat_files import MAX_CELLS
from marginbook.datasets.readers.table_cells import Row, tidy


def sheet_rows(data: bytes, sheet: str | None) -> Iterator[Row]:
    """A sheet's rows, up to its last value, whatever its styles and its declared size say."""
    import openpyxl  # slow to import, and seldom needed

    try:
        values, formulas = (openpyxl.load_workbook(io.BytesIO(data), data_only=x) for x in (1, 0))
    except (KeyError, SyntaxError, OSError) as error:
        raise ValueError(f"this is not an xlsx workbook ({error})") from None
    pages = {page.title: _filled(page) for page in values.worksheets}
    names = [name for name in pages if pages[name] and values[name].sheet_state == "visible"]
    names = [name for name in names if any(column > 1 for _, column in pages[name])] or names
    if sheet not in pages and (sheet is not None or len(names) != 1):
        raise ValueError(f"the sheets with data are {names}: choose one with sheet=")
    page = values[sheet or names[0]]
    cells = pages[page.title]
    for place, cell in formulas[page.title]._cells.items():
        if cell.data_type == "f" and place not in cells and page.cell(*place).data_type == "n":
            raise ValueError(
                f"cell {cell.coordinate} holds {cell.value!r} but not its result: "
                "open the workbook in a spreadsheet, and save it"
            )
    for area in page.merged_cells.ranges:  # a label merged down a column is in each of its rows
        if area.min_col == area.max_col and (top := (area.min_row, area.min_col)) in cells:
            cells |= dict.fromkeys(area.left, cells[top])
    lines, columns = (_with_gaps(place[axis] for place in cells) for axis in (0, 1))
    if len(lines) * len(columns) > MAX_CELLS:
        raise ValueError(f"its values are spread over more than {MAX_CELLS:,} cells")
    for line in lines:
        yield Row(line, [cells.get((line, column), "") for column in columns])


def _filled(page: Any) -> dict[tuple[int, int], Any]:
    """Map (row, column) to the value of each cell that has one.

    This reads openpyxl's private ``_cells``, since its iterators create every empty cell as well.
    """
    from openpyxl.utils.escape import unescape

    def plain(value: Any) -> Any:
        if isinstance(value, int | float):
            return value
        return tidy(unescape(str(value).removesuffix(" 00:00:00")))

    stored = ((place, cell.value) for place, cell in page._cells.items())
    return {place: x for place, value in stored if value is not None and (x := plain(value)) != ""}


def _with_gaps(used: Iterable[int]) -> list[int]:
    """The rows or columns in use, and up to three of each run of blank ones."""
    return sorted({n - back for n in {*used} for back in range(min(n, 4))})
