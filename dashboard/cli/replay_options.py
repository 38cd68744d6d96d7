"""The options that turn a policy and metric files, or a workspace, into something to replay."""

from fractions import Fraction
from functools import wraps
from pathlib import Path
from typing import Any

import click
from pydantic import BaseModel

from core.base.wording import number
from core.controllers import CONFIG
from core.errors import InputError
from core.formats.metrics.binding import Answers, PerColumn, SignalChoices, rebind, settled
from core.formats.options import ReadOptions
from core.scaling.mending import parse_factor
from core.scaling.policy import Policy, PolicySource
from core.scaling.series import Series
from core.scaling.summary import failing_queries
from core.scaling.world import KINDS, Signal, Workload, World
from core.workspace import Service, Workspace
from dashboard.cli.flags import Command, Decorator, as_model, gathered
from dashboard.cli.policies import chosen_policy, source_options
from dashboard.cli.reading import load_series, reading_options
from dashboard.cli.terminal import DURATION, FILE, print_aside
from dashboard.cli.workspaces import flag_or, note_sample, workspace_option

_NUMBER: click.ParamType[float] = click.FLOAT
_KIND = click.Choice(list(KINDS), case_sensitive=False)
_OF_A_POLICY_FILE = (
    "policy_name",
    "variables",
    "variable_files",
    *(setting.key for setting in CONFIG),
)


def _per_column(ctx: click.Context, param: click.Parameter, written: tuple[str, ...]) -> PerColumn:
    parts = (text.rpartition("=") for text in written)
    return tuple((column, _NUMBER.convert(value, param, ctx)) for column, _, value in parts)


def _factors(
    ctx: click.Context, param: click.Parameter, written: tuple[str, ...]
) -> tuple[tuple[str, Fraction], ...]:
    parts = (text.rpartition("=") for text in written)
    return tuple((column, parse_factor(factor)) for column, _, factor in parts)


def _described(model: type[BaseModel], field: str, **settings: Any) -> Decorator:
    flag = "--" + field.removesuffix("_s").replace("_", "-")
    about = model.model_fields[field]
    default = f" [default: {about.default}s]" if about.default else ""
    return click.option(flag, field, help=f"{about.description}{default}", **settings)


def _for_each_signal(field: str) -> Decorator:
    return _described(Signal, field, metavar="[COLUMN=]V", multiple=True, callback=_per_column)


_signal_options = gathered(
    "signals",
    as_model(SignalChoices),
    click.option("--kind", type=_KIND, help=" ".join(f"{k}: {v}" for k, v in KINDS.items())),
    click.option("--column", metavar="NAME", help="The series that every check reads."),
    click.option(
        "--signal",
        type=(str, str, _KIND),
        metavar="CHECK COLUMN KIND",
        multiple=True,
        help="The series that one check reads. Repeat it for each check.",
    ),
    click.option("--count-column", metavar="NAME", help="The series of the recorded count."),
    click.option(
        "--recorded-count", type=click.IntRange(min=1), help="The count, if it never changed."
    ),
    _for_each_signal("capacity"),
    _for_each_signal("ceiling"),
)
_answer_options = gathered(
    "answers",
    as_model(Answers),
    click.option("--rate", is_flag=True, help="The signal is a counter: take its rate per second."),
    click.option("--rate-column", metavar="NAME", multiple=True, help="--rate, for one signal."),
    click.option(
        "--scale",
        metavar="[COLUMN=]FACTOR",
        multiple=True,
        callback=_factors,
        help="Multiply the signal into the unit of its target, such as 100 or 1/60. Capacity and "
        "ceiling are in that unit.",
    ),
    click.option(
        "--as-is",
        is_flag=True,
        help="The signal is right, although it looks like a counter or is far from its target.",
    ),
    click.option("--as-is-column", metavar="NAME", multiple=True, help="--as-is, for one signal."),
)
_world_options = gathered(
    "world",
    as_model(World),
    _described(World, "initial", type=int),
    _described(World, "startup_s", type=DURATION),
    _described(World, "lag_s", type=DURATION),
    _described(World, "hold_s", type=DURATION),
    _described(World, "room", type=int),
    _described(World, "progress_deadline_s", type=DURATION),
    _described(World, "price", type=float),
)
"""Gives the command a `world` that has only the given fields set."""


def scenario_options(command: Command) -> Command:
    """Take POLICY METRICS... or a workspace; hand on `source`, `policy`, `workload` and `world`."""

    @source_options(required=False)
    @click.argument("metrics", nargs=-1, type=FILE)
    @workspace_option
    @click.option(
        "--use",
        type=click.Choice(["current", "candidate"]),
        help="Which of the workspace's policies. [default: current for a search, else candidate]",
    )
    @_signal_options
    @_answer_options
    @_world_options
    @reading_options
    @wraps(command)
    def with_workload(
        source: PolicySource | None,
        policy_name: str | None,
        metrics: tuple[Path, ...],
        workspace: Workspace | None,
        use: str | None,
        signals: SignalChoices,
        answers: Answers,
        world: World,
        reading: ReadOptions,
        **others: Any,
    ) -> Any:
        if workspace is None and use:
            raise click.UsageError("--use goes with --workspace.")
        if workspace and source is None:
            source, policy = workspace.service.source, _kept_policy(workspace, use)
        elif source and (metrics or workspace):
            policy = chosen_policy(source, policy_name)
        else:
            raise click.UsageError("Give POLICY and METRICS, or --workspace.")
        if workspace and not metrics:
            series = _kept_series(workspace.service, policy)
        else:
            series = load_series(metrics, reading, needs_zone=policy.has_schedule)
        kept_workload = None
        # What the sample says of its own load and world does not hold for the user's.
        if workspace and not (metrics and "metrics" in workspace.sample):
            kept = workspace.service
            kept_workload = kept.workload
            world = kept.world.replace(**world.model_dump(exclude_unset=True))
            search = (choice for choice in kept.tuning_choices if choice[0] in others)
            others |= {name: flag_or(name, value) for name, value in search}
            note_sample(workspace, policy=source is kept.source, metrics=True)
        workload = rebind(policy, series, signals, kept_workload)
        if kept_workload and metrics and not (signals.kind or signals.signal):
            _note_inherited(workload)
        # As on the page, the metrics are checked against the file's policy, not the candidate.
        filed = workspace.service.current if workspace and source is kept.source else policy
        workload = settled(filed, workload, answers)
        return command(source=source, policy=policy, workload=workload, world=world, **others)

    return with_workload


def _note_inherited(workload: Workload) -> None:
    for signal in workload.signals:
        capacity = f", with a capacity of {number(signal.capacity, 6)}" if signal.capacity else ""
        print_aside(
            f'Note: "{signal.name}" is taken as {signal.kind}{capacity}, like the workspace\'s '
            "series of that name. See --kind."
        )


def _kept_policy(workspace: Workspace, use: str | None) -> Policy:
    context, service = click.get_current_context(), workspace.service
    for param in context.command.params:
        if param.name in _OF_A_POLICY_FILE and context.params[param.name]:
            raise click.UsageError(f"{param.opts[0]} goes with a POLICY file, not a workspace.")
    # A search is judged against what runs today; anything else asks about what is being tried.
    is_search = "candidates" in context.params
    is_current = (use or ("current" if is_search else "candidate")) == "current"
    policy = service.current if is_current else service.candidate
    if policy != service.current:
        print_aside(f"Note: this is the candidate for {service.name}. See --use.")
    for finding in failing_queries(policy):
        print_aside(f"Error: {finding.message} {finding.fix}")
    return policy


def _kept_series(service: Service, policy: Policy) -> tuple[Series, ...]:
    if not service.series:
        raise InputError(f"the workspace has no metrics for {service.name}")
    if policy.has_schedule and any(series.zone_assumed for series in service.series):
        raise InputError(
            "the policy has a schedule, and the workspace's metrics have no time zone. Set it on "
            "the Replay page, or give POLICY and METRICS with --timezone."
        )
    return service.series
