"""Find notebooks, read what they declare about themselves, and execute one."""

import asyncio
import json
import os
import threading
from collections.abc import Coroutine, Mapping, Sequence
from concurrent.futures import CancelledError
from pathlib import Path
from typing import Any

import nbformat
import zmq
from jupyter_client.kernelspec import KernelSpecManager
from nbclient import NotebookClient
from nbclient.util import run_sync
from nbformat import ValidationError
from tqdm import tqdm

from marginbook import paths
from marginbook.book.chapter import OVERRULES
from marginbook.datasets import catalogue

#: What a notebook's environment holds, so that its outputs do not depend on the machine's settings.
KERNEL_SETTINGS = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
    "MPLBACKEND": "module://matplotlib_inline.backend_inline",
    "TQDM_DISABLE": "1",
    "MARGINBOOK_QUIET": "1",
}
#: A cell with one of these tags feeds no figure or table, so a redraw passes over it.
NOT_REDRAWN = frozenset({"live", "answer", "check", "widget"})


def select(wanted: Sequence[str]) -> list[Path]:
    """The notebooks that these numbers, names or paths mean (none means all), with 00 last."""
    book = sorted((paths.ROOT / "notebooks").glob("[0-9][0-9]_*.ipynb"))

    def find(word: str) -> Path:
        if word.endswith(".ipynb") and Path(word).is_file():
            return Path(word).resolve()
        for path in book:
            if word.zfill(2) == path.name[:2] or word in (path.name, path.stem, path.stem[3:]):
                return path
        raise ValueError(f"no notebook is called {word!r}: {', '.join(p.stem for p in book)}")

    chosen = list(dict.fromkeys(map(find, wanted))) or book
    if len({path.name for path in chosen}) < len(chosen):
        raise ValueError("two of the notebooks have the same file name")
    return sorted(chosen, key=gathers_verdicts)


def gathers_verdicts(path: Path) -> bool:
    """Whether this is the notebook that reads the others' tables."""
    return path.name.startswith("00_")


def read(path: Path) -> nbformat.NotebookNode:
    """The notebook in this file, which must be a valid one."""
    try:
        notebook = nbformat.read(path, as_version=4)
        nbformat.validate(notebook)
    except (ValueError, TypeError, AttributeError, AssertionError, ValidationError) as error:
        raise ValueError(f"{path} is not a notebook") from error
    return notebook


def declared(path: Path) -> dict[str, Any]:
    """A notebook's metadata under "marginbook": "data", "reads" and "redraw"."""
    facts = read(path).metadata.get("marginbook", {})
    for key, example in ("data", "jura"), ("reads", "11"):
        if not (isinstance(facts, dict) and isinstance(facts.get(key, []), list)):
            raise ValueError(
                f'{path.name}: declare {key} as "marginbook": {{"{key}": ["{example}"]}}'
            )
    return facts


def inputs_of(path: Path, chosen: Sequence[Path]) -> list[Path]:
    """Those of the chosen notebooks whose results this one reads.

    It names them by number under "reads". If it has no such list, it may read any before it.
    """
    if (named := declared(path).get("reads")) is None:
        return list(chosen[: chosen.index(path)])
    numbers = [str(number).zfill(2) for number in named]
    return [other for other in chosen if other != path and other.name[:2] in numbers]


def data_named(path: Path) -> list[str]:
    """The data sets that a notebook declares."""
    try:
        return [catalogue.find(name).name for name in declared(path).get("data", [])]
    except ValueError as error:
        raise ValueError(f"in the metadata of {path.name}: {error}") from error


def environment(path: Path, out: Path, chapter: Mapping[str, Any]) -> dict[str, str]:
    """The variables under which a notebook runs. `chapter` overrules its `Chapter`'s arguments.

    Declared data is fetched beforehand, to keep the progress of that out of the cells. A notebook
    that declares nothing may fetch its own.
    """
    offline = {"MARGINBOOK_OFFLINE": "1"} if "data" in declared(path) else {}
    return KERNEL_SETTINGS | offline | {"MARGINBOOK_OUT": str(out), OVERRULES: json.dumps(chapter)}


def execute(
    path: Path,
    out: Path,
    chapter: Mapping[str, Any],
    label: str,
    variables: Mapping[str, str] | None = None,
    stop: threading.Event | None = None,
) -> nbformat.NotebookNode:
    """Run a notebook with this interpreter, and return it. All that it saves goes to `out`.

    So does the notebook itself, even if a cell fails, unless it is only redrawn. `variables` are
    added to its environment. Another thread may set `stop`, which kills the kernel and raises
    ``CancelledError``.
    """
    notebook, skipped = read(path), NOT_REDRAWN if chapter.get("redraw") else frozenset()
    client = NotebookClient(
        notebook,
        kernel_name="python3",
        timeout=None,
        record_timing=False,
        coalesce_streams=True,
        resources={"metadata": {"path": str(path.parent)}},
    )
    # Answering a widget while it awaits a reply can make nbclient hang, so it must ignore them.
    client.comm_open_handlers["jupyter.widget"] = lambda message: None
    client.km = with_own_kernel(client.create_kernel_manager())
    code = [(index, cell) for index, cell in enumerate(notebook.cells) if cell.cell_type == "code"]
    for _, cell in code:  # or a cell that is not reached would show an earlier run's outputs
        cell.outputs, cell.execution_count = [], None
    code = [(i, cell) for i, cell in code if skipped.isdisjoint(cell.metadata.get("tags", []))]
    env = {**os.environ, **environment(path, out, chapter), **(variables or {})}
    try:
        with client.setup_kernel(env=env), tqdm(code, label, leave=False, disable=None) as bar:
            client.shutdown_kernel = "immediate"  # if a cell is cut short, kill its workers too
            for count, (index, cell) in enumerate(bar, 1):
                work = client.async_execute_cell(cell, index, execution_count=count)
                run_sync(_unless)(stop, work)
                if "widget" in cell.metadata.get("tags", []):
                    cell.outputs = []  # a widget means nothing without its kernel
            client.shutdown_kernel = "graceful"
    finally:
        if not chapter.get("redraw"):
            (out / "notebooks").mkdir(exist_ok=True)
            nbformat.write(notebook, out / "notebooks" / path.name)
    return notebook


def with_own_kernel(manager: Any) -> Any:
    """Set a kernel manager to start this interpreter, and none of the user's kernels."""
    manager.kernel_spec_manager = KernelSpecManager(kernel_dirs=[])
    if zmq.has("curve"):  # the kernel warns if its messages travel unencrypted
        manager.transport_encryption = "auto"
    return manager


async def _unless(stop: threading.Event | None, work: Coroutine) -> None:
    """Await some work, but give up soon after `stop` is set."""
    task = asyncio.create_task(work)
    while not (stop and stop.is_set()):
        if (await asyncio.wait([task], timeout=0.2))[0]:
            task.result()
            return
    task.cancel()
    await asyncio.gather(task, return_exceptions=True)
    raise CancelledError
