"""The report's first page: the verdict, what changes, what it saves and what it risks."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from core.base.wording import listed, number, percent, plural, span, told_apart
from core.decision import verdict
from core.impact.assess import Impact
from core.impact.words import RESOURCE_NAMES
from core.resources.explain import reason_in_words
from core.resources.what_ifs import own_definition
from core.scaling.policy import Policy
from core.scaling.score_words import has_notable_gaps, side_by_side, time_covered
from core.scaling.summary import failing_query_warning
from core.tiers.admission import changes
from core.tiers.config import RESOURCES, Allotment
from core.tiers.reasons import UNITS, names_text, warnings
from dashboard.report import plain
from dashboard.report.case import Case

Tone = Literal["good", "caution", "bad", "neutral"]
_LEAST_PROJECTED_S = 86400
# Under a made-up strain, a smaller rise in unserved demand is not worth a manager's attention.
_NOTABLE_UNSERVED = 0.0001
_NOTABLE_CHURN, _FEW_ACTIONS = 1.25, 10
_TIGHT = 1.1


class Verdict(NamedTuple):
    tone: Tone
    label: str
    sentence: str


class Tile(NamedTuple):
    label: str
    value: str
    today: str
    change: Literal["better", "worse", ""]


def verdict_of(case: Case) -> Verdict:
    found = _on_the_change(case) if case.differs else _no_change(case)
    scores, length_s = case.current.scores, case.current.timeline.length_s
    if has_notable_gaps(scores, length_s):
        covered = f"This rests on {time_covered(scores, length_s)}."
        found = found._replace(sentence=f"{found.sentence} {covered}")
    if warning := failing_query_warning(case.service.candidate):
        return Verdict("bad", "Fix the query first", f"{warning} {found.sentence}")
    if warning := failing_query_warning(case.service.current):
        return found._replace(sentence=f"In today’s policy: {warning} {found.sentence}")
    return found


def _on_the_change(case: Case) -> Verdict:
    whole, name = case.whole, case.service.name
    does = f"The proposed policy for {name} {whole.bill}"
    if _new_faults(case):
        return Verdict("bad", "Do not adopt", f"{does}, but it has a fault to be fixed first.")
    if not whole.is_scored:
        return Verdict("caution", "Risk not measured", f"{does}, at a risk that is not known.")
    joined = "but" if whole.cost * whole.risk < 0 else "and"
    same = "no safer than" if whole.cost > 0 else "as safe as"
    safety = {-1: "safer than", 0: same, 1: "riskier than"}[whole.risk]
    said = f"{does}, {joined} is {safety} today’s."
    if whole.cost == whole.risk == 0:
        return Verdict("neutral", "No gain", said)
    if whole.risk > 0 and _is_failing(case):
        lost = f"It leaves {plain.unserved(whole.candidate)} of demand unserved."
        return Verdict("bad", "Do not adopt", f"{said} {lost}")
    if min(whole.cost, whole.risk) >= 0:
        return Verdict("bad", "Do not adopt", said)
    if max(whole.cost, whole.risk) > 0:
        return Verdict("caution", "A trade-off", said)
    if _fails_its_test(case):
        return Verdict("caution", "Not proven", f"{said} It does worse on days kept for testing.")
    if _is_failing(case):
        return Verdict("caution", "Better, but not enough", f"{said} It still falls short.")
    is_held_back = case.impact and case.impact.candidate and case.impact.candidate.binds
    if is_held_back:
        said += " Its peak does not fit in the cluster."
    if case.held_out is None:
        return Verdict("caution", "Promising, not yet tested on new days", said)
    if is_held_back:
        return Verdict("caution", "Adopt, and make room", said)
    return Verdict("good", "Adopt", said)


def _no_change(case: Case) -> Verdict:
    name, scores, tuning = case.service.name, case.current.scores, case.service.fresh_tuning
    if _is_failing(case):
        lost = f"leaves {plain.unserved(scores)} of demand unserved"
        return Verdict("bad", "Needs attention", f"No change is proposed, but {name} {lost}.")
    if tuning and not tuning.improved and tuning.within_limits:
        tried = plural(tuning.candidates, "alternative")
        return Verdict("good", "Keep", f"Keep the policy of {name}: none of {tried} is better.")
    return Verdict("neutral", "No change", f"No change is proposed to the policy of {name}.")


def tiles(case: Case) -> list[Tile]:
    was, now = case.whole

    def tile(label: str, old: str, new: str, rise: float) -> Tile:
        if not case.differs or old == new:
            return Tile(label, new, "as today" * case.differs, "")
        return Tile(label, new, f"today {old}", "worse" if rise > 0 else "better" if rise else "")

    # The cost is of the same time as the verdict's "costs 12% less".
    price, time = case.service.world.price, span(was.compared_s(case.current.timeline.length_s))
    costs = (one.compared_hours * (1 if price is None else price) for one in (was, now))
    old, new = told_apart(number, *costs, digits=3)
    label = "Instance-hours" if price is None else "Cost"
    found = [tile(f"{label} in {time}", old, new, case.whole.cost)]
    if case.whole.is_scored:
        longer = (now.overload_seconds or 0) - (was.overload_seconds or 0)
        more = (now.unserved_fraction or 0) - (was.unserved_fraction or 0)
        old, new = case.whole.words("overload_seconds")
        found.append(tile("Time overloaded", old, new, longer))
        old, new = case.whole.words("unserved_fraction")
        found.append(tile("Demand unserved", old, new, more))
    return [*found, tile("Most instances", f"{was.peak_count:,}", f"{now.peak_count:,}", 0)]


def other_changes(impact: Impact) -> Iterator[plain.Row]:
    """Limits and guarantees that the figures rest on, and that are not in the policy's file."""
    if impact.fit and impact.job:
        defined = {n.name: n.limit for n in own_definition(impact.cluster, impact.job.name).limits}
        for limit in impact.fit.demand.limits:
            if limit.limit != (old := defined.get(limit.name)):
                what = f"Most instances in one {limit.name}"
                today = "not recorded" if old is None else f"{old:,}"
                yield plain.Row(what, "spread limit", today, f"{limit.limit:,}")
    plan = impact.workspace.tiers
    if not (plan and impact.standing):
        return
    before, after = (
        {row.key: row for row in (own.rows if own else ())}
        for own in (plan.current, plan.candidate)
    )
    for tier, bucket in before | after:
        was, now = (own.get((tier, bucket), Allotment(tier=tier)) for own in (before, after))
        for resource, then, amount in zip(RESOURCES, was.amounts, now.amounts, strict=True):
            if then != amount:
                name = RESOURCE_NAMES[resource]
                what = f"Reserved {name} of {bucket}" if bucket else f"All {name} of the tier"
                unit = UNITS[resource].split()[0]
                texts = (f"{number(own, 6)} {unit}" for own in (then, amount))
                yield plain.Row(what, f"tier {tier}", *texts)


def savings(case: Case) -> list[str]:
    was, now = whole = case.whole
    if not case.differs:
        return list(_left_on_the_table(case))
    over = _length(case) if was.seconds_without_data else f"the {_length(case)} replayed"
    said = [f"Over {over}, it {whole.bill}."]
    if whole.cost >= 0:
        said[0] = f"No money. {said[0]}"
    length_s, price = was.compared_s(case.current.timeline.length_s), case.service.world.price
    if whole.cost and length_s >= _LEAST_PROJECTED_S:
        hours = abs(was.compared_hours - now.compared_hours) * verdict.MONTH_S / length_s
        money = f", worth {_roughly(hours * price)} at {number(price)} each" if price else ""
        way = "more" if whole.cost > 0 else "fewer"
        said[0] += f" That is about {_roughly(hours)} {way} instance-hours a month{money}."
    if whole.risk < 0:
        said.append(f"It serves users better: the service {plain.harm(whole)}.")
    if (later := case.held_out) and not _fails_its_test(case):
        said.append(
            f"On days kept back to test it, it {later.bill}. Time overloaded "
            f"there: {plain.against_today(later, 'overload_seconds')}."
        )
    return said


def _roughly(projected: float) -> str:
    return number(float(f"{projected:.3g}"))


def _left_on_the_table(case: Case) -> Iterator[str]:
    scores, tuning = case.current.scores, case.service.fresh_tuning
    yield "Nothing, since the policy stays as it is."
    if scores.waste_share:
        idle = percent(scores.waste_share)
        yield f"Today, {idle} of the bill pays for instances that the demand did not need."
    if tuning and tuning.improved:
        bill = verdict.bill_change(tuning, tuning.recommended)
        yield f"A search found a policy that {bill}. It is not proposed here."


def risks(case: Case) -> list[str]:
    """The worst first."""
    whole = case.whole
    faults = _new_faults(case)
    said = [f"The policy has a new fault. {message}" for message in faults]
    if not whole.is_scored:
        said.append(
            "Nobody has said how much load one instance can carry, so overload was not measured. "
            "Users may be waiting, or getting errors, without it showing here."
        )
    elif whole.risk > 0:
        said.append(f"It is worse than today: the service {plain.harm(whole)}.")
    elif not case.differs and whole.current.overload_seconds:
        said.append(
            f"As things are, the service is overloaded for {plain.overload(whole.current)} in "
            f"{_length(case)}, and {plain.unserved(whole.current)} of demand goes unserved."
        )
    elif whole.candidate.overload_seconds:
        longest = span(whole.candidate.longest_overload_seconds or 0)
        said.append(f"Some overload remains. The longest stretch lasts {longest}.")
    if (later := case.held_out) and _fails_its_test(case):
        said.append(
            f"It did not hold up on the days kept for testing. There it {later.bill}"
            f", and the service {plain.harm(later)}."
        )
    if (tuning := case.service.fresh_tuning) and case.is_recommended:
        if not tuning.within_limits:
            said.append("No policy was found that keeps to the limits on risk that were asked for.")
        if _is_failing(case) and (safe := tuning.cheapest_safe):
            said.append(f"A far safer policy exists, and {verdict.bill_change(tuning, safe)}.")
    said += _cluster_risks(case)
    was, now = whole
    if now.actions > _NOTABLE_CHURN * was.actions + _FEW_ACTIONS:
        said.append(
            f"It resizes the service {now.actions:,} times (today: {was.actions:,}), and "
            f"{now.reversals:,} of those undo the last within 15 min (today: {was.reversals:,}). "
            "Each start and stop can disturb what the service depends on."
        )
    if strains := list(_strains(case)):
        said.append(f"It has less in reserve. More demand goes unserved with {listed(strains)}.")
    older = (own for own in _errors(case.service.candidate).values() if own not in faults)
    said += (f"A fault of today’s policy remains. {message}" for message in older)
    if case.differs and case.held_out is None:
        said.append("It was judged on the days that it was chosen on. New days may go less well.")
    return said or ["The replay shows none. It cannot show what the recording does not hold."]


def _cluster_risks(case: Case) -> Iterator[str]:
    if not (case.impact and (side := case.impact.candidate)):
        yield "Whether the instances fit on the machines was not checked."
        return
    fit, standing = side.fit, side.standing
    if side.binds and side.ceiling is not None:
        cause = "its team’s share of the cluster"
        if fit and side.binds == "room":
            cause = reason_in_words(fit.limited_by)
        yield (
            f"At its peak the policy asks for {plural(side.asked.peak, 'instance')}, and only "
            f"{side.ceiling:,} can run because of {cause}. That holds it back for "
            f"{span(side.asked.seconds_above(side.ceiling))}, which the figures above include."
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
    if standing and (tiers := case.impact.admissions):
        if len(lost := changes(*tiers)[1]):
            teams = names_text(lost["bucket"].unique().tolist())
            yield f"The new reservations turn away {plural(len(lost), 'waiting task')} of {teams}."
        yield from (own for own in warnings(tiers[1]) if own not in warnings(tiers[0]))


def _strains(case: Case) -> Iterator[str]:
    for strain in case.stresses[1:]:
        was, now = strain.scores
        if (now.unserved_fraction or 0) > (was.unserved_fraction or 0) + _NOTABLE_UNSERVED:
            name = strain.name.lower()
            article = "a " * (not name.startswith("more"))
            today, lost = side_by_side("unserved_fraction", was, now)
            yield f"{article}{name} ({lost}; today {today})"


def _errors(policy: Policy) -> dict[tuple[str, str], str]:
    found = (own for own in policy.lint() if own.severity == "error")
    return {(own.rule, own.check): own.message for own in found}


def _new_faults(case: Case) -> list[str]:
    """A fault that today's policy has too is no reason to prefer it."""
    current, candidate = case.service.current, case.service.candidate
    known = _errors(current)
    found = [message for key, message in _errors(candidate).items() if key not in known]
    if current.enabled and not candidate.enabled:
        found.append("It is switched off, so it would do none of what the figures show.")
    return found


def _fails_its_test(case: Case) -> bool:
    later, tuning = case.held_out, case.service.fresh_tuning
    if not (later and tuning):
        return False
    return bool(verdict.setbacks(tuning)) or (later.risk > 0 and case.whole.risk <= 0)


def _is_failing(case: Case) -> bool:
    return (case.candidate.scores.unserved_fraction or 0) > verdict.FAILING_UNSERVED


def _length(case: Case) -> str:
    return time_covered(case.current.scores, case.current.timeline.length_s)
