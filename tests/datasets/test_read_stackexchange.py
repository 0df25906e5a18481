import gzip
import tracemalloc
from xml.sax.saxutils import quoteattr

import pandas as pd
import pytest

from marginbook.datasets import read_stackexchange
from marginbook.datasets.readers import stackexchange
from marginbook.mathtext import split_document


def row(**fields):
    return f"<row {' '.join(f'{name}={quoteattr(str(x))}' for name, x in fields.items())} />\n"


@pytest.fixture
def dump(tmp_path):
    def dump(*rows, encoding="utf-8-sig"):
        (tmp_path / "Posts.xml").write_text(f"<posts>\n{''.join(rows)}</posts>", encoding)
        return tmp_path / "Posts.xml"

    return dump


@pytest.mark.parametrize("tags", ["<nt.number-theory><c++>", "|nt.number-theory|c++|"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_answer_before_its_question_has_its_tags(dump, tags, encoding):
    path = dump(
        row(Id=2, PostTypeId=2, ParentId=5, Body="<p>Évident.</p>"),
        row(Id=3, PostTypeId=4, Body="A tag's wiki"),
        row(Id=5, PostTypeId=1, Title="Is $a<b>c$?", Body="<p>Why?</p>\n", Tags=tags),
        row(Id=6, PostTypeId=2, ParentId=4, Body="An orphan"),
        encoding=encoding,
    )
    assert pd.DataFrame(read_stackexchange(path)).to_dict("list") == {
        "id": [2, 5, 6],
        "kind": ["answer", "question", "answer"],
        "text": ["Évident.", "Is $a<b>c$?\n\nWhy?", "An orphan"],
        "tags": [("nt.number-theory", "c++")] * 2 + [()],
        "question": [5, 5, 4],
    }


@pytest.mark.parametrize(
    ("body", "text"),
    [
        ("<p>$0 &lt; x &lt;b&gt; 1$</p>", "$0 < x <b> 1$"),
        ("<p>$a<b$ and $c>d$, $1<p<q>0$</p>", "$a<b$ and $c>d$, $1<p<q>0$"),
        (r"$$a &amp; b \\ c &not d$$", r"$$a & b \\ c &not d$$"),
        ('<span class="math-container" id="1">$x$</span>, <em>so</em>', "$x$, so"),
        ('<a href="a?b>c" rel="nofollow">see</a><img src="x.png" alt="">', "see"),
        ("<ul><li>one</li><li>two<br/>three</li></ul>", "one\n\ntwo\nthree"),
        ("Use <code>df$a</code> for $a$", "Use `df$a` for $a$"),
        ("<pre><code>x$y</code></pre>", "```\nx$y\n```"),
        ("<blockquote>\n <p><strong>Possible Duplicate:</strong> Primes</p></blockquote>Hi", "Hi"),
    ],
)
def test_bodies_become_plain_text(dump, body, text):
    [post] = read_stackexchange(dump(row(Id=1, PostTypeId=1, Body=body)))
    assert post.text == text


@pytest.mark.parametrize(
    ("body", "formulas"),
    [
        ("About 10<sup>6</sup> of them", ["10^{6}"]),
        ("1.5<SUP>&minus;3</SUP>, <i>x</i><sub>i</sub><sup>2</sup>", ["1.5^{−3}", "x_{i}^{2}"]),
        ("x<sup>2</sup>y<sup>3</sup> or (a+b)<sup>n</sup>", ["x^{2}y^{3}", "(a+b)^{n}"]),
        ("2<sup>2<sup>n</sup></sup> and log<sub>2</sub>", ["2^{2^{n}}", r"\log_{2}"]),
        ("$10<sup>6</sup>$ and $y$", ["10^{6}", "y"]),
        ("$x$<sup>2</sup>, &pi;<sup>2</sup>, 1,000<sup>2</sup>", ["x^{2}", "π^{2}", "1,000^{2}"]),
        ("See it<sup>1</sup> (by Euler)<sup>2</sup>", []),
        ("<code>10<sup>6</sup></code>", []),
        ('So <span class="math-container">a &lt; b^2</span>.', ["a < b^2"]),
        (
            '<span class="math-container">x</span><span class="math-container">$y$</span>',
            ["x", "y"],
        ),
        ('<span class="math-container"></span>', []),
    ],
)
def test_scripts_and_bare_containers_are_formulas(dump, body, formulas):
    [post] = read_stackexchange(dump(row(Id=1, PostTypeId=1, Body=body)))
    assert [*split_document(post.text)[1]] == formulas


@pytest.mark.parametrize(
    ("body", "text"),
    [
        ("the 1<sup>st</sup> and n<sup>th</sup>", "the 1st and nth"),
        ("a theorem<sup>1</sup> of 1999.<sup>2</sup>", "a theorem 1 of 1999. 2"),
        ('in 1999<sup>[3]</sup> or 2000<sup><a href="#n">4</a></sup>', "in 1999 [3] or 2000 4"),
        ("<sub>Small print.</sub>", "Small print."),
    ],
)
def test_ordinals_and_footnotes_are_prose(dump, body, text):
    [post] = read_stackexchange(dump(row(Id=1, PostTypeId=1, Body=body)))
    assert post.text == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("chunk", [5, 7, 1 << 16])
def test_characters_that_xml_forbids(dump, monkeypatch, encoding, chunk):
    monkeypatch.setattr(stackexchange, "_CHUNK", chunk)
    body = "a&#x0B;b&#11;c&#x0;d&#xFFFF;&#xD83D;&#xDE00;&#55357;&#56832;&#xD800;&#xA;&#233;ċ&#38;"
    path = dump(f'<row Id="1" PostTypeId="1" Body="{body}" />', encoding=encoding)
    assert [post.text for post in read_stackexchange(path)] == ["a b c d 😀😀\ufffd\néċ&"]


def test_a_raw_control_character(dump):
    [post] = read_stackexchange(dump('<row Id="1" PostTypeId="1" Body="a\x0cb\uffffc" />'))
    assert post.text == "a b c"


def test_deleted_posts_are_left_out(dump):
    path = dump(
        row(Id=1, PostTypeId=1, DeletionDate="2020-01-02T03:04:05"),
        row(Id=2, PostTypeId=1, DeletionDate=""),
        row(Id=3, PostTypeId=2, ParentId=2, DeletionDate="2020-01-02T03:04:05"),
    )
    assert [post.id for post in read_stackexchange(path)] == [2]


def test_a_folder_and_a_packed_file(dump):
    path = dump(row(Id=1, PostTypeId=1, Body="x"))
    (packed := path.with_suffix(".xml.gz")).write_bytes(gzip.compress(path.read_bytes()))
    assert [*read_stackexchange(packed)] == [*read_stackexchange(path.parent)] != []


def test_only_the_index_stays_in_memory(dump, monkeypatch):
    monkeypatch.setattr(stackexchange, "_CHUNK", 4096)
    path = dump(*(row(Id=i, PostTypeId=1, Body="word " * 800, Tags="|a|") for i in range(100)))
    tracemalloc.start()
    characters = sum(len(post.text) for post in read_stackexchange(path))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert characters == 100 * 3999
    assert peak < characters / 4


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "cut short"),
        ("<posts>\n" + row(Id=1, PostTypeId=1), "cut short.*line 3"),
        (f"<comments>{row(Id=1, Text='x')}</comments>", "not a dump's Posts.xml"),
        (f"<posts>\n{row(Id=1, PostTypeId=2)}</posts>", "line 2 .* ParentId"),
        ('<!DOCTYPE posts [<!ENTITY a "b">]><posts/>', "declares an entity"),
    ],
)
def test_a_bad_dump_is_refused_before_any_post(tmp_path, content, message):
    (tmp_path / "Posts.xml").write_text(content)
    with pytest.raises(ValueError, match=message):
        read_stackexchange(tmp_path)
