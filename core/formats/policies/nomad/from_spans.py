"""Blocks that are spelled as lists and objects: in JSON, or as a value in a job's HCL."""

from collections.abc import Iterator
from dataclasses import replace

from core.formats.policies.nomad.tree import LABELLED, UNLABELLED, Section, Setting
from core.formats.syntax.hcl.syntax import Text
from core.formats.syntax.json_spans import Span


def section_from(text: Text, section_type: str, labels: tuple[str, ...], body: Span) -> Section:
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
