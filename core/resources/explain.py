"""Fit in words: the answer, what binds, and why a given host takes no more."""

import numpy as np

from core.errors import InputError
from core.model import Frozen
from core.resources import placement
from core.resources.demand import MOST_INSTANCES, megabytes
from core.resources.fit import Fit, needs
from core.resources.headroom import Expansion, Loss
from core.resources.scalar import RESOURCES
from core.resources.spread import Spread
from core.resources.usage import Stranded, Usage, overcommitted
from core.wording import first_few, number, plural

RESOURCE_NAMES = {"cpu": "CPU", "mem": "memory", "disk": "disk", "gpu": "GPUs"}
RESOURCE_LABELS = {key: name[0].upper() + name[1:] for key, name in RESOURCE_NAMES.items()}
Rows = tuple[tuple[str, ...], list[tuple[object, ...]]]
"""A header, and rows ready to show."""
_MOST_VALUES_SHOWN = 5


class HostCheck(Frozen):
    """One rule, as it stands on one host before anything more is placed."""

    rule: str
    found: str
    allows: int | None
    """How many more instances this rule alone allows. None is any number."""


def amount(resource: str, value: float) -> str:
    """Word cores, MB or GPUs in the handiest unit."""
    if resource in ("cpu", "gpu"):
        unit = "core" if resource == "cpu" else "GPU"
        return f"{number(value)} {unit}{'' if value == 1 else 's'}"
    return megabytes(value)


def reason_in_words(limited_by: str) -> str:
    kind, _, name = limited_by.partition(":")
    if name:
        return f"the {name} {kind}"
    return (RESOURCE_NAMES | {"port": "a static port", "ineligible": "host eligibility"})[kind]


def headline(fit: Fit) -> str:
    job = f"{fit.demand.job} " if fit.demand.job else ""
    count = f"{'At least ' * fit.lower_bound}{fit.fits:,}" if fit.fits else "No"
    verb = "instance fits" if fit.fits == 1 else "instances fit"
    total = f", for {fit.room:,} in all" if fit.placed and fit.fits else ""
    cause = reason_in_words(fit.limited_by)
    stops = "stop" if cause == "GPUs" else "stops"
    return f"{count} more {job}{verb}{total}: {cause} {stops} the next one."


def demand_in_words(fit: Fit) -> str:
    limits = "".join(f"; {limit}" for limit in fit.demand.limits)
    held_back = fit.fits_without_limits > fit.fits and fit.fits_without_limits < MOST_INSTANCES
    alone = f" Without limits, {fit.fits_without_limits:,} more would fit." if held_back else ""
    return f"Each instance needs {fit.demand.size}{limits}.{alone}"


def warnings(fit: Fit) -> list[str]:
    """What is wrong already: overcommitted hosts, and limits that the job breaks."""
    sentences = []
    over = overcommitted(fit.cluster)
    for index, resource in enumerate(RESOURCES):
        name = RESOURCE_NAMES[resource]
        hosts = fit.hosts.names[over[:, index]].tolist()
        if hosts and not fit.cluster.ledger.capacity[:, index].any():
            sentences.append(f"Tasks hold {name}, but no host lists any: add it to the hosts.")
        elif hosts:
            are = "is" if len(hosts) == 1 else "are"
            sentences.append(
                f"{plural(len(hosts), 'host')} {are} overcommitted on {name}: {some(hosts)}."
            )
    for quota in fit.quotas:
        if broken := Spread(fit.hosts, quota.instances).broken(quota.limit):
            shown = [f"{value} holds {count:,}" for value, count in broken.items()]
            sentences.append(f"The limit of {quota.limit} is already broken: {some(shown)}.")
    return sentences


def some(names: list[str]) -> str:
    return first_few(names, _MOST_VALUES_SHOWN)


def expansion_in_words(expansion: Expansion) -> str:
    if not expansion.shortfall:
        return "The count fits on today's hosts."
    short = f"{plural(expansion.shortfall, 'instance')} short"
    if expansion.hosts is None:
        return f"{short}, and a new host of {expansion.shape} could not take any of them."
    new = [plural(count, f"new {name}") for name, count in expansion.new_values]
    where = f" in {' and '.join(new)}" if new else ""
    hosts = plural(expansion.hosts, "host")
    raised = expansion.limit_that_fits
    instead = f"raise the {raised.name} limit to {raised.limit:,}, or " if raised else ""
    return f"{short}: {instead}add {hosts}{where}, each with {expansion.shape}."


def usage_rows(totals: list[Usage]) -> Rows:
    return ("Resource", "Capacity", "Used", "Revocable", "Free"), [
        (
            RESOURCE_LABELS[own.resource],
            *(amount(own.resource, x) for x in (own.capacity, own.used, own.revocable, own.free)),
        )
        for own in totals
    ]


def loss_rows(losses: list[Loss], wanted: int) -> Rows:
    def verdict(room: int) -> str:
        return "yes" if room >= wanted else f"no, {wanted - room:,} short"

    header = ("If this fails", "Hosts", "Instances lost", "Then fit", "Room in all")
    rows: list[tuple[object, ...]] = [
        (f"{own.attribute} {own.value}", own.hosts, own.instances_lost, own.fits, own.room)
        + (verdict(own.room),) * bool(wanted)
        for own in losses
    ]
    return header + (f"Holds {wanted:,}",) * bool(wanted), rows


def stranded_in_words(parts: list[Stranded]) -> str:
    if not parts:
        return (
            "Nothing is stranded: no host lacks one resource for this size while another is free."
        )
    totals = {name: sum(own.amount for own in parts if own.resource == name) for name in RESOURCES}
    listed = [
        amount(name, total) + f" of {RESOURCE_NAMES[name]}" * (name in ("mem", "disk"))
        for name, total in totals.items()
        if total
    ]
    return (
        f"Free, but on hosts that lack another resource for even one instance: {', '.join(listed)}."
    )


def host_in_words(fit: Fit, name: str) -> str:
    host = _row_of(fit, name)
    cause = reason_in_words(fit.reasons[fit.host_reasons[host]])
    taken = int(fit.host_fits[host])
    alone = min((own.allows for own in check_host(fit, name) if own.allows is not None), default=0)
    if alone > taken:
        return (
            f"{name} could take {alone:,} more by itself. It gets {taken:,} of the {fit.fits:,}, "
            f"because hosts listed before it use up {cause}."
        )
    return f"{name} takes {f'{taken:,}' if taken else 'no'} more, because of {cause}."


def _row_of(fit: Fit, name: str) -> int:
    rows = np.flatnonzero(fit.hosts.names == name)
    if not len(rows):
        raise InputError(f"The cluster has no host {name!r}.")
    return int(rows[0])


def check_rows(checks: list[HostCheck]) -> Rows:
    def verdict(allows: int | None) -> str:
        return "passes" if allows is None else f"allows {allows:,}" if allows else "REFUSES"

    return ("Rule", "On this host", "Verdict"), [
        (check.rule, check.found, verdict(check.allows)) for check in checks
    ]


def check_host(fit: Fit, name: str) -> list[HostCheck]:
    """Answer "why not this host?" with every rule, whether it passes or not."""
    hosts, host = fit.hosts, _row_of(fit, name)
    checks = []
    for bar in fit.bars:
        if bar.attribute:
            found = f"{bar.attribute}: {hosts.attribute(bar.attribute).texts[host] or 'none'}"
        elif bar.reason == "gpu":
            found = amount("gpu", hosts.frame["gpu"].iloc[host])
        else:
            found = hosts.frame["ineligible"].iloc[host] or "eligible"
        checks.append(
            HostCheck(rule=bar.rule, found=found, allows=None if bar.allowed[host] else 0)
        )
    checks += _resource_checks(fit, host)
    for cap in fit.caps:
        most = int(cap.most[host])
        if most < MOST_INSTANCES:
            checks.append(HostCheck(rule=cap.rule, found="free" if most else "taken", allows=most))
    for limit, attribute, _, counts in fit.quotas:
        for code in attribute.codes_of(host):
            found = f"{attribute.values[code]} holds {counts[code]:,}"
            allows = max(limit.limit - counts[code], 0)
            checks.append(HostCheck(rule=f"Limit: {limit}", found=found, allows=allows))
    return checks


def _resource_checks(fit: Fit, host: int) -> list[HostCheck]:
    cpu, others = needs(fit.hosts, fit.demand.size, fit.rules.task_overhead)
    # Row n has the host's own amount of resource n, and no end of the others.
    alone = np.where(np.eye(len(RESOURCES), dtype=bool), fit.free[host], np.inf)
    copies = placement.room_on_hosts(alone, np.full(len(alone), cpu[host]), others)[0]
    checks = []
    for resource, need, free, most in zip(
        RESOURCES, (cpu[host], *others), fit.free[host], copies, strict=True
    ):
        if need or not most:
            in_mhz = resource == "cpu" and fit.hosts.in_mhz
            need_text, free_text = (
                f"{number(value)} MHz" if in_mhz else amount(resource, value)
                for value in (need, abs(free))
            )
            rule = f"Needs {need_text}" + f" of {RESOURCE_NAMES[resource]}" * (resource != "gpu")
            found = f"overcommitted by {free_text}" if free < 0 else f"{free_text} free"
            checks.append(HostCheck(rule=rule, found=found, allows=most))
    return checks
