"""The tiers table, read and written. What is written loads again unchanged."""

import json

import numpy as np
import pandas as pd

from core.errors import InputError
from core.formats.csv_export import write_csv
from core.formats.mapped_table import map_table
from core.formats.mapping import CPU, DISK, MEMORY, NETWORK, ColumnMap, Field, Match
from core.formats.options import NO_ANSWERS, ReadOptions
from core.formats.table import Table
from core.tiers.config import MOST_TIER, RESOURCES, Allotment, TierConfig, TierPlan, name_of

TIER_FLAG = "--tier-column"
TIER_FIELDS = (
    Field("tier"),
    Field("bucket", ("team", "namespace", "queue", "capacity_group"), required=True),
    *(CPU, MEMORY, NETWORK, DISK),
)
MOST_ROWS = 20_000
_MOST_NAMED = 20


def read_tiers(
    table: Table, columns: tuple[Match, ...] = (), reading: ReadOptions = NO_ANSWERS
) -> TierPlan:
    """Give a plan whose current and candidate tiers are both the table's."""
    if len(table) > MOST_ROWS:
        raise InputError(table.problem(f"it has more than {MOST_ROWS:,} rows, which is the limit"))
    mapped = map_table(table, TIER_FIELDS, ColumnMap(matches=columns), reading, TIER_FLAG)
    if mapped.matches.keys().isdisjoint(RESOURCES):
        message = f"no column holds {', '.join(RESOURCES)}. Name one with {TIER_FLAG} cpu=COLUMN"
        raise InputError(table.problem(message))
    if (numbers := mapped.column("tier")) and numbers.empty.any():
        raise numbers.refusal(numbers.empty, "needs the tier's number, from 0")
    tiers = mapped.whole_numbers("tier", 0, MOST_TIER).tolist()
    buckets = mapped.required("bucket").as_names().text().tolist()
    amounts = np.column_stack([mapped.amounts(resource) for resource in RESOURCES]).tolist()

    first: dict[tuple[int, str], int] = {}
    twice = [
        table.problem(f"{name_of(*key)} is given twice", row)
        for row, key in enumerate(zip(tiers, buckets, strict=True))
        if first.setdefault(key, row) != row
    ]
    if twice:
        raise InputError(*twice[:_MOST_NAMED])
    config = TierConfig(rows=tuple(map(Allotment.of, tiers, buckets, amounts)))
    notes = (*mapped.notes, *mapped.note_on_unused("a tier"))
    return TierPlan(current=config, candidate=config, source=table.source, notes=notes)


def tiers_csv(config: TierConfig) -> bytes:
    return write_csv(pd.DataFrame(_records(config), columns=list(Allotment.model_fields)))


def tiers_json(config: TierConfig) -> bytes:
    return (json.dumps(_records(config), indent=2) + "\n").encode()


def _records(config: TierConfig) -> list[dict[str, object]]:
    return [row.model_dump() | {"bucket": row.bucket or None} for row in config.rows]
