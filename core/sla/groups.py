"""Aurora's five ways of grouping tasks, the names of the groups, and what the size buckets hold."""

from collections.abc import Sequence
from typing import NamedTuple, get_args

import numpy as np
import pandas as pd

from core.base.codes import codes_of, places_by_code
from core.base.model import Floats, Ints
from core.base.wording import number
from core.errors import InputError
from core.resources.allocations import ACTIVE, WAITING, Allocations
from core.resources.scalar import COLUMNS, RESOURCES
from core.sla.inputs import Bounds, Edges, Grouping, SlaChoices

GROUPINGS: tuple[Grouping, ...] = get_args(Grouping)
SIZES = ("small", "medium", "large", "xlarge", "xxlarge")
NO_GROUP = -1
_BARS_PER_DOUBLING = 4
_MOST_DOUBLINGS = 24


class Dimension(NamedTuple):
    """A resource that tasks are sized by."""

    column: str
    aurora_name: str
    label: str
    unit: str

    @property
    def resource(self) -> str:
        return RESOURCES[COLUMNS.index(self.column)]

    def bounds(self, edges: Edges) -> Bounds:
        bounds: Bounds = getattr(edges, self.column)
        return bounds

    def with_bounds(self, choices: SlaChoices, bounds: Sequence[float]) -> SlaChoices:
        return choices.replace(edges=choices.edges.replace(**{self.column: tuple(bounds)}))

    def ranges(self, edges: Edges) -> list[str]:
        """Say what each size holds."""
        first, second, third, fourth = (number(bound, 6) for bound in self.bounds(edges))
        spans = (f"≤ {first}", f"{first}–{second}", f"{second}–{third}", f"{third}–{fourth}")
        texts = (f"{span} {self.unit}" for span in (*spans, f"> {fourth}"))
        return [text.replace(" 1 cores", " 1 core") for text in texts]


DIMENSIONS: dict[Grouping, Dimension] = {
    "RESOURCE_CPU": Dimension("cpu", "cpu", "CPU", "cores"),
    "RESOURCE_RAM": Dimension("mem_mb", "ram", "RAM", "MB"),
    "RESOURCE_DISK": Dimension("disk_mb", "disk", "Disk", "MB"),
}
_NOT_JOBS = {"cluster"} | {f"{d.aurora_name}_{size}" for d in DIMENSIONS.values() for size in SIZES}


class Groups(NamedTuple):
    codes: Ints
    """Each task's place in `names`, or NO_GROUP."""
    names: list[str]
    labels: list[str]


def size_codes(amounts: Floats, bounds: Bounds) -> Ints:
    """Give each amount its place in SIZES. There is no tolerance, and a negative has no size."""
    codes = (amounts >= 0).astype(np.int8) + NO_GROUP
    for bound in bounds:
        codes += amounts > bound
    return codes.astype(np.int64)


def group_tasks(
    allocations: Allocations, grouping: Grouping, edges: Edges, count_ended: bool = True
) -> Groups:
    """Only the size buckets can leave out tasks that have ended."""
    tasks = allocations.frame
    if grouping == "CLUSTER":
        return Groups(np.zeros(len(tasks), np.int64), ["sla_cluster_"], ["cluster"])
    if grouping == "JOB":
        jobs = tasks["job"].cat.categories.to_numpy().tolist()
        # Aurora's job keys hold slashes. A bare name could be taken for one of its other groups.
        names = [f"sla_job/{job}_" if job in _NOT_JOBS else f"sla_{job}_" for job in jobs]
        return Groups(codes_of(tasks["job"]), names, jobs)
    dimension = DIMENSIONS[grouping]
    codes = size_codes(tasks[dimension.column].to_numpy(), dimension.bounds(edges))
    return Groups(
        codes if count_ended else np.where(tasks["status"].isin(ACTIVE), codes, NO_GROUP),
        [f"sla_{dimension.aurora_name}_{size}_" for size in SIZES],
        [f"{size} ({span})" for size, span in zip(SIZES, dimension.ranges(edges), strict=True)],
    )


def member_rows(
    allocations: Allocations, grouping: Grouping, edges: Edges, count_ended: bool = True
) -> dict[str, Ints]:
    """List the rows in each group, in input order. Empty groups are left out."""
    groups = group_tasks(allocations, grouping, edges, count_ended)
    _, *rows = places_by_code(groups.codes - NO_GROUP, len(groups.names) + 1)
    return {name: found for name, found in zip(groups.names, rows, strict=True) if len(found)}


def measured_rows(allocations: Allocations, name: str, choices: SlaChoices) -> Ints:
    """The rows behind one group's waits and uptime."""
    groups = group_tasks(allocations, choices.grouping, choices.edges, choices.count_ended)
    tasks = allocations.frame
    measured = tasks["service"] & (tasks["production"] == choices.production)
    return np.flatnonzero((groups.codes == groups.names.index(name)) & measured)


def members(
    allocations: Allocations, grouping: Grouping, edges: Edges, count_ended: bool = True
) -> dict[str, list[str]]:
    ids = allocations.frame["id"].to_numpy(object)
    groups = member_rows(allocations, grouping, edges, count_ended)
    return {name: ids[rows].tolist() for name, rows in groups.items()}


def require_filled_sizes(allocations: Allocations) -> None:
    """Ask about empty cells of CPU or memory, whose tasks would otherwise pass for small ones."""
    if gaps := [question for question in allocations.open_sizes if question.cause == "size_empty"]:
        raise InputError(*gaps)


def unsized_groupings(allocations: Allocations) -> set[Grouping]:
    """Those by a size that no task gives, for want of its column."""
    missing = {question.option for question in allocations.open_sizes}
    return {
        grouping
        for grouping, dimension in DIMENSIONS.items()
        if dimension.column in missing and not allocations.frame[dimension.column].any()
    }


def counted_tasks(tasks: pd.DataFrame, count_ended: bool) -> pd.DataFrame:
    return tasks if count_ended else tasks[tasks["status"].isin(ACTIVE)]


def size_table(tasks: pd.DataFrame, dimension: Dimension, edges: Edges) -> pd.DataFrame:
    """Total the tasks and their resources: one row a size, empty sizes included."""
    codes = size_codes(tasks[dimension.column].to_numpy(), dimension.bounds(edges)) - NO_GROUP

    def total(amounts: "pd.Series[float] | pd.Series[bool] | None" = None) -> Floats:
        return np.bincount(codes, amounts, len(SIZES) + 1)[1:].astype(np.float64)

    counts = {
        "tasks": total(),
        "waiting": total(tasks["status"].isin(WAITING)),
        "ended": total(~tasks["status"].isin(ACTIVE)),
    }
    return pd.DataFrame(
        {"size": SIZES, "range": dimension.ranges(edges)}
        | {name: count.astype(np.int64) for name, count in counts.items()}
        | {name: total(tasks[name]) for name in ("cpu", "mem_mb", "disk_mb", "gpu")}
    )


class Move(NamedTuple):
    before: str
    after: str
    tasks: int


def moves(tasks: pd.DataFrame, dimension: Dimension, before: Edges, after: Edges) -> list[Move]:
    """Count the tasks whose size differs between two sets of edges."""
    amounts = tasks[dimension.column].to_numpy()
    old, new = (size_codes(amounts, dimension.bounds(edges)) for edges in (before, after))
    pairs, counts = np.unique((old * len(SIZES) + new)[old != new], return_counts=True)
    return [
        Move(SIZES[pair // len(SIZES)], SIZES[pair % len(SIZES)], count)
        for pair, count in zip(pairs.tolist(), counts.tolist(), strict=True)
    ]


class Histogram(NamedTuple):
    """Bars of equal width on a log scale. Each holds low < size ≤ high, as a bucket does."""

    low: Floats
    high: Floats
    tasks: Ints
    size: Ints
    """Each bar's place in SIZES. Bars are cut at the edges, so none lies in two buckets."""
    zeros: int
    """Tasks that ask for none of the resource. They are small, and are in the first bar."""


def histogram(tasks: pd.DataFrame, dimension: Dimension, edges: Edges) -> Histogram:
    amounts = np.sort(tasks[dimension.column].to_numpy())
    bounds = dimension.bounds(edges)
    negatives, up_to_zero = (np.searchsorted(amounts, 0, side) for side in ("left", "right"))
    smallest = amounts[up_to_zero:].min(initial=bounds[0] / 2)
    largest = amounts.max(initial=bounds[-1] * 2)
    last = np.floor(np.log2(largest) * _BARS_PER_DOUBLING) + 1
    first = np.ceil(np.log2(smallest) * _BARS_PER_DOUBLING) - (2 if up_to_zero else 1)
    first = max(first, last - _MOST_DOUBLINGS * _BARS_PER_DOUBLING)
    cuts = np.union1d(2 ** (np.arange(first, last + 1) / _BARS_PER_DOUBLING), bounds)
    if cuts[0] == bounds[0]:
        cuts = np.insert(cuts, 0, bounds[0] / 2)
    counts = np.diff(np.searchsorted(amounts, cuts[1:], "right"), prepend=negatives)
    sizes = size_codes(cuts[1:], bounds)
    return Histogram(cuts[:-1], cuts[1:], counts, sizes, int(up_to_zero - negatives))
