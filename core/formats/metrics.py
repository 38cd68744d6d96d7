"""Metric exports, in whatever shape they come, to series."""

import re
from collections.abc import Sequence

from core.errors import InputError
from core.formats.delimited import read_delimited
from core.formats.excel import is_workbook, read_sheets
from core.formats.limits import MOST_SERIES, check_count
from core.formats.metric_replies import series_in_reply
from core.formats.metric_tables import series_in_table
from core.formats.options import NO_ANSWERS, ReadOptions
from core.formats.series_names import with_unique_names
from core.formats.table import Table
from core.formats.tabular import is_parquet, read_parquet, table_of_records
from core.formats.text import decode, looks_like_json, parse_json, unpack
from core.formats.times import ZONE_ASSUMED, zone_note
from core.formats.zones import localize, skipped_time_question, zone_question
from core.scaling.series import Series
from core.wording import iso_time

ZONE_NEEDED = "the times carry no zone, and the policy has a schedule, so a time zone is needed."
_INFLUX_SECTION = re.compile(r"(?<=\n)(?=\r?\n#(?:group|datatype),)")


def read_metrics(
    content: bytes, source: str, options: ReadOptions = NO_ANSWERS
) -> tuple[Series, ...]:
    """Every series in one file. What the file leaves open is raised as a `Question`."""
    found = _open(unpack(content, source), source, options)
    series = [
        one
        for part in found
        for one in (series_in_table(part, options) if isinstance(part, Table) else [part])
    ]
    check_count(len(series), MOST_SERIES, "series", source)
    return with_unique_names(series)


def require_zone(series: Sequence[Series]) -> None:
    """A schedule acts at set hours, so it cannot be replayed on times whose zone was assumed."""
    sources = dict.fromkeys(one.source for one in series if one.zone_assumed)
    if sources:
        raise InputError(*(zone_question(ZONE_NEEDED, s, "zone_needed") for s in sources))


def in_zone(series: Series, zone: str) -> Series:
    """Take times that were assumed to be UTC as wall-clock times of this zone."""
    if not series.zone_assumed:
        return series
    ms, skipped = localize(series.times * 1000, zone)
    if skipped.any():
        time = iso_time(series.times[skipped.argmax()]).removesuffix("Z")
        raise InputError(skipped_time_question(time, zone, series.source))
    notes = [zone_note(zone) if note == ZONE_ASSUMED else note for note in series.notes]
    return series.replace(times=ms // 1000, notes=tuple(notes), zone_assumed=False)


def _in_workbook(content: bytes, source: str, options: ReadOptions) -> list[Series]:
    sheets = read_sheets(content, source, options, "metrics")
    return [
        one.replace(name=f"{sheet}: {one.name}") if len(sheets) > 1 else one
        for sheet, table in sheets.items()
        for one in series_in_table(table, options)
    ]


def _open(content: bytes, source: str, options: ReadOptions) -> Sequence[Table | Series]:
    if is_parquet(content):
        return [read_parquet(content, source)]
    if is_workbook(content):
        return _in_workbook(content, source, options)
    text = decode(content, source)
    if looks_like_json(text):
        document = parse_json(text, source)
        return series_in_reply(document, source, options) or [table_of_records(document, source)]
    if not text.startswith(("#group,", "#datatype,")):
        return [read_delimited(text, source)]
    # InfluxDB starts a new header wherever the columns or their types change.
    sections = _INFLUX_SECTION.split(text)
    check_count(len(sections), MOST_SERIES, "tables", source)
    tables, lines_above = [], 0
    for section in sections:
        tables.append(read_delimited(section, source, lines_above))
        lines_above += section.count("\n")
    return tables
