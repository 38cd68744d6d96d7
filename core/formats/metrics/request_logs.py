"""A log with one row per request becomes counts per interval."""

from collections.abc import Mapping

import numpy as np

from core.base.durations import format_duration
from core.base.model import Ints
from core.base.wording import plural
from core.errors import Choice, InputError, Question
from core.formats.cells.numbers import Numbers
from core.formats.cells.times import Times
from core.formats.limits import check_shape
from core.formats.metrics.samples import check_span
from core.scaling.series import Series

_LEAST_ROWS = 20
_BINS = (
    Choice(value="1m", explanation="The usual window of a check"),
    Choice(value="10s", explanation="Shows short bursts"),
    Choice(value="5m", explanation="Smoother, for a quiet service"),
)


def arrives_irregularly(ms: Ints, slowest_ms: float = 30_000) -> bool:
    """Whether rows come at random moments, as requests do, rather than at a sampler's steps."""
    if len(ms) < _LEAST_ROWS:
        return False
    steps = np.diff(np.sort(ms[:100_000]))
    moves = steps[steps > 0]
    if not len(moves) or (usual := np.median(moves)) > slowest_ms:
        return False
    if np.mean(np.abs(moves - usual) <= usual / 4) < 0.4:
        return True
    # A busy log stamped to the second has a varying number of rows in each.
    sizes = np.diff(np.flatnonzero(steps))
    return bool(usual <= 1000 and len(sizes) and np.mean(sizes == np.median(sizes)) < 0.6)


def count_requests(
    times: Times, columns: Mapping[str, Numbers], bin_s: int | None, source: str
) -> list[Series]:
    """Requests per interval, the same per second, and each numeric column's sum."""
    if bin_s is None:
        question = Question(
            message=f"the {len(times.ms):,} rows come at no steady step, so this looks like one "
            "row per request. They need an interval to be counted over.",
            source=source,
            cause="one_row_per_request",
            option="bin_s",
            flag="--bin DURATION, such as --bin 1m",
            choices=_BINS,
        )
        raise InputError(question)
    check_span(times, source)
    bins = times.ms // (1000 * bin_s)
    first = int(bins.min())
    size = int(bins.max()) - first + 1
    check_shape(size, len(columns) + 2, source)
    bins -= first
    per_bin = f"per {format_duration(bin_s)}"
    counts = np.bincount(bins).astype(np.float64)
    totals = [("requests", counts, per_bin), ("requests per second", counts / bin_s, "req/s")]
    for name, numbers in columns.items():
        sums = np.bincount(bins, np.nan_to_num(numbers.values)).astype(np.float64)
        sums[(counts > 0) & (np.bincount(bins, np.isnan(numbers.values)) == counts)] = np.nan
        totals.append((name, sums, f"{numbers.unit} {per_bin}".strip()))
    note = (
        f"Added up {plural(len(bins), 'row')} {per_bin}. An interval with no row is 0, and the "
        "first and last may be partial."
    )
    seconds = (first + np.arange(size, dtype=np.int64)) * bin_s
    return [
        Series(
            name=name,
            times=seconds,
            values=values,
            unit=unit,
            source=source,
            notes=(note, *times.notes),
            zone_assumed=times.zone_assumed,
        )
        for name, values, unit in totals
    ]
