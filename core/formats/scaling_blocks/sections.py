"""Take settings and blocks out of a scaling block, and keep each fault with its line."""

from collections.abc import Callable, Collection
from typing import TypeVar

from core.durations import parse_duration
from core.formats.hcl.values import Value, as_text
from core.formats.hcl.write import is_name
from core.formats.scaling_blocks.tree import ScalingBlock, Section
from core.scaling.finding import Finding
from core.wording import nearest_hint

T = TypeVar("T")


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
        self._refuse_unknown(section, list(filter(is_name, section.settings)), (), strict=True)
        return {name: self._get(section, name, as_text, "") for name in section.settings}

    def _seconds(self, section: Section, name: str) -> int:
        fix = 'Write it in quotes with a unit of s, m or h, such as "90s" or "24h"'
        fix += ', or as "instant".' if name == "query_window" else "."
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
            self._fault(
                setting.line, f"{name}: {setting.fault}", f"Correct {name}.", "invalid-value"
            )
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
        self,
        section: Section,
        settings: Collection[str],
        blocks: Collection[str],
        *,
        strict: bool = False,
    ) -> None:
        """Inside a job's policy block nothing checks names: a wrong one is simply ignored."""
        strays = [("setting", n, s.line) for n, s in section.settings.items() if n not in settings]
        strays += [("block", s.type, s.line) for s in section.sections if s.type not in blocks]
        is_ignored = self.in_job and not strict
        for what, name, line in strays:
            outcome = ", so the autoscaler ignores it" if is_ignored else ""
            message = f'{section.type} has no {what} "{name}"{outcome}'
            fix = nearest_hint(name, settings if what == "setting" else blocks)
            finding = self._finding("unknown-setting", line, message, fix)
            (self.remarks if is_ignored else self.faults).append(finding)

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
