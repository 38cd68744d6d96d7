from plotly.graph_objects import Figure

from core.scaling.replay import replay
from core.scaling.timeline import prepare
from core.scaling.tuning.heatmap import heat_map
from dashboard.charts.comparison import plot_scores
from dashboard.charts.frontier import plot_frontier, point_in_words
from dashboard.charts.heatmap import plot_heat_map
from tests.reports import tuned_sample


def test_a_listed_point_reads_as_it_is_drawn():
    tuning = tuned_sample().service.tuning
    cheapest = Figure(plot_frontier(tuning)).data[0].x[0]
    assert point_in_words(tuning, tuning.frontier[0]).startswith(f"Costs ${cheapest:,.0f} a month")


def test_a_heat_map_can_be_read_without_its_colours():
    service, names = tuned_sample().service, ("check.requests.target", "cooldown")
    heat = heat_map(service.tuning, service.workload, names)
    cells, figures, *_, star = Figure(plot_heat_map(heat, "Reversals", "Current")).data
    assert len(figures.text) == heat.marks.size
    assert {tick[0] for tick in cells.colorbar.ticktext} <= set("125")
    assert star.name == "Current"


def test_a_scenario_keeps_its_whole_name_and_long_overloads_are_not_in_minutes():
    own, name = tuned_sample().service, "A long name, for the spring sale with too few instances"
    result = replay(own.current.replace(max=9), prepare(own.workload), own.world)
    layout = Figure(plot_scores({name: result}, {name: "red"})).layout
    assert layout.yaxis.ticktext[0].replace("<br>", " ") == name
    assert layout.xaxis2.title.text == "Overloaded (days)"
