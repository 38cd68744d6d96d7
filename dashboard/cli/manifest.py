"""A fleet's manifest. Each service's keys are `tune`'s options, and the same parser reads them."""

import tomllib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import click

from core.base.wording import nearest_hint
from core.errors import InputError
from core.formats.limits import MIB
from core.formats.syntax.text import decode
from core.scaling.gates import Gate
from core.scaling.policy import Policy, PolicySource
from core.scaling.tuning.choices import TuningChoices
from core.scaling.world import Workload, World
from core.workspace import Workspace, workload_of
from dashboard.cli.replay_options import scenario_options
from dashboard.cli.scoring import gates_option
from dashboard.cli.terminal import read_file
from dashboard.cli.tune import sale_option, tuning_options

LARGEST_MANIFEST_BYTES = 10 * MIB
Entry = dict[str, Any]


class Job(NamedTuple):
    """One service, read from its files: a worker needs none of them."""

    source: PolicySource
    policy: Policy
    workload: Workload
    world: World
    choices: TuningChoices
    gates: tuple[Gate, ...]


@click.command(add_help_option=False)
@scenario_options
@tuning_options
@sale_option
@gates_option
def _parser(workspace: Workspace, gates: tuple[Gate, ...]) -> Job:
    service = workspace.service
    return Job(
        service.source,
        service.current,
        workload_of(service),
        service.world,
        service.tuning_choices,
        gates,
    )


_OPTIONS = {
    flag.removeprefix("--").replace("-", "_"): (flag, option)
    for option in _parser.params
    if isinstance(option, click.Option)
    for flag in (*option.opts, *option.secondary_opts)
    if flag not in ("--workspace", "--use")
}
# `policy` is taken: it names the file.
_OPTIONS["policy_name"] = _OPTIONS.pop("policy")


def read_manifest(path: Path) -> dict[str, Entry]:
    """Each service's keys, by its name. Keys above the first service apply to all."""
    content = read_file(path, LARGEST_MANIFEST_BYTES)
    if len(content) > LARGEST_MANIFEST_BYTES:
        raise InputError(
            f"a manifest can be {LARGEST_MANIFEST_BYTES // MIB} MiB at most", source=path.name
        )
    text = decode(content, path.name)
    try:
        shared = _normal(tomllib.loads(text))
    except (ValueError, RecursionError) as error:
        raise InputError(f"this is not TOML: {error}", source=path.name) from error
    services = shared.pop("service", None)
    if not (services and isinstance(services, list) and all(isinstance(s, dict) for s in services)):
        raise InputError("there is no [[service]] table", source=path.name)
    entries = [shared | _normal(service) for service in services]
    names = [str(entry.pop("name", f"service {n}")) for n, entry in enumerate(entries, 1)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f'more than one service is named "{repeated[0]}"', source=path.name)
    return dict(zip(names, entries, strict=True))


def load_job(entry: Entry, folder: Path) -> Job:
    """Paths are relative to `folder`, the manifest's."""
    entry = dict(entry)
    policy, metrics = entry.pop("policy", None), _each(entry.pop("metrics", []))
    entry.pop("threads", None)  # They change no answer, and the fleet shares out the cores.
    if not (metrics and all(isinstance(path, str) for path in (policy, *metrics))):
        raise InputError("a service needs policy, a path, and metrics, a path or a list of paths")
    for key in entry.keys() & {"var_file", "workload"}:
        entry[key] = [str(folder / str(path)) for path in _each(entry[key])]
    flags = [word for key, value in entry.items() for word in _flags(key, value)]
    files = [str(folder / path) for path in (policy, *metrics)]
    try:
        job: Job = _parser.main([*flags, "--", *files], "tune", standalone_mode=False)
    except click.ClickException as error:
        raise InputError(error.format_message()) from error
    return job


def _normal(table: Entry) -> Entry:
    return {key.lower().replace("-", "_"): value for key, value in table.items()}


def _each(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _flags(key: str, value: object) -> Iterator[str]:
    if key not in _OPTIONS:
        hint = nearest_hint(key, ["name", "policy", "metrics", *_OPTIONS])
        raise InputError(f'there is no key "{key}". {hint}')
    flag, option = _OPTIONS[key]
    if option.is_flag:
        if not isinstance(value, bool):
            raise InputError(f"{key} is true or false")
        opposite = [other for other in (*option.opts, *option.secondary_opts) if other != flag]
        yield from [flag] if value else opposite
        return
    values = _each(value)
    if isinstance(value, dict):
        values = [f"{name}={':'.join(map(str, _each(one)))}" for name, one in value.items()]
    if option.nargs > 1 and not any(isinstance(one, list) for one in values):
        values = [values]
    if len(values) > 1 and not option.multiple:
        raise InputError(f"{key} takes one value")
    for one in values:
        if len(_each(one)) != option.nargs:
            raise InputError(f"{key} takes {option.metavar or 'one value'}")
        yield from (flag, *map(str, _each(one)))
