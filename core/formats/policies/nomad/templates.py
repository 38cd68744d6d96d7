"""Policy files in a task's template, and files that are yet to be rendered."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from core.errors import InputError, Problem
from core.formats.policies.nomad.hcl_sections import UNKNOWN, standalone_blocks, variable_questions
from core.formats.policies.nomad.tree import ScalingBlock, Section
from core.formats.syntax.hcl.evaluate import Scope
from core.formats.syntax.hcl.syntax import Attribute, Block, parse
from core.formats.syntax.hcl.values import UnknownValueError, escape_quoted, escape_template
from core.formats.syntax.hcl.variables import UnsetVariableError, Variables
from core.formats.syntax.positions import Embedded, Text

_POLICY_START = re.compile(rb'(?:^|\\n|")[ \t]*scaling[ \t]+\\?"?([^\n"\\{]*)\\?"?[ \t]*\{', re.M)
_CONSUL_ACTION = re.compile(rb"\{\{[^\n]{0,500}?\}\}")
# These bound the search for another language's marks, far above what a real template has.
_MOST_MARKS, _LONGEST_LINE = 5000, 10_000
_RENDER = "Render it first ({}) and load the result."
_TEMPLATE_MARKS = (
    (rb"\[\[-?\s", "a Nomad Pack or Levant", "`nomad-pack render` or `levant render`"),
    (rb"\{\{|\{%", "a Jinja, Go or Consul", "with the tool that fills it in"),
    (rb"[%$]\{", "a Terraform", "`templatefile()` in `terraform console`"),
)


def blocks_in_template(text: Embedded) -> list[ScalingBlock]:
    if not _POLICY_START.search(text.content):
        return []
    try:
        root = _parse_template(text)
    except InputError as error:
        return list(_unread(text, 0, len(text.content), error.problems))
    return [replace(block, template=text) for block in standalone_blocks(root, Scope(text))]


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
        return parse_rendered(text, bytes(in_strings))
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


def blocks_in_data(data: Attribute, scope: Scope, variables: Variables) -> list[ScalingBlock]:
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
        template = Embedded(text, replace(scope, stand_in=UNKNOWN).pieces(string), escape)
        blocks = blocks_in_template(template)
        if _needs_unknown(template, blocks):
            # Without the stand-in, what has no value fails with its cause.
            return blocks_in_template(Embedded(text, scope.pieces(string), escape))
        return blocks
    except UnsetVariableError:
        problems = variable_questions([node], variables)
    except (ValueError, UnknownValueError) as error:
        problems = (text.problem(node.start_byte, f"this template cannot be read: {error}"),)
    return list(_unread(text, node.start_byte, node.end_byte, problems))


def _needs_unknown(template: Embedded, blocks: list[ScalingBlock]) -> bool:
    holes = [hole.start() for hole in re.finditer(UNKNOWN.encode(), template.content)]
    read = [block.section.origin for block in blocks if isinstance(block.section.origin, Block)]
    return not _only_in_targets(read, holes)


def _unread(
    text: Text, start: int, end: int, problems: tuple[Problem, ...]
) -> Iterator[ScalingBlock]:
    for match in _POLICY_START.finditer(text.content, start, end):
        section = Section("scaling", line=text.line_at(match.end()))
        yield ScalingBlock(match[1].decode().strip(), "standalone", section, obstacles=problems)


def parse_rendered(text: Text, stand_in: bytes | None = None) -> Block:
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
