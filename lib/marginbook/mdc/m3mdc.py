"""The M3MDC estimator."""

import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted
from tqdm import tqdm

from marginbook.mdc import solvers
from marginbook.mdc.base import PairClassifier, check_size
from marginbook.mdc.decoding import DECODINGS, class_vectors
from marginbook.mdc.feature_map import KERNELS, FeatureMap, kernel_function
from marginbook.mdc.labels import Labels
from marginbook.mdc.pairs import Pairs, class_pairs
from marginbook.mdc.penalties import Nuclear, covariance
from marginbook.mdc.scaling import Scaling, unit_scaling
from marginbook.mdc.solvers.problem import Problem, Solution, simplify, warn
from marginbook.mdc.weights import label_weights, without_weightless
from marginbook.validation import check_choice, check_count, check_number


def _with_progress(rounds: Iterator[Solution]) -> Iterator[Solution]:
    """Pass the rounds on, showing each one's objective and gap."""
    with tqdm(desc="M3MDC", unit=" rounds") as bar:
        for step in rounds:
            bar.set_postfix_str(f"objective {step.objective:.7g}, gap {step.gap:.1e}", False)
            bar.update()
            yield step


class M3MDC(PairClassifier):
    r"""Maximum margin multi-dimensional classification (Jia and Zhang, AAAI 2020).

    Each pair of classes in each dimension gets a hyperplane, and a learned covariance
    :math:`\mathbf C` couples all :math:`m` of them:

    .. math::
        \min_{\mathbf W, \mathbf b, \mathbf C} & \sum_{i,j}
        \max(0, 1 - y^i_j (\mathbf w_i \cdot \mathbf x^i_j + b_i)) \\
        & + \frac{\lambda_1}{2} \operatorname{tr}(\mathbf W \mathbf W^\top)
        + \frac{\lambda_2}{2} \operatorname{tr}(\mathbf W \mathbf C^{-1} \mathbf W^\top)

    over :math:`\mathbf C \succeq 0` of trace at most 1.

    Parameters
    ----------
    lambda1 : float, default=0.001
        The weight of the Frobenius penalty, at least 1e-12. More gives wider margins.
    lambda2 : float, default=0.1
        The weight of the coupling penalty, at least 0. More makes the hyperplanes share fewer
        directions. At 0 the pairs are independent SVMs of cost ``1 / lambda1``.
    kernel : {"linear", "rbf", "laplacian", "poly"} or callable, default="linear"
        The similarity of two rows. A callable takes two matrices of rows and returns their kernel
        matrix, as for ``SVC``.
    solver : {"auto", "alternating"}, default="auto"
        The algorithm. "auto" is ADMM, which finds the global optimum. "alternating" is the poster's
        method, which can stall above it: `duality_gap_` bounds by how much.
    tol : float, default=0.0001
        The relative duality gap at which to stop, from 0 to below 1. More stops sooner, further
        from the optimum. "alternating" also stops when a round lowers the objective by less than
        this share.
    gamma : float or "scale", default="scale"
        The γ, above 0, of ``exp(-γ ‖x - x'‖²)``, ``exp(-γ ‖x - x'‖₁)`` or ``(γ x·x' + coef0) **
        degree``. More lets the boundaries bend more sharply. "scale" is 1 over the mean of ‖x −
        x̄‖², of ‖x − x̄‖₁ or of ‖x‖², in that order.
    degree : int, default=3
        The degree of the "poly" kernel, at least 1. More lets the boundaries bend more.
    coef0 : float, default=1.0
        The constant of the "poly" kernel, at least 0. More favours the terms of low degree.
    n_components : int, default=1000
        The most training rows on which a kernel's features are built, from 1 to 10,000. With more
        rows, a random subset gives Nyström's approximation. More is exacter and slower.
    max_iter : int, default=200
        The most rounds, at least 1. More lets a hard problem reach `tol`. Running out of them gives
        a ``ConvergenceWarning``.
    warm_start : bool, default=False
        Start from the last solution, if it has the shape of the new one.
    verbose : bool, default=False
        Show each round's objective and gap on standard error.
    random_state : int, RandomState or None, default=0
        The seed of the rows for a kernel's approximation. Nothing else depends on it.
    class_weight : list, dict, "balanced" or None, default=None
        Multiplies the hinge losses of a class's rows. A list has a ``{class: weight}``, "balanced"
        or None for each dimension. "balanced" alone serves them all, and a dict alone a single one.
    scale : bool, default=True
        Scale each dense column to [0, 1] on the training rows, so that its unit does not matter.
        Sparse rows such as tf-idf stay as they are. The lambdas, `gamma`, `covariance_` and the
        certificate all refer to the scaled columns. False solves the problem for X as given.
    decoding : {"vote", "joint"}, default="vote"
        How margins become labels. "vote" takes the class with most wins in each dimension, and a
        tie goes to the largest sum of margins. "joint" takes the best class vector seen in
        training, by the sum of log σ(1.5 · signed margin) over the pairs that its classes are in,
        plus half the log of its frequency over the product of its classes' frequencies. It aims at
        exact matches. It can be changed after a fit.

    Attributes
    ----------
    coef_ : ndarray of shape (m, d)
        :math:`\mathbf W^\top`, in the units of X. With a kernel, its columns are those of
        ``feature_map_(X)``.
    intercept_ : ndarray of shape (m,)
        Each pair's b.
    pairs_ : list of m tuples
        The dimension's number, the class labelled +1 and the class labelled −1.
    covariance_ : ndarray of shape (m, m)
        The best :math:`\mathbf C` for the hyperplanes.
    objective_ : float
        The objective at the solution.
    duality_gap_ : float
        The relative duality gap: the optimum is at least ``objective_ * (1 - duality_gap_)``.
    multipliers_ : list of m ndarrays
        The feasible dual point α that proves it, laid out like `one_vs_one_tasks`. Labels of
        weight 0 are left out, as if missing.
    history_ : DataFrame
        For each round: ``objective``, ``bound`` (the dual objective), ``gap`` and ``seconds``.
    n_iter_ : int
        The number of rounds.
    feature_map_ : callable or None
        Gives rows their coordinates in the kernel's space. None for the linear kernel.

    Examples
    --------
    >>> X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> Y = [["folk", "calm"], ["folk", "wild"], ["rock", "calm"], ["rock", "wild"]]
    >>> model = M3MDC().fit(X, Y)
    >>> model.pairs_
    [(0, 'folk', 'rock'), (1, 'calm', 'wild')]
    >>> model.predict([[0.9, 0.2]]).tolist(), model.duality_gap_ <= 1e-4
    ([['rock', 'calm']], True)
    """

    coef_: np.ndarray
    multipliers_: list[np.ndarray]

    def __init__(
        self,
        lambda1: float = 0.001,
        lambda2: float = 0.1,
        kernel: str | Callable = "linear",
        solver: str = "auto",
        tol: float = 1e-4,
        *,
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 1.0,
        n_components: int = 1000,
        max_iter: int = 200,
        warm_start: bool = False,
        verbose: bool = False,
        random_state: Any = 0,
        class_weight: Any = None,
        scale: bool = True,
        decoding: str = "vote",
    ) -> None:
        self.lambda1 = lambda1
        self.lambda2 = lambda2
        self.kernel = kernel
        self.solver = solver
        self.tol = tol
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.n_components = n_components
        self.max_iter = max_iter
        self.warm_start = warm_start
        self.verbose = verbose
        self.random_state = random_state
        self.class_weight = class_weight
        self.scale = scale
        self.decoding = decoding

    def margins(self, X: Any) -> np.ndarray:
        """w·x + b for each row and pair, shape (n, m). Positive favours the pair's +1 class.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix of shape (n, d)
            The rows, as numbers. For words and gaps, put `table_encoder` first.
        """
        X = self._check(X, reset=False)
        return (self.feature_map_(X) if self.feature_map_ else X) @ self.coef_.T + self.intercept_

    def correlations(self) -> pd.DataFrame:
        """`covariance_` scaled to a unit diagonal, with each pair named "dimension: a vs b".

        A pair whose hyperplane has vanished (under a millionth of the trace) has 0 with the rest.
        """
        check_is_fitted(self)
        variances = self.covariance_.diagonal()
        scales = np.where(variances > 1e-6, variances, np.inf) ** -0.5
        matrix = (self.covariance_ * np.outer(scales, scales)).clip(-1, 1)
        np.fill_diagonal(matrix, 1)
        names = [f"{self._labels.names[j]}: {plus} vs {minus}" for j, plus, minus in self.pairs_]
        return pd.DataFrame(matrix, index=names, columns=names)

    def _check_parameters(self) -> None:
        check_number("lambda1", self.lambda1, 1e-12, 1e15, closed=True)
        check_number("lambda2", self.lambda2, 0, 1e15, closed=True)
        check_number("tol", self.tol, 0, 1, closed=True)
        check_number("coef0", self.coef0, 0, closed=True)
        check_choice("solver", self.solver, ("auto", "alternating"))
        check_choice("scale", self.scale, (True, False))
        check_choice("decoding", self.decoding, DECODINGS)
        if not callable(self.kernel):
            check_choice("kernel", self.kernel, KERNELS)
        if not (isinstance(self.gamma, str) and self.gamma == "scale"):
            check_number('gamma, unless it is "scale",', self.gamma, 0)
        for name in ("degree", "n_components", "max_iter"):
            check_count(name, getattr(self, name))

    def _fit(self, X: Any, labels: Labels, codes: np.ndarray, row_weights: np.ndarray) -> None:
        weights = label_weights(labels, codes, row_weights, self.class_weight)
        if not weights.all():
            rows = np.flatnonzero(weights.any(axis=1))
            X, row_weights, weights = X[rows], row_weights[rows], weights[rows]
            labels, codes = without_weightless(labels, codes[rows], weights)
        self._labels, pairs = labels, Pairs(labels, codes, weights)
        self._vectors = class_vectors(codes, row_weights)
        limit = None if self.kernel == "linear" else self.n_components
        check_size(pairs.m, X.shape[0], X.shape[1], limit)
        scaling, self.feature_map_ = unit_scaling(X, self.scale), None
        if self.kernel != "linear":
            form = self.kernel, self.gamma, self.degree, self.coef0
            kernel = kernel_function(scaling(X), *form, row_weights)
            rng = check_random_state(self.random_state)
            self.feature_map_ = FeatureMap(X, kernel, self.n_components, rng, scaling)
            X = self.feature_map_(X)
            scaling = unit_scaling(X, scale=False)
        self._solve(scaling(X), pairs, scaling)
        classes = [column.tolist() for column in labels.classes]
        self.pairs_ = [(j, classes[j][a], classes[j][b]) for j, a, b in class_pairs(labels)]

    def _solve(self, X: Any, pairs: Pairs, scaling: Scaling) -> None:
        """Run the solver on the scaled features X, and set the weights, certificate and history."""
        began, history = time.perf_counter(), []
        W, alpha = np.zeros((pairs.m, X.shape[1])), np.zeros(len(pairs.rows))
        warm = self.warm_start and hasattr(self, "coef_") and self.coef_.shape == W.shape
        if warm and [*map(len, self.multipliers_)] == [*pairs.sizes] != []:
            W = self.coef_ / np.where(scaling.factor, scaling.factor, np.inf)
            alpha = np.minimum(np.concatenate(self.multipliers_), pairs.costs)
        is_ours = self.feature_map_ is not None  # so X can be centred in place
        simple, origin, basis = simplify(X, overwrite=is_ours)
        penalty = Nuclear(float(self.lambda1), float(self.lambda2))
        last = Solution(W @ basis, np.zeros(pairs.m), 0.0, alpha, 0.0)
        if pairs.m:
            problem = Problem(simple, pairs, penalty)
            rounds = solvers.rounds(problem, last.W, alpha, self.solver, self.tol, self.max_iter)
            for last in _with_progress(rounds) if self.verbose else rounds:
                history.append((last.objective, last.bound, last.gap, time.perf_counter() - began))
        W = np.ascontiguousarray(last.W @ basis.T)
        b = last.b - W @ origin
        if (np.abs(W) @ np.abs(origin) > 1e6).any():  # w·x + b loses digits to rounding
            blurred = Problem(X + origin if is_ours else X, pairs, penalty).primal(W, b).objective
            before, last = last, last._replace(objective=max(blurred, last.objective))
            if before.gap <= self.tol < last.gap:
                warn("ended", last.gap, "Rounding blurs margins so far from 0: keep scale=True")
        self.coef_, self.covariance_ = W * scaling.factor, covariance(W)
        self.intercept_ = b - self.coef_ @ scaling.low
        self.objective_, self.duality_gap_ = last.objective, last.gap
        self.multipliers_ = [last.alpha[part] for part in pairs.slices]
        self.n_iter_ = len(history)
        index = pd.RangeIndex(1, len(history) + 1, name="round")
        self.history_ = pd.DataFrame(history, index, ["objective", "bound", "gap", "seconds"])
