"""`--workspace F`: a downloaded workspace, in place of a command's files."""

from functools import partial
from typing import TypeVar

import click
from click.core import ParameterSource

from core.errors import InputError
from core.formats.workspace import read_workspace
from core.workspace import Workspace
from core.workspace.scenarios import find_scenario, restored
from dashboard.cli.flags import gathered
from dashboard.cli.terminal import FILE, print_aside, read_file

Value = TypeVar("Value")
_NAMES = ("workspace", "service", "scenario")


def _remember(ctx: click.Context, param: click.Parameter, value: object) -> None:
    ctx.meta[f"{__name__}.{param.name}"] = value


_flag = partial(click.option, expose_value=False, callback=_remember)
workspace_option = gathered(
    "workspace",
    lambda given: given_workspace(),
    _flag(
        "--workspace",
        type=FILE,
        help="A workspace file from the dashboard. Other files and flags override its parts.",
    ),
    _flag("--service", metavar="NAME", help="Which of its services. By default, the chosen one."),
    _flag("--scenario", metavar="NAME", help="Restore one of its saved scenarios first."),
)
"""Gives the command `workspace: Workspace | None`."""


def given_workspace() -> Workspace | None:
    """The running command's workspace, with its scenario restored and its service selected."""
    meta = click.get_current_context().meta
    path, service, scenario = (meta.get(f"{__name__}.{name}") for name in _NAMES)
    if path is None:
        if service or scenario:
            raise click.UsageError("--service and --scenario go with --workspace.")
        return None
    if __name__ not in meta:
        meta[__name__] = _chosen(read_workspace(read_file(path), path.name), service, scenario)
    workspace: Workspace = meta[__name__]
    return workspace


def names_a_service() -> bool:
    return click.get_current_context().meta[f"{__name__}.service"] is not None


def flag_or(name: str, kept: Value) -> Value:
    """An option's value if the user gave it, and otherwise what the workspace holds."""
    context = click.get_current_context()
    is_given = context.get_parameter_source(name) is ParameterSource.COMMANDLINE
    value: Value = context.params[name] if is_given else kept
    return value


def note_sample(workspace: Workspace | None, **is_used: bool) -> None:
    """Say which of the parts that an answer rests on are not the user's own."""
    sample = workspace.sample if workspace else ()
    if parts := [part for part, used in is_used.items() if used and part in sample]:
        print_aside(f"Note: synthetic sample data stands in for the {' and '.join(parts)}.")


def _chosen(workspace: Workspace, service: str | None, scenario: str | None) -> Workspace:
    if scenario is not None:
        workspace = restored(workspace, find_scenario(workspace, scenario))
    if service is None:
        return workspace
    if service not in (names := workspace.service_names):
        raise InputError(f'the workspace has no service "{service}"; it has {", ".join(names)}')
    return workspace.replace(selected=names.index(service))
