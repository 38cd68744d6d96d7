"""A policy as a file gives it, whichever autoscaler the file is for."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Generic

from typing_extensions import TypeVar

from core.base.wording import nearest_hint
from core.errors import InputError, Problem
from core.formats.limits import MIB
from core.formats.syntax.positions import Text
from core.formats.syntax.text import decode
from core.scaling.finding import Finding
from core.scaling.policy import Companion, Policy, PolicySource, VariableFile

LARGEST_FILE_BYTES = 4 * MIB
ENVIRONMENT_PREFIX = "NOMAD_VAR_"
# Parsed, each takes kilobytes, so size alone does not bound the memory.
_MOST_PARTS = 300_000

STRIPPED = (
    "# Scaling blocks only. The rest of the file was left out: this is not a job to deploy.\n"
)

P = TypeVar("P", bound=Policy, default=Policy, covariant=True)


@dataclass(frozen=True, kw_only=True)
class Reading(ABC, Generic[P]):
    name: str
    line: int | None
    policy: P | None
    """With faults, this is what could be made of the rest: good for lint, and nothing else."""
    faults: tuple[Finding, ...] = ()
    """Why it cannot be loaded."""
    remarks: tuple[Finding, ...] = ()
    """Mistakes that the policy does not show. It is replayed as it was meant."""
    obstacles: tuple[Problem, ...] = ()
    """What keeps it from being read at all, such as a variable with no value."""
    from_environment: tuple[str, ...] = ()
    """The environment variables that its values come from."""
    is_editable: bool = False
    """Whether an export can change it even with faults."""

    @property
    def is_autoscaled(self) -> bool:
        """False for a block that only sets bounds, and for vertical scaling."""
        return not any(fault.rule == "not-replayable" for fault in self.faults)

    @abstractmethod
    def located(self, finding: Finding) -> Finding:
        """Give a finding the line of its setting, or else of the nearest block around that."""


R = TypeVar("R", bound=Reading)


def text_of(file: PolicySource | VariableFile | Companion) -> Text:
    if len(file.content) > LARGEST_FILE_BYTES:
        message = f"a policy or job file can be at most {LARGEST_FILE_BYTES // MIB} MiB"
        raise InputError(message, source=file.file_name)
    if sum(map(file.content.count, b"\n{[(,=\\")) > _MOST_PARTS:
        parts = "lines, brackets, commas, backslashes and ="
        message = f"the file can have at most {_MOST_PARTS:,} {parts} in all"
        raise InputError(message, source=file.file_name)
    return Text(file.file_name, decode(file.content, file.file_name).encode())


def named(source: PolicySource, readings: Mapping[str, R], name: str) -> R:
    if name not in readings:
        message = f'there is no policy named "{name}". {nearest_hint(name, readings)}'
        raise InputError(message, source=source.file_name)
    return readings[name]


def replayable(source: PolicySource, reading: Reading[P]) -> P:
    policy = loadable(source, reading)
    if policy.replay_faults():
        raise refusal(source, [reading])
    return policy


def loadable(source: PolicySource, reading: Reading[P]) -> P:
    """An export may repair a check, so for that the policy need only load."""
    if reading.policy is None or reading.faults:
        raise refusal(source, [reading])
    return reading.policy


def editable(source: PolicySource, reading: Reading[P]) -> P:
    return reading.policy if reading.policy and reading.is_editable else loadable(source, reading)


def refusal(source: PolicySource, readings: Iterable[Reading]) -> InputError:
    problems: list[Problem] = []
    for reading in readings:
        unusable = reading.policy.replay_faults() if reading.policy else ()
        findings = [*reading.faults, *map(reading.located, unusable)]
        problems += reading.obstacles
        problems += (
            Problem(message=f"{f.message} {f.fix}".strip(), source=source.file_name, line=f.line)
            for f in ([*findings, *reading.remarks] if findings else [])
        )
    return InputError(*sorted(dict.fromkeys(problems), key=lambda problem: problem.line or 0))


def is_stripped(source: PolicySource) -> bool:
    return source.content.startswith(STRIPPED.strip().encode())
