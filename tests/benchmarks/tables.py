"""The multi-dimensional classifiers against boosted trees, on tables of up to 10,000 rows."""

import time

from sklearn.base import clone
from sklearn.decomposition import TruncatedSVD
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline

from marginbook import M3MDC, M3MDCCV, datasets
from marginbook.mdc import BinaryRelevance, table_encoder

from .measure import Meter, duration, figure, in_fresh_process, table

METHODS = {
    "Boosting": BinaryRelevance(HistGradientBoostingClassifier(random_state=0)),
    "`BinaryRelevance()`": BinaryRelevance(),
    "`M3MDC()`": M3MDC(),
    "`M3MDCCV()`": M3MDCCV(verbose=False),
}


def measured(model, X, Y, X_test, Y_test):
    """A fit's processor seconds, peak memory and score, once the compiled loops are loaded."""
    clone(model).fit(X[:300], Y[:300])
    meter, began = Meter(), time.process_time()
    model.fit(X, Y)
    return time.process_time() - began, meter.read().peak, model.score(X_test, Y_test)


def against_boosting(quick):
    """BinaryRelevance, M3MDC and M3MDCCV against boosted trees."""
    problems = datasets.load("math-problems").frame.sample(frac=1, random_state=0)
    sizes = (400,) if quick else (1_900, 2_100, 4_000, 10_000)
    texts, Y = problems["text"].to_numpy(), problems[["subject", "level"]].to_numpy()
    words, components = TfidfVectorizer(sublinear_tf=True), TruncatedSVD(50, random_state=0)
    X = make_pipeline(words, components, table_encoder()).fit(texts[: sizes[-1]]).transform(texts)
    rows = []
    for n in sizes:
        split = X[:n], Y[:n], X[10_000:], Y[10_000:]
        runs = {name: in_fresh_process(measured, model, *split) for name, model in METHODS.items()}
        peer_seconds, peer_peak, _ = runs["Boosting"]
        rows += [
            {
                "Rows": f"{n:,}",
                "Method": name,
                "Hamming": f"{score:.3f}",
                "Time": duration(seconds),
                "Over boosting's time": f"{figure(seconds / peer_seconds)}×",
                "Peak": f"{peak:,.0f} MB",
                "Over boosting's peak": f"{figure(peak / peer_peak)}×",
            }
            for name, (seconds, peak, score) in runs.items()
        ]
    yield (
        "The subject and level of math-problems, from the first 50 singular vectors of tf-idf, "
        "min-max scaled. The rows are real and distinct, and the scores are on "
        f"{len(X) - 10_000:,} others. Boosting is an untuned `HistGradientBoostingClassifier` for "
        "each dimension. Times are processor time of one fit, each in a fresh process. "
        "Peak is the resident memory of the whole process, measured on Linux only."
    )
    yield table(rows)
