"""How Aurora's size buckets change when one job runs another count."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from core.impact.jobs import Job
from core.sla.groups import DIMENSIONS, SIZES, Dimension, size_codes
from core.sla.inputs import SlaChoices
from core.sla.sizes import counted_tasks, size_table


class SizeChange(NamedTuple):
    dimension: Dimension
    size: str
    range: str
    today: int
    """Tasks in the snapshot."""
    at_counts: tuple[int, ...]
    holds_job: bool
    """Whether a new instance of the job goes here."""


def size_changes(job: Job, choices: SlaChoices, counts: Sequence[int]) -> list[SizeChange]:
    """Count every bucket's tasks, today and with the job at each of these counts."""
    tasks = counted_tasks(job.cluster.tasks.frame, choices.count_ended)
    instance = {"cpu": job.cores, "mem_mb": job.size.mem, "disk_mb": job.size.disk}
    changes = []
    for dimension in DIMENSIONS.values():
        bounds = dimension.bounds(choices.edges)
        today = size_table(tasks, dimension, choices.edges)
        own = size_codes(np.array([instance[dimension.column]]), bounds)[0]
        active = size_codes(job.tasks[dimension.column].to_numpy()[: job.active], bounds)
        for place, (size, span, held) in enumerate(
            zip(SIZES, today["range"], today["tasks"].tolist(), strict=True)
        ):
            then = tuple(
                int(held - (active[n:] == place).sum() + max(n - job.active, 0) * (place == own))
                for n in counts
            )
            changes.append(SizeChange(dimension, size, span, held, then, bool(place == own)))
    return changes
