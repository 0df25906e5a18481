"""The short way to a formula's hashes gives what the long way does."""

import numpy as np
import pytest
from sklearn.feature_extraction import FeatureHasher

from marginbook import MathTopicClassifier, datasets, mathtext
from marginbook.mathtext import hashing

ODD = ["", "\\text{" + "long words " * 9 + "}", r"\left( a", "\\text{a\nb}+\\sin x", "x+" * 300]


@pytest.fixture(scope="module")
def posts():
    return [*datasets.load("math-problems").frame["text"][::50], *(f"${odd} $" for odd in ODD)]


@pytest.mark.parametrize("kinds", [mathtext.RICH_KINDS, mathtext.ALL_KINDS, ("ngram",), ("path",)])
def test_counts_are_those_of_scikit_learns_hasher(posts, kinds):
    counts = MathTopicClassifier(kinds=kinds, n_features=1001).count(posts)[:, 1001:]
    hasher = FeatureHasher(1001, input_type="string", alternate_sign=False)
    assert (counts != hasher.transform(mathtext.document_features(posts, kinds))).nnz == 0


@pytest.mark.parametrize(
    ("prose", "terms"),
    [
        ("A prime_twin, 2nd", ["prime", "twin", "nd", "prime twin", "twin nd"]),
        ("Erdős's prime", ["erdős", "prime", "erdős prime"]),
    ],
)
def test_so_are_the_counts_of_words(prose, terms):
    expected = FeatureHasher(1001, input_type="string", alternate_sign=False).transform([terms])
    assert (MathTopicClassifier(n_features=1001).count([prose])[:, :1001] != expected).nnz == 0


def test_what_is_remembered_is_bounded_and_changes_nothing(monkeypatch):
    formulas = [f"x^{{{i}}}+y" for i in range(200)] * 2
    expected = [*map(hashing.FormulaHasher(mathtext.RICH_KINDS), formulas)]
    monkeypatch.setattr(hashing, "_BUDGET", 2000)
    hasher = hashing.FormulaHasher(mathtext.RICH_KINDS)
    assert np.array_equal([*map(hasher, formulas)], expected)
    assert max(len(hasher.formulas.known), len(hasher.families.known)) < 14
