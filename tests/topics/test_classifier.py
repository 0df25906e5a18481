"""MathTopicClassifier, from raw strings to an explained decision."""

import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from marginbook import MathTopicClassifier

TEMPLATES = {
    "calculus": r"Find the area under the curve $\int_0^{N} \sin x \, dx$.",
    "numbers": r"Is this prime, given $a \equiv N \pmod p$?",
    "sets": r"Is the union countable, if $A \cup B_N \subseteq C$?",
}
POSTS = [text.replace("N", str(i)) for i in range(6) for text in TEMPLATES.values()]
TOPICS = list(TEMPLATES) * 6


def small(**settings):
    return MathTopicClassifier(n_features=2**12, **settings)


@pytest.fixture
def model():
    return small().fit(POSTS, TOPICS)


def test_either_view_is_enough(model):
    assert model.predict(["a countable union", r"$b \equiv 9 \pmod q$"]).tolist() == [
        "sets",
        "numbers",
    ]
    mixed = [r"a countable union $b \equiv 9 \pmod q$"]
    assert model.predict(mixed, view="prose").tolist() == ["sets"]
    assert model.predict(mixed, view="math").tolist() == ["numbers"]


@pytest.mark.parametrize("posts", [["odd primes", "open sets", ""], ["$p|n$", r"$A\cap B$", ""]])
def test_a_corpus_with_one_view(posts):
    assert small().fit(posts, [1, 2, 1]).predict(posts[:2]).tolist() == [1, 2]


@pytest.mark.parametrize("batch", [1, 4, 1000])
def test_features_are_scikit_learns_tfidf_of_each_view(model, monkeypatch, batch):
    monkeypatch.setattr("marginbook.topics.views.BATCH", batch)
    posts = ["", *POSTS, "", ""]  # whole batches can be empty
    counts, features, fitted_on = model.count(posts), model.features(posts), model.count(POSTS)
    for view in (slice(2**12), slice(2**12, None)):
        tfidf = TfidfTransformer(sublinear_tf=True).fit(fitted_on[:, view])
        assert_allclose(features[:, view].toarray(), tfidf.transform(counts[:, view]).toarray())


def test_counts_and_workers_change_nothing(model, monkeypatch):
    monkeypatch.setattr("marginbook.topics.views.BATCH", 4)
    with joblib.parallel_config(backend="threading"):
        counts = small(n_jobs=2).count(POSTS)
    assert_array_equal(
        small().fit(counts, TOPICS).decision_function(counts), model.decision_function(POSTS)
    )


def test_learns_new_words_formulas_and_topics(model):
    post = r"Toss a coin with $\Pr(H) = \binom{2}{1}$"
    model.partial_fit([post] * 10, ["chance"] * 10)
    assert model.top_k(["toss coin", r"$\binom{2}{1}$"], k=9)[:, 0].tolist() == ["chance"] * 2
    assert model.predict(POSTS).tolist() == TOPICS


def test_without_a_memory_new_words_and_formulas_take_no_room():
    model = small(memory=0).fit(POSTS, TOPICS).partial_fit(POSTS * 12, TOPICS * 12)
    size = len(pickle.dumps(model))
    model.partial_fit([f"{'z' * i} $y^{{{i}}}$" for i in range(102)], TOPICS[:3] * 34)
    assert len(pickle.dumps(model)) < size + 100


def test_starts_from_a_single_topic():
    model = small().partial_fit(POSTS[2:3], TOPICS[2:3])
    assert model.predict(POSTS[:1]).tolist() == ["sets"]
    model.partial_fit(POSTS[:1], TOPICS[:1])
    assert model.predict([POSTS[0], POSTS[2]]).tolist() == ["calculus", "sets"]
    assert np.sign(model.decision_function([POSTS[0], POSTS[2]])).tolist() == [-1, 1]


@pytest.mark.parametrize("width", [16, 2**12])  # with and without hash collisions
def test_the_explanation_adds_up_to_the_lead(width):
    model = MathTopicClassifier(n_features=width).fit(POSTS, TOPICS)
    second, best = np.sort(model.decision_function(POSTS[:1])[0])[-2:]
    assert model.explain(POSTS[0], n=None)["weight"].sum() == pytest.approx(best - second)


def test_the_explanation_names_words_and_subexpressions(model):
    found = model.explain(r"Which prime has $\sin x$?", n=None).set_index("evidence")
    assert found.loc["prime", ["view", "favours"]].tolist() == ["prose", "numbers"]
    assert set(found[found["view"] == "math"]["favours"]) == {"calculus"}
    assert any("sin" in evidence for evidence in found.index)
    assert model.explain("").empty


def test_a_reloaded_model_goes_on_where_it_stopped(model, tmp_path):
    joblib.dump(model, tmp_path / "model")
    reloaded = joblib.load(tmp_path / "model")
    for learner in (model, reloaded):
        learner.partial_fit(["a group $G/H$", *POSTS], ["groups", *TOPICS])
    assert_array_equal(reloaded.decision_function(POSTS), model.decision_function(POSTS))


def test_scikit_learn_tools(model):
    assert not hasattr(clone(model), "classes_")
    pipeline = make_pipeline(FunctionTransformer(), small())
    search = GridSearchCV(pipeline, {"mathtopicclassifier__C": [0.1, 1]}, cv=2)
    assert search.fit(pd.Series(POSTS), pd.Series(TOPICS, dtype="category")).best_score_ == 1
    assert cross_val_score(small(), POSTS[:2] * 4, [0, 1] * 4, cv=2, scoring="roc_auc").min() == 1
    with pytest.raises(NotFittedError):
        small().predict(POSTS)


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
@pytest.mark.parametrize(
    ("posts", "topics", "cause"),
    [
        ("one post", ["sets"], "single string"),
        (["a", None], ["sets", "new"], "document 1 is missing"),
        ([], [], "no documents"),
        (POSTS, ["new"], "18 rows and 1 labels"),
        (POSTS[:3], ["new", None, 1], "text and numbers"),
        (sp.eye(3), TOPICS[:3], "must be documents"),
    ],
)
def test_bad_input_changes_nothing(model, method, posts, topics, cause):
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match=cause):
        getattr(model, method)(posts, topics)
    assert pickle.dumps(model) == before


def test_the_columns_cannot_change_under_a_fitted_model(model):
    with pytest.raises(ValueError, match="changed since"):
        model.set_params(n_features=2**13).partial_fit(POSTS, TOPICS)
