"""Expected values follow Weka's description of the format, and its reader."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from scipy.io import arff

from marginbook.datasets import read_table

HEAD = "@relation r\n@attribute x real\n@attribute s string\n@attribute c {lo,hi}\n@data\n"


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        (tmp_path / "t.arff").write_bytes(content.encode())
        return read_table(tmp_path / "t.arff", **options)

    return read


def cells(frame):
    return frame.astype(object).where(frame.notna(), None).to_numpy().tolist()


@pytest.mark.parametrize(
    ("written", "name"),
    [
        *((x, x) for x in ["update", "candidate", "TAG_date", "is_integer", "date", "é", "fat%"]),
        (r"'it\'s'", "it's"),
        (r'"a \"date\", {b} %"', 'a "date", {b} %'),
        (r"'a\\'", "a\\"),
        ("'an integer'", "an integer"),
    ],
)
def test_names_levels_and_values_are_as_written(read, written, name):
    for kind in [f"{{{written},b}}", "string"]:
        frame = read(f"@relation r\n@attribute {written} {kind}\n@data\n{written}\n")
        assert frame.to_dict("list") == {name: [name]}
    assert read(f"@relation r\n@attribute {written} real\n@data\n2\n")[name].dtype == float


@pytest.mark.parametrize(
    "content",
    [
        HEAD.replace("real", "REAL [0.5,9]") + "1.5,a,hi",
        HEAD.replace("real", "integer[0,9]").replace("string", 'Date "yyyy MM"') + "1.5,a,hi",
        HEAD.replace("\n", " % it's {a} remark\n") + "1.5,a,hi % isn't it",
        HEAD.replace("real\n", "real%remark\n").replace("@data", "@DATA%x") + "1.5,a,hi%remark",
        HEAD.replace(" ", "\t").replace(",", "\t") + "1.5\ta\thi",
        HEAD.replace(" {lo,", "{ lo ") + "1.5 a  hi",
        HEAD + "'1.5' , \"a\" , 'hi' ,",
        HEAD + "{0 1.5,1 a,2\thi} % sparse",
        "\ufeff" + (HEAD + "\n% x\n1.5,a,hi\n").replace("\n", "\r\n"),
    ],
)
def test_every_spelling_gives_the_same_row(read, content):
    expected = {"x": [1.5], "s": ["a"], "c": pd.Categorical(["hi"], ["lo", "hi"])}
    assert_frame_equal(read(content), pd.DataFrame(expected))


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ("?,?,?", [None, None, None]),
        ("1,'?',lo", [1, "?", "lo"]),
        ("1,'',lo", [1, "", "lo"]),
        (",a,", [None, "a", None]),
        ("1,50%,lo", [1, "50%", "lo"]),
        (r"1,'a\tb\nc\%\101\u00e9\ud83d\ude00',lo", [1, "a\tb\nc%Aé😀", "lo"]),
        ("{}", [0, None, "lo"]),
        ("{0 ?, 1 '{3 x}', 2 ?}", [None, "{3 x}", None]),
    ],
)
def test_values(read, row, expected):
    assert cells(read(HEAD + row)) == [expected]


def test_weights(read):
    frame = read(HEAD + "1,a,lo,{5}\n2,b,hi\n{0 3}, {0.5}\n")
    assert frame.x.tolist() == [1, 2, 3]
    assert frame.attrs == {"weights": [5, 1, 0.5]}


@pytest.mark.parametrize(
    ("relation", "targets"),
    [
        ("'Music: -C 2'", ["x", "s"]),
        ('"Music: -C -2 -split-percentage 50"', ["s", "c"]),
        ("Music:-C 1", ["x"]),
        ("Music % -C 1", None),
        ("'Music-weka.filters.Copy-C 1'", None),
    ],
)
def test_the_targets_of_meka(read, relation, targets):
    assert read(HEAD.replace(" r\n", f" {relation}\n") + "1,a,lo").attrs.get("targets") == targets


def test_more_targets_than_columns(read):
    with pytest.warns(UserWarning, match="-C 4"):
        assert read(HEAD.replace(" r\n", " 'r: -C 4'\n") + "1,a,lo").attrs == {}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (HEAD + "1,a,lo\n1,a,mid", "line 7 has 'mid' for attribute 'c'"),
        (HEAD + "1,a,lo\n{0 one}", "line 7 has 'one' .* not a number"),
        (HEAD + "1,a", "line 6 has 2 values"),
        (HEAD + "1,a b,lo", "line 6 has 4 values"),
        (HEAD + "1,'a,lo", "line 6 has a quote"),
        (HEAD + "1,a,lo,{x}", "line 6 has the weight"),
        (HEAD + "{3 1}", "line 6 has the index 3"),
        (HEAD + "{0 1,0 2}", "line 6 has an index twice"),
        (HEAD + "{0 1", "line 6 is not a sparse row"),
        (HEAD, "no rows"),
        (HEAD.replace("@data\n", ""), "no @data"),
        (HEAD.replace(" s ", " x "), "line 3 declares 'x' a second time"),
        (HEAD.replace(" s ", " my text "), "line 3 .* needs quotes"),
        (HEAD.replace("string", "relational"), "line 3 .* relational"),
        (HEAD.replace("hi}", "hi"), "line 4 .* not closed"),
    ],
)
def test_a_refusal_names_the_line(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


def test_dense_and_sparse_rows_agree_with_scipy(read, tmp_path):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30, 8)) * (rng.random((30, 8)) < 0.3)
    head = "@relation r\n" + "".join(f"@attribute x{j} numeric\n" for j in range(8)) + "@data\n"
    dense = [",".join(map(str, row)) for row in X]
    sparse = ["{" + ",".join(f"{j} {x}" for j, x in enumerate(row) if x) + "}" for row in X]
    found = read(head + "\n".join(dense))
    expected = pd.DataFrame(arff.loadarff(tmp_path / "t.arff")[0])
    for frame in [found, read(head + "\n".join(dense[:9] + sparse[9:]))]:
        assert_frame_equal(frame, expected, check_exact=True)


def test_a_sparse_file_makes_no_object_for_what_it_omits(read):
    head = "@relation r\n" + "".join(f"@attribute w{j} {{0,1}}\n" for j in range(1000))
    tracemalloc.start()
    frame = read(head + "@data\n" + "".join(f"{{{i % 1000} 1}}\n" for i in range(3000)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert frame.w7.astype(int).to_numpy().nonzero()[0].tolist() == [7, 1007, 2007]
    assert peak < 4 * frame.size  # half a pointer for each cell
