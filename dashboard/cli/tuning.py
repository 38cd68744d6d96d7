"""What `tune` and `fleet` share: the options of a search, its progress bar and its JSON."""

from typing import Any

import click
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from core.base.durations import parse_duration
from core.base.wording import iso_time
from core.controllers import is_duration
from core.decision import verdict
from core.formats.policies import forms_of
from core.scaling.changes import differences
from core.scaling.series import MAY_BE_PARTIAL
from core.scaling.tuning.choices import MOST_CANDIDATES, Range, TuningChoices
from core.scaling.tuning.result import Trial, Tuning
from dashboard.cli.flags import Decorator, as_model, gathered


def _ranges(
    ctx: click.Context, param: click.Parameter, written: tuple[str, ...]
) -> tuple[Range, ...]:
    ranges = []
    for text in written:
        name, _, ends = text.rpartition("=")
        read = parse_duration if is_duration(name) else float
        try:
            low, high = (read(end.strip()) for end in ends.replace("..", ":").split(":"))
        except ValueError:
            name = ""
        if not name:
            message = f'"{text}" is not NAME=LOW:HIGH, such as target=60:80 or cooldown=2m:10m'
            raise click.BadParameter(message, ctx, param)
        ranges.append(Range(name=name.strip(), low=low, high=high))
    return tuple(ranges)


def _option(field: str, **settings: Any) -> Decorator:
    about = TuningChoices.model_fields[field]
    flag = "--" + field.replace("_", "-")
    shown = type(about.default) is int
    return click.option(
        flag, default=about.default, show_default=shown, help=about.description, **settings
    )


tuning_options = gathered(
    "choices",
    as_model(TuningChoices),
    _option("candidates", type=click.IntRange(1, MOST_CANDIDATES)),
    _option("seed", type=click.IntRange(min=0)),
    _option("max_unserved", type=click.FloatRange(0, 1), metavar="FRACTION"),
    _option("max_overload", type=click.FloatRange(0, 1), metavar="FRACTION"),
    _option("max_reversals", type=click.FloatRange(min=0), metavar="PER_DAY"),
    _option("free_min", is_flag=True),
    _option("within_room", is_flag=True),
    click.option(
        "--lock",
        "locked",
        metavar="NAME",
        multiple=True,
        help="Leave a setting as it is: cooldown, check.cpu.target, target for every check's, or "
        "check.cpu for all of one check. Can be repeated.",
    ),
    click.option(
        "--range",
        "ranges",
        metavar="NAME=LOW:HIGH",
        multiple=True,
        callback=_ranges,
        help="Keep a setting within a range, such as target=60:80. Can be repeated.",
    ),
)
"""Gives the command `choices: TuningChoices`."""


def progress_bar() -> Progress:
    """On standard error, and only where a person is watching."""
    console = Console(stderr=True)
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    return Progress(*columns, console=console, transient=True, disable=not console.is_terminal)


def document(tuning: Tuning) -> dict[str, Any]:
    def described(trial: Trial | None) -> dict[str, Any] | None:
        if trial is None:
            return None
        changes = differences(tuning.baseline.policy, trial.policy)
        return trial.model_dump(exclude={"policy"}) | {
            "changes": [change.model_dump() for change in changes],
            "policy_hcl": forms_of(trial.policy)["standalone"].write(trial.policy),
        }

    hours, money = verdict.monthly_saving(tuning, tuning.recommended)
    return {
        "policy": tuning.baseline.policy.name,
        "headline": verdict.headline(tuning),
        "candidates": tuning.candidates,
        "seed": tuning.choices.seed,
        "holdout_start": None if tuning.holdout_start is None else iso_time(tuning.holdout_start),
        "kept": [change.model_dump() for change in tuning.kept],
        "improved": tuning.improved,
        "within_limits": tuning.within_limits,
        "failing": verdict.is_failing(tuning),
        "worse_on_holdout": bool(verdict.setbacks(tuning)),
        "waste_cut": verdict.waste_cut(tuning),
        "monthly_saving": {"instance_hours": hours, "cost": money},
        "baseline": described(tuning.baseline),
        "recommended": described(tuning.recommended),
        "safest": described(tuning.safest),
        "cheapest_safe": described(tuning.cheapest_safe),
        "frontier": [p.model_dump() | {"settings": dict(p.settings)} for p in tuning.frontier],
        "warnings": [note for note in tuning.notes if note.endswith(MAY_BE_PARTIAL)],
        "notes": list(tuning.notes),
    }
