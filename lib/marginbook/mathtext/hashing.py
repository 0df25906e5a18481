"""Hash a formula's features, without building the strings of those that were met before.

Most kinds of feature depend only on a family: a node and its children, without what is below them.
A corpus has few distinct families, so the hashes of each are cached.
"""

from array import array
from collections.abc import Callable, Iterable
from functools import lru_cache

from sklearn.utils import murmurhash3_32

from marginbook.mathtext.caching import text_cache
from marginbook.mathtext.kinds import (
    FAMILY_KINDS,
    SMALL,
    Kinds,
    features_of,
    part_of,
    parts_of,
    whole_feature,
)
from marginbook.mathtext.latex.parser import parse
from marginbook.mathtext.latex.tree import LEAVES, Node


def hashes(terms: Iterable[str]) -> bytes:
    """Pack the 32-bit hashes that scikit-learn's ``FeatureHasher`` gives these terms."""
    return array("i", [*map(murmurhash3_32, terms)]).tobytes()


@lru_cache(maxsize=2)
def formula_hasher(kinds: Kinds) -> Callable[[str], bytes]:
    """Make a cached function from a formula to the `hashes` of its features, in any order."""
    near = tuple(kind for kind in kinds if kind in FAMILY_KINDS)
    far = tuple(kind for kind in kinds if kind not in (*FAMILY_KINDS, "whole"))

    def hash_family(family: str) -> bytes:
        """Hash the features of a node and its leaves. It and each child are a line "kind label"."""
        (kind, label), *below = [line.split(" ", 1) for line in family.split("\n")]
        children = tuple([Node(kind, label) for kind, label in below])
        leaves = [f"{kind} {label}" for kind, label in below if kind in LEAVES]
        own = hashes(features_of("", [part_of(Node(kind, label, children))], near))
        return own + hash_families(leaves)

    def hash_families(families: list[str]) -> bytes:
        """Join the families' hashes. Short ones are cached, without the cost of `text_cache`."""
        return b"".join([(remembered if len(f) < 100 else hash_family)(f) for f in families])

    remembered = lru_cache(maxsize=2**17)(hash_family)

    @text_cache(characters=2**20)
    def hash_formula(latex: str) -> bytes:
        if kinds == ("ngram",):
            return hashes(features_of(latex, [], kinds))
        nodes, families, size = [tree := parse(latex)], [], 1
        for node in nodes:  # breadth first: the list grows as it is read
            family = f"{node.kind} {node.label}"
            for child in node.children:
                family += f"\n{child.kind} {child.label}"  # no label has a line break
                if child.kind not in LEAVES:
                    nodes.append(child)
                size += 1
            families.append(family)
        rest = features_of(latex, parts_of(tree), far) if far else []
        if size <= SMALL and "whole" in kinds:
            rest.append(whole_feature(tree))
        return hash_families(families) + hashes(rest)

    return hash_formula
