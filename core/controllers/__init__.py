"""One folder for each autoscaler that Setpoint can replay, and the list of them."""

from collections.abc import Mapping

from core.controllers.nomad import settings as nomad
from core.controllers.nomad.policy import NomadPolicy
from core.scaling.policy import Policy

POLICIES: dict[str, type[Policy]] = {"nomad": NomadPolicy}
"""By `kind`."""

CONFIG = nomad.OF_AGENT
"""What is set in an autoscaler's own config, and so is in no policy file."""

_DURATIONS = {s.key for s in (*nomad.OF_POLICY, *nomad.OF_CHECK) if s.unit == "duration"}


def is_duration(name: str) -> bool:
    """For a setting that is named before there is a policy or a check to ask."""
    return any(f".{name}".endswith(f".{key}") for key in _DURATIONS)


def config_of(values: Mapping[str, float | None]) -> tuple[tuple[str, str], ...]:
    """For `PolicyOptions.config`. As in the agent, zero stands for the default."""
    texts = ((s, s.written(value)) for s in CONFIG if (value := values.get(s.key)))
    return tuple((setting.key, text) for setting, text in texts if text != setting.default)
