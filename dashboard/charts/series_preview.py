"""One series as it was read, with its gaps marked."""

import numpy as np
from tsdownsample import MinMaxDownsampler

from core.base.model import Ints
from core.base.wording import is_dated
from core.scaling.coverage import Coverage
from core.scaling.series import Series
from dashboard.charts.colours import INFO, WARNING, faded
from dashboard.charts.style import Figure, Trace, area, literal, still_figure, titled
from dashboard.charts.time import dates

POINTS = 1400
_MOST_GAPS = 100
_FEW_POINTS = 60
_LONGEST_TITLE = 26


def plot_series(series: Series, covered: Coverage, first: int, last: int) -> Figure:
    """Draw the samples between two times, with a break at each of the longest gaps.

    A preview is checked against the file, so it is thinned by picking real samples at their own
    times, every peak among them. `curves.thinned` is for steps, and moves them to even times.
    """
    filled = ~np.isnan(series.values)
    times, values = series.times[filled], series.values[filled]
    # One more on each side, so that the line runs to the edges.
    rows = slice(
        max(int(np.searchsorted(times, first, "right")) - 1, 0), np.searchsorted(times, last) + 1
    )
    times, values = times[rows], values[rows]
    within = covered.gaps[(covered.gaps[:, 1] > first) & (covered.gaps[:, 0] < last)]
    gaps = np.sort(within[:_MOST_GAPS], axis=0)
    if len(times) > POINTS:
        extremes = MinMaxDownsampler().downsample(times, values, n_out=POINTS).astype(np.int64)
        kept = np.union1d(extremes, np.searchsorted(times, [*gaps.ravel(), *times[[0, -1]]]))
        times, values = times[kept], values[kept]
    after = np.searchsorted(times, gaps[:, 1])
    times, values = np.insert(times, after, gaps[:, 0]), np.insert(values, after, np.nan)

    dated = is_dated(covered.start)
    days = last - first > 3 * 86_400

    def on_axis(seconds: Ints) -> object:
        return dates(seconds) if dated else (seconds / (86_400 if days else 3600)).tolist()

    line: Trace = {
        "type": "scatter",
        "mode": "lines+markers" if len(times) <= _FEW_POINTS else "lines",
        "name": "Value",
        "showlegend": False,
        "x": on_axis(times),
        "y": values,
        "line": {"color": INFO, "width": 1.3},
        "marker": {"size": 5},
        "hovertemplate": "%{x}<br>%{y:,.6~g}<extra></extra>",
    }
    traces = [line]
    if len(gaps):
        shown = "Gap" if len(gaps) == len(within) else f"The {len(gaps)} longest gaps"
        corners = on_axis(gaps[:, [0, 0, 1, 1, 0, 0]].ravel())
        heights = np.tile([0, 1, 1, 0, 0, np.nan], len(gaps))
        bands = area(shown, corners, heights, faded(WARNING, 0.25), faded(WARNING, 0.7))
        traces.insert(0, bands | {"yaxis": "y2"})
    if dated:
        zone = "UTC, assumed" if series.zone_assumed else "UTC"
        x_axis = titled(f"Time ({zone})", type="date")
    else:
        x_axis = titled(f"{'Days' if days else 'Hours'} from the start")
    name = series.name if len(series.name) <= _LONGEST_TITLE else "Value"
    if first < last:
        x_axis["range"] = on_axis(np.array([first, last]))
    return still_figure(
        traces,
        height=300,
        showlegend=bool(len(gaps)),
        xaxis=x_axis,
        yaxis=titled(literal(series.unit or name), rangemode="tozero"),
        yaxis2={
            "overlaying": "y",
            "range": [0, 1],
            "visible": False,
            "tickmode": "auto",
            "fixedrange": True,
        },
    )
