import pytest

from core.errors import InputError
from core.resources.allocations import Allocations, allocation_frame
from core.resources.cluster import assemble
from core.resources.demand import JobDefinition, Limit, Size, ValueConstraint
from core.resources.fit import fit
from core.resources.hosts import Hosts, attributes_from, host_frame
from core.resources.usage import spread_table
from core.resources.why_not import check_host
from tests.support import vectors


def cluster_of(case, placed_on=()):
    entries = [[(e["name"], e["values"]) for e in own] for own in case["hosts"].values()]
    frame = host_frame({"host": list(case["hosts"]), "cpu": 1000.0})
    tasks = [task for task in case["tasks"] if task["job"] == case["job"]]
    new = {"job": case["job"], "status": "RUNNING"}
    tasks += [new | {"id": f"new-{n}", "host": host} for n, host in enumerate(placed_on)]
    columns = {key: [task[key] or "" for task in tasks] for key in ("id", "job", "status", "host")}
    return assemble(
        Hosts(frame=frame, attributes=attributes_from(entries)),
        Allocations(frame=allocation_frame(columns)),
    )


def rules_of(case):
    return [(Limit if "limit" in own else ValueConstraint)(**own) for own in case["constraints"]]


def verdicts_of(cluster, job, rule):
    """What fit says of each host, as the place for one more instance under this rule alone."""
    kind = "limits" if isinstance(rule, Limit) else "constraints"
    found = fit(cluster, JobDefinition(job=job, size=Size(cpu=1), **{kind: [rule]}))
    for host, allowed in zip(cluster.hosts.names, found.allowed, strict=True):
        refused = any(check.allows == 0 for check in check_host(found, host))
        yield "CONSTRAINT_MISMATCH" if not allowed else "LIMIT_NOT_SATISFIED" if refused else "OK"


def state(cluster, job, rules):
    verdicts = [list(verdicts_of(cluster, job, rule)) for rule in rules]
    found = fit(cluster, JobDefinition(job=job, size=Size(cpu=1)))
    tables = {name: spread_table(found, name) for name in cluster.hosts.attribute_names}
    counts = {
        name: {value: n for value, n in zip(table["value"], table["placed"], strict=True) if n}
        for name, table in tables.items()
    }
    return {
        "counts": {name: held for name, held in counts.items() if held},
        "verdicts": {
            host: [of_rule[row] for of_rule in verdicts]
            for row, host in enumerate(cluster.hosts.names)
        },
    }


def test_every_vector():
    for case in vectors("attributes"):
        if case["expect"] == {"error": "unknown_host"}:
            with pytest.raises(InputError, match="unknown host"):
                cluster_of(case)
            continue
        cluster, rules = cluster_of(case), rules_of(case)
        steps = (case["placements"][:n] for n in range(len(case["placements"]) + 1))
        states = [state(cluster_of(case, hosts), case["job"], rules) for hosts in steps]
        assert states == case["expect"], case["name"]

        demand = JobDefinition(
            job=case["job"],
            size=Size(cpu=1),
            limits=[rule for rule in rules if isinstance(rule, Limit)],
            constraints=[rule for rule in rules if isinstance(rule, ValueConstraint)],
        )
        some_host_passes = any(set(own) <= {"OK"} for own in case["expect"][0]["verdicts"].values())
        assert (fit(cluster, demand).fits > 0) == some_host_passes, case["name"]
