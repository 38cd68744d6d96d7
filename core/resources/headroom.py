"""Beyond today's fit: the hosts that a shortfall needs, and the room left after a failure."""

from bisect import bisect_left
from collections import Counter
from math import ceil

import numpy as np

from core.base.model import Frozen
from core.resources import gpu_models, placement
from core.resources.demand import MOST_INSTANCES, Limit, Size
from core.resources.fit import Fit, needs, per_host, stacked
from core.resources.scalar import COLUMNS, EPSILON, is_some
from core.resources.screening import gpu_requests, keeps_gpu_hosts
from core.resources.siting import Site, sites_for


class Expansion(Frozen):
    """New hosts for a shortfall."""

    shortfall: int
    shape: Size
    per_host: int
    """Instances that one new host takes."""
    hosts: int | None
    """None if no number of such hosts would do."""
    sites: tuple[Site, ...] = ()
    """Where they must stand."""
    constraints: tuple[str, ...] = ()
    """The job's, which they must meet too."""
    mhz_per_core: float | None = None
    """The speed of their cores, where CPU is counted in MHz."""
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
        cpu, mem, disk, gpu = fit.hosts.frame[list(COLUMNS)].to_numpy()[model]
        shape = Size(cpu=ceil(round(1000 * cpu, 6)) / 1000, mem=mem, disk=disk, gpu=gpu)
    each = _instances_on(fit, shape, model)
    found = Expansion(shortfall=shortfall, shape=shape, per_host=each, hosts=0)
    if not shortfall:
        return found
    sites = sites_for(fit, shortfall, each) if each else None
    new_values: Counter[str] = Counter()
    for site in sites or ():
        new_values.update({new.name: new.count for new in site.new})
    return found.replace(
        hosts=sum(site.hosts for site in sites) if sites else None,
        sites=sites or (),
        constraints=tuple(map(str, fit.demand.constraints)),
        mhz_per_core=ceil(fit.hosts.cpu_unit[model]) if fit.hosts.in_mhz else None,
        new_values=tuple(new_values.items()),
        limit_that_fits=_limit_that_fits(fit, shortfall),
    )


def _limit_that_fits(fit: Fit, shortfall: int) -> Limit | None:
    if (name := fit.binding_limit) is None or fit.is_on_every_host:
        return None
    counts = [int(quota.counts.max(initial=0)) for quota in fit.quotas if quota.limit.name == name]

    def suffices(limit: int) -> bool:
        raised = Limit(name=name, limit=limit)
        quotas = [q._replace(limit=raised) if q.limit.name == name else q for q in fit.quotas]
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
    if is_some(shape.gpu) and keeps_gpu_hosts(hosts, demand, rules):
        return 0
    capacity = per_host(hosts, shape)[[model]]
    free = np.maximum(capacity - per_host(hosts, rules.host_overhead)[[model]], 0)
    cpu, others = needs(hosts, demand.size, rules.task_overhead)
    most = [int(placement.room_on_hosts(free, cpu[[model]], others)[0][0])]
    most += [limit.limit for limit in demand.limits]
    if demand.size.gpu and hosts.scheduler == "nomad":
        requests = gpu_requests(demand)
        # All its GPUs are of one model: the one that the job names, if any.
        named = max((name for name, _ in requests), key=len)
        most.append(gpu_models.instances_on(Counter({named: int(shape.gpu)}), requests))
    if most_tasks := int(hosts.frame["max_tasks"].iloc[model]):
        most.append(most_tasks)
    if demand.static_ports:
        most.append(int(hosts.frame["addresses"].iloc[model]))
    if cores := demand.size.reserved_cores:
        most.append(int(np.ceil(capacity[0, 0] / hosts.cpu_unit[model] - EPSILON)) // cores)
    return min(most)


def worst_losses(fit: Fit) -> list[Loss]:
    """Lose the worst host, rack and zone in turn, and the worst of any other limited attribute."""
    limited = (limit.name for limit in fit.demand.limits)
    names = dict.fromkeys([*fit.hosts.failure_domains, *limited])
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
        for quota, bounds in zip(fit.quotas, starts, strict=True):
            for host in failed[quota.instances[failed] > 0]:
                pairs = slice(bounds[host], bounds[host + 1])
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
