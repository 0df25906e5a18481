"""Run or redraw notebooks, side by side where they do not read one another's results."""

import re
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from functools import partial
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

import joblib
import matplotlib
from nbformat import NotebookNode

from marginbook import datasets, paths
from marginbook.book import notebooks, staging
from marginbook.book.chapter import THE_BOOKS, YOURS
from marginbook.book.style import COLUMN, PAGE, check_widths, use_style
from marginbook.datasets import cache, catalogue


def reproduce(wanted: Sequence[str], out: Path | None) -> bool:
    """Run the notebooks afresh, going on past any that fails. True if none did."""
    chosen = notebooks.select(wanted)
    named = {name for path in chosen for name in notebooks.data_named(path)}
    absent = cache.fetch([name for name in catalogue.entries() if name in named or not wanted])
    obstacle = f"the cache lacks {', '.join(lacking)}" if (lacking := datasets.missing()) else ""
    succeeded = _run_all(chosen, _destination(out, chosen, obstacle), {"redraw": False})
    if absent:
        print(f"Results on {', '.join(absent)} are absent. To add them: marginbook fetch")
    return succeeded


def redraw(wanted: Sequence[str], out: Path | None, style: Sequence[str], **widths: float) -> bool:
    """Remake the notebooks' figures and tables from stored results. True if none failed.

    Any `style`, and any `widths` (``column`` and ``page``), overrule each notebook's own.
    """
    chosen = [p for p in notebooks.select(wanted) if notebooks.declared(p).get("redraw", True)]
    if not chosen:
        raise ValueError(f"there is no figure or table to redraw in {', '.join(wanted)}")
    sheets = [str(Path(s).resolve()) if Path(s).is_file() else s for s in style]
    with matplotlib.rc_context():
        use_style(sheets)  # a bad one is named before any notebook starts
    is_resized = check_widths(**widths) != (COLUMN, PAGE)
    obstacle = "the style is not the book's" if sheets or is_resized else ""
    if paths.output_folder(chosen=out) == paths.ROOT and not out:
        own = paths.ROOT / "build" / paths.RESULTS
        if any(file for path in chosen for file in own.glob(f"{path.name[:2]}_*")):
            obstacle = obstacle or "build/ has results of your own"
    out = _destination(out, chosen, obstacle)
    print("Drawing from stored results. No experiment is run.")
    chapter = {"redraw": True, "stored_in": str(out), **widths}
    return _run_all(chosen, out, chapter | {"style": sheets} if sheets else chapter)


def _destination(out: Path | None, chosen: Sequence[Path], obstacle: str) -> Path:
    if any(path.parent != paths.ROOT / "notebooks" for path in chosen):
        obstacle = obstacle or "a notebook is not one of the book's"
    folder = paths.output_folder(obstacle, out)
    if folder != paths.output_folder(chosen=out):
        print(f"Writing to build/, and not over the book's own results: {obstacle}.")
    return folder


def _run_all(chosen: Sequence[Path], out: Path, chapter: Mapping[str, Any]) -> bool:
    """Run each notebook as soon as a worker is free and those that it reads have ended."""
    inputs = {path: notebooks.inputs_of(path, chosen) for path in chosen}
    order = TopologicalSorter(inputs)
    try:
        order.prepare()
    except CycleError as error:
        cycle = " → ".join(path.stem for path in error.args[1])
        raise ValueError(f"these notebooks wait for one another's results: {cycle}") from None
    out.mkdir(parents=True, exist_ok=True)
    n_workers = min(joblib.cpu_count(), 4, sum(not needs for needs in inputs.values()))
    variables = {"LOKY_MAX_CPU_COUNT": str(joblib.cpu_count() // n_workers)}  # for n_jobs=-1
    done: list[Path] = []
    failed: list[Path] = []
    began, stop = time.monotonic(), threading.Event()

    def urgency(path: Path) -> tuple[int, int]:
        """Those that others wait for go first, and then the later ones, which are the longer."""
        return sum(path in needs for needs in inputs.values()), chosen.index(path)

    def attempt(path: Path) -> Path:
        label, start = f"[{chosen.index(path) + 1}/{len(chosen)}] {path.stem}", time.monotonic()
        if failed and notebooks.gathers_verdicts(path):
            print(f"{label}: not run, because it gathers the others' verdicts")
            return path
        execute = partial(
            notebooks.execute, chapter=chapter, label=label, variables=variables, stop=stop
        )
        try:
            notebook, aside = staging.run(path, out, inputs[path], execute, chapter["redraw"])
        except (staging.Unfinished, OSError) as error:
            failed.append(path)
            cause = re.sub(r"\x1b\[[\d;]*m", "", str(error))  # a traceback's colours
            print(f"{label}: FAILED\n{cause}\n", end="", file=sys.stderr)
            return path
        done.append(path)
        remark = _after_redraw(notebook) if chapter["redraw"] else ""
        if aside:
            edited = out / "notebooks" / path.name
            remark = f". {edited} has edits that did not run, so it was kept. This run's is {aside}"
        print(f"{label}: {time.monotonic() - start:.0f} s{remark}\n", end="", flush=True)
        return path

    with ThreadPoolExecutor(n_workers) as pool:
        try:  # Ctrl-C reaches only this thread, so it cannot break into a notebook's publishing
            ready: list[Path] = []
            running: set[Future[Path]] = set()
            while order.is_active():
                ready = sorted([*ready, *order.get_ready()], key=urgency)
                while ready and len(running) < n_workers:
                    running.add(pool.submit(attempt, ready.pop()))
                # On Windows, Ctrl-C cannot interrupt a wait that has no time limit.
                ended, running = wait(running, 0.2, FIRST_COMPLETED)
                order.done(*(job.result() for job in ended))
        finally:
            stop.set()
    made = "figures/" if chapter["redraw"] else "notebooks/ and figures/"
    print(f"Took {time.monotonic() - began:.0f} s." + (f" See {made} in {out}" if done else ""))
    if failed:
        names = ", ".join(path.stem for path in sorted(failed))
        print(f"Failed, leaving earlier results as they were: {names}", file=sys.stderr)
    return not failed


def _after_redraw(notebook: NotebookNode) -> str:
    """Pass on a redrawn notebook's warnings, and say whose results it read."""
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    sys.stderr.writelines(output.text for output in outputs if output.get("name") == "stderr")
    said = "".join(output.text for output in outputs if output.get("name") == "stdout")
    owners = [whose for line, whose in [(YOURS, "your"), (THE_BOOKS, "the book's")] if line in said]
    return f", from {' and '.join(owners)} results" if owners else ""
