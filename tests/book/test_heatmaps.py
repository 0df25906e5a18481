import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from marginbook import M3MDC
from marginbook.book.heatmaps import draw_correlations


def test_names_stay_text_and_dimensions_are_ruled_off():
    Y = pd.DataFrame({"price": ["$1_", "$2_", "$3_", "$1_"], "sold": [0, 0, 1, 1]})
    correlations = M3MDC().fit(np.eye(4), Y).correlations()
    figure = Figure()
    left, right = figure.subplots(1, 2)
    np.testing.assert_array_equal(draw_correlations(left, correlations).get_array(), correlations)
    draw_correlations(right, correlations, name_pairs=False)
    figure.draw_without_rendering()  # would raise if "$1_ vs $" were read as a formula
    assert left.get_yticklabels()[0].get_text() == "price: $1_ vs $2_"
    assert [label.get_text() for label in right.get_yticklabels()] == ["price", "sold"]
    assert right.get_yticks().tolist() == [1.5, 3.5] and right.lines[0].get_ydata()[0] == 3
