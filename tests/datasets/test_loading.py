"""Each data set has the shape that its source documents."""

import csv

import numpy as np
import pytest
from scipy import sparse

from marginbook import datasets, experiments
from marginbook.datasets import catalogue, math_se


def load(name):
    if name in datasets.missing():
        pytest.skip(f"{name} is not in the cache: run `marginbook fetch {name}`")
    return datasets.load(name)


@pytest.mark.parametrize(
    ("name", "shape", "classes"),
    [
        ("belae", (1930, 45), [5] * 5),
        ("enb", (768, 6), [2, 4]),
        ("oes10", (403, 298), [3] * 16),
        ("edm", (154, 16), [3, 3]),
        ("flare1", (323, 10), [3, 4, 2]),
        ("flare2", (1066, 10), [8, 6, 3]),
        ("jura", (359, 9), [4, 5]),
        ("music", (593, 72), [2] * 6),
        ("song", (785, 98), [3, 3, 3]),
        ("waterquality", (1060, 16), [4] * 14),
        ("wqanimals", (1060, 16), [4] * 7),
        ("wqplants", (1060, 16), [4] * 7),
        ("yeast", (2417, 103), [2] * 14),
    ],
)
def test_tables(name, shape, classes, capfd):
    data = load(name)
    assert data.X.shape == shape
    assert data.Y.nunique().tolist() == classes
    assert data.X.select_dtypes(exclude="number").shape[1] == (3 if "flare" in name else 0)
    assert capfd.readouterr() == ("", "")


def test_plants_and_animals_make_up_water_quality():
    assert load("wqplants").Y.join(load("wqanimals").Y).equals(load("waterquality").Y)


@pytest.mark.parametrize(
    ("name", "view_sizes", "counts"),
    [
        ("ads", [929, 606], [2820, 459]),
        ("webkb", [3000, 1840], [821, 230]),
        ("mfeat", [76, 216, 64, 240, 47, 6], [200] * 10),
        ("3sources", [3560, 3631, 3068], [56, 21, 11, 18, 51, 12]),
        ("bbc", [4659, 4633, 4665, 4684], [134, 82, 226, 70, 173]),
    ],
)
def test_views(name, view_sizes, counts):
    data = load(name)
    assert data.view_sizes == view_sizes
    assert len(data.view_names) == len(view_sizes)
    assert data.X.shape == (sum(counts), sum(view_sizes))
    assert np.bincount(data.y).tolist() == counts
    assert sparse.issparse(data.X) == (name != "mfeat")


def test_farm_ads():
    data = load("farm-ads")
    assert len(data.frame) == len(data.y) == 4143
    assert data.frame["ad"][0].startswith("ad-abdominal ad-aortic")
    assert data.frame["page"][0] == "page found"


def test_opinion_spam():
    data = load("opinion-spam")
    assert "stand-in for Product Review" in data.title
    assert data.frame.groupby(["hotel", data.y]).size().tolist() == [40] * 40


def test_math_problems():
    frame = load("math-problems").frame
    assert len(frame) == 12_498
    assert frame["subject"].value_counts()[["Algebra", "Number Theory"]].tolist() == [2931, 1409]
    assert set(frame["level"]) == {1, 2, 3, 4, 5}
    assert not (frame["text"] + frame["solution"]).str.contains("[asy]", regex=False).any()
    assert not frame["text"].str.contains("\textbf").any()  # a tab, not a backslash


def test_math_se():
    frame = load("math-se").frame
    assert frame["id"].is_monotonic_increasing
    assert frame["text"].is_unique
    assert frame["topic"].count() == 53_814
    assert set(frame["topic"].dropna()) == set(datasets.TOPICS)
    notices = r"Closed \d+ \w+ ago|Possible Duplicate|Improve this question|\[duplicate]|\[closed]"
    assert not frame["text"].str.contains(notices).any()
    assert frame["text"].str.contains("\n\nThere are 100 seats on a plane").any()  # after a quote


QUESTION = "Closed sets: is $[0,1]$ one? This question is missing from my notes."


@pytest.mark.parametrize(
    "banner",
    [
        "",
        "Closed . This question is opinion-based . Closed 10 years ago . Improve this question ",
        "This question already has an answer here : Why $0!=1$? (7 answers) Closed last year . ",
        "Locked . This question is locked. It is not accepting new answers or interactions. ",
    ],
)
def test_a_banner_goes_and_the_question_stays(banner, tmp_path):
    with (tmp_path / "posts.csv").open("w", newline="") as file:
        csv.writer(file).writerows(
            [
                ["question_id", "title", "body", "tags"],
                [3, "Sets", QUESTION, "['geometry']"],
                [2, "Sets [closed]", banner + QUESTION, "['general-topology', 'proof-writing']"],
                [1, "Two topics", "NA", "['calculus', 'geometry']"],
            ]
        )
    frame = math_se.read_questions([tmp_path / "posts.csv"])
    assert frame["text"].tolist() == ["Two topics\n\nNA", f"Sets\n\n{QUESTION}"]
    assert frame["topic"].fillna("none").tolist() == ["none", "general-topology"]


def test_published_tables_agree_with_one_another():
    table2 = datasets.published("two_view_table2").query("method == 'Adaptive Two-view PA'")
    table4 = datasets.published("two_view_table4").query("measure == 'F-measure'")
    assert len(table2.merge(table4, on=["dataset", "mean", "sd"])) == 3
    wilcoxon = datasets.published("m3mdc_wilcoxon")
    assert ((wilcoxon["p"] < 0.05) == (wilcoxon["outcome"] == "win")).all()
    scores = experiments.titled(datasets.published("mdc_scores"))
    best = datasets.published("mdc_best").set_index(["dataset", "metric"])["score"]
    assert len(scores) == 252
    assert scores.groupby(["data", "metric"])["mean"].max().to_dict() == best.to_dict()


@pytest.mark.parametrize("function", [datasets.load, datasets.published])
@pytest.mark.parametrize("name", ["iris", "../jura", None, ["jura"]])
def test_an_unknown_name_gets_the_choices(function, name):
    with pytest.raises(ValueError, match="choose from"):
        function(name)


def test_every_data_set_is_documented():
    page = (catalogue.DATA.parent / "docs" / "data.md").read_text(encoding="utf-8")
    assert [name for name in catalogue.entries() if f"`{name}`" not in page] == []


def test_the_encoder_s_files_are_a_network_and_its_tokenizer():
    minilm = load("minilm")
    import onnxruntime
    import tokenizers

    assert onnxruntime.InferenceSession(minilm.network).get_outputs()[0].shape[-1] == 384
    assert tokenizers.Tokenizer.from_file(str(minilm.tokenizer)).truncation.max_length == 128
