"""A reader's settings in notebook 14: mistakes are one line, and no saved model is lost."""

import joblib
import nbformat
import numpy as np
import pandas as pd
import pytest

from marginbook import paths
from marginbook.book import settings

TABLE = pd.DataFrame({"sample": [1, 2], "zinc": [0.5, 0.7], "rock": ["a", "b"]})


def refusal(function, *arguments, **keywords):
    with pytest.raises(settings.SettingError) as caught:
        function(*arguments, **keywords)
    (line,) = caught.value._render_traceback_()
    assert "\n" not in line
    return line


@pytest.mark.parametrize(
    ("given", "start"),
    [
        ({"TOPIC": "Rock"}, "TOPIC: there is no column 'Rock'"),
        ({"TEXT": ["rock"]}, "TEXT must be one column"),
        ({"TEXT": "rock", "TOPIC": "rock"}, "TOPIC: 'rock' is already in TEXT"),
        ({"lists": True, "TARGETS": "rock"}, "TARGETS must be a list of columns, such as ['rock']"),
        ({"lists": True, "IGNORE": None}, "IGNORE must be a list of columns"),
        ({"lists": True, "IGNORE": ["id"]}, "IGNORE: there is no column 'id'"),
        ({"lists": True, "TARGETS": ["rock"], "IGNORE": ["rock"]}, "IGNORE: 'rock' is already"),
    ],
)
def test_a_wrong_column_names_the_setting_and_the_choices(given, start):
    line = refusal(settings.check_columns, TABLE, **given)
    assert line.startswith(start) and line.endswith("'sample', 'zinc', 'rock'")


def test_a_wrong_path_says_where_it_led_and_what_is_there(tmp_path, monkeypatch):
    TABLE.to_csv(tmp_path / "soil.csv", index=False)
    monkeypatch.chdir(tmp_path)
    assert settings.read("TABLE", "soil.csv", {})["zinc"].tolist() == [0.5, 0.7]
    for path in ("sand.csv", "data/soil.csv", "."):
        line = refusal(settings.read, "TABLE", path, {})
        assert line.startswith("TABLE: there is no file")
        assert line.endswith(f"Relative paths start in {tmp_path}. {tmp_path} holds 'soil.csv'")
    assert "TABLE_OPTIONS" in (line := refusal(settings.read, "TABLE", "soil.csv", {"page": 1}))
    assert "'sheet'" in line
    assert refusal(settings.folder, "SAVE_IN", "soil.csv").startswith("SAVE_IN: cannot save in")


def test_a_folder_of_documents_is_read_only_where_one_is_allowed(tmp_path):
    assert "holds no file that ends in" in refusal(
        settings.read, "DOCS", tmp_path, {}, folders=True
    )
    (tmp_path / "a.txt").write_text("Let $x > 0$.")
    assert settings.read("DOCS", tmp_path, {}, folders=True)["text"].tolist() == ["Let $x > 0$."]
    assert refusal(settings.read, "DOCS", tmp_path, {"sheet": 1}, folders=True).endswith(
        "'encoding', 'errors'"
    )
    assert "there is no file" in refusal(settings.read, "DOCS", tmp_path, {})


def test_doubtful_tags_name_the_setting_that_settles_them():
    column = pd.Series(["a, b; c", "d"], [5, 7])
    assert refusal(settings.tags, "TAGS", column, None).endswith("set TAGS_SEP")
    assert refusal(settings.tags, "TAGS", column, 1).startswith("TAGS_SEP must be")
    assert settings.tags("TAGS", column, ";").to_dict() == {5: ["a, b", "c"], 7: ["d"]}


@pytest.mark.parametrize("column", [np.linspace(0, 1, 60), np.arange(60), np.ones(60)])
def test_a_target_that_holds_no_classes_is_named_in_one_line(column):
    table = pd.DataFrame({"zinc": column, "rock": ["a", "b", None] * 20})
    settings.check_targets("TARGETS", table, ["rock"])
    with pytest.raises(settings.SettingError, match=r"^TARGETS: 'zinc' has \d+ values.{,120}$"):
        settings.check_targets("TARGETS", table, ["rock", "zinc"])


def test_a_model_replaces_another_only_when_asked(tmp_path):
    path = tmp_path / "soil.v2-table.joblib"
    saved = [settings.save_model(model, path) for model in "abc"]
    assert [file.name for file in saved] == [f"soil.v2-table{n}.joblib" for n in ("", "-2", "-3")]
    assert settings.save_model("d", path, replace=True) == path
    assert [*map(joblib.load, saved)] == ["d", "b", "c"]


def run_notebook_14(**given):
    """Its code, answers and checks too, with these settings after the cell that holds them."""
    names = {}
    for cell in nbformat.read(paths.ROOT / "notebooks/14_your_own_data.ipynb", 4).cells:
        if cell.cell_type == "code":
            exec(cell.source, names)
            names |= given if "SAVE_IN = None" in cell.source else {}
    names["temporary"].cleanup()


@pytest.mark.filterwarnings("ignore:FigureCanvasAgg")
def test_notebook_14_keeps_earlier_models_and_fits_on_all_rows(tmp_path, capsys):
    rows = np.arange(24)
    mine = pd.DataFrame({"problem": [f"Is $x_{{{n}}}^{n % 2}$ odd?" for n in rows], "zinc": rows})
    mine["subject"], mine["rock"] = np.array(["a", "b"])[rows % 2], np.where(rows < 12, "c", "d")
    mine.loc[::5, "rock"] = None
    mine["tags"] = np.array(["<odd><small>", "<even>", None])[rows % 3]
    mine.to_csv(file := tmp_path / "mine.csv", index=False)
    (models := tmp_path / "models").mkdir()
    (earlier := models / "mine-topics.joblib").write_text("the reader's")
    columns = {"TARGETS": ["rock", "subject"], "IGNORE": ["problem", "tags"]}
    columns |= {"BODY": "problem", "TAGS": "tags"}
    run_notebook_14(POSTS=file, TABLE=str(file), DOCUMENTS=file, SAVE_IN=str(models), **columns)
    assert earlier.read_text() == "the reader's"
    assert joblib.load(models / "mine-topics-2.joblib").n_documents_ == 24
    tagger = joblib.load(models / "mine-tags.joblib")
    assert tagger.classes_.tolist() == ["even", "odd", "small"] and tagger.n_documents_ == 16
    filed = pd.read_csv(models / "mine-filed.csv")
    assert list(filed) == ["row", "tags given", "even", "odd", "small"]
    assert filed["row"].tolist() == list(range(3, 25, 3))
    printed = capsys.readouterr().out
    assert all(str(models / f"mine-{name}.joblib") in printed for name in ("topics-2", "table"))


@pytest.mark.filterwarnings("ignore:FigureCanvasAgg")
def test_notebook_14_files_a_folder_from_a_few_documents(tmp_path):
    words = {"rings": "ideal prime module field", "curves": "tangent arc slope length"}
    for n in range(60):
        topic = [*words][n % 2]
        (place := tmp_path / "mine" / (topic if n < 6 else "")).mkdir(parents=True, exist_ok=True)
        chosen = np.random.default_rng(n).choice(words[topic].split(), 3)
        (place / f"{topic}-{n}.md").write_text(f"On the {' '.join(chosen)} of $x_{{{n}}}$.")
    run_notebook_14(INBOX=str(tmp_path / "mine"), SAVE_IN=tmp_path)
    filed = pd.read_csv(tmp_path / "mine-sorted.csv")
    assert len(filed) == 54 and filed["probability"].is_monotonic_increasing
    assert filed["folder"].tolist() == [name.split("-")[0] for name in filed["file"]]
    assert joblib.load(tmp_path / "mine-folders.joblib").n_documents_ == 60
