from itertools import count
from xml.sax.saxutils import quoteattr

import nbformat
import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.utils import Bunch

from marginbook import TwoViewPA, datasets
from marginbook.book import notebooks
from marginbook.experiments import Method, compare, fold_views, folds
from marginbook.experiments.math_tasks import corpus_pair, math_task, topic_pair
from marginbook.mathtext import KeyPhraseVectorizer, MathVectorizer

GEOMETRY, NUMBERS = "ag.algebraic-geometry", "nt.number-theory"


def toy_posts(n=12):
    curves = [f"Is the smooth curve $y^{i}=x^3+z$ an affine scheme?" for i in range(n)]
    primes = [rf"Find a prime number with $p \equiv {i} \pmod q$." for i in range(n)]
    return pd.DataFrame({"text": curves + primes, "tags": n * [(GEOMETRY,)] + n * [(NUMBERS,)]})


def toy_pair(n=12):
    return topic_pair(toy_posts(n), GEOMETRY, NUMBERS)


@pytest.fixture
def dump(tmp_path):
    """24 threads of the pair, and one with both tags. Each has an answer, which stands first."""
    both = ("Both.", (GEOMETRY, NUMBERS))
    rows = []
    for i, (text, tags) in enumerate([*toy_posts().itertuples(index=False), both], 1):
        body, tagged = quoteattr(f"<p>{text}</p>"), quoteattr("".join(f"<{t}>" for t in tags))
        rows.append(f'<row Id="{100 + i}" PostTypeId="2" ParentId="{i}" Body={body}/>')
        rows.append(f'<row Id="{i}" PostTypeId="1" Title="Help" Body={body} Tags={tagged}/>')
    (tmp_path / "Posts.xml").write_text(f"<posts>{''.join(rows)}</posts>")
    return tmp_path / "Posts.xml"


def test_a_dump_gives_answers_their_question_s_label_and_thread(dump):
    pair = topic_pair(datasets.read_stackexchange(dump), GEOMETRY, NUMBERS)
    assert pair["y"].tolist() == 24 * [1] + 24 * [0]
    assert pair["thread"].tolist() == np.repeat(range(1, 25), 2).tolist()


def test_a_dump_s_threads_never_straddle_a_fold(dump):
    pair = topic_pair(datasets.read_stackexchange(dump), GEOMETRY, NUMBERS)
    task = math_task("Dump", pair, ["text", "math"])
    for train, test in folds(task.y, groups=task.groups):
        assert set(pair["thread"][train]).isdisjoint(pair["thread"][test])
    method = Method(TwoViewPA(shuffle=False), {"C": [1, 10]}, test_views=[1])
    assert compare(task, {"math only": method})["score"].tolist() == 5 * [100]


def test_notebook_7_computes_table_3_on_a_dump_and_redraws_it(dump, tmp_path):
    (original,) = notebooks.select(["07"])
    notebook = nbformat.read(original, as_version=4)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    setting, section = (cell for cell in code if "POSTS_XML" in cell.source)
    setting.source = f"POSTS_XML = {str(dump)!r}"
    # The book's own results are read. The dump's are computed, and then read back without it.
    first = "chapter.redraw = False", section.source, f"pathlib.Path({str(dump)!r}).unlink()"
    section.source = "\n".join(["import pathlib", *first, "chapter.redraw = True", section.source])
    nbformat.write(notebook, tmp_path / original.name)
    notebooks.execute(tmp_path / original.name, tmp_path, {"redraw": True}, "07")

    tables = tmp_path / "figures" / "tables"
    table3 = pd.read_csv(tables / "07_dump_table3.csv", index_col=["dataset", "method"])
    assert table3.shape == (12, 2)
    assert table3["Your dump"]["Text Only", "PA"] == "100.0 ± 0.0"
    assert pd.read_csv(tables / "07_dump_gains.csv")["Your dump"].count() == 10
    assert "48 posts in 24 threads" in (tables / "07_dump_gains.tex").read_text(encoding="utf-8")
    assert "Your dump" not in pd.read_csv(tables / "07_table3.csv")


def test_lone_posts_need_no_groups():
    assert math_task("Toy", toy_pair(), ["raw"]).groups is None


def test_limit_stops_reading():
    endless = (Bunch(text=str(i), tags=["abc"[i % 3]]) for i in count())
    assert topic_pair(endless, "a", "b", limit=3)["text"].tolist() == ["0", "1", "3"]
    assert next(endless).text == "4"


def test_a_subject_is_matched_whole():
    subjects = ["Intermediate Algebra", "Algebra", "Number Theory"]
    frame = pd.DataFrame({"text": list("abc"), "subject": subjects})
    pair = corpus_pair(Bunch(name="math-problems", frame=frame))
    assert pair[["text", "y"]].to_numpy().tolist() == [["b", 1], ["c", 0]]


def test_each_view_equals_a_vectoriser_fitted_on_the_training_rows():
    pair = toy_pair()
    task, posts = math_task("Toy", pair), pair["text"].to_numpy()
    prose = pair["text"].str.replace(r"\$.*\$", " ", regex=True).to_numpy()
    plain = [
        (TfidfVectorizer(sublinear_tf=True), prose),
        (MathVectorizer(["single", "combination"]), posts),
        (TfidfVectorizer(sublinear_tf=True), posts),
        (KeyPhraseVectorizer(), posts),
    ]
    train, test = folds(task.y)[0]
    for split, (vectoriser, rows) in zip(fold_views(task, train, test), plain, strict=True):
        expected = vectoriser.fit(rows[train], task.y[train]).transform(rows[test]).toarray()
        assert expected.any()
        np.testing.assert_allclose(split.X_test.toarray(), expected)


@pytest.mark.filterwarnings("error")
def test_a_tab_in_a_corpus_s_formula_gives_no_warning():
    pair = toy_pair().replace({"text": {"x\\^3": "\textbf{x}"}}, regex=True)
    assert "\t" in pair["text"][0]
    assert math_task("Toy", pair).views["math"].rows[0].nnz


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: topic_pair(toy_posts(), NUMBERS, NUMBERS), "two different topics"),
        (lambda: topic_pair(toy_posts(), "geometry", NUMBERS), "no post is tagged 'geometry'"),
        (lambda: topic_pair([], GEOMETRY, NUMBERS), "no post is tagged"),
        (lambda: topic_pair(toy_posts(), GEOMETRY, NUMBERS, 5), "among the first 5"),
        (lambda: topic_pair(toy_posts(), GEOMETRY, NUMBERS, 0), "limit"),
        (lambda: topic_pair(["a post"], GEOMETRY, NUMBERS), "needs `text` and `tags`"),
        (lambda: topic_pair([Bunch(text="", tags=None)], GEOMETRY, NUMBERS), "tags must be"),
        (lambda: corpus_pair(Bunch(name="ads")), "the corpus must be one of"),
        (lambda: math_task("Toy", toy_pair(9)), "one topic has 9"),
        (lambda: math_task("Toy", toy_pair(), ["formulas"]), "each view must be one of"),
        (lambda: math_task("Toy", toy_pair().assign(text="Prose.")), "no post has a formula"),
        (lambda: math_task("Toy", toy_pair().assign(text=None)), "document 0 is missing"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


def test_the_math_problems_pair_has_its_known_sizes():
    if "math-problems" in datasets.missing():
        pytest.skip("math-problems is not in the cache")
    assert np.bincount(corpus_pair(datasets.load("math-problems"))["y"]).tolist() == [1409, 2931]
