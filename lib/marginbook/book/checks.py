"""Checks of a student's work, and the few ways in which a student's copy behaves differently."""

import os
import re
from collections.abc import Callable, Mapping
from functools import partial, update_wrapper
from inspect import signature
from pathlib import Path
from typing import Any

from IPython import get_ipython

from marginbook.book.data import absence_note, available
from marginbook.datasets import missing

#: The variable that is set in a student's copy.
IN_COPY = "MARGINBOOK_HANDOUT"
#: How a copy marks a cell that cannot run without some data sets.
NEEDS = "# Needs the data: "
PASSED, FAILED = "✓ Passed.", "✗ Not yet."


class _Borrowed(partial):
    """The library's function, under the name of one that the student has yet to get right."""


def check(test: Any = None, *, fallback: Mapping[str, Callable] | None = None) -> Any:
    """A decorator that runs its function at once, as the check of an exercise.

    The function's parameters name what the student supplies, and are looked up in the notebook.
    Its assertions say what is wrong. In the book a failed check raises. In a student's copy it
    prints, and the names in `fallback` get the functions given there, so that later cells can run.

    Examples
    --------
    >>> root = 12
    >>> @check
    ... def squares_back(root):
    ...     assert root**2 == 144, "Its square is not 144."
    ✓ Passed.
    """
    if test is None:
        return partial(check, fallback=fallback)
    notebook = test.__globals__
    try:
        test(*(_supplied(name, notebook) for name in signature(test).parameters))
    except Exception as error:
        if not os.environ.get(IN_COPY):
            raise
        print(FAILED, _advice(error))
        for name, function in (fallback or {}).items():
            notebook[name] = update_wrapper(_Borrowed(function), function)
            notebook[name].__name__ = name
            print(f"Until `{name}` passes, the cells below use the library's.")
    else:
        print(PASSED)
    return None


def _supplied(name: str, notebook: Mapping[str, Any]) -> Any:
    value = notebook.get(name, ...)
    if value is ...:
        raise AssertionError(f"Give `{name}` a value in the cell above, and run that cell.")
    if isinstance(value, _Borrowed):
        raise AssertionError(f"`{name}` is now the library's. Run your own cell again first.")
    return value


def _advice(error: Exception) -> str:
    if isinstance(error, AssertionError):
        return str(error).strip() or "An assertion failed."
    if isinstance(error, NotImplementedError):
        return "Write your code in place of `raise NotImplementedError`, and run that cell."
    return f"Trying your answer raised {type(error).__name__}: {error}"


def begin_handout() -> None:
    """Make this kernel a student's. The first cell of a copy calls it.

    Failed checks print, a cell whose data is absent says so and is passed over, and figures go to
    ``build/`` beside the notebook, unless ``MARGINBOOK_OUT`` names a folder.
    """
    os.environ[IN_COPY] = "1"
    os.environ["MARGINBOOK_OUT"] = os.environ.get("MARGINBOOK_OUT") or str(Path.cwd() / "build")
    if (shell := get_ipython()) and _unless_absent not in shell.input_transformers_cleanup:
        shell.input_transformers_cleanup.append(_unless_absent)


def _unless_absent(lines: list[str]) -> list[str]:
    """A cell's lines, or one that prints which of the data that it needs cannot be had."""
    needed = re.findall(r"[\w-]+", "".join(s[len(NEEDS) :] for s in lines if s.startswith(NEEDS)))
    to_fetch = [name for name in needed if name in missing()]
    if absent := sorted(set(to_fetch) - set(available(to_fetch))):
        return [f"print({f'This cell was not run. {absence_note(absent)}'!r})\n"]
    return lines
