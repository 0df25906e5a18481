"""Make a notebook into a page: its download, its pictures, its folded cells and its sliders."""

import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import nbformat
from nbformat.v4 import new_output
from sphinx.util import logging

from marginbook.book import notebooks

from . import files, frames, pictures, sliders

#: What a folded cell is, by its tag.
FOLDED = {"answer": "our answer", "check": "the check"}

logger = logging.getLogger(__name__)
recordings = {}  # for each page with widgets, a future
stop = threading.Event()


def start_recording(app, env, docnames):
    """Set the notebooks with widgets running, and put them last among the pages to read."""
    paths = {name: Path(env.doc2path(name)) for name in docnames if name.startswith("notebooks/")}
    store, pool = Path(app.doctreedir).parent / "frames", ThreadPoolExecutor(_workers())
    with_widgets = {n: path for n, path in paths.items() if frames.widgets(notebooks.read(path))}
    for path in with_widgets.values():
        frames.fetch_wheel_data(path)
    for name, path in reversed(with_widgets.items()):  # the later chapters take longer
        recordings[name] = pool.submit(frames.recordings, path, store, stop)
    pool.shutdown(wait=False)
    docnames.sort(key=lambda name: name in recordings)


def _workers():
    return min(joblib.cpu_count(), 4)


def stop_recording(app, error):
    stop.set()
    for future in recordings.values():
        future.cancel()


def _warn_of_alt(docname, cell):
    first_line = cell.source.partition("\n")[0]
    logger.warning(f'a picture needs "alt" in its cell\'s metadata: {first_line}', location=docname)


def _show_pictures(cell, docname, site):
    for output, name, alt in list(pictures.described(cell)):
        if not alt:
            _warn_of_alt(docname, cell)
        if name:
            links = f'<p class="downloads">{files.downloads(name, "figure")}</p>'
            markup = f'<div id="figure-{name}">{pictures.saved(name, alt)}{links}</div>'
        else:
            markup = pictures.unsaved(output.data[pictures.PNG], alt, site)
        output.data = {"text/html": markup}


def _show_widgets(notebook, docname, site):
    try:
        pairs = zip(frames.widgets(notebook), recordings[docname].result(), strict=True)
    except frames.NotRecorded as error:
        logger.error("%s", error, location=docname)
        return
    for number, (cell, recording) in enumerate(pairs, 1):
        if not all(all(sliders.alts(frame, cell)) for frame in recording["frames"]):
            _warn_of_alt(docname, cell)
        markup = sliders.markup(recording, cell, f"sliders-{number}", site)
        cell.outputs = [new_output("display_data", {"text/html": markup})]


def _join_folds(cells):
    """Make one fold of neighbouring cells whose code is hidden, if no output comes between them."""
    joined = []
    for cell in cells:
        pair = [*joined[-1:], cell]
        if joined and all("hide-input" in frames.tags(c) for c in pair) and not pair[0].outputs:
            cell.source = f"{joined.pop().source}\n\n{cell.source}"
        joined.append(cell)
    return joined


def adapt(app, docname, source):
    if not docname.startswith("notebooks/"):
        return
    notebook = nbformat.reads(source[0], as_version=4)
    for cell in notebook.cells:
        _show_pictures(cell, docname, app.outdir)
        for what in (FOLDED[tag] for tag in FOLDED if tag in frames.tags(cell)):
            prompts = {"code_prompt_show": f"Show {what}", "code_prompt_hide": f"Hide {what}"}
            cell.metadata["mystnb"] = prompts
    if docname in recordings:
        _show_widgets(notebook, docname, app.outdir)
    notebook.cells = _join_folds(notebook.cells)
    source[0] = nbformat.writes(notebook)


def offer_download(app, pagename, templatename, context, doctree):
    if pagename.startswith("notebooks/"):
        file = f"{pagename.removeprefix('notebooks/')}.ipynb"
        link = f'<a class="button" download href="{file}">Download this notebook (.ipynb)</a>'
        offer = f'</h1><p class="downloads">{link}</p>'
        context["body"] = context["body"].replace("</h1>", offer, 1)


def setup(app):
    app.connect("env-before-read-docs", start_recording)
    app.connect("source-read", adapt)
    app.connect("html-page-context", offer_download)
    app.connect("build-finished", stop_recording)
