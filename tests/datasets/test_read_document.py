from itertools import pairwise
from string import ascii_uppercase

import pandas as pd
import pytest
from latex2mathml.converter import convert

from marginbook.datasets import read_document, read_documents
from marginbook.datasets.readers import document_files
from marginbook.mathtext import parse, split_document


def meaning(text):
    prose, formulas = split_document(text)
    return prose.replace(r"\$", "$").split(), [str(parse(formula)) for formula in formulas]


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


ARTICLE = r"""\documentclass[11pt]{amsart} % a draft
\usepackage[utf8]{inputenc}
\def\be{\begin{equation}} \def\ee{\end{equation}}
\newcommand{\R}{\mathbb{R}} \DeclareMathOperator*{\rk}{rank}
\newtheorem{thm}{Theorem}[section] \hypersetup{colorlinks}
\title[Short]{On G\"odel} \author{A. Writer}
\begin{document} \maketitle
\begin{abstract} We count. \end{abstract}
\section{Ranks}\label{sec:ranks}
\begin{thm}[Folklore] For \emph{most} $x\in\R$, 5\% say~\cite[p.~2]{key} % but not all
\be \rk A \le n \label{eq:rank} \ee
\end{thm}
\begin{thebibliography}{9} \bibitem{key} A book on $y$. \end{thebibliography}
\end{document} Notes to self.
"""
BODY = r"""On Gödel We count. Ranks [Folklore] For most $x\in\mathbb{R}$, 5% say
\begin{equation}\operatorname{rank} A\le n\end{equation}"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_an_article_gives_its_title_and_body(write, encoding, newline):
    path = write("a.TeX", ARTICLE.replace("\n", newline).encode(encoding))
    assert meaning(read_document(path)) == meaning(BODY)


TEX = [
    (r"\newcommand\ip[2][x]{\langle#1,#2\rangle} $\ip y+\ip[a]{b}$", "$⟨x,y⟩+⟨a,b⟩$"),
    (r"\def\f#1#2{#2^#1} $\f ab$", "$b^a$"),
    (r"\def\a{\alpha} \def\twice#1{#1x} $\twice\a$", r"$\alpha x$"),
    (r"\let\root\sqrt \renewcommand{\sqrt}[1]{2\root{#1}} $\sqrt y$", r"$2\sqrt{y}$"),
    (r"\let\le=\geq $a\le b$", r"$a\geq b$"),
    (r"\def\x{a} \providecommand\x{b} $\x$", "$a$"),
    (r"\DeclarePairedDelimiter\fl{\lfloor}{\rfloor} $\fl*{x}+\fl[\big]{y}$", "$⌊x⌋+⌊y⌋$"),
    (r"\newenvironment{eq}{\[}{\]} \begin{eq}a=b\end{eq}", "$a=b$"),
    (r"\newcommand\N{\ensuremath{\mathbb N}\xspace} In \N or $\N^2$", r"In $\N$ or $\N^2$"),
    (r"\def\section{\@startsection{section}{1}} \section*{One}two", "One two"),
    (r"a \iffalse b \ifx\p\q c \else d \fi $x\iff y$ \else e \fi f", "a e f"),
    (r"\newif\ifdraft \ifdraft a \else b \fi \drafttrue \ifdraft c \else d \fi", "b c"),
    ("a \\begin{comment}\n b } $ \\end{comment} c", "a c"),
    ("pri% split\n  me one\\\\% two\nthree", "prime one three"),
    (r"\verb|$a%$| \begin{verbatim} $b$ % \end{verbatim}", "`$a%$` ``` $b$ % ```"),
    (r"Erd\H os, \v{C}ech, na\"\i ve, Gau\ss, Poincar{\'e}", "Erdős, Čech, naïve, Gauß, Poincaré"),
    (r"``a $x$ b'' and `c $y$ d'", "“a $x$ b” and ‘c $y$ d'"),
    (r"\$5 and $a$$b$ or $$c$$", "$5 and \\(a\\) \\(b\\) or \\(c\\)"),
    (r"$a \text{ if $b$}$ then", r"$a \text{ if $b$}$ then"),
    ("$a+b\n\nNext $c$", "$a+b$ Next $c$"),
    (r"\href{http://a.b/c%20d}{see} \citep[a][b]{k} \eqref{e} \vskip 2mm it", "see it"),
    (r"\begin{figure}[ht]\includegraphics[width=2cm]{f}\caption{A plot}\end{figure}", "A plot"),
    (r"\begin{tabular}{ll} a&b\\[2pt] c\end{tabular}\textbf{T}he\footnote{end}", "a b c The end"),
    (r"\begin{tikzpicture}\draw node {$x$};\end{tikzpicture} a", "a"),
    (r"\begin{abstract}Early\end{abstract}\begin{document}late\end{document}", "Early late"),
]
MATH = "<math><mi>a</mi><mo>&lt;</mo><mi>b</mi></math>"
NOTED = """<math><semantics><mi>z</mi>
<annotation encoding="application/x-tex">a&lt;b</annotation></semantics></math>"""
FORMULAS = [
    "$a&lt;b$",
    "$a<b$",
    r"\(a<b\)",
    MATH,
    NOTED,
    '<math alttext="a&lt;%\nb"><mi>z</mi></math>',
    MATH.replace("<math>", '<math alttext="a less than b">'),
    "<m:math><m:mi>a</m:mi><m:mspace/><m:mo>&lt;</m:mo><m:mi>b</m:mi></m:math>",
    '<span class="MathJax_Preview">a&lt;b</span><span class="MathJax"><nobr>a&lt;b</nobr>'
    f'{MATH}</span><script type="math/tex; mode=display">a<b</script>',
    '<script type="math/tex">% <![CDATA[\na<b %]]></script>',
    f'<script type="math/mml">{MATH}</script>',
    f'<mjx-container class="MathJax"><mjx-math>z</mjx-math>{MATH}</mjx-container>',
    f'<span class="katex"><span>{NOTED}</span><span class="katex-html">a&lt;b</span></span>',
    f'<span class="mwe-math-element"><span>{NOTED}</span><img class="tex" alt="a<b"></span>',
    r'<span class="math inline">\(a&lt;b\)</span>',
    '<span class="math display">a&lt;b</span>',
    '<span class="math-container">$$a&lt;b$$</span>',
    '<img class="latex" src="f.png" alt="a<b">',
]
PAGES = [
    *((f"<p>If {formula} then <b>so</b>.", "If $a<b$ then so.") for formula in FORMULAS),
    ("<p>$a<b and c>d$, $<a>$ <a href=x>in</a> <b>it</b>", "$a<b and c>d$, $<a>$ in it"),
    ("<title>Site</title><style>p{}</style><nav>Home</nav><p>a<p>b<script>$c$</script>", "a b"),
    ("<div>Menu</div><main>a<!-- b --></main>", "a"),
    ('<head><script src="a.js"/></head><body>a<br/>b</body>', "a b"),
    ("x<sup>2</sup> on the 1<sup>st</sup>", "$x^2$ on the 1st"),
    ("<code>$a$</code><pre>$b$ &amp;lt;</pre>", "`$a$` ``` $b$ &lt; ```"),
    (f"Pay $5 {MATH}, $6.", r"Pay \$5 $a<b$, \$6."),
    ("<div>" * 3000 + "deep", "deep"),
]
MARKDOWN = [
    ("---\ntitle: 'Primes'\ntags: [a]\n---\n# One **two**", "Primes One two"),
    ("[a](http://b.c/d_(e)) ![f](g.png)\n\n[h]: http://i.j", "a f"),
    ("```math\na<b\n```\nand $`c`$", "$a<b$ and $c$"),
    ("~~~sh\n$a$ <b>\n~~~\n`<i>$b$</i>`", "``` $a$ <b> ``` `<i>$b$</i>`"),
    (r"$[a](b)**c$ and \[k[x](y)\]<!-- no -->", r"$[a](b)**c$ and $k[x](y)$"),
    ("> so\n> $$\n> a=b\n> $$", "so $a=b$"),
]


@pytest.mark.parametrize(
    ("name", "content", "source"),
    [
        *(("a.tex", *case) for case in TEX),
        *(("a.html", *case) for case in PAGES),
        *(("a.md", *case) for case in MARKDOWN),
        ("a.txt", "5% of <b> $x$", "5% of <b> $x$"),
    ],
    ids=lambda value: value[:40],
)
def test_a_document_means_what_its_plain_source_does(write, name, content, source):
    assert meaning(read_document(write(name, content))) == meaning(source)


@pytest.mark.parametrize(
    "latex",
    [
        r"\sum_{n=1}^\infty \frac{1}{n^2} = \frac{\pi^2}{6}",
        r"\lim_{x\to0} \sin x + \sqrt[3]{x} - \sqrt{f'(x)}",
        r"\{x \in \mathbb{R} \mid |x| \le 1\}",
        r"\binom{n}{k} \bar{z} \vec{v}",
        r"\begin{pmatrix}a&b\\c&d\end{pmatrix}",
        r"f=\begin{cases}1&\text{if } x>0\\0&\text{otherwise}\end{cases}",
    ],
)
def test_bare_mathml_gives_the_tree_of_its_source(write, latex):
    assert meaning(read_document(write("a.xhtml", convert(latex)))) == meaning(f"${latex}$")


def test_mfenced_has_its_brackets_and_commas(write):
    page = "<math><mi>f</mi><mfenced><mi>x</mi><mi>y</mi></mfenced></math>"
    assert meaning(read_document(write("a.htm", page))) == meaning("$f(x,y)$")


def test_inputs_are_read_once_and_only_from_the_articles_folder(write):
    secret = write("secret.tex", "secret")
    write("paper/defs.tex", r"\def\x{y}")
    write("paper/parts/one.tex", r"one $\x$ \input{main}")
    path = write("paper/main.tex", r"\input defs \include{parts/one} \input{../secret}\input{link}")
    (path.parent / "link.tex").symlink_to(secret)
    with pytest.warns(UserWarning, match="is not in its folder") as caught:
        assert meaning(read_document(path)) == meaning("one $y$")
    assert len(caught) == 2


DOUBLING = "".join(rf"\def\{a}{{long enough \{b}\{b}}}" for a, b in pairwise(ascii_uppercase))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.tex", r"\def\a{long enough \a} \a", "expands to itself"),
        ("a.tex", DOUBLING + r"\A", "far too much"),
        ("a.tex", r"\cite{key and on", r"no } closes \\cite at 'key and on'"),
        ("a.tex", r"\iffalse a", r"no \\fi"),
        ("a.tex", r"\begin{thebibliography}", "no .end{thebibliography} closes"),
        ("a.tex", b"%PDF-1.5", "not a text file"),
        ("a.txt", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "encoding="),
        ("a.html", "<math>" + "<mrow>" * 200, "nested"),
        ("a.docx", "text", "must end in .tex"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_is_refused_by_name(write, name, content, message):
    with pytest.raises(ValueError, match=f"^{name}: .*{message}"):
        read_document(write(name, content))


def test_a_path_must_be_of_the_right_kind(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent.tex"):
        read_document(tmp_path / "absent.tex")
    with pytest.raises(ValueError, match="use read_documents"):
        read_document(tmp_path)
    with pytest.raises(ValueError, match="holds no file"):
        read_documents(tmp_path)


def test_the_size_limit_counts_inputs(write, monkeypatch):
    monkeypatch.setattr(document_files, "MAX_BYTES", 20)
    assert read_document(write("b.tex", "b" * 20)) == "b" * 20
    with pytest.raises(ValueError, match="a.tex: in b: .* limit of 20 bytes"):
        read_document(write("a.tex", r"\input{b}"))


def test_a_code_page_is_warned_of_or_named(write):
    with pytest.warns(UserWarning, match="a.md was read as Windows-1252"):
        assert read_document(write("a.md", "Poincaré’s map".encode("cp1252"))) == "Poincaré’s map"
    assert read_document(write("a.md", "Erdős".encode("cp1250")), encoding="cp1250") == "Erdős"


def test_a_folder_gives_one_row_for_each_document(write, tmp_path):
    for name in ["top.txt", "b/deep/x.MD", "a/intro.tex", ".git/y.txt", "a/.z.tex", "a/f.png"]:
        write(name, "words")
    write("a/main.tex", r"More \input{intro}")
    expected = {
        "file": ["a/main.tex", "b/deep/x.MD", "top.txt"],
        "folder": ["a", "b", None],
        "text": ["More words", "words", "words"],
    }
    pd.testing.assert_frame_equal(read_documents(tmp_path), pd.DataFrame(expected))
    write("b/bad.html", b"%PDF")
    with pytest.raises(ValueError, match="^b/bad.html: "):
        read_documents(tmp_path)


def test_a_link_out_of_the_folder_is_refused(write):
    folder = write("posts/a.txt", "a").parent
    (folder / "b.txt").symlink_to(write("b.txt", "b"))
    with pytest.raises(ValueError, match="b.txt: this link leads out"):
        read_documents(folder)
