"""The SLA results, each kept for as long as what it depends on stays the same."""

from functools import lru_cache
from typing import NamedTuple

import pandas as pd

from core.resources.allocations import Allocations
from core.sla import groups as buckets
from core.sla.inputs import Edges, Grouping, Objective, SlaChoices, Target
from core.sla.metrics import group_metrics
from core.sla.summary import judged, worst_first
from core.sla.timings import Timings


@lru_cache(maxsize=2)
def counted_tasks(allocations: Allocations, count_ended: bool) -> pd.DataFrame:
    return buckets.counted_tasks(allocations.frame, count_ended)


class Measured(NamedTuple):
    timings: Timings
    target: Target
    production: bool
    groups: pd.DataFrame
    """In the chosen grouping: sizes in order, jobs with the lowest uptime first."""
    jobs: pd.DataFrame


def measured(timings: Timings, choices: SlaChoices) -> Measured:
    target = timings.target(choices.target)
    production = timings.history.side(choices.production)
    scope = (production, target, choices.objective)
    # No edge changes a job, so moving one leaves this table in the cache.
    jobs = _groups(timings, "JOB", Edges(), True, *scope)
    if choices.grouping == "JOB":
        groups = worst_first(jobs)
    else:
        groups = _groups(timings, choices.grouping, choices.edges, choices.count_ended, *scope)
    return Measured(timings, target, production, groups, jobs)


@lru_cache(maxsize=8)
def _groups(
    timings: Timings,
    grouping: Grouping,
    edges: Edges,
    count_ended: bool,
    production: bool,
    target: Target,
    objective: Objective,
) -> pd.DataFrame:
    table = group_metrics(timings, grouping, edges, count_ended)
    return judged(table[table["production"] == production], target, objective)
