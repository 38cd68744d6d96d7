"""`setpoint tune`."""

import shlex
from collections.abc import Sequence

import click

from core.base.wording import moment, plural
from core.decision import advice
from core.decision.judge import Decision, judge_workspace
from core.errors import InputError
from core.scaling.changes import differences
from core.scaling.gates import Gate
from core.scaling.score_words import side_by_side
from core.workspace import Workspace, workload_of
from dashboard.cli.flags import all_flags, json_option
from dashboard.cli.replay_options import scenario_options
from dashboard.cli.scoring import exit_on, failed_gates, gates_option, print_scores
from dashboard.cli.terminal import print_json, print_line, print_table
from dashboard.cli.tuning import document, tuning_options, watched_search


@click.command("tune", epilog="--fail-if judges the recommendation's held-out scores.")
@scenario_options
@tuning_options
@gates_option
@click.option("--threads", type=click.IntRange(1, 1024), help="[default: one for each core]")
@json_option
def command(
    workspace: Workspace, gates: Sequence[Gate], threads: int | None, as_json: bool
) -> None:
    service = workspace.service
    if not any(signal.capacity for signal in workload_of(service).signals):
        raise InputError(
            "tune needs --capacity: the highest value per instance at which the service is fine"
        )
    if all_flags()["use"] == "candidate":
        workspace = workspace.with_service(current=service.candidate)
    decision = judge_workspace(watched_search(workspace, threads))
    failures = failed_gates(gates, decision.tested.candidate)
    if as_json:
        print_json(document(decision))
    else:
        _print(decision)
    exit_on(failures)


def _print(decision: Decision) -> None:
    tuning, is_failing = advice.search_of(decision), decision.failing("current")
    first, *others = advice.sentences(decision)
    print_line(first, "bold")
    print_line("".join(f"{sentence}\n" for sentence in others))
    if is_failing:
        _print_offers(decision)
    changes = differences(tuning.baseline.policy, tuning.recommended.policy)
    if changes:
        rows = [[change.name, change.old or "unset", change.new or "unset"] for change in changes]
        print_table("Changes", ["setting", "current", "recommended"], rows)
    parts = zip(("training", "held out"), decision.parts or [decision.whole], strict=False)
    columns = {
        f"{name}, {days}": scores
        for days, pair in parts
        for name, scores in zip(("current", "recommended"), pair, strict=True)
    }
    print_scores(columns)
    if not is_failing:
        _print_offers(decision)
    tried = f"Tried {plural(tuning.candidates, 'candidate')}"
    if tuning.holdout_start is not None:
        tried += f", and held out the time from {moment(tuning.holdout_start)}"
    print_line(f"{tried}.")
    if changes:
        flags = shlex.join(part for c in changes for part in ("--set", f"{c.name}={c.new}"))
        print_line(f"To write it into your file: setpoint export POLICY {flags}")
    for risk in decision.risks:
        print_line(f"Risk: {risk}")
    for note in tuning.notes:
        print_line(f"Note: {note}", "dim")


def _print_offers(decision: Decision) -> None:
    offers = advice.offers(decision)
    scores = [offer.tested.candidate for offer in offers.values()]
    risks = (side_by_side(name, *scores) for name in ("unserved_fraction", "overload_seconds"))
    rows = [
        [
            name,
            offer.verdict.label,
            unserved,
            overloaded,
            str(offer.saving),
            ", ".join(
                f"{change.name}={change.new or 'unset'}"
                for change in differences(offer.current.policy, offer.candidate.policy)
            ),
        ]
        for (name, offer), unserved, overloaded in zip(offers.items(), *risks, strict=True)
    ]
    if rows:
        title = "On offer" + (", with the risks of the held-out days" if decision.later else "")
        header = ["policy", "verdict", "unserved", "overloaded", "bill", "changes"]
        print_table(title, header, rows)
