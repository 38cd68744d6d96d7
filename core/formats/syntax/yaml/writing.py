"""Plain values as YAML or JSON, in the layout of a given document."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

from core.formats.syntax.positions import Text, indent_at, line_start
from core.formats.syntax.yaml.nodes import Node, is_json
from core.formats.syntax.yaml.scalars import written


@dataclass(frozen=True)
class Layout:
    indent: str = "  "
    list_indent: str = ""
    """Between a key and the dashes of its list."""
    dash: str = "- "
    is_json: bool = False

    @classmethod
    def of(cls, text: Text, document: Node) -> Self:
        """The first example of each thing decides."""
        content = text.content
        if is_json(text):
            first = document.children[0].place if document.children else document.start
            return cls(indent=indent_at(content, first), is_json=True)
        found: dict[str, Any] = {}
        for node in document.walk():
            if node.style or not node.children:
                continue
            if node.key:
                deeper = column(content, node.body) - column(content, node.key.start)
                found.setdefault("indent" if node.members else "list_indent", " " * deeper)
            if not node.members and (width := node.children[0].start - node.body) in (2, 3, 4):
                found.setdefault("dash", "-".ljust(width))
        return cls(**{key: text for key, text in found.items() if text})

    def inline(self, value: Any) -> str:
        if self.is_json:
            return json.dumps(value, ensure_ascii=False)
        if isinstance(value, dict):
            pairs = (f"{written(key)}: {self.inline(inner)}" for key, inner in value.items())
            return "{" + ", ".join(pairs) + "}"
        if isinstance(value, list):
            return "[" + ", ".join(map(self.inline, value)) + "]"
        return written(value)

    def lines(self, value: Any) -> list[str]:
        if self.is_json:
            return json.dumps(value, ensure_ascii=False, indent=self.indent).split("\n")
        return list(self._block(value)) if is_filled(value) else [self.inline(value)]

    def under_key(self, value: Any) -> list[str]:
        indent = self.indent if isinstance(value, dict) else self.list_indent
        return [indent + line for line in self.lines(value)]

    def _block(self, value: Any) -> Iterator[str]:
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            if isinstance(value, list):
                first, *rest = self.lines(inner)
                yield self.dash + first
                yield from (" " * len(self.dash) + line for line in rest)
            elif is_filled(inner):
                yield f"{written(key)}:"
                yield from self.under_key(inner)
            else:
                yield f"{written(key)}: {self.inline(inner)}"


def dumped(*values: Any) -> str:
    """A new file, with one document for each value."""
    return "---\n".join("\n".join(Layout().lines(value)) + "\n" for value in values)


def is_filled(value: Any) -> bool:
    return isinstance(value, dict | list) and bool(value)


def column(content: bytes, position: int) -> int:
    return position - line_start(content, position)
