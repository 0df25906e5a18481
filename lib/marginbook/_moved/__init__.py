"""Module paths of earlier releases, which programs import and saved models name.

This folder mirrors the package. Each file stands for a module that has moved, and on import
replaces itself with it, so that both paths give one and the same module.
"""

import sys
from collections.abc import Callable, MutableSequence
from importlib import import_module
from pathlib import Path
from types import ModuleType


def alias(old: str, new: str) -> None:
    """Make the module `old`, which is being imported, the module `new`."""
    sys.modules[old] = import_module(new)


def old_modules(package: str, path: MutableSequence[str]) -> Callable[[str], ModuleType]:
    """Let a package find its old modules. Returns a ``__getattr__`` that imports them on use."""
    folder = Path(__file__).parent.joinpath(*package.split(".")[1:])
    path.append(str(folder))

    def find(name: str) -> ModuleType:
        if not (folder / f"{name}.py").is_file():
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return import_module(f"{package}.{name}")

    return find
