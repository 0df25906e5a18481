"""How large a step a row with no label may take, towards the class that the model guesses.

A row's **reach** sets its cap on τ, in a way that does not depend on the scale of X: at γ = 0, its
step may raise its own lead by at most twice the reach. Self-training feeds on itself, since a class
that is guessed too often gains the common words, and is then guessed for every row. So the loop
keeps a **tally**, with a column for each class, and holds back one that is ahead. See notebook 18.
"""

from typing import NamedTuple

import numpy as np

from marginbook.online.loops.common import Array, clip, internal

SURE = 0.1  # a guess with this lead over the runner-up has its full reach
SLACK = 0.3  # a class that has had this much more than its share of reach waits for the others
PRIOR_GUESSES = 10  # added to each class's count, so that all start with equal shares

#: The lines of a tally. Of the rows guessed to be in a class: their number, their squared norms,
#: and their reach. Last, that reach less that of the rows for which the class was the runner-up.
COUNT, NORMS, REACH, NET_REACH = range(4)


class Pace(NamedTuple):
    """The settings of the rounds that have no label. The loop takes them as an array."""

    reach: float  # of a sure guess, whose class has had just its share
    drift: float  # the most net reach that a class may gain or lose
    budget: float  # the most reach for each class, times the number of labels for each
    least_share: float  # with two classes: no step, unless each surely has this share of guesses
    agreement: float = 0  # γ, as a multiple of the row's cap
    n_repeats: float = 0  # how many of the model's rounds were later passes over the same labels


def new_tally(n_classes: int = 0) -> np.ndarray:
    """The tally of no guesses."""
    return np.zeros((4, n_classes))


@internal
def unpack_pace(pace: Array) -> Pace:
    """The `Pace` of which this array was made."""
    return Pace(pace[0], pace[1], pace[2], pace[3], pace[4], pace[5])


@internal
def guess_cap(
    guess: int,
    rival: int,
    lead: float,
    norm: float,
    weight: float,
    rounds: float,
    pace: Pace,
    tally: Array,
) -> float:
    """The cap on τ of a row whose `guess` leads its `rival`, which this adds to the tally.

    The row has this squared `norm` and `weight`. The model has had so many labelled `rounds`.
    A class that is guessed more often has a larger share, but by no more than the fourth root, or
    it would run away. Of two classes, one gains all that the other loses, and the shares are equal.
    """
    full, drift, budget, least_share, _, n_repeats = pace
    tally[COUNT, guess] += 1
    tally[NORMS, guess] += norm
    if lead >= 1:  # no loss, and so no step
        return 0.0

    n_classes, n_rows, norms, spent, sizes = tally.shape[1], 0.0, 0.0, 0.0, 0.0
    power = (n_classes - 2) / (n_classes - 1) / 4
    for c in range(n_classes):
        n_rows, norms = n_rows + tally[COUNT, c], norms + tally[NORMS, c]
        spent, sizes = spent + tally[REACH, c], sizes + (tally[COUNT, c] + PRIOR_GUESSES) ** power
    share = (tally[COUNT, guess] + PRIOR_GUESSES) ** power / sizes
    if least_share and min(tally[COUNT, 0], tally[COUNT, 1]) - n_rows**0.5 < least_share * n_rows:
        return 0.0

    reach = full * min(weight, 1.0) * min(lead / SURE, 1.0)
    reach *= min(norm * n_rows / norms, 1.0)  # a short row's few words get no more than others do
    reach *= clip(1 + (share * spent - tally[REACH, guess]) / SLACK, 0.0, 2.0)
    reach *= 1 - spent / n_classes * max((rounds - n_repeats) / n_classes, 2) / budget
    reach = max(min(reach, drift - tally[NET_REACH, guess], drift + tally[NET_REACH, rival]), 0.0)

    tally[REACH, guess] += reach
    tally[NET_REACH, guess] += reach
    tally[NET_REACH, rival] -= reach
    return 2 * reach / norm
