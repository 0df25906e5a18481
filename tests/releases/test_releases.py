"""What a release promised: its names and signatures, and the objects that users saved with it.

Never replace a release's files. To record a new release, run this module with its version.
"""

import inspect
import io
import json
import pickle
import pkgutil
import sys
from copy import deepcopy
from importlib import import_module
from pathlib import Path

import joblib
import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline

import marginbook
from marginbook import datasets, evaluation, experiments, mathtext, mdc, online, programs

FOLDER = Path(__file__).parent
RELEASES = ["0.1.0"]
POSTS = [
    r"Is every prime number $p \equiv 1 \pmod 4$ a sum $a^2+b^2$?",
    r"Find the definite integral $\int_0^1 \frac{\sin x}{x}\,dx$.",
    r"A linear map $f\colon V\to\mathbb R^n$ has $\|f(v)\|\le 1$.",
]
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


def parameters(function):
    """Each parameter's name, kind and default."""

    def text(default):
        return default.__name__ if inspect.isfunction(default) else repr(default)

    return [
        f"{p.name} {p.kind.name}" + ("" if p.default is p.empty else f" = {text(p.default)}")
        for p in inspect.signature(function).parameters.values()
    ]


def record(release):
    return json.loads((FOLDER / f"{release}-names.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("release", RELEASES)
def test_every_module_imports_and_every_class_is_where_it_was(release):
    for module, classes in record(release)["modules"].items():
        found = import_module(module)
        assert all(inspect.isclass(getattr(found, name)) for name in classes)


@pytest.mark.parametrize("release", RELEASES)
def test_every_public_name_takes_the_calls_that_it_took(release):
    for name, released in record(release)["names"].items():
        found = pkgutil.resolve_name(name)
        if released is None:
            continue
        now = parameters(found)
        for place, old in enumerate(released):
            candidates = now[place : place + 1] if "POSITIONAL" in old else now
            assert any(old in (new, new.partition(" = ")[0]) for new in candidates), (name, old)
        known = {old.split()[0] for old in released}
        added = [new for new in now if new.split()[0] not in known]
        assert all(" = " in new or " VAR_" in new for new in added), (name, added)


def answers(model, X, y):
    """What the model says now, and after one more pass if it can make one."""
    ways = ("decision_function", "margins", "predict", "transform")
    said = getattr(model, next(way for way in ways if hasattr(model, way)))(X)
    said = [said.toarray() if sp.issparse(said) else said]
    if hasattr(model, "predict") and hasattr(model, "partial_fit"):
        said.append(model.partial_fit(X, y).decision_function(X))
    return np.array(said)


@pytest.mark.parametrize("release", RELEASES)
def test_saved_models_predict_and_go_on_learning(release):
    cases = joblib.load(FOLDER / f"{release}-models.joblib")
    cases += joblib.load(FOLDER / f"{release}-objects.joblib")["models"]
    assert len(cases) >= 18
    for place, (model, X, y, expected) in enumerate(cases):
        # Not repr(model): scikit-learn cannot always print what a later version of it saved.
        name = f"model {place}, a {type(model).__name__}"
        assert_allclose(answers(model, X, y), expected, atol=1e-9, err_msg=name)
        again = pickle.loads(pickle.dumps(model))
        assert_allclose(answers(again, X, y), answers(model, X, y), err_msg=name)


@pytest.mark.parametrize("release", RELEASES)
def test_saved_records_keep_their_fields(release):
    saved = joblib.load(FOLDER / f"{release}-objects.joblib")
    for found, fields in saved["records"]:
        assert joblib.hash([getattr(found, name) for name in fields]) == joblib.hash(
            list(fields.values())
        )
    assert isinstance(saved["error"], datasets.DataUnavailable)
    assert saved["scorers"]["exact_match"](*saved["scored"][:3]) == saved["scored"][3]


@pytest.mark.parametrize("release", RELEASES)
def test_every_public_class_has_a_saved_instance(release):
    classes = set()

    class Noting(pickle.Pickler):
        def reducer_override(self, value):
            classes.add(type(value))
            return NotImplemented

    for kind in ("models", "objects"):
        Noting(io.BytesIO()).dump(joblib.load(FOLDER / f"{release}-{kind}.joblib"))
    public = map(pkgutil.resolve_name, record(release)["names"])
    assert {found for found in public if inspect.isclass(found)} <= classes


def names_to_save():
    """Public names are those of ``__all__``, or else all that a top-level module defines."""
    modules, names = {}, {}
    walked = pkgutil.walk_packages(marginbook.__path__, "marginbook.")
    for module in [marginbook, *(import_module(m.name) for m in walked if "._" not in m.name)]:
        path = module.__name__
        own = [n for n, v in vars(module).items() if getattr(v, "__module__", None) == path]
        modules[path] = [name for name in own if inspect.isclass(getattr(module, name))]
        unlisted = [*own, *filter(str.isupper, vars(module))] if path.count(".") == 1 else []
        for name in getattr(module, "__all__", [n for n in unlisted if n[0] != "_"]):
            value = getattr(module, name)
            is_class = inspect.isclass(value) and not issubclass(value, Exception)
            is_called = is_class or inspect.isfunction(value)
            names[f"{path}:{name}"] = parameters(value) if is_called else None
            for base in value.__mro__ if is_class else []:
                for member in vars(base) if base.__module__.startswith("marginbook") else []:
                    if member[0] != "_" and not member.endswith("_request"):
                        method = getattr(value, member)
                        signature = parameters(method) if inspect.isfunction(method) else None
                        names[f"{path}:{name}.{member}"] = signature
    return {"modules": modules, "names": names}


def fitted(models, X, y):
    return [(model.fit(X, y), X, y, answers(deepcopy(model), X, y)) for model in models]


def models_to_save(X, Y):
    one_label = [
        online.PassiveAggressive(),
        online.TwoViewPA(average=True),
        online.MultiViewPA([1, 1, 2], fit_intercept=True),
    ]
    several = [
        mdc.M3MDC(),
        mdc.M3MDC(kernel="rbf"),
        make_pipeline(mdc.table_encoder(), mdc.BinaryRelevance()),
    ]
    several += [mdc.EnsembleChains(), mdc.EnsemblePowersets(), mdc.EnsembleSuperClasses()]
    views = [mathtext.MathVectorizer(), mathtext.KeyPhraseVectorizer()]
    textual = [
        marginbook.MathTopicClassifier(n_features=2**8),
        *(make_pipeline(view, online.PassiveAggressive()) for view in views),
    ]
    return fitted(one_label, X, Y[:, 0]) + fitted(several, X, Y) + fitted(textual, POSTS, [0, 1, 2])


def objects_to_save(X, Y):
    y, counts = Y[:, 0], sp.csr_matrix(np.round(abs(X)))
    models = [
        experiments.UnitScaler(),
        online.GrowingTwoViewPA(2),
        online.TwoViewPA(trace=True),
    ]
    models = fitted(models, X, y) + fitted([experiments.FoldTfidf(2)], counts, y)
    models += fitted([mdc.M3MDC(kernel="poly"), mdc.M3MDC(solver="alternating")], X, Y)
    view = experiments.View(X, experiments.UnitScaler())
    records = [
        view,
        experiments.Task("synthetic", y, {"all": view}),
        experiments.Method(online.PassiveAggressive(), {"C": [1, 2]}, [0]),
        evaluation.Split(X[:20], y[:20], X[20:], y[20:]),
        evaluation.paired_interval(X[:, 0], X[:, 1]),
        evaluation.wilcoxon(X[:, 0], X[:, 1]),
        programs.m3mdc(mdc.one_vs_one_tasks(X, Y), 1, 1),
        programs.TwoViewRound(*X[: len(programs.TwoViewRound._fields)]),
        mathtext.parse(r"\int_0^1 x^2\,dx"),
        datasets.stackexchange.Post(*datasets.stackexchange.Post._fields),
    ]
    model = mdc.M3MDC().fit(X, Y)
    return {
        "models": models,
        "records": [(found, found._asdict()) for found in records],
        "error": datasets.DataUnavailable("absent"),
        "scorers": mdc.SCORERS,
        "scored": (model, X, Y, mdc.exact_match(Y, model.predict(X))),
    }


def save(release):
    X = np.random.default_rng(0).normal(size=(30, 4))
    Y = np.c_[X[:, :3].argmax(axis=1), X[:, 3] > 0]
    for kind, make in {"models": models_to_save, "objects": objects_to_save}.items():
        if not (path := FOLDER / f"{release}-{kind}.joblib").exists():
            joblib.dump(make(X, Y), path, compress=9)
    parts = [
        f'"{part}": {{\n'
        + ",\n".join(f"{json.dumps(name)}: {json.dumps(value)}" for name, value in found.items())
        for part, found in names_to_save().items()
    ]
    with (FOLDER / f"{release}-names.json").open("x", encoding="utf-8") as file:
        file.write("{" + "\n},\n".join(parts) + "\n}}\n")


if __name__ == "__main__":
    save(release=sys.argv[1])
