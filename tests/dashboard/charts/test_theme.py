import json

import numpy as np
import plotly.io
from streamlit.testing.v1 import AppTest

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
    """Through Streamlit, since `themed` relies on what that does with a figure."""

    def app(chart):
        import streamlit as st

        st.plotly_chart(chart, theme=None)

    chart = themed(figure([{"type": "scatter", "y": np.array([1, np.nan])}]))
    page = AppTest.from_function(app, args=(chart,), default_timeout=60).run()
    content = json.loads(page.get("plotly_chart")[0].proto.spec)
    assert content["data"] == [{"type": "scatter", "y": [1, None]}]
    assert "template" not in content["layout"]
    assert "datarevision" in content["layout"]
