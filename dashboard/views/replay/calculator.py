"""One decision, worked by hand."""

import streamlit as st

from core.scaling.calculator import decide, response, telling_metric
from core.scaling.policy import MOST_INSTANCES, Policy
from core.scaling.world import Workload
from dashboard.charts.replay import plot_response
from dashboard.widgets.page import chart, escape

_LARGEST_METRIC = 1e18


def calculator(policy: Policy, index: int, workload: Workload) -> None:
    check = policy.checks[index]
    left, right = st.columns([1, 2.6], gap="medium")
    count = left.number_input(
        "Current count",
        0,
        MOST_INSTANCES,
        min(max(10, policy.min + 2), policy.max),
        help="Instances running when the check is evaluated.",
    )
    metric = left.number_input(
        "Metric",
        -_LARGEST_METRIC,
        _LARGEST_METRIC,
        min(max(telling_metric(check), -_LARGEST_METRIC), _LARGEST_METRIC),
        step=1.0,
        format="%g",
        key=f"calculator:{policy.name}:{check.name}",
        help="What the query returns, taken as steady over its whole window.",
    )
    decision = decide(policy, index, count, metric, workload)
    left.metric("New count", f"{decision.new_count:,}")
    left.markdown(escape(decision.sentence))
    figure = plot_response(
        response(policy, index, count, metric, workload),
        check.band,
        (check.name, metric),
        decision.new_count,
    )
    with right:
        chart(figure, "response-chart", "The new count for each value of the metric")
