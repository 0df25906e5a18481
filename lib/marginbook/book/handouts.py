"""Turn the book's notebooks into students' copies: stubs for answers, and no outputs."""

import ast
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any, TypeGuard
from urllib.parse import unquote

import joblib
import nbformat
from IPython.core.inputtransformer2 import TransformerManager
from nbformat import NotebookNode, v4

from marginbook import paths
from marginbook.book import notebooks
from marginbook.book.checks import NEEDS

#: A cell with such a tag is the student's to write. The next code cells check it.
TO_DO = re.compile(r"(?:answer|solution)s?|build", re.IGNORECASE)
YOUR_TURN = "# Your turn"
#: The key under which the copy of a lecturer's own notebook has a digest of its cells.
OWN = "marginbook_handout"

_WELCOME = """\
> **This is a student's copy.** Fill in each cell that begins `# Your turn`, then run the check
> below it, which says what is wrong. You can run the whole notebook at any stage: where a later
> cell needs a function that you have yet to get right, it borrows the library's."""
_STORED = """
> Long experiments are not run again. Their results are read from the book, and a line says so. To
> compute them yourself, change `redraw=True` to `redraw=False` below."""
_BEGIN = "from marginbook.book import begin_handout\n\nbegin_handout()"
_METADATA = ("kernelspec", "language_info", "marginbook")  # a widget's saved state has outputs
_ANSWER = r"\b(?:answer|solution)s?\b"
#: A heading or a label that starts an answer, in prose and in code.
_OPEN_ANSWER = re.compile(
    rf"(?im)^[#>*_ ]*(?:model )?{_ANSWER}(?: (?:to|of) \w+)?[ \d]*[*_]*(?::|\.[*_]|[ ]*$)"
)
_CODED_ANSWER = re.compile(rf"(?i)\A\s*#+ *(?:model )?{_ANSWER}|#+ *BEGIN SOLUTION")
_COMMENT = r"(?s)<!--.*?-->"
_LINK = re.compile(r"(?<!!)\[([^\[\]]+)\]\(([\w./-]+\.(?:ipynb|md))(?:#[\w-]*)?\)")
_python = TransformerManager().transform_cell  # a cell's magics, as plain Python


def write(wanted: Sequence[str], out: Path) -> None:
    """Write a copy of each notebook in `out`: all of them, or none.

    The copy of a lecturer's own notebook is kept in the cache too, to be marked against.
    """
    chosen = sorted(notebooks.select(wanted), key=lambda path: path.name)
    names = [path.name for path in chosen]
    copies = {path.name: copy_of(path, names) for path in chosen}
    files = {name: f"{nbformat.writes(copy)}\n".encode() for name, copy in copies.items()}
    out = out.expanduser().resolve()
    in_the_way = [n for n in names if (out / n).exists() and (out / n).read_bytes() != files[n]]
    if in_the_way:
        raise FileExistsError(
            f"{out} already has {', '.join(in_the_way)}, which may hold somebody's work, so "
            "nothing was written. Choose another folder, or remove what is there."
        )
    for name, copy in copies.items():
        if own := copy.metadata.get(OWN):
            paths.write_whole(paths.cache_dir() / "handouts" / own / name, files[name])
    paths.write_together(out, files)
    print(f"Wrote {len(files)} {'copy' if len(files) == 1 else 'copies'} in {out}")


def copy_of(path: Path, beside: Collection[str] = ()) -> NotebookNode:
    """A student's copy of a notebook. Links stay only if they lead to a file `beside` it."""
    notebook = notebooks.read(path)
    if any(cell.get("id") == "begin" and cell.source == _BEGIN for cell in notebook.cells):
        return notebook  # it is a copy already
    cells, stubbed = list[NotebookNode](), set[str]()
    for place, cell in enumerate(notebook.cells):
        tags = [tag for tag in cell.metadata.get("tags", []) if not tag.startswith("hide-")]
        is_answer = any(map(TO_DO.fullmatch, tags))
        try:
            if cell.cell_type == "code":
                following = [c.source for c in notebook.cells[place + 1 :] if c.cell_type == "code"]
                _blank_code(cell, tags, following if is_answer else None, stubbed)
            elif not is_answer:
                _blank_prose(cell, beside)
        except (ValueError, SyntaxError) as error:
            raise ValueError(f"cell {place + 1} of {path.name}: {error}") from error
        cell.metadata = {"tags": tags}
        cells += [cell] * (cell.cell_type == "code" or not is_answer)
    reads_results = any("redraw=True)" in cell.source for cell in cells if "outputs" in cell)
    welcome = v4.new_markdown_cell(_WELCOME + _STORED * reads_results, id="welcome")
    after_title = int(cells[:1] != [] and cells[0].cell_type != "code")
    cells[after_title:after_title] = [welcome, v4.new_code_cell(_BEGIN, id="begin")]
    for place, cell in enumerate(cells):
        cell.setdefault("id", f"cell-{place}")
    kept = {key: value for key, value in notebook.metadata.items() if key in _METADATA}
    if path.parent != paths.ROOT / "notebooks":
        kept[OWN] = joblib.hash([cell.source for cell in cells])
    return v4.new_notebook(cells=cells, metadata=kept)


def _blank_code(cell: Any, tags: list[str], checks: list[str] | None, stubbed: set[str]) -> None:
    """Clear a code cell's outputs. An answer, which has `checks` after it, becomes a stub.

    `stubbed` gathers the names that are left to the student. A check may ask for no other.
    """
    if checks is not None:
        asked = [name for check in takewhile(asked_by, checks) for name in asked_by(check)]
        cell.source = stub(cell.source, asked)
        stubbed.update(asked)
    elif shown := [name for name in asked_by(cell.source) if name not in stubbed]:
        raise ValueError(f"it checks {', '.join(shown)}: tag the cell that defines that `answer`")
    elif _CODED_ANSWER.search(cell.source) or cell.metadata.get("nbgrader", {}).get("solution"):
        raise ValueError(
            "this looks like an answer: tag it `answer`, and check it in the next cell"
        )
    if needed := [tag.removeprefix("needs:") for tag in tags if tag.startswith("needs:")]:
        cell.source += f"\n{NEEDS}{', '.join(needed)}"
    cell.source = re.sub(r"(Chapter\(.*redraw=)False\).*", r"\1True)", cell.source)
    cell.outputs, cell.execution_count = [], None


def _blank_prose(cell: Any, beside: Collection[str]) -> None:
    """Take out of a cell its folded answers, its comments, and the pictures that only they show."""
    pieces, depth = [""], 0  # by turns, what is outside a fold and a whole fold
    for piece in re.split(r"(?i)(<details\b|</details\s*>)", re.sub(_COMMENT, "", cell.source)):
        opens, closes = (piece.lower().startswith(tag) for tag in ("<details", "</details"))
        pieces += [""] * (opens and not depth)
        pieces[-1] += piece
        depth += opens - closes
        pieces += [""] * (closes and not depth)
    if depth:
        raise ValueError("each <details> must end, with </details>, in the cell in which it starts")
    for place in range(1, len(pieces), 2):
        summary = "".join(re.findall(r"(?is)<summary\b.*?</summary>", pieces[place]))
        if re.search(_ANSWER, summary, re.I) and not re.search(r"(?i)hint", summary):
            pieces[place - 1 : place + 1] = pieces[place - 1].rstrip(), ""
        elif not re.search(r"(?i)hint", summary) or re.search(_ANSWER, summary, re.I):
            raise ValueError(
                'a fold may hold an answer: call it "Answer", or "Hint" to hand it out'
            )
    prose = "".join(pieces)
    if _OPEN_ANSWER.search(prose):
        raise ValueError("this looks like an answer: tag the cell `answer`, or fold the answer")
    cell.source = _LINK.sub(lambda link: link[0] if link[2] in beside else link[1], prose)
    pictures = cell.pop("attachments", {})
    if shown := {n: x for n, x in pictures.items() if f"attachment:{n}" in unquote(cell.source)}:
        cell.attachments = shown


def stub(answer: str, asked: Sequence[str]) -> str:
    """What is left of an `answer` for the student: the outline of each name that is `asked` for.

    A function keeps its signature and docstring. A value keeps the comment that follows it.
    """
    if not asked:
        raise ValueError("the next code cell must check it, with @book.check")
    outlines = dict[str, str]()
    for name, outline in _outlines(_python(answer)):
        if name in asked:
            outlines.setdefault(name, outline)
    if unanswered := [name for name in asked if name not in outlines]:
        raise ValueError(f"its check asks for {', '.join(unanswered)}, which it does not define")
    gap = "\n\n\n" if any(text.startswith("def ") for text in outlines.values()) else "\n"
    return f"{YOUR_TURN}\n{gap.join(outlines.values())}"


def statements(source: str) -> list[ast.stmt]:
    """The top-level statements of a cell, or none if it is not Python."""
    try:
        return ast.parse(_python(source)).body
    except (SyntaxError, ValueError, RecursionError):
        return []


def is_check(node: ast.stmt) -> TypeGuard[ast.FunctionDef]:
    """Whether a statement defines a function that ``book.check`` decorates."""
    decorators = map(ast.unparse, getattr(node, "decorator_list", []))
    return any(re.match(r"([\w.]+\.)?check\b", decorator) for decorator in decorators)


def asked_by(source: str) -> list[str]:
    """The parameters of the checks in a cell."""
    checks = filter(is_check, statements(source))
    return [parameter.arg for check in checks for parameter in check.args.args]


def _outlines(answer: str) -> Iterator[tuple[str, str]]:
    lines = answer.splitlines()
    for node in ast.parse(answer).body:
        match node:
            case ast.FunctionDef(name=name, args=arguments, body=[first, *_]):
                has_doc = ast.get_docstring(node) is not None
                doc = [f"    {ast.get_source_segment(answer, first)}"] if has_doc else []
                head = f"def {name}({ast.unparse(arguments)}):"
                yield name, "\n".join([head, *doc, "    raise NotImplementedError"])
            case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
                rest = lines[(node.end_lineno or 0) - 1].encode()[node.end_col_offset :].decode()
                yield name, f"{name} = ...{rest if rest.lstrip().startswith('#') else ''}"
