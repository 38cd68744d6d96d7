"""Samples in file order become a series: sorted, in whole seconds, with one value for each time."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from core.base.model import Floats, Ints
from core.base.wording import is_dated, iso_time, plural
from core.errors import Choice, InputError, Question
from core.formats.cells.raw_table import quoted
from core.formats.cells.times import Times
from core.formats.cells.zones import clock_change_question, zones_repeating
from core.formats.limits import MOST_SPAN_S, MOST_SPAN_YEARS
from core.formats.options import ReadOptions
from core.scaling.series import Series

_DUPLICATE_CHOICES = (
    Choice(value="mean", explanation="Average them"),
    Choice(value="max", explanation="Keep the highest, which is the cautious choice for load"),
    Choice(value="first", explanation="Keep the first in the file"),
    Choice(value="last", explanation="Keep the last in the file, as after a correction"),
)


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
    check_span(samples.times, samples.source)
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


def check_span(times: Times, source: str) -> None:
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
        if could_be_clocks and sizes.max() == 2 and (zones := zones_repeating(repeated)):
            raise InputError(clock_change_question(repeated, zones, samples.source))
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
    return Question(
        message=message,
        source=samples.source,
        cause="duplicate_timestamps",
        option="duplicates",
        flag="--duplicates first|last|mean|max",
        choices=_DUPLICATE_CHOICES,
    )
