"""`setpoint export`: the user's own file, with only the given values changed."""

import click

from core.formats.export import export_policy
from core.formats.policies import loadable, pick, replayable
from core.formats.standalone import verified, write_json, write_standalone
from core.scaling.changes import apply_settings
from core.scaling.lint import lint_policy, strategy_faults
from core.scaling.policy import PolicySource
from core.scaling.versions import oldest_autoscaler
from dashboard.cli.policies import name_value_pairs, source_options
from dashboard.cli.terminal import json_option, print_aside, print_json

_WRITERS = {"standalone": write_standalone, "json": write_json}


@click.command()
@source_options()
@click.option(
    "--set",
    "changes",
    metavar="NAME=VALUE",
    multiple=True,
    callback=name_value_pairs,
    help="A setting to change, such as max=20 or check.cpu.target=65. An empty value unsets it.",
)
@click.option(
    "--format",
    "form",
    type=click.Choice(["file", "diff", *_WRITERS]),
    default="file",
    show_default=True,
    help="The edited file, its diff, or the policy alone as a policy file or as JSON.",
)
@json_option
def command(
    source: PolicySource, policy_name: str | None, changes: dict[str, str], form: str, as_json: bool
) -> None:
    """Print a policy or job file with some values changed, and every other byte as it was.

    What changed, and how to deploy it, goes to standard error.
    """
    reading = pick(source, policy_name)
    candidate = apply_settings(loadable(source, reading), changes)
    if form in _WRITERS and strategy_faults(candidate):
        # A new file must act. These faults are the loaded file's, so refuse with their lines.
        replayable(source, reading)
    errors = [
        f"Warning: {f.message} {f.fix}" for f in lint_policy(candidate) if f.severity == "error"
    ]
    if form in _WRITERS:
        text, requires = (
            verified(_WRITERS[form](candidate), candidate),
            oldest_autoscaler(candidate),
        )
        content, asides = text.encode(), [str(requires)]
        document = {"text": text, "requires": requires.model_dump()}
    else:
        export = export_policy(source, candidate)
        content = export.diff.encode() if form == "diff" else export.content
        deploy = f"Deploy with: {export.command}" if export.command else export.deployment
        asides = [*map(str, export.changes), *export.notes, str(export.requires), deploy]
        document = export.model_dump(exclude={"content"})
    if as_json:
        print_json(document)
        return
    click.echo(content, nl=False)
    for aside in asides + errors:
        print_aside(aside)
