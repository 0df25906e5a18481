"""Stored results read back as they were, and are known to be stale when they are."""

import csv
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from marginbook.experiments import results

EXACT = not pd.__version__.startswith("3.0.")  # which can misread a float's last bit
AWKWARD = ["=1+1", "-A1", "@x", "007", "1e5", "", " 1", "NA", "nan", "True", "'q", "# absent: x"]


def test_numbers_and_text_read_back_exactly(tmp_path):
    for text in [*AWKWARD, "a,b", 'say "x"', "two\nlines", "λ₁"]:
        numbers = {"float": [0.1 + 0.2, np.nan], "int": [2**60 + 1, -3], "bool": [True, False]}
        frame = pd.DataFrame({"=text": [text] * 2, **numbers, "gap": [text, None]})
        results.write(tmp_path / "a.csv", frame, ["ads", "math-se"])
        found, absent = results.read(tmp_path / "a.csv")
        pd.testing.assert_frame_equal(found, frame, check_exact=EXACT, rtol=1e-15, atol=0)
        assert found["int"].tolist() == numbers["int"]
        assert absent == ["ads", "math-se"]


@given(st.lists(st.text("01.eE+-=,'\" \t\r\nnaif#_", max_size=4), min_size=1, max_size=3))
@settings(derandomize=True, max_examples=200, deadline=None)
def test_any_text_stays_text(tmp_path_factory, texts):
    path = tmp_path_factory.getbasetemp() / "texts.csv"
    results.write(path, pd.DataFrame({"text": texts}))
    assert results.read(path)[0]["text"].tolist() == [re.sub("\r\n?", "\n", t) for t in texts]
    with path.open(newline="") as file:
        assert not any(cell.startswith(tuple("=+-@\t\r")) for (cell,) in csv.reader(file))


def test_a_named_index_becomes_columns_and_a_lone_gap_stays(tmp_path):
    results.write(tmp_path / "a.csv", pd.DataFrame({"x": [1.5]}, pd.Index(["p"], name="key")))
    assert results.read(tmp_path / "a.csv")[0].to_dict("list") == {"key": ["p"], "x": [1.5]}
    results.write(tmp_path / "a.csv", pd.DataFrame({"x": [np.nan, 1]}))
    assert len(results.read(tmp_path / "a.csv")[0]) == 2


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        ([1, 2], "not a list"),
        (pd.DataFrame({"x": [1]}, ["p"]), "name the index"),
        (pd.DataFrame([[1, 2]]), "names, as text"),
        (pd.DataFrame({"x": [(1, 2)]}), "one to a cell"),
    ],
)
def test_what_cannot_be_stored_leaves_the_file_as_it_was(tmp_path, frame, cause):
    (path := tmp_path / "a.csv").write_text("old")
    with pytest.raises(ValueError, match=cause):
        results.write(path, frame)
    assert path.read_text() == "old"


STORED = pd.DataFrame({"method": ["a", "b"], "value": [0.7, np.nan], "seconds": [1.0, 2.0]})


@pytest.mark.parametrize(
    ("fresh", "fault"),
    [
        (STORED.assign(value=[0.7 + 1e-9, np.nan], seconds=9), None),
        (STORED.assign(value=[0.702, np.nan]), "0.7 has become 0.702"),
        (STORED.assign(value=[0.7, 0]), "nan has become 0"),
        (STORED.assign(method=["a", "c"]), "b has become c"),
        (STORED[:1], "have become 1"),
        (None, "no longer computed"),
    ],
)
def test_staleness(tmp_path, fresh, fault):
    results.write(tmp_path / "old/a.csv", STORED)
    if fresh is not None:
        results.write(tmp_path / "new/a.csv", fresh)
    found = results.stale(tmp_path / "old", tmp_path / "new")
    assert [fault in line for line in found] == ([True] if fault else [])


@pytest.mark.parametrize(
    "content", [b"", b"a;b\n0,5;1\n", b"a\tb\n1\t2\n", b"sep=,\na,b\n", b"M\xb3"]
)
def test_a_result_that_was_saved_in_another_form_is_named(tmp_path, content):
    (tmp_path / "20_x.csv").write_bytes(content)
    with pytest.raises(ValueError, match="20_x.csv is not as it was stored"):
        results.read(tmp_path / "20_x.csv")
