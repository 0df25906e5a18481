"""The site's configuration. Its source folder is the whole checkout, so relative links work."""

from importlib import metadata
from pathlib import Path

import nbformat

project = html_title = "marginbook"
release = metadata.version("marginbook")
copyright = "The marginbook contributors"
language = "en_GB"

extensions = [
    "myst_nb",
    "sphinx.ext.autodoc",
    "sphinx.ext.napoleon",
    "sphinx.ext.mathjax",
    "sphinx-mathjax-offline",
]
root_doc = "docs/index"
include_patterns = ["README.md", "docs/*.md", "notebooks/*.ipynb", "*/README.md"]
exclude_patterns = [".*", "build", "lib", "tests"]

nb_execution_mode = "off"  # the stored outputs are the ones that the tests check
nb_code_prompt_show = "Show the code"
nb_code_prompt_hide = "Hide the code"
myst_enable_extensions = ["dollarmath", "amsmath", "html_image"]
myst_dmath_double_inline = True
myst_heading_anchors = 3

default_role = "code"
napoleon_google_docstring = False
napoleon_use_param = False
napoleon_use_ivar = True
napoleon_use_rtype = False
autodoc_typehints = "none"
autodoc_member_order = "bysource"
autodoc_default_options = {
    "members": True,
    "inherited-members": "object, BaseException, OSError, tuple",
}
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_static_path = ["_static"]
html_css_files = ["book.css"]
html_copy_source = False

SLIDER_NOTE = "*The cell above draws live controls. To use them, open the notebook: `make lab`.*"


def adapt_notebook(app, docname, source):
    """Say where to see a widget, which stores no output."""
    if docname.startswith("notebooks/"):
        notebook = nbformat.reads(source[0], as_version=4)
        for index, cell in reversed(list(enumerate(notebook.cells))):
            if "widget" in cell.metadata.get("tags", []):
                notebook.cells.insert(index + 1, nbformat.v4.new_markdown_cell(SLIDER_NOTE))
        source[0] = nbformat.writes(notebook)


def skip_borrowed_methods(app, what, name, member, skip, options):
    """Leave get_params, set_fit_request and the like to scikit-learn's own manual."""
    borrowed = str(getattr(member, "__module__", "")).startswith("sklearn.")
    return True if borrowed or name.endswith("_request") else None


def keep_colons(app, what, name, member, options, lines):
    """napoleon takes whatever precedes an attribute's first colon for its type. Give it none."""
    if what in ("attribute", "data", "property") and lines and ": " in lines[0]:
        lines[0] = f": {lines[0]}"


def write_front_door(app, error):
    if error is None:
        link = '<meta http-equiv="refresh" content="0; url=README.html"><a href="README.html">'
        Path(app.outdir, "index.html").write_text(f"<!doctype html>{link}marginbook</a>\n")


def setup(app):
    app.connect("source-read", adapt_notebook)
    app.connect("autodoc-skip-member", skip_borrowed_methods)
    app.connect("autodoc-process-docstring", keep_colons, priority=400)
    app.connect("build-finished", write_front_door)
