"""The docstrings from which the reference is made: its parameters, defaults and attributes."""

import importlib
import inspect
import re

import numpy as np
import pytest
from sklearn.base import BaseEstimator

from marginbook import mathtext
from marginbook.experiments import f1
from marginbook.paths import ROOT

PAGES = "".join(page.read_text(encoding="utf-8") for page in sorted(ROOT.glob("docs/api/*.md")))


def public():
    """Each class, function and method of the reference, by name."""
    for module in map(importlib.import_module, re.findall(r"automodule:: (\S+)", PAGES)):
        own = [k for k, x in vars(module).items() if inspect.getmodule(x) is module and k[0] != "_"]
        for name in getattr(module, "__all__", own):
            thing = getattr(module, name)
            if inspect.isfunction(thing) or inspect.isclass(thing):
                yield f"{module.__name__}.{name}", thing
            for key, method in inspect.getmembers(thing, inspect.isfunction):
                is_ours = method.__module__.startswith("marginbook") and inspect.isclass(thing)
                if is_ours and key[0] != "_" and not key.endswith("_request"):
                    yield f"{module.__name__}.{name}.{key}", method


PUBLIC = dict(public())
ESTIMATORS = [x for x in PUBLIC.values() if inspect.isclass(x) and issubclass(x, BaseEstimator)]


def section(thing, title):
    """Each name under a heading of a docstring, with its type and its text."""
    doc = inspect.getdoc(thing)
    if other := re.search(r"attributes are\s+those of\s+`(\w+)`", doc):
        return section(vars(inspect.getmodule(thing))[other[1]], title)
    body = "".join(re.findall(rf"(?s){title}\n-+\n(.*?)(?:\n\n|\Z)", doc))
    entries = re.findall(r"(?m)^(\S.*?)(?: : (.*))?$((?:\n +.*)*)", body)
    return {
        name.lstrip("*"): (kind, text)
        for names, kind, text in entries
        for name in names.split(", ")
    }


@pytest.mark.parametrize("name", PUBLIC)
def test_every_parameter_is_described_with_its_default(name):
    thing = PUBLIC[name]
    if inspect.isclass(thing) and (issubclass(thing, Exception) or name.endswith("UnitScaler")):
        assert inspect.getdoc(thing)
        return
    parameters = {k: p for k, p in inspect.signature(thing).parameters.items() if k != "self"}
    listed = section(thing, "Parameters")
    if not listed and inspect.isclass(thing):  # a record, which the library makes
        assert parameters.keys() <= section(thing, "Attributes").keys()
        return
    assert listed.keys() == parameters.keys()
    for key, (kind, text) in listed.items():
        assert kind and text.strip(), key
        if parameters[key].default is not inspect.Parameter.empty:
            spelled = kind.partition("default=")[2].split(" and ")
            defaults = [eval(each, {"f1": f1, **vars(mathtext)}) for each in spelled]
            assert parameters[key].default in defaults, key


def fitted(kind):
    """A model of this class, with the options that give it all of its attributes."""
    options = {"split": 2, "view_sizes": [2, 2], "trace": True, "adapt": True, "n_features": 64}
    model = kind(**{k: x for k, x in options.items() if k in kind().get_params()})
    y = np.arange(30) % 3
    if kind.__module__.startswith(("marginbook.topics", "marginbook.mathtext")):
        return model.fit([f"The open set $x^{k}$ is a ring." for k in y], y)
    return model.fit(np.random.default_rng(0).random((30, 4)), y)


@pytest.mark.parametrize("kind", [x for x in ESTIMATORS if "experiments" not in x.__module__])
def test_every_listed_attribute_is_on_a_fitted_model(kind):
    listed, model = section(kind, "Attributes"), fitted(kind)
    properties = [name for name in dir(kind) if name.endswith("_") and name[0] != "_"]
    assert (listed or properties) and all(text.strip() for _, text in listed.values())
    assert [name for name in [*listed, *properties] if not hasattr(model, name)] == []
