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
from dashboard.widgets.table_upload import load_once


def tiers_uploader() -> None:
    key = "tiers-upload"
    upload = st.file_uploader(
        "Tiers",
        key=f"{key}-file",
        help="A table of tier, bucket, cpu, mem_mb, network_mbps and disk_mb, as CSV or JSON. "
        "A row with no bucket is the tier's capacity.",
    )
    if upload:
        load_once(upload, TIER_FIELDS, _load, key)
    workspace = state.workspace()
    if workspace.tiers and workspace.tiers.source and "tiers" not in workspace.sample:
        lines = (f"Loaded tiers from {workspace.tiers.source}.", *workspace.tiers.notes)
        st.caption("  \n".join(map(escape, lines)))


def _load(document: Document, columns: tuple[Match, ...], reading: ReadOptions) -> Workspace:
    if not isinstance(document.content, Table):
        raise InputError(Problem(message="this is not a table of tiers", source=document.source))
    return with_tiers(state.workspace(), read_tiers(document.content, columns, reading))
