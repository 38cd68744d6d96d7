import pytest
from pydantic import ValidationError

from core.scaling.schedule import Schedule, never_opens
from tests.core.scaling.scenarios import START

HOUR, DAY = 3600, 86400


@pytest.mark.parametrize(
    ("schedule", "toggles"),
    [
        (Schedule(start="0 22 * * *", duration_s=3 * HOUR), [0, HOUR, 22 * HOUR, 25 * HOUR]),
        (Schedule(start="0 0 * * 7", duration_s=HOUR), [3 * DAY, 3 * DAY + HOUR]),
        (Schedule(start="0 0 2 * SAT", duration_s=1), [DAY, DAY + 1, 2 * DAY, 2 * DAY + 1]),
        (Schedule(start="0 0 29 FEB *", end="0 1 1 1 *"), []),
        (Schedule(start="0 0 1 JUL *", end="0 1 2 JAN *"), [0, DAY + HOUR]),
        (Schedule(start="0 0 30 2 *", duration_s=60), [0]),
    ],
)
def test_a_schedule_opens_and_closes(schedule, toggles):
    assert schedule.toggles(START, START + 4 * DAY)[:-1].tolist()[:4] == toggles


def test_impossible_and_empty_schedules_are_known():
    assert never_opens(Schedule(start="0 0 30 2 *", duration_s=60))
    assert never_opens(Schedule(start="0 8 * * *", end="0 8 * * *"))
    assert not never_opens(Schedule(start="0 0 29 2 *", duration_s=60))


@pytest.mark.parametrize("start", ["0 24 * * *", "0 0 7 * * *", "daily"])
def test_bad_cron_is_refused(start):
    with pytest.raises(ValidationError, match="cron"):
        Schedule(start=start, duration_s=60)
