"""What the evidence says to do, and what could go wrong."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from core.base.wording import listed, plural, span
from core.decision.evidence import Evidence, Pair, Period, is_held_back
from core.resources.explain import reason_in_words
from core.scaling.changes import all_settings, differences
from core.scaling.doubts import doubts
from core.scaling.policy import Policy
from core.scaling.score_words import has_notable_gaps, time_covered, written
from core.scaling.settings import Setting
from core.scaling.summary import failing_query_warning
from core.scaling.tuning.marking import calm_reversals
from core.tiers.admission import changes
from core.tiers.reasons import names_text, warnings

Tone = Literal["good", "caution", "bad", "neutral"]
_NOTABLE_CHURN, _FEW_ACTIONS = 1.25, 10
_TIGHT = 1.1


class Verdict(NamedTuple):
    tone: Tone
    label: str
    reason: str
    """One sentence."""
    caveats: tuple[str, ...] = ()
    coverage: str = ""
    """A sentence on the time that has demand, unless all of it has."""

    @property
    def sentence(self) -> str:
        return " ".join(filter(None, [self.reason, *self.caveats, self.coverage]))

    def __str__(self) -> str:
        return f"{self.label}. {self.sentence}"


def verdict_on(facts: Evidence) -> Verdict:
    found = _on_the_change(facts) if facts.differs else _on_no_change(facts)
    current, scores = facts.current.policy, facts.current.scores
    if has_notable_gaps(scores, facts.length_s):
        found = found._replace(coverage=f"This rests on {time_covered(scores, facts.length_s)}.")
    rest = (found.reason, *found.caveats), found.coverage
    if warning := failing_query_warning(facts.candidate.policy):
        return Verdict("bad", "Fix the query first", warning, *rest)
    if unsettled := facts.remembered(doubts)(current, facts.current.timeline.workload):
        return Verdict("bad", "Check the metrics first", unsettled[0].message, *rest)
    if warning := failing_query_warning(current):
        return Verdict(found.tone, found.label, f"In today’s policy: {warning}", *rest)
    return found


def _on_the_change(facts: Evidence) -> Verdict:
    """The first rule that applies decides."""
    whole = facts.whole
    does = f"The proposed policy for {facts.current.policy.name} {whole.bill}"
    if any(facts.faults.values()):
        return Verdict("bad", "Do not adopt", f"{does}, but it has a fault to be fixed first.")
    if facts.breaches:
        return Verdict("bad", "Outside your limits", f"{does}, with {listed(facts.breaches)}.")
    if not whole.is_scored:
        return Verdict("caution", "Risk not measured", f"{does}, at a risk that is not known.")
    said, failing = f"{does}, {_safety(facts)}.", facts.failing("candidate")
    no_room = ("Its peak does not fit in the cluster.",) * is_held_back(facts.candidate)
    lost = (f"It leaves {lost_in(failing, 'candidate')}.",) if failing else ()
    caveats = *lost, *no_room
    # A limit of the user's takes the place of today's risk, and meeting it is worth its price.
    gains = whole.cost < 0 or whole.risk < 0 or facts.mends_a_breach
    is_dearer = whole.cost > 0 and not facts.mends_a_breach
    is_riskier = whole.risk > 0 and not facts.limits.has_risk_limit
    if not gains and whole.cost == whole.risk == 0:
        return Verdict("neutral", "No gain", said, caveats)
    if not gains or (failing and whole.risk > 0):
        return Verdict("bad", "Do not adopt", said, caveats)
    if is_dearer or is_riskier:
        return Verdict("caution", "A trade-off", said, caveats)
    if where := _where_it_does_worse(facts):
        worse = f"{said.removesuffix('.')} overall, but does worse{where}."
        return Verdict("caution", "Not proven", worse, caveats)
    if failing:
        return Verdict(
            "caution", "Better, but not enough", said, ("It still falls short.", *caveats)
        )
    if not facts.held_out:
        return Verdict("caution", "Promising, not yet tested on new days", said, no_room)
    if no_room:
        return Verdict("caution", "Adopt, and make room", said, no_room)
    return Verdict("good", "Adopt", said)


def _where_it_does_worse(facts: Evidence) -> str:
    if facts.setbacks:
        return f" on {facts.later_days}"
    riskier = (period.where for period in facts.periods if period.pair.risk > 0)
    return "" if facts.limits.has_risk_limit else next(riskier, "")


def _safety(facts: Evidence) -> str:
    cost, risk = facts.whole.cost, facts.whole.risk
    same = "no safer than" if cost > 0 else "as safe as"
    safety = {-1: "safer than", 0: same, 1: "riskier than"}[risk]
    said = f"{'but' if cost * risk < 0 else 'and'} is {safety} today’s"
    if facts.mends_a_breach:
        return f"{said}, and unlike it keeps to your limits"
    return said + ", though within your limits" * (risk > 0 and facts.limits.has_risk_limit)


def _on_no_change(facts: Evidence) -> Verdict:
    name, search = facts.current.policy.name, facts.search
    failing = facts.failing("current")
    if facts.breaches or failing:
        does = f"leaves {lost_in(failing, 'current')}" if failing else ""
        does = f"has {listed(facts.breaches)}" if facts.breaches else does
        return Verdict("bad", "Needs attention", f"No change is proposed, but {name} {does}.")
    if search and not search.improved and search.within_limits:
        tried = plural(search.candidates, "alternative")
        return Verdict("good", "Keep", f"Nothing beats the policy of {name}, among {tried}.")
    return Verdict("neutral", "No change", f"No change is proposed to the policy of {name}.")


def lost_in(period: Period, side: str) -> str:
    share = written(getattr(period.pair, side), "unserved_fraction")
    return f"{share} of demand unserved{period.where}"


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
    faults, (was, now) = facts.faults.items(), facts.whole
    yield from (f"The policy has a new fault. {fault}" for fault, is_new in faults if is_new)
    if facts.breaches:
        yield f"It is outside your limits: {listed(facts.breaches)}."
    yield from _overload_risks(facts)
    yield from _cluster_risks(facts)
    flaps_more = now.reversals > calm_reversals(was.reversals, was.compared_s(facts.length_s))
    if flaps_more or now.actions > _NOTABLE_CHURN * was.actions + _FEW_ACTIONS:
        yield (
            f"It resizes the service {now.actions:,} times (today: {was.actions:,}), and "
            f"{now.reversals:,} of those undo the last within 15 min (today: {was.reversals:,}). "
            "Each start and stop can disturb what the service depends on. A limit on "
            "reversals keeps a search calmer."
        )
    harder = {case.name.lower(): Pair(*case.scores).added_risks for case in facts.stresses[1:]}
    if worse := [f"{name} ({added[0]})" for name, added in harder.items() if added]:
        yield f"It has less in reserve. It does worse in the tests of {listed(worse)}."
    if brakes := list(_brakes(facts.current.policy, facts.candidate.policy)):
        yield f"It can be slower to add instances, since it changes {listed(brakes)}."
    yield from (f"A fault of today’s policy remains. {fault}" for fault, new in faults if not new)
    if facts.differs and not facts.held_out:
        yield "It was judged on the days that it was chosen on. New days may go less well."


def _brakes(current: Policy, candidate: Policy) -> Iterator[str]:
    """The changed settings that slow a scale-up, whether or not the recording shows it."""
    before, after = in_force(current), in_force(candidate)
    for change in differences(current, candidate):
        was, now = before.get(change.name), after.get(change.name)
        if was and now and now.brake:
            slower = now.number > was.number if now.brake == "higher" else now.number < was.number
            if slower:
                yield f"{change.name} from {was.text or was.empty} to {now.text or now.empty}"


def in_force(policy: Policy) -> dict[str, Setting]:
    """Every setting, with an empty one given the value of the setting that it follows."""
    settings = all_settings(policy)
    return {
        name: one._replace(text=one.text or settings[one.follows].text) if one.follows else one
        for name, one in settings.items()
    }


def _overload_risks(facts: Evidence) -> Iterator[str]:
    whole, (today, candidate) = facts.whole, facts.whole
    if not whole.is_scored:
        yield (
            "Nobody has said how much load one instance can carry, so overload was not measured. "
            "Users may be waiting, or getting errors, without it showing here."
        )
    elif whole.risk > 0:
        yield f"It is worse than today: the service {harm(whole)}."
    elif not facts.differs and today.overload_seconds:
        yield (
            f"As things are, the service is overloaded for {span(today.overload_seconds)} in "
            f"{time_covered(today, facts.length_s)}, and {written(today, 'unserved_fraction')} of "
            "demand goes unserved."
        )
    elif longest_s := candidate.longest_overload_seconds:
        yield f"Some overload remains. The longest stretch lasts {span(longest_s)}."
    if facts.setbacks:
        yield f"It does worse on {facts.later_days}: {listed(facts.setbacks)}."
    elif whole.risk <= 0:
        added = ((period.where, period.pair.added_risks) for period in facts.periods)
        yield from (f"It has {listed(risks)}{where}." for where, risks in added if risks)
    if (later := facts.later) and whole.cost < 0 and _share_saved(later) < _share_saved(whole) / 2:
        yield f"The saving may not last: on {facts.later_days} it {later.bill}."


def _share_saved(pair: Pair) -> float:
    was, now = pair.current.compared_hours, pair.candidate.compared_hours
    return 1 - now / was if was else 0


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
