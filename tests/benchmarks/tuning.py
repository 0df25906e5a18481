"""A tuned two-view benchmark against scikit-learn's nested grid search."""

from functools import partial

import numpy as np
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV

from marginbook import TwoViewPA, datasets, experiments

from .measure import race, table, versus

GRID = {"C": [0.1, 0.3, 1, 3, 10], "gamma": [0.01, 0.1, 1]}


def ours(data, splits):
    method = {"tuned": experiments.Method(TwoViewPA(zeta=1000, shuffle=False), GRID)}
    return experiments.two_view_benchmark(method, data, cv=splits, progress=False)["value"]


def grid_search(data, splits):
    X, y, scores = data.X, np.asarray(data.y), []
    for train, test in splits:
        model, inner = (
            TwoViewPA(data.view_sizes[0], zeta=1000, shuffle=False),
            experiments.folds(y[train], 3),
        )
        search = GridSearchCV(model, GRID, scoring="f1", cv=inner).fit(X[train], y[train])
        scores.append(100 * f1_score(y[test], search.predict(X[test])))
    return scores


def against_nested_search(quick):
    """two_view_benchmark, tuned, against GridSearchCV."""
    rows, repeats = [], 1 if quick else 5
    for data in map(datasets.load, ("ads", "webkb")):
        splits = experiments.folds(data.y)[: 1 if quick else 5]
        assert np.allclose(ours(data, splits), grid_search(data, splits))
        times = race([partial(run, data, splits) for run in (grid_search, ours)], repeats)
        rows.append({"Data": data.title} | versus("GridSearchCV", *times))
    yield (
        "`TwoViewPA` on the same fifteen settings, three inner folds and five outer folds. Both "
        f"sides give the same scores. Medians of {repeats} alternating runs."
    )
    yield table(rows)
