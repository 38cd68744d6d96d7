"""The Replay page's controls as names and text, which is all that a link carries."""

import hashlib
from collections.abc import Mapping
from contextlib import suppress

from core.base.durations import format_duration, parse_typed_duration
from core.errors import InputError
from core.scaling.changes import apply_settings, differences, settings_of
from core.scaling.policy import Check, Policy
from core.scaling.world import Workload, World
from core.workspace import Service, Workspace, identity_of

_WORLD_FIELDS = {field.removesuffix("_s"): field for field in World.model_fields}
_SIGNAL_FIELDS = ("capacity", "ceiling")
_DURATIONS = {"duration"} | {
    field.removesuffix("_s")
    for field in (*Policy.model_fields, *Check.model_fields)
    if field.endswith("_s")
}
_ADDRESS = ("service", "made_for")


def world_settings(world: World) -> dict[str, str]:
    return {name: _text(field, getattr(world, field)) for name, field in _WORLD_FIELDS.items()}


def signal_settings(workload: Workload | None) -> dict[str, str]:
    """Signals go by position, since a name can be a whole query."""
    return {
        f"signal.{position}.{field}": _text(field, getattr(signal, field))
        for position, signal in enumerate(workload.signals if workload else (), 1)
        for field in _SIGNAL_FIELDS
    }


def link_of(service: Service) -> dict[str, str]:
    """The world, and where the candidate differs from the current policy."""
    changed = {c.name: c.new for c in differences(service.current, service.candidate)}
    world = world_settings(service.world) | signal_settings(service.workload)
    return {"service": service.name, "made_for": _fingerprint(service.current)} | changed | world


def from_link(service: Service, link: Mapping[str, str]) -> Service:
    settings = {name: text for name, text in link.items() if name not in _ADDRESS}
    return with_settings(service.replace(candidate=service.current), settings)


def namesakes(workspace: Workspace, link: Mapping[str, str]) -> list[int]:
    """The places of the services that a link could be applied to, the selected one first."""
    name = link.get("service", workspace.service.name)
    places = (n for n, service in enumerate(workspace.services) if service.name == name)
    return sorted(places, key=lambda place: place != workspace.selected)


def is_made_for(service: Service, link: Mapping[str, str]) -> bool:
    """A link holds differences, which mean something else on another job or a newer file."""
    return link.get("made_for") in (None, _fingerprint(service.current))


def with_link(workspace: Workspace, link: Mapping[str, str], place: int) -> Workspace:
    chosen = workspace.replace(selected=place)
    return chosen.with_service(**dict(from_link(chosen.service, link)))


def _fingerprint(policy: Policy) -> str:
    # A shared workspace may have had its queries cleaned, and is still the same policy.
    settings = [(k, text) for k, text in settings_of(policy).items() if not k.endswith(".query")]
    return hashlib.sha256(repr((identity_of(policy), settings)).encode()).hexdigest()[:8]


def with_settings(service: Service, settings: Mapping[str, str]) -> Service:
    """Change the candidate, the world or a signal. Empty text restores the default."""
    world, workload, of_policy = service.world, service.workload, {}
    for name, text in settings.items():
        if name in _WORLD_FIELDS:
            field = _WORLD_FIELDS[name]
            world = world.replace(**{field: _world_value(field, text)})
        elif workload and name in signal_settings(workload):
            _, position, field = name.split(".")
            signals = list(workload.signals)
            signals[int(position) - 1] = signals[int(position) - 1].replace(**{field: text or None})
            workload = workload.replace(signals=tuple(signals))
        elif not name.startswith("signal."):
            of_policy[name] = _as_in_a_file(name, text)
    candidate = apply_settings(service.candidate, of_policy) if of_policy else service.candidate
    return service.replace(candidate=candidate, world=world, workload=workload)


def _as_in_a_file(name: str, text: str) -> str:
    if name.rpartition(".")[2] in _DURATIONS:
        with suppress(InputError):  # The policy's own refusal names the setting.
            return format_duration(parse_typed_duration(text))
    return text


def _world_value(field: str, text: str) -> object:
    if not text:
        return World.model_fields[field].default
    try:
        return parse_typed_duration(text) if field.endswith("_s") else text
    except InputError as error:
        raise InputError(f"{field.removesuffix('_s')}: {error}") from error


def _text(field: str, value: float | None) -> str:
    if value is None:
        return ""
    return format_duration(int(value)) if field.endswith("_s") else repr(value).removesuffix(".0")
