"""`setpoint tune`."""

import shlex
from collections.abc import Sequence

import click

from core.base.wording import moment, plural
from core.decision import verdict
from core.errors import InputError
from core.scaling.changes import differences
from core.scaling.gates import Gate
from core.scaling.policy import Policy, PolicySource
from core.scaling.score_words import side_by_side
from core.scaling.tuning.choices import TuningChoices
from core.scaling.tuning.result import Tuning
from core.scaling.tuning.tuner import tune
from core.scaling.world import Workload, World
from dashboard.cli.replay_options import scenario_options
from dashboard.cli.scoring import exit_on, failed_gates, gates_option, print_scores
from dashboard.cli.terminal import json_option, print_json, print_line, print_table
from dashboard.cli.tuning import document, progress_bar, tuning_options
from dashboard.cli.workspaces import given_workspace
from dashboard.cores import usable_cores


@click.command("tune", epilog="--fail-if judges the recommendation's held-out scores.")
@scenario_options
@tuning_options
@gates_option
@click.option("--threads", type=click.IntRange(1, 1024), help="[default: one for each core]")
@json_option
def command(
    source: PolicySource,
    policy: Policy,
    workload: Workload,
    world: World,
    choices: TuningChoices,
    gates: Sequence[Gate],
    threads: int | None,
    as_json: bool,
) -> None:
    if not any(signal.capacity for signal in workload.signals):
        raise InputError(
            "tune needs --capacity: the highest value per instance at which the service is fine"
        )
    held = given_workspace()
    candidate = held.service.candidate if held and source is held.service.source else None
    with progress_bar() as bar:
        task = bar.add_task("Searching", total=choices.candidates)

        def show(done: int, total: int) -> None:
            bar.update(task, completed=done, total=total)

        threads = threads or usable_cores()
        tuning = tune(
            policy, workload, world, choices, candidate=candidate, threads=threads, progress=show
        )
    failures = failed_gates(gates, verdict.evidence(tuning, tuning.recommended))
    if as_json:
        print_json(document(tuning))
    else:
        _print(tuning)
    exit_on(failures)


def _print(tuning: Tuning) -> None:
    first, *others = verdict.sentences(tuning)
    print_line(first, "bold")
    print_line("".join(f"{sentence}\n" for sentence in others))
    if verdict.is_failing(tuning):
        _print_offers(tuning)
    changes = differences(tuning.baseline.policy, tuning.recommended.policy)
    if changes:
        rows = [[change.name, change.old or "unset", change.new or "unset"] for change in changes]
        print_table("Changes", ["setting", "current", "recommended"], rows)
    trials = {"current": tuning.baseline, "recommended": tuning.recommended}
    columns = {f"{name}, training": trial.train for name, trial in trials.items()}
    columns |= {f"{name}, held out": t.holdout for name, t in trials.items() if t.holdout}
    print_scores(columns)
    if not verdict.is_failing(tuning):
        _print_offers(tuning)
    tried = f"Tried {plural(tuning.candidates, 'candidate')}"
    if tuning.holdout_start is not None:
        tried += f", and held out the time from {moment(tuning.holdout_start)}"
    print_line(f"{tried}.")
    if changes:
        flags = shlex.join(part for c in changes for part in ("--set", f"{c.name}={c.new}"))
        print_line(f"To write it into your file: setpoint export POLICY {flags}")
    for note in tuning.notes:
        print_line(f"Note: {note}", "dim")


def _print_offers(tuning: Tuning) -> None:
    offers = verdict.offers(tuning)
    evidence = [verdict.evidence(tuning, trial) for trial in offers.values()]
    risks = (side_by_side(name, *evidence) for name in ("unserved_fraction", "overload_seconds"))
    rows = [
        [
            name,
            unserved,
            overloaded,
            verdict.bill_change(tuning, trial),
            ", ".join(
                f"{change.name}={change.new or 'unset'}"
                for change in differences(tuning.baseline.policy, trial.policy)
            ),
        ]
        for (name, trial), unserved, overloaded in zip(offers.items(), *risks, strict=True)
    ]
    if rows:
        title = "On offer" + (", on the held-out days" if verdict.is_checked(tuning) else "")
        print_table(title, ["policy", "unserved", "overloaded", "bill", "changes"], rows)
