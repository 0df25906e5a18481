import numpy as np
import pandas as pd
import pytest

from marginbook.datasets import split_tags

TAGS = ["c++", "Counting & Probability"]


@pytest.mark.parametrize(
    "cell",
    [
        *(mark.join(TAGS) for mark in (", ", ";", "|", "\n")),
        "|c++|Counting & Probability|c++|",
        "<c++><Counting & Probability>",
        '["c++", "Counting \\u0026 Probability"]',
        "[c++, Counting & Probability]",
        str(TAGS),
        str(tuple(TAGS)),
        str(np.array(TAGS)),
        repr(np.array(TAGS)),
        str(list(np.array(TAGS))),
        'c("c++", "Counting & Probability")',
        '{c++,"Counting & Probability"}',
        TAGS,
    ],
)
def test_each_form_gives_the_same_tags(cell):
    column = pd.Series([cell, None, " ", np.nan, "linear algebra"])
    assert split_tags(column) == [TAGS, [], [], [], ["linear algebra"]]


def test_numbers_and_empty_lists():
    assert split_tags(pd.Series([11, None])) == [["11"], []]
    assert split_tags(["[]", "[3, 5]"]) == [[], ["3", "5"]]


def test_quotes_and_commas_within_tags():
    tags = ["algebra", "euler's-formula", 'a "b", c']
    assert split_tags([str(np.array(tags)), str(tags)]) == [tags, tags]
    assert split_tags(['c("a", "b")', "a", "character(0)"]) == [["a", "b"], ["a"], []]
    assert split_tags([str(np.arange(3))]) == [["0", "1", "2"]]


def test_several_marks_need_sep():
    column = ["rings, fields; groups", "sets"]
    with pytest.raises(ValueError, match="sep="):
        split_tags(column)
    assert split_tags(column, sep=";") == [["rings, fields", "groups"], ["sets"]]
    assert split_tags(["a  b"], sep=" ") == [["a", "b"]]


def test_a_string_is_no_column():
    with pytest.raises(ValueError, match="one column"):
        split_tags("a, b")
