"""Find the scaling blocks in a JSON job, a reply of Nomad's scaling API or a JSON policy file."""

import json
from collections.abc import Iterator

from core.errors import InputError
from core.formats.policies.nomad.templates import blocks_in_template
from core.formats.policies.nomad.tree import (
    ScalingBlock,
    Section,
    Setting,
    group_target,
    section_from,
    sections_from,
    setting_from,
)
from core.formats.syntax.hcl.syntax import unescaped
from core.formats.syntax.json_spans import Span, documents, string_pieces
from core.formats.syntax.positions import Embedded, Text


def blocks_in_json(text: Text) -> list[ScalingBlock] | None:
    """None if it is neither a job nor a policy."""
    found: list[ScalingBlock] = []
    has_job = False
    for document in (one for span in documents(text) for one in span.objects()):
        job = next(iter(document.objects("Job")), document)
        if job.get("TaskGroups"):
            has_job = True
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
            found += _standalone(text, document)
    return found if found or has_job else None


def _standalone(text: Text, document: Span) -> Iterator[ScalingBlock]:
    """The strings of a JSON policy file are HCL templates."""
    member = document.get("scaling")
    for section in sections_from(text, member) if member else ():
        yield ScalingBlock(section.labels[0], "standalone", section.with_texts(unescaped))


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
        sections=[section_from(text, "policy", (), body) for body in scaling.objects("Policy")],
        line=text.line_at(scaling.key_start),
        origin=scaling,
    ).without_shadowed()


def _named(text: Text, parent: Span, *names: str) -> dict[str, Setting]:
    return {name: setting_from(text, span) for name in names if (span := parent.get(name))}


def _escape(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)[1:-1]
