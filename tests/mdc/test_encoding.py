import datetime
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.preprocessing import minmax_scale

from marginbook.mdc.encoding import table_encoder


@pytest.fixture
def songs():
    return pd.DataFrame(
        {
            "key": ["major", None, "NA"],
            "tempo": pd.array([60, None, 180], dtype="Int64"),
            "live": [True, False, True],
            "beats": pd.Categorical([3, 4, 4]),
        }
    )


def test_a_table_by_hand(songs):
    encoded = table_encoder().set_output(transform="pandas").fit_transform(songs)
    assert encoded.to_dict("list") == {
        "tempo": [0, 0.5, 1],
        "key_(missing)": [0, 1, 0],
        "key_NA": [0, 0, 1],
        "key_major": [1, 0, 0],
        "live_False": [0, 1, 0],
        "live_True": [1, 0, 1],
        "beats_3": [1, 0, 0],
        "beats_4": [0, 1, 1],
    }


def test_new_rows_use_what_training_saw_after_pickling(songs):
    encoder = pickle.loads(pickle.dumps(clone(table_encoder()).fit(songs)))
    new = pd.DataFrame(
        {"beats": [4.0, None], "key": ["modal", "NA"], "tempo": [None, 240], "live": [None, True]}
    )
    assert_allclose(
        encoder.transform(new), [[0.5, 0, 0, 0, 0, 0, 0, 1], [1.5, 0, 1, 0, 0, 1, 0, 0]]
    )


def test_an_array_of_numbers_is_min_max_scaled():
    X = np.random.default_rng(0).normal(size=(9, 3))
    assert_allclose(table_encoder().fit_transform(X), minmax_scale(X))


def test_an_array_of_objects_keeps_its_numbers():
    X = np.array([["a", 1], ["b", 3], ["a", 2]], dtype=object)
    assert_allclose(table_encoder().fit_transform(X), [[0, 1, 0], [1, 0, 1], [0.5, 1, 0]])


def test_an_array_of_objects_gives_a_named_frame():
    X = np.array([["a", 1, "x"], ["b", 3, "x"], ["a", None, "x"]], dtype=object)
    encoder = table_encoder().set_output(transform="pandas")
    expected = {"x1": [0, 1, 0.5], "x0_a": [1, 0, 1], "x0_b": [0, 1, 0], "x2_x": [1, 1, 1]}
    assert encoder.fit_transform(X).to_dict("list") == expected
    assert encoder.transform(X).to_dict("list") == expected
    assert table_encoder().fit(X).get_feature_names_out().tolist() == list(expected)


def test_constant_and_empty_columns_become_zeros():
    assert_allclose(table_encoder().fit_transform(pd.DataFrame({"a": [7, 7], "b": np.nan})), 0)


def test_a_column_of_ids_cannot_blow_up_the_width():
    ids = pd.DataFrame({"id": [f"row {i}" for i in range(500)]})
    assert table_encoder().fit_transform(ids).shape == (500, 100)
    assert table_encoder(max_levels=5).fit_transform(ids).shape == (500, 5)


@pytest.mark.parametrize("tempo", ["fast", np.inf])
def test_a_bad_number_is_named(songs, tempo):
    with pytest.raises(ValueError, match=f"'tempo' holds '{tempo}' in row 1"):
        table_encoder().fit(songs).transform(songs.assign(tempo=[60, tempo, 70]))


def test_dates_are_refused(songs):
    with pytest.raises(ValueError, match="'day' holds dates"):
        table_encoder().fit(songs.assign(day=pd.Timestamp("2020-02-07")))


DAYS = pd.date_range("2020-02-07 09:30", periods=3, freq="20D")
FORMATS = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%Y-%m-%dT%H:%M:%SZ", "%d %b %Y"]
FORMATS += ["%B %d, %Y", "%d-%b-%y", "%Y-%m", "%Y%m%d", "%c"]


@pytest.mark.parametrize(
    "days",
    [
        *(DAYS.strftime(form) for form in FORMATS),
        DAYS.date,
        DAYS.to_period("D"),
        pd.Categorical(DAYS.date),
        [datetime.date(2020, 2, 7), None, None],
        ["2020-02-07", "unknown", "2020-02-09"],
    ],
)
def test_dates_as_text_or_objects_get_one_warning(songs, days):
    with pytest.warns(UserWarning, match="'day' seems to hold dates") as caught:
        table_encoder().fit(songs.assign(day=days)).transform(songs.assign(day=days))
    assert len(caught) == 1


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "levels",
    ["May June July", "1-5 6-10 11-20", "1.5 2.5 3.5", "2019 2020 2021", "A-12 B-13 ABC-14"],
)
def test_levels_that_only_resemble_dates_get_none(songs, levels):
    table_encoder().fit(songs.assign(kind=levels.split(), empty=None))
