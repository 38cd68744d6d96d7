"""Advice is checked by following it: it must bring what it promises."""

import random
import re

import pytest

from core.formats.typed import parse_constraint
from core.impact import remedies, rows, words
from core.impact.assess import assess
from core.impact.sample import mixture
from core.resources.cluster import ClusterChoices
from core.resources.demand import FitRules, Limit, Size, WhatIf
from core.resources.explain import expansion_in_words
from core.resources.headroom import hosts_needed
from core.workspace.tier_changes import with_allotment
from sample_data.company import load_workspace
from tests.core.impact.cases import service, tiers, workspace
from tests.core.resources.clusters import cluster_of, fit_of

HEADER = "host,cpu,mem_mb,rack,zone\n"
# R2 lies in both zones, so the limits cross.
HOSTS = HEADER + (
    "a,16,65536,R1,east\nb,16,65536,R1,east\nc,8,32768,R2,east\n"
    "d,32,131072,R2,west\ne,16,16384,R3,west\nf,8,65536,R3,west\n"
)
TASKS = "job,host,cpu,mem_mb\n" + (
    "web,a,2,4096\nweb,a,2,4096\nweb,c,2,4096\ndb,e,0.5,14336\nbatch,f,7.5,2560\n"
)


def number(text):
    return int(text.replace(",", ""))


def hosts_as_worded(sentence):
    """Rows for the hosts table, from the sentence alone."""
    total, cores, memory, unit, where = re.search(
        r"add ([\d,]+) hosts? \(each ([\d.]+) cores? and ([\d,.]+) (MB|GB) of memory\)([^.]*)",
        sentence,
    ).groups()
    size = f"{cores},{float(memory.replace(',', '')) * (1024 if unit == 'GB' else 1)}"
    usual = {"rack": "R1", "zone": "east"}
    usual |= dict(re.findall(r"(rack|zone) is (?!not)(\w+)", sentence))
    usual |= dict.fromkeys(re.findall(r"(rack|zone) is not", sentence), "other")
    batches = []
    for part in where.removeprefix(", with ").split(", and "):
        count, place = re.fullmatch(r"([\d,]*)(?: in (.*))?", part).groups("")
        if several := re.fullmatch(r"each of (\w+) (.*)", place):
            batches += [(count, f"{several[1]} {one}") for one in re.split(", | and ", several[2])]
        else:
            batches.append((count or total, place))
    found = []
    for batch, (count, place) in enumerate(batches):
        hosts = [dict(usual) for _ in range(number(count))]
        groups = [hosts]
        for part in reversed(place.split(" of ") if place else ()):
            new = re.fullmatch(
                r"(\d+) new (rack|zone)s?(?: \(at most (\d+) hosts? in each\))?", part
            )
            name, value = (new[2], None) if new else part.split()
            most = int(new[3]) if new and new[3] else len(hosts)
            groups = [
                group[at : at + most] for group in groups for at in range(0, len(group), most)
            ]
            assert not new or len(groups) == int(new[1])
            for at, group in enumerate(groups):
                for host in group:
                    host[name] = value or f"new{batch}x{at}"
        found += hosts
    assert len(found) == number(total)
    return "".join(f"n{at},{size},{host['rack']},{host['zone']}\n" for at, host in enumerate(found))


def random_case(draw):
    crossing = draw.random() < 0.3
    hosts = HEADER
    for at in range(count := draw.randint(1, 9)):
        rack = draw.randint(1, 4)
        zone = draw.choice(("east", "west")) if crossing else ("east", "west")[rack % 2]
        hosts += f"h{at},{draw.choice((2, 4, 7.5))},{draw.choice((4096, 15000))},R{rack},{zone}\n"
    tasks = "job,host,cpu,mem_mb,tier,bucket\n"
    for job in ("web", *draw.choices(("web", "db"), k=draw.randint(0, 8))):
        size = "1,1000" if job == "web" else "2,3000"
        bucket = "shop" if job == "web" else draw.choice(("shop", "data"))
        tasks += f"{job},h{draw.randrange(count)},{size},{draw.choice((0, 0, 1))},{bucket}\n"
    most = {"host": 3, "rack": 7, "zone": 12}
    only = draw.choice(("", "", "", "zone=east", "zone!=west", "rack=R1|R2", "rack!=R1"))
    what_if = WhatIf(
        job="web",
        mem=draw.choice((None, 5000)),
        limits=[Limit(name=n, limit=draw.randint(1, most[n])) for n in most if draw.random() < 0.5],
        constraints=[parse_constraint(only)] if only else [],
    )
    rules = FitRules(host_overhead=Size(cpu=draw.choice((0, 0, 0.5))))
    policy = service({0: 2, 100: draw.randint(3, 40), 200: 3})
    return hosts, tasks, policy, ClusterChoices(rules=rules).with_what_if(what_if)


@pytest.mark.parametrize("seed", range(8))
def test_the_hosts_as_worded_or_the_limit_as_suggested_leave_no_shortfall(seed):
    draw, followed = random.Random(seed), 0
    for _ in range(30):
        hosts, tasks, policy, choices = random_case(draw)
        held = workspace(policy, hosts=hosts, allocations=tasks, cluster_choices=choices)
        impact = assess(held)
        side = impact.candidate
        assert f" {side.wanted.peak} instances" in words.headline(impact)
        if side.expansion.hosts:
            more = hosts_as_worded(words.room_sentences(side)[-1])
            grown = assess(held.replace(cluster=cluster_of(hosts + more, tasks)))
            assert grown.fit.room >= side.wanted.peak
            assert (grown.candidate.expansion.hosts, grown.candidate.seconds_without_room) == (0, 0)
            followed += 1
        if limit := remedies.limit_to_raise(impact):
            assert assess(remedies.with_limit(held, "web", limit)).fit.room >= side.wanted.peak
    assert followed > 10


@pytest.mark.parametrize("follow", [False, True])
def test_the_suggested_guarantee_admits_all_that_has_room(follow):
    draw, followed = random.Random(1), 0
    for _ in range(60):
        hosts, tasks, policy, _ = random_case(draw)
        shop = draw.choice(("", "0,shop,2,2000\n", "1,shop,3,9000\n"))
        plan = tiers(f"tier,bucket,cpu,mem_mb\n0,,6,20000\n1,,4,9000\n0,data,4,6000\n{shop}")
        plan = plan.replace(follow_guarantees=follow)
        held = workspace(policy, hosts=hosts, allocations=tasks, tiers=plan)
        impact = assess(held)
        if guarantee := remedies.guarantee_to_raise(impact):
            after = assess(with_allotment(held, guarantee))
            wanted = min(impact.candidate.wanted.peak, impact.fit.room)
            assert after.standing.admitted_count >= wanted
            assert after.candidate.seconds_refused == 0
            followed += 1
    assert followed > 10


@pytest.mark.parametrize(
    ("limits", "only", "where"),
    [
        (["rack=3"], "", ", with 1 in rack R3, and 1 in 1 new rack."),
        (["rack=3"], "zone=east", " in 2 new racks (at most 1 host in each). Each must meet"),
    ],
)
def test_a_host_goes_where_a_limit_has_room_and_the_job_may_run(limits, only, where):
    found = fit_of(cluster_of(HOSTS, TASKS), *limits, only=only, job="web")
    assert f"of memory){where}" in expansion_in_words(hosts_needed(found, 12))


@pytest.mark.parametrize(
    ("limit", "only"), [("zone=4", "zone=east"), ("zone=4", "rack=R1"), ("rack=9", "host=a")]
)
def test_no_new_zone_or_host_is_asked_for_that_the_job_could_not_use(limit, only):
    hosts = HOSTS.replace("R2,west", "R3,west")
    expansion = hosts_needed(fit_of(cluster_of(hosts, TASKS), limit, only=only, job="web"), 12)
    assert (expansion.hosts, expansion.new_values) == (None, ())
    assert "leave new hosts no place" in expansion_in_words(expansion)


@pytest.mark.parametrize("held_back", [{"max": 5}, {"cooldown_s": 600}])
def test_the_figures_are_those_of_the_need_in_the_headline(held_back):
    policy = service({0: 2, 10: 3, 100: 9, 150: 14, 200: 3, 400: 9, 420: 3})
    impact = assess(workspace(policy.replace(candidate=policy.candidate.replace(**held_back))))
    assert "needs 14" in words.headline(impact)
    figures = rows.figures(impact.candidate)
    assert [figures[name] for name in ("Load needs", "Without room", "Hosts needed")] == [
        "14",
        "2 min",
        "2",
    ]
    assert words.room_sentences(impact.candidate)[1:] == [
        "The room runs out on day 1, 00:01: the load needs more in 2 stretches, 2 min in all, "
        "and the most on day 1, 00:02.",
        "The need of 14 is 6 instances short: add 2 hosts (each 4 cores and 8,000 MB of memory).",
    ]


def test_a_users_service_is_never_held_against_the_samples_cluster():
    sample, mine = load_workspace(), service(name="storefront")
    assert mixture(sample) == mixture(workspace()) == ""
    held = sample.with_policy(mine.source, mine.current).with_series(mine.series)
    impact = assess(held.with_service(workload=mine.workload, world=mine.world))
    assert (impact.job, impact.fit, impact.standing, impact.wait) == (None,) * 4
    assert words.headline(impact) == "storefront asks for up to 9 instances."


def test_the_samples_service_on_a_users_cluster_says_so_in_its_headline():
    held = workspace(sample=frozenset({"policy", "metrics"}))
    assert "your hosts and allocations to the synthetic sample's policy" in mixture(held)
    assert words.headline(assess(held)).startswith("web (partly on sample data) asks")
