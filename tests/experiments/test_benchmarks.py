"""The two benchmarks, against scikit-learn's own cross-validation."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from scipy.io import savemat
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import FitFailedWarning
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import accuracy_score
from sklearn.model_selection import GridSearchCV, cross_val_score, cross_validate
from sklearn.multioutput import MultiOutputClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.utils import Bunch

from marginbook import M3MDC, PassiveAggressive, TwoViewPA, datasets, experiments, mdc
from marginbook.experiments import Method, by_fold, folds, mdc_benchmark, two_view_benchmark

JURA, KNN = datasets.load("jura"), KNeighborsClassifier()
HAMMING = mdc.SCORERS["hamming_score"]


def hamming(scores):
    return by_fold(scores, "hamming_score").to_numpy().ravel()


def test_mdc_scores_are_scikit_learns():
    forest = RandomForestClassifier(5, random_state=0)
    scores = mdc_benchmark({"Forest": forest}, ["jura", "flare1"])
    assert list(scores) == ["data", "method", "fold", "metric", "value", "fold_id"]
    assert len(scores) == 60
    assert not hasattr(forest, "classes_")
    for name in ("jura", "flare1"):
        data, model = datasets.load(name), make_pipeline(mdc.table_encoder(), forest)
        peer = cross_validate(
            model, data.X, data.Y, cv=experiments.mdc_folds(data), scoring=mdc.SCORERS
        )
        for metric in mdc.SCORERS:
            assert_allclose(by_fold(scores, metric).loc[name, "Forest"], peer[f"test_{metric}"])


def test_a_tuned_method_is_a_nested_search_with_the_encoder_inside():
    counts, X, Y = [1, 5, 40], JURA.X, JURA.Y.to_numpy()
    scores = mdc_benchmark({"kNN": Method(KNN, {"n_neighbors": counts})}, "jura", n_splits=3)
    model, grid = (
        make_pipeline(mdc.table_encoder(), KNN),
        {"kneighborsclassifier__n_neighbors": counts},
    )
    for (train, test), ours in zip(folds(Y, 3), hamming(scores), strict=True):
        search = GridSearchCV(model, grid, scoring=HAMMING, cv=folds(Y[train], 3))
        assert ours == pytest.approx(
            search.fit(X.iloc[train], Y[train]).score(X.iloc[test], Y[test])
        )


@pytest.mark.parametrize(
    "model", [SVC(), GaussianNB(), RidgeClassifier(), GridSearchCV(SVC(), {"C": [1, 9]}, cv=2)]
)
@pytest.mark.filterwarnings("ignore:The least populated class")
def test_a_classifier_of_one_target_gets_one_at_a_time(model):
    methods = {"plain": model, "wrapped": MultiOutputClassifier(model)}
    wide = by_fold(mdc_benchmark(methods, "jura", n_splits=3), "hamming_score")
    assert wide["plain"].tolist() == wide["wrapped"].tolist()


def test_while_tuning_holds_in_the_inner_folds_alone():
    seen = []

    class Noting(DummyClassifier):
        def fit(self, X, y):
            seen.append((len(X) > 150, self.random_state))
            return super().fit(X, y)

    method = Method(Noting(random_state=1), {"strategy": ["prior", "uniform"]})
    mdc_benchmark({"a": method}, "jura", n_splits=2, while_tuning={"random_state": 2, "tol": 1})
    assert set(seen) == {(True, 1), (False, 2)}


def test_the_users_data_may_come_in_any_usual_form():
    X, Y = JURA.X, JURA.Y
    expected = hamming(mdc_benchmark({"kNN": KNN}, "jura", n_splits=3))
    mixed = Y.assign(Rock="rock " + Y["Rock"].astype(str))
    for data in [
        (X, Y),
        [(X.to_numpy(), Y.to_numpy())],
        {"soil": (X.to_numpy().tolist(), mixed)},
        Bunch(X=X.set_axis(X.index[::-1]), Y=Y.astype("category")),
    ]:
        assert_allclose(hamming(mdc_benchmark({"kNN": KNN}, data, n_splits=3)), expected)
    others = {"sparse": (sp.coo_array(X.to_numpy()), Y), "one target": (X, Y["Rock"]), "j": "jura"}
    scores = mdc_benchmark({"kNN": KNN, "M3MDC": M3MDC()}, others, n_splits=3)
    assert list(scores["data"].unique()) == list(others) and scores["value"].notna().all()


def test_a_pipeline_may_read_the_raw_rows():
    texts, Y = 10 * ["red fox", "old hen"], 10 * [["red", 1], ["old", 2]]
    model, metrics = make_pipeline(TfidfVectorizer(), KNN), {"all": mdc.exact_match}
    scores = mdc_benchmark({"m": model}, (texts, Y), encoder="passthrough", metrics=metrics)
    assert set(zip(scores["metric"], scores["value"], strict=True)) == {("all", 1)}


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_a_failure_is_named_and_costs_only_its_own_scores(n_jobs):
    class Fragile(DummyClassifier):
        def predict(self, X):
            if len(X) == 35:  # as Jura's last fold has
                raise ValueError("too few rows")
            return super().predict(X)

    methods = {"Mine": Fragile(), "Majority": DummyClassifier()}
    with pytest.warns(FitFailedWarning, match="'Mine' failed on 'jura', fold 9: .*too few rows"):
        wide = by_fold(mdc_benchmark(methods, ["jura", "edm"], n_jobs=n_jobs), "exact_match")
    assert wide.index[wide.isna().any(axis=1)].tolist() == [("jura", 9)]
    assert wide["Mine"].dropna().equals(wide["Majority"].drop(("jura", 9)))


@pytest.mark.parametrize(
    ("methods", "data", "cause"),
    [
        ([KNN], "jura", "dict of names and estimators"),
        ({"a": KNeighborsClassifier}, "jura", "method 'a'.*instance"),
        ({"a": (KNN, {"p": [1]})}, "jura", r"Method\(estimator, grid\)"),
        ({"a": Method(KNN, {"k": [1]})}, "jura", "method 'a'.*parameter 'k'"),
        ({"a": Method(KNN, {"p": 1})}, "jura", "method 'a'.*list"),
        ({"a": Method(KNN, views=[0])}, "jura", "chooses views"),
        ({"a": KNeighborsClassifier(-1)}, "jura", "every fit failed. 'a' failed on 'jura'"),
        ({"a": KNN}, "Jurassic", "no data set is called"),
        ({"a": KNN}, [], "data is empty"),
        ({"a": KNN}, JURA.X, "one table"),
        ({"a": KNN}, ["jura", "jura"], "one name"),
        ({"a": KNN}, Bunch(X=JURA.X), "fields X and Y"),
        ({"a": KNN}, {"soil": (JURA.X, JURA.Y[:9])}, "'soil'.*359 rows and y 9"),
        ({"a": KNN}, {"soil": (JURA.X, JURA.Y.where(JURA.Y > 1))}, "'soil'.*no label in row"),
        ({"a": KNN}, {"soil": (JURA.X.assign(Cd=np.inf), JURA.Y)}, "'soil'.*'Cd' holds 'inf'"),
    ],
)
def test_a_mistake_is_named(methods, data, cause):
    with pytest.raises(ValueError, match=cause):
        mdc_benchmark(methods, data)


def test_only_the_default_data_goes_on_without_an_absent_set(tmp_path, monkeypatch):
    monkeypatch.setenv("MARGINBOOK_DATA", str(tmp_path))
    monkeypatch.setenv("MARGINBOOK_OFFLINE", "1")
    monkeypatch.delenv("MARGINBOOK_REQUIRE_DATA", raising=False)
    with pytest.warns(UserWarning, match="(song|enb|oes10|belae) is absent"):
        scores = mdc_benchmark({"Majority": DummyClassifier()}, n_splits=2)
    assert set(experiments.MDC_DATA) - set(scores["data"]) == {"song", "enb", "oes10", "belae"}
    with pytest.raises(datasets.DataUnavailable, match="song"):
        mdc_benchmark({"Majority": DummyClassifier()}, ["jura", "song"])
    with pytest.warns(UserWarning), pytest.raises(datasets.DataUnavailable, match="none of"):
        two_view_benchmark({"Majority": DummyClassifier()})


def test_progress_is_shown_unless_it_is_turned_off():
    program = """
import sys
from sklearn.dummy import DummyClassifier
from marginbook import experiments
for progress in (False, True):
    print(progress, file=sys.stderr)
    experiments.mdc_benchmark({"a": DummyClassifier()}, "edm", progress=progress)
"""
    variables = {name: value for name, value in os.environ.items() if name != "TQDM_DISABLE"}
    run = subprocess.run([sys.executable, "-c", program], env=variables, capture_output=True)
    silent, shown = run.stderr.split(b"True")
    assert silent.split() == [b"False"] and b"/10" in shown


def test_a_readers_run_joins_the_stored_scores():
    for name, run, method, data in [
        ("mdc", mdc_benchmark, {"BR": mdc.BinaryRelevance()}, "jura"),
        ("two_view", two_view_benchmark, {"view 1": FIRST_VIEW}, "farm-ads"),
    ]:
        fresh, stored = run(method, [data]), experiments.stored(name)
        stored = stored[(stored["data"] == data) & stored["method"].isin(method)]
        pd.testing.assert_frame_equal(fresh, stored.reset_index(drop=True), rtol=1e-3)


FIRST_VIEW = Method(PassiveAggressive(shuffle=False), {"C": np.logspace(-2, 1.5, 15)}, views=[0])
RANDOM = np.random.default_rng(0)
LABELS = RANDOM.integers(3, size=90)
ROWS = RANDOM.normal(size=(90, 7)) + LABELS[:, None] * [1, 0, 0, 1, 0, 0, 0]
VIEWS = [ROWS[:, :2], ROWS[:, 2:]]


@pytest.mark.parametrize(
    ("y", "metric", "scoring"),
    [
        (LABELS > 0, "f1", "f1"),
        (np.where(LABELS > 0, 1, -1), "f1", "f1"),
        (np.where(LABELS > 0, "spam", "ham"), "macro_f1", "f1_macro"),
        (LABELS, "macro_f1", "f1_macro"),
    ],
)
@pytest.mark.parametrize("model", [GaussianNB(), RandomForestClassifier(3, random_state=0)])
def test_two_view_scores_are_scikit_learns(model, y, metric, scoring):
    scores = two_view_benchmark({"m": model}, (VIEWS, y), n_repeats=1)
    assert set(scores["metric"]) == {metric}
    assert_allclose(
        scores["value"], 100 * cross_val_score(model, ROWS, y, cv=folds(y), scoring=scoring)
    )


def test_a_two_view_learner_is_told_where_its_views_meet_even_inside_a_search():
    model = TwoViewPA(gamma=1, shuffle=False)
    methods = {"plain": model, "nested": GridSearchCV(make_pipeline(model), {}, cv=2)}
    scores = two_view_benchmark(methods, (VIEWS, LABELS), metrics={"right": accuracy_score})
    told = TwoViewPA(2, gamma=1, shuffle=False)
    expected = cross_val_score(told, ROWS, LABELS, cv=folds(LABELS, 5, 3))
    assert_allclose(by_fold(scores), np.c_[expected, expected])


def test_views_may_come_in_any_usual_form(tmp_path):
    savemat(tmp_path / "own.mat", {"X1": VIEWS[0], "X2": VIEWS[1], "y": LABELS})
    data = {
        "arrays": (VIEWS, LABELS),
        "others": ([pd.DataFrame(VIEWS[0]), sp.coo_array(VIEWS[1])], list(LABELS)),
        "file": datasets.read_mat(tmp_path / "own.mat"),
        "task": experiments.Task("", LABELS, dict(enumerate(map(experiments.View, VIEWS)))),
    }
    scores = two_view_benchmark({"m": TwoViewPA(shuffle=False)}, data, n_repeats=1)
    values = scores["value"].to_numpy().reshape(len(data), -1)
    assert_allclose(values, np.tile(values[0], (len(data), 1)))


@pytest.mark.parametrize(
    ("method", "data", "cause"),
    [
        (KNN, "jura", "'jura'.*view_sizes"),
        (KNN, (ROWS, LABELS), r"pair \(\[X1, X2\], y\)"),
        (KNN, ([ROWS, ROWS[:5]], LABELS), "'view 2' has 5 rows"),
        (KNN, Bunch(X=ROWS, y=LABELS, view_sizes=[2, 2]), "the views have 4 columns"),
        (KNN, (VIEWS, ROWS[:, 0]), "continuous"),
        (KNN, (VIEWS, ["a"] * 89 + [np.nan]), "no label in row 89"),
        (Method(KNN, views=[2]), (VIEWS, LABELS), "among views 0 to 1"),
    ],
)
def test_a_mistake_in_the_views_is_named(method, data, cause):
    with pytest.raises(ValueError, match=cause):
        two_view_benchmark({"m": method}, data)
