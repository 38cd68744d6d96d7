"""Curves on a time axis. Times go as text: Plotly would show numbers in the browser's zone."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from core.base.wording import is_dated
from core.scaling.curves import Curve
from dashboard.charts.style import Trace

_YEAR_S, _WHOLE_DAYS_FROM_S = 365 * 86_400, 10 * 86_400


def dates(epoch_s: ArrayLike) -> Any:
    return np.datetime_as_string(np.asarray(epoch_s).astype(np.int64).astype("M8[s]")).tolist()


def steps(curve: Curve, start: int, name: str, colour: str, dash: str = "solid") -> Trace:
    """Draw a curve whose second 0 is the epoch time `start`."""
    times = curve.seconds + float(start)
    evenly = {"x0": dates(times[0]), "dx": 1000 * float(times[1] - times[0])}
    shape = "hv" if curve.is_exact else "linear"
    return ({"x": dates(times)} if curve.is_exact else evenly) | {
        "type": "scatter",
        "mode": "lines",
        "name": name,
        "y": curve.values,
        "line": {"color": colour, "width": 1.5, "shape": shape, "dash": dash},
        "yhoverformat": ",.4~r",
    }


def time_axis(first: int, stop: int) -> dict[str, Any]:
    axis = {"type": "date", "range": dates([first, stop])}
    if is_dated(first):
        title = {"text": "Time (UTC)", "standoff": 10}
        return axis | {"title": title, "hoverformat": "%a %d %b %H:%M:%S"}
    # Second 0 begins 1970, so for a year the day of the year is the day of the trace.
    day = "Day %-j" if stop <= _YEAR_S else "%d %b %Y"
    return axis | {
        "title": {"text": "Time into the trace", "standoff": 10},
        "hoverformat": f"{day}, %H:%M:%S",
        "tickformat": day if stop - first > _WHOLE_DAYS_FROM_S else f"%H:%M\n{day}",
    }
