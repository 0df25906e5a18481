"""What is known about each data set, from ``data/catalogue.toml``."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from marginbook.paths import DATA, cache_dir


@dataclass(frozen=True)
class Entry:
    """One data set. The head of the catalogue file explains the fields."""

    name: str
    title: str
    kind: str
    credit: str
    licence: str
    sha256: dict[str, str]
    url: str = ""
    member: str = ""
    requirement: str = ""
    taken_from: str = ""
    features: int = 0
    nominal: int = 0
    targets: tuple[int, int] = (0, 0)
    extra: str = ""
    modules: Sequence[str] = ()

    @property
    def lacking(self) -> str:
        """What to install before it can be used, in words. It is empty if nothing is lacking."""
        if all(map(find_spec, self.modules)):
            return ""
        return f'{self.name} needs {" and ".join(self.modules)}: pip install ".[{self.extra}]"'

    @property
    def files(self) -> dict[Path, str]:
        """Where each of its files belongs on this machine, with the hash that it must have."""
        folder = DATA if self.kind == "shipped" else cache_dir()
        return {folder / file: digest for file, digest in self.sha256.items()}


@cache
def entries() -> dict[str, Entry]:
    """The whole catalogue, by name."""
    tables = tomllib.loads((DATA / "catalogue.toml").read_text(encoding="utf-8"))
    return {name: Entry(name, **fields) for name, fields in tables.items()}


def find(name: str) -> Entry:
    """The entry of this name."""
    if not isinstance(name, str) or name not in entries():
        raise ValueError(f"no data set is called {name!r}; choose from {', '.join(entries())}")
    return entries()[name]
