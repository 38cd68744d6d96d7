"""The SLA results, each kept for as long as what it depends on stays the same."""

from functools import lru_cache

import pandas as pd

from core.resources.allocations import Allocations
from core.sla import history, sizes, timings
from core.sla.inputs import Edges, Events, Grouping, Objective, Target
from core.sla.metrics import group_metrics
from core.sla.timings import Timings
from core.sla.verdicts import judged

join = lru_cache(maxsize=2)(history.join)
measure = lru_cache(maxsize=4)(timings.measure)


def timings_in(
    allocations: Allocations, events: Events, start_ms: int | None = None, end_ms: int | None = None
) -> Timings:
    joined = join(allocations, events)
    return measure(joined, joined.window(start_ms, end_ms))


@lru_cache(maxsize=2)
def counted_tasks(allocations: Allocations, count_ended: bool) -> pd.DataFrame:
    return sizes.counted_tasks(allocations.frame, count_ended)


@lru_cache(maxsize=8)
def groups(
    measured: Timings,
    grouping: Grouping,
    edges: Edges,
    production: bool,
    target: Target,
    objective: Objective,
) -> pd.DataFrame:
    table = group_metrics(measured, grouping, edges)
    return judged(table[table["production"] == production], target, objective)
