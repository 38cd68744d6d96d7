import numpy as np
import pytest

from core.decision.comparison import outcome_of
from core.errors import InputError
from core.formats.workspace import read_workspace, write_workspace
from core.impact import words
from core.impact.assess import assess
from core.workspace.scenarios import restored, scenario_of
from tests.core.impact.cases import service, workspace


def at(factor, own=None):
    return assess(workspace((own or service()).replace(traffic=factor)))


def without_capacity(kind):
    own = service()
    signal = own.workload.signals[0].replace(capacity=None, kind=kind)
    return own.replace(workload=own.workload.replace(signals=(signal,)))


def test_the_load_and_the_first_fleet_grow_by_the_factor():
    impact = at(2)
    assert (impact.candidate.asked.peak, impact.candidate.unconstrained.world.initial) == (18, 4)
    assert impact.candidate.max_to_raise is None
    assert words.headline(impact).startswith(
        "At 2× the traffic, web asks for up to 18 instances, but there is room for 8"
    )


def test_a_policy_that_stops_at_its_max_is_not_said_to_fit():
    own = service()
    capped = own.replace(candidate=own.candidate.replace(max=5))
    assert words.headline(at(3, capped)) == (
        "At 3× the traffic, web needs 27 instances, but its max is 5 and only 8 can run."
    )


def test_a_gap_in_the_recording_needs_nothing():
    assert at(2, service({0: 2, 100: np.nan, 200: 3})).candidate.peak_need == 6


def test_a_signal_that_traffic_does_not_move_is_refused():
    with pytest.raises(InputError, match="No signal of web grows with traffic"):
        at(2, without_capacity("independent"))


def test_without_a_capacity_reaching_max_is_still_pointed_out():
    assert (
        "reaches its max" in words.load_sentences(at(100, without_capacity("total")).candidate)[0]
    )


def test_a_policy_that_fits_only_by_falling_behind_is_not_said_to_fit():
    own = service({0: 2, 10: 3, 100: 9, 200: 3})
    slow = own.replace(candidate=own.candidate.replace(cooldown_s=600))
    assert words.headline(at(1, slow)) == (
        "The candidate asks for up to 3 instances, but its highest load needs 9, "
        "and only 8 can run."
    )


def test_the_factor_is_saved_restored_and_compared():
    sale = workspace(service().replace(traffic=2))
    assert read_workspace(write_workspace(sale), "file").service.traffic == 2
    assert restored(workspace(), scenario_of(sale, "Sale")) == sale
    outcome = outcome_of("Sale", sale.replace(cluster=None))
    assert (outcome.replay.scores.peak_count, outcome.settings["traffic"]) == (18, "2×")


def test_services_meet_each_at_its_own_traffic():
    found, _ = assess(workspace(service(), service(name="db").replace(traffic=2))).together()
    assert {own.name: own.counts.peak for own in found.members} == {"web": 9, "db at 2×": 18}
