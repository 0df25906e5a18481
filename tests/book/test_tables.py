"""Tables as they are shown, and as they are saved."""

import os
import re
import shutil
import subprocess
import unicodedata

import matplotlib
import numpy as np
import pandas as pd
import pytest

from marginbook import book
from marginbook.book import escaping, showing, tables
from marginbook.experiments import Interval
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


def typeset(parts, folder, options="", engine="pdflatex", more=()):
    """Compile tables in an article, and give the log's complaints of any that overruns."""
    if not shutil.which(engine):
        if engine == "pdflatex" and os.environ.get("MARGINBOOK_REQUIRE_TEX"):
            pytest.fail("pdflatex is not installed")
        pytest.skip(f"{engine} is not installed")
    packages = ",".join(["amssymb", "booktabs", *more])
    preamble = rf"\documentclass[{options}]{{article}}\usepackage{{{packages}}}\begin{{document}}"
    body = "".join(f"Text.\n{part}\\clearpage\n" for part in parts)
    (folder / "all.tex").write_text(rf"{preamble}{body}\end{{document}}", encoding="utf-8")
    command = [engine, "-halt-on-error", "-interaction=nonstopmode", "all.tex"]
    result = subprocess.run(command, cwd=folder, capture_output=True, errors="replace")
    assert result.returncode == 0, result.stdout[-1500:]
    return re.findall(r"Overfull.*\n.*|Float too large.*", result.stdout)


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
    assert r"\ensuremath{\lambda}\textsubscript{1}" in latex and r"Erd\H{o}s" in latex


def test_a_table_with_other_alphabets_compiles_with_the_engine_that_it_names(tmp_path):
    table = tables.to_latex(pd.DataFrame({"a_b": AWKWARD + NAMES}), "")
    typeset([table], tmp_path, engine="xelatex", more=["fontspec"])


def test_fractions_and_powers_are_set_as_such():
    assert escaping.to_latex("1½") == r"1\ensuremath{\frac{1}{2}}"
    assert escaping.to_latex("10⁻⁶") == r"10\textsuperscript{\ensuremath{-}}\textsuperscript{6}"


def test_a_caption_is_escaped_unless_it_is_given_as_latex(saved):
    caption, frame = r"By $\lambda_2$ \cite{x}", pd.DataFrame({"a": [1]})
    save_table(frame, "plain", caption)
    save_table(frame, "latex", "By λ₂", latex_caption=caption)
    assert r"\cite" not in (saved / "plain.tex").read_text()
    assert rf"\caption{{{caption}}}" in (saved / "latex.tex").read_text()


def others():
    """Tables of other shapes than the book's."""
    rng = np.random.default_rng(0)
    scores = pd.DataFrame(rng.random((130, 25))).add_prefix("WAVELENGTH ").map("{:.3f}".format)
    scores.insert(0, "name", [f"row{k}." for k in range(130)])
    words = pd.DataFrame({"a_b": AWKWARD[:5] * 9, "b": "many more words " * 12, "c": "xW" * 60})
    return [
        tables.to_latex(scores, "Long caption. " * 20, bold=rng.random(scores.shape) < 0.2),
        tables.to_latex(words, r"100\%", "tab:a_b %}#", np.ones(words.shape, dtype=bool)),
        tables.to_latex(words[:0], "Empty."),
    ]


LAYOUTS = [f"{size}pt,{columns}column" for size in (10, 11, 12) for columns in ("one", "two")]
OURS = sorted((ROOT / "figures/tables").glob("*.tex"))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_table_fits_a_paper_as_it_is(tmp_path, layout):
    assert typeset([*(path.read_text() for path in OURS), *others()], tmp_path, layout) == []


def test_a_table_that_overruns_would_be_found(tmp_path):
    wide, long = (
        others()[0].replace(*edit) for edit in [("table*", "table"), ("{1ex}", "{1ex}\\Large")]
    )
    assert "Overfull" in typeset([wide], tmp_path, "twocolumn")[0]
    assert any("Float too large" in fault for fault in typeset([long], tmp_path))


def test_every_row_is_printed_in_type_that_can_be_read():
    latex = others()[0]
    n_panels = latex.count("row0.")
    assert n_panels > 1 and all(latex.count(f"row{k}.") == n_panels for k in range(130))
    for text in [latex, *(path.read_text() for path in OURS)]:
        assert not re.search(r"resizebox|scalebox|\\tiny|U\+", text)


def test_every_character_that_needs_no_other_engine_compiles(tmp_path):
    characters = map(chr, [*range(32, 0x2800), *range(0x1D400, 0x1D600)])
    alphabet = " ".join(c for c in characters if escaping.to_latex(c).isascii())
    typeset([tables.to_latex(pd.DataFrame({"a": re.findall(".{1,15}", alphabet)}), "")], tmp_path)


def test_no_cell_of_a_verdict_starts_with_an_apostrophe(saved):
    with matplotlib.rc_context():
        chapter = book.Chapter("99")
    chapter.judge(
        "beats", "A claim", Interval(2.0, 1.0, 3.0), detail="points", published="+3, tuned"
    )
    chapter.verdicts()
    assert pd.read_csv(saved / "99_verdicts.csv")["mean"].tolist() == [2]
    for path in [saved / "99_verdicts.csv", *(ROOT / "figures/tables").glob("*.csv")]:
        assert not re.search("(^|,)\"?'", path.read_text(encoding="utf-8"), re.M), path.name
    assert book.all_verdicts()["published"].iloc[-1] == "+3, tuned"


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
