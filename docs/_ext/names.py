"""In the manual and the notebooks' prose, link each public name to its place in the reference."""

from collections import defaultdict

from docutils import nodes
from sphinx.util.nodes import make_refnode


def _targets(env):
    """Each way of spelling a class or a function that can mean only one, with its entry."""
    meanings = defaultdict(dict)
    for name, entry in env.get_domain("py").objects.items():
        if entry.objtype in ("class", "function", "method", "exception") and not entry.aliased:
            parts = name.split(".")
            # By itself, a word such as load or folds may well be a variable.
            is_plain = entry.objtype == "method" or parts[-1].islower() and "_" not in parts[-1]
            for start in range(len(parts) - is_plain):
                meanings[".".join(parts[start:])][name] = entry
    return {short: found.popitem()[1] for short, found in meanings.items() if len(found) == 1}


def link_names(app, doctree, docname):
    targets = _targets(app.env)
    for literal in list(doctree.findall(nodes.literal)):
        entry = targets.get(literal.astext().partition("(")[0])
        if entry and not isinstance(literal.parent, nodes.reference | nodes.title):
            place = entry.docname, entry.node_id
            literal.replace_self(make_refnode(app.builder, docname, *place, literal.deepcopy()))


def setup(app):
    app.connect("doctree-resolved", link_names)
