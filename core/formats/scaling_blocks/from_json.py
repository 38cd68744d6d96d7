"""Find the scaling blocks in a JSON job, a reply of Nomad's scaling API or a JSON policy file."""

import json
from collections.abc import Iterator
from dataclasses import replace

from core.errors import InputError
from core.formats.hcl.embedded import Embedded
from core.formats.hcl.syntax import Text, literal_pieces
from core.formats.json_spans import Span, documents, string_pieces
from core.formats.scaling_blocks.from_hcl import blocks_in_template
from core.formats.scaling_blocks.tree import ScalingBlock, Section, Setting, group_target

_LABELLED = ("check", "strategy", "target", "dynamic")
_UNLABELLED = ("policy", "schedule")


def blocks_in_json(text: Text) -> list[ScalingBlock]:
    found: list[ScalingBlock] = []
    for document in (one for span in documents(text) for one in span.objects()):
        job = next(iter(document.objects("Job")), document)
        if job.get("TaskGroups"):
            found += _in_job(text, job)
        elif document.get("Target") and document.get("Max"):
            found.append(_from_api(text, document))
        elif document.get("Target"):
            message = (
                "this is Nomad's list of scaling policies, which leaves out their settings. "
                "Save one policy, from /v1/scaling/policy/ID, or use `setpoint fetch`."
            )
            raise InputError(text.problem(document.start, message))
        else:
            found += (
                ScalingBlock(body.labels[0], "standalone", _unescaped(body))
                for body in _labelled(text, document, "scaling")
            )
    return found


def _in_job(text: Text, job: Span) -> Iterator[ScalingBlock]:
    for group in job.objects("TaskGroups"):
        name = group.text("Name")
        around = Section("group", (name,), _named(text, group, "count"), origin=group)
        target = group_target(job.text("Namespace"), job.text("ID") or job.text("Name"), name)
        for scaling in group.objects("Scaling"):
            yield ScalingBlock(name, "group", _scaling(text, scaling), around, target)
        for task in group.objects("Tasks"):
            for scaling in task.objects("ScalingPolicies"):
                path = (
                    f"{name}/{task.text('Name')}/{scaling.text('Type').removeprefix('vertical_')}"
                )
                yield ScalingBlock(path, "task", _scaling(text, scaling))
            for template in task.objects("Templates"):
                if template.text("EmbeddedTmpl") and (data := template.get("EmbeddedTmpl")):
                    yield from blocks_in_template(
                        Embedded(text, string_pieces(text, data), _escape)
                    )


def _from_api(text: Text, policy: Span) -> ScalingBlock:
    where = next(iter(policy.objects("Target")), policy)
    namespace, job, group, task = map(where.text, ("Namespace", "Job", "Group", "Task"))
    if task:
        path = f"{group}/{task}/{policy.text('Type').removeprefix('vertical_')}"
        return ScalingBlock(path, "task", _scaling(text, policy))
    return ScalingBlock(
        group, "group", _scaling(text, policy), target=group_target(namespace, job, group)
    )


def _scaling(text: Text, scaling: Span) -> Section:
    return Section(
        "scaling",
        settings=_named(text, scaling, "enabled", "type", "min", "max"),
        sections=[_section(text, "policy", (), body) for body in scaling.objects("Policy")],
        line=text.line_at(scaling.key_start),
        origin=scaling,
    )


def _named(text: Text, parent: Span, *names: str) -> dict[str, Setting]:
    return {name: _setting(text, span) for name in names if (span := parent.get(name))}


def _section(text: Text, section_type: str, labels: tuple[str, ...], body: Span) -> Section:
    section = Section(section_type, labels, line=text.line_at(body.key_start), origin=body)
    for member in body.children:
        is_legacy = member.key == "strategy" and any(one.text("name") for one in member.objects())
        if member.key in _LABELLED and member.objects() and not is_legacy:
            section.sections.extend(_labelled(text, body, member.key))
        elif member.key in _UNLABELLED and member.objects():
            section.sections.extend(_section(text, member.key, (), s) for s in member.objects())
        elif member.value != []:
            section.settings[member.key] = _setting(text, member)
    return section


def _labelled(text: Text, parent: Span, section_type: str) -> Iterator[Section]:
    for wrapper in parent.objects(section_type):
        for label in wrapper.children:
            for body in label.objects():
                section = _section(text, section_type, (label.key,), body)
                yield replace(section, line=text.line_at(label.key_start))


def _setting(text: Text, span: Span) -> Setting:
    return Setting(span.value, text.line_at(span.key_start), origin=span)


def _unescaped(section: Section) -> Section:
    """The strings of a JSON policy file are HCL templates."""
    settings = {
        name: replace(s, value="".join(meant for _, meant in literal_pieces(s.value, quoted=False)))
        if isinstance(s.value, str)
        else s
        for name, s in section.settings.items()
    }
    return replace(section, settings=settings, sections=list(map(_unescaped, section.sections)))


def _escape(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)[1:-1]
