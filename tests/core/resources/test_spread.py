import pytest

from core.errors import InputError
from core.resources.allocations import Allocations, allocation_frame
from core.resources.cluster import assemble
from core.resources.demand import JobDefinition, Limit, Size, ValueConstraint
from core.resources.fit import fit
from core.resources.hosts import Hosts, attributes_from, host_frame
from core.resources.spread import Spread
from tests.support import vectors


def cluster_of(case):
    entries = [[(e["name"], e["values"]) for e in own] for own in case["hosts"].values()]
    frame = host_frame({"host": list(case["hosts"]), "cpu": 1000.0})
    tasks = [task for task in case["tasks"] if task["job"] == case["job"]]
    columns = {key: [task[key] or "" for task in tasks] for key in ("id", "job", "status", "host")}
    return assemble(
        Hosts(frame=frame, attributes=attributes_from(entries)),
        Allocations(frame=allocation_frame(columns)),
    )


def rules_of(case):
    return [(Limit if "limit" in own else ValueConstraint)(**own) for own in case["constraints"]]


def state(spread, rules):
    verdicts = [spread.verdicts(rule) for rule in rules]
    names = spread.hosts.attributes["name"].unique()
    return {
        "counts": {name: counts for name in names if (counts := spread.counts(name))},
        "verdicts": {
            host: [own[row] for own in verdicts] for row, host in enumerate(spread.hosts.names)
        },
    }


def test_every_vector():
    for case in vectors("attributes"):
        if case["expect"] == {"error": "unknown_host"}:
            with pytest.raises(InputError, match="unknown host"):
                cluster_of(case)
            continue
        cluster, rules = cluster_of(case), rules_of(case)
        spreads = [Spread(cluster.hosts, cluster.instances(case["job"]))]
        for host in case["placements"]:
            spreads.append(spreads[-1].place(host))
        assert [state(spread, rules) for spread in spreads] == case["expect"], case["name"]

        demand = JobDefinition(
            job=case["job"],
            size=Size(cpu=1),
            limits=[rule for rule in rules if isinstance(rule, Limit)],
            constraints=[rule for rule in rules if isinstance(rule, ValueConstraint)],
        )
        some_host_passes = any(set(own) <= {"OK"} for own in case["expect"][0]["verdicts"].values())
        assert (fit(cluster, demand).fits > 0) == some_host_passes, case["name"]
