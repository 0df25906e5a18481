"""Clocks, peak memory, fresh processes and Markdown tables."""

import gc
import math
import multiprocessing
import os
import platform
import re
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

import joblib

PACKAGES = (
    "marginbook numpy scipy numba scikit-learn cvxpy clarabel latex2mathml river vowpalwabbit"
)
MEMORY_NOTE = (
    "Peak is the resident memory of the whole process. Added is the part above what it held, with "
    "the libraries and the input loaded, when the work began. Memory is measured on Linux only."
)


def seconds(work):
    gc.collect()
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def race(works, repeats):
    """The median seconds of each work. They take turns, so that a slow spell falls on all."""
    rounds = [[seconds(work) for work in works] for _ in range(repeats)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def in_fresh_process(function, *arguments):
    """Call `function` in a new interpreter, with empty caches and no memory left by other work."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def _from_proc(file, field):
    path = Path("/proc", file)
    found = path.exists() and re.search(rf"^{field}\s*:\s*(.+)", path.read_text(), re.MULTILINE)
    return found[1] if found else None


def _megabytes(field, file="self/status"):
    return float((_from_proc(file, field) or "nan").split()[0]) * 1024 / 1e6


class Usage(NamedTuple):
    seconds: float
    peak: float
    added: float

    def cells(self):
        return {
            "Time": duration(self.seconds),
            "Peak": f"{self.peak:,.0f} MB",
            "Added": f"{self.added:,.0f} MB",
        }


class Meter:
    """Time and peak memory since it was made."""

    def __init__(self):
        gc.collect()
        try:
            Path("/proc/self/clear_refs").write_text("5")  # forget the peak so far
            self.base = _megabytes("VmRSS")
        except OSError:
            self.base = math.nan
        self.began = time.perf_counter()

    def read(self):
        peak = _megabytes("VmHWM")
        return Usage(time.perf_counter() - self.began, peak, peak - self.base)


def figure(value):
    """Three significant digits, or all the digits before the point."""
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def duration(value):
    scale, unit = (1, "s") if value >= 1 else (1e3, "ms") if value >= 1e-3 else (1e6, "µs")
    return f"{figure(value * scale)} {unit}"


def versus(peer, theirs, ours):
    """The cells of a comparison of two times. Above 1, we are the faster."""
    times = {"Peer's time": duration(theirs), "Our time": duration(ours)}
    return {"Peer": peer, **times, "Speed-up": f"{figure(theirs / ours)}×"}


def table(rows):
    lines = [rows[0], ["---"] * len(rows[0]), *(row.values() for row in rows)]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def version(package):
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None


def machine(quick):
    """Hardware and versions."""
    processor = _from_proc("cpuinfo", "model name") or platform.processor() or platform.machine()
    yield (
        f"{processor}, {joblib.cpu_count()} cores, {_megabytes('MemTotal', 'meminfo') / 1e3:.0f} "
        f"GB; {platform.system()} {platform.machine()}; Python {platform.python_version()}."
    )
    yield ", ".join(f"{name} {version(name) or 'absent'}" for name in PACKAGES.split()) + "."
    load = (
        f" The load average at the start was {os.getloadavg()[0]:.1f}."
        if os.name == "posix"
        else ""
    )
    yield f"Times are wall-clock, with BLAS and OpenMP held to one thread.{load}"
    if quick:
        yield "**This is a quick run: its sizes are too small for the figures to be quoted.**"
