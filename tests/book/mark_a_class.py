"""Hand out notebook 2, answer it as thirty students would, and see that each is marked rightly.

CI runs this with an installed wheel: ``python mark_a_class.py FOLDER``.
"""

import sys
import tomllib
from pathlib import Path

import nbformat
import pandas as pd
from nbformat.v4 import new_code_cell

from marginbook.book import notebooks
from marginbook.cli import main

FOLDER, [BOOK] = Path(sys.argv[1]), notebooks.select(["2"])
WRONG = tomllib.loads(
    Path(__file__).with_name("wrong_answers").joinpath("02.toml").read_text("utf-8")
)
OURS = [
    c for c in notebooks.read(BOOK).cells if {"answer", "build"} & {*c.metadata.get("tags", [])}
]
MISHAPS = {
    3: "1 / 0",
    8: "while True: pass",
    13: "import os; os._exit(1)",
    18: "def (",
    23: "input()",
}


def hand_in(student):
    """Write a notebook in which the binary digits of `student` say which answers are right."""
    copy = notebooks.read(FOLDER / "copies" / BOOK.name)
    right = [student >> k & 1 for k in range(len(OURS))]
    for ours, is_right, wrong in zip(OURS, right, WRONG.values(), strict=True):
        place = [cell.id for cell in copy.cells].index(ours.id)
        copy.cells[place].source = ours.source if is_right else wrong[student % len(wrong)]
        if student % 4 == 1:
            copy.cells.append(new_code_cell(copy.cells[place + 1].source * (place > 50)))
    if student in MISHAPS:
        copy.cells.insert(5, new_code_cell(MISHAPS[student]))
    text = nbformat.writes(copy)[: 999 if student == 29 else None]
    (FOLDER / "in" / f"{student:02}.ipynb").write_text(text, encoding="utf-8")
    return sum(right) * (student != 29)


assert main(["handout", "2", "--out", str(FOLDER / "copies")]) == 0
(FOLDER / "in").mkdir()
expected = [hand_in(student) for student in range(30)]
assert main(["mark", str(FOLDER / "in"), "--out", str(FOLDER / "marks.csv")]) == 0
marks = pd.read_csv(FOLDER / "marks.csv")
assert marks["passed"].tolist() == expected and set(marks["of"]) == {len(OURS)}
