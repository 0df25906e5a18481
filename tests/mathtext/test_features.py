import gc
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config

from marginbook.mathtext import (
    ALL_KINDS,
    check_documents,
    document_features,
    feature_sources,
    features,
    formula_features,
    math_features,
    noun_phrases,
)


@pytest.mark.parametrize("latex", ["(x+y)^2", r"\left(x+y\right)^{2}"])
def test_the_papers_example(latex):
    expected = {"(ci)x", "(ci)y", "(cn)2", "(plus)(ci)x(ci)y", "(power)(plus)(cn)2"}
    assert set(math_features(latex)) == expected


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("single", ["(csymbol)sin", "(ci)θ", "(ci)ℝ"]),
        ("combination", ["(in)(sin)(ci)ℝ", "(sin)(ci)θ"]),
        ("operator", ["(in)", "(sin)"]),
        ("edge", ["(in)/(sin)", "(in)/(ci)ℝ", "(sin)/(ci)θ"]),
        ("alphabet", ["<(in)(sin)(ci)𝔸>", "<(sin)(ci)α>", "<(ci)α>", "<(ci)𝔸>"]),
        ("whole", ["(math)in(sin(θ), ℝ)"]),
        ("path", ["(in)/(sin)/(ci)θ"]),
        ("shape", ["[(in)[(sin)(ci)](ci)]", "[(sin)(ci)]"]),
    ],
)
def test_each_kind_by_hand(kind, expected):
    assert list(formula_features(r"\sin\theta\in\mathbb R", [kind])) == expected


def test_the_baseline_by_hand():
    grams = [r"\pi", "^", "2", r"\pi ^", "^ 2", r"\pi ^ 2"]
    assert list(formula_features(r"\pi^2", ["ngram"])) == [f"(tex){gram}" for gram in grams]


@pytest.mark.parametrize("kinds", ["single", [], ["singel"], None, {"single"}])
def test_bad_kinds(kinds):
    with pytest.raises(ValueError, match="kinds must be"):
        formula_features("x", kinds)


@pytest.mark.parametrize(
    "make",
    [
        lambda n: "x-y+" * n + "1",
        lambda n: r"a<b\le " * n + "c",
        lambda n: rf"\operatorname{{{'A' * n}}}({'x,' * n}x)",
        lambda n: r"\begin{matrix}" + r"1&2\\" * n + r"\end{matrix}",
    ],
)
def test_features_grow_linearly(make):
    small, large = (sum(map(len, formula_features(make(n), ALL_KINDS))) for n in (100, 1000))
    assert 5 * small < large < 12 * small


def test_each_formula_is_parsed_once(monkeypatch):
    parsed, parse = [], features.parse
    monkeypatch.setattr(features, "parse", lambda latex: parsed.append(latex) or parse(latex))
    first, second, third = document_features(["$x+8191$ $x+8191$", "$x+8191$ $x^{127}$", "none"])
    assert first == [*formula_features("x+8191")] * 2
    assert third == []
    assert second[0] is second[len(first) // 2]  # (ci)x of two formulas is one string
    document_features(["$x^{127}$"])
    formula_features("x^{127}", ["path"])
    assert parsed == ["x+8191", "x^{127}"]


def test_parallel_parsing_gives_the_same(monkeypatch):
    monkeypatch.setattr(features, "_BATCH", 7)
    documents = [f"$x^{{{i}}}$ and $y_{i % 3}$" for i in range(40)]
    with parallel_config(backend="threading"):
        found = document_features(documents, ["single"], n_jobs=3)
    assert found == [["(ci)x", f"(cn){i}", "(ci)y", f"(cn){i % 3}"] for i in range(40)]


def test_reading_in_threads_leaves_the_process_as_it_was():
    def state():
        return warnings.filters[:], gc.isenabled(), gc.get_threshold(), sys.getrecursionlimit()

    def read(post):
        return document_features([post]), noun_phrases(post)

    posts = [rf"Is the prime ideal $\frac{{a_{i}, \dots}}{{{i}}} \mid n$ open?" for i in range(200)]
    read("Load the tagger.")
    before = state()
    with ThreadPoolExecutor(4) as pool:
        found = [*pool.map(read, posts)]
    assert state() == before
    assert found == [*map(read, posts)]


def test_every_feature_has_a_readable_source():
    latex = r"f\colon X\to Y, \quad |a|\le (b+c)^2"
    sources = feature_sources(latex, ALL_KINDS)
    assert set(sources) == set(formula_features(latex, ALL_KINDS))
    assert (sources["(map)"], sources["(leq)"]) == ("f: X → Y", "|a| ≤ (b + c)^2")


@pytest.mark.parametrize(
    ("documents", "cause"),
    [
        ("$x$", "single string"),
        (None, "not NoneType"),
        ({"a": "$x$"}, "not dict"),
        (["a", None], "document 1 is missing"),
        (pd.Series(["a", np.nan]), "document 1 is missing"),
        ([b"a"], "decode"),
        ([3], "not int"),
        (pd.DataFrame({"title": ["a"], "body": ["b"]}), "one column"),
    ],
)
def test_bad_corpora(documents, cause):
    with pytest.raises(ValueError, match=cause):
        check_documents(documents)


@pytest.mark.parametrize("container", [iter, tuple, np.array, pd.Series, pd.DataFrame])
def test_good_corpora(container):
    assert check_documents(container(["a", "b"])) == ["a", "b"]
