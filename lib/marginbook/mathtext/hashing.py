"""The hashes of a formula's features, without spelling out those that were met before.

Most kinds of feature depend only on a node and the heads of its children. A corpus has few such
families, so each is spelled and hashed once, and then costs one look-up.
"""

from array import array
from collections.abc import Iterable
from functools import lru_cache

from sklearn.utils import murmurhash3_32

from marginbook.mathtext.kinds import FAMILY_KINDS, SMALL, Kinds, features_of, part_of, parts_of
from marginbook.mathtext.latex.parser import parse

_BUDGET = 32 * 2**20  # bytes for each memo


def hashes(terms: Iterable[str]) -> bytes:
    """The 32-bit hashes that scikit-learn's ``FeatureHasher`` gives these terms, packed."""
    return array("i", [*map(murmurhash3_32, terms)]).tobytes()


class _Memo:
    """Hashes by text, which start afresh at a budget.

    The garbage collector passes over such a dict, but would keep walking through an ``lru_cache``.
    """

    def __init__(self) -> None:
        self.known: dict[str, bytes] = {}
        self.used = 0

    def keep(self, text: str, found: bytes) -> bytes:
        self.used += 150 + len(text) + len(found)
        self.known[text] = found
        if self.used > _BUDGET:
            self.known.clear()
            self.used = 0
        return found


class FormulaHasher:
    """Gives the `hashes` of a formula's features, in an order of its own."""

    def __init__(self, kinds: Kinds) -> None:
        self.near = tuple(kind for kind in kinds if kind in FAMILY_KINDS)
        self.far = tuple(kind for kind in kinds if kind not in FAMILY_KINDS)
        self.formulas, self.families = _Memo(), _Memo()

    def __call__(self, latex: str) -> bytes:
        found = self.formulas.known.get(latex)
        return self.formulas.keep(latex, self._hash(latex)) if found is None else found

    def _hash(self, latex: str) -> bytes:
        if self.near + self.far == ("ngram",):
            return hashes(features_of(latex, [], self.far))
        nodes, parts, known = [parse(latex)], [], self.families.known
        for node in nodes:  # which grows as it is read
            kind, label, children = node
            family = f"{kind} {label}"
            for child in children:
                family += f"\n{child[0]} {child[1]}"  # no label has a line break
            nodes += children
            if (found := known.get(family)) is None:
                features = features_of(latex, [part_of(node)], self.near)
                found = self.families.keep(family, hashes(features))
            parts.append(found)
        if self.far and (self.far != ("whole",) or len(nodes) <= SMALL):
            parts.append(hashes(features_of(latex, parts_of(nodes[0]), self.far)))
        return b"".join(parts)


#: The hasher for some kinds, with what it remembers from earlier calls.
formula_hasher = lru_cache(maxsize=2)(FormulaHasher)
