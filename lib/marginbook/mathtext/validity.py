"""Check Content MathML against the structure and arity that chapter 4 of MathML 3 prescribes.

This imports nothing of ours, so it shares no table and no code with the writer that it checks.
"""

import re
import xml.etree.ElementTree as ET

_NAMESPACE = "{http://www.w3.org/1998/Math/MathML}"
_NUMBERS = {
    "integer": "[-+]?[0-9]+",
    "real": r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)",
    "rational": "[-+]?[0-9]+<sep>0*[1-9][0-9]*",
}
_CLOSURES = ("open", "closed", "open-closed", "closed-open")

# An element's children are matched as a string, with one letter for each: x for any expression.
_LETTERS = {"bvar": "b", "lowlimit": "l", "uplimit": "u", "condition": "c", "degree": "g"}
_LETTERS |= {"domainofapplication": "d", "logbase": "s", "momentabout": "m"}
_LETTERS |= {"piece": "p", "otherwise": "o", "matrixrow": "r"}
_DOMAIN = "(b+d?c|b*(d|lu?)?)"  # a condition is on bound variables, and an uplimit has a lowlimit


def _each(table: dict[str, str]) -> dict[str, re.Pattern[str]]:
    """Compile each pattern, and file it under every tag that its key lists."""
    return {tag: re.compile(form) for tags, form in table.items() for tag in tags.split()}


#: What may follow each operator in an ``apply``. A constant cannot be applied.
_OPERANDS = _each(
    {
        """factorial abs conjugate arg real imaginary floor ceiling exp ln not card determinant
        transpose inverse ident domain codomain image sin cos tan sec csc cot sinh cosh tanh sech
        csch coth arcsin arccos arctan arcsec arccsc arccot arcsinh arccosh arctanh arcsech arccsch
        arccoth""": "x",
        """quotient divide power rem implies equivalent neq approx factorof tendsto in notin
        notsubset notprsubset setdiff vectorproduct scalarproduct outerproduct""": "xx",
        """plus times gcd lcm max min and or xor compose union intersect cartesianproduct mean sdev
        variance median mode""": f"{_DOMAIN}x|x+",
        "eq gt lt geq leq subset prsubset": "xx+",
        "sum product int": f"{_DOMAIN}x",
        "divergence grad curl laplacian": "b*x",
        "forall exists": "b+d?c?x",
        "limit": "(b+[lc]?)?x",
        "minus": "xx?",
        "root": "g?x",
        "log": "s?x",
        "moment": "g?m?x+",
        "selector": "x{1,3}",
        "diff": "b?x",
        "partialdiff": "b+g?x|xx?",
        """exponentiale imaginaryi notanumber true false pi eulergamma infinity integers reals
        rationals naturalnumbers complexes primes emptyset""": "(?!)",
    }
)
_ANY_OPERANDS = re.compile(f"{_DOMAIN}x+")
_CHILDREN = _each(
    {
        "math lowlimit uplimit condition degree domainofapplication logbase momentabout": "x",
        "otherwise": "x",
        "piece interval": "xx",
        "piecewise": "p*o?",
        "set list vector": f"{_DOMAIN}x|x*",
        "matrix": "r+",
        "matrixrow cerror": "x+",
        "bvar": "xg?|gx",
        "lambda": f"{_DOMAIN}x",
        "apply": "x.*",
        "bind": "xb+[cd]?x",
        " ".join(_OPERANDS): "",
    }
)


def mathml_faults(mathml: str) -> list[str]:
    """List the ways in which a document is not valid Content MathML. A valid one has none.

    It checks that each element is known and has the children that it may have, that each operator
    has its number of operands and only its own qualifiers, in order, and what each token holds.
    Presentation markup, annotations and deprecated elements count as faults.

    Parameters
    ----------
    mathml : str
        A ``math`` element, as `content_mathml` gives it.

    Examples
    --------
    >>> from marginbook.mathtext import content_mathml
    >>> mathml_faults(content_mathml("a/b"))
    []
    >>> mathml_faults(content_mathml("a/b").replace("<ci>b</ci>", ""))
    ['divide cannot be applied to (ci)']
    """
    try:
        root = ET.fromstring(mathml)
    except (ET.ParseError, UnicodeError) as error:
        return [f"not well-formed XML: {error}"]
    elements = [*root.iter()]
    if root.tag != f"{_NAMESPACE}math" or any(_NAMESPACE not in e.tag for e in elements):
        return ["not a math element in MathML's namespace"]
    for element in elements:
        element.tag = element.tag.removeprefix(_NAMESPACE)
    return [*filter(None, map(_fault, elements))]


def _fault(element: ET.Element) -> str | None:
    """Describe the first rule that an element breaks, if it breaks any."""
    tag, tags = element.tag, [child.tag for child in element]
    texts = [(text or "").strip() for text in (element.text, *(child.tail for child in element))]
    text = texts[0] + "".join(map("<{}>{}".format, tags, texts[1:]))
    if tag in ("ci", "csymbol", "cs"):
        return f"{tag} cannot hold {text!r}" if tags or not text and tag != "cs" else None
    if tag == "cn":
        pattern = _NUMBERS.get(element.get("type", "real"), "(?!)")
        return None if re.fullmatch(pattern, text) else f"cn cannot hold {text!r}"
    if tag not in _CHILDREN:
        return f"{tag} is not an element of Content MathML" if tag != "sep" or text else None
    if any(texts):
        return f"{tag} cannot hold text"
    spelled = "".join(_LETTERS.get(child, "x") for child in tags)
    if not _CHILDREN[tag].fullmatch(spelled) or not _fits(tag, tags):
        return f"{tag} cannot hold ({', '.join(tags)})"
    if tag == "apply" and not _OPERANDS.get(tags[0], _ANY_OPERANDS).fullmatch(spelled[1:]):
        return f"{tags[0]} cannot be applied to ({', '.join(tags[1:])})"
    if "bvar" in tags and tags[0] not in ("diff", "partialdiff") and element.findall("bvar/degree"):
        return "only a derivative's bvar has a degree"
    if tag == "interval" and element.get("closure", "closed") not in _CLOSURES:
        return f"an interval cannot be {element.get('closure')}"
    return None


def _fits(tag: str, tags: list[str]) -> bool:
    """Check the rules that require or forbid a particular child: a ``bvar`` needs a ``ci``."""
    if tag == "bvar":
        return "ci" in tags
    return "math" not in tags and "sep" not in tags and (tag != "cerror" or tags[0] == "csymbol")
