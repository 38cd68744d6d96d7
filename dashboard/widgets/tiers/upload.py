"""Take tiers in place."""

import streamlit as st

from core.errors import InputError, Problem
from core.formats.cluster.files import Document
from core.formats.mapping import Match
from core.formats.options import ReadOptions
from core.formats.table import Table
from core.formats.tiers import TIER_FIELDS, read_tiers
from core.tier_changes import with_tiers
from core.workspace import Workspace
from dashboard import state
from dashboard.widgets.page import escape
from dashboard.widgets.table_upload import table_uploader


def tiers_uploader() -> None:
    help_text = (
        "A table of tier, bucket, cpu, mem_mb, network_mbps and disk_mb, as CSV or JSON. "
        "A row with no bucket is the tier's capacity."
    )
    workspace = state.workspace()
    source = workspace.tiers.source if workspace.tiers and "tiers" not in workspace.sample else None
    table_uploader("tiers", help_text, TIER_FIELDS, _load, source)
    if workspace.tiers and source:
        lines = (f"Loaded tiers from {workspace.tiers.source}.", *workspace.tiers.notes)
        st.caption("  \n".join(map(escape, lines)))


def _load(
    document: Document, columns: tuple[Match, ...], reading: ReadOptions, correcting: bool
) -> tuple[str, Workspace]:
    if not isinstance(document.content, Table):
        raise InputError(Problem(message="this is not a table of tiers", source=document.source))
    plan = read_tiers(document.content, columns, reading)
    return f"Load {document.source}", with_tiers(state.workspace(), plan)
