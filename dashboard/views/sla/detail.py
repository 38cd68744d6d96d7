"""The tabs under the SLA charts."""

import json
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from core.base.wording import listed, plural, span
from core.formats.sla_export import sla_csv, sla_document
from core.resources.allocations import Allocations
from core.resources.amounts import MB_PER_GB
from core.resources.cluster import Cluster
from core.sla.groups import DIMENSIONS, measured_rows, size_table
from core.sla.inputs import SlaChoices
from core.sla.metrics import JOB_UPTIMES, PLATFORM_UPTIME, UPTIME_PERCENTILES
from core.sla.summary import HIDDEN_MISS, MISSES, OVERDUE, rounded_uptime, rounded_wait
from core.sla.timings import Timings, task_table
from core.workspace import Workspace
from dashboard.caches import assumed_running, timings_in
from dashboard.views.sla.results import Measured
from dashboard.widgets.downloads import download_button
from dashboard.widgets.page import escape, tabs
from dashboard.widgets.tables import show_table

_MOST_ROWS = 1000
_MARKED = {MISSES: f"✗ {MISSES}", OVERDUE: f"✗ {OVERDUE}", HIDDEN_MISS: f"! {HIDDEN_MISS}"}


def show_detail(tasks: pd.DataFrame, found: Measured | None, choices: SlaChoices) -> None:
    views = {"Waits and uptime": lambda: _groups(found, choices)} if found else {}
    views["Size buckets"] = lambda: _sizes(tasks, choices)
    views["Downloads"] = lambda: _downloads(found is not None)
    tabs("sla-tab", views)


def _groups(found: Measured, choices: SlaChoices) -> None:
    shown, objective = found.groups.head(_MOST_ROWS), choices.objective
    columns = {
        "Group": shown["label"],
        "Tasks": shown["tasks"],
        "Median wait": [rounded_wait(wait, objective.wait_s) for wait in shown["median_s"]],
        "90th pct": [rounded_wait(wait, objective.wait_s) for wait in shown["p90_s"]],
        "Still waiting": shown["waiting"],
        "Wait objective": shown["wait_verdict"].replace(_MARKED),
        "Uptime": [
            rounded_uptime(uptime, objective.uptime_percent) for uptime in shown[PLATFORM_UPTIME]
        ],
        "Uptime objective": shown["uptime_verdict"].replace(_MARKED),
    }
    if shown["down_at_end"].any():
        columns["Down at end"] = shown["down_at_end"]
    picked = show_table(
        pd.DataFrame(columns),
        "Each group's waits and uptime",
        figures=("Median wait", "90th pct", "Uptime"),
        on_select="rerun",
        selection_mode="single-row",
        key=f"sla-groups-{hash(tuple(shown['group'].tolist()))}",
    ).selection.rows
    history = found.timings.history
    notes = [*assumed_running(history.allocations, history.events)]
    if len(found.groups) > _MOST_ROWS:
        notes.append(f"The worst {_MOST_ROWS:,} are listed; Downloads has all.")
    if choices.grouping in DIMENSIONS:
        notes.append("Uptime by size is not one of Aurora's metrics.")
    events = history.events
    lines = [
        "Tick a group, or press Shift+Space on its row, to see its tasks.",
        " ".join([*notes, *(note for note in found.timings.notes if note not in events.notes)]),
        f"{events.source}: {' '.join(events.notes)}" * bool(events.notes),
    ]
    st.caption("  \n".join(map(escape, filter(None, lines))))
    if picked:
        _tasks(shown.iloc[picked[0]], found.timings, choices.replace(production=found.production))


def _tasks(group: "pd.Series[Any]", timings: Timings, choices: SlaChoices) -> None:
    tasks = task_table(timings, measured_rows(timings.history.allocations, group["group"], choices))
    tasks = tasks.sort_values(["still_waiting_s", "down_s", "wait_to_running_s"], ascending=False)
    shown = tasks.head(_MOST_ROWS)
    wait = partial(rounded_wait, objective_s=choices.objective.wait_s)
    lengths = {
        name[:-2].replace("_", " ").capitalize(): shown[name].map(
            wait if "wait" in name else span, na_action="ignore"
        )
        for name in shown.columns
        if name.endswith("_s") and shown[name].notna().any()
    }
    extent = f"{len(shown):,} of " * (len(tasks) > len(shown)) + plural(len(tasks), "task")
    lines = [f"**{extent} in {escape(group['label'])}**, the worst first."]
    if pd.notna(group.get(JOB_UPTIMES[0])):
        pairs = zip(UPTIME_PERCENTILES, JOB_UPTIMES, strict=True)
        up_for = listed([f"{percentile}% for {span(group[name])}" for percentile, name in pairs])
        lines.append(f"Running tasks have been up: {up_for}.")
    st.markdown("  \n".join(lines))
    texts = {"Task": shown["id"], "Job": shown["job"], "Status": shown["status"]}
    if choices.grouping == "JOB":
        del texts["Job"]
    show_table(pd.DataFrame(texts | lengths), "The group's tasks", figures=lengths)


def _sizes(tasks: pd.DataFrame, choices: SlaChoices) -> None:
    chosen = DIMENSIONS.get(choices.grouping)
    for dimension in [chosen] if chosen else DIMENSIONS.values():
        sizes = size_table(tasks, dimension, choices.edges)
        # Where no task gives a resource, its total is unknown, and not 0.
        sizes[[name for name in ("cpu", "mem_mb") if not sizes[name].any()]] = float("nan")
        columns = {
            f"{dimension.label} size": sizes["size"],
            **{name.capitalize(): sizes[name] for name in ("range", "tasks", "waiting", "ended")},
            "Cores": sizes["cpu"].round(1),
            "Memory (GB)": (sizes["mem_mb"] / MB_PER_GB).round(1),
            "Disk (GB)": (sizes["disk_mb"] / MB_PER_GB).round(1),
            "GPUs": sizes["gpu"].round(1),
        }
        show_table(pd.DataFrame(columns), f"What each {dimension.label} bucket holds")


def _downloads(has_timings: bool) -> None:
    def inputs(workspace: Workspace) -> tuple[Allocations, Timings | None, SlaChoices]:
        tasks, events = (workspace.cluster or Cluster()).tasks, workspace.events
        choices = workspace.sla_choices
        if not (has_timings and events):
            return tasks, None, choices
        return tasks, timings_in(tasks, events, choices.start_ms, choices.end_ms), choices

    st.caption(
        "All five groupings, with the edges, the window and the tasks chosen here. Aurora reports "
        "the median alone, of waits that ended, and 0 or 100 for no data."
    )
    with st.container(horizontal=True):
        download_button(
            "Results as CSV",
            lambda workspace: sla_csv(*inputs(workspace)),
            "sla.csv",
            "text/csv",
            key="sla-csv",
        )
        download_button(
            "JSON under Aurora's names",
            lambda workspace: json.dumps(sla_document(*inputs(workspace)), indent=2),
            "sla.json",
            "application/json",
            key="sla-json",
        )
