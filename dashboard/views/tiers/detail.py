"""What is under the Tiers editor: downloads, the queue, idle guarantees and suggestions."""

import numpy as np
import pandas as pd
import streamlit as st

from core.base.model import Bools
from core.formats.tabular.csv_export import write_csv
from core.formats.tiers import tiers_csv, tiers_json
from core.tiers import reasons
from core.tiers.admission import Admission, changed_outcomes, idle_guarantees, keys_of, tier_totals
from core.tiers.config import Allotment, exactly
from core.tiers.reasons import queue_table
from core.workspace import Workspace
from core.workspace.tier_changes import edited_tiers, with_allotment
from dashboard.session import state
from dashboard.views.tiers.controls import bucket_label
from dashboard.views.tiers.results import admissions, allocations_in, suggestion_for
from dashboard.widgets.downloads import download_button
from dashboard.widgets.page import escape
from dashboard.widgets.tables import show_table
from dashboard.widgets.tier_plan import RESOURCE_LABELS, plan

_MOST_ROWS = 200
_FIGURE = st.column_config.NumberColumn(format="localized")


def show_queue(current: Admission, candidate: Admission) -> None:
    tried = candidate.tried
    if not len(tried):
        st.caption("The queue is the allocations that are PENDING and have no host.")
        return
    changed = changed_outcomes(current, candidate)
    views = {
        "All": np.ones_like(changed),
        "Changed by the edit": changed,
        "Refused": ~tried["admitted"].to_numpy(),
    }
    view = st.segmented_control(
        "Show", list(views), default="All", key="tiers-view", label_visibility="collapsed"
    )
    turns = np.flatnonzero(views[view or "All"])
    first = turns[:_MOST_ROWS]
    _show_tasks(candidate.named(tried.iloc[first]), changed[first], len(turns))


def _show_tasks(first: pd.DataFrame, changed: Bools | bool, count: int) -> None:
    wraps = not first["admitted"].all()
    show_table(queue_table(first, changed), "The queue, in the order tried", wraps=wraps)
    if count > len(first):
        st.caption(f"The first {len(first)} of {count:,}. The download has the whole queue.")


def show_reserves(candidate: Admission) -> None:
    st.caption(
        "An idle guarantee stays reserved: no other bucket can use it. "
        "Tasks beyond their guarantee get only what remains of the tier."
    )
    for table in (idle_guarantees(candidate), tier_totals(candidate)):
        st.markdown("**Tiers, before any admission**" if "idle" in table else "**Idle guarantees**")
        named = table.rename(columns=RESOURCE_LABELS).rename(columns=lambda n: n[0].upper() + n[1:])
        st.dataframe(
            named, hide_index=True, column_config=dict.fromkeys(named.columns[2:], _FIGURE)
        )


def show_suggestion(candidate: Admission) -> None:
    config, tasks = candidate.config, allocations_in(state.workspace())
    starved = candidate.buckets[candidate.buckets["refused"] > 0]
    if config is None or not len(starved):
        st.caption("No task is refused, so no guarantee needs raising.")
        return
    starved = starved.sort_values("refused", ascending=False, kind="stable")
    tier, bucket = st.selectbox(
        "Bucket with refused tasks",
        keys_of(starved),
        format_func=bucket_label,
        width=360,
    )
    found = suggestion_for(config, tasks, tier, bucket, plan().follow_guarantees)
    displaced = found.displaced
    sentence, effects = reasons.advice(found)
    st.markdown(f"**{escape(sentence)}** {escape(effects)}")
    if found.covering != found.smallest:
        covering = reasons.resources_text(found.covering.amounts)
        st.caption(f"It leans on what remains of the tier. To rely on nothing else: {covering}.")
    for warning in reasons.warnings(found.outcome):
        st.warning(f"With it: {escape(warning)}", icon=":material/warning:")
    idle = idle_guarantees(found.outcome)
    idle["cpu"] = np.floor((100 * idle["cpu"]).round(7)) / 100
    idle = idle[(idle["tier"] == tier) & (idle["bucket"] != bucket) & (idle["cpu"] > 0)]
    if len(idle):
        spare = idle.nlargest(3, "cpu")[["bucket", "cpu"]].to_numpy()
        listed = ", ".join(f"{name} ({exactly(cores)} cores)" for name, cores in spare)
        st.caption(escape(f"Idle guarantees in this tier that it could be taken from: {listed}."))
    st.button(
        "Use this guarantee",
        type="primary",
        on_click=_use,
        args=(found.smallest,),
    )
    if len(displaced):
        _show_tasks(displaced.head(_MOST_ROWS), True, len(displaced))


def _use(guarantee: Allotment) -> None:
    state.change("Use the suggested guarantee", with_allotment(state.workspace(), guarantee))


def show_downloads(candidate: Admission) -> None:
    has_rows, is_sample = bool(candidate.config), "allocations" in state.workspace().sample
    queue = "sample-queue.csv" if is_sample else "queue.csv"
    files = (
        ("Tiers as CSV", lambda held: tiers_csv(edited_tiers(held)), "tiers.csv", has_rows),
        ("Tiers as JSON", lambda held: tiers_json(edited_tiers(held)), "tiers.json", has_rows),
        ("The queue as CSV", _queue_csv, queue, len(candidate.tried)),
    )
    with st.container(horizontal=True):
        for label, make, name, offered in files:
            download_button(
                label,
                make,
                name,
                "text/csv" if name.endswith("csv") else "application/json",
                key=name.removeprefix("sample-").replace(".", "-"),
                disabled=not offered,
                help="With your edits. A file of tiers loads again unchanged.",
            )


def _queue_csv(workspace: Workspace) -> bytes:
    current, candidate = admissions(workspace)
    return write_csv(queue_table(candidate.queue, changed_outcomes(current, candidate)))
