"""HCL's values, their conversions and their literals. Numbers are exact, as HCL's nearly are."""

import json
import re
from decimal import Decimal
from fractions import Fraction
from typing import TypeAlias

Value: TypeAlias = "str | Fraction | bool | list[Value] | dict[str, Value] | None"

_NUMBER = re.compile(r"[+-]?([0-9]{1,400}\.?[0-9]{0,400}|\.[0-9]{1,400})([eE][+-]?[0-9]{1,3})?")
_SHORT_ESCAPES = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r", "\t": "\\t"}


class UnknownValueError(Exception):
    """Nomad would have a value, but Setpoint has none. Not a ValueError, which `try()` hides."""


def kind_of(value: Value) -> str:
    if value is None:
        return "null"
    if isinstance(value, list | dict):
        return "a list" if isinstance(value, list) else "an object"
    return f'"{value}"' if isinstance(value, str) else as_text(value)


def as_text(value: Value) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, Fraction):
        if value.denominator == 1:
            return str(value.numerator)
        return f"{Decimal(value.numerator) / value.denominator:f}"
    raise ValueError(f"{kind_of(value)} is not a single value")


def as_number(value: Value) -> Fraction:
    if isinstance(value, Fraction):
        return value
    if isinstance(value, str) and _NUMBER.fullmatch(value):
        return Fraction(value)
    raise ValueError(f"{kind_of(value)} is not a number")


def as_whole(value: Value) -> int:
    number = as_number(value)
    if number.denominator != 1:
        raise ValueError(f"{kind_of(value)} is not a whole number")
    return number.numerator


def as_bool(value: Value) -> bool:
    if isinstance(value, bool):
        return value
    if value in ("true", "1", "false", "0") and isinstance(value, str):
        return value in ("true", "1")
    raise ValueError(f"{kind_of(value)} is neither true nor false")


def as_list(value: Value) -> list[Value]:
    if not isinstance(value, list):
        raise ValueError(f"{kind_of(value)} is not a list")
    return value


def as_object(value: Value) -> dict[str, Value]:
    if not isinstance(value, dict):
        raise ValueError(f"{kind_of(value)} is not an object")
    return value


def entries(value: Value) -> list[tuple[Value, Value]]:
    """Keys and values, in the order that `for` visits them."""
    if isinstance(value, dict):
        return [(key, value[key]) for key in sorted(value)]
    return [(Fraction(index), item) for index, item in enumerate(as_list(value))]


def item_of(collection: Value, key: Value) -> Value:
    if isinstance(collection, dict) and as_text(key) in collection:
        return collection[as_text(key)]
    if isinstance(collection, list) and 0 <= as_whole(key) < len(collection):
        return collection[as_whole(key)]
    raise ValueError(f"there is no {kind_of(key)} in {kind_of(collection)}")


def equal(left: Value, right: Value) -> bool:
    return type(left) is type(right) and left == right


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
    """A single value as HCL. Text always stays text."""
    return f'"{escape_quoted(value)}"' if isinstance(value, str) else as_text(value)
