"""Metric exports, in whatever shape they come, to series."""

from collections.abc import Sequence

import numpy as np

from core.base.wording import iso_time
from core.errors import InputError
from core.formats.cells.times import ZONE_ASSUMED, zone_in_note, zone_note
from core.formats.cells.zones import localize, skipped_time_question, wall_clock, zone_question
from core.formats.limits import MOST_SERIES, check_count
from core.formats.metrics.replies import series_in_reply
from core.formats.metrics.series_names import with_unique_names
from core.formats.metrics.tables import annotated_tables, is_annotated, series_in_table
from core.formats.options import NO_ANSWERS, ReadOptions
from core.formats.syntax.text import decode, looks_like_json, parse_json, unpack
from core.formats.tabular import is_parquet, read_parquet, table_of_records
from core.formats.tabular.delimited import read_delimited
from core.formats.tabular.excel import is_workbook, read_sheets
from core.scaling.series import Series

ZONE_NEEDED = "the times carry no zone, and the policy has a schedule, so a time zone is needed."


def read_metrics(
    content: bytes, source: str, options: ReadOptions = NO_ANSWERS
) -> tuple[Series, ...]:
    """Every series in one file. What the file leaves open is raised as a `Question`."""
    series = _series_in(unpack(content, source), source, options)
    check_count(len(series), MOST_SERIES, "series", source)
    return with_unique_names(series)


def require_zone(series: Sequence[Series]) -> None:
    """A schedule acts at set hours, so it cannot be replayed on times whose zone was assumed."""
    sources = dict.fromkeys(one.source for one in series if one.zone_assumed)
    if sources:
        raise InputError(*(zone_question(ZONE_NEEDED, s, "zone_needed") for s in sources))


def zone_of(series: Series) -> str | None:
    """The zone that a series' times were read in. None if they carried their own, or no date."""
    if series.zone_assumed:
        return "UTC"
    return next(filter(None, map(zone_in_note, series.notes)), None)


def in_zone(series: Series, zone: str) -> Series:
    """Take the file's zoneless times as those of this zone. Other series stay as they are."""
    if (earlier := zone_of(series)) is None:
        return series
    wall_ms = wall_clock(series.times * 1000, earlier)
    ms, skipped = localize(wall_ms, zone)
    if skipped.any():
        time = _as_written(wall_ms[skipped][0])
        raise InputError(skipped_time_question(time, zone, series.source))
    order = np.argsort(ms, kind="stable")
    if (repeated := order[1:][np.diff(ms[order]) == 0]).size:
        time = _as_written(wall_ms[repeated[0]])
        message = f"{time} occurs twice, but the clocks of {zone} did not go back then."
        raise InputError(zone_question(message, series.source, "local_time_dst_change"))
    notes = [
        zone_note(zone) if n in (ZONE_ASSUMED, zone_note(earlier)) else n for n in series.notes
    ]
    return series.replace(
        times=ms[order] // 1000, values=series.values[order], notes=tuple(notes), zone_assumed=False
    )


def _as_written(wall_ms: int) -> str:
    return iso_time(wall_ms // 1000).removesuffix("Z")


def _series_in(content: bytes, source: str, options: ReadOptions) -> list[Series]:
    if is_parquet(content):
        return series_in_table(read_parquet(content, source), options)
    if is_workbook(content):
        sheets = read_sheets(content, source, options, "metrics")
        return [
            one.replace(name=f"{sheet}: {one.name}") if len(sheets) > 1 else one
            for sheet, table in sheets.items()
            for one in series_in_table(table, options)
        ]
    text = decode(content, source)
    if looks_like_json(text):
        document = parse_json(text, source)
        replied = series_in_reply(document, source, options)
        return replied or series_in_table(table_of_records(document, source), options)
    if is_annotated(text):
        tables = annotated_tables(text, source)
        return [one for table, tags in tables for one in series_in_table(table, options, tags)]
    table = read_delimited(text, source)
    del text, content  # Each is as large as the table.
    return series_in_table(table, options)
