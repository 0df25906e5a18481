"""The ``marginbook`` command: ``reproduce`` runs the notebooks, ``fetch`` fills the data cache."""

import argparse
import signal
import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

__all__ = ["main"]


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="marginbook", description="Run the book's notebooks.")
    parser.add_argument("--version", action="version", version=version("marginbook"))
    commands = parser.add_subparsers(dest="command", required=True)
    reproduce = commands.add_parser("reproduce", help="run notebooks; write figures and tables")
    reproduce.add_argument(
        "notebooks", nargs="*", metavar="notebook", help="a number, name or path (default: all)"
    )
    reproduce.add_argument(
        "--out",
        type=Path,
        metavar="DIR",
        help="where to write notebooks/ and figures/ "
        "(default: in place in a checkout that has all the data, otherwise build/)",
    )
    fetch = commands.add_parser("fetch", help="put data sets in the cache, and check their hashes")
    fetch.add_argument("names", nargs="*", metavar="name", help="a data set (default: all)")
    return parser


def _fetch(names: Sequence[str]) -> bool:
    from marginbook.datasets import cache, catalogue

    names = list(dict.fromkeys(names or catalogue.entries()))
    cache.forget_failures()
    absent = cache.fetch(names)
    ready = len(names) - len(absent)
    print(f"{ready} of {len(names)} data sets are ready. The cache is {catalogue.cache_dir()}")
    return not absent


def _reproduce(notebooks: Sequence[str], out: Path | None) -> bool:
    from marginbook.book.runner import reproduce

    return reproduce(notebooks, out)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command. Returns 0 for success, 1 for failure and 130 if it was interrupted."""
    options = _parser().parse_args(arguments)
    on_terminate = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        if options.command == "fetch":
            return 0 if _fetch(options.names) else 1
        return 0 if _reproduce(options.notebooks, options.out) else 1
    except (ValueError, OSError, RuntimeError) as error:
        print(f"marginbook: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("marginbook: interrupted. What was written before is whole.", file=sys.stderr)
        return 130
    finally:
        signal.signal(signal.SIGTERM, on_terminate)
