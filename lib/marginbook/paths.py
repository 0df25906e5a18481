"""Where data, stored results and output live, and how any file is written."""

import os
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent

#: True when running from a clone, false when installed from a wheel.
IN_CHECKOUT = not (_PACKAGE / "_book").is_dir()

#: The folder that holds ``notebooks/``, ``data/`` and ``figures/``.
ROOT = _PACKAGE.parents[1] if IN_CHECKOUT else _PACKAGE / "_book"

#: The shipped data.
DATA = ROOT / "data"

#: Where tables and unrounded results are, under `ROOT` or under an `output_folder`.
TABLES, RESULTS = Path("figures", "tables"), Path("figures", "results")


def cache_dir() -> Path:
    """Where wheels and downloads are kept: ``$MARGINBOOK_DATA``, or ``~/.cache/marginbook``."""
    return Path(os.environ.get("MARGINBOOK_DATA") or "~/.cache/marginbook").expanduser().resolve()


def output_folder(obstacle: str = "", chosen: Path | None = None) -> Path:
    """The folder under which ``notebooks/`` and ``figures/`` are written.

    That is `chosen`, or ``$MARGINBOOK_OUT``, or the checkout. If there is an `obstacle`, a reason
    why this output must not replace the book's own, ``build/`` takes the checkout's place.
    """
    obstacle = obstacle if IN_CHECKOUT else "marginbook is installed outside a checkout"
    if named := chosen or os.environ.get("MARGINBOOK_OUT"):
        folder = Path(named).expanduser().resolve()
        if obstacle and folder == ROOT:
            raise ValueError(f"will not write over the book's own results: {obstacle}")
        return folder
    return (ROOT if IN_CHECKOUT else Path.cwd()) / "build" if obstacle else ROOT


def own_folder() -> Path:
    """The `output_folder` of a notebook or a script, which is never the checkout."""
    return output_folder("only `marginbook reproduce` and `marginbook redraw` do that")


def write_whole(path: Path, content: bytes) -> None:
    """Write a file, and any folders above it. Nobody ever sees it half written."""
    write_together(path.parent, {path.name: content})


def write_together(folder: Path, files: Mapping[str, bytes]) -> None:
    """Write these files in the folder: all of them, whole, or none."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".") as drafts:
        for name, content in files.items():
            Path(drafts, name).write_bytes(content)
        publish(Path(drafts), folder)


def publish(drafts: Path, folder: Path) -> None:
    """Move every file under `drafts` to its place under `folder`, or else change nothing.

    Windows refuses to replace a file that a spreadsheet or a PDF viewer has open.
    """
    names = sorted(file.relative_to(drafts) for file in drafts.rglob("*") if file.is_file())
    moved: list[tuple[Path, Path]] = []
    with tempfile.TemporaryDirectory(dir=drafts) as spare:
        try:
            for number, name in enumerate(names):
                target, earlier = folder / name, Path(spare, str(number))
                target.parent.mkdir(parents=True, exist_ok=True)
                if target.exists() and name != names[-1]:  # nothing can fail after the last
                    shutil.copy2(target, earlier)
                (drafts / name).replace(target)
                moved.append((target, earlier))
        except OSError as error:
            for done, earlier in moved:
                earlier.replace(done) if earlier.exists() else done.unlink()
            raise type(error)(
                f"cannot write {target} ({error.strerror or error}), so no file was changed. "
                "If another program has it open, close it there and try again."
            ) from error
