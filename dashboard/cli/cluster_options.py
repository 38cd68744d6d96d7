"""The flags that name a cluster's files, map their columns, and describe what to fit."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import click

from core.formats.cluster import typed
from core.formats.cluster.adopt import own_cluster, with_cluster
from core.formats.cluster.files import ClusterOptions, Document, parse, read_cluster
from core.formats.mapping import Match
from core.formats.options import NO_ANSWERS, ReadOptions
from core.resources.cluster import Cluster, ClusterChoices
from core.resources.demand import FitRules, Size, WhatIf
from core.resources.scalar import RESOURCES
from core.workspace import Workspace
from dashboard.cli.flags import Decorator, Typed, gathered
from dashboard.cli.terminal import FILE, read_file

MATCH = Typed("field=column[:unit]", Match.parse)
_SIZE = Typed("sizes", typed.parse_size)


class ClusterFiles(NamedTuple):
    hosts: Sequence[Path] = ()
    allocations: Sequence[Path] = ()
    jobs: Sequence[Path] = ()
    mapping: ClusterOptions = ClusterOptions()

    def load(self, reading: ReadOptions = NO_ANSWERS, held: Cluster | None = None) -> Cluster:
        paths = dict.fromkeys([*self.hosts, *self.allocations, *self.jobs])
        names = [path.name for path in paths]
        distinct = len(set(names)) == len(names)
        documents = {p: parse(read_file(p), p.name if distinct else p.as_posix()) for p in paths}

        def of(own: Sequence[Path]) -> list[Document]:
            return [documents[path] for path in dict.fromkeys(own)]

        options = self.mapping.replace(reading=reading)
        parts = of(self.hosts), of(self.allocations), of(self.jobs)
        return read_cluster(*parts, options, held or Cluster())

    def load_into(self, workspace: Workspace, reading: ReadOptions) -> Workspace:
        """Replace the parts that files are given for. The sample's cluster gives way whole."""
        if self.hosts or self.allocations:
            return with_cluster(workspace, self.load(reading, own_cluster(workspace)))
        return workspace.replace(cluster=self.load(reading, workspace.cluster))


def column_option(flag: str, name: str, table: str) -> Decorator:
    """A repeatable flag that maps a table's columns. The command gets a tuple of `Match`."""
    text = f"Where a field of the {table} table is, if it has another name or unit. Repeatable."
    return click.option(flag, name, type=MATCH, multiple=True, help=text)


def _mapping(given: dict[str, Any]) -> ClusterOptions:
    names = ("host_columns", "allocation_columns", "mhz_per_core")
    return ClusterOptions(**{name: given.pop(name) for name in names})


def _files(given: dict[str, Any]) -> ClusterFiles:
    return ClusterFiles(
        given.pop("host_files"),
        given.pop("allocation_files"),
        given.pop("job_files"),
        _mapping(given),
    )


def _choices(given: dict[str, Any]) -> ClusterChoices:
    sizes = {key: own for name in RESOURCES for key, own in (given.pop(name) or {}).items()}
    own = {name: given.pop(name) for name in ("job", "count", "limits", "constraints")}
    rules = FitRules(**{name: given.pop(name) for name in FitRules.model_fields})
    choices = ClusterChoices(rules=rules, new_host=given.pop("new_host"))
    return choices.with_what_if(WhatIf(**own, **sizes))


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


_MAPPING_FLAGS = (
    column_option("--host-column", "host_columns", "hosts"),
    column_option("--allocation-column", "allocation_columns", "allocations"),
    click.option(
        "--mhz-per-core",
        type=float,
        help="A core's speed, for tables in MHz and for Nomad allocations without their nodes.",
    ),
)

mapping_options = gathered("mapping", _mapping, *_MAPPING_FLAGS)
"""Gives the command `mapping: ClusterOptions`."""

cluster_file_options = gathered(
    "cluster_files",
    _files,
    *(
        click.option(flag, name, type=FILE, multiple=True, help=f"{what}. Repeatable.")
        for flag, name, what in (
            ("--hosts", "host_files", "A table, Nomad's nodes, or Mesos state or offers"),
            ("--allocations", "allocation_files", "A table, Nomad's allocations, or Mesos state"),
            ("--jobs", "job_files", "A Nomad job or a Peloton pod spec, in JSON"),
        )
    ),
    *_MAPPING_FLAGS,
)
"""Gives the command `cluster_files: ClusterFiles`. It includes the mapping flags."""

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
