"""What `marginbook handout` writes. `test_copies.py` runs it."""

import ast
import json
import re

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from marginbook.book import handouts, notebooks
from marginbook.cli import main

BOOK = sorted(notebooks.select([]))
EACH = pytest.mark.parametrize("path", BOOK, ids=lambda path: path.name[:2])
ANSWER = '''# Answer to exercise 1
import math

helper = "secret"
larger = "π" if math.pi > 3 else "3"  # "π" or "3"


def area(
    r, scale=1  # secret
):
    """The area of a disc.

    Its radius is `r`.
    """
    # secret
    return scale * math.pi * r**2


print(area(1))
'''
STUB = '''# Your turn
larger = ...  # "π" or "3"


def area(r, scale=1):
    """The area of a disc.

    Its radius is `r`.
    """
    raise NotImplementedError'''
CHECK = "@book.check(fallback={})\ndef is_right(area, larger):\n    pass"


def test_a_stub_keeps_only_the_outline_of_what_its_check_asks_for():
    assert handouts.stub(ANSWER, handouts.asked_by(CHECK)) == STUB


def test_a_name_that_is_given_twice_is_asked_for_once():
    stub = handouts.stub("a = 1  # a number\na = a + 1", ["a"])
    assert stub == "# Your turn\na = ...  # a number"


@pytest.fixture(autouse=True)
def own_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("MARGINBOOK_DATA", str(tmp_path_factory.mktemp("cache")))


def pairs(path):
    """Each cell that a student is to write, and its check."""
    code = [cell for cell in notebooks.read(path).cells if cell.cell_type == "code"]
    for cell, check in zip(code, code[1:], strict=False):
        if any(map(handouts.TO_DO.fullmatch, cell.metadata.get("tags", []))):
            assert "check" in check.metadata["tags"]
            yield cell.source, check.source


@EACH
def test_no_answer_is_left_in_a_copy(path):
    copy, book = handouts.copy_of(path), notebooks.read(path)
    nbformat.validate(copy)
    text = "\n".join(cell.source for cell in copy.cells)
    prose = "\n".join(cell.source for cell in book.cells if cell.cell_type == "markdown")
    explanations = re.findall(r"Answer</summary>\s*(.*?)\s*</details>", prose, re.DOTALL)
    assert len(explanations) == text.count("**Exercise ") and "Answer to exercise" not in text
    assert not [part for part in explanations if part[:60] in text or part[-60:] in text]
    assert not any(cell.get("outputs") or "jupyter" in cell.metadata for cell in copy.cells)
    code = [ast.parse(cell.source) for cell in copy.cells if cell.cell_type == "code"]
    left = "\n".join(map(ast.unparse, code))
    for answer, check in pairs(path):
        for node in ast.parse(answer).body:
            match node:
                case ast.FunctionDef(name=name) if name in handouts.asked_by(check):
                    assert ast.get_docstring(node), f"the stub of {name} would not say what it does"
                    assert not all(ast.unparse(line) in left for line in node.body[1:]), name
                case ast.Assign([ast.Name(name)], value) if name in handouts.asked_by(check):
                    spelled = (f"{name} {sign} {ast.unparse(value)}" for sign in ("=", "==", "is"))
                    assert not any(re.search(rf"\b{re.escape(s)}(?!\w)", left) for s in spelled)


@EACH
def test_every_assertion_of_a_check_says_what_is_wrong(path):
    for _, check in pairs(path):
        asserts = [node for node in ast.walk(ast.parse(check)) if isinstance(node, ast.Assert)]
        assert asserts and all(node.msg for node in asserts), check


def test_students_build_the_main_things_themselves():
    built = {
        (path.name[:2], name)
        for path in BOOK
        for cell in handouts.copy_of(path).cells
        if "build" in cell.metadata.get("tags", [])
        for name in re.findall(r"^def (\w+)(?=.*NotImplementedError)", cell.source, re.M | re.S)
    }
    assert built >= {("02", "exact"), ("03", "algorithm_1"), ("09", "one_vs_one"), ("09", "c_step")}


def test_the_command_writes_copies_whose_links_all_lead_somewhere(tmp_path, capsys):
    out = tmp_path / "week 1"
    assert main(["handout", "2", "passive_aggressive", "--out", str(out)]) == 0
    assert capsys.readouterr().out == f"Wrote 2 copies in {out}\n"
    assert sorted(file.name for file in out.iterdir()) == [path.name for path in BOOK[1:3]]
    text = "\n".join(cell.source for cell in notebooks.read(out / BOOK[2].name).cells)
    assert set(re.findall(r"\]\(([\w./-]+\.(?:ipynb|md))", text)) == {BOOK[1].name}
    assert 'book.Chapter("02", redraw=True)\n' in text


def test_a_student_s_work_is_never_replaced(tmp_path, capsys):
    command = ["handout", "1", "2", "--out", str(tmp_path)]
    assert main(command) == 0 and main(command) == 0  # the same again loses nothing
    (tmp_path / BOOK[1].name).unlink()
    (tmp_path / BOOK[2].name).write_text("my work")
    assert main(command) == 1
    assert f"already has {BOOK[2].name}" in capsys.readouterr().err
    assert [file.read_text() for file in tmp_path.iterdir()] == ["my work"]


def test_the_book_is_never_replaced(tmp_path):
    own = tmp_path / BOOK[1].name
    own.write_bytes(BOOK[1].read_bytes())
    assert main(["handout", str(own), "--out", str(tmp_path)]) == 1
    assert own.read_bytes() == BOOK[1].read_bytes()


def lecturers(folder, *cells):
    nbformat.write(new_notebook(cells=[new_markdown_cell("# Mine"), *cells]), folder / "mine.ipynb")
    return ["handout", str(folder / "mine.ipynb"), "--out", str(folder / "out")]


def test_a_lecturer_s_own_notebook_is_handed_out_too(tmp_path):
    question = "Which?\r\n\r\n<DETAILS open>\r\n<summary><b>Answer</b></summary>secret</DETAILS>"
    hint = "<details><summary>Hint</summary>Draw it.</details>"
    answer = new_code_cell(f"%time pass\n{ANSWER}", metadata={"tags": ["answer"], "x": "secret"})
    cells = new_markdown_cell(hint + question), answer, new_code_cell(CHECK)
    command = lecturers(tmp_path, *cells)
    old = json.loads((tmp_path / "mine.ipynb").read_text(encoding="utf-8")) | {"nbformat_minor": 4}
    old["cells"] = [{k: v for k, v in cell.items() if k != "id"} for cell in old["cells"]]
    old["metadata"] = {"widgets": {"state": "secret"}}
    (tmp_path / "mine.ipynb").write_text(json.dumps(old))
    assert main(command) == 0
    copy = notebooks.read(tmp_path / "out" / "mine.ipynb")
    assert [cell.source for cell in copy.cells[3:]] == [f"{hint}Which?", STUB, CHECK]
    assert "secret" not in nbformat.writes(copy)


PICTURES = {name: {"image/png": name} for name in ("secret.png", "question one.png")}
QUESTION = "Which? ![](attachment:question%20one.png)"


@pytest.mark.parametrize(
    "explanation",
    [
        "<details><summary>Solution</summary>secret</details>",
        "<details><summary>The <i>answer</i></summary>![](attachment:secret.png)</details>",
        "<details><summary>Answer</summary><details></details>secret</details>",
        "<!-- secret -->",
    ],
)
@pytest.mark.parametrize("tag", ["Answer", "solution"])
def test_an_answer_by_another_name_is_removed_with_its_pictures(tmp_path, explanation, tag):
    question = new_markdown_cell(QUESTION + explanation, attachments=PICTURES)
    tagged = {"tags": [tag]}
    cells = question, new_markdown_cell("secret", metadata=tagged)
    assert (
        main(
            lecturers(
                tmp_path, *cells, new_code_cell(ANSWER, metadata=tagged), new_code_cell(CHECK)
            )
        )
        == 0
    )
    copy = notebooks.read(tmp_path / "out" / "mine.ipynb")
    assert [cell.source for cell in copy.cells[3:]] == [QUESTION, STUB, CHECK]
    assert "secret" not in nbformat.writes(copy) and "question one.png" in copy.cells[3].attachments


@pytest.mark.parametrize(
    ("cells", "place"),
    [
        ([new_code_cell("area = larger = 3"), new_code_cell(CHECK)], 3),
        ([new_code_cell(f"area = larger = 3\n{CHECK}")], 2),
        ([new_code_cell("# Solution\nx = 3")], 2),
        ([new_code_cell("def f():\n    ### BEGIN SOLUTION\n    return 3")], 2),
        ([new_markdown_cell("Which?\n\n**Answer:** 3")], 2),
        ([new_markdown_cell("### Solution to exercise 2\n\n3")], 2),
        ([new_markdown_cell("<details><summary>Lösung</summary>3</details>")], 2),
        ([new_markdown_cell("<details><summary>Answer</summary>"), new_code_cell("3")], 2),
    ],
)
def test_what_may_be_an_answer_stops_the_command(tmp_path, capsys, cells, place):
    assert main(lecturers(tmp_path, *cells)) == 1
    assert f"cell {place} of mine.ipynb" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("following", "cause"),
    [
        ([], "the next code cell must check it"),
        (["print(1)"], "the next code cell must check it"),
        ([CHECK.replace("larger", "smaller")], "its check asks for smaller, which it does not"),
        (["def ("], "the next code cell must check it"),
    ],
)
def test_an_answer_that_cannot_become_a_stub_is_named(tmp_path, capsys, following, cause):
    answer = new_code_cell(ANSWER, metadata={"tags": ["answer"]})
    assert main(lecturers(tmp_path, answer, *map(new_code_cell, following))) == 1
    message = capsys.readouterr().err
    assert "cell 2 of mine.ipynb" in message and cause in message
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "text", ["", "[]", '{"nbformat": 4.0, "nbformat_minor": 5.0, "cells": []}']
)
def test_a_file_that_is_no_notebook_is_named(tmp_path, capsys, text):
    (tmp_path / "mine.ipynb").write_text(text)
    assert main(["handout", str(tmp_path / "mine.ipynb"), "--out", str(tmp_path / "out")]) == 1
    assert "mine.ipynb is not a notebook" in capsys.readouterr().err
