"""M3MDC against libsvm and cvxpy, and on wide sparse data."""

import time
from functools import partial

import numpy as np
from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import SVC

from marginbook import M3MDC, datasets
from marginbook.mdc import one_vs_one_tasks, table_encoder

from .measure import MEMORY_NOTE, Meter, in_fresh_process, race, table, versus


def scaled(name, size=None):
    data = datasets.load(name)
    rows = np.sort(np.random.default_rng(0).permutation(len(data.X))[:size])
    return data.title, table_encoder().fit_transform(data.X)[rows], data.Y.to_numpy()[rows]


def libsvm(X, Y):
    return [SVC(kernel="linear").fit(X, y) for y in Y.T]


def libsvm_on_one_gram_matrix(X, Y):
    K = X @ X.T
    return [SVC(kernel="precomputed").fit(K, y) for y in Y.T]


def against_peers(quick):
    """M3MDC.fit against libsvm and cvxpy."""
    from marginbook import programs  # here, so that no measured process has to hold cvxpy

    rows, repeats = [], 1 if quick else 5
    for name in ("wqplants", "waterquality", "yeast"):
        title, X, Y = scaled(name, 300 if quick else None)
        model = M3MDC().fit(X, Y)
        assert model.duality_gap_ <= model.tol
        fits = (libsvm, libsvm_on_one_gram_matrix, model.fit)
        plain, shared, ours = race([partial(fit, X, Y) for fit in fits], repeats)
        work = {"Data": f"{title}, {len(X):,} × {X.shape[1]}, {len(model.pairs_)} pairs"}
        rows.append(work | versus("libsvm", plain, ours))
        rows.append(work | versus("libsvm, one Gram matrix", shared, ours))
        if name == "wqplants":
            tasks, began = one_vs_one_tasks(X, Y), time.perf_counter()
            optimum = programs.m3mdc(tasks, model.lambda1, model.lambda2).objective
            rows.append(work | versus("cvxpy", time.perf_counter() - began, ours))
            excess = model.objective_ / optimum - 1
            assert abs(excess) <= model.tol
    yield (
        "`M3MDC()` at its defaults, to a certified gap of 1e-4, on min-max scaled rows. libsvm "
        'solves the easier, uncoupled problem: `SVC(kernel="linear")` at cost 1 for each '
        "dimension, and again with one precomputed Gram matrix that the dimensions share. "
        f"Medians of {repeats} alternating runs. cvxpy solves the same problem as ours, once, "
        f"with Clarabel to a gap of 1e-8; our objective is above its optimum by {excess:.1e} of it."
    )
    yield table(rows)


def measured_fit(model, X, Y):
    """What a fit takes, once a small one has loaded the compiled loops."""
    clone(model).fit(X[:300], Y[:300])
    meter = Meter()
    model.fit(X, Y)
    usage = meter.read()
    assert model.duality_gap_ <= model.tol
    return usage, {"Pairs": len(model.pairs_), "Gap": f"{model.duality_gap_:.1e}"}


def wide(quick):
    """M3MDC.fit on wide sparse data."""
    problems = datasets.load("math-problems").frame.sample(frac=1, random_state=0)
    problems = problems[: 1_000 if quick else None]
    X = TfidfVectorizer(ngram_range=(1, 2), max_features=20_000).fit_transform(problems["text"])
    Y = problems[["subject", "level"]].to_numpy()
    usage, facts = in_fresh_process(measured_fit, M3MDC(tol=1e-3), X, Y)
    yield (
        "`M3MDC(tol=1e-3)` on the subject and level of math-problems, from tf-idf of words and "
        f"pairs of words. One run, in a fresh process. {MEMORY_NOTE}"
    )
    yield table(
        [{"Rows": f"{X.shape[0]:,}", "Features": f"{X.shape[1]:,}"} | facts | usage.cells()]
    )
