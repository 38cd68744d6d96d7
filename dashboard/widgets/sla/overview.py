"""The SLA page's answer, and the two charts that back it."""

from typing import NamedTuple

import pandas as pd
import streamlit as st

from core.sla.groups import DIMENSIONS
from core.sla.inputs import Edges, SlaChoices, Target
from core.sla.metrics import PLATFORM_UPTIME
from core.sla.sizes import histogram, size_table
from core.sla.summary import sentences
from core.sla.timings import Timings
from core.sla.verdicts import size_headline
from dashboard.charts import sla as charts
from dashboard.widgets.page import answer, chart, escape
from dashboard.widgets.sla import detail, results


class Measured(NamedTuple):
    timings: Timings
    target: Target
    groups: pd.DataFrame
    """In the chosen grouping: sizes in order, jobs with the lowest uptime first."""
    jobs: pd.DataFrame


def measured(timings: Timings, choices: SlaChoices) -> Measured:
    chosen = choices.target
    target = chosen if chosen and chosen in timings.waits else timings.furthest_target
    scope = (choices.production, target, choices.objective)
    # No edge changes a job, so moving one leaves this table in the cache.
    jobs = results.groups(timings, "JOB", Edges(), *scope)
    if choices.grouping == "JOB":
        groups = jobs.sort_values([PLATFORM_UPTIME, "median_s"], ascending=[True, False])
    else:
        groups = results.groups(timings, choices.grouping, choices.edges, *scope)
    return Measured(timings, target, groups, jobs)


def show_overview(tasks: pd.DataFrame, found: Measured | None, choices: SlaChoices) -> None:
    dimension, edges = DIMENSIONS.get(choices.grouping), choices.edges
    if found:
        answer(*sentences(found.groups, found.jobs, found.target))
    elif dimension:
        answer(size_headline(size_table(tasks, dimension, edges), dimension))
    left, right = st.columns(2)
    with left:
        if dimension:
            sizes = histogram(tasks, dimension, edges)
            figure = charts.plot_sizes(sizes, dimension, dimension.bounds(edges))
            chart(figure, "sizes", "Task sizes, with the bucket edges")
        elif found:
            figure = charts.plot_uptime(found.groups.head(charts.MOST_GROUPS), choices.objective)
            chart(figure, "uptime", "Time down by group, against the objective")
    with right:
        if found:
            groups = found.groups
            if not dimension:
                groups = groups.sort_values(["median_s", "waited_s"], ascending=False)
            shown = groups.head(charts.MOST_GROUPS)
            figure = charts.plot_waits(shown, found.target, choices.objective)
            chart(figure, "waits", "Waits by group, against the objective")
        elif dimension:
            figure = charts.plot_bucket_totals(size_table(tasks, dimension, edges), dimension)
            chart(figure, "totals", "Resources asked for in each size bucket")
    if dimension:
        detail.show_moves(tasks, dimension, edges)
    elif found and len(found.groups) > charts.MOST_GROUPS:
        st.caption(
            f"Each chart shows its worst {charts.MOST_GROUPS} of {len(found.groups):,} jobs."
        )


def show_groups(found: Measured | None, choices: SlaChoices) -> None:
    if found:
        detail.show_groups(found.groups, found.timings, choices)
        st.caption("  \n".join(map(escape, found.timings.notes)))
    else:
        st.caption("No data: waits and uptime come from events.")
