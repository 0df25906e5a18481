"""Tables as they are shown, and as they are saved."""

import re
import shutil
import subprocess
import unicodedata

import matplotlib
import numpy as np
import pandas as pd
import pytest

from marginbook import book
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


def save_table(*arguments, **options):
    with matplotlib.rc_context():
        book.Chapter("99").table(*arguments, **options)


def test_text_stays_text(saved, monkeypatch):
    shown = []
    monkeypatch.setattr(showing, "present", lambda markup, plain: shown.append(markup))
    frame = pd.DataFrame({"<u>": [*AWKWARD, "a\r=b"], "number": -0.0001})
    save_table(frame, "t", "<i>", bold=frame.notna())
    found = pd.read_csv(saved / "t.csv", dtype=str)
    assert found["<u>"].tolist() == ["'=1+1", "'@SUM(A1)", "'-A1", *AWKWARD[3:], "a\n=b"]
    assert set(found["number"]) == {"0.000"}
    assert r"\input" not in (saved / "t.tex").read_text(encoding="utf-8")
    assert not re.search("<[biu]>", shown[0]) and "<strong>&lt;b&gt;" in shown[0]


@pytest.mark.parametrize("locked", ["t.csv", "t.tex"])
def test_a_locked_file_leaves_both_forms_of_a_table_as_they_were(saved, lock, locked):
    save_table(pd.DataFrame({"score": [1]}), "t", "Old.")
    before = {path: path.read_bytes() for path in saved.iterdir()}
    lock(locked)
    with pytest.raises(PermissionError, match=f"{locked}.*no file was changed.*close it"):
        save_table(pd.DataFrame({"score": [2]}), "t", "New.")
    assert {path: path.read_bytes() for path in saved.iterdir()} == before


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
    save_table(frame, "99_t", "Scores.", 2, bold=bold)
    latex = (saved / "99_t.tex").read_text()
    assert r"\caption{Scores.}\label{tab:99_t}" in latex
    assert sorted(re.findall(r"\\textbf{\\boldmath (.*?)} [&\\]", latex)) == sorted(expected)
    assert "bold" not in (saved / "99_t.csv").read_text()


def typeset(engine, parts, folder, more=()):
    packages = ["amssymb", "booktabs", "graphicx", *more]
    if not shutil.which(engine):
        pytest.skip(f"{engine} is not installed")
    for name in packages:
        if subprocess.run(["kpsewhich", f"{name}.sty"], capture_output=True).returncode:
            pytest.skip(f"the LaTeX package {name} is not installed")
    preamble = rf"\documentclass{{article}}\usepackage{{{','.join(packages)}}}\begin{{document}}"
    body = "\\clearpage\n".join(parts)
    (folder / "all.tex").write_text(rf"{preamble}{body}\end{{document}}", encoding="utf-8")
    command = [engine, "-halt-on-error", "-interaction=nonstopmode", "all.tex"]
    result = subprocess.run(command, cwd=folder, capture_output=True, errors="replace")
    assert result.returncode == 0, result.stdout[-1500:]


NAMES = ["Αθήνα", "ΕΛΛΑΔΑ", "ή", "Москва «№5»", "Київ", "北京、東京", "Việt", "हिन्दी"]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_other_alphabets_are_kept_and_the_engine_is_named(saved, name, form):
    typed = unicodedata.normalize(form, name) + " 5%"
    save_table(pd.DataFrame({typed: [typed]}), "t", typed)
    latex = (saved / "t.tex").read_text(encoding="utf-8")
    assert latex.count(name + r" 5\%") == 3
    assert latex.startswith("% Compile this table with XeLaTeX or LuaLaTeX")


def test_greek_symbols_and_accents_need_no_other_engine():
    latex = tables.to_latex(pd.DataFrame({"λ₁": ["Δη", "5 µg", "Erdős"]}), "")
    assert latex.isascii() and "XeLaTeX" not in latex and "U+" not in latex
    assert r"\ensuremath{\lambda}1" in latex and r"Erd\H{o}s" in latex


def test_a_table_with_other_alphabets_compiles_with_the_engine_that_it_names(tmp_path):
    table = tables.to_latex(pd.DataFrame({"a_b": AWKWARD + NAMES}), "100%")
    typeset("xelatex", [table], tmp_path, ["fontspec"])


def test_every_other_latex_table_compiles_with_pdflatex(tmp_path):
    parts = [path.read_text() for path in sorted((ROOT / "figures/tables").glob("*.tex"))]
    cells = pd.DataFrame({"a_b": [text.replace("数", "") for text in AWKWARD]})
    parts.append(tables.to_latex(cells, "100%", "tab:a_b %}#", np.ones(cells.shape, dtype=bool)))
    characters = map(chr, [*range(32, 0x2300), *range(0x1D400, 0x1D600)])
    alphabet = " ".join(c for c in characters if tables._escape(c).isascii())
    for start in range(0, len(alphabet), 600):
        rows = re.findall(".{1,15}", alphabet[start : start + 600])
        parts.append(tables.to_latex(pd.DataFrame({"characters": rows}), ""))
    typeset("pdflatex", parts, tmp_path)


def test_a_table_says_what_is_absent(saved, tmp_path, monkeypatch):
    monkeypatch.setenv("MARGINBOOK_DATA", str(tmp_path))
    monkeypatch.setenv("MARGINBOOK_OFFLINE", "1")
    monkeypatch.delenv("MARGINBOOK_REQUIRE_DATA", raising=False)
    with matplotlib.rc_context():
        chapter = book.Chapter("99")
    assert list(chapter.load("jura", "webkb")) == ["jura"]
    chapter.judge("beats", "A claim", None)
    chapter.verdicts(uses=["jura", "webkb"])
    for suffix in ("csv", "tex"):
        assert "marginbook fetch webkb`" in (saved / f"99_verdicts.{suffix}").read_text()
    assert book.all_verdicts().query("notebook == '99'")["verdict"].tolist() == [book.UNTESTED]
