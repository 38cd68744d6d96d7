"""The tables and downloads under the SLA charts."""

import json

import numpy as np
import pandas as pd
import streamlit as st

from core.formats.events_export import sla_csv, sla_document
from core.resources.allocations import Allocations
from core.sla.groups import DIMENSIONS, Dimension, group_tasks
from core.sla.inputs import Edges, SlaChoices
from core.sla.metrics import JOB_UPTIMES, PLATFORM_UPTIME, UPTIME_PERCENTILES
from core.sla.sizes import moves, size_table
from core.sla.summary import rounded_uptime
from core.sla.timings import Timings, task_table
from core.sla.verdicts import length
from core.wording import plural
from dashboard.widgets.page import escape

_MOST_ROWS = 1000
_FIGURE = st.column_config.NumberColumn(format="localized")


def show_moves(tasks: pd.DataFrame, dimension: Dimension, edges: Edges) -> None:
    if dimension.bounds(edges) == dimension.bounds(Edges()):
        st.caption("These are Aurora's edges. Move one in the sidebar to see what changes.")
        return
    moved = moves(tasks, dimension, Edges(), edges)
    total = plural(sum(move.tasks for move in moved), "task changes", "tasks change")
    parts = ", ".join(f"{move.tasks:,} from {move.before} to {move.after}" for move in moved)
    st.caption(f"Against Aurora's edges, **{total} bucket**{': ' * bool(moved)}{parts}.")


def show_sizes(tasks: pd.DataFrame, choices: SlaChoices) -> None:
    names = [
        "Size",
        "Range",
        "Tasks",
        "Waiting",
        "Ended",
        "Cores",
        "Memory (MB)",
        "Disk (MB)",
        "GPUs",
    ]
    config = dict.fromkeys(names[2:], _FIGURE)
    chosen = DIMENSIONS.get(choices.grouping)
    for dimension in [chosen] if chosen else DIMENSIONS.values():
        sizes = size_table(tasks, dimension, choices.edges).set_axis(names, axis=1)
        st.markdown(f"**By {dimension.label}**")
        st.dataframe(sizes, hide_index=True, column_config=config)


def show_groups(groups: pd.DataFrame, timings: Timings, choices: SlaChoices) -> None:
    shown = groups.head(_MOST_ROWS)

    def lengths(column: str) -> list[str]:
        return [length(seconds) for seconds in shown[column].tolist()]

    columns = {
        "Group": shown["label"],
        "Tasks": shown["tasks"],
        "Median wait": lengths("median_s"),
        "90th pct": lengths("p90_s"),
        "Still waiting": shown["waiting"],
        "Wait objective": shown["wait_verdict"],
        "Uptime": [rounded_uptime(own) for own in shown[PLATFORM_UPTIME].tolist()],
        "Uptime objective": shown["uptime_verdict"],
        "Down at end": shown["down_at_end"],
    }
    if choices.grouping == "JOB":
        pairs = zip(UPTIME_PERCENTILES, JOB_UPTIMES, strict=True)
        columns |= {f"{percentile}% up for": lengths(name) for percentile, name in pairs}
    picked = st.dataframe(
        pd.DataFrame(columns),
        hide_index=True,
        column_config=dict.fromkeys(("Tasks", "Still waiting", "Down at end"), _FIGURE),
        on_select="rerun",
        selection_mode="single-row",
        key=f"sla-groups-{hash(tuple(shown['group'].tolist()))}",
    ).selection.rows
    cut = f" The worst {_MOST_ROWS:,} are listed; Downloads has all." * (len(groups) > _MOST_ROWS)
    own = " Uptime by size is not one of Aurora's metrics." * (choices.grouping in DIMENSIONS)
    st.caption(
        "Tick a group to see its tasks. Aurora reports the median alone, of waits that ended, "
        f"and shows 0 or 100 for no data.{own}{cut}"
    )
    if picked:
        _show_tasks(shown["group"].iloc[picked[0]], timings, choices)


def _show_tasks(group: str, timings: Timings, choices: SlaChoices) -> None:
    allocations = timings.history.allocations
    groups, frame = group_tasks(allocations, choices.grouping, choices.edges), allocations.frame
    measured = frame["service"] & (frame["production"] == choices.production)
    rows = np.flatnonzero((groups.codes == groups.names.index(group)) & measured)
    tasks = task_table(timings, rows)
    times = [name for name in tasks.columns if name.endswith("_s")]
    tasks = tasks.sort_values(["still_waiting_s", "down_s", "wait_to_running_s"], ascending=False)
    texts = {"id": "Task", "job": "Job", "status": "Status"}
    names = texts | {name: f"{name[:-2].replace('_', ' ').capitalize()} (s)" for name in times}
    shown = tasks.head(_MOST_ROWS)[list(names)].astype(dict.fromkeys(texts, "str"))
    st.dataframe(
        shown.rename(columns=names),
        hide_index=True,
        placeholder="–",
        column_config={names[name]: _FIGURE for name in times},
    )
    st.caption(
        f"{len(shown):,} of {plural(len(tasks), 'task')} in {escape(group)}, the worst first."
    )


def show_downloads(allocations: Allocations, timings: Timings | None, edges: Edges) -> None:
    st.caption("All five groupings, with the edges and the window chosen here.")
    with st.container(horizontal=True):
        st.download_button(
            "Results as CSV",
            lambda: sla_csv(allocations, timings, edges),
            "sla.csv",
            "text/csv",
            icon=":material/download:",
        )
        st.download_button(
            "JSON under Aurora's names",
            lambda: json.dumps(sla_document(allocations, timings, edges), indent=2),
            "sla.json",
            "application/json",
            icon=":material/download:",
        )
