"""What the size buckets hold, and what moving an edge changes."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from core.base.model import Floats, Ints
from core.errors import InputError
from core.resources.allocations import ACTIVE, WAITING, Allocations
from core.sla.groups import DIMENSIONS, NO_GROUP, SIZES, Dimension, size_codes
from core.sla.inputs import Edges, Grouping

_BARS_PER_DOUBLING = 4
_MOST_DOUBLINGS = 24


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
