"""The vocabulary of formulas: what each symbol means, and how tightly each operator binds.

A table is written as ``name:spelling,spelling``. LaTeX commands that are not listed here get their
character from latex2mathml, so ``\\le`` and ``\\leq`` are both found under ``≤``.
"""


def _table(entries: str) -> dict[str, str]:
    """Map each spelling to its name, given entries of the form ``name:spelling,spelling``."""
    pairs = (entry.split(":", 1) for entry in entries.split())
    return {spelling: name for name, spellings in pairs for spelling in spellings.split(",")}


def word_set(words: str) -> frozenset[str]:
    """Split a string into a set of words."""
    return frozenset(words.split())


# Levels of precedence, loosest first. Juxtaposition binds tighter than any of them.
LINE, PHRASE, IFF, IMPLIES, COMMA, OR, AND, COLON, MODULO, RELATION = range(1, 11)
UNION, INTERSECT, SUM, PRODUCT, COMPOSE = range(11, 16)

_INFIX = {
    LINE: {";": "lines", "\\\\": "lines"},
    IFF: _table(r"iff:⇔,⟺,↔,⟷,<=>,<->,\iff"),
    IMPLIES: _table(r"implies:⇒,⟹,=>,\implies impliedby:⇐,⟸ therefore:∴ because:∵ proves:⊢"),
    COMMA: {",": "list"},
    OR: {"or": "or"},
    AND: _table(r"and:and,\&,\And"),
    COLON: _table(r"colon::,∶,\colon"),
    MODULO: _table(r"modulo:\pmod,\pod,\mod,mod"),
    RELATION: _table(
        r"""eq:=,== neq:≠,=/= lt:< gt:> leq:≤,⩽,≦,<= geq:≥,⩾,≧,>= approx:≈,≒,≓ equivalent:≡
        define::=,=:,≔,≜,≝,≐,\coloneqq similar:∼,\sim simeq:≃ cong:≅ propto:∝ ll:≪ gg:≫
        in:∈,∊ notin:∉ ni:∋ subset:⊂,⊆,⫅ prsubset:⊊,⫋ notsubset:⊄,⊈ supset:⊃,⊇ prsupset:⊋
        tendsto:→,⟶,->,--> mapsto:↦,⟼ from:←,⟵ injects:↪ surjects:↠ weakly:⇀
        increases:↑,↗ decreases:↓,↘ factorof:\mid notfactorof:∤ parallel:\parallel
        perp:⊥,⟂ normal:⊲,◁,⊴,◃,\lhd,\unlhd,\triangleleft prec:≺ preceq:⪯,≼ succ:≻ succeq:⪰,≽
        models:⊨,⊧ lesssim:≲ gtrsim:≳ asymp:≍ notequivalent:≢ notcong:≇ notsimilar:≁
        nottendsto:↛ notleq:≰ notgeq:≱"""
    ),
    UNION: _table(r"union:∪ disjointunion:⊔,⊎,⨿ setdiff:∖,⧵,\backslash,\setminus vee:∨"),
    INTERSECT: _table("intersect:∩ wedge:∧"),
    SUM: _table("plus:+ minus:-,−,–,— plusminus:± minusplus:∓ directsum:⊕"),
    PRODUCT: _table(
        r"""times:⋅,·,∙,•,.,\cdotp,\centerdot cross:×,⨯ divide:/,÷,∕,⁄ star:*,∗,⋆ tensor:⊗
        rem:\bmod semidirect:⋊,⋉ odot:⊙ wreath:≀ restrict:↾,\restriction"""
    ),
    COMPOSE: _table("compose:∘,◦"),
}
INFIX = {spelling: name for table in _INFIX.values() for spelling, name in table.items()}
#: The level of each named operator. One that is known only by its character is a relation.
LEVEL = {name: level for level, table in _INFIX.items() for name in table.values()}
ASSOCIATIVE = word_set(
    "plus times cross union intersect disjointunion directsum tensor compose star wedge vee and or"
)
SIGNS = word_set("plus minus plusminus minusplus")

PREFIX = _table(r"forall:∀ exists:∃ notexists:∄ not:¬")
POSTFIX = _table(r"factorial:! degrees:°,º percent:\%,%")
PRIMES = _table("′:',′,’,´ ′′:″ ′′′:‴")
BIG = _table(
    r"""sum:∑ product:∏ coproduct:∐ int:∫,\intop,\smallint iint:∬ iiint:∭ oint:∮ union:⋃
    intersect:⋂ directsum:⨁ tensor:⨂ disjointunion:⨆,⨄ wedge:⋀ vee:⋁ limit:lim,Lim
    limsup:limsup,varlimsup liminf:liminf,varliminf colimit:varinjlim,injlim,colim
    inverselimit:varprojlim,projlim sup:sup inf:inf max:max min:min argmax:argmax argmin:argmin"""
)
INTEGRALS = word_set("int iint iiint oint")
#: Operators that take just the next factor.
TIGHT = _table(r"partial:∂ nabla:∇ card:\#,#,♯ angle:∠,∡ triangle:△,\triangle root:√")
CONSTANTS = _table(
    r"""infinity:∞ emptyset:∅,⌀,Ø,\varnothing ldots:…,⋯,\dotsm vdots:⋮ ddots:⋱ top:⊤,⊺ dagger:†
    box:□,◻,■,∎,⬛,\square,\Box,\blacksquare unknown:?,\_ dollar:\$"""
)
OPENERS = _table(r"(:(,\lparen [:[,\lbrack {:\{,\lbrace ⟨:⟨,〈 ⌊:⌊ ⌈:⌈ |:\lvert ‖:\lVert")
CLOSERS = _table(r"):),\rparen ]:],\rbrack }:\},\rbrace ⟩:⟩,〉 ⌋:⌋ ⌉:⌉ |:\rvert ‖:\rVert")
BARS = _table(r"|:|,∣,\vert ‖:‖,∥,\|,\Vert")

#: Other spellings of a letter.
LETTERS = _table(
    r"""ε:ϵ,\varepsilon,\epsilon φ:ϕ,\varphi,\phi θ:ϑ ρ:ϱ μ:µ Δ:∆ i:\imath j:\jmath 𝕜:\Bbbk
    ℝ:\R,\RR,\IR,\Reals ℕ:\N,\NN ℤ:\Z,\ZZ ℚ:\Q,\QQ ℂ:\C,\CC 𝔽:\F"""
)
FONTS = _table(
    """mathbb:mathbb,Bbb,mathds,mathbbm mathcal:mathcal,mathscr,cal,scr mathfrak:mathfrak,frak
    mathbf:mathbf,boldsymbol,bm,bf,pmb,bold
    mathrm:mathrm,rm,operatorname,mathsf,sf,mathtt,tt,mathit,it,mathop"""
)
ACCENTS = _table(
    r"""bar:\bar,\overline hat:\hat,\widehat tilde:\tilde,\widetilde vec:\vec,\overrightarrow
    dot:\dot ddot:\ddot dddot:\dddot check:\check ring:\mathring underline:\underline
    acute:\acute breve:\breve brace:\underbrace,\overbrace abs:\abs norm:\norm"""
)
#: Commands that only change spacing, size or style.
IGNORED = frozenset(
    "\\" + name
    for name in word_set(""", ; : ! > / ( ) [ ] space thinspace enspace medspace thickspace
    displaystyle textstyle scriptstyle scriptscriptstyle limits nolimits tiny small scriptsize
    footnotesize normalsize large Large LARGE huge Huge hline hdashline hfill hfil nonumber notag
    strut mathstrut boxed cancel smash mathrel mathbin mathord mathopen mathclose mathpunct
    negthinspace ensuremath allowbreak left right middle big Big bigg Bigg""")
) | {"~", "\\"}
TABLES = _table(
    """matrix:matrix,smallmatrix,array,tabular,subarray pmatrix:pmatrix,bmatrix,Bmatrix,psmallmatrix
    vmatrix:vmatrix,Vmatrix cases:cases,dcases,rcases"""
)

ELEMENTARY = word_set(
    """sin cos tan sec csc cot sinh cosh tanh sech csch coth arcsin arccos arctan arccot arcsec
    arccsc arcsinh arccosh arctanh exp ln log"""
)
RENAMED = _table("determinant:det real:Re,ℜ imaginary:Im,ℑ tan:tg Hom:hom")
#: Names of functions that people also type without a backslash.
FUNCTIONS = ELEMENTARY | word_set(
    """det gcd lcm arg dim deg ker Ker coker im Im Re rank tr Tr trace span Span sgn sign diag ord
    char card supp diam dist curl grad vol Var var Cov cov Pr Hom End Aut Inn Gal Ext Tor Spec
    Proj Pic Sym Res Ann Log Arg Int id Id erf GL SL SO SU PSL PGL Sp"""
)
#: Letters that are a name before an argument, as in GF(2), and elsewhere may be a product.
APPLIED_NAMES = word_set(
    """GF PG AG AGL PSU PGU PSO PSp GSp GCD LCM HCF RREF Li Si Ci Ei Cl Gr Ad Ln Alt Ord Orb Exp Inv
    Syl"""
)
#: Words that join statements, and are never the name of a function.
CONNECTIVES = word_set(
    "if iff for all where when with then else otherwise is as in on such that of so let not divides"
)
#: Letters that more often name a function than a number: f(x+1) is a call, n(n+1) a product.
FUNCTION_LETTERS = frozenset("fghuvoBCDEFGHJLMNOPQSTUVWΓΦΨΛΘΩγδζηθμνπρστφχψω℘ℓ𝔼ℙ𝒪")
#: Letters for which a superscript in parentheses is the order of a derivative, as in f⁽ⁿ⁾.
DIFFERENTIATED = frozenset("fghuvyFφψζΓ")
#: Letters for which square brackets adjoin elements, as in k[x].
RING_LETTERS = frozenset("kKRFAZQℤℚℝℂ𝔽𝕂𝕜")
