from datetime import datetime

import pytest

from core.controllers.kubernetes.cron import CronWindow


def toggles(start, end, first, hours, timezone="UTC"):
    second = int(datetime.fromisoformat(f"{first}Z").timestamp())
    window = CronWindow(start=start, end=end, timezone=timezone, replicas=1)
    return (window.toggles(second, second + 3600 * hours) / 3600).tolist()


@pytest.mark.parametrize(
    ("start", "end", "first", "hours", "timezone", "expected"),
    [
        ("0 8 * * *", "0 18 * * *", "2026-01-05T00:00", 24, "UTC", [8, 18]),
        ("0 22 * * *", "0 6 * * *", "2026-01-05T00:00", 24, "UTC", [0, 6, 22]),
        ("0 8 * * MON-fri", "0 18 * * 1-5", "2026-01-03T00:00", 72, "UTC", [56, 66]),
        ("0 8 * * *", "0 18 * * *", "2026-01-05T00:00", 24, "Asia/Kolkata", [2.5, 12.5]),
        # Either day field suffices: the 4th, and Monday the 5th.
        ("0 8 4 * 1", "0 9 4 * 1", "2026-01-03T00:00", 72, "UTC", [32, 33, 56, 57]),
        # An end that comes round before the next start opens it, as on a weekend here.
        ("0 8 * * 1-5", "0 18 * * *", "2026-01-03T00:00", 48, "UTC", [0, 42]),
        # The clocks skip 02:30, so the next end is a day away and after the next start.
        ("0 1 * * *", "30 2 * * *", "2026-03-28T12:00", 24, "Europe/Paris", []),
        ("0 0 1 1 *", "0 0 1 7 *", "2026-03-01T00:00", 24, "UTC", [0]),
    ],
)
def test_a_window_is_open_while_its_end_comes_first(start, end, first, hours, timezone, expected):
    assert toggles(start, end, first, hours, timezone) == expected


@pytest.mark.parametrize(
    ("field", "text"),
    [
        ("start", "0 8 * *"),
        ("start", "0 8 * * 7"),
        ("start", "0 18-8 * * *"),
        ("end", "*/0 * * * *"),
        ("end", "0 8 * * *"),
        ("timezone", "Paris"),
        ("timezone", "../etc"),
    ],
)
def test_what_keda_refuses_is_a_fault(field, text):
    window = CronWindow(start="0 8 * * *", end="0 9 * * *", timezone="UTC", replicas=1)
    assert [key for key, _ in window.replace(**{field: text}).faults] == [field]
