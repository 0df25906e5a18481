"""A tag's explanation: its table, and the document with its words and subformulas shaded."""

import pickle
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from marginbook import MathTagger, datasets, mathtext
from marginbook.mathtext.spans import subexpression_spans

POSTS = [r"A prime with $a \equiv b$", r"An area with $\sin t$", r"A prime area"]
TAGS = [["numbers"], ["calculus"], ["numbers", "<i>$both$</i>"]]


@pytest.fixture(scope="module")
def tagger():
    return MathTagger().fit(POSTS * 4, TAGS * 4)


@pytest.mark.parametrize("kinds", [mathtext.RICH_KINDS, mathtext.ALL_KINDS])
@pytest.mark.parametrize("width", [16, 2**12])  # with and without hash collisions
def test_the_weights_add_up_to_each_tags_score(width, kinds):
    tagger = MathTagger(n_features=width, kinds=kinds).fit(POSTS, TAGS)
    post = r"A prime prime area, $a \equiv \sin a$ and $\sin a$"
    said = zip(
        tagger.classes_,
        *tagger.decision_function([post]),
        *tagger.predict_proba([post]),
        strict=True,
    )
    for tag, score, probability in said:
        found = tagger.explain(post, tag)
        assert found["weight"].sum() == pytest.approx(score + 1, abs=1e-6)
        assert (found.tag, found.probability) == (tag, probability)
        assert found.shades().any()


def test_the_shade_falls_on_the_words_and_the_subformula_that_count(tagger):
    post = r"İs zzz PRIME, if $ 7 + \sin t $?"
    shades = tagger.explain(post, "numbers").shades()
    shade = {
        part: shades[post.index(part) :][: len(part)] for part in ("zzz", "PRIME", "7 +", r"\sin t")
    }
    assert (shade["PRIME"] > 0).all() and not shade["zzz"].any() and not shade["7 +"].any()
    shades = tagger.explain(post, "calculus").shades()
    assert "".join(np.array([*post])[shades > 0]) == r"\sin t"


def test_a_word_gets_its_own_weight_and_half_of_each_pairs(tagger):
    found = tagger.explain("prime area", "<i>$both$</i>")
    weight = found.set_index("evidence")["weight"]
    assert found.shades()[0] == pytest.approx(weight["prime"] + weight["prime area"] / 2)


def test_the_default_tag_is_the_likeliest_and_a_wrong_one_is_named(tagger):
    assert tagger.explain(POSTS[1]).tag == "calculus"
    with pytest.raises(ValueError, match=r"no tag 'calculs'. It has \['calculus'\]"):
        tagger.explain(POSTS[1], "calculs")
    with pytest.raises(ValueError, match="one string"):
        tagger.explain(POSTS)


@pytest.mark.filterwarnings("ignore:the formula has the control character")
@pytest.mark.parametrize(
    "post",
    [
        "",
        "A prime <script>alert(1)</script> &amp; </pre><img src=x onerror=\"alert('area')\">",
        r"$\href{javascript:alert(1)}{a \equiv b}$ and $a<b$, $\text{<b>prime</b>}$ $$ $$",
        "a prime\n\n\\begin{align}a &\\equiv b\\\\ &= \\sin t\\end{align} for $5",
        "an area $2\times \\sin t$",
        "$" + r"\sin t+" * 300 + "1$",
    ],
)
def test_the_users_text_stays_text(tagger, post):
    for tag in tagger.classes_:
        page = ElementTree.fromstring(tagger.explain(post, tag)._repr_html_())
        assert "".join(page.find("pre").itertext()) == post
        assert {element.tag for element in page.iter()} <= {
            "div",
            "p",
            "strong",
            "pre",
            "span",
            "br",
        }
        assert "mathjax_ignore" in page.get("class") and page.find("p/strong").text.startswith(tag)


def test_real_problems_are_shown_whole(tagger):
    for post in datasets.load("math-problems").frame["text"][::250]:
        page = ElementTree.fromstring(tagger.explain(post)._repr_html_())
        assert "".join(page.find("pre").itertext()) == post


def test_it_is_a_table_too(tagger):
    found = tagger.explain(POSTS[0] + "\ud800")
    assert type(found.head(3)) is pd.DataFrame and list(found) == ["view", "evidence", "weight"]
    assert repr(found).startswith("numbers: probability 0.") and "prime" in repr(found)
    assert pickle.loads(pickle.dumps(found))._repr_html_().encode() == found._repr_html_().encode()


def test_it_shows_with_a_column_more_or_less(tagger):
    found = tagger.explain(POSTS[0])
    found.insert(0, "note", "<mine>")
    assert "For: " in found._repr_html_() and "&lt;mine&gt;" in found._repr_html_()
    del found["weight"]
    assert "&lt;mine&gt;" in found._repr_html_() and "<mine>" in repr(found)


@pytest.mark.parametrize(
    ("latex", "part", "typed"),
    [
        (r"\frac{a+b}{2} \le \sqrt{a+b}", "a+b", ["a+b", "a+b"]),
        (r"\int_0^1 \left( x^{2} \right) dx", "x^2", ["x^{2}"]),
        (r"a \in \mathbb{R}, \text{a R}", r"\Bbb R", [r"\mathbb{R}"]),
        (r"a \in \mathbb{R}, \text{a R}", "a", ["a"]),
    ],
)
def test_a_subexpression_is_found_where_it_was_typed(latex, part, typed):
    spans = subexpression_spans(latex, mathtext.parse(latex))[mathtext.parse(part)]
    assert [latex[start:end] for start, end in spans] == typed
