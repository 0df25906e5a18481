"""The pictures in a notebook's cells: which saved figure each is, its alt text, and its HTML."""

import ast
import base64
import hashlib
import io
from html import escape
from pathlib import Path

from PIL import Image

from .catalogue import FIGURES, entries

PNG = "image/png"
#: Pixels on a wide screen for each inch of a figure, as in a notebook.
DPI = 120


def described(cell):
    """For each picture among a cell's outputs: the output, the figure's name, and its alt text.

    The name is "" if the book does not save the picture, and the text is "" if nothing gives one.
    """
    outputs = [output for output in cell.get("outputs", []) if PNG in output.get("data", {})]
    names = _saved(cell.source) if outputs else []
    if len(names) != len(outputs):
        names = [""] * len(outputs)
    for number, (output, name) in enumerate(zip(outputs, names, strict=True)):
        yield output, name, declared_alt(cell, number) or (name and shown_by(name))


def declared_alt(cell, number):
    """What a cell's metadata says of its picture of this number, or ""."""
    alt = cell.metadata.get("alt", [])
    return dict(enumerate([alt] if isinstance(alt, str) else alt)).get(number, "").strip()


def shown_by(name):
    """What figures/README.md says of a figure, as plain text."""
    return entries()[name].shows.replace("`", "")


def _saved(source):
    """The listed figures that this code saves, in order."""
    calls = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call)]
    saves = [call for call in calls if getattr(call.func, "attr", "") == "save" and call.args]
    saves.sort(key=lambda call: call.lineno)
    names = [getattr(call.args[-1], "value", None) for call in saves]
    return [name for name in names if name in entries()]


def saved(name, alt):
    """The HTML of one of the book's figures."""
    with Image.open(FIGURES / f"{name}.png") as image:
        size = [round(side * DPI / image.info["dpi"][0]) for side in image.size]
    return _linked(f"../figures/{name}.png", alt, *size)


def unsaved(encoded, alt, site):
    """The HTML of a PNG in base 64, which is written into the site."""
    content = base64.b64decode(encoded)
    path = Path(site, "_images", f"{hashlib.sha256(content).hexdigest()[:16]}.png")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return _linked(f"../_images/{path.name}", alt, *Image.open(io.BytesIO(content)).size)


def _linked(address, alt, width, height):
    return (
        f'<a class="picture" href="{address}" title="Open at full size"><img src="{address}" '
        f'alt="{escape(alt)}" width="{width}" height="{height}" loading="lazy"></a>'
    )
