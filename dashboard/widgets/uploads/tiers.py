"""Take tiers in place."""

import streamlit as st

from core.errors import InputError, Problem
from core.formats.cells.raw_table import Table
from core.formats.cluster.files import Document
from core.formats.tiers import TIER_FIELDS, read_tiers
from core.tiers.config import TierPlan
from core.workspace import Workspace
from core.workspace.sheets import matches_in, options_in
from core.workspace.tier_changes import plan_of, with_tiers
from dashboard.session import state
from dashboard.widgets.page import escape
from dashboard.widgets.uploads.inbox import Upload
from dashboard.widgets.uploads.table import table_uploader


def tiers_uploader() -> None:
    help_text = (
        "A table of tier, bucket, cpu, mem_mb, network_mbps and disk_mb, as CSV, JSON or Excel. "
        "A row with no bucket is the tier's capacity."
    )
    plan = _users_tiers(state.workspace())
    table_uploader("tiers", help_text, TIER_FIELDS, _load, plan.source if plan else None)
    if plan and plan.source:
        st.caption("  \n".join(map(escape, (f"Loaded tiers from {plan.source}.", *plan.notes))))
    if plan:
        remove = state.changing("Remove the tiers", with_tiers, None)
        st.button("Remove the tiers", icon=":material/delete:", on_click=remove)


def _users_tiers(workspace: Workspace) -> TierPlan | None:
    plan = plan_of(workspace)
    return plan if (plan.current or plan.candidate) and "tiers" not in workspace.sample else None


def _load(document: Document, upload: Upload) -> tuple[str, Workspace]:
    if not isinstance(document.content, Table):
        raise InputError(Problem(message="this is not a table of tiers", source=document.source))
    workspace, cells = state.workspace(), options_in(upload.sheet)
    plan = read_tiers(document.content, matches_in(upload.sheet), cells.reading, cells)
    verb = "Replace the tiers with" if _users_tiers(workspace) else "Load"
    return f"{verb} {document.source}", with_tiers(workspace, plan)
