"""From LaTeX to Content MathML, against LaTeXML."""

import random
import re
import shutil
import statistics
import subprocess
import tempfile
from pathlib import Path

from marginbook import datasets
from marginbook.mathtext import content_mathml, split_document

from .measure import figure, in_fresh_process, seconds, table, versus

PREAMBLE = r"\documentclass{article}\usepackage{amsmath,amssymb}\begin{document}"
COMMANDS = (
    "latexml --quiet --nocomments --dest=in.xml in.tex",
    "latexmlpost --quiet --cmml --nopmml --novalidate --noscan --nocrossref --format=xml "
    "--dest=out.xml in.xml",
)


def stands_alone(latex):
    """Whether a formula can sit between dollars in a document and leave its neighbours alone."""
    bare = re.sub(r"\\[{}]", "", latex)
    risky = re.search(r"[$%#&]|\\\\|\\$|\n\s*\n|\\(begin|end|tag|def|(re)?newcommand)\b", bare)
    return not risky and bare.count("{") == bare.count("}")


def distinct_formulas(n_posts):
    posts = datasets.load("math-se").frame["text"].sample(n_posts, random_state=0)
    found = sorted({latex for post in posts for latex in split_document(post)[1]})
    random.Random(0).shuffle(found)
    return found


def our_seconds(formulas):
    content_mathml("0")  # start-up
    return seconds(lambda: [content_mathml(latex) for latex in formulas])


def latexml_seconds(formulas):
    """The time for one document of all the formulas, and the number that came out as MathML."""
    with tempfile.TemporaryDirectory() as folder:
        body = "\n\n".join(f"${latex}$" for latex in formulas)
        Path(folder, "in.tex").write_text(f"{PREAMBLE}\n{body}\n\\end{{document}}", "utf-8")
        options = {"cwd": folder, "capture_output": True, "check": True}
        took = seconds(lambda: [subprocess.run(line.split(), **options) for line in COMMANDS])
        return took, len(re.findall(r"<(?:m:)?math\b", Path(folder, "out.xml").read_text("utf-8")))


def against_latexml(quick):
    """Formulas a second: LaTeX to Content MathML."""
    found = distinct_formulas(100 if quick else 2_000)
    ours = in_fresh_process(our_seconds, found)
    yield (
        f"`content_mathml` reads all {len(found):,} distinct formulas of a random sample of "
        f"math-se posts at {figure(len(found) / ours)} a second, in a fresh process whose caches "
        "start empty."
    )
    if not (shutil.which("latexml") and shutil.which("latexmlpost")):
        yield "LaTeXML is not installed, so it was skipped."
        return
    usable = [*filter(stands_alone, found)]
    sample, repeats = usable[: 60 if quick else 1_000], 1 if quick else 3
    ours = statistics.median(in_fresh_process(our_seconds, sample) for _ in range(repeats))
    start_up = statistics.median(latexml_seconds(["0"])[0] for _ in range(repeats))
    whole, converted = latexml_seconds(sample)
    assert converted >= 0.95 * len(sample), f"LaTeXML converted only {converted} formulas"
    theirs = whole - start_up
    banner = subprocess.run(["latexml", "--VERSION"], capture_output=True, text=True).stderr
    peer = " ".join(["LaTeXML", *re.findall(r"\d+(?:\.\d+)+", banner)[:1]])
    yield (
        f"Both sides then get the same {len(sample):,} of them. LaTeXML reads them as one document "
        f"(`latexml`, then `latexmlpost --cmml`), once, and its start-up of {start_up:.1f} s is "
        f"subtracted. Ours is the median of {repeats} fresh processes. Formulas that could spoil "
        f"the rest of a document (environments, definitions, stray braces) are not drawn: they are "
        f"{1 - len(usable) / len(found):.1%} of all."
    )
    rates = {"Peer's rate": theirs, "Our rate": ours}
    rates = {side: f"{figure(len(sample) / time)} a second" for side, time in rates.items()}
    yield table([versus(peer, theirs, ours) | rates])
