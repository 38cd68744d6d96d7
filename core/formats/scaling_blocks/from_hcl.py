"""Find the scaling blocks in an HCL policy file or job file, and in a job's templates."""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from tree_sitter import Node

from core.errors import InputError, Problem, Question
from core.formats.hcl.embedded import Embedded
from core.formats.hcl.evaluate import Scope
from core.formats.hcl.spans import adopt, span_of
from core.formats.hcl.syntax import Attribute, Block, Text, parse, parts
from core.formats.hcl.values import UnknownValueError, Value, as_list, as_text, entries
from core.formats.hcl.variables import UnsetVariableError, Variables
from core.formats.hcl.write import escape_quoted, escape_template
from core.formats.json_spans import Span
from core.formats.scaling_blocks.from_spans import holds_blocks, sections_from
from core.formats.scaling_blocks.tree import LABELLED, ScalingBlock, Section, Setting, group_target

_POLICY_START = re.compile(rb'(?:^|\\n|")[ \t]*scaling[ \t]+\\?"?([^\n"\\{]*)\\?"?[ \t]*\{', re.M)
_CONSUL_ACTION = re.compile(rb"\{\{[^\n]{0,500}?\}\}")
_UNKNOWN = "_unknown_until_the_job_is_run_"
_MOST_EXPANSIONS = 1000
# These bound the search for another language's marks, far above what a real template has.
_MOST_MARKS, _LONGEST_LINE = 5000, 10_000
_RENDER = "Render it first ({}) and load the result."
_TEMPLATE_MARKS = (
    (rb"\[\[-?\s", "a Nomad Pack or Levant", "`nomad-pack render` or `levant render`"),
    (rb"\{\{|\{%", "a Jinja, Go or Consul", "with the tool that fills it in"),
    (rb"[%$]\{", "a Terraform", "`templatefile()` in `terraform console`"),
)


class GivenVariables(NamedTuple):
    values: Mapping[str, Value]
    must_exist: Collection[str]
    """Nomad refuses these if the job does not declare them. The environment's it passes over."""


def blocks_in_hcl(text: Text, given: GivenVariables) -> list[ScalingBlock] | None:
    """None if it has content, but is neither a job nor a policy."""
    if b"\r" in text.content and b"\n" not in text.content:
        message = "its lines end in a lone CR, which HCL does not take. Save it with LF or CRLF."
        raise InputError(Problem(message=message, source=text.file_name))
    root = _parse(text)
    if (root.blocks or root.attributes) and not (root.all("job") or root.all("scaling")):
        return None
    variables = Variables(text, root, given.values)
    if strays := [name for name in given.must_exist if f"var.{name}" not in variables.definitions]:
        message = f"this file declares no variable named {' or '.join(strays)}"
        raise InputError(Problem(message=message, source=text.file_name))
    found = list(_standalone(root, Scope(text)))
    for job in root.all("job"):
        for group, scope in _expanded(job, "group", variables.scope):
            found += _in_group(job, group, scope, variables)
    return found


def blocks_in_template(template: Embedded) -> list[ScalingBlock]:
    text = template.text
    if not _POLICY_START.search(text.content):
        return []
    try:
        root = _parse_template(text)
    except InputError as error:
        return list(_unread(text, 0, len(text.content), error.problems))
    return [replace(block, template=template) for block in _standalone(root, Scope(text))]


def _parse_template(text: Text) -> Block:
    """Inside a string, an action is only text that the task fills in later."""
    in_strings, everywhere = bytearray(text.content), bytearray(text.content)
    bare = []
    for action in islice(_CONSUL_ACTION.finditer(text.content), _MOST_MARKS):
        start, end = action.span()
        before = _line_before(everywhere, start)
        everywhere[start:end] = (b"_" if before.strip() else b" ") * (end - start)
        if _has_open_string(before):
            in_strings[start:end] = everywhere[start:end]
        else:
            bare.append(start)
    try:
        return _parse(text, bytes(in_strings))
    except InputError:
        with suppress(InputError):
            if _only_in_targets((root := parse(text, bytes(everywhere))).all("scaling"), bare):
                return root
        raise


def _only_in_targets(scalings: list[Block], positions: list[int]) -> bool:
    """What a policy scales has no bearing on the count, so it may be left to be filled in."""
    policies = [policy for scaling in scalings for policy in scaling.all("policy")]
    targets = [target.node for policy in policies for target in policy.all("target")]
    return all(any(t.start_byte <= at < t.end_byte for t in targets) for at in positions)


def _parse(text: Text, stand_in: bytes | None = None) -> Block:
    try:
        return parse(text, stand_in)
    except InputError as error:
        lines = {problem.line for problem in error.problems}
        for pattern, kind, how in _TEMPLATE_MARKS:
            for mark in islice(re.finditer(pattern, stand_in or text.content), _MOST_MARKS):
                if text.line_at(mark.start()) in lines and _is_outside_strings(text, mark.start()):
                    message = f"this is {kind} template, not yet HCL. {_RENDER.format(how)}"
                    raise InputError(text.problem(mark.start(), message)) from error
        raise


def _is_outside_strings(text: Text, position: int) -> bool:
    before = _line_before(text.content, position)
    return not _has_open_string(before) or text.content.startswith(b"[[", position)


def _line_before(content: bytes | bytearray, position: int) -> bytes:
    return bytes(content[max(position - _LONGEST_LINE, 0) : position]).rpartition(b"\n")[2]


def _has_open_string(start_of_line: bytes) -> bool:
    return (start_of_line.count(b'"') - start_of_line.count(b'\\"')) % 2 == 1


def _standalone(root: Block, scope: Scope) -> Iterator[ScalingBlock]:
    for block in root.all("scaling"):
        yield ScalingBlock("".join(block.labels[:1]), "standalone", _section(block, scope))


def _in_group(
    job: Block, group: Block, scope: Scope, variables: Variables
) -> Iterator[ScalingBlock]:
    name = "".join(group.labels[:1])
    for scaling, inner in _expanded(group, "scaling", scope):
        needs = {key: job.attributes[key] for key in ("id", "namespace") if key in job.attributes}
        # A replay does not need the job's name, so that is no reason to ask for a variable.
        job_id, namespace = (
            _text_or_reference(needs[key], scope) if key in needs else ""
            for key in ("id", "namespace")
        )
        count = group.attributes.get("count")
        settings = {"count": _setting(count, scope)} if count else {}
        around = Section("group", (name,), settings, [], _line(group.node, scope), group)
        section = _as_nomad_reads(_section(scaling, inner), inner).without_shadowed()
        waiting = [*_waiting(section), *([] if "min" in section.settings else _waiting(around))]
        yield ScalingBlock(
            name,
            "group",
            section,
            group=around,
            target=group_target(namespace, job_id or "".join(job.labels[:1]), name),
            variables=variables,
            references=tuple(
                variables.needed_by(scaling.node)
                + (variables.needed_by(count.node) if count else [])
            ),
            obstacles=_questions(waiting, variables),
        )
    for task, inner in _expanded(group, "task", scope):
        for scaling in task.all("scaling"):
            path = "/".join((name, *task.labels, *scaling.labels))
            yield ScalingBlock(path, "task", _section(scaling, inner))
        for template in task.all("template"):
            if data := template.attributes.get("data"):
                for block in _in_template(data, inner, variables):
                    references = tuple(variables.needed_by(data.node))
                    yield replace(block, variables=variables, references=references)


def _in_template(data: Attribute, scope: Scope, variables: Variables) -> list[ScalingBlock]:
    for reference in variables.references(data.node):
        # `data = local.policy`: the text, and so the place to edit, is in the local.
        definition = variables.definitions.get(reference)
        if definition and reference == scope.text.of(data.expression):
            data = definition
    text, node = scope.text, data.expression
    string = node.named_descendant_for_byte_range(node.start_byte, node.end_byte) or node
    if not _POLICY_START.search(text.content, node.start_byte, node.end_byte):
        return []
    escape = escape_template if string.type == "heredoc_template" else escape_quoted
    problems: tuple[Problem, ...]
    try:
        if string.type not in ("heredoc_template", "quoted_template", "string_lit"):
            raise ValueError("it is not one plain string. Save its policy as a file, and load that")
        template = Embedded(text, replace(scope, stand_in=_UNKNOWN).pieces(string), escape)
        blocks = blocks_in_template(template)
        if _needs_unknown(template, blocks):
            # Without the stand-in, what has no value fails with its cause.
            return blocks_in_template(Embedded(text, scope.pieces(string), escape))
        return blocks
    except UnsetVariableError:
        problems = _questions([node], variables)
    except (ValueError, UnknownValueError) as error:
        problems = (text.problem(node.start_byte, f"this template cannot be read: {error}"),)
    return list(_unread(text, node.start_byte, node.end_byte, problems))


def _needs_unknown(template: Embedded, blocks: list[ScalingBlock]) -> bool:
    holes = [hole.start() for hole in re.finditer(_UNKNOWN.encode(), template.text.content)]
    read = [block.section.origin for block in blocks if isinstance(block.section.origin, Block)]
    return not _only_in_targets(read, holes)


def _unread(
    text: Text, start: int, end: int, problems: tuple[Problem, ...]
) -> Iterator[ScalingBlock]:
    for match in _POLICY_START.finditer(text.content, start, end):
        section = Section("scaling", line=text.line_at(match.end()))
        yield ScalingBlock(match[1].decode().strip(), "standalone", section, obstacles=problems)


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
                raise InputError(*_questions([block.node], scope.names)) from error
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


def _section(block: Block, scope: Scope) -> Section:
    return Section(
        block.type,
        block.labels,
        {name: _setting(attribute, scope) for name, attribute in block.attributes.items()},
        [_section(inner, scope) for inner in block.blocks],
        _line(block.node, scope),
        block,
    )


def _as_nomad_reads(section: Section, scope: Scope) -> Section:
    """Inside a job's policy, Nomad makes the same of a block and of a value in its shape."""
    settings, values = dict(section.settings), {}
    sections = [
        _as_nomad_reads(inner, scope)
        for written in section.sections
        for inner in _labelled(written)
    ]
    for name, setting in section.settings.items() if section.type in ("policy", "check") else ():
        assert isinstance(setting.origin, Attribute)
        member = span_of(setting.origin.expression, setting.value, scope)
        member.key, (member.key_start, _) = name, scope.text.range_of(setting.origin.node)
        if holds_blocks(member) and not section.all(name):
            del settings[name]
            values[name] = adopt(Span(member.key_start, member.end, {name: member.value}), member)
            # Nomad puts an object in a list, though only at the top of a value.
            sections += sections_from(scope.text, member, in_list=True)
    return replace(section, settings=settings, sections=sections, values=values)


def _labelled(section: Section) -> list[Section]:
    """`check { cpu { … } }` is `check "cpu" { … }`."""
    is_wrapper = section.type in LABELLED and not (section.labels or section.settings)
    if not is_wrapper or not section.sections or any(inner.labels for inner in section.sections):
        return [section]
    return [replace(inner, type=section.type, labels=(inner.type,)) for inner in section.sections]


def _setting(attribute: Attribute, scope: Scope) -> Setting:
    line, written = _line(attribute.node, scope), scope.text.of(attribute.expression).strip()
    try:
        if _UNKNOWN in written or written.startswith("{{"):
            written = '"' + written.strip('"').replace(_UNKNOWN, "${…}") + '"'
            raise UnknownValueError("it is not known until the job is run")
        return Setting(scope.evaluate(attribute.expression), line, origin=attribute)
    except RecursionError:
        return Setting(None, line, "its locals are nested too deeply", attribute, written=written)
    except (ValueError, UnknownValueError) as error:
        is_unknown = isinstance(error, UnknownValueError)
        return Setting(None, line, str(error), attribute, is_unknown, written)


def _waiting(section: Section) -> Iterator[Node]:
    """The settings without a value that a replay needs. It needs none of the target's."""
    if section.type == "target":
        return
    for setting in section.settings.values():
        if setting.is_unknown and isinstance(setting.origin, Attribute):
            yield setting.origin.node
    for inner in section.sections:
        yield from _waiting(inner)


def _text_or_reference(attribute: Attribute, scope: Scope) -> str:
    value = _setting(attribute, scope).value
    return value if isinstance(value, str) else f"${{{scope.text.of(attribute.expression)}}}"


def _questions(nodes: list[Node], variables: Variables) -> tuple[Question, ...]:
    needed = {reference for node in nodes for reference in variables.needed_by(node)}
    return tuple(
        Question(
            message=f'the variable "{name}" has no default, and the policy needs its value.',
            source=variables.scope.text.file_name,
            line=_line(block.node, variables.scope),
            cause="variable",
            option=f"variable {name}",
            flag=f"--var {name}=VALUE",
        )
        for name, block in variables.declared.items()
        if f"var.{name}" in needed and "default" not in block.attributes
        if name not in variables.given
    )


def _line(node: Node, scope: Scope) -> int:
    return scope.text.line_at(parts(node)[0].start_byte)
