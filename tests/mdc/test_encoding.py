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
