import gzip
import tracemalloc
from xml.sax.saxutils import quoteattr

import pandas as pd
import pytest

from marginbook.datasets import read_stackexchange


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


def test_a_folder_and_a_packed_file(dump):
    path = dump(row(Id=1, PostTypeId=1, Body="x"))
    (packed := path.with_suffix(".xml.gz")).write_bytes(gzip.compress(path.read_bytes()))
    assert [*read_stackexchange(packed)] == [*read_stackexchange(path.parent)] != []


def test_only_the_index_stays_in_memory(dump):
    path = dump(*(row(Id=i, PostTypeId=1, Body="word " * 2000, Tags="|a|") for i in range(400)))
    tracemalloc.start()
    characters = sum(len(post.text) for post in read_stackexchange(path))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert characters == 400 * 9999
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
