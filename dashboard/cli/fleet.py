"""`setpoint fleet`."""

import math
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from pathlib import Path
from typing import Any, NamedTuple

import click
from pydantic import ValidationError

from core.base.money import sign_of
from core.base.wording import number, percent, plural
from core.decision import advice
from core.decision.judge import Decision, Saving, judge, roughly
from core.errors import InputError, Question, problems_in
from core.scaling.summary import source_warnings
from core.scaling.tuning.tuner import tune
from dashboard.cli.flags import FILE, json_option
from dashboard.cli.manifest import Entry, Job, load_job, read_manifest
from dashboard.cli.scoring import FAILED_GATE, failed_gates
from dashboard.cli.streams import UNUSABLE_INPUT
from dashboard.cli.terminal import print_aside, print_json, print_line, print_table, progress_bar
from dashboard.cli.tune import document
from dashboard.cli.workers import Workers, dask_workers, local_workers


class Outcome(NamedTuple):
    name: str
    error: str = ""
    saving: Saving | None = None
    """None after an error."""
    document: dict[str, Any] | None = None
    cells: tuple[str, ...] = ("-", "-", "-", "-", "error", "")
    failed_gates: tuple[str, ...] = ()
    is_improved: bool = False
    """There is a recommendation, for the recorded traffic, and it held on held-out days."""


@click.command("fleet")
@click.argument("manifest", type=FILE)
@click.option(
    "--scheduler",
    metavar="ADDRESS",
    help="Run on this Dask cluster. Its scheduler and workers need this version of Setpoint.",
)
@json_option
def command(manifest: Path, scheduler: str | None, as_json: bool) -> None:
    entries = read_manifest(manifest)
    place = dask_workers(scheduler) if scheduler else local_workers(len(entries))
    outcomes = []
    with place as workers, progress_bar("Tuning") as show:
        for outcome in _run(entries, manifest.parent, workers):
            outcomes.append(outcome)
            show(len(outcomes) / len(entries), f"Tuned {len(outcomes):,} of {len(entries):,}")
    outcomes = _ranked(outcomes)
    if as_json:
        services = [{"name": one.name} | (one.document or {"error": one.error}) for one in outcomes]
        print_json({"services": services})
    else:
        _print(outcomes)
    for outcome in outcomes:
        if outcome.error:
            print_aside(f"Error: {outcome.name}: {outcome.error}")
        for failure in outcome.failed_gates:
            print_aside(f"Gate failed: {outcome.name}: {failure}")
    if any(outcome.error for outcome in outcomes):
        click.get_current_context().exit(UNUSABLE_INPUT)
    if any(outcome.failed_gates for outcome in outcomes):
        click.get_current_context().exit(FAILED_GATE)


def _run(entries: dict[str, Entry], folder: Path, workers: Workers) -> Iterator[Outcome]:
    """Read files only a little ahead of the workers, so memory does not grow with the fleet."""
    pending: dict[Future[Outcome], str] = {}

    def finished() -> Iterator[Outcome]:
        for future in wait(pending, return_when=FIRST_COMPLETED).done:
            name = pending.pop(future)
            try:
                yield future.result()
            except Exception as error:
                yield Outcome(name, error=_cause(error))

    for name, entry in entries.items():
        try:
            pending[workers.submit(_tuned, name, load_job(entry, folder))] = name
        except Exception as error:
            yield Outcome(name, error=_cause(error))
        if len(pending) > 2 * workers.slots:
            yield from finished()
    while pending:
        yield from finished()


def _tuned(name: str, job: Job, threads: int) -> Outcome:
    """Runs on a worker, and sends back words and figures but no replay."""
    inputs = job.workload, job.world, job.choices
    tuning = tune(job.policy, *inputs, threads=threads)
    decision = judge(job.policy, tuning.recommended.policy, *inputs, search=tuning)
    failures = tuple(failed_gates(job.gates, decision.tested.candidate))
    warnings = source_warnings(job.workload)
    described = document(decision, job.source) | {"failed_gates": failures, "warnings": warnings}
    cells = _cells(decision, warnings)
    is_improved = decision.held_out is not None and decision.verdict.tone != "bad"
    is_improved &= decision.traffic == 1
    return Outcome(name, "", decision.saving, described, cells, failures, is_improved)


def _cause(error: Exception) -> str:
    """Whatever went wrong with one service, on whichever machine, the others go on."""
    if not isinstance(error, InputError | ValidationError):
        return f"{type(error).__name__}: {error}"
    return " ".join(
        f"{problem} Answer with the key for {problem.flag}."
        if isinstance(problem, Question)
        else str(problem)
        for problem in problems_in(error)
    )


def _can_be_added_up(savings: list[Saving]) -> bool:
    signs = {sign_of(saving.currency) for saving in savings}
    return len(signs) == 1 and all(saving.cost is not None for saving in savings)


def _ranked(outcomes: list[Outcome]) -> list[Outcome]:
    """By money where all have a price in one currency, else by instance-hours. Errors go last."""
    priced = _can_be_added_up([outcome.saving for outcome in outcomes if outcome.saving])

    def rank(outcome: Outcome) -> tuple[float, str]:
        if not (saving := outcome.saving):
            return math.inf, outcome.name
        return -((saving.cost or 0) if priced else saving.instance_hours), outcome.name

    return sorted(outcomes, key=rank)


def _print(outcomes: list[Outcome]) -> None:
    savings = [outcome.saving for outcome in outcomes if outcome.saving and outcome.is_improved]
    saved = [saving for saving in savings if saving.instance_hours >= 0]
    added = [-saving.instance_hours for saving in savings if saving.instance_hours < 0]
    hours, worth = roughly(sum(saving.instance_hours for saving in saved)), ""
    if _can_be_added_up(saved):
        worth = f" ({roughly(sum(saving.cost or 0 for saving in saved), saved[0].currency)})"
    lead = (
        f"{len(saved):,} of {plural(len(outcomes), 'service')} can be improved, "
        f"saving {hours} instance-hours a month{worth}."
    )
    if added:
        lead += f" Meeting your limits in {plural(len(added), 'other')} adds {roughly(sum(added))}."
    print_line(f"{lead}\n", "bold")
    header = ["service", "hours saved", "money saved", "waste cut", "unserved", "verdict", "notes"]
    title = "Savings in 30 days, at the whole recording's rate; waste and unserved as held out"
    print_table(title, header, ([outcome.name, *outcome.cells] for outcome in outcomes))


def _cells(decision: Decision, warnings: list[str]) -> tuple[str, ...]:
    saving, tested = decision.saving, decision.tested
    remarks = {
        "its best pick did not hold": advice.search_of(decision).rejection(),
        f"at {number(decision.traffic, 6)}× traffic, so not in the total": decision.traffic != 1,
        "failing today": decision.failing("current"),
        "outside the limits": decision.breaches,
        "not tested, so not in the total": decision.differs and not decision.held_out,
        "under a day of demand": decision.whole.cost and not saving.is_quoted,
        "demand partly unknown": advice.coverage(decision) or warnings,
    }
    return (
        roughly(saving.instance_hours),
        "-" if saving.cost is None else roughly(saving.cost, saving.currency),
        percent(tested.waste_cut or 0),
        " → ".join(tested.words("unserved_fraction")),
        decision.verdict.label,
        "; ".join(remark for remark, applies in remarks.items() if applies),
    )
