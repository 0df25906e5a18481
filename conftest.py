"""Test runs compute afresh, write outside the checkout, and compare a notebook if it has its data.

Its outputs are compared by nbval, and its unrounded results by `StoredResults`.
"""

import os
import tempfile
from functools import cache
from itertools import groupby
from pathlib import Path
from unittest import mock

import pytest

from marginbook import datasets, paths
from marginbook.book import notebooks
from marginbook.datasets.cache import fetch
from marginbook.datasets.catalogue import entries
from marginbook.experiments import results

OUTPUT = pytest.StashKey[Path]()
executed_only = set()  # the notebooks whose outputs this run did not compare


def pytest_configure(config):
    """Make a folder for output, and fetch the data once, before any worker or notebook starts."""
    output = tempfile.TemporaryDirectory(prefix="marginbook-")
    config.stash[OUTPUT] = Path(output.name)
    config.add_cleanup(output.cleanup)
    required = os.environ.get("MARGINBOOK_REQUIRE_DATA", "") not in ("", "0")
    runs_notebooks = config.getoption("nbval", False)
    if (runs_notebooks or required) and not hasattr(config, "workerinput"):
        try:
            fetch(entries())
        except (RuntimeError, ValueError) as error:
            raise pytest.UsageError(str(error)) from error
        os.environ.update({k: v for k, v in notebooks.KERNEL_SETTINGS.items() if "THREADS" in k})


@cache
def absent_data(notebook):
    return sorted(set(notebooks.data_named(notebook)) & set(datasets.missing()))


class StoredResults(pytest.Item):
    """Fails unless the results that a notebook has just computed are those that the book stores."""

    def runtest(self):
        fresh = self.config.stash[OUTPUT] / self.path.stem / paths.RESULTS
        stored = self.path.parents[1] / paths.RESULTS
        if stale := results.stale(stored, fresh, f"{self.path.name[:2]}_*.csv"):
            cure = f"If the change is meant, run `marginbook reproduce {self.path.name[:2]}`."
            pytest.fail("\n".join(["Stored results are stale:", *stale, cure]), pytrace=False)

    def reportinfo(self):
        return self.path, 0, f"{self.path.name}: stored results"


def pytest_collection_modifyitems(items):
    collected = []
    for path, group in groupby(items, key=lambda item: item.path):
        tests = list(group)
        if path.suffix == ".ipynb" and (absent := absent_data(path)):
            for cell in tests:
                cell.options["check"] = False
                cell.user_properties.append(("absent", ", ".join(absent)))
        elif path.suffix == ".ipynb":
            tests.append(StoredResults.from_parent(tests[0].parent, name="stored results"))
        collected += tests
    items[:] = collected


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """Give each file of tests its own folder for output. Notebooks run as the command runs them."""
    out = item.config.stash[OUTPUT] / item.path.stem
    variables = {"MARGINBOOK_OUT": str(out), "MPLBACKEND": "agg"}
    if item.path.suffix == ".ipynb":
        variables = notebooks.environment(item.path, out, {"redraw": False})
        if hasattr(item.config, "workerinput"):  # the other cores have work of their own
            variables["LOKY_MAX_CPU_COUNT"] = "1"
    with mock.patch.dict(os.environ, variables):
        return (yield)


def pytest_runtest_logreport(report):
    if absent := dict(report.user_properties).get("absent"):
        executed_only.add(f"{report.fspath} (absent: {absent})")


def pytest_terminal_summary(terminalreporter):
    if executed_only:
        terminalreporter.section("executed, but outputs not compared", yellow=True)
        terminalreporter.line("\n".join(sorted(executed_only)))
        terminalreporter.line("To compare them too, go online and run `marginbook fetch`.")
