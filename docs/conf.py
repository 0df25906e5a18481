"""The site's configuration. Its source folder is the whole checkout, so relative links work."""

import sys
from importlib import metadata
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent))

project = html_title = "marginbook"
release = metadata.version("marginbook")
copyright = "The marginbook contributors"
language = "en"  # with a region, the search script asks for a stemmer that does not exist

extensions = [
    "myst_nb",
    "sphinx.ext.autodoc",
    "sphinx.ext.napoleon",
    "sphinx.ext.mathjax",
    "_ext.chapters",
    "_ext.files",
    "_ext.gallery",
    "_ext.names",
    "_ext.search",
    "_ext.tables",
]
root_doc = "docs/index"
include_patterns = ["README.md", "CHANGELOG.md", "docs/**.md", "notebooks/*.ipynb", "*/README.md"]
exclude_patterns = [".*", "build", "lib", "tests"]

nb_execution_mode = "off"  # the stored outputs are the ones that the tests check
nb_code_prompt_show = "Show the code"
nb_code_prompt_hide = "Hide the code"
myst_enable_extensions = ["dollarmath", "amsmath", "html_image"]
myst_dmath_double_inline = True
myst_heading_anchors = 3

mathjax_path = "mathjax/tex-chtml.js"
mathjax3_config = {
    "chtml": {"displayAlign": "left"},  # a centred formula pays for its number on both sides
    "options": {"enableMenu": False},  # some of its choices load scripts from elsewhere
}

default_role = "code"
napoleon_google_docstring = False
napoleon_use_param = False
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
html_css_files = ["book.css", "print.css"]
html_js_files = [(name, {"defer": "defer"}) for name in ("formulas.js", "sliders.js")]
html_copy_source = False
html_domain_indices = False
templates_path = ["_templates"]


def skip_borrowed_methods(app, what, name, member, skip, options):
    """Leave get_params, set_fit_request and the like to scikit-learn's own manual.

    A named tuple's fields are left to its docstring.
    """
    borrowed = str(getattr(member, "__module__", "")).startswith("sklearn.")
    is_field = type(member).__name__ == "_tuplegetter"
    return True if borrowed or is_field or name.endswith("_request") else None


def keep_colons(app, what, name, member, options, lines):
    """napoleon takes whatever precedes an attribute's first colon for its type. Give it none."""
    if what in ("attribute", "data", "property") and lines and ": " in lines[0]:
        lines[0] = f": {lines[0]}"


def keep_stars(app, what, name, member, options, lines):
    """A star at the start of a default, as in a glob, would start an emphasis."""
    lines[:] = [line.replace('default="*', r'default="\*') for line in lines]


def setup(app):
    app.connect("autodoc-skip-member", skip_borrowed_methods)
    app.connect("autodoc-process-docstring", keep_colons, priority=400)
    app.connect("autodoc-process-docstring", keep_stars, priority=400)
