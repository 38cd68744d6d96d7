"""The sidebar: the candidate policy, and the world that it runs in."""

from functools import partial
from itertools import count

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from core.scaling.changes import all_settings
from core.scaling.policy import Check, named_checks
from core.scaling.settings import Setting
from core.workspace import Service, Workspace
from core.workspace.links import signal_settings, world_settings
from dashboard.session import state
from dashboard.views.replay import fields
from dashboard.widgets.mirror import mirror, show_in
from dashboard.widgets.page import escape

_CHECK = "replay:check"
_TOP_OF_A_SHARE, _USUAL_TOP = 0.5, 100


def controls(service: Service) -> tuple[int, DeltaGenerator]:
    """Draw the sidebar. Return the index of the check on show, and the place for its sliders."""
    fields.show_last_refusal()
    names = list(named_checks(service.candidate.checks))
    chosen = st.session_state.get(_CHECK)
    name = chosen if chosen in names else names[0]
    if len(names) > 1:
        st.selectbox(
            "Check", names, key=show_in(_CHECK, name), help="The check to edit and to chart."
        )
    settings = list(all_settings(service.candidate).values())
    of_check, of_policy = ([s for s in settings if s.check == owner] for owner in (name, ""))
    defining = next(setting for setting in of_check if setting.defines_check)
    st.markdown(f"**{escape(name)}** :gray[· {escape(defining.text)}]")
    for_sliders = st.container()
    fields.in_pairs(st.container(), _placed(of_check, "main"))
    st.markdown("**Policy**")
    fields.in_pairs(st.container(), _placed(of_policy, "main"))
    if place := _section("Strategy, query, more checks", "details", "query_stats"):
        _check_details(service, of_check, defining, place)
    if place := _section("Interval and schedule", "more", "schedule"):
        fields.one_below_another(place, _placed(of_policy, "fold"))
    if place := _section("World: capacity, start-up, price", "world", "public"):
        for position, signal in enumerate(service.workload.signals if service.workload else (), 1):
            place.caption(f"{escape(signal.name)} · {signal.kind}")
            fields.in_pairs(place, signal_settings(position, signal))
        fields.in_pairs(place, world_settings(service.world))
    return names.index(name), for_sliders


def sliders(service: Service, index: int) -> None:
    name, place = list(named_checks(service.candidate.checks))[index], st.container()
    today = all_settings(service.current)
    for setting in all_settings(service.candidate).values():
        if setting.check == name and setting.place == "slider":
            # From the current policy, so that the scale holds still while the slider moves.
            level = today[setting.name].number if setting.name in today else 0
            top = 2 * level if level > 0 else _USUAL_TOP
            fields.slider(place, setting, _TOP_OF_A_SHARE if setting.unit == "share" else top)


def _placed(settings: list[Setting], *places: str) -> list[Setting]:
    return [setting for setting in settings if setting.place in places]


def _section(label: str, key: str, icon: str) -> DeltaGenerator | None:
    """A fold whose controls cost nothing while it is closed."""
    fold = st.expander(label, key=f"replay:{key}", icon=f":material/{icon}:", on_change="rerun")
    return fold if fold.open else None


def _check_details(
    service: Service, settings: list[Setting], defining: Setting, place: DeltaGenerator
) -> None:
    check = named_checks(service.candidate.checks)[defining.check]
    row = place.container(horizontal=True)
    row.button("Add a check", icon=":material/add:", on_click=_add_check, args=(check, defining))
    row.button(
        "Remove",
        icon=":material/delete:",
        disabled=len(service.candidate.checks) == 1,
        on_click=fields.change,
        args=({defining.name: ""}, f"Remove the check {defining.check}"),
    )
    if check.reads_signal:
        _signal_picker(service, check, place)
    fields.one_below_another(place, _placed(settings, "fold", *["query"] * check.reads_signal))


def _add_check(like: Check, defining: Setting) -> None:
    """The new check reads what this one reads, and starts with the first kind of rule."""
    held = state.workspace()
    service = held.service
    taken = named_checks(service.candidate.checks) | named_checks(service.current.checks)
    name = next(name for n in count(2) if (name := f"check_{n}") not in taken)
    texts = {
        setting._replace(check=name).name: setting.text
        for setting in like.settings()
        if setting.place in ("query", "fold") and not setting.form
    }
    texts |= fields.starting_with(defining._replace(check=name), next(iter(defining.options or {})))
    if workload := service.workload:
        held = _bound(held, name, workload.signal_for(like).name)
    fields.change(texts, f"Add the check {name}", held)
    st.session_state[_CHECK] = name


def _signal_picker(service: Service, check: Check, place: DeltaGenerator) -> None:
    workload, key = service.workload, f"reads:{check.name}"
    if workload and len(workload.signals) > 1:
        place.selectbox(
            "Reads",
            [signal.name for signal in workload.signals],
            **mirror(key, dict(workload.bindings).get(check.name), partial(_bind, check.name)),
            help="The loaded signal that stands for this check's query.",
        )


def _bind(check: str, signal: str) -> None:
    state.change("Choose a signal", _bound(state.workspace(), check, signal))


def _bound(held: Workspace, check: str, signal: str) -> Workspace:
    if not (workload := held.service.workload):
        return held
    bindings = tuple((dict(workload.bindings) | {check: signal}).items())
    return held.with_service(workload=workload.replace(bindings=bindings))
