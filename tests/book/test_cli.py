"""``marginbook reproduce`` and ``redraw``, on a tiny book of its own."""

import json
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import nbformat
import psutil
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from marginbook import datasets, paths
from marginbook.book import notebooks
from marginbook.cli import main

SAVE = """
import os, pathlib, sys
tables = pathlib.Path(os.environ["MARGINBOOK_OUT"], "figures", "tables")
tables.mkdir(parents=True, exist_ok=True)
size = (tables / "{}.csv").write_text("new")
"""


def write(path, *cells, **metadata):
    path.parent.mkdir(parents=True, exist_ok=True)
    cells = [new_code_cell(cell) if isinstance(cell, str) else cell for cell in cells]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    nbformat.write(new_notebook(cells=cells, metadata={"kernelspec": kernel, **metadata}), path)
    return path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def book(tmp_path, monkeypatch):
    """A checkout with all its data, and one table from an earlier run."""
    root = tmp_path / "book"
    write(root / "notebooks/00_start.ipynb", SAVE.format("00"), "print(sorted(os.listdir(tables)))")
    write(root / "notebooks/01_first.ipynb", SAVE.format("01"))
    (root / "figures/tables").mkdir(parents=True)
    (root / "figures/tables/02.csv").write_text("old")
    monkeypatch.setattr(paths, "ROOT", root)
    monkeypatch.setattr(datasets, "missing", list)
    monkeypatch.setattr(datasets.cache, "fetch", lambda names: [])
    monkeypatch.delenv("MARGINBOOK_OUT", raising=False)
    return root


def test_notebooks_are_chosen_by_number_name_or_path(book):
    start, first = sorted((book / "notebooks").iterdir())
    for word in ["1", "01", "first", "01_first", "01_first.ipynb", str(first)]:
        assert notebooks.select(["00", word, "01"]) == [first, start]


def test_bad_arguments_are_named_before_anything_runs(book, tmp_path, capsys):
    (tmp_path / "broken.ipynb").write_text("[1, 2]")
    twin = write(tmp_path / "01_first.ipynb", "1")
    before = contents(book)
    for word, cause in [
        ("77", "no notebook is called '77'"),
        (tmp_path / "broken.ipynb", "broken.ipynb is not a notebook"),
        (twin, "same file name"),
    ]:
        assert main(["reproduce", "01", str(word)]) == 1
        assert cause in capsys.readouterr().err
    assert contents(book) == before


def test_a_complete_run_is_in_place_with_00_last(book, tmp_path, monkeypatch):
    foreign = tmp_path / "jupyter/kernels/python3/kernel.json"
    foreign.parent.mkdir(parents=True)
    foreign.write_text(json.dumps({"argv": ["no-such-python"], "display_name": "Foreign"}))
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path / "jupyter"))
    first = write(
        book / "notebooks/01_first.ipynb",
        SAVE.format("01"),
        "print(sys.prefix, flush=True)\nprint(os.environ['OPENBLAS_NUM_THREADS'])",
        new_code_cell("print('a slider')", metadata={"tags": ["widget"]}),
    )
    before = nbformat.read(first, 4)
    assert main(["reproduce"]) == 0
    after = nbformat.read(first, 4)
    assert [[o.text for o in c.outputs] for c in after.cells] == [[], [f"{sys.prefix}\n1\n"], []]
    assert after.metadata == before.metadata
    assert [c.metadata for c in after.cells] == [c.metadata for c in before.cells]
    seen = nbformat.read(book / "notebooks/00_start.ipynb", 4).cells[1].outputs[0].text
    assert seen == "['00.csv', '01.csv', '02.csv']\n"


def test_the_notebooks_of_one_run_share_a_folder_that_goes_with_it(book, tmp_path, monkeypatch):
    monkeypatch.setenv(notebooks.SHARED_VIEWS, str(tmp_path))  # an earlier run's is never used
    cell = f"""
import os, pathlib
shared = pathlib.Path(os.environ["{notebooks.SHARED_VIEWS}"])
print(len(os.listdir(shared)), shared)
(shared / "view").touch()
"""
    both = [write(book / f"notebooks/{name}.ipynb", cell) for name in ("01_first", "02_second")]
    assert main(["reproduce", "01", "02"]) == 0
    first, second = (nbformat.read(path, 4).cells[0].outputs[0].text.strip() for path in both)
    assert (first[0], second[0]) == ("0", "1") and first[2:] == second[2:]
    assert not Path(first[2:]).exists()


def test_notebooks_beside_the_others_keep_their_order_and_later_ones_wait(book, monkeypatch):
    def notebook(name, awaits="", **facts):
        cell = f"""
import pathlib, time
log = pathlib.Path({str(log)!r})
for _ in range(1200):
    if {awaits!r} in log.read_text():
        break
    time.sleep(0.05)
with log.open("a") as file:
    file.write("{name} ")
"""
        write(book / f"notebooks/{name}_part.ipynb", cell, marginbook=facts)

    monkeypatch.setattr("joblib.cpu_count", lambda: 2)
    (log := book / "log").touch()
    notebook("02", awaits="04")
    notebook("03", beside=True)
    notebook("04", beside=True)
    notebook("05")
    notebook("06", early=True)
    assert main(["reproduce", "02", "03", "04", "05", "06"]) == 0
    assert log.read_text() == "03 04 02 06 05 "


def test_partial_data_never_replaces_the_committed_results(book, monkeypatch, capsys):
    monkeypatch.setattr(datasets, "missing", lambda: ["ads"])
    before = contents(book)
    assert main(["reproduce", "01", "--out", str(book / "figures" / "..")]) == 1
    assert "the cache lacks ads" in capsys.readouterr().err
    assert main(["reproduce", "01"]) == 0
    assert "Writing to build/" in capsys.readouterr().out
    assert (book / "build/figures/tables/01.csv").read_text() == "new"
    assert before.items() < contents(book).items()


@pytest.mark.parametrize(("cell", "cause"), [("1 / 0", "ZeroDivision"), ("os._exit(1)", "died")])
def test_a_failure_leaves_earlier_results_whole(book, capsys, cell, cause):
    write(book / "notebooks/02_second.ipynb", SAVE.format("02"), cell)
    before = contents(book)
    assert main(["reproduce", "00", "02"]) == 1
    assert cause in capsys.readouterr().err
    assert contents(book) == before


@pytest.mark.parametrize("locked", ["02.csv", "02b.csv", "02_second.ipynb"])
def test_a_locked_file_leaves_earlier_results_whole_and_the_rest_run(book, capsys, lock, locked):
    write(book / "notebooks/02_second.ipynb", *map(SAVE.format, ["02", "02a", "02b"]))
    (book / "figures/tables/02b.csv").write_text("old")
    before = contents(book)
    lock(locked)
    assert main(["reproduce", "02"]) == 1
    message = capsys.readouterr().err
    assert f"{locked} (Access is denied)" in message and "close it" in message
    assert contents(book) == before
    assert main(["reproduce", "02", "01"]) == 1
    assert (book / "figures/tables/01.csv").read_text() == "new"


def test_a_wrong_setting_is_one_line(book, capsys):
    cell = "from marginbook.book import settings\nsettings.read('POSTS', 5, {})"
    write(book / "notebooks/02_second.ipynb", cell)
    assert main(["reproduce", "02"]) == 1
    assert capsys.readouterr().err.splitlines()[:2] == [
        "[1/1] 02_second: FAILED",
        "POSTS must be one path, in quotes, or None; not 5",
    ]


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_leaves_earlier_results_whole_and_no_kernel(book, tmp_path, number):
    started = tmp_path / "started"
    wait = f"""
import subprocess
worker = subprocess.Popen(["sleep", "100"])
pathlib.Path({str(started)!r}).touch()
worker.wait()
"""
    path = write(book / "notebooks/02_second.ipynb", SAVE.format("02"), wait)
    before = contents(book)
    command = [sys.executable, "-m", "marginbook", "reproduce", str(path), "--out", str(book)]
    heed = partial(signal.signal, number, signal.SIG_DFL)  # a job in the background ignores Ctrl-C
    with psutil.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=heed) as run:
        while not started.exists():
            assert run.poll() is None, run.stderr.read()
            time.sleep(0.05)
        children = run.children(recursive=True)
        run.send_signal(number)
        assert run.wait(60) == 130
        assert "Traceback" not in run.stderr.read()
    assert len(children) >= 2  # the kernel and its worker
    _, left = psutil.wait_procs(children, timeout=1)
    assert [child for child in left if child.status() != psutil.STATUS_ZOMBIE] == []
    assert contents(book) == before


def test_declared_data_is_fetched_first_and_other_notebooks_may_fetch_their_own(book, monkeypatch):
    fetched, ask = [], "import os; print(os.environ.get('MARGINBOOK_OFFLINE'))  # 'ads'"
    monkeypatch.delenv("MARGINBOOK_OFFLINE", raising=False)
    monkeypatch.setattr(datasets.cache, "fetch", lambda names: fetched.extend(names))
    declares = write(book / "notebooks/02_a.ipynb", ask, marginbook={"data": ["webkb", "jura"]})
    silent = write(book / "notebooks/03_b.ipynb", ask)
    assert main(["reproduce", "02", "03"]) == 0 and fetched == ["jura", "webkb"]
    said = [nbformat.read(path, 4).cells[0].outputs[0].text for path in (declares, silent)]
    assert said == ["1\n", "None\n"]


@pytest.mark.parametrize(
    ("facts", "cause"), [({"data": ["Jura"]}, "no data set is called"), (["jura"], "declare data")]
)
def test_a_bad_declaration_is_named(book, capsys, facts, cause):
    write(book / "notebooks/02_a.ipynb", "1", marginbook=facts)
    assert main(["reproduce", "02"]) == 1
    assert cause in (said := capsys.readouterr().err) and "02_a.ipynb" in said


CHAPTER = """
import matplotlib.pyplot as plt, pandas as pd
from marginbook import book
chapter = book.Chapter("02", redraw=True)
found = chapter.result("02_x", lambda: pd.DataFrame({"x": [secret]}))
found["size"] = plt.rcParams["font.size"]
chapter.table(found, "02_t", "", digits=1)
chapter.save(plt.subplots(figsize=(book.plots.PAGE, 1))[0], "02_f")
"""


def test_reproduce_computes_afresh_and_redraw_only_restyles(book, tmp_path, monkeypatch, capsys):
    live = new_code_cell("secret = 0.25", metadata={"tags": ["live"]})
    path = write(book / "notebooks/02_second.ipynb", live, CHAPTER)
    assert main(["reproduce", "02"]) == 0  # although its switch is on
    assert (book / "figures/results/02_x.csv").read_text() == "x\n0.25\n"

    monkeypatch.chdir(tmp_path)
    (tmp_path / "journal.mplstyle").write_text("font.size: 7\nsavefig.bbox: tight\n")
    (book / "figures/results/02_x.csv").write_text("x\n0.5\n")
    before, look = path.read_bytes(), ["--style", "journal.mplstyle", "--page", "5.5"]
    assert main(["redraw", "02", "--out", str(book), *look]) == 1
    assert "the style is not the book's" in capsys.readouterr().err
    monkeypatch.setattr(paths, "ROOT", tmp_path)  # the book is now any folder
    assert main(["redraw", str(path), "--out", "book", *look]) == 0
    assert (book / "figures/tables/02_t.csv").read_text() == "x,size\n0.5,7.0\n"
    assert b"/MediaBox [ 0 0 396 72 ]" in (book / "figures/02_f.pdf").read_bytes()
    assert path.read_bytes() == before


def test_redraws_run_together_and_a_failure_costs_only_its_own(book, capsys):
    write(book / "notebooks/02_broken.ipynb", SAVE.format("02"), "1 / 0")
    write(book / "notebooks/03_third.ipynb", SAVE.format("03"))
    assert main(["redraw"]) == 1
    tables = {path.stem: path.read_text() for path in (book / "figures/tables").iterdir()}
    assert tables == {"01": "new", "02": "old", "03": "new"}
    assert "as they were: 02_broken" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--style", "absent.mplstyle"], "'absent.mplstyle' is neither a file"),
        (["--column", "85"], "width in inches"),
        (["--page", "0"], "width in inches"),
        (["--page", "3"], "wider than the page"),
    ],
)
def test_a_bad_look_is_named_before_anything_is_drawn(book, capsys, options, cause):
    before = contents(book)
    assert main(["redraw", *options]) == 1
    assert cause in capsys.readouterr().err and contents(book) == before
