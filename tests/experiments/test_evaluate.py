"""`evaluate` on tables, views and strings, against scikit-learn; and pairing its scores."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.io import savemat
from sklearn.dummy import DummyClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import accuracy_score
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from marginbook import MathTagger, MathTopicClassifier, TwoViewPA, datasets, experiments, mdc
from marginbook.experiments import (
    Method,
    baseline_method,
    baseline_views,
    beside_published,
    by_fold,
    evaluate,
    folds,
    leaderboard,
    mdc_benchmark,
    stored,
    two_view_benchmark,
)

JURA, KNN, RIGHT = datasets.load("jura"), KNeighborsClassifier(), {"right": accuracy_score}
X, ROCK = JURA.X, JURA.Y["Rock"].to_numpy()
VIEWS, STRIPS = [X.iloc[:, :2], X.iloc[:, 2:]], pd.qcut(X["Xloc"], 4, labels=False).to_numpy()
SPLITS = list(KFold(3, shuffle=True, random_state=1).split(X))


@pytest.fixture(scope="module")
def problems():
    return datasets.load("math-problems").frame.sample(150, random_state=0)


@pytest.mark.parametrize(
    "cv",
    [
        KFold(3, shuffle=True, random_state=1),
        SPLITS,
        iter(SPLITS),
        lambda y: SPLITS,
        [(list(train), np.isin(range(359), test)) for train, test in SPLITS],
    ],
    ids=["splitter", "list", "iterator", "function", "lists and masks"],
)
def test_a_table_of_numbers_gets_scikit_learns_scores_on_your_own_folds(cv):
    scores = evaluate({"kNN": KNN}, X, ROCK, cv, RIGHT)
    assert_allclose(scores["value"], cross_val_score(KNN, X, ROCK, cv=SPLITS))


def test_a_table_with_words_is_encoded_inside_each_fold():
    table = X.assign(use=JURA.Y["Landuse"].map("use {}".format))
    expected = cross_val_score(make_pipeline(mdc.table_encoder(), KNN), table, ROCK, cv=SPLITS)
    assert_allclose(evaluate({"kNN": KNN}, table, ROCK, SPLITS, RIGHT)["value"], expected)


def test_tuning_on_views_is_a_nested_search_that_keeps_groups_together():
    grid, model = {"C": [1e-4, 1e-2], "gamma": [0, 1]}, TwoViewPA(random_state=0)
    options = {"groups": STRIPS, "keep": lambda fit: {"C": fit.model.C}}
    cv = GroupKFold(4)
    scores = evaluate(
        {"m": Method(model, grid)}, VIEWS, ROCK, cv, RIGHT, inner_cv=GroupKFold(2), **options
    )
    for (train, test), row in zip(cv.split(X, ROCK, STRIPS), scores.itertuples(), strict=True):
        search = GridSearchCV(TwoViewPA(2, random_state=0), grid, cv=GroupKFold(2))
        search.fit(X.iloc[train], ROCK[train], groups=STRIPS[train])
        assert (row.C, row.value) == (
            search.best_params_["C"],
            search.score(X.iloc[test], ROCK[test]),
        )


def test_raw_strings_take_one_call(problems):
    texts, y = problems["text"], problems["subject"]
    plain = {
        "ours": MathTopicClassifier(n_features=2**12),
        "own": make_pipeline(TfidfVectorizer(), KNN),
    }
    wide = by_fold(evaluate(plain | {"baseline": baseline_method()}, texts, y, cv=2))
    for name, model in plain.items():
        expected = cross_val_score(model, texts, y, cv=folds(y, 2), scoring="f1_macro")
        assert_allclose(wide[name], 100 * expected)
    on_views = evaluate({"b": baseline_method()}, baseline_views(texts), y, cv=2)
    assert wide["baseline"].tolist() == on_views["value"].tolist()
    assert evaluate({"b": baseline_method()}, problems[["text"]], y, cv=2).equals(on_views)
    assert by_fold(two_view_benchmark(plain, (texts, y), cv=2)).equals(wide[[*plain]])


def test_a_grid_may_change_what_a_text_model_counts():
    texts, y = 9 * ["So $a < b$.", "So $a + b$."], 9 * [0, 1]
    tuned = Method(
        MathTopicClassifier(kinds=["single"], n_features=64), {"kinds": [["single"], ["operator"]]}
    )
    assert set(evaluate({"m": tuned}, texts, y, cv=3)["value"]) == {100}


def test_tags_are_scored_by_micro_f1(problems):
    texts, model = problems["text"], MathTagger(n_features=2**12)
    tags = [[row.subject, f"level {row.level}"] for row in problems.itertuples()]
    scores = evaluate({"m": model}, texts, tags, cv=KFold(2))
    assert set(scores["metric"]) == {"micro_f1"}
    assert_allclose(scores["value"], 100 * cross_val_score(model, texts, tags, cv=KFold(2)))
    assert evaluate({"m": model}, texts, tags)["value"].count() == 5


def test_an_estimator_that_changes_its_rows_harms_no_other():
    class Vandal(DummyClassifier):
        def fit(self, X, y):
            super().fit(X, y)
            X[:], y[:] = 0, 1
            return self

    methods = {"vandal": Method(Vandal(), {"random_state": [0, 1]})}
    tuned = {"kNN": Method(KNN, {"n_neighbors": [100, 1]})}
    together, alone = (by_fold(evaluate(m, X, ROCK, SPLITS)) for m in (methods | tuned, tuned))
    assert together["kNN"].equals(alone["kNN"])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"cv": 1}, "number of folds"),
        ({"cv": "five"}, "cv must be"),
        ({"cv": []}, "no folds"),
        ({"cv": SPLITS[0]}, "fold 0 must be a pair"),
        ({"cv": [(train + 1, test + 1) for train, test in SPLITS]}, "row 359.*0 to 358"),
        ({"cv": [([0, 1], [1, 2])]}, "row 1 among both"),
        ({"groups": [1, 2]}, "groups has the shape"),
        ({"metrics": ["accuracy"]}, "dict of names and functions"),
        ({"X": None}, "X must be a table"),
        ({"X": ["a text", None] * 9}, "document 1 is missing"),
        ({"X": VIEWS, "encoder": mdc.table_encoder()}, "an encoder serves a table"),
        ({"y": ROCK[:9]}, "359 rows and y 9"),
        ({"methods": {"b": baseline_method()}}, "chooses views"),
    ],
)
def test_a_mistake_gets_one_short_line(options, cause):
    with pytest.raises(ValueError, match=cause) as caught:
        evaluate(**{"methods": {"kNN": KNN}, "X": X, "y": ROCK} | options)
    assert len(str(caught.value)) < 150


def test_scores_from_different_folds_are_never_paired():
    mine = {"Mine": DummyClassifier()}
    shuffled = mdc_benchmark(mine, {"jura": (X, JURA.Y)})
    for pair in (by_fold, leaderboard):
        with pytest.raises(ValueError, match="'Mine' were scored on different folds of '[jJ]ura'"):
            pair(pd.concat([stored("mdc"), shuffled]), "hamming_score")
    with pytest.raises(ValueError, match="different folds of 'Jura'"):
        beside_published(shuffled, "hamming_score")


def test_the_same_folds_are_known_whatever_the_features_and_the_classes_are_called():
    theirs = [(train[::-1], test[::-1]) for train, test in experiments.mdc_folds(JURA)]
    renamed = JURA.Y.map("class {}".format)
    scores = mdc_benchmark({"Mine": DummyClassifier()}, {"jura": (VIEWS[0], renamed)}, cv=theirs)
    wide = by_fold(pd.concat([stored("mdc"), scores]), "hamming_score").loc["jura"]
    assert_allclose(wide["Mine"], wide["Majority"])
    assert beside_published(scores, "hamming_score").notna().all(axis=None)
    other_rows = mdc_benchmark({"Mine": DummyClassifier()}, {"jura": (X, JURA.Y[::-1])}, cv=theirs)
    assert set(other_rows["fold_id"]).isdisjoint(scores["fold_id"])


def test_the_benchmarks_use_the_folds_in_a_mat_file(tmp_path):
    listed = np.array([[{"train": a + 1, "test": b + 1}] for a, b in SPLITS], object)
    savemat(
        tmp_path / "mdc.mat",
        {"data": X.to_numpy(), "target": JURA.Y.to_numpy(), "idx_folds": listed},
    )
    savemat(
        tmp_path / "views.mat",
        {"X1": VIEWS[0].to_numpy(), "X2": VIEWS[1].to_numpy(), "y": ROCK, "idx_folds": listed},
    )
    table, views = (datasets.read_mat(tmp_path / f"{name}.mat") for name in ("mdc", "views"))
    expected = mdc_benchmark({"kNN": KNN}, (X, JURA.Y), cv=SPLITS)
    assert mdc_benchmark({"kNN": KNN}, table).equals(expected)
    assert mdc_benchmark({"kNN": KNN}, (X, JURA.Y), n_splits=table.folds).equals(expected)
    assert mdc_benchmark({"kNN": KNN}, table, n_splits=4)["fold"].max() == 3
    with pytest.raises(ValueError, match="^n_repeats must be a whole number(?s:.){,120}$"):
        two_view_benchmark({"kNN": KNN}, views, n_repeats=SPLITS)
    found = two_view_benchmark({"kNN": KNN}, views, metrics=RIGHT)
    assert_allclose(found["value"], cross_val_score(KNN, X, ROCK, cv=SPLITS))
