"""The parts of the library stay apart, and nobody pays for an import that they do not use."""

import ast
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

import marginbook

PACKAGE = Path(marginbook.__file__).parent
PARTS = {"online", "mathtext", "mdc", "datasets"}
BOOK = {"book", "plots", "tables", "programs", "cli", "reproduce", "topics"}


def imports(path):
    """Every dotted name that a module imports, at its top or inside a function."""
    package = ".".join(path.relative_to(PACKAGE.parent).parts[:-1])
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def ours(names):
    return {name.split(".")[1] for name in names if name.startswith("marginbook.")}


@pytest.mark.parametrize("part", sorted(PARTS))
def test_a_part_imports_no_other_part_and_nothing_of_the_book(part):
    names = {name for path in (PACKAGE / part).glob("*.py") for name in imports(path)}
    assert ours(names) & (PARTS | BOOK) == {part}
    assert not {name.split(".")[0] for name in names} & {"cvxpy", "matplotlib", "seaborn"}


def test_the_programs_share_no_code_with_the_solvers_that_they_check():
    assert ours(imports(PACKAGE / "programs.py")) == set()


def test_importing_the_estimators_loads_nothing_heavy():
    program = """
import sys
from marginbook import *
print(*sorted({"cvxpy", "matplotlib", "nltk", "marginbook.datasets"} & set(sys.modules)))
"""
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (run.returncode, run.stdout.split()) == (0, []), run.stderr
