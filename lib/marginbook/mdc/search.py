"""M3MDC that chooses its own kernel, width and cost."""

from collections.abc import Iterator, Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold, check_cv
from sklearn.utils import check_random_state

from marginbook.mdc import path
from marginbook.mdc.base import PairClassifier, check_size
from marginbook.mdc.decoding import ClassVectors, class_vectors, decode
from marginbook.mdc.feature_map import FeatureMap, kernel_function, scale_gamma
from marginbook.mdc.labels import Labels
from marginbook.mdc.m3mdc import M3MDC
from marginbook.mdc.metrics import SCORERS
from marginbook.mdc.pairs import Pairs, class_pairs
from marginbook.mdc.penalties import Nuclear
from marginbook.mdc.scaling import unit_scaling
from marginbook.mdc.weights import label_weights, without_weightless
from marginbook.validation import check_choice, check_number


class _Fold(NamedTuple):
    """An inner fold: its row numbers, and the binary problems of its training rows."""

    train: np.ndarray
    test: np.ndarray
    labels: Labels  # the classes that `train` shows, as their codes among all rows
    pairs: Pairs
    vectors: ClassVectors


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

    Attributes
    ----------
    best_params_ : dict
        The ``kernel``, ``width`` (None if linear) and ``cost`` that were chosen.
    best_score_ : float
        Their mean score on the inner folds. It is optimistic, since they were chosen by it.
    best_estimator_ : M3MDC
        The chosen model, fitted on all the rows. It has the weights, correlations and duality gap.
    cv_results_ : DataFrame
        Each setting, its ``mean_test_score``, and ``split0_test_score`` and so on.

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
        folds = [*self._folds(X, labels, codes, weights)]
        given, X = X, unit_scaling(X[weights > 0], self.scale)(X)
        truth, metric = np.where(codes < 0, np.nan, codes), SCORERS[self.scoring].metric
        costs = sorted({*map(float, self.costs)})
        scores: dict[tuple, list[float]] = {}
        for kernel in dict.fromkeys(self.kernels):
            for width, fold, run in self._runs(X, weights, kernel, folds, costs):
                for cost, margins in zip(costs, run, strict=True):
                    said = decode(margins, fold.labels, fold.vectors, self.decoding)
                    score = metric(truth[fold.test], said, sample_weight=weights[fold.test])
                    scores.setdefault((kernel, width, cost), []).append(score)
        means = np.mean([*scores.values()], axis=1)
        kernel, width, cost = [*scores][best := means.round(12).argmax()]
        model = self._model(kernel=kernel, gamma=scale_gamma(X, kernel, weights) / (width or 1))
        model.lambda1, model.lambda2 = self._lambdas(cost, m)
        model._check_parameters()
        model._fit(model._check(given, reset=True), labels, codes, row_weights)
        self.best_estimator_, self._labels, self._vectors = model, model._labels, model._vectors
        self.best_params_ = {"kernel": kernel, "width": width, "cost": cost}
        self.best_score_ = float(means[best])
        settings = pd.DataFrame([*scores], columns=[*self.best_params_])
        splits = pd.DataFrame(scores.values()).rename(columns="split{}_test_score".format)
        self.cv_results_ = settings.assign(mean_test_score=means).join(splits)

    def _folds(self, X: Any, labels: Labels, codes: Any, weights: Any) -> Iterator[_Fold]:
        """The inner folds, less the rows that have no weight or no label."""
        if isinstance(self.cv, Integral):
            rows = np.flatnonzero(weights)
            splitter = KFold(self.cv, shuffle=True, random_state=self.random_state)
            splits = [(rows[train], rows[test]) for train, test in splitter.split(rows)]
        else:
            splits = [*check_cv(self.cv).split(X, codes[:, 0] if codes.shape[1] == 1 else codes)]
        if not splits:
            raise ValueError("cv gave no folds: if it is a generator, make it a list")
        coded = Labels(labels.names, [np.arange(len(known)) for known in labels.classes], False)
        for number, split in enumerate(splits):
            train, test = (np.arange(len(codes))[rows] for rows in split)
            train, test = train[weights[train] > 0], test[weights[test] > 0]
            if not (len(test) and (codes[train] >= 0).any(axis=0).all()):
                raise ValueError(
                    f"inner fold {number} has no row to test on, or no training label in some "
                    "dimension: there are too few labelled rows for these folds"
                )
            hinges = label_weights(labels, codes[train], weights[train], self.class_weight)
            shown, recoded = without_weightless(coded, codes[train], hinges)
            vectors = class_vectors(recoded, weights[train])
            yield _Fold(train, test, shown, Pairs(shown, recoded, hinges), vectors)

    def _runs(
        self, X: Any, weights: Any, kernel: str, folds: list[_Fold], costs: list[float]
    ) -> Iterator[tuple[float | None, _Fold, Any]]:
        """Each width and fold, with the held-out margins at every cost."""
        is_exact = kernel != "linear" and X.shape[0] <= self.n_components
        for width, Z in self._spaces(X, weights, kernel, is_exact):
            for fold in folds:
                train, test, _, pairs, _ = fold
                penalties = [Nuclear(*self._lambdas(cost, pairs.m)) for cost in costs]
                if not pairs.m:
                    yield width, fold, [np.empty((len(test), 0))] * len(costs)
                elif is_exact:
                    K, K_test = (Z[rows].take(train, axis=1) for rows in (train, test))
                    yield width, fold, path.on_kernel(K, K_test, pairs, penalties)
                else:
                    yield width, fold, path.on_features(Z[train], Z[test], pairs, penalties)

    def _spaces(self, X: Any, weights: Any, kernel: str, is_exact: bool) -> Iterator[tuple]:
        """Each width, with the kernel matrix of all rows, or else with their features."""
        if kernel == "linear":
            yield None, X
            return
        widths = sorted({*map(float, self.widths)}, reverse=True)
        gamma = scale_gamma(X, kernel, weights)
        if is_exact:  # a narrower kernel is a power of the widest, so distances are measured once
            widest = kernel_function(X, kernel, gamma / widths[0])(X, X)
            yield from ((width, widest ** (widths[0] / width)) for width in widths)
            return
        for width in widths:
            function = kernel_function(X, kernel, gamma / width)
            rng = check_random_state(self.random_state)
            yield width, FeatureMap(X[weights > 0], function, self.n_components, rng)(X)
