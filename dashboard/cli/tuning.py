"""What `tune`, `report` and `fleet` share: a search's options, its progress bar and its JSON."""

from typing import Any

import click
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from core.base.durations import parse_duration
from core.base.wording import iso_time
from core.controllers import is_duration
from core.decision import advice
from core.decision.judge import Decision
from core.formats.policies import forms_of
from core.scaling.changes import differences
from core.scaling.policy import Policy
from core.scaling.series import MAY_BE_PARTIAL
from core.scaling.tuning.choices import MOST_CANDIDATES, Range, TuningChoices
from core.scaling.tuning.result import Trial, Tuning
from core.scaling.tuning.tuner import tune
from core.scaling.world import Workload, World
from dashboard.cli.flags import Decorator, as_model, gathered
from dashboard.cores import usable_cores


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


def watched_search(
    current: Policy,
    workload: Workload,
    world: World,
    choices: TuningChoices,
    candidate: Policy | None,
    threads: int | None = None,
) -> Tuning:
    with progress_bar() as bar:
        task = bar.add_task("Searching", total=choices.candidates)
        return tune(
            current,
            workload,
            world,
            choices,
            candidate=candidate,
            threads=threads or usable_cores(),
            progress=lambda done, total: bar.update(task, completed=done, total=total),
        )


def saving_document(decision: Decision) -> dict[str, Any]:
    saving = decision.saving
    return {"instance_hours": saving.instance_hours, "cost": saving.cost, "basis": saving.basis}


def document(decision: Decision) -> dict[str, Any]:
    tuning = advice.search_of(decision)

    def described(trial: Trial | None) -> dict[str, Any] | None:
        if trial is None:
            return None
        changes = differences(tuning.baseline.policy, trial.policy)
        return trial.model_dump(exclude={"policy"}) | {
            "changes": [change.model_dump() for change in changes],
            "policy_hcl": forms_of(trial.policy)["standalone"].write(trial.policy),
        }

    return {
        "policy": tuning.baseline.policy.name,
        "headline": " ".join(advice.sentences(decision)),
        "verdict": decision.verdict.label,
        "risks": decision.risks,
        "candidates": tuning.candidates,
        "seed": tuning.choices.seed,
        "holdout_start": None if tuning.holdout_start is None else iso_time(tuning.holdout_start),
        "kept": [change.model_dump() for change in tuning.kept],
        "improved": tuning.improved,
        "within_limits": tuning.within_limits,
        "failing": bool(decision.failing("current")),
        "worse_on_holdout": bool(decision.setbacks),
        "waste_cut": (decision.later or decision.whole).waste_cut,
        "monthly_saving": saving_document(decision),
        "baseline": described(tuning.baseline),
        "recommended": described(tuning.recommended),
        "safest": described(tuning.safest),
        "cheapest_safe": described(tuning.cheapest_safe),
        "frontier": [p.model_dump() | {"settings": dict(p.settings)} for p in tuning.frontier],
        "warnings": [note for note in tuning.notes if note.endswith(MAY_BE_PARTIAL)],
        "notes": list(tuning.notes),
    }
