"""Leaderboards, against SciPy and cases worked by hand."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from marginbook.book import plots
from marginbook.experiments import by_fold, gains, leaderboard, paired_interval


def tidy(means, metric="exact_match"):
    """Two folds around each of these means, which have a list over data sets for each method."""
    rows = [
        (f"set {k}", method, fold, metric, mean + shift)
        for method, values in means.items()
        for k, mean in enumerate(values)
        for fold, shift in enumerate([-0.01, 0.01])
    ]
    return pd.DataFrame(rows, columns=["data", "method", "fold", "metric", "value"])


STEPS = np.arange(1, 9) / 100
#: On eight sets a always beats b and c, while b and c take turns, with c's margins the larger.
CLEAR = tidy({"c": 0.5 + STEPS * np.tile([-1, 1], 4), "b": [0.5] * 8, "a": 0.7 + STEPS / 3})


@pytest.mark.parametrize("seed", range(4))
def test_friedman_is_scipys_with_ties(seed):
    means = np.random.default_rng(seed).integers(4, size=(4, 9)) / 4
    board = leaderboard(tidy(dict(zip("abcd", means, strict=True))))
    assert_allclose([board.statistic, board.pvalue], stats.friedmanchisquare(*means))
    assert_allclose(board.mean_ranks[[*"abcd"]], stats.rankdata(-means, axis=0).mean(axis=1))


def test_holm_by_hand():
    # Eight wins give p = 2/256, twice. The smaller is tripled, and the other may not overtake it.
    pairs = leaderboard(CLEAR, "Exact match").pairs
    third = stats.wilcoxon(STEPS * np.tile([-1, 1], 4)).pvalue
    assert pairs[["method", "rival", "won", "lost", "differ"]].to_numpy().tolist() == [
        ["a", "c", 8, 0, True],
        ["a", "b", 8, 0, True],
        ["c", "b", 4, 4, False],
    ]
    assert_allclose(pairs["p_holm"], [6 / 256, 6 / 256, third])


def test_two_methods_give_the_sign_test_and_ties_give_nothing():
    assert leaderboard(CLEAR, unranked=["c"]).statistic == pytest.approx(8)
    board = leaderboard(tidy({"a": [0.3, 0.5], "b": [0.1 + 0.2, 0.5], "c": [0.3, 0.5]}))
    assert board.pvalue == 1 and set(board.mean_ranks) == {2} and not board.pairs["differ"].any()


def test_the_table_and_its_best_cells():
    board = leaderboard(tidy({"a": [0.5, 0.7], "b": [0.6, 0.7], "x": [0.9, 0.9]}), unranked=["x"])
    assert board.table().fillna("").to_numpy().tolist() == [
        ["0.500 ± 0.014 (2)", "0.600 ± 0.014 (1)", "0.900 ± 0.014"],
        ["0.700 ± 0.014 (1.5)", "0.700 ± 0.014 (1.5)", "0.900 ± 0.014"],
        ["1.75", "1.25", ""],
    ]
    assert board.best.to_numpy().tolist() == [[False, True], [True, True], [False, True]]


def test_only_the_data_sets_that_all_have_run_are_ranked(recwarn):
    board = leaderboard(pd.concat([CLEAR, tidy({"mine": [0.9, 0.9]})]))
    assert list(board.ranks.index) == ["set 0", "set 1"] and board.mean_ranks["mine"] == 1
    assert "on 2 data sets" in repr(board) and not recwarn
    assert "Left out, for lack of scores: set 2, set 3" in repr(board)


def test_a_data_set_that_the_rivals_lack_is_not_dropped_in_silence():
    with pytest.warns(UserWarning, match="'set 8' is left out of the ranking.*'c', 'b', 'a'"):
        board = leaderboard(pd.concat([CLEAR, tidy({"mine": [0.9] * 9})]))
    assert board.left_out == ("set 8",) and board.ranks.shape == (8, 4)


def test_a_failed_fold_is_never_averaged_away():
    with pytest.warns(UserWarning, match="'c' has no score on some folds of 'set 0', so 'set 0'"):
        board = leaderboard(CLEAR.assign(value=CLEAR["value"].mask(CLEAR.index == 0)))
    assert board.ranks.shape == (7, 3)
    with pytest.warns(UserWarning, match="so 'mine' is left out"):
        board = leaderboard(pd.concat([CLEAR, tidy({"mine": [np.nan]})]))
    assert board.ranks.shape == (8, 3)


@pytest.mark.parametrize(
    ("scores", "metric", "cause"),
    [
        (CLEAR, "f1", "one of 'exact_match'"),
        (pd.concat([CLEAR, CLEAR.assign(metric="f1")]), None, "one of 'exact_match', 'f1'"),
        (pd.concat([CLEAR, CLEAR[:2]]), None, "'c' has two sets of scores"),
        (CLEAR.drop(columns="fold"), None, "with the columns"),
        (CLEAR[CLEAR["method"] == "a"], None, "two methods"),
        (pd.concat([CLEAR, tidy({"d": [1]}).assign(data="own")]), None, "no data set on which"),
    ],
)
def test_a_mistake_is_named(scores, metric, cause):
    with pytest.raises(ValueError, match=cause):
        leaderboard(scores, metric)


def test_gains_pair_the_folds_whatever_their_order():
    scores = CLEAR.assign(value=np.random.default_rng(0).random(len(CLEAR)))
    a, b = (scores.query(f"data == 'set 3' and method == '{m}'")["value"] for m in "ab")
    found = gains(by_fold(scores.sample(frac=1, random_state=0)), "a", "b", 2)
    assert found["set 3"] == pytest.approx(paired_interval(a, b, 2))


def test_the_diagram_joins_only_methods_that_do_not_differ():
    figure = plots.critical_difference(leaderboard(CLEAR.replace({"method": {"a": "$a_$"}})))
    figure.draw_without_rendering()  # a name is text, and no formula
    (ax,) = figure.axes
    (bar,) = [line.get_xdata() for line in ax.lines if len(line.get_xdata()) == 2]
    assert 1 < bar[0] < 2.5 < bar[1]
    assert [text.get_text() for text in ax.texts] == ["$a_$ (1.00)", "c (2.50)", "b (2.50)"]
    plt.close(figure)
