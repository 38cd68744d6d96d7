"""Fenzo's loop over one tier's queue: always the earliest task of the bucket with the lowest share.

Buckets are in the order of their names, so that the earlier place wins a tie.
"""

from enum import IntEnum
from typing import NamedTuple

from core.base.compiled import inlined, kernel
from core.base.model import Floats, Ints
from core.tiers.shares import dominant_part

_NOBODY = -1


class Verdict(IntEnum):
    REFUSED = 0
    WITHIN_GUARANTEE = 1
    FROM_REMAINING = 2
    UNLIMITED = 3


class Attempts(NamedTuple):
    """The queued tasks in the order tried, with the state that each met."""

    task: Ints
    verdict: Ints
    wanted: Floats
    """Its bucket's usage, were it admitted."""
    remaining: Floats


class Queues(NamedTuple):
    """Each bucket's untried tasks are those from `head` up to `stop`. Trying one changes this."""

    size: Floats
    head: Ints
    stop: Ints
    usage: Floats


@inlined
def _try_next(queues: Queues, bucket: int, attempts: Attempts, turn: int) -> int:
    attempts.task[turn] = task = queues.head[bucket]
    queues.head[bucket] += 1
    for resource in range(queues.size.shape[1]):
        wanted = queues.usage[bucket, resource] + queues.size[task, resource]
        attempts.wanted[turn, resource] = wanted
    return int(task)


@inlined
def _enter(winners: Ints, shares: Floats, queues: Queues, bucket: int) -> None:
    """Replay a bucket's matches in a knock-out tree, whose node 1 holds the lowest share."""
    node = len(winners) // 2 + bucket
    winners[node] = bucket if queues.head[bucket] < queues.stop[bucket] else _NOBODY
    while node > 1:
        node //= 2
        left, right = winners[2 * node], winners[2 * node + 1]
        left_loses = left == _NOBODY or (right != _NOBODY and shares[right] < shares[left])
        winners[node] = right if left_loses else left


@kernel
def by_guarantee(
    queues: Queues,
    guarantees: Floats,
    weights: Floats,
    shares: Floats,
    capacity: Floats,
    taken: Floats,
    winners: Ints,
    attempts: Attempts,
) -> None:
    """`winners` is scratch space for `_enter`: twice a power of two that holds every bucket."""
    winners[:] = _NOBODY
    for bucket in range(len(shares)):
        _enter(winners, shares, queues, bucket)
    for turn in range(len(queues.size)):
        bucket = winners[1]
        size = queues.size[_try_next(queues, bucket, attempts, turn)]
        usage, guarantee, wanted = queues.usage[bucket], guarantees[bucket], attempts.wanted[turn]
        is_within = fits = True
        for resource in range(len(size)):
            attempts.remaining[turn, resource] = capacity[resource] - taken[resource]
            is_within &= wanted[resource] <= guarantee[resource]
            fits &= size[resource] <= attempts.remaining[turn, resource]
        verdict = Verdict.FROM_REMAINING if fits else Verdict.REFUSED
        attempts.verdict[turn] = (Verdict.WITHIN_GUARANTEE if is_within else verdict).value
        if is_within or fits:
            for resource in range(len(size)):
                taken[resource] -= max(usage[resource], guarantee[resource])
                taken[resource] += max(wanted[resource], guarantee[resource])
                usage[resource] = wanted[resource]
            shares[bucket] = dominant_part(wanted, capacity)[0] / weights[bucket]
        _enter(winners, shares, queues, bucket)


@kernel
def without_limits(queues: Queues, total: Floats, attempts: Attempts) -> None:
    """Every admission moves the total that shares are measured by, so all are taken anew."""
    for turn in range(len(queues.size)):
        bucket, lowest = _NOBODY, 0.0
        for other in range(len(queues.head)):
            if queues.head[other] < queues.stop[other]:
                share = dominant_part(queues.usage[other], total)[0]
                if bucket == _NOBODY or share < lowest:
                    bucket, lowest = other, share
        task = _try_next(queues, bucket, attempts, turn)
        attempts.verdict[turn] = Verdict.UNLIMITED.value
        for resource in range(len(total)):
            queues.usage[bucket, resource] = attempts.wanted[turn, resource]
            total[resource] += queues.size[task, resource]
