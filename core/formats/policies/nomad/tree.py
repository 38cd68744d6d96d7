"""A scaling block as it is written, with its expressions worked out but no meaning given."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field, replace
from typing import Literal

from core.controllers.nomad.policy import NOMAD_TARGET, Target
from core.errors import Problem
from core.formats.syntax.hcl.syntax import Attribute, Block
from core.formats.syntax.hcl.values import Value
from core.formats.syntax.hcl.variables import Variables
from core.formats.syntax.json_spans import Span
from core.formats.syntax.positions import Embedded, Text
from core.scaling.policy import unique_names

LABELLED = ("check", "strategy", "target", "dynamic")
UNLABELLED = ("policy", "schedule")


@dataclass(frozen=True)
class Setting:
    value: Value
    line: int | None = None
    fault: str = ""
    """Why it has no value."""
    origin: Attribute | Span | None = None
    is_unknown: bool = False
    """The fault is only that Setpoint cannot tell the value."""
    written: str = ""
    """Its expression, where it has no value."""


@dataclass(frozen=True)
class Section:
    type: str
    labels: tuple[str, ...] = ()
    settings: dict[str, Setting] = field(default_factory=dict)
    sections: list["Section"] = field(default_factory=list)
    line: int | None = None
    origin: Block | Span | None = None
    in_lists: bool = True
    """False if it is a bare object where Nomad would have made a list of one."""
    values: dict[str, Span] = field(default_factory=dict)
    """For each type of block that HCL spells as a value here, an object with that one member."""
    shadowed: list["Section"] = field(default_factory=list)
    """In a job, blocks that a later one of the same name replaces."""

    def all(self, section_type: str) -> list["Section"]:
        return [section for section in self.sections if section.type == section_type]

    def first(self, section_type: str) -> "Section | None":
        return next(iter(self.all(section_type)), None)

    def named(self, section_type: str) -> dict[str, "Section"]:
        sections = self.all(section_type)
        names = unique_names("".join(section.labels[:1]) for section in sections)
        return dict(zip(names, sections, strict=True))

    def without_shadowed(self) -> "Section":
        """The autoscaler puts a job's blocks in maps by name, so the last of each name wins."""
        last = {(inner.type, inner.labels): inner for inner in self.sections}
        kept, shadowed = [], []
        for inner in self.sections:
            if inner.labels and last[inner.type, inner.labels] is not inner:
                shadowed.append(inner)
            else:
                kept.append(inner.without_shadowed())
        return replace(self, sections=kept, shadowed=shadowed)

    def with_texts(self, change: Callable[[str], str]) -> "Section":
        """With a change to each text, at any depth."""
        settings = {
            name: replace(one, value=change(one.value)) if isinstance(one.value, str) else one
            for name, one in self.settings.items()
        }
        sections = [inner.with_texts(change) for inner in self.sections]
        return replace(self, settings=settings, sections=sections)

    def sets(self, name: str) -> bool:
        """A null sets nothing, but an expression that cannot be worked out does."""
        setting = self.settings.get(name, Setting(None))
        return setting.value is not None or bool(setting.fault)

    def value(self, name: str) -> Value:
        return self.settings[name].value if name in self.settings else None


@dataclass(frozen=True)
class ScalingBlock:
    name: str
    form: Literal["standalone", "group", "task"]
    """Where it stands, which decides its defaults. A template holds standalone policies."""
    section: Section
    group: Section | None = None
    """The group around it, with its `count` and none of its other content."""
    target: Target | None = None
    """The group, as a standalone policy would name it."""
    template: Embedded | None = None
    variables: Variables | None = None
    references: Collection[str] = ()
    """The variables and locals that it uses, such as `var.ceiling`."""
    obstacles: tuple[Problem, ...] = ()
    """What keeps it from being read at all, such as a variable with no value."""


def group_target(namespace: str, job: str, group: str) -> Target:
    config = (("Namespace", namespace or "default"), ("Job", job), ("Group", group))
    return Target(name=NOMAD_TARGET, config=config)


def section_from(text: Text, section_type: str, labels: tuple[str, ...], body: Span) -> Section:
    """A block that is spelled as lists and objects: in JSON, or as a value in a job's HCL."""
    section = Section(section_type, labels, line=text.line_at(body.key_start), origin=body)
    for member in body.children:
        if holds_blocks(member):
            section.sections.extend(sections_from(text, member))
        elif member.value != []:
            section.settings[member.key] = setting_from(text, member)
    return section


def holds_blocks(member: Span) -> bool:
    is_legacy = member.key == "strategy" and any(one.text("name") for one in member.objects())
    return member.key in (*LABELLED, *UNLABELLED) and bool(member.objects()) and not is_legacy


def sections_from(text: Text, member: Span, *, in_list: bool = False) -> Iterator[Section]:
    in_list = in_list or isinstance(member.value, list)
    for wrapper in member.objects():
        if member.key in UNLABELLED:
            yield replace(section_from(text, member.key, (), wrapper), in_lists=in_list)
            continue
        for label in wrapper.children:
            for body in label.objects():
                yield replace(
                    section_from(text, member.key.lower(), (label.key,), body),
                    line=text.line_at(label.key_start),
                    in_lists=in_list and label.value == [body.value],
                )


def setting_from(text: Text, span: Span) -> Setting:
    return Setting(span.value, text.line_at(span.key_start), origin=span)
