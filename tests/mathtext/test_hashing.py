"""The cached hashes of a formula are those that scikit-learn gives its features."""

import pytest
from sklearn.feature_extraction import FeatureHasher

from marginbook import MathTopicClassifier, datasets, mathtext
from marginbook.mathtext import hashing
from marginbook.mathtext.caching import text_cache

ODD = ["", "\\text{" + "long words " * 9 + "}", r"\left( a", "\\text{a\nb}+\\sin x", "x+" * 300]


@pytest.fixture(scope="module")
def posts():
    return [*datasets.load("math-problems").frame["text"][::50], *(f"${odd} $" for odd in ODD)]


@pytest.mark.parametrize("kinds", [mathtext.RICH_KINDS, mathtext.ALL_KINDS, ("ngram",), ("path",)])
def test_counts_are_those_of_scikit_learns_hasher(posts, kinds):
    counts = MathTopicClassifier(kinds=kinds, n_features=1001).count(posts)[:, 1001:2002]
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


def test_a_formula_is_parsed_only_the_first_time(monkeypatch):
    parsed, parse = [], hashing.parse
    monkeypatch.setattr(hashing, "parse", lambda latex: parsed.append(latex) or parse(latex))
    hashing.formula_hasher.cache_clear()
    for _ in range(2):
        MathTopicClassifier().count(["$x+1$ $y$", "$x+1$"])
    assert parsed == ["x+1", "y"]


@pytest.mark.parametrize("length", [3, 15, 16, 100, 1023, 1024, 20_000])
def test_the_cache_keeps_the_latest_texts_within_its_characters(length):
    misses = []
    cached = text_cache(characters=4096)(lambda text: misses.append(text) or text[::-1])
    texts = [f"{i:0{length}}" for i in range(500)]
    assert [*map(cached, texts)] == [text[::-1] for text in texts]
    misses.clear()
    for text in reversed(texts):
        cached(text)
    kept = len(texts) - len(misses)
    assert misses == texts[: len(misses)][::-1]
    assert kept * length <= 4096
    assert (kept > 0) == (length < 1024)
