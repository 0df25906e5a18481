"""Hash a formula's features, and remember the hashes of those formulas that were met lately."""

from array import array
from collections.abc import Callable, Iterable
from functools import lru_cache

from sklearn.utils import murmurhash3_32

from marginbook.mathtext.caching import text_cache
from marginbook.mathtext.kinds import Kinds, features_of, parts_of
from marginbook.mathtext.latex.parser import parse


def hashes(terms: Iterable[str]) -> bytes:
    """Pack the 32-bit hashes that scikit-learn's ``FeatureHasher`` gives these terms."""
    return array("i", [*map(murmurhash3_32, terms)]).tobytes()


@lru_cache(maxsize=2)
def formula_hasher(kinds: Kinds) -> Callable[[str], bytes]:
    """Make a cached function from a formula to the `hashes` of its features."""

    @text_cache(characters=2**20)
    def hash_formula(latex: str) -> bytes:
        parts = [] if kinds == ("ngram",) else parts_of(parse(latex))
        return hashes(features_of(latex, parts, kinds))

    return hash_formula
