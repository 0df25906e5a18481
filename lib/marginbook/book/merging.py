"""Put a student's own code into the copy that was handed out, whose checks are the ones to run."""

import ast
import json
from collections.abc import Iterator
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any, NamedTuple

from marginbook.book.handouts import YOUR_TURN, is_check, statements

GIVEN, STUDENTS, CHECK = "given", "student's", "check"


class Cell(NamedTuple):
    """What marking needs of a cell. `number` is its place in its notebook, from 1."""

    number: int
    id: str
    source: str
    is_code: bool
    is_widget: bool


class Step(NamedTuple):
    """Some code to run: `GIVEN`, the `STUDENTS` own, or a `CHECK`. `name` is for the notes."""

    kind: str
    name: str
    code: str
    withdrawn: str = ""  # for a check, its code as it runs with no answer at all


def cells_of(notebook: Any) -> list[Cell]:
    """The cells of a notebook's JSON. It need not be valid: editors leave out and add fields."""
    return [
        Cell(
            number,
            str(cell.get("metadata", {}).get("id") or cell.get("id")),  # Colab moves the id
            "".join(cell.get("source", "")).replace("\r\n", "\n").strip("\n"),
            cell["cell_type"] == "code",
            "widget" in cell.get("metadata", {}).get("tags", []),
        )
        for number, cell in enumerate(notebook["cells"], 1)
    ]


def read(path: Path) -> tuple[list[Cell], Any]:
    """The cells and the metadata of a student's file."""
    try:
        notebook = json.loads(path.read_bytes())
        return cells_of(notebook), dict(notebook.get("metadata", {}))
    except OSError as error:
        raise ValueError(f"it cannot be read ({error.strerror})") from None
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        raise ValueError("it is not a notebook, or is cut short") from None


def checks_in(cell: Cell) -> Iterator[Step]:
    """The checks in one of the lecturer's cells, each with the statements that lead up to it."""
    code = ["from marginbook import book"]  # a student may have used that name
    for node in statements(cell.source) if cell.is_code else []:
        code.append(ast.unparse(node))
        if is_check(node):
            blanks = [f"{parameter.arg} = ..." for parameter in node.args.args]
            name = f"{node.name} (cell {cell.number})"
            yield Step(CHECK, name, "\n".join(code), "\n".join(blanks + code))
            code.pop()


def merged(given: list[Cell], handed_in: list[Cell]) -> list[Step]:
    """The steps that mark a notebook: every given cell, with the student's own in their places.

    A given cell that the student has edited runs in their form and then in ours. A check runs
    where it was given, and again wherever the student has put a copy of it.
    """
    checks = {step.name.split()[0]: step for cell in given for step in checks_in(cell)}
    by_id, by_source = {c.id: c.source for c in given}, {c.source for c in given}
    ours = [cell.source for cell in given]
    theirs = [c.source if c.source in by_source else by_id.get(c.id) for c in handed_in]
    steps = list[Step]()
    for change, start, end, first, last in SequenceMatcher(None, ours, theirs, False).get_opcodes():
        if change == "equal":
            for original, written in zip(given[start:end], handed_in[first:last], strict=True):
                steps += _in_place([original], [written], checks)
        else:
            steps += _in_place(given[start:end], handed_in[first:last], checks)
    while steps and steps[-1].kind != CHECK:
        steps.pop()
    return steps


def _in_place(originals: list[Cell], written: list[Cell], checks: dict[str, Step]) -> list[Step]:
    """The steps for some given cells, in whose place the student has `written` these."""
    unchanged = {cell.source for cell in originals if not cell.source.startswith(YOUR_TURN)}
    own = [c for c in written if c.is_code and c.source not in unchanged]
    own_steps = [step for cell in own for step in _own_steps(cell, checks)]
    has_stub = any(cell.source.startswith(YOUR_TURN) for cell in originals)
    steps = [] if has_stub else list(own_steps)
    for cell in (cell for cell in originals if cell.is_code and not cell.is_widget):
        if cell.source.startswith(YOUR_TURN):
            steps += own_steps
        else:
            steps += [*checks_in(cell)] or [Step(GIVEN, f"given cell {cell.number}", cell.source)]
    return steps


def _own_steps(cell: Cell, checks: dict[str, Step]) -> list[Step]:
    """A student's cell without its checks, and then the lecturer's checks of the same names."""
    nodes, name = statements(cell.source), f"cell {cell.number}"
    if not (copied := [node.name for node in nodes if is_check(node)]):
        return [Step(STUDENTS, name, cell.source)]
    rest = "\n".join(ast.unparse(node) for node in nodes if not is_check(node))
    return [Step(STUDENTS, name, rest), *(checks[check] for check in copied if check in checks)]
