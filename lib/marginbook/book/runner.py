"""Run or redraw notebooks, and publish each one's output only once it has run to its end."""

import re
import shutil
import sys
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from contextlib import closing
from pathlib import Path
from typing import Any

import joblib
import matplotlib
from jupyter_core.utils import ensure_event_loop
from nbclient.exceptions import CellExecutionError, DeadKernelError

from marginbook import paths
from marginbook.book import notebooks
from marginbook.book.chapter import restyling
from marginbook.book.data import lack_of_data
from marginbook.book.notebooks import data_named, gathers_verdicts, select
from marginbook.book.style import COLUMN, PAGE, check_widths, use_style
from marginbook.datasets import cache, catalogue

__all__: list[str] = []  # the interface is the command line


def reproduce(wanted: Sequence[str], out: Path | None) -> bool:
    """Run the notebooks afresh, going on past any that fails. True if none did."""
    chosen = select(wanted)
    named = {name for path in chosen for name in data_named(path)}
    absent = cache.fetch([name for name in catalogue.entries() if name in named or not wanted])
    succeeded = _run_all(chosen, _destination(out, chosen, lack_of_data()), {"redraw": False})
    if absent:
        print(f"Results on {', '.join(absent)} are absent. To add them: marginbook fetch")
    return succeeded


def redraw(
    wanted: Sequence[str],
    out: Path | None,
    style: Sequence[str] | None = None,
    column: float | None = None,
    page: float | None = None,
) -> bool:
    """Remake the notebooks' figures and tables from stored results. True if none failed."""
    chosen = [path for path in select(wanted) if notebooks.declared(path).get("redraw", True)]
    if not chosen:
        raise ValueError(f"there is no figure or table to redraw in {', '.join(wanted)}")
    sheets = [str(Path(s).resolve()) if Path(s).is_file() else s for s in style or []]
    with matplotlib.rc_context():
        use_style(sheets)  # a bad one is named before any notebook starts
    widths = check_widths(COLUMN if column is None else column, PAGE if page is None else page)
    out = _destination(out, chosen, restyling(sheets, *widths))
    look = {"style": sheets, "column": column, "page": page}
    print("Drawing from stored results. No experiment is run.")
    chapter = {"redraw": True, "stored_in": str(out)} | {k: v for k, v in look.items() if v}
    return _run_all(chosen, out, chapter)


def _destination(out: Path | None, chosen: Sequence[Path], obstacle: str) -> Path:
    if any(path.parent != paths.ROOT / "notebooks" for path in chosen):
        obstacle = obstacle or "a notebook is not one of the book's"
    folder = paths.output_folder(obstacle, out)
    if obstacle and folder != paths.output_folder(chosen=out):
        print(f"Writing to build/, and not over the book's own results: {obstacle}.")
    return folder


def _run_all(chosen: Sequence[Path], out: Path, chapter: Mapping[str, Any]) -> bool:
    out.mkdir(parents=True, exist_ok=True)
    failed: list[str] = []
    began, stop = time.monotonic(), threading.Event()

    def attempt(path: Path) -> None:
        if stop.is_set():
            raise CancelledError
        label, start = f"[{chosen.index(path) + 1}/{len(chosen)}] {path.stem}", time.monotonic()
        if failed and gathers_verdicts(path):
            print(f"{label}: not run, because it gathers the others' verdicts")
            return
        try:
            _run(path, out, chapter, label, shared, stop)
        except (CellExecutionError, DeadKernelError, OSError) as error:
            failed.append(path.stem)
            is_setting = isinstance(error, CellExecutionError) and error.ename == "SettingError"
            cause = vars(error)["evalue"] if is_setting else str(error)
            print(
                f"{label}: FAILED", re.sub(r"\x1b\[[\d;]*m", "", cause), sep="\n", file=sys.stderr
            )
        else:
            print(f"{label}: {time.monotonic() - start:.0f} s\n", end="", flush=True)

    with (
        tempfile.TemporaryDirectory(prefix="marginbook-views-") as shared,
        ThreadPoolExecutor(min(joblib.cpu_count(), 4)) as pool,
    ):
        try:  # Ctrl-C reaches only this thread, so it cannot break into a notebook's publishing
            for lanes in _stages(chosen, chapter["redraw"]):
                jobs = [pool.submit(list, map(attempt, lane)) for lane in lanes]
                while wait(jobs, timeout=0.2).not_done:  # on Windows, an endless wait is deaf
                    pass
                for job in jobs:
                    job.result()
        finally:
            stop.set()
    made = "figures/" if chapter["redraw"] else "notebooks/ and figures/"
    print(f"Took {time.monotonic() - began:.0f} s. See {made} in {out}")
    if failed:
        print(f"Failed, leaving earlier results as they were: {', '.join(failed)}", file=sys.stderr)
    return not failed


def _stages(chosen: Sequence[Path], is_redraw: bool) -> list[list[Sequence[Path]]]:
    """Stages follow one another, a stage's lanes run side by side, and each lane runs in order.

    Drawing takes one core. An experiment takes them all, but only some of the time, so notebooks
    that declare "beside" fill the gaps that the others leave. What follows them waits for both,
    unless it declares "early".
    """
    if is_redraw:
        last = [path for path in chosen if gathers_verdicts(path)]
        return [[[path] for path in chosen if path not in last], [last]]
    beside = [path for path in chosen if notebooks.declared(path).get("beside")]
    end = chosen.index(beside[-1]) + 1 if beside else 0
    late = [path for path in chosen[end:] if not (beside and notebooks.declared(path).get("early"))]
    return [[[path for path in chosen if path not in beside + late], beside], [late]]


def _run(
    path: Path,
    out: Path,
    chapter: Mapping[str, Any],
    label: str,
    shared: str,
    stop: threading.Event,
) -> None:
    """Run one notebook, then move all that it made into `out`."""
    with (
        closing(ensure_event_loop()),  # nbclient would leave this thread's loop open
        tempfile.TemporaryDirectory(dir=out, prefix=".staging-") as folder,
    ):
        stage = Path(folder)
        if gathers_verdicts(path) and (out / paths.TABLES).is_dir():
            shutil.copytree(out / paths.TABLES, stage / paths.TABLES)
        notebooks.execute(path, stage, chapter, label, shared, stop)
        paths.publish(stage, out)
