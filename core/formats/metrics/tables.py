"""Metrics in a table: wide, with a column for each series, or long, with labels on each row."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa

from core.base.durations import format_duration
from core.base.model import Ints
from core.base.wording import plural
from core.errors import InputError
from core.formats.cells.numbers import Numbers, holds_numbers, parse_numbers
from core.formats.cells.raw_table import Column, Table, header_key, quoted
from core.formats.cells.time_column import find_time_column
from core.formats.cells.times import Times, holds_dates, parse_times
from core.formats.limits import MOST_SERIES, MOST_SPAN_S, check_count
from core.formats.metrics.samples import Samples, arrives_irregularly, count_requests, to_series
from core.formats.metrics.series_names import Labels, identity_notes, names_for
from core.formats.options import ReadOptions
from core.formats.tabular.delimited import read_delimited
from core.scaling.series import Series

_NAME_COLUMNS = ("_field", "series", "metric", "metric_name", "__name__", "name", "variable")
_LABEL_HEADERS = frozenset(
    {*map(header_key, _NAME_COLUMNS), "host", "hostname", "instance", "job", "service", "pod"}
    | {"node", "app", "region", "namespace", "taskgroup", "group", "container", "measurement"}
)
_NUMBERED_LABELS = frozenset({"instance", "code", "status", "statuscode", "shard", "host", "id"})
_NUMBERED_LABELS |= {"port", "partition", "le", "quantile", "replica"}
_INFLUX_BOOKKEEPING = {"table", "_start", "_stop"}
_NO_NUMBERS = "no column holds any numbers"
_ROW_NUMBERS = re.compile(r"column 1|Unnamed: 0|index|#")
_SECTION = re.compile(r"(?<=\n)(?=\r?\n#(?:group|datatype),)")
_ANNOTATION = re.compile(r"^#(group|default),(.*?)\r?$", re.MULTILINE)
_ANNOTATED_HEADER = re.compile(r"^,(.*?)\r?$", re.MULTILINE)
_HEAD_CHARACTERS = 2**16


def series_in_table(table: Table, options: ReadOptions, tags: Collection[str] = ()) -> list[Series]:
    """`tags` are columns that the file itself says are labels."""
    table.require_rows()
    time_column, used = find_time_column(table, options)
    if "_value" in table.names or tags:
        used |= _INFLUX_BOOKKEEPING
    if "_value" in table.names and "_field" in table.names and not tags:
        tags = set(table.names) - {"_value"}
    others = [column for column in table.columns if column.name not in used]
    if others and not any(column.sample for column in others):
        raise InputError(table.problem(_NO_NUMBERS))
    others = [column for column in others if column.sample and not _numbers_the_rows(column)]
    tagged = [column for column in others if column.name in tags]
    others = [column for column in others if column not in tagged]
    numeric = [column for column in others if holds_numbers(column)]
    texts = [column for column in others if column not in numeric and not holds_dates(column)]
    unit_column = next((column for column in texts if header_key(column.name) == "unit"), None)
    labels = _label_columns(time_column, [c for c in texts if c is not unit_column], numeric)
    labels = [column for column in table.columns if column in tagged or column in labels]
    numeric = [column for column in numeric if column not in labels]
    labels = [_one_spelling(column, time_column) for column in labels]
    groups = _groups(labels, len(table))

    if time_column:
        _require_times(time_column, numeric)
        times = parse_times(time_column, options, allow_empty=True, groups=groups)
    else:
        times = _times_by_step(table, options.step_s or 1, groups)
    numbers = {column.name: _numbers(column, options) for column in numeric}
    if time_column and _is_request_log(times, groups, numbers, texts, options):
        kept = ~times.empty
        columns = {name: replace(read, values=read.values[kept]) for name, read in numbers.items()}
        stamped = replace(times, ms=times.ms[kept], notes=table.notes + times.notes)
        return count_requests(stamped, columns, options.bin_s, table.source)
    numbers = {name: read for name, read in numbers.items() if not np.isnan(read.values).all()}
    if not numbers:
        for column in texts[-1:]:
            parse_numbers(column, options)
        raise InputError(table.problem(_NO_NUMBERS))

    taken = {*used, *numbers, *(column.name for column in [*labels, unit_column] if column)}
    left = [quoted(name) for name in table.names if name not in taken]
    notes = table.notes + (f"Left out {', '.join(left[:8])}: no values.",) * bool(left)
    if time_column:
        notes += (f"Took the times from {quoted(time_column.name)}.",)
    if times.empty.any():
        notes += (f"Skipped {plural(int(times.empty.sum()), 'row')} with no time and no value.",)
    parts = _split(table, times, numbers, labels, groups, unit_column)
    return [to_series(replace(part, notes=notes + part.notes), options) for part in parts]


def _numbers(column: Column, options: ReadOptions) -> Numbers:
    """Cells with no unit have that of a row of units, or the percent of a header like `CPU (%)`."""
    read = parse_numbers(column, options)
    in_header = "%" if column.name.rstrip(")] ").endswith("%") else ""
    return replace(read, unit=read.unit or column.table.units.get(column.name) or in_header)


def _numbers_the_rows(column: Column) -> bool:
    if len(column.table.names) < 2 or not _ROW_NUMBERS.fullmatch(column.name):
        return False
    cells = column.text()
    return bool(cells.str.isdigit().all() and cells.is_unique)


def _may_number_series(column: Column) -> bool:
    return header_key(column.name) in _NUMBERED_LABELS or column.name.lower().endswith("_id")


def _label_columns(time: Column | None, texts: list[Column], numeric: list[Column]) -> list[Column]:
    """The columns that say which series a row belongs to. A remark on a row is not one."""
    numbered = [c for c in numeric if _may_number_series(c) and len(numeric) > 1]
    known = [column for column in texts if header_key(column.name) in _LABEL_HEADERS]
    if time is None or len(known) == len(texts) + len(numbered):
        return known
    if not numbered and all(len(set(c.sample)) == 1 and not c.empty.any() for c in texts):
        return texts
    codes, moments = time.distinct()
    if len(moments) > 0.75 * len(codes):
        return known
    return [c for c in texts + numbered if c in known or 2 * len(c.distinct()[1]) <= len(codes)]


def _groups(labels: list[Column], rows: int) -> Ints | None:
    """Number each row's combination of labels, in order of first appearance."""
    if not labels:
        return None
    groups = np.zeros(rows, np.int64)
    for column in labels:
        codes, texts = column.distinct()
        groups = pd.factorize(groups * len(texts) + codes)[0]
    return groups


def _one_spelling(label: Column, time: Column | None) -> Column:
    """Take `Web` as `web`, unless the two have rows at the same times."""
    codes, texts = label.distinct()
    kinds, _ = pd.factorize(pd.Series([normalize("NFKC", text).casefold() for text in texts]))
    if time is None or kinds.max() == len(texts) - 1:
        return label
    rows = pd.DataFrame({"time": time.distinct()[0], "kind": kinds[codes], "code": codes})
    if rows.drop_duplicates().duplicated(["time", "kind"]).any():
        return label
    commonest = pd.Series(np.bincount(codes)).groupby(kinds).idxmax().to_numpy()
    return replace(label, cells=pa.chunked_array([pa.array(texts).take(commonest[kinds][codes])]))


def _require_times(column: Column, numeric: list[Column]) -> None:
    if column.cells.null_count:
        valued = np.logical_or.reduce([~other.empty for other in numeric], initial=False)
        if (orphans := column.empty & (valued | column.empty.all())).any():
            raise column.refusal(orphans, "needs a time")


def _times_by_step(table: Table, step_s: int, groups: Ints | None) -> Times:
    if groups is not None:
        positions = pd.Series(groups).groupby(groups).cumcount().to_numpy()
    elif len(table.names) == 1 and not (np.diff(table.lines) > 1).all():
        positions = table.lines - table.lines[0]  # An empty line is then an empty cell.
    else:
        positions = np.arange(len(table))
    note = f"There is no time column: rows are {format_duration(step_s)} apart, from zero."
    ms = positions.astype(np.int64) * min(step_s, MOST_SPAN_S + 1) * 1000
    return Times(ms, np.zeros(len(table), np.bool_), relative=True, notes=(note,))


def _is_request_log(
    times: Times,
    groups: Ints | None,
    numbers: dict[str, Numbers],
    texts: list[Column],
    options: ReadOptions,
) -> bool:
    ms = times.ms[~times.empty] if times.empty.any() else times.ms
    if not numbers:
        return not texts or bool(options.bin_s) or arrives_irregularly(ms, np.inf)
    if options.duplicates and not options.bin_s:
        return False
    if groups is not None:
        largest = times.ms[(groups == np.bincount(groups).argmax()) & ~times.empty]
        if len(largest) > 2 and len(np.unique(np.diff(np.sort(largest)) // 1000)) == 1:
            return False
        ms = largest if len(largest) >= 100 else ms
    if options.bin_s:
        # The flag reaches every file of a command, and must leave a steady series as it is.
        steps = np.diff(np.sort(ms))
        usual = np.median(steps) if len(steps) else 0
        return bool(usual < 1000 or np.mean(np.abs(steps - usual) <= usual / 10) < 0.8)
    # Requests come at fractions of a second, or share one. Uneven samples each have their own.
    if not arrives_irregularly(ms) or (not (ms % 1000).any() and len(np.unique(ms)) == len(ms)):
        return False
    return not _only_repeats(times, next(iter(numbers.values())))


def _only_repeats(times: Times, numbers: Numbers) -> bool:
    """Whether rows that share a time are copies, as in exports that overlap."""
    rows = pd.DataFrame({"ms": times.ms, "value": numbers.values}).drop_duplicates()
    varied = rows["value"].nunique() > 10
    return varied and rows["ms"].is_unique and not arrives_irregularly(rows["ms"].to_numpy())


def _split(
    table: Table,
    times: Times,
    numbers: dict[str, Numbers],
    labels: list[Column],
    groups: Ints | None,
    unit_column: Column | None,
) -> list[Samples]:
    """One run of samples for each value column and each combination of labels."""
    row_sets: list[Ints | slice] = [
        np.flatnonzero(~times.empty) if times.empty.any() else slice(None)
    ]
    if groups is not None:
        check_count((int(groups.max()) + 1) * len(numbers), MOST_SERIES, "series", table.source)
        order = np.argsort(groups.astype(np.int16), kind="stable")
        order = order[~times.empty[order]]
        row_sets = [*np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)]
    naming = next(
        (c for n in _NAME_COLUMNS for c in labels if header_key(c.name) == header_key(n)), None
    )

    parts: list[Samples] = []
    identities: list[tuple[str, Labels]] = []
    for rows in row_sets:
        first = 0 if isinstance(rows, slice) else int(rows[0])
        cells = {column.name: str(column.cells[first].as_py() or "") for column in labels}
        metric = cells.pop(naming.name) if naming else ""
        tags = {key: value for key, value in cells.items() if value}
        unit = str(unit_column.cells[first].as_py() or "") if unit_column else ""
        row_times = replace(times, ms=times.ms[rows])
        for name, read in numbers.items():
            values = read.values[rows]
            if np.isnan(values).all():
                continue
            whole = metric if metric and len(numbers) == 1 else f"{metric} {name}".strip()
            identities.append((whole, tags))
            notes = identity_notes(name if whole != name else "", tags) + read.notes
            lines = table.lines[rows] if table.has_lines else None
            parts.append(
                Samples("", row_times, values, table.source, read.unit or unit, notes, lines)
            )
    names = names_for(identities)
    return [replace(part, name=name) for part, name in zip(parts, names, strict=True)]


def is_annotated(text: str) -> bool:
    """InfluxDB's annotated CSV says itself which columns tell its series apart."""
    return text.startswith(("#group,", "#datatype,"))


def annotated_tables(text: str, source: str) -> Iterator[tuple[Table, set[str]]]:
    """Each table with its tags. A new one starts wherever the columns or their types change."""
    sections = _SECTION.split(text)
    check_count(len(sections), MOST_SERIES, "tables", source)
    lines_above = 0
    for section in sections:
        table = read_delimited(section, source, lines_above)
        lines_above += section.count("\n")
        if len(table) and table.names == ("error", "reference"):
            message = f"InfluxDB broke off its reply: {table.columns[0].text()[0]}"
            raise InputError(table.problem(message, 0))
        said = _annotations(section[:_HEAD_CHARACTERS])
        # Each `yield` of a query names its result here, and leaves the column empty.
        result = said.get("default", {}).get("result", "_result")
        if result not in ("", "_result") and "result" in table.names:
            filled = table.cells["result"].fill_null(pa.scalar(result))
            cells = table.cells.set_column(table.names.index("result"), "result", filled)
            table = replace(table, cells=cells)
        yield table, {name for name, cell in said.get("group", {}).items() if cell == "true"}


def _annotations(head: str) -> dict[str, dict[str, str]]:
    """Each annotation's cells, by column."""
    names = header[1].split(",") if (header := _ANNOTATED_HEADER.search(head)) else []
    return {
        kind: dict(zip(names, cells.split(","), strict=False))
        for kind, cells in _ANNOTATION.findall(head)
    }
