"""The SLA answer in short sentences, rounded for reading at a glance."""

import math

import numpy as np
import pandas as pd

from core.sla.inputs import Target
from core.sla.metrics import PLATFORM_UPTIME
from core.sla.verdicts import MISSES, NO_DATA
from core.wording import number, plural, span


def rounded_uptime(uptime_percent: float) -> str:
    """Keep two digits of the downtime, and round down, so that any downtime is below 100%."""
    if math.isnan(uptime_percent):
        return NO_DATA
    down = max(round(100 - uptime_percent, 9), 0.001)
    scale = 10 ** min(max(1 - math.floor(math.log10(down)), 0), 3)
    return f"{number(math.floor(round(uptime_percent * scale, 6)) / scale, 6)}%"


def sentences(groups: pd.DataFrame, jobs: pd.DataFrame, target: Target) -> list[str]:
    """Who waits longest, who still waits and who is down, from two `judged` tables."""
    if groups["median_s"].notna().any():
        worst = groups.iloc[int(np.nanargmax(groups["median_s"].to_numpy()))]
        who = f"Tasks in {worst['label']} wait longest:" if len(groups) > 1 else "Tasks wait"
        found = [f"{who} a median {span(worst['median_s'])} to {target}."]
    else:
        found = [f"No wait to {target} ends in this window."]
    if waiting := int(jobs["waiting"].sum()):
        found.append(f"{plural(waiting, 'task is', 'tasks are')} still waiting.")
    uptimes = jobs[PLATFORM_UPTIME].to_numpy()
    if missing := int((jobs["uptime_verdict"] == MISSES).sum()):
        lowest = int(np.nanargmin(uptimes))
        found.append(
            f"{plural(missing, 'job misses', 'jobs miss')} the uptime objective: "
            f"{jobs['label'].iloc[lowest]} has {rounded_uptime(uptimes[lowest])}."
        )
    elif not np.isnan(uptimes).all():
        found.append("No job misses the uptime objective.")
    return found
