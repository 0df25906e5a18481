"""Give a text model of format 1 or 2, which kept no documents, something to rehearse."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from marginbook.online.calibration import Calibration
from marginbook.online.memory import Memory
from marginbook.topics.learning import MEMORY
from marginbook.topics.mix import ESTABLISHED, Mix

_MOST_DOCUMENTS = 5000
_TILT = 3.0  # the log of how much likelier a class makes its strongest term


def add_memory(state: dict[str, Any]) -> None:
    """Add to a saved model's attributes all that `TextLearner` needs. No prediction changes."""
    state.update(memory=MEMORY, _memory=Memory(), _mix=Mix(), _lexicon=None, _n_stale=0)
    state.setdefault("_calibration", Calibration(is_exclusive=True))
    if "classes_" not in state or sp.issparse(state.get("_weights")):
        return
    state["_n_stale"] = -np.inf  # synthetic documents must serve no refit and no calibration
    classes, n = state["classes_"].tolist(), state["n_documents_"]
    each = max(n // len(classes), ESTABLISHED)
    state["_mix"] = Mix(dict.fromkeys(classes, each), each * len(classes))
    size = -(-min(n, _MOST_DOCUMENTS) // len(classes))
    labels = [(label,) for label in classes for _ in range(size)]
    lacking = Memory(limit=Memory().limit - 1)  # one that knows that it does not hold all the past
    counts = _imagined(state, size)
    state["_memory"], _ = lacking.after(counts, labels, np.ones(len(labels)), MEMORY)


def _imagined(state: dict[str, Any], size: int) -> sp.csr_matrix:
    """Synthetic counts, `size` for each class, of terms that are common and that speak for it."""
    seen, random, blocks = state["_seen_in"], np.random.default_rng(0), []
    columns = np.flatnonzero(seen)
    if "learner_" in state:
        weights = state["learner_"].scaled_weights(columns)[:, : len(state["classes_"])]
    else:
        weights = state["_weights"][columns][:, state["_order"]]
    length = -(-seen.sum() // state["n_documents_"])
    for own in weights.T:
        odds = seen[columns] * np.exp(_TILT * own / max(abs(own).max(), 1e-9))
        terms = random.choice(columns, size * length, p=odds / odds.sum()) if length else columns
        entries = np.ones(len(terms)), (np.arange(size).repeat(length), terms)
        blocks.append(sp.csr_matrix(entries, shape=(size, len(seen))))
    return sp.vstack(blocks, format="csr")
