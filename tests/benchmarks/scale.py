"""Time and memory at one and ten times the usual size, and the time to compile."""

import os
import tempfile
from functools import partial
from unittest import mock

import numpy as np
from scipy import sparse

from marginbook import M3MDC, MathTopicClassifier, TwoViewPA, datasets

from .mdc import measured_fit, scaled
from .measure import MEMORY_NOTE, Meter, Usage, duration, in_fresh_process, seconds, table

BATCH = 200  # posts in one call of partial_fit


def growth(work, sizes, usages):
    """A row for each of two sizes, and one of their ratios."""
    rows = [
        {"Work": work, "Size": f"{size:,}"} | usage.cells()
        for size, usage in zip(sizes, usages, strict=True)
    ]
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = np.divide([sizes[1], *usages[1]], [sizes[0], *usages[0]])
    cells = [f"{work}: growth", *(f"**{ratio:.1f}×**" for ratio in ratios)]
    return [*rows, dict(zip(rows[0], cells, strict=True))]


def mdc_rows(quick):
    """M3MDC.fit at ten times the rows."""
    _, X, Y = scaled("yeast")
    sizes, rng = (300, 3_000) if quick else (2_500, 25_000), np.random.default_rng(0)
    drawn = rng.integers(len(X), size=sizes[1])
    X, Y = X[drawn] + rng.normal(0, 0.5 * X.std(axis=0), X[drawn].shape), Y[drawn]
    rows, repeats = [], 1 if quick else 5
    for model in (M3MDC(), M3MDC(kernel="rbf", n_components=300)):
        runs = [
            [in_fresh_process(measured_fit, model, X[:n], Y[:n])[0] for n in sizes]
            for _ in range(repeats)
        ]
        usages = [Usage(*medians) for medians in np.median(runs, axis=0)]
        rows += growth(f"`{model}`", sizes, usages)
    yield (
        "The rows are synthetic: Yeast's, drawn with replacement, with Gaussian noise of half "
        "each feature's standard deviation so that no two are alike. Medians of "
        f"{repeats} alternating runs to a gap of 1e-4, each in a fresh process. {MEMORY_NOTE}"
    )
    yield table(rows)


def labelled_posts(quick):
    """Distinct posts in random order, each with the first of its tags among the twenty topics."""
    frame = datasets.load("math-se").frame.drop_duplicates("text").sample(frac=1, random_state=0)
    frame = frame[: 2_000 if quick else 80_000]
    topics = [next((t for t in tags if t in datasets.TOPICS), "other") for tags in frame["tags"]]
    return frame["text"].tolist(), topics


def load_compiled_loops():
    MathTopicClassifier(n_features=8).fit(["one $0$", "two $1$"], [0, 1]).partial_fit(["$2$"], [2])


def measured_posts(texts, topics):
    load_compiled_loops()
    meter = Meter()
    MathTopicClassifier().fit(texts, topics)
    return meter.read()


def posts(quick):
    """MathTopicClassifier.fit at ten times the posts."""
    texts, topics = labelled_posts(quick)
    sizes = len(texts) // 10, len(texts)
    usages = [in_fresh_process(measured_posts, texts[:n], topics[:n]) for n in sizes]
    yield (
        f"Distinct math-se posts in random order, from raw text, in {len(set(topics))} classes: "
        'the first of a post\'s tags that is among the twenty topics, or else "other". Each size '
        f"is one run on one core, in a fresh process. {MEMORY_NOTE}"
    )
    yield table(growth("`MathTopicClassifier().fit`", sizes, usages))


def measured_stream(texts, topics):
    load_compiled_loops()
    model, meter, readings = MathTopicClassifier(), Meter(), {}
    for start in range(0, len(texts), BATCH):
        model.partial_fit(texts[start : start + BATCH], topics[start : start + BATCH])
        readings[model.n_documents_] = meter.read()
    return readings


def stream(quick):
    """MathTopicClassifier.partial_fit along a stream."""
    readings = list(in_fresh_process(measured_stream, *labelled_posts(quick)).items())
    marks = [readings[round(len(readings) * tenths / 10) - 1] for tenths in (1, 2, 4, 6, 8, 10)]
    yield (
        f"Distinct math-se posts in random order, {BATCH} in each call, in one fresh process. Each "
        f"row gives the time and the peak since the stream began. {MEMORY_NOTE}"
    )
    yield table([{"Posts so far": f"{n:,}"} | usage.cells() for n, usage in marks])


def new_topic(quick):
    """A post with a new topic, as the topics known grow."""
    texts, _ = labelled_posts(quick=True)
    counts, rows = MathTopicClassifier().count(texts[:400]), []
    for n in (10, 20) if quick else (20, 200):
        model = MathTopicClassifier(n_epochs=1).fit(counts[:n], range(n))
        new = [seconds(partial(model.partial_fit, counts[k], [k])) for k in range(n, n + 16)]
        known = [seconds(partial(model.partial_fit, counts[k], [0])) for k in range(n, n + 16)]
        rows += [
            {"Topics known": n, "Post": kind, "Mean": duration(np.mean(times))}
            for kind, times in {"new topic": new, "known topic": known}.items()
        ]
    yield "`partial_fit` on one post, already counted, sixteen times. The labels are made up."
    yield table(rows)


def first_calls():
    """How much longer the first fit of each kind takes than the second."""
    _, X, Y = scaled("edm")
    wide = sparse.random_array((len(X), 1_000), density=0.02, format="csr", random_state=0)
    y = Y[:, 0] == Y[0, 0]
    works = {
        "`TwoViewPA.fit`": lambda: TwoViewPA(1).fit(wide, y),
        "then `partial_fit` on one row": lambda: (
            TwoViewPA(1).fit(wide, y).partial_fit(wide[:1], y[:1])
        ),
        "`M3MDC.fit`, dense": lambda: M3MDC().fit(X, Y),
        "then wide and sparse": lambda: M3MDC().fit(wide, Y),
    }
    return {name: max(seconds(work) - seconds(work), 0) for name, work in works.items()}


def compiling(quick):
    """Compile time, which every other section leaves out."""
    with tempfile.TemporaryDirectory() as empty, mock.patch.dict(os.environ, NUMBA_CACHE_DIR=empty):
        cold, warm = in_fresh_process(first_calls), in_fresh_process(first_calls)
    yield (
        "What a process's first call takes beyond its second. numba compiles once after "
        "installing; later processes load the result from disk."
    )
    yield table(
        [
            {"Call": name, "Compiling": duration(cold[name]), "Loading": duration(warm[name])}
            for name in cold
        ]
    )
