"""The text models with an encoder as their third view."""

import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, normalize

from marginbook import MathTagger, MathTopicClassifier, MultiViewPA, experiments, mathtext

WIDTH = 2**12
MODELS = pytest.mark.parametrize("kind", [MathTopicClassifier, MathTagger])


def corpus(n, seed):
    """Synthetic posts. No word comes twice, and the topic is the commonest first letter."""
    random, topics = np.random.default_rng(seed), np.array([*"xyz"])[np.arange(n) % 3].tolist()

    def word(topic):
        return random.choice([*8 * topic, *"xyz"]) + "".join(random.choice([*"abcdefghij"], 7))

    return [
        f"{' '.join(word(t) for _ in range(7))} $n^{random.integers(9)}$" for t in topics
    ], topics


def initials(posts):
    """How many words start with each letter, far from the origin. Words alone cannot tell that."""
    return np.array([[50.0 + f" {post}".count(f" {c}") for c in "xyzw"] for post in posts])


def small(kind=MathTopicClassifier, **settings):
    return kind(**{"n_features": WIDTH, "encoder": FunctionTransformer(initials)} | settings)


def svd():
    return make_pipeline(TfidfVectorizer(analyzer="char"), TruncatedSVD(8, random_state=0))


(POSTS, TOPICS), (NEW, TRUTH) = corpus(150, 0), corpus(90, 1)


def accuracy(model):
    return np.mean(model.top_k(NEW, 1)[:, 0] == TRUTH)


@MODELS
def test_the_encoder_tells_what_the_terms_cannot_and_the_probabilities_know_it(kind):
    assert accuracy(small(kind, encoder=None).fit(POSTS, TOPICS)) < 0.5
    model = small(kind).fit(POSTS, TOPICS)
    assert accuracy(model) > 0.9
    assert abs(model.predict_proba(NEW).max(axis=1).mean() - accuracy(model)) < 0.1
    unknown, blank = model.predict_proba(["yes you yodel", " "])
    assert unknown[1] > 0.8 and np.ptp(blank) == 0


def test_it_is_three_view_pa_on_the_centred_unit_vectors():
    model, plain = small().fit(POSTS, TOPICS), small(encoder=None).fit(POSTS, TOPICS)

    def rows(posts):
        vectors = normalize(initials(posts) - initials(POSTS).mean(axis=0))
        return sp.hstack([plain.features(posts), vectors], format="csr")

    settings = {"eta": [0.402, 0.268, 0.33], "n_epochs": 5, "average": True, "random_state": 0}
    referee = MultiViewPA([WIDTH, WIDTH, 4], 2, 0, **settings).fit(rows(POSTS), TOPICS)
    assert_allclose(model.decision_function(NEW), referee.decision_function(rows(NEW)), atol=1e-9)
    parts = [model.decision_function(NEW, view) for view in ("prose", "math", "encoder")]
    assert_allclose(sum(parts), model.decision_function(NEW), atol=1e-9)
    with pytest.raises(ValueError, match="view"):
        plain.predict(NEW, view="encoder")


def test_blank_documents_do_not_move_the_centre():
    plain, padded = small().fit(POSTS, TOPICS), small().fit(["", *POSTS], ["x", *TOPICS])
    assert abs(plain.features(NEW, "encoder") - padded.features(NEW, "encoder")).max() < 1e-9


def test_explanations_give_the_encoder_its_share():
    model = small().fit(POSTS, TOPICS)
    found, scores = model.explain(NEW[0], None), model.decision_function(NEW[:1])[0]
    second, best = scores.argsort()[-2:]
    alone = model.decision_function(NEW[:1], "encoder")[0]
    assert found["weight"].sum() == pytest.approx(scores[best] - scores[second])
    (share,) = found.loc[found["view"] == "encoder", "weight"]
    assert share == pytest.approx(alone[best] - alone[second])

    tagger = small(MathTagger).fit(POSTS, TOPICS)
    for post in (NEW[0], "123"):  # the second has no term at all
        found = tagger.explain(post, "x")
        assert found["weight"].sum() == pytest.approx(tagger.decision_function([post])[0, 0] + 1)
        assert "(the encoder)" in found._repr_html_()


@MODELS
@pytest.mark.parametrize(("size", "memory"), [(1, 1000), (40, 1000), (40, 60)])
def test_a_stream_sorted_by_topic(kind, size, memory):
    model, order = small(kind, memory=memory), np.argsort(TOPICS, kind="stable")
    for rows in np.array_split(order, len(order) // size):
        model.partial_fit([POSTS[i] for i in rows], [TOPICS[i] for i in rows])
    assert accuracy(model) > 0.85


@MODELS
def test_a_stream_with_no_memory(kind):
    model = small(kind, memory=0).partial_fit(POSTS[:70], TOPICS[:70])
    assert accuracy(model.partial_fit(POSTS[70:], TOPICS[70:])) > 0.85


@pytest.mark.parametrize("is_stream", [False, True])
def test_unlabelled_posts_even_before_any_label(is_stream):
    model = small(unlabelled_epochs=3)
    if is_stream:
        model.partial_fit(POSTS[9:], [None] * 141).partial_fit(POSTS[:9], TOPICS[:9])
    else:
        model.fit(POSTS, TOPICS[:9] + [None] * 141)
    assert model.learner_.unlabelled_epochs_ == 3 and accuracy(model) > 0.9


def test_a_post_that_comes_again_is_known_though_its_vector_differs_in_the_last_digits():
    shaky = FunctionTransformer(lambda posts: initials(posts) + 1e-5 * len(posts))
    model = small(encoder=shaky).fit(POSTS, TOPICS).partial_fit(POSTS[:7], TOPICS[:7])
    assert len(model._memory.rows) == len(POSTS)


@MODELS
@pytest.mark.parametrize("encoder", [FunctionTransformer(initials), svd()], ids=["ready", "svd"])
def test_a_saved_model_goes_on_where_it_stopped(kind, encoder, tmp_path):
    model = small(kind, encoder=encoder).partial_fit(POSTS[:100], TOPICS[:100])
    joblib.dump(model, tmp_path / "model")
    loaded = joblib.load(tmp_path / "model", mmap_mode="r")
    for each in (model, loaded):
        each.partial_fit(POSTS[100:105], TOPICS[100:105]).partial_fit(POSTS[105:], TOPICS[105:])
    assert_array_equal(loaded.predict_proba(NEW), model.predict_proba(NEW))


def test_a_compact_tagger_keeps_its_encoder():
    tagger = small(MathTagger).fit(POSTS, TOPICS)
    assert accuracy(pickle.loads(pickle.dumps(tagger.compact(12)))) > 0.9


@MODELS
@pytest.mark.parametrize("kinds", [mathtext.RICH_KINDS, mathtext.ALL_KINDS[:1]])
def test_counts_carry_the_vectors(kind, kinds):
    model = small(kind, kinds=kinds)
    counts = model.count(POSTS)
    expected = clone(model).fit(POSTS, TOPICS).decision_function(NEW)
    assert_allclose(model.fit(counts, TOPICS).decision_function(NEW), expected)
    plain = small(kind, kinds=kinds, encoder=None)
    for taker, given in [(plain, counts), (model, plain.count(POSTS))]:
        with pytest.raises(ValueError, match="count them again"):
            taker.fit(given, TOPICS)


def test_a_copy_of_the_encoder_is_fitted_on_the_documents_that_have_weight():
    model = small(encoder=svd()).fit([*POSTS, "ω ω"], [*TOPICS, "x"], [1] * 150 + [0])
    assert not hasattr(model.encoder[0], "vocabulary_")
    expected = small(encoder=FrozenEstimator(svd().fit(POSTS))).fit(POSTS, TOPICS)
    assert_allclose(model.decision_function(NEW), expected.decision_function(NEW))
    counts = model.count(POSTS)
    for call in (lambda: small(encoder=svd()).count(POSTS), lambda: model.fit(counts, TOPICS)):
        with pytest.raises(ValueError, match="must be fitted on the training documents"):
            call()


def test_evaluate_encodes_once_if_it_may_and_else_in_each_fold(monkeypatch):
    sizes, fitted, fit = [], [], TfidfVectorizer.fit_transform
    ready = FunctionTransformer(lambda posts: sizes.append(len(posts)) or initials(posts))
    monkeypatch.setattr(
        TfidfVectorizer, "fit_transform", lambda self, X, y: fitted.append(len(X)) or fit(self, X)
    )
    methods = {"ready": small(encoder=ready), "svd": small(encoder=svd())}
    scores = experiments.evaluate(methods, POSTS, TOPICS, cv=3, progress=False)
    assert (sizes, fitted) == ([150], [100] * 3) and scores["value"].min() > 70


@MODELS
def test_rows_may_come_as_a_frame_and_in_several_batches(kind, monkeypatch):
    expected = small(kind).fit(POSTS, TOPICS).decision_function(NEW)
    monkeypatch.setattr("marginbook.topics.views.BATCH", 40)
    framed = FunctionTransformer(lambda posts: pd.DataFrame(initials(posts)))
    assert_allclose(small(kind, encoder=framed).fit(POSTS, TOPICS).decision_function(NEW), expected)


@MODELS
@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"encoder": initials}, r"FunctionTransformer\(function\)"),
        ({"encoder": "all-MiniLM-L6-v2"}, "must be a scikit-learn transformer"),
        ({"encoder": TfidfVectorizer()}, "a sparse matrix"),
        ({"encoder": FunctionTransformer(lambda posts: initials(posts)[1:])}, r"\(149, 4\)"),
        ({"encoder": FunctionTransformer(lambda posts: np.nan * initials(posts))}, "encoder.*NaN"),
        ({"encoder_weight": 1}, "encoder_weight"),
    ],
)
def test_a_bad_encoder_is_refused_and_the_model_is_kept(kind, settings, message):
    model = small(kind).fit(POSTS, TOPICS)
    before, good = model.predict_proba(NEW), model.get_params(deep=False)
    with pytest.raises(ValueError, match=message):
        model.set_params(**settings).fit(POSTS, TOPICS)
    assert_array_equal(model.set_params(**good).predict_proba(NEW), before)


@MODELS
def test_the_encoder_may_not_change_under_a_fitted_model(kind):
    moody = FunctionTransformer(lambda posts: initials(posts)[:, : 4 if len(posts) > 9 else 3])
    model = small(kind, encoder=moody).fit(POSTS, TOPICS)
    before = model.predict_proba(NEW)
    with pytest.raises(ValueError, match="4 columns in training, and now 3"):
        model.partial_fit(POSTS[:3], TOPICS[:3])
    assert_array_equal(model.predict_proba(NEW), before)
    for other in (None, FunctionTransformer(initials)):
        model.set_params(encoder=other)
        for call in (lambda: model.predict(NEW), lambda: model.partial_fit(NEW, TRUTH)):
            with pytest.raises(ValueError, match="encoder"):
                call()
