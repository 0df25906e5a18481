"""Save an instance of everything that users store, with its answers, as a record of a release.

Run it with the release installed, and give the release's name: ``python record.py 0.2.0``.
"""

import sys
from copy import deepcopy
from pathlib import Path

import joblib
import numpy as np
import scipy.sparse as sp
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline

import marginbook
from marginbook import datasets, experiments, mathtext, mdc, online, programs

POSTS = [
    r"Is every prime number $p \equiv 1 \pmod 4$ a sum $a^2+b^2$?",
    r"Find the definite integral $\int_0^1 \frac{\sin x}{x}\,dx$.",
    r"A linear map $f\colon V\to\mathbb R^n$ has $\|f(v)\|\le 1$.",
    r"Show that the prime number $p$ divides $\binom{p}{k}$.",
    r"Does the definite integral $\int_1^\infty x^{-2}\,dx$ converge?",
    r"The kernel of a linear map $T$ has $\dim\ker T = 0$.",
]
TOPICS = 2 * ["primes", "integrals", "maps"]
TAGS = [[topic, "proof"][: 1 + row // 3] for row, topic in enumerate(TOPICS)]


def answers(model, X, y):
    """What the model says now, and, given `y`, after one more pass if it can make one."""
    ways = ("decision_function", "margins", "predict", "transform")
    said = getattr(model, next(way for way in ways if hasattr(model, way)))(X)
    said = [said.toarray() if sp.issparse(said) else said]
    if y is not None and hasattr(model, "predict") and hasattr(model, "partial_fit"):
        said.append(model.partial_fit(X, y).decision_function(X))
    return np.array(said)


def case(model, X, y):
    return model, X, y, answers(deepcopy(model), X, y)


def fitted(models, X, y):
    return [case(model.fit(X, y), X, y) for model in models]


def streaming(models, X, y, n_seen):
    """Each model part-way through a stream: it has learned the first rows, in two calls."""
    for model in models:
        for rows in slice(n_seen - 1), slice(n_seen - 1, n_seen):
            model.partial_fit(X[rows], y[rows])
    return [case(model, X, y) for model in models]


def online_models():
    return [
        online.PassiveAggressive(),
        online.PassiveAggressive(variant="pa2", average=True, class_weight={0: 2.0}),
        online.TwoViewPA(2, zeta=1000),
        online.TwoViewPA(1, average=True, trace=True),
        online.GrowingTwoViewPA(2),
        online.MultiViewPA([1, 1, 2], fit_intercept=True),
        online.MultiViewPA([1, 1, 2], adapt=True),
        online.MultiViewPA([2, 2], adapt=True, average=True, trace=True),
    ]


def text_models():
    return marginbook.MathTopicClassifier(n_features=2**8), marginbook.MathTagger(n_features=2**8)


def models_to_save(X, Y):
    cases = []
    for y in Y.T:  # three classes, and two
        cases += fitted(online_models(), X, y) + streaming(online_models(), X, y, 15)
    for model, y in zip(text_models(), (TOPICS, TAGS), strict=True):
        cases += fitted([deepcopy(model)], POSTS, y) + streaming([model], POSTS, y, 4)
    cases.append(case(text_models()[1].fit(POSTS, TAGS).compact(100), POSTS, None))
    views = mathtext.MathVectorizer(), mathtext.KeyPhraseVectorizer()
    cases += fitted([make_pipeline(v, online.PassiveAggressive()) for v in views], POSTS, TOPICS)
    encoder = make_pipeline(TfidfVectorizer(), TruncatedSVD(2, random_state=0))
    for model, y in zip(text_models(), (TOPICS, TAGS), strict=True):
        cases += streaming([model.set_params(encoder=encoder)], POSTS, y, 4)
    cases += fitted([mdc.M3MDC(decoding="joint")], X, Y)
    kernels = [mdc.M3MDC(kernel=name) for name in ("linear", "rbf", "poly", "laplacian")]
    searches = [mdc.M3MDCCV(), mdc.M3MDCCV(["rbf"]), mdc.M3MDCCV(["linear"])]
    baselines = [
        make_pipeline(mdc.table_encoder(), mdc.BinaryRelevance()),
        *(mdc.EnsembleChains(), mdc.EnsemblePowersets(), mdc.EnsembleSuperClasses(), mdc.KRAM()),
    ]
    cases += fitted([*kernels, mdc.M3MDC(solver="alternating"), *searches, *baselines], X, Y)
    counts = sp.csr_matrix(np.round(abs(X)))
    cases += fitted([experiments.FoldTfidf(2)], counts, Y[:, 0])
    cases += fitted([experiments.UnitScaler()], X, Y[:, 0])
    baseline = experiments.baseline_method().estimator.set_params(view_sizes=[1, 1, 1, 1])
    return cases + fitted([baseline], X, Y[:, 0])


def objects_to_save(X, Y):
    y, view = Y[:, 0], experiments.View(X, experiments.UnitScaler())
    board = experiments.leaderboard(experiments.stored("two_view"))
    records = [
        view,
        experiments.Task("synthetic", y, {"all": view}),
        experiments.Method(online.PassiveAggressive(), {"C": [1, 2]}, [0]),
        experiments.Split(X[:20], y[:20], X[20:], y[20:]),
        experiments.paired_interval(X[:, 0], X[:, 1]),
        experiments.wilcoxon(X[:, 0], X[:, 1]),
        programs.m3mdc(mdc.one_vs_one_tasks(X, Y), 1, 1),
        programs.TwoViewRound(*X[: len(programs.TwoViewRound._fields)]),
        mathtext.parse(r"\int_0^1 x^2\,dx"),
        datasets.readers.stackexchange.Post(*datasets.readers.stackexchange.Post._fields),
    ]
    model = mdc.M3MDC().fit(X, Y)
    return {
        "models": [],
        "records": [(found, found._asdict()) for found in records]
        + [(board, {"metric": board.metric, "pvalue": board.pvalue})],
        "error": datasets.DataUnavailable("absent"),
        "scorers": mdc.SCORERS,
        "scored": (model, X, Y, mdc.exact_match(Y, model.predict(X))),
    }


def save(release):
    X = np.random.default_rng(0).normal(size=(30, 4))
    Y = np.c_[X[:, :3].argmax(axis=1), X[:, 3] > 0]
    for kind, make in {"models": models_to_save, "objects": objects_to_save}.items():
        saved = make(X, Y)
        with Path(__file__).with_name(f"{release}-{kind}.joblib").open("xb") as file:
            joblib.dump(saved, file, compress=9)


if __name__ == "__main__":
    save(release=sys.argv[1])
