"""`setpoint export`: the user's own file, with only the given values changed."""

from pathlib import Path
from typing import Any, NamedTuple

import click

from core.formats.export import export_policies
from core.formats.policies import FORMATS, forms_of, pick, read_named
from core.formats.policies.format import Stated
from core.formats.policies.lint import lint_candidate
from core.formats.policies.reading import Reading, editable, named, replayable
from core.scaling.changes import apply_settings
from core.scaling.finding import Finding, errors_in
from core.scaling.policy import Policy, PolicySource
from dashboard.cli.flags import OUT_FILE, all_flags, json_option, pairs_option
from dashboard.cli.policies import source_options
from dashboard.cli.terminal import beside, print_aside, print_data, print_json, write_whole

_FORMS = list(dict.fromkeys(name for kind in FORMATS.values() for name in kind.forms))
_OF_A_POLICY = "policy."


class _Output(NamedTuple):
    content: bytes
    document: dict[str, Any]
    asides: list[str]


@click.command()
@source_options()
@pairs_option(
    "--set",
    "changes",
    "A setting to change, such as max=20 or check.cpu.target=65. An empty value unsets it. "
    "To edit several policies at once, name each: policy.web.max=20.",
)
@click.option(
    "--format",
    "form",
    type=click.Choice(["file", "diff", "kustomize", *_FORMS]),
    default="file",
    show_default=True,
    help="The edited file, its diff, a manifest's changes as a Kustomize patch, or the policy "
    "alone as a file of its own or as Nomad's JSON.",
)
@click.option(
    "--out", type=OUT_FILE, help="Write to this file, whole or not at all. It may be POLICY itself."
)
@json_option
def command(
    source: PolicySource,
    policy_name: str | None,
    changes: dict[str, str],
    form: str,
    out: Path | None,
    as_json: bool,
) -> None:
    """Print a job file or a manifest with some values changed, and every other byte as it was.

    What changed, and how to deploy it, goes to standard error.
    """
    if out and form != "file" and out.exists() and out.samefile(all_flags()["policy_file"]):
        raise click.UsageError(f"--format {form} would replace POLICY by something else.")
    asked = _by_policy(source, policy_name, changes)
    edits = [(one, apply_settings(editable(source, one), settings)) for one, settings in asked]
    if form not in _FORMS:
        output = _edited(source, edits, {one.name: names for one, names in asked}, form, out)
    elif len(edits) == 1:
        output = _written_anew(source, *edits[0], form)
    else:
        raise click.UsageError(f"--format {form} holds one policy. Export them one at a time.")
    if out:
        write_whole({out: output.content})
    if as_json:
        with beside(out):
            print_json(output.document)
        return
    if not out:
        print_data(output.content)
    for aside in [*output.asides, *([f"Wrote {out}."] if out else [])]:
        print_aside(aside)


def _by_policy(
    source: PolicySource, policy_name: str | None, changes: dict[str, str]
) -> list[tuple[Reading, dict[str, str]]]:
    """A setting that names no policy is the chosen one's."""
    readings = read_named(source)
    settings: dict[str, dict[str, str]] = {}
    plain = {name: value for name, value in changes.items() if not name.startswith(_OF_A_POLICY)}
    if plain or not changes or policy_name is not None:
        settings[pick(source, policy_name).name] = plain
    for name in filter(lambda name: name not in plain, changes):
        path = name.removeprefix(_OF_A_POLICY)
        # A policy's name may hold dots too.
        fitting = (policy for policy in readings if path.startswith(f"{policy}."))
        policy = max(fitting, key=len, default=path.partition(".")[0])
        settings.setdefault(policy, {})[path.removeprefix(f"{policy}.")] = changes[name]
    return [(named(source, readings, policy), given) for policy, given in settings.items()]


def _edited(
    source: PolicySource,
    edits: list[tuple[Reading, Policy]],
    stated: Stated,
    form: str,
    out: Path | None,
) -> _Output:
    deployed_as = str(out) if out and form == "file" else source.file_name
    export = export_policies(source, [candidate for _, candidate in edits], deployed_as, stated)
    if form == "kustomize" and not export.patch:
        raise click.UsageError("--format kustomize is for a Kubernetes manifest.")
    changes = [f"{c.policy}: {c}" if len(edits) > 1 else str(c) for c in export.changes]
    deploy = f"Deploy with: {export.command}" if export.command else export.deployment
    if form == "kustomize":
        deploy = "Save it beside a kustomization.yaml, and list its path there under patches."
    texts = {"diff": export.diff, "kustomize": export.patch}
    errors = [error for edit in edits for error in errors_in(lint_candidate(*edit))]
    return _Output(
        texts[form].encode() if form in texts else export.content,
        export.model_dump(exclude={"content"}),
        [*changes, *export.notes, str(export.requires), deploy, *map(_warning, errors)],
    )


def _written_anew(source: PolicySource, reading: Reading, candidate: Policy, form: str) -> _Output:
    if reading.faults or candidate.replay_faults():
        # A new file must act. These faults are the loaded file's, so refuse with their lines.
        replayable(source, reading)
    if not (chosen := forms_of(candidate).get(form)):
        raise click.UsageError(f"--format {form} is not for this kind of file.")
    text, requires = chosen.write(candidate), chosen.requires(candidate)
    return _Output(
        text.encode(),
        {"text": text, "requires": requires.model_dump()},
        [str(requires), *map(_warning, errors_in(candidate.lint()))],
    )


def _warning(error: Finding) -> str:
    return f"Warning: {error.message} {error.fix}"
