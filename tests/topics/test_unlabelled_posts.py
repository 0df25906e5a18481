"""MathTopicClassifier on posts of which few have a label."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.exceptions import NotFittedError

from marginbook import MathTopicClassifier

ENDINGS = [a + b for a in "abcdefghij" for b in "abcdefghij"]


def corpus(n=900):
    """Synthetic posts on four topics, each with a hundred words of its own and some symbols."""
    random = np.random.default_rng(0)
    topics = np.array(list("wxyz"))[np.arange(n) % 4]

    def post(topic):
        words = [random.choice([*4 * topic, *"wxyz"]) + random.choice(ENDINGS) for _ in range(16)]
        return f"{' '.join(words)} ${random.choice([topic, 'n'])}^{random.integers(9)}$"

    return [*map(post, topics)], topics.tolist()


POSTS, TOPICS = corpus()
FEW = TOPICS[:12] + [None] * (len(TOPICS) - 12)


def small(**settings):
    return MathTopicClassifier(n_features=2**14, **settings)


COUNTS = small().count(POSTS)
ALONE = small().fit(POSTS[:12], TOPICS[:12]).score(COUNTS, TOPICS)


def test_unlabelled_posts_help_and_the_model_still_explains_itself():
    model = small().fit(POSTS, FEW)
    assert model.score(COUNTS, TOPICS) > ALONE + 0.1 and model.classes_.tolist() == [*"wxyz"]
    assert_allclose(model.predict_proba(POSTS[:5]).sum(axis=1), 1)
    second, best = np.sort(model.decision_function(POSTS[20:21])[0])[-2:]
    assert model.explain(POSTS[20], None)["weight"].sum() == pytest.approx(best - second)


@pytest.mark.parametrize("size", [1, 100])
@pytest.mark.parametrize("labels_first", [True, False])
def test_a_stream_gains_whenever_its_labels_come(size, labels_first):
    model, order = small(), np.arange(900)[:: 1 if labels_first else -1]
    order = order if labels_first or size > 1 else np.r_[order[:600], order[-12:], order[600:-12]]
    for rows in np.split(order, range(size, 900, size)):
        model.partial_fit(COUNTS[rows], [FEW[i] for i in rows])
    assert model.n_documents_ == 900 and model.score(COUNTS, TOPICS) > ALONE + 0.1


def test_unlabelled_posts_do_not_crowd_labels_out_of_the_memory():
    model = small(memory=400).fit(POSTS[:12], TOPICS[:12])
    model = pickle.loads(pickle.dumps(model.partial_fit(COUNTS[12:500], FEW[12:500])))
    assert model.partial_fit(COUNTS[500:], FEW[500:]).score(COUNTS, TOPICS) > ALONE + 0.1


@pytest.mark.parametrize("memory", [0, 5])
def test_without_room_to_refit_a_stream_takes_small_steps(memory):
    models = [small(memory=memory, unlabelled_epochs=n) for n in (0, "auto")]
    for model in models:
        model.fit(POSTS[:12], TOPICS[:12]).partial_fit(COUNTS[12:], FEW[12:])
    no_steps, steps = (model.score(COUNTS, TOPICS) for model in models)
    assert steps > no_steps and models[1].learner_.unlabelled_epochs_ == 0


def test_with_no_label_there_is_no_topic():
    with pytest.raises(ValueError, match="every row"):
        small().fit(POSTS[:3], [None] * 3)
    model = small().partial_fit(POSTS[:3], [None] * 3)
    with pytest.raises(NotFittedError, match="no document so far has had a label"):
        model.predict(POSTS[:1])
    assert model.partial_fit(POSTS[:1], [7]).predict(POSTS[:1]).tolist() == [7]
