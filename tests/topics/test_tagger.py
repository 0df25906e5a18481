"""MathTagger, from raw strings to calibrated probabilities."""

import pickle
import tracemalloc

import joblib
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.calibration import calibration_curve
from sklearn.exceptions import NotFittedError
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MultiLabelBinarizer
from sklearn.utils import estimator_checks

from marginbook import MathTagger, MathTopicClassifier, datasets, programs
from marginbook.online.calibration import Calibration

TEMPLATES = {
    ("calculus", "integrals"): r"Find the area under the curve $\int_0^{N} \sin x \, dx$.",
    ("numbers",): r"Is this prime, given $a \equiv N \pmod p$?",
    ("logic", "sets"): r"Is the union countable, if $A \cup B_N \subseteq C$?",
}
POSTS = [text.replace("N", str(i)) for i in range(6) for text in TEMPLATES.values()]
TAGS = [*map(list, TEMPLATES)] * 6


def small(**settings):
    return MathTagger(n_features=2**12, **settings)


@pytest.fixture
def tagger():
    return small().fit(POSTS, TAGS)


def test_it_tags_from_either_view(tagger):
    assert tagger.classes_.tolist() == ["calculus", "integrals", "logic", "numbers", "sets"]
    assert tagger.predict(POSTS) == TAGS
    assert tagger.top_k(["is this prime", r"$b \equiv 9 \pmod q$"], 1).tolist() == [["numbers"]] * 2
    assert tagger.predict_proba(POSTS).shape == tagger.top_k(POSTS, 99).shape == (18, 5)


def test_a_pass_is_cvxpys_steps_on_the_classifiers_features():
    tagger = MathTagger(n_features=16, shuffle=False, n_epochs=1, r=0.3, eta=0.7).fit(POSTS, TAGS)
    rows = MathTopicClassifier(n_features=16).fit(POSTS, [0, 1] * 9).features(POSTS).toarray()
    rows, w, variances = rows * np.repeat([0.7, 0.3], 16), np.zeros(32), np.ones(32)
    for x, tags in zip(rows, TAGS, strict=True):
        y = 1 if "numbers" in tags else -1
        if y * (w @ x - 1) < 1:
            w = programs.confidence_weighted(w, variances, x, y, 0.3, offset=-1)
            variances = np.linalg.inv(np.diag(1 / variances) + np.outer(x, x) / 0.3).diagonal()
    assert_allclose(tagger.decision_function(POSTS)[:, 3], rows @ w - 1, atol=1e-5)


def test_a_document_with_no_known_evidence_gets_no_tag(tagger):
    strangers = ["", "   ", "Привет, мир", r"$\infty$", "42"]
    assert tagger.set_params(threshold=0).predict(strangers) == [[]] * 5
    assert not tagger.predict_proba(strangers).any()


def test_predict_is_the_probabilities_above_the_threshold(tagger):
    posts = [*POSTS[:3], "a prime under the curve", "the union"]
    for threshold in (0.2, 0.5, 0.9, 1):
        chances = tagger.set_params(threshold=threshold).predict_proba(posts)
        assert [*map(sorted, tagger.predict(posts))] == [
            tagger.classes_[row >= threshold].tolist() for row in chances
        ]


@pytest.mark.parametrize("form", [list, np.array, pd.Series, pd.Categorical, pd.DataFrame])
@pytest.mark.parametrize("labels", [["c", "n", "s"], [7, 0, 1]])
def test_one_label_for_each_document(form, labels):
    tagger = small(threshold=0).fit(POSTS, form(labels * 6))
    assert tagger.predict(POSTS[:3]) == [[label] for label in labels]
    assert tagger.score(POSTS, labels * 6) == 1


@pytest.mark.parametrize("form", [tuple, set, np.array, lambda tags: tags * 2])
def test_tags_may_come_in_any_collection(tagger, form):
    other = small().fit(iter(POSTS), pd.Series([*map(form, TAGS)]))
    assert_array_equal(other.predict_proba(POSTS), tagger.predict_proba(POSTS))


def test_a_document_without_tags_is_a_counterexample_to_all(tagger):
    before = tagger.decision_function(POSTS[1:2])[0, 3]
    assert tagger.partial_fit(POSTS[1:2], [[]]).decision_function(POSTS[1:2])[0, 3] < before


def test_new_tags_come_at_any_time_and_claim_no_old_post():
    tagger, words = small().partial_fit(POSTS, TAGS), [f"{c}y{c}z" for c in "tsrqponmlkjihg"]
    for word in words:  # past the first block of weights, and out of order
        tagger.partial_fit([f"{word} {word}s"] * 3, [[word]] * 3)
    assert tagger.classes_.tolist() == sorted({*words, *sum(TAGS, [])})
    assert tagger.predict(POSTS) == TAGS
    assert tagger.predict([f"{word} {word}s" for word in words]) == [[word] for word in words]
    assert "algebra" in tagger.partial_fit(POSTS, TAGS, classes=["algebra"]).classes_


def test_batches_counts_and_order_agree(monkeypatch):
    whole = small(shuffle=False, n_epochs=1).fit(POSTS, TAGS)
    monkeypatch.setattr("marginbook.topics.tagger.BATCH", 4)
    counts = MathTopicClassifier(n_features=2**12).count(POSTS)
    assert_allclose(
        small(memory=0).partial_fit(counts, TAGS).predict_proba(counts), whole.predict_proba(POSTS)
    )


def test_a_weight_divides_r_and_zero_leaves_a_document_out(tagger):
    heavy = small(r=1.5).fit([*POSTS, "odd one"], [*TAGS, ["odd"]], [3] * 18 + [0])
    assert_allclose(heavy.predict_proba(POSTS), tagger.predict_proba(POSTS))
    before = tagger.predict_proba(POSTS)
    assert_array_equal(
        tagger.partial_fit(POSTS, TAGS, sample_weight=0).predict_proba(POSTS), before
    )
    for weight in (1e15, 1e-300):
        assert np.isfinite(small().fit(POSTS, TAGS, weight).predict_proba(POSTS)).all()


def test_the_score_is_scikit_learns_micro_f1(tagger):
    truth, weights = [["numbers", "unheard of"], *TAGS[1:]], np.arange(1, 19)
    encode = MultiLabelBinarizer().fit(truth).transform
    said = encode(tagger.predict(POSTS))
    expected = f1_score(encode(truth), said, average="micro", sample_weight=weights)
    assert tagger.score(POSTS, truth, weights) == pytest.approx(expected) and expected < 1


def test_calibration_recovers_a_known_curve():
    rng = np.random.default_rng(0)
    scores = rng.uniform(-2, 2, (100_000, 1))  # synthetic
    rate = ((scores + 2) / 4) ** 3
    curve = Calibration().after(scores, rng.random(scores.shape) < rate)
    assert np.abs(curve.probabilities(scores) - rate).mean() < 0.01


def test_on_real_problems_it_is_calibrated_and_compact_loses_little():
    frame = datasets.load("math-problems").frame.sample(6000, random_state=0)
    counts, y = MathTagger().count(frame["text"]), frame["subject"].to_numpy()
    tagger = MathTagger().fit(counts[:4000], y[:4000])
    chances, truth = tagger.predict_proba(counts[4000:]), y[4000:, None] == tagger.classes_
    assert_allclose(*calibration_curve(truth.ravel(), chances.ravel(), n_bins=4), atol=0.05)
    full, compact = (m.score(counts[4000:], y[4000:]) for m in (tagger, tagger.compact(100_000)))
    assert full > 0.7 and compact > full - 0.01


def test_a_compact_copy_predicts_explains_and_no_more(tagger):
    compact, before = pickle.loads(pickle.dumps(tagger.compact())), tagger.predict_proba(POSTS)
    assert_allclose(compact.predict_proba(POSTS), before, atol=1e-5)
    assert_allclose(compact.explain(POSTS[0])["weight"], tagger.explain(POSTS[0])["weight"])
    with pytest.raises(ValueError, match="only predicts"):
        compact.partial_fit(POSTS, TAGS)
    kept = tagger.compact()
    tagger.partial_fit(POSTS, ["other"] * 18)
    assert_allclose(kept.predict_proba(POSTS), before, atol=1e-5)
    assert_array_equal(compact.fit(POSTS, TAGS).predict_proba(POSTS), before)


def test_a_compact_copy_takes_under_ten_megabytes():
    rng = np.random.default_rng(0)
    counts = sp.csr_matrix(sp.random_array((50, 2**19), density=0.005, random_state=rng)).sign()
    tagger = MathTagger().fit(counts, [rng.choice(24, 12) for _ in range(50)])
    assert 8e6 < len(pickle.dumps(tagger.compact())) < 1e7


@pytest.mark.parametrize("mmap_mode", [None, "r"])
def test_a_saved_tagger_goes_on_where_it_stopped(tagger, tmp_path, mmap_mode):
    joblib.dump(tagger, tmp_path / "tagger")
    reloaded = joblib.load(tmp_path / "tagger", mmap_mode)
    assert reloaded.predict(POSTS) == TAGS
    for model in (tagger, reloaded):
        model.partial_fit(["a group $G/H$", *POSTS], ["groups", *TAGS])
    assert_array_equal(reloaded.predict_proba(POSTS), tagger.predict_proba(POSTS))


@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_estimator_cloneable,
        estimator_checks.check_estimator_repr,
        estimator_checks.check_no_attributes_set_in_init,
        estimator_checks.check_parameters_default_constructible,
        estimator_checks.check_get_params_invariance,
        estimator_checks.check_set_params,
        estimator_checks.check_do_not_raise_errors_in_init_or_set_params,
    ],
)
def test_those_of_scikit_learns_checks_that_need_no_numbers(check):
    check("MathTagger", MathTagger())


def test_scikit_learn_tools(tagger):
    search = GridSearchCV(
        make_pipeline(FunctionTransformer(), small()), {"mathtagger__r": [500, 0.5]}, cv=2
    )
    assert search.fit(POSTS, TAGS).best_params_ == {"mathtagger__r": 0.5}
    assert search.predict(POSTS) == TAGS
    for method in ("predict", "predict_proba", "top_k"):
        with pytest.raises(NotFittedError):
            getattr(clone(tagger), method)(POSTS)
    for call in (lambda: small().explain("a"), small().compact):
        with pytest.raises(NotFittedError):
            call()


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
@pytest.mark.parametrize(
    ("posts", "tags", "cause"),
    [
        ("one post", ["sets"], "single string"),
        (["a", None], ["sets", "new"], "document 1 is missing"),
        ([], [], "no documents"),
        (POSTS, ["new"], "18 documents and 1 in y"),
        (POSTS[:2], "ab", "y must be a list"),
        (POSTS[:2], None, "y must be a list"),
        (POSTS[:2], [["new"], None], "document 1 has None for a tag"),
        (POSTS[:2], [["new"], ["a", np.nan]], "document 1 has nan"),
        (POSTS[:2], [["new"], [""]], "document 1 has ''"),
        (POSTS[:2], [["new"], [["a"]]], r"document 1 has \['a'\]"),
        (POSTS[:2], [["new"], [1]], "mixes text and numbers"),
        (POSTS[:2], np.eye(2), "zeros and ones"),
        (POSTS[:2], [[0, 1, 1], [1, 0, 0]], "zeros and ones"),
        (POSTS[:2], sp.eye(2), "zeros and ones"),
        (POSTS[:1], [map(str, range(3))], "for a tag"),
        (POSTS[:1], [[*map(str, range(70_000))]], "have room for 65,536"),
        (POSTS[:2], ["new", "<primes><powers>"], "split_tags"),
        (POSTS[:2], ["new", "|primes|powers|"], "split_tags"),
        (POSTS[:2], ["new", "['primes', 'powers']"], "split_tags"),
        (POSTS[:2], pd.DataFrame(["primes", "primes; powers"]), "split_tags"),
        (sp.eye(3), TAGS[:3], "must be documents"),
    ],
)
def test_bad_input_changes_nothing(tagger, method, posts, tags, cause):
    before = pickle.dumps(tagger)
    with pytest.raises(ValueError, match=cause):
        getattr(tagger, method)(posts, tags)
    assert pickle.dumps(tagger) == before


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"r": 0}, "r must be"),
        ({"memory": -1}, "memory must be"),
        ({"n_epochs": 0}, "n_epochs must be"),
        ({"eta": 1}, "eta must be"),
        ({"eta": 0.5}, "eta cannot change"),
        ({"threshold": 50}, "threshold must be"),
        ({"n_features": 2**13}, "changed since"),
        ({"kinds": ["single"]}, "changed since"),
    ],
)
def test_bad_parameters(tagger, settings, cause):
    with pytest.raises(ValueError, match=cause):
        tagger.set_params(**settings).partial_fit(POSTS, TAGS)


def test_classes_may_be_zero_and_one():
    assert small().partial_fit(POSTS[:1], [1], classes=[0, 1]).classes_.tolist() == [0, 1]


def test_a_lone_label_may_have_a_comma_and_a_listed_one_anything():
    tagger = small().fit(POSTS[:3], ["rings, ideals", "C*-algebras", ["<a><b>"]])
    assert tagger.classes_.tolist() == ["<a><b>", "C*-algebras", "rings, ideals"]


def test_there_must_be_something_to_learn():
    with pytest.raises(ValueError, match="no document has a tag"):
        small().fit(POSTS, [[]] * 18)
    with pytest.raises(ValueError, match="weight of zero"):
        small().fit(POSTS, TAGS, sample_weight=0)


def test_a_call_copies_only_the_weights_that_it_touches():
    tagger = small().fit(POSTS, [[f"{i} {j}" for j in range(20)] for i in range(18)])  # 24 MB
    tracemalloc.start()
    tagger.partial_fit(POSTS[:1], [["0 0", "a new tag"]])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2e6
