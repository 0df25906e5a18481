"""Checks of a student's work, and the few ways in which a student's copy behaves differently."""

import os
import re
from collections.abc import Callable, Mapping
from functools import partial, update_wrapper, wraps
from inspect import isfunction, signature
from pathlib import Path
from typing import Any

from IPython import get_ipython

from marginbook.book.data import absence_note, available
from marginbook.datasets import missing

#: The variable that is set in a student's copy.
IN_COPY = "MARGINBOOK_HANDOUT"
#: The variable that is set while a copy is marked, so that a failed check raises as well.
MARKING = "MARGINBOOK_MARKING"
#: How a copy marks a cell that cannot run without some data sets.
NEEDS = "# Needs the data: "
PASSED, FAILED = "✓ Passed.", "✗ Not yet."
_WORDS = {"yes": True, "1": True, "no": False, "0": False}
_OWN_FAULT = "Raised by the answer "


class _Borrowed(partial):
    """The library's function, under the name of one that the student has yet to get right."""


def check(test: Any = None, *, fallback: Mapping[str, Callable] | None = None) -> Any:
    """A decorator that runs its function at once, as the check of an exercise.

    In the book a failed check raises. In a student's copy it prints what is wrong.

    Parameters
    ----------
    test : function, default=None
        Its parameters name what the student supplies, and are looked up in the notebook. Its
        assertions say what is wrong.
    fallback : dict, default=None
        The function that each of these names is given in a copy if the check fails, so that later
        cells can run. By default there is none.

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
    notebook, answers, gave_none = test.__globals__, dict[str, Any](), list[str]()
    try:
        for name in signature(test).parameters:
            answers[name] = _supplied(name, notebook, gave_none)
        test(**answers)
    except (Exception, KeyboardInterrupt) as error:
        if not os.environ.get(IN_COPY):
            raise
        print(FAILED, _advice(error, answers, gave_none))
        for name, function in (fallback or {}).items():
            notebook[name] = update_wrapper(_Borrowed(function), function)
            notebook[name].__name__ = name
            print(f"Until `{name}` passes, the cells below use the library's.")
        if os.environ.get(MARKING) or isinstance(error, KeyboardInterrupt):
            raise
    else:
        print(PASSED)
    return None


def one_of(answer: Any, *choices: Any) -> Any:
    """The choice that an answer means, whatever its letter case. For use in a `check`.

    Parameters
    ----------
    answer : str or bool
        What the student gave. If it is none of the choices, the check fails and lists them.
    *choices : str or bool
        The answers that could be meant.

    Examples
    --------
    >>> one_of(" a", "A", "B"), one_of("false", True, False)
    ('A', False)
    """
    spelled = {str(choice).casefold(): choice for choice in choices}
    spelled |= {word: c for word, c in _WORDS.items() if c in choices}
    if (word := " ".join(str(answer).casefold().split())) not in spelled:
        raise AssertionError(f"Answer {' or '.join(map(repr, choices))}, and not {answer!r:.40}.")
    return spelled[word]


def _supplied(name: str, notebook: Mapping[str, Any], gave_none: list[str]) -> Any:
    """What the student has called `name`. A function is watched, for a forgotten ``return``."""
    value = notebook.get(name, ...)
    if value is ...:
        raise AssertionError(f"Give `{name}` a value in the cell above, and run that cell.")
    if isinstance(value, _Borrowed):
        raise AssertionError(f"`{name}` is now the library's. Run your own cell again first.")
    if not isfunction(value):
        return value

    @wraps(value)
    def watched(*arguments: Any, **options: Any) -> Any:
        try:
            result = value(*arguments, **options)
        except Exception as error:
            error.add_note(_OWN_FAULT + name)
            raise
        gave_none[:] = [name] * (result is None)
        return result

    return watched


def _advice(error: BaseException, answers: Mapping[str, Any], gave_none: list[str]) -> str:
    """What to tell a student whose answers made a check raise."""
    own = [n.removeprefix(_OWN_FAULT) for n in getattr(error, "__notes__", []) if _OWN_FAULT in n]
    cause = f"{type(error).__name__}: {error}"
    if isinstance(error, KeyboardInterrupt):
        return "It was stopped. Does a loop of yours never end?"
    if isinstance(error, NotImplementedError):
        return "Write your code in place of `raise NotImplementedError`, and run that cell."
    if own:
        return f"Trying your `{own[0]}` raised {cause}"
    if gave_none:
        return f"`{gave_none[0]}` gave None. Does every path through it end in `return`?"
    if isinstance(error, AssertionError):
        return str(error).strip() or "An assertion failed."
    kinds = ", ".join(f"`{name}` is a {type(x).__name__}" for name, x in answers.items())
    return (
        f"Your answer is not of the form that its comment or docstring asks for ({kinds}). {cause}"
    )


def begin_handout() -> None:
    """Make this kernel a student's. The first cell of a copy calls it.

    Failed checks print, a cell whose data is absent says so and is passed over, and figures go to
    ``build/`` beside the notebook, unless ``MARGINBOOK_OUT`` names a folder.
    """
    os.environ[IN_COPY] = "1"
    os.environ["MARGINBOOK_OUT"] = os.environ.get("MARGINBOOK_OUT") or str(Path.cwd() / "build")
    if (shell := get_ipython()) and _unless_absent not in shell.input_transformers_cleanup:
        shell.input_transformers_cleanup.append(_unless_absent)


def data_needed(source: str) -> list[str]:
    """The data sets without which some code of a copy cannot run, as its `NEEDS` lines say."""
    return sorted(set(re.findall(r"[\w-]+", " ".join(re.findall(f"(?m)^{NEEDS}(.*)", source)))))


def _unless_absent(lines: list[str]) -> list[str]:
    """A cell's lines, or one that prints which of the data that it needs cannot be had."""
    to_fetch = [name for name in data_needed("".join(lines)) if name in missing()]
    if absent := sorted(set(to_fetch) - set(available(to_fetch))):
        return [f"print({f'This cell was not run. {absence_note(absent)}'!r})\n"]
    return lines
