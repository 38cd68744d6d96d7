import numpy as np
import pytest

from core.errors import InputError
from core.resources import placement, screening
from core.resources.allocations import Allocations, allocation_frame
from core.resources.cluster import assemble
from core.resources.demand import FitRules, JobDefinition, Limit, Size, ValueConstraint
from core.resources.fit import Quota, fit, stacked
from core.resources.hosts import Hosts, attributes_from, host_frame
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


def verdicts_of(hosts, instances, rule):
    """What fit's own steps say of each host, as the place for one more under this rule alone."""
    demand = JobDefinition(**{"limits" if isinstance(rule, Limit) else "constraints": [rule]})
    allowed = screening.bars(hosts, demand, FitRules())[1].allowed
    attribute = hosts.attribute(rule.name)
    quotas = [
        Quota(limit, attribute, instances, attribute.count(instances)) for limit in demand.limits
    ]
    for host, room in enumerate(np.eye(len(allowed), dtype=np.int64)):
        taken, _ = placement.place(room, *stacked(quotas, len(room)))
        within_limit = "OK" if taken[host] else "LIMIT_NOT_SATISFIED"
        yield within_limit if allowed[host] else "CONSTRAINT_MISMATCH"


def state(hosts, instances, rules):
    verdicts = [list(verdicts_of(hosts, instances, rule)) for rule in rules]
    counts = {}
    for name in hosts.attribute_names:
        attribute = hosts.attribute(name)
        for value, count in zip(attribute.values, attribute.count(instances), strict=True):
            if count:
                counts.setdefault(name, {})[value] = count
    by_host = {host: [said[row] for said in verdicts] for row, host in enumerate(hosts.names)}
    return {"counts": counts, "verdicts": by_host}


def test_every_vector():
    for case in vectors("attributes"):
        if case["expect"] == {"error": "unknown_host"}:
            with pytest.raises(InputError, match="unknown host"):
                cluster_of(case)
            continue
        cluster, rules = cluster_of(case), rules_of(case)
        hosts, instances = cluster.hosts, cluster.instances(case["job"])
        states = [state(hosts, instances, rules)]
        for host in case["placements"]:
            instances[hosts.names.get_loc(host)] += 1
            states.append(state(hosts, instances, rules))
        assert states == case["expect"], case["name"]

        demand = JobDefinition(
            job=case["job"],
            size=Size(cpu=1),
            limits=[rule for rule in rules if isinstance(rule, Limit)],
            constraints=[rule for rule in rules if isinstance(rule, ValueConstraint)],
        )
        some_host_passes = any(set(own) <= {"OK"} for own in case["expect"][0]["verdicts"].values())
        assert (fit(cluster, demand).fits > 0) == some_host_passes, case["name"]
