"""What could go wrong with a change of policy, in sentences."""

from collections.abc import Iterator

from core.base.wording import listed, percent, plural, span
from core.decision.evidence import Evidence, is_held_back
from core.resources.explain import reason_in_words
from core.scaling.changes import Change, brakes, loosened_limits
from core.scaling.pair import TIES, Pair
from core.scaling.policy import Policy
from core.scaling.score_words import time_covered, written
from core.scaling.tuning.marking import calm_reversals
from core.tiers.admission import changes
from core.tiers.reasons import names_text, warnings

_NOTABLE_CHURN, _FEW_ACTIONS = 1.25, 10
_TIGHT = 1.1
_NOTABLE_HEADROOM = 0.05


def harm(pair: Pair) -> str:
    """Such as `is overloaded for 7 min (today: 63 min) and leaves…`."""
    was, now = pair.words("overload_seconds")
    lost_today, lost = pair.words("unserved_fraction")
    if not pair.candidate.overload_seconds:
        return f"is never overloaded (today: {was if pair.current.overload_seconds else 'never'})"
    return (
        f"is overloaded for {now} (today: {was}) and leaves {lost} of demand unserved "
        f"(today: {lost_today})"
    )


def risks_in(facts: Evidence) -> Iterator[str]:
    """The worst first."""
    faults = facts.faults.items()
    yield from (f"The policy has a new fault. {fault}" for fault, is_new in faults if is_new)
    if facts.breaches:
        yield f"It is outside your limits: {listed(facts.breaches)}."
    if facts.differs and facts.whole.risk > 0:
        yield f"It is worse than today: the service {harm(facts.whole)}."
    yield from (drill.setback for drill in facts.drills if facts.differs and drill.setback)
    yield from _setting_risks(facts.current.policy, facts.candidate.policy)
    yield from _overload_risks(facts)
    yield from _cluster_risks(facts)
    yield from _flapping_risks(facts)
    yield from (f"A fault of today’s policy remains. {fault}" for fault, new in faults if not new)
    if facts.differs and not facts.held_out:
        yield "It was judged on the days that it was chosen on. New days may go less well."


def _setting_risks(current: Policy, candidate: Policy) -> Iterator[str]:
    def worded(found: list[Change]) -> str:
        return listed([f"{change.name} from {change.old} to {change.new}" for change in found])

    if found := loosened_limits(current, candidate):
        yield (
            f"It loosens a limit: {worded(found)}. If that is there to guard something, such as a "
            "database, keep it."
        )
    if found := brakes(current, candidate):
        yield f"It can hold back a scale-up, since it changes {worded(found)}."
    if candidate.min < current.min:
        yield (
            f"It lowers min from {current.min:,} to {candidate.min:,}, which leaves fewer "
            "instances to outlast a failure in quiet hours."
        )


def _flapping_risks(facts: Evidence) -> Iterator[str]:
    was, now = facts.whole
    flaps_more = now.reversals > calm_reversals(was.reversals, was.compared_s(facts.length_s))
    if flaps_more or now.actions > _NOTABLE_CHURN * was.actions + _FEW_ACTIONS:
        yield (
            f"It resizes the service {now.actions:,} times (today: {was.actions:,}), and "
            f"{now.reversals:,} of those undo the last within 15 min (today: {was.reversals:,}). "
            "Each start and stop can disturb what the service depends on. A limit on "
            "reversals keeps a search calmer."
        )


def _overload_risks(facts: Evidence) -> Iterator[str]:
    whole, (today, candidate) = facts.whole, facts.whole
    if not whole.is_scored:
        yield (
            "Nobody has said how much load one instance can carry, so overload was not measured. "
            "Users may be waiting, or getting errors, without it showing here."
        )
    elif not facts.differs and today.overload_seconds:
        yield (
            f"As things are, the service is overloaded for {span(today.overload_seconds)} in "
            f"{time_covered(today, facts.length_s)}, and {written(today, 'unserved_fraction')} of "
            "demand goes unserved."
        )
    elif whole.risk <= 0 and whole.tied_risks:
        yield f"It has slightly more risk than today: {listed(whole.tied_risks)}. {TIES}"
    elif whole.risk <= 0 and (longest_s := candidate.longest_overload_seconds):
        yield f"Some overload remains. The longest stretch lasts {span(longest_s)}."
    if facts.setbacks:
        yield f"It does worse on {facts.later_days}: {listed(facts.setbacks)}."
    elif whole.risk <= 0:
        added = ((period.where, period.pair.added_risks) for period in facts.periods)
        yield from (f"It has {listed(risks)}{where}." for where, risks in added if risks)
    if (later := facts.later) and whole.cost < 0 and later.share_saved < whole.share_saved / 2:
        yield f"The saving may not last: on {facts.later_days} it {later.bill}."
    if whole.is_scored and facts.differs:
        was, now = facts.headroom
        if now < was - _NOTABLE_HEADROOM:
            yield (
                f"It has less headroom: in busy hours, a jump in load of over {percent(now)} "
                f"overloads it until more instances start (today: {percent(was)})."
            )


def _cluster_risks(facts: Evidence) -> Iterator[str]:
    impact, room = facts.impact, facts.candidate.world.room
    side = impact.candidate if impact else None
    is_clusters_room = side is not None and side.ceiling == room
    if not is_clusters_room and is_held_back(facts.candidate):
        yield f"It asks for more than the room of {room:,}, which the figures include."
    if not (impact and side):
        yield "Whether the instances fit on the machines was not checked."
        return
    if side.binds and side.ceiling is not None:
        cause = "its team’s share of the cluster"
        if side.fit and side.binds == "room":
            cause = reason_in_words(side.fit.limited_by)
        yield (
            f"At its peak the policy asks for {plural(side.asked.peak, 'instance')}, and only "
            f"{side.ceiling:,} can run because of {cause}. That holds it back for "
            f"{span(side.asked.seconds_above(side.ceiling))}, which the figures include."
        )
    elif side.ceiling is not None and side.ceiling < _TIGHT * side.asked.peak:
        yield (
            f"Its peak of {plural(side.asked.peak, 'instance')} only just fits: {side.ceiling:,} "
            "can run. A larger surge would be held back."
        )
    if side.displaced is not None and len(side.displaced):
        tasks = plural(len(side.displaced), "waiting task")
        teams = names_text(side.displaced["bucket"].unique().tolist())
        yield f"At the peak, it takes the place of {tasks} of other teams ({teams})."
    if side.standing and impact.admissions:
        before, after = impact.admissions
        if len(lost := changes(before, after)[1]):
            teams = names_text(lost["bucket"].unique().tolist())
            yield f"The new reservations turn away {plural(len(lost), 'waiting task')} of {teams}."
        yield from (warning for warning in warnings(after) if warning not in warnings(before))
