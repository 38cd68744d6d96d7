from streamlit.testing.v1 import AppTest

from core.scaling.policy import PolicySource
from core.scaling.tuning.choices import Range, TuningChoices
from core.scaling.world import World
from core.workspace import Service, Workspace
from dashboard.widgets.page import script_of
from tests.core.scaling.tuning.loads import CURRENT, daily, load, tuned
from tests.support import ROOT


def tune_page(**fields):
    source = PolicySource(file_name="web.hcl", content=b"")
    service = Service(source=source, current=CURRENT, candidate=CURRENT, **fields)
    page = AppTest.from_file(ROOT / "dashboard" / script_of("tune"), default_timeout=60)
    page.session_state["workspace"] = Workspace(services=(service,))
    assert not page.run().exception
    return page


def choices_in(page):
    assert not page.run().exception
    return page.session_state["workspace"].service.tuning_choices


def test_it_says_what_is_missing():
    assert "Load metrics" in tune_page().header[0].value
    series = (load().signals[0].series,)
    assert "what the metrics mean" in tune_page(series=series).header[0].value
    assert "capacity" in tune_page(workload=load(capacity=None)).header[0].value


def test_controls_write_to_the_workspace():
    page = tune_page(workload=load(), world=World(room=30))
    page.number_input("tune_max_unserved:0").set_value(0.5).run()
    page.toggle("tune_within_room:0").set_value(True).run()
    page.multiselect("tune_locked:0").select("min").run()
    page.select_slider("tune_range_check.load.max_scale_up:0").set_range("4", "unset")
    wide = Range(name="check.load.max_scale_up", low=4, high=float("inf"))
    assert choices_in(page) == TuningChoices(
        max_unserved=0.005, within_room=True, locked=("min",), ranges=(wide,)
    )


def test_choices_that_no_longer_apply_are_left_out_but_not_erased():
    gone = TuningChoices(locked=("check.old.target", "min"), within_room=True)
    page = tune_page(workload=load(), tuning_choices=gone)
    assert choices_in(page) == gone
    assert page.multiselect("tune_locked:0").value == ["min"]
    assert not any("room" in toggle.label for toggle in page.sidebar.toggle)


def test_a_stale_result_is_not_shown_as_evidence():
    page = tune_page(workload=load(), world=World(startup_s=5), tuning=tuned(candidates=50))
    assert "changed since the last search" in page.warning[0].value
    assert not page.get("plotly_chart")


def test_a_result_with_nothing_held_out_or_improved_is_drawn():
    brief = load(daily(40))
    tuning = tuned(workload=brief, locked=("check.load", "cooldown", "cooldown_on_scale_up"))
    page = tune_page(workload=brief, tuning=tuning, tuning_choices=tuning.choices)
    assert "Nothing beats" in page.header[0].value
    assert list(page.table[0].value.columns) == ["Score", "Training: current"]
