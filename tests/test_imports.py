"""A floor imports only from below, and nobody pays for an import that they do not use."""

import ast
import subprocess
import sys
from graphlib import CycleError, TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

import marginbook
from marginbook.migrations import MOVED

PACKAGE = Path(marginbook.__file__).parent
SHARED = {"compiling", "migrations", "paths", "validation"}
GROUND = {"datasets", "mathtext", "mdc", "online", *SHARED}

#: What each package or module may import from marginbook, besides itself.
MAY_IMPORT = {
    "__init__": {"mdc", "migrations", "online", "topics"},
    "__main__": {"cli"},
    "cli": {"book", "datasets", "paths"},
    "book": {"experiments", "programs", "topics", *GROUND},
    "experiments": GROUND,
    "topics": GROUND,
    "programs": set(),
    "datasets": SHARED,
    "mathtext": SHARED,
    "mdc": SHARED,
    "online": SHARED,
    "compiling": set(),
    "paths": set(),
    "validation": set(),
    "migrations": set(),
}
#: The one part that may import each of these.
ONLY_IN = {"IPython": "book", "matplotlib": "book", "seaborn": "book", "cvxpy": "programs"}


def part_of(path):
    return path.relative_to(PACKAGE).parts[0].removesuffix(".py")


def nodes(path):
    return ast.walk(ast.parse(path.read_text(encoding="utf-8")))


def imports(path):
    """Every dotted name that a module imports, at its top or inside a function."""
    package = ".".join(path.relative_to(PACKAGE.parent).parts[:-1])
    for node in nodes(path):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


FILES = sorted(PACKAGE.rglob("*.py"))


def is_allowed(name, path):
    library, _, rest = name.partition(".")
    importer, imported = part_of(path), rest.partition(".")[0]
    if library != "marginbook":
        return ONLY_IN.get(library, importer) == importer
    if any(f"{name}.".startswith(f"{old}.") for old in MOVED):
        return False
    return imported in {importer, *MAY_IMPORT[importer]}


def module_of(path):
    return ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(
        ".__init__"
    )


def import_graph():
    """For each module of the library, those of its modules that it imports, or imports from."""
    modules = {module_of(path): path for path in FILES}
    graph = {}
    for module, path in modules.items():
        sources = (name if name in modules else name.rpartition(".")[0] for name in imports(path))
        graph[module] = modules.keys() & sources
    return graph


def cycle_in(graph):
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return error.args[1]
    return []


def output_of(program):
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    return run.stdout.split()


def test_every_part_is_in_the_table():
    assert set(map(part_of, FILES)) == set(MAY_IMPORT)


@pytest.mark.parametrize("part", MAY_IMPORT)
def test_a_part_imports_only_what_it_may(part):
    found = [(name, path) for path in FILES if part_of(path) == part for name in imports(path)]
    assert [f"{path.name}: {name}" for name, path in found if not is_allowed(name, path)] == []


def test_there_is_no_import_cycle():
    assert cycle_in(import_graph()) == []


def test_a_cycle_would_be_found():
    graph = import_graph()
    graph["marginbook.mathtext.latex.tree"].add("marginbook.mathtext.latex.mathml")
    assert "marginbook.mathtext.latex.tree" in cycle_in(graph)


def test_importing_the_estimators_loads_nothing_heavy():
    program = """
import sys
from marginbook import *
print(*sorted({"cvxpy", "matplotlib", "nltk", "marginbook.datasets"} & set(sys.modules)))
"""
    assert output_of(program) == []
