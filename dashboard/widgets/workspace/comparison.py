"""Today's policy, the open work and the chosen scenarios, side by side."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import cycle, islice

import streamlit as st

from core.comparison import Outcome, as_today, differing_settings, outcome_of
from core.scaling.changes import unique_names
from core.scenarios import choices_for, restored, saved_as
from core.wording import number, percent, span
from core.workspace import Workspace
from dashboard.charts.scenarios import plot_counts, plot_scores
from dashboard.charts.style import CANDIDATE, CATEGORIES, CURRENT
from dashboard.replays import replay_of
from dashboard.widgets.page import chart, escape

MOST_COMPARED = 5
_MOST_SETTINGS_SHOWN = 40
_LONGEST_VALUE = 60
_SCORES: dict[str, tuple[str, Callable[[float], str]]] = {
    "cost": ("Cost", number),
    "instance_hours": ("Instance-hours", number),
    "waste_instance_hours": ("Wasted instance-hours", number),
    "overload_seconds": ("Overloaded", lambda seconds: span(seconds) if seconds else "never"),
    "unserved_fraction": ("Demand unserved", percent),
    "actions": ("Actions", number),
    "reversals": ("Reversals", number),
    "peak_count": ("Peak count", number),
}

_outcome = lru_cache(maxsize=2 * (MOST_COMPARED + 2))(outcome_of)

Side = tuple[Outcome, str]
"""With its colour."""


def chosen_sides(held: Workspace) -> list[Side]:
    """Ask which scenarios to compare. The open work is a side too, unless it is one already."""
    usable = {own.name: own for own in held.scenarios if choices_for(held, own, held.selected)}
    chosen: list[str] = []
    if usable:
        chosen = st.multiselect(
            "Compare",
            list(usable),
            list(usable)[-MOST_COMPARED:],
            key=f"scenarios:compared:{hash(tuple(usable))}",
            max_selections=MOST_COMPARED,
            select_all=False,
            help=f"Up to {MOST_COMPARED}, of those that were saved with this service loaded.",
        )
    today, bare = as_today(held), held.replace(scenarios=())
    sides = [("Current policy", as_today(bare), CURRENT)]
    if held != today and not saved_as(
        held.replace(scenarios=tuple(usable[name] for name in chosen))
    ):
        sides.append(("Open work", bare, CANDIDATE))
    colours = dict(zip(usable, cycle(CATEGORIES)))
    if len({colours[name] for name in chosen}) < len(chosen):
        colours = dict(zip(chosen, CATEGORIES, strict=False))
    sides += [(name, restored(bare, usable[name]), colours[name]) for name in chosen]
    names = unique_names(name for name, _, _ in sides)
    return [
        (_outcome(name, workspace, replay_of), colour)
        for name, (_, workspace, colour) in zip(names, sides, strict=True)
    ]


def show_comparison(sides: Sequence[Side]) -> None:
    outcomes = [outcome for outcome, _ in sides]
    colours = {outcome.name: colour for outcome, colour in sides}
    replays = {outcome.name: outcome.replay for outcome in outcomes if outcome.replay}
    if crowded := [f"“{outcome.name}”" for outcome in outcomes if outcome.outgrows_room]:
        st.caption(
            f":material/warning: There is no room for the peak of {escape(', '.join(crowded))}. "
            "These scores assume that there is; the Impact page replays within the room."
        )
    if replays:
        chart(plot_scores(replays, colours), "scenario-scores", "Cost and overload by scenario")
    for outcome in outcomes:
        for problem in outcome.problems:
            st.warning(escape(f"{outcome.name}: {problem}"), icon=":material/warning:")
    table, counts = st.tabs(["Side by side", "Counts over time"], on_change="rerun")
    if table.open:
        with table:
            _table(outcomes)
    if counts.open:
        with counts:
            if replays:
                chart(plot_counts(replays, colours), "scenario-counts", "Instances by scenario")
            else:
                st.caption("Nothing can be replayed yet. The Replay page says what is missing.")


def _table(outcomes: Sequence[Outcome]) -> None:
    rows: list[list[str]] = []

    def add(label: str, values: list[float | None], written: Callable[[float], str]) -> None:
        if any(value is not None for value in values):
            rows.append([label, *("–" if v is None else escape(written(v)) for v in values)])

    scores = [outcome.replay.scores if outcome.replay else None for outcome in outcomes]
    for score, (label, written) in _SCORES.items():
        add(label, [getattr(own, score) if own else None for own in scores], written)
    add("Room in the cluster", [outcome.room for outcome in outcomes], number)
    add("Queued tasks refused", [outcome.refused for outcome in outcomes], number)
    settings = differing_settings(outcomes)
    if settings:
        rows.append(["**Settings that differ**", *[""] * len(outcomes)])
    for name, values in islice(settings.items(), _MOST_SETTINGS_SHOWN):
        rows.append([escape(name), *(_setting(value, values[0]) for value in values)])
    if rows:
        header = ["Result", *(f"**{escape(outcome.name)}**" for outcome in outcomes)]
        st.table(dict(zip(header, zip(*rows, strict=True), strict=True)), border="horizontal")
    if len(settings) > _MOST_SETTINGS_SHOWN:
        st.caption(f"{len(settings) - _MOST_SETTINGS_SHOWN:,} more settings differ.")
    st.caption(
        "Each scenario is replayed on the loaded metrics, in its own world. The current policy "
        "has the loaded tiers, and the open work's world and limits."
    )


def _setting(value: str, today: str) -> str:
    brief = value if len(value) <= _LONGEST_VALUE else value[: _LONGEST_VALUE - 1] + "…"
    return f":gray[{escape(brief or 'unset')}]" if value == today else escape(brief or "unset")
