"""The Impact page's sidebar: traffic, the job, its limits and size, and its guarantee."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from core.impact.jobs import NEW_JOB, job_of
from core.impact.remedies import with_guarantee, with_limit, with_what_if
from core.impact.tier import Standing
from core.resources.cluster import Cluster
from core.resources.demand import MOST_INSTANCES, Limit, WhatIf
from core.resources.jobs import own_definition
from core.tiers.config import LARGEST_AMOUNT, RESOURCES, TierConfig
from core.workspace import LEAST_TRAFFIC, MOST_TRAFFIC, Workspace
from dashboard import state
from dashboard.impacts import remembered
from dashboard.widgets.cluster.controls import SIZE_LABELS
from dashboard.widgets.mirror import mirror
from dashboard.widgets.page import escape
from dashboard.widgets.tiers.editor import RESOURCE_LABELS

RESULTS = "impact-results"
"""The key of the fragment that holds everything which a figure in the sidebar changes."""


def _bound(
    key: str, value: object, change: Callable[[Workspace, Any], Workspace], whole: bool = False
) -> Any:
    """Give a widget the arguments that show a choice, and that keep it when it is changed."""

    def keep(new: Any) -> None:
        state.keep(change(state.workspace(), new))
        # The tour's banner stands outside the fragment, and speaks of these same figures.
        if not (whole or state.workspace().is_touring):
            st.rerun(RESULTS)

    return mirror(f"impact-{key}", value, keep)


def traffic_control(workspace: Workspace) -> None:
    st.number_input(
        "Traffic, times the recording",
        LEAST_TRAFFIC,
        MOST_TRAFFIC,
        step=0.5,
        format="%g",
        help="Will the sale fit? 3 replays this service with three times its load throughout. "
        "Scenarios and the report take it up; Replay and Tune keep to the recording.",
        **_bound(
            "traffic", workspace.service.traffic, lambda held, n: held.with_service(traffic=n)
        ),
    )


def job_controls(workspace: Workspace) -> None:
    cluster, choices = workspace.cluster or Cluster(), workspace.cluster_choices
    if not (cluster.hosts or cluster.allocations):
        return

    def tie(held: Workspace, job: str) -> Workspace:
        if job == NEW_JOB and held.cluster_choices.what_if(job) == WhatIf():
            held = with_what_if(held, WhatIf(cpu=1, mem=1024))
        return held.with_service(job=job)

    job = job_of(workspace.service, cluster, choices)
    unlisted = [job] if job and job not in cluster.job_names else []
    st.selectbox(
        "Job",
        [*cluster.job_names, *unlisted, *[NEW_JOB] * bool(cluster.hosts or job == NEW_JOB)],
        index=None,
        format_func=lambda name: name or "A new job",
        placeholder="Choose the job that this policy scales",
        help="The job in the cluster that this service's policy scales.",
        **_bound("job", job, tie, whole=True),
    )
    if job is not None:
        if cluster.hosts:
            _limits(cluster, choices.what_if(job))
        _size(cluster, choices.what_if(job))


def _limits(cluster: Cluster, what_if: WhatIf) -> None:
    job, attributes = what_if.job, cluster.require_hosts().attribute_names
    defined = remembered(own_definition)(cluster, job).limits
    limits = {own.name: own for own in (*defined, *what_if.limits)}

    def choose(held: Workspace, names: list[str]) -> Workspace:
        own = held.cluster_choices.what_if(job)
        kept = {limit.name: limit for limit in (*defined, *own.limits)}
        chosen = [kept.get(n) or Limit(name=n, limit=1 if n == "host" else 2) for n in names]
        return with_what_if(held, own.replace(limits=[n for n in chosen if n not in defined]))

    def setting(limit: Limit) -> Callable[[Workspace, int], Workspace]:
        return lambda held, most: with_limit(held, job, limit.replace(limit=most))

    st.multiselect(
        "Limit instances per",
        list(dict.fromkeys([*attributes, *limits])),
        placeholder="No limit",
        help="The job's spread limits, as on the Cluster page. A limit in the job's own "
        "definition can be changed, but not removed.",
        **_bound("limited", list(limits), choose, whole=True),
    )
    for name, limit in limits.items():
        st.number_input(
            f"Most per {escape(name)}",
            0,
            MOST_INSTANCES,
            help="A host takes no more once one of its values holds this many instances.",
            **_bound(f"limit-{name}", limit.limit, setting(limit)),
        )


def _size(cluster: Cluster, what_if: WhatIf) -> None:
    own = remembered(own_definition)(cluster, what_if.job)

    def setting(name: str) -> Callable[[Workspace, float], Workspace]:
        def resize(held: Workspace, amount: float) -> Workspace:
            kept = None if own.job and amount == getattr(own.size, name) else amount
            changes = ({"cpu": None, "cpu_mhz": None} if "cpu" in name else {}) | {name: kept}
            return with_what_if(held, held.cluster_choices.what_if(own.job).replace(**changes))

        return resize

    fold = st.expander("Size of a new instance", key="impact-size", on_change="rerun")
    if not fold.open:
        return
    columns = [*fold.columns(2), *fold.columns(2)]
    in_mhz = own.size.cpu_mhz or own.size.reserved_cores or what_if.cpu_mhz is not None
    for name, column in zip(
        ("cpu_mhz" if in_mhz else "cpu", "mem", "disk", "gpu"), columns, strict=True
    ):
        usual, kept = getattr(own.size, name), getattr(what_if, name)
        column.number_input(
            SIZE_LABELS[name],
            0.0,
            1e15,
            step=1.0,
            format="%.10g",
            help=f"The job's own is {usual:,.10g}. Placed instances keep the size that they have.",
            **_bound(f"size-{name}", float(usual if kept is None else kept), setting(name)),
        )


def guarantee_controls(standing: Standing) -> None:
    tier, bucket = standing.tier, standing.bucket

    def setting(resource: str) -> Callable[[Workspace, float], Workspace]:
        def edit(held: Workspace, amount: float) -> Workspace:
            config = held.tiers.candidate if held.tiers else None
            row = (config or TierConfig()).row(tier, bucket)
            return with_guarantee(held, row.replace(**{resource: amount}))

        return edit

    label = f"Guarantee of {escape(bucket)}, tier {tier}"
    fold = st.expander(label, key="impact-guarantee", on_change="rerun")
    if not fold.open:
        return
    columns = [*fold.columns(2), *fold.columns(2)]
    fields = zip(RESOURCES, standing.guarantee, standing.growth.size, columns, strict=True)
    for resource, amount, instance, column in fields:
        column.number_input(
            RESOURCE_LABELS[resource],
            0.0,
            LARGEST_AMOUNT,
            step=float(instance or 1),
            format="%.10g",
            help="This edits the candidate on the Tiers page. An arrow key steps by one instance.",
            **_bound(f"guarantee-{resource}", float(amount), setting(resource)),
        )
