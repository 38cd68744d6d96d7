"""The Replay page: on extreme input it answers or refuses, and after a search it agrees."""

import numpy as np
import pytest
from streamlit.testing.v1 import AppTest

from core.controllers.nomad.strategies import FixedValue, PassThrough, TargetValue, Threshold
from core.decision.judge import judge_workspace
from core.formats.policies.nomad.write import write_standalone
from core.scaling.policy import PolicySource
from core.scaling.world import Signal, Workload
from core.workspace import Service, Workspace
from dashboard.views.replay import offer
from dashboard.widgets.page import script_of
from tests.core.scaling.scenarios import check, policy, series
from tests.reports import belied_search, tuned_for_a_sale, tuned_sample
from tests.support import ROOT
from tests.workspaces import changed

TABS = ("Findings", "Why?", "Actions", "Calculator", "Can I trust this?", "All scores")
FOLDS = ("replay:details", "replay:more", "replay:world", "own-metrics and policy")
MARKUP = "<img src=x> ![a](http://example.com/a.png) **b**"
WAVE = 500 + 400 * np.sin(np.arange(900) / 9)
CASES = {
    "one sample": (series([100]), policy()),
    "one value among gaps": (series([np.nan] * 50 + [100] + [np.nan] * 900), policy()),
    "zeros": (series([0] * 900), policy(min=0)),
    "negative": (series(-WAVE), policy(check(TargetValue(target=-5, threshold=-1)))),
    "huge": (series(WAVE * 1e300), policy(check(TargetValue(target=1e308)), max=10**9)),
    "tiny": (series(WAVE * 1e-300), policy(check(TargetValue(target=1e-300)))),
    "target of zero": (series(WAVE), policy(check(TargetValue(target=0)), min=0, max=0)),
    "decades": (series(WAVE, step_s=1_500_000), policy(evaluation_interval_s=1)),
    "from second zero": (series(WAVE).replace(times=np.arange(900)), policy(cooldown_s=1)),
    "threshold": (series(WAVE), policy(check(Threshold(upper_bound=-1, percentage=-150)))),
    "pass-through": (series(WAVE), policy(check(PassThrough(max_scale_up=-1)))),
    "fixed": (series(WAVE), policy(check(FixedValue(value=-1)))),
    "markup": (series(WAVE, name=MARKUP, unit=MARKUP), policy(check(name=MARKUP))),
}


@pytest.mark.parametrize("name", CASES)
def test_every_tab_and_fold_copes(name):
    load, rules = CASES[name]
    signal = Signal(series=load, kind="total", capacity=None if name == "huge" else 100)
    count = load.replace(name="count", values=np.full(len(load.times), 3.0))
    service = Service(
        source=PolicySource(file_name=MARKUP, content=write_standalone(rules).encode()),
        current=rules,
        candidate=rules.replace(cooldown_s=600),
        series=(load, count),
        workload=Workload(signals=(signal,), recorded_count=count),
    )
    page = AppTest.from_file(ROOT / "dashboard" / script_of("replay"), default_timeout=120)
    page.session_state["workspace"] = Workspace(services=(service,))
    for tab in TABS:
        page.session_state["replay:tab"] = tab
        for fold in FOLDS:
            page.session_state[fold] = True
        page.run()
        assert not page.exception, (
            tab,
            page.exception[0].value,
            page.exception[0].stack_trace[-3:],
        )
        assert page.header[0].value.startswith("The candidate")
        texts = [element.value for element in (*page.markdown, *page.caption)]
        assert not any("![a](" in text or "<img" in text.replace("\\<", "") for text in texts)
        assert all("<img" not in chart.proto.spec for chart in page.get("plotly_chart"))


def said_on(name, workspace):
    page = AppTest.from_file(ROOT / "dashboard" / script_of(name), default_timeout=120)
    page.session_state["workspace"] = workspace
    assert not page.run().exception
    return [element.value for element in (*page.markdown, *page.caption)]


def test_each_offer_shows_the_figures_of_its_card_on_tune():
    held = tuned_sample()
    on_tune = said_on("tune", held)
    for trial in judge_workspace(held).search.offers.values():
        said = said_on("replay", held.with_service(candidate=trial.policy))
        first = next(at for at, text in enumerate(said) if "From Tune" in text) + 1
        card = said[first : first + 3]
        assert "On the held-out days" in card[-1]
        assert any(on_tune[at : at + 3] == card for at in range(len(on_tune)))


def test_the_card_says_when_only_it_is_held_to_the_room():
    held = tuned_sample()
    assert "the 48 instances that the cluster lets run" in " ".join(said_on("replay", held))
    assert "lets run" not in " ".join(said_on("replay", held.replace(cluster=None)))


def test_the_card_says_when_only_it_is_of_a_sale():
    assert "Only this card is at 2× the traffic" in " ".join(said_on("replay", tuned_for_a_sale()))


def test_a_rejected_pick_is_not_called_an_offer():
    held = belied_search()
    pick = held.service.tuning.rejection().trial.policy
    said = " ".join(said_on("replay", held.with_service(candidate=pick)))
    assert "**Not offered**" in said
    assert "best policy is not offered" in said


@pytest.mark.parametrize("settings", [{"max": "79"}, {"startup": "2m"}])
def test_nothing_is_judged_after_a_hand_edit_or_for_a_stale_search(settings, monkeypatch):
    monkeypatch.delattr(offer, "judge_workspace")
    assert "From Tune" not in " ".join(said_on("replay", changed(tuned_sample(), settings)))
