"""Tell whether the labels of a batch are mixed as those of the past were."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from scipy.special import bdtrc

WINDOW = 200  # consecutive documents that are judged together
ESTABLISHED = 50  # a label is new until it has had this many documents


class Mix(NamedTuple):
    """How many documents have had each label, out of how many, and the labels of the latest."""

    totals: Mapping[Any, int] = {}
    n_documents: int = 0
    latest: Sequence[tuple] = ()

    def after(self, labels: list[tuple]) -> tuple["Mix", bool]:
        """The mix with one more batch, and whether that batch is unlike the whole.

        It is if it has a new label, or if any `WINDOW` of the stream that ends in it is lopsided.
        """
        added, totals, stream = (
            Counter(chain(*labels)),
            Counter(self.totals),
            [*self.latest, *labels],
        )
        totals.update(added)
        mix = Mix(totals, self.n_documents + len(labels), stream[-WINDOW:])
        ends = range(len(stream), len(self.latest), -WINDOW)
        is_lopsided = (mix._is_lopsided(stream[max(end - WINDOW, 0) : end]) for end in ends)
        return mix, any(self.totals.get(label, 0) < ESTABLISHED for label in added) or any(
            is_lopsided
        )

    def _is_lopsided(self, window: list[tuple]) -> bool:
        """Whether a label is commoner here than chance allows, even at twice its usual odds."""
        counts = Counter(chain(*window))
        share = np.array([self.totals[label] for label in counts]) / self.n_documents
        tails = bdtrc(np.array([*counts.values()]) - 1, len(window), 2 * share / (1 + share))
        return bool((tails < 1e-3).any())
