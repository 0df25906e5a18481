"""Find notebooks, read what they declare about themselves, and execute one."""

import asyncio
import json
import os
import sys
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
from marginbook.experiments.math_tasks import SHARED_VIEWS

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
    """A notebook's metadata under "marginbook": "data", "redraw", "beside" and "early"."""
    facts = read(path).metadata.get("marginbook", {})
    if not (isinstance(facts, dict) and isinstance(facts.get("data", []), list)):
        raise ValueError(f'{path.name}: declare data as "marginbook": {{"data": ["jura"]}}')
    return facts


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
    shared: str = "",
    stop: threading.Event | None = None,
) -> None:
    """Run a notebook with this interpreter. All that it saves goes to `out`.

    So does the notebook itself, unless it is only redrawn; its warnings are then passed on.
    Notebooks that are given the same `shared` folder compute each view of a `math_task` once.
    Another thread may set `stop`, which kills the kernel and raises ``CancelledError``.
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
    client.km = client.create_kernel_manager()
    client.km.kernel_spec_manager = KernelSpecManager(kernel_dirs=[])  # none of the user's kernels
    if zmq.has("curve"):  # the kernel warns if its messages travel unencrypted
        client.km.transport_encryption = "auto"
    code = [
        (index, cell)
        for index, cell in enumerate(notebook.cells)
        if cell.cell_type == "code" and skipped.isdisjoint(cell.metadata.get("tags", []))
    ]
    variables = os.environ | environment(path, out, chapter) | {SHARED_VIEWS: shared}
    with client.setup_kernel(env=variables), tqdm(code, label, leave=False, disable=None) as bar:
        client.shutdown_kernel = "immediate"  # if a cell is cut short, kill its workers too
        for count, (index, cell) in enumerate(bar, 1):
            run_sync(_unless)(stop, client.async_execute_cell(cell, index, execution_count=count))
            if "widget" in cell.metadata.get("tags", []):
                cell.outputs = []  # a widget means nothing without its kernel
        client.shutdown_kernel = "graceful"
    if chapter.get("redraw"):
        outputs = (output for _, cell in code for output in cell.outputs)
        sys.stderr.writelines(o.text for o in outputs if o.get("name") == "stderr")
    else:
        (out / "notebooks").mkdir(exist_ok=True)
        nbformat.write(notebook, out / "notebooks" / path.name)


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
