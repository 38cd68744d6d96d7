"""The answer, the chart, the table and the details: all that an edited guarantee changes."""

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from core.errors import InputError
from core.tiers import reasons
from core.tiers.admission import Admission, compared, most_notable
from core.tiers.config import TierPlan
from core.workspace import Workspace
from core.workspace.tier_changes import plan_of
from dashboard.caches import assumed_running
from dashboard.charts.tiers import MOST_BUCKETS, plot_buckets
from dashboard.session import state
from dashboard.views.tiers import controls, detail, editor, results
from dashboard.widgets import page


@page.fragment("tiers-workbench")
def workbench(sidebar: DeltaGenerator) -> None:
    """One fragment holds the controls and all that they change. The chart goes out first."""
    workspace = state.workspace()
    try:
        reasons.require_sizes(results.allocations_in(workspace))
    except InputError as error:
        page.answer("The tasks' sizes are unknown, so there is nothing to share out.")
        page.show_refusal(error, "Match the columns under Use your own allocations and tiers.")
        return
    plan, (current, candidate) = plan_of(workspace), results.admissions(workspace)
    buckets = compared(current, candidate)
    has_tasks = results.allocations_in(workspace) is not None
    lead, for_chart = st.container(), st.container()
    if has_tasks:
        with for_chart:
            _chart(plan, buckets)
        with lead:
            _answer(workspace, current, candidate)
            if plan.candidate is None:
                editor.offer_draft(bool(candidate.demand.tiers))
    with sidebar:
        if chosen := controls.choices(plan, current, candidate):
            controls.guarantee_slider(plan, buckets, *chosen)
        controls.edit_buttons(plan)
    if has_tasks or plan.current or plan.candidate:
        _warnings(candidate)
        editor.editor(plan, buckets)
        detail.show_downloads(candidate)
        page.tabs(
            "tiers-tab",
            {
                "Queue": lambda: detail.show_queue(current, candidate),
                "Idle guarantees": lambda: detail.show_reserves(candidate),
                "Suggest a guarantee": lambda: detail.show_suggestion(candidate),
            },
        )


def _answer(workspace: Workspace, current: Admission, candidate: Admission) -> None:
    tasks, headline = results.allocations_in(workspace), reasons.headline(current, candidate)
    more = reasons.coverage(candidate, tasks) + assumed_running(tasks, workspace.events)
    if "allocations" in workspace.sample and "tiers" not in workspace.sample and candidate.config:
        headline = f"On the sample's tasks: {headline}"
        more.append("Load your allocations to see what your tiers do with yours.")
    page.answer(headline, *more)


def _chart(plan: TierPlan, buckets: pd.DataFrame) -> None:
    if len(shown := most_notable(buckets, MOST_BUCKETS)):
        alt = "Usage against guarantee, and dominant share, by bucket"
        page.chart(plot_buckets(shown, plan.resource), "buckets", alt)
    if len(shown) < len(buckets):
        st.caption(
            f"{len(shown)} of {len(buckets):,} buckets: those edited, then the most refused."
        )


def _warnings(candidate: Admission) -> None:
    place, warnings = st.container(), reasons.warnings(candidate)
    if strays := reasons.misplaced(candidate):
        warnings.append(
            f"The tasks of {reasons.names_text(strays)} are not in the tier that guarantees them. "
            "To move them there, turn on Tasks follow their guarantee."
        )
    if warnings:
        place.warning("  \n".join(map(page.escape, warnings)), icon=":material/warning:")
