"""The shape that every notebook keeps, and the files that the book commits."""

import re

import matplotlib
import nbformat
import pytest

from marginbook.book import checks, notebooks
from marginbook.datasets import catalogue
from marginbook.experiments import results
from marginbook.paths import RESULTS, ROOT, TABLES

NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebook_is_a_chapter(path):
    cells = nbformat.read(path, as_version=4).cells
    prose = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    assert "**Aim.**" in prose
    for link in re.findall(r"\]\(([\w./-]+\.(?:ipynb|md))", prose):
        assert (path.parent / link).exists(), link
    tags = [set(cell.metadata.get("tags", [])) for cell in cells]
    assert sum("answer" in found for found in tags) == prose.count("**Exercise ")
    assert sum("check" in found for found in tags) == sum(
        bool(found & {"answer", "build"}) for found in tags
    )
    assert path.name.startswith("00") or prose.count("**Exercise ") >= 2
    for cell, found in zip(cells, tags, strict=True):
        if "answer" in found:  # JupyterLab shows the first line of a folded cell
            assert re.match(r"# Answer to exercise \d\n", cell.source)
            assert not cell.outputs  # Run All would unfold them
        if "check" in found:
            assert [output.text for output in cell.outputs] == [f"{checks.PASSED}\n"]
        assert "nbval-ignore-output" not in found or found & {"progress", "timing", "widget"}
        assert not any(output.get("name") == "stderr" for output in cell.get("outputs", []))
    assert "jupyter.widget-view" not in path.read_text(encoding="utf-8")  # blank without a kernel


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebook_has_short_cells_declares_its_data_and_is_stored_as_computed(path):
    code = [cell for cell in nbformat.read(path, as_version=4).cells if cell.cell_type == "code"]
    assert max(len(cell.source.splitlines()) for cell in code) <= 15
    source = "\n".join(cell.source for cell in code)
    cells = nbformat.read(path, as_version=4).cells
    assert sum(len(cell.source) for cell in cells if cell.cell_type == "markdown") > len(source)
    quoted = {name for name in catalogue.entries() if f'"{name}"' in source}
    assert quoted <= set(notebooks.declared(path)["data"])
    assert "redraw=True" not in source


def test_the_map_of_figures_is_complete():
    rows = [line.split("|") for line in (ROOT / "figures/README.md").read_text().splitlines()]
    made_from = {
        row[1].strip("` "): re.findall(r"`(\d\d_\w+)`", row[-2])
        for row in rows
        if len(row) > 1 and row[1].startswith(" `")
    }
    saved = [*(ROOT / "figures").glob("[0-9][0-9]_*"), *(ROOT / TABLES).iterdir()]
    assert set(made_from) == {path.stem for path in saved if not path.stem.endswith("_verdicts")}
    assert [name for name, files in made_from.items() if not files] == ["00_tally"]
    stored = {path.stem for path in (ROOT / RESULTS).iterdir()}
    assert {file for files in made_from.values() for file in files} <= stored


def test_every_committed_figure_is_a_column_or_a_page_wide():
    figures = (ROOT / "figures").glob("*.pdf")
    widths = {re.search(rb"/MediaBox \[ 0 0 ([\d.]+)", path.read_bytes())[1] for path in figures}
    assert widths == {b"244.8", b"504"}  # 3.4 and 7 inches


def test_stored_results_are_small_and_complete():
    for path in (ROOT / RESULTS).iterdir():
        assert path.stat().st_size < 200_000 and not results.read(path)[1], path.name


def run_first_example(page):
    names, text = {}, (ROOT / page).read_text(encoding="utf-8")
    with matplotlib.rc_context():
        exec(re.search(r"```python\n(.*?)```", text, re.DOTALL)[1], names)
    return names


def test_the_manual_s_examples_run(capsys):
    assert run_first_example("docs/benchmarks.md")["board"].ranks.shape == (3, 6)
    run_first_example("docs/extending.md")
    assert "A kernel helps on Jura: holds." in capsys.readouterr().out


def test_the_readme_example_runs():
    names = run_first_example("README.md")
    assert names["tags"] == ["Number Theory", "easy"]
    assert names["scores"].mean() > 0.65
