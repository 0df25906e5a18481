import csv
import gzip
import io
import json
import re
import unicodedata
import warnings
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from marginbook.datasets import load, read_table

CLEAN = pd.DataFrame(
    {
        "text": ['Let $x$, $y$ be "real".\nFind $\\frac{x}{y}$', "Poincaré; $a|b$", "Über", "7?"],
        "topic": ["NA", "None", "Algebra", "Algebra"],
        "score": [1.5, -2.25, np.nan, 1234.5],
        "views": [10, 1200, 35000, 4],
        "solved": [True, False, True, False],
    }
)
CSV = CLEAN.to_csv(index=False, lineterminator="\n")
GERMAN = CLEAN.to_csv(index=False, lineterminator="\n", sep=";", decimal=",")
TSV = CLEAN.to_csv(index=False, lineterminator="\n", sep="\t")
JSONL = CLEAN.to_json(orient="records", lines=True)
CELLS = [[*CLEAN], *CLEAN.astype(object).where(CLEAN.notna(), None).to_numpy().tolist()]


def workbook(merge=None, **sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        page = book.create_sheet(name)
        for row in rows:
            page.append(row)
    if merge:
        page.merge_cells(merge)
    book.save(file)
    return file.getvalue()


def archive(**members):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as packed:
        for name, content in members.items():
            packed.writestr(name, content)
    return file.getvalue()


@pytest.fixture
def read(tmp_path):
    def read(content, name="t.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / name, **options)

    return read


FORMS = {
    "clean.csv": CSV,
    "semicolons.csv": GERMAN,
    "tabs.TSV": TSV,
    "bars.txt": CLEAN.to_csv(index=False, sep="|"),
    "quoted-decimal-commas.csv": CLEAN.to_csv(index=False, decimal=",", quoting=csv.QUOTE_ALL),
    "excel-hint.csv": "sep=;\n" + GERMAN,
    "bom.csv": CSV.encode("utf-8-sig"),
    "windows.csv": GERMAN.replace("\n", "\r\n").encode("cp1252"),
    "old-mac.csv": CSV.replace("\n", "\r"),
    "utf16.txt": TSV.encode("utf-16"),
    "utf16-no-bom.txt": TSV.encode("utf-16-be"),
    "utf32.csv": CSV.encode("utf-32"),
    "split-accents.csv": unicodedata.normalize("NFD", CSV),
    "blank-rows.csv": "\n\n" + CSV.replace("True\n", "True\n\n,,,,\n") + "\n \n",
    "title.csv": "Posts, as of March\n\n" + CSV,
    "padded-titles.csv": "Posts;;;;\nExported;2024;;;\n;;;;\n" + GERMAN,
    "comment.csv": "# posts, scores, views\n" + CSV,
    "joined.csv": CSV.replace("Über", "text,topic,score,views,solved\nÜber"),
    "letter-case.csv": CSV.replace("True", "TRUE").replace(",,", ",n/a,"),
    "thousands.csv": GERMAN.replace("35000", "35.000").replace("1234,5", "1 234,5"),
    "minus-sign.csv": CSV.replace("-2.25", " −2.25 "),
    "packed.csv.gz": gzip.compress(CSV.encode(), mtime=0),
    "packed.zip": archive(posts=CSV),
    "lines.jsonl": JSONL,
    "blank-lines.JSONL": ("\n" + JSONL.replace("}\n", "}\r\n\r\n")).encode("utf-16"),
    "array.json": CLEAN.to_json(orient="records", indent=2),
    "clean.xlsx": workbook(posts=CELLS),
    "moved.xlsx": workbook(notes=[["Hello"]], posts=[["Posts"], [], *([None, *r] for r in CELLS)]),
    "as-text.xlsx": workbook(posts=[*csv.reader(io.StringIO(GERMAN), delimiter=";")]),
}


@pytest.mark.filterwarnings("ignore:windows.csv was read as")
@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_clean_table(read, name):
    assert_frame_equal(read(FORMS[name], name), CLEAN)


def test_a_real_table_in_german_dress(read):
    jura = pd.concat([load("jura").X, load("jura").Y], axis=1)
    found = read("Jura\n" + jura.to_csv(index=False, sep=";", decimal=","))
    assert_frame_equal(found, jura, check_exact=True)


@pytest.mark.parametrize(
    ("content", "message", "options", "first"),
    [
        ("a;b\n1.234;x\n", "line 2 has '1.234'.*decimal=", {"decimal": ","}, [1234]),
        ('a,b\n"1,234",x\n', "line 2 has '1,234'.*decimal=", {"decimal": ","}, [1.234]),
        ("a;b\n1,5;2.5\n", "'2.5'.*'1,5'.*text=", {"text": "a"}, ["1,5"]),
        ("a\n1\n2\nlost\n", "line 4 has 'lost'.*missing=", {"missing": "lost"}, [1, 2, np.nan]),
        ("a\n1\n2\n3+\n", r"line 4 has '3\+'.*text=", {"text": ["a"]}, ["1", "2", "3+"]),
        ("1,2\n3,4\n", "line 1 holds '1'.*header=False", {"header": False}, [1, 3]),
        ("p,NT\nq,NT\n", "line 1 holds 'NT'.*header=False", {"header": False}, ["p", "q"]),
        ("id,2019\nx,4\n", "line 1 holds '2019'.*header=True", {"header": True}, ["x"]),
        ("Posts, May\n\na,b\nx,y\n", r"title.*skip=\[1\]", {"skip": [1]}, ["x"]),
        ("a,b\n-,-\n1,2\n", r"units.*skip=\[2\]", {"skip": [2]}, [1]),
        ("a,b\nx,1\nTotal,1\n", r"'Total'.*skip=\[3\]", {"skip": [3]}, ["x"]),
        ("a,b\nx,1\n,\nSource: us,\n", r"note.*skip=\[4\]", {"skip": [4]}, ["x"]),
        ("a,b\nx,1\nMean,1\nSD,0\n", r"'Mean', 'SD'.*skip=\[3, 4\]", {"skip": [3, 4]}, ["x"]),
        ("a,b\nx,1\n,\nn,1\nStd. dev.,0\nMax,1\n", r"\[4, 5, 6\]", {"skip": [4, 5, 6]}, ["x"]),
        ("a,b\nx,1\nTotal (n=1),1\n", r"skip=\[3\]", {"skip": [3]}, ["x"]),
        ("a,b\nx,1\nMean ± SD:,1\n", r"skip=\[3\]", {"skip": [3]}, ["x"]),
        ("a,b\nx,1\nMin,1\nMax score,1\n", r"\[3, 4\]", {"skip": [3, 4]}, ["x"]),
        ('a,b\n"1,2",x\n3,y\n', "'1,2'.*a number or a list", {"text": "a"}, ["1,2", "3"]),
        ('a,b\n"1,2",x\n3,y\n', "'1,2'.*a number or a list", {"decimal": ","}, [1.2, 3]),
        ("a;b\n1,2;0,05\n2,10;1\n", "'2,10'.*a number or a list", {"text": "a"}, ["1,2", "2,10"]),
        ('a,b\n"x\ny",1\nz\n', r"line 4 has 1 cells.*skip=\[4\]", {"skip": [4]}, ["x\ny"]),
        ("a,b\nx,1\ny,z,2\n", "line 3 has 3 cells", {"skip": [3]}, ["x"]),
        ('a,b\nx,1\n"y,2\nz,3\n', "line 3 has a quoted cell", {"skip": [3]}, ["x", "z"]),
        ("a,b;c\nx,y;z\n", "sep=", {"sep": ";"}, ["x,y"]),
        ('{"a": 1}\n{"a": \n', "not JSON", {"skip": [2]}, [1]),
        (workbook(x=CELLS, y=[["a", "b"], [1, 2]]), "'x', 'y'.*sheet=", {"sheet": "y"}, [1]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_doubt_is_named_and_its_option_settles_it(read, content, message, options, first):
    with pytest.raises(ValueError, match=f"t.csv: .*{message}"):
        read(content)
    np.testing.assert_equal(read(content, **options).iloc[:, 0].tolist(), first)


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("t.csv", "", {}, "no rows"),
        ("t.csv", "a,b\n", {}, "no rows"),
        ("t.csv", "a,a\n1,2\n", {}, "two columns 'a'"),
        ("t.csv", "a\n1.5\n", {"decimal": ","}, "line 2 has '1.5'"),
        ("t.csv", CSV, {"text": "Topic"}, "but the columns are"),
        ("t.csv", CSV, {"encoding": "klingon"}, "unknown encoding: klingon"),
        ("t.csv", CSV, {"header": 2}, "header must be"),
        ("t.csv", "a\nthé\n".encode() + b"caf\xe9\n", {"encoding": "utf-8"}, "can.t decode"),
        ("t.csv", b"a\n\x9d\x81\n", {}, "encoding="),
        ("t.csv", b"a\n\x9d\x81x\n", {}, "encoding="),
        ("t.xls", b"\xd0\xcf\x11\xe0", {}, "not a text file"),
        ("t.csv.gz", FORMS["packed.csv.gz"][:-9], {}, "damaged"),
        ("t.zip", archive(a="x", b="y"), {}, "2 files"),
        ("t.xlsx", archive(a="x"), {}, "not an xlsx"),
        ("t.xlsx", workbook(x=[["a", "b"], [1, "=A2+1"]]), {}, "B2 holds '=A2"),
        ("t.jsonl", '{"a": 1, "a": 2}', {}, "line 1 repeats a key"),
        ("t.jsonl", '{"a": 1}\n{"A": 2}', {}, "line 2 has the key 'A'"),
        ("t.jsonl", '{"a": 1}\n7', {}, "line 2 holds 7"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_refusals(read, name, content, options, message):
    with pytest.raises(ValueError, match=message):
        read(content, name, **options)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("id,b\n007,x\n12,y\n", {"id": ["007", "12"], "b": ["x", "y"]}),
        ("n\n08\n" + "12\n7\n" * 10, {"n": [8] + [12, 7] * 10}),
        ("n\n08\n09\n" + "12\n" * 18, {"n": [8, 9] + [12] * 18}),
        ("zip\n02134\n" + "90210\n" * 9, {"zip": ["02134"] + ["90210"] * 9}),
        ("state,n\nRI,1\nSD,2\n", {"state": ["RI", "SD"], "n": [1, 2]}),
        ("id,b\n9007199254740993,x\n,y\n", {"id": [2**53 + 1, None], "b": ["x", "y"]}),
        (",b\n0,x\n1,y\n", {"column 1": [0, 1], "b": ["x", "y"]}),
        ("a,b,\n1,x,\n", {"a": [1], "b": ["x"]}),
        ('text\n"a, b"\nc; d\ne\n', {"text": ["a, b", "c; d", "e"]}),
        ('a\tb\n"Why" he asked\tx\n', {"a": ['"Why" he asked'], "b": ["x"]}),
        ("a   b\n1.5 2\n", {"a": [1.5], "b": [2]}),
        ("a,b\n1.234,NA\n", {"a": [1.234], "b": ["NA"]}),
        ('{"tags": ["x", "y"], "n": 1}', {"tags": [["x", "y"]], "n": [1]}),
        (workbook("A2:A3", x=[["a", "b"], ["x", 1], [None, 2]]), {"a": ["x", "x"], "b": [1, 2]}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_small_tables(read, content, expected):
    assert read(content).to_dict("list") == expected


def test_a_long_document(read):
    assert len(read("text,topic\n" + "word " * 50_000 + "end,x\n").text[0]) == 250_003


@pytest.mark.parametrize("other", ["algebra", "Algebra.", "Ａlgebra"])
def test_two_spellings_of_a_label_are_pointed_out(read, other):
    with pytest.warns(UserWarning, match="column 'topic' holds both"):
        assert read(f"topic\nAlgebra\n{other}\n").topic.tolist() == ["Algebra", other]


def test_sparse_arff(read):
    head = "@relation r\n@attribute c {lo,hi}\n@attribute a real\n@attribute b real\n"
    assert read(head + "@data\n{2 7}\n", "t.arff").to_numpy().tolist() == [["lo", 0, 7]]


@pytest.mark.filterwarnings("ignore:T.ARFF was read as")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
def test_arff_with_levels_strings_dates_and_gaps(read, encoding):
    content = """% songs
        @RELATION songs: -C 1
        @ATTRIBUTE genre{pop,'hip hop',thé}
        @attribute\t'the title'\tSTRING
        @attribute beats integer
        @attribute day date "yyyy"
        @DATA
        'hip hop','NA, or so',2.5,1999
        % a remark
        thé,?,?,?
        {1 '0', 2 3}
        """
    expected = {
        "genre": pd.Categorical(["hip hop", "thé", "pop"], ["pop", "hip hop", "thé"]),
        "the title": ["NA, or so", np.nan, "0"],
        "beats": [2.5, np.nan, 3],
        "day": ["1999", np.nan, np.nan],
    }
    assert_frame_equal(read(content.encode(encoding), "T.ARFF"), pd.DataFrame(expected))


@settings(derandomize=True, deadline=None, database=None, max_examples=150)
@given(
    st.lists(st.text('ab ,;|\t\n"\\$é#', max_size=8).map("<{}>".format), min_size=1, max_size=6),
    st.sampled_from(",;\t|"),
)
def test_any_text_survives_a_round_trip(tmp_path_factory, posts, sep):
    frame, path = pd.DataFrame({"text": posts, "n": 1}), tmp_path_factory.getbasetemp() / "trip"
    frame.to_csv(path, sep=sep, index=False)
    assert_frame_equal(read_table(path), frame)
    path.write_text("\n".join(map(json.dumps, frame.to_dict("records"))))
    assert_frame_equal(read_table(path, encoding="ascii"), frame)


@settings(derandomize=True, deadline=None, database=None, max_examples=400)
@given(st.lists(st.sampled_from([*'a1,;. \t\n\n"{}[]:-%', "NA", "inf", "e9", '{"a":', "@data\n"])))
@pytest.mark.filterwarnings("ignore:column")
def test_rubbish_gives_a_table_or_a_value_error(tmp_path_factory, pieces):
    path = tmp_path_factory.getbasetemp() / "rubbish"
    for start in ["", "a,b\n", "@relation r\n@attribute a real\n"]:
        path.write_text(start + "".join(pieces))
        try:
            assert len(read_table(path, encoding="ascii")) > 0  # detection would take the time
        except ValueError as error:
            assert str(error).startswith("rubbish: ")


def test_the_limit_of_the_csv_module_is_neither_used_nor_changed(tmp_path):
    (path := tmp_path / "long.csv").write_text("text,n\n" + "x" * 200_000 + ",1\n")
    before = csv.field_size_limit(100)
    try:
        assert len(read_table(path, header=True)["text"][0]) == 200_000
        assert csv.field_size_limit() == 100
    finally:
        csv.field_size_limit(before)


def test_a_very_long_arff_value(read):
    head, value = "@relation r\n@attribute text string\n@data\n", "x" * 200_000
    assert read(f"{head}'{value}'\n{value}\n", "t.arff")["text"].tolist() == [value, value]


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("word", ["x", "thé", "Алгебра", "数学", "Příliš"])
def test_tiny_unicode_files_read_in_silence(read, word, encoding, mark):
    with warnings.catch_warnings(action="error"):
        assert read(f"{mark}name\n{word}\n".encode(encoding)).name.tolist() == [word]


@pytest.mark.parametrize(
    "name", ["x²", "€", "“q”", "±x", "λ₁", "класс", "数量", "اسم", "😀", "ID3"]
)
@pytest.mark.parametrize("cell", ["é", "€5", "<é;é;>", "∑", "—", "abc"])
def test_utf_8_is_never_taken_for_another_encoding(read, name, cell):
    with warnings.catch_warnings(action="error"):
        assert read(f"{name},n\n{cell},1\n").to_dict("list") == {name: [cell], "n": [1]}


@pytest.mark.filterwarnings("ignore:.*Windows-1252")
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_only_accent_may_be_in_the_last_row(read, encoding):
    content = "name,n\n" + f"{'tea' * 100},1\n" * 1000 + "café,2\n"
    assert read(content.encode(encoding)).name.iloc[-1] == "café"


@pytest.mark.parametrize("row", ["£5,10%", "?,?", "½,°C"])
def test_a_table_full_of_symbols_stays_utf_8(read, row):
    with warnings.catch_warnings(action="error"):
        found = read("old price,new price\n" + f"{row}\n" * 999)
    assert found.iloc[-1].tolist() == row.split(",")


def test_one_row_whose_text_spans_lines_is_read_by_its_tabs(read):
    assert read('text\tn\n"one\ntwo"\t1\n').to_dict("list") == {"text": ["one\ntwo"], "n": [1]}


def test_control_characters_do_not_make_a_file_binary(read):
    assert read("name,n\n" + "alpha,1\n" * 50 + "\beta,1\n\x1a").name.iloc[-1] == "\beta"


@pytest.mark.parametrize("word", ["thé", "Größe", "señor", "5 €"])
def test_windows_1252_reads_with_a_warning(read, word):
    with pytest.warns(UserWarning, match="t.csv .*Windows-1252.*encoding="):
        assert read(f"name,n\n{word},1\n".encode("cp1252")).name.tolist() == [word]


@pytest.mark.parametrize(
    ("word", "encoding"), [("Dvořák, Čeněk", "cp1250"), ("Алгебра", "cp1251"), ("thé", "mac-roman")]
)
def test_another_code_page_is_pointed_out_and_reads_once_named(read, word, encoding):
    content = f"name;n\n{word};1\nNovak;2\n".encode(encoding)
    with pytest.warns(UserWarning, match="encoding="):
        read(content)
    with warnings.catch_warnings(action="error"):
        assert read(content, encoding=encoding).name[0] == word


@pytest.mark.parametrize(
    "rows",
    [
        '18.0   8   130.0\t"ford torino"\n25.5   4   ?    \t"vw, rabbit"\n',
        '18.0\t8 130.0 "ford torino"\n25.5 4\t?\t"vw, rabbit"\n',
        '18.0\t\t8\t130.0\t"ford torino"\n 25.5 4 ? "vw, rabbit"\n',
    ],
)
def test_numbers_between_blanks_and_tabs(read, rows):
    expected = [[18, 8, 130, "ford torino"], [25.5, 4, np.nan, "vw, rabbit"]]
    headed = [read(head + rows) for head in ["a b c\td\n", "# cars\na\tb\tc\td\n", "a b c d\n"]]
    for frame in [read(rows, header=False), *headed]:
        np.testing.assert_equal(frame.to_numpy().tolist(), expected)


def test_blanks_that_may_belong_to_a_cell(read):
    rows = "18.0 8\tford torino\n25.5 4\tvw\n"
    with pytest.raises(ValueError, match="blanks separate the numbers.*sep="):
        read(rows, header=False)
    assert read(rows, header=False, sep="\t").shape == (2, 2)
    assert read("point\tname\n" + rows).point.tolist() == ["18.0 8", "25.5 4"]
    assert read("net pay\tname\n1 234\tx\n2 500\ty\n")["net pay"].tolist() == [1234, 2500]


@pytest.mark.parametrize("far", ["A100000", "XFD1", "XFD1048576"])
def test_styles_and_the_declared_size_do_not_stretch_a_sheet(read, far):
    book, file = openpyxl.load_workbook(io.BytesIO(workbook(posts=CELLS))), io.BytesIO()
    for page in book:  # the first is empty
        for styled in [page[far], page.row_dimensions[900_000], page.column_dimensions["ZZ"]]:
            styled.font = openpyxl.styles.Font(bold=True)
    book["posts"]["XFC1048575"] = " "
    book.save(file)
    assert_frame_equal(read(file.getvalue(), "t.xlsx"), CLEAN)
    with zipfile.ZipFile(file) as packed:
        parts = {name: packed.read(name) for name in packed.namelist()}
    wrong = {k: re.sub(rb'(<dimension ref=")[^"]*', rb"\1A1", x) for k, x in parts.items()}
    assert_frame_equal(read(archive(**wrong), "t.xlsx"), CLEAN)
