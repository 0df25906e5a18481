"""M3MDC as an estimator: labels, voting, conventions, bad input and limits."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import parametrize_with_checks

from marginbook import M3MDC
from marginbook.mdc import one_vs_one_tasks, pairs
from marginbook.mdc.solvers import auto, coordinate_ascent, least_squares

X = np.random.default_rng(0).normal(size=(80, 3))
Y = np.column_stack([np.digitize(X[:, 0], [-0.5, 0.5]), X[:, 1] > 0])


@parametrize_with_checks([M3MDC(), M3MDC(kernel="rbf"), M3MDC(solver="alternating", tol=1e-2)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_a_frame_of_mixed_labels_comes_back():
    frame = pd.DataFrame(
        {
            "size": pd.Categorical(np.array(["S", "M", "L"])[Y[:, 0]]),
            "wet": Y[:, 1] == 1,
            "year": Y[:, 1] + 1999,
        }
    )
    model = M3MDC(1e-6, 1e-6).fit(pd.DataFrame(X, columns=list("abc")), frame)
    rows = pd.DataFrame(X, columns=list("abc"))
    assert repr(model.predict(rows).tolist()) == repr(frame.astype(object).to_numpy().tolist())
    assert model.score(rows, frame[["year", "size", "wet"]]) == 1
    assert model.pairs_[2:] == [(0, "M", "S"), (1, False, True), (2, 1999, 2000)]
    assert model.correlations().loc["wet: False vs True", "year: 1999 vs 2000"] > 0.99


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        ([2, "many", 1, 2], ["many", 1, 2]),
        (pd.Series([1.5, 0.5, 1.5, 2], dtype="category"), [0.5, 1.5, 2]),
        (np.array([256, 1, 256, 2], dtype=">i4"), [1, 2, 256]),
    ],
)
def test_unusual_labels_are_classes(labels, classes):
    model = M3MDC().fit(np.eye(4), labels)
    assert model.classes_.tolist() == classes
    assert model.predict(np.eye(4)).tolist() == list(labels)


def test_one_dimension_keeps_its_shape():
    assert M3MDC().fit(X, Y[:, 0]).predict(X).shape == (80,)
    assert M3MDC().fit(X, Y[:, :1]).predict(X).shape == (80, 1)


@pytest.mark.parametrize("options", [{}, {"solver": "alternating"}, {"kernel": "rbf"}])
def test_constant_dimensions_rare_classes_and_blank_features(options):
    model = M3MDC(**options).fit(X, np.column_stack([np.full(80, 7), Y[:, 1], np.arange(80) == 3]))
    assert model.pairs_ == [(1, 0, 1), (2, 0, 1)] and (model.predict(X)[:, 0] == 7).all()
    assert model.fit(X, [["a", 1]] * 80).predict(X[:1]).tolist() == [["a", 1]]
    assert model.coef_.shape[0] == model.duality_gap_ == len(model.correlations()) == 0
    for blank in (np.zeros((300, 2)), sparse.csr_array((300, 500))):
        assert (model.fit(blank, [0] * 100 + [1] * 200).predict(blank) == 1).all()


@pytest.mark.parametrize("names", ["abc", "cab", "bca", "cba"])
def test_a_cycle_of_wins_goes_to_the_largest_sum_of_margins(names):
    a, b, c = names
    lead = {(a, b): 0.1, (b, c): 0.2, (c, a): 2}
    model = M3MDC().fit([[0], [1], [2]], [a, b, c])
    model.intercept_ = np.array([lead.get((p, q)) or -lead[q, p] for _, p, q in model.pairs_])
    assert model.predict([[0]])[0] == c


def test_wins_count_before_margins():
    model = M3MDC().fit([[0], [1], [2]], ["a", "b", "c"])
    model.intercept_ = np.array([0.1, 0.1, 50])
    assert model.predict([[0]])[0] == "a"


def test_tasks_follow_the_pairs():
    for (j, plus, minus), (rows, y) in zip(
        M3MDC().fit(X, Y).pairs_, one_vs_one_tasks(X, Y), strict=True
    ):
        np.testing.assert_array_equal(rows[y == 1], X[Y[:, j] == plus])
        np.testing.assert_array_equal(rows[y == -1], X[Y[:, j] == minus])


@pytest.mark.parametrize("shape", [(80, 3), (200, 900)])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_every_sparse_form_gives_one_model(shape, kernel):
    A = sparse.random_array(
        shape, density=0.3 if shape[1] < 9 else 0.02, random_state=0, format="csr"
    )
    labels = np.resize(Y, (shape[0], 2))
    long = A.copy()
    long.indices, long.indptr = A.indices.astype(np.int64), A.indptr.astype(np.int64)
    doubled = sparse.csr_array((A.data.repeat(2) / 2, A.indices.repeat(2), 2 * A.indptr), shape)
    model = M3MDC(kernel=kernel, tol=1e-6).fit(A, labels)
    for form in (long, doubled, A.tocoo(), sparse.csc_matrix(A)):
        other = M3MDC(kernel=kernel, tol=1e-6).fit(form, labels)
        np.testing.assert_allclose(other.margins(form), model.margins(A), atol=1e-6)
    assert doubled.nnz == 2 * A.nnz
    np.testing.assert_allclose(model.margins(A.toarray()), model.margins(A), atol=1e-6)


def test_one_compilation_serves_every_type_of_input():
    def locked(A):
        A = A.copy()
        for array in (A.data, A.indices, A.indptr) if sparse.issparse(A) else (A,):
            array.flags.writeable = False
        return A

    labels = np.resize(Y, (160, 2))
    for d in (3, 100, 140, 300):
        A = np.random.default_rng(0).poisson(0.3, (160, d)).astype(float)
        long = sparse.csr_array(A)
        long.indices, long.indptr = long.indices.astype(np.int64), long.indptr.astype(np.int64)
        forms = [A.astype(kind) for kind in ("f4", "i2", bool)] + [np.asfortranarray(A), A[::-1]]
        forms += [locked(A), pd.DataFrame(A), long, locked(long), sparse.csc_matrix(A, dtype="f4")]
        for form in forms:
            M3MDC(tol=0.9).fit(form, labels)
        for form in (A, long):
            for weights in (2, locked(np.ones(160, "f4")), pd.Series(range(160))):
                M3MDC(tol=0.9, class_weight="balanced").fit(form, labels, weights)
    loops = [pairs._scatter, least_squares._scale_rows, least_squares._update_margins]
    loops += [coordinate_ascent._sweep_pair, coordinate_ascent._sweep_rows]
    assert [len(loop.signatures) for loop in loops] == [1] * 5


def malformed(part, value):
    A = sparse.csr_array(X)
    getattr(A, part)[5] = value
    return A


@pytest.mark.parametrize(
    ("options", "rows", "labels", "cause"),
    [
        ({}, np.where(X > 2, np.nan, X), Y, "NaN"),
        ({}, np.where(X > 2, np.inf, X), Y, "infinity"),
        ({}, X * 1e200, Y, "scale its columns"),
        ({}, malformed("indices", 10**6), Y, "malformed"),
        ({}, malformed("indices", -1), Y, "malformed"),
        ({}, malformed("indptr", 10**6), Y, "malformed"),
        ({}, X[:, :2], Y[1:], "80 rows and y 79"),
        ({}, X, X, "continuous"),
        ({}, X, [[None, "a"]] * 80, "dimension 0 of y has no label"),
        ({}, X[:2], [[1, 2], [1]], "differ in length"),
        ({}, np.ones((5000, 2)), pd.DataFrame({"id": range(5000)}), "'id', has 5,000 classes"),
        ({}, np.ones((250_000, 1)), np.arange(250_000) % 100, "rows between them"),
        ({}, sparse.csr_array((80, 10**8)), Y, "weights"),
        ({"kernel": "rbf", "n_components": 10**6}, np.tile(X, (200, 1)), [0, 1] * 8000, "Lower"),
        ({"kernel": lambda A, B: np.tanh(A @ B.T)}, X, Y, "semi-definite"),
        ({"kernel": lambda A, B: 1.0}, X, Y, "shape"),
        ({"kernel": "poly", "gamma": 100, "degree": 500}, X, Y, "infinity"),
        ({"kernel": "sigmoid"}, X, Y, "kernel"),
        ({"solver": "newton"}, X, Y, "solver"),
        ({"lambda1": 0}, X, Y, "lambda1"),
        ({"lambda2": np.nan}, X, Y, "lambda2"),
        ({"gamma": "auto"}, X, Y, "gamma"),
        ({"max_iter": 0}, X, Y, "max_iter"),
    ],
)
def test_bad_input_names_its_cause_and_changes_nothing(options, rows, labels, cause):
    model = M3MDC().fit(X, Y)
    before = model.margins(X)
    with pytest.raises(ValueError, match=cause):
        model.set_params(**options).fit(rows, labels)
    np.testing.assert_array_equal(model.margins(X), before)


def test_predict_refuses_bad_rows():
    model = M3MDC().fit(X, Y)
    for rows, cause in [(X[:, :2], "2 features"), (malformed("indices", 99), "malformed")]:
        with pytest.raises(ValueError, match=cause):
            model.predict(rows)


def test_ctrl_c_in_a_warm_start_leaves_the_model_whole(monkeypatch):
    model, admm = M3MDC(warm_start=True).fit(X, Y), auto.solve
    before = pickle.dumps(model.set_params(lambda2=5))

    def interrupted(*arguments):
        yield next(admm(*arguments))
        raise KeyboardInterrupt

    monkeypatch.setattr(auto, "solve", interrupted)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, Y + 1)
    assert pickle.dumps(model) == before


def test_silent_unless_verbose(capsys):
    M3MDC().fit(X, Y)
    assert capsys.readouterr() == ("", "")
    M3MDC(verbose=True).fit(X, Y)
    assert "gap" in capsys.readouterr().err


def test_grid_search_and_pickle():
    search = GridSearchCV(M3MDC(kernel="rbf"), {"lambda2": [1e4, 0.1]}, cv=2).fit(X, Y)
    assert search.best_params_ == {"lambda2": 0.1}
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(search)).predict(X), search.predict(X))


def test_memory_grows_linearly_with_the_rows():
    def peak(n):
        rows = np.random.default_rng(0).normal(size=(n, 8))
        tracemalloc.start()
        M3MDC().fit(rows[:, :6], rows[:, :2] + rows[:, 6:] > 0)
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used

    peak(100)  # loads the compiled loops
    assert peak(25_000) < 11 * peak(2_500)
