"""The POLICY argument, and the options that go with it in every command."""

import os
from functools import wraps
from pathlib import Path
from typing import Any

import click

from core.controllers.nomad.lint import errors_in
from core.errors import Problem
from core.formats.policies import (
    ENVIRONMENT_PREFIX,
    LARGEST_FILE_BYTES,
    environment_used,
    pick,
    replayable,
)
from core.formats.policies.nomad.file_lint import lint_reading
from core.scaling.policy import Policy, PolicyOptions, PolicySource, VariableFile
from dashboard.cli.flags import Command, Decorator
from dashboard.cli.terminal import DURATION, FILE, print_aside, read_file


def name_value_pairs(
    ctx: click.Context, param: click.Parameter, written: tuple[str, ...]
) -> dict[str, str]:
    for pair in written:
        if "=" not in pair:
            raise click.BadParameter(f'"{pair}" is not NAME=VALUE', ctx, param)
    return {name.strip(): value for name, _, value in (pair.partition("=") for pair in written)}


def load_source(path: Path, options: PolicyOptions) -> PolicySource:
    content = read_file(path, LARGEST_FILE_BYTES)
    return PolicySource(file_name=path.name, content=content, options=options)


def source_options(*, required: bool = True) -> Decorator:
    """Hand a command `source` and `policy_name`. An optional POLICY left out gives None."""

    def decorate(command: Command) -> Command:
        @click.argument(
            "policy_file",
            metavar="POLICY" if required else "[POLICY]",
            type=FILE,
            required=required,
        )
        @click.option(
            "--policy",
            "policy_name",
            metavar="NAME",
            help="Which of several policies. In a job file, the group's name.",
        )
        @click.option(
            "--var",
            "variables",
            metavar="NAME=VALUE",
            multiple=True,
            callback=name_value_pairs,
            help="A job variable's value. It beats --var-file, which beats NOMAD_VAR_*.",
        )
        @click.option(
            "--var-file",
            "variable_files",
            type=FILE,
            multiple=True,
            help="A file of such values, as nomad job run takes. A later one beats an earlier.",
        )
        @click.option(
            "--default-cooldown",
            type=DURATION,
            help="The agent's default_cooldown, if it is not 5m.",
        )
        @click.option(
            "--default-evaluation-interval",
            type=DURATION,
            help="The agent's default_evaluation_interval, if it is not 10s.",
        )
        @wraps(command)
        def with_source(
            policy_file: Path | None,
            variables: dict[str, str],
            variable_files: tuple[Path, ...],
            default_cooldown: int | None,
            default_evaluation_interval: int | None,
            **others: Any,
        ) -> Any:
            usual = PolicyOptions()
            options = PolicyOptions(
                default_cooldown_s=default_cooldown or usual.default_cooldown_s,
                default_evaluation_interval_s=default_evaluation_interval
                or usual.default_evaluation_interval_s,
                variables=tuple(variables.items()),
                variable_files=tuple(
                    VariableFile(file_name=str(path), content=read_file(path, LARGEST_FILE_BYTES))
                    for path in variable_files
                ),
                environment=_environment(),
            )
            return command(source=policy_file and load_source(policy_file, options), **others)

        return with_source

    return decorate


def chosen_policy(source: PolicySource, name: str | None) -> Policy:
    """The policy to replay, after its errors and each doubt about how it was read."""
    reading = pick(source, name)
    policy = replayable(source, reading)
    doubts = dict.fromkeys([*errors_in(lint_reading(reading)), *reading.remarks])
    for doubt in doubts:
        message = f"{doubt.message} {doubt.fix}"
        place = Problem(message=message, source=source.file_name, line=doubt.line)
        print_aside(f"{'Error' if doubt.severity == 'error' else 'Warning'}: {place}")
    if used := environment_used(source, reading.block):
        print_aside(f"Note: the policy takes {', '.join(used)} from the environment.")
    return policy


def _environment() -> tuple[tuple[str, str], ...]:
    """Only commands read it. The dashboard's environment is not its visitors'."""
    return tuple(
        (name.removeprefix(ENVIRONMENT_PREFIX), value)
        for name, value in os.environ.items()
        if name.startswith(ENVIRONMENT_PREFIX)
    )
