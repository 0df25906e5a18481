"""Saved tables and figures, and the shape that every notebook keeps."""

import re
import shutil
import subprocess

import matplotlib.pyplot as plt
import nbformat
import pandas as pd
import pytest

from marginbook import book, datasets, plots, tables
from marginbook.paths import ROOT

AWKWARD = [
    "=1+1",
    "@SUM(A1)",
    "-A1",
    r"\input{x} 5% & $_#",
    "[a]",
    "<b>λ₁</b> 数",
    "+0.3 [-0.1, +0.7]",
]
NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))


@pytest.fixture
def shown(tmp_path, monkeypatch):
    displayed = []
    monkeypatch.setenv("MARGINBOOK_OUT", str(tmp_path))
    monkeypatch.setattr(book, "_absent", set())
    monkeypatch.setattr(book, "display", lambda bundle, raw: displayed.append(bundle))
    return displayed


def test_text_stays_text(shown, tmp_path):
    book.table(pd.DataFrame({"text": AWKWARD, "number": -0.0001}), "t", "<i>")
    saved = pd.read_csv(tmp_path / "figures/tables/t.csv", dtype=str)
    assert saved["text"].tolist() == ["'=1+1", "'@SUM(A1)", "'-A1", *AWKWARD[3:]]
    assert set(saved["number"]) == {"0.000"}
    assert r"\input" not in (tmp_path / "figures/tables/t.tex").read_text()
    assert not re.search("<[bi]>", shown[0]["text/html"])


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_every_latex_table_compiles(tmp_path):
    packages = ["amssymb", "booktabs", "graphicx"]
    for name in packages:
        if subprocess.run(["kpsewhich", f"{name}.sty"], capture_output=True).returncode:
            pytest.skip(f"the LaTeX package {name} is not installed")
    parts = [path.read_text() for path in sorted((ROOT / "figures/tables").glob("*.tex"))]
    parts.append(tables.to_latex(pd.DataFrame({"a_b": AWKWARD}), "100%"))
    alphabet = "".join(map(chr, [*range(32, 0x2300), *range(0x1D400, 0x1D600)]))
    for start in range(0, len(alphabet), 600):
        rows = re.findall(".{1,15}", alphabet[start : start + 600])
        parts.append(tables.to_latex(pd.DataFrame({"characters": rows}), ""))
    body = "\\clearpage\n".join(parts)
    preamble = rf"\documentclass{{article}}\usepackage{{{','.join(packages)}}}"
    (tmp_path / "all.tex").write_text(rf"{preamble}\begin{{document}}{body}\end{{document}}")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "all.tex"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace")
    assert result.returncode == 0, result.stdout[-1500:]


def test_a_table_says_what_is_absent(shown, tmp_path, monkeypatch):
    def load(name):
        if name == "webkb":
            raise datasets.DataUnavailable(name)

    monkeypatch.setattr(datasets, "load", load)
    assert list(book.load("jura", "webkb")) == ["jura"]
    book.verdicts("99", ("a", "b", "c", "d", book.verdict(None)), uses=["jura", "webkb"])
    for suffix in ("csv", "tex"):
        assert (
            "marginbook fetch webkb"
            in (tmp_path / f"figures/tables/99_verdicts.{suffix}").read_text()
        )
    assert book.all_verdicts().query("notebook == '99'")["verdict"].tolist() == [book.UNTESTED]


@pytest.mark.parametrize(("missing", "folder"), [([], "figures"), (["ads"], "build/figures")])
def test_only_complete_results_replace_the_committed_ones(monkeypatch, missing, folder):
    monkeypatch.delenv("MARGINBOOK_OUT", raising=False)
    monkeypatch.setattr(datasets, "missing", lambda: missing)
    assert book.figures_dir() == ROOT / folder


def test_an_unchanged_figure_gives_unchanged_files(shown, tmp_path, monkeypatch):
    monkeypatch.setattr(plt, "show", plt.close)
    for name in "ab":
        figure, ax = plt.subplots()
        ax.plot([1, 3, 2])
        plots.save(figure, name)
    for kind in ("png", "pdf"):
        first, second = (path.read_bytes() for path in tmp_path.glob(f"figures/*.{kind}"))
        assert first == second


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebook_is_a_chapter(path):
    cells = nbformat.read(path, as_version=4).cells
    prose = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    assert "**Aim.**" in prose
    for link in re.findall(r"\]\(([\w./-]+\.(?:ipynb|md))", prose):
        assert (path.parent / link).exists(), link
    tags = [set(cell.metadata.get("tags", [])) for cell in cells]
    assert sum("answer" in found for found in tags) == prose.count("**Exercise ")
    assert path.name.startswith("00") or prose.count("**Exercise ") >= 2
    for cell, found in zip(cells, tags, strict=True):
        assert "nbval-ignore-output" not in found or found & {"progress", "timing", "widget"}
        assert not any(output.get("name") == "stderr" for output in cell.get("outputs", []))


def test_the_map_of_figures_is_complete():
    listed = set(re.findall(r"`(\d\d_\w+)`", (ROOT / "figures/README.md").read_text()))
    saved = {path.stem for path in (ROOT / "figures").rglob("[0-9][0-9]_*")}
    assert listed == {name for name in saved if not name.endswith("_verdicts")}


def test_the_readme_example_runs():
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    names = {}
    exec(code, names)
    assert names["topic"].tolist() == ["Number Theory"]
    assert names["scores"].mean() > 0.65
