"""The flags of `impact` and `report`, gathered into one workspace."""

import click

from core.impact.jobs import NEW_JOB, job_of
from core.resources.cluster import Cluster, ClusterChoices
from core.resources.what_ifs import demand_for, find_job
from core.scaling.changes import apply_settings
from core.sla.history import join
from core.sla.timings import measure
from core.workspace import LEAST_TRAFFIC, MOST_TRAFFIC, Workspace
from core.workspace.cluster_changes import with_events
from core.workspace.tier_changes import with_plan, with_tiers
from dashboard.cli.cluster_options import (
    ClusterFiles,
    cluster_file_options,
    events_option,
    follow_guarantees_option,
    partial_option,
    tier_columns_option,
)
from dashboard.cli.fit_options import fit_options, laid_over
from dashboard.cli.flags import FILE, Given, gathered, pairs_option
from dashboard.cli.replay_options import scenario_options


def _workspace(given: Given) -> Workspace:
    files: ClusterFiles = given.pop("files")
    held: Workspace = given["workspace"]
    held = held.with_service(
        candidate=apply_settings(held.service.candidate, given.pop("settings")),
        traffic=given.pop("traffic") or held.service.traffic,
    )
    held = files.load_into(held)
    if tiers_file := given.pop("tiers_file"):
        held = with_tiers(held, files.load_tiers(tiers_file))
    if given.pop("follow_guarantees") and held.tiers:
        held = with_plan(held, follow_guarantees=True)
    partial = given.pop("partial")
    if files.events:
        events = files.load_events()
        events = events.replace(partial=events.partial or partial)
        held = with_events(held, events)
        history = join((held.cluster or Cluster()).tasks, events)
        measure(history, history.window())  # Events that were asked for must be usable.
    return _with_choices(held, given.pop("choices"))


impact_options = gathered(
    "workspace",
    _workspace,
    scenario_options,
    pairs_option(
        "--set",
        "settings",
        "A setting in which the candidate differs, such as check.cpu.target=65.",
    ),
    click.option(
        "--traffic",
        type=click.FloatRange(LEAST_TRAFFIC, MOST_TRAFFIC),
        help="Multiply the recorded load, to ask whether a sale would fit. "
        "[default: 1, or the workspace's]",
    ),
    cluster_file_options,
    fit_options,
    click.option("--tiers", "tiers_file", type=FILE, help="A table of capacities and guarantees."),
    tier_columns_option,
    follow_guarantees_option,
    events_option,
    partial_option,
)
"""Gives the command `workspace: Workspace`. Only a policy and its metrics are required."""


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
