"""Write latexml_trees.json: generated arithmetic, with the Content MathML that LaTeXML gives it.

The tests read that file, so they need no Perl. To write it again, install LaTeXML and run this.
"""

import json
import random
import subprocess
import tempfile
import xml.etree.ElementTree as ET
from pathlib import Path

MATHML = "{http://www.w3.org/1998/Math/MathML}"
rng = random.Random(0)


def factor(depth):
    if depth == 0 or rng.random() < 0.45:
        return rng.choice(["a", "b", "c", "x", "y", "z", "2", "3", "17", "0.5"])
    a, b = total(depth - 1), total(depth - 1)
    letter = rng.choice("abcxyz")
    return rng.choice(
        [
            f"({a})",
            rf"\frac{{{a}}}{{{b}}}",
            f"{letter}^{{{a}}}",
            f"({a})^{{{b}}}",
            rf"\left({a}\right)^2",
            rf"\sqrt{{{a}}}",
            rf"\left|{a}\right|",
            rf"\binom{{{a}}}{{{b}}}",
            f"{letter}!",
            f"{letter}_{{{a}}}",
            f"{letter}_1^2",
        ]
    )


def term(depth):
    """A letter never precedes a bracket, nor a slash a product: there the two parsers differ."""
    a, b = factor(depth), factor(depth)
    return rng.choice([a, a, rf"{a}\cdot {b}", f"{a}/{b}", f"{a} y", "4 x^2 z", f"5({a}-{b})"])


def total(depth):
    terms = [rng.choice(["", "", "", "-"]) + term(depth)]
    return "".join(terms + [rng.choice("+-") + term(depth) for _ in range(rng.randint(0, 2))])


def formula():
    relation = rng.choice(["=", "<", ">", r"\le ", r"\geq ", r"\neq "])
    return relation.join(total(rng.randint(0, 2)) for _ in range(rng.randint(1, 2)))


def nested(element):
    """A leaf as its text or tag, and an application as a list."""
    return [*map(nested, element)] if len(element) else element.text or element.tag.split("}")[1]


if __name__ == "__main__":
    formulas = [f for f in dict.fromkeys(formula() for _ in range(500)) if len(f) < 120][:300]
    with tempfile.TemporaryDirectory() as folder:
        body = "\n\n".join(f"${latex}$" for latex in formulas)
        preamble = r"\documentclass{article}\usepackage{amsmath}\begin{document}"
        Path(folder, "in.tex").write_text(preamble + body + r"\end{document}")
        for command in (
            "latexml --quiet --dest=in.xml in.tex",
            "latexmlpost --quiet --cmml --nopmml --format=xml --dest=out.xml in.xml",
        ):
            subprocess.run(command.split(), cwd=folder, check=True)
        trees = [
            nested(math[0]) for math in ET.parse(Path(folder, "out.xml")).iter(MATHML + "math")
        ]
    lines = [json.dumps(pair, ensure_ascii=False) for pair in zip(formulas, trees, strict=True)]
    text = "[\n" + ",\n".join(lines) + "\n]\n"
    Path(__file__).with_name("latexml_trees.json").write_text(text, encoding="utf-8")
