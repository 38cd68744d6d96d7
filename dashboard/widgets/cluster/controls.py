"""The Cluster page's controls: a job, its size, count and limits, and the scheduler's rules."""

import streamlit as st

from core.formats.cluster import typed
from core.resources.cluster import Cluster, ClusterChoices
from core.resources.demand import MOST_INSTANCES, FitRules, JobDefinition, Limit, Size, WhatIf
from core.resources.jobs import own_definition
from dashboard.widgets.page import escape, refusals

SIZE_LABELS = {
    "cpu": "CPU (cores)",
    "cpu_mhz": "CPU (MHz)",
    "mem": "Memory (MB)",
    "disk": "Disk (MB)",
    "gpu": "GPUs",
}
_NEW_JOB, _NEW_JOB_IN_MHZ = WhatIf(cpu=1, mem=1024), WhatIf(cpu_mhz=500, mem=512)


def what_if_controls(cluster: Cluster, choices: ClusterChoices) -> ClusterChoices:
    # Another cluster or job gets fresh widgets, which start from what the workspace holds.
    key = f"what-if-{hash(cluster)}"
    jobs = ["", *cluster.job_names]
    job = st.selectbox(
        "Job",
        jobs,
        index=jobs.index(choices.job) if choices.job in jobs else 0,
        format_func=lambda name: name or "A new job",
        key=f"{key}-job",
        help="Its placed instances count against its limits, and give the size to start from.",
    )
    what_if = choices.what_if(job)
    own = own_definition(cluster, job)
    if what_if == WhatIf():
        what_if = _NEW_JOB_IN_MHZ if cluster.require_hosts().in_mhz else _NEW_JOB
    what_if = _size_controls(what_if, own, f"{key}-{job}")
    count = st.number_input(
        "Instances wanted",
        0,
        MOST_INSTANCES,
        what_if.count,
        placeholder="As many as fit",
        key=f"{key}-{job}-count",
        help="In all, those already placed included. A shortfall shows the hosts that it needs.",
    )
    what_if = _placement_controls(cluster, what_if.replace(count=count), own, f"{key}-{job}")
    with st.expander("Overheads and new hosts"):
        rules = _rule_controls(cluster, choices.rules, key)
        shape = _size_input(
            "Shape of a new host",
            choices.new_host or Size(),
            "cpu=32, mem=128GB, disk=1TB",
            "For a shortfall. Left empty, it is the commonest shape that suits the job.",
            key,
        )
    new_host = None if shape == Size() else shape
    return choices.with_what_if(what_if).replace(rules=rules, new_host=new_host)


def _size_controls(what_if: WhatIf, own: JobDefinition, key: str) -> WhatIf:
    in_mhz = own.size.cpu_mhz or own.size.reserved_cores or what_if.cpu_mhz is not None
    cpu = ("cpu_mhz", 100.0) if in_mhz else ("cpu", 0.5)
    fields = (cpu, ("mem", 512.0), ("disk", 1024.0), ("gpu", 1.0))
    changes: dict[str, float | None] = {"cpu": None, "cpu_mhz": None}
    for (name, step), column in zip(fields, [*st.columns(2), *st.columns(2)], strict=True):
        usual, kept = getattr(own.size, name), getattr(what_if, name)
        value = column.number_input(
            SIZE_LABELS[name],
            0.0,
            1e15,
            float(usual if kept is None else kept),
            step,
            format="%.10g",
            key=f"{key}-{name}",
            help=f"For each instance. The job's own is {usual:,.10g}."
            if own.job
            else "For each instance.",
        )
        changes[name] = None if own.job and value == usual else value
    return what_if.replace(**changes)


def _placement_controls(cluster: Cluster, what_if: WhatIf, own: JobDefinition, key: str) -> WhatIf:
    attributes = cluster.require_hosts().attribute_names
    kept = {limit.name: limit.limit for limit in what_if.limits if limit.name in attributes}
    names = st.multiselect(
        "Limit instances per",
        attributes,
        list(kept),
        placeholder="No limit",
        key=f"{key}-limited",
        help="Aurora's limit constraint, or Nomad's `distinct_property`. All of them hold at once.",
    )
    limits = [
        Limit(
            name=name,
            limit=st.number_input(
                f"Most per {escape(name)}",
                0,
                MOST_INSTANCES,
                kept.get(name, 1 if name == "host" else 2),
                key=f"{key}-limit-{name}",
                help="A host takes no more once one of its values holds this many instances.",
            ),
        )
        for name in names
    ]
    what_if = what_if.replace(limits=limits)
    text = st.text_input(
        "Only on hosts where",
        "; ".join(map(typed.format_constraint, what_if.constraints)),
        placeholder="zone=a|b; class!=spot",
        key=f"{key}-constraints",
        help="Value constraints, separated by semicolons. Values are case-sensitive.",
    )
    with refusals():
        written = filter(str.strip, text.split(";"))
        what_if = what_if.replace(constraints=tuple(map(typed.parse_constraint, written)))
    if rules := [*own.constraints, *own.limits, *(f"port {port}" for port in own.static_ports)]:
        st.caption(f"Its definition adds: {escape('; '.join(map(str, rules)))}.")
    return what_if


def _rule_controls(cluster: Cluster, rules: FitRules, key: str) -> FitRules:
    return FitRules(
        task_overhead=_size_input(
            "Overhead per task",
            rules.task_overhead,
            "cpu=0.25, mem=128",
            "Added to every task, placed or new, as for an executor or a sidecar.",
            key,
        ),
        host_overhead=_size_input(
            "Overhead per host",
            rules.host_overhead,
            "cpu=1, mem=2GB",
            "Taken from every host, as for its agents.",
            key,
        ),
        share_gpu_hosts=st.toggle(
            "Share GPU hosts",
            rules.share_gpu_hosts,
            disabled=cluster.require_hosts().scheduler == "nomad",
            key=f"{key}-share",
            help="Peloton keeps GPU hosts for work that needs a GPU. Nomad always shares them.",
        ),
        evict_revocable=st.toggle(
            "Evict revocable tasks",
            rules.evict_revocable,
            key=f"{key}-evict",
            help="Count what revocable tasks hold as free.",
        ),
    )


def _size_input(label: str, kept: Size, example: str, help_text: str, key: str) -> Size:
    text = st.text_input(
        label, typed.format_size(kept), placeholder=example, key=f"{key}-{label}", help=help_text
    )
    with refusals():
        return typed.parse_size(text)
    return kept
