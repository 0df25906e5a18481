import json
import xml.etree.ElementTree as ET
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from marginbook.mathtext import content_mathml, mathml_faults, parse

READINGS = r"""
(x+y)^2  ->  power(plus(x, y), 2)
x^23  ->  times(power(x, 2), 3)
a-b+c  ->  plus(minus(a, b), c)
-ab^2  ->  minus(times(a, power(b, 2)))
n(n+1)  ->  times(n, plus(n, 1))
f(x+1)  ->  f(plus(x, 1))
g'^2  ->  power(prime(g), 2)
\frac 1 \sqrt{n}  ->  divide(1, root(n))
\sqrt[3]{x}  ->  root(degree(3), x)
\binom nk^2  ->  power(binomial(n, k), 2)
\begin {pmatrix} p \\ q \end {pmatrix}  ->  matrix(matrixrow(p), matrixrow(q))
\begin{aligned}a&=b\end{aligned}  ->  eq(a, b)
\begin{align}a&=b\\&=c\tag1\\x&<y\end{align}  ->  lines(eq(a, b, c), lt(x, y))
\begin{cases}1&\text{if }P\\0&\text{else}\end{cases}  ->  piecewise(piece(1, P), otherwise(0))
2 \mid m \mid n  ->  factorof(2, m, n)
0<x\le 1  ->  chain(0, lt, x, leq, 1)
E(U|V)  ->  E(given(U, V))
|u|+|v|  ->  plus(abs(u), abs(v))
2|x||y|  ->  times(2, abs(x), abs(y))
||x|-|y||  ->  abs(minus(abs(x), abs(y)))
p|a, q|b  ->  list(factorof(p, a), factorof(q, b))
f|_A  ->  restrict(f, A)
\{x | |x|<1\}  ->  set(x, condition(lt(abs(x), 1)))
k \text{ divides } n  ->  phrase(k, "divides", n)
f=1 \text{ if $x>0$}  ->  phrase(eq(f, 1), "if", gt(x, 0))
\mathrm{Hom}(A,B)  ->  Hom(A, B)
f\colon X\to Y  ->  map(f, X, Y)
H^1(X,\mathcal{O}_X)  ->  power(H, 1)(X, subscript(𝒪, X))
a\equiv b \pmod p  ->  modulo(equivalent(a, b), p)
\sum_{n\le x}\mu(n)  ->  sum(condition(leq(n, x)), μ(n))
\sum_{i=1}^n i+1  ->  plus(sum(bvar(i), lowlimit(1), uplimit(n), i), 1)
\int_0^1 f\,dx  ->  int(bvar(x), lowlimit(0), uplimit(1), f)
\int x+1\,dx  ->  int(bvar(x), plus(x, 1))
\int\frac{dx}{x}  ->  int(bvar(x), divide(1, x))
\int\int f\,dx\,dy  ->  int(bvar(y), int(bvar(x), f))
\lim_{x\to0}\frac{\sin x}x  ->  limit(bvar(x), lowlimit(0), divide(sin(x), x))
\frac{d^2y}{dx^2}  ->  diff(bvar(x, degree(2)), y)
ad-bc  ->  minus(times(a, d), times(b, c))
\sin^2 x\cos 2x  ->  times(power(sin(x), 2), cos(times(2, x)))
[0,1)  ->  interval-closed-open(0, 1)
\mathbb Z/n\mathbb Z  ->  divide(ℤ, times(n, ℤ))
k[x,y]  ->  adjoin(k, x, y)
a,b\in A, i=1,2  ->  list(in(list(a, b), A), eq(i, list(1, 2)))
\forall x\in A, \exists y: x<y  ->  forall(condition(in(x, A)), exists(bvar(y), lt(x, y)))
x>0\wedge y>0  ->  and(gt(x, 0), gt(y, 0))
(G,\cdot)  ->  tuple(G, times)
\hat x_1  ->  subscript(hat(x), 1)
\Foo_n(x)  ->  subscript(Foo, n)(x)
"""

SPELLINGS = r"""
(x+y)^2  ==  \left(x+y\right)^{2}  ==  \bigl(x+y\bigr)^2  ==  {(x+y)}^2  ==  (x+y)²
\frac34  ==  \dfrac{3}{4}  ==  {3\over 4}  ==  3/4  ==  \tfrac 3 4  ==  \left(3\over4\right)
\binom nk  ==  {n\choose k}  ==  \dbinom{n}{k}
\mathrm{Hom}(A,B)  ==  \operatorname{Hom}(A,B)  ==  \Hom(A,B)  ==  \text{Hom}(A,B)
\mathrm{Aut}(G)  ==  {\rm Aut}(G)  ==  Aut(G)
\mathbb R^n  ==  \mathbb{R}^n  ==  ℝ^n  ==  \Bbb R^{n}  ==  \mathbb{R^n}  ==  \R^n
a\le b  ==  a\leq b  ==  a≤b  ==  a\leqslant b  ==  a<=b
a\ne b  ==  a\neq b  ==  a\not=b  ==  a≠b
a\notin B  ==  a\not\in B  ==  a∉B
a\sim b  ==  a∼b
2x  ==  2\cdot x  ==  2\,x  ==  2\times x  ==  \color{red}{2}x.  ==  2x % twice
f'_n  ==  f_n'  ==  f^\prime_n  ==  f_{n}^{\prime}
\|x\|  ==  ||x||  ==  \lVert x\rVert  ==  \left\|x\right\|
\langle u,v\rangle  ==  <u,v>  ==  \left<u,v\right>
\sin x  ==  \sin(x)  ==  \sin{x}  ==  sin x  ==  \operatorname{sin}x
a\equiv b\pmod n  ==  a\equiv b\mod n  ==  a≡b\ (\text{mod } n)  ==  a\equiv b\ (\bmod n)
f:X\to Y  ==  f\colon X\rightarrow Y  ==  f:X\longrightarrow Y  ==  f:X→Y
\{x:x>0\}  ==  \{x\mid x>0\}  ==  \left\{x\middle|x\gt0\right\}
[0,1)  ==  [0,1[  ==  \left[0,1\right)
a_1,\dots,a_n  ==  a_1,...,a_n  ==  a_1,\cdots a_n
\int f\,dx  ==  \int f\,\mathrm{d}x  ==  \int{f dx}  ==  \displaystyle\int\limits f\text{d}x
\pmatrix{a&b}  ==  \begin{bmatrix}a&b\end{bmatrix}  ==  \left(\begin{array}{cc}a&b\end{array}\right)
\begin{cases}a&b\end{cases}  ==  \left\{\begin{array}{ll}a&b\end{array}\right.
"""


@pytest.mark.parametrize("line", READINGS.strip().splitlines())
def test_reading(line):
    latex, reading = line.split("  ->  ")
    assert str(parse(latex)) == reading


@pytest.mark.parametrize("line", SPELLINGS.strip().splitlines())
def test_spellings_of_one_thing_give_one_tree(line):
    trees = [parse(latex) for latex in line.split("  ==  ")]
    assert trees[0].complete
    assert trees == trees[:1] * len(trees)


def test_listing_1_2():
    assert content_mathml("(x+y)^2") == (
        '<math xmlns="http://www.w3.org/1998/Math/MathML"><apply><power/>'
        "<apply><plus/><ci>x</ci><ci>y</ci></apply><cn>2</cn></apply></math>"
    )


def test_text_stays_text_in_xml():
    root = ET.fromstring(content_mathml(r"x \text{ <b>&amp; </cs> } y"))
    assert [node.text for node in root.iter() if node.tag.endswith("}cs")] == ["<b>&amp; </cs>"]


BROKEN = [r"\left( a+b", "a_", r"\sqrt", "", "a+", "{a", "a}", r"\frac{a}", "x^2^3", r"\raise2ex x"]


@pytest.mark.parametrize("latex", [*BROKEN, "{" * 5000 + "}" * 5000], ids=lambda latex: latex[:12])
def test_what_cannot_be_read_is_marked(latex):
    assert not parse(latex).complete
    assert "<cerror>" in content_mathml(latex)


def test_a_partial_tree_keeps_what_was_read():
    assert "plus(a, b)" in str(parse(r"x = (a+b) \cdot"))


@pytest.mark.parametrize(
    ("opener", "closer"),
    [("{", "}"), ("(", ")"), (r"\frac{1}{", "}"), ("x^{", "}"), (r"\sin ", "")],
)
def test_nesting_is_read_up_to_a_limit(opener, closer):
    assert parse(opener * 40 + "x" + closer * 40).complete
    assert parse(opener * 1000 + "x" + closer * 1000) == ("cerror", "too-deep", ())


def test_length_is_read_up_to_a_limit():
    assert parse("1-x+" * 4999 + "1").complete
    assert parse("1-x+" * 5000 + "1") == ("cerror", "too-long", ())
    assert parse("x" + "!" * 5000) == ("cerror", "too-deep", ())


def test_macro_definitions_are_dropped_and_never_expanded():
    assert str(parse(r"\def\foo{\foo\foo} \newcommand{\baz}[1]{#1#1} \foo(x)")) == "foo(x)"


@pytest.mark.parametrize(
    ("typed", "meant", "code"),
    [
        ("\frac{p}{q}", r"\frac{p}{q}", "000C"),
        ("\alpha", r"\alpha", "0007"),
        ("\tau", r"\tau", "0009"),
    ],
)
def test_a_string_without_r_warns(typed, meant, code):
    with pytest.warns(UserWarning, match=f"control character .*{code}"):
        assert parse(typed) == parse(meant)


def test_only_strings_are_formulas():
    with pytest.raises(ValueError, match="string, not NoneType"):
        parse(None)


def nested(node):
    return [node.label, *map(nested, node.children)] if node.children else node.label


def standard(tree):
    """Remove what the two parsers merely write differently: names, and runs of one operator."""
    if isinstance(tree, str):
        return {"𝑎": "a", "𝑏": "b", "𝑐": "c", "𝑥": "x", "𝑦": "y", "𝑧": "z"}.get(tree, tree)
    head, *operands = map(standard, tree)
    # The only lists here are two indices, as in x_{by}, which LaTeXML takes for a product.
    head = {"superscript": "power", "⋅": "times", "list": "times"}.get(head, head)
    if head in ("times", "plus", "minus") and len(operands) > 1:
        first = operands[0]
        if isinstance(first, list) and first[0] == head and len(first) > 2:
            operands = first[1:] + operands[1:]
    if head == "times":
        operands = [x for o in operands for x in (o[1:] if o[0] == "times" else [o])]
    return [head, *operands]


def test_generated_arithmetic_agrees_with_latexml():
    frozen = json.loads(Path(__file__).with_name("latexml_trees.json").read_text("utf-8"))
    assert len(frozen) > 250
    assert [f for f, tree in frozen if standard(nested(parse(f))) != standard(tree)] == []


PIECES = r"""x d f 0 23 + - = < > , ; : ( ) [ ] { } ^ _ ' | ! . / * & \\ \| \{ \} \frac \sqrt \sqrt[
\int \sum \sin \max \forall \neg \text{if} \text{Foo} \text{and} \in \mid \begin{cases} \end{cases}
\begin{matrix} \end{matrix} \left\{ \right. \left| \right| \over \hat \quad \dots \pmod \wedge \cup
\partial \xrightarrow \overset \binom \circ \prime dx \mathbb $ %""".split()  # noqa: SIM905


@pytest.mark.filterwarnings("ignore:the formula has the control character")
@settings(derandomize=True, deadline=None, database=None, max_examples=800)
@given(
    st.lists(st.sampled_from(PIECES), max_size=25).map(" ".join)
    | st.lists(st.sampled_from([*PIECES, r"\text{"]) | st.characters(), max_size=25).map("".join)
)
def test_any_string_gives_valid_mathml(latex):
    root = ET.fromstring(content_mathml(latex))
    assert any(node.tag.endswith("}cerror") for node in root.iter()) != parse(latex).complete
    assert mathml_faults(content_mathml(latex)) == []
