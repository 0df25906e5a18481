"""Run one notebook in a folder of its own, then publish what it made, and nothing else."""

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

import nbformat
from jupyter_core.utils import ensure_event_loop
from nbclient.exceptions import CellExecutionError, DeadKernelError

from marginbook import paths
from marginbook.book import notebooks

#: Under the folder for output, where a run's work goes if it cannot take its usual place.
SET_ASIDE = "set-aside"
#: The key under which an executed copy's metadata has a hash of its cells as they were run.
_AS_RUN = "marginbook_as_run"
_LONG_AGO = 10**9  # a time in 2001, which every file system can hold


class Unfinished(Exception):
    """A notebook failed. The message has the cause, and says where its work so far is kept."""


def run(
    path: Path, out: Path, inputs: Sequence[Path], execute: Callable, is_redraw: bool
) -> tuple[nbformat.NotebookNode, Path | None]:
    """Run a notebook, and move all that it made into `out`. It can read the results of `inputs`.

    ``execute(path, folder)`` runs it, as `notebooks.execute` does. Returns the executed notebook.
    If that would have replaced somebody's edits, it is set aside, and its place is returned too.
    """
    target, aside = Path("notebooks", path.name), out / SET_ASIDE / path.stem
    patterns = [f"{other.name[:2]}_*" for other in inputs]
    with (
        closing(ensure_event_loop()),  # nbclient would leave this thread's loop open
        tempfile.TemporaryDirectory(dir=out, prefix=".staging-") as folder,
    ):
        stage = Path(folder)
        lent = _lend(out, stage, ["*"] if notebooks.gathers_verdicts(path) else patterns)
        try:
            notebook = execute(path, stage)
        except (CellExecutionError, DeadKernelError) as error:
            is_setting = isinstance(error, CellExecutionError) and error.ename == "SettingError"
            cause = vars(error)["evalue"] if is_setting else str(error)
            if is_redraw:
                raise Unfinished(cause) from error
            _take_back(lent)
            paths.publish(stage, aside)
            kept = f"The executed notebook, and the results that it finished, are in {aside}"
            raise Unfinished(f"{cause}\n{kept}") from error
        _take_back(lent)
        is_edited = not is_redraw and _has_edits(out / target, notebook)
        if is_edited:
            paths.write_whole(aside / target, (stage / target).read_bytes())
            (stage / target).unlink()
        elif not is_redraw and out / target != path:
            notebook.metadata[_AS_RUN] = _cells_hash(notebook)
            nbformat.write(notebook, stage / target)
        paths.publish(stage, out)
    return notebook, aside / target if is_edited else None


def _lend(out: Path, stage: Path, patterns: Sequence[str]) -> list[Path]:
    """Copy these tables and results into the stage. They are backdated, so that a write shows."""
    lent = []
    for folder in paths.TABLES, paths.RESULTS:
        for file in {file for pattern in patterns for file in (out / folder).glob(pattern)}:
            if file.is_file():
                (stage / folder).mkdir(parents=True, exist_ok=True)
                lent.append(Path(shutil.copyfile(file, stage / folder / file.name)))
                os.utime(lent[-1], (_LONG_AGO, _LONG_AGO))
    return lent


def _take_back(lent: Sequence[Path]) -> None:
    """Remove the lent files that the notebook did not write anew."""
    for file in lent:
        if file.is_file() and file.stat().st_mtime == _LONG_AGO:
            file.unlink()


def _has_edits(file: Path, executed: nbformat.NotebookNode) -> bool:
    """Whether a file's cells are neither those that have just run, nor an earlier run's."""
    try:
        found = notebooks.read(file)
    except FileNotFoundError:
        return False
    except ValueError:  # it may be in the middle of being saved
        return True
    return _cells_hash(found) not in (_cells_hash(executed), found.metadata.get(_AS_RUN))


def _cells_hash(notebook: nbformat.NotebookNode) -> str:
    """A hash of what an author writes: the cells' text and tags, without their outputs."""
    cells = [(c.cell_type, c.source, c.metadata.get("tags", [])) for c in notebook.cells]
    return hashlib.sha256(json.dumps(cells).encode()).hexdigest()[:16]
