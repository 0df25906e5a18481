"""The rule for verdicts, row by row, on cases worked by hand."""

import re

import nbformat
import numpy as np
import pytest
from scipy import stats

from marginbook import book
from marginbook.book import CORRECTED, FAILS, HOLDS, INCONCLUSIVE, UNTESTED, judge
from marginbook.experiments import Interval, mean_interval, paired_interval


@pytest.mark.parametrize(
    ("low", "high", "beats", "level", "score"),
    [
        (2.5, 4, HOLDS, FAILS, FAILS),
        (0.5, 3, HOLDS, INCONCLUSIVE, INCONCLUSIVE),
        (0.5, 1.5, HOLDS, HOLDS, HOLDS),
        (0, 1.5, FAILS, HOLDS, HOLDS),
        (0, 2, INCONCLUSIVE, INCONCLUSIVE, HOLDS),
        (-1, 4, INCONCLUSIVE, INCONCLUSIVE, HOLDS),
        (-1, 6, INCONCLUSIVE, INCONCLUSIVE, INCONCLUSIVE),
        (-3, -1, FAILS, INCONCLUSIVE, INCONCLUSIVE),
        (-4, -2.5, FAILS, FAILS, FAILS),
    ],
)
def test_intervals_against_a_margin_of_two(low, high, beats, level, score):
    found = Interval((low + high) / 2, low, high)
    kinds = "beats", "level", "score"
    assert [judge(kind, found, d=2).verdict for kind in kinds] == [beats, level, score]


def test_a_sure_lead_that_is_too_small_to_matter_says_so():
    assert "smaller than d" in judge("beats", Interval(0.5, 0.1, 0.9)).note
    assert judge("beats", Interval(0.6, 0.1, 1.1)).note == ""


@pytest.mark.parametrize(
    ("leads", "verdict"),
    [
        ([1, 2, 3, 4, 5, 6], HOLDS),  # p = 2/64
        ([1, 2, 3, 4, 5], INCONCLUSIVE),  # p = 2/32
        ([-1, -2, -3, -4, -5, -6], FAILS),
        ([0.1, -0.1, 0.2, -0.2], FAILS),
        ([0, 0, 0], FAILS),
        ([5, -5, 4, -4], INCONCLUSIVE),
    ],
)
def test_across_data_sets(leads, verdict):
    assert judge("across", leads).verdict == verdict


def test_identities_and_facts():
    assert book.error([2000, 0.5], [1000, 0.25]) == 1 and book.error([0.5], [0.25]) == 0.25
    assert judge("identity", 1e-7).verdict == judge("fact", True).verdict == HOLDS
    assert judge("identity", 1e-5).verdict == judge("fact", np.False_).verdict == FAILS
    assert judge("identity", 1, repaired=0.0).verdict == CORRECTED
    assert judge("fact", False, repaired=True).verdict == CORRECTED
    assert judge("identity", 1, repaired=1e-5).verdict == FAILS
    assert judge("beats", None).verdict == UNTESTED


@pytest.mark.parametrize(("spread", "is_stuck"), [(1.5, True), (0.6, False)])
def test_a_note_says_so_only_if_endless_repeats_leave_the_claim_open(spread, is_stuck):
    def ruling(n_repeats):
        gains = 0.7 + spread * stats.zscore(np.arange(5 * n_repeats), ddof=1)
        return judge("beats", paired_interval(gains, 0 * gains), folds=(5, n_repeats))

    assert ruling(1).verdict == INCONCLUSIVE
    assert (
        ("More repeats" in ruling(1).note) == (ruling(10_000).verdict == INCONCLUSIVE) == is_stuck
    )


def test_the_plain_interval_is_scipys():
    values = [1, 4, 2, 8]
    assert mean_interval(values)[1:] == pytest.approx(
        stats.ttest_1samp(values, 0).confidence_interval()
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("wins", Interval(1, 0, 2)), "kind must be one of"),
        (("beats", True), "needs an Interval"),
        (("beats", Interval(1, 0, 2), -1), "d must be"),
        (("level", Interval(np.nan, 0, 2)), "NaN"),
        (("identity", np.nan), "NaN"),
        (("across", [1]), "at least two"),
    ],
)
def test_bad_evidence_gets_no_verdict(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        judge(*arguments)


def test_every_verdict_of_the_book_comes_from_the_rule():
    claims = book.all_verdicts(book.ROOT / "figures")
    assert claims["on"].isin(book.BASES).all() and claims["rule"].ne("").all()
    for path in (book.ROOT / "notebooks").glob("*.ipynb"):
        code = "\n".join(cell.source for cell in nbformat.read(path, as_version=4).cells)
        assert not re.search(r"Ruling\(|verdict=", code), path.name
