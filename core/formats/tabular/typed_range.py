"""A range of time as it is typed."""

import re

from core.base.durations import parse_typed_duration
from core.errors import InputError
from core.formats.cells.raw_table import quoted
from core.formats.cells.times import parse_times
from core.formats.tabular import table_of_columns

_HOURS = {"d": 24, "w": 168}


def time_range(start: str | None, end: str | None, last: str, now: int) -> tuple[int, int]:
    """Epoch seconds. With no start, go back `last` from the end; it may count days, as `7d`."""
    until = _moment(end) if end else now
    if start:
        return _moment(start), until
    in_hours = re.sub(
        r"(?<![.\d])(\d{1,9})([dw])(?![a-z])",
        lambda m: f"{int(m[1]) * _HOURS[m[2]]}h",
        last.strip(),
    )
    return until - parse_typed_duration(in_hours), until


def _moment(text: str) -> int:
    try:
        times = parse_times(table_of_columns({"time": [text]}, "").columns[0])
        if not times.relative:
            return int(times.ms[0]) // 1000
    except InputError:
        pass
    raise InputError(f"{quoted(text)} is not a time such as 2024-03-04 or 2024-03-04T10:00:00Z")
