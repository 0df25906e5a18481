"""The HTML of a recorded widget, which _static/sliders.js brings to life."""

import itertools
import json
from html import escape

from markdown_it import MarkdownIt

from . import pictures


def alts(bundles, cell):
    """The alt text of each picture in a frame: the cell's, or else the words in the picture."""
    drawn = [bundle for bundle in bundles if pictures.PNG in bundle]
    return [pictures.declared_alt(cell, n) or b.get("text/plain") for n, b in enumerate(drawn)]


def _output(bundle, texts, site):
    if pictures.PNG in bundle:
        return pictures.unsaved(bundle[pictures.PNG], next(texts), site)
    if "text/html" in bundle:
        return bundle["text/html"]
    if "text/markdown" in bundle:
        return MarkdownIt().render(bundle["text/markdown"])
    return f"<pre>{escape(bundle['text/plain'].rstrip())}</pre>"


def _frame(bundles, setting, cell, site):
    texts = (f"{alt} Drawn with {setting}." for alt in alts(bundles, cell))
    outputs = "".join(_output(bundle, texts, site) for bundle in bundles)
    return f'{outputs}<p class="setting">{escape(setting)}</p>'


def _control(control, identity):
    values, start = control["values"], control["start"]
    label = f'<label for="{identity}">{escape(control["label"])}</label>'
    if control["slides"]:
        return (
            f'{label}<input type="range" id="{identity}" min="0" max="{len(values) - 1}" '
            f'value="{start}"{" disabled" * (len(values) == 1)}><output for="{identity}"></output>'
        )
    options = "".join(
        f'<option value="{n}"{" selected" * (n == start)}>{escape(value)}</option>'
        for n, value in enumerate(values)
    )
    return f'{label}<select id="{identity}">{options}</select>'


def markup(recording, cell, identity, site):
    """The controls, which only a script reveals, the frame at their defaults, and all frames."""
    controls = recording["controls"]
    captions = [[f"{c['label']} = {value}" for value in c["values"]] for c in controls]
    frames = [
        _frame(bundles, ", ".join(setting), cell, site)
        for bundles, setting in zip(recording["frames"], itertools.product(*captions), strict=True)
    ]
    first = 0
    for control in controls:
        first = first * len(control["values"]) + control["start"]
    inputs = "".join(_control(control, f"{identity}-{n}") for n, control in enumerate(controls))
    data = json.dumps({"values": [control["values"] for control in controls], "frames": frames})
    data = data.replace("<", r"\u003c")
    return (
        f'<div class="sliders" id="{identity}"><form class="controls" autocomplete="off" hidden>'
        f'{inputs}</form><div class="frame">{frames[first]}</div>'
        '<p class="note">These results were computed beforehand, by the cell above. '
        "To try any other value, run the notebook.</p>"
        f'<script type="application/json">{data}</script></div>'
    )
