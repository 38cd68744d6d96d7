"""The sidebar: the candidate policy, and the world that it runs in."""

from functools import partial
from itertools import count

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from core.controllers.nomad.program import has_query, signal_index
from core.controllers.nomad.schedule import Schedule
from core.controllers.nomad.strategies import STRATEGIES, FixedValue, TargetValue, Threshold
from core.scaling.changes import checks_by_name
from core.scaling.policy import NOMAD_APM, Check, Policy
from core.scaling.world import Signal, World
from core.workspace import Service, Workspace
from dashboard.session import state
from dashboard.views.replay.fields import Fields, change, show_last_refusal
from dashboard.widgets.mirror import mirror, show_in
from dashboard.widgets.page import escape

_CHECK = "replay:check"
_ON_ERROR = ("", "fail", "ignore")
_STEPS = {"delta": "1", "percentage": "10", "value": "1"}


def controls(service: Service) -> tuple[int, DeltaGenerator]:
    """Draw the sidebar. Return the index of the check on show, and the place for its sliders."""
    show_last_refusal()
    names = list(checks_by_name(service.candidate))
    chosen = st.session_state.get(_CHECK)
    name = chosen if chosen in names else names[0]
    if len(names) > 1:
        st.selectbox(
            "Check", names, key=show_in(_CHECK, name), help="The check to edit and to chart."
        )
    for_sliders = _strategy_controls(service, name)
    _policy_controls(service)
    if place := _section("Strategy, query, more checks", "details", "query_stats"):
        _check_details(service, name, place)
    if place := _section("Interval and schedule", "more", "schedule"):
        _more_policy_controls(service, place)
    if place := _section("World: capacity, start-up, price", "world", "public"):
        _world_controls(service, place)
    return names.index(name), for_sliders


def _section(label: str, key: str, icon: str) -> DeltaGenerator | None:
    """A fold whose controls cost nothing while it is closed."""
    fold = st.expander(label, key=f"replay:{key}", icon=f":material/{icon}:", on_change="rerun")
    return fold if fold.open else None


def sliders(service: Service, index: int) -> None:
    name, check = list(checks_by_name(service.candidate).items())[index]
    if isinstance(check.strategy, TargetValue):
        fields, place = Fields(service, TargetValue, f"check.{name}."), st.container()
        fields.slider(place, "target", _top_for_target(service, name))
        fields.slider(place, "threshold", 0.5)


def _strategy_controls(service: Service, name: str) -> DeltaGenerator:
    """Return the place for the sliders, which are drawn along with the results."""
    settings = checks_by_name(service.candidate)[name].strategy
    st.markdown(f"**{escape(name)}** :gray[· {settings.kind}]")
    fields, for_sliders = Fields(service, type(settings), f"check.{name}."), st.container()
    if isinstance(settings, Threshold):
        _threshold_controls(fields, st.container())
    elif isinstance(settings, FixedValue):
        fields.count(st.container(), "value")
    else:
        left, right = st.columns(2)
        fields.count(left, "max_scale_up", "no limit")
        fields.count(right, "max_scale_down", "no limit")
    return for_sliders


def _top_for_target(service: Service, name: str) -> float:
    """From the current policy, so that the scale holds still while the slider moves."""
    current = checks_by_name(service.current).get(name)
    today = current.strategy.target if current and isinstance(current.strategy, TargetValue) else 0
    return 2 * today if today > 0 else 100


def _threshold_controls(fields: Fields, place: DeltaGenerator) -> None:
    left, right = place.columns(2)
    fields.number(left, "lower_bound", "none")
    fields.number(right, "upper_bound", "none")
    step, key = next(step for step in _STEPS if fields[step]), f"step:{fields.prefix}"

    def switch_step(new: str) -> None:
        change({fields.prefix + step: "", fields.prefix + new: _STEPS[new]})

    left.selectbox(
        "Step by",
        list(_STEPS),
        **mirror(key, step, switch_step),
        help="delta adds instances, percentage adds a share of them, and value sets the count.",
    )
    if step == "percentage":
        fields.number(right, step)
    else:
        fields.count(right, step, least=None if step == "delta" else 0)
    fields.count(place, "within_bounds_trigger", "5")


def _check_details(service: Service, name: str, place: DeltaGenerator) -> None:
    check = checks_by_name(service.candidate)[name]
    fields, key = Fields(service, Check, f"check.{name}."), f"strategy:{name}"
    row = place.container(horizontal=True)
    row.button("Add a check", icon=":material/add:", on_click=_add_check, args=(check,))
    row.button(
        "Remove",
        icon=":material/delete:",
        disabled=len(service.candidate.checks) == 1,
        on_click=change,
        args=({f"check.{name}.strategy": ""}, f"Remove the check {name}"),
    )
    place.selectbox(
        "strategy",
        list(STRATEGIES),
        **mirror(key, fields["strategy"], lambda new: change(_starting_settings(name, new))),
        help="target-value holds a metric at a target, threshold steps when it is within bounds, "
        "pass-through takes it as the count, and fixed-value needs no metric.",
    )
    if has_query(check):
        _signal_picker(service, check, place)
        fields.choice(place, "source", ("prometheus", NOMAD_APM), accept_new_options=True)
        fields.text(place, "query")
        fields.text(place, "query_window", "1m")
        fields.text(place, "query_window_offset", "0s")
    fields.text(place, "group", "none")
    fields.choice(place, "on_error", _ON_ERROR)
    _schedule_form(fields, place)


def _starting_settings(name: str, strategy: str) -> dict[str, str]:
    starting = {
        "target-value": {"target": "70"},
        "threshold": {"lower_bound": "80", "delta": "1", "value": "", "within_bounds_trigger": "1"},
        "fixed-value": {"value": str(state.workspace().service.candidate.min)},
    }.get(strategy, {})
    return {
        f"check.{name}.{key}": text for key, text in (starting | {"strategy": strategy}).items()
    }


def _add_check(like: Check) -> None:
    """The new check reads what this one reads."""
    service = state.workspace().service
    taken = checks_by_name(service.candidate) | checks_by_name(service.current)
    name = next(name for n in count(2) if (name := f"check_{n}") not in taken)
    copied = {"source": like.source, "query": like.query, "group": like.group}
    settings = {f"check.{name}.{key}": text for key, text in copied.items()}
    held = state.workspace()
    if workload := service.workload:
        held = _bound(held, name, workload.signals[signal_index(like, workload)].name)
    change(_starting_settings(name, "target-value") | settings, f"Add the check {name}", held)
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


def _schedule_form(fields: Fields, place: DeltaGenerator) -> None:
    """A form, since a schedule is valid only once two of its fields are filled."""
    examples = {"start": "0 8 * * MON-FRI", "end": "0 18 * * MON-FRI", "duration": "10h"}
    keys = {f"{fields.prefix}schedule.{name}": name for name in examples}
    form = place.form(f"schedule:{fields.prefix}", border=False)
    for key, name in keys.items():
        about = Schedule.model_fields[name if name != "duration" else "duration_s"]
        form.text_input(
            f"schedule {name}",
            key=show_in(key, fields[f"schedule.{name}"]),
            placeholder=f"such as {examples[name]}",
            help=about.description,
        )
    form.form_submit_button(
        "Set the schedule",
        on_click=lambda: change({key: st.session_state[key].strip() for key in keys}),
    )


def _policy_controls(service: Service) -> None:
    st.markdown("**Policy**")
    fields, (left, right) = Fields(service, Policy), st.columns(2)
    fields.count(left, "min")
    fields.count(right, "max")
    left, right = st.columns([2, 3.2])
    fields.text(left, "cooldown")
    fields.text(right, "cooldown_on_scale_up", "as cooldown")


def _more_policy_controls(service: Service, place: DeltaGenerator) -> None:
    fields = Fields(service, Policy)
    fields.text(place, "evaluation_interval")
    fields.choice(place, "enabled", ("true", "false"))
    fields.choice(place, "on_check_error", _ON_ERROR)
    _schedule_form(fields, place)


def _world_controls(service: Service, place: DeltaGenerator) -> None:
    signals = service.workload.signals if service.workload else ()
    for position, signal in enumerate(signals, 1):
        place.caption(f"{escape(signal.name)} · {signal.kind}")
        fields, (left, right) = Fields(service, Signal, f"signal.{position}."), place.columns(2)
        fields.number(left, "capacity", "not scored")
        fields.number(right, "ceiling", "automatic")
    fields, (left, right) = Fields(service, World), place.columns(2)
    fields.text(left, "startup")
    fields.text(right, "lag")
    fields.count(left, "initial", "automatic")
    fields.text(right, "hold", "automatic")
    fields.count(left, "room", "no limit")
    fields.number(right, "price", "none")
    fields.text(place, "progress_deadline")
