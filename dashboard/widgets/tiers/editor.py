"""The table in which capacities and guarantees are edited."""

import numpy as np
import pandas as pd
import streamlit as st
from pydantic import ValidationError

from core.impact.words import RESOURCE_NAMES
from core.tiers.compare import keys_of
from core.tiers.config import RESOURCES, TierConfig, TierPlan
from core.tiers.suggest import draft
from dashboard.widgets.tiers.results import (
    ROUND,
    TYPED,
    admissions,
    change_plan,
    plan,
    refuse,
    start_from,
)

_LABELS = ("CPU (cores)", "Memory (MB)", "Network (Mbps)", "Disk (MB)")
RESOURCE_LABELS = dict(zip(RESOURCES, _LABELS, strict=True))
_SHARES = {
    "current_allocation_share": ("Share now", "The current allocation share: the bucket's weight."),
    "allocation_share": ("Share, edited", "The candidate's allocation share."),
    "allocation_share_set_by": ("Set by", "The resource that the candidate guarantees most of."),
}


def editor(held: TierPlan, buckets: pd.DataFrame) -> None:
    """List every tier and bucket in use. A row with nothing in it sets nothing."""
    rows = {row.key: row.amounts for row in held.candidate.rows} if held.candidate else {}
    places = {key: at for at, key in enumerate(keys_of(buckets))}
    known = {*rows, *places, *(row.key for row in (held.current.rows if held.current else ()))}
    keys = sorted(known | {(tier, "") for tier, _ in known})
    amounts = np.array([rows.get(key, [np.nan] * len(RESOURCES)) for key in keys], np.float64)
    shares = buckets[list(_SHARES)].reindex([places.get(key, -1) for key in keys])
    shares = shares.replace(RESOURCE_NAMES)
    table = pd.DataFrame(
        {"tier": [tier for tier, _ in keys], "bucket": [name or "(capacity)" for _, name in keys]}
        | dict(zip(RESOURCES, amounts.reshape(-1, len(RESOURCES)).T, strict=True))
        | {name: column.array for name, column in shares.items()}
    )
    widget = f"tiers-editor-{hash((*keys, held.current, st.session_state.get(ROUND)))}"
    config = st.column_config
    st.data_editor(
        table,
        key=widget,
        on_change=_apply,
        args=(widget, keys),
        hide_index=True,
        placeholder="",
        disabled=["tier", "bucket", *_SHARES],
        column_config={"tier": config.NumberColumn("Tier"), "bucket": config.TextColumn("Bucket")}
        | {
            name: config.NumberColumn(label, min_value=0, format="localized")
            for name, label in RESOURCE_LABELS.items()
        }
        | {
            name: config.TextColumn(label, help=text)
            if name.endswith("set_by")
            else config.NumberColumn(label, help=text, format="%.3g")
            for name, (label, text) in _SHARES.items()
        },
    )
    st.caption(
        "Type over a figure to edit the candidate, and clear a row to remove it. "
        "A tier with no capacity has the sum of its guarantees."
    )


def _apply(widget: str, keys: list[tuple[int, str]]) -> None:
    config, st.session_state[TYPED] = plan().candidate or TierConfig(), True
    try:
        for place, cells in st.session_state[widget]["edited_rows"].items():
            tier, bucket = keys[int(place)]
            row = config.row(tier, bucket)
            row = row.replace(**{name: amount or 0 for name, amount in cells.items()})
            cleared = not any(row.amounts) and set(cells.values()) == {None}
            config = config.without(tier, bucket) if cleared else config.with_rows(row)
    except ValidationError as error:
        refuse(error)
        return
    change_plan(candidate=config if config.rows else None)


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
        on_click=lambda: start_from(draft(admissions()[1].demand)),
        help="Guarantee each bucket what it uses, and size each tier for its queue as well.",
    )
