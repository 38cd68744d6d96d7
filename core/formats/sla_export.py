"""SLA results as CSV, and as JSON under Aurora's names."""

from typing import Any

import pandas as pd

from core.formats.tabular.csv_export import write_csv
from core.resources.allocations import Allocations
from core.sla.groups import GROUPINGS, group_tasks, members
from core.sla.inputs import SlaChoices
from core.sla.metrics import all_metrics, aurora_metrics
from core.sla.timings import Timings


def sla_document(
    allocations: Allocations, timings: Timings | None, choices: SlaChoices
) -> dict[str, Any]:
    edges = choices.edges
    groups = {
        name: ids
        for grouping in GROUPINGS
        for name, ids in members(allocations, grouping, edges, choices.count_ended).items()
    }
    metrics = aurora_metrics(all_metrics(timings, edges) if timings else {})
    return {
        "groups": groups,
        "metrics": metrics.values,
        "no_data": metrics.no_data,
        "window": timings.window._asdict() if timings else None,
        "edges": edges.model_dump(),
        "count_ended": choices.count_ended,
        "notes": timings.notes if timings else (),
    }


def sla_csv(allocations: Allocations, timings: Timings | None, choices: SlaChoices) -> bytes:
    """One row a group. A cell with no data is empty, where Aurora would give 0 or 100."""
    if timings:
        tables = all_metrics(timings, choices.edges, choices.count_ended)
    else:
        tables = {}
        for grouping in GROUPINGS:
            groups = group_tasks(allocations, grouping, choices.edges, choices.count_ended)
            table = pd.DataFrame({"group": groups.names, "label": groups.labels})
            tables[grouping] = table.assign(tasks=pd.Series(groups.codes).value_counts()).dropna()
    return write_csv(pd.concat(tables, names=["grouping"]).reset_index("grouping"))
