"""A notebook's results, figures and claims, as in JupyterLab."""

import re

import matplotlib.pyplot as plt
import pandas as pd
import pytest

from marginbook import book, datasets, paths
from marginbook.book import plots
from marginbook.experiments import Interval, results


@pytest.fixture(autouse=True)
def root(tmp_path, monkeypatch):
    """An empty checkout with all its data."""
    monkeypatch.setattr(paths, "ROOT", tmp_path)
    monkeypatch.setattr(datasets, "missing", list)
    monkeypatch.setattr(plt, "show", plt.close)
    monkeypatch.delenv("MARGINBOOK_OUT")
    with plt.rc_context():
        yield tmp_path


def lose_the_data(monkeypatch):
    def load(name):
        raise datasets.DataUnavailable(name)

    monkeypatch.setattr(datasets, "load", load)
    monkeypatch.setattr(datasets, "missing", lambda: ["ads"])


def scores(*values):
    return lambda: pd.DataFrame({"value": values})


def test_the_switch_reuses_a_result_and_says_so(capsys):
    fresh = book.Chapter("99").result("99_x", scores(1 / 3))
    assert "Stored result" not in capsys.readouterr().out
    assert book.Chapter("99", redraw=True).result("99_x", lambda: 1 / 0).equals(fresh)
    assert "Stored result, not computed now" in capsys.readouterr().out
    assert book.Chapter("99").result("99_x", scores(2))["value"].item() == 2
    with pytest.raises(FileNotFoundError, match="99_y has no stored result"):
        book.Chapter("99", redraw=True).result("99_y", scores(1))


def test_a_failed_experiment_leaves_its_result(root):
    book.Chapter("99").result("99_x", scores(1))
    with pytest.raises(ZeroDivisionError):
        book.Chapter("99").result("99_x", lambda: 1 / 0)
    assert (root / "build/figures/results/99_x.csv").read_text() == "value\n1\n"


def test_a_run_outside_the_command_never_replaces_the_books_results(root, capsys):
    results.write(root / "figures/results/99_x.csv", scores(1)())
    chapter = book.Chapter("99")
    chapter.table(chapter.result("99_x", scores(2)), "99_t", "")
    assert [*(root / "figures").rglob("*.*")] == [root / "figures/results/99_x.csv"]
    assert (root / "figures/results/99_x.csv").read_text() == "value\n1\n"
    assert str(root / "build/figures") in capsys.readouterr().out


def test_a_redraw_shows_your_own_results_even_if_the_books_have_more_data(
    root, monkeypatch, capsys
):
    for name in ("99_x", "99_y"):
        results.write(root / f"figures/results/{name}.csv", scores(1, 2)())
    lose_the_data(monkeypatch)
    partial = book.Chapter("99")
    assert partial.load("ads") == {}
    partial.result("99_x", scores(3))

    again, table = book.Chapter("99", redraw=True), root / "build/figures/tables/99_t.csv"
    again.load("ads")
    again.table(again.result("99_y", scores()), "99_t", "", uses=["ads"])
    assert table.read_text() == "value\n1\n2\n" and "(the book's)" in capsys.readouterr().out
    again.table(again.result("99_x", scores()), "99_t", "", uses=["ads"])
    assert table.read_text().startswith("value\n3\n") and "fetch ads" in table.read_text()
    assert "(yours)" in capsys.readouterr().out


@pytest.mark.parametrize("redraw", [False, True])
def test_a_cell_that_needs_an_absent_data_set_is_told_how_to_get_it(monkeypatch, redraw):
    lose_the_data(monkeypatch)
    found = book.Chapter("99", redraw=redraw).load("ads")
    assert "ads" not in found and found.get("ads") is None
    with pytest.raises(KeyError, match="ads is needed.*marginbook fetch ads"):
        found["ads"]


def test_a_claim_keeps_its_numbers_and_puts_them_in_words():
    chapter = book.Chapter("99")
    chapter.judge(
        "beats", "A", Interval(1 / 3, -1e-5, 2), 1.5, data="X (stand-in)", detail="points"
    )
    chapter.judge("across", "B", [0.01, 0.02, 0.03], book.MDC_POINT)
    chapter.judge("score", "C", None, 2, on=book.OWN_DATA)
    chapter.claim("Paper", "D", "–", "+1.0 [+0.0, +2.0]", book.judge("fact", True), book.MATHS)
    chapter.verdicts()
    saved = book.all_verdicts()
    assert saved[["claim", "ours", "on"]].to_numpy().tolist()[:3] == [
        ["A, on X (stand-in)", "+0.33 [+0.00, +2.00] points", book.STAND_IN],
        ["B", "mean lead +0.0200 [-0.0048, +0.0448], p = 0.250", book.OTHER_DATA],
        ["C", "no data", book.OWN_DATA],
    ]
    numbers = saved[["d", "mean", "low", "high"]]
    assert numbers.loc[0].tolist() == pytest.approx([1.5, 1 / 3, -1e-5, 2], rel=1e-5)
    assert numbers.loc[2:].isna().all(axis=None)


def test_claims_are_shown_as_they_come_and_saved_once(root, capsys):
    chapter = book.Chapter("99")
    chapter.claim("Paper", "B", "–", "early", book.judge("beats", None), book.OWN_DATA, row=2)
    mended = book.judge("identity", 1, repaired=0)
    chapter.claim("Paper", "A", "1", "2", mended, book.MATHS, row=1)
    assert "A: holds with a correction.\nPaper. Published: 1. Ours: 2." in capsys.readouterr().out
    lead = book.judge("beats", Interval(3, 2, 4), d=2.5)  # B's cell is run again
    chapter.claim("Paper", "B", "–", "3", lead, book.STAND_IN, hindsight="the cost", row=2)
    assert "Ours, on a stand-in: 3." in capsys.readouterr().out
    chapter.verdicts()
    saved = book.all_verdicts()[["claim", "verdict", "on", "rule", "note"]].to_numpy().tolist()
    assert saved == [
        ["A", book.CORRECTED, book.MATHS, "identity", ""],
        [
            "B",
            book.HOLDS,
            book.STAND_IN,
            "beats, d = 2.5",
            "Chosen with results in view: the cost.",
        ],
    ]


@pytest.mark.parametrize(
    ("ruling", "on", "cause"),
    [
        (True, book.MATHS, "ruling of book.judge"),
        (book.judge("fact", True), "Jura", "on must be one of"),
        (book.judge("score", Interval(0, -1, 1)), book.STAND_IN, "only be judged on its own data"),
    ],
)
def test_a_claim_cannot_go_round_the_rule(ruling, on, cause):
    with pytest.raises(ValueError, match=cause):
        book.Chapter("99").claim("Paper", "A", "1", "2", ruling, on)


def sizes(stem):
    """The widths of a saved figure's PDF and PNG, in inches."""
    points = re.search(rb"/MediaBox \[ 0 0 ([\d.]+)", stem.with_suffix(".pdf").read_bytes())[1]
    return float(points) / 72, plt.imread(stem.with_suffix(".png")).shape[1] / 200


@pytest.mark.parametrize(("drawn", "saved"), [(plots.COLUMN, 3.25), (plots.PAGE, 6.75), (6, 6.75)])
def test_a_figure_has_the_journals_width_and_stays_out_of_the_book(root, drawn, saved):
    style = {"savefig.bbox": "tight", "axes.prop_cycle": "cycler(color='k')"}
    chapter = book.Chapter("99", style=["ggplot", style], column=3.25, page=6.75)
    figure, ax = plt.subplots(figsize=(drawn, 2))
    assert ax.plot([1, 3, 2])[0].get_color() == "k"
    chapter.save(figure, "99_f")
    assert sizes(root / "build/figures/99_f") == pytest.approx((saved, saved))
    assert not (root / "figures").exists()


def test_type_shrinks_until_a_wide_legend_fits(root):
    chapter = book.Chapter("99", column=3, page=4)
    figure, axes = plots.panels("ab")
    for k in range(4):
        plots.band(axes["a"], [1, 2], [(1, 0, 2), (2, 1, 3)], k, f"a long name, {k}")
    plots.legend(figure)
    with pytest.warns(UserWarning, match=r"99_f: type is at \d\d% to fit"):
        chapter.save(figure, "99_f")
    picture = plt.imread(root / "build/figures/99_f.png")
    assert picture.shape[1] == 800 and picture[:60, [0, -1]].min() == 1


def test_an_unchanged_figure_gives_unchanged_files(root):
    for name in "ab":
        chapter = book.Chapter("99")
        figure, ax = plt.subplots()
        ax.plot([1, 3, 2])
        chapter.save(figure, name)
    for kind in ("png", "pdf"):
        first, second = (path.read_bytes() for path in root.glob(f"build/figures/*.{kind}"))
        assert first == second


def test_a_band_runs_through_the_means_and_between_the_ends():
    _, ax = plt.subplots()
    plots.band(ax, [2, 1], [(5, 4, 9), (1, 0, 1.5)], 1, "a name")
    assert ax.lines[0].get_xydata().tolist() == [[1, 1], [2, 5]]
    corners = {tuple(point) for point in ax.collections[0].get_paths()[0].vertices}
    assert corners == {(1, 0), (1, 1.5), (2, 4), (2, 9)}
    assert ax.get_legend_handles_labels()[1] == ["a name"] and ax.get_xlabel() == ""
    plt.close()
