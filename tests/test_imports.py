"""A floor imports only from below, and nobody pays for an import that they do not use."""

import ast
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

import marginbook

PACKAGE = Path(marginbook.__file__).parent
SHARED = {"compiling", "paths", "validation"}
GROUND = {"datasets", "mathtext", "mdc", "online", *SHARED}

#: What each package or module may import from marginbook, besides itself.
MAY_IMPORT = {
    "__init__": {"mdc", "online", "topics"},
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
    "_moved": set(),
}
#: The one part that may import each of these.
ONLY_IN = {"IPython": "book", "matplotlib": "book", "seaborn": "book", "cvxpy": "programs"}
#: These files may also import `_moved`, to give their packages the old module paths.
WITH_OLD_PATHS = {PACKAGE / folder / "__init__.py" for folder in ("", *GROUND)}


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


def aliases():
    """Each old module path, and the new home that its file names."""
    for path in sorted((PACKAGE / "_moved").rglob("[!_]*.py")):
        old = path.relative_to(PACKAGE / "_moved").with_suffix("").parts
        (call,) = (node for node in nodes(path) if isinstance(node, ast.Call))
        yield ".".join(["marginbook", *old]), call.args[-1].value


FILES, ALIASES = sorted(PACKAGE.rglob("*.py")), dict(aliases())


def is_allowed(name, path):
    library, _, rest = name.partition(".")
    importer, imported = part_of(path), rest.partition(".")[0]
    if library != "marginbook":
        return ONLY_IN.get(library, importer) == importer
    if any(f"{name}.".startswith(f"{old}.") for old in ALIASES):
        return False
    if imported == "_moved" and path in WITH_OLD_PATHS:
        return True
    return imported in {importer, *MAY_IMPORT[importer]}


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


def test_importing_the_estimators_loads_nothing_heavy():
    program = """
import sys
from marginbook import *
print(*sorted({"cvxpy", "matplotlib", "nltk", "marginbook.datasets"} & set(sys.modules)))
"""
    assert output_of(program) == []


@pytest.mark.parametrize("reach", ["import_module(old)", "eval(old)"], ids=["import", "attribute"])
def test_an_old_path_is_the_very_module_at_its_new_home(reach):
    """Each way gets a new process, since an import would leave the attribute behind."""
    program = f"""
from importlib import import_module
import marginbook
print(*(old for old, new in {ALIASES}.items() if {reach} is import_module(new)))
"""
    assert "marginbook.mathtext.parser" in ALIASES
    assert output_of(program) == list(ALIASES)
