from itertools import product

import pytest
from plotly.graph_objects import Figure

from core.impact import words
from core.impact.assess import assess
from dashboard.charts.impact import plot_counts, plot_share, plot_together, plot_usage
from tests.core.impact.cases import HOSTS, TIERS, service, tiers, workspace

OTHER_TIER = "tier,bucket,cpu\n3,other,1\n"


def heights(figure):
    return {trace.name: max(trace.y) for trace in figure.data}


def test_the_limits_are_drawn_over_the_counts():
    impact = assess(workspace(tiers=tiers()))
    assert heights(Figure(plot_counts(impact))) == {
        "Would have run": 7,
        "Current asks": 9,
        "Room: 8 (CPU)": 8,
        "Tier admits: 7": 7,
        "Guarantee: 4": 4,
    }
    assert heights(Figure(plot_usage(impact, "cpu"))) == {"Current": 10, "Guarantee: 6": 6}
    assert heights(Figure(plot_share(impact)))["Current"] == pytest.approx(10 / 11 / 0.75)


def test_a_far_room_does_not_flatten_the_counts():
    figure = Figure(plot_counts(assess(workspace(hosts=HOSTS.replace(",4,", ",400,")))))
    assert figure.data[-1].name == "Room: 238 (memory), off the chart"
    assert figure.layout.yaxis.range[1] < 10


def test_service_names_stay_text():
    held = workspace(service(), service(name="<b>db</b>").replace(job="db"))
    assert "&lt;b&gt;db&lt;/b&gt;" in heights(Figure(plot_together(assess(held).together()[0])))


@pytest.mark.parametrize(
    ("hosts", "allocations", "plan", "job"),
    list(product((True, False), (True, False), (None, TIERS, OTHER_TIER), ("web", "etl"))),
)
def test_any_mix_of_inputs_is_told_and_drawn(hosts, allocations, plan, job):
    held = workspace(service().replace(job=job), tiers=plan and tiers(plan))
    kept = {"hosts": hosts, "allocations": allocations}
    cluster = held.cluster.replace(**{part: None for part, keep in kept.items() if not keep})
    impact = assess(held.replace(cluster=cluster))
    side = impact.candidate
    assert "asks for up to 9 instances" in words.headline(impact)
    assert bool(words.room_sentences(side)) == (hosts and allocations)
    assert bool(words.tier_sentences(side)) == bool(plan and allocations)
    assert bool(words.sla_sentences(impact)) == allocations
    assert bool(words.consequence(side)) == bool(side.binds)
    assert heights(Figure(plot_counts(impact)))["Current asks"] == 9
