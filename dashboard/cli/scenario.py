"""The options that turn a policy and metric files into something to replay."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click
from pydantic import BaseModel

from core.formats.binding import PerColumn, SignalChoices, bind
from core.formats.options import ReadOptions
from core.scaling.policy import Policy
from core.scaling.world import KINDS, Signal, World
from dashboard.cli.policies import policy_options
from dashboard.cli.reading import load_series, reading_options
from dashboard.cli.terminal import DURATION, FILE

Command = Callable[..., Any]
_NUMBER: click.ParamType[float] = click.FLOAT
_KIND = click.Choice(list(KINDS), case_sensitive=False)


def _per_column(ctx: click.Context, param: click.Parameter, written: tuple[str, ...]) -> PerColumn:
    parts = (text.rpartition("=") for text in written)
    return tuple((column, _NUMBER.convert(value, param, ctx)) for column, _, value in parts)


def _described(model: type[BaseModel], field: str, **settings: Any) -> Callable[[Command], Command]:
    flag = "--" + field.removesuffix("_s").replace("_", "-")
    about = model.model_fields[field]
    default = f" [default: {about.default}s]" if about.default else ""
    return click.option(flag, field, help=f"{about.description}{default}", **settings)


def _for_each_signal(field: str) -> Callable[[Command], Command]:
    return _described(Signal, field, metavar="[COLUMN=]V", multiple=True, callback=_per_column)


_OPTIONS = (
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
    _described(World, "initial", type=int),
    _described(World, "startup_s", type=DURATION),
    _described(World, "lag_s", type=DURATION),
    _described(World, "hold_s", type=DURATION),
    _described(World, "room", type=int),
    _described(World, "progress_deadline_s", type=DURATION),
    _described(World, "price", type=float),
)


def signal_and_world_options(command: Command) -> Command:
    """Hand a command `signals: SignalChoices` and `world: World`."""

    @wraps(command)
    def with_choices(**flags: Any) -> Any:
        def given(model: type[BaseModel]) -> dict[str, Any]:
            values = {name: flags.pop(name) for name in model.model_fields}
            return {name: value for name, value in values.items() if value is not None}

        signals, world = SignalChoices(**given(SignalChoices)), World(**given(World))
        return command(signals=signals, world=world, **flags)

    decorated: Command = with_choices
    for option in reversed(_OPTIONS):
        decorated = option(decorated)
    return decorated


def scenario_options(command: Command) -> Command:
    """Take POLICY METRICS..., and hand a command `source`, `policy`, `workload` and `world`."""

    @policy_options
    @click.argument("metrics", nargs=-1, required=True, type=FILE)
    @signal_and_world_options
    @reading_options
    @wraps(command)
    def with_workload(
        policy: Policy,
        metrics: tuple[Path, ...],
        signals: SignalChoices,
        reading: ReadOptions,
        **others: Any,
    ) -> Any:
        series = load_series(metrics, reading, needs_zone=policy.has_schedule)
        return command(policy=policy, workload=bind(policy, series, signals), **others)

    return with_workload
