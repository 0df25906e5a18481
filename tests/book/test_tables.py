"""Tables as they are shown, and as they are saved."""

import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

from marginbook import book, datasets
from marginbook.book import showing, tables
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


@pytest.fixture
def saved(tmp_path, monkeypatch):
    monkeypatch.setenv("MARGINBOOK_OUT", str(tmp_path))
    return tmp_path / "figures/tables"


def test_text_stays_text(saved, monkeypatch):
    shown = []
    monkeypatch.setattr(showing, "present", lambda markup, plain: shown.append(markup))
    frame = pd.DataFrame({"<u>": [*AWKWARD, "a\r=b"], "number": -0.0001})
    book.table(frame, "t", "<i>", bold=frame.notna())
    found = pd.read_csv(saved / "t.csv", dtype=str)
    assert found["<u>"].tolist() == ["'=1+1", "'@SUM(A1)", "'-A1", *AWKWARD[3:], "a\n=b"]
    assert set(found["number"]) == {"0.000"}
    assert r"\input" not in (saved / "t.tex").read_text()
    assert not re.search("<[biu]>", shown[0]) and "<strong>&lt;b&gt;" in shown[0]


def test_a_script_gets_a_plain_table(capsys):
    book.show(pd.DataFrame({"score": [0.12345]}, pd.Index(["mine"], name="method")), "Scores.")
    assert capsys.readouterr().out == "method score\n  mine 0.123\nScores.\n"


@pytest.mark.parametrize(
    ("bold", "expected"),
    [
        (None, []),
        ("row max", ["0.70", "0.70", r"0.9 \ensuremath{\pm} 0.1"]),
        ("row min", ["0.50", "0.20"]),
        ("column max", ["0.70", "0.70", r"0.9 \ensuremath{\pm} 0.1"]),
        ("column min", ["0.50", "0.20", "0.70"]),
        (pd.DataFrame({"b": [True]}, ["y"]), [r"0.9 \ensuremath{\pm} 0.1"]),
    ],
)
def test_latex_has_a_label_and_the_best_values_in_bold(saved, bold, expected):
    frame = pd.DataFrame({"a": [0.7, 0.2], "b": [0.5, "0.9 ± 0.1"], "c": [0.7, None]}, ["x", "y"])
    book.table(frame, "99_t", "Scores.", 2, bold=bold)
    latex = (saved / "99_t.tex").read_text()
    assert r"\caption{Scores.}\label{tab:99_t}" in latex
    assert sorted(re.findall(r"\\textbf{\\boldmath (.*?)} [&\\]", latex)) == sorted(expected)
    assert "bold" not in (saved / "99_t.csv").read_text()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_every_latex_table_compiles(tmp_path):
    packages = ["amssymb", "booktabs", "graphicx"]
    for name in packages:
        if subprocess.run(["kpsewhich", f"{name}.sty"], capture_output=True).returncode:
            pytest.skip(f"the LaTeX package {name} is not installed")
    parts = [path.read_text() for path in sorted((ROOT / "figures/tables").glob("*.tex"))]
    bold = np.ones((len(AWKWARD), 1), dtype=bool)
    parts.append(tables.to_latex(pd.DataFrame({"a_b": AWKWARD}), "100%", "tab:a_b %}#", bold))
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


def test_a_table_says_what_is_absent(saved, tmp_path, monkeypatch):
    monkeypatch.setenv("MARGINBOOK_DATA", str(tmp_path))
    monkeypatch.setenv("MARGINBOOK_OFFLINE", "1")
    monkeypatch.delenv("MARGINBOOK_REQUIRE_DATA", raising=False)
    assert list(book.load("jura", "webkb")) == ["jura"]
    book.verdicts("99", ("a", "b", "c", "d", book.verdict(None)), uses=["jura", "webkb"])
    for suffix in ("csv", "tex"):
        assert "marginbook fetch webkb`" in (saved / f"99_verdicts.{suffix}").read_text()
    assert book.all_verdicts().query("notebook == '99'")["verdict"].tolist() == [book.UNTESTED]


@pytest.mark.parametrize(("missing", "folder"), [([], "figures"), (["ads"], "build/figures")])
def test_only_complete_results_replace_the_committed_ones(monkeypatch, missing, folder):
    monkeypatch.delenv("MARGINBOOK_OUT", raising=False)
    monkeypatch.setattr(datasets, "missing", lambda: missing)
    assert book.figures_dir() == ROOT / folder
