"""A check raises in the book, and advises in a student's copy."""

import os
from unittest import mock

import pytest

from marginbook import book, paths

CHECK = """
@book.check(fallback={"size": abs})
def is_never_negative(size):
    assert size(-2) == 2, "A size cannot be negative."
"""


@pytest.fixture
def in_a_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with mock.patch.dict(os.environ, MARGINBOOK_OUT=""):
        book.begin_handout()
        yield


def checked(capsys, notebook):
    notebook["book"] = book
    exec(CHECK, notebook)
    return capsys.readouterr().out


def unwritten(x):
    raise NotImplementedError


def test_in_the_book_a_failed_check_raises(capsys):
    assert checked(capsys, {"size": abs}) == "✓ Passed.\n"
    with pytest.raises(AssertionError, match="cannot be negative"):
        checked(capsys, {"size": float})


@pytest.mark.parametrize(
    ("notebook", "advice"),
    [
        ({"size": float}, "A size cannot be negative."),
        ({"size": unwritten}, "Write your code in place of"),
        ({"size": lambda x: len(x)}, "Trying your `size` raised TypeError: object of type 'int'"),
        ({"size": lambda x: None}, "`size` gave None. Does every path through it end in `return`?"),
        ({"size": "2"}, "Your answer is not of the form that its comment or docstring asks for"),
        ({"size": ...}, "Give `size` a value"),
        ({}, "Give `size` a value"),
    ],
)
def test_in_a_copy_it_advises_and_lends_the_library_s(in_a_copy, capsys, notebook, advice):
    assert checked(capsys, notebook).startswith(f"✗ Not yet. {advice}")
    assert notebook["size"](-3) == 3 and notebook["size"].__name__ == "size"


def test_the_borrowed_function_does_not_pass_for_the_student_s(in_a_copy, capsys):
    notebook = {"size": float}
    checked(capsys, notebook)
    assert "Run your own cell again" in checked(capsys, notebook)
    notebook["size"] = mine = lambda x: max(x, -x)
    assert checked(capsys, notebook) == "✓ Passed.\n" and notebook["size"] is mine


def test_a_choice_may_be_in_any_letter_case_and_another_word_is_told_the_choices():
    assert [book.one_of(x, "A", "B") for x in ("a", "B ")] == ["A", "B"]
    assert [book.one_of(x, True, False) for x in ("Yes", "false", False)] == [True, False, False]
    with pytest.raises(AssertionError, match="Answer 'A' or 'B', and not 'view A'"):
        book.one_of("view A", "A", "B")


def test_a_copy_never_writes_over_the_book_s_figures(in_a_copy, tmp_path):
    assert paths.output_folder() == tmp_path.resolve() / "build"
