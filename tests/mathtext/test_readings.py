"""Notations that are easily misread, each beside the look-alikes that mean something else."""

import xml.etree.ElementTree as ET

import pytest

from marginbook import MathTopicClassifier
from marginbook.mathtext import (
    ALL_KINDS,
    MathVectorizer,
    content_mathml,
    feature_sources,
    formula_features,
    parse,
)

NUMBERS = r"""
x=25,000  ->  eq(x, 25000)
12,\!345,\!678  ->  12345678
1,000,000.5  ->  1000000.5
1\,000  ->  1000
6\ 547\ 775  ->  6547775
1{,}000{,}000  ->  1000000
7{,}25  ->  7.25
0{,}125  ->  0.125
3{,}1415  ->  3.1415
1.000{,}5  ->  1000.5
1\,234{,}567  ->  1234.567
3.141\,592\,65  ->  3.14159265
\frac{267,696}{2,598,960}  ->  divide(267696, 2598960)
2^{43,112,609}  ->  power(2, 43112609)
P(X>1,500)  ->  P(gt(X, 1500))
(25,000)(3)  ->  times(25000, 3)
\{1,000, 2,000\}  ->  set(1000, 2000)
x=1,500, y=2,500  ->  list(eq(x, 1500), eq(y, 2500))
0.\overline{3}  ->  0.(3)
0.1\overline{6}  ->  0.1(6)
0.\dot3  ->  0.(3)
0.\dot{1}4285\dot{7}  ->  0.(142857)
0{,}\bar 3  ->  0.(3)
x=.\overline{36}  ->  eq(x, .(36))
(1,234)  ->  tuple(1, 234)
\{1,2,3\}  ->  set(1, 2, 3)
\{456,236,124\}  ->  set(456, 236, 124)
[0,100]  ->  interval-closed(0, 100)
\left[-500,500\right]  ->  interval-closed(minus(500), 500)
]1,100[  ->  tuple(1, 100)
<1,200>  ->  scalarproduct(1, 200)
f(1,200)  ->  f(1, 200)
a_{1,100}  ->  subscript(a, list(1, 100))
x=1,2,3  ->  eq(x, list(1, 2, 3))
1,10,100  ->  list(1, 10, 100)
1, 234  ->  list(1, 234)
1,\dots,99,100  ->  list(1, ldots, 99, 100)
x_1,200  ->  list(subscript(x, 1), 200)
\frac12,300  ->  list(divide(1, 2), 300)
x\text{ costs 1,000}  ->  phrase(x, "costs 1,000")
2\overline{z}  ->  times(2, bar(z))
3\frac{1}{4}  ->  plus(3, divide(1, 4))
-3\frac14  ->  minus(plus(3, divide(1, 4)))
3\frac{5}{2}  ->  plus(3, divide(5, 2))
3\tfrac14x  ->  times(plus(3, divide(1, 4)), x)
6\div1\dfrac{1}{2}  ->  divide(6, plus(1, divide(1, 2)))
22\frac12^\circ  ->  degrees(plus(22, divide(1, 2)))
3½  ->  plus(3, divide(1, 2))
2\frac{x}{3}  ->  times(2, divide(x, 3))
2.5\frac12  ->  times(2.5, divide(1, 2))
2\cdot\frac12  ->  times(2, divide(1, 2))
x^2\frac12  ->  times(power(x, 2), divide(1, 2))
2\binom42  ->  times(2, binomial(4, 2))
"""

FUNCTIONS = r"""
{\cos t} u  ->  times(cos(t), u)
{2\sin^2 t}u  ->  times(2, power(sin(t), 2), u)
\sin{-t}\sin{-u}  ->  times(sin(minus(t)), sin(minus(u)))
\sin{t}u  ->  times(sin(t), u)
\sin^2{x+y}  ->  power(sin(plus(x, y)), 2)
\cos{(n-1)x}  ->  cos(times(minus(n, 1), x))
\ln{|x|}y  ->  times(ln(abs(x)), y)
{\cos^2}tu  ->  power(cos(times(t, u)), 2)
\gcd{(a,b)}  ->  gcd(a, b)
\log_2 n  ->  log(logbase(2), n)
\log_{10}(x)  ->  log(logbase(10), x)
\log_28  ->  log(logbase(2), 8)
\log_2 128  ->  log(logbase(2), 128)
\log_b^2 x  ->  power(log(logbase(b), x), 2)
\log_{ab}{n+1}  ->  log(logbase(times(a, b)), plus(n, 1))
\log_2  ->  subscript(log, 2)
GF(2)  ->  GF(2)
GF\left(p^n\right)  ->  GF(power(p, n))
GL_n(R)  ->  subscript(GL, n)(R)
SO(3)  ->  SO(3)
PSU(3)  ->  PSU(3)
Syl_p(G)  ->  subscript(Syl, p)(G)
Vol(M)  ->  Vol(M)
GF=FG  ->  eq(times(G, F), times(F, G))
AB(x)  ->  times(A, B(x))
Acos(x)  ->  times(A, cos(x))
"""

SCRIPTS = r"""
a_{ij}  ->  subscript(a, list(i, j))
a_{i,j}  ->  subscript(a, list(i, j))
a_{ijk}^2  ->  power(subscript(a, list(i, j, k)), 2)
g_{\mu\nu}  ->  subscript(g, list(μ, ν))
(AB)_{1j}  ->  subscript(times(A, B), list(1, j))
a_{n2}  ->  subscript(a, list(n, 2))
a_{i_1i_2}  ->  subscript(a, list(subscript(i, 1), subscript(i, 2)))
a_{2n}  ->  subscript(a, times(2, n))
x_{12}  ->  subscript(x, 12)
a_{i\cdot j}  ->  subscript(a, times(i, j))
a_{mn+1}  ->  subscript(a, plus(times(m, n), 1))
\mathbb Z_{mn}  ->  subscript(ℤ, times(m, n))
Z_{pq}  ->  subscript(Z, times(p, q))
f^{(n)}  ->  diff(degree(n), f)
f^{(n)}(x)  ->  diff(degree(n), f)(x)
f^{\left(k+1\right)}  ->  diff(degree(plus(k, 1)), f)
y^{(4)}  ->  diff(degree(4), y)
p_j^{(k)}(0)  ->  diff(degree(k), subscript(p, j))(0)
(fg)^{(n)}  ->  diff(degree(n), times(f, g))
f^n  ->  power(f, n)
x^{(i)}  ->  power(x, i)
p^{(a-1)}(p-1)  ->  times(power(p, minus(a, 1)), minus(p, 1))
x^.5  ->  power(x, .5)
e^{(x)}  ->  power(e, x)
(-1)^{(n+1)}  ->  power(minus(1), plus(n, 1))
y^{(1/2)}  ->  power(y, divide(1, 2))
\frac{{\mathrm{d}}^{2}w}{{\mathrm{d}z}^{2}}  ->  diff(bvar(z, degree(2)), w)
\frac{{d^2}w}{{dz}^2}  ->  diff(bvar(z, degree(2)), w)
\frac{d^2y}{(dx)^2}  ->  diff(bvar(x, degree(2)), y)
\frac{{\partial}^{2}u}{{\partial x}^{2}}  ->  partialdiff(bvar(x, degree(2)), u)
\frac{\partial^3 f}{\partial x^2\,\partial y}  ->  partialdiff(bvar(x, degree(2)), bvar(y), f)
\frac{\partial f}{\partial x_i}  ->  partialdiff(bvar(subscript(x, i)), f)
\frac{\partial f}{\partial x^i}  ->  partialdiff(bvar(power(x, i)), f)
\frac{\partial(u,v)}{\partial(x,y)}  ->  partialdiff(bvar(tuple(x, y)), tuple(u, v))
\frac{d}{dx}f(x)  ->  diff(bvar(x), f(x))
\frac{(dy)^2}{(dx)^2}  ->  divide(power(d(y), 2), power(d(x), 2))
"""


@pytest.mark.parametrize("line", [*filter(None, (NUMBERS + FUNCTIONS + SCRIPTS).splitlines())])
def test_reading(line):
    latex, reading = line.split("  ->  ")
    assert str(parse(latex)) == reading


@pytest.mark.parametrize(
    ("latex", "feature", "text"),
    [(r"\log_{a+1} n", "(log)", "log_(a + 1)(n)"), ("f^{(n)}", "(diff)", "f^(n)")],
)
def test_readable_text(latex, feature, text):
    assert feature_sources(latex, ["operator"])[feature] == text


@pytest.mark.parametrize("character", ["\ud800", "\udfff", "\x00", "\x1b", "\ufffe"], ids=ascii)
@pytest.mark.parametrize("form", [r"\text{a%s}", "x+%s", "\\%s", r"\mathrm{a%s}", r"\not%s"])
def test_any_character_gives_features_and_xml_that_can_be_saved(form, character):
    latex = form % character
    sources = feature_sources(latex, ALL_KINDS)
    assert set(sources) == set(formula_features(latex, ALL_KINDS))
    "".join([str(parse(latex)), *sources, *sources.values()]).encode()
    ET.fromstring(content_mathml(latex).encode())


def test_a_lone_surrogate_leaves_the_rest_of_the_batch_alone():
    documents = ["A sum $x+1$.", "A word $\\text{a\ud800}$."]
    counts = MathTopicClassifier().count(documents)
    assert (counts[0] != MathTopicClassifier().count(documents[:1])).nnz == 0
    assert "(cs)a\ufffd" in MathVectorizer().fit(documents).get_feature_names_out()
    model = MathTopicClassifier().fit(documents, ["sums", "words"])
    assert "a\ufffd" in model.explain(documents[1]).to_csv()
