"""The names that the page of notation gives in code are those of the library."""

import re
from importlib import import_module
from inspect import signature

import numpy as np
import pytest

import marginbook
from marginbook import M3MDC, MultiViewPA, PassiveAggressive, TwoViewPA
from marginbook.mathtext import KeyPhraseVectorizer
from marginbook.paths import ROOT

PAGE = (ROOT / "docs/notation.md").read_text(encoding="utf-8")
NAME = re.compile(r'(?P<path>[\w.]+)(?:\((?P<arguments>[\w, ]+)\)|\["(?P<column>\w+)"\])?')


@pytest.fixture(scope="module")
def fitted():
    """A fitted model of each class whose attributes the page names, on synthetic rows."""
    X = np.random.default_rng(0).normal(size=(12, 4))
    y = np.arange(12) % 2
    models = [
        PassiveAggressive(trace=True).fit(X, y),
        TwoViewPA(split=2, trace=True).fit(X, y),
        MultiViewPA(view_sizes=[2, 2], adapt=True, trace=True).fit(X, y),
        M3MDC().fit(X, np.column_stack([y, np.arange(12) % 3])),
        KeyPhraseVectorizer().fit(["a prime number", "a vector space"] * 6, y),
    ]
    return {type(model): model for model in models}


@pytest.mark.parametrize("name", sorted(set(re.findall("`([^`]+)`", PAGE))))
def test_a_name_in_code_exists(name, fitted):
    parts = NAME.fullmatch(name)
    first, *rest = parts["path"].split(".")
    found = getattr(marginbook, first, None) or import_module(f"marginbook.{first}")
    for attribute in rest:
        found = getattr(fitted[found] if isinstance(found, type) else found, attribute)
    if parts["arguments"]:
        assert set(parts["arguments"].split(", ")) <= set(signature(found).parameters)
    if parts["column"]:
        assert parts["column"] in found.columns


def test_each_number_of_a_notebook_links_to_that_notebook():
    links = dict(re.findall(r"^\[(\d+)\]: (\S+)$", PAGE, re.MULTILINE))
    assert set(re.findall(r"\| \[(\d+)\] \|", PAGE)) == set(links)
    for number, link in links.items():
        assert (ROOT / "docs" / link).is_file() and f"/{number.zfill(2)}_" in link
