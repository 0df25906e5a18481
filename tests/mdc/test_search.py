"""M3MDCCV, against a plain search over M3MDC, libsvm and cvxpy."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_validate
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from marginbook import M3MDC, M3MDCCV, programs
from marginbook.mdc import SCORERS, one_vs_one_tasks, path, search
from marginbook.mdc.feature_map import scale_gamma
from marginbook.mdc.labels import encode_labels
from marginbook.mdc.pairs import Pairs
from marginbook.mdc.penalties import Nuclear

RNG = np.random.default_rng(0)
X = RNG.random((90, 3))
NOISY = X + 0.1 * RNG.normal(size=X.shape)
Y = np.c_[np.digitize(NOISY[:, 0], [0.3, 0.7]), abs(NOISY[:, 1] - 0.5) < 0.25]
K = np.exp(-2 * cdist(X, X, "cityblock"))
FOLDS = [*KFold(3, shuffle=True, random_state=0).split(X)]


@pytest.fixture
def exact(monkeypatch):
    monkeypatch.setattr(path, "GAP", 1e-5)
    monkeypatch.setattr(path, "MAX_ROUNDS", 1000)


@parametrize_with_checks([M3MDCCV(widths=[1], costs=[1, 5]), M3MDC(kernel="laplacian")])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_the_laplacian_kernel_reaches_cvxpys_optimum():
    model = M3MDC(0.1, 0.05, kernel="laplacian", gamma=2, tol=1e-7, scale=False).fit(X[:20], Y[:20])
    tasks = one_vs_one_tasks(np.linalg.cholesky(K[:20, :20]), Y[:20])
    assert model.objective_ == pytest.approx(programs.m3mdc(tasks, 0.1, 0.05).objective, rel=1e-6)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array, sparse.csr_matrix])
def test_the_laplacian_scale_by_hand(form):
    rows = form([[0.0, 4], [0, 0], [3, 2]])  # the mean is (1, 2); the distances are 3, 3 and 2
    assert scale_gamma(rows, "laplacian") == pytest.approx(3 / 8)
    assert scale_gamma(rows, "laplacian", np.array([1.0, 1, 0])) == pytest.approx(1 / 2)


def test_both_paths_give_cvxpys_margins(exact):
    weights = np.random.default_rng(0).uniform(0.2, 3, (20, 2))  # or an intercept is not unique
    root, lambdas = np.linalg.cholesky(K[:25, :25]), [(1, 0.3), (0.1, 0.05), (0.02, 0.02)]
    pairs, penalties = Pairs(*encode_labels(Y[:20], 20), weights), [Nuclear(*p) for p in lambdas]
    costs = [pairs.costs[part] for part in pairs.slices]
    by_kernel = path.on_kernel(K[:20, :20].copy(), K[20:25, :20], pairs, penalties)
    by_features = path.on_features(root[:20], root[20:25], pairs, penalties)
    for both, ours, again in zip(lambdas, by_kernel, by_features, strict=True):
        best = programs.m3mdc(one_vs_one_tasks(root[:20], Y[:20]), *both, weights=costs)
        assert_allclose([ours, again], [root[20:25] @ best.W + best.b] * 2, atol=5e-3)


def test_without_coupling_the_margins_are_libsvms(exact):
    pairs = Pairs(*encode_labels(Y[:60, 1], 60))
    (ours,) = path.on_kernel(K[:60, :60].copy(), K[60:, :60], pairs, [Nuclear(1 / 5, 0)])
    peer = SVC(C=5, kernel="precomputed", tol=1e-8).fit(K[:60, :60], Y[:60, 1])
    assert_allclose(-ours[:, 0], peer.decision_function(K[60:, :60]), atol=1e-4)


@pytest.mark.parametrize(
    ("scoring", "kernel"), [("hamming_score", "laplacian"), ("exact_match", "rbf")]
)
def test_it_is_a_grid_search_over_m3mdc(exact, scoring, kernel):
    ours = M3MDCCV(
        ["linear", kernel], [0.3, 2], [9, 1], scoring=scoring, tol=1e-7, scale=False
    ).fit(X, Y)
    centred = X - X.mean(axis=0)
    scale = len(X) / np.sum(centred**2 if kernel == "rbf" else abs(centred))
    grid = [
        {"kernel": [name], "gamma": [scale / width], "lambda1": [0.5 / c], "lambda2": [0.125 / c]}
        for name, width in [("linear", 1), (kernel, 2), (kernel, 0.3)]
        for c in (1, 9)
    ]
    peer = GridSearchCV(M3MDC(tol=1e-7, scale=False), grid, scoring=SCORERS[scoring], cv=FOLDS).fit(
        X, Y
    )
    for column in ("mean_test_score", "split2_test_score"):
        assert_allclose(ours.cv_results_[column], peer.cv_results_[column])
    assert ours.best_params_ == ours.cv_results_.iloc[peer.best_index_, :3].to_dict()
    assert ours.best_score_ == pytest.approx(peer.best_score_)
    assert_allclose(ours.margins(X), peer.best_estimator_.margins(X), atol=1e-6)


def test_an_approximate_kernel_scores_about_as_the_exact_one():
    whole, part = (M3MDCCV(n_components=size).fit(X, Y) for size in (90, 85))
    assert len(part.best_estimator_.feature_map_.root) == 85
    assert_allclose(*(m.cv_results_["mean_test_score"] for m in (whole, part)), atol=0.03)


def test_a_fold_past_the_limit_trains_on_a_sample_with_every_class(monkeypatch):
    seen, on_kernel = [], path.on_kernel

    def noting(K, K_test, pairs, *rest, **options):
        seen.append((*K_test.shape, pairs.m))
        return on_kernel(K, K_test, pairs, *rest, **options)

    monkeypatch.setattr(path, "on_kernel", noting)
    scarce = np.full(90, np.nan)
    scarce[[*FOLDS[1][1][:4], *FOLDS[2][1][:4]]] = range(8)  # eight labels, and eight classes
    model = M3MDCCV(["laplacian"], [1], cv=FOLDS[:1], max_train_size=30).fit(X, np.c_[Y, scarce])
    [(n_test, n_train, m)] = seen
    assert (n_test, m) == (30, 3 + 1 + 28) and 30 <= n_train <= 38
    assert "runoff_score" not in model.cv_results_
    assert len(model.best_estimator_.multipliers_[3]) == 90


def test_the_runoff_scores_the_two_leaders_on_the_whole_fold(exact):
    options = {"widths": [2, 0.5], "costs": [1, 9], "tol": 1e-7, "scale": False}
    model = M3MDCCV(cv=FOLDS, max_train_size=25, **options).fit(X, Y)
    results, (train, test) = model.cv_results_.fillna({"width": 0}), FOLDS[0]
    runoff = results.dropna()
    assert len(runoff) == 4 and runoff["width"].nunique() == 2
    leaders = results.groupby("width")["mean_test_score"].max()
    assert leaders[runoff["width"]].min() >= leaders.drop(runoff["width"]).max()
    for row in runoff.itertuples():
        gamma = scale_gamma(X, "laplacian") / (row.width or 1)
        peer = M3MDC(0.5 / row.cost, 0.125 / row.cost, row.kernel, tol=1e-7, scale=False)
        peer.set_params(gamma=gamma).fit(X[train], Y[train])
        assert row.runoff_score == pytest.approx(peer.score(X[test], Y[test]))
    best = model.cv_results_.loc[results["runoff_score"].round(12).idxmax()]
    assert (model.best_params_, model.best_score_) == (best[:3].to_dict(), best["runoff_score"])


def test_a_linear_search_keeps_all_its_rows():
    limited, free = (M3MDCCV(["linear"], max_train_size=n).fit(X, Y) for n in (10, None))
    pd.testing.assert_frame_equal(limited.cv_results_, free.cv_results_)


@pytest.mark.parametrize("options", [{}, {"max_train_size": 25}, {"n_components": 40}])
def test_threads_change_no_result(options):
    one, two = (M3MDCCV(n_jobs=n, **options).fit(X, Y) for n in (None, 2))
    pd.testing.assert_frame_equal(one.cv_results_, two.cv_results_, check_exact=True)
    assert (one.margins(X) == two.margins(X)).all()


@pytest.mark.parametrize(
    ("verbose", "patience", "in_a_loop", "disable", "is_shown"),
    [
        ("auto", 1e-9, False, "", True),
        ("auto", 1e9, False, "", False),
        ("auto", 1e-9, True, "", False),
        ("auto", 1e-9, False, "1", False),
        (False, 1e-9, False, "", False),
        (True, 1e9, True, "", True),
    ],
)
def test_when_progress_shows(verbose, patience, in_a_loop, disable, is_shown, monkeypatch, capsys):
    model = M3MDCCV(widths=[1], costs=[1], verbose=verbose)
    monkeypatch.setattr(search, "PATIENCE", patience)
    monkeypatch.setenv("TQDM_DISABLE", disable)
    if in_a_loop:
        cross_validate(model, X, Y, cv=FOLDS[:1])
    else:
        model.fit(X, Y)
    shown = capsys.readouterr().err
    assert ("M3MDCCV" in shown) == ("6/7" in shown) == ("final fit" in shown) == is_shown


def test_a_tie_goes_to_the_simplest_setting():
    model = M3MDCCV(["rbf", "linear"], [1, 3], [5, 2]).fit(X, np.zeros(90))
    assert model.best_params_ == {"kernel": "rbf", "width": 3, "cost": 2}


def test_weights_repeat_rows_and_missing_labels_are_left_out(exact):
    times, gaps = RNG.integers(0, 3, 90), np.where(RNG.random(Y.shape) < 0.1, np.nan, Y)
    rows, options = np.arange(90).repeat(times), {"costs": [1, 5], "class_weight": "balanced"}
    folds = [[np.flatnonzero(np.isin(rows, part)) for part in fold] for fold in FOLDS]
    weighted = M3MDCCV(cv=FOLDS, **options).fit(X, gaps, times)
    repeated = M3MDCCV(cv=folds, **options).fit(X[rows], gaps[rows])
    pd.testing.assert_frame_equal(weighted.cv_results_, repeated.cv_results_)


def test_frames_sparse_rows_and_a_class_that_one_fold_lacks():
    labels = pd.DataFrame({"size": np.array(["S", "M", "L"])[Y[:, 0]], "wet": Y[:, 1] == 1})
    labels.loc[5, "size"], rows = "XL", pd.DataFrame(X, columns=list("abc"))
    model = pickle.loads(pickle.dumps(M3MDCCV().fit(rows, labels)))
    assert model.classes_[0].tolist() == ["L", "M", "S", "XL"]
    assert model.score(rows, labels[["wet", "size"]]) == model.score(rows, labels) > 0.8
    thin = M3MDCCV().fit(sparse.csr_array(X), labels)
    assert (thin.predict(sparse.csr_array(X)) == model.predict(rows)).all()


def test_rounding_does_not_move_the_scores():
    nudged = X * (1 + 1e-14 * np.random.default_rng(1).normal(size=X.shape))
    first, second = (M3MDCCV().fit(np.r_[rows, X[:30]], np.r_[Y, Y[:30]]) for rows in (X, nudged))
    pd.testing.assert_frame_equal(first.cv_results_, second.cv_results_)


def test_it_says_when_an_inner_fit_runs_out_of_rounds(monkeypatch):
    monkeypatch.setattr(path, "MAX_ROUNDS", 1)
    with pytest.warns(ConvergenceWarning, match="left an inner fold"):
        M3MDCCV(["laplacian"]).fit(X, Y)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"kernels": "linear"}, "kernels must be a list"),
        ({"kernels": ["poly"]}, "each kernel"),
        ({"costs": []}, "costs must be a list"),
        ({"widths": [1, -1]}, "each width and cost"),
        ({"coupling": 1}, "coupling"),
        ({"scoring": "accuracy"}, "scoring must be one of"),
        ({"tol": -1}, "tol"),
        ({"max_train_size": 0}, "max_train_size"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"verbose": "yes"}, "verbose"),
        ({"cv": 1}, "n_splits"),
        ({"cv": 91}, "n_splits=91"),
        ({"cv": []}, "no folds"),
        ({"cv": GroupKFold()}, "groups"),
        ({"cv": [(np.arange(90), np.arange(0))]}, "inner fold 0 has no row"),
        ({"class_weight": {0: 2}}, "class_weight"),
    ],
)
def test_a_mistake_is_named_and_leaves_the_model_as_it_was(options, cause):
    model = M3MDCCV(["linear"], costs=[1]).fit(X, Y)
    before = model.margins(X)
    with pytest.raises(ValueError, match=cause):
        model.set_params(**options).fit(X[:, :2], Y)
    assert (model.margins(X) == before).all()


def test_too_large_a_kernel_is_refused_at_once():
    with pytest.raises(ValueError, match="Lower n_components"):
        M3MDCCV(n_components=20_000).fit(np.zeros((20_000, 1)), np.arange(20_000) % 2)
