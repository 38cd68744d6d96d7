"""Two versions of a policy file, as in a pull request: what changed, and what it broke.

It needs no metrics. What the two policies would do is for the judge to say.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import NamedTuple

from core.base.wording import first_few, listed
from core.errors import InputError, Question
from core.formats.policies import pick, read_named
from core.formats.policies.lint import lint_file
from core.formats.policies.reading import Reading, refusal
from core.scaling.changes import Change, all_settings, differences
from core.scaling.finding import Finding, errors_in
from core.scaling.policy import Check, Policy, PolicySource, named_checks
from core.scaling.queries import with_plain_urls

SCALING_OFF = "scaling-off"
NOT_SHOWN = "(not shown)"
_MOST_NAMES = 5
_QUOTED, _NUMBER = re.compile(r'(?<=")[^"]*(?=")'), re.compile(r"\d[\d,.]*")


class Review(NamedTuple):
    name: str | None
    """The policy to compare. None if the files single out none."""
    source: PolicySource
    """The head's file, or else the base's."""
    base: Policy | None
    """Without secrets, and with the head's names. None if it is absent or cannot be replayed."""
    head: Policy | None
    renamed_checks: dict[str, str]
    """From the base's name to the head's."""
    changes: list[Change]
    faults: list[Finding]
    """The errors that the head brings to any policy of the file, and where it stops scaling."""
    findings: list[Finding]
    """The compared policy's errors that the base has too, and its new warnings."""
    notes: list[str]
    """What the figures leave out, or rest on."""
    is_partly_unseen: bool = False
    """Some of the change has an effect that no replay shows."""

    @property
    def resized(self) -> dict[Check, Fraction]:
        """The head's checks that read a percent of another request, and how many times as much."""
        return _resized(self.base, self.head)

    @property
    def with_all_checks(self) -> Policy | None:
        """Stands for both while signals are bound, so that each check of either gets one."""
        if not (self.base and self.head):
            return self.base or self.head
        known = {check.name for check in self.base.checks}
        added = (check for check in self.head.checks if check.name not in known)
        return self.base.replace(checks=(*self.base.checks, *added))


class _Version(NamedTuple):
    """One policy, in the base and in the head."""

    before: Reading | None
    after: Reading | None

    @property
    def name(self) -> str:
        return next(one.name for one in (self.after, self.before) if one)

    @property
    def policies(self) -> list[Policy | None]:
        """Each side's, if it can be replayed."""
        return [
            policy if (policy := _loaded(one)) and not policy.replay_faults() else None
            for one in self
        ]

    @property
    def is_changed(self) -> bool:
        was, now = (one and (one.policy, bool(one.faults)) for one in self)
        return was != now

    @property
    def renamed_checks(self) -> dict[str, str]:
        """A check that has taken over a removed one's query is that check."""
        was, now = (named_checks(one.policy.checks) if one and one.policy else {} for one in self)
        added = {name: (c.source, c.query) for name, c in now.items() if name not in was}
        renamed = {}
        for old, check in was.items():
            alike = [new for new, reads in added.items() if reads == (check.source, check.query)]
            if old not in now and check.query and alike:
                renamed[old] = now[alike[0]].name
                del added[alike[0]]
        return renamed


def review(base: PolicySource | None, head: PolicySource | None, name: str | None) -> Review:
    """None stands for a file that does not exist. `name` may be a policy's old or new name."""
    versions = _versions(*map(_readings, (base, head)))
    autoscaled = [one for one in versions if any(map(_is_autoscaled, one))]
    if name is not None:
        meant = [one for one in autoscaled if any(side and side.name == name for side in one)]
    else:
        meant = [one for one in autoscaled if one.is_changed] or autoscaled
    if not (source := head if _readings(head) else base or head):
        raise InputError("neither BASE nor HEAD holds anything")
    if not meant:
        raise InputError(f'nothing scales "{pick(source, name).name}" in either file')
    chosen = meant[0] if len(meant) == 1 else None
    sides = zip((base, head), chosen or (None, None), strict=True)
    old, new = (_lint(file, reading, name is not None) for file, reading in sides)
    fresh = _not_among(new, old, versions)
    faults = [*errors_in(fresh), *filter(None, map(_switched_off, autoscaled))]
    others = [one.name for one in autoscaled if one.is_changed and one is not chosen]
    if chosen is None:
        if others and not faults:
            raise InputError(_which_of(others))
        return Review(None, source, None, None, {}, [], faults, [], list(_not_compared(others)))
    lasting = [error for error in errors_in(new) if error not in fresh]
    warnings = [] if faults else [one for one in fresh if one.severity == "warning"]
    findings = [one for one in (*lasting, *warnings) if one.policy in ("", chosen.name)]
    before, after = chosen.policies
    if head and chosen.after and chosen.after.is_autoscaled and not (after or faults):
        raise refusal(head, [chosen.after])  # It was as broken before, so this is no verdict on it.
    if before and after and before.kind != after.kind:
        raise InputError(
            "BASE and HEAD are for different autoscalers. Use setpoint replay on each."
        )
    before = before and _with_names(before, chosen.name, chosen.renamed_checks)
    for was, now in _same_checks(before, after):
        if was.unit != now.unit and not faults:
            raise InputError(
                f'"{now.name}" has its target in {was.unit or "its own unit"} in BASE, and in '
                f"{now.unit or 'its own unit'} in HEAD, so no one signal and capacity suit both. "
                "Use setpoint replay on each."
            )
        before = before if was.unit == now.unit else None
    unseen = list(_unseen(before, after)) if before and after else []
    notes = [*_on_the_sides(chosen), *unseen, *_not_compared(others)]
    if name is None and len(autoscaled) > 1:
        notes.insert(0, f'Only "{chosen.name}" changed, so the metrics are taken to be its own.')
    return Review(
        chosen.name,
        source,
        before and before.harmless(),
        after and after.harmless(),
        chosen.renamed_checks,
        list(_changes(before, after)) if before and after else [],
        faults,
        findings,
        notes,
        bool(unseen),
    )


def _readings(source: PolicySource | None) -> dict[str, Reading]:
    return read_named(source) if source else {}


def _is_autoscaled(reading: Reading | None) -> bool:
    return reading is not None and reading.is_autoscaled


def _loaded(reading: Reading | None) -> Policy | None:
    return None if reading is None or reading.faults else reading.policy


def _versions(before: Mapping[str, Reading], after: Mapping[str, Reading]) -> list[_Version]:
    """Paired by name. Where one name has gone and one has come, that is a renaming."""
    gone, come = (
        [name for name, reading in one.items() if name not in other and reading.is_autoscaled]
        for one, other in ((before, after), (after, before))
    )
    earlier = dict(before)
    if len(gone) == len(come) == 1 and _may_be_one(before[gone[0]], after[come[0]], len(before)):
        earlier[come[0]] = earlier.pop(gone[0])
    return [_Version(earlier.get(name), after.get(name)) for name in {**earlier, **after}]


def _may_be_one(old: Reading, new: Reading, policies: int) -> bool:
    """Among several, one service may have lost its policy while another gained one."""
    return policies == 1 or bool(
        old.policy and new.policy and old.policy.scales == new.policy.scales
    )


def _lint(source: PolicySource | None, chosen: Reading | None, is_named: bool) -> list[Finding]:
    """Of the whole file, unless that needs variables which the named policy can do without."""
    if source is None:
        return []
    name = None
    if is_named and any(reading.obstacles for reading in read_named(source).values()):
        if chosen is None:
            return []
        name = chosen.name
    return [one.replace(message=with_plain_urls(one.message)) for one in lint_file(source, name)]


def _not_among(
    found: list[Finding], known: list[Finding], versions: list[_Version]
) -> list[Finding]:
    """A finding stays the same one when its line, its numbers or the names around it change."""
    by_old_name = {one.before.name: one for one in versions if one.before}

    def as_named_now(finding: Finding) -> Finding:
        if not (version := by_old_name.get(finding.policy)):
            return finding
        checks = version.renamed_checks
        names = {finding.policy: version.name} | checks
        return finding.replace(
            policy=version.name,
            check=checks.get(finding.check, finding.check),
            message=_QUOTED.sub(lambda name: names.get(name[0], name[0]), finding.message),
        )

    def identity(one: Finding) -> tuple[str, ...]:
        return one.policy, one.check, one.rule, one.severity, _NUMBER.sub("", one.message)

    unmatched = Counter(identity(as_named_now(one)) for one in known)
    fresh = []
    for finding in found:
        unmatched[identity(finding)] -= 1
        if unmatched[identity(finding)] < 0:
            fresh.append(finding)
    return fresh


def _switched_off(version: _Version) -> Finding | None:
    before, after = version
    if not (before and before.is_autoscaled) or (before.policy and before.policy.why_inert):
        return None
    if not (after and after.is_autoscaled):
        why = "its policy is gone"
    elif not ((policy := _loaded(after)) and (why := policy.why_inert)):
        return None
    return Finding(
        rule=SCALING_OFF,
        severity="error",
        message=f'Scaling of "{version.name}" is switched off: {why}.',
        line=after.line if after else None,
        policy=version.name,
    )


def _which_of(names: list[str]) -> Question:
    return Question(
        message=f"{len(names):,} policies changed: {first_few(names, _MOST_NAMES)}. "
        "Which one do the metrics belong to?",
        cause="several_policies",
        option="policy",
        flag="--policy NAME",
    )


def _with_names(policy: Policy, name: str, renamed: Mapping[str, str]) -> Policy:
    checks = named_checks(policy.checks).items()
    return policy.replace(
        name=name, checks=tuple(c.replace(name=renamed.get(old, c.name)) for old, c in checks)
    )


def _changes(before: Policy, after: Policy) -> Iterator[Change]:
    """A variable can put a secret in a query, so its text is never given."""
    settings = all_settings(before) | all_settings(after)
    for change in differences(before, after):
        if settings[change.name].key == "query" or "://" in change.old + change.new:
            yield change.replace(old=change.old and NOT_SHOWN, new=change.new and NOT_SHOWN)
        else:
            yield change


def _on_the_sides(version: _Version) -> Iterator[str]:
    (before, after), (was, now) = version, version.policies
    if not _is_autoscaled(before):
        yield "The base has no such policy, so there is nothing to compare with."
    elif was is None:
        yield "The base has errors that keep it from being replayed."
    if _is_autoscaled(after) and now is None:
        yield "The head has errors that keep it from being replayed."
    for side, policy in (("base", was), ("head", now)):
        if policy and not policy.enabled:
            yield f"The {side} is replayed as if it ran, although it is not enabled."
    if before and after and before.name != after.name:
        yield f'The policy "{before.name}" is now named "{after.name}".'
    for old, new in version.renamed_checks.items():
        yield f'The check "{old}" is now named "{new}".'
    if used := dict.fromkeys(name for one in version if one for name in one.from_environment):
        yield f"The policy takes {listed(list(used))} from the environment."


def _same_checks(before: Policy | None, after: Policy | None) -> list[tuple[Check, Check]]:
    was, now = (named_checks(one.checks) if one else {} for one in (before, after))
    return [(was[name], check) for name, check in now.items() if name in was]


def _resized(before: Policy | None, after: Policy | None) -> dict[Check, Fraction]:
    return {
        new: Fraction(str(old.percent_of)) / Fraction(str(new.percent_of))
        for old, new in _same_checks(before, after)
        if old.percent_of and new.percent_of and old.percent_of != new.percent_of
    }


def _unseen(before: Policy, after: Policy) -> Iterator[str]:
    """The changes whose effect no replay can show."""
    for old, check in _same_checks(before, after):
        # A pod's CPU is the same metric for an HPA and for KEDA, which name its source apart.
        if not check.unit and (old.source, old.query) != (check.source, check.query):
            yield (
                f'The query of "{check.name}" changed. Both policies are replayed on the same '
                "series, so the figures do not show what that does."
            )
    if before.scales != after.scales:
        yield "What it scales has changed. If that is another service, the first has no policy now."
    elif _resized(before, after):
        yield (
            "The request changed, so each side is replayed in percent of its own, and so is the "
            "capacity. Instance-hours and cost count every instance alike, whatever its size."
        )
    elif before.instances != after.instances:
        yield (
            "Something besides its settings changed: where its instances run, or their size. "
            "The figures take the same metrics and capacity for both."
        )


def _not_compared(names: list[str]) -> Iterator[str]:
    if names:
        yield f"Changed, but not replayed: {first_few(names, _MOST_NAMES)}."
