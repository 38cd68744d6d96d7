"""Advice is checked by following it, as it is worded."""

import re

from hypothesis import given, settings
from hypothesis import strategies as st

from core.resources.allocations import Allocations, allocation_frame
from core.tiers.admission import admit, changes
from core.tiers.config import RESOURCES, Allotment, TierConfig
from core.tiers.demand import demand_under
from core.tiers.reasons import UNITS, advice, misplaced, resources_text
from core.tiers.suggest import draft, suggest, suggest_in_each_tier

TIERS, BUCKETS = st.integers(0, 2), st.sampled_from("abc")
SIZES = st.sampled_from([0, 0.1, 1 / 3, 1, 4, 7.77, 12345.611, 2_000_000.4])
AMOUNTS = st.tuples(SIZES, SIZES, st.sampled_from([0, 0, 5]), st.just(0))
STATUSES = st.sampled_from(["RUNNING", "PENDING", "PENDING"])


@st.composite
def tasks(draw):
    rows = draw(st.lists(st.tuples(TIERS, BUCKETS, STATUSES, AMOUNTS), min_size=3, max_size=9))
    tiers, buckets, statuses, sizes = map(list, zip(*rows, strict=True))
    named = draw(st.sampled_from([True, True, False]))
    columns = {"id": list(map(str, range(len(rows)))), "bucket": buckets, "status": statuses}
    columns |= {"tier": tiers if named else 0}
    columns |= dict(zip(RESOURCES, zip(*sizes, strict=True), strict=True))
    return Allocations(frame=allocation_frame(columns), tiers_named=named)


@st.composite
def configs(draw):
    keys = st.tuples(TIERS, st.just("") | BUCKETS)
    rows = draw(st.dictionaries(keys, AMOUNTS, min_size=1, max_size=5))
    unstated = draw(st.sampled_from([(), (), ("mem_mb",)]))
    left_out = dict.fromkeys(unstated, 0)
    return TierConfig(
        rows=tuple(
            Allotment.of(*key, amounts).replace(**left_out) for key, amounts in rows.items()
        ),
        unstated=unstated,
    )


def admitted(config, allocations, follow):
    return admit(config, demand_under(allocations, config, follow))


def refusing(admission):
    table = admission.buckets
    return [tuple(key) for key in table.loc[table["refused"] > 0, ["tier", "bucket"]].to_numpy()]


def as_worded(tier, bucket, text):
    found = (re.search(rf"(\S+) {unit.rstrip('s')}", text) for unit in UNITS.values())
    return Allotment.of(tier, bucket, [float(m[1].replace(",", "")) if m else 0 for m in found])


@settings(max_examples=60)
@given(configs(), tasks(), st.booleans())
def test_a_suggestion_gives_what_it_promises(config, allocations, follow):
    before = admitted(config, allocations, follow)
    for key in refusing(before)[:2]:
        found = suggest(config, allocations, *key, follow)
        worded = as_worded(*key, advice(found)[0])
        after = admitted(config.with_rows(worded), allocations, follow)
        assert key not in refusing(after)
        assert changes(before, after)[1]["id"].tolist() == found.displaced["id"].tolist()
        covering = as_worded(*key, resources_text(found.covering.amounts))
        closed = config.with_rows(covering, Allotment(tier=key[0]))
        assert key not in refusing(admitted(closed, allocations, follow))


@settings(max_examples=40)
@given(configs(), tasks(), st.booleans())
def test_suggestions_for_each_tier_admit_the_whole_bucket(config, allocations, follow):
    found = suggest_in_each_tier(config, allocations, "a", follow)
    raised = found[-1].outcome.config if found else config
    assert "a" not in [bucket for _, bucket in refusing(admitted(raised, allocations, follow))]


@settings(max_examples=40)
@given(tasks(), st.booleans())
def test_a_draft_admits_everything(allocations, follow):
    drafted = draft(demand_under(allocations, None, follow))
    assert not refusing(admitted(drafted, allocations, follow))


@settings(max_examples=40)
@given(configs(), tasks())
def test_following_guarantees_leaves_no_bucket_misplaced(config, allocations):
    assert misplaced(admitted(config, allocations, True)) == []
