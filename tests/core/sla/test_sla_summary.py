import math

import pandas as pd
import pytest

from core.sla.summary import rounded_uptime, sentences


@pytest.mark.parametrize(
    ("uptime", "text"),
    [
        (96.654, "96.6%"),
        (99.8929, "99.89%"),
        (99.9, "99.9%"),
        (99.99999, "99.999%"),
        (100, "100%"),
        (42.7, "42%"),
        (0, "0%"),
        (math.nan, "no data"),
    ],
)
def test_uptime_keeps_two_digits_of_the_downtime(uptime, text):
    assert rounded_uptime(uptime) == text


def test_without_waits_the_answer_leads_with_who_is_down():
    jobs = pd.DataFrame(
        {"label": ["web", "db"], "platform_uptime_percent": [99.0, 96.0], "median_s": math.nan}
    ).assign(waiting=0, uptime_verdict="misses")
    assert sentences(jobs, jobs, "RUNNING") == [
        "2 jobs miss the uptime objective: at worst, db has 96%.",
        "No wait to RUNNING ends in this window.",
    ]
