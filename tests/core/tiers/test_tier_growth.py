import numpy as np

from core.impact.standing import Growth
from core.tiers.admission import admit
from core.tiers.config import Allotment, TierConfig
from core.tiers.demand import demand_of, homes_in
from core.tiers.reasons import misplaced, reasons, warnings
from core.tiers.suggest import suggest
from sample_data import FILES, cluster
from tests.allocations import read_allocations

TASKS = read_allocations(
    b"id,bucket,status,cpu\nr,a,RUNNING,2\nb1,b,PENDING,4\na1,a,PENDING,4\n", "tasks.csv"
)
DEMAND = demand_of(TASKS)


def config(capacity, **guarantees):
    cores = {"": capacity, **guarantees}
    return TierConfig(rows=tuple(Allotment(tier=0, bucket=b, cpu=n) for b, n in cores.items()))


def test_a_refusal_names_the_guarantee_and_the_remainder():
    assert reasons(admit(config(8, a=2, b=1), DEMAND).queue)[1] == (
        "the bucket would use 6 cores, over its guarantee of 2, "
        "and it needs 4 cores where the tier has 2 unreserved"
    )


def test_a_suggestion_shows_whom_it_displaces():
    found = suggest(config(8, a=2, b=1), TASKS, 0, "a")
    # Above 3 cores, less than 4 remain for b1, but a1 needs its guarantee to reach 6.
    assert (found.smallest.cpu, found.displaced["id"].tolist()) == (6, ["b1"])


def test_guarantees_beyond_the_capacity_are_named():
    assert "exceed its capacity by 2 cores" in warnings(admit(config(8, a=5, b=5), DEMAND))[0]


def test_tasks_can_follow_their_guarantee_to_another_tier():
    tiered = config(2, a=2).with_rows(Allotment(tier=1, bucket="b", cpu=4))
    in_tier_0 = TASKS.replace(tiers_named=True)
    assert misplaced(admit(tiered, demand_of(in_tier_0))) == ["b"]
    queue = admit(tiered, demand_of(in_tier_0, homes_in(tiered))).queue
    assert queue[["id", "tier", "admitted"]].to_numpy().tolist() == [
        ["a1", 0, False],
        ["b1", 1, True],
    ]


def test_tasks_that_name_no_tier_are_in_the_one_that_guarantees_them():
    tiered = config(2, a=2).with_rows(Allotment(tier=1, bucket="b", cpu=4))
    admission = admit(tiered, DEMAND)
    assert admission.queue[["id", "tier", "admitted"]].to_numpy().tolist() == [
        ["a1", 0, False],
        ["b1", 1, True],
    ]
    assert misplaced(admission) == []
    growth = Growth.of(tiered, DEMAND, 0, "b", (1, 0, 0, 0))
    assert (growth.tier, growth.admitted(9)) == (1, 4)
    smaller = tiered.with_rows(Allotment(tier=1, bucket="b", cpu=1))
    assert suggest(smaller, TASKS, 1, "b").smallest.cpu == 4


def test_growth_worked_by_hand():
    growth = Growth.of(config(8, a=3, b=1), DEMAND, 0, "a", (1, 0, 0, 0))
    assert growth.admitted(100) == 1 + 4
    assert growth.usage(np.array([-1, 4]))[:, 0].tolist() == [1, 6]
    assert growth.dominant_share(np.array([4])).tolist() == [6 / 8 / 0.75]
    assert [growth.displaced(extra)["id"].tolist() for extra in (1, 2)] == [[], ["b1"]]


def test_the_sample_refuses_storefront_past_56_until_shop_is_raised():
    demand = demand_of(read_allocations((FILES / "allocations.csv").read_bytes(), "sample"))
    held, size = cluster.load_tiers().current, (2, 4096, 200, 4096)
    assert 24 + Growth.of(held, demand, 0, "shop", size).admitted(46) == 56
    raised = held.with_rows(
        held.find(0, "shop").replace(cpu=222), held.find(0, "payments").replace(cpu=144)
    )
    growth = Growth.of(raised, demand, 0, "shop", size)
    assert (growth.admitted(46), len(growth.displaced(46))) == (46, 0)
    assert not warnings(admit(raised, demand))
