"""The online models at their defaults, on real problems: long, short, late, sorted and repeated."""

import numpy as np
import pytest
from sklearn.calibration import calibration_curve
from sklearn.metrics import f1_score

from marginbook import (
    MathTagger,
    MathTopicClassifier,
    MultiViewPA,
    TwoViewPA,
    datasets,
    experiments,
)

N, HALF = 10_000, 2**18
TEST = slice(N, None)
each_text_model = pytest.mark.parametrize("kind", [MathTopicClassifier, MathTagger])


@pytest.fixture(scope="module")
def math():
    frame = datasets.load("math-problems").frame.sample(frac=1, random_state=1)
    texts = frame["text"].to_numpy()
    return texts, MathTagger().count(texts), frame["subject"].to_numpy()


@pytest.fixture(scope="module")
def features(math):
    _, counts, y = math
    return MathTopicClassifier(n_epochs=1).fit(counts[:N], y[:N]).features(counts), y


def first_answers(model, math):
    """The first answer for each test problem, whether it is right, and its stated probability."""
    _, counts, y = math
    said = model.top_k(counts[TEST], 1)[:, 0]
    return said, said == y[TEST], model.predict_proba(counts[TEST]).max(axis=1)


@pytest.mark.parametrize(("kind", "views"), [(TwoViewPA, HALF), (MultiViewPA, [HALF, HALF])])
def test_the_view_weight_runs_away_only_when_it_is_given_a_zeta(features, kind, views):
    X, y = features
    ours, papers = (
        kind(views, random_state=0, **z).fit(X[:N], y[:N]) for z in ({}, {"zeta": 1000})
    )
    assert ours.view_weights_[0] == 0.5 and papers.view_weights_[0] > 0.9
    assert ours.score(X[TEST], y[TEST]) > papers.score(X[TEST], y[TEST]) + 0.03


def arrival(y, way, n, topic):
    """The rows for `fit`, and those for `partial_fit`."""
    rows, is_other = np.arange(n), y[:n] != topic
    if way == "sorted":
        return rows[:0], y[:n].argsort(kind="stable")
    is_early = is_other & (rows < (n // 2 if way == "mixed" else n))
    return rows[is_early], rows[~is_early]


@each_text_model
@pytest.mark.parametrize(
    ("way", "n", "batch", "topic"),
    [
        ("mixed", N, N, "Geometry"),
        ("mixed", N, 200, "Number Theory"),
        ("alone", N, N, "Geometry"),
        ("alone", 3000, 1, "Counting & Probability"),
        ("sorted", N, N, "Precalculus"),
        ("sorted", N, 500, "Geometry"),
        ("sorted", 500, 10, "Precalculus"),
    ],
)
def test_a_late_topic_ends_within_two_points_of_a_refit(math, kind, way, n, batch, topic):
    _, counts, y = math
    (first, rest), model = arrival(y, way, n, topic), kind()
    if len(first):
        model.fit(counts[first], y[first])
    for rows in np.split(rest, range(batch, len(rest), batch)):
        model.partial_fit(counts[rows], y[rows])
    _, right, stated = first_answers(model, math)
    _, refit, _ = first_answers(kind().fit(counts[:n], y[:n]), math)
    assert right.mean() > refit.mean() - 0.02
    assert right[y[TEST] == topic].mean() > refit[y[TEST] == topic].mean() - 0.1
    assert stated.mean() == pytest.approx(right.mean(), abs=0.05)


@each_text_model
@pytest.mark.parametrize("way", ["mixed", "alone"])
def test_so_it_does_after_more_posts_than_the_memory_holds(math, kind, way):
    _, counts, y = math
    first, rest = arrival(y, way, N, "Geometry")
    model = kind(memory=4000).fit(counts[first], y[first]).partial_fit(counts[rest], y[rest])
    _, right, _ = first_answers(model, math)
    assert right.mean() > first_answers(kind().fit(counts[:N], y[:N]), math)[1].mean() - 0.02
    assert right[y[TEST] == "Geometry"].mean() > 0.7


@pytest.mark.parametrize("n", [100, 300])
def test_a_few_hundred_posts_are_enough(math, n):
    texts, counts, y = math
    folds = [(np.arange(k * n, (k + 1) * n), np.arange(N, len(y))) for k in range(5)]
    baseline = experiments.evaluate({"SVM": experiments.baseline_method()}, texts, y, folds)
    for kind in (MathTopicClassifier, MathTagger):
        models = [kind().fit(counts[rows], y[rows]) for rows, _ in folds]
        said, right, stated = zip(*(first_answers(model, math) for model in models), strict=True)
        f1 = np.mean([100 * f1_score(y[TEST], each, average="macro") for each in said])
        assert f1 > baseline["value"].mean() - 2
        assert np.mean(stated) == pytest.approx(np.mean(right), abs=0.05)
    assert np.mean([bool(tags) for model in models for tags in model.predict(counts[TEST])]) > 0.95


@each_text_model
@pytest.mark.parametrize("n", [1000, N])
@pytest.mark.parametrize("repeats", ["none", "twice", "passes"])
def test_probabilities_mean_what_they_say(math, kind, n, repeats):
    _, counts, y = math
    rows = np.arange(n).repeat(2 if repeats == "twice" else 1)
    model = kind().fit(counts[rows], y[rows])
    for _ in range(3 * (repeats == "passes")):
        model.partial_fit(counts[rows], y[rows])
    _, right, stated = first_answers(model, math)
    rates, means = calibration_curve(right, stated, n_bins=5, strategy="quantile")
    assert np.abs(rates - means).mean() < 0.05


@pytest.mark.parametrize("n", [500, N])
@pytest.mark.parametrize("way", ["one pass", "ten passes", "twice", "a stream, twice"])
def test_so_do_those_of_an_adapting_model(math, n, way):
    _, counts, y = math
    X = MathTopicClassifier(n_epochs=1).fit(counts[:n], y[:n]).features(counts)
    n_epochs, rows = 10 if way == "ten passes" else 1, np.tile(range(n), 1 + ("twice" in way))
    model = MultiViewPA([HALF, HALF], adapt=True, n_epochs=n_epochs, random_state=0)
    if "stream" in way:
        for part in np.split(rows, 10):
            model.partial_fit(X[part], y[part], np.unique(y))
    else:
        model.fit(X[rows], y[rows])
    chances = model.predict_proba(X[TEST])
    assert (model.classes_[chances.argmax(axis=1)] == model.predict(X[TEST])).all()
    assert chances.max(axis=1).mean() == pytest.approx(model.score(X[TEST], y[TEST]), abs=0.05)


def test_a_question_with_no_known_evidence_gets_no_tag(math):
    texts, counts, y = math
    words = ["".join(word) for word in np.random.default_rng(0).choice([*"bdjkqvwz"], (900, 9))]
    strangers = [*words[:300], *map(" ".join, np.reshape(words[300:], (100, 6))), "$☃$", "Привет"]
    tagger = MathTagger(threshold=0).fit(texts[:5000], y[:5000])
    assert (tagger.decision_function(strangers) != -1).any(axis=1).sum() > 50  # shared columns
    assert not any(tagger.predict(strangers)) and not any(tagger.compact().predict(strangers))
    assert tagger.predict(["hexagon", "$i$"])[0] == ["Geometry"] and all(tagger.predict(["$i$"]))
    topics = MathTopicClassifier().fit(texts[:5000], y[:5000])
    assert (topics.predict_proba(strangers) == 1 / 7).all()

    of_counts = MathTagger().fit(counts[:5000], y[:5000])  # it has only the columns to go by
    assert np.mean([*map(bool, of_counts.predict(strangers))]) < 0.03
    assert of_counts.predict_proba(texts[TEST]).any(axis=1).all()
