"""The SLA page's sidebar: grouping, edges, window and objectives."""

from collections.abc import Callable
from typing import Any

import streamlit as st
from pydantic import ValidationError

from core.durations import format_duration, parse_duration
from core.errors import InputError
from core.sla.groups import DIMENSIONS, GROUPINGS, SIZES, Dimension
from core.sla.history import History
from core.sla.inputs import Edges, SlaChoices, Target
from dashboard import state
from dashboard.widgets.mirror import mirror
from dashboard.widgets.page import show_kept_refusal
from dashboard.widgets.window import window_scale

_GROUPING_NAMES = {"JOB": "Job", "CLUSTER": "Cluster"}
_GROUPING_NAMES |= {grouping: f"{own.label} size" for grouping, own in DIMENSIONS.items()}


def _bound(key: str, value: object, change: Callable[[SlaChoices, Any], SlaChoices]) -> Any:
    """Give a widget the arguments that show a choice, and that keep it when it is changed."""

    def keep(new: Any) -> None:
        workspace = state.workspace()
        try:
            choices = change(workspace.sla_choices, new)
            state.keep(workspace.replace(sla_choices=choices))
        except (InputError, ValidationError) as error:
            st.session_state["sla-refusal"] = error

    return mirror(key, value, keep)


def _field(name: str, value: object) -> Any:
    return _bound(f"sla-{name}", value, lambda held, new: held.replace(**{name: new}))


def size_controls(choices: SlaChoices, has_events: bool) -> SlaChoices:
    """Give the choices in force: without events, only sizes group anything."""
    show_kept_refusal("sla-refusal")
    if not has_events:
        choices = choices.replace(grouping=choices.size_grouping)
    st.selectbox(
        "Group by",
        GROUPINGS if has_events else list(DIMENSIONS),
        format_func=_GROUPING_NAMES.__getitem__,
        help="Aurora's groupings: JOB, CLUSTER, RESOURCE_CPU, RESOURCE_RAM and RESOURCE_DISK.",
        **_field("grouping", choices.grouping),
    )
    if dimension := DIMENSIONS.get(choices.grouping):
        _edges(dimension, choices.edges)
        st.toggle(
            "Count ended tasks",
            help="Whether finished, failed, killed and lost tasks count in the size buckets.",
            **_field("count_ended", choices.count_ended),
        )
    return choices


def _edges(dimension: Dimension, edges: Edges) -> None:
    def moving(place: int) -> Callable[[SlaChoices, float], SlaChoices]:
        def move(held: SlaChoices, bound: float) -> SlaChoices:
            bounds = list(dimension.bounds(held.edges))
            bounds[place] = bound
            return held.replace(edges=held.edges.replace(**{dimension.column: tuple(bounds)}))

        return move

    def restore() -> None:
        workspace = state.workspace()
        own = edges.replace(**{dimension.column: dimension.bounds(Edges())})
        state.keep(workspace.replace(sla_choices=workspace.sla_choices.replace(edges=own)))

    for place, bound in enumerate(dimension.bounds(edges)):
        st.number_input(
            f"{SIZES[place]} up to ({dimension.unit})",
            step=0.5 if dimension.column == "cpu" else 512.0,
            format="%.10g",
            help=None if place else "A task that is exactly on an edge is in the smaller bucket.",
            **_bound(f"sla-edge-{dimension.column}-{place}", float(bound), moving(place)),
        )
    moved = dimension.bounds(edges) != dimension.bounds(Edges())
    st.button(
        "Back to Aurora's edges", icon=":material/undo:", on_click=restore, disabled=not moved
    )


def window_control(choices: SlaChoices, history: History) -> None:
    # Streamlit keeps a callback until the tab closes, so this one must not hold the history.
    whole = history.whole
    scale = window_scale(*whole, history.events.relative)

    def change(held: SlaChoices, positions: tuple[Any, Any]) -> SlaChoices:
        start_ms, end_ms = scale.ends(positions)
        whole.narrowed(start_ms, end_ms)  # Refuses an empty window.
        return held.replace(start_ms=start_ms, end_ms=end_ms)

    scale.slider(
        "Window",
        help="Waits count if they end in the window. Uptime is summed over it.",
        **_bound(
            f"sla-window-{hash(scale)}", scale.positions(choices.start_ms, choices.end_ms), change
        ),
    )


def objective_controls(choices: SlaChoices, targets: list[Target], target: Target) -> None:
    def objective(held: SlaChoices, **changes: float) -> SlaChoices:
        return held.replace(objective=held.objective.replace(**changes))

    st.selectbox(
        "Wait until",
        targets,
        help="From PENDING. Aurora calls the medians mtta_ms, mtts_ms and mttr_ms.",
        **_field("target", target),
    )
    st.text_input(
        "Wait objective",
        help="The longest acceptable wait, such as 90s or 5m.",
        **_bound(
            "sla-wait",
            format_duration(choices.objective.wait_s),
            lambda held, text: objective(held, wait_s=parse_duration(text.strip())),
        ),
    )
    st.number_input(
        "Uptime objective (%)",
        0.0,
        100.0,
        step=0.01,
        format="%.10g",
        help="The lowest acceptable platform uptime: time up, over time up or down.",
        **_bound(
            "sla-uptime",
            choices.objective.uptime_percent,
            lambda held, percent: objective(held, uptime_percent=percent),
        ),
    )
    st.radio(
        "Tasks",
        (True, False),
        format_func=lambda production: "Production" if production else "Non-production",
        help="Aurora measures the two apart. The names of the second end in _nonprod.",
        **_field("production", choices.production),
    )
