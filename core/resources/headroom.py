"""Beyond today's fit: the hosts that a shortfall needs, and the room left after a failure."""

from bisect import bisect_left

import numpy as np

from core.model import Frozen
from core.resources import placement
from core.resources.demand import MOST_INSTANCES, Limit, Size
from core.resources.fit import Fit, needs, per_host, stacked
from core.resources.scalar import COLUMNS, EPSILON
from core.resources.screening import keeps_gpu_hosts


class Expansion(Frozen):
    """New hosts for a shortfall. They are taken to meet the job's constraints."""

    shortfall: int
    shape: Size
    per_host: int
    """Instances that one new host takes."""
    hosts: int | None
    """None if no number of such hosts would do."""
    new_values: tuple[tuple[str, int], ...] = ()
    """For each limit without the room, how many new racks, zones and so on the hosts need."""
    limit_that_fits: Limit | None = None
    """The least that the binding limit could be raised to, in place of adding hosts."""


class Loss(Frozen):
    """The job after all hosts with one value of an attribute fail. Other jobs are not moved."""

    attribute: str
    value: str
    hosts: int
    instances_lost: int
    fits: int
    """How many fit on the hosts that are left, replacements included."""
    room: int
    """Those, and the instances that survive."""


def hosts_needed(fit: Fit, count: int, shape: Size | None = None) -> Expansion:
    """Find how many hosts to add so that the job can have `count` instances in all."""
    shortfall = max(count - fit.room, 0)
    model = _model_host(fit)
    if shape is None:
        cpu, mem, disk, gpu = fit.hosts.frame.loc[model, list(COLUMNS)]
        shape = Size(cpu=cpu, mem=mem, disk=disk, gpu=gpu)
    each = _instances_on(fit, shape, model)
    if not (shortfall and each):
        return Expansion(
            shortfall=shortfall, shape=shape, per_host=each, hosts=None if shortfall else 0
        )

    hosts = -(-shortfall // each)
    last = shortfall - (hosts - 1) * each
    new_values = []
    for limit, attribute, _, counts in fit.quotas:
        left = np.maximum(limit.limit - counts - attribute.count(fit.host_fits), 0)
        homeless = hosts - int((left // each).sum()) - bool((left % each >= last).any())
        homeless -= homeless > 1 and limit.limit % each >= last
        if homeless > 0 and limit.name != "host":
            new_values.append((limit.name, -(-homeless // (limit.limit // each))))
    return Expansion(
        shortfall=shortfall,
        shape=shape,
        per_host=each,
        hosts=hosts,
        new_values=tuple(new_values),
        limit_that_fits=_limit_that_fits(fit, shortfall),
    )


def _limit_that_fits(fit: Fit, shortfall: int) -> Limit | None:
    if (name := fit.binding_limit) is None:
        return None
    counts = [int(quota.counts.max(initial=0)) for quota in fit.quotas if quota.limit.name == name]

    def suffices(limit: int) -> bool:
        quotas = [
            own._replace(limit=own.limit.replace(limit=limit)) if own.limit.name == name else own
            for own in fit.quotas
        ]
        taken, _ = placement.place(fit.host_room, *stacked(quotas, len(fit.host_room)))
        return bool(taken.sum() >= fit.fits + shortfall)

    tried = range(min(max(counts) + fit.fits + shortfall, MOST_INSTANCES) + 1)
    least = bisect_left(tried, True, key=suffices)
    return Limit(name=name, limit=least) if least in tried else None


def _model_host(fit: Fit) -> int:
    """A host of the commonest shape among those that could run the job if they were empty."""
    need = needs(fit.hosts, fit.demand.size, fit.rules.task_overhead)
    empty = fit.cluster.ledger.capacity - per_host(fit.hosts, fit.rules.host_overhead)
    large = placement.room_on_hosts(empty, *need)[0] > 0
    suitable = next(filter(np.any, (fit.allowed & large, large, ~large)))
    shapes = fit.hosts.frame[suitable].groupby(list(COLUMNS))["host"].transform("size")
    return int(np.flatnonzero(suitable)[shapes.argmax()])


def _instances_on(fit: Fit, shape: Size, model: int) -> int:
    """Count the instances that an empty host takes, if its cores are as fast as the model's."""
    hosts, demand, rules = fit.hosts, fit.demand, fit.rules
    if shape.gpu > EPSILON and keeps_gpu_hosts(hosts, demand, rules):
        return 0
    capacity = per_host(hosts, shape)[[model]]
    free = np.maximum(capacity - per_host(hosts, rules.host_overhead)[[model]], 0)
    cpu, others = needs(hosts, demand.size, rules.task_overhead)
    most = [int(placement.room_on_hosts(free, cpu[[model]], others)[0][0])]
    most += [limit.limit for limit in demand.limits]
    if demand.static_ports:
        most.append(int(hosts.frame["addresses"].iloc[model]))
    if cores := demand.size.reserved_cores:
        most.append(int(np.ceil(capacity[0, 0] / hosts.cpu_unit[model] - EPSILON)) // cores)
    return min(most)


def worst_losses(fit: Fit) -> list[Loss]:
    """Lose the worst host, rack and zone in turn, and the worst of any other limited attribute."""
    names = dict.fromkeys(
        [*fit.hosts.failure_domains, *(limit.name for limit in fit.demand.limits)]
    )
    return [worst_loss(fit, name) for name in names if fit.hosts.attribute(name).values]


def worst_loss(fit: Fit, name: str) -> Loss:
    """Find the value of an attribute whose failure leaves the job the least room."""
    attribute = fit.hosts.attribute(name)
    starts, codes, weights, left = stacked(fit.quotas, len(fit.host_room))
    at_stake = attribute.count(fit.host_placed + fit.host_fits)
    placed, worst = fit.placed, None
    for code in np.argsort(-at_stake, kind="stable").tolist():
        # A failure costs at most the instances on its hosts, so the rest cannot be worse.
        if worst is not None and fit.room - at_stake[code] >= worst.room:
            break
        failed = attribute.hosts[attribute.codes == code]
        room, left_after = fit.host_room.copy(), left.copy()
        room[failed] = 0
        for quota, own in zip(fit.quotas, starts, strict=True):
            for host in failed[quota.instances[failed] > 0]:
                pairs = slice(own[host], own[host + 1])
                left_after[codes[pairs]] += quota.instances[host] * weights[pairs]
        refitted = placement.place(room, starts, codes, weights, left_after)[0].sum()
        fits = int(max(refitted, fit.fits - fit.host_fits[failed].sum()))
        lost = int(fit.host_placed[failed].sum())
        if worst is None or placed - lost + fits < worst.room:
            worst = Loss(
                attribute=name,
                value=attribute.values[code],
                hosts=len(failed),
                instances_lost=lost,
                fits=fits,
                room=placed - lost + fits,
            )
    assert worst is not None, "the attribute has no values"
    return worst
