import numpy as np
import plotly.io

from dashboard.charts.style import figure
from dashboard.charts.theme import themed


def sent(chart):
    return plotly.io.from_json(plotly.io.to_json(themed(chart).to_dict(), validate=False))


def test_a_chart_keeps_its_own_settings_and_every_axis_gets_the_look():
    chart = figure([], yaxis2={"automargin": False, "title": {"text": "Cores", "standoff": 1}})
    axis = sent(chart).layout.yaxis2
    assert (axis.automargin, axis.title.text, axis.title.standoff) == (False, "Cores", 1)
    assert (axis.title.font.size, axis.gridcolor) == (13, sent(chart).layout.xaxis.gridcolor)


def test_nothing_is_sent_that_would_make_plotly_draw_twice():
    content = themed(figure([{"type": "scatter", "y": np.array([1, np.nan])}])).to_dict()
    assert '"y":[1.0,null]' in plotly.io.to_json(content, validate=False)
    assert "template" not in content["layout"]
    assert "datarevision" in content["layout"]
