import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import metrics
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV, KFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from marginbook.mdc import M3MDC, BinaryRelevance
from marginbook.mdc.metrics import SCORERS, exact_match, hamming_score, sub_exact_match

Y = [[0, 2], [1, 0], [2, 1]]
P = [[0, 1], [1, 0], [0, 2]]
NAMES = np.array(["pop", "rock", "NA"])


def mixed(rows):
    return [[str(NAMES[a]), b] for a, b in rows]


def all_three(true, predicted, **options):
    return [f(true, predicted, **options) for f in (hamming_score, exact_match, sub_exact_match)]


@pytest.mark.parametrize(
    "form",
    [
        list,
        np.array,
        sparse.csr_array,
        mixed,
        lambda rows: NAMES[np.array(rows)],
        lambda rows: pd.DataFrame(mixed(rows)),
        lambda rows: pd.DataFrame(mixed(rows), dtype="category"),
    ],
)
def test_the_case_by_hand(form):
    assert all_three(form(Y), form(P)) == pytest.approx([1 / 2, 1 / 3, 2 / 3])


def test_numbers_beside_text_stay_numbers():
    assert hamming_score([["pop", 1]], pd.DataFrame({"a": ["pop"], "b": [1.0]})) == 1


def test_named_columns_are_matched_by_name():
    true, predicted = (pd.DataFrame(rows, columns=["a", "b"]) for rows in (Y, P))
    assert all_three(true, predicted[["b", "a"]]) == all_three(Y, P)


def test_binary_labels_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    true, predicted = rng.integers(2, size=(2, 50, 3))
    weights = {"sample_weight": rng.random(50)}
    hamming, exact, _ = all_three(true, predicted, **weights)
    assert hamming == pytest.approx(1 - metrics.hamming_loss(true, predicted, **weights))
    assert exact == pytest.approx(metrics.accuracy_score(true, predicted, **weights))


@pytest.mark.parametrize("gap", [None, np.nan, pd.NA])
@pytest.mark.parametrize("form", [list, pd.DataFrame, lambda y: pd.DataFrame(y).convert_dtypes()])
def test_a_row_is_judged_by_its_known_labels(gap, form):
    true = [["a", 1, 1], ["a", gap, 1], [gap, gap, 0], [gap, gap, gap], ["b", 0, gap]]
    predicted = [["a", 1, 0], ["a", 1, 1], ["a", 1, 1], ["a", 1, 1], ["a", 1, 1]]
    assert all_three(form(true), predicted) == pytest.approx([(2 / 3 + 1) / 4, 1 / 4, 3 / 4])
    assert exact_match(form(true), predicted, sample_weight=[1, 2, 1, 50, 1]) == 2 / 5
    with pytest.raises(ValueError, match="zero for every row that has a known label"):
        exact_match(form(true), predicted, sample_weight=[0, 0, 0, 1, 0])


def test_one_dimension_gives_accuracy():
    assert all_three(["a", "b"], [["a"], ["c"]]) == [0.5, 0.5, 1]


@pytest.mark.parametrize(
    ("true", "predicted", "message"),
    [
        (Y, P[:2], "shape"),
        (Y, [0, 1, 2], "shape"),
        ([], [], "some rows"),
        ([[0, 1], [1]], [[0, 1], [1]], "differ in length"),
        ([[None, np.nan]], P[:1], "Y_true has no label"),
        (pd.DataFrame(Y, columns=["a", "b"]), pd.DataFrame(P, columns=["b", "c"]), "columns"),
        ([["a"]], [[None]], "Y_pred has a missing label"),
        (Y, np.array(Y).astype(str), "text on one side"),
    ],
)
def test_bad_labels(true, predicted, message):
    with pytest.raises(ValueError, match=message):
        hamming_score(true, predicted)


@pytest.mark.parametrize("weights", [[1, 1], [0, 0, 0], [1, -1, 1], [1, np.nan, 1]])
def test_bad_weights(weights):
    with pytest.raises(ValueError, match="sample_weight"):
        exact_match(Y, P, sample_weight=weights)


def test_scorers_take_dimensions_of_unequal_size():
    X = np.random.default_rng(0).random((60, 2))
    labels = (X * [2, 3]).astype(int)
    tree = DecisionTreeClassifier(max_depth=1, random_state=0)
    found = cross_validate(tree, X, labels, cv=2, scoring=pickle.loads(pickle.dumps(SCORERS)))
    train, test = next(KFold(2).split(X))
    expected = all_three(labels[test], tree.fit(X[train], labels[train]).predict(X[test]))
    assert [found[f"test_{name}"][0] for name in SCORERS] == expected
    search = GridSearchCV(tree, {"max_depth": [1, 4]}, scoring=SCORERS["exact_match"])
    assert search.fit(X, labels).best_params_ == {"max_depth": 4}


ROWS = np.array([[0.0], [1], [8], [9]] * 2)
OPPOSITES = pd.DataFrame({"low": [1, 1, 0, 0] * 2, "high": [0, 0, 1, 1] * 2})


def scaled(model):
    return make_pipeline(StandardScaler(), model)


@pytest.mark.parametrize("kind", [M3MDC, BinaryRelevance])
@pytest.mark.parametrize(
    "wrap",
    [
        lambda model: model,
        scaled,
        lambda model: GridSearchCV(scaled(model), {}, cv=2),
        lambda model: scaled(GridSearchCV(model, {}, cv=2, scoring=SCORERS["exact_match"])),
        lambda model: FrozenEstimator(scaled(model).fit(ROWS, OPPOSITES)),
    ],
)
def test_score_and_scorers_match_columns_by_name(kind, wrap):
    model, swapped = wrap(kind()).fit(ROWS, OPPOSITES), OPPOSITES[["high", "low"]]
    for labels, expected in [(OPPOSITES, 1), (swapped, 1), (swapped.to_numpy(), 0)]:
        assert model.score(ROWS, labels) == expected
        assert SCORERS["hamming_score"](model, ROWS, labels) == expected
        assert SCORERS["exact_match"](model, ROWS, labels) == expected
        named = pd.DataFrame(model.predict(ROWS), columns=OPPOSITES.columns)
        assert hamming_score(labels, named) == expected


def test_a_model_that_keeps_no_names_is_scored_by_position():
    model = scaled(DecisionTreeClassifier()).fit(ROWS, OPPOSITES)
    assert SCORERS["hamming_score"](model, ROWS, OPPOSITES) == 1
    assert SCORERS["hamming_score"](model, ROWS, OPPOSITES[["high", "low"]]) == 0
