"""``marginbook reproduce`` and ``redraw``, on a tiny book of its own."""

import json
import signal
import subprocess
import sys
import time
from functools import partial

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
    """The files in a folder, but for those that a run has set aside."""
    files = (path for path in folder.rglob("*") if "set-aside" not in path.parts)
    return {path: path.read_bytes() for path in files if path.is_file()}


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


def test_a_notebook_waits_only_for_those_that_it_reads(book, monkeypatch):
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
print(sorted(os.listdir(tables)))
"""
        return write(
            book / f"notebooks/{name}_a.ipynb", SAVE.format(f"{name}_t"), cell, marginbook=facts
        )

    monkeypatch.setattr("joblib.cpu_count", lambda: 2)
    (log := book / "log").touch()
    notebook("02", awaits="03", reads=[])
    reader = notebook("03", reads=["04"])
    notebook("04", reads=[])
    notebook("05")  # which may read any before it
    assert main(["reproduce", "02", "03", "04", "05"]) == 0
    assert log.read_text() == "04 03 02 05 "
    assert nbformat.read(reader, 4).cells[1].outputs[0].text == "['03_t.csv', '04_t.csv']\n"


def test_notebooks_that_wait_for_each_other_are_named(book, capsys):
    write(book / "notebooks/02_a.ipynb", "1", marginbook={"reads": ["03"]})
    write(book / "notebooks/03_b.ipynb", "1", marginbook={"reads": [2]})
    assert main(["reproduce", "02", "03"]) == 1
    assert "02_a → 03_b → 02_a" in capsys.readouterr().err


def test_a_run_publishes_only_what_it_made(book):
    table = book / "figures/tables/02.csv"
    another_run = f"size = pathlib.Path({str(table)!r}).write_text('newer')"
    write(book / "notebooks/00_start.ipynb", SAVE.format("00"), another_run)
    assert main(["reproduce", "00"]) == 0
    assert table.read_text() == "newer" and table.with_stem("00").read_text() == "new"


def test_an_edit_that_is_saved_during_the_run_survives(book, capsys):
    path = book / "notebooks/02_second.ipynb"
    edit = f"""
import nbformat
edited = nbformat.read({str(path)!r}, 4)
edited.cells.append(nbformat.v4.new_markdown_cell("An afterthought"))
nbformat.write(edited, {str(path)!r})
print("ran")
"""
    write(path, SAVE.format("02"), edit)
    assert main(["reproduce", "02"]) == 0
    assert nbformat.read(path, 4).cells[-1].source == "An afterthought"
    executed = book / "set-aside/02_second/notebooks/02_second.ipynb"
    assert nbformat.read(executed, 4).cells[1].outputs[0].text == "ran\n"
    assert "has edits" in (said := capsys.readouterr().out) and str(executed) in said
    assert (book / "figures/tables/02.csv").read_text() == "new"


def test_an_executed_copy_is_replaced_unless_somebody_has_edited_it(book, tmp_path):
    copy = tmp_path / "out/notebooks/01_first.ipynb"

    def source_after_running(code):
        write(book / "notebooks/01_first.ipynb", code)
        assert main(["reproduce", "01", "--out", str(tmp_path / "out")]) == 0
        return nbformat.read(copy, 4).cells[0].source

    assert [source_after_running(code) for code in "12"] == ["1", "2"]
    copy.write_text(copy.read_text().replace('"source": [\n    "2"', '"source": [\n    "mine"'))
    assert source_after_running("3") == "mine"


def test_a_typo_in_the_last_cell_loses_no_finished_work(book, tmp_path, capsys):
    path = write(tmp_path / "long.ipynb", SAVE.format("slow"), "print('done')", "tpyo")
    assert main(["reproduce", str(path)]) == 1
    kept, said = book / "build/set-aside/long", capsys.readouterr()
    assert str(kept) in said.err and "See notebooks/" not in said.out
    assert (kept / "figures/tables/slow.csv").read_text() == "new"
    _, done, typo = nbformat.read(kept / "notebooks/long.ipynb", 4).cells
    assert (done.outputs[0].text, typo.outputs[0].ename) == ("done\n", "NameError")
    write(path, "tpyo")  # a second failure, sooner, takes nothing away
    assert main(["reproduce", str(path)]) == 1 and (kept / "figures/tables/slow.csv").exists()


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
    assert "from your results" in capsys.readouterr().out


def test_a_redraw_finds_your_results_in_build_and_leaves_the_books_alone(book, capsys):
    write(book / "notebooks/02_second.ipynb", CHAPTER)
    (book / "build/figures/results").mkdir(parents=True)
    (book / "build/figures/results/02_x.csv").write_text("x\n0.5\n")
    before = contents(book / "figures")
    assert main(["redraw", "02"]) == 0
    assert (book / "build/figures/tables/02_t.csv").read_text().startswith("x,size\n0.5,")
    assert "results of your own" in capsys.readouterr().out and contents(book / "figures") == before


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
