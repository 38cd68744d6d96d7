"""What a scaling block means to the autoscaler, with every fault and its line."""

from collections.abc import Iterable
from dataclasses import replace
from typing import get_args

from pydantic import ValidationError

from core.base.durations import parse_duration
from core.controllers.nomad.lint import strategy_faults
from core.controllers.nomad.policy import NO_STRATEGY, NomadCheck, NomadPolicy, OnError, Target
from core.controllers.nomad.schedule import Schedule
from core.controllers.nomad.settings import DEFAULT_QUERY_WINDOW_S, INSTANT, NOMAD_APM, OF_AGENT
from core.controllers.nomad.strategies import (
    STRATEGIES,
    Strategy,
    Threshold,
    Unusable,
    parse_strategy,
    setting_names,
)
from core.errors import problems_in
from core.formats.policies.nomad.sections import CHECK, POLICY, SCALING, SCHEDULE, SectionReader
from core.formats.policies.nomad.tree import ScalingBlock, Section, Setting
from core.formats.syntax.hcl.values import Value, as_bool, as_text, as_whole
from core.scaling.policy import MOST_INSTANCES, PolicyOptions

_MOST_CHECKS = 200


def as_on_error(value: Value) -> OnError:
    allowed: tuple[OnError, ...] = get_args(OnError)
    if value not in allowed:
        raise ValueError(f'"{as_text(value)}" is neither "fail" nor "ignore"')
    return allowed[allowed.index(value)]


def as_instances(value: Value) -> int:
    if (count := as_whole(value)) < 0:
        raise ValueError(f"{count} is negative")
    if count > MOST_INSTANCES:
        raise ValueError(f"{count:,} is above the limit of {MOST_INSTANCES:,}")
    return count


def _unfilled(setting: Setting) -> str:
    written = setting.written
    if written.startswith('"'):
        return written[1:-1]
    return written if written.startswith("{{") else f"${{{written}}}"


class BlockReader(SectionReader):
    def __init__(self, block: ScalingBlock, options: PolicyOptions) -> None:
        super().__init__(block)
        self.options = options
        config = {setting.key: setting.default for setting in OF_AGENT} | dict(options.config)
        self._agent_s = {key: parse_duration(text) for key, text in config.items()}

    def policy(self) -> NomadPolicy | None:
        scaling = self.block.section
        if self.block.form == "task":
            self._unreplayable(
                "This block scales a task's CPU or memory (vertical scaling), not a count",
                "Setpoint replays the scaling block of a group: add one there.",
            )
            return None
        if not self.in_job:
            self._label(scaling)
        self._refuse_unknown(scaling, SCALING, ("policy",))
        low, high = self._bounds()
        enabled = self._get(scaling, "enabled", as_bool, self.in_job)
        kind = self._get(scaling, "type", as_text, "") or (
            "horizontal" if self.in_job else "cluster"
        )
        if self.in_job and kind != "horizontal":
            message = f'A group cannot have a scaling type of "{kind}"'
            self._fault(scaling.settings["type"].line, message, "Remove type.")
        body = self._only(scaling, "policy") or Section("policy", line=scaling.line)
        if not self._has_checks(body):
            return None
        self._refuse_unknown(body, POLICY, ("check", "target", "schedule", "dynamic"))
        target = self._target(body)
        if self.in_job:
            self._remark_on_shape(body)
        elif not target:
            message = "The policy has no target, so the autoscaler has nothing to scale, and fails"
            fix = 'Add one to policy, such as target "nomad-target" with the Job and Group.'
            self._remark("invalid-policy", body.line, message, fix)
        fields = {
            "cooldown_s": self._seconds(body, "cooldown") or self._agent_s["default_cooldown"],
            "cooldown_on_scale_up_s": self._seconds(body, "cooldown_on_scale_up") or None,
            "evaluation_interval_s": self._seconds(body, "evaluation_interval")
            or self._agent_s["default_evaluation_interval"],
            "on_check_error": self._get(body, "on_check_error", as_on_error, ""),
            "schedule": self._schedule(body),
            "checks": tuple(self._check(section, target) for section in body.all("check")),
        }
        about = {"name": self.block.name, "enabled": enabled, "type": kind, "target": target}
        policy = NomadPolicy.model_validate({**about, "min": low, "max": high, **fields})
        self._remark_on_shadowed(body, policy)
        return policy

    def _remark_on_shadowed(self, body: Section, policy: NomadPolicy) -> None:
        """Its strategy's faults stop no replay, but would as soon as the check is renamed."""
        for section in (hidden for hidden in body.shadowed if hidden.type == "check"):
            check = BlockReader(self.block, self.options)._check(section, policy.target)
            line = (section.first("strategy") or section).line
            for fault in strategy_faults(policy.replace(checks=(check,))):
                self._remark(fault.rule, line, fault.message, fault.fix, check="")

    def _bounds(self) -> tuple[int, int]:
        scaling, group = self.block.section, self.block.group
        if not scaling.sets("max"):
            self._fault(scaling.line, "max is missing", "Set max to the most instances allowed.")
        high = self._get(scaling, "max", as_instances, MOST_INSTANCES)
        has_min = scaling.sets("min")
        count = None
        if group and (not has_min or group.value("count") is not None):
            count = self._get(group, "count", as_instances, None)
        fallback = (1 if count is None else count) if self.in_job else 0
        low = self._get(scaling, "min", as_instances, 0) if has_min else fallback
        if low > high:
            name = "min" if has_min else "min, which is the group's count,"
            line = scaling.settings["min" if has_min else "max"].line
            message = f"{name} ({low}) is above max ({high})"
            self._fault(line, message, "Lower min or raise max.", "invalid-bounds")
        elif group and count is not None and not low <= count <= high:
            message = f"count ({count}) is outside min ({low}) and max ({high}), so Nomad rejects "
            fix = "Move count within the bounds, or remove it."
            self._remark("invalid-bounds", group.settings["count"].line, message + "the job", fix)
        return low, max(low, high)

    def _has_checks(self, body: Section) -> bool:
        for dynamic in body.all("dynamic"):
            message = (
                "dynamic is not expanded inside policy, so the autoscaler never sees its blocks"
            )
            self._fault(dynamic.line, message, "Write each check out.", "dynamic-not-expanded")
        if (checks := len(body.all("check"))) > _MOST_CHECKS:
            message = f"The policy has {checks:,} checks, and Setpoint reads {_MOST_CHECKS} at most"
            self._fault(body.line, message, "Remove some.")
            return False
        if checks:
            return True
        if {"strategy", "query"} & {*body.settings, *(inner.type for inner in body.sections)}:
            self._legacy(body.line)
        elif self.in_job and not (body.settings or body.sections):
            self._unreplayable(
                f'The group "{self.block.name}" has bounds but no checks, so nothing scales it',
                "To autoscale it, add a policy block with a check.",
            )
        elif not body.all("dynamic"):
            self._refuse_unknown(body, POLICY, ("check", "target", "schedule"))
            message = "The policy has no check" if body.origin else "The policy block is missing"
            self._fault(body.line, message, 'Add policy { check "NAME" { … } }.')
        return False

    def _check(self, section: Section, target: Target | None) -> NomadCheck:
        self._check_name = name = self._label(section)
        if "strategy" in section.settings:
            self._legacy(section.settings["strategy"].line)
            return NomadCheck(name=name, strategy=NO_STRATEGY)
        self._refuse_unknown(section, CHECK, ("strategy", "schedule"))
        instant = section.value("query_window") == INSTANT
        window_s = 0 if instant else self._seconds(section, "query_window")
        fields = {
            "name": name,
            "source": self._get(section, "source", as_text, "") or NOMAD_APM,
            "query": self._get(section, "query", as_text, ""),
            "query_window_s": window_s or DEFAULT_QUERY_WINDOW_S,
            "instant": instant,
            "query_window_offset_s": self._seconds(section, "query_window_offset"),
            "group": self._group(section),
            "on_error": self._get(section, "on_error", as_on_error, ""),
            "schedule": self._schedule(section),
        }
        if not (block := self._only(section, "strategy")):
            fix = 'Add one, such as strategy "target-value" { target = 70 }.'
            self._fault(section.line, f'The check "{name}" has no strategy', fix)
            return NomadCheck(name=name, strategy=NO_STRATEGY)
        fault_count = len(self.faults)
        config = self._config(block)
        if self.in_job:
            # Nomad keeps a null, and the plugin is handed it as text.
            config |= {
                key: "null" for key, setting in block.settings.items() if setting.value is None
            }
        strategy = parse_strategy(kind := self._label(block), config)
        if len(self.faults) > fault_count:
            return NomadCheck(name=name, strategy=NO_STRATEGY)
        if kind in STRATEGIES:
            self._remark_on_ignored(block, config, strategy)
        check = NomadCheck.model_validate({**fields, "strategy": strategy})
        self._refuse_impossible_query(check, section, target)
        return check

    def _group(self, check: Section) -> str:
        group = self._get(check, "group", as_text, "")
        if self.in_job and group and not isinstance(check.value("group"), str):
            message = "group is not in quotes, so the autoscaler ignores it"
            line, fix = check.settings["group"].line, f'Write group = "{group}".'
            self._remark("invalid-value", line, message, fix, setting="group")
            return ""
        return group

    def _refuse_impossible_query(
        self, check: NomadCheck, at: Section, target: Target | None
    ) -> None:
        strategy = check.strategy
        if (
            check.instant
            and isinstance(strategy, Threshold)
            and strategy.within_bounds_trigger != 1
        ):
            self._fault(
                at.settings["query_window"].line,
                "An instant query gives one point, so the autoscaler rejects a threshold on it "
                "unless within_bounds_trigger is 1",
                "Set within_bounds_trigger = 1.",
                "threshold-never-fires",
            )
        is_pool = target and not self.in_job and target.is_node_pool
        if is_pool and check.source == NOMAD_APM and "/" in check.query:
            self._fault(
                at.settings["query"].line,
                "A node pool's Nomad APM query must be in short form",
                "Write it like percentage-allocated_cpu; the target block names the pool.",
            )

    def _remark_on_ignored(self, block: Section, config: Iterable[str], strategy: Strategy) -> None:
        known = setting_names(STRATEGIES[block.labels[0]])
        faults = strategy.faults if isinstance(strategy, Unusable) else ()
        explained = " ".join(message for _, message in faults)
        for name in config:
            if name not in known and f'"{name}"' not in explained:
                message = f'{block.labels[0]} has no setting "{name}", and ignores it'
                self._remark_on_stray(name, block.settings[name].line, block, known, message)

    def _target(self, body: Section) -> Target | None:
        if not (block := self._only(body, "target")):
            return self.block.target
        unfilled = {name: s for name, s in block.settings.items() if s.fault}
        for name, setting in unfilled.items():
            if setting.is_unknown:
                continue
            if self.block.template:
                message = f"Nothing in this job fills in {name}: {setting.written}"
                fix = "See that it is rendered before the autoscaler reads it."
                self._remark("invalid-value", setting.line, message, fix, severity="warning")
            else:
                message = f"{name}: {setting.fault}"
                self._remark("invalid-value", setting.line, message, f"Correct {name}.")
        as_written = {name: Setting(_unfilled(setting)) for name, setting in unfilled.items()}
        config = self._config(replace(block, settings=block.settings | as_written))
        inherited = dict(self.block.target.config) if self.block.target else {}
        return Target(name=self._label(block), config=tuple((inherited | config).items()))

    def _schedule(self, parent: Section) -> Schedule | None:
        if not (section := self._only(parent, "schedule")):
            return None
        self._refuse_unknown(section, SCHEDULE, ())
        fault_count = len(self.faults)
        start, end = (self._get(section, name, as_text, "") for name in ("start", "end"))
        duration_s = self._seconds(section, "duration")
        fix = 'Write start = "0 8 * * MON-FRI", and either end or duration = "10h".'
        try:
            schedule = Schedule(start=start, end=end or None, duration_s=duration_s or None)
        except ValidationError as error:
            was_explained = len(self.faults) > fault_count
            for detail, problem in zip(error.errors(), problems_in(error), strict=True):
                setting = section.settings.get(str(detail["loc"][0])) if detail["loc"] else None
                message = problem.message if setting or not detail["loc"] else "start is missing"
                if setting or not was_explained:
                    self._fault((setting or section).line, message, fix, "invalid-schedule")
            return None
        for name, message in schedule.faults:
            line = section.settings[name].line
            self._fault(line, message, f"Correct {name}.", "invalid-schedule")
        return None if schedule.faults else schedule

    def _legacy(self, line: int | None) -> None:
        self._fault(
            line,
            "This is the legacy form of a policy, which today's autoscaler does not run",
            'Put source and query in check "NAME" { … }, with a block such as '
            'strategy "target-value" { target = 70 } in place of strategy = { … }.',
            "legacy-policy",
        )

    def _unreplayable(self, message: str, fix: str) -> None:
        finding = self._finding("not-replayable", self.block.section.line, message, fix)
        self.faults.append(finding.replace(severity="info"))
