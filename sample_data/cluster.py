"""The synthetic company's hosts and tiers, what runs and waits on them, and a week of events."""

import csv
import random
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from core.base.wording import iso_time
from core.formats.cluster.files import parse, read_cluster
from core.formats.events import read_events_file
from core.formats.tabular import read_table
from core.formats.tiers import read_tiers
from core.resources.cluster import Cluster, ClusterChoices
from core.resources.demand import Limit, WhatIf
from core.resources.scalar import Resources
from core.sla.inputs import Events
from core.tiers.config import TierPlan
from sample_data import END_S, FILES

HOSTS_FILE, ALLOCATIONS_FILE = "hosts.csv", "allocations.csv"
EVENTS_FILE, TIERS_FILE = "events.csv", "tiers.csv"
CHOICES = ClusterChoices(
    job="storefront",
    what_ifs=(
        WhatIf(job="storefront", count=70, limits=(Limit(name="rack", limit=4),)),
        WhatIf(job="search", limits=(Limit(name="host", limit=1),)),
        WhatIf(job="ledger-db", limits=(Limit(name="zone", limit=2),)),
    ),
)

_PLACEMENT_SEED, _EVENTS_SEED = 7, 11
_GB = 1024
_RACKS, _RACKS_IN_ZONE = 12, 4
_SHAPES = {
    "general": Resources(cpu=16, mem=64 * _GB, disk=400 * _GB),
    "compute": Resources(cpu=32, mem=64 * _GB, disk=400 * _GB),
    "memory": Resources(cpu=16, mem=128 * _GB, disk=800 * _GB),
    "gpu": Resources(cpu=32, mem=192 * _GB, disk=1600 * _GB, gpu=4),
}
_IN_EACH_RACK = ("general",) * 5 + ("compute",) * 2 + ("memory",)
_GPU_RACKS = (2, 4, 6, 8, 10, 12)


class _Job(NamedTuple):
    name: str
    bucket: str
    cpu: float
    mem_gb: float
    disk_gb: float
    placed: int
    waiting: int = 0
    gpu: int = 0
    network_mbps: int = 100
    per_rack: int = 99
    production: bool = True
    service: bool = True
    revocable: bool = False


_TIERS = {"shop": 0, "discovery": 0, "payments": 0, "media": 1, "analytics": 1, "ml": 1}
_JOBS = (
    _Job("storefront", "shop", 2, 4, 4, 24, network_mbps=200, per_rack=3),
    _Job("search", "discovery", 2, 8, 20, 9, per_rack=1),
    _Job("thumbnailer", "media", 1, 2, 2, 4),
    _Job("model-training", "ml", 8, 48, 200, 6, waiting=6, gpu=2, service=False),
    _Job("ranking-model", "ml", 4, 16, 40, 5, waiting=5, gpu=1),
    _Job("warehouse", "analytics", 20, 40, 120, 6, network_mbps=500),
    _Job("ledger-db", "payments", 8, 48, 300, 6, per_rack=1),
    _Job("catalog-cache", "shop", 2, 28, 2, 20, network_mbps=400),
    _Job("transcoder", "media", 12, 12, 60, 10, network_mbps=400),
    _Job("indexer", "discovery", 6, 24, 48, 10, waiting=2),
    _Job("nightly-etl", "analytics", 4, 12, 24, 30, service=False, revocable=True),
    _Job("feature-builder", "ml", 4, 16, 24, 4, waiting=14),
    _Job("recommendations", "discovery", 4, 12, 8, 18, waiting=2),
    _Job("checkout", "payments", 2, 6, 4, 24, waiting=3),
    _Job("fraud-check", "payments", 3, 8, 6, 12, waiting=1),
    _Job("clickstream", "analytics", 2, 6, 12, 32, network_mbps=300),
    _Job("cart", "shop", 1, 3, 2, 30),
    _Job("storefront-staging", "shop", 1, 2, 4, 12, production=False, revocable=True),
    _Job("notebooks", "analytics", 1, 8, 10, 14, production=False),
    _Job("image-proxy", "media", 0.5, 1, 1, 36, network_mbps=250),
    _Job("autocomplete", "discovery", 0.5, 0.75, 1, 20, network_mbps=50),
    _Job("webhooks", "payments", 0.25, 0.5, 0.5, 12, network_mbps=20),
)
_HOUR_S = 3600
_WEEK_S = 7 * 24 * _HOUR_S
# In tier 0, shop's guarantee and the tier's remainder hold 56 storefront instances, while payments
# leaves much of its own idle. In tier 1, ml starves beside the idle guarantees of the other two.
_GUARANTEES = """tier,bucket,cpu,mem_mb,network_mbps,disk_mb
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


@dataclass
class _Host:
    name: str
    rack: int
    kind: str
    free: Resources
    appeal: float
    """Uneven, so that some hosts fill up as they do under bin packing."""
    jobs: Counter[str] = field(default_factory=Counter)


def generate() -> dict[str, str]:
    rng = random.Random(_PLACEMENT_SEED)
    hosts = [
        _Host(f"r{rack:02}-h{slot}", rack, kind, _SHAPES[kind], rng.choice((1, 3, 12)))
        for rack in range(1, _RACKS + 1)
        for slot, kind in enumerate(_IN_EACH_RACK + ("gpu",) * (rack in _GPU_RACKS), 1)
    ]
    placed = [(job, n, _place(job, hosts, rng)) for job in _JOBS for n in range(job.placed)]
    # One task was started by hand on a host with no memory left for it.
    stray = next(job for job in _JOBS if job.name == "notebooks")
    placed.append((stray, stray.placed, min(hosts, key=lambda host: host.free.mem).name))
    waiting = [(job, job.placed + n, "") for job in _JOBS for n in range(job.waiting)]
    waiting.sort(key=lambda task: task[1] - task[0].placed)
    allocations = _csv(
        "id,job,host,status,cpu,mem_mb,disk_mb,gpu,network_mbps,tier,bucket,instance,"
        "production,service,revocable",
        (_allocation_row(*task) for task in placed + waiting),
    )
    return {
        HOSTS_FILE: _csv("host,cpu,mem_mb,disk_mb,gpu,rack,zone,class", map(_host_row, hosts)),
        ALLOCATIONS_FILE: allocations,
        EVENTS_FILE: _events(allocations),
        TIERS_FILE: _GUARANTEES,
    }


def load() -> Cluster:
    hosts, allocations = (
        parse((FILES / name).read_bytes(), name) for name in (HOSTS_FILE, ALLOCATIONS_FILE)
    )
    return read_cluster([hosts], [allocations])


def load_events() -> Events:
    return read_events_file((FILES / EVENTS_FILE).read_bytes(), EVENTS_FILE).replace(notes=())


def load_tiers() -> TierPlan:
    return read_tiers(read_table((FILES / TIERS_FILE).read_bytes(), TIERS_FILE))


def _size(job: _Job) -> Resources:
    return Resources(cpu=job.cpu, mem=job.mem_gb * _GB, disk=job.disk_gb * _GB, gpu=job.gpu)


def _place(job: _Job, hosts: list[_Host], rng: random.Random) -> str:
    size = _size(job)
    in_rack: Counter[int] = Counter()
    for host in hosts:
        in_rack[host.rack] += host.jobs[job.name]
    suitable = [
        host
        for host in hosts
        if host.free.contains(size)
        and not _SHAPES[host.kind].has_resource_type(size, "GPU")
        and in_rack[host.rack] < job.per_rack
    ]
    [host] = rng.choices(suitable, [host.appeal for host in suitable])
    host.free -= size
    host.jobs[job.name] += 1
    return host.name


def _host_row(host: _Host) -> list[object]:
    zone = "abc"[(host.rack - 1) // _RACKS_IN_ZONE]
    return [host.name, *_amounts(_SHAPES[host.kind]), f"r{host.rack:02}", f"west-{zone}", host.kind]


def _allocation_row(job: _Job, instance: int, host: str) -> list[object]:
    identity = (f"{job.name}-{instance}", job.name, host, "RUNNING" if host else "PENDING")
    flags = (str(flag).lower() for flag in (job.production, job.service, job.revocable))
    owner = (_TIERS[job.bucket], job.bucket, instance)
    return [*identity, *_amounts(_size(job)), job.network_mbps, *owner, *flags]


def _amounts(resources: Resources) -> list[str]:
    return [f"{amount:.10g}" for amount in resources.amounts]


def _csv(header: str, rows: Iterable[list[object]]) -> str:
    return "\n".join([header, *(",".join(map(str, row)) for row in rows), ""])


def _events(allocations: str) -> str:
    rng, tasks = random.Random(_EVENTS_SEED), csv.DictReader(allocations.splitlines())
    events = [(at, task["id"], status) for task in tasks for status, at in _life(task, rng)]
    events.sort(key=lambda event: event[0])
    return _csv("id,status,time", [[task, status, iso_time(at)] for at, task, status in events])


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
