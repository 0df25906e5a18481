"""Measure speed against other libraries, and how time and memory grow. This is not a test.

Prints Markdown tables, and writes each section to build/benchmark/. Run it on an idle machine.
"""

import argparse
import os
import sys
import time

# One thread for every side. This must come before NumPy loads, and fresh processes inherit it.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")

from benchmarks import (
    documents,
    formulas,
    mdc,
    measure,
    online,
    scale,
    search,
    tables,
    tagging,
    tuning,
)

from marginbook.datasets import DataUnavailable
from marginbook.paths import ROOT

SECTIONS = {
    "machine": measure.machine,
    "topic": scale.new_topic,
    "compile": scale.compiling,
    "pass": online.one_pass,
    "row": online.one_row,
    "tuned": tuning.against_nested_search,
    "mdc": mdc.against_peers,
    "search": search.against_grid_search,
    "tables": tables.against_boosting,
    "wide": mdc.wide,
    "formulas": formulas.against_latexml,
    "articles": documents.real_articles,
    "tags": tagging.against_one_vs_rest,
    "rows": scale.mdc_rows,
    "posts": scale.posts,
    "stream": scale.stream,
}


def main():
    listing = "\n".join(f"  {name:9}{run.__doc__}" for name, run in SECTIONS.items())
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog=f"sections:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("sections", nargs="*", metavar="section", help="default: all of them")
    parser.add_argument("--quick", action="store_true", help="small sizes, to see that it runs")
    options = parser.parse_args()
    if unknown := [name for name in options.sections if name not in SECTIONS]:
        parser.error(f"there is no section {unknown[0]!r}: choose from {', '.join(SECTIONS)}")

    folder = ROOT / "build" / ("benchmark-quick" if options.quick else "benchmark")
    folder.mkdir(parents=True, exist_ok=True)
    for name in dict.fromkeys(["machine", *(options.sections or SECTIONS)]):
        began, run = time.perf_counter(), SECTIONS[name]
        try:
            parts = list(run(options.quick))
        except DataUnavailable as error:
            parts = [f"Skipped: {error}"]
        text = "\n\n".join([f"## {run.__doc__.rstrip('.')}", *parts]) + "\n"
        (folder / f"{name}.md").write_text(text, encoding="utf-8")
        print(text, flush=True)
        print(f"({name}: {time.perf_counter() - began:.0f} s)\n", file=sys.stderr)
    print(f"Written to {folder}", file=sys.stderr)


if __name__ == "__main__":
    main()
