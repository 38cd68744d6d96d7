"""The facts that a report argues from."""

from dataclasses import dataclass
from typing import Self

from core.decision.judge import Decision, judge_workspace, usable_impact
from core.errors import InputError
from core.impact.assess import Impact
from core.impact.sample import without_sample_cluster
from core.scaling.doubts import doubts
from core.workspace import Part, Service, Workspace
from dashboard.caches import impact_of, remembered


@dataclass(frozen=True, eq=False)
class Case:
    workspace: Workspace
    decision: Decision
    why_no_impact: str
    busier: Impact | None
    """At the service's traffic factor, if it has one that the decision is not already at."""
    sample_files: frozenset[Part] = frozenset()
    """Parts that were read from the sample's files, which the workspace takes for the user's."""

    @classmethod
    def of(cls, workspace: Workspace) -> Self:
        _require_a_replay(workspace.service)
        workspace = without_sample_cluster(workspace)
        decision, busier = judge_workspace(workspace, remembered), None
        if workspace.service.traffic not in (1, decision.traffic):
            busier = impact_of(workspace if decision.impact else workspace.replace(cluster=None))
        why = "" if decision.impact else usable_impact(workspace, remembered)[1]
        return cls(workspace, decision, why, busier)

    @property
    def service(self) -> Service:
        return self.workspace.service

    @property
    def sample(self) -> list[Part]:
        """The synthetic parts that the report rests on."""
        used: list[Part] = ["policy", "metrics"]
        if self.decision.impact:
            used += ["hosts", "allocations"]
            used += ["events"] if self.workspace.events else []
            used += ["tiers"] if self.workspace.tiers else []
        return [part for part in used if part in self.workspace.sample | self.sample_files]


def _require_a_replay(service: Service) -> None:
    if service.workload is None:
        raise InputError("A report needs a replay: say on the Replay page what the metrics mean.")
    if found := doubts(service.current, service.workload):
        raise InputError("A report needs an answer on the Replay page first.", *found)
    if service.needs_zone:
        raise InputError("A report needs a replay: the policy's schedule needs a time zone first.")
