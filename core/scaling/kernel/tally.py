"""Sum a history against the demand.

Most sums follow from the actions alone. Only seconds in which the service had nothing to spare
need a closer look, and blocks of time without any are passed over.
"""

from core.base.compiled import inlined, kernel
from core.base.model import Floats
from core.controllers.nomad.kernel.queries import segment_at
from core.scaling.kernel.layout import UNSCORED, Grid, Need, Record, Records

REVERSAL_WINDOW_S = 15 * 60


@inlined
def is_reversal(history: Records, row: int) -> bool:
    if row < 2:
        return False
    rose = history[row].decided > history[row - 1].running
    had_risen = history[row - 1].decided > history[row - 2].running
    recent = history[row].second - history[row - 1].second <= REVERSAL_WINDOW_S
    return bool((rose != had_risen) & recent)


@inlined
def _overlap(first: int, stop: int, other_first: int, other_stop: int) -> int:
    return max(min(stop, other_stop) - max(first, other_first), 0)


@inlined
def _tally_counts(history: Records, most: int, first: int, stop: int, sums: Record) -> None:
    serving = billed = at_max_s = peak = actions = reversals = 0
    for row in range(len(history)):
        action, is_last = history[row], row + 1 == len(history)
        billed_stop = stop if is_last else history[row + 1].second + 1
        serving_stop = stop if is_last else history[row + 1].serves_from
        billed_s = _overlap(action.second + 1, billed_stop, first, stop)
        serving += action.running * _overlap(action.serves_from, serving_stop, first, stop)
        billed += action.running * billed_s
        at_max_s += (action.running >= most) * billed_s
        peak = max(peak, action.running * (billed_s > 0))
        counted = (first <= action.second) & (action.second < stop)
        actions += counted
        reversals += counted & is_reversal(history, row)
    sums.serving, sums.billed, sums.at_max_s, sums.peak = serving, billed, at_max_s, peak
    sums.actions, sums.reversals = actions, reversals


@inlined
def _tally_tight_seconds(
    history: Records, grid: Grid, need: Need, first: int, stop: int, sums: Record, unserved: Floats
) -> None:
    segment, overload_first, overload_stop = 0, 0, -1
    for row in range(len(history)):
        serving = history[row].running
        second, run_stop = max(history[row].serves_from, first), stop
        # Instances that are starting are billed before they serve.
        starting_from, with_starting = stop, serving
        if row + 1 < len(history):
            following = history[row + 1]
            run_stop = min(following.serves_from, stop)
            starting_from, with_starting = following.second + 1, following.running
        while second < run_stop:
            block = second >> need.block_shift
            block_stop = min((block + 1) << need.block_shift, run_stop)
            if need.block_peak[block] < serving:
                second = block_stop
                continue
            segment = segment_at(grid, second, segment) - 1
            while second < block_stop:
                segment += 1
                begin, needed = second, need.needed[segment]
                second = min(grid.edges[segment + 1], block_stop)
                if needed < serving:
                    continue
                length = second - begin
                starting_s = _overlap(begin, second, starting_from, stop)
                if needed == UNSCORED:
                    sums.unscored_serving += serving * length
                    sums.unscored_billed += serving * length
                    sums.unscored_billed += (with_starting - serving) * starting_s
                    continue
                sums.tight_s += length
                if needed == serving:
                    continue
                sums.overload_s += length
                sums.serving_short += (needed - serving) * length
                sums.billed_short += (needed - serving) * (length - starting_s)
                sums.billed_short += max(needed - with_starting, 0) * starting_s
                overload_first = overload_first if begin == overload_stop else begin
                overload_stop = second
                sums.longest_overload_s = max(sums.longest_overload_s, second - overload_first)
                for signal in range(len(unserved)):
                    excess = grid.demand[signal, segment] - need.capacity[signal] * serving
                    unserved[signal] += excess * length if excess > 0 else 0.0


@kernel
def tally(
    history: Records,
    grid: Grid,
    need: Need,
    most: int,
    first: int,
    stop: int,
    sums: Records,
    unserved: Floats,
) -> None:
    """Add the seconds from `first` up to `stop` to zeroed `sums[0]` and, by signal, `unserved`."""
    _tally_counts(history, most, first, stop, sums[0])
    if len(need.needed):
        _tally_tight_seconds(history, grid, need, first, stop, sums[0], unserved)
