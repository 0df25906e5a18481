"""Copy into the site what its pages load or offer for download, and write its front door."""

import shutil
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

from marginbook.paths import ROOT

OFFERED = "notebooks/*.ipynb", "figures/*.png", "figures/*.pdf", "figures/tables/*", "CITATION.cff"
WHEEL = f"marginbook-{version('marginbook')}-py3-none-any.whl"
#: The tenth of MathJax that sets TeX as HTML.
MATHJAX = "tex-chtml.js", "input/tex/extensions/*.js", "output/chtml/fonts/woff-v2/*"
FORMATS = {
    "figure": {"PDF": "{}.pdf", "PNG": "{}.png"},
    "table": {"CSV": "tables/{}.csv", "LaTeX": "tables/{}.tex"},
}
FRONT_DOOR = """<!doctype html>
<html lang="en"><meta charset="utf-8"><title>marginbook</title>
<meta http-equiv="refresh" content="0; url=notebooks/00_start_here.html">
<a href="notebooks/00_start_here.html">marginbook</a>
"""


def downloads(name, kind):
    """Links to the files of a "figure" or a "table", for a page that is one folder down."""
    return " ".join(
        f'<a class="button" download href="../figures/{file.format(name)}" '
        f'aria-label="{label} of {name}">{label}</a>'
        for label, file in FORMATS[kind].items()
    )


def offer_library(app, pagename, templatename, context, doctree):
    """Put the wheel and the citation under the title of the two pages at which readers arrive."""
    if pagename in ("README", "notebooks/00_start_here"):
        up = "../" * pagename.count("/")
        offer = (
            f'</h1><p class="downloads"><a class="button" download href="{up}{WHEEL}">Download the '
            f'library and the book (.whl)</a> <a class="button" download href="{up}CITATION.cff">'
            f"Cite it (CITATION.cff)</a><br><small>Then: <code>pip install &quot;./{WHEEL}[lab]"
            "&quot;</code></small></p>"
        )
        context["body"] = context["body"].replace("</h1>", offer, 1)


def _copy(source, patterns, target):
    for file in (file for pattern in patterns for file in source.glob(pattern)):
        copy = target / file.relative_to(source)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)


def finish(app, error):
    if error is None:
        site, package = Path(app.outdir), Path(find_spec("sphinx-mathjax-offline").origin).parent
        _copy(ROOT, OFFERED, site)
        _copy(package / "static" / "mathjax", MATHJAX, site / "_static" / "mathjax")
        list(WheelBuilder(str(ROOT)).build(directory=str(site), versions=["standard"]))
        (site / "index.html").write_text(FRONT_DOOR, encoding="utf-8")
        (site / ".nojekyll").touch()  # or GitHub Pages leaves out _static and _images


def setup(app):
    app.connect("html-page-context", offer_library, priority=400)
    app.connect("build-finished", finish)
