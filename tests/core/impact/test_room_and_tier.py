import numpy as np
import pytest

from core.formats.events import read_events_file
from core.impact import remedies, words
from core.impact.assess import assess
from core.resources.demand import Limit, WhatIf
from core.scaling.changes import apply_settings
from core.tiers.config import Allotment
from core.workspace.tier_changes import with_allotment
from sample_data.company import load_workspace
from tests.core.impact.cases import ALLOCATIONS, TIERS, service, tiers, workspace


def test_room_is_the_placed_instances_and_those_that_fit():
    impact = assess(workspace())
    assert (impact.fit.placed, impact.fit.room, impact.fit.limited_by) == (2, 8, "cpu")
    assert impact.candidate.seconds_without_room == 100  # 9 are billed from 101 to 200
    assert impact.candidate.expansion.hosts == 1
    assert words.headline(impact) == (
        "web asks for up to 9 instances, but there is room for 8: CPU holds it back for 100 s."
    )


def test_a_stuck_deployment_blocks_the_scale_down_until_its_deadline():
    side = assess(workspace()).candidate
    assert side.unconstrained.events.tolist() == [[100, 2, 9], [200, 9, 3]]
    assert side.within_room.events.tolist() == [[100, 2, 9], [400, 8, 3]]
    free, real = side.unconstrained.scores, side.within_room.scores
    assert free.instance_hours * 3600 == pytest.approx(2 * 101 + 9 * 100 + 3 * 799)
    assert real.instance_hours * 3600 == pytest.approx(2 * 101 + 8 * 300 + 3 * 599)
    assert (free.overload_seconds, real.overload_seconds) == (1, 100)
    assert "overloaded for 100 s" in words.consequence(side)


def test_a_count_equal_to_the_room_has_room():
    side = assess(workspace(service({0: 2, 100: 8}))).candidate
    assert (side.seconds_without_room, side.expansion.hosts, side.binds) == (0, 0, None)
    assert side.within_room is side.unconstrained


def test_a_count_decided_in_the_last_second_is_never_billed():
    late = service({0: 2, 990: 9})
    series = late.series[0].replace(times=np.array([0, 990]), values=np.array([2.0, 9.0]))
    signal = late.workload.signals[0].replace(series=series)
    side = assess(
        workspace(late.replace(workload=late.workload.replace(signals=(signal,))))
    ).current
    assert (side.asked.peak, side.asked.seconds_above(side.fit.room)) == (2, 0)


def test_a_spread_limit_binds_and_the_least_raise_removes_it():
    held = workspace(service({0: 2, 100: 5, 200: 2}))
    impact = assess(held := remedies.with_limit(held, "web", Limit(name="rack", limit=2)))
    assert (impact.fit.room, impact.fit.limited_by) == (4, "limit:rack")
    assert impact.candidate.expansion.new_values == (("rack", 1),)
    raised = remedies.limit_to_raise(impact)
    assert raised == Limit(name="rack", limit=3)
    assert assess(remedies.with_limit(held, "web", raised)).candidate.binds is None


def test_each_policy_gets_its_own_answer():
    held = workspace()
    impact = assess(held.with_service(candidate=held.service.current.replace(max=8)))
    assert [side.binds for side in impact.sides.values()] == ["room", None]
    assert [side.asked.peak for side in impact.sides.values()] == [9, 8]


def test_a_room_handed_to_the_tuner_does_not_hide_the_shortfall():
    impact = assess(remedies.with_room(workspace(), 5))
    assert (impact.service.world.room, impact.service.tuning_choices.within_room) == (5, True)
    assert (impact.candidate.asked.peak, impact.candidate.running.peak) == (9, 8)
    assert any("room of 5 is set aside" in note for note in words.notes(impact))


def test_the_guarantee_the_refusal_and_the_share():
    impact = assess(workspace(tiers=tiers()))
    standing, side = impact.standing, impact.candidate
    assert (standing.bucket, standing.guaranteed_count, standing.admitted_count) == ("shop", 4, 7)
    counts = np.array([0, 2, 8])
    assert standing.usage(counts)[:, 0].tolist() == [2, 4, 10]
    # shop's weight is 6 of the 8 guaranteed cores.
    assert standing.dominant_share(counts) == pytest.approx(np.array([2, 4, 10]) / 11 / 0.75)
    assert side.seconds_over_guarantee == side.seconds_refused == 300  # stuck at 8 until 400
    assert (side.binds, side.within_all.scores.peak_count) == ("tier", 7)


@pytest.mark.parametrize(("peak", "lost"), [(5, []), (6, ["etl-1"]), (7, ["etl-0", "etl-1"])])
def test_queued_tasks_lose_what_remains_of_the_tier(peak, lost):
    side = assess(workspace(service({0: 2, 100: peak}), tiers=tiers())).candidate
    assert side.displaced["id"].tolist() == lost


def test_the_jobs_own_queue_is_not_counted_twice():
    queued = ALLOCATIONS + "web-2,web,,PENDING,1,100,0,shop\n"
    held = workspace(service({0: 2, 100: 5}), allocations=queued, tiers=tiers())
    impact = assess(held)
    assert impact.candidate.displaced.empty
    assert (impact.sizes[0].today, impact.sizes[0].at_counts) == (5, (7,))


def test_raising_the_guarantee_admits_the_peak_and_says_who_pays():
    held = workspace(service({0: 2, 100: 8}), tiers=tiers())
    raised = remedies.guarantee_to_raise(assess(held))
    assert raised == Allotment(tier=0, bucket="shop", cpu=10, mem_mb=2000)
    impact = assess(with_allotment(held, raised))
    assert (impact.candidate.binds, impact.candidate.seconds_over_guarantee) == (None, 0)
    assert any("refuse 2 queued tasks of data" in note for note in words.notes(impact))


@pytest.mark.parametrize(
    ("cpu", "capacity", "admitted"),
    [(1, 1_000_011, 1_000_007), (0.1, 8, 22), (1.5, 9, 3), (0, 11, None)],
    ids=["far off", "drift", "guarantee and remainder do not combine", "no size"],
)
def test_the_count_at_which_fenzo_refuses(cpu, capacity, admitted):
    held = workspace(tiers=tiers(TIERS.replace("0,,11", f"0,,{capacity}")))
    held = held.replace(cluster=held.cluster.replace(hosts=None))
    impact = assess(remedies.with_what_if(held, WhatIf(job="web", cpu=cpu, mem=0)))
    assert impact.standing.admitted_count == admitted


def test_a_bucket_that_other_jobs_fill_is_always_over():
    impact = assess(workspace(tiers=tiers(TIERS.replace("shop,6", "shop,1"))))
    assert impact.standing.guaranteed_count == -1
    assert impact.candidate.seconds_over_guarantee == 1000


def test_placed_instances_keep_their_size_when_new_ones_grow():
    held = remedies.with_what_if(workspace(tiers=tiers()), WhatIf(job="web", cpu=2))
    impact = assess(held)
    assert impact.fit.room == 4  # the hosts have 1, 3 and 2 cores free
    assert impact.standing.usage(np.array([0, 1, 2, 3]))[:, 0].tolist() == [2, 3, 4, 6]
    assert [(own.today, *own.at_counts) for own in impact.sizes[:2]] == [(4, 4), (2, 4)]


@pytest.mark.parametrize(("steps", "small"), [({0: 2, 100: 9}, 10), ({0: 1}, 3)])
def test_size_buckets_at_the_peak_that_can_run(steps, small):
    sizes = assess(workspace(service(steps))).sizes
    assert [(own.today, *own.at_counts) for own in sizes[:3]] == [(4, small), (2, 2), (0, 0)]


def test_the_usual_wait_is_that_of_tasks_of_the_same_size():
    waits = {"web-0": 30, "web-1": 50, "db-0": 900}
    rows = [f"{task},PENDING,0\n{task},RUNNING,{wait}" for task, wait in waits.items()]
    events = read_events_file("\n".join(["id,status,time", *rows]).encode(), "events.csv")
    impact = assess(workspace(events=events))
    assert (impact.wait.median_s, remedies.usual_startup_s(impact)) == (40, 40)


def test_unusable_events_cost_only_the_wait():
    events = read_events_file(b"id,status,time\nghost,PENDING,1\n", "events.csv")
    impact = assess(workspace(events=events))
    assert (impact.wait, impact.fit.room) == (None, 8)
    assert "ghost" in words.gaps(impact)[-1]


def test_some_inputs_give_some_parts():
    whole = workspace(tiers=tiers())
    no_hosts = assess(whole.replace(cluster=whole.cluster.replace(hosts=None))).candidate
    assert (no_hosts.seconds_without_room, no_hosts.seconds_over_guarantee) == (None, 100)
    no_metrics = assess(whole.with_service(workload=None))
    assert (no_metrics.candidate, no_metrics.fit.room) == (None, 8)
    no_cluster = assess(whole.replace(cluster=None))
    assert words.headline(no_cluster) == "web asks for up to 9 instances."
    assert words.gaps(no_cluster)[0].startswith("Hosts would add")


@pytest.mark.parametrize(
    ("name", "chosen", "job"),
    [("web", None, "web"), ("web", "db", "db"), ("web", "gone", "web"), ("api", None, None)],
)
def test_a_service_is_tied_by_choice_and_else_by_name(name, chosen, job):
    impact = assess(workspace(service(name=name).replace(job=chosen)))
    assert (impact.job and impact.job.name) == job


def test_the_samples_story():
    held = load_workspace()
    tuned = {"check.requests.target": "75", "check.requests.max_scale_up": ""}
    held = held.with_service(candidate=apply_settings(held.service.current, tuned))
    impact = assess(held)
    assert (impact.candidate.binds, impact.fit.limited_by) == ("room", "limit:rack")
    impact = assess(
        held := remedies.with_limit(held, "storefront", remedies.limit_to_raise(impact))
    )
    assert impact.candidate.binds == "tier"
    impact = assess(with_allotment(held, remedies.guarantee_to_raise(impact)))
    assert impact.candidate.binds is None


def test_the_refusal_is_where_admitting_one_by_one_stops():
    random = np.random.default_rng(5)
    for cpu, capacity, guarantee in random.integers(1, (30, 300, 120), (40, 3)) / 10:
        text = TIERS.replace("0,,11", f"0,,{capacity}").replace("shop,6", f"shop,{guarantee}")
        held = remedies.with_what_if(workspace(tiers=tiers(text)), WhatIf(job="web", cpu=cpu))
        standing = assess(held).standing
        assert standing.admitted_count == 2 + standing.growth.admitted(1000)
