import numpy as np
import pandas as pd
import pytest
from plotly.graph_objects import Figure

from core.resources.usage import spread_table, usage
from core.sla.inputs import Objective
from dashboard.charts.cluster import plot_spread, plot_usage
from dashboard.charts.host_map import plot_hosts
from dashboard.charts.sla import plot_uptime, plot_waits
from dashboard.charts.style import tick_labels
from tests.core.resources.clusters import cluster_of, fit_of

CLUSTER = cluster_of(
    "host,cpu,mem_mb,rack\na,4,4096,r1\n<b>,4,4096,r2\n", "id,job,host,cpu,mem_mb\nx,web,a,4,512\n"
)


@pytest.mark.parametrize(
    ("names", "labels"),
    [
        (["a.example", "<b>.example"], ["a.example", "&lt;b&gt;.example"]),
        (["web-1.eu.example.com", "web-2.eu.example.com"], ["web-1…", "web-2…"]),
        (["marathon/shop/cart", "marathon/shop/search"], ["…cart", "…search"]),
        (["0123456789abcdefghij"], ["012345…efghij"]),
    ],
)
def test_long_names_keep_what_tells_them_apart(names, labels):
    assert tick_labels(names, 13) == labels


def test_every_share_is_given_in_figures_too():
    assert list(Figure(plot_usage(usage(CLUSTER))).data[0].y) == [
        "<b>CPU: 50% used</b><br>4 cores free",
        "<b>Memory: 6.2% used</b><br>7,680 MB free",
    ]
    full, empty = Figure(plot_hosts(CLUSTER, None, "rack")).data[1].text
    assert ">a: 100%<" in full
    assert ">&lt;b&gt;: 0%<" in empty


def test_the_spread_has_no_legend_entry_for_nothing_and_no_use_for_a_mouse():
    figure = Figure(plot_spread(spread_table(fit_of(CLUSTER, job="web", cpu=8), "rack"), "rack"))
    assert [trace.name for trace in figure.data] == ["Placed"]
    assert figure.layout.xaxis.fixedrange
    assert figure.layout.legend.itemclick is False


def test_a_wait_that_has_just_begun_does_not_stretch_the_axis():
    groups = pd.DataFrame({"label": ["web"], "median_s": 40.0, "p90_s": np.nan, "waited_s": 0.001})
    figure = Figure(plot_waits(groups, "RUNNING", Objective()))
    assert [trace.name for trace in figure.data] == ["Median", "Longest still waiting"]
    assert figure.layout.xaxis.ticktext[0] == "≤ 1 s"


def test_time_down_has_no_tick_past_the_whole():
    groups = pd.DataFrame(
        {"label": ["web"], "platform_uptime_percent": 6.0, "uptime_verdict": "misses"}
    )
    assert max(Figure(plot_uptime(groups, Objective())).layout.xaxis.tickvals) == 100
