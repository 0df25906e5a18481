"""Open what earlier releases saved: moved modules, changed attributes, and tables of verdicts.

A model is a pickle, which names each class by its module and holds its attributes as they were.
"""

import sys
from collections.abc import Callable
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np

#: Modules that old pickles name, and where their classes and functions are now.
MOVED = {
    "marginbook.datasets.stackexchange": "marginbook.datasets.readers.stackexchange",
    "marginbook.evaluation": "marginbook.experiments",
    "marginbook.experiments.benchmarking": "marginbook.experiments",
    "marginbook.experiments.evaluation": "marginbook.experiments",
    "marginbook.mathtext.tree": "marginbook.mathtext.latex.tree",
    "marginbook.mdc.kernels": "marginbook.mdc.feature_map",
    "marginbook.topics.calibration": "marginbook.online.calibration",
}


def register_moved_modules() -> None:
    """Put a stand-in for each moved module where pickle looks. It imports nothing until asked."""
    for old, new in MOVED.items():
        stand_in = sys.modules[old] = ModuleType(old)
        vars(stand_in)["__getattr__"] = partial(_moved_name, new)


def _moved_name(module: str, name: str) -> Any:
    if name.startswith("__"):  # tools such as inspect ask every module for its __file__
        raise AttributeError(name)
    return getattr(import_module(module), name)


def _online(state: dict[str, Any]) -> None:
    """Format 1 had no class weights, and kept the model's arrays in a plain tuple.

    In formats 1 and 2, views that were not given were halves.
    """
    state.setdefault("class_weight", None)
    if "_model" in state:
        model = state["_model"] = import_module("marginbook.online.model").Model(*state["_model"])
        sizes = (model.bounds[1:] - model.bounds[:-1]).tolist()
        for name, value in {"split": sizes[0], "view_sizes": sizes}.items():
            if state.get(name, value) is None:
                state[name] = value


def _unlabelled(state: dict[str, Any]) -> None:
    """Formats 1 and 2 took no unlabelled rows."""
    state.setdefault("agreement", 0.5)
    state.setdefault("unlabelled_epochs", "auto")
    if "_model" in state and "_tally" not in state:
        state.update(_n_repeats=0, _tally=np.zeros((4, 0)), _held_out=None)
        state.update(unlabelled_epochs_=0, held_out_f1_=np.empty(0))


def _topics(state: dict[str, Any]) -> None:
    """Format 1 had no class weights."""
    state.setdefault("class_weight", None)
    _unlabelled(state)


def _m3mdc(state: dict[str, Any]) -> None:
    """Format 1 had no class weights, and gave its RBF kernel an origin, which changes no value."""
    state.setdefault("class_weight", None)
    state.setdefault("scale", False)
    kernel = getattr(state.get("feature_map_"), "kernel", None)
    if isinstance(kernel, partial) and kernel is not state["kernel"]:
        kernel.keywords.pop("origin", None)


def _search(state: dict[str, Any]) -> None:
    """Formats 1 and 2 did not scale, and searched on all the rows, in one thread, in silence."""
    state.setdefault("scale", False)
    if "n_jobs" not in state:
        state.update(max_train_size=None, n_jobs=None, verbose=False)


def _decoding(state: dict[str, Any]) -> None:
    """Formats 1 and 2 could only vote, and kept no class vectors."""
    if "decoding" not in state:
        state.update(decoding="vote", _vectors=None)


def _text(state: dict[str, Any]) -> None:
    """Formats 1 and 2 kept no documents and no words, and the classifier no calibration.

    They took no encoder.
    """
    state.setdefault("encoder", None)
    state.setdefault("encoder_weight", 0.33)
    if "_eta" in state:
        state["_lengths"] = [eta := state.pop("_eta"), 1 - eta]
    if "memory" not in state:
        import_module("marginbook.topics.upgrade").add_memory(state)


#: For each class, and so for its subclasses, what brings its saved attributes up to date.
UPGRADES: dict[str, Callable[[dict[str, Any]], Any]] = {
    "FeatureMap": lambda state: state.setdefault("scaling", None),
    "M3MDC": _m3mdc,
    "M3MDCCV": _search,
    "MathTagger": lambda state: state.setdefault("n_epochs", 1),
    "MathTopicClassifier": _topics,
    "MultiViewPA": lambda state: state.setdefault("adapt", False),
    "OnlineClassifier": _online,
    "PairClassifier": _decoding,
    "SelfTrainingClassifier": _unlabelled,
    "TextLearner": _text,
}


class Upgradable:
    """A mixin, listed before ``BaseEstimator``, that applies the `UPGRADES` as a pickle opens."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        for kind in type(self).__mro__:
            if kind.__module__.startswith("marginbook.") and kind.__name__ in UPGRADES:
                UPGRADES[kind.__name__](state)
        getattr(super(), "__setstate__", vars(self).update)(state)


def with_numbers(verdicts: Any) -> Any:
    """A table of verdicts, with its columns of numbers. Formats 1 and 2 had them only in words."""
    if "mean" in verdicts:
        return verdicts
    words = verdicts.reindex(columns=["rule", "ours"], fill_value="")
    d = words["rule"].str.extract(r"d = (?P<d>\S+)")
    ends = words["ours"].str.extract(r"(?P<mean>[-+][\d.]+) \[(?P<low>\S+), (?P<high>[-+\d.]+)\]")
    is_one_interval = words["ours"].str.count(r"\[") == 1
    return verdicts.join(d).join(ends[is_one_interval & d["d"].notna()])
