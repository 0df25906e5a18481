import gzip
import uuid

import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal
from scipy import io, sparse

from marginbook.datasets import read_mat, read_table

A, B = np.arange(12.0).reshape(4, 3), np.arange(16.0).reshape(4, 4)
y = np.array([1, 2, 2, 1])
Y = np.array([[1, 3], [2, 1], [2, 2], [1, 1]])


def cell(*items):
    cells = np.empty(len(items), dtype=object)
    for i, item in enumerate(items):
        cells[i] = item
    return cells


@pytest.fixture
def saved(tmp_path):
    def saved(**variables):
        io.savemat(tmp_path / "t.mat", variables)
        return tmp_path / "t.mat"

    return saved


@pytest.mark.parametrize(
    "variables",
    [
        {"X": cell(A, B), "y": y[:, None].astype(np.uint8)},
        {"data": cell(A.T, B.T), "truelabel": cell(y, y)},
        {"fea": cell(sparse.csc_matrix(A), B), "gnd": y * 1.0},
        {"X10": B, "X2": A, "truth": y},
    ],
)
def test_the_multi_view_layouts(saved, variables):
    found = read_mat(saved(**variables))
    assert_array_equal(sparse.csr_matrix(found.X).toarray(), np.c_[A, B])
    assert_array_equal(found.y, y, strict=True)
    assert found.view_sizes == [3, 4]


def test_the_mdc_layout_keeps_nominal_columns(saved):
    kinds = {"d_wo_o": [2], "c": [1, 3]}
    path = saved(data={"orig": A, "norm": B}, data_type=kinds, target=Y)
    found = read_mat(path)
    assert found.X.dtypes.astype(str).tolist() == ["float64", "category", "float64"]
    assert_array_equal(found.Y, Y)
    assert_array_equal(read_table(path), np.c_[A, Y])
    assert [*read_table(path)] == ["x1", "x2", "x3", "y1", "y2"]


def test_the_mdc_layout_with_scaled_features_only(saved):
    assert_array_equal(read_mat(saved(data={"orig": [], "norm": B}, target=Y)).X, B)


def test_labels_by_columns_and_by_name(saved):
    assert_array_equal(read_mat(saved(data=A, target=Y.T)).Y, Y)
    names = ["pop", "jazz", "NA", "pop"]
    assert read_mat(saved(X=A, y=cell(*names))).y.tolist() == names


def test_views_as_a_table(saved):
    table = read_table(saved(X=cell(sparse.csc_matrix(A[:, :1]), A[:, 1:]), y=y))
    assert [*table] == ["view1_x1", "view2_x1", "view2_x2", "y"]
    assert_array_equal(table, np.c_[A, y])


def test_rubbish_after_the_variables_is_passed_over(saved):
    path = saved(X=cell(A, B), y=y)
    whole = path.read_bytes()
    path.write_bytes(whole + b"rubbish!" * 9)
    assert_array_equal(read_mat(path).X, np.c_[A, B])
    path.write_bytes(whole[:300])
    with pytest.raises(ValueError, match="not a whole MATLAB file"):
        read_mat(path)


def test_unusual_names_need_the_options(saved):
    path = saved(page=A, link=B, course=y)
    with pytest.raises(ValueError, match="'page', 'link', 'course'.*features="):
        read_mat(path)
    assert read_mat(path, features=["link", "page"], labels="course").view_sizes == [4, 3]
    with pytest.raises(ValueError, match="no variable 'Page'"):
        read_mat(path, features="Page", labels="course")


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"X": A, "y": y, "gt": y}, "labels="),
        ({"X": A, "y": [1, 2]}, "do not match"),
        ({"X": A, "y": []}, "labels 'y' are empty"),
        ({"X": A, "y": cell()}, "labels 'y' are empty"),
        ({"X": A, "y": ""}, "labels 'y' are empty"),
        ({"X": A, "y": sparse.csc_matrix((4, 0))}, "labels 'y' are empty"),
        ({"X": cell(A, B), "y": cell([], [])}, "labels 'y' are empty"),
        ({"X": A, "y": cell("a", "", "b", "a")}, "cell 2 of the labels is empty"),
        ({"X": cell(A, []), "y": y}, "view 2 .* is empty"),
        ({"X": cell(), "y": y}, "features .* are empty"),
        ({"data": {"orig": [], "norm": []}, "target": Y}, "features .* is empty"),
        ({"X": A * 1j, "y": y}, "real numbers"),
        ({"X": cell(A, B), "y": cell(y, y + 1)}, "labels differ"),
    ],
)
def test_refusals(saved, variables, message):
    with pytest.raises(ValueError, match=message):
        read_mat(saved(**variables))


FOLDS = [{"train": np.uint8([4, 1]), "test": [2.0, 3.0]}, {"train": [[2], [3], [1]], "test": 4}]
STRUCT_ARRAY = np.array(
    [(fold["train"], fold["test"]) for fold in FOLDS], dtype=[("train", object), ("test", object)]
)


@pytest.mark.parametrize("rubbish", [b"", b"rubbish!" * 9])
@pytest.mark.parametrize("folds", [cell(*FOLDS), STRUCT_ARRAY])
def test_folds_count_from_zero_and_keep_their_order(saved, folds, rubbish):
    path = saved(data=A, target=Y, idx_folds=folds)
    path.write_bytes(path.read_bytes() + rubbish)
    found = read_mat(path).folds
    assert [(a.tolist(), b.tolist()) for a, b in found] == [([3, 0], [1, 2]), ([1, 2, 0], [3])]
    assert {rows.dtype for fold in found for rows in fold} == {np.dtype(int)}


@pytest.mark.parametrize("variables", [{}, {"idx_folds": []}, {"idx_folds": cell()}])
def test_a_file_without_folds(saved, variables):
    assert read_mat(saved(X=A, y=y, **variables)).folds is None


@pytest.mark.parametrize(
    ("fold", "message"),
    [
        ({"train": [0, 1], "test": [2]}, "row 0, but the rows are 1 to 4"),
        ({"train": [1, 2], "test": [5]}, "row 5, but"),
        ({"train": [1, 2.5], "test": [3]}, "row 2.5, but"),
        ({"train": [1, np.nan], "test": [3]}, "row nan, but"),
        ({"train": [1, 2], "test": [2, 3]}, "row 2 twice"),
        ({"train": [1, 2], "test": [3, 3]}, "row 3 twice"),
        ({"train": [1, 2], "test": []}, "must list row numbers"),
        ({"train": "12", "test": [3]}, "must list row numbers"),
        ({"train": sparse.csc_matrix([[1, 2]]), "test": [3]}, "must list row numbers"),
        ({"train": [1, 2]}, "fields train and test"),
        ([1, 2], "fields train and test"),
    ],
)
def test_a_malformed_fold_is_named(saved, fold, message):
    path = saved(X=A, y=y, idx_folds=cell(FOLDS[0], fold))
    with pytest.raises(ValueError, match=rf"^t\.mat: fold 2 of idx_folds .*{message}"):
        read_mat(path)
    assert read_table(path).shape == (4, 4)  # a table has no use for folds


def write_hdf5(group, name, value):
    """Store a value as MATLAB's version 7.3 does: transposed, with a cell as references."""
    if isinstance(value, dict):
        node, kind = group.create_group(name), "struct"
        for field, item in value.items():
            write_hdf5(node, field, item)
    elif sparse.issparse(value):
        node, kind = group.create_group(name), "double"
        node.update(data=value.data, ir=value.indices, jc=value.indptr)
        node.attrs["MATLAB_sparse"] = value.shape[0]
    elif isinstance(value, str):
        node, kind = group.create_dataset(name, data=np.c_[[*map(ord, value)]]), "char"
    elif (value := np.atleast_2d(value)).dtype == object:
        store = group.file.require_group("#refs#")
        items = [write_hdf5(store, uuid.uuid4().hex, item).ref for item in value.flat]
        node, kind = group.create_dataset(name, data=np.c_[items], dtype=h5py.ref_dtype), "cell"
    else:
        node, kind = group.create_dataset(name, data=value.T.astype(float)), "double"
    node.attrs["MATLAB_class"] = np.bytes_(kind)
    return node


HEADER_7_3 = b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM"


@pytest.mark.parametrize(
    "variables",
    [
        {"X": cell(A, B), "y": y[:, None]},
        {"data": cell(A.T, B.T), "truelabel": cell(y, y)},
        {"fea": cell(sparse.csc_matrix(A), B[:, :1]), "gnd": y},
        {"X": cell(A), "y": cell("pop", "jazz", "NA", "pop")},
        {"data": {"orig": A, "norm": B}, "data_type": {"d_wo_o": [2]}, "target": Y},
        {"data": A, "target": Y, "idx_folds": cell(*FOLDS)},
    ],
)
def test_version_7_3_gives_what_version_7_does(saved, tmp_path, variables):
    with h5py.File(path := tmp_path / "new.mat", "w", userblock_size=512) as file:
        for name, value in variables.items():
            write_hdf5(file, name, value)
    path.write_bytes(content := HEADER_7_3 + path.read_bytes()[128:])
    (packed := tmp_path / "new.mat.gz").write_bytes(gzip.compress(content))
    new, old = read_mat(path), read_mat(saved(**variables))
    np.testing.assert_equal([new.view_sizes, new.folds], [old.view_sizes, old.folds])
    for file in (path, packed):
        assert_frame_equal(read_table(file), read_table(saved(**variables)))


def test_a_damaged_file_of_version_7_3_is_named(tmp_path):
    (tmp_path / "t.mat").write_bytes(HEADER_7_3)
    with pytest.raises(ValueError, match="t.mat: this is not a whole MATLAB file"):
        read_mat(tmp_path / "t.mat")
