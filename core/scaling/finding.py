"""Something wrong with a policy, found by lint or by a replay."""

from collections.abc import Iterable
from typing import Literal

from core.base.model import Frozen

Severity = Literal["error", "warning", "info"]


class Finding(Frozen):
    rule: str
    severity: Severity = "warning"
    """An error means that the policy cannot do what it says."""
    message: str
    """What will happen."""
    fix: str = ""
    line: int | None = None
    policy: str = ""
    check: str = ""
    """The name of the check that it concerns, if it concerns one."""
    setting: str = ""
    """The setting to look at, as the file spells it. With `check`, it gives the line."""


def errors_in(findings: Iterable[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.severity == "error"]
