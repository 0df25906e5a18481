"""M3MDC on columns as people export them: a column's unit changes nothing."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, normalize

from marginbook import M3MDC, M3MDCCV, datasets, programs
from marginbook.mdc import BinaryRelevance, one_vs_one_tasks

pytestmark = pytest.mark.filterwarnings("error")

N, GAP = 120, 999999999
rng = np.random.default_rng(0)
G = rng.normal(size=(N, 4))
SCORES = G @ rng.normal(size=(4, 5)) + rng.normal(size=(N, 5))
Y = np.column_stack([SCORES[:, :3].argmax(axis=1), SCORES[:, 3:].argmax(axis=1)])
PAY, TIME = np.round(5e4 + 15e3 * G[:, 0]), np.round(1.7e9 + 1e7 * G[:, 1])
WORDS = sparse.random_array((N, 400), density=0.02, random_state=np.random.default_rng(0)).toarray()

TABLES = {  # synthetic
    "pay by month and year": np.c_[PAY, 12 * PAY, G[:, 1:]],
    "seconds and nanoseconds": np.c_[TIME, 1e9 * TIME, PAY, G[:, 2:]],
    "start and end": np.c_[1000 * TIME, 1000 * TIME + np.round(5 * G[:, 2]), G[:, 0]],
    "ids and a constant": np.c_[1e9 + np.arange(N), np.full(N, 20260101), PAY, G[:, 1:]],
    "scattered gaps": np.where(rng.random(G.shape) < 0.05, GAP, G),
    "millionths": 1e-6 * G,
}


@pytest.mark.parametrize("name", TABLES)
def test_it_reaches_cvxpys_optimum_on_scikit_learns_scaling_and_speaks_in_the_units_of_x(name):
    X, scaled = TABLES[name], MinMaxScaler().fit_transform(TABLES[name])
    model, best = M3MDC(tol=1e-7).fit(X, Y), programs.m3mdc(one_vs_one_tasks(scaled, Y), 1e-3, 0.1)
    assert model.objective_ == pytest.approx(best.objective, rel=1e-5)
    plain = M3MDC(tol=1e-7, scale=False).fit(scaled, Y)
    assert_allclose(X @ model.coef_.T + model.intercept_, plain.margins(scaled), atol=1e-3)


@pytest.mark.parametrize("model", [M3MDC(), M3MDC(kernel="rbf"), M3MDC(kernel="poly"), M3MDCCV()])
@pytest.mark.parametrize("units", [1, [1] * 8 + [1000], 1e-6])
def test_raw_jura_scores_as_scaled_jura_does(model, units):
    jura, folds = datasets.load("jura"), KFold(3, shuffle=True, random_state=0)
    scaled = cross_val_score(make_pipeline(MinMaxScaler(), model), jura.X, jura.Y, cv=folds)
    assert_allclose(cross_val_score(model, jura.X * units, jura.Y, cv=folds), scaled, atol=0.005)


@pytest.mark.parametrize("kernel", ["linear", "rbf", "laplacian"])
def test_sparse_rows_of_words_keep_their_results(kernel):
    rows = sparse.csr_array(normalize(np.c_[WORDS, np.full(N, 0.1)]))
    ours, given = (M3MDC(kernel=kernel, scale=s).fit(rows, Y).margins(rows) for s in (True, False))
    assert_array_equal(ours, given)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_measurements_beside_sparse_words_are_scaled(kernel):
    numbers = np.c_[TIME, PAY, np.round(2010 + 3 * G[:, 2]), PAY * (G[:, 3] > 1)]
    raw, scaled = (np.c_[WORDS, part] for part in (numbers, MinMaxScaler().fit_transform(numbers)))
    expected = M3MDC(kernel=kernel, tol=1e-6, scale=False).fit(scaled, Y).margins(scaled)
    model = M3MDC(kernel=kernel, tol=1e-6).fit(sparse.csr_array(raw), Y)
    for form in (np.asarray, sparse.csr_array):
        assert_allclose(model.margins(form(raw)), expected, atol=0.02)


@pytest.mark.parametrize("model", [M3MDC(), M3MDC(kernel="rbf"), M3MDCCV(["rbf"], [1], [1])])
def test_neither_a_constant_column_nor_a_weightless_row_sets_a_scale(model):
    expected = model.fit(G, Y).margins(G)
    X = np.r_[np.c_[G, np.full(N, 1.7e12)], np.full((1, 5), GAP)]
    model.fit(X, np.r_[Y, Y[:1]], [1] * N + [0])
    assert_allclose(model.margins(np.c_[G, PAY]), expected, atol=0.02)


def test_a_warm_start_is_in_the_right_units():
    model, X = M3MDC(warm_start=True), TABLES["ids and a constant"]
    assert model.fit(X, Y).n_iter_ > model.fit(X, Y).n_iter_ == 1


@pytest.mark.parametrize("X", [TABLES["scattered gaps"], 2.0**52 + np.round(G)])
def test_without_scaling_it_warns_of_what_it_cannot_certify(X):
    with pytest.warns(ConvergenceWarning, match="scale=True"):
        model = M3MDC(scale=False, max_iter=30).fit(X, Y)
    assert model.duality_gap_ > model.tol


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("name", ["scattered gaps", "ids and a constant"])
def test_without_scaling_the_rbf_kernel_keeps_its_digits(name, form):
    X = TABLES[name]
    features = M3MDC(kernel="rbf", gamma=0.1, scale=False).fit(form(X), Y).feature_map_(form(X))
    assert_allclose(features @ features.T, np.exp(-0.1 * cdist(X, X, "sqeuclidean")), atol=1e-9)


@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame, np.ndarray.tolist])
@pytest.mark.parametrize("model", [M3MDC(), M3MDCCV(["linear"])])
def test_whole_numbers_with_gaps_are_predicted_as_whole_numbers(model, form):
    labels = Y.astype(float)
    labels[:9, 0] = np.nan
    assert model.fit(G, form(labels)).predict(G).dtype.kind == "i"
    assert BinaryRelevance().fit(G, Y.astype(float)).predict(G).dtype.kind == "f"  # as it was given
