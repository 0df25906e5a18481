import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from marginbook.mathtext import split_document


@pytest.mark.parametrize(
    ("document", "formulas"),
    [
        ("Tea is $3 and cake is $5, so $t+c=8$.", ["t+c=8"]),
        ("It costs $5 or $10.", []),
        ("From $5-$10 a day, so $n$ days.", ["n"]),
        ("She has $1,000.50 and he has $2.", []),
        (r"Pay $20 for $\alpha$ apples.", [r"\alpha"]),
        ("Pay $20, then $x$ is left.", ["x"]),
        ("I paid 5$ and you paid 7$ for it.", []),
        ("Both $2$ and $3x$ and $2 + xy$ count.", ["2", "3x", "2 + xy"]),
        ("Take $2, 3$ or $5 $.", ["2, 3", "5"]),
        ("Let $ x $ be real.", ["x"]),
        (r"Cost $c=\$4$ each. Pay \$2 when $n>1$.", [r"c=\$4", "n>1"]),
        ("Use `df$a + df$b` for $a+b$.", ["a+b"]),
        ("```r\ndf$a\n\ndf$b\n```\nso $c$", ["c"]),
        ("Run <code>echo $A $B</code> for $x$.", ["x"]),
        ("A ``nice'' $x$ and a ``bad'' $y$.", ["x", "y"]),
        (r"$f=1 \text{ if $x>0$}$", [r"f=1 \text{ if $x>0$}"]),
        ("$a$$b$", ["a", "b"]),
        ("$a$$$b$$", ["a", "b"]),
        (r"$$a$$ \(b\) \[c\]", ["a", "b", "c"]),
        (r"$$\begin{align}a\\[2pt]b\end{align}$$", [r"\begin{align}a\\[2pt]b\end{align}"]),
        ("$a +\nb$", ["a +\nb"]),
        ("An odd $ sign.\n\nThen $x$ is real.", ["x"]),
    ],
)
def test_formulas_are_found(document, formulas):
    assert split_document(document)[1] == formulas


@pytest.mark.parametrize(
    "text",
    [
        "a $5 bill and a 10$ bill",
        "between $5 and 10$ each",
        "It was $1,200 or 1.5k$ then.",
        "It costs $5. We pay in US$ here.",
        "a 10$ bill and a $5 bill",
    ],
)
def test_prices_are_prose_on_whichever_side_the_sign_stands(text):
    assert split_document(text) == (text, [])


@pytest.mark.parametrize("formula", ["5 mod 7", "2 sin 3", "3 xy + 2", "2 ab", "1/(1 or 4)/1"])
def test_a_formula_may_start_and_end_like_a_price(formula):
    assert split_document(f"So ${formula}$ it is.")[1] == [formula]


def test_a_price_does_not_open_a_formula_at_the_next_one():
    assert split_document("It is $5 for each one if x=2 and $y>1$ holds.")[1] == ["y>1"]


@pytest.mark.parametrize("opener", ["$", "$$", r"\(", r"\[", r"\begin{align}"])
@pytest.mark.parametrize("blank", ["\n\n", "\r\n \r\n"])
@pytest.mark.parametrize(
    "rest",
    [
        "and$y$and$z$.",
        "$$y=2$$\n\n$$z=3$$",
        "Then $$y=2$$ and $$z=3$$ hold.",
        "Let $a=1$, so $$y=2$$\n\nand $$z=3$$",
        "Then\n\n$$\ny=2\n\n+1\n$$\n\nand $z$",
        r"By \eqref{a}, $$y=2$$ and \(z\) and \[w\\[2pt]v\] \begin{align}u\end{align}",
        "定理$y$和$$z$$",
    ],
)
def test_the_damage_of_a_forgotten_delimiter_ends_with_its_paragraph(opener, blank, rest):
    first = f"So {opener}x=1{blank}"
    prose, formulas = split_document(rest)
    assert len(formulas) >= 2
    assert split_document(first + rest) == (first + prose, formulas)


def test_two_forgotten_delimiters_do_not_pair_up():
    assert split_document("So $$x=1\n\nand then $$y=2\n\nbut $$z$$")[1] == ["z"]


@pytest.mark.parametrize("ends", [("$", "$"), ("$$", "$$"), (r"\[", r"\]")])
@pytest.mark.parametrize("between", [" and ", ", ", "\n\nThen\n\n", r" gives \(u\), which is why "])
@pytest.mark.parametrize(
    "formula",
    ["a=b\n\n=c", "\n\na=b\n\n", "a=\n\n" r"\text{all of the $x$}\\[2pt]b", "k^2\n\nxy"],
)
def test_a_closed_formula_may_hold_a_blank_line(ends, between, formula):
    found = split_document(between.join([formula.join(ends)] * 2))[1]
    assert [f for f in found if f != "u"] == [formula.strip()] * 2


@pytest.mark.parametrize("name", ["align", "align*", "equation", "gather"])
def test_a_bare_environment_is_one_formula(name):
    formula = rf"\begin{{{name}}}a=b\end{{{name}}}"
    assert split_document(f"So{formula}holds") == ("So holds", [formula])


@pytest.mark.parametrize("text", ["One $ sign", "Two $$ signs", r"Open \[ x", r"\begin{align} x"])
def test_an_unclosed_delimiter_keeps_the_prose(text):
    assert split_document(text) == (text, [])


def test_a_string_without_r_is_repaired_with_a_warning():
    with pytest.warns(UserWarning, match=r"\\f \(U\+000C\)"):
        assert split_document("Take $\frac{p}{q}$.")[1] == [r"\frac{p}{q}"]


def test_only_strings_are_documents():
    with pytest.raises(ValueError, match="string, not bytes"):
        split_document(b"$x$")


PIECES = [*"$`{}\\ \n5x", "$$", r"\(", r"\)", r"\[", r"\]", r"\text{", r"\begin{align}", "word"]


@settings(derandomize=True, deadline=None, database=None, max_examples=500)
@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_splitting_loses_nothing_but_delimiters(text):
    prose, formulas = split_document(text)
    assert all(formula and formula in text for formula in formulas)
    assert "".join([prose, *formulas]).count("5") == text.count("5")
