import pickle

import numpy as np
import pandas as pd
import pytest
from nltk import RegexpParser
from scipy.spatial.distance import jensenshannon
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import mutual_info_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from marginbook.mathtext import (
    KeyPhraseVectorizer,
    MathVectorizer,
    document_features,
    js_divergence,
    noun_phrases,
    tag_words,
)

POSTS = [
    *(
        rf"Find a prime number with $p\equiv {i}\pmod 4$ and $p>{i}$ for the proof."
        for i in range(6)
    ),
    *(rf"Is an affine scheme with $H^{i}(X,\mathcal O_X)=0$ in the proof?" for i in range(4)),
]
TOPICS = ["numbers"] * 6 + ["geometry"] * 4
BOTH = pytest.mark.parametrize("kind", [MathVectorizer, KeyPhraseVectorizer])


@pytest.mark.parametrize("options", [{"sublinear_tf": True}, {"sublinear_tf": False, "min_df": 2}])
def test_the_math_view_is_scikit_learns_tf_idf(options):
    ours, theirs = MathVectorizer(**options), TfidfVectorizer(analyzer=list, **options)
    features = document_features(POSTS)
    ours.fit(POSTS[1:])
    theirs.fit(features[1:])
    assert list(ours.get_feature_names_out()) == list(theirs.get_feature_names_out())
    assert ours.transform(POSTS).toarray() == pytest.approx(theirs.transform(features).toarray())


@pytest.mark.parametrize(
    ("kind", "extracted"),
    [
        (MathVectorizer, document_features(POSTS)),
        (KeyPhraseVectorizer, [*map(noun_phrases, POSTS)]),
    ],
)
def test_extracted_documents_give_the_same_unit_rows(kind, extracted):
    X = kind().fit_transform(POSTS, TOPICS)
    assert X.format == "csr"
    assert np.linalg.norm(X.toarray(), axis=1) == pytest.approx(1)
    assert (kind().fit(extracted, TOPICS).transform(extracted) != X).nnz == 0


@pytest.mark.parametrize(
    ("kind", "grid"),
    [
        (MathVectorizer, {"mathvectorizer__kinds": [["single"], ["edge", "ngram"]]}),
        (KeyPhraseVectorizer, {"keyphrasevectorizer__form": ["printed", "full"]}),
    ],
)
def test_grid_search_clone_and_pickle(kind, grid):
    search = GridSearchCV(make_pipeline(kind(), LinearSVC()), grid, cv=2, error_score="raise")
    model = pickle.loads(pickle.dumps(clone(search).fit(POSTS, TOPICS)))
    assert model.best_score_ == 1
    assert list(model.predict(POSTS)) == TOPICS


@pytest.mark.parametrize(
    ("kind", "corpus"), [(MathVectorizer, ["a b", ""]), (KeyPhraseVectorizer, ["$x$", "$y$"])]
)
def test_a_corpus_without_the_view_trains_and_predicts(kind, corpus):
    model = make_pipeline(kind(), LinearSVC()).fit(corpus, [0, 1])
    assert model[0].transform(POSTS).nnz == 0
    assert len(model.predict(POSTS)) == len(POSTS)


@BOTH
def test_a_failed_fit_changes_nothing(kind):
    with pytest.raises(NotFittedError):
        kind().transform(POSTS)
    vectorizer = kind().fit(POSTS, TOPICS)
    before = pickle.dumps(vectorizer)
    for corpus, cause in [([], "no documents"), (["a", None], "missing"), ([[1]], "other than")]:
        with pytest.raises(ValueError, match=cause):
            vectorizer.fit(corpus, TOPICS[: len(corpus)])
    assert pickle.dumps(vectorizer) == before


@pytest.mark.parametrize(
    ("options", "y", "cause"),
    [
        ({}, None, "requires y"),
        ({}, TOPICS[1:], "10 rows and 9 labels"),
        ({}, ["a"] * 10, "one class"),
        ({}, [None, *TOPICS[1:]], "no label in row 0"),
        ({}, [*TOPICS[1:], np.nan], "no label in row 9"),
        ({}, pd.Series([*TOPICS[1:], np.nan]), "no label in row 9"),
        ({}, pd.Categorical([*TOPICS[1:], None]), "no label in row 9"),
        ({}, pd.array([*TOPICS[1:], pd.NA], dtype="string"), "no label in row 9"),
        ({}, np.array([0, 1] * 4 + [1, np.nan]), "no label in row 9"),
        ({"form": "half"}, TOPICS, "form"),
        ({"power": -1}, TOPICS, "power"),
        ({"max_features": 0}, TOPICS, "max_features"),
        ({"min_df": 0.5}, TOPICS, "min_df"),
    ],
)
def test_bad_key_phrase_input(options, y, cause):
    with pytest.raises(ValueError, match=cause):
        KeyPhraseVectorizer(**options).fit(POSTS, y)


def test_numbers_in_a_list_of_text_labels_count_as_text():
    assert KeyPhraseVectorizer().fit(POSTS, ["a", 1] * 5).classes_.tolist() == ["1", "a"]


def test_the_full_divergence_is_mutual_information():
    vectorizer = KeyPhraseVectorizer(form="full").fit(POSTS, TOPICS)
    assert list(vectorizer.vocabulary_) == ["affine scheme", "prime number", "proof"]
    bits = [
        mutual_info_score(TOPICS, [p in post for post in POSTS]) for p in vectorizer.vocabulary_
    ]
    assert vectorizer.divergence_ == pytest.approx(np.array(bits) / np.log(2), abs=1e-9)


def test_the_most_divergent_phrases_are_kept():
    vectorizer = KeyPhraseVectorizer(2).fit(POSTS, TOPICS)
    assert list(vectorizer.vocabulary_) == ["affine scheme", "prime number"]
    assert vectorizer.divergence_ == pytest.approx([-0.4 * np.log2(0.4), -0.6 * np.log2(0.6)])


def test_the_divergence_against_scipy():
    for a, b in np.random.default_rng(0).random((20, 2)):
        assert js_divergence([a, b]) == pytest.approx(jensenshannon([a, 1 - a], [b, 1 - b], 2) ** 2)


@pytest.mark.parametrize(("p", "priors"), [([2, 0], None), ([np.nan, 0], None), ([1, 0], [1, 1])])
def test_bad_probabilities(p, priors):
    with pytest.raises(ValueError, match="must"):
        js_divergence(p, priors)


@pytest.mark.parametrize(
    ("text", "phrases"),
    [
        ("It has a Wishart distribution.", ["wishart distribution"]),
        ("Take a connected space.", ["connected space"]),
        ("This is an open set.", ["open set"]),
        ("It is a prime ideal of the ring.", ["prime ideal", "ring"]),
        ("The group $G$ $H$ subgroup", ["group", "subgroup"]),
        ("$x$", []),
    ],
)
def test_noun_phrases(text, phrases):
    assert noun_phrases(text) == phrases


def test_chunking_run_by_run_equals_chunking_the_whole_text():
    text = " ".join(POSTS) + " Every compact Hausdorff space is normal, and so is a metric space."
    tree = RegexpParser("NP: {<JJ|NN>*<NN>}").parse(tag_words(text))
    chunks = tree.subtrees(lambda chunk: chunk.label() == "NP")
    assert noun_phrases(text) == [" ".join(word for word, _ in chunk) for chunk in chunks]
