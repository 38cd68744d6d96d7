"""A scaling policy after defaults, with durations in seconds."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from core.base.model import Frozen
from core.controllers.nomad.schedule import Schedule
from core.controllers.nomad.strategies import MOST_INSTANCES, Strategy

NOMAD_APM = "nomad-apm"
PROMETHEUS = "prometheus"
NOMAD_TARGET = "nomad-target"
BUILT_IN_SOURCES = (NOMAD_APM, PROMETHEUS, "datadog", "influxdb", "instana")
DEFAULT_COOLDOWN_S = 300
DEFAULT_EVALUATION_INTERVAL_S = 10
DEFAULT_QUERY_WINDOW_S = 60

Seconds = Annotated[int, Field(ge=0, le=10**10)]
PositiveSeconds = Annotated[int, Field(ge=1, le=10**10)]
Instances = Annotated[int, Field(ge=0, le=MOST_INSTANCES)]
OnError = Literal["", "fail", "ignore"]


class Check(Frozen):
    name: str
    strategy: Strategy
    source: str = Field(
        default=NOMAD_APM,
        description="Where the query runs. The Nomad APM gives one point and ignores the window "
        "and offset; Prometheus gives a point for every second; any other source, its own points.",
    )
    query: str = Field(default="", description="What the autoscaler asks the source.")
    query_window_s: PositiveSeconds = Field(
        default=DEFAULT_QUERY_WINDOW_S,
        description="How far back the query looks, or instant for one point.",
    )
    instant: bool = False
    query_window_offset_s: Seconds = Field(
        default=0, description="How far the whole window is moved into the past."
    )
    group: str = Field(
        default="", description="Within a group, an idle check does not block a scale-down."
    )
    on_error: OnError = Field(
        default="", description="What a failed query does. It has no effect on a replay."
    )
    schedule: Schedule | None = None


class Target(Frozen):
    """What the policy scales. A replay ignores it; an export needs it."""

    name: str
    config: tuple[tuple[str, str], ...] = ()

    @property
    def is_group(self) -> bool:
        return {"Job", "Group"} <= dict(self.config).keys()

    @property
    def is_node_pool(self) -> bool:
        return bool({"node_class", "node_pool", "datacenter"} & dict(self.config).keys())


class Policy(Frozen):
    name: str
    enabled: bool = Field(
        default=True, description="A disabled policy never acts, but is replayed as if it did."
    )
    type: str = "horizontal"
    min: Instances = Field(default=0, description="No action goes below this count.")
    max: Instances = Field(description="No action goes above this count.")
    cooldown_s: PositiveSeconds = Field(
        default=DEFAULT_COOLDOWN_S, description="The wait after an action, before any other."
    )
    cooldown_on_scale_up_s: PositiveSeconds | None = Field(
        default=None, description="The wait after a scale-up. If unset, it equals cooldown."
    )
    evaluation_interval_s: PositiveSeconds = Field(
        default=DEFAULT_EVALUATION_INTERVAL_S, description="How often the checks run."
    )
    on_check_error: OnError = Field(
        default="", description="The default for each check's on_error."
    )
    schedule: Schedule | None = None
    checks: tuple[Check, ...] = Field(min_length=1)
    target: Target | None = None

    @model_validator(mode="after")
    def _bounds_are_ordered(self) -> Self:
        if self.min > self.max:
            raise ValueError(f"min ({self.min}) is above max ({self.max})")
        return self

    def with_check(self, index: int, check: Check) -> Self:
        return self.replace(checks=(*self.checks[:index], check, *self.checks[index + 1 :]))

    @property
    def wait_after_up_s(self) -> int:
        return self.cooldown_on_scale_up_s or self.cooldown_s

    @property
    def has_schedule(self) -> bool:
        return bool(self.schedule or any(check.schedule for check in self.checks))


class VariableFile(Frozen):
    """A file of a job's variables, as `nomad job run -var-file` takes."""

    file_name: str
    content: bytes


class PolicyOptions(Frozen):
    """What a policy file leaves to its surroundings."""

    default_cooldown_s: PositiveSeconds = DEFAULT_COOLDOWN_S
    default_evaluation_interval_s: PositiveSeconds = DEFAULT_EVALUATION_INTERVAL_S
    variables: tuple[tuple[str, str], ...] = ()
    """As after `-var`. These beat the files, of which a later one beats an earlier."""
    variable_files: tuple[VariableFile, ...] = ()
    environment: tuple[tuple[str, str], ...] = ()
    """From a command's `NOMAD_VAR_*`, without that prefix. These beat only a default."""


class PolicySource(Frozen):
    """The user's own policy or job file, kept so that an export can edit it in place."""

    file_name: str
    content: bytes
    options: PolicyOptions = PolicyOptions()
