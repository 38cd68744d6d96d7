import random
import re
import time
from datetime import UTC, datetime

import httpx
import pytest
from pydantic import ValidationError

from core.controllers.nomad.schedule import Schedule, never_opens
from tests.core.formats.policy_support import POLICIES, nomad_job
from tests.core.scaling.scenarios import START
from tests.servers import nomad, sleeping_job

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


@pytest.mark.parametrize("start", ["0 0 7 * * *", "daily", "@daily"])
def test_cron_needs_five_fields(start):
    with pytest.raises(ValidationError, match="cron"):
        Schedule(start=start, duration_s=60)


def firings(expression, after, years=9):
    """It is open for the one second of each firing."""
    toggles = Schedule(start=expression, duration_s=1).toggles(after, after + years * 365 * DAY)
    return [after + second for second in toggles[:-1:2].tolist() if second]


@pytest.mark.parametrize("line", (POLICIES / "cronexpr.out").read_text().splitlines())
def test_cron_agrees_with_recorded_cronexpr(line):
    expression, arrow, answer = re.split(" (->|ERR) ", line)
    faults = Schedule(start=expression, duration_s=1).faults
    assert bool(faults) == (arrow == "ERR")
    if not faults:
        times = firings(expression, int(datetime(2024, 3, 1, tzinfo=UTC).timestamp()), 1)[:3]
        assert [f"{datetime.fromtimestamp(time, UTC):%a%d}" for time in times] == answer.split()


FIELDS = [
    "0 30 05 */15 */05 10/20 10-40/7 1,,5, ? 50-10 */60 */005 60",
    "0 8 08 9-17 22-2 22-2,5 */23 3/7 * * */24 24",
    "* * * * ? 1 31 */2 L lw 1W 15W 30W 31w 5,L 20-5 */31 *,5 L-2 0",
    "* * * * ? 2 03 JAN-MAR june 11-2 */12 2/5 OCT,Apr 13",
    "* * ? 0 7 6-7 1-7 0-0 7-2 SAT-SUN FRI-MON MONDAY 01 03-05 1/2 7/2 5-0/2 5L sunL 7#1 MON#5 "
    "3#2,5L *,3 */6 */7 L 8 1#6",
]


def test_cron_agrees_with_real_nomad():
    """A periodic job's next launch comes from the library that the autoscaler uses."""
    chance = random.Random(0)
    job = nomad_job(sleeping_job("tick", job='type = "batch"'))
    with nomad() as agent, httpx.Client(base_url=agent.url, trust_env=False) as client:
        for _ in range(150):
            expression = " ".join(chance.choice(field.split()) for field in FIELDS)
            job["Periodic"] = {"Spec": expression, "SpecType": "cron", "Enabled": True}
            before = int(time.time())
            reply = client.post("/v1/job/tick/plan", json={"Job": job})
            moments = before, int(time.time())
            schedule = Schedule(start=expression, duration_s=1)
            if not schedule.faults or reply.is_success:
                assert (reply.is_success, schedule.faults) == (True, ()), expression
                launch = reply.json()["NextPeriodicLaunch"]
                expected = [int(datetime.fromisoformat(launch).timestamp())] if launch else []
                assert expected in [firings(expression, t, 30)[:1] for t in moments], expression
