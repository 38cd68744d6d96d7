"""Values as HCL literals. Text always stays text."""

import json
import re

from core.formats.syntax.hcl.values import Value, as_text

_SHORT_ESCAPES = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r", "\t": "\\t"}


def is_name(text: str) -> bool:
    """Whether it can stand before an `=`. JSON's keys need not."""
    return not text.startswith("-") and text.replace("-", "_").isidentifier()


def escape_template(text: str) -> str:
    return text.replace("${", "$${").replace("%{", "%%{")


def escape_quoted(text: str) -> str:
    def escaped(match: re.Match[str]) -> str:
        return _SHORT_ESCAPES.get(match[0], f"\\u{ord(match[0]):04x}")

    # A run of marks is ambiguous before an escaped `${`, so all but its last are spelled out.
    special = r'[\\"\x00-\x1f\x7f-\x9f\u2028\u2029\ufeff]|[$%](?=[$%]++\{)'
    return escape_template(re.sub(special, escaped, text))


def json_as_hcl(text: str) -> str:
    """JSON is valid HCL, once its strings are escaped as HCL's are."""
    return re.sub(r'"(?:[^"\\]|\\.)*+"', lambda string: literal(json.loads(string[0])), text)


def literal(value: Value) -> str:
    if isinstance(value, str):
        return f'"{escape_quoted(value)}"'
    if isinstance(value, list):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, dict):
        members = ", ".join(f"{literal(key)} = {literal(item)}" for key, item in value.items())
        return f"{{ {members} }}"
    return "null" if value is None else as_text(value)
