"""Rows in file order become series: samples sorted into whole seconds, or requests counted."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from core.base.durations import format_duration
from core.base.model import Floats, Ints
from core.base.wording import is_dated, iso_time, plural
from core.errors import InputError, Problem, Question
from core.formats.cells.numbers import Numbers
from core.formats.cells.raw_table import quoted
from core.formats.cells.times import Times
from core.formats.cells.zones import ask_if_clocks_went_back
from core.formats.limits import MOST_SPAN_S, MOST_SPAN_YEARS, check_shape
from core.formats.options import ReadOptions, ask
from core.scaling.series import Series

_DUPLICATE_CHOICES = {
    "mean": "Average them",
    "max": "Keep the highest, which is the cautious choice for load",
    "first": "Keep the first in the file",
    "last": "Keep the last in the file, as after a correction",
}
_LEAST_ROWS = 20
_BINS = {
    "1m": "The usual window of a check",
    "10s": "Shows short bursts",
    "5m": "Smoother, for a quiet service",
}


@dataclass(frozen=True, eq=False)
class Samples:
    name: str
    times: Times
    values: Floats
    source: str
    unit: str = ""
    notes: tuple[str, ...] = ()
    lines: Ints | None = None


def to_series(samples: Samples, options: ReadOptions) -> Series:
    ms, values = samples.times.ms, samples.values
    notes = [*samples.notes, *samples.times.notes]
    _check_span(samples.times, samples.source)
    if (ms[1:] <= ms[:-1]).any():
        order = np.argsort(ms, kind="stable")
        if (ms[1:] < ms[:-1]).any():
            notes.append("Sorted the rows by time.")
        ms, values, merged = _merge_repeats(samples, order, options)
        notes += merged
    seconds = (ms + 500) // 1000
    if (seconds[1:] == seconds[:-1]).any():
        by_second = pd.Series(values).groupby(ms // 1000).mean()
        seconds, values = by_second.index.to_numpy(), np.asarray(by_second, np.float64)
        notes.append("Averaged the samples within each second.")
    return Series(
        name=samples.name,
        times=np.require(seconds, requirements=["C", "W"]),
        values=np.require(values, requirements=["C", "W"]),
        unit=samples.unit,
        source=samples.source,
        notes=tuple(notes),
        zone_assumed=samples.times.zone_assumed,
    )


def _check_span(times: Times, source: str) -> None:
    first, last = int(times.ms.min()) // 1000, int(times.ms.max()) // 1000
    if last - first > MOST_SPAN_S:
        message = (
            f"the times run from {say_time(first)} to {say_time(last)}, which is more than the "
            f"limit of {MOST_SPAN_YEARS} years. Look for a wrong time, or export a shorter range."
        )
        raise InputError(message, source=source)


def say_time(second: int) -> str:
    return iso_time(second) if is_dated(second) else f"second {second:,}"


def _merge_repeats(
    samples: Samples, order: Ints, options: ReadOptions
) -> tuple[Ints, Floats, list[str]]:
    ms, values = samples.times.ms[order], samples.values[order]
    starts = np.flatnonzero(np.diff(ms, prepend=ms[0] - 1))
    if len(starts) == len(ms):
        return ms, values, []
    sizes = np.diff(starts, append=len(ms))
    highest = np.fmax.reduceat(values, starts)
    disputed = np.flatnonzero(highest > np.fmin.reduceat(values, starts))
    if options.duplicates is None:
        repeated = ms[starts[sizes > 1]]
        could_be_clocks = samples.times.zone_assumed and (len(disputed) or len(repeated) > 1)
        if could_be_clocks and sizes.max() == 2:
            ask_if_clocks_went_back(repeated, samples.source)
        if len(disputed):
            start = starts[disputed[0]]
            rows = order[start : start + sizes[disputed[0]]]
            raise InputError(_duplicates_question(samples, rows, len(disputed) - 1))
    if not len(disputed):
        return ms[starts], highest, [f"Merged {plural(len(ms) - len(starts), 'repeated row')}."]
    merged = pd.Series(values).groupby(ms).agg(options.duplicates or "max").to_numpy()
    note = f"Took the {options.duplicates} value at {plural(len(disputed), 'repeated time')}."
    return ms[starts], merged, [note]


def _duplicates_question(samples: Samples, rows: Ints, more: int) -> Question:
    times = "twice" if len(rows) == 2 else f"{len(rows):,} times"
    rows = rows[~np.isnan(samples.values[rows])]
    pair = rows[[0, int(np.argmax(samples.values[rows] != samples.values[rows[0]]))]]
    one, other = (f"{value:.15g}" for value in samples.values[pair])
    lines = " (lines {} and {})".format(*samples.lines[pair]) if samples.lines is not None else ""
    message = (
        f"{say_time(int(samples.times.ms[rows[0]]) // 1000)} occurs {times} with different "
        f"values, {one} and {other}{lines}, in {quoted(samples.name)}."
    )
    if more:
        message += f" There are duplicates at {plural(more, 'more time')}."
    problem = Problem(message=message, source=samples.source)
    return ask("duplicates", "duplicate_timestamps", problem, _DUPLICATE_CHOICES)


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
        message = (
            f"the {len(times.ms):,} rows come at no steady step, so this looks like one row per "
            "request. They need an interval to be counted over."
        )
        problem = Problem(message=message, source=source)
        raise InputError(ask("bin_s", "one_row_per_request", problem, _BINS))
    _check_span(times, source)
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
