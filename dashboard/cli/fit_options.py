"""The flags that describe what to fit."""

from functools import partial
from typing import Any

import click

from core.formats import typed
from core.resources.cluster import ClusterChoices
from core.resources.demand import FitRules, Size, WhatIf
from core.resources.scalar import RESOURCES
from dashboard.cli.flags import Given, Typed, gathered

_SIZE = Typed("sizes", typed.parse_size)


def _choices(given: Given) -> ClusterChoices:
    sizes = {key: size for name in RESOURCES for key, size in (given.pop(name) or {}).items()}
    others = {name: given.pop(name) for name in ("job", "count", "limits", "constraints")}
    rules = FitRules(**{name: given.pop(name) for name in FitRules.model_fields})
    choices = ClusterChoices(rules=rules, new_host=given.pop("new_host"))
    return choices.with_what_if(WhatIf(**others, **sizes))


def laid_over(kept: ClusterChoices, given: ClusterChoices, job: str) -> ClusterChoices:
    """Choose a job, and let `fit_options` override what a workspace keeps for it."""
    flags, what_if = given.what_if(), kept.what_if(job)
    changes = _not_default(flags) | {"job": job}
    if changes.keys() & {"cpu", "cpu_mhz"}:
        what_if = what_if.replace(cpu=None, cpu_mhz=None)
    for name in ("limits", "constraints"):
        old, new = getattr(what_if, name), getattr(flags, name)
        changes[name] = (*(r for r in old if r.name not in {rule.name for rule in new}), *new)
    rules = kept.rules.replace(**_not_default(given.rules))
    kept = kept.replace(rules=rules, new_host=given.new_host or kept.new_host)
    return kept.with_what_if(what_if.replace(**changes))


def _not_default(choices: WhatIf | FitRules) -> dict[str, Any]:
    usual = type(choices)()
    return {name: value for name, value in choices if value != getattr(usual, name)}


fit_options = gathered(
    "choices",
    _choices,
    click.option("--job", default="", help="The job to add to. Sizes left out are its own."),
    *(
        click.option(
            f"--{name}", type=Typed("amount", partial(typed.parse_amount, name)), help=text
        )
        for name, text in (
            ("cpu", "An instance's cores, or as 500MHz."),
            ("mem", "An instance's memory in MB, or as 4GB."),
            ("disk", "An instance's disk in MB, or as 4GB."),
            ("gpu", "An instance's GPUs."),
        )
    ),
    click.option(
        "--limit",
        "limits",
        type=Typed("name=n", typed.parse_limit),
        multiple=True,
        help="At most N instances for each value of an attribute: rack=2. Repeatable.",
    ),
    click.option(
        "--constraint",
        "constraints",
        type=Typed("name=values", typed.parse_constraint),
        multiple=True,
        help="Only hosts that match: 'zone=a|b' or 'class!=spot'. Repeatable.",
    ),
    click.option("--count", type=int, help="Instances wanted in all, to find the hosts needed."),
    click.option("--new-host", type=_SIZE, help="The shape of hosts to add: cpu=32,mem=128GB."),
    click.option(
        "--task-overhead", type=_SIZE, default=Size(), help="Added to every task: cpu=0.25,mem=128."
    ),
    click.option(
        "--host-overhead", type=_SIZE, default=Size(), help="Taken from every host: cpu=1,mem=2GB."
    ),
    click.option("--share-gpu-hosts", is_flag=True, help="Let work with no GPU onto GPU hosts."),
    click.option(
        "--evict-revocable", is_flag=True, help="Count what revocable tasks hold as free."
    ),
)
"""Gives the command `choices: ClusterChoices`, for `fit_job`."""
