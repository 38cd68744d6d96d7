"""`setpoint report`: the decision as one HTML file."""

import filecmp
from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from core.errors import InputError
from core.impact.remedies import with_room
from core.scaling.tuning.choices import LIMITS, TuningChoices
from core.workspace import Part, Workspace
from dashboard.cli.impact_options import impact_options
from dashboard.cli.terminal import (
    beside,
    json_option,
    print_aside,
    print_json,
    print_line,
    write_whole,
)
from dashboard.cli.tuning import saving_document, tuning_options, watched_search
from dashboard.cli.workspaces import given_workspace
from dashboard.report import first_page
from dashboard.report.case import Case, replayable
from dashboard.report.document import write_report
from sample_data import FILES

_FILE_FLAGS: dict[Part, str] = {
    "policy": "policy_file",
    "metrics": "metrics",
    "hosts": "host_files",
    "allocations": "allocation_files",
    "tiers": "tiers_file",
}


def _settled_first(command: Callable[..., Any]) -> Callable[..., Any]:
    """Settle where the candidate comes from, before any file is read or any search is run."""

    @wraps(command)
    def settled(**flags: Any) -> Any:
        context = click.get_current_context()
        # Limits judge any candidate, so they start a search only where nothing else gives one.
        has_candidate = flags["settings"] or flags["search"] is False
        asks_of_a_search = any(
            context.get_parameter_source(name) is ParameterSource.COMMANDLINE
            for name in TuningChoices.model_fields
            if not (has_candidate and name in LIMITS)
        )
        if asks_of_a_search and flags["search"] is False:
            raise click.UsageError("The options of a search do not go with --no-tune.")
        if asks_of_a_search:
            flags["search"] = True
        if flags["search"] and flags["settings"]:
            raise click.UsageError("--set and a search each give the candidate: choose one.")
        _check_destination(flags["out"])
        if flags["search"] is None and (flags["settings"] or given_workspace()):
            flags["search"] = False
        if given_workspace() and not flags["search"]:
            flags["use"] = flags["use"] or "candidate"
        return command(**flags)

    return settled


@click.command("report")
@_settled_first
@impact_options
@click.option(
    "--out",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="The HTML file to write.",
)
@click.option(
    "--tune/--no-tune",
    "search",
    default=None,
    help="Search, and propose the recommendation. [default: search if there is a capacity, "
    "unless --set or --workspace gives the candidate]",
)
@tuning_options
@json_option
def command(
    workspace: Workspace, out: Path, search: bool | None, choices: TuningChoices, as_json: bool
) -> None:
    case = Case.of(workspace.with_service(tuning_choices=choices))
    if workspace.cluster and not case.decision.impact and not given_workspace():
        raise InputError(f"{case.why_no_impact} See --job, --hosts and --tiers.")
    if search is None and not case.decision.whole.is_scored:
        print_aside("Note: without --capacity there is no search, so no change is proposed.")
    elif search is not False:
        case = Case.of(_tuned(case, choices))
    case = replace(case, sample_files=_sample_files())
    write_whole(out, write_report(case))
    decision = case.decision
    with beside(out):
        if as_json:
            print_json(
                {
                    "out": str(out),
                    "verdict": decision.verdict.label,
                    "answer": decision.verdict.sentence,
                    "monthly_saving": saving_document(decision),
                    "savings": first_page.savings(decision),
                    "risks": first_page.risks(decision),
                }
            )
        else:
            print_line(str(decision.verdict), "bold")
            print_line(f"Wrote {out}.")


def _given(flag: str) -> list[Path]:
    value = click.get_current_context().params[flag]
    return [
        path for path in (value if isinstance(value, tuple) else [value]) if isinstance(path, Path)
    ]


def _check_destination(out: Path) -> None:
    if not out.parent.is_dir():
        raise InputError(f"there is no folder {out.parent} to write the report in")
    flags = click.get_current_context().params.keys() - {"out"}
    if any(path.resolve() == out.resolve() for flag in flags for path in _given(flag)):
        raise InputError(f"{out} is one of the inputs: give --out another name")


def _sample_files() -> frozenset[Part]:
    """The parts that were given as copies of the sample's files, under any name."""
    return frozenset(
        part
        for part, flag in _FILE_FLAGS.items()
        for path in _given(flag)
        if path.is_file() and any(filecmp.cmp(path, sample, False) for sample in FILES.iterdir())
    )


def _tuned(case: Case, choices: TuningChoices) -> Workspace:
    workspace, side = case.workspace, case.decision.impact and case.decision.impact.current
    if choices.within_room and side and workspace.service.world.room is None:
        workspace = with_room(workspace, side.ceiling)
    service, held = workspace.service, given_workspace()
    candidate = held.service.candidate if held and held.service.source == service.source else None
    tuning = watched_search(service.current, replayable(service), service.world, choices, candidate)
    return workspace.with_service(tuning=tuning, candidate=tuning.recommended.policy)
