"""The flags of `impact` and `report`, gathered into one workspace."""

from functools import wraps
from pathlib import Path
from typing import Any

import click

from core.formats.options import ReadOptions
from core.formats.tabular.mapping import Match
from core.impact.jobs import NEW_JOB, job_of
from core.resources.cluster import Cluster, ClusterChoices
from core.resources.what_ifs import demand_for, find_job
from core.scaling.changes import apply_settings
from core.scaling.policy import Policy, PolicySource
from core.scaling.world import Workload, World
from core.sla.history import join
from core.sla.timings import measure
from core.workspace import LEAST_TRAFFIC, MOST_TRAFFIC, Service, Workspace
from core.workspace.cluster_changes import with_events
from core.workspace.loading import with_workload
from core.workspace.tier_changes import with_plan, with_tiers
from dashboard.cli.cluster_options import (
    ClusterFiles,
    EventFiles,
    cluster_file_options,
    events_option,
    follow_guarantees_option,
    partial_option,
    tier_columns_option,
)
from dashboard.cli.fit_options import fit_options, laid_over
from dashboard.cli.flags import Command, pairs_option
from dashboard.cli.replay_options import scenario_options
from dashboard.cli.terminal import FILE
from dashboard.cli.workspaces import given_workspace


def impact_options(command: Command) -> Command:
    """Hand a command `workspace: Workspace`. Only a policy and its metrics are required."""

    @scenario_options
    @pairs_option(
        "--set",
        "settings",
        "A setting in which the candidate differs, such as check.cpu.target=65.",
    )
    @click.option(
        "--traffic",
        type=click.FloatRange(LEAST_TRAFFIC, MOST_TRAFFIC),
        help="Multiply the recorded load, to ask whether a sale would fit. "
        "[default: 1, or the workspace's]",
    )
    @cluster_file_options
    @fit_options
    @click.option("--tiers", "tiers_file", type=FILE, help="A table of capacities and guarantees.")
    @tier_columns_option
    @follow_guarantees_option
    @events_option
    @partial_option
    @wraps(command)
    def with_workspace(
        source: PolicySource,
        policy: Policy,
        workload: Workload,
        world: World,
        settings: dict[str, str],
        traffic: float | None,
        cluster_files: ClusterFiles,
        choices: ClusterChoices,
        tiers_file: Path | None,
        tier_columns: tuple[Match, ...],
        follow_guarantees: bool,
        event_files: EventFiles,
        partial: bool,
        **others: Any,
    ) -> Any:
        flags = click.get_current_context().params
        reading = ReadOptions(**{name: flags[name] for name in ReadOptions.model_fields})
        held = workspace_for(source, policy, workload, bool(flags["metrics"]))
        held = held.with_service(
            world=world,
            candidate=apply_settings(policy, settings),
            traffic=traffic or held.service.traffic,
        )
        held = cluster_files.load_into(held, reading)
        if tiers_file:
            held = with_tiers(held, cluster_files.tiers(tiers_file, tier_columns, reading))
        if follow_guarantees and held.tiers:
            held = with_plan(held, follow_guarantees=True)
        if event_files.paths:
            events = event_files.load(reading)
            events = events.replace(partial=events.partial or partial)
            held = with_events(held, events)
            history = join((held.cluster or Cluster()).tasks, events)
            measure(history, history.window())  # Events that were asked for must be usable.
        return command(workspace=_with_choices(held, choices), **others)

    return with_workspace


def workspace_for(
    source: PolicySource, policy: Policy, workload: Workload, has_metrics: bool
) -> Workspace:
    if (saved := given_workspace()) is None:
        saved = Workspace(services=(Service(source=source, current=policy, candidate=policy),))
    if source != saved.service.source:
        saved = saved.with_policy(source, policy)
    series = tuple(signal.series for signal in workload.signals)
    if has_metrics and not set(series) <= set(saved.service.series):
        saved = saved.with_series(series)
    return with_workload(saved, workload)


def _with_choices(held: Workspace, given: ClusterChoices) -> Workspace:
    """Tie the service to its job, and lay the flags over what is kept for that job."""
    cluster, kept = held.cluster or Cluster(), held.cluster_choices
    if given.job:
        job: str | None = find_job(cluster, given.job) or given.job
    else:
        job = job_of(held.service, cluster, kept)
    if job is None and not given.what_if().sizes:
        return held
    choices = laid_over(kept, given, job or NEW_JOB)
    if held.cluster:
        demand_for(cluster, choices.what_if())  # A misspelt job must not give way to a guess.
    return held.replace(cluster_choices=choices).with_service(job=choices.job)
