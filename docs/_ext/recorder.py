"""Runs inside a notebook's kernel: calls a widget's function, and keeps all that it shows."""

import io
import itertools
import json
import os
import re
from contextlib import redirect_stdout
from pathlib import Path

import ipywidgets
import matplotlib.pyplot as plt
from IPython import get_ipython
from IPython.display import display
from IPython.utils.capture import capture_output
from matplotlib.figure import Figure
from matplotlib_inline.backend_inline import flush_figures
from pylatexenc.latex2text import LatexNodes2Text

from marginbook.book import Chapter


class _Printed(io.TextIOBase):
    """Puts printed text among the displayed outputs, in its turn."""

    def __init__(self, outputs):
        self.outputs = outputs

    def write(self, text):
        if not (self.outputs and "printed" in self.outputs[-1]):
            self.outputs.append({"printed": True, "data": {"text/plain": ""}})
        self.outputs[-1]["data"]["text/plain"] += text
        return len(text)


def _describe(figure, printer, cycle):
    """Give a figure's own words as its plain text: titles, axes and legends, or else its labels."""
    legends = filter(None, [*figure.legends, *(ax.get_legend() for ax in figure.axes)])
    words = {
        "Titles": [figure.get_suptitle(), *(ax.get_title() for ax in figure.axes)],
        "Across": [figure.get_supxlabel(), *(ax.get_xlabel() for ax in figure.axes)],
        "Up": [figure.get_supylabel(), *(ax.get_ylabel() for ax in figure.axes)],
        "Legend": [text.get_text() for legend in legends for text in legend.get_texts()],
    }
    if not any(words["Across"] + words["Legend"]):
        words["Labels"] = [text.get_text() for ax in figure.axes for text in ax.texts]
    parts = {key: "; ".join(filter(None, dict.fromkeys(texts))) for key, texts in words.items()}
    sentences = " ".join(f"{key}: {part}." for key, part in parts.items() if part)
    plain = re.sub(r"\$.+?\$", lambda tex: LatexNodes2Text().latex_to_text(tex[0]), sentences)
    printer.text(" ".join(plain.split()))


def _shown(function, arguments):
    """The MIME bundles that a call displays, prints or returns."""
    with capture_output(stdout=False, stderr=False):
        outputs = get_ipython().display_pub.outputs
        with redirect_stdout(_Printed(outputs)):
            if (returned := function(**arguments)) is not None:
                display(returned)
            flush_figures()
    return [output["data"] for output in outputs]


def _control(name, values, widget):
    """A control's label, a caption for each value, and the position at which it starts."""
    is_number = not isinstance(widget.value, str | bool | tuple | None)
    near = [
        abs(v - widget.value) <= 1e-9 * abs(v) if is_number else v == widget.value for v in values
    ]
    if not any(near):
        raise ValueError(f"the frames' values of {name} lack its default, {widget.value!r}")
    options = getattr(widget, "options", ())
    pairs = [pair for pair in options if isinstance(pair, tuple) and len(pair) == 2]
    named = {repr(value): label for label, value in pairs}
    return {
        "label": widget.description or name,
        "values": [named.get(repr(v), f"{v:g}" if type(v) is float else str(v)) for v in values],
        "start": near.index(True),
        "slides": all(type(value) in (int, float) for value in values),
    }


def record(function, values, file):
    """Write the controls, and a frame for each combination. The last control varies fastest."""
    get_ipython().display_formatter.formatters["text/plain"].for_type(Figure, _describe)
    interactive = getattr(function, "widget", None)
    if not isinstance(interactive, ipywidgets.interactive):
        raise ValueError(f"{function.__name__} must be given to ipywidgets.interact")
    widgets = {widget._kwarg: widget for widget in interactive.kwargs_widgets}
    if unknown := set(values) - set(widgets):
        raise ValueError(f"the widget has no control called {', '.join(sorted(unknown))}")
    values = {name: values[name] for name in widgets if name in values}  # in the widget's order
    controls = [_control(name, values[name], widgets[name]) for name in values]
    defaults = {name: widget.get_interact_value() for name, widget in widgets.items()}
    frames = [
        _shown(function, defaults | dict(zip(values, combination, strict=True)))
        for combination in itertools.product(*values.values())
    ]
    Path(file).write_text(json.dumps({"controls": controls, "frames": frames}), encoding="utf-8")


def begin():
    """Prepare the kernel, and give `record`.

    The kernel sees only the data in ``./data``, so that every machine builds the same site. The
    book's figures are not drawn, since the site has them already.
    """
    os.environ.update(MARGINBOOK_DATA=os.path.abspath("data"), MARGINBOOK_REQUIRE_DATA="0")
    Chapter.save = lambda chapter, figure, name: plt.close(figure)
    return record
