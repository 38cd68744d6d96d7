"""A policy's settings by name, such as `max` or `check.cpu.target`: listed, compared and set."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import TypeVar

from pydantic import ValidationError

from core.base.durations import format_duration, parse_duration
from core.base.model import Frozen
from core.base.wording import nearest_hint
from core.controllers.nomad.schedule import Schedule
from core.controllers.nomad.strategies import (
    STRATEGIES,
    Strategy,
    Unusable,
    parse_strategy,
    setting_names,
)
from core.errors import InputError, problems_in
from core.scaling.policy import Check, Policy

INSTANT = "instant"
NO_STRATEGY = Unusable(name="", config=(), faults=())

Owner = TypeVar("Owner", Policy, Check)

_NOT_PLAIN = ("name", "type", "strategy", "schedule", "checks", "target", "instant")


class Change(Frozen):
    """Values are written as in a file, without quotes. An empty one is unset."""

    name: str
    old: str
    new: str

    def __str__(self) -> str:
        return f"{self.name}: {self.old or 'unset'} → {self.new or 'unset'}"


def unique_names(names: Iterable[str]) -> list[str]:
    """Checks may share a name. The second `cpu` is then called `cpu#2`."""
    seen: Counter[str] = Counter()
    unique = []
    for name in names:
        seen[name] += 1
        unique.append(name if seen[name] == 1 else f"{name}#{seen[name]}")
    return unique


def checks_by_name(policy: Policy) -> dict[str, Check]:
    names = unique_names(check.name for check in policy.checks)
    return dict(zip(names, policy.checks, strict=True))


def settings_of(policy: Policy) -> dict[str, str]:
    """Every setting, defaults included. `apply_settings` takes these names and values."""
    settings = _policy_settings(policy)
    for name, check in checks_by_name(policy).items():
        settings |= {f"check.{name}.{key}": text for key, text in _check_settings(check).items()}
    return settings


def differences(old: Policy, new: Policy) -> tuple[Change, ...]:
    """A check that is added or removed shows as its strategy being set or unset."""
    changes = list(_compare("", _policy_settings(old), _policy_settings(new)))
    old_checks, new_checks = checks_by_name(old), checks_by_name(new)
    for name in old_checks | new_checks:
        prefix = f"check.{name}."
        was = _check_settings(old_checks.get(name) or Check(name=name, strategy=NO_STRATEGY))
        now = _check_settings(new_checks[name]) if name in new_checks else was | {"strategy": ""}
        changes += _compare(prefix, was, now)
    return tuple(changes)


def apply_settings(policy: Policy, changes: Mapping[str, str]) -> Policy:
    """Set values by name, and refuse with every fault at once.

    An empty value unsets. Setting `check.NAME.strategy` adds a check, and unsetting it removes one.
    """
    checks = checks_by_name(policy)
    by_check = _by_check(changes)
    of_policy = by_check.pop(None, {})
    problems = _unknown("", of_policy, settings_of(policy))
    for name, settings in by_check.items():
        assert name is not None
        if name not in checks and not settings.get("strategy"):
            problems.append(
                f'there is no check named "{name}", only {", ".join(checks)}. '
                f"To add one, set check.{name}.strategy too."
            )
        elif settings.get("strategy") == "":
            del checks[name]
        else:
            checks[name] = _changed_check(name, checks.get(name), settings, problems)
    if not checks:
        raise InputError(*problems, "a policy needs at least one check")
    changed = _changed(policy, "", of_policy, problems)
    if problems:
        raise InputError(*problems)
    return changed.replace(checks=tuple(checks.values()))


def _by_check(changes: Mapping[str, str]) -> dict[str | None, dict[str, str]]:
    grouped: dict[str | None, dict[str, str]] = {}
    for name, value in changes.items():
        check, _, setting = name.removeprefix("check.").rpartition(".")
        if not (name.startswith("check.") and check):
            grouped.setdefault(None, {})[name] = value
            continue
        if check.endswith(".schedule") and setting in ("start", "end", "duration"):
            check, setting = check.removesuffix(".schedule"), f"schedule.{setting}"
        grouped.setdefault(check, {})[setting] = value
    return grouped


def _changed_check(
    name: str, check: Check | None, changes: dict[str, str], problems: list[str]
) -> Check:
    prefix = f"check.{name}."
    check = check or Check(name=name, strategy=NO_STRATEGY)
    old = _strategy_settings(check.strategy)
    kind = changes.get("strategy", old["strategy"])
    known = setting_names(STRATEGIES[kind]) if kind in STRATEGIES else []
    allowed = [*_check_settings(check).keys() - old.keys(), "strategy", *known]
    # Unsetting what the old strategy had is harmless, and `differences` lists it so.
    named = {key: value for key, value in changes.items() if value or key not in old}
    problems += _unknown(prefix, named, [prefix + key for key in allowed])
    strategy = parse_strategy(kind, {key: (old | changes).get(key, "") for key in known})
    if isinstance(strategy, Unusable):
        problems += (f"{prefix}strategy: {message}" for _, message in strategy.faults)
    return _changed(check, prefix, changes, problems).replace(strategy=strategy)


def _changed(owner: Owner, prefix: str, changes: dict[str, str], problems: list[str]) -> Owner:
    """Set the fields of a policy or a check. They have the file's names, and `_s` if durations."""
    fields = type(owner).model_fields
    values: dict[str, object] = {}
    for name, text in changes.items():
        try:
            if name == "query_window":
                values["instant"] = text == INSTANT
                text = "" if text == INSTANT else text
            if f"{name}_s" in fields:
                values[f"{name}_s"] = parse_duration(text or "0") or fields[f"{name}_s"].default
            elif name in fields and name not in _NOT_PLAIN:
                values[name] = text if text or fields[name].is_required() else fields[name].default
        except InputError as error:
            problems.append(f"{prefix}{name}: {error}")
    try:
        if any(name.startswith("schedule.") for name in changes):
            values["schedule"] = _schedule(_schedule_settings(owner.schedule) | changes)
        return owner.replace(**values)
    except (InputError, ValidationError) as error:
        place = f"{prefix[:-1]}: " if prefix else ""
        problems += (f"{place}{problem.message}" for problem in problems_in(error))
        return owner


def _schedule(settings: dict[str, str]) -> Schedule | None:
    start, end, duration = (settings[f"schedule.{key}"] for key in ("start", "end", "duration"))
    if not (start or end or duration):
        return None
    duration_s = parse_duration(duration or "0") or None
    schedule = Schedule(start=start, end=end or None, duration_s=duration_s)
    if schedule.faults:
        raise InputError(*(message for _, message in schedule.faults))
    return schedule


def _unknown(prefix: str, changes: Iterable[str], known: Iterable[str]) -> list[str]:
    known = list(known)
    problems = []
    for name in (prefix + name for name in changes):
        if name not in known:
            of_a_check = next((one for one in known if one.endswith(f".{name}")), name)
            hint = nearest_hint(of_a_check, known)
            problems.append(f'there is no setting "{name}". {hint}')
    return problems


def _compare(prefix: str, old: dict[str, str], new: dict[str, str]) -> Iterable[Change]:
    for name in old | new:
        if old.get(name, "") != new.get(name, ""):
            yield Change(name=prefix + name, old=old.get(name, ""), new=new.get(name, ""))


def _policy_settings(policy: Policy) -> dict[str, str]:
    return {
        "enabled": str(policy.enabled).lower(),
        "min": str(policy.min),
        "max": str(policy.max),
        "cooldown": _duration(policy.cooldown_s),
        "cooldown_on_scale_up": _duration(policy.cooldown_on_scale_up_s),
        "evaluation_interval": _duration(policy.evaluation_interval_s),
        "on_check_error": policy.on_check_error,
        **_schedule_settings(policy.schedule),
    }


def _check_settings(check: Check) -> dict[str, str]:
    return {
        **_strategy_settings(check.strategy),
        "source": check.source,
        "query": check.query,
        "query_window": INSTANT if check.instant else _duration(check.query_window_s),
        "query_window_offset": _duration(check.query_window_offset_s),
        "group": check.group,
        "on_error": check.on_error,
        **_schedule_settings(check.schedule),
    }


def _strategy_settings(strategy: Strategy) -> dict[str, str]:
    if isinstance(strategy, Unusable):
        return {**dict(strategy.config), "strategy": strategy.name}
    values = strategy.model_dump(exclude={"kind"})
    numbers = {k: "" if v is None else repr(v + 0).removesuffix(".0") for k, v in values.items()}
    return {"strategy": strategy.kind, **numbers}


def _schedule_settings(schedule: Schedule | None) -> dict[str, str]:
    return {
        "schedule.start": schedule.start if schedule else "",
        "schedule.end": schedule.end or "" if schedule else "",
        "schedule.duration": _duration(schedule.duration_s) if schedule else "",
    }


def _duration(seconds: int | None) -> str:
    return format_duration(seconds) if seconds else ""
