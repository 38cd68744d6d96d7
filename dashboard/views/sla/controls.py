"""The SLA page's sidebar: grouping, edges, window and objectives."""

from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from core.base.durations import format_duration, parse_typed_duration
from core.errors import InputError
from core.sla.groups import DIMENSIONS, GROUPINGS, SIZES, Dimension
from core.sla.history import History
from core.sla.inputs import Edges, SlaChoices
from dashboard.session import state
from dashboard.views.sla.results import Measured
from dashboard.widgets.mirror import mirror
from dashboard.widgets.page import keeping_refusal, show_kept_refusal
from dashboard.widgets.window import window_scale

_GROUPING_NAMES = {"JOB": "Job", "CLUSTER": "Cluster"}
_GROUPING_NAMES |= {grouping: f"{size.label} size" for grouping, size in DIMENSIONS.items()}


def _bound(
    key: str, value: object, name: str, change: Callable[[SlaChoices, Any], SlaChoices]
) -> Any:
    """Give a widget the arguments that show a choice, and that make a change of this name.

    Every widget also takes the choice as its default. The browser sends that back from a widget
    that it has just drawn anew, where Streamlit's own default would pass for an edit.
    """

    def keep(new: Any) -> None:
        workspace = state.workspace()
        with keeping_refusal("sla-refusal"):
            if new is None:
                raise InputError("That field needs a value, so it is as it was.")
            state.change(name, workspace.replace(sla_choices=change(workspace.sla_choices, new)))

    return mirror(key, value, keep)


def _field(field: str, value: object, name: str) -> Any:
    return _bound(f"sla-{field}", value, name, lambda held, new: held.replace(**{field: new}))


def size_controls(choices: SlaChoices, has_events: bool) -> SlaChoices:
    """Give the choices in force: without events, only sizes group anything."""
    show_kept_refusal("sla-refusal")
    if not has_events:
        choices = choices.replace(grouping=choices.size_grouping)
    groupings = GROUPINGS if has_events else tuple(DIMENSIONS)
    st.selectbox(
        "Group by",
        groupings,
        groupings.index(choices.grouping),
        format_func=_GROUPING_NAMES.__getitem__,
        help="Aurora's groupings: JOB, CLUSTER, RESOURCE_CPU, RESOURCE_RAM and RESOURCE_DISK.",
        **_field("grouping", choices.grouping, "Choose the grouping"),
    )
    if dimension := DIMENSIONS.get(choices.grouping):
        _edges(dimension, choices.edges)
        st.toggle(
            "Count ended tasks",
            choices.count_ended,
            help="Whether finished, failed, killed and lost tasks count in the size buckets.",
            **_field("count_ended", choices.count_ended, "Choose whether ended tasks count"),
        )
    return choices


def _edges(dimension: Dimension, edges: Edges) -> None:
    def move(place: int, held: SlaChoices, bound: float) -> SlaChoices:
        bounds = list(dimension.bounds(held.edges))
        bounds[place] = bound
        return dimension.with_bounds(held, bounds)

    def restore() -> None:
        workspace = state.workspace()
        choices = dimension.with_bounds(workspace.sla_choices, dimension.bounds(Edges()))
        state.change("Go back to Aurora's edges", workspace.replace(sla_choices=choices))

    for place, bound in enumerate(map(float, dimension.bounds(edges))):
        key = f"sla-edge-{dimension.column}-{place}"
        st.number_input(
            f"{SIZES[place]} up to ({dimension.unit})",
            value=bound,
            step=0.5 if dimension.column == "cpu" else 512.0,
            format="%.10g",
            help=None if place else "A task that is exactly on an edge is in the smaller bucket.",
            **_bound(key, bound, "Move an edge", partial(move, place)),
        )
    moved = dimension.bounds(edges) != dimension.bounds(Edges())
    st.button(
        "Back to Aurora's edges",
        icon=":material/restart_alt:",
        on_click=restore,
        disabled=not moved,
    )


def window_control(choices: SlaChoices, history: History) -> None:
    # Streamlit keeps a callback until the tab closes, so this one must not hold the history.
    whole = history.whole
    scale = window_scale(*whole, history.events.relative)
    shown = scale.positions(choices.start_ms, choices.end_ms)

    def change(held: SlaChoices, positions: tuple[Any, Any]) -> SlaChoices:
        start_ms, end_ms = scale.ends(positions)
        whole.narrowed(start_ms, end_ms)  # Refuses an empty window.
        return held.replace(start_ms=start_ms, end_ms=end_ms)

    scale.slider(
        "Window",
        shown,
        help="Waits count if they end in the window. Uptime is summed over it.",
        **_bound(f"sla-window-{hash(scale)}", shown, "Move the window", change),
    )


def objective_controls(choices: SlaChoices, found: Measured) -> None:
    def with_wait(held: SlaChoices, text: str) -> SlaChoices:
        return held.replace(objective=held.objective.replace(wait_s=parse_typed_duration(text)))

    def with_uptime(held: SlaChoices, percent: float) -> SlaChoices:
        return held.replace(objective=held.objective.replace(uptime_percent=percent))

    uptime = choices.objective.uptime_percent
    targets, wait = list(found.timings.waits), format_duration(choices.objective.wait_s)
    st.selectbox(
        "Wait until",
        targets,
        targets.index(found.target),
        help="From PENDING. Aurora calls the medians mtta_ms, mtts_ms and mttr_ms.",
        **_field("target", found.target, "Choose where a wait ends"),
    )
    st.text_input(
        "Wait objective",
        wait,
        help="The longest acceptable wait, such as 90 s or 5 min.",
        **_bound("sla-wait", wait, "Set the wait objective", with_wait),
    )
    st.number_input(
        "Uptime objective (%)",
        0.0,
        100.0,
        uptime,
        step=0.01,
        format="%.10g",
        help="The lowest acceptable platform uptime: time up, over time up or down.",
        **_bound("sla-uptime", uptime, "Set the uptime objective", with_uptime),
    )
    if len(sides := found.timings.history.sides) > 1:
        st.radio(
            "Tasks",
            sides,
            sides.index(found.production),
            format_func=lambda production: "Production" if production else "Non-production",
            help="Aurora measures the two apart. The names of the second end in _nonprod.",
            **_field("production", found.production, "Choose the tasks"),
        )
