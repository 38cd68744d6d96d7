"""Aurora's five ways of grouping tasks, under the names that it gives the groups."""

from collections.abc import Sequence
from typing import NamedTuple, get_args

import numpy as np

from core.base.codes import codes_of, places_by_code
from core.base.model import Floats, Ints
from core.base.wording import number
from core.resources.allocations import ACTIVE, Allocations
from core.resources.scalar import COLUMNS, RESOURCES
from core.sla.inputs import Bounds, Edges, Grouping, SlaChoices

GROUPINGS: tuple[Grouping, ...] = get_args(Grouping)
SIZES = ("small", "medium", "large", "xlarge", "xxlarge")
NO_GROUP = -1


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
