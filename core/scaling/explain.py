"""Why the autoscaler acted, or did not, at any moment of a replay."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from core.base.durations import format_duration
from core.base.model import Frozen, Ints
from core.base.wording import plural
from core.controllers.nomad.program import has_query
from core.controllers.nomad.reasons import FEWEST_DIGITS, reason, telling_digits
from core.controllers.nomad.strategies import TargetValue, Threshold
from core.scaling.kernel import layout
from core.scaling.kernel.hindsight import evaluate_again
from core.scaling.kernel.layout import VERDICT, VOTE, Record, Records
from core.scaling.policy import Check
from core.scaling.replay import Replay

Direction = Literal["up", "down", "none"]
Outcome = Literal[
    "acted", "steady", "no data", "schedule", "cooldown", "start-up", "no room", "bound", "veto"
]
DIRECTIONS: dict[int, Direction] = {layout.UP: "up", layout.DOWN: "down", layout.NONE: "none"}
_OUTCOMES: dict[int, Outcome] = {
    layout.ACTS: "acted",
    layout.STAYS: "steady",
    layout.NO_DATA: "no data",
    layout.OFF_SCHEDULE: "schedule",
    layout.COOLING: "cooldown",
    layout.STARTING: "start-up",
    layout.NO_ROOM: "no room",
    layout.AT_BOUND: "bound",
    layout.VETOED: "veto",
}
_ACTIONS_AT_A_TIME = 20_000


class Working(Frozen):
    """One check's part in an evaluation. A figure that it did not come to is None."""

    check: str
    vote: Direction | Literal["no data", "outside its schedule", "not asked"]
    value: float | None = None
    factor: float | None = None
    points_within_bounds: int | None = None
    raw_count: int | None = None
    clamped_count: int | None = None
    """After the check's own clamps, and the policy's min and max."""
    digits: int = FEWEST_DIGITS
    """The significant digits that `value` and `factor` need to agree with the counts."""


class Explanation(Frozen):
    second: int
    """The evaluation that is explained: the last one at or before the moment asked for."""
    count: int
    outcome: Outcome
    winner: str | None
    wanted: int | None
    sentence: str
    checks: tuple[Working, ...]


class Action(NamedTuple):
    second: int
    before: int
    after: int
    check: str
    reason: str


def evaluations(result: Replay, seconds: Ints) -> tuple[Records, Records]:
    """The `VERDICT`, and each check's `VOTE`, at ascending seconds."""
    verdicts = np.zeros(len(seconds), VERDICT)
    votes = np.zeros((len(seconds) + 1, len(result.policy.checks)), VOTE)
    evaluate_again(*result.program, result.timeline.grid, result.history, seconds, verdicts, votes)
    return verdicts, votes[:-1]


def last_evaluation(result: Replay, seconds: Ints) -> Ints:
    interval = result.policy.evaluation_interval_s
    return np.maximum(seconds // interval, 1) * interval


def explain(result: Replay, moment: int) -> Explanation:
    last_second = result.timeline.length_s - 1
    seconds = last_evaluation(result, np.array([min(moment, last_second)]))
    if seconds[0] > last_second:
        return Explanation(
            second=last_second,
            count=int(result.history["running"][0]),
            outcome="steady",
            winner=None,
            wanted=None,
            sentence="The recording ends before the first evaluation.",
            checks=(),
        )
    verdicts, votes = evaluations(result, seconds)
    verdict, checks = verdicts[0], result.policy.checks
    outcome = _OUTCOMES[verdict["outcome"]]
    has_winner = outcome not in ("steady", "no data", "schedule", "veto")
    return Explanation(
        second=int(seconds[0]),
        count=int(verdict["count"]),
        outcome=outcome,
        winner=checks[verdict["check"]].name if has_winner else None,
        wanted=int(votes[0, verdict["check"]]["capped"]) if has_winner else None,
        sentence=_sentence(result, int(seconds[0]), verdict, votes[0]),
        checks=tuple(
            _working(c, index, verdict, votes[0, index]) for index, c in enumerate(checks)
        ),
    )


def actions(result: Replay, first: int = 0, stop: int = layout.UNLIMITED) -> Iterator[Action]:
    """Every action in these seconds, with its reason."""
    events, checks, room = result.events, result.policy.checks, result.world.room
    events = events[(first <= events[:, 0]) & (events[:, 0] < stop)]
    for skipped in range(0, len(events), _ACTIONS_AT_A_TIME):
        batch = events[skipped : skipped + _ACTIONS_AT_A_TIME]
        verdicts, votes = evaluations(result, batch[:, 0].copy())
        winners = verdicts["check"]
        winning = votes[np.arange(len(batch)), winners].tolist()
        for event, winner, fields in zip(batch.tolist(), winners.tolist(), winning, strict=True):
            second, before, after = event
            vote = dict(zip(VOTE.names or (), fields, strict=True))
            text = reason(checks[winner], vote, before)
            if room is not None and after > room:
                text += f", but only {room} fit"
            yield Action(second, before, after, checks[winner].name, text)


def _sentence(result: Replay, second: int, verdict: Record, votes: Records) -> str:
    count, outcome = int(verdict["count"]), verdict["outcome"]
    check, vote = result.policy.checks[verdict["check"]], votes[verdict["check"]]
    if outcome == layout.OFF_SCHEDULE:
        return f"Stayed at {count}: the policy is outside its schedule."
    if outcome == layout.NO_DATA:
        return f"Stayed at {count}: {check.name} has no data, which stops the whole evaluation."
    if outcome == layout.VETOED:
        return f"Stayed at {count}: {check.name} votes none, which beats a vote to scale down."
    if verdict["check"] < 0:
        return f"Stayed at {count}: every check is outside its schedule."
    if outcome == layout.STAYS:
        return f"Stayed at {count}: no check asks for another count.{_starved(result, votes)}"
    why = reason(check, vote, count)
    if outcome == layout.ACTS:
        return f"Scaled from {count} to {vote['capped']}: {why}."
    if outcome == layout.AT_BOUND:
        return f"Stayed at {count}: {why}."
    wait = {
        layout.COOLING: "the cooldown is running",
        layout.STARTING: "new instances are still starting",
        layout.NO_ROOM: "the deployment is stuck for lack of room",
    }[outcome]
    left = format_duration(int(verdict["until"]) - second)
    return f"Stayed at {count}, because {wait}; it can act again in {left}. Otherwise: {why}."


def _starved(result: Replay, votes: Records) -> str:
    """Name a threshold whose metric is within its bounds, with too few points to fire."""
    for check, vote in zip(result.policy.checks, votes, strict=True):
        needs = check.strategy.within_bounds_trigger if isinstance(check.strategy, Threshold) else 0
        if vote["active"] and 0 < vote["hits"] < needs:
            points = plural(vote["hits"], "point")
            return f" {check.name} has {points} within its bounds, and needs {needs}."
    return ""


def _working(check: Check, index: int, verdict: Record, vote: Record) -> Working:
    lacks_data = verdict["outcome"] == layout.NO_DATA
    if verdict["outcome"] == layout.OFF_SCHEDULE or (lacks_data and index > verdict["check"]):
        return Working(check=check.name, vote="not asked")
    if not vote["active"]:
        return Working(check=check.name, vote="outside its schedule")
    if lacks_data and index == verdict["check"]:
        return Working(check=check.name, vote="no data")
    return _voting(check, vote, int(verdict["count"]))


def _voting(check: Check, vote: Record, count: int) -> Working:
    return Working(
        check=check.name,
        vote=DIRECTIONS[vote["direction"]],
        value=float(vote["value"]) if has_query(check) else None,
        factor=float(vote["factor"]) if isinstance(check.strategy, TargetValue) else None,
        points_within_bounds=int(vote["hits"]) if isinstance(check.strategy, Threshold) else None,
        raw_count=int(vote["raw"]),
        clamped_count=int(vote["capped"]) if vote["direction"] != layout.NONE else None,
        digits=telling_digits(check, vote, count),
    )
