"""The presets of `evaluate` for data with views: the protocol of notebook 4."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import Bunch

from marginbook.experiments.data_sets import own_folds, problems_of
from marginbook.experiments.engine import Fit, Protocol, score_all
from marginbook.experiments.methods import Method, checked_methods, tuned_names
from marginbook.experiments.metrics import Metric, Metrics, f1, suited
from marginbook.experiments.problems import Problem, are_strings, are_views, pose
from marginbook.experiments.splits import folds
from marginbook.experiments.tasks import Task, benchmark_task
from marginbook.validation import check_count

#: The data sets of the book's Table 2. Opinion Spam stands in for Product Review.
TWO_VIEW_DATA = ("ads", "webkb", "opinion-spam", "farm-ads")


def book_repeats(name: str) -> int:
    """The book's number of shuffles for a data set: ten for the paper's own two, else three."""
    return 10 if name in ("ads", "webkb") else 3


def two_view_benchmark(
    methods: Mapping[Any, Any],
    data: Any = None,
    *,
    cv: Any = None,
    n_repeats: int | None = None,
    metrics: Metrics | None = None,
    n_jobs: int | None = None,
    progress: bool = True,
) -> pd.DataFrame:
    """`evaluate` on data sets with two or more views, in repeats of five stratified folds.

    The result is that of `evaluate`.

    Parameters
    ----------
    methods : dict
        Names, each with a scikit-learn classifier, or with a `Method` that inner folds tune.
    data : list or dict, default=None
        Names from the catalogue, or your own: a pair ``([X1, X2], y)`` or ``(strings, y)``, a Bunch
        with ``X``, ``y`` and ``view_sizes``, or a `Task`. A dict gives them their names. The
        default is those of `TWO_VIEW_DATA` that can be had.
    cv : as for `evaluate`, or None, default=None
        Your own folds. None is a Bunch's ``folds``, if it has them, and else the book's.
    n_repeats : int or None, default=None
        The number of shuffles, at least 1, in place of `cv`. More narrow an interval. None is that
        of the book's stored scores: ten for the data sets named "ads" and "webkb", and three for
        any other.
    metrics : dict or None, default=None
        Names, each with a function of the true and the predicted labels; higher is better. None
        gives those of `evaluate`.
    n_jobs : int or None, default=None
        The number of joblib workers. None is one, and -1 is every core. It changes no result.
    progress : bool, default=True
        Whether to show a progress bar.

    Examples
    --------
    >>> from marginbook import TwoViewPA
    >>> y = np.arange(40) % 2
    >>> toy = [np.eye(2)[y], np.ones((40, 3))], y
    >>> scores = two_view_benchmark({"Mine": TwoViewPA()}, {"toy": toy}, progress=False)
    >>> len(scores), scores["metric"][0]
    (15, 'f1')
    """
    checked = checked_methods(methods)
    if n_repeats is not None and check_count("n_repeats", n_repeats) and cv is not None:
        raise ValueError("give cv or n_repeats, not both")

    def posed(name: str, found: Any, cv: Any) -> Problem:
        X, y, groups = _views_and_labels(found)
        if cv is None:
            repeated = partial(folds, n_repeats=n_repeats or book_repeats(name), groups=groups)
            cv = repeated if n_repeats or own_folds(found) is None else own_folds(found)
        return pose(checked, name, X, y, cv, metrics, groups)

    problems = problems_of(data, TWO_VIEW_DATA, cv, posed)
    return score_all(checked, problems, Protocol(), n_jobs, progress)


def compare(
    task: Task,
    methods: Mapping[Any, Any],
    n_repeats: int = 1,
    score: Metric = f1,
    n_jobs: int | None = None,
    *,
    seed: int = 0,
    clean: Any = None,
) -> pd.DataFrame:
    """The protocol of `two_view_benchmark` on one task, with a look inside the fitted models.

    The result has a row for each fold and method: its score, the parameters chosen, and the
    first view's learned weight ``eta``, where there is one. The default `score` gives way to
    `macro_f1` unless the labels are 1 and one other number. `seed` is that of the `folds`. Every
    estimator gets sparse rows.

    If the task's labels were spoiled on purpose, `clean` may hold the true ones. A column of that
    name then scores the same predictions against them. Nothing is fitted or tuned on them.

    Parameters
    ----------
    task : Task
        The labels and the views.
    methods : dict
        Names, each with a scikit-learn classifier, or with a `Method` that inner folds tune.
    n_repeats : int, default=1
        The number of shuffles, at least 1. More narrow an interval, though never to nothing.
    score : function, default=f1
        Of the true and the predicted labels; higher is better.
    n_jobs : int or None, default=None
        The number of joblib workers. None is one, and -1 is every core. It changes no result.
    seed : int, default=0
        Seeds the shuffles.
    clean : array of shape (n,) or None, default=None
        The true labels, if the task's were spoiled.
    """
    if clean is not None and np.shape(clean) != (len(task.y),):
        raise ValueError(f"clean must have a label for each of the task's {len(task.y)} rows")
    checked, score = checked_methods(methods), suited(score, task.y)
    cv = partial(folds, n_repeats=n_repeats, groups=task.groups, seed=seed)
    problem = pose(checked, task.title, task.views, task.y, cv, {"score": score}, task.groups)
    protocol = Protocol(keep=partial(_look_inside, checked, score, clean), densify=False)
    scores = score_all(checked, [problem], protocol, n_jobs, progress=False)
    scores = scores.sort_values("fold", kind="stable", ignore_index=True)
    return scores.drop(columns="metric").rename(columns={"value": "score"})


def _look_inside(methods: Mapping[Any, Method], score: Metric, clean: Any, fit: Fit) -> dict:
    """The further columns of `compare`."""
    chosen = {name: fit.model.get_params()[name] for name in tuned_names(methods[fit.method])}
    found = {"eta": np.ravel(getattr(fit.model, "eta_", np.nan))[0], **chosen}
    if clean is None:
        return found
    return {"clean": score(np.asarray(clean)[fit.test], fit.predicted), **found}


def _views_and_labels(data: Any) -> tuple[Any, Any, Any]:
    """A data set's views or raw strings, its labels, and its groups."""
    if isinstance(data, Bunch):
        data = benchmark_task(data)
    if isinstance(data, Task):
        return data.views, data.y, data.groups
    is_pair = isinstance(data, tuple | list) and len(data) == 2
    if not (is_pair and (are_views(data[0]) or are_strings(data[0]))):
        raise ValueError(
            "it must be a pair ([X1, X2], y) or (strings, y), a Task, or a Bunch with view_sizes"
        )
    return data[0], data[1], None
