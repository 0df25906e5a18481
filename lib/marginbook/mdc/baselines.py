"""The methods that M³MDC is compared with (Read, Bielza and Larrañaga, TKDE 2014), and KRAM."""

from numbers import Real
from typing import Any, Self

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.neighbors import NearestNeighbors
from sklearn.svm import SVC
from sklearn.utils import Tags, check_random_state, get_tags

from marginbook.mdc.base import MultiDimensionalClassifier
from marginbook.mdc.chains import Chain, best_partition, error_dependence
from marginbook.mdc.labels import encode_labels
from marginbook.mdc.matrices import dense, narrow_indices, side_by_side
from marginbook.validation import check_count, restored_on_failure

_ANNEALING_STEPS = 1_000
_ERROR_SHARE = 0.33  # of a member's rows, on which ESC records the errors of binary relevance


class _Baseline(MultiDimensionalClassifier):
    """An ensemble of chains. Each predicts every dimension, and they vote in each."""

    estimator: Any

    def _fit_members(self, X: Any, codes: np.ndarray) -> list[Chain]:
        raise NotImplementedError

    def _inputs(self, X: Any) -> Any:
        """What the members see of new rows."""
        return X

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from X (n × d, dense or sparse) and labels y of any type (n × q, or n).

        Parameters
        ----------
        X : array, DataFrame or sparse matrix of shape (n, d)
            The rows, as numbers. For words and gaps, put `table_encoder` first.
        y : array or DataFrame of shape (n, q) or (n,)
            A label of any type for each row and dimension.
        """
        if self.estimator is not None and not (
            isinstance(self.estimator, BaseEstimator)
            and get_tags(self.estimator).estimator_type == "classifier"
        ):
            raise ValueError(f"estimator must be a classifier or None, not {self.estimator!r}")
        with restored_on_failure(self):
            rows = self._check(X, reset=True).copy()  # members keep their rows
            self._labels, codes = encode_labels(y, rows.shape[0])
            self._members = self._fit_members(rows, codes)
            self._priors = [np.bincount(column) / (len(column) + 1) for column in codes.T]
            self.groups_ = [member.groups for member in self._members]
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The most voted label in each dimension. A tie goes to the commoner class in training.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix of shape (n, d)
            The rows, as numbers. For words and gaps, put `table_encoder` first.
        """
        rows = self._inputs(self._check(X, reset=False))
        ballots = np.array([member.predict(rows) for member in self._members])
        winners = []
        for j, prior in enumerate(self._priors):
            votes = sum(ballot[:, None] == np.arange(len(prior)) for ballot in ballots[:, :, j])
            winners.append(np.argmax(votes + prior, axis=1))
        return self._labels.decode(np.column_stack(winners))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if isinstance(self.estimator, BaseEstimator):
            base = get_tags(self.estimator).input_tags
            tags.input_tags.sparse, tags.input_tags.allow_nan = base.sparse, base.allow_nan
        return tags


class BinaryRelevance(_Baseline):
    r"""BR: one multi-class classifier for each dimension, :math:`\hat y_j = h_j(\mathbf x)`.

    Parameters
    ----------
    estimator : classifier, default=None
        The base classifier. The default is a one-vs-one linear SVM of cost 1.

    Examples
    --------
    >>> X, Y = [[0], [1], [4], [5]], [["slow", 3], ["slow", 3], ["fast", 4], ["fast", 4]]
    >>> BinaryRelevance().fit(X, Y).predict([[6]]).tolist()
    [['fast', 4]]
    """

    def __init__(self, estimator: Any = None) -> None:
        self.estimator = estimator

    def _fit_members(self, X: Any, codes: np.ndarray) -> list[Chain]:
        return [Chain(self.estimator, X, codes, _singletons(codes), linked=False)]


class KRAM(_Baseline):
    """KRAM: binary relevance on kNN-augmented features (Jia and Zhang, AAAI 2019).

    Each row gains a column for each class of each dimension: how many of its nearest training rows,
    by Euclidean distance, have that class. A training row is not its own neighbour.

    Parameters
    ----------
    estimator : classifier, default=None
        The base classifier. The default is ``SVC(gamma="auto")``, with the RBF kernel.
    n_neighbors : int, default=8
        The number of neighbours, at least 1, and cut to one less than the number of training rows.
        More give smoother counts, which weigh more beside the columns of X.

    Examples
    --------
    >>> X, Y = [[0], [1], [4], [5]], [["slow", 3], ["slow", 3], ["fast", 4], ["fast", 4]]
    >>> KRAM(n_neighbors=1).fit(X, Y).predict([[6]]).tolist()
    [['fast', 4]]
    """

    def __init__(self, estimator: Any = None, n_neighbors: int = 8) -> None:
        self.estimator = estimator
        self.n_neighbors = n_neighbors

    def _fit_members(self, X: Any, codes: np.ndarray) -> list[Chain]:
        check_count("n_neighbors", self.n_neighbors)
        self._form = narrow_indices if sparse.issparse(X) else dense  # an SVC takes only its own
        self._one_hot = np.hstack([column[:, None] == np.unique(column) for column in codes.T])
        k = min(self.n_neighbors, len(codes) - 1)
        self._index = NearestNeighbors(n_neighbors=k or 1, algorithm="brute").fit(self._form(X))
        if k:  # a lone row has no neighbour, and leaves no classifier to fit
            X = side_by_side(X, self._index.kneighbors_graph() @ self._one_hot)
        base = SVC(gamma="auto") if self.estimator is None else self.estimator
        return [Chain(base, X, codes, _singletons(codes), linked=False)]

    def _inputs(self, X: Any) -> Any:
        X = self._form(X)
        return side_by_side(X, self._index.kneighbors_graph(X) @ self._one_hot)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = False  # a row with a gap has no distance
        return tags


class _Ensemble(_Baseline):
    """Chains on random parts of the rows. Subclasses choose how dimensions are grouped."""

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int = 10,
        max_samples: float = 0.67,
        random_state: int | np.random.RandomState | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.max_samples = max_samples
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _groups(self, base: Any, X: Any, codes: np.ndarray, rng: np.random.Generator) -> list:
        """The groups of dimensions of a member that has these rows. Here each is alone."""
        return _singletons(codes)

    def _fit_members(self, X: Any, codes: np.ndarray) -> list[Chain]:
        check_count("n_estimators", self.n_estimators)
        if not isinstance(self.max_samples, Real) or not 0 < self.max_samples <= 1:
            raise ValueError(f"max_samples must be a share in (0, 1], not {self.max_samples!r}")
        seeds = check_random_state(self.random_state).randint(2**31 - 1, size=self.n_estimators)
        return Parallel(self.n_jobs)(delayed(self._member)(X, codes, int(seed)) for seed in seeds)

    def _member(self, X: Any, codes: np.ndarray, seed: int) -> Chain:
        """Fit one chain, whose rows, order and base classifier all follow from the seed."""
        rng, base = np.random.default_rng(seed), self.estimator
        if base is not None:
            seeded = [name for name in base.get_params() if name.split("__")[-1] == "random_state"]
            base = clone(base).set_params(**dict.fromkeys(seeded, seed))
        rows = rng.permutation(len(codes))[: max(1, round(self.max_samples * len(codes)))]
        X, codes = X[rows], codes[rows]
        groups = self._groups(base, X, codes, rng)
        return Chain(base, X, codes, [groups[k] for k in rng.permutation(len(groups))], linked=True)


class EnsembleChains(_Ensemble):
    r"""ECC: chains :math:`\hat y_j = h_j(\mathbf x, \hat y_1, \dots, \hat y_{j-1})` that vote.

    Each member takes the dimensions in its own random order. Earlier dimensions are one-hot
    inputs: true in training, predicted afterwards.

    Parameters
    ----------
    estimator : classifier, default=None
        The base classifier. The default is a one-vs-one linear SVM of cost 1.
    n_estimators : int, default=10
        The number of members, at least 1. More give a steadier vote, and take longer.
    max_samples : float, default=0.67
        The share of the rows that each member draws, without replacement: above 0, and at most 1.
        More makes the members stronger, and more alike.
    random_state : int or RandomState, default=None
        Seeds the rows, the orders and the base classifiers.
    n_jobs : int or None, default=None
        How many members joblib fits at once. None is one, and -1 is every core.

    Attributes
    ----------
    groups_ : list
        For each member, its groups of dimensions in the order of its chain.

    Examples
    --------
    >>> X, Y = [[0], [1], [4], [5]], [["slow", 3], ["slow", 3], ["fast", 4], ["fast", 4]]
    >>> EnsembleChains(random_state=0).fit(X, Y).predict([[6]]).tolist()
    [['fast', 4]]
    """


class EnsemblePowersets(_Ensemble):
    r"""ECP: classifiers :math:`(\hat y_1, \dots, \hat y_q) = h(\mathbf x)` that vote.

    Each class vector that a member meets in training is one of its classes. The vote is taken in
    each dimension. Parameters and attributes are those of `EnsembleChains`.

    Examples
    --------
    >>> X, Y = [[0], [1], [4], [5]], [["slow", 3], ["slow", 3], ["fast", 4], ["fast", 4]]
    >>> EnsemblePowersets(random_state=0).fit(X, Y).predict([[6]]).tolist()
    [['fast', 4]]
    """

    def _groups(self, base: Any, X: Any, codes: np.ndarray, rng: np.random.Generator) -> list:
        return [range(codes.shape[1])]


class EnsembleSuperClasses(_Ensemble):
    r"""ESC: chains over super-classes, which are powersets of dimensions whose errors go together.

    Each member trains binary relevance on 67% of its rows and records the errors on the rest.
    :math:`\chi^2_{jk}` compares how often both, one or neither of two dimensions is wrong with
    what independence predicts. Annealing then seeks the partition that maximises

    .. math:: \sum_{j \sim k} (\chi^2_{jk} - 4.605) - \sum_{j \not\sim k} (\chi^2_{jk} - 4.605),

    where :math:`j \sim k` if the two share a group. Parameters and attributes are those of
    `EnsembleChains`.

    Examples
    --------
    >>> X, Y = [[0], [1], [4], [5]], [["slow", 3], ["slow", 3], ["fast", 4], ["fast", 4]]
    >>> EnsembleSuperClasses(random_state=0).fit(X, Y).predict([[6]]).tolist()
    [['fast', 4]]
    """

    def _groups(self, base: Any, X: Any, codes: np.ndarray, rng: np.random.Generator) -> list:
        held = round(_ERROR_SHARE * len(codes))  # the rows are already shuffled
        if held == 0 or codes.shape[1] == 1:
            return _singletons(codes)
        separate = Chain(base, X[held:], codes[held:], _singletons(codes), linked=False)
        wrong = separate.predict(X[:held]) != codes[:held]
        return best_partition(error_dependence(wrong), _ANNEALING_STEPS, rng)


def _singletons(codes: np.ndarray) -> list[list[int]]:
    """A group for each dimension."""
    return [[j] for j in range(codes.shape[1])]
