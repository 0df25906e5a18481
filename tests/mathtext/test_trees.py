import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from marginbook.book.trees import draw_tree, show_tree
from marginbook.mathtext import parse


@pytest.mark.filterwarnings("error")
def test_every_node_is_drawn_above_its_children_and_as_text():
    ax = Figure().subplots()
    draw_tree(parse(r"\mathcal O + 数"), ax)
    FigureCanvasAgg(ax.figure).draw()
    places = {text.get_text(): text.get_position() for text in ax.texts}
    assert places == {"plus": (0.5, 0), "𝒪": (0, 1), "?": (1, 1)}


def test_a_huge_tree_is_printed_instead(capsys):
    show_tree("x+" * 200 + "x")
    assert "202 nodes" in capsys.readouterr().out
