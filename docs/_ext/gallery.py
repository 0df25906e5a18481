"""Fill docs/gallery.md with every figure and table, from figures/README.md and the files."""

from html import escape

from sphinx.util import logging

from marginbook.book import notebooks

from . import pictures
from .catalogue import FIGURES, Entry, entries, inline, rows_of
from .files import FORMATS, downloads

PREVIEW_ROWS = 4
logger = logging.getLogger(__name__)


def _verdicts():
    """An entry for each table of verdicts. The list does not name them one by one."""
    for path in sorted(FIGURES.glob("tables/*_verdicts.csv")):
        sources = dict.fromkeys(row[0] for row in rows_of(path.stem)[1:])
        yield Entry(path.stem, ["table"], "; ".join(sources), "The verdict on each claim tested")


def _preview(name):
    header, *rows = rows_of(name)
    if name.endswith("_verdicts"):
        kept = [header.index("claim"), header.index("verdict")]
        header, *rows = [[row[column] for column in kept] for row in [header, *rows]]
    shown = rows[:PREVIEW_ROWS] if len(rows) > PREVIEW_ROWS + 1 else rows

    def line(tag, row):
        return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in row)}</tr>"

    body = "".join(line("td", row) for row in shown)
    more = f'<p class="more">and {len(rows) - len(shown)} more rows</p>' if shown != rows else ""
    return f"<table><thead>{line('th', header)}</thead><tbody>{body}</tbody></table>{more}"


def _card(entry, notebook, alts):
    name, parts = entry.name, []
    for kind in entry.kinds:
        is_figure = kind == "figure"
        alt = is_figure and (alts.get(name) or pictures.shown_by(name))
        parts += [pictures.saved(name, alt) if is_figure else _preview(name)]
        parts += [f'<p class="downloads">{downloads(name, kind)}</p>']
    page = f"../notebooks/{notebook.stem}.html" + (f"#figure-{name}" if name in alts else "")
    return (
        f'<div class="exhibit" id="{name}"><h3>{inline(entry.shows)}</h3>'
        f'<p class="about"><code>{name}</code> · {inline(entry.place)} · '
        f'<a href="{page}">Notebook {int(name[:2])}</a></p>{"".join(parts)}</div>'
    )


def _agrees_with_files(listed):
    """Whether the list and the folder agree. Warns of each file that is in only one."""
    named = {
        FIGURES / file.format(entry.name)
        for entry in listed
        for kind in entry.kinds
        for file in FORMATS[kind].values()
    }
    files = [file for formats in FORMATS.values() for file in formats.values()]
    present = {path for file in files for path in FIGURES.glob(file.format("*"))}
    for path in sorted(named ^ present):
        fault = "lists %s, which is not there" if path in named else "does not list %s"
        logger.warning(f"figures/README.md {fault}", path.name)
    return named <= present


def fill(app, docname, source):
    if docname != "docs/gallery":
        return
    listed = [*entries().values(), *_verdicts()]
    if not _agrees_with_files(listed):
        return
    for path in sorted(notebooks.select([])):
        cells = notebooks.read(path).cells
        alts = {name: alt for cell in cells for _, name, alt in pictures.described(cell)}
        own = [entry for entry in listed if entry.name[:2] == path.name[:2]]
        own.sort(key=lambda entry: "figure" not in entry.kinds)
        if own:
            title = next(cell.source for cell in cells if cell.source.startswith("# "))
            cards = "".join(_card(entry, path, alts) for entry in own).replace("\n", " ")
            source[0] += f"\n\n#{title.splitlines()[0]}\n\n{cards}\n"


def setup(app):
    app.connect("source-read", fill)
