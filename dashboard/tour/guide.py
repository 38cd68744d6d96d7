"""The step on show, and the buttons that lead through the tour."""

from collections.abc import Callable

import streamlit as st

from core.errors import InputError
from core.workspace import Workspace
from dashboard.charts.colours import CANDIDATE, faded
from dashboard.session import state
from dashboard.tour.steps import STEPS, Scene, Step
from dashboard.widgets.page import escape, script_of
from sample_data.company import load_workspace
from sample_data.tour import can_tour

_TINT = f"<style>.st-key-tour {{ background: {faded(CANDIDATE, 0.08)} }}</style>"


def show_step(held: Workspace, page: str, end: Callable[[], None]) -> None:
    place = min(int(held.tour), len(STEPS) - 1)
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
            st.button(
                "Back",
                key="tour-back",
                shortcut="B",
                disabled=not place,
                on_click=go,
                args=(place - 1,),
            )
            st.button(
                "Next",
                key="tour-next",
                shortcut="N",  # A new step takes the focus off the button.
                type="secondary" if scene.button else "primary",
                disabled=is_last,
                on_click=go,
                args=(place + 1,),
            )
            st.button("End", key="tour-end", on_click=end, help="What you have done stays.")


def _scene(held: Workspace, step: Step, page: str) -> Scene:
    story = load_workspace().service
    if page != step.page or held.service.current != story.current:
        return Scene(
            f"This step is on the {step.page} page, with {story.name}.",
            lambda: st.button("Return to the step", type="primary", on_click=go, args=(held.tour,)),
        )
    try:
        return step.scene(held)
    except InputError as error:
        return Scene(escape(f"This step cannot be done with the present settings: {error}"))


def go(place: int) -> None:
    held, place = state.workspace(), min(max(place, 0), len(STEPS) - 1)
    if can_tour(held, load_workspace()):
        policies = [service.current for service in held.services]
        story = policies.index(load_workspace().service.current)
        state.amend(lambda held: held.replace(tour=place))
        state.select(story)
        if state.tab().page != STEPS[place].page:
            st.switch_page(script_of(STEPS[place].page))
