"""HCL blocks as sections, with their expressions worked out."""

from collections.abc import Iterator
from dataclasses import replace

from tree_sitter import Node

from core.errors import Question
from core.formats.policies.nomad.tree import (
    LABELLED,
    ScalingBlock,
    Section,
    Setting,
    holds_blocks,
    sections_from,
)
from core.formats.syntax.hcl.evaluate import Scope
from core.formats.syntax.hcl.syntax import Attribute, Block, parts
from core.formats.syntax.hcl.values import UnknownValueError, Value
from core.formats.syntax.hcl.variables import Variables
from core.formats.syntax.json_spans import Span

UNKNOWN = "_unknown_until_the_job_is_run_"
"""Stands in a template for a part whose value Setpoint cannot tell."""


def standalone_blocks(root: Block, scope: Scope) -> Iterator[ScalingBlock]:
    for block in root.all("scaling"):
        yield ScalingBlock("".join(block.labels[:1]), "standalone", section_in(block, scope))


def section_in(block: Block, scope: Scope) -> Section:
    return Section(
        block.type,
        block.labels,
        {name: setting_in(attribute, scope) for name, attribute in block.attributes.items()},
        [section_in(inner, scope) for inner in block.blocks],
        line_of(block.node, scope),
        block,
    )


def as_nomad_reads(section: Section, scope: Scope) -> Section:
    """Inside a job's policy, Nomad makes the same of a block and of a value in its shape."""
    settings, values = dict(section.settings), {}
    sections = [
        as_nomad_reads(inner, scope) for written in section.sections for inner in _labelled(written)
    ]
    for name, setting in section.settings.items() if section.type in ("policy", "check") else ():
        assert isinstance(setting.origin, Attribute)
        member = _span_of(setting.origin.expression, setting.value, scope)
        start, _ = scope.text.range_of(setting.origin.node)
        around = Span(start, member.end, {name: member.value})
        around.adopt(member, name, start)
        if holds_blocks(member) and not section.all(name):
            del settings[name]
            values[name] = around
            # Nomad puts an object in a list, though only at the top of a value.
            sections += sections_from(scope.text, member, in_list=True)
    return replace(section, settings=settings, sections=sections, values=values)


def _labelled(section: Section) -> list[Section]:
    """`check { cpu { … } }` is `check "cpu" { … }`."""
    is_wrapper = section.type in LABELLED and not (section.labels or section.settings)
    if not is_wrapper or not section.sections or any(inner.labels for inner in section.sections):
        return [section]
    return [replace(inner, type=section.type, labels=(inner.type,)) for inner in section.sections]


def setting_in(attribute: Attribute, scope: Scope) -> Setting:
    line, written = line_of(attribute.node, scope), scope.text.of(attribute.expression).strip()
    try:
        if UNKNOWN in written or written.startswith("{{"):
            written = '"' + written.strip('"').replace(UNKNOWN, "${…}") + '"'
            raise UnknownValueError("it is not known until the job is run")
        return Setting(scope.evaluate(attribute.expression), line, origin=attribute)
    except RecursionError:
        return Setting(None, line, "its locals are nested too deeply", attribute, written=written)
    except (ValueError, UnknownValueError) as error:
        is_unknown = isinstance(error, UnknownValueError)
        return Setting(None, line, str(error), attribute, is_unknown, written)


def waiting_settings(section: Section) -> Iterator[Node]:
    """The settings without a value that a replay needs. It needs none of the target's."""
    if section.type == "target":
        return
    for setting in section.settings.values():
        if setting.is_unknown and isinstance(setting.origin, Attribute):
            yield setting.origin.node
    for inner in section.sections:
        yield from waiting_settings(inner)


def variable_questions(nodes: list[Node], variables: Variables) -> tuple[Question, ...]:
    needed = variables.needed_by(*nodes)
    return tuple(
        Question(
            message=f'the variable "{name}" has no default, and the policy needs its value.',
            source=variables.scope.text.file_name,
            line=line_of(block.node, variables.scope),
            cause="variable",
            option=f"variable {name}",
            flag=f"--var {name}=VALUE",
        )
        for name, block in variables.declared.items()
        if f"var.{name}" in needed and "default" not in block.attributes
        if name not in variables.given
    )


def line_of(node: Node, scope: Scope) -> int:
    return scope.text.line_at(parts(node)[0].start_byte)


def _span_of(expression: Node, value: Value, scope: Scope) -> Span:
    """A value with the bytes of its parts, so that it can be read and edited as JSON is.

    The parts of a value that is worked out, as by `for`, all have the expression's bytes.
    """
    span = Span(*scope.text.range_of(expression), value)
    node = expression
    while len(inner := parts(node)) == 1:
        node = inner[0]
    if isinstance(value, list):
        items = [child for child in node.children if child.type == "expression"]
        for index, item in enumerate(value):
            child = _span_of(items[index] if node.type == "tuple" else expression, item, scope)
            span.adopt(child, "", child.start)
    elif isinstance(value, dict):
        members = [parts(child) for child in node.children if child.type == "object_elem"]
        written = {scope.object_key(key): (key, item) for key, _, item in members}
        for name, item in value.items():
            key, item_node = written.get(name, (expression, expression))
            span.adopt(_span_of(item_node, item, scope), name, scope.text.range_of(key)[0])
    return span
