"""One folder for each autoscaler that Setpoint can replay, and the list of them."""

from collections.abc import Mapping

from core.controllers.kubernetes import settings as kubernetes
from core.controllers.kubernetes.policy import KubernetesPolicy
from core.controllers.nomad import settings as nomad
from core.controllers.nomad.policy import NomadPolicy
from core.scaling.policy import Policy

POLICIES: dict[str, type[Policy]] = {"nomad": NomadPolicy, "kubernetes": KubernetesPolicy}
"""By `kind`."""

CONFIG_OF = {"nomad": nomad.OF_AGENT, "kubernetes": kubernetes.OF_CLUSTER}
"""By `kind`: what is set in an autoscaler's own config, and so is in no policy file."""
CONFIG = tuple(setting for settings in CONFIG_OF.values() for setting in settings)

_DURATIONS = {s.key for s in (*nomad.OF_POLICY, *nomad.OF_CHECK) if s.unit == "duration"}


def is_duration(name: str) -> bool:
    """For a setting that is named before there is a policy or a check to ask."""
    return any(f".{name}".endswith(f".{key}") for key in _DURATIONS)


def config_of(values: Mapping[str, float | str | None]) -> tuple[tuple[str, str], ...]:
    """For `PolicyOptions.config`. As in Nomad's agent, zero stands for the default there."""
    given = (s.holding(values.get(s.key)) for s in CONFIG)
    unsaid = {(s.key, "0s") for s in nomad.OF_AGENT} | {(s.key, s.default) for s in CONFIG}
    return tuple((s.key, s.text) for s in given if s.text and (s.key, s.text) not in unsaid)
