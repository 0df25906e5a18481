"""What the text models remember, and that a failed call leaves it as it was."""

import pickle
from functools import partial
from pathlib import Path

import joblib
import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

from marginbook import MathTagger, MathTopicClassifier, mathtext
from marginbook.online import confidence
from marginbook.online.loops import training
from marginbook.online.memory import BYTES_PER_ROW, Memory
from marginbook.topics.mix import Mix

each_model = pytest.mark.parametrize("kind", [MathTopicClassifier, MathTagger])


def corpus(n, topics="abc", seed=0):
    """Synthetic posts: five words of the topic's own twenty, and five of the common twenty."""
    random, letters = np.random.default_rng(seed), [*"defghijklmnopqrstuvw"]
    y = random.choice([*topics], n).tolist()
    words = [[f"{start}yz{random.choice(letters)}" for start in 5 * t + 5 * "x"] for t in y]
    return [" ".join(own) for own in words], y


def rows(n, width=50, density=0.2):
    return sp.csr_matrix(sp.random_array((n, width), density=density, random_state=0)).sign()


def test_the_memory_is_the_same_random_sample_in_any_order_and_knows_a_repeat():
    X, labels, ones = rows(3000), [*range(3000)], np.ones(3000)
    memory, _ = Memory().after(X, labels, ones, 500)
    backwards, _ = Memory().after(X[::-1], labels[::-1], ones, 500)
    kept, numbers, _ = memory.recall(50)
    assert memory == backwards and (kept != X[numbers]).nnz == 0
    assert len(numbers) == 500 and abs(np.mean(numbers) - 1500) < 120
    assert memory.share == pytest.approx(1 / 6, rel=0.15)
    again, is_new = memory.after(X, ["relabelled"] * 3000, ones, 500)
    assert not is_new.any() and {*again.recall(50)[1]} == {"relabelled"}


def test_long_rows_take_the_room_of_several():
    memory, _ = Memory().after(rows(100, 5000, 1 / 2), [0] * 100, np.ones(100), 100)
    assert 0.9 < sum(len(row[1]) for row in memory.rows) / (100 * BYTES_PER_ROW) <= 1


def test_a_batch_is_unlike_the_past_if_it_is_new_or_lopsided():
    labels = [*zip(corpus(5000)[1])]
    mix, is_unlike = Mix().after(labels[:4000])
    assert is_unlike and not mix.after(labels[4000:])[1] and not mix.after([("a",)])[1]
    assert mix.after([("d",)])[1] and mix.after(sorted(labels[4000:]))[1]
    for _ in range(100):  # one at a time
        mix, is_unlike = mix.after([("a",)])
    assert is_unlike


@each_model
def test_what_is_kept_is_bounded_and_is_not_text(kind):
    model, sizes = kind(n_features=2**10, memory=300), []
    for seed in range(4):
        sizes.append(len(saved := pickle.dumps(model.partial_fit(*corpus(1000, seed=seed)))))
    assert max(sizes) < min(sizes) + 3000 and b"xyzd" not in saved


def test_a_compact_tagger_remembers_no_document():
    tagger = MathTagger(n_features=2**10).fit(*corpus(300))
    entries = tagger._memory.rows[0][1]
    assert entries in pickle.dumps(tagger) and entries not in pickle.dumps(tagger.compact())


@each_model
@pytest.mark.parametrize(
    ("n", "topics"), [(3, "abc"), (3, "z"), (600, "z")], ids=["pass", "rehearsal", "refit"]
)
@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_an_interrupt_in_any_loop_changes_nothing(monkeypatch, kind, method, n, topics):
    model = kind(n_features=2**10).fit(*corpus(600))
    before, batch = pickle.dumps(model), corpus(n, topics, seed=1)
    where = (confidence, "arow_rounds") if kind is MathTagger else (training, "train")
    loop, calls = getattr(*where), []

    def interrupted(*arguments):
        calls.append(found := loop(*arguments))
        if len(calls) == last:
            raise KeyboardInterrupt
        return found

    monkeypatch.setattr(*where, interrupted)
    monkeypatch.setattr("marginbook.online.base._WORK_PER_CALL", 100 if n < 9 else 10**9)
    last = 0
    getattr(pickle.loads(before), method)(*batch)
    for last in {1, len(calls)}:  # noqa: B007
        calls.clear()
        with pytest.raises(KeyboardInterrupt):
            getattr(model, method)(*batch)
        assert pickle.dumps(model) == before


@each_model
def test_one_post_is_enough_for_a_new_topic(kind):
    posts, y = corpus(600)
    model = kind(n_features=2**14).fit(posts, y).partial_fit(["toss a fair coin"], ["chance"])
    assert model.top_k(["toss a coin", *posts], 1)[:, 0].tolist() == ["chance", *y]


@each_model
@pytest.mark.parametrize("kinds", [mathtext.ALL_KINDS, mathtext.PAPER_KINDS])
def test_counts_of_other_kinds_are_refused_even_after_slicing_and_saving(kind, kinds, tmp_path):
    posts, y = [f"{post} $x^2$" for post in corpus(30)[0]], corpus(30)[1]
    ours, other = kind(n_features=64), kind(n_features=64, kinds=kinds)
    for counter, model in [(ours, other), (other, ours)]:
        sp.save_npz(tmp_path / "counts", sp.vstack([counter.count(posts)[:9]] * 2))
        counts = sp.load_npz(tmp_path / "counts.npz")
        scores = counter.fit(counts, y[:9] * 2).decision_function(counts[:9])
        assert_array_equal(scores, counter.decision_function(posts[:9]))
        for call in (
            partial(model.fit, counts, y[:18]),
            partial(model.fit(posts, y).predict, counts),
        ):
            with pytest.raises(ValueError, match="kinds and n_features: count them again"):
                call()


@pytest.mark.parametrize("topics", ["a", "ab", "abc"])
def test_a_topics_probabilities_sum_to_one_and_keep_the_order_of_its_scores(topics):
    posts, y = corpus(200, topics)
    model = MathTopicClassifier(n_features=2**10).fit(posts, y)
    chances = model.predict_proba(new := [*corpus(50, topics, 1)[0], "ayzd byzd cyze"])
    assert_allclose(chances.sum(axis=1), 1)
    assert_array_equal(model.classes_[chances.argmax(axis=1)], model.predict(new))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("release", ["0.1.0", "4eb9259"])
def test_a_released_model_learns_a_topic_from_its_posts_alone_and_keeps_the_old_ones(release):
    cases = joblib.load(Path(__file__).parents[1] / "releases" / f"{release}-models.joblib")
    old = [
        c[:2]
        for c in cases
        if isinstance(c[0], MathTagger | MathTopicClassifier) and c[2] is not None
    ]
    assert old
    for model, posts in old:
        before = model.top_k(posts[:3], 1)
        topic = "z" if isinstance(before.item(0), str) else 9
        model.partial_fit(corpus(100, "z")[0], [topic] * 100)
        assert (model.top_k(corpus(20, "z", 1)[0], 1) == topic).all()
        assert_array_equal(model.top_k(posts[:3], 1), before)
        assert model.predict_proba(posts).shape == (len(posts), len(model.classes_))
