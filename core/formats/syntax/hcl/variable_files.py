"""The files that `nomad job run -var-file` takes, in HCL or JSON."""

from core.errors import InputError, Problem
from core.formats.syntax.hcl.evaluate import Scope
from core.formats.syntax.hcl.syntax import Text, parse
from core.formats.syntax.hcl.values import Value
from core.formats.syntax.json_spans import documents


def values_in(text: Text) -> dict[str, Value]:
    if text.content.lstrip().startswith(b"{"):
        return {member.key: member.value for one in documents(text) for member in one.children}
    root, scope = parse(text), Scope(text)
    values: dict[str, Value] = {}
    problems: list[Problem] = []
    for block in root.blocks[:1]:
        message = f"a variable file holds only lines of NAME = VALUE, and no {block.type} block"
        problems.append(text.problem(block.node.start_byte, message))
    for name, attribute in root.attributes.items():
        try:
            values[name] = scope.evaluate(attribute.expression)
        except ValueError:
            message = f"{name} must be a plain value, with text in quotes"
            problems.append(text.problem(attribute.node.start_byte, message))
    if problems:
        raise InputError(*problems)
    return values
