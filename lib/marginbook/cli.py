"""The ``marginbook`` command: ``reproduce``, ``redraw``, ``handout``, ``mark`` and ``fetch``."""

import argparse
import io
import signal
import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from marginbook.paths import cache_dir


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="marginbook", description="Run the book's notebooks.")
    parser.add_argument("--version", action="version", version=version("marginbook"))
    commands = parser.add_subparsers(dest="command", required=True)
    reproduce = commands.add_parser("reproduce", help="run notebooks; write figures and tables")
    redraw = commands.add_parser("redraw", help="remake figures and tables from stored results")
    which = "a number, name or path (default: all)"
    for command, writes, condition in [
        (reproduce, "notebooks/ and figures/", "that has all the data"),
        (redraw, "figures/", "if the style is the book's"),
    ]:
        command.add_argument("notebooks", nargs="*", metavar="notebook", help=which)
        where = f"where to write {writes} (default: in place in a checkout {condition}, or build/)"
        command.add_argument("--out", type=Path, metavar="DIR", help=where)
    sheet = "a matplotlib style sheet, or the name of one; may be given more than once"
    redraw.add_argument("--style", action="append", default=[], metavar="FILE.mplstyle", help=sheet)
    redraw.add_argument("--column", type=float, metavar="INCHES", help="a narrow figure's width")
    redraw.add_argument("--page", type=float, metavar="INCHES", help="a wide figure's width")
    handout = commands.add_parser("handout", help="write students' copies, without the answers")
    handout.add_argument("notebooks", nargs="*", metavar="notebook", help=which)
    handout.add_argument("--out", type=Path, metavar="DIR", required=True, help="where they go")
    mark = commands.add_parser(
        "mark",
        help="count the checks that students' notebooks pass; this runs their code",
        description="Run each notebook with the lecturer's checks, and write a row for it. This "
        "runs the students' code with your rights: do it where you would run their programs.",
    )
    mark.add_argument("handed_in", nargs="+", type=Path, metavar="FILE_OR_FOLDER")
    mark.add_argument("--out", type=Path, metavar="FILE.csv", required=True, help="the marks")
    key = "the notebook that was handed out (default: the book's, or one handed out from here)"
    mark.add_argument("--key", action="append", default=[], metavar="NOTEBOOK", help=key)
    limit = "how long a student's cell, or a check, may run (default: 60)"
    mark.add_argument("--timeout", type=float, default=60, metavar="SECONDS", help=limit)
    fetch = commands.add_parser("fetch", help="put data sets in the cache, and check their hashes")
    fetch.add_argument("names", nargs="*", metavar="name", help="a data set (default: all)")
    return parser


def _fetch(names: Sequence[str]) -> bool:
    from marginbook.datasets import cache, catalogue

    names = [catalogue.find(name).name for name in dict.fromkeys(names or catalogue.entries())]
    cache.forget_failures()
    absent = []
    for name in names:
        try:
            absent += cache.fetch([name])
        except (ValueError, RuntimeError) as error:  # a wrong hash, or data that is required
            print(f"marginbook: {error}", file=sys.stderr)
            absent.append(name)
    ready = len(names) - len(absent)
    print(f"{ready} of {len(names)} data sets are ready. The cache is {cache_dir()}")
    return not absent


def _run(options: argparse.Namespace) -> bool:
    if options.command == "fetch":  # which need not wait for the imports below
        return _fetch(options.names)
    from marginbook.book import handouts, marking, runner

    if options.command == "handout":
        handouts.write(options.notebooks, options.out)
        return True
    if options.command == "mark":
        marking.mark(options.handed_in, options.out, options.key, options.timeout)
        return True
    if options.command == "reproduce":
        return runner.reproduce(options.notebooks, options.out)
    widths = {k: v for k, v in vars(options).items() if k in ("column", "page") and v is not None}
    return runner.redraw(options.notebooks, options.out, options.style, **widths)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command. Returns 0 for success, 1 for failure and 130 if it was interrupted."""
    options = _parser().parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a log may lack the letters of a student's name
        sys.stdout.reconfigure(errors="replace")
    on_terminate = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return 0 if _run(options) else 1
    except (ValueError, OSError, RuntimeError) as error:
        print(f"marginbook: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("marginbook: interrupted. What was written before is whole.", file=sys.stderr)
        return 130
    finally:
        signal.signal(signal.SIGTERM, on_terminate)
