"""The report's first page: the decision as tiles, a table of changes and two lists."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Literal, NamedTuple

from core.base.durations import parse_duration
from core.base.wording import number, percent, span, told_apart
from core.decision.judge import Decision, roughly
from core.decision.risks import harm
from core.errors import InputError
from core.impact.assess import Impact
from core.resources.what_ifs import own_definition
from core.scaling.changes import Change, all_settings, differences, settings_of
from core.scaling.policy import Policy, named_checks
from core.scaling.score_words import say_of
from core.scaling.settings import Setting
from core.tiers.config import RESOURCES, Allotment
from core.tiers.reasons import RESOURCE_NAMES, UNITS
from dashboard.report.appendix import RISK_COLUMNS


class Row(NamedTuple):
    what: str
    setting: str
    old: str
    new: str


class Tile(NamedTuple):
    label: str
    value: str
    today: str
    change: Literal["better", "worse", ""]


def tiles(decision: Decision) -> list[Tile]:
    was, now = whole = decision.whole

    def tile(label: str, old: str, new: str, rise: int) -> Tile:
        if not decision.differs or old == new:
            return Tile(label, new, "as today" * decision.differs, "")
        return Tile(label, new, f"today {old}", "worse" if rise > 0 else "better" if rise else "")

    # The cost is of the same time as the verdict's "costs 12% less".
    price, time = decision.current.world.price, span(was.compared_s(decision.length_s))
    costs = (scores.compared_hours * (1 if price is None else price) for scores in whole)
    old, new = told_apart(
        say_of("cost", None if price is None else decision.saving.currency), *costs, digits=3
    )
    found = [
        tile(f"{'Instance-hours' if price is None else 'Cost'} in {time}", old, new, whole.cost)
    ]
    for label, name in RISK_COLUMNS.items() if whole.is_scored else ():
        old, new = whole.words(name)
        found.append(tile(label, old, new, whole.change_in(name)))
    return [*found, tile("Most instances", f"{was.peak_count:,}", f"{now.peak_count:,}", 0)]


def other_changes(impact: Impact) -> Iterator[Row]:
    """Limits and guarantees that the figures rest on, and that are not in the policy's file."""
    if impact.fit and impact.job:
        defined = {n.name: n.limit for n in own_definition(impact.cluster, impact.job.name).limits}
        for limit in impact.fit.demand.limits:
            if limit.limit != (old := defined.get(limit.name)):
                what = f"Most instances in one {limit.name}"
                today = "not recorded" if old is None else f"{old:,}"
                yield Row(what, "spread limit", today, f"{limit.limit:,}")
    plan = impact.workspace.tiers
    if not (plan and impact.standing):
        return
    before, after = (
        {row.key: row for row in (config.rows if config else ())}
        for config in (plan.current, plan.candidate)
    )
    for tier, bucket in before | after:
        was, now = (rows.get((tier, bucket), Allotment(tier=tier)) for rows in (before, after))
        for resource, then, amount in zip(RESOURCES, was.amounts, now.amounts, strict=True):
            if then != amount:
                name = RESOURCE_NAMES[resource]
                what = f"Reserved {name} of {bucket}" if bucket else f"All {name} of the tier"
                unit = UNITS[resource].split()[0]
                texts = (f"{number(value, 6)} {unit}" for value in (then, amount))
                yield Row(what, f"tier {tier}", *texts)


def savings(decision: Decision) -> list[str]:
    if not decision.differs:
        return list(_left_on_the_table(decision))
    whole, saving = decision.whole, decision.saving
    said = ["No money. " * (whole.cost >= 0) + saving.sentence]
    if saving.is_quoted and saving.cost:
        hours, way = roughly(abs(saving.instance_hours)), "more" if whole.cost > 0 else "fewer"
        said[0] += f" That is about {hours} {way} instance-hours a month."
    if whole.risk < 0:
        said.append(f"It serves users better: the service {harm(whole)}.")
    if (later := decision.held_out) and not decision.setbacks:
        was, now = later.words("overload_seconds")
        said.append(
            f"On days kept back to test it, it {later.bill}. Time overloaded there: {now} "
            f"(today: {was})."
        )
    return said


def _left_on_the_table(decision: Decision) -> Iterator[str]:
    yield "Nothing, since the policy stays as it is."
    if idle := decision.current.scores.waste_share:
        yield f"Today, {percent(idle)} of the bill pays for instances that the demand did not need."
    if decision.search and decision.search.improved:
        saving = decision.instead(decision.search.recommended.policy).saving
        yield f"A search found a policy that {saving}. It is not proposed here."


def risks(decision: Decision) -> list[str]:
    """The decision's, and a way out if the search's recommendation still fails."""
    said = list(decision.risks)
    safe = decision.search and decision.is_recommended and decision.search.cheapest_safe
    if safe and decision.failing("candidate"):
        # It was safe in training, which knew neither the later days nor the cluster's room.
        way_out = decision.instead(safe.policy)
        if not way_out.failing("candidate"):
            said.append(f"A far safer policy exists, and {way_out.saving}.")
    return said or ["The replay shows none. It cannot show what the recording does not hold."]


def policy_rows(current: Policy, candidate: Policy) -> list[Row]:
    has_several = len(named_checks(current.checks) | named_checks(candidate.checks)) > 1

    known = all_settings(current) | all_settings(candidate)

    def row(change: Change) -> Row:
        setting = known[change.name]
        what = setting.meaning + f" (rule “{setting.check}”)" * bool(has_several and setting.check)
        old, new = _value(setting, change.old, current), _value(setting, change.new, candidate)
        return Row(what, setting.key, old, new)

    return [row(change) for change in differences(current.harmless(), candidate.harmless())]


def _value(setting: Setting, text: str, policy: Policy) -> str:
    if setting.follows:
        text = text or settings_of(policy)[setting.follows]
    if not text:
        return "no limit" if setting.empty == "no limit" else "none"
    with suppress(InputError):  # A duration may have words for a value, such as instant.
        if setting.unit == "duration":
            seconds = parse_duration(text)
            return f"{seconds:,} s" if seconds % 60 else f"{seconds // 60:,} min"
    return percent(float(text), 6) if setting.unit == "share" else text
