"""The flags of `impact` and `report`, gathered into one workspace."""

from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import Any

import click

from core.errors import InputError
from core.formats.cluster.adopt import own_cluster, with_cluster
from core.formats.cluster.files import parse
from core.formats.events import EVENT_FLAG, events_in, read_events
from core.formats.mapping import Match
from core.formats.options import ReadOptions
from core.formats.tabular import read_table
from core.formats.tiers import TIER_FLAG, read_tiers
from core.impact.jobs import NEW_JOB, job_of
from core.impact.remedies import with_what_if
from core.resources.cluster import Cluster, ClusterChoices, assemble
from core.resources.demand import FitRules, WhatIf
from core.resources.jobs import demand_for, find_job
from core.scaling.changes import apply_settings
from core.scaling.policy import Policy, PolicySource
from core.scaling.world import Workload, World
from core.sla.history import join
from core.sla.timings import measure
from core.workspace import Service, Workspace
from dashboard.cli.cluster_options import (
    ClusterFiles,
    cluster_file_options,
    column_option,
    fit_options,
)
from dashboard.cli.policies import name_value_pairs
from dashboard.cli.reading import read_file
from dashboard.cli.scenario import scenario_options
from dashboard.cli.terminal import FILE
from dashboard.cli.workspaces import given_workspace, workspace_flags

Command = Callable[..., Any]


def impact_options(command: Command) -> Command:
    """Hand a command `workspace: Workspace`. Only a policy and its metrics are required."""

    @workspace_flags
    @scenario_options
    @click.option(
        "--set",
        "settings",
        metavar="NAME=VALUE",
        multiple=True,
        callback=name_value_pairs,
        help="A setting in which the candidate differs, such as check.cpu.target=65.",
    )
    @cluster_file_options
    @fit_options
    @click.option("--tiers", "tiers_file", type=FILE, help="A table of capacities and guarantees.")
    @column_option(TIER_FLAG, "tier_columns", "tiers")
    @click.option(
        "--follow-guarantees",
        is_flag=True,
        help="Put each task in the tier that guarantees its bucket, whatever tier it names.",
    )
    @click.option("--events", "events_file", type=FILE, help="A table of id, status and time.")
    @column_option(EVENT_FLAG, "event_columns", "events")
    @click.option(
        "--partial",
        is_flag=True,
        help="Leave out events of unknown tasks, and waits with no PENDING.",
    )
    @wraps(command)
    def with_workspace(
        source: PolicySource,
        policy: Policy,
        workload: Workload,
        world: World,
        settings: dict[str, str],
        cluster_files: ClusterFiles,
        choices: ClusterChoices,
        tiers_file: Path | None,
        tier_columns: tuple[Match, ...],
        follow_guarantees: bool,
        events_file: Path | None,
        event_columns: tuple[Match, ...],
        partial: bool,
        **others: Any,
    ) -> Any:
        flags = click.get_current_context().params
        reading = ReadOptions(**{name: flags[name] for name in ReadOptions.model_fields})
        held = _with_service(given_workspace(), source, policy, workload, world)
        held = held.with_service(candidate=apply_settings(policy, settings))
        if cluster_files.hosts or cluster_files.allocations or cluster_files.jobs:
            held = _with_files(held, cluster_files, reading)
        if tiers_file:
            table = read_table(read_file(tiers_file), tiers_file.name)
            plan = read_tiers(table, tier_columns, reading)
            held = held.replace(tiers=plan, sample=held.sample - {"tiers"})
        if follow_guarantees and held.tiers:
            held = held.replace(tiers=held.tiers.replace(follow_guarantees=True))
        if events_file:
            document = parse(read_file(events_file), events_file.name)
            events = read_events(document, event_columns, reading, partial)
            history = join((held.cluster or Cluster()).tasks, events)
            measure(history, history.window())  # Events that were asked for must be usable.
            held = held.replace(events=events, sample=held.sample - {"events"})
        return command(workspace=_with_choices(held, choices), **others)

    return with_workspace


def _with_service(
    saved: Workspace | None, source: PolicySource, policy: Policy, workload: Workload, world: World
) -> Workspace:
    series = tuple(signal.series for signal in workload.signals)
    if saved is None:
        saved = Workspace(services=(Service(source=source, current=policy, candidate=policy),))
    if source != saved.service.source:
        saved = saved.with_policy(source, policy)
    if not set(series) <= set(saved.service.series):
        saved = saved.with_series(series)
    return saved.with_service(workload=workload, world=world)


def _with_files(held: Workspace, files: ClusterFiles, reading: ReadOptions) -> Workspace:
    """Replace the parts of the cluster that files are given for."""
    read, own = files.load(reading), own_cluster(held)
    if not (read.hosts or read.allocations):
        return held.replace(cluster=(held.cluster or read).replace(jobs=read.jobs))
    hosts, allocations = read.hosts or own.hosts, read.allocations or own.allocations
    cluster, events = assemble(hosts, allocations, read.jobs or own.jobs), None
    if files.allocations:
        # Their times add only the usual wait, so a fault in them must not cost the rest.
        with suppress(InputError):
            documents = [parse(read_file(path), path.name) for path in files.allocations]
            events = events_in(documents, cluster.tasks, reading)
    return with_cluster(held, cluster, events)


def _with_choices(held: Workspace, given: ClusterChoices) -> Workspace:
    """Tie the service to its job, and lay the flags over what is kept for that job."""
    cluster, kept, flags = held.cluster or Cluster(), held.cluster_choices, given.what_if()
    changes = _changed(flags.replace(job=""))
    if given.job:
        job: str | None = find_job(cluster, given.job) or given.job
    else:
        job = job_of(held.service, cluster, kept)
    if job is None and not changes:
        return held
    what_if = kept.what_if(job or NEW_JOB)
    if changes.keys() & {"cpu", "cpu_mhz"}:
        what_if = what_if.replace(cpu=None, cpu_mhz=None)
    limits = {limit.name: limit for limit in (*what_if.limits, *flags.limits)}
    what_if = what_if.replace(**changes | {"limits": tuple(limits.values())})
    if held.cluster:
        demand_for(cluster, what_if)  # A misspelt job must not give way to a guessed one.
    rules = kept.rules.replace(**_changed(given.rules))
    kept = kept.replace(rules=rules, new_host=given.new_host or kept.new_host)
    return with_what_if(held.replace(cluster_choices=kept), what_if).with_service(job=what_if.job)


def _changed(choices: WhatIf | FitRules) -> dict[str, Any]:
    usual = type(choices)()
    return {name: value for name, value in choices if value != getattr(usual, name)}
