"""What is under the Tiers editor: downloads, the queue, idle guarantees and suggestions."""

import numpy as np
import pandas as pd
import streamlit as st

from core.formats.csv_export import write_csv
from core.formats.tiers import tiers_csv, tiers_json
from core.model import Bools
from core.tiers import reasons
from core.tiers.admission import Admission, changed_outcomes
from core.tiers.compare import idle_guarantees, keys_of, tier_totals
from core.tiers.config import TierConfig
from core.wording import number
from dashboard.widgets.page import escape
from dashboard.widgets.tiers.controls import bucket_label
from dashboard.widgets.tiers.editor import RESOURCE_LABELS
from dashboard.widgets.tiers.results import allocations, plan, reset_plan, suggestion_for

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


def _task_table(tasks: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Turn": tasks.index + 1,
            "Task": tasks["id"],
            "Tier": tasks["tier"],
            "Bucket": tasks["bucket"],
            "Cores": tasks["cpu"],
            "Outcome": np.where(tasks["admitted"], "admitted", "refused"),
            "Reason": reasons.reasons(tasks),
        }
    )


def _show_tasks(first: pd.DataFrame, changed: Bools | bool, count: int) -> None:
    table = _task_table(first)
    table["Outcome"] = np.where(changed, "newly " + table["Outcome"], table["Outcome"])
    wide = st.column_config.TextColumn(width=720)
    st.dataframe(table, hide_index=True, column_config={"Reason": wide})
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


def show_suggestion(config: TierConfig | None, candidate: Admission) -> None:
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
    found = suggestion_for(config, allocations(), tier, bucket, plan().follow_guarantees)
    displaced = found.displaced
    sentence, effects = reasons.advice(found)
    st.markdown(f"**{escape(sentence)}** {escape(effects)}")
    if found.covering != found.smallest:
        covering = reasons.resources_text(found.covering.amounts)
        st.caption(f"It leans on what remains of the tier. To rely on nothing else: {covering}.")
    for warning in reasons.warnings(found.outcome):
        st.warning(f"With it: {escape(warning)}", icon=":material/warning:")
    idle = idle_guarantees(candidate)
    idle = idle[(idle["tier"] == tier) & (idle["bucket"] != bucket) & (idle["cpu"] > 0)]
    if len(idle):
        spare = idle.nlargest(3, "cpu")[["bucket", "cpu"]].to_numpy()
        listed = ", ".join(f"{name} ({number(cores)} cores)" for name, cores in spare)
        st.caption(escape(f"Idle guarantees in this tier that it could be taken from: {listed}."))
    st.button(
        "Use this guarantee",
        type="primary",
        on_click=reset_plan,
        kwargs={"candidate": found.outcome.config},
    )
    if len(displaced):
        _show_tasks(displaced.head(_MOST_ROWS), True, len(displaced))


def show_downloads(config: TierConfig | None, candidate: Admission) -> None:
    tiers = config or TierConfig()
    queued = len(candidate.tried)
    files = (
        ("Tiers as CSV", lambda: tiers_csv(tiers), "tiers.csv", tiers.rows),
        ("Tiers as JSON", lambda: tiers_json(tiers), "tiers.json", tiers.rows),
        ("The queue as CSV", lambda: write_csv(_task_table(candidate.queue)), "queue.csv", queued),
    )
    with st.container(horizontal=True):
        for label, write, name, offered in files:
            st.download_button(
                label,
                write,
                name,
                icon=":material/download:",
                on_click="ignore",
                key=name.replace(".", "-"),
                disabled=not offered,
                help="With your edits. A file of tiers loads again unchanged.",
            )
