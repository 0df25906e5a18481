"""Students' copies, run as a student runs them: untouched, with wrong answers, and with ours.

`wrong_answers/NN.toml` has, under each check's name, mistakes that a student might well make.
"""

import os
import re
import tomllib
from pathlib import Path

import nbformat
import pandas as pd
import pytest
from nbformat.v4 import new_code_cell

from marginbook import datasets, paths
from marginbook.book import checks, handouts, notebooks
from marginbook.datasets import cache, catalogue
from marginbook.experiments import by_fold, results, stored

BOOK = sorted(notebooks.select([]))
#: The notebooks' own runs and the redraw save every figure, which is slow.
NO_FIGURES = """
import matplotlib.pyplot, marginbook.book
marginbook.book.Chapter.save = lambda chapter, figure, name: matplotlib.pyplot.close(figure)
"""
#: Right answers in another form than ours.
ALSO_RIGHT = {
    "those_views_are_favoured": ['without_agreement, with_agreement = "a", " b"'],
    "makes_few_mistakes": ["easy_order = np.argsort(-Y).tolist()"],
    "predicts_the_empty_post": ['at_first, after_swap = "number theory", "algebra"'],
    "foresees_the_copies": ['both_move, one_moves = "False", np.True_'],
}


def each(paths):
    slow = {path: () if path.name[:2] == "09" else pytest.mark.slow for path in paths}
    return [pytest.param(path, id=path.name[:2], marks=marks) for path, marks in slow.items()]


def wheels_of(path):
    return [name for name in notebooks.data_named(path) if catalogue.find(name).kind == "wheel"]


def run(copy, folder, data, monkeypatch):
    """The code cells of a copy, after it has run offline with this cache."""
    copy.cells.insert(0, new_code_cell(NO_FIGURES))
    nbformat.write(copy, folder / "copy.ipynb")
    monkeypatch.setenv("MARGINBOOK_DATA", str(data))
    monkeypatch.delenv("MARGINBOOK_REQUIRE_DATA", raising=False)
    done = notebooks.execute(folder / "copy.ipynb", folder, {}, "copy")
    return [cell for cell in done.cells if cell.cell_type == "code"]


def said(cell):
    assert not any(output.get("name") == "stderr" for output in cell.outputs), cell.outputs
    return "".join(output.get("text", "") for output in cell.outputs)


def exercises(path):
    """The name of each check, its code, and our answer."""
    code = [cell for cell in notebooks.read(path).cells if cell.cell_type == "code"]
    for answer, check in zip(code, code[1:], strict=False):
        if "check" in check.metadata.get("tags", []):
            name = re.search(r"@book\.check.*?^def (\w+)", check.source, re.S | re.M)[1]
            yield name, check.source, answer.source


def without_downloads(path, folder):
    """A cache that has the wheels alone."""
    needed = wheels_of(path)
    if absent := cache.fetch([name for name in needed if name in datasets.missing()]):
        pytest.skip(f"absent: {', '.join(absent)}")
    (folder / "cache" / "wheels").mkdir(parents=True)
    for name in needed:
        for file in catalogue.find(name).files:
            os.symlink(file, folder / "cache" / file.relative_to(paths.cache_dir()))
    return folder / "cache"


@pytest.mark.parametrize("path", each(path for path in BOOK if any(exercises(path))))
def test_checks_refuse_the_stub_and_wrong_answers_and_accept_ours(path, tmp_path, monkeypatch):
    copy, tries = handouts.copy_of(path), []
    file = Path(__file__).with_name("wrong_answers") / f"{path.name[:2]}.toml"
    wrong = tomllib.loads(file.read_text(encoding="utf-8"))
    assert list(wrong) == [name for name, *_ in exercises(path)] and all(wrong.values())
    for name, check, ours in exercises(path):
        right = [*ALSO_RIGHT.get(name, []), ours]
        for answer in [*wrong[name], *right]:
            copy.cells += [new_code_cell(answer), new_code_cell(check)]
            tries.append((answer, answer in right))
    cells = run(copy, tmp_path, without_downloads(path, tmp_path), monkeypatch)
    untouched = cells[: len(cells) - 2 * len(tries)]
    assert not any("was not run" in said(cell) for cell in untouched)
    on_stubs = [said(cell) for cell in untouched if "check" in cell.metadata.get("tags", [])]
    assert len(on_stubs) == len(wrong)
    assert all(re.match(f"{checks.FAILED} (Give `|Write your code)", text) for text in on_stubs)
    for (answer, is_ours), cell in zip(tries, cells[len(untouched) + 1 :: 2], strict=True):
        print(answer.strip(), said(cell), sep="\n→ ")
        if is_ours:
            assert said(cell) == f"{checks.PASSED}\n"
        else:  # and by an assertion of the check's own
            assert said(cell).startswith(checks.FAILED)
            assert not re.search(
                "Give `|Write your code|Trying your|An assertion|not of the form", said(cell)
            )


# A copy that needs no wheel has already run without any data, above.
@pytest.mark.parametrize("path", each(filter(wheels_of, BOOK)))
def test_an_untouched_copy_runs_with_no_data_and_no_network(path, tmp_path, monkeypatch):
    cells = run(handouts.copy_of(path), tmp_path, tmp_path / "empty", monkeypatch)
    for cell in cells:
        if "widget" not in cell.metadata.get("tags", []):  # whose output is never kept
            assert ("was not run" in said(cell)) == (checks.NEEDS in cell.source), cell.source
        assert checks.PASSED not in said(cell)


def test_a_copy_of_notebook_15_runs_the_students_own_estimator(tmp_path, monkeypatch):
    copy = handouts.copy_of(notebooks.select(["15"])[0])
    last = next(k for k, cell in enumerate(copy.cells) if cell.source.startswith("mine = "))
    copy.cells = copy.cells[: last + 1]
    guess = "__import__('sklearn.dummy').dummy.DummyClassifier()"
    copy.cells[last].source = copy.cells[last].source.replace("KNeighborsClassifier()", guess)
    run(copy, tmp_path, tmp_path / "empty", monkeypatch)
    own, absent = results.read(tmp_path / paths.RESULTS / "15_scores.csv")
    both = by_fold(pd.concat([stored("mdc"), own]), "hamming_score").dropna()
    assert "song" in absent and len(both) == 90
    assert both["Neighbours"].tolist() == pytest.approx(both["Majority"].tolist())
