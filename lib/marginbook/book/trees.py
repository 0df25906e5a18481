"""Draw the operator tree of a formula."""

from itertools import count

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.font_manager import findfont, get_font

from marginbook.book import plots
from marginbook.mathtext import Node, parse
from marginbook.mathtext.latex.tree import height

_MOST_NODES = 120
_FONTS = ["DejaVu Sans", "STIXGeneral"]  # both come with matplotlib; the second has 𝒪 and 𝔭
_BOXES = {
    "leaf": {"boxstyle": "square", "facecolor": "white", "edgecolor": plots.GREY},
    "operator": {"boxstyle": "round", "facecolor": "#DCEEF8", "edgecolor": "#0072B2"},
    "error": {"boxstyle": "sawtooth,pad=0.5", "facecolor": "#FBE3D0", "edgecolor": "#D55E00"},
}


def draw_tree(tree: Node, ax: Axes) -> None:
    """Draw operators in rounded boxes, leaves in square ones, and unread parts in jagged ones.

    Parameters
    ----------
    tree : Node
        As ``mathtext.parse`` gives it.
    ax : Axes
        Where to draw.
    """
    columns = count()
    depths = []
    fonts = [*plt.rcParams["font.family"], *_FONTS]
    style = {"ha": "center", "va": "center", "size": "small", "family": fonts}

    def place(node: Node, depth: int) -> float:
        below = [place(child, depth + 1) for child in node.children]
        x = (below[0] + below[-1]) / 2 if below else next(columns)
        for child_x in below:
            ax.plot([x, child_x], [depth, depth + 1], color=plots.GREY, linewidth=0.8)
        box = _BOXES["error" if node.kind == "cerror" else "operator" if below else "leaf"]
        ax.text(x, depth, _printable(node.label or "apply"), style, bbox=box, parse_math=False)
        depths.append(depth)
        return x

    place(tree, 0)
    ax.set(xlim=(-0.6, next(columns) - 0.4), ylim=(max(depths) + 0.4, -0.4))
    ax.axis("off")


def _printable(label: str) -> str:
    fonts = [get_font(findfont(name)) for name in _FONTS]
    label = label if len(label) <= 22 else label[:21] + "…"
    known = [any(font.get_char_index(ord(c)) for font in fonts) for c in label]
    return "".join(c if ok else "?" for c, ok in zip(label, known, strict=True))


def show_tree(latex: str) -> None:
    """Parse a formula and show its tree, in a figure of a size to fit.

    Parameters
    ----------
    latex : str
        One formula, without dollar signs.
    """
    tree = parse(latex)
    nodes = list(tree.walk())
    if len(nodes) > _MOST_NODES:
        print(f"The tree has {len(nodes)} nodes, too many to draw:\n{tree}")
        return
    leaves = sum(not node.children for node in nodes)
    _, ax = plt.subplots(figsize=(1 + 0.7 * leaves, 0.3 + 0.45 * height(tree)))
    draw_tree(tree, ax)
    plt.show()
