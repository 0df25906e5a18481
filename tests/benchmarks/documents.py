"""The LaTeX reader on other people's articles, which are not ours to ship."""

import os
import re
import warnings
from functools import partial
from pathlib import Path

from latex2mathml import commands, symbols_parser
from pylatexenc.latexwalker import LatexWalker

from marginbook.datasets import DataUnavailable, read_document, read_documents
from marginbook.mathtext import split_document

from .measure import race, table, versus

DEFINED = r"\\(?:[gex]?def|let|(?:re)?newcommand|providecommand|Declare\w+)\*?\s*\{?(\\[a-zA-Z@]+)"
STANDARD = {*symbols_parser.SYMBOLS, *commands.FUNCTIONS, *map(str, vars(commands).values())}
STANDARD |= {r"\emph", r"\small", r"\footnotesize", r"\ref", r"\qedhere", r"\nonumber", r"\notag"}
STANDARD |= {r"\rm", r"\bf", r"\it", r"\sf", r"\tt", r"\cal"}


def read_all(reader, paths):
    return [reader(path) for path in paths]


def by_pylatexenc(path):
    """Only parse the file: pylatexenc's own conversion to text fails on some of these."""
    return LatexWalker(path.read_text(errors="replace")).get_latex_nodes()


def real_articles(quick):
    """read_documents on each subfolder of $MARGINBOOK_ARTICLES, and against pylatexenc."""
    if not os.environ.get("MARGINBOOK_ARTICLES"):
        raise DataUnavailable("set MARGINBOOK_ARTICLES to a folder of LaTeX projects")
    rows = []
    for folder in sorted(Path(os.environ["MARGINBOOK_ARTICLES"]).iterdir())[: 1 if quick else None]:
        files = [p for p in sorted(folder.rglob("*")) if p.suffix in (".tex", ".sty", ".cls")]
        own = {name for p in files for name in re.findall(DEFINED, p.read_text(errors="replace"))}
        own -= STANDARD
        with warnings.catch_warnings(action="ignore"):
            found = read_documents(folder)
            sample = [p for p in files if p.suffix == ".tex" and p.stat().st_size > 20_000][:5]
            times = race([partial(read_all, f, sample) for f in (by_pylatexenc, read_document)], 3)
        texts = found["text"][found["file"].str.endswith(".tex")]
        formulas = [formula for text in texts for formula in split_document(text)[1]]
        left = sum(not own.isdisjoint(re.findall(r"\\(?:[a-zA-Z@]+|.)", f)) for f in formulas)
        counts = {"Documents": len(texts), "Formulas": len(formulas), "Unexpanded": left}
        rows.append({"Project": folder.name} | counts | versus("pylatexenc", *times))
    yield "Times are for each project's first five files of over 20 kB. Medians of 3."
    yield table(rows)
