"""M3MDC's solvers against cvxpy, libsvm and a certificate recomputed from its definition."""

from functools import partial

import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import polynomial_kernel, rbf_kernel
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from marginbook import datasets, mdc, programs
from marginbook.mdc import one_vs_one_tasks, pairs, table_encoder
from marginbook.mdc.solvers import auto

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")

M3MDC = partial(mdc.M3MDC, scale=False)  # the referees solve the problem as it is given


def real(name):
    data = datasets.load(name)
    return table_encoder().fit_transform(data.X), data.Y


def synthetic(n=60, d=4, density=1.0):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, d)) * (rng.random((n, d)) < density)
    scores = X @ rng.normal(size=(d, 5)) + rng.normal(size=(n, 5))
    return X, np.column_stack([scores[:, :3].argmax(axis=1), scores[:, 3:].argmax(axis=1)])


def assert_certified(model, X, Y):
    """The objective is that of coef_, the multipliers are feasible, and their bound is true."""
    tasks, l1, l2 = one_vs_one_tasks(X, Y), model.lambda1, model.lambda2
    planes = zip(tasks, model.coef_, model.intercept_, strict=True)
    hinge = sum(np.maximum(1 - y * (rows @ w + b), 0).sum() for (rows, y), w, b in planes)
    s = np.linalg.svd(model.coef_, compute_uv=False)
    assert model.objective_ == pytest.approx(hinge + l1 / 2 * s @ s + l2 / 2 * s.sum() ** 2)
    V = []
    for (rows, y), alpha in zip(tasks, model.multipliers_, strict=True):
        assert alpha.min() >= 0 and alpha.max() <= 1 and abs(alpha @ y) < 1e-9
        V.append((alpha * y) @ rows)
    v = np.linalg.svd(V, compute_uv=False)
    w = cp.Variable(len(v), nonneg=True)
    gain = cp.Maximize(v @ w - l1 / 2 * cp.sum_squares(w) - l2 / 2 * cp.square(cp.sum(w)))
    bound = sum(map(np.sum, model.multipliers_)) - cp.Problem(gain).solve(cp.CLARABEL)
    assert 1 - bound / model.objective_ == pytest.approx(model.duality_gap_, abs=1e-6)


@pytest.mark.parametrize("lambdas", [(1e-3, 0.1), (1e-4, 1e-4), (1e-4, 100), (100, 1e-4), (1, 1)])
@pytest.mark.parametrize("step", ["least squares", "sweeps", "sweeps, then least squares"])
def test_reaches_the_optimum_of_cvxpy(lambdas, step, monkeypatch):
    X, Y = synthetic()
    switch = {"least squares": 0, "sweeps": np.inf}.get(step, 2)
    monkeypatch.setattr(auto, "_ascent_rounds", lambda *_: switch)
    model = M3MDC(*lambdas, max_iter=1000).fit(X, Y)
    optimum = programs.m3mdc(one_vs_one_tasks(X, Y), *lambdas).objective
    assert model.history_["bound"].max() <= optimum * (1 + 1e-7)
    assert optimum * (1 - 1e-7) <= model.objective_ <= optimum * (1 + 1.01e-4)
    assert_certified(model, X, Y)


def test_a_tight_tolerance_gives_the_weights_and_covariance_of_the_joint_problem():
    X, Y = synthetic(d=6)
    planes, C = programs.m3mdc_joint(one_vs_one_tasks(X, Y), 0.5, 1.0)
    model = M3MDC(0.5, 1.0, tol=1e-9).fit(X, Y)
    np.testing.assert_allclose(model.coef_, planes.W.T, atol=1e-3)
    np.testing.assert_allclose(model.covariance_, C, atol=1e-3)


@pytest.mark.parametrize(
    ("name", "optimum"), [("edm", 152.0602), ("jura", 905.5677), ("wqplants", 7525.857)]
)
def test_real_data_reaches_the_optima_that_cvxpy_found(name, optimum):
    model = M3MDC(tol=1e-6).fit(*real(name))
    assert model.objective_ == pytest.approx(optimum, rel=2e-6)


@pytest.mark.parametrize("lambdas", [(1e-3, 0.1), (1e-4, 1e-4), (1e-4, 100), (100, 100)])
@pytest.mark.parametrize("name", ["edm", "jura", "music"])
def test_real_data_is_certified_at_any_lambdas(name, lambdas):
    X, Y = real(name)
    assert_certified(M3MDC(*lambdas).fit(X, Y), X, Y)


def test_without_coupling_the_pairs_are_libsvms():
    X, Y = synthetic()
    model = M3MDC(lambda1=2, lambda2=0, tol=1e-9).fit(X, Y)
    svms = [SVC(kernel="linear", C=0.5, tol=1e-8).fit(*task) for task in one_vs_one_tasks(X, Y)]
    np.testing.assert_allclose(model.coef_, [svm.coef_[0] for svm in svms], atol=1e-3)
    np.testing.assert_allclose(model.intercept_, [svm.intercept_[0] for svm in svms], atol=1e-3)


@pytest.mark.parametrize("n", [50, 300])
def test_wide_data_sparse_or_dense(n):
    X, Y = synthetic(n, d=1500, density=0.01)
    models = [M3MDC().fit(form(X), Y) for form in (np.asarray, sparse.csr_array)]
    for model in models:
        assert_certified(model, X, Y)
    assert models[0].objective_ == pytest.approx(models[1].objective_, rel=2e-4)


def test_pairs_in_several_blocks_give_the_same_model(monkeypatch):
    X, Y = synthetic()
    whole = M3MDC().fit(X, Y)
    monkeypatch.setattr(pairs, "_BLOCK", 3 * len(X))
    np.testing.assert_allclose(M3MDC().fit(X, Y).coef_, whole.coef_, atol=1e-8)


def test_pairs_too_long_for_one_product_are_solved_and_certified():
    X, Y = synthetic(n=6000, d=20)
    model = M3MDC().fit(X, Y)
    assert min(map(len, model.multipliers_)) > 2500 and model.duality_gap_ <= 1e-4
    assert_certified(model, X, Y)


@pytest.mark.parametrize("form", [sparse.csr_array, np.asarray])
def test_rounding_errors_do_not_change_a_loose_solution(form, monkeypatch):
    monkeypatch.setattr(auto, "_ascent_rounds", lambda *_: np.inf)
    X, Y = synthetic(n=600, d=300, density=0.02)
    X[:200] = X[:10].repeat(20, axis=0)  # repeated rows leave multipliers a hair from a bound
    for cost in (1, 2, 4, 8):
        fits = [M3MDC(1 / cost, 0.01, tol=1e-2).fit(form(X * k), Y) for k in (1, 1 + 2e-16)]
        assert 0 < np.abs(fits[0].coef_ - fits[1].coef_).max() < 1e-8


def test_each_round_of_the_alternation_is_the_posters():
    X, Y = synthetic(d=6)
    tasks, C = one_vs_one_tasks(X, Y), np.eye(4) / 4
    for rounds in (1, 2):
        planes = programs.m3mdc_primal(tasks, C, 0.01, 0.3)
        C = programs.m3mdc_covariance(planes.W)[0]
        with pytest.warns(ConvergenceWarning, match="duality gap"):
            model = M3MDC(0.01, 0.3, solver="alternating", tol=1e-7, max_iter=rounds).fit(X, Y)
        np.testing.assert_allclose(model.coef_, planes.W.T, atol=2e-3)
        np.testing.assert_allclose(model.intercept_, planes.b, atol=2e-3)
        np.testing.assert_allclose(model.covariance_, C, atol=1e-3)


def test_the_alternation_descends_then_stalls_on_jura_and_its_gap_says_so():
    X, Y = real("jura")
    model = M3MDC(solver="alternating").fit(X, Y)
    assert (np.diff(model.history_["objective"]) <= 0).all()
    assert 0.006 < model.objective_ / 905.5677 - 1 < min(0.008, model.duality_gap_)
    assert_certified(model, X, Y)


def test_warns_when_it_stops_short_and_the_gap_is_still_true():
    X, Y = real("jura")
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        model = M3MDC(max_iter=2).fit(X, Y)
    assert model.duality_gap_ > 1e-4 and len(model.history_) == model.n_iter_ == 2
    assert_certified(model, X, Y)


def test_warm_start():
    X, Y = synthetic()
    model = M3MDC(warm_start=True)
    assert model.fit(X, Y).n_iter_ > model.fit(X, Y).n_iter_ == 1
    for lambda2, rows in [(10, slice(None)), (0.01, slice(None, None, -1)), (1, slice(40))]:
        model.set_params(lambda2=lambda2).fit(X[rows], Y[rows])
        cold = M3MDC(lambda2=lambda2).fit(X[rows], Y[rows])
        assert model.objective_ == pytest.approx(cold.objective_, rel=2e-4)


@pytest.mark.parametrize(
    ("options", "kernel"),
    [
        ({"kernel": "rbf", "gamma": 0.3}, lambda A: rbf_kernel(A, gamma=0.3)),
        ({"kernel": "poly", "gamma": 0.5, "degree": 2}, lambda A: polynomial_kernel(A, A, 2, 0.5)),
        ({"kernel": lambda A, B: A @ B.T}, lambda A: A @ A.T),
    ],
)
def test_a_kernel_model_solves_the_problem_in_the_kernels_space(options, kernel):
    X, Y = synthetic(n=20)
    values, vectors = np.linalg.eigh(kernel(X))
    features = (vectors * np.sqrt(values.clip(0)))[:, values > 1e-9]
    planes = programs.m3mdc(one_vs_one_tasks(features, Y), 0.1, 0.1)
    model = M3MDC(0.1, 0.1, tol=1e-7, **options).fit(X, Y)
    assert model.objective_ == pytest.approx(planes.objective, rel=1e-5)
    np.testing.assert_allclose(model.margins(X), features @ planes.W + planes.b, atol=1e-2)


def test_more_components_approach_the_exact_kernel_from_above():
    X, Y = real("jura")
    models = [M3MDC(kernel="rbf", n_components=k).fit(X, Y) for k in (20, 150, 1000)]
    coarse, fine, exact = (model.objective_ for model in models)
    assert models[0].coef_.shape == (16, 20)
    assert exact < fine < 1.1 * exact < coarse


@pytest.mark.parametrize(("name", "least"), [("jura", 0.69), ("edm", 0.73)])
def test_the_default_rbf_kernel_scores_well(name, least):
    data, model = datasets.load(name), make_pipeline(table_encoder(), M3MDC(kernel="rbf"))
    folds = KFold(10, shuffle=True, random_state=0)
    assert cross_val_score(model, data.X, data.Y, cv=folds).mean() >= least
