"""The plain hosts and allocations tables."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from core.base.codes import codes_of, repeated, text_array
from core.base.model import Ints
from core.base.wording import number, plural
from core.errors import InputError
from core.formats.cells.raw_table import Column, Table, distinct, header_key, quoted
from core.formats.cluster.states import status_codes, why_closed
from core.formats.limits import MOST_ROWS, check_count
from core.formats.options import NO_ANSWERS, ReadOptions
from core.formats.tabular.mapped_table import MappedTable, map_table, open_sizes
from core.formats.tabular.mapping import (
    BY_NAME,
    CPU,
    DISK,
    GPU,
    MEMORY,
    NETWORK,
    ColumnMap,
    Field,
    Match,
)
from core.resources.allocations import (
    ACTIVE,
    STATUS_TYPE,
    STATUSES,
    UNNAMED_JOB,
    Allocations,
    allocation_frame,
    among,
)
from core.resources.hosts import Hosts, host_frame
from core.resources.scalar import COLUMNS
from core.tiers.config import MOST_TIER

HOST_FLAG, ALLOCATION_FLAG = "--host-column", "--allocation-column"
NO_INSTANCE = -1
_HOST_ALIASES = ("hostname", "node", "node_name", "machine", "agent", "server")
HOST_FIELDS = (
    Field("host", (*_HOST_ALIASES, "name", "sn", "id"), required=True),
    *(CPU, MEMORY, DISK, GPU),
    Field("status", ("state", "node_status", "node_state", "host_status", "host_state")),
)
_COUNT = Field(
    "count",
    ("replicas", "instances", "instance_count", "tasks", "task_count", "pods"),
    doubt="does each row stand for as many tasks as {} says, each of the row's size? "
    "If so, match it to count; if not, leave count out.",
)
ALLOCATION_FIELDS = (
    Field("id", ("task_id", "alloc_id", "allocation_id", "allocation", "task", "pod", "name")),
    Field("job", ("job_name", "job_id", "app", "application", "task_group")),
    Field("host", (*_HOST_ALIASES, "node_id", "host_id", "machine_id")),
    Field("status", ("state", "client_status", "phase", "pod_phase")),
    *(CPU, MEMORY, DISK, GPU, NETWORK),
    Field("tier"),
    Field("bucket", ("team", "namespace")),
    Field("instance", ("instance_id",)),
    Field("production", ("prod",)),
    Field("service", or_else="job"),
    Field("revocable"),
    _COUNT,
)


def read_host_table(
    table: Table, column_map: ColumnMap = BY_NAME, options: ReadOptions = NO_ANSWERS
) -> Hosts:
    """Every column that is not a name or a size is an attribute."""
    if not len(table):
        raise InputError(
            table.problem(f"there are no hosts below {quoted(', '.join(table.names))}")
        )
    mapped = map_table(table, HOST_FIELDS, column_map, options, HOST_FLAG)
    mapped.require_any(COLUMNS)
    names = mapped.required("host")
    if names.empty.any():
        raise names.refusal(names.empty, "needs a host's name")
    if (twice := repeated(names.text())).any():
        raise names.refusal(twice, "is a duplicate: each host needs a name of its own")
    if column_map.mhz_per_core:
        mapped.notes.append(f"A core is {number(column_map.mhz_per_core, 6)} MHz.")
    others = [column for column in mapped.unused if column.name != "host"]
    closed = why_closed(mapped, others)
    frame = host_frame(
        {"host": names.text(), "mhz_per_core": column_map.mhz_per_core or 0.0, "ineligible": closed}
        | {column: mapped.amounts(column) for column in COLUMNS}
    )
    status = mapped.column("status")
    return Hosts(
        frame=frame,
        attributes=_attributes(names, others + ([status] if status else [])),
        source=table.source,
        open_sizes=open_sizes(mapped, np.full(len(table), closed == "")),
        notes=tuple(mapped.notes),
    )


def _attributes(names: Column, columns: Sequence[Column]) -> pd.DataFrame:
    hosts, values = [np.arange(len(names.cells))], names.strings().chunks
    for column in columns:
        parts = pc.split_pattern(column.as_names().strings().combine_chunks(), "|")
        owners, texts = parts.value_parent_indices(), pc.utf8_trim_whitespace(parts.flatten())
        filled = pc.not_equal(texts, "")
        hosts.append(owners.filter(filled).to_numpy())
        values.append(texts.filter(filled))
    name_codes = np.repeat(np.arange(len(hosts)), [len(rows) for rows in hosts])
    labels = pa.array(["host", *(column.name for column in columns)])
    frame = pd.DataFrame(
        {
            "host": np.concatenate(hosts),
            "name": _categories(name_codes, labels),
            "value": _categories(*distinct(pa.chunked_array(values))),
        },
        copy=False,
    )
    # Only a cell with several values can give one twice.
    several = any((rows[1:] == rows[:-1]).any() for rows in hosts)
    return frame.drop_duplicates(ignore_index=True) if several else frame


def _names(column: Column, blank: str) -> Any:
    codes, texts = distinct(column.strings(blank))
    cleaned = replace(column, cells=pa.chunked_array([texts])).as_names()
    if not cleaned.cells.null_count:
        return _categories(codes, texts)
    merged, texts = distinct(cleaned.strings(blank))
    return _categories(merged[codes], texts)


def _categories(codes: Ints, labels: pa.Array) -> Any:
    categories: Any = pd.Index(text_array(labels), copy=False)
    return pd.Categorical.from_codes(codes, categories, validate=False)


def read_allocation_table(
    table: Table,
    column_map: ColumnMap = BY_NAME,
    options: ReadOptions = NO_ANSWERS,
    hosts: Hosts | None = None,
) -> Allocations:
    """Rows that give no id get "", and those with no instance `NO_INSTANCE`, until numbered."""
    if hosts and hosts.in_mhz and not column_map.mhz_per_core:
        column_map = column_map.replace(mhz_per_core=float(np.median(hosts.cpu_unit)))
    mapped = map_table(table, ALLOCATION_FIELDS, column_map, options, ALLOCATION_FLAG)
    mapped.require_any((*COLUMNS, "id", "job", "status"))
    if not len(table):
        return no_allocations(table.source)
    if hosts and mapped.is_unanswered("host"):
        _ask_about_host_names(mapped, hosts)
    ids = mapped.column("id")
    if ids is not None and ids.empty.any():
        raise ids.refusal(ids.empty, "needs an id")
    columns: dict[str, Any] = {
        "id": ids.text() if ids else [""] * len(table),
        "source": table.source,
        "line": table.lines if table.has_lines else 0,
        "tier": mapped.whole_numbers("tier", 0, MOST_TIER),
        "instance": mapped.whole_numbers("instance", NO_INSTANCE),
        **{name: mapped.amounts(name) for name in (*COLUMNS, "network_mbps")},
        **{name: mapped.booleans(name, True) for name in ("production", "service")},
        "revocable": mapped.booleans("revocable", False),
        "status_stated": False,
    }
    if mapped.is_speed("cpu"):
        # Kept, so that each host's own speed can turn it into cores.
        columns["cpu_mhz"] = (columns["cpu"] * column_map.mhz_per_core).round(6)
    for name, blank in (("job", UNNAMED_JOB), ("bucket", "default"), ("host", "")):
        if column := mapped.column(name):
            columns[name] = _names(column, blank)
    if column := mapped.column("status"):
        codes = status_codes(column, "RUNNING", column_map.statuses)
        columns["status_stated"] = ~column.empty
        if "host" in columns:
            # Nomad's `pending` already holds its place on a node.
            holds_place = (codes == STATUSES.index("PENDING")) & (columns["host"] != "")
            codes = np.where(holds_place, STATUSES.index("STARTING"), codes)
        columns["status"] = pd.Categorical.from_codes(codes, dtype=STATUS_TYPE, validate=False)
    tiers = mapped.column("tier")
    untiered = int(tiers.empty.sum()) if tiers else len(table)
    if 0 < untiered < len(table):
        mapped.notes.append(f"Put {plural(untiered, 'row')} with an empty tier in tier 0.")
    frame = allocation_frame(columns)
    questions = open_sizes(mapped, among(codes_of(frame["status"]), ACTIVE))
    if "count" in mapped.matches:
        frame = _one_row_a_task(frame, tasks_per_row(table, column_map.matches, options))
    return Allocations(
        frame=frame,
        source=table.source,
        notes=(*mapped.notes, *mapped.note_on_unused("an allocation")),
        tiers_named=untiered < len(table),
        instances_named="instance" in mapped.matches,
        open_sizes=questions,
    )


def _ask_about_host_names(mapped: MappedTable, hosts: Hosts) -> None:
    """Ask if an unused column holds hosts' names. Without it, every host would look empty."""
    for column in mapped.unused:
        if column.sample and hosts.names.get_indexer(pd.Index(column.sample)).max() >= 0:
            cause = f"{quoted(column.name)} holds names of hosts. Is it where each task runs?"
            raise InputError(mapped.question("host", cause, [column.name]))


def tasks_per_row(table: Table, matches: Sequence[Match], options: ReadOptions) -> Ints:
    """One each, unless the user has matched a column to `count`. Its name is not enough."""
    given = tuple(match for match in matches if header_key(match.field) == _COUNT.name)
    mapped = map_table(table, [_COUNT] if given else [], ColumnMap(matches=given), options)
    counts = mapped.whole_numbers(_COUNT.name, 1, MOST_ROWS)
    check_count(int(counts.sum()), MOST_ROWS, "tasks", table.source)
    return counts


def _one_row_a_task(frame: pd.DataFrame, counts: Ints) -> pd.DataFrame:
    """Repeat each row by its count. The ids of a repeated row get `#1`, `#2` and so on."""
    rows = np.repeat(np.arange(len(frame)), counts)
    tasks, is_copy = frame.take(rows).reset_index(drop=True), counts[rows] > 1
    numbers = pd.Series(np.arange(len(rows)) - (counts.cumsum() - counts)[rows] + 1).astype("str")
    return tasks.assign(
        id=tasks["id"].mask(is_copy & (tasks["id"] != ""), tasks["id"] + "#" + numbers),
        instance=np.where(is_copy, NO_INSTANCE, tasks["instance"]),
    )


def no_allocations(source: str, hint: str = "") -> Allocations:
    note = f"There are no allocations. {hint}".strip()
    return Allocations(frame=allocation_frame({"id": []}), source=source, notes=(note,))
