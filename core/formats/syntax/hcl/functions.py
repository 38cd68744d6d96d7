"""The functions of Nomad's HCL that need no files, clock or randomness."""

import json
import math
import re
from collections.abc import Callable
from fractions import Fraction

from core.formats.syntax.hcl.values import (
    Value,
    as_bool,
    as_list,
    as_number,
    as_object,
    as_text,
    as_whole,
    equal,
)


def _jsonencode(value: Value) -> str:
    if isinstance(value, dict):
        members = (f"{_jsonencode(key)}:{_jsonencode(value[key])}" for key in sorted(value))
        return "{" + ",".join(members) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_jsonencode, value)) + "]"
    if isinstance(value, Fraction):
        return as_text(value)
    written = json.dumps(value, ensure_ascii=False)
    return re.sub("[<>&\u2028\u2029]", lambda match: f"\\u{ord(match[0]):04x}", written)


def _format(pattern: Value, *values: Value) -> str:
    remaining = list(values)

    def fill(verb: re.Match[str]) -> str:
        if verb[0] == "%%":
            return "%"
        if verb[2] not in "svdfq" or not remaining:
            raise ValueError(f"Setpoint cannot fill {verb[0]} in format()")
        value = remaining.pop(0)
        if verb[2] == "d":
            return verb[0] % as_whole(value)
        if verb[2] == "f":
            return verb[0] % as_number(value)
        return f"%{verb[1]}s" % (_jsonencode(as_text(value)) if verb[2] == "q" else as_text(value))

    return re.sub(r"%([-+0]?[0-9]{0,2}(?:\.[0-9]{1,2})?)(.)", fill, as_text(pattern))


def _element(items: Value, index: Value) -> Value:
    return as_list(items)[as_whole(index) % len(as_list(items))]


FUNCTIONS: dict[str, Callable[..., Value]] = {
    "abs": lambda x: abs(as_number(x)),
    "ceil": lambda x: Fraction(math.ceil(as_number(x))),
    "floor": lambda x: Fraction(math.floor(as_number(x))),
    "max": lambda *xs: max(map(as_number, xs)),
    "min": lambda *xs: min(map(as_number, xs)),
    "parseint": lambda text, base: Fraction(int(as_text(text), as_whole(base))),
    "chomp": lambda text: as_text(text).rstrip("\r\n"),
    "format": _format,
    "join": lambda glue, items: as_text(glue).join(map(as_text, as_list(items))),
    "lower": lambda text: as_text(text).lower(),
    "replace": lambda text, old, new: as_text(text).replace(as_text(old), as_text(new)),
    "split": lambda glue, text: [*as_text(text).split(as_text(glue))],
    "trim": lambda text, characters: as_text(text).strip(as_text(characters)),
    "trimprefix": lambda text, prefix: as_text(text).removeprefix(as_text(prefix)),
    "trimspace": lambda text: as_text(text).strip(),
    "trimsuffix": lambda text, suffix: as_text(text).removesuffix(as_text(suffix)),
    "upper": lambda text: as_text(text).upper(),
    "coalesce": lambda *values: [value for value in values if value is not None][:1].pop(),
    "concat": lambda *lists: [item for items in lists for item in as_list(items)],
    "contains": lambda items, value: any(equal(item, value) for item in as_list(items)),
    "element": _element,
    "keys": lambda table: [*sorted(as_object(table))],
    "length": lambda items: Fraction(len(items)),
    "lookup": lambda table, key, default: as_object(table).get(as_text(key), default),
    "merge": lambda *tables: {k: v for table in tables for k, v in as_object(table).items()},
    "values": lambda table: [value for _, value in sorted(as_object(table).items())],
    "jsondecode": lambda text: json.loads(
        as_text(text), parse_int=as_number, parse_float=as_number
    ),
    "jsonencode": _jsonencode,
}

CONVERSIONS: dict[str, Callable[[Value], Value]] = {
    "string": as_text,
    "number": as_number,
    "bool": as_bool,
}
