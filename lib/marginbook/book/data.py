"""Data that may be absent, and what to tell the reader then."""

from collections.abc import Iterable
from contextlib import suppress

from sklearn.utils import Bunch

from marginbook import datasets


def available(names: Iterable[str]) -> dict[str, Bunch]:
    """Those of the named data sets that this machine has or can fetch."""
    found = {}
    for name in names:
        with suppress(datasets.DataUnavailable):
            found[name] = datasets.load(name)
    return found


def load(*names: str) -> dict[str, Bunch]:
    """Those of the named data sets that this machine has or can fetch. Says which are absent.

    Parameters
    ----------
    *names : str
        Names from the catalogue of data sets.
    """
    found = available(names)
    if note := absence_note(name for name in names if name not in found):
        print(note)
    return found


def absence_note(names: Iterable[str]) -> str:
    """What to tell the reader about these absent data sets, if there are any."""
    if not (absent := list(names)):
        return ""
    return (
        f"Results on {', '.join(absent)} are absent: this machine could not get the data. "
        f"To add them, go online, run `marginbook fetch {' '.join(absent)}` and run this again."
    )
