"""Write the text of every section into a script, from which `search.js` shows excerpts.

Sphinx's own search fetches pages for its excerpts, which a site that is opened from disk may not.
"""

import json
from pathlib import Path

from bs4 import BeautifulSoup
from pylatexenc.latex2text import LatexNodes2Text

UNSEARCHED = (
    ".headerlink, .downloads, .sliders, .tag_hide-cell, details:not(.hide), div.math, script, style"
)
PLAIN = LatexNodes2Text()
passages = {}  # for each page, the address, the heading and the text of each of its parts


def gather(app, pagename, templatename, context, doctree):
    if doctree is None or pagename == app.config.root_doc:
        return
    page, found = BeautifulSoup(context["body"], "lxml"), []
    for element in page.select(UNSEARCHED):
        element.extract()
    for formula in page.select("span.math"):
        formula.string = PLAIN.latex_to_text(formula.get_text())
    title = page.h1.get_text()
    for part in reversed(page.select("section[id], .exhibit, dl.py:has(> dt[id])")):  # inner first
        head = part.find(["h1", "h2", "h3", "h4", "h5", "dt"]).extract()
        anchor, heading = part.get("id") or head["id"], head.get("id") or head.get_text()
        for block in part.select("p, dt, td, th, pre"):
            block.append(" ")
        text = " ".join(part.extract().get_text().split())
        place = title if heading == title else f"{title} › {heading.removeprefix('marginbook.')}"
        found.insert(0, [f"{pagename}.html#{anchor}", place, text])
    passages[pagename] = found


def write(app, error):
    if error is None:
        every = [passage for name in sorted(passages) for passage in passages[name]]
        script = f"const PASSAGES = {json.dumps(every)};\n"
        Path(app.outdir, "passages.js").write_text(script, encoding="utf-8")


def setup(app):
    app.connect("html-page-context", gather)
    app.connect("build-finished", write)
