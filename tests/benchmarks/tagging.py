"""From raw text to a model of 100 tags: MathTagger against one-vs-rest SVMs."""

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.svm import LinearSVC

from marginbook import MathTagger, datasets
from marginbook.experiments.text_baseline import LATEX_TOKEN

from .measure import MEMORY_NOTE, Meter, Usage, duration, figure, in_fresh_process, table


def tagged_posts(n):
    """The posts that notebook 17 learns from, and their tags among the 100 commonest."""
    posts = datasets.load("math-se").frame
    common = set(posts["tags"][:30_000].explode().value_counts(sort=False).nlargest(100).index)
    posts = posts.assign(tags=[sorted(common.intersection(tags)) for tags in posts["tags"]])
    posts = posts[posts["tags"].map(bool)][:n]
    return posts["text"].tolist(), posts["tags"].tolist()


def tagger(texts, tags):
    MathTagger(n_features=8).fit(["one $0$", "two $1$"], [0, 1])  # load the compiled loop
    meter, model = Meter(), MathTagger()
    counts = model.count(texts)
    reading = meter.read().seconds
    model.fit(counts, tags)
    return reading, *meter.read()


def svms(texts, tags, tol):
    meter = Meter()
    options = {"sublinear_tf": True, "lowercase": False, "min_df": 2, "ngram_range": (1, 2)}
    X = TfidfVectorizer(token_pattern=LATEX_TOKEN, **options).fit_transform(texts)
    reading = meter.read().seconds
    svm = LinearSVC(C=0.5, dual=True, tol=tol, random_state=0)
    OneVsRestClassifier(svm).fit(X, MultiLabelBinarizer().fit_transform(tags))
    return reading, *meter.read()


def against_one_vs_rest(quick):
    """MathTagger.fit against one-vs-rest SVMs, from raw text."""
    posts, repeats = tagged_posts(500 if quick else 30_000), 1 if quick else 3
    works = {
        "`MathTagger()`": (tagger, *posts),
        "The baseline, at scikit-learn's tolerance": (svms, *posts, LinearSVC().tol),
        "The baseline, at `tol=0.1`": (svms, *posts, 0.1),
    }
    runs = [[in_fresh_process(*work) for work in works.values()] for _ in range(repeats)]
    medians = np.median(runs, axis=0)
    yield (
        f"{len(posts[0]):,} math-se posts and the 100 commonest tags. The baseline makes one fit, "
        "at the setting that notebook 17 chooses for two of its three measures; its tuning is not "
        f"counted. Medians of {repeats} alternating runs on one core, each in a fresh process. "
        f"{MEMORY_NOTE}"
    )
    yield table(
        [
            {"Method": name, "Reading": duration(reading)}
            | Usage(*usage).cells()
            | {"Time, against ours": f"{figure(usage[0] / medians[0, 1])}×"}
            for name, (reading, *usage) in zip(works, medians, strict=True)
        ]
    )
