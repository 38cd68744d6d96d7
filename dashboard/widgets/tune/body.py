"""What the Tune page shows, by how far the user has come."""

import streamlit as st

from core.scaling.tuning import verdict
from core.wording import span
from core.workspace import Service
from dashboard import state
from dashboard.replays import replay_of
from dashboard.widgets import page
from dashboard.widgets.replay.scores import leading_scores
from dashboard.widgets.tune import frontier, offers, running
from dashboard.widgets.tune.controls import choices_in_force, controls, training_for
from dashboard.widgets.tune.detail import show_detail


def can_search(service: Service) -> bool:
    return bool(service.workload and any(signal.capacity for signal in service.workload.signals))


def tune_page() -> None:
    """For a service that `can_search`."""
    with st.container():
        search = running.running_search()
    service = state.workspace().service
    workload = service.workload
    assert workload is not None
    training = training_for(service)
    tuning = service.fresh_tuning
    with st.sidebar:
        if tuning:
            running.start_button(service, "search_again", disabled=search is not None)
        controls(service, training)
    if search:
        page.answer(f"Searching for a better policy for {search.policy.name}…")
        running.show_progress(search)
    elif tuning:
        page.answer(*verdict.sentences(tuning))
        with st.container():
            if tuning.choices != choices_in_force(service, training):
                st.info("You have changed the limits or settings. Search again to apply them.")
        frontier.show_frontier(tuning)
        offers.show_offers(tuning)
        show_detail(tuning, workload, training)
    else:
        page.answer(f"Find a policy for {service.name} that wastes less, at no more risk.")
        if service.tuning:
            st.warning("The policy, metrics or world have changed since the last search.")
        st.markdown(
            f"The search replays up to {service.tuning_choices.candidates:,} policies on the first "
            f"{span(training.length_s)} of the recording and chooses one. Any later time is held "
            "out, to show how that choice does on days that it never saw."
        )
        running.start_button(service, "search")
        st.subheader("The policy to beat", anchor=False)
        today = replay_of(service.current, workload, service.world).scores
        leading_scores(today, today, differs=False)


def ask_for_inputs(service: Service) -> None:
    if not service.series and service.workload is None:
        page.answer("Load metrics, and the search can start.")
    elif service.workload:
        page.answer("Give a signal a capacity, and the search can start.")
        st.markdown(
            "Capacity is the highest value per instance at which the service is still fine. "
            "Without it, nothing tells waste from overload."
        )
    else:
        page.answer("Say what the metrics mean, and the search can start.")
        st.markdown("The search needs to know which series each check reads, and its capacity.")
