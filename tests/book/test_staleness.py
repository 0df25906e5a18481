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


def test_a_stale_result_fails_although_the_outputs_agree(tmp_path):
    for folder in ("notebooks", "figures/results"):
        (tmp_path / folder).mkdir(parents=True)
    shutil.copy(ROOT / "conftest.py", tmp_path)
    nbformat.write(new_notebook(cells=[new_code_cell(CELL)]), tmp_path / "notebooks/99_a.ipynb")
    (tmp_path / "figures/results/99_x.csv").write_text("x\n0.51\n")
    command = [sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env", "notebooks"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "0.51 has become 0.5" in run.stdout and "1 failed, 1 passed" in run.stdout
