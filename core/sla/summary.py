"""The SLA answer in short sentences, rounded for reading at a glance."""

import math

import numpy as np
import pandas as pd

from core.sla.groups import Dimension
from core.sla.inputs import Target
from core.sla.metrics import PLATFORM_UPTIME
from core.sla.verdicts import MISSES, NO_DATA
from core.wording import number, percent, plural, span


def rounded_uptime(uptime_percent: float) -> str:
    """Keep two digits of the downtime, and round down, so that any downtime is below 100%."""
    if math.isnan(uptime_percent):
        return NO_DATA
    down = max(round(100 - uptime_percent, 9), 0.001)
    scale = 10 ** min(max(1 - math.floor(math.log10(down)), 0), 3)
    return f"{number(math.floor(round(uptime_percent * scale, 6)) / scale, 6)}%"


def length(seconds: float) -> str:
    return NO_DATA if math.isnan(seconds) else span(seconds)


def size_headline(sizes: pd.DataFrame, dimension: Dimension) -> str:
    if not (total := int(sizes["tasks"].sum())):
        return "There are no tasks to put into buckets."
    most = sizes.iloc[int(sizes["tasks"].argmax())]
    part = f"{percent(most['tasks'] / total)} of {plural(total, 'task')}"
    return f"The commonest {dimension.label} size is {most['size']} ({most['range']}): {part}."


def sentences(groups: pd.DataFrame, jobs: pd.DataFrame, target: Target) -> list[str]:
    """Who waits longest, who still waits and who is down, from two `judged` tables.

    The first is the headline, so what has no data comes last.
    """
    waiting = int(jobs["waiting"].sum())
    still = f"{plural(waiting, 'task is', 'tasks are')} still waiting." if waiting else ""
    found = [*filter(None, (still, _who_is_down(jobs)))]
    if groups["median_s"].isna().all():
        return [*found, f"No wait to {target} ends in this window."]
    worst = groups.iloc[int(np.nanargmax(groups["median_s"].to_numpy()))]
    who = f"Tasks in {worst['label']} wait longest:" if len(groups) > 1 else "Tasks wait"
    return [f"{who} a median {span(worst['median_s'])} to {target}.", *found]


def _who_is_down(jobs: pd.DataFrame) -> str:
    uptimes = jobs[PLATFORM_UPTIME].to_numpy()
    if np.isnan(uptimes).all():
        return ""
    if not (missing := int((jobs["uptime_verdict"] == MISSES).sum())):
        return "No job misses the uptime objective."
    lowest = int(np.nanargmin(uptimes))
    return (
        f"{plural(missing, 'job misses', 'jobs miss')} the uptime objective: "
        f"{'at worst, ' * (missing > 1)}{jobs['label'].iloc[lowest]} has "
        f"{rounded_uptime(uptimes[lowest])}."
    )
