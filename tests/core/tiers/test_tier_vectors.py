import pytest

from core.resources.allocations import Allocations, allocation_frame
from core.tiers.admission import admit
from core.tiers.config import RESOURCES, Allotment, TierConfig
from core.tiers.demand import demand_of
from core.tiers.reasons import reasons
from core.tiers.suggest import draft, suggest
from core.tiers.tier import Ledger
from tests.support import vectors

KEYS = ("cpu", "mem", "network", "disk")


def amounts(entry):
    return tuple(entry[key] for key in KEYS)


def case_of(vector):
    rows = [
        Allotment.of(number, bucket, amounts(entry))
        for number, tier in enumerate(vector["tiers"])
        for bucket, entry in {"": tier["capacity"], **tier["guarantees"]}.items()
        if entry
    ]
    tasks = vector["running"] + vector["queued"]
    names = dict(zip(RESOURCES, KEYS, strict=True)) | {n: n for n in ("id", "tier", "bucket")}
    columns = {name: [task[key] for task in tasks] for name, key in names.items()}
    columns["status"] = ["RUNNING"] * len(vector["running"]) + ["PENDING"] * len(vector["queued"])
    config = TierConfig(rows=tuple(rows)) if vector["sla"] else None
    return config, Allocations(frame=allocation_frame(columns))


def test_allocation_shares_match_fenzo():
    def shares(ledger, buckets):
        return dict(zip(buckets, ledger.shares(buckets).values.tolist(), strict=True))

    for vector in vectors("tier-shares"):
        ledger = Ledger()
        states = [shares(ledger, vector["buckets"])]
        for allocation in vector["allocs"]:
            ledger.allocate(allocation["bucket"], amounts(allocation))
            states.append(shares(ledger, vector["buckets"]))
        ledger.queue_in(vector["queued"])
        found = {"state_free": states, "in_tier": shares(ledger, vector["buckets"])}
        assert found == vector["expect"], vector["name"]


def test_admission_matches_fenzo():
    for vector in vectors("tier-queue"):
        config, tasks = case_of(vector)
        admission, expected = admit(config, demand_of(tasks)), vector["expect"]
        queue, buckets = admission.queue, admission.buckets
        outcomes = ["admitted" if admitted else "refused" for admitted in queue["admitted"]]
        order = [list(pair) for pair in zip(queue["id"], outcomes, strict=True)]
        assert order == expected["order"], vector["name"]
        assert all(reasons(queue))
        keys = list(zip(buckets["tier"], buckets["bucket"], strict=True))
        for when, column in (("before", "dominant_share"), ("after", "dominant_share_after")):
            tiers = enumerate(expected[f"shares_{when}"])
            shares = {(n, bucket): share for n, tier in tiers for bucket, share in tier.items()}
            found = dict(zip(keys, buckets[column], strict=True))
            assert found == pytest.approx(shares, 1e-9, 0), vector["name"]


def test_a_suggestion_admits_its_bucket_and_a_step_less_does_not():
    def refuses(config, demand, key):
        tried = admit(config, demand).tried
        return not tried["admitted"][(tried["tier"] == key[0]) & (tried["bucket"] == key[1])].all()

    lowered = 0
    for vector in vectors("tier-queue")[::8]:
        config, tasks = case_of(vector)
        demand = demand_of(tasks)
        buckets = admit(config, demand).buckets
        for key in buckets.loc[buckets["refused"] > 0, ["tier", "bucket"]].to_numpy()[:1].tolist():
            found = suggest(config, tasks, *key)
            assert not refuses(found.outcome.config, demand, key)
            assert not refuses(config.with_rows(found.covering), demand, key)
            held = config.find(*key) or Allotment(tier=0)
            for resource, step in zip(RESOURCES, (0.01, 1, 1, 1), strict=True):
                less = round(getattr(found.smallest, resource) - step, 2)
                if less >= getattr(held, resource):
                    lowered += 1
                    smaller = found.smallest.replace(**{resource: less})
                    assert refuses(config.with_rows(smaller), demand, key), vector["name"]
    assert lowered > 20


def test_a_draft_admits_the_whole_queue():
    for vector in vectors("tier-queue")[::8]:
        demand = demand_of(case_of(vector)[1])
        assert admit(draft(demand), demand).tried["admitted"].all(), vector["name"]
