import math

import pytest

from core.sla.summary import rounded_uptime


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
