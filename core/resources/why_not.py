"""Why a given host takes no more: every rule, as it stands there."""

import math
from functools import partial

import numpy as np

from core.base.model import Frozen
from core.base.wording import number, told_apart
from core.errors import InputError
from core.resources import placement
from core.resources.amounts import RESOURCE_NAMES, amount
from core.resources.demand import MOST_INSTANCES
from core.resources.explain import Rows, reason_in_words
from core.resources.fit import Fit, needs
from core.resources.scalar import RESOURCES


class HostCheck(Frozen):
    """One rule, as it stands on one host before anything more is placed."""

    rule: str
    found: str
    allows: int | None
    """How many more instances this rule alone allows. None is any number."""


def host_in_words(fit: Fit, name: str) -> str:
    host = _row_of(fit, name)
    cause = reason_in_words(fit.reasons[fit.host_reasons[host]])
    taken = int(fit.host_fits[host])
    alone = min(
        (check.allows for check in check_host(fit, name) if check.allows is not None), default=0
    )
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
        return "passes" if allows is None else f"allows {allows:,}" if allows else "✗ refuses"

    strictest_first = sorted(
        checks, key=lambda check: math.inf if check.allows is None else check.allows
    )
    return ("Rule", "On this host", "Verdict"), [
        (check.rule, check.found, verdict(check.allows)) for check in strictest_first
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


def _megahertz(value: float, digits: int) -> str:
    return f"{number(value, digits)} MHz"


def _resource_checks(fit: Fit, host: int) -> list[HostCheck]:
    cpu, others = needs(fit.hosts, fit.demand.size, fit.rules.task_overhead)
    # Count each resource alone: row n has the host's amount of it, and infinity of the others.
    alone = np.where(np.eye(len(RESOURCES), dtype=bool), fit.free[host], np.inf)
    copies = placement.room_on_hosts(alone, np.full(len(alone), cpu[host]), others)[0]
    checks = []
    for resource, need, free, most in zip(
        RESOURCES, (cpu[host], *others), fit.free[host], copies, strict=True
    ):
        if need or not most:
            in_mhz = resource == "cpu" and fit.hosts.in_mhz
            say = _megahertz if in_mhz else partial(amount, resource)
            needed, left = told_apart(say, round(need, 3), round(abs(free), 3), digits=3)
            needed += f" of {RESOURCE_NAMES[resource]}" * (resource in ("mem", "disk"))
            found = f"overcommitted by {left}" if free < 0 else f"{left} free"
            checks.append(HostCheck(rule=f"Needs {needed}", found=found, allows=most))
    return checks
