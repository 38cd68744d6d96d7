"""The Replay page's controls as names and text, which is all that its URL carries."""

from collections.abc import Mapping

from core.durations import format_duration, parse_duration
from core.errors import InputError
from core.scaling.changes import apply_settings, differences
from core.scaling.world import Workload, World
from core.workspace import Service

_WORLD_FIELDS = {field.removesuffix("_s"): field for field in World.model_fields}
_SIGNAL_FIELDS = ("capacity", "ceiling")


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
    return {"service": service.name} | changed | world


def from_link(service: Service, link: Mapping[str, str]) -> Service:
    settings = {name: text for name, text in link.items() if name != "service"}
    return with_settings(service.replace(candidate=service.current), settings)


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
            of_policy[name] = text
    candidate = apply_settings(service.candidate, of_policy) if of_policy else service.candidate
    return service.replace(candidate=candidate, world=world, workload=workload)


def _world_value(field: str, text: str) -> object:
    if not text:
        return World.model_fields[field].default
    try:
        return parse_duration(text) if field.endswith("_s") else text
    except InputError as error:
        raise InputError(f"{field.removesuffix('_s')}: {error}") from error


def _text(field: str, value: float | None) -> str:
    if value is None:
        return ""
    return format_duration(int(value)) if field.endswith("_s") else repr(value).removesuffix(".0")
