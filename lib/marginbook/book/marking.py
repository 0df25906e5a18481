"""Mark a class's notebooks: how many of the lecturer's checks each one passes."""

import os
import re
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import joblib
import pandas as pd

from marginbook import paths
from marginbook.book import escaping, handouts, kernels, merging, notebooks
from marginbook.book.checks import MARKING, data_needed
from marginbook.book.merging import CHECK, GIVEN, Cell, Step
from marginbook.datasets import cache, catalogue

_MOST_CRASHES = 5  # of one notebook, each of which starts it again
_LARGEST_FILE = 10_000_000  # bytes, of those beside a notebook that it is given


class Key(NamedTuple):
    """A copy as it was handed out. `own` is the digest of one that is not from the book."""

    path: Path
    cells: list[Cell]
    own: str | None

    @classmethod
    def of(cls, path: Path) -> "Key":
        """The key made from a lecturer's notebook, or from an untouched copy of it."""
        copy = handouts.copy_of(path)
        return cls(path, merging.cells_of(copy), copy.metadata.get(handouts.OWN))

    def checks(self) -> list[Step]:
        """The checks, each of which is worth one mark."""
        return [check for cell in self.cells for check in merging.checks_in(cell)]


def mark(handed_in: Sequence[Path], out: Path, keys: Sequence[str], timeout: float) -> None:
    """Write a row in `out` for each notebook in these files and folders. This runs their code."""
    if (out := out.expanduser()).suffix.lower() != ".csv" or out.is_dir() or not timeout > 0:
        raise ValueError("--out must name a .csv file, and --timeout a positive number of seconds")
    files = dict(_named_files(handed_in))
    out.parent.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=out.parent).close()  # fail now, and not when all are marked
    kept = [] if keys else sorted(paths.cache_dir().glob("handouts/*/*.ipynb"))
    candidates = [Key.of(path) for path in [*notebooks.select(keys), *kept]]
    work, rows = dict[str, tuple[Path, list[Cell], Key]](), dict[str, dict[str, Any]]()
    for name, path in files.items():
        try:
            cells, metadata = merging.read(path)
            work[name] = path, cells, _key_for(cells, metadata, candidates, bool(keys))
        except ValueError as error:
            rows[name] = {"passed": 0, "of": "", "notebook": "", "note": f"Not marked: {error}."}
            print(f"{name!r}: {rows[name]['note']}")
    used = {key.path: key for *_, key in work.values()}
    for key in used.values():
        _fetch_data(key)
        for row in rows.values() if len(used) == 1 else []:  # the whole class had one notebook
            row["of"] = len(key.checks())
    print(f"Running the code in {len(work)} notebooks, with your rights.")
    stop, pool = threading.Event(), ThreadPoolExecutor(min(joblib.cpu_count(), 8))
    try:
        marks = pool.map(lambda name: _row(*work[name], timeout, stop), work)
        for name, row in zip(work, marks, strict=True):
            rows[name] = row
            print(f"{name!r}: {row['passed']} of {row['of']}. {row['note']}", flush=True)
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)
    table = pd.DataFrame([{"file": name, **rows[name]} for name in files], dtype=str)
    paths.write_whole(out, escaping.to_csv(table).encode(errors="replace"))
    print(f"Wrote {len(table)} rows in {out}")


def _named_files(handed_in: Sequence[Path]) -> Iterator[tuple[str, Path]]:
    """Each notebook, by its path as given. If one folder is given, by its path within that."""
    for place in (place.expanduser() for place in handed_in):
        if not place.exists():
            raise FileNotFoundError(f"there is no file or folder {place}")
        if not place.is_dir():
            yield place.as_posix(), place
            continue
        within = (p.relative_to(place) for p in sorted(place.rglob("*")) if not p.is_dir())
        within = (p for p in within if not re.search(r"(^|/)(\.|__MACOSX)", p.as_posix()))
        if not (found := [path for path in within if ".ipynb" in path.name.lower()]):
            raise ValueError(f"{place} holds no notebook. If they are in an archive, unpack it")
        for path in found:
            yield (path if len(handed_in) == 1 else place / path).as_posix(), place / path


def _key_for(cells: list[Cell], metadata: Any, keys: list[Key], were_named: bool) -> Key:
    """The key of which these cells are a copy, whatever their file is called."""
    if not were_named and (own := metadata.get(handouts.OWN)):
        keys = [key for key in keys if key.own == own]
    sources = {cell.source for cell in cells}

    def likeness(key: Key) -> float:
        given = {cell.source for cell in key.cells if cell.id not in ("welcome", "begin")}
        return len(given & sources) / len(given | sources)

    if (were_named or metadata.get(handouts.OWN)) and len(keys) == 1:
        return keys[0]
    if not keys or likeness(best := max(keys, key=likeness)) < 0.1:
        raise ValueError("it is not a copy of a known notebook, so name yours with --key")
    return best


def _fetch_data(key: Key) -> None:
    """Fetch what a copy gets through pip. Without a check's data, no mark would be right."""
    needed = data_needed("\n".join(cell.source for cell in key.cells))
    if absent := cache.fetch([n for n in needed if key.own or catalogue.find(n).kind == "wheel"]):
        raise RuntimeError(f"{key.path.name} cannot be marked without {', '.join(absent)}")


def _row(path: Path, cells: list[Cell], key: Key, timeout: float, stop: threading.Event) -> dict:
    """One notebook's mark. After a crash it starts again, without the cell that was to blame."""
    steps, fatal = merging.merged(key.cells, cells), set[Step]()
    for _ in range(_MOST_CRASHES):
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            _copy_files([path.parent, *[key.path.parent] * bool(key.own)], Path(folder))
            with kernels.kernel(Path(folder), _variables(key, Path(folder)), stop) as run:
                outcomes = list(_outcomes(steps, fatal, run, timeout))
        if not (crashed := {step for step, outcome in outcomes if outcome == kernels.LOST} - fatal):
            break
        fatal |= crashed
    passed = {step for step, outcome in outcomes if step.kind == CHECK and outcome == kernels.RAN}
    notes = {
        f"{step.name} {'failed' if step.kind == CHECK and 'raised' in outcome else outcome}": None
        for step, outcome in outcomes
        if outcome != kernels.RAN and step not in passed
    }
    note = "; ".join([*notes, *["the rest was not run"] * (len(outcomes) < len(steps))])
    return {"passed": len(passed), "of": len(key.checks()), "notebook": key.path.stem, "note": note}


def _outcomes(
    steps: list[Step], fatal: set[Step], run: Callable[[str, float], str], timeout: float
) -> Iterator[tuple[Step, str]]:
    """What becomes of each step, up to one that loses the kernel.

    The `fatal` steps are passed over. A check among them still lends the library's functions.
    """
    for step in steps:
        if step in fatal:
            run(step.withdrawn, timeout)
            yield step, kernels.LOST
            continue
        yield step, (outcome := run(step.code, timeout * (10 if step.kind == GIVEN else 1)))
        if outcome == kernels.LOST:
            return


def _copy_files(sources: list[Path], folder: Path) -> None:
    """Give a notebook its own copies of the files beside it, so that it cannot spoil another's."""
    for file in (file for source in sources for file in source.iterdir()):
        is_plain = file.is_file() and file.suffix != ".ipynb" and os.access(file, os.R_OK)
        if is_plain and file.name[0] != "." and file.stat().st_size <= _LARGEST_FILE:
            shutil.copyfile(file, folder / file.name)


def _variables(key: Key, folder: Path) -> dict[str, str]:
    """The environment of a notebook that is marked. One of the book's reads its stored results."""
    chapter = {} if key.own else {"redraw": True}
    settings = notebooks.environment(key.path, folder / "build", chapter)
    one_core = {"MPLBACKEND": "agg", "LOKY_MAX_CPU_COUNT": "1", "MARGINBOOK_REQUIRE_DATA": ""}
    return {**os.environ, **settings, **one_core, MARKING: "1"}
