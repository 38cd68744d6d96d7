"""What a proposal changes, in the policy and in the cluster, for a reader who knows neither."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from core.base.durations import parse_duration
from core.base.wording import percent
from core.errors import InputError
from core.impact.assess import Impact
from core.resources.what_ifs import own_definition
from core.scaling.changes import Change, in_force
from core.scaling.policy import Policy, named_checks
from core.scaling.settings import Setting
from core.tiers.config import RESOURCES, UNFILLED, Resource, TierPlan
from core.tiers.reasons import names_text


class Edit(NamedTuple):
    what: str
    setting: str
    """As the file spells it."""
    old: str
    new: str

    def __str__(self) -> str:
        what = self.what[0].lower() + self.what[1:]
        return f"{what} ({self.setting}), from {self.old} to {self.new}"


class SpreadEdit(NamedTuple):
    """The most instances that may share one value of an attribute, such as a rack."""

    attribute: str
    old: int | None
    """None if no job definition records it."""
    new: int


class Amount(NamedTuple):
    resource: Resource
    old: float
    new: float


class ShareEdit(NamedTuple):
    """Of a team's guarantee, or of the capacity that a tier's teams share."""

    tier: int
    what: str
    """Such as `the guarantee of shop`."""
    amounts: list[Amount]


def worded(changes: Iterable[Change], current: Policy, candidate: Policy) -> list[Edit]:
    has_several = len(named_checks(current.checks) | named_checks(candidate.checks)) > 1
    before, after = in_force(current), in_force(candidate)

    def edit(name: str) -> Edit:
        setting = after.get(name) or before[name]
        what = setting.meaning + f", in the rule “{setting.check}”" * bool(
            has_several and setting.check
        )
        old = before[name].text if name in before else setting.default
        new = after[name].text if name in after else ""
        return Edit(what, setting.spelled, _value(setting, old), _value(setting, new))

    return [edit(change.name) for change in changes]


def _value(setting: Setting, text: str) -> str:
    if not text:
        return "no limit" if setting.is_limit else setting.empty or "none"
    with suppress(InputError):  # A duration may have words for a value, such as instant.
        if setting.unit in ("duration", "seconds"):
            seconds = parse_duration(text) if setting.unit == "duration" else int(text)
            return f"{seconds:,} s" if seconds % 60 else f"{seconds // 60:,} min"
    return percent(float(text), 6) if setting.unit == "share" else text


def spread_edits(impact: Impact) -> Iterator[SpreadEdit]:
    if impact.fit and impact.job:
        defined = {n.name: n.limit for n in own_definition(impact.cluster, impact.job.name).limits}
        for limit in impact.fit.demand.limits:
            if limit.limit != (old := defined.get(limit.name)):
                yield SpreadEdit(limit.name, old, limit.limit)


def share_edits(plan: TierPlan | None) -> Iterator[ShareEdit]:
    if not (plan and plan.candidate):
        return
    before, after = plan.current or UNFILLED, plan.candidate
    keys = dict.fromkeys(row.key for row in before.rows + after.rows)
    tiers_of = Counter(bucket for _, bucket in keys)
    for tier, bucket in keys:
        was, now = (config.row(tier, bucket).amounts for config in (before, after))
        amounts = [one for one in map(Amount, RESOURCES, was, now) if one.old != one.new]
        if not amounts:
            continue
        if bucket:
            what = f"the guarantee of {bucket}" + f" at priority {tier}" * (tiers_of[bucket] > 1)
        else:
            teams = names_text([name for number, name in keys if name and number == tier])
            what = f"the capacity open to {teams or f'work at priority {tier}'}"
        yield ShareEdit(tier, what, amounts)
