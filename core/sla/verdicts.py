"""Groups against the objective."""

import numpy as np
import pandas as pd

from core.sla.inputs import Objective, Target
from core.sla.metrics import PLATFORM_UPTIME
from core.sla.timings import WAIT_METRICS

NO_DATA, MEETS, MISSES, HIDDEN_MISS = "no data", "meets", "misses", "median hides a miss"
OVERDUE = "misses, still waiting"
"""No wait has ended, so there is no median, but one is already too long."""
UPTIME_DECIMALS = 11
"""Beyond these lies only the error of a division, which must not fail an exact 99.9%."""


def judged(metrics: pd.DataFrame, target: Target, objective: Objective) -> pd.DataFrame:
    """Pick one wait, in seconds, and hold it and the uptime against the objective."""
    name = WAIT_METRICS[target]
    median, slow, waited = (
        metrics[f"{name}{part}_ms"].to_numpy() / 1000 for part in ("", "_p90", "_waited")
    )
    uptime, limit = metrics[PLATFORM_UPTIME].to_numpy().round(UPTIME_DECIMALS), objective.wait_s
    too_long = np.fmax(slow, waited) > limit
    return metrics.assign(
        median_s=median,
        p90_s=slow,
        waited_s=waited,
        samples=metrics[f"{name}_samples"],
        waiting=metrics[f"{name}_waiting"],
        wait_verdict=np.select(
            [median > limit, np.isnan(median) & too_long, too_long, np.isnan(median)],
            [MISSES, OVERDUE, HIDDEN_MISS, NO_DATA],
            MEETS,
        ),
        uptime_verdict=np.select(
            [np.isnan(uptime), uptime < objective.uptime_percent], [NO_DATA, MISSES], MEETS
        ),
    )


def worst_first(groups: pd.DataFrame) -> pd.DataFrame:
    """Order a `judged` table by uptime, and then by wait."""
    return groups.sort_values([PLATFORM_UPTIME, "median_s"], ascending=[True, False])
