"""Edit the candidate tiers: one guarantee in the sidebar, or any figure in the table."""

import pandas as pd
import streamlit as st
from pydantic import ValidationError

from core.errors import InputError
from core.tiers.admission import Admission, keys_of
from core.tiers.config import (
    CAPACITY,
    MOST_TIER,
    RESOURCES,
    UNFILLED,
    TierConfig,
    TierPlan,
    exactly,
    name_of,
    with_typed,
)
from core.tiers.reasons import RESOURCE_NAMES
from core.workspace.tier_changes import edited_tiers, with_allotment, with_drafted_tiers
from dashboard.session import state
from dashboard.widgets.mirror import mirror, slider_and_box
from dashboard.widgets.page import keeping_refusal, show_kept_refusal
from dashboard.widgets.tier_plan import RESOURCE_LABELS, change_plan, plan

_BUCKET, _REFUSED_AMOUNT = "tiers-bucket", "tiers-refusal"
_SHARES = {
    "current_allocation_share": ("Share now", "The current allocation share: the bucket's weight."),
    "allocation_share": ("Share, edited", "The candidate's allocation share."),
    "allocation_share_set_by": ("Set by", "The resource that the candidate guarantees most of."),
}
_SHOWN, _ROUND = "tiers-editor:shown", "tiers-editor:round"
_REFUSED_CELL = "tiers-editor:refusal"
Keys = list[tuple[int, str]]


def choices(held: TierPlan, current: Admission, candidate: Admission) -> tuple[int, str] | None:
    """Return the tier and bucket whose guarantee the slider moves."""
    keys = keys_of(candidate.buckets) if held.candidate else []
    chosen = st.session_state.get(_BUCKET)
    if chosen not in keys:
        refused = dict(zip(keys_of(current.buckets), current.buckets["refused"], strict=True))
        chosen = max(keys, key=lambda key: refused.get(key, 0), default=None)
    if chosen:
        st.selectbox(
            "Bucket",
            keys,
            keys.index(chosen),
            format_func=bucket_label,
            help="The slider moves its guarantee. At first, the one with the most refused tasks.",
            **mirror(f"{_BUCKET}-picker", chosen, _choose),
        )
    st.selectbox(
        "Resource",
        RESOURCES,
        RESOURCES.index(held.resource),
        format_func=RESOURCE_LABELS.__getitem__,
        help="For the slider and the chart. It makes no difference to who is admitted.",
        **mirror(
            "tiers-resource",
            held.resource,
            lambda new: change_plan("Choose the resource", resource=new),
        ),
    )
    return chosen


def bucket_label(key: tuple[int, str]) -> str:
    return f"{key[1]} · tier {key[0]}"


def _choose(key: tuple[int, str]) -> None:
    st.session_state[_BUCKET] = key


def guarantee_slider(held: TierPlan, buckets: pd.DataFrame, tier: int, bucket: str) -> None:
    """Takes the rows of `compared`."""
    resource = held.resource
    row = buckets[(buckets["tier"] == tier) & (buckets["bucket"] == bucket)].iloc[0].fillna(0)
    asked = sum(row[f"{part}_{resource}"] for part in ("usage", "admitted", "refused"))

    def guarantee(amount: float) -> None:
        workspace = state.workspace()
        _choose((tier, bucket))
        try:
            edited = edited_tiers(workspace).row(tier, bucket).replace(**{resource: amount})
        except ValidationError:
            message = f"A guarantee of {resource} is an amount from 0 up, so it is as it was."
            st.session_state[_REFUSED_AMOUNT] = InputError(message)
            return
        state.change("Edit a guarantee", with_allotment(workspace, edited))

    slider_and_box(
        st.container(),
        f"guarantee:{tier}:{bucket}:{resource}",
        "Guarantee",
        "The bucket's queued tasks always get in up to this much. What it leaves idle, no other "
        "bucket can use.",
        float(row[f"guarantee_{resource}"]),
        round(max(2 * row[f"current_guarantee_{resource}"], 1.25 * asked, 10)),
        guarantee,
        "localized",
    )


def edit_buttons(held: TierPlan) -> None:
    unedited = held.candidate == held.current
    st.button(
        "Reset the edits",
        icon=":material/restart_alt:",
        disabled=unedited,
        on_click=lambda: change_plan("Reset the edits to the tiers", candidate=plan().current),
    )
    st.button(
        "Make these current",
        icon=":material/check:",
        disabled=unedited,
        on_click=lambda: change_plan("Make the edited tiers current", current=plan().candidate),
        help="Compare further edits against these.",
    )
    show_kept_refusal(_REFUSED_AMOUNT)


def more_controls(held: TierPlan) -> None:
    def follow(on: bool) -> None:
        change_plan("Choose whether tasks follow their guarantee", follow_guarantees=on)

    st.toggle(
        "Tasks follow their guarantee",
        held.follow_guarantees,
        help="Put each task in the one tier that guarantees its bucket, whatever tier it names.",
        **mirror("tiers-follow", held.follow_guarantees, follow),
    )
    fold = st.expander("Another bucket or tier", icon=":material/add:")
    with fold.form("tiers-add", border=False):
        st.number_input("Tier", 0, MOST_TIER, key="tiers-add-tier", help="Tier 0 goes first.")
        st.text_input("Bucket name", key="tiers-add-bucket", help="Empty adds a capacity.")
        st.form_submit_button("Add a row", on_click=_add)


def _add() -> None:
    key = st.session_state["tiers-add-tier"], st.session_state["tiers-add-bucket"].strip()
    workspace = state.workspace()
    row = edited_tiers(workspace).row(key[0], "" if key[1] == CAPACITY else key[1])
    state.change(f"Add {name_of(*row.key)}", with_allotment(workspace, row))
    _choose(key)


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
    show_kept_refusal(_REFUSED_CELL)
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
    with keeping_refusal(_REFUSED_CELL):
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
        on_click=state.changing("Draft the tiers", with_drafted_tiers),
        help="Guarantee each bucket what it uses, and size each tier for its queue as well.",
    )
