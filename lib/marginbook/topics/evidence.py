"""Attribute a score to a document's words and subformulas, and show it on the document."""

import html
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from marginbook import mathtext
from marginbook.mathtext.hashing import hashes
from marginbook.mathtext.kinds import check_kinds, features_with_nodes
from marginbook.mathtext.latex.tokens import encodable, restore_backslashes
from marginbook.mathtext.spans import subexpression_spans
from marginbook.mathtext.split import find_formulas
from marginbook.topics.views import VIEWS, WORD, columns_of, with_pairs
from marginbook.validation import check_count

_FOR, _AGAINST = "0, 114, 178", "213, 94, 0"
_FULL = 0.3  # the weight that gets the deepest shade. It is fixed, so that two pictures compare.


def weighed_terms(
    document: str, kinds: Sequence[str], width: int, row: sp.csr_matrix, weights: np.ndarray
) -> pd.DataFrame:
    """Tabulate each occurrence of a term in the document, with its contribution to a score.

    `weights` has the contribution of each stored entry of `row`. All the occurrences that are
    hashed to an entry share it equally. The entries beyond two views of this `width` are an
    encoder's, and together they make one line.
    """
    prose, formulas = mathtext.split_document(document)
    words, sources = with_pairs(WORD.findall(prose.lower())), dict[str, str]()
    for formula in reversed(formulas):
        sources |= mathtext.feature_sources(formula, kinds)
    features = [term for formula in formulas for term in mathtext.formula_features(formula, kinds)]
    views = np.repeat([0, 1], [len(words), len(features)])
    entries = row.indices.searchsorted(columns_of(hashes(words + features), width) + width * views)
    terms = pd.DataFrame(
        {
            "view": np.array(VIEWS)[views],
            "term": words + features,
            "evidence": words + [sources[term] for term in features],
            "weight": weights[entries] / np.bincount(entries)[entries],
        }
    )
    if (is_encoded := row.indices >= 2 * width).any():
        line = "encoder", "", "(the encoder)", weights[is_encoded].sum()
        return pd.DataFrame([*terms.to_numpy(), line], columns=terms.columns)
    return terms


def ranked(terms: pd.DataFrame, n: int | None) -> pd.DataFrame:
    """Sum the weights by word or subexpression, and keep the `n` of greatest magnitude."""
    found = terms.groupby(["view", "evidence"], as_index=False)["weight"].sum()
    found = found[found["weight"] != 0]
    found = found.sort_values("weight", key=lambda w: -w.abs().round(12), kind="stable")
    return found[: None if n is None else check_count("n", n)].reset_index(drop=True)


class Explanation(pd.DataFrame):
    """A table of the evidence for a tag. A notebook shows it as the document itself, shaded.

    Its columns are ``view``, ``evidence`` and ``weight``, and any part of it is a plain DataFrame.
    """

    _metadata = ["tag", "probability", "document", "_kinds", "_weights"]

    @classmethod
    def of(
        cls, document: str, kinds: Sequence[str], terms: pd.DataFrame, tag: Any, probability: float
    ) -> "Explanation":
        """Build the explanation of one tag from the table that `weighed_terms` gives."""
        made = cls(ranked(terms, None))
        made.tag, made.probability, made.document = tag, probability, document
        made._kinds = check_kinds(kinds)
        made._weights = terms.groupby(["view", "term"])["weight"].first().to_dict()
        return made

    def shades(self) -> np.ndarray:
        """For each character, the weight of the words and subformulas that it is a part of.

        The words of a pair get half of its weight each. The text is that of `find_formulas`.
        """
        text, places = find_formulas(self.document)
        shades, prose = np.zeros(len(text)), list(text)
        for before, start, end, after in places:
            prose[before:after] = " " * (after - before)
            for a, b, weight in self._subformulas(text[start:end]):
                shades[start + a : start + b] += weight
        at = [
            i for i, letter in enumerate(prose) for _ in letter.lower()
        ]  # İ lowers to two letters
        found = WORD.finditer("".join(prose).lower())
        words = [(word[0], slice(at[word.start()], at[word.end() - 1] + 1)) for word in found]
        for terms in [*zip(words), *pairwise(words)]:
            weight = self._weights["prose", " ".join(word for word, _ in terms)]
            for _, letters in terms:
                shades[letters] += weight / len(terms)
        return shades

    def _subformulas(self, typed: str) -> Iterator[tuple[int, int, float]]:
        """Yield (start, end, weight) for each feature and each span of the LaTeX that gives it."""
        if not (latex := restore_backslashes(typed).strip()):
            return
        tree = mathtext.parse(latex)
        spans = subexpression_spans(typed, tree)
        for feature, node in features_with_nodes(latex, tree, self._kinds):
            for start, end in spans[node]:
                yield start, end, self._weights["math", feature] / len(spans[node])

    def _repr_html_(self) -> str:
        if not {"evidence", "weight"} <= {*self.columns}:
            return pd.DataFrame(self).to_html()
        letters = zip(self.shades().round(2), find_formulas(self.document)[0], strict=True)
        runs = groupby(letters, itemgetter(0))
        text = "".join(_shaded("".join(map(itemgetter(1), run)), weight) for weight, run in runs)
        sides = []
        for side, sign in [("For", 1), ("Against", -1)]:
            rows = self[sign * self["weight"] >= 0.005][["evidence", "weight"]][:4].to_numpy()
            if items := [_shaded(f"{e} ({w:+.2f})", w) for e, w in rows]:
                sides.append(f"{side}: {', '.join(items)}")
        has_more = not {*self.columns} <= {"view", "evidence", "weight"}  # the reader's own columns
        table = self[:8].to_html(index=False, border=0) if has_more else ""
        # MathJax passes over these classes and over <pre>, so the document is never run as LaTeX.
        return encodable(
            '<div class="tex2jax_ignore mathjax_ignore">'
            f"<p><strong>{html.escape(self._heading())}</strong></p>"
            f'<pre style="white-space: pre-wrap; word-break: normal; line-height: 1.7">{text}</pre>'
            f"<p>{'<br/>'.join(sides) or 'There is no evidence either way.'}</p>{table}</div>"
        )

    def __repr__(self) -> str:
        strongest = self[:8].to_string(index=False, float_format="{:+.2f}".format)
        return (
            f"{self._heading()}\n{strongest if len(self) else 'There is no evidence either way.'}"
        )

    def _heading(self) -> str:
        return f"{self.tag}: probability {self.probability:.2f}"


def _shaded(text: str, weight: float) -> str:
    """Escape the text as HTML, on a background whose colour shows the weight's sign and size."""
    if not weight:
        return html.escape(text)
    depth = 0.55 * min(abs(weight) / _FULL, 1) ** 0.7
    style = f"background-color: rgba({_FOR if weight > 0 else _AGAINST}, {depth:.2f})"
    return f'<span style="{style}" title="{weight:+.2f}">{html.escape(text)}</span>'
