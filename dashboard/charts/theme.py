"""How a chart looks on a page, in light and in dark.

Streamlit hands Plotly a copy of each new chart straight after the first. Plotly draws that copy all
over again unless it has a `datarevision`, no template, and lists in place of base64 arrays. So
Streamlit's theme, which is a template, is off, and the look is written into each layout.
"""

from typing import Any

import plotly.graph_objects as go

from dashboard.charts.colours import NEUTRAL, faded
from dashboard.charts.style import Figure

# layout.css makes text of this colour darker on light, and lighter on dark.
_TEXT = "rgb(125, 138, 136)"
_FONT = '"Source Sans", sans-serif'
_CLEAR, _RULE = "rgba(0,0,0,0)", faded(NEUTRAL, 0.22)

PLOTLY_CONFIG = {
    "displaylogo": False,
    "showSendToCloud": False,
    # Autoscale stays: after a change to full screen, Reset axes goes back to the zoom of the time.
    "modeBarButtonsToRemove": ["lasso2d"],
}

_LAYOUT = {
    "datarevision": 0,
    "font": {"family": _FONT, "size": 12, "color": _TEXT},
    "paper_bgcolor": _CLEAR,
    "plot_bgcolor": _CLEAR,
    "margin": {"pad": 8},
    "legend": {"valign": "top"},
    "modebar": {"bgcolor": _CLEAR, "color": faded(NEUTRAL, 0.7), "activecolor": NEUTRAL},
    "hoverlabel": {
        "bgcolor": "#22302e",
        "bordercolor": NEUTRAL,
        "namelength": -1,
        "font": {"family": _FONT, "size": 12, "color": "#f1f4f3"},
    },
}
_AXIS = {
    "gridcolor": _RULE,
    "zerolinecolor": _RULE,
    "ticks": "",
    "separatethousands": True,
    "automargin": True,
}
_AXES = {
    "xaxis": _AXIS
    | {"showgrid": False, "zeroline": False, "title": {"font": {"size": 13}, "standoff": 18}},
    "yaxis": _AXIS | {"title": {"font": {"size": 13}, "standoff": 22}},
}


class _Finished(go.Figure):  # type: ignore[misc]
    """Streamlit validates a dict, but takes a figure's word for what it holds.

    This is the one place that relies on Plotly's internals: it skips the figure's constructor.
    """

    def __init__(self, content: Figure) -> None:
        self._content = content

    def to_dict(self) -> Figure:
        return self._content


def themed(figure: Figure) -> go.Figure:
    given = figure["layout"]
    axes = {name: _AXES[name[:5]] for name in (*_AXES, *given) if name[:5] in _AXES}
    return _Finished(figure | {"layout": _over(_LAYOUT | axes, given)})


def _over(usual: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    both = (name for name in usual.keys() & given.keys() if isinstance(given[name], dict))
    return usual | given | {name: _over(usual[name], given[name]) for name in sorted(both)}
