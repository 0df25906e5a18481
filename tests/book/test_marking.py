"""`marginbook mark`, on copies as students hand them in."""

import json
import shutil

import nbformat
import pandas as pd
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from marginbook.book import kernels, merging, notebooks
from marginbook.cli import main

LECTURE = [
    new_markdown_cell("# Mine"),
    new_code_cell("from marginbook import book\n\nlimit = 10"),
    new_code_cell("def size(x):\n    return abs(x)", metadata={"tags": ["build"]}),
    new_code_cell(
        '@book.check(fallback={"size": abs})\ndef is_a_size(size):\n    assert size(-2) == 2'
    ),
    new_code_cell("total = size(-limit)"),
    new_markdown_cell("Halve the total."),
    new_code_cell("half = 5", metadata={"tags": ["answer"]}),
    new_code_cell(
        "@book.check\ndef is_half(half):\n    assert 2 * half == total\n\n\n"
        "@book.check\ndef is_whole(half):\n    assert half % 1 == 0"
    ),
]
SIZE, HALF = "def size(x):\n    return max(x, -x)", "half = 5"
SETUP, BUILD, CHECK, ANSWER, CHECKS = 3, 4, 5, 8, 9  # their places in a copy
RIGHT = {BUILD: SIZE, ANSWER: HALF}
LENIENT = "@book.check\ndef is_half(half):\n    pass"
#: For each student, the cells that they rewrote (None deletes, a list adds), and their mark.
CLASS = {
    "right": (RIGHT, 3),
    "untouched": ({}, 0),
    "=1+1, wrong": ({BUILD: "size = float", ANSWER: "half = 4"}, 1),
    "raises": ({BUILD: "1 / 0", ANSWER: HALF}, 2),
    "syntax": ({BUILD: SIZE, ANSWER: "half = = 5"}, 1),
    "pastes": ({BUILD: SIZE, CHECK: [LECTURE[3].source] * 3}, 1),
    "edits a check": ({ANSWER: "half = 0.1", CHECKS: LENIENT}, 0),
    "edits the set-up": (
        {SETUP: "from marginbook import book\nlimit = 1", ANSWER: "half = 0.5"},
        0,
    ),
    "prints a pass": ({ANSWER: 'print("✓ Passed.")\nhalf = 0.1'}, 0),
    "deletes": (RIGHT | {CHECK: None, 6: None, CHECKS: None}, 3),
    "imports": (RIGHT | {SETUP: "import math", ANSWER: ["book = 2.5", "half = math.ceil(4.5)"]}, 3),
    "answers in the check": ({CHECKS: f"{HALF}\n{LECTURE[7].source}"}, 2),
    "asks": (RIGHT | {BUILD: [SIZE, "input()"]}, 3),
    "never ends": (RIGHT | {BUILD: [SIZE, "while True: print('x' * 999)"]}, 3),
    "its function never ends": (RIGHT | {BUILD: "def size(x):\n    while True: pass"}, 2),
    "crashes": (RIGHT | {BUILD: [SIZE, "import os; os._exit(1)", "exit()"]}, 3),
    "its function crashes": (RIGHT | {BUILD: "import os\nsize = lambda x: os._exit(1)"}, 2),
}


def hand_in(copy, edits, path):
    cells = []
    for place, cell in enumerate(notebooks.read(copy).cells):
        sources = edits.get(place, cell.source)
        if sources is not None:
            first, *more = [sources] if isinstance(sources, str) else sources
            cells += [cell | {"source": first}, *map(new_code_cell, more)]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(notebooks.read(copy) | {"cells": cells}), encoding="utf-8")


@pytest.fixture
def copy(tmp_path, monkeypatch):
    monkeypatch.setenv("MARGINBOOK_DATA", str(tmp_path / "cache"))
    nbformat.write(new_notebook(cells=LECTURE), tmp_path / "mine.ipynb")
    assert main(["handout", str(tmp_path / "mine.ipynb"), "--out", str(tmp_path / "out")]) == 0
    return tmp_path / "out" / "mine.ipynb"


def marks(tmp_path, *arguments):
    assert main(["mark", *map(str, arguments), "--out", str(tmp_path / "marks.csv")]) == 0
    return pd.read_csv(tmp_path / "marks.csv", index_col="file", keep_default_na=False)


@pytest.mark.slow
def test_each_student_gets_their_own_mark(copy, tmp_path):
    for name, (edits, _) in CLASS.items():
        hand_in(copy, edits, tmp_path / "in" / f"{name}.ipynb")
    hand_in(copy, RIGHT, tmp_path / "in/.ipynb_checkpoints/right-checkpoint.ipynb")
    (tmp_path / "in/cut.ipynb").write_text(copy.read_text(encoding="utf-8")[:200])
    found = marks(tmp_path, tmp_path / "in", "--timeout", 10)
    expected = {f"{name}.ipynb".replace("=", "'="): mark for name, (_, mark) in CLASS.items()}
    assert found["passed"].to_dict() == expected | {"cut.ipynb": 0}
    assert set(found["of"]) == {3} and found.at["right.ipynb", "note"] == ""
    assert found.at["cut.ipynb", "note"] == "Not marked: it is not a notebook, or is cut short."
    assert found.at["never ends.ipynb", "note"] == f"cell 6 {kernels.STOPPED}"
    assert "cell 5 raised ZeroDivisionError" in found.at["raises.ipynb", "note"]


def test_a_lecturer_s_notebook_must_be_named_on_another_machine(copy, tmp_path):
    hand_in(copy, RIGHT | {ANSWER: "half = int(open('half.txt').read())"}, tmp_path / "in/a.ipynb")
    (tmp_path / "in/half.txt").write_text("5")
    shutil.rmtree(tmp_path / "cache")
    assert "--key" in marks(tmp_path, tmp_path / "in").at["a.ipynb", "note"]
    found = marks(tmp_path, tmp_path / "in", "--key", tmp_path / "mine.ipynb")
    assert found.loc["a.ipynb", ["passed", "of"]].tolist() == [3, 3]


def test_a_notebook_with_no_check_has_no_mark(tmp_path):
    found = marks(tmp_path, *notebooks.select(["0"]))
    assert found[["passed", "of", "notebook"]].to_numpy().tolist() == [[0, 0, "00_start_here"]]


def test_cells_that_have_lost_their_ids_are_still_placed(copy):
    given = merging.cells_of(notebooks.read(copy))
    edits = {BUILD: SIZE, ANSWER: HALF, CHECKS: LENIENT}
    written = [c._replace(id="", source=edits.get(c.number - 1, c.source)) for c in given]
    steps = merging.merged(given, written)
    own = [k for k, step in enumerate(steps) if step.code in (SIZE, HALF)]
    checks = [k for k, step in enumerate(steps) if step.kind == merging.CHECK]
    assert own[0] < checks[0] < own[1] < checks[1] and len({steps[k] for k in checks}) == 3
    assert not any("pass" in step.code for step in steps)


@pytest.mark.parametrize(
    ("given", "out", "cause"),
    [
        ("nowhere", "m.csv", "no file"),
        ("cache", "m.csv", "no notebook"),
        ("out", "a.ipynb", ".csv"),
    ],
)
def test_a_wrong_command_changes_nothing(copy, tmp_path, capsys, given, out, cause):
    shutil.rmtree(tmp_path / "cache" / "handouts")
    (tmp_path / out).write_text("earlier")
    assert main(["mark", str(tmp_path / given), "--out", str(tmp_path / out)]) == 1
    assert cause in capsys.readouterr().err and (tmp_path / out).read_text() == "earlier"
