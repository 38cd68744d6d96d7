"""The what-if that a page shows for a job, and the edits that a user makes to it."""

from collections.abc import Sequence

from core.resources.cluster import Cluster, ClusterChoices
from core.resources.demand import JobDefinition, Limit, WhatIf

_NEW_JOB, _NEW_JOB_IN_MHZ = WhatIf(cpu=1, mem=1024), WhatIf(cpu_mhz=500, mem=512)


def shown_what_if(cluster: Cluster, choices: ClusterChoices, job: str) -> WhatIf:
    """A new job has no size of its own, so it starts from a small one."""
    if (what_if := choices.what_if(job)) != WhatIf():
        return what_if
    return _NEW_JOB_IN_MHZ if cluster.hosts and cluster.hosts.in_mhz else _NEW_JOB


def shown_choices(cluster: Cluster, choices: ClusterChoices) -> ClusterChoices:
    """Turn to a new job, if the chosen one is not in this cluster."""
    job = choices.job if choices.job in cluster.job_names else ""
    return choices.with_what_if(shown_what_if(cluster, choices, job))


def resized(what_if: WhatIf, defined: JobDefinition, name: str, amount: float) -> WhatIf:
    """The job's own amount goes back to following the job."""
    follows = defined.job and amount == getattr(defined.size, name)
    changes = dict.fromkeys(("cpu", "cpu_mhz") if "cpu" in name else ())
    return what_if.replace(**changes | {name: None if follows else amount})


def limits_in_force(what_if: WhatIf, defined: JobDefinition) -> dict[str, Limit]:
    return {limit.name: limit for limit in (*defined.limits, *what_if.limits)}


def limited_per(what_if: WhatIf, defined: JobDefinition, names: Sequence[str]) -> WhatIf:
    """Limit these attributes. One that the job's definition limits stays limited."""
    kept = limits_in_force(what_if, defined)
    limits = (
        kept.get(name) or Limit(name=name, limit=1 if name == "host" else 2) for name in names
    )
    return what_if.replace(limits=[limit for limit in limits if limit not in defined.limits])


def with_limit(what_if: WhatIf, limit: Limit) -> WhatIf:
    limits = {kept.name: kept for kept in (*what_if.limits, limit)}
    return what_if.replace(limits=tuple(limits.values()))
