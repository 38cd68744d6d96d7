"""What the Tune page shows, by how far the user has come."""

from collections.abc import Sequence

import streamlit as st

from core.base.wording import first_few, span
from core.decision import advice
from core.decision.judge import judge_workspace
from core.scaling.changes import Change, settings_of
from core.scaling.tuning.knobs import kept_settings
from core.scaling.tuning.result import Tuning
from core.workspace import Service
from dashboard.caches import remembered, replay_of
from dashboard.session import state
from dashboard.views.tune import offers, running
from dashboard.views.tune.controls import choices_in_force, controls, setting_label, training_for
from dashboard.views.tune.detail import show_detail
from dashboard.widgets import page
from dashboard.widgets.scores import leading_scores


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
    tuning, choices = service.fresh_tuning, choices_in_force(service, training)
    kept = kept_settings(service.current, service.candidate, training, choices)
    with st.sidebar:
        if tuning:
            running.start_button(service, "search_again", disabled=search is not None)
        controls(service, training)
    if search:
        page.answer(f"Searching for a better policy for {search.policy.name}…")
        running.show_progress(search)
    elif tuning:
        proposal = state.workspace().with_service(candidate=tuning.recommended.policy)
        decision = judge_workspace(proposal, remembered)
        page.answer(*advice.sentences(decision))
        with st.container():
            if tuning.choices != choices:
                st.info("You have changed the limits or settings. Search again to apply them.")
            elif ignored := _not_in(tuning, kept):
                st.warning(
                    f"This search came before you set {_worded(ignored)}, so its policies would "
                    "take that back. Search again to keep it."
                )
        offers.show_frontier(tuning, decision)
        offers.show_offers(decision)
        show_detail(decision, workload, training)
    else:
        page.answer(f"Find a policy for {service.name} that wastes less, at no more risk.")
        if service.tuning:
            st.warning("The policy, metrics or world have changed since the last search.")
        st.markdown(
            f"The search replays up to {service.tuning_choices.candidates:,} policies on the first "
            f"{span(training.length_s)} of the recording and chooses one. Any later time is held "
            "out, to show how that choice does on days that it never saw."
        )
        if kept:
            st.markdown(f"Every policy that it tries keeps the candidate's {_worded(kept)}.")
        running.start_button(service, "search")
        st.subheader("The policy to beat", anchor=False)
        today = replay_of(service.current, workload, service.world).scores
        leading_scores(today, today, differs=False)


def _not_in(tuning: Tuning, kept: Sequence[Change]) -> list[Change]:
    recommended = settings_of(tuning.recommended.policy)
    return [change for change in kept if recommended.get(change.name, "") != change.new]


def _worded(changes: Sequence[Change]) -> str:
    settings = [f"{setting_label(change.name)} = {change.new or 'unset'}" for change in changes]
    return page.escape(first_few(settings, 4))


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
