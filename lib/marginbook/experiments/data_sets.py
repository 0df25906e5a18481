"""The data sets that a benchmark is given, by name, with those of the catalogue loaded."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from sklearn.utils import Bunch

from marginbook import datasets
from marginbook.experiments.problems import Problem
from marginbook.experiments.tasks import Task


def problems_of(
    data: Any, default: Sequence[str], cv: Any, pose: Callable[[str, Any, Any], Problem]
) -> list[Problem]:
    """``pose(name, data_set, cv)`` for each data set. An error names the set that caused it."""
    cv = list(cv) if isinstance(cv, Iterator) else cv  # it must serve more than one set
    problems = []
    for name, found in _named(data, default).items():
        try:
            problems.append(pose(name, found, cv))
        except ValueError as error:
            raise ValueError(f"data set {name!r}: {error}") from error
    return problems


def own_folds(data: Any) -> Any:
    """The folds that came with a data set, as those of `read_mat` do, or None."""
    return data.get("folds") if isinstance(data, Bunch) else None


def _named(data: Any, default: Sequence[str]) -> dict[str, Any]:
    """Each data set under its name. None means those of `default` that can be had."""
    if data is None:
        found = {}
        for name in default:
            try:
                found[name] = datasets.load(name)
            except datasets.DataUnavailable as error:
                warnings.warn(f"the benchmark goes on without one set: {error}", stacklevel=4)
        if not found:
            raise datasets.DataUnavailable(f"none of {', '.join(default)} can be had")
        return found
    if hasattr(data, "shape"):
        raise ValueError("data is one table: give the features and their labels as a pair")
    is_arrays = isinstance(data, tuple) and data and not isinstance(data[0], str | Bunch | tuple)
    if is_arrays or isinstance(data, str | Bunch | Task):
        data = [data]
    if not isinstance(data, Mapping):
        items = list(data)
        names = [*map(_name, items)]
        if len(set(names)) < len(names):
            raise ValueError(f"two data sets have one name in {names}: give a dict, to name them")
        data = dict(zip(names, items, strict=True))
    if not data:
        raise ValueError("data is empty")
    return {name: datasets.load(d) if isinstance(d, str) else d for name, d in data.items()}


def _name(data: Any) -> str:
    if isinstance(data, str | Task):
        return data if isinstance(data, str) else data.title
    return data.get("name", "your data") if isinstance(data, Bunch) else "your data"
