"""Ask what the loaded series mean. A wrong kind gives a wrong answer, so nothing is assumed."""

import streamlit as st

from core.formats.binding import count_query_for
from core.scaling.program import has_query
from core.scaling.series import Series
from core.scaling.world import KINDS, Signal, Workload, why_count_is_needed
from core.workspace import Service
from dashboard import state
from dashboard.replays import timeline_of
from dashboard.widgets.page import escape, refusals

_SCALED, _CONSTANT = "Yes, or I am not sure", "No, the count never changed"


def signal_form() -> None:
    service = state.workspace().service
    if not service.series:
        st.caption("Load metrics first.")
        return
    by_name = {series.name: series for series in service.series}
    known = {signal.name: signal for signal in service.workload.signals} if service.workload else {}
    # New data is a new form, with no answers left over from the last.
    key = f"signals:{hash((service.name, service.series, service.workload))}"
    names = st.multiselect(
        "Which columns do the policy's checks read?",
        list(by_name),
        list(known or by_name) if known or len(by_name) == 1 else [],
        key=f"{key}:columns",
        select_all=False,
        help="One is enough if every check reads the same metric.",
    )
    signals = [_signal(by_name[name], known.get(name), f"{key}:{name}") for name in names]
    bindings = _bindings(service, names, key)
    per_instance = [signal for signal in signals if signal and signal.kind == "per-instance"]
    others = {name: series for name, series in by_name.items() if name not in names}
    count = _recorded_count(service, per_instance, others, key)
    answered = names and all(signals) and all(bindings.values())
    ready = answered and (count is not None or not per_instance)
    if st.button("Use these metrics", type="primary", disabled=not ready, key=f"{key}:go"):
        with refusals():
            workload = Workload.model_validate(
                {"signals": signals, "recorded_count": count, "bindings": tuple(bindings.items())}
            )
            timeline_of(workload, service.world.hold_s)
            state.keep(state.workspace().with_service(workload=workload))
            st.rerun()


def _signal(series: Series, known: Signal | None, key: str) -> Signal | None:
    left, right = st.container(border=True).columns([2.5, 1], gap="medium")
    kind = left.radio(
        f"What kind of metric is **{escape(series.name)}**?",
        list(KINDS),
        index=list(KINDS).index(known.kind) if known else None,
        captions=list(KINDS.values()),
        key=f"{key}:kind",
    )
    capacity = right.number_input(
        "Capacity of one instance",
        min_value=0.0,
        value=known.capacity if known else None,
        step=1.0,
        format="%.10g",
        placeholder="not scored",
        key=f"{key}:capacity",
    )
    right.caption(
        "The highest value per instance at which the service is still fine, such as 80 for CPU %. "
        "Overload and waste are measured against it. Leave it empty for memory or latency."
    )
    if kind is None:
        return None
    ceiling = known.ceiling if known else None
    return Signal(series=series, kind=kind, capacity=capacity or None, ceiling=ceiling)


def _bindings(service: Service, names: list[str], key: str) -> dict[str, str | None]:
    checks = {c.name: c for c in service.current.checks + service.candidate.checks if has_query(c)}
    if len(names) < 2:
        return dict.fromkeys(checks, next(iter(names), None))
    known = dict(service.workload.bindings) if service.workload else {}
    bindings = {}
    for name, check in checks.items():
        left, right = st.columns([1, 2], vertical_alignment="bottom")
        bindings[name] = left.selectbox(
            f"The check **{escape(name)}** reads",
            names,
            index=names.index(known[name]) if known.get(name) in names else None,
            key=f"{key}:reads:{name}",
        )
        right.code(check.query.strip(), language=None, wrap_lines=True)
    return bindings


def _recorded_count(
    service: Service, per_instance: list[Signal], others: dict[str, Series], key: str
) -> Series | int | None:
    known = service.workload.recorded_count if service.workload else None
    if per_instance:
        st.info(escape(why_count_is_needed(per_instance[0].name)), icon=":material/help:")
        scaled = st.radio(
            "Did the service scale during the recording?",
            (_SCALED, _CONSTANT),
            index=int(isinstance(known, int)),
            horizontal=True,
            key=f"{key}:scaled",
        )
        if scaled == _CONSTANT:
            value = known if isinstance(known, int) else None
            return st.number_input("Instances that ran", 1, 10**9, value, key=f"{key}:constant")
        if not isinstance(known, Series):
            st.markdown("Fetch the count with this query, over the same time, and upload it too:")
            st.code(count_query_for(service.current), language="promql", wrap_lines=True)
    if not others:
        return None
    held = known.name if isinstance(known, Series) else None
    name = st.selectbox(
        "Which column is the recorded count?" + ("" if per_instance else " (optional)"),
        list(others),
        index=list(others).index(held) if held in others else None,
        key=f"{key}:count",
        help="The instances that really ran. It also shows how far the replay can be trusted.",
    )
    return others[name] if name else None
