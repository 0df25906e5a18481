"""M3MDC that chooses its own kernel, width and cost."""

import os
import traceback
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import starmap
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.utils import check_random_state
from tqdm import tqdm

from marginbook.mdc import path
from marginbook.mdc.base import PairClassifier, check_size, one_blas_thread
from marginbook.mdc.feature_map import FeatureMap, kernel_function, scale_gamma
from marginbook.mdc.folds import Fold, Table, inner_splits
from marginbook.mdc.labels import Labels
from marginbook.mdc.m3mdc import M3MDC
from marginbook.mdc.metrics import SCORERS
from marginbook.mdc.pairs import class_pairs
from marginbook.mdc.penalties import Nuclear
from marginbook.mdc.scaling import unit_scaling
from marginbook.mdc.weights import label_weights
from marginbook.validation import check_choice, check_count, check_number

PATIENCE = 3  # the seconds after which a fit shows its progress unasked


def _ranked(scores: dict[tuple, float]) -> list[tuple]:
    """The settings from best to worst. Those that tie, up to rounding, keep their order."""
    return sorted(scores, key=lambda setting: -np.round(scores[setting], 12))


def _progress_bar(verbose: bool | str) -> tqdm:
    """A bar for a fit. With "auto" it waits, and leaves a loop of joblib's to its caller."""
    callers = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(None))
    waits = verbose == "auto"
    silent = waits and any(name.startswith("joblib.") for name in callers)
    silent = silent or not verbose or bool(os.environ.get("TQDM_DISABLE"))
    timing = {"delay": PATIENCE if waits else 0, "mininterval": 0, "miniters": 0}
    return tqdm(desc="M3MDCCV", unit="step", leave=False, disable=silent, **timing)


class M3MDCCV(PairClassifier):
    r"""`M3MDC` with the kernel, width and cost that score best in a cross-validation of its own.

    A *cost* c stands for :math:`\lambda_1 = (1 - s) / c` and :math:`\lambda_2 = s / (c m)`, where
    s is the `coupling` and m the number of pairs. At :math:`\mathbf C = \mathbf I / m` that is the
    penalty of independent SVMs of cost c. A *width* divides the γ of ``gamma="scale"``. A tie
    goes to the first kernel, the greatest width and the lowest cost.

    Parameters
    ----------
    kernels : sequence of {"linear", "laplacian", "rbf"}, default=("linear", "laplacian")
        The kernels to try. Each but the linear is tried at every width, so more take longer.
    widths : sequence of float, default=(2, 1, 0.5)
        The widths to try for each non-linear kernel, all positive. A greater width gives a smoother
        boundary.
    costs : sequence of float, default=(0.2, 1, 5, 25)
        The costs to try, all positive. A higher cost fits the training rows more closely.
    coupling : float, default=0.5
        The share of the penalty that couples the pairs, from 0 to below 0.999. More makes them
        share fewer directions. At 0 they are independent SVMs.
    cv : int, splitter or iterable of (train, test), default=3
        The inner folds. A number, at least 2, gives that many shuffled folds. More choose more
        surely, and take longer.
    scoring : {"hamming_score", "exact_match", "sub_exact_match"}, default="hamming_score"
        The metric whose mean over the inner folds is maximised.
    tol : float, default=0.001
        The relative duality gap at which the final fit stops, from 0 to below 1. More stops sooner.
        The inner fits stop at 0.01.
    n_components : int, default=2000
        The most training rows on which a kernel's features are built, from 1 to 10,000. More is
        exacter and slower.
    class_weight : list, dict, "balanced" or None, default=None
        The factors of each class's hinge losses, as for `M3MDC`.
    random_state : int, RandomState or None, default=0
        The seed of the folds, and of the rows for a kernel's approximation.
    scale : bool, default=True
        Scale each dense column to [0, 1] first, as for `M3MDC`.
    decoding : {"vote", "joint"}, default="vote"
        How margins become labels, as for `M3MDC`, in the inner folds too. Changing it after a fit
        changes the predictions, and keeps the chosen setting.
    max_train_size : int or None, default=2000
        The most rows that an inner fold trains on, at least 1, drawn at random. More choose more
        surely, and take longer. If that leaves out over half of a fold's rows, that fold alone is
        used, and a *runoff* decides: the two best pairs of kernel and width try every cost on all
        its rows. There is no limit if it is None, or if the only kernel is the linear. The final
        fit has all the rows.
    n_jobs : int or None, default=None
        How many threads fit the inner folds. None is one, and -1 is every core. It changes no
        result.
    verbose : bool or "auto", default="auto"
        Show a progress bar on standard error. "auto" shows it after three seconds, unless the fit
        is a job of joblib's, as in a cross-validation. ``TQDM_DISABLE=1`` hides it.

    Attributes
    ----------
    best_params_ : dict
        The ``kernel``, ``width`` (None if linear) and ``cost`` that were chosen.
    best_score_ : float
        Their mean score on the inner folds, or their score in the runoff. It is optimistic, since
        they were chosen by it.
    best_estimator_ : M3MDC
        The chosen model, fitted on all the rows. It has the weights, correlations and duality gap.
    cv_results_ : DataFrame
        Each setting, its ``mean_test_score``, and ``split0_test_score`` and so on. After a runoff,
        also ``runoff_score``, which is NaN for the settings that were not in it.

    Examples
    --------
    >>> X = np.linspace(0, 1, 60)[:, None]
    >>> Y = np.c_[X > 0.5, abs(X - 0.5) < 0.25]
    >>> model = M3MDCCV().fit(X, Y)
    >>> model.best_params_["kernel"], model.predict([[0.4], [0.9]]).tolist()
    ('laplacian', [[False, True], [True, False]])
    """

    def __init__(
        self,
        kernels: Sequence[str] = ("linear", "laplacian"),
        widths: Sequence[float] = (2, 1, 0.5),
        costs: Sequence[float] = (0.2, 1, 5, 25),
        *,
        coupling: float = 0.5,
        cv: Any = 3,
        scoring: str = "hamming_score",
        tol: float = 1e-3,
        n_components: int = 2000,
        class_weight: Any = None,
        random_state: Any = 0,
        scale: bool = True,
        decoding: str = "vote",
        max_train_size: int | None = 2000,
        n_jobs: int | None = None,
        verbose: bool | str = "auto",
    ) -> None:
        self.kernels = kernels
        self.widths = widths
        self.costs = costs
        self.coupling = coupling
        self.cv = cv
        self.scoring = scoring
        self.tol = tol
        self.n_components = n_components
        self.class_weight = class_weight
        self.random_state = random_state
        self.scale = scale
        self.decoding = decoding
        self.max_train_size = max_train_size
        self.n_jobs = n_jobs
        self.verbose = verbose

    def margins(self, X: Any) -> np.ndarray:
        """w·x + b of `best_estimator_` for each row and pair, shape (n, m).

        Parameters
        ----------
        X : array, DataFrame or sparse matrix of shape (n, d)
            The rows, as numbers. For words and gaps, put `table_encoder` first.
        """
        X = self._check(X, reset=False)
        return self.best_estimator_.margins(X)

    def _check_parameters(self) -> None:
        for name in ("kernels", "widths", "costs"):
            if np.ndim(values := getattr(self, name)) != 1 or not len(values):
                raise ValueError(f"{name} must be a list of one or more values, not {values!r}")
        for kernel in self.kernels:
            check_choice("each kernel", kernel, ("linear", "laplacian", "rbf"))
        for value in (*self.widths, *self.costs):
            check_number("each width and cost", value, 1e-9, 1e9)
        check_number("coupling", self.coupling, 0, 0.999, closed=True)
        check_choice("scoring", self.scoring, SCORERS)
        check_choice("verbose", self.verbose, ("auto", True, False))
        if self.max_train_size is not None:
            check_count("max_train_size", self.max_train_size)
        self._model()._check_parameters()

    def _model(self, **chosen: Any) -> M3MDC:
        """An unfitted `M3MDC` with these settings, and those that the search passes on."""
        shared = "tol", "n_components", "class_weight", "random_state", "scale", "decoding"
        return M3MDC(**chosen, **{name: getattr(self, name) for name in shared})

    def _lambdas(self, cost: float, m: int) -> tuple[float, float]:
        """The λ₁ and λ₂ of this cost, for m pairs."""
        return (1 - self.coupling) / cost, self.coupling / (cost * max(m, 1))

    def _fit(self, X: Any, labels: Labels, codes: np.ndarray, row_weights: np.ndarray) -> None:
        weights = row_weights * label_weights(labels, codes, row_weights, self.class_weight).any(1)
        m, n_kept = len(class_pairs(labels)), int(np.count_nonzero(weights))
        for kernel in self.kernels:
            check_size(m, n_kept, X.shape[1], None if kernel == "linear" else self.n_components)
        splits = inner_splits(self.cv, X, codes, weights, self.random_state)
        scaled = unit_scaling(X[weights > 0], self.scale)(X)
        with _progress_bar(self.verbose) as bar:
            kernel, width, cost = self._choose(Table(scaled, labels, codes, weights), splits, bar)
            gamma = scale_gamma(scaled, kernel, weights) / (width or 1)
            model = self._model(kernel=kernel, gamma=gamma)
            model.lambda1, model.lambda2 = self._lambdas(cost, m)
            model._check_parameters()
            bar.set_postfix_str("final fit", refresh=False)
            bar.update(0)
            model._fit(model._check(X, reset=True), labels, codes, row_weights)
        self.best_estimator_, self._labels, self._vectors = model, model._labels, model._vectors
        self.best_params_ = {"kernel": kernel, "width": width, "cost": cost}

    def _choose(self, table: Table, splits: list, bar: tqdm) -> tuple[str, float | None, float]:
        """The best kernel, width and cost. Sets `cv_results_` and `best_score_`."""
        widths = sorted({*map(float, self.widths)}, reverse=True)
        kernels = dict.fromkeys(self.kernels)
        spaces = [(k, width) for k in kernels for width in ([None] if k == "linear" else widths)]
        is_limited = self.max_train_size is not None and [*kernels] != ["linear"]
        limit: Any = self.max_train_size if is_limited else np.inf
        largest, n_finalists = max(splits, key=lambda split: len(split[0])), 0
        if len(largest[0]) > 2 * limit:  # a sample favours smoother settings than all the rows do
            splits, n_finalists = [largest], min(len(spaces), 2)
        bar.total = len(spaces) * len(splits) + n_finalists + 1

        rng = check_random_state(self.random_state)
        samples = [(table.sample(train, limit, rng), test) for train, test in splits]
        is_exact = min(limit, len(table.codes)) <= self.n_components
        scores = self._scores(table, spaces, samples, is_exact, bar)
        means = {setting: float(np.mean(values)) for setting, values in scores.items()}
        settings = pd.DataFrame([*scores], columns=["kernel", "width", "cost"])
        by_split = pd.DataFrame(scores.values()).rename(columns="split{}_test_score".format)
        self.cv_results_ = settings.assign(mean_test_score=means.values()).join(by_split)
        if n_finalists:
            leaders = [*dict.fromkeys(setting[:2] for setting in _ranked(means))][:n_finalists]
            finalists = sorted(leaders, key=spaces.index)
            runoff = self._scores(table, finalists, splits, False, bar)
            means = {setting: score for setting, [score] in runoff.items()}
            self.cv_results_["runoff_score"] = [means.get(setting, np.nan) for setting in scores]
        best = _ranked(means)[0]
        self.best_score_ = means[best]
        return best

    def _scores(
        self, table: Table, spaces: list, splits: list, is_exact: bool, bar: tqdm
    ) -> dict[tuple, list[float]]:
        """Each split's score for each (kernel, width) of `spaces` at each cost."""
        folds = [table.fold(train, test, self.class_weight) for train, test in splits]
        jobs = starmap(delayed(self._fold_scores), self._paths(table, spaces, folds, is_exact))
        scores: dict[tuple, list[float]] = {}
        for found in Parallel(self.n_jobs, require="sharedmem", return_as="generator")(jobs):
            for setting, score in found.items():
                scores.setdefault(setting, []).append(score)
            bar.update()
        return scores

    def _paths(self, table: Table, spaces: list, folds: list[Fold], is_exact: bool) -> Iterator:
        """Each (kernel, width) and fold, with a function of `path` that has been given its rows."""
        X, weights = table.X, table.weights
        for kernel in dict.fromkeys(kernel for kernel, _ in spaces):
            widths = [width for name, width in spaces if name == kernel]
            gamma = scale_gamma(X, kernel, weights)
            if is_exact and kernel != "linear":
                widest = kernel_function(X, kernel, gamma / widths[0])  # the others are its powers
                for fold in folds:
                    rows = X[fold.train]
                    solve = partial(path.on_kernel, widest(rows, rows), widest(X[fold.test], rows))
                    for width in widths:
                        yield (kernel, width), fold, partial(solve, power=widths[0] / width)
                continue
            for width in widths:
                feature_map = None
                if kernel != "linear":
                    function = kernel_function(X, kernel, gamma / width)
                    rng = check_random_state(self.random_state)
                    feature_map = FeatureMap(X[weights > 0], function, self.n_components, rng)
                for fold in folds:
                    rows = X[fold.train], X[fold.test]
                    solve = partial(path.on_features, *rows, feature_map=feature_map)
                    yield (kernel, width), fold, solve

    def _fold_scores(self, space: tuple, fold: Fold, solve: Callable) -> dict[tuple, float]:
        """The score of a (kernel, width) in one fold, at each cost."""
        costs, m = sorted({*map(float, self.costs)}), fold.pairs.m
        penalties = [Nuclear(*self._lambdas(cost, m)) for cost in costs]
        no_margins = np.empty((len(costs), len(fold.test), 0))
        with one_blas_thread():  # a worker may have a limit of its own
            run = solve(fold.pairs, penalties) if m else no_margins
            return {
                (*space, cost): fold.score(margins, self.decoding, self.scoring)
                for cost, margins in zip(costs, run, strict=True)
            }
