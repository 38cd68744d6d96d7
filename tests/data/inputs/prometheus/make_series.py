"""Print three days of made-up one-minute samples as OpenMetrics text."""

import math
import random

START = 1767571200  # 2026-01-05T00:00:00Z
MINUTES = 3 * 24 * 60
GAP = range(600, 630)  # 30 minutes without samples, from 10:00 on day one
rng = random.Random(7)


def load(minute, peak):
    day = 0.6 - 0.4 * math.cos(2 * math.pi * minute / 1440)
    return round(peak * day * rng.uniform(0.95, 1.05), 2)


print("# TYPE demo_requests_per_second gauge")
for service, peak, first in (("web", 900, 0), ("api", 300, 0), ("new", 80, 660)):
    for m in range(first, MINUTES):
        if m not in GAP:
            name = f'demo_requests_per_second{{service="{service}"}}'
            print(f"{name} {load(m, peak)} {START + 60 * m}")
print("# TYPE demo_ratio gauge")
for m in range(MINUTES):
    value = {1: "NaN", 2: "+Inf", 3: "-Inf", 4: "1e-9", 5: "1e22"}.get(m % 10, "0.5")
    print(f"demo_ratio {value} {START + 60 * m}")
print("# EOF")
