"""``marginbook reproduce``, on a tiny book of its own."""

import json
import signal
import subprocess
import sys
import time

import nbformat
import psutil
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from marginbook import reproduce
from marginbook.cli import main

SAVE = """
import os, pathlib, sys
tables = pathlib.Path(os.environ["MARGINBOOK_OUT"], "figures", "tables")
tables.mkdir(parents=True, exist_ok=True)
size = (tables / "{}.csv").write_text("new")
"""


def write(path, *cells):
    path.parent.mkdir(parents=True, exist_ok=True)
    cells = [new_code_cell(cell) if isinstance(cell, str) else cell for cell in cells]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    nbformat.write(new_notebook(cells=cells, metadata={"kernelspec": kernel}), path)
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
    monkeypatch.setattr(reproduce, "ROOT", root)
    monkeypatch.setattr(reproduce, "missing", list)
    monkeypatch.setattr(reproduce.cache, "fetch", lambda names: [])
    monkeypatch.delenv("MARGINBOOK_OUT", raising=False)
    return root


def test_notebooks_are_chosen_by_number_name_or_path(book):
    start, first = sorted((book / "notebooks").iterdir())
    for word in ["1", "01", "first", "01_first", "01_first.ipynb", str(first)]:
        assert reproduce.select(["00", word, "01"]) == [first, start]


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


def test_partial_data_never_replaces_the_committed_results(book, monkeypatch, capsys):
    monkeypatch.setattr(reproduce, "missing", lambda: ["ads"])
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
    with psutil.Popen(command, stderr=subprocess.PIPE, text=True) as run:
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


def test_a_notebook_needs_the_data_that_its_code_names(tmp_path):
    prose = nbformat.v4.new_markdown_cell('"song"')
    path = write(tmp_path / "a.ipynb", prose, "book.load('webkb', \"farm-ads\")")
    assert reproduce.data_named(path) == ["farm-ads", "webkb"]
