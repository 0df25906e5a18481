"""TwoViewPA against scikit-learn, Vowpal Wabbit and river."""

import tempfile
from functools import cache, partial
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import SGDClassifier

from marginbook import TwoViewPA, datasets
from marginbook.mathtext import RICH_KINDS, MathVectorizer, split_document

from .measure import race, table, version, versus


class Corpus(NamedTuple):
    name: str
    X: Any
    y: np.ndarray
    split: int

    def __str__(self):
        n, d = self.X.shape
        return f"{self.name}: {n:,} texts, {d:,} columns, {self.X.nnz / n:.0f} non-zeros a row"


@cache
def corpora(quick):
    """Real tf-idf rows, prose then formulas: short ones from MATH, and long ones if at hand."""
    size = 1_000 if quick else 20_000
    problems = datasets.load("math-problems").frame.sample(frac=1, random_state=0)[:size]
    labelled = {"math-problems": (problems["text"], problems["subject"].str.endswith("Algebra"))}
    try:
        posts = datasets.load("math-se").frame[:size]
        analysis = [any("analysis" in tag for tag in tags) for tags in posts["tags"]]
        labelled["math-se"] = posts["text"], analysis
    except datasets.DataUnavailable:
        pass  # `describe` says so
    found = []
    for name, (texts, y) in labelled.items():
        prose = TfidfVectorizer(min_df=2).fit_transform(split_document(text)[0] for text in texts)
        formulas = MathVectorizer(RICH_KINDS, min_df=2, n_jobs=-1).fit_transform(texts)
        X = sparse.hstack([prose, formulas], format="csr")
        found.append(Corpus(name, X, np.array(y, dtype=int), prose.shape[1]))
    return found


def describe(found):
    absent = "" if len(found) > 1 else " math-se is absent: `marginbook fetch` gets it."
    return f"Rows are tf-idf of real prose and formulas ({'; '.join(map(str, found))}).{absent}"


def sklearn_pa(**options):
    return SGDClassifier(
        loss="hinge", penalty=None, learning_rate="pa1", eta0=1.0, fit_intercept=False, **options
    )


def check_learned(predicted, y):
    """A side that learned nothing must not win a race."""
    assert np.mean(predicted == y) > max(y.mean(), 1 - y.mean())


def one_pass(quick):
    """TwoViewPA.fit: one pass over sparse rows."""
    n, repeats = (5_000, 1) if quick else (200_000, 15)
    rows = []
    for corpus in corpora(quick):
        order = np.arange(n) % len(corpus.y)
        as_made, y = corpus.X[order], corpus.y[order]
        assert not as_made.has_sorted_indices
        forms = {"unsorted": as_made, "sorted": as_made.sorted_indices()}
        for (form, X), shuffle in product(forms.items(), (True, False)):
            ours = TwoViewPA(corpus.split, zeta=1000, shuffle=shuffle, random_state=0)
            theirs = sklearn_pa(max_iter=1, tol=None, shuffle=shuffle, random_state=0)
            for model in (theirs, ours):
                check_learned(model.fit(X, y).predict(corpus.X), corpus.y)
            times = race([partial(model.fit, X, y) for model in (theirs, ours)], repeats)
            work = {"Rows": corpus.name, "Indices": form, "Shuffled": shuffle}
            rows.append(work | versus("scikit-learn PA-I", *times))
        if version("vowpalwabbit"):
            in_order = partial(TwoViewPA(corpus.split, zeta=1000, shuffle=False).fit, as_made, y)
            work = {"Rows": corpus.name, "Indices": "unsorted", "Shuffled": False}
            for peer, *times in against_wabbit(corpus, order, in_order, min(repeats, 3)):
                rows.append(work | versus(peer, *times))
    yield (
        f"{describe(corpora(quick))} Each corpus is repeated to make {n:,} rows. Both sides get "
        f"the same matrix and the same order setting, and input checks are included. A row's "
        "indices are unsorted as the vectorisers leave them. "
        f"Medians of {repeats} alternating runs."
    )
    yield table(rows)
    yield (
        "Vowpal Wabbit learns the same rows with the hinge loss, a namespace for each view, from "
        "a cache file made beforehand, which it reads on a second thread. Its time for a cache "
        f"of one row is subtracted. Medians of {min(repeats, 3)}."
        if version("vowpalwabbit")
        else "Vowpal Wabbit is not installed, so it was skipped."
    )


def wabbit_lines(corpus):
    for row, label in zip(corpus.X.sorted_indices(), corpus.y, strict=True):
        cells = [*map("{}:{:.5g}".format, row.indices.tolist(), row.data.tolist())]
        k = np.searchsorted(row.indices, corpus.split)
        yield f"{2 * label - 1} |a {' '.join(cells[:k])} |b {' '.join(cells[k:])}\n"


def against_wabbit(corpus, order, ours, repeats):
    from vowpalwabbit import Workspace

    bits = max(18, corpus.X.shape[1].bit_length())
    common = ["--quiet", "--loss_function=hinge", "--noconstant", "--binary", "-b", str(bits)]

    def learn(text, n, options):
        files = ["--data", str(text), "--cache_file", f"{text}.cache"]
        workspace = Workspace(arg_list=[*common, *files, *options])
        seen, mistakes = workspace.get_weighted_examples(), workspace.get_sum_loss()
        workspace.finish()
        assert seen == n and (n == 1 or mistakes / n < min(corpus.y.mean(), 1 - corpus.y.mean()))

    lines = list(wabbit_lines(corpus))
    with tempfile.TemporaryDirectory() as folder:
        sizes = {Path(folder, "all.vw"): len(order), Path(folder, "one.vw"): 1}
        for text, n in sizes.items():
            with text.open("w") as file:
                file.writelines(lines[i] for i in order[:n])
            learn(text, n, [])
            text.write_text("")  # from here on, rows can only come from the cache
        for peer, options in [("Vowpal Wabbit", []), ("Vowpal Wabbit `--sgd`", ["--sgd"])]:
            works = [partial(learn, text, n, options) for text, n in sizes.items()]
            whole, start_up, our_time = race([*works, ours], repeats)
            yield peer, whole - start_up, our_time


def one_row(quick):
    """TwoViewPA.partial_fit: one sparse row at a time."""
    n, repeats = (200, 1) if quick else (2_000, 3)
    rows = []
    for corpus in corpora(quick):
        singles = [(corpus.X[i], corpus.y[i : i + 1]) for i in range(n + 1)]
        ours = partial(sparse_stream, partial(TwoViewPA, corpus.split, zeta=1000), singles)
        peers = {"scikit-learn PA-I": partial(sparse_stream, sklearn_pa, singles)}
        if version("river"):
            peers["river `PAClassifier`"] = partial(river_stream, singles)
        ours()()
        for peer, theirs in peers.items():
            laps = [race([theirs(), ours()], 1) for _ in range(repeats)]
            rows.append({"Rows": corpus.name} | versus(peer, *np.median(laps, axis=0) / n))
    yield (
        f"{describe(corpora(quick))} The time is for one call: the mean over {n:,} different rows, "
        f"after a first call that starts the model. Each side's rows are made beforehand in its "
        f"own form, CSR or dict. Medians of {repeats} alternating runs."
    )
    yield table(rows)
    if not version("river"):
        yield "river is not installed, so it was skipped."


def sparse_stream(make_model, singles):
    """Start a model on the first row, and return the work of learning the others."""
    model = make_model().partial_fit(*singles[0], classes=[0, 1])

    def work():
        for x, y in singles[1:]:
            model.partial_fit(x, y)

    return work


def river_stream(singles):
    from river.linear_model import PAClassifier

    model = PAClassifier(C=1.0, mode=1, learn_intercept=False)
    first, *others = [
        (dict(zip(x.indices.tolist(), x.data.tolist(), strict=True)), bool(y[0]))
        for x, y in singles
    ]
    model.learn_one(*first)

    def work():
        for x, y in others:
            model.learn_one(x, y)

    return work
