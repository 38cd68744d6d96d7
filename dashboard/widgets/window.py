"""A slider that picks a stretch of a recording, whether its times are dates or not."""

from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

import streamlit as st

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MS = timedelta(milliseconds=1)
_SECOND, _MINUTE, _HOUR, _DAY = 1000, 60_000, 3_600_000, 86_400_000
_UNITS = {_SECOND: "seconds", _MINUTE: "minutes", _HOUR: "hours", _DAY: "days"}
_STEPS = ((300 * _DAY, _DAY), (10 * _DAY, _HOUR), (6 * _HOUR, _MINUTE))
"""A recording that is longer than the first of a pair moves by the second."""

Ends = tuple[int | None, int | None]
"""In ms. None reaches past everything on its side."""


class WindowScale(NamedTuple):
    """The slider moves in whole steps, from one that is at or before the recording's start."""

    first_ms: int
    last_ms: int
    step_ms: int
    relative: bool

    def positions(self, start_ms: int | None = None, end_ms: int | None = None) -> tuple[Any, Any]:
        return self._position(start_ms, self.first_ms), self._position(end_ms, self.last_ms)

    def ends(self, positions: tuple[Any, Any]) -> Ends:
        start, end = (
            at * self.step_ms if self.relative else (at.replace(tzinfo=UTC) - _EPOCH) // _MS
            for at in positions
        )
        return (start if start > self.first_ms else None), (end if end < self.last_ms else None)

    def slider(self, name: str, shown: tuple[Any, Any] | None = None, **options: Any) -> Ends:
        first, last = self.positions()
        if self.relative:
            label, form = f"{_UNITS[self.step_ms]} into the trace", "localized"
        elif self.step_ms == _SECOND:
            label, form = f"UTC, {first.day} {first:%b %Y}", "HH:mm:ss"
        elif self.step_ms == _DAY:
            label, form = "UTC", "D MMM YYYY"
        else:
            label, form = "UTC", "D MMM HH:mm"
        step: Any = 1 if self.relative else self.step_ms * _MS
        whole = (first, last)
        positions = st.slider(f"{name} ({label})", *whole, shown or whole, step, form, **options)
        return self.ends(positions)

    def _position(self, ms: int | None, otherwise: int) -> Any:
        ms = otherwise if ms is None else min(max(ms, self.first_ms), self.last_ms)
        return ms // self.step_ms if self.relative else _EPOCH + ms * _MS


def window_scale(start_ms: int, end_ms: int, relative: bool) -> WindowScale:
    step = next((step for length, step in _STEPS if end_ms - start_ms > length), _SECOND)
    return WindowScale(start_ms // step * step, -(-end_ms // step) * step, step, relative)


def in_seconds(ends: Ends, first_s: int, last_s: int) -> tuple[int, int]:
    """An open end becomes that of the recording."""
    start, end = ends
    return first_s if start is None else start // 1000, last_s if end is None else end // 1000
