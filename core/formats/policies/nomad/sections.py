"""Take settings and blocks out of a scaling block, and keep each fault with its line."""

from collections.abc import Callable, Collection
from difflib import get_close_matches
from fractions import Fraction
from typing import TypeVar

from core.base.durations import parse_duration
from core.base.wording import nearest_hint
from core.controllers.nomad.strategies import STRATEGIES, setting_names
from core.formats.policies.nomad.tree import ScalingBlock, Section
from core.formats.syntax.hcl.values import Value, as_text, is_name
from core.scaling.finding import Finding

T = TypeVar("T")
SCALING = ("enabled", "type", "min", "max")
POLICY = ("cooldown", "cooldown_on_scale_up", "evaluation_interval", "on_check_error")
CHECK = ("source", "query", "query_window", "query_window_offset", "group", "on_error")
SCHEDULE = ("start", "end", "duration")
_NEVER_NULL = ("source", "query", "query_window", "query_window_offset")

_HOMES = {
    "the scaling block": ("enabled", "min", "max"),
    "the policy block": (*POLICY, "check"),
    "a check": (*CHECK, "strategy"),
    "a schedule block": SCHEDULE,
    **{f"a {name} strategy": setting_names(model) for name, model in STRATEGIES.items()},
}


def as_seconds(value: Value) -> int:
    return parse_duration(as_text(value) or "0")


class SectionReader:
    def __init__(self, block: ScalingBlock) -> None:
        self.block = block
        self.in_job = block.form == "group"
        self.faults: list[Finding] = []
        self.remarks: list[Finding] = []
        self._check_name = ""

    def _config(self, section: Section) -> dict[str, str]:
        self._refuse_unknown(section, list(filter(is_name, section.settings)), ())
        return {name: self._get(section, name, as_text, "") for name in section.settings}

    def _seconds(self, section: Section, name: str) -> int:
        fix = 'Write it in quotes with a unit of s, m or h, such as "90s" or "24h"'
        fix += ', or as "instant".' if name == "query_window" else "."
        value = section.value(name)
        if self.in_job and (value == "" or isinstance(value, Fraction)):
            what = "empty" if value == "" else "a bare number"
            message = f"{name} is {what}, so the autoscaler rejects the policy"
            # Zero and nothing both stand for the default, so what was meant can be replayed.
            report = self.faults if value else self.remarks
            finding = self._finding("invalid-policy", section.settings[name].line, message, fix)
            report.append(finding.replace(setting=name))
            return 0
        return self._get(section, name, as_seconds, 0, "invalid-duration", fix)

    def _get(
        self,
        section: Section,
        name: str,
        convert: Callable[[Value], T],
        default: T,
        rule: str = "invalid-value",
        fix: str = "",
    ) -> T:
        setting = section.settings.get(name)
        if setting and setting.fault:
            message = f"{name}: {setting.fault}"
            self._fault(setting.line, message, f"Correct {name}.", "invalid-value")
        elif setting and setting.value is not None:
            try:
                return convert(setting.value)
            except ValueError as error:
                self._fault(setting.line, f"{name}: {error}", fix or f"Correct {name}.", rule)
        return default

    def _label(self, section: Section) -> str:
        if len(section.labels) != 1:
            fix = f'Write {section.type} "NAME" {{ … }}.'
            self._fault(section.line, f"{section.type} needs one name", fix)
        return "".join(section.labels[:1])

    def _only(self, parent: Section, section_type: str) -> Section | None:
        for extra in parent.all(section_type)[1:]:
            message = f"{parent.type} can have only one {section_type} block"
            self._fault(extra.line, message, "Remove one of them.")
        return parent.first(section_type)

    def _refuse_unknown(
        self, section: Section, settings: Collection[str], blocks: Collection[str]
    ) -> None:
        """In a job's policy, check and schedule nothing checks names: a wrong one is ignored."""
        strays = [("setting", n, s.line) for n, s in section.settings.items() if n not in settings]
        strays += [("block", s.type, s.line) for s in section.sections if s.type not in blocks]
        for what, name, line in strays:
            known = settings if what == "setting" else blocks
            if what == "setting" and name in blocks and (fault := section.settings[name].fault):
                self._fault(line, f"{name}: {fault}", f"Write each {name} as a block.")
            elif self.in_job and section.type in ("policy", "check", "schedule"):
                message = f'{section.type} has no {what} "{name}", so the autoscaler ignores it'
                self._remark_on_stray(name, line, section, known, message)
            else:
                message = f'{section.type} has no {what} "{name}"'
                self._fault(line, message, nearest_hint(name, known), "unknown-setting")

    def _remark_on_stray(
        self, name: str, line: int | None, section: Section, known: Collection[str], message: str
    ) -> None:
        """A name that the autoscaler ignores is an error if it is misspelt or misplaced."""
        unset = [one for one in known if one not in section.settings]
        if homes := [home for home, names in _HOMES.items() if name in names]:
            severity, fix = "error", f"It belongs in {' or '.join(homes)}: move it, or remove it."
        elif meant := get_close_matches(name.lower(), unset, n=1, cutoff=0.65):
            severity, fix = "error", f'Did you mean "{meant[0]}"?'
        else:
            severity, fix = "warning", "It does no harm, and can be removed."
        self._remark("unknown-setting", line, message, fix, severity=severity)

    def _remark_on_shape(self, section: Section, check: str = "") -> None:
        """Nomad hands a job's policy on as it is, and the autoscaler needs one exact shape."""
        for hidden in section.shadowed:
            message = (
                f'A later {hidden.type} is named "{hidden.labels[0]}" too. '
                "The last one silently wins, so this one never runs"
            )
            fix = "Rename or remove one of them."
            self._remark(
                "duplicate-name", hidden.line, message, fix, check=check, severity="warning"
            )
        for name in _NEVER_NULL if section.type == "check" else ():
            if (null := section.settings.get(name)) and not section.sets(name):
                message = f"{name} is null. Nomad keeps that, and the autoscaler rejects the policy"
                fix = f"Give {name} a value, or remove it."
                self._remark("invalid-policy", null.line, message, fix, check=check, setting=name)
        for inner in section.sections:
            within = "".join(inner.labels[:1]) if inner.type == "check" else check
            if inner.in_lists:
                self._remark_on_shape(inner, within)
                continue
            message = (
                f"This {inner.type} is an object where the autoscaler needs a list, so it "
                f"rejects the policy or loads no {inner.type}"
            )
            body = f'{{"{inner.labels[0]}": [{{…}}]}}' if inner.labels else "{…}"
            fix = f'Write "{inner.type}": [{body}], and every block inside it in the same way.'
            self._remark("invalid-policy", inner.line, message, fix, check=within)

    def _remark(self, rule: str, line: int | None, message: str, fix: str, **more: str) -> None:
        self.remarks.append(self._finding(rule, line, message, fix).replace(**more))

    def _fault(
        self, line: int | None, message: str, fix: str, rule: str = "invalid-policy"
    ) -> None:
        self.faults.append(self._finding(rule, line, message, fix))

    def _finding(self, rule: str, line: int | None, message: str, fix: str) -> Finding:
        return Finding(
            rule=rule,
            severity="error",
            message=message.rstrip(".") + ".",
            fix=fix,
            line=line,
            policy=self.block.name,
            check=self._check_name,
        )
