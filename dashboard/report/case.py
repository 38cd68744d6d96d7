"""The facts that a report argues from."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

from core.base.wording import SAME_COST, cost_change
from core.decision import verdict
from core.errors import InputError
from core.impact.assess import Impact
from core.impact.traffic import as_recorded
from core.impact.words import gaps
from core.scaling.doubts import doubts
from core.scaling.replay import Replay
from core.scaling.score_words import side_by_side
from core.scaling.scores import Scores
from core.scaling.tuning.split import holdout_start
from core.scaling.tuning.stress import Stress, stress
from core.scaling.world import Workload
from core.workspace import Part, Service, Workspace
from dashboard.caches import impact_of, replay_of


class Pair(NamedTuple):
    """Both policies over the same time."""

    current: Scores
    candidate: Scores

    @property
    def is_scored(self) -> bool:
        return self.current.overload_seconds is not None

    @property
    def cost(self) -> int:
        """-1 if the candidate is cheaper, 1 if it is dearer, and 0 if nobody would notice."""
        is_dearer = self.candidate.compared_hours > self.current.compared_hours
        return 0 if self.bill == SAME_COST else 1 if is_dearer else -1

    @property
    def bill(self) -> str:
        """Such as `costs 12% less`."""
        was, now = self.current.compared_hours, self.candidate.compared_hours
        return SAME_COST if was == now else cost_change(was, now)

    def words(self, name: str) -> list[str]:
        """One score of both, told apart."""
        return side_by_side(name, *self)

    @property
    def risk(self) -> int:
        """1 if the candidate is worse on either measure, else -1 if it is better on one."""
        was, now = (
            (one.overload_seconds or 0, round(one.unserved_fraction or 0, 12)) for one in self
        )
        return 1 if now[0] > was[0] or now[1] > was[1] else -1 if now != was else 0


@dataclass(frozen=True, eq=False)
class Case:
    workspace: Workspace
    current: Replay
    candidate: Replay
    """Both are held to the room and the tier, where those are known."""
    impact: Impact | None
    why_no_impact: str
    busier: Impact | None
    """At the service's traffic factor, if it has one. All the rest is of the recording."""
    sample_files: frozenset[Part] = frozenset()
    """Parts that were read from the sample's files, which the workspace takes for the user's."""

    @classmethod
    def of(cls, workspace: Workspace) -> Self:
        workspace = _without_foreign_sample(workspace)
        service, workload = workspace.service, replayable(workspace.service)
        impact, why = _impact(as_recorded(workspace))
        busier = None
        if service.traffic != 1:
            busier = impact_of(workspace if impact else workspace.replace(cluster=None))
        if impact and impact.current and impact.candidate:
            replays = impact.current.within_all, impact.candidate.within_all
        else:
            replays = (
                replay_of(service.current, workload, service.world),
                replay_of(service.candidate, workload, service.world),
            )
        return cls(workspace, *replays, impact, why, busier)

    @property
    def service(self) -> Service:
        return self.workspace.service

    @property
    def differs(self) -> bool:
        return self.service.candidate != self.service.current

    @property
    def whole(self) -> Pair:
        return Pair(self.current.scores, self.candidate.scores)

    @cached_property
    def cut(self) -> int | None:
        """The second at which the later days begin, if the recording is long enough for any."""
        start = holdout_start(self.current.timeline.workload)
        return None if start is None else start - self.current.timeline.start

    @cached_property
    def parts(self) -> tuple[Pair, Pair] | None:
        """The earlier days, and the later ones."""
        if self.cut is None:
            return None
        return self._between(0, self.cut), self._between(self.cut, self.current.timeline.length_s)

    @property
    def is_recommended(self) -> bool:
        tuning = self.service.fresh_tuning
        return tuning is not None and tuning.recommended.policy == self.service.candidate

    @cached_property
    def held_out(self) -> Pair | None:
        """The later days, only if nothing in them had a say in the choice of the candidate."""
        tuning = self.service.fresh_tuning
        is_unseen = tuning and self.differs and self.is_recommended and verdict.is_checked(tuning)
        return self.parts[1] if is_unseen and self.parts else None

    @cached_property
    def stresses(self) -> list[Stress]:
        if not self.whole.is_scored:
            return []
        side = self.impact and self.impact.candidate
        world = self.service.world.replace(room=side.ceiling) if side else self.service.world
        return stress((self.current.policy, self.candidate.policy), self.current.timeline, world)

    @property
    def sample(self) -> list[Part]:
        """The synthetic parts that the report rests on."""
        used: list[Part] = ["policy", "metrics"]
        if self.impact:
            used += ["hosts", "allocations"]
            used += ["events"] if self.workspace.events else []
            used += ["tiers"] if self.workspace.tiers else []
        return [part for part in used if part in self.workspace.sample | self.sample_files]

    def _between(self, first: int, stop: int) -> Pair:
        return Pair(*(one.scores_between(first, stop) for one in (self.current, self.candidate)))


def replayable(service: Service) -> Workload:
    """The service's load, or a refusal that says what a report still needs."""
    if service.workload is None:
        raise InputError("A report needs a replay: say on the Replay page what the metrics mean.")
    if found := doubts(service.current, service.workload):
        raise InputError("A report needs an answer on the Replay page first.", *found)
    if service.needs_zone:
        raise InputError("A report needs a replay: the policy's schedule needs a time zone first.")
    return service.workload


def _without_foreign_sample(workspace: Workspace) -> Workspace:
    """The sample's cluster and tiers say nothing about a user's own service."""
    sample = workspace.sample
    if {"policy", "metrics", "hosts", "allocations"} <= sample:
        return workspace
    return workspace.replace(
        cluster=None if sample & {"hosts", "allocations"} else workspace.cluster,
        tiers=None if "tiers" in sample else workspace.tiers,
        events=None if "events" in sample else workspace.events,
    )


def _impact(workspace: Workspace) -> tuple[Impact | None, str]:
    if not (workspace.cluster and (workspace.cluster.hosts or workspace.cluster.allocations)):
        return None, "No cluster was given."
    try:
        impact = impact_of(workspace)
    except InputError as error:
        return None, f"The cluster could not be used: {error}"
    return (impact, "") if impact.fit or impact.standing else (None, " ".join(gaps(impact)))
