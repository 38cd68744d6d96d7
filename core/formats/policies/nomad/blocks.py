"""Find the scaling blocks in a policy file, a job file or a reply of Nomad's scaling API."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import replace

from core.errors import InputError
from core.formats.policies.nomad.hcl_sections import (
    as_nomad_reads,
    line_of,
    section_in,
    setting_in,
    standalone_blocks,
    variable_questions,
    waiting_settings,
)
from core.formats.policies.nomad.templates import blocks_in_data, blocks_in_template, parse_rendered
from core.formats.policies.nomad.tree import (
    ScalingBlock,
    Section,
    Setting,
    group_target,
    section_from,
    sections_from,
    setting_from,
)
from core.formats.syntax.hcl.evaluate import Scope
from core.formats.syntax.hcl.syntax import Block, unescaped
from core.formats.syntax.hcl.values import UnknownValueError, Value, as_list, as_text, entries
from core.formats.syntax.hcl.variables import UnsetVariableError, Variables
from core.formats.syntax.json_spans import Span, documents, string_pieces
from core.formats.syntax.positions import Embedded, Text
from core.scaling.policy import PolicyOptions

_MOST_EXPANSIONS = 1000


def blocks_in_hcl(
    text: Text, stated: Mapping[str, Value], options: PolicyOptions
) -> list[ScalingBlock] | None:
    """None if it has content, but is neither a job nor a policy."""
    if b"\r" in text.content and b"\n" not in text.content:
        message = "its lines end in a lone CR, which HCL does not take. Save it with LF or CRLF."
        raise InputError(message, source=text.file_name)
    root = parse_rendered(text)
    if (root.blocks or root.attributes) and not (root.all("job") or root.all("scaling")):
        return None
    variables = Variables(text, root, {**dict(options.environment), **stated})
    # Nomad passes over the environment's variables, if the job does not declare them.
    strays = [name for name in stated if f"var.{name}" not in variables.definitions]
    if strays and not options.skips_undeclared:
        message = f"this file declares no variable named {' or '.join(strays)}"
        raise InputError(message, source=text.file_name)
    found = list(standalone_blocks(root, Scope(text)))
    for job in root.all("job"):
        for group, scope in _expanded(job, "group", variables.scope):
            found += _in_hcl_group(job, group, scope, variables)
    return found


def _in_hcl_group(
    job: Block, group: Block, scope: Scope, variables: Variables
) -> Iterator[ScalingBlock]:
    name = "".join(group.labels[:1])
    for scaling, inner in _expanded(group, "scaling", scope):
        job_id, namespace = (_text_or_reference(job, key, scope) for key in ("id", "namespace"))
        count = group.attributes.get("count")
        settings = {"count": setting_in(count, scope)} if count else {}
        around = Section("group", (name,), settings, [], line_of(group.node, scope), group)
        section = as_nomad_reads(section_in(scaling, inner), inner).without_shadowed()
        waiting = list(waiting_settings(section))
        if "min" not in section.settings:
            waiting += waiting_settings(around)
        references = variables.needed_by(scaling.node, *([count.node] if count else []))
        yield ScalingBlock(
            name,
            "group",
            section,
            group=around,
            target=group_target(namespace, job_id or "".join(job.labels[:1]), name),
            variables=variables,
            references=references,
            obstacles=variable_questions(waiting, variables),
        )
    for task, inner in _expanded(group, "task", scope):
        for scaling in task.all("scaling"):
            path = "/".join((name, *task.labels, *scaling.labels))
            yield ScalingBlock(path, "task", section_in(scaling, inner))
        for template in task.all("template"):
            if data := template.attributes.get("data"):
                for block in blocks_in_data(data, inner, variables):
                    references = variables.needed_by(data.node)
                    yield replace(block, variables=variables, references=references)


def _expanded(parent: Block, block_type: str, scope: Scope) -> Iterator[tuple[Block, Scope]]:
    """The blocks of one type, with those that `dynamic` makes, if they bear on scaling."""
    for block in parent.blocks:
        if block.type == block_type:
            yield block, scope
        elif (block.type, block.labels) == ("dynamic", (block_type,)) and (
            "scaling" in scope.text.of(block.node)
        ):
            try:
                yield from list(_generated(block, scope))
            except UnsetVariableError as error:
                assert isinstance(scope.names, Variables)
                raise InputError(*variable_questions([block.node], scope.names)) from error
            except (ValueError, KeyError, UnknownValueError) as error:
                message = f"this dynamic block cannot be expanded: {error}"
                raise InputError(scope.text.problem(block.node.start_byte, message)) from error


def _generated(dynamic: Block, scope: Scope) -> Iterator[tuple[Block, Scope]]:
    iterator, labels = (dynamic.attributes.get(name) for name in ("iterator", "labels"))
    name = scope.text.of(iterator.expression) if iterator else dynamic.labels[0]
    each = entries(scope.evaluate(dynamic.attributes["for_each"].expression))
    if len(each) > _MOST_EXPANSIONS:
        raise ValueError(f"it makes more than {_MOST_EXPANSIONS:,} blocks")
    for key, value in each:
        inner = scope.binding({name: {"key": key, "value": value}})
        names = map(as_text, as_list(inner.evaluate(labels.expression) if labels else []))
        for content in dynamic.all("content")[:1]:
            yield replace(content, type=dynamic.labels[0], labels=tuple(names)), inner


def _text_or_reference(job: Block, name: str, scope: Scope) -> str:
    """A replay does not need the job's name, so that is no reason to ask for a variable."""
    if not (attribute := job.attributes.get(name)):
        return ""
    value = setting_in(attribute, scope).value
    return value if isinstance(value, str) else f"${{{scope.text.of(attribute.expression)}}}"


def blocks_in_json(text: Text) -> list[ScalingBlock] | None:
    """None if it is neither a job nor a policy."""
    found: list[ScalingBlock] = []
    has_job = False
    for document in (one for span in documents(text) for one in span.objects()):
        job = next(iter(document.objects("Job")), document)
        if job.get("TaskGroups"):
            has_job = True
            found += _in_json_job(text, job)
        elif document.get("Target") and document.get("Max"):
            found.append(_from_api(text, document))
        elif document.get("Target"):
            message = (
                "this is Nomad's list of scaling policies, which leaves out their settings. "
                "Save one policy, from /v1/scaling/policy/ID, or use `setpoint fetch`."
            )
            raise InputError(text.problem(document.start, message))
        else:
            found += _in_json_policy_file(text, document)
    return found if found or has_job else None


def _in_json_policy_file(text: Text, document: Span) -> Iterator[ScalingBlock]:
    """The strings of a JSON policy file are HCL templates."""
    member = document.get("scaling")
    for section in sections_from(text, member) if member else ():
        yield ScalingBlock(section.labels[0], "standalone", section.with_texts(unescaped))


def _in_json_job(text: Text, job: Span) -> Iterator[ScalingBlock]:
    for group in job.objects("TaskGroups"):
        name = group.text("Name")
        around = Section("group", (name,), _named(text, group, "count"), origin=group)
        target = group_target(job.text("Namespace"), job.text("ID") or job.text("Name"), name)
        for scaling in group.objects("Scaling"):
            yield ScalingBlock(name, "group", _scaling(text, scaling), around, target)
        for task in group.objects("Tasks"):
            for scaling in task.objects("ScalingPolicies"):
                yield _of_task(text, scaling, name, task.text("Name"))
            for template in task.objects("Templates"):
                if template.text("EmbeddedTmpl") and (data := template.get("EmbeddedTmpl")):
                    yield from blocks_in_template(
                        Embedded(text, string_pieces(text, data), _escape_json)
                    )


def _from_api(text: Text, policy: Span) -> ScalingBlock:
    where = next(iter(policy.objects("Target")), policy)
    namespace, job, group, task = map(where.text, ("Namespace", "Job", "Group", "Task"))
    if task:
        return _of_task(text, policy, group, task)
    target = group_target(namespace, job, group)
    return ScalingBlock(group, "group", _scaling(text, policy), target=target)


def _of_task(text: Text, scaling: Span, group: str, task: str) -> ScalingBlock:
    resource = scaling.text("Type").removeprefix("vertical_")
    return ScalingBlock(f"{group}/{task}/{resource}", "task", _scaling(text, scaling))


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


def _escape_json(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)[1:-1]
