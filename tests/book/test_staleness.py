"""A test run computes a notebook afresh, and fails if its stored results have gone stale."""

import shutil
import subprocess
import sys

import nbformat
from nbformat.v4 import new_code_cell, new_notebook

from marginbook.paths import ROOT

CELL = """
import pandas as pd
from marginbook import book
found = book.Chapter("99", redraw=True).result("99_x", lambda: pd.DataFrame({"x": [0.5]}))
"""


def report_on(folder, cells):
    """What pytest says of a notebook, in a book whose one result is 0.51."""
    for name in ("notebooks", "figures/results"):
        (folder / name).mkdir(parents=True)
    shutil.copy(ROOT / "conftest.py", folder)
    notebook = new_notebook(cells=[*map(new_code_cell, cells)])
    nbformat.write(notebook, folder / "notebooks/99_a.ipynb")
    (folder / "figures/results/99_x.csv").write_text("x\n0.51\n")
    command = [sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env", "notebooks"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True).stdout


def test_a_stale_result_fails_although_the_outputs_agree(tmp_path):
    said = report_on(tmp_path, [CELL])
    assert "0.51 has become 0.5" in said and "1 failed, 1 passed" in said
