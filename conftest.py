"""Test runs never write into the checkout, and compare a notebook only if its data is at hand."""

import os
import tempfile
from functools import cache

import pytest

from marginbook import datasets
from marginbook.book.runner import KERNEL_SETTINGS, data_named
from marginbook.datasets.cache import fetch
from marginbook.datasets.catalogue import entries

RESULTS = pytest.StashKey[str]()
executed_only = set()  # the notebooks whose outputs this run did not compare


def pytest_configure(config):
    """Make a folder for results, and fetch the data once, before any worker or kernel starts."""
    results = tempfile.TemporaryDirectory(prefix="marginbook-")
    config.stash[RESULTS] = results.name
    config.add_cleanup(results.cleanup)
    required = os.environ.get("MARGINBOOK_REQUIRE_DATA", "") not in ("", "0")
    notebooks = config.getoption("nbval", False)
    if (notebooks or required) and not hasattr(config, "workerinput"):
        try:
            fetch(entries())
        except (RuntimeError, ValueError) as error:
            raise pytest.UsageError(str(error)) from error
        os.environ.update(KERNEL_SETTINGS)


@cache
def absent_data(notebook):
    return sorted(set(data_named(notebook)) & set(datasets.missing()))


def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.suffix == ".ipynb" and (absent := absent_data(item.path)):
            item.options["check"] = False
            item.user_properties.append(("absent", ", ".join(absent)))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup(item):
    """Give each file of tests, and so each notebook's kernel, its own folder for results."""
    os.environ["MARGINBOOK_OUT"] = os.path.join(item.config.stash[RESULTS], item.path.stem)
    os.environ["MPLBACKEND"] = (
        KERNEL_SETTINGS["MPLBACKEND"] if item.path.suffix == ".ipynb" else "agg"
    )
    return (yield)


def pytest_runtest_logreport(report):
    if absent := dict(report.user_properties).get("absent"):
        executed_only.add(f"{report.fspath} (absent: {absent})")


def pytest_terminal_summary(terminalreporter):
    if executed_only:
        terminalreporter.section("executed, but outputs not compared", yellow=True)
        terminalreporter.line("\n".join(sorted(executed_only)))
        terminalreporter.line("To compare them too, go online and run `marginbook fetch`.")
