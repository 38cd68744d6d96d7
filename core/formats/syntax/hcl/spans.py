"""A value in HCL with the bytes of its parts, so that it can be read and edited as JSON is."""

from tree_sitter import Node

from core.formats.syntax.hcl.evaluate import Scope
from core.formats.syntax.hcl.syntax import parts
from core.formats.syntax.hcl.values import Value
from core.formats.syntax.json_spans import Span


def span_of(expression: Node, value: Value, scope: Scope) -> Span:
    """The parts of a value that is worked out, as by `for`, all have the expression's bytes."""
    span = Span(*scope.text.range_of(expression), value)
    span.key_start = span.start
    node = expression
    while len(inner := parts(node)) == 1:
        node = inner[0]
    if isinstance(value, list):
        items = [child for child in node.children if child.type == "expression"]
        for index, item in enumerate(value):
            adopt(span, span_of(items[index] if node.type == "tuple" else expression, item, scope))
    elif isinstance(value, dict):
        members = [parts(child) for child in node.children if child.type == "object_elem"]
        written = {scope.object_key(key): (key, item) for key, _, item in members}
        for name, item in value.items():
            key, item_node = written.get(name, (expression, expression))
            child = span_of(item_node, item, scope)
            child.key, (child.key_start, _) = name, scope.text.range_of(key)
            adopt(span, child)
    return span


def adopt(parent: Span, child: Span) -> Span:
    child.parent = parent
    parent.children.append(child)
    return parent
