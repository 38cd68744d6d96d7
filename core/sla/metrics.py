"""Aurora's metrics for each group, with the slow and unfinished waits that its medians hide."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from core.base.codes import text_array
from core.base.compiled import at, kernel
from core.base.model import Floats, Ints
from core.sla.groups import DIMENSIONS, GROUPINGS, NO_GROUP, group_tasks, size_codes
from core.sla.inputs import Edges, Grouping
from core.sla.timings import WAIT_METRICS, Samples, Timings

UPTIME_PERCENTILES = (50, 75, 90, 95, 99)
JOB_UPTIMES = tuple(f"job_uptime_{percentile}.00_sec" for percentile in UPTIME_PERCENTILES)
PLATFORM_UPTIME = "platform_uptime_percent"
_Rows = NDArray[np.int32]
"""For each task, its row in a table of groups."""


def group_metrics(
    timings: Timings, grouping: Grouping, edges: Edges, count_ended: bool = True
) -> pd.DataFrame:
    """Measure each group's service tasks, production and non-production in rows of their own.

    Beside Aurora's metrics, under their own names, each wait has `_p90_ms`, `_samples`, `_waiting`
    (tasks still short of the status) and `_waited_ms` (the longest of those). NaN is no data.
    `count_ended` changes only `tasks`: the time that a lost task was down always counts.
    """
    tasks = timings.history.allocations.frame
    groups = group_tasks(timings.history.allocations, grouping, edges)
    size = 2 * len(groups.names)
    measured = tasks["service"].to_numpy() & (groups.codes != NO_GROUP)
    # Tasks that are not measured go to one more row, which is dropped.
    rows = (2 * groups.codes + ~tasks["production"].to_numpy()).astype(np.int32)
    rows[~measured] = size

    def count(which: Ints) -> Ints:
        return np.bincount(rows[which], minlength=size + 1)[:size]

    # A task that waits for any status also waits for RUNNING, so only those are looked at.
    short = np.flatnonzero(timings.waiting["RUNNING"])

    columns: dict[str, Ints | Floats] = {"tasks": np.bincount(rows, minlength=size + 1)[:size]}
    for target, samples in timings.waits.items():
        name, waiting = WAIT_METRICS[target], timings.waiting[target]
        counts, (median, slow) = _quantiles(samples, rows, size, (50, 90))
        late = waiting[timings.waited.task]
        longest = np.full(size + 1, -np.inf)
        np.maximum.at(longest, rows[timings.waited.task[late]], timings.waited.ms[late] * 1.0)
        columns |= {
            f"{name}_ms": median,
            f"{name}_p90_ms": slow,
            f"{name}_samples": counts,
            f"{name}_waiting": count(short[waiting[short]]),
            f"{name}_waited_ms": np.where(longest > -np.inf, longest, np.nan)[:size],
        }
    if grouping == "JOB":
        # Inverted: the 99th percentile is the uptime that 99% of the tasks have reached.
        ranks = [100 - percentile for percentile in UPTIME_PERCENTILES]
        _, uptimes = _quantiles(timings.running_for, rows, size, ranks)
        columns |= {name: ms / 1000 for name, ms in zip(JOB_UPTIMES, uptimes, strict=True)}
    up = np.bincount(rows, timings.up_ms, size + 1)[:size]
    were_down = np.flatnonzero(timings.down_ms > 0)
    down = np.bincount(rows[were_down], timings.down_ms[were_down], size + 1)[:size]
    columns |= {
        PLATFORM_UPTIME: 100 * up / np.where(up + down > 0, up + down, np.nan),
        "down_ms": down,
        "down_at_end": count(np.flatnonzero(timings.down_at_end)),
    }

    kept = np.flatnonzero(columns["tasks"])
    if not count_ended:
        counted = group_tasks(timings.history.allocations, grouping, edges, count_ended)
        columns["tasks"] = count(np.flatnonzero(counted.codes != NO_GROUP))
    return pd.DataFrame(
        {
            "group": text_array(pa.array(groups.names, pa.large_string()).take(kept // 2)),
            "label": text_array(pa.array(groups.labels, pa.large_string()).take(kept // 2)),
            "production": kept % 2 == 0,
        }
        | {name: values[kept] for name, values in columns.items()},
        copy=False,
    )


def all_metrics(
    timings: Timings, edges: Edges, count_ended: bool = True
) -> dict[Grouping, pd.DataFrame]:
    return {
        grouping: group_metrics(timings, grouping, edges, count_ended) for grouping in GROUPINGS
    }


class AuroraMetrics(NamedTuple):
    values: dict[str, float]
    """As Aurora would export them: 0, or 100 for platform uptime, where there is no data."""
    no_data: list[str]


def aurora_metrics(tables: dict[Grouping, pd.DataFrame]) -> AuroraMetrics:
    metrics = AuroraMetrics({}, [])
    for grouping, table in tables.items():
        groups = table["group"].to_numpy().tolist()
        suffixes = np.where(table["production"].to_numpy(), "", "_nonprod").tolist()
        for metric in _reported(grouping, table):
            names = [f"{group}{metric}{end}" for group, end in zip(groups, suffixes, strict=True)]
            values = table[metric].to_numpy()
            missing = np.isnan(values)
            default = 100.0 if metric == PLATFORM_UPTIME else 0.0
            metrics.values.update(
                zip(names, np.where(missing, default, values).tolist(), strict=True)
            )
            metrics.no_data.extend(names[place] for place in np.flatnonzero(missing))
    return metrics


class UsualWait(NamedTuple):
    group: str
    median_s: float
    p90_s: float
    samples: int


def usual_wait(timings: Timings, edges: Edges, cpu: float) -> UsualWait | None:
    """Give the wait to RUNNING of production tasks in the CPU bucket of a task this size."""
    samples, tasks = timings.waits["RUNNING"], timings.history.allocations.frame
    groups = group_tasks(timings.history.allocations, "RESOURCE_CPU", edges)
    bucket = size_codes(np.array([cpu]), edges.cpu)[0]
    alike = (groups.codes == bucket) & tasks["production"].to_numpy()
    counts, (median, slow) = _quantiles(samples, (~alike).astype(np.int32), 1, (50, 90))
    if not counts[0]:
        return None
    return UsualWait(groups.labels[bucket], median[0] / 1000, slow[0] / 1000, int(counts[0]))


def _reported(grouping: Grouping, table: pd.DataFrame) -> Iterator[str]:
    yield from (f"{name}_ms" for name in WAIT_METRICS.values() if f"{name}_ms" in table)
    if grouping == "JOB":
        yield from JOB_UPTIMES
    if grouping not in DIMENSIONS:
        yield PLATFORM_UPTIME


def _quantiles(
    samples: Samples, rows: _Rows, size: int, ranks: Sequence[int]
) -> tuple[Ints, Floats]:
    """Count each row's samples, and interpolate among them at each rank out of 100."""
    counts, ms = np.zeros(size + 1, np.int64), np.empty_like(samples.ms)
    starts = np.empty_like(counts)
    _group(samples, rows, counts, starts, ms)
    counts = counts[:size]
    filled = np.flatnonzero(counts)
    below, part = np.divmod(np.array(ranks)[:, None] * (counts[filled] - 1), 100)
    below += starts[filled]
    low, high = ms[below], ms[below + (part > 0)]
    quantiles = np.full((len(ranks), size), np.nan)
    quantiles[:, filled] = low + (high - low) * part / 100
    return counts, quantiles


@kernel
def _group(samples: Samples, rows: _Rows, counts: Ints, starts: Ints, ms: Ints) -> None:
    """Lay the samples out in `ms` row by row, each row's still ascending."""
    for task in samples.task:
        counts[at(rows[at(task)])] += 1
    end = 0
    for row in range(len(counts)):
        starts[row] = end = end + counts[row]
    for sample in range(len(ms) - 1, -1, -1):
        row = at(rows[at(samples.task[sample])])
        starts[row] -= 1
        ms[at(starts[row])] = samples.ms[sample]
