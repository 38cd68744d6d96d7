"""Buttons that make the change which an answer calls for."""

from collections.abc import Callable
from typing import Literal

import streamlit as st

from core.base.durations import format_duration
from core.impact import remedies
from core.impact.assess import Impact
from core.resources.demand import MOST_INSTANCES
from core.tiers.reasons import resources_text
from core.workspace import Workspace
from core.workspace.tier_changes import with_allotment
from dashboard.session import state
from dashboard.widgets.page import escape


def _button(
    label: str,
    change: Callable[[Workspace], Workspace],
    icon: str,
    help_text: str,
    kind: Literal["primary", "secondary"] = "secondary",
) -> None:
    def apply() -> None:
        state.change(label, change(state.workspace()))
        st.rerun()  # The button sits in a fragment, and the sidebar shows what it changes.

    st.button(
        escape(label), on_click=apply, icon=f":material/{icon}:", help=escape(help_text), type=kind
    )


def remedy_buttons(impact: Impact) -> None:
    job = impact.job.name if impact.job else ""
    if most := impact.candidate and impact.candidate.max_to_raise:
        _button(
            f"Raise max to {most:,}",
            lambda held: remedies.with_max(held, most),
            "vertical_align_top",
            "The least that serves the highest load. This edits the candidate on the Replay page.",
            "primary",
        )
    if limit := remedies.limit_to_raise(impact):
        _button(
            f"Raise the {limit.name} limit to {limit.limit:,}",
            lambda held: remedies.with_limit(held, job, limit),
            "open_in_full",
            f"The least that fits the peak. The loss of one {limit.name} then costs more.",
            "primary",
        )
    if guarantee := remedies.guarantee_to_raise(impact):
        _button(
            f"Raise the guarantee of {guarantee.bucket}",
            lambda held: with_allotment(held, guarantee),
            "layers",
            f"To {resources_text(guarantee.amounts)}, which holds the peak. "
            "This edits the candidate on the Tiers page.",
            "primary",
        )
    _room_buttons(impact)


def _room_buttons(impact: Impact) -> None:
    handed, ceiling = (
        impact.service.world.room,
        impact.candidate.ceiling if impact.candidate else None,
    )
    if ceiling is not None and ceiling != handed and ceiling < MOST_INSTANCES:
        _button(
            f"Keep the tuner within {ceiling:,}",
            lambda held: remedies.with_room(held, ceiling),
            "tune",
            "The most that can run becomes the room on the Replay and Tune pages, and the tuner "
            "offers no policy that asks for more.",
        )
    if handed is not None:
        _button(
            f"Free the tuner from {handed:,}",
            lambda held: remedies.with_room(held, None),
            "undo",
            "Replay and Tune stay within this room now. This takes it away.",
        )


def startup_button(impact: Impact) -> None:
    usual = remedies.usual_startup_s(impact)
    if usual is not None and usual != impact.service.world.startup_s:
        _button(
            f"Use {format_duration(usual)} as the start-up time",
            lambda held: remedies.with_startup(held, usual),
            "timer",
            "For this service, here and on the Replay and Tune pages.",
        )
