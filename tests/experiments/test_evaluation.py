"""Protocols and significance tests, against scikit-learn, SciPy and enumeration."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from marginbook import PassiveAggressive, TwoViewPA, experiments
from marginbook.experiments import Method, Task, View


def test_folds_test_each_row_once_a_repeat_and_keep_groups_together():
    y, groups = np.repeat([0, 1], 30), np.arange(60) // 2
    splits = experiments.folds(y, 5, 2, groups)
    assert np.bincount(np.concatenate([test for _, test in splits])).tolist() == [2] * 60
    for train, test in splits:
        assert not set(groups[train]) & set(groups[test])
        assert (np.diff(y[train]) < 0).any()  # no longer sorted by class


def test_f1():
    truth, said = np.random.default_rng(0).integers(2, size=(2, 50))
    assert experiments.f1(truth, said) == pytest.approx(100 * f1_score(truth, said))


@pytest.mark.parametrize("labels", [["no", "yes"], ["0", "1"], [2, 3]])
def test_f1_refuses_labels_without_a_1(labels):
    with pytest.raises(ValueError, match="use macro_f1"):
        experiments.f1(labels, labels)


def test_paired_interval_by_hand():
    # Gains 1, 2, 3 have variance 1, and three folds make the correction 1/2.
    half = stats.t.ppf(0.975, 2) * np.sqrt(1 / 3 + 1 / 2)
    interval = experiments.paired_interval([2, 4, 6], [1, 2, 3], n_splits=3)
    assert interval == pytest.approx((2, 2 - half, 2 + half))
    assert str(interval) == "+2.0 [-1.9, +5.9]"


@pytest.mark.parametrize("seed", range(5))
def test_wilcoxon(seed):
    rng = np.random.default_rng(seed)
    a, b = rng.normal(size=(2, 10))
    assert experiments.wilcoxon(a, b).pvalue == pytest.approx(
        stats.wilcoxon(a, b, method="exact").pvalue
    )

    tied = rng.integers(-2, 4, size=10)
    ranks = stats.rankdata(np.abs(tied[tied != 0]))
    sums = np.array(list(product([-1, 1], repeat=len(ranks)))) @ ranks
    expected = np.mean(np.abs(sums) >= abs(np.sign(tied[tied != 0]) @ ranks))
    assert experiments.wilcoxon(tied, np.zeros(10)).pvalue == pytest.approx(expected)


def test_scores_must_be_paired_and_finite():
    with pytest.raises(ValueError, match="one length"):
        experiments.wilcoxon([1, 2], [1])
    with pytest.raises(ValueError, match="NaN"):
        experiments.paired_interval([1, np.nan], [1, 2])


@pytest.mark.parametrize("min_df", [1, 2])
def test_a_token_view_learns_nothing_from_its_test_rows(min_df):
    texts = pd.Series(["red red fox", "red hen", "old hen", "red owl owl fox", "new owl"])
    task = Task("", np.zeros(5), {"words": experiments.token_view(texts, min_df)})
    (view,) = experiments.fold_views(task, np.arange(3), np.arange(3, 5))
    peer = TfidfVectorizer(sublinear_tf=True, min_df=min_df).fit(texts[:3])
    assert_allclose(view.X_test.toarray(), peer.transform(texts[3:]).toarray())


def noisy_task():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=150)
    X = rng.normal(size=(150, 6)) + np.outer(y, [1, 1, 1, 0, 0, 0])
    views = {"signal": View(X[:, :3], StandardScaler()), "noise": View(X[:, 3:], StandardScaler())}
    return X, Task("synthetic", y, views)


@pytest.mark.parametrize(
    ("labels", "scoring"),
    [
        ([0, 1, 0, 1], "f1"),
        ([2, 1, 2, 1], "f1"),
        ([2, 3, 2, 3], "f1_macro"),
        (["no", "yes", "no", "yes"], "f1_macro"),
        ([0, 1, 0, 2], "f1_macro"),
    ],
)
def test_compare_is_nested_grid_search_by_a_score_that_fits_the_labels(labels, scoring):
    (X, task), costs, model = noisy_task(), [0.001, 0.1, 10], PassiveAggressive(shuffle=False)
    task = task._replace(y=np.array(labels)[task.y + 2 * (X[:, 3] > 0)])
    results = experiments.compare(task, {"pa": Method(model, {"C": costs})})
    for (train, test), row in zip(experiments.folds(task.y), results.itertuples(), strict=True):
        inner = experiments.folds(task.y[train], 3)
        search = GridSearchCV(
            make_pipeline(StandardScaler(), model),
            {"passiveaggressive__C": costs},
            scoring=scoring,
            cv=inner,
        )
        search.fit(X[train], task.y[train])
        assert search.best_params_ == {"passiveaggressive__C": row.C}
        assert row.score == pytest.approx(100 * search.score(X[test], task.y[test]))


def test_tuning_on_text_labels_finds_the_better_point():
    X, task = noisy_task()
    y = np.array(["no", "yes"])[task.y]
    inner = [experiments.Split(X[:100], y[:100], X[100:], y[100:])]
    model = experiments.tune(KNeighborsClassifier(), {"n_neighbors": [100, 15]}, inner)
    assert model.n_neighbors == 15


def test_a_view_can_be_withheld_at_test_time():
    methods = {v: Method(TwoViewPA(C=0.1, shuffle=False), {}, test_views=[v]) for v in (0, 1)}
    means = experiments.compare(noisy_task()[1], methods).groupby("method")["score"].mean()
    assert means[0] > 72 and means[1] < 60


def test_style_features_by_hand():
    expected = [np.log(8), 4, 2 / 8, 1 / 8, 2 / 8]
    assert experiments.style_features("I paid 90 dollars. Not my best night!") == pytest.approx(
        expected
    )
