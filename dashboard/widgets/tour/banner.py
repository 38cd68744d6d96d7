"""The invitation to the tour, and the banner that leads through it.

It stands outside every fragment, so a slider's redraw never runs it.
"""

import streamlit as st

from core.errors import InputError
from core.tour import BEFORE_THE_TOUR, begun, can_tour
from core.workspace import Workspace
from dashboard import state
from dashboard.charts.style import CANDIDATE, faded
from dashboard.widgets.page import escape
from dashboard.widgets.tour.steps import STEPS, Scene, Step
from sample_data.company import load_workspace

_REFUSAL = "tour:refusal"
_TINT = f"<style>.st-key-tour {{ background: {faded(CANDIDATE, 0.08)} }}</style>"


def tour(page: str) -> None:
    held = state.workspace()
    if not can_tour(held, load_workspace()):
        return
    if isinstance(held.tour, int):
        _banner(held, min(held.tour, len(STEPS) - 1), page)
    elif page == "Workspace" or (page == STEPS[0].page and held.tour == "offered"):
        _invitation(can_decline=page != "Workspace")


def _invitation(can_decline: bool) -> None:
    row = st.container(horizontal=True, vertical_alignment="center", key="tour-invitation")
    row.caption("New here? Follow one policy from a failed launch to a report.", width="content")
    row.button(
        ":primary[**Take the five-minute tour**]",
        key="tour-begin",
        type="tertiary",
        on_click=_begin,
        help=f"On the sample data. Settings that you have changed are kept as the scenario "
        f"“{BEFORE_THE_TOUR}”.",
    )
    if can_decline:
        hint = "The Workspace page offers it again."
        row.button(":gray[Not now]", key="tour-decline", type="tertiary", on_click=_end, help=hint)
    if refusal := st.session_state.pop(_REFUSAL, None):
        st.warning(escape(f"The tour first saves your settings as a scenario. {refusal}"))


def _banner(held: Workspace, place: int, page: str) -> None:
    step = STEPS[place]
    scene, is_last = _scene(held, step, page), place == len(STEPS) - 1
    st.html(_TINT)
    with st.container(border=True, key="tour", gap="xsmall"):
        st.markdown(
            f":gray-badge[Tour · {place + 1} of {len(STEPS)}] **{step.title}**  \n{scene.text}"
        )
        with st.container(horizontal=True, vertical_alignment="center"):
            if scene.button:
                scene.button()
            st.space("stretch")
            st.button("Back", key="tour-back", disabled=not place, on_click=_go, args=(place - 1,))
            st.button(
                "Next",
                key="tour-next",
                type="secondary" if scene.button else "primary",
                disabled=is_last,
                on_click=_go,
                args=(place + 1,),
            )
            st.button("End", key="tour-end", on_click=_end, help="What you have done stays.")


def _scene(held: Workspace, step: Step, page: str) -> Scene:
    story = load_workspace().service
    if page != step.page or held.service.current != story.current:
        return Scene(
            f"This step is on the {step.page} page, with {story.name}.",
            lambda: st.button(
                "Return to the step", type="primary", on_click=_go, args=(held.tour,)
            ),
        )
    try:
        return step.scene(held)
    except InputError as error:
        return Scene(escape(f"This step cannot be done with the present settings: {error}"))


def _begin() -> None:
    # A button can outlive the sample: its page may have been drawn before an upload.
    if can_tour(state.workspace(), load_workspace()):
        try:
            state.replace(begun(state.workspace(), load_workspace()))
        except InputError as error:
            st.session_state[_REFUSAL] = str(error)
        else:
            _go(0)


def _go(place: int) -> None:
    held, place = state.workspace(), min(max(place, 0), len(STEPS) - 1)
    if can_tour(held, load_workspace()):
        policies = [service.current for service in held.services]
        story = policies.index(load_workspace().service.current)
        state.keep(held.replace(tour=place, selected=story))
        if state.tab().page != STEPS[place].page:
            st.switch_page(f"views/{STEPS[place].page.lower()}.py")


def _end() -> None:
    state.keep(state.workspace().replace(tour="ended"))
