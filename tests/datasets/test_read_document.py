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
    # A definition ends with its group, unless it is global.
    (r"{\let\old\cup \def\cup{\mathbin{\old}} $a\cup b$}" * 2, r"$a\mathbin{\cup}b$ " * 2),
    (r"\def\x{a} {\def\x{b} $\x$} $\x$ {\gdef\x{c}} $\x$", "$b$ $a$ $c$"),
    (r"\def\x{a} \begin{proof}\renewcommand\x{b}$\x$\end{proof} $\x$", "$b$ $a$"),
    (r"\AtBeginDocument{\def\x{a}} \begin{document}$\x$\end{document}", "$a$"),
    (r"\def\x{a} \bgroup\def\x{b}\egroup $\def\x{c}\x$ $\x$", "$c$ $a$"),
    # Macros that define macros, look ahead, or have marks between their arguments.
    (
        r"""\def\each#1{\ifx\each#1\else\make{#1}\expandafter\each\fi}
        \def\make#1{\expandafter\def\csname bb#1\endcsname{\mathbb{#1}}}
        \each NQR\each $\bbN\subset\bbR$""",
        r"$\mathbb{N}\subset\mathbb{R}$",
    ),
    (
        r"\def\all#1{\forall #1\@ifnextchar\bgroup{\all}{:}} $\all{x}{y}p$",
        r"$\forall x\forall y:p$",
    ),
    (r"\def\at(#1,#2){#2^#1} $\at(a,b)+1$", "$b^a+1$"),
    (r"\def\n{\@ifstar\@a\@b}\def\@a{a}\def\@b{b} $\n*+\n$", "$a+b$"),
    (r"\NewDocumentCommand\p{o m}{\IfNoValueTF{#1}{#2}{#2^#1}} $\p{a}+\p[2]{b}$", "$a+b^2$"),
    (r"\newcommand\p[1][]{\ifthenelse{\equal{#1}{}}{a}{a_#1}} $\p+\p[i]$", "$a+a_i$"),
    (r"\newenvironment{m}{\csname align*\endcsname}{\endalign} x", "x"),
    (r"\DeclareMathOperator*{\es}{ess\,sup} $\es f$", r"$\operatorname{esssup} f$"),
    (r"\def\x{\ifmmode a\else$b$\fi} \x{} $\x$", "$b$ $a$"),
    (r"\expandafter\def\expandafter\small\expandafter{\small\relax} \small a", "a"),
    # What is beyond us stays as it is, and the rest is read.
    (r"\def\x{\setbox0\hbox{a}} $\x+1$ on", r"$\x+1$ on"),
    (r"\def\x{\ifnum\value{n}<3 \stepcounter{n}a\x\fi} $\x+1$ on", r"$\x+1$ on"),
    (r"\let\o\cup \def\cup{\o} \let\o\cup $a\cup b$", r"$a\o b$"),
    (r"a \else b", "a b"),
    # Conditionals.
    (r"a \if 0 draft \fi b \if0 draft \else c \fi", "a b c"),
    (r"\def\blind{1} \if1\blind a \fi \if0\blind b \fi", "a"),
    (r"\def\v{2} \ifnum\v>1 a \else b \fi \ifnum\v=1 c \fi \ifdim\x<2pt d\fi", "a d"),
    (r"\def\a{} \ifx\a\undefined b \else c \fi \ifdefined\d e \fi", "c"),
    (r"\iffalse \ifthenelse{a}{b}{c} \fi d", "d"),
    (r"\unless\iftrue a \else b \fi", "b"),
    (r"\DeclarePairedDelimiterX\ip[2]{(}{)}{#1,#2} $\ip*{a}{b}+\ip[\big]cd$", "$(a,b)+(c,d)$"),
    # Settings are not prose.
    (r"a \path{b/c%d} e \def\path{P} $\path_n$ f $\path=1$", "a e $P_n$ f $P=1$"),
    (r"\setcounter {page} {3} \begin{enumerate}[(a)] \section<2>{A} \textbf<2>{b}", "A b"),
    (r"\includegraphics<2>[width=4cm]{orbit.pdf} \addcontentsline{toc}{section}{Thanks} a", "a"),
    (r"\begin{frame}[fragile]{A} \item<2-> b \only<3>{c} \item[d] \end{frame}", "A b c [d]"),
    (r"\tikzstyle{n}=[draw] \setbeamercolor{a}{b} \tolerance=200 \hrule height 2pt a", "a"),
    (r"\myplot[scale=2]{figs/a_1.pdf}{A plot} \begin{mytable}{l|cc} b\end{mytable}", "A plot b"),
    (r"\inputminted[linenos]{c}{a.c} \parbox{3cm}{a} \hyperref[sec:b]{b}", "a b"),
    # Formulas, code and prose keep their places.
    ("\\begin{mathpar} a=b \\and\n\n c \\end{mathpar}", r"\begin{gather*}a=b\\c\end{gather*}"),
    (r"\begin{tabbing} \=$a+b$ and then $c$\end{tabbing} \=o", "$a+b$ and then $c$ ō"),
    (r"\lstinline|$a| and $b$, \lstinline[x=y]{$c} $d$", "`$a` and $b$, `$c` $d$"),
    (r"\newcommand{\typed}[1]{\verb#1} \typed{|a$|} $b$", "`a$` $b$"),
    (r"\def\code#1{\lstinline!#1!} \code{a$} $b$", "`a$` $b$"),
    (r"\lstnewenvironment{py}{}{} \begin{py} $a \end{py} $b$", "``` $a ``` $b$"),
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
    '<img src="https://latex.example/png.latex?a<b" alt="a<b">',
    '<img src="https://latex.example/svg.latex?\\dpi{90}&space;a%3Cb" alt="equation">',
    '<img src="/latex.php?latex=a+%3C+b&amp;bg=fff">',
    '<img src="/math/render/7" alt="a\\lt b">',
    '<img src="img7.png" alt="$a<b$">',
    f'<span><img src="f.gif"><span style="display: none">{MATH}</span></span>',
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
    ("<div>" * 2000 + "deep", "deep"),
    (f"<font size=2>{MATH} on\n" * 700, "$a<b$ on " * 700),
    ("<title>T</title><main>a</main>", "a"),
    ("<body>a</body></html> b", "a b"),
    ('<img src="latex-logo.png" alt="LaTeX"> a', "a"),
    (
        r"""<h1>Site</h1><div><h1>Is $p$ prime?</h1></div><div role="main">
        <span class="d-none">$\begingroup$</span>Yes.<p hidden>a</p><p style="display:none">b</p>
        <aside role="dialog"><h1>Log in</h1></aside><p class="d-none d-md-block">So.</div>""",
        "Is $p$ prime? Yes. So.",
    ),
]
MARKDOWN = [
    ("---\ntitle: 'Primes'\ntags: [a]\n---\n# One **two**", "Primes One two"),
    ("[a](http://b.c/d_(e)) ![f](g.png)\n\n[h]: http://i.j", "a"),
    ("```math\na<b\n```\nand $`c`$", "$a<b$ and $c$"),
    ("~~~sh\n$a$ <b>\n~~~\n`<i>$b$</i>`", "``` $a$ <b> ``` `<i>$b$</i>`"),
    (r"$[a](b)**c$ and \[k[x](y)\]<!-- no -->", r"$[a](b)**c$ and $k[x](y)$"),
    ("> so\n> $$\n> a=b\n> $$", "so $a=b$"),
    (
        "Type <select> then go.\n\nOr <title>.\n\nOn $x$.",
        "Type <select> then go. Or <title>. On $x$.",
    ),
    ("2**3 is *so* _very_ ~~not~~ a_b_c", "2**3 is so very not a_b_c"),
    ('## Odd {data-toc-label="Odd"}\n[a](b){.c} {d}', "Odd a {d}"),
    ("A {: .b}\n\nc\n{: #d}\n\nE {#f}\n===", "A c E"),
    (
        r"So \begin{equation}a*b*c\end{equation} 5$x*y*z$",
        r"So \begin{equation}a*b*c\end{equation} 5$x*y*z$",
    ),
    ("So\n$$\na\n- b\n$$\n", "So $a-b$"),
    ("$5-$10 *now*, or $2 ab$ and $3*c*d $.", r"\$5-\$10 now, or $2ab$ and $3*c*d$."),
    ("| a | b |\n|---|---|\n| $|x|$ | $y$ |", "a b $|x|$ $y$"),
    (r"Pay $5 for it, or $a*b*c$, not \$x or \$y.", r"Pay \$5 for it, or $a*b*c$, not \$x or \$y."),
    ("!!! note\n    So $a$.[^1]\n\n[^1]: Or not.", "Note So $a$. Or not."),
    ("![formula](https://latex.example/gif.latex?x%5E2)", "$x^2$"),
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


def test_packages_and_imports_are_read(write):
    write("short.sty", r"\RequirePackage{more} Junk \def\Reals{\bb{R}} \def\open{")
    write("more.sty", r"\DeclareOption{b}{\let\bb\mathbb} \DeclareOption{c}{\let\bb\mathcal}")
    write("parts/rings.tex", r"Rings \input{ideals} \endinput Not this")
    write(
        "parts/ideals.tex", r"\documentclass{standalone} Nor this \begin{document}$I$\end{document}"
    )
    start = r"\documentclass{article} \usepackage[b]{amsmath, short} \begin{document}"
    path = write("a.tex", start + r"$\Reals$ \import{parts/}{rings.tex} end\end{document}")
    assert meaning(read_document(path)) == meaning(r"$\mathbb{R}$ Rings $I$ end")
    assert read_documents(path.parent)["file"].tolist() == ["a.tex"]


def test_a_subfile_has_the_macros_of_its_article_and_is_part_of_it(write, tmp_path):
    write("main.tex", r"\def\x{y} \begin{document}Main \subfile{a}\end{document}")
    path = write("a.tex", r"\documentclass[main]{subfiles} \begin{document}$\x$\end{document}")
    assert read_document(path) == r"\(y\)"
    assert read_documents(tmp_path)["file"].tolist() == ["main.tex"]


def test_a_folder_s_articles_share_its_files_and_read_no_others(write):
    write("secret.sty", r"\def\y{s}")
    write("papers/shared.tex", r"\def\x{a}")
    path = write("papers/algebra/a.tex", r"\input{../shared} \usepackage{../../secret} $\x+\y$")
    with pytest.warns(UserWarning, match="algebra/a.tex: '../../secret' is not in its folder"):
        found = read_documents(path.parents[1])
    assert found.to_numpy().tolist() == [["algebra/a.tex", "algebra", r"\(a+\y\)"]]


def test_documents_that_one_file_gathers_keep_their_labels(write, tmp_path):
    write("algebra/rings.tex", r"Rings $\R$ \input{algebra/proof}")
    write("algebra/proof.tex", "proved")
    write("geometry/lines.tex", r"\documentclass{article}\begin{document}Lines\end{document}")
    write("sections/intro.tex", "Intro")
    write("paper.tex", r"Paper \input{sections/intro}")
    body = r"\chapter{One}\input{algebra/rings} \include{geometry/lines}"
    write("all.tex", r"\def\R{r} \begin{document}" + body + r"\end{document}")
    found = read_documents(tmp_path).fillna("")
    assert [(file, folder, meaning(text)) for file, folder, text in found.to_numpy()] == [
        ("algebra/rings.tex", "algebra", meaning("Rings $r$ proved")),
        ("geometry/lines.tex", "geometry", meaning("Lines")),
        ("paper.tex", "", meaning("Paper Intro")),
    ]


def test_all_bad_files_are_named_and_can_be_skipped(write, tmp_path):
    write("a/bad.tex", r"\cite{open")
    write("a/a-part.tex", r"\begin{thebibliography}")
    write("a/main.tex", r"Good \iffalse\input{a-part}\fi \input{b-part}")
    write("a/b-part.tex", "part")
    write("b/bad.txt", b"%PDF-1.5")
    (tmp_path / "b/gone.md").symlink_to("nowhere.md")
    names = "a/a-part.tex: .*\na/bad.tex: .*\nb/bad.txt: .*\nb/gone.md: "
    with pytest.raises(ValueError, match=f'^{names}.*\n.*errors="skip"'):
        read_documents(tmp_path)
    with pytest.warns(UserWarning, match=names):
        assert read_documents(tmp_path, errors="skip")["text"].tolist() == ["Good  part"]
    with pytest.raises(ValueError, match="errors"):
        read_documents(tmp_path, errors="ignore")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("head", "word", "encoding"),
    [
        ('<meta charset="windows-1251">', "Алгебра", "cp1251"),
        ('<meta http-equiv="Content-Type" content="text/html; charset=koi8-r">', "поле", "koi8-r"),
        ('<?xml version="1.0" encoding="iso-8859-2"?>', "Erdős", "latin2"),
        ('<meta charset="iso-8859-1">', "l’idéal", "cp1252"),
        ('<title>é</title><meta charset="utf-8">', "Poincaré", "utf-8"),
        ("", "Poincaré", "utf-8"),
        ("", "Poincaré", "utf-16"),
    ],
)
def test_a_page_is_read_in_the_charset_that_it_declares(write, head, word, encoding):
    assert read_document(write("a.html", f"{head}<p>{word}".encode(encoding))) == word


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
        ("a.html", "<font size=2>a" * 3000, "nested over 2,048 deep"),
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
    write("b/bad.html", b"%PDF-1.5")
    with pytest.raises(ValueError, match="^b/bad.html: "):
        read_documents(tmp_path)


def test_a_link_out_of_the_folder_is_refused(write):
    folder = write("posts/a.txt", "a").parent
    (folder / "b.txt").symlink_to(write("b.txt", "b"))
    with pytest.raises(ValueError, match="b.txt: this link leads out"):
        read_documents(folder)
