"""Run notebooks, and publish each one's results only once it has run to its end."""

import os
import re
import shutil
import signal
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import nbformat
import zmq
from jupyter_client.kernelspec import KernelSpecManager
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, DeadKernelError
from tqdm import tqdm

from marginbook.datasets import cache, catalogue, missing
from marginbook.paths import IN_CHECKOUT, ROOT

__all__: list[str] = []  # the interface is the command line

#: What every kernel's environment holds, so that results do not depend on the machine's settings.
KERNEL_SETTINGS = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
    "MPLBACKEND": "module://matplotlib_inline.backend_inline",
    "MARGINBOOK_OFFLINE": "1",  # the fetching is done first, to keep its progress out of cells
}


def select(wanted: Sequence[str]) -> list[Path]:
    """The notebooks that these numbers, names or paths mean (none means all), with 00 last."""
    book = sorted((ROOT / "notebooks").glob("[0-9][0-9]_*.ipynb"))

    def find(word: str) -> Path:
        if word.endswith(".ipynb") and Path(word).is_file():
            return Path(word).resolve()
        for path in book:
            if word.zfill(2) == path.name[:2] or word in (path.name, path.stem, path.stem[3:]):
                return path
        raise ValueError(f"no notebook is called {word!r}: {', '.join(p.stem for p in book)}")

    paths = list(dict.fromkeys(map(find, wanted))) or book
    if len({path.name for path in paths}) < len(paths):
        raise ValueError("two of the notebooks have the same file name")
    return sorted(paths, key=_gathers_verdicts)


def _gathers_verdicts(path: Path) -> bool:
    return path.name.startswith("00_")


def _read(path: Path) -> nbformat.NotebookNode:
    try:
        notebook = nbformat.read(path, as_version=4)
        nbformat.validate(notebook)
    except (ValueError, AttributeError, nbformat.ValidationError) as error:
        raise ValueError(f"{path} is not a notebook") from error
    return notebook


def data_named(path: Path) -> list[str]:
    """The data sets whose names stand in quotes in a notebook's code."""
    code = "\n".join(cell.source for cell in _read(path).cells if cell.cell_type == "code")
    return [name for name in catalogue.entries() if f'"{name}"' in code or f"'{name}'" in code]


def _destination(out: Path | None, paths: Sequence[Path]) -> Path:
    """Where results go. Only the book's own notebooks, on all the data, replace the committed."""
    obstacle = ""
    if not IN_CHECKOUT:
        obstacle = "marginbook is installed outside a checkout"
    elif absent := missing():
        obstacle = f"the cache lacks {', '.join(absent)}"
    elif any(path.parent != ROOT / "notebooks" for path in paths):
        obstacle = "a notebook is not one of the book's"
    if chosen := out or os.environ.get("MARGINBOOK_OUT"):
        if obstacle and Path(chosen).resolve() == ROOT:
            raise ValueError(f"will not write over the book's own results: {obstacle}")
        return Path(chosen).resolve()
    if not obstacle:
        return ROOT
    print(f"Writing to build/, and not over the book's own results: {obstacle}.")
    return (ROOT if IN_CHECKOUT else Path.cwd()) / "build"


def _execute(path: Path, stage: Path, label: str) -> None:
    """Run a notebook in this interpreter's kernel. It and all that it saves go to `stage`."""
    notebook = _read(path)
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
    environment = os.environ | KERNEL_SETTINGS | {"MARGINBOOK_OUT": str(stage)}
    code = [(index, cell) for index, cell in enumerate(notebook.cells) if cell.cell_type == "code"]
    with client.setup_kernel(env=environment), tqdm(code, label, leave=False, disable=None) as bar:
        client.shutdown_kernel = "immediate"  # if a cell is cut short, kill its workers too
        for count, (index, cell) in enumerate(bar, 1):
            client.execute_cell(cell, index, execution_count=count)
            if "widget" in cell.metadata.get("tags", []):
                cell.outputs = []  # a widget means nothing without its kernel
        client.shutdown_kernel = "graceful"
    (stage / "notebooks").mkdir(exist_ok=True)
    nbformat.write(notebook, stage / "notebooks" / path.name)


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Put off Ctrl-C until the block has ended."""
    received = []
    handlers = {
        number: signal.signal(number, lambda *_: received.append(True))
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    if received:
        raise KeyboardInterrupt


def _run(path: Path, out: Path, label: str) -> None:
    """Run one notebook, then move all that it made into `out`."""
    with tempfile.TemporaryDirectory(dir=out, prefix=".staging-") as folder:
        stage, tables = Path(folder), Path("figures", "tables")
        if _gathers_verdicts(path) and (out / tables).is_dir():
            shutil.copytree(out / tables, stage / tables)
        _execute(path, stage, label)
        moves = {file: out / file.relative_to(stage) for file in stage.rglob("*") if file.is_file()}
        for target in moves.values():
            target.parent.mkdir(parents=True, exist_ok=True)
        with _uninterrupted():
            for file, target in moves.items():
                file.replace(target)


def reproduce(wanted: Sequence[str], out: Path | None) -> bool:
    """Run the notebooks, going on past any that fails. True if none did."""
    paths = select(wanted)
    named = {name for path in paths for name in data_named(path)}
    absent = cache.fetch([name for name in catalogue.entries() if name in named or not wanted])
    out = _destination(out, paths)
    out.mkdir(parents=True, exist_ok=True)
    failed: list[str] = []
    began = time.monotonic()
    for number, path in enumerate(paths, 1):
        label, start = f"[{number}/{len(paths)}] {path.stem}", time.monotonic()
        if failed and _gathers_verdicts(path):
            print(f"{label}: not run, because it gathers the others' verdicts")
            continue
        try:
            _run(path, out, label)
        except (CellExecutionError, DeadKernelError) as error:
            failed.append(path.stem)
            traceback = re.sub(r"\x1b\[[\d;]*m", "", str(error))  # without its colours
            print(f"{label}: FAILED\n{traceback}", file=sys.stderr)
        else:
            print(f"{label}: {time.monotonic() - start:.0f} s", flush=True)
    print(f"Took {time.monotonic() - began:.0f} s. See notebooks/ and figures/ in {out}")
    if absent:
        print(f"Results on {', '.join(absent)} are absent. To add them: marginbook fetch")
    if failed:
        print(f"Failed, leaving earlier results as they were: {', '.join(failed)}", file=sys.stderr)
    return not failed
