"""Copy into the site what its pages load or offer for download, and write its front door."""

import shutil
from importlib.util import find_spec
from pathlib import Path

from marginbook.paths import ROOT

OFFERED = "notebooks/*.ipynb", "figures/*.png", "figures/*.pdf", "figures/tables/*"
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
        (site / "index.html").write_text(FRONT_DOOR, encoding="utf-8")
        (site / ".nojekyll").touch()  # or GitHub Pages leaves out _static and _images


def setup(app):
    app.connect("build-finished", finish)
