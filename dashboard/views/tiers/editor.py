"""The table in which capacities and guarantees are edited."""

import pandas as pd
import streamlit as st

from core.tiers.admission import keys_of
from core.tiers.config import (
    CAPACITY,
    RESOURCES,
    UNFILLED,
    TierConfig,
    TierPlan,
    exactly,
    with_typed,
)
from core.tiers.reasons import RESOURCE_NAMES
from core.workspace.tier_changes import edited_tiers, with_drafted_tiers
from dashboard.session import state
from dashboard.widgets.page import keeping_refusal, show_kept_refusal
from dashboard.widgets.tier_plan import RESOURCE_LABELS, change_plan

_SHARES = {
    "current_allocation_share": ("Share now", "The current allocation share: the bucket's weight."),
    "allocation_share": ("Share, edited", "The candidate's allocation share."),
    "allocation_share_set_by": ("Set by", "The resource that the candidate guarantees most of."),
}
_SHOWN, _ROUND, _REFUSAL = "tiers-editor:shown", "tiers-editor:round", "tiers-editor:refusal"

Keys = list[tuple[int, str]]


def editor(held: TierPlan, buckets: pd.DataFrame) -> None:
    """List every tier and bucket in use. A row with nothing in it sets nothing."""
    tiers = held.candidate or UNFILLED
    rows = {row.key: row for row in tiers.rows}
    places = {key: at for at, key in enumerate(keys_of(buckets))}
    known = {*rows, *places, *(row.key for row in (held.current.rows if held.current else ()))}
    keys = sorted(known | {(tier, "") for tier, _ in known})
    shares = buckets[list(_SHARES)].reindex([places.get(key, -1) for key in keys])

    def figures(resource: str) -> "pd.Series[str]":
        shown = rows if resource in tiers.weighed else {}
        texts = [exactly(getattr(shown[key], resource)) if key in shown else None for key in keys]
        return pd.Series(texts, dtype="str")

    table = pd.DataFrame(
        {"tier": [tier for tier, _ in keys], "bucket": [name or CAPACITY for _, name in keys]}
        | {resource: figures(resource) for resource in RESOURCES}
        | {name: column.array for name, column in shares.replace(RESOURCE_NAMES).items()}
    )
    widget, config = _widget_key(tiers, keys), st.column_config
    st.data_editor(
        table,
        key=widget,
        on_change=_apply,
        args=(widget, keys),
        hide_index=True,
        placeholder="",
        disabled=["tier", "bucket", *_SHARES],
        column_config={"tier": config.NumberColumn("Tier"), "bucket": config.TextColumn("Bucket")}
        # A column of numbers would silently drop "61,000", which is how it shows that number.
        | {
            name: config.TextColumn(label, alignment="right")
            for name, label in RESOURCE_LABELS.items()
        }
        | {
            name: config.TextColumn(label, help=text)
            if name.endswith("set_by")
            else config.NumberColumn(label, help=text, format="%.3g")
            for name, (label, text) in _SHARES.items()
        },
    )
    show_kept_refusal(_REFUSAL)
    st.caption(
        "Type over a figure to edit the candidate, and clear a row's figures to remove it. "
        "A tier with no capacity has the sum of its guarantees."
    )


def _widget_key(tiers: TierConfig, keys: Keys) -> str:
    """The table keeps what was typed and lays it over its data, so other data needs a new table."""
    if st.session_state.get(_SHOWN) != (tiers, keys):
        st.session_state[_SHOWN] = tiers, keys
        st.session_state[_ROUND] = st.session_state.get(_ROUND, 0) + 1
    return f"tiers-editor-{st.session_state[_ROUND]}"


def _apply(widget: str, keys: Keys) -> None:
    before = tiers = edited_tiers(state.workspace())
    if widget != _widget_key(tiers, keys):
        return
    edits = st.session_state[widget]["edited_rows"]
    del st.session_state[_SHOWN]
    with keeping_refusal(_REFUSAL):
        for place, cells in edits.items():
            tiers = with_typed(tiers, *keys[int(place)], cells)
        # While it holds only plain figures the table stays, and keeps the keyboard's focus.
        if all(text and text.strip() for cells in edits.values() for text in cells.values()):
            st.session_state[_SHOWN] = tiers, keys
        if tiers != before:
            change_plan("Edit the tiers", candidate=tiers if tiers.rows else None)


def offer_draft(has_tasks: bool) -> None:
    st.info(
        "No tiers are set, so the order of the queue is approximate. Start from what runs today, "
        "type guarantees into the table, or load a file.",
        icon=":material/info:",
    )
    st.button(
        "Start from today's usage",
        type="primary",
        disabled=not has_tasks,
        on_click=lambda: state.change("Draft the tiers", with_drafted_tiers(state.workspace())),
        help="Guarantee each bucket what it uses, and size each tier for its queue as well.",
    )
