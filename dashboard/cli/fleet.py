"""`setpoint fleet`."""

from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from pathlib import Path
from typing import Any, NamedTuple

import click
from pydantic import ValidationError

from core.base.wording import number, percent, plural
from core.decision import verdict
from core.errors import InputError, Question, problems_in
from core.scaling.gates import Gate
from core.scaling.score_words import side_by_side
from core.scaling.summary import failing_query_warning, source_warnings
from core.scaling.tuning.result import Tuning
from core.scaling.tuning.tuner import tune
from dashboard.cli.manifest import Entry, load_job, read_manifest
from dashboard.cli.scoring import FAILED_GATE, failed_gates
from dashboard.cli.streams import UNUSABLE_INPUT
from dashboard.cli.terminal import (
    FILE,
    json_option,
    print_aside,
    print_json,
    print_line,
    print_table,
)
from dashboard.cli.tuning import document, progress_bar
from dashboard.cli.workers import Workers, dask_workers, local_workers


class Outcome(NamedTuple):
    name: str
    tuning: Tuning | None = None
    error: str = ""
    failed_gates: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    """What the metrics' servers said that they left out."""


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
    with place as workers, progress_bar() as bar:
        running = _run(entries, manifest.parent, workers)
        outcomes = _ranked(list(bar.track(running, len(entries), description="Tuning")))
    if as_json:
        print_json({"services": [_described(outcome) for outcome in outcomes]})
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
    pending: dict[Future[Tuning], tuple[Outcome, tuple[Gate, ...]]] = {}

    def finished() -> Iterator[Outcome]:
        for future in wait(pending, return_when=FIRST_COMPLETED).done:
            outcome, gates = pending.pop(future)
            try:
                tuning = future.result()
                failures = failed_gates(gates, verdict.evidence(tuning, tuning.recommended))
                yield outcome._replace(tuning=tuning, failed_gates=tuple(failures))
            except Exception as error:
                yield outcome._replace(error=_cause(error))

    for name, entry in entries.items():
        try:
            job = load_job(entry, folder)
            search = workers.submit(tune, job.policy, job.workload, job.world, job.choices)
            warnings = tuple(source_warnings(job.workload))
            pending[search] = Outcome(name, warnings=warnings), job.gates
        except Exception as error:
            yield Outcome(name, error=_cause(error))
        if len(pending) > 2 * workers.slots:
            yield from finished()
    while pending:
        yield from finished()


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


def _ranked(outcomes: list[Outcome]) -> list[Outcome]:
    """By money where every service has a price, and otherwise by instance-hours. Errors go last."""
    savings = {
        name: verdict.monthly_saving(tuning, tuning.recommended)
        for name, tuning, *_ in outcomes
        if tuning
    }
    priced = all(money is not None for _, money in savings.values())

    def rank(outcome: Outcome) -> tuple[bool, float, str]:
        hours, money = savings.get(outcome.name, (0, 0))
        return outcome.tuning is None, -((money or 0) if priced else hours), outcome.name

    return sorted(outcomes, key=rank)


def _described(outcome: Outcome) -> dict[str, Any]:
    if outcome.tuning is None:
        return {"name": outcome.name, "error": outcome.error}
    caveats = {"failed_gates": outcome.failed_gates, "warnings": outcome.warnings}
    return {"name": outcome.name} | document(outcome.tuning) | caveats


def _print(outcomes: list[Outcome]) -> None:
    tunings = [outcome.tuning for outcome in outcomes if outcome.tuning]
    hours = sum(verdict.monthly_saving(tuning, tuning.recommended)[0] for tuning in tunings)
    print_line(
        f"{sum(tuning.improved for tuning in tunings):,} of {plural(len(outcomes), 'service')} "
        f"can be improved, {'saving' if hours >= 0 else 'adding'} {number(abs(hours))} "
        "instance-hours a month.\n",
        "bold",
    )
    header = ["service", "hours saved", "money saved", "waste cut", "unserved", "verdict"]
    print_table("Savings in 30 days, at the held-out days' rate", header, map(_row, outcomes))


def _row(outcome: Outcome) -> list[str]:
    if (tuning := outcome.tuning) is None:
        return [outcome.name, "-", "-", "-", "-", "error"]
    hours, money = verdict.monthly_saving(tuning, tuning.recommended)
    scores = (verdict.evidence(tuning, trial) for trial in (tuning.baseline, tuning.recommended))
    before, after = side_by_side("unserved_fraction", *scores)
    remarks = {
        "worse on the held-out days": bool(verdict.setbacks(tuning)),
        "failing today": verdict.is_failing(tuning),
        "improved": tuning.improved,
        "keep the current policy": not tuning.improved,
        "outside the limits": not tuning.within_limits,
        "nothing held out": not verdict.is_checked(tuning),
        "demand partly unknown": bool(verdict.coverage(tuning) or outcome.warnings),
        "its query always fails": bool(failing_query_warning(tuning.recommended.policy)),
    }
    return [
        outcome.name,
        number(hours),
        "-" if money is None else number(money),
        percent(verdict.waste_cut(tuning) or 0),
        f"{before} → {after}",
        "; ".join(remark for remark, applies in remarks.items() if applies),
    ]
