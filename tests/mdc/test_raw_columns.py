"""M3MDC on columns as people export them, against exact arithmetic and cvxpy."""

from fractions import Fraction

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.exceptions import ConvergenceWarning

from marginbook import M3MDC, programs
from marginbook.mdc import newton, one_vs_one_tasks
from marginbook.mdc.solvers import auto, problem

pytestmark = pytest.mark.filterwarnings("error")

N, GAP = 120, 999999999
rng = np.random.default_rng(0)
G = rng.normal(size=(N, 4))
SCORES = G @ rng.normal(size=(4, 5)) + rng.normal(size=(N, 5))
Y = np.column_stack([SCORES[:, :3].argmax(axis=1), SCORES[:, 3:].argmax(axis=1)])
PAY, TIME = np.round(5e4 + 15e3 * G[:, 0]), np.round(1.7e9 + 1e7 * G[:, 1])
WORDS = sparse.random_array((N, 400), density=0.02, random_state=np.random.default_rng(0)).toarray()
exact = np.vectorize(Fraction, otypes=[object])


def with_gaps(cells):
    X = G.copy()
    X[cells] = GAP
    return X


TABLES = {
    "pay by month and year": np.c_[PAY, 12 * PAY, G[:, 1:]],
    "a time twice": np.c_[TIME, TIME, G[:, [0, 2, 3]]],
    "seconds and milliseconds": np.c_[TIME, 1000 * TIME, PAY, PAY / 12, G[:, 2:]],
    "start and end": np.c_[1000 * TIME, 1000 * TIME + np.round(5 * G[:, 2]), G[:, 0]],
    "ids and a constant": np.c_[1e9 + np.arange(N), np.full(N, 20260101), PAY, G[:, 1:]],
    "one gap": with_gaps((3, 0)),
    "a row of gaps": with_gaps(3),
    "scattered gaps": with_gaps(rng.random(G.shape) < 0.05),
    "gaps in step": with_gaps(np.s_[:15, :2]),
    "mostly gaps": with_gaps(np.s_[:80, 0]),
    "words and times": np.c_[WORDS, TIME, 1000 * TIME, PAY, 12 * PAY],
    "words and years": np.c_[WORDS, np.round(2010 + 3 * G[:, :2]), np.round(PAY / 12)],
    "words and a gap": np.c_[WORDS, with_gaps((3, 0))],
}


def exact_objective_and_bound(model, X):
    """Every sum over X is done in fractions, and only the results are rounded."""
    hinge, V, l1, l2 = 0, [], model.lambda1, model.lambda2
    planes = exact(model.coef_), exact(model.intercept_), model.multipliers_
    for (rows, y), w, b, alpha in zip(one_vs_one_tasks(X, Y), *planes, strict=True):
        (i, j), y, alpha = rows.nonzero(), y.astype(int), exact(alpha)
        values, scores, pull = exact(rows[i, j]), np.full(len(y), b), 0 * w
        np.add.at(scores, i, values * w[j])
        hinge += np.maximum(1 - y * scores, 0).sum()
        assert min(alpha) >= 0 and max(alpha) <= 1 and abs(alpha @ y) < 1e-12
        sides = [alpha[y == sign].sum() for sign in (1, -1)]
        alpha *= np.where(y == 1, min(sides) / sides[0], min(sides) / sides[1])  # now feasible
        np.add.at(pull, j, values * (alpha * y)[i])
        V.append(pull.astype(float))
    s, v = (np.linalg.svd(M, compute_uv=False) for M in (model.coef_, V))
    w = cp.Variable(len(v), nonneg=True)
    gain = cp.Maximize(v @ w - l1 / 2 * cp.sum_squares(w) - l2 / 2 * cp.square(cp.sum(w)))
    bound = sum(map(np.sum, model.multipliers_)) - cp.Problem(gain).solve(cp.CLARABEL)
    return float(hinge) + l1 / 2 * s @ s + l2 / 2 * s.sum() ** 2, bound


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("name", TABLES)
def test_the_certificate_holds_in_exact_arithmetic(name, form):
    model = M3MDC().fit(form(TABLES[name]), Y)
    objective, bound = exact_objective_and_bound(model, TABLES[name])
    assert model.duality_gap_ <= 1e-4 and model.n_iter_ < 60
    assert objective == pytest.approx(model.objective_, rel=2e-5)
    assert 1 - bound / objective == pytest.approx(model.duality_gap_, abs=2e-5)


@pytest.mark.parametrize("name", ["words and times", "words and years", "words and a gap"])
def test_so_does_that_of_data_too_large_to_factorise(name, monkeypatch):
    for module in (newton, auto, problem):
        monkeypatch.setattr(module, "MAX_NUMBERS", 10_000)
    model = M3MDC().fit(sparse.csr_array(TABLES[name]), Y)
    objective, bound = exact_objective_and_bound(model, TABLES[name])
    assert 1 - bound / objective < 1.1e-4 and model.n_iter_ < 100


def test_collinear_columns_have_the_optimum_of_one_longer_column():
    merged = np.c_[np.sqrt(145) * (PAY - 5e4), G[:, 1:]]  # a rotation and a shift
    optimum = programs.m3mdc(one_vs_one_tasks(merged, Y), 1, 10).objective
    model = M3MDC(1, 10, tol=1e-7).fit(TABLES["pay by month and year"], Y)
    assert model.objective_ == pytest.approx(optimum, rel=1e-6)


def test_nanoseconds_twice_beside_a_huge_constant_are_a_feature_without_penalty():
    W, free, b = cp.Variable((2, 4)), cp.Variable(4), cp.Variable(4)
    tasks = enumerate(one_vs_one_tasks(np.c_[(TIME - 1.7e9) / 1e7, G[:, 2:]], Y))
    margins = [cp.multiply(y, X[:, 0] * free[i] + X[:, 1:] @ W[:, i] + b[i]) for i, (X, y) in tasks]
    loss = cp.sum(cp.pos(1 - cp.hstack(margins))) + cp.sum_squares(W) + cp.square(cp.normNuc(W))
    optimum = cp.Problem(cp.Minimize(loss)).solve(cp.CLARABEL)
    model = M3MDC(2, 2).fit(np.c_[1e9 * TIME, 1e9 * TIME, np.full(N, 1.7e18), G[:, 2:]], Y)
    assert model.history_["bound"].max() <= optimum * (1 + 1e-7)
    assert model.objective_ == pytest.approx(optimum, rel=1e-4)


@pytest.mark.parametrize("system", [newton.ByColumns, newton.ByRows, newton.ByProducts])
def test_the_interior_point_takes_over_and_reaches_the_optimum_of_cvxpy(system, monkeypatch):
    monkeypatch.setattr(auto, "PATIENCE", 1)
    monkeypatch.setattr(auto, "cheapest_form", lambda *_: system)
    optimum = programs.m3mdc(one_vs_one_tasks(G, Y), 0.1, 1).objective
    assert M3MDC(0.1, 1, tol=1e-7).fit(G, Y).objective_ == pytest.approx(optimum, rel=2e-7)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("name", ["one gap", "gaps in step", "ids and a constant"])
@pytest.mark.parametrize("kernel", ["rbf", "poly"])
def test_kernels_keep_the_small_columns_and_rows(kernel, name, form):
    X = TABLES[name]
    K = np.exp(-0.1 * cdist(X, X, "sqeuclidean")) if kernel == "rbf" else 0.1 * X @ X.T + 1
    model = M3MDC(kernel=kernel, gamma=0.1, degree=1).fit(form(X), Y)
    features, sizes = model.feature_map_(form(X)), np.sqrt(K.diagonal())
    assert np.abs((features @ features.T - K) / np.outer(sizes, sizes)).max() < 1e-9
    assert model.duality_gap_ <= 1e-4


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_huge_constant_column_does_not_change_the_rbf_kernel(form):
    plain = M3MDC(kernel="rbf").fit(G, Y).objective_
    model = M3MDC(kernel="rbf").fit(form(np.c_[G, np.full(N, 1.7e12 + 1)]), Y)
    assert model.objective_ == pytest.approx(plain, rel=1e-4)


def test_the_warning_names_the_columns_and_the_cure():
    frame = pd.DataFrame({"age": G[:, 2], "pay": PAY})
    with pytest.warns(ConvergenceWarning, match=r"\['pay'\].*table_encoder"):
        M3MDC(max_iter=3).fit(frame, Y)


def test_margins_that_rounding_blurs_are_not_certified():
    with pytest.warns(ConvergenceWarning, match="centre its columns"):
        model = M3MDC().fit(2.0**52 + np.round(G), Y)
    assert model.duality_gap_ > 1e-4
