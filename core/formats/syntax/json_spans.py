"""JSON that remembers its bytes, for lines in messages and for edits in place."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from core.errors import InputError
from core.formats.syntax.hcl.values import Value, as_number
from core.formats.syntax.positions import Text
from core.formats.syntax.text import parse_json, without_half_characters

_TOKEN = re.compile(rb'"(?:[^"\\]++|\\.)*+"|[\[\]{}]|[^\s\[\]{},:"]+')
_STRING_PIECE = re.compile(rb"[^\\]+|(?:\\u[0-9a-fA-F]{4})+|\\.")


@dataclass(eq=False)
class Span:
    start: int
    end: int
    value: Value = None
    parent: "Span | None" = field(default=None, repr=False)
    key: str = ""
    key_start: int = 0
    """Where its key starts in an object; in a list, where it starts itself."""
    children: list["Span"] = field(default_factory=list)

    def adopt(self, child: "Span", key: str, key_start: int) -> None:
        child.parent, child.key, child.key_start = self, key, key_start
        self.children.append(child)

    def get(self, key: str) -> "Span | None":
        """Nomad takes keys in any letter case."""
        return next((c for c in self.children if c.key.lower() == key.lower()), None)

    def text(self, key: str) -> str:
        found = self.get(key)
        return found.value if found and isinstance(found.value, str) else ""

    def objects(self, key: str = "") -> list["Span"]:
        """The object under a key, or here, or each in a list of them."""
        found = self.get(key) if key else self
        candidates = (
            [] if not found else found.children if isinstance(found.value, list) else [found]
        )
        return [span for span in candidates if isinstance(span.value, dict)]


def documents(text: Text) -> list[Span]:
    parse_json(text.content.decode(), text.file_name)
    tokens = _TOKEN.finditer(text.content)
    return [_span(text, first, tokens) for first in tokens]


def string_pieces(text: Text, string: Span) -> Iterator[tuple[int, int, str]]:
    for match in _STRING_PIECE.finditer(text.content, string.start + 1, string.end - 1):
        yield match.start(), match.end(), json.loads(b'"' + match[0] + b'"')
    yield string.end - 1, string.end - 1, ""


def _span(text: Text, first: re.Match[bytes], rest: Iterator[re.Match[bytes]]) -> Span:
    span = Span(first.start(), first.end(), key_start=first.start())
    if first[0] not in (b"{", b"["):
        try:
            literal = without_half_characters(first[0].decode())
            span.value = json.loads(
                literal, parse_int=as_number, parse_float=as_number, parse_constant=as_number
            )
        except ValueError as error:
            raise InputError(text.problem(span.start, str(error))) from error
        return span
    is_object = first[0] == b"{"
    while (token := next(rest))[0] not in (b"}", b"]"):
        child = _span(text, next(rest) if is_object else token, rest)
        key = json.loads(without_half_characters(token[0].decode())) if is_object else ""
        span.adopt(child, key, token.start())
    span.end = token.end()
    span.value = (
        {child.key: child.value for child in span.children}
        if is_object
        else [child.value for child in span.children]
    )
    return span
