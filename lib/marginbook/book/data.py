"""Data that may be absent, and what to tell the reader then."""

from collections.abc import Iterable
from contextlib import suppress

from sklearn.utils import Bunch

from marginbook import datasets
from marginbook.datasets.catalogue import entries


class _Loaded(dict[str, Bunch]):
    """Data sets by name. A cell that cannot do without an absent one is told how to get it."""

    def __missing__(self, name: str) -> Bunch:
        raise KeyError(f"{name} is needed, and was not loaded. To get it: marginbook fetch {name}")


def available(names: Iterable[str]) -> dict[str, Bunch]:
    """Those of the named data sets that this machine has or can fetch."""
    found = _Loaded()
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
    needy = [entry for name, entry in entries().items() if name in absent and entry.lacking]
    return (
        f"Results on {', '.join(absent)} are absent: this machine could not get the data. "
        f"To add them, go online, run `marginbook fetch {' '.join(absent)}` and run this again."
    ) + "".join(f" {entry.lacking}." for entry in needy)
