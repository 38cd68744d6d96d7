"""The synthetic company's tiers, and a week of events for its tasks."""

import csv
import random
from collections.abc import Iterator

from core.base.wording import iso_time
from core.formats.events import read_events_file
from core.formats.tabular import read_table
from core.formats.tiers import read_tiers
from core.sla.inputs import Events
from core.tiers.config import TierPlan
from sample_data import END_S, FILES, cluster

EVENTS_FILE, TIERS_FILE = "events.csv", "tiers.csv"

_SEED = 11
_HOUR_S = 3600
_WEEK_S = 7 * 24 * _HOUR_S
# In tier 0, shop's guarantee and the tier's remainder hold 56 storefront instances, while payments
# leaves much of its own idle. In tier 1, ml starves beside the idle guarantees of the other two.
_TIERS = """tier,bucket,cpu,mem_mb,network_mbps,disk_mb
0,,554,2752512,45000,4325376
0,shop,160,1048576,28000,524288
0,discovery,160,655360,6000,1048576
0,payments,200,786432,6000,2359296
1,,688,2621440,44000,6815744
1,analytics,400,1179648,20000,2359296
1,media,180,262144,16000,786432
1,ml,64,393216,2000,1572864
"""
# The chance that a task is lost in the week, and the longest that it then stays unplaced.
_OUTAGES = {"ranking-model": (0.9, 6 * _HOUR_S), "warehouse": (0.6, 2 * _HOUR_S)}
_USUAL_OUTAGE = (0.08, 120)


def generate() -> dict[str, str]:
    rng = random.Random(_SEED)
    tasks = csv.DictReader(cluster.generate()[cluster.ALLOCATIONS_FILE].splitlines())
    events = [(at, task["id"], status) for task in tasks for status, at in _life(task, rng)]
    events.sort(key=lambda event: event[0])
    lines = [f"{task},{status},{iso_time(at)}" for at, task, status in events]
    return {EVENTS_FILE: "\n".join(["id,status,time", *lines, ""]), TIERS_FILE: _TIERS}


def load_events() -> Events:
    return read_events_file((FILES / EVENTS_FILE).read_bytes(), EVENTS_FILE).replace(notes=())


def load_tiers() -> TierPlan:
    return read_tiers(read_table((FILES / TIERS_FILE).read_bytes(), TIERS_FILE))


def _life(task: dict[str, str], rng: random.Random) -> Iterator[tuple[str, int]]:
    starved = task["bucket"] == "ml"
    if task["status"] == "PENDING":
        yield "PENDING", END_S - rng.randint(*((1200, 3 * _HOUR_S) if starved else (5, 60)))
        return
    # Large tasks wait longer for a host with room.
    usual_s = 600 if starved else 3 * max(float(task["cpu"]), 1) ** 1.6
    at = END_S - rng.randint(_WEEK_S // 2, _WEEK_S)
    yield from _start(task, at, round(usual_s * rng.lognormvariate(0, 0.5)), rng)
    chance, longest_s = _OUTAGES.get(task["job"], _USUAL_OUTAGE)
    if rng.random() < chance:
        at = END_S - rng.randint(12 * _HOUR_S, _WEEK_S // 3)
        yield "PREEMPTING" if starved else "LOST", at
        yield from _start(task, at + 5, rng.randint(longest_s // 4, longest_s), rng)


def _start(
    task: dict[str, str], at: int, unplaced_s: int, rng: random.Random
) -> Iterator[tuple[str, int]]:
    boot_s = (35 if float(task["cpu"]) <= 1 else 75) * rng.lognormvariate(0, 0.15)
    starting = at + unplaced_s + rng.randint(2, 6)
    yield "PENDING", at
    yield "ASSIGNED", at + unplaced_s
    yield "STARTING", starting
    yield "RUNNING", starting + round(boot_s)
