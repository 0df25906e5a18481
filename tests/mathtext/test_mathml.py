"""The XML: what it says for notations that MathML has no direct form for, and that it is valid."""

import random
import re
from functools import cache

import pytest

from marginbook import datasets
from marginbook.mathtext import content_mathml, mathml_faults, parse, split_document


def document(short):
    """MathML from a shorthand: [a b] is an apply, tag[…] an element, and 'name a csymbol."""
    xml, open_tags = [], []
    for tag, word in re.findall(r"(\w*\[)|(\]|[^\s\]]+)", short):
        if tag:
            open_tags.append(tag[:-1] or "apply")
            xml.append(f"<{open_tags[-1]}>")
        elif word == "]":
            xml.append(f"</{open_tags.pop()}>")
        elif word[0] == "'":
            xml.append(f"<csymbol>{word[1:]}</csymbol>")
        elif word[0].isdigit():
            xml.append(f"<cn>{word}</cn>")
        else:
            xml.append(f"<{word}/>" if word.isalpha() and word[1:] else f"<ci>{word}</ci>")
    return f'<math xmlns="http://www.w3.org/1998/Math/MathML">{"".join(xml)}</math>'


WRITTEN = r"""
\{x : x>0\}  ->  set[bvar[x] condition[[gt x 0]] x]
\{x\in A\mid x>0\}  ->  set[bvar[x] condition[[and [in x A] [gt x 0]]] x]
\{ax | x\in A\}  ->  set[bvar[x] condition[[in x A]] [times a x]]
\{x_n : n\ge 1\}  ->  set[bvar[n] condition[[geq n 1]] ['subscript x n]]
\{(x,y) : x<y, y<1\}  ->  set[bvar[x] bvar[y] condition[[and [lt x y] [lt y 1]]] ['tuple x y]]
\#\{x : x>0\}  ->  [card set[bvar[x] condition[[gt x 0]] x]]
\max\{x : x<0\}  ->  [max set[bvar[x] condition[[lt x 0]] x]]
\int_D f  ->  [int domainofapplication[D] f]
\int_{|z|=1} f\,dz  ->  [int bvar[z] condition[[eq [abs z] 1]] f]
\int_{x=0}^1 x\,dx  ->  [int bvar[x] lowlimit[0] uplimit[1] x]
\int f\,d\mu(x)  ->  [int [times f ['d [μ x]]]]
\sum^n a_i  ->  [['superscript sum n] ['subscript a i]]
\sum_{d|n} d  ->  [sum bvar[d] condition[[factorof d n]] d]
\sum_{0\le k\le n} k  ->  [sum bvar[k] condition[[leq 0 k n]] k]
\sum_{i+j=n} 1  ->  [sum bvar[i] bvar[j] condition[[eq [plus i j] n]] 1]
\sum_{ij} 1  ->  [sum bvar[i] bvar[j] 1]
\lim_{x\to0} f  ->  [limit bvar[x] lowlimit[0] f]
\lim_{|x|\to0} f  ->  [limit bvar[x] condition[[tendsto [abs x] 0]] f]
\forall x\in A, x>0  ->  [forall bvar[x] condition[[in x A]] [gt x 0]]
\forall x>0  ->  ['subscript forall [gt x 0]]
A\times_k B  ->  [['subscript 'cross k] A B]
A\otimes_R B  ->  [['subscript 'tensor R] A B]
\log_2 n  ->  [log logbase[2] n]
\sqrt[3]x  ->  [root degree[3] x]
\frac{{\mathrm{d}}^{2}w}{{\mathrm{d}z}^{2}}  ->  [diff bvar[z degree[2]] w]
\frac{\partial f(x_i)}{\partial x_i}  ->  [partialdiff bvar[x_i] [f x_i]]
\frac{\partial^2 f}{\partial x\partial y}  ->  [partialdiff bvar[x] bvar[y] f]
\frac{d}{dx}  ->  ['subscript diff x]
a\ne b\ne c  ->  ['chain a neq b neq c]
\ge 0  ->  ['geq 0]
\operatorname{int}(A)  ->  ['int A]
\begin{cases}1&P\\2\end{cases}  ->  piecewise[piece[1 P] otherwise[2]]
\begin{cases}1&P\\2&\text{otherwise}\end{cases}  ->  piecewise[piece[1 P] otherwise[2]]
\begin{cases}1\text{ if }P\\2\text{ otherwise}\end{cases}  ->  piecewise[piece[1 P] otherwise[2]]
\begin{cases}x=1\\y=2\end{cases}  ->  [and [eq x 1] [eq y 2]]
\begin{cases}1\\2&P\end{cases}  ->  ['cases 1 list[2 P]]
"""

INVALID = """
set[x condition[[gt x 0]]]
[sum uplimit[n] a]
[sum condition[[gt n 0]] n]
[sum lowlimit[0] bvar[n] n]
[sum bvar[n degree[2]] n]
[sum bvar[n]]
[partialdiff bvar[['subscript x i]] f]
[diff bvar[2] f]
['tensor A B condition[R]]
[sin logbase[2] x]
[log x logbase[2]]
[sin x y]
[minus x y z]
[neq x y z]
[geq 0]
[infinity x]
[forall bvar[x]]
[unknown x]
[]
piecewise[piece[1]]
piecewise[otherwise[1] otherwise[2]]
piece[1 P]
matrix[1 2]
interval[1 2 3]
cerror[x]
plus[x y]
ci[x]
1,5
x y
"""


@pytest.mark.parametrize("line", WRITTEN.strip().splitlines())
def test_what_is_written(line):
    latex, short = line.split("  ->  ")
    assert content_mathml(latex) == document(short)
    assert mathml_faults(document(short)) == []


@pytest.mark.parametrize(
    ("latex", "xml"),
    [
        (r"0.1\overline6", '<cn type="rational">1<sep/>6</cn>'),
        (r"3.\overline{142857}", '<cn type="rational">22<sep/>7</cn>'),
        ("f^{(n)}", '<csymbol cd="calculus1">nthdiff</csymbol><ci>n</ci><ci>f</ci>'),
    ],
)
def test_elements_with_attributes(latex, xml):
    assert xml in content_mathml(latex)


@pytest.mark.parametrize("short", INVALID.strip().splitlines())
def test_the_check_finds(short):
    assert mathml_faults(document(short))


@pytest.mark.parametrize("xml", ["<math", "<math><ci>x</ci></math>", document("\ud800")], ids=ascii)
def test_the_check_wants_a_mathml_document(xml):
    assert len(mathml_faults(xml)) == 1


def invalid(written):
    return {latex: found for latex, xml in written.items() if (found := mathml_faults(xml))}


@cache
def real_posts(name):
    try:
        return datasets.load(name).frame
    except datasets.DataUnavailable:
        pytest.skip(f"{name} has not been downloaded")


def distinct_formulas(texts):
    return {latex for text in texts for latex in split_document(text)[1]}


@pytest.mark.parametrize(("name", "step"), [("math-problems", 3), ("math-se", 60)])
def test_real_formulas_are_valid(name, step):
    formulas = distinct_formulas(real_posts(name).text[::step])
    assert len(formulas) > 4000
    assert invalid({latex: content_mathml(latex) for latex in formulas}) == {}


def test_coverage_of_real_formulas():
    posts = real_posts("math-se")
    formulas = distinct_formulas(posts.text[posts.id % 5 == 0][::25])
    assert sum(parse(latex).complete for latex in formulas) > 0.95 * len(formulas) > 2000


LEAVES = r"x y n A f 2 x_i x^2 \infty \dots \text{if} 0.\bar3 1,000".split()  # noqa: SIM905
FORMS = r"""
@+@ -@ @@ @,@ @;@ @=@ @<@ @\ne@\ne@ @\in@ @\to@ @|@ @:@ \ge@ (@) [@,@] |@| \{@\} \{@:@\} \{@\mid@\}
{@}_{@} {@}^{@} f^{(@)} f(@) \sin(@) \gcd(@) \log_{@}(@) \sqrt[@]{@} √(@) \langle@\rangle
@\times_{@}@ @+_{@}@ @,_{@}@ @=^{@}@ \sum_{@}@ \sum^{@}@ \sum_{@=@}^{@}@ \prod_{@} \bigcup_{@}@
\bigoplus_{@}^{@}@ \max_{@}@ \max(@) \lim_{@\to@}@ \lim_{@}^{@}@ \int_{@}@ \int^{@}@\,d@
\iint@\,dx\,dy \int_{@}^{@}@\,d@ \forall@ \forall@:@ \exists!@,@ \frac{d@}{d@} \frac{d}{d@} \neg@
\frac{@}{@} \frac{\partial^2@}{\partial@\partial@} \begin{cases}@&@\\@\end{cases}
\begin{cases}@\\@&@\end{cases} \begin{cases}@&\text{else}\\@&@\end{cases}
\begin{pmatrix}@&@\\@&@\end{pmatrix}
""".split()  # noqa: SIM905


def generated(rng, depth):
    if depth == 0 or rng.random() < 0.3:
        return rng.choice(LEAVES)
    return re.sub("@", lambda _: f" {generated(rng, depth - 1)} ", rng.choice(FORMS))


def test_generated_formulas_are_valid():
    rng = random.Random(0)
    formulas = {generated(rng, 3) for _ in range(4000)}
    written = {latex: content_mathml(latex) for latex in formulas}
    assert sum("<cerror>" not in xml for xml in written.values()) > 2000
    assert invalid(written) == {}


@pytest.mark.parametrize("form", [r"\{@\in A:x>0\}", r"a\ne(@)\ne b", r"\sum_{x_{@}>0}x"])
def test_nesting_does_not_multiply_the_xml(form):
    latex = "x"
    for _ in range(12):
        latex = form.replace("@", latex)
    assert parse(latex).complete
    assert len(content_mathml(latex)) < 40 * len(latex)
