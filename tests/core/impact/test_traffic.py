import numpy as np
import pytest

from core.errors import InputError
from core.impact import traffic
from core.impact.assess import assess
from tests.core.impact.cases import service, workspace


def at(factor, own=None):
    return assess(workspace(traffic.with_traffic(own or service(), factor)))


def without_capacity(kind):
    own = service()
    signal = own.workload.signals[0].replace(capacity=None, kind=kind)
    return own.replace(workload=own.workload.replace(signals=(signal,)))


def test_the_load_and_the_first_fleet_grow_by_the_factor():
    impact = at(2)
    assert (impact.candidate.asked.peak, impact.service.world.initial) == (18, 4)
    assert traffic.max_to_raise(impact.candidate) is None
    assert traffic.headline(impact, 2).startswith(
        "At 2× the traffic, web asks for up to 18 instances, but there is room for 8"
    )


def test_a_policy_that_stops_at_its_max_is_not_said_to_fit():
    own = service()
    capped = own.replace(candidate=own.candidate.replace(max=5))
    assert traffic.headline(at(3, capped), 3) == (
        "At 3× the traffic, web needs 27 instances, but its max is 5 and only 8 can run."
    )


def test_a_gap_in_the_recording_needs_nothing():
    assert traffic.peak_need(at(2, service({0: 2, 100: np.nan, 200: 3})).candidate) == 6


def test_a_signal_that_traffic_does_not_move_is_refused():
    with pytest.raises(InputError, match="No signal grows with traffic"):
        at(2, without_capacity("independent"))


def test_without_a_capacity_reaching_max_is_still_pointed_out():
    assert "reaches its max" in traffic.load_sentence(at(100, without_capacity("total")).candidate)
