"""Bad input names its cause, and leaves a fitted model as it was."""

import pickle

import joblib
import numpy as np
import pytest
import scipy.sparse as sp

from marginbook import MultiViewPA, PassiveAggressive, TwoViewPA
from marginbook.online import base
from marginbook.online.loops import training

X, y = np.array([[1.0, 0, 2, 1], [0, 1, -1, 0], [2, 1, 0, 1]]), [1, 0, 1]


def broken(form=sp.csr_array, n_rows=1, **arrays):
    matrix = form(X[:n_rows])
    for name, values in arrays.items():
        setattr(matrix, name, np.array(values, dtype=getattr(matrix, name).dtype))
    return matrix


BAD = [
    ([[np.nan, 0, 0, 0]], [1], "NaN"),
    ([[0, -np.inf, 0, 0]], [1], "infinity"),
    ([[0, 1e200, 0, 0]], [1], "beyond"),
    (broken(data=[1, np.nan, 1]), [1], "NaN"),
    (broken(indices=[0, 2, 4]), [1], "malformed"),
    (broken(indices=[-1, 2, 3]), [1], "malformed"),
    (broken(indices=[0, 2]), [1], "malformed"),
    (broken(indptr=[0, 900]), [1], "malformed"),
    (broken(indptr=[0]), [1], "malformed"),
    (broken(n_rows=3, indptr=[0, 7, 5, 8]), y, "malformed"),
    (broken(sp.csc_array, indices=[0, 0, 10**6]), [1], "malformed"),
    (broken(sp.coo_array, col=[0, 2, 10**6]), [1], "malformed"),
    (X, [1, 0], "3 rows and 2 labels"),
    (X, [1, np.inf, None], "infinity"),
    (X, ["a", 1, None], "text and numbers"),
    (X, ["a", 1, "b"], "text and numbers"),
    (X, [0.1, 0.2, 0.3], "continuous"),
    (np.ones((1001, 4)), np.arange(1001), "limit is 1,000"),
]


@pytest.mark.parametrize(("rows", "labels", "cause"), BAD)
@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_bad_data(method, rows, labels, cause):
    model = TwoViewPA(2).fit(X, y)
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match=cause):
        getattr(model, method)(rows, labels)
    assert pickle.dumps(model) == before


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((sp.csr_array(X[:1]), [2]), r"labels \[2\] outside"),
        ((sp.csr_array(X[:1]), [1], [0, 1, 2]), "differs from the model's classes"),
        ((sp.csr_array(X[:1, :3]), [1]), "3 features"),
    ],
)
def test_rows_that_do_not_fit_the_model(arguments, cause):
    model = TwoViewPA(2).fit(X, y)
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match=cause):
        model.partial_fit(*arguments)
    assert pickle.dumps(model) == before


@pytest.mark.parametrize("model", [PassiveAggressive(), TwoViewPA(2), MultiViewPA([2, 2])])
@pytest.mark.parametrize("entry", range(9))
@pytest.mark.parametrize(
    ("array", "value", "cause"),
    [
        ("data", np.nan, "NaN"),
        ("data", -1.1e50, "beyond"),
        ("indices", 4, "malformed"),
        ("indices", -1, "malformed"),
        ("indices", 2**31 - 1, "malformed"),
    ],
)
def test_a_pass_that_checks_as_it_goes_finds_a_fault_anywhere(model, entry, array, value, cause):
    rows = sp.csr_array(np.vstack([X, [0, 0, 0, 1]]))
    before = pickle.dumps(model.fit(rows, [*y, 0]))
    getattr(rows, array)[entry] = value
    with pytest.raises(ValueError, match=cause):
        model.fit(rows, [*y, 0])
    assert pickle.dumps(model) == before


def test_predict_refuses_a_malformed_matrix():
    with pytest.raises(ValueError, match="malformed"):
        TwoViewPA(2).fit(X, y).predict(broken(indices=[0, 2, 10**9]))


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (TwoViewPA(split=4), "split must be a whole number from 1 to 3"),
        (TwoViewPA(), "give split, the number of columns of view A"),
        (MultiViewPA(), "give view_sizes, the number of columns of each view"),
        (TwoViewPA(split=0), "split"),
        (TwoViewPA(2, eta=1), "eta"),
        (TwoViewPA(2, zeta=0), "zeta"),
        (TwoViewPA(2, gamma=-1), "gamma"),
        (TwoViewPA(2, n_epochs=0), "n_epochs"),
        (PassiveAggressive(C="1"), "C must"),
        (PassiveAggressive(variant="pa3"), "variant"),
        (MultiViewPA([1, 2]), "add up to 3, but X has 4"),
        (MultiViewPA([1, 3], eta=[0.5, 0.6]), "add up to 1"),
    ],
)
def test_bad_parameters(model, cause):
    with pytest.raises(ValueError, match=cause):
        model.fit(X, y)
    assert not hasattr(model, "n_features_in_")


def test_the_views_cannot_move_in_mid_stream():
    with pytest.raises(ValueError, match="cannot change"):
        TwoViewPA(1).fit(X, y).set_params(split=2).partial_fit(sp.csr_array(X[:1]), [1])


def test_too_many_weights_are_refused_before_they_are_allocated():
    with pytest.raises(ValueError, match="limit"):
        PassiveAggressive().fit(sp.csr_array((3, 10**9)), [0, 1, 2])


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_an_interrupt_between_compiled_calls_changes_nothing(monkeypatch, method):
    model, train, calls = TwoViewPA(2).fit(X, y), training.train, []
    before = pickle.dumps(model)

    def interrupted(*arguments):
        calls.append(train(*arguments))
        if len(calls) == 2:
            raise KeyboardInterrupt
        return calls[-1]

    monkeypatch.setattr(base, "_WORK_PER_CALL", 1)
    monkeypatch.setattr(training, "train", interrupted)
    with pytest.raises(KeyboardInterrupt):
        getattr(model, method)(-X, y)
    assert pickle.dumps(model) == before


@pytest.mark.parametrize("n_rows", [1, 3])
@pytest.mark.parametrize("mmap_mode", [None, "r"])
def test_a_model_saved_with_a_plain_tuple_goes_on_learning(tmp_path, mmap_mode, n_rows):
    model, saved = (TwoViewPA(2, average=True, random_state=0).fit(X, y) for _ in range(2))
    saved._model = tuple(saved._model)
    joblib.dump(saved, tmp_path / "model")
    loaded = joblib.load(tmp_path / "model", mmap_mode=mmap_mode)
    assert (loaded.decision_function(X) == model.decision_function(X)).all()
    for learner in (model, loaded):
        learner.partial_fit(sp.csr_array(-X[:n_rows]), y[:n_rows])
    assert loaded.n_rounds_ == 3 + n_rows and (loaded.coef_ == model.coef_).all()
