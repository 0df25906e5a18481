"""Turn the book's notebooks into students' copies: stubs for answers, and no outputs."""

import ast
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import nbformat
from IPython.core.inputtransformer2 import TransformerManager
from nbformat import NotebookNode, v4

from marginbook import paths
from marginbook.book import notebooks
from marginbook.book.checks import NEEDS

__all__: list[str] = []  # the interface is the command line

#: A cell with one of these tags is the student's to write. The next code cell checks it.
TO_DO = frozenset({"answer", "build"})

_WELCOME = """\
> **This is a student's copy.** Fill in each cell that begins `# Your turn`, then run the check
> below it, which says what is wrong. You can run the whole notebook at any stage: where a later
> cell needs a function that you have yet to get right, it borrows the library's."""
_STORED = """
> Long experiments are not run again. Their results are read from the book, and a line says so. To
> compute them yourself, change `redraw=True` to `redraw=False` below."""
_BEGIN = "from marginbook.book import begin_handout\n\nbegin_handout()"
_ANSWER = re.compile(r"(?is)\s*<details[^>]*>\s*<summary>\s*(<\w+>)*Answer.*?</details>")
_LINK = re.compile(r"(?<!!)\[([^\[\]]+)\]\(([\w./-]+\.(?:ipynb|md))(?:#[\w-]*)?\)")
_python = TransformerManager().transform_cell  # a cell's magics, as plain Python


def write(wanted: Sequence[str], out: Path) -> None:
    """Write a copy of each notebook in `out`: all of them, or none."""
    chosen = sorted(notebooks.select(wanted), key=lambda path: path.name)
    names = [path.name for path in chosen]
    files = {path.name: f"{nbformat.writes(copy_of(path, names))}\n".encode() for path in chosen}
    out = out.expanduser().resolve()
    in_the_way = [n for n in names if (out / n).exists() and (out / n).read_bytes() != files[n]]
    if in_the_way:
        raise FileExistsError(
            f"{out} already has {', '.join(in_the_way)}, which may hold somebody's work, so "
            "nothing was written. Choose another folder, or remove what is there."
        )
    paths.write_together(out, files)
    print(f"Wrote {len(files)} {'copy' if len(files) == 1 else 'copies'} in {out}")


def copy_of(path: Path, beside: Collection[str] = ()) -> NotebookNode:
    """A student's copy of a notebook. Links stay only if they lead to a file `beside` it."""
    notebook = notebooks.read(path)
    notebook.metadata.pop("widgets", None)  # their saved state holds outputs
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    for cell, following in zip(code, [*code[1:], None], strict=False):
        tags = cell.metadata.get("tags", [])
        if TO_DO.intersection(tags):
            try:
                cell.source = stub(cell.source, following.source if following else "")
            except (ValueError, SyntaxError) as error:
                place = notebook.cells.index(cell) + 1
                raise ValueError(f"cell {place} of {path.name}: {error}") from error
        if needed := [tag.removeprefix("needs:") for tag in tags if tag.startswith("needs:")]:
            cell.source += f"\n{NEEDS}{', '.join(needed)}"
        cell.source = re.sub(r"(Chapter\(.*redraw=)False\).*", r"\1True)", cell.source)
        cell.outputs, cell.execution_count = [], None
        cell.metadata = {"tags": [tag for tag in tags if not tag.startswith("hide-")]}
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            prose = _ANSWER.sub("", cell.source)
            cell.source = _LINK.sub(lambda link: link[0] if link[2] in beside else link[1], prose)
    reads_results = any("redraw=True)" in cell.source for cell in code)
    welcome = v4.new_markdown_cell(_WELCOME + _STORED * reads_results, id="welcome")
    notebook.cells[1:1] = [welcome, v4.new_code_cell(_BEGIN, id="begin")]
    notebook.nbformat_minor = max(notebook.nbformat_minor, 5)  # the first to allow a cell an id
    for place, cell in enumerate(notebook.cells):
        cell.setdefault("id", f"cell-{place}")
    return notebook


def stub(answer: str, check: str) -> str:
    """What is left of an `answer` for the student: the outline of each name that `check` asks for.

    A function keeps its signature and docstring. A value keeps the comment that follows it.
    """
    asked, outlines = asked_by(check), dict[str, str]()
    for name, outline in _outlines(_python(answer)):
        if name in asked:
            outlines.setdefault(name, outline)
    if unanswered := [name for name in asked if name not in outlines]:
        raise ValueError(f"its check asks for {', '.join(unanswered)}, which it does not define")
    gap = "\n\n\n" if any(text.startswith("def ") for text in outlines.values()) else "\n"
    return f"# Your turn\n{gap.join(outlines.values())}"


def asked_by(check: str) -> list[str]:
    """The parameters of the function that a cell decorates with ``book.check``."""
    for node in ast.parse(_python(check)).body:
        match node:
            case ast.FunctionDef(args=arguments, decorator_list=[decorator]):
                if re.match(r"(\w+\.)?check\b", ast.unparse(decorator)):
                    return [parameter.arg for parameter in arguments.args]
    raise ValueError("the next code cell must check it, with @book.check")


def _outlines(answer: str) -> Iterator[tuple[str, str]]:
    lines = answer.splitlines()
    for node in ast.parse(answer).body:
        match node:
            case ast.FunctionDef(name=name, args=arguments, body=[first, *_]):
                has_doc = ast.get_docstring(node) is not None
                doc = [f"    {ast.get_source_segment(answer, first)}"] if has_doc else []
                head = f"def {name}({ast.unparse(arguments)}):"
                yield name, "\n".join([head, *doc, "    raise NotImplementedError"])
            case ast.Assign(targets=[ast.Name(id=name)], end_lineno=int(last)):
                rest = lines[last - 1].encode()[node.end_col_offset :].decode()
                yield name, f"{name} = ...{rest if rest.lstrip().startswith('#') else ''}"
