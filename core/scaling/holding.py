"""How long a sample lasts. Exports often thin their older data, so the step is judged locally."""

import numpy as np

from core.base.model import Floats, Ints

LEAST_HOLD_S = 300
# The usual step is the median of this many, so that up to three outages in a row stay gaps.
_STEPS_AROUND = 7


def expiries(times: Ints, hold_s: int | None, stop: int) -> tuple[Ints, Ints]:
    """The samples that run out before the next one or `stop`, and the first second after each."""
    shortest = (LEAST_HOLD_S if hold_s is None else hold_s) + 1
    late = np.flatnonzero(np.diff(times) > shortest)
    following = times[late + 1]
    if stop - times[-1] > shortest:
        late, following = np.append(late, len(times) - 1), np.append(following, stop)
    if hold_s is None:
        held = np.maximum(np.ceil(2 * usual_steps(times, late)), LEAST_HOLD_S).astype(np.int64)
    else:
        held = np.full(len(late), hold_s)
    ends = times[late] + held + 1
    return late[ends < following], ends[ends < following]


def usual_steps(times: Ints, samples: Ints) -> Floats:
    """The usual step around each of these samples; 0 if there is only one."""
    last = len(times) - 1
    if not (last and len(samples)):
        return np.zeros(len(samples))
    width = min(_STEPS_AROUND, last)

    def median_from(firsts: Ints) -> Floats:
        windows = times[firsts.clip(0, last - width)[:, np.newaxis] + np.arange(width + 1)]
        medians: Floats = np.median(np.diff(windows), axis=1)
        return medians

    before, after = median_from(samples - width + 1), median_from(samples)
    # Where the step grows, a sample goes with the coarser ones after it, unless a gap follows.
    to_next = times[np.minimum(samples + 1, last)] - times[samples]
    return np.where(to_next <= 2 * after, np.maximum(before, after), before)


def prevailing_step_s(times: Ints) -> float:
    """The step for most of the time, gaps aside: a week of hours outweighs a day of minutes."""
    steps = np.sort(np.delete(np.diff(times), expiries(times, None, int(times[-1]))[0]))
    if not len(steps):
        return 0.0
    elapsed = np.cumsum(steps)
    return float(steps[np.searchsorted(elapsed, elapsed[-1] / 2)])
