"""Prometheus queries for a task group, from the metrics that Nomad publishes."""

import json

from core.scaling.queries import Suggestion


def suggestions(job: str, group: str, namespace: str) -> list[Suggestion]:
    where = (job, group, namespace)
    return [
        Suggestion("cpu", cpu_query(*where), "CPU, in % of what each instance was given"),
        Suggestion("count", count_query(*where), "Instances that ran"),
    ]


def count_query(job: str, group: str, namespace: str = "default") -> str:
    """How many of the group's instances run. Only the leader reports it, hence the `max`."""
    return f"max(nomad_nomad_job_summary_running{_selector(job, group, namespace)})"


def cpu_query(job: str, group: str, namespace: str = "default") -> str:
    """CPU in use as a percentage of what the group's instances were given."""
    selector = _selector(job, group, namespace)
    used = f"sum(nomad_client_allocs_cpu_total_ticks{selector})"
    return f"100 * {used} / sum(nomad_client_allocs_cpu_allocated{selector})"


def _selector(job: str, group: str, namespace: str) -> str:
    # Prometheus renames Nomad's `job` label, which clashes with its own, to `exported_job`.
    labels = {"exported_job": job, "task_group": group, "namespace": namespace}
    pairs = (
        f"{key}={json.dumps(text, ensure_ascii=False)}" for key, text in labels.items() if text
    )
    return "{" + ",".join(pairs) + "}"
