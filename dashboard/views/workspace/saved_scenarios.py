"""Save the present choices under a name, and bring them back."""

import streamlit as st

from core.base.wording import plural
from core.impact.traffic import with_factor
from core.scaling.changes import differences
from core.workspace import LONGEST_SCENARIO_NAME, Scenario, Workspace
from core.workspace.scenarios import (
    choices_for,
    restored,
    saved_as,
    with_scenario,
    without_scenario,
)
from dashboard.session import state
from dashboard.widgets.page import escape, refusals


def save_form() -> None:
    with st.form("scenarios:new", clear_on_submit=True, border=False):
        name = st.text_input(
            "Save the open work as a scenario",
            placeholder="Its name",
            max_chars=LONGEST_SCENARIO_NAME,
            help="A scenario keeps every service's candidate, world and traffic, the edited "
            "tiers, and the Cluster page's sizes and limits. A name that is taken replaces that "
            "scenario.",
        )
        submitted = st.form_submit_button(
            "Save scenario", icon=":material/bookmark_add:", type="primary", width="stretch"
        )
    if submitted:
        with refusals():
            state.change("Save a scenario", with_scenario(state.workspace(), name))
            st.rerun()


def scenario_list(held: Workspace) -> None:
    if not held.scenarios:
        st.caption("None yet. Name the open work in the sidebar, change it, and save it again.")
    open_one = saved_as(held)
    for place, scenario in enumerate(held.scenarios):
        is_open = scenario is open_one
        row = st.container(
            horizontal=True, vertical_alignment="center", wrap=False, key=f"scenario-{place}"
        )
        row.markdown(
            f"**{escape(scenario.name)}** {':green-badge[Open]' * is_open}  \n"
            f":small[:gray[{escape(_summary(held, scenario))}]]",
            width="stretch",
        )
        row.button(
            "Restore",
            key=f"scenarios:restore:{scenario.name}",
            disabled=restored(held, scenario) == held,
            on_click=_restore,
            args=(scenario,),
            help="Make these choices the open work.",
        )
        row.button(
            "Delete", key=f"scenarios:delete:{scenario.name}", on_click=_delete, args=(scenario,)
        )


def _summary(held: Workspace, scenario: Scenario) -> str:
    if not (choices := choices_for(held, scenario, held.selected)):
        return f"Saved before {held.service.name} and its data were loaded"
    changes = len(differences(choices.base or held.service.current, choices.candidate))
    policy = f"{plural(changes, 'change')} to" if changes else "The current policy of"
    edited = held.tiers and scenario.tiers and scenario.tiers != scenario.base_tiers
    name = with_factor(held.service.name, choices.traffic)
    return f"{policy} {name}{', and edited tiers' if edited else ''}"


def _restore(scenario: Scenario) -> None:
    state.change(f"Restore “{scenario.name}”", restored(state.workspace(), scenario))


def _delete(scenario: Scenario) -> None:
    state.change("Delete a scenario", without_scenario(state.workspace(), scenario.name))
