"""The sidebar: one guarantee to slide, and what can be done with the edits."""

import pandas as pd
import streamlit as st
from pydantic import ValidationError

from core.tiers.admission import Admission
from core.tiers.compare import keys_of
from core.tiers.config import MOST_TIER, RESOURCES, TierConfig, TierPlan
from dashboard.widgets.mirror import mirror
from dashboard.widgets.page import show_kept_refusal
from dashboard.widgets.slider import slider_and_box
from dashboard.widgets.tiers.editor import RESOURCE_LABELS
from dashboard.widgets.tiers.results import (
    REFUSAL,
    change_plan,
    plan,
    refuse,
    reset_plan,
    start_from,
)

_BUCKET = "tiers-bucket"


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
            format_func=bucket_label,
            help="The slider moves its guarantee. At first, the one with the most refused tasks.",
            **mirror(f"{_BUCKET}-picker", chosen, _choose),
        )
    st.selectbox(
        "Resource",
        RESOURCES,
        format_func=RESOURCE_LABELS.__getitem__,
        help="For the slider and the chart. Admission always weighs all four.",
        **mirror("tiers-resource", held.resource, lambda new: change_plan(resource=new)),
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
        config = plan().candidate or TierConfig()
        own = config.row(tier, bucket)
        _choose((tier, bucket))
        try:
            reset_plan(candidate=config.with_rows(own.replace(**{resource: amount})))
        except ValidationError as error:
            refuse(error)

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
        "Undo all edits",
        icon=":material/undo:",
        disabled=unedited,
        on_click=start_from,
        args=(held.current,),
    )
    st.button(
        "Make these current",
        icon=":material/check:",
        disabled=unedited,
        on_click=start_from,
        args=(held.candidate,),
        help="Compare further edits against these.",
    )
    show_kept_refusal(REFUSAL)


def more_controls(held: TierPlan) -> None:
    st.toggle(
        "Tasks follow their guarantee",
        help="Put each task in the one tier that guarantees its bucket, whatever tier it names.",
        **mirror(
            "tiers-follow", held.follow_guarantees, lambda on: change_plan(follow_guarantees=on)
        ),
    )
    fold = st.expander("Another bucket or tier", icon=":material/add:")
    with fold.form("tiers-add", border=False):
        st.number_input("Tier", 0, MOST_TIER, key="tiers-add-tier", help="Tier 0 goes first.")
        st.text_input("Bucket name", key="tiers-add-bucket", help="Empty adds a capacity.")
        st.form_submit_button("Add a row", on_click=_add)


def _add() -> None:
    key = st.session_state["tiers-add-tier"], st.session_state["tiers-add-bucket"].strip()
    config = plan().candidate or TierConfig()
    reset_plan(candidate=config.with_rows(config.row(*key)))
    _choose(key)
