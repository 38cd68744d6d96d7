"""The sidebar: one guarantee to slide, and what can be done with the edits."""

import pandas as pd
import streamlit as st
from pydantic import ValidationError

from core.errors import InputError
from core.tiers.admission import Admission, keys_of
from core.tiers.config import CAPACITY, MOST_TIER, RESOURCES, TierPlan, name_of
from core.workspace.tier_changes import edited_tiers, with_allotment
from dashboard.session import state
from dashboard.widgets.mirror import mirror
from dashboard.widgets.page import show_kept_refusal
from dashboard.widgets.slider import slider_and_box
from dashboard.widgets.tier_plan import RESOURCE_LABELS, change_plan, plan

_BUCKET, _REFUSAL = "tiers-bucket", "tiers-refusal"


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
            st.session_state[_REFUSAL] = InputError(message)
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
    show_kept_refusal(_REFUSAL)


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
