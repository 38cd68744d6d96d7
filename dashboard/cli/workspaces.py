"""`--workspace F`: a downloaded workspace, in place of a command's files."""

import click

from core.errors import InputError
from core.formats.workspace import read_workspace
from core.workspace import Workspace
from core.workspace.scenarios import find_scenario, restored
from dashboard.cli.flags import FILE, Given, gathered
from dashboard.cli.terminal import print_aside, read_file


def _workspace(given: Given) -> Workspace | None:
    """With its scenario restored and its service selected."""
    path, service, scenario = map(given.pop, ("workspace", "service", "scenario"))
    if path is None:
        if service or scenario:
            raise click.UsageError("--service and --scenario go with --workspace.")
        return None
    workspace = read_workspace(read_file(path), path.name)
    if scenario is not None:
        workspace = restored(workspace, find_scenario(workspace, scenario))
    if service is None:
        return workspace
    if service not in (names := workspace.service_names):
        raise InputError(f'the workspace has no service "{service}"; it has {", ".join(names)}')
    return workspace.replace(selected=names.index(service))


workspace_option = gathered(
    "workspace",
    _workspace,
    click.option(
        "--workspace",
        type=FILE,
        help="A workspace file from the dashboard. Other files and flags override its parts.",
    ),
    click.option(
        "--service", metavar="NAME", help="Which of its services. By default, the chosen one."
    ),
    click.option("--scenario", metavar="NAME", help="Restore one of its saved scenarios first."),
)


def note_sample(workspace: Workspace | None, **is_used: bool) -> None:
    """Say which of the parts that an answer rests on are not the user's own."""
    sample = workspace.sample if workspace else ()
    if parts := [part for part, used in is_used.items() if used and part in sample]:
        print_aside(f"Note: synthetic sample data stands in for the {' and '.join(parts)}.")
