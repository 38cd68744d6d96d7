"""`setpoint report`: the decision as one HTML file."""

import filecmp
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from core.decision.judge import Decision
from core.errors import InputError
from core.scaling.tuning.choices import LIMITS, TuningChoices
from core.workspace import Part, Workspace
from dashboard.cli.flags import OUT_FILE, Given, all_flags, gathered, json_option, typed_flags
from dashboard.cli.impact import impact_options
from dashboard.cli.terminal import beside, print_aside, print_json, print_line, write_whole
from dashboard.cli.tune import saving_document, tuning_options, watched_search
from dashboard.report import first_page
from dashboard.report.case import Case
from dashboard.report.document import write_report
from sample_data import FILES

_FILE_FLAGS: dict[Part, str] = {
    "policy": "policy_file",
    "metrics": "metrics",
    "hosts": "hosts",
    "allocations": "allocations",
    "tiers": "tiers_file",
}


def _searches(given: Given) -> bool | None:
    """Settle where the candidate comes from, before any file is read or any search is run."""
    search: bool | None = given["search"]
    # Limits judge any candidate, so they start a search only where nothing else gives one.
    has_candidate = given["settings"] or search is False
    if typed_flags(TuningChoices.model_fields.keys() - (LIMITS if has_candidate else ())):
        if search is False:
            raise click.UsageError("The options of a search do not go with --no-tune.")
        search = True
    _check_destination(given["out"])
    if search is None and (given["settings"] or given["workspace"]):
        search = False
    all_flags()["search"] = search  # The default of --use depends on it.
    return search


@click.command("report")
@gathered("search", _searches)
@impact_options
@click.option("--out", required=True, type=OUT_FILE, help="The HTML file to write.")
@click.option(
    "--tune/--no-tune",
    "search",
    default=None,
    help="Search, and propose the recommendation. [default: search if there is a capacity, "
    "unless --set or --workspace gives the candidate]",
)
@tuning_options
@json_option
def command(workspace: Workspace, out: Path, search: bool | None, as_json: bool) -> None:
    case = Case.of(workspace)
    if workspace.cluster and not case.decision.impact and not all_flags()["workspace"]:
        raise InputError(f"{case.why_no_impact} See --job, --hosts and --tiers.")
    if search is None and not case.decision.whole.is_scored:
        print_aside("Note: without --capacity there is no search, so no change is proposed.")
    elif search is not False:
        case = Case.of(watched_search(workspace))
    case = replace(case, sample_files=_sample_files())
    write_whole({out: write_report(case)})
    with beside(out):
        if as_json:
            print_json({"out": str(out)} | _document(case.decision))
        else:
            print_line(str(case.decision.verdict), "bold")
            print_line(f"Wrote {out}.")


def _document(decision: Decision) -> dict[str, Any]:
    return {
        "verdict": decision.verdict.label,
        "answer": decision.verdict.sentence,
        "monthly_saving": saving_document(decision),
        "savings": first_page.savings(decision),
        "risks": first_page.risks(decision),
    }


def _paths_in(value: object) -> list[Path]:
    values = value if isinstance(value, tuple) else [value]
    return [path for path in values if isinstance(path, Path)]


def _check_destination(out: Path) -> None:
    if not out.parent.is_dir():
        raise InputError(f"there is no folder {out.parent} to write the report in")
    inputs = (_paths_in(value) for flag, value in all_flags().items() if flag != "out")
    if any(path.resolve() == out.resolve() for paths in inputs for path in paths):
        raise InputError(f"{out} is one of the inputs: give --out another name")


def _sample_files() -> frozenset[Part]:
    """The parts that were given as copies of the sample's files, under any name."""
    return frozenset(
        part
        for part, flag in _FILE_FLAGS.items()
        for path in _paths_in(all_flags()[flag])
        if path.is_file() and any(filecmp.cmp(path, sample, False) for sample in FILES.iterdir())
    )
