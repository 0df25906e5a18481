"""Models saved by a release must open, predict and go on learning in every later one.

Never replace a file in saved_models/. To add one for a new release, run this module.
"""

import sys
from copy import deepcopy
from pathlib import Path

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline

from marginbook import (
    M3MDC,
    MathTopicClassifier,
    MultiViewPA,
    PassiveAggressive,
    TwoViewPA,
    mathtext,
    mdc,
)

FOLDER = Path(__file__).with_name("saved_models")
POSTS = [
    r"Is every prime number $p \equiv 1 \pmod 4$ a sum $a^2+b^2$?",
    r"Find the definite integral $\int_0^1 \frac{\sin x}{x}\,dx$.",
    r"A linear map $f\colon V\to\mathbb R^n$ has $\|f(v)\|\le 1$.",
]


def answers(model, X, y):
    """What the model says now, and after one more pass if it can make one."""
    method = next(
        name for name in ("decision_function", "margins", "predict") if hasattr(model, name)
    )
    said = [getattr(model, method)(X)]
    if hasattr(model, "partial_fit"):
        said.append(model.partial_fit(X, y).decision_function(X))
    return np.array(said)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("release", ["0.1.0"])
def test_saved_models_still_work(release):
    cases = joblib.load(FOLDER / f"{release}.joblib")
    assert len(cases) >= 12
    for model, X, y, expected in cases:
        assert_allclose(answers(model, X, y), expected, atol=1e-9, err_msg=repr(model))


def save(release):
    X = np.random.default_rng(0).normal(size=(30, 4))
    Y = np.c_[X[:, :3].argmax(axis=1), X[:, 3] > 0]
    online = [
        PassiveAggressive(),
        TwoViewPA(average=True),
        MultiViewPA([1, 1, 2], fit_intercept=True),
    ]
    several = [
        M3MDC(),
        M3MDC(kernel="rbf"),
        make_pipeline(mdc.table_encoder(), mdc.BinaryRelevance()),
    ]
    several += [mdc.EnsembleChains(), mdc.EnsemblePowersets(), mdc.EnsembleSuperClasses()]
    views = [mathtext.MathVectorizer(), mathtext.KeyPhraseVectorizer()]
    textual = [
        MathTopicClassifier(n_features=2**8),
        *(make_pipeline(v, PassiveAggressive()) for v in views),
    ]
    cases = [
        (model.fit(rows, y), rows, y, answers(deepcopy(model), rows, y))
        for models, rows, y in [(online, X, Y[:, 0]), (several, X, Y), (textual, POSTS, [0, 1, 2])]
        for model in models
    ]
    FOLDER.mkdir(exist_ok=True)
    with (FOLDER / f"{release}.joblib").open("xb") as file:
        joblib.dump(cases, file, compress=9)


if __name__ == "__main__":
    save(release=sys.argv[1])
