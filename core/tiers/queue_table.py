"""Queued tasks as people read them, on the page and in its download."""

import numpy as np
import pandas as pd

from core.base.model import Bools
from core.tiers.reasons import reasons


def queue_table(tasks: pd.DataFrame, changed: Bools | bool) -> pd.DataFrame:
    """Takes rows of a queue, and for each whether an edit changed its outcome."""
    outcomes = np.array(["refused", "admitted", "newly refused", "newly admitted"])
    return pd.DataFrame(
        {
            "Turn": tasks.index + 1,
            "Task": tasks["id"],
            "Tier": tasks["tier"],
            "Bucket": tasks["bucket"],
            "Cores": tasks["cpu"],
            "Outcome": outcomes[tasks["admitted"].to_numpy(np.int64) + 2 * changed],
            "Reason": reasons(tasks),
        }
    )
