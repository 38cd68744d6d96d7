"""Wall-clock times, their zones, and the hours that clock changes repeat or skip."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from core.base.model import Bools, Ints
from core.base.wording import iso_time
from core.errors import InputError, Problem, Question
from core.formats.options import ask, zone_named

DAY_MS = 86_400_000
_LIKELY_ZONES = (
    *("Europe/Berlin", "Europe/London", "Europe/Helsinki", "America/New_York", "America/Chicago"),
    *("America/Denver", "America/Los_Angeles", "Australia/Sydney", "Pacific/Auckland"),
    *("America/Santiago", "Asia/Jerusalem", "Africa/Cairo"),
)
_MOST_TIMES_NAMED = 3


def localize(wall_ms: Ints, zone: str, groups: Ints | None = None) -> tuple[Ints, Bools]:
    """Epoch milliseconds, and the rows whose time the zone skips.

    The order of each group's rows tells the two passes of a repeated hour apart.
    """
    early, late, skipped = _readings(wall_ms, zone)
    repeated = np.flatnonzero(early != late)
    if len(repeated):
        newest_first = np.sign(np.diff(wall_ms)).sum() < 0
        repeated = repeated[::-1] if newest_first else repeated
        group = np.zeros_like(repeated) if groups is None else groups[repeated]
        rows = pd.Series(repeated).groupby([group, early[repeated] // DAY_MS // 30])
        for _, of_one_night in rows:
            at = of_one_night.to_numpy()
            second_pass = at[_second_pass(wall_ms[at])]
            early[second_pass] = late[second_pass]
    return early, skipped


def wall_clock(ms: Ints, zone: str) -> Ints:
    """What a zone's clocks showed at these epoch milliseconds: the reverse of `localize`."""
    moments = pd.DatetimeIndex(ms.astype("datetime64[ms]"), tz="UTC")
    return moments.tz_convert(zone_named(zone)).tz_localize(None).to_numpy().astype(np.int64)


def ask_if_clocks_went_back(repeated_ms: Ints, source: str) -> None:
    """Ask for the zone, if all these times came twice in a likely one."""
    if not len(repeated_ms) or len(np.unique(repeated_ms // DAY_MS)) > 20:
        return
    zones = [z for z in _LIKELY_ZONES if np.not_equal(*_readings(repeated_ms, z)[:2]).all()]
    if not zones:
        return
    day = iso_time(repeated_ms[0] // 1000)[:10]
    that_night = repeated_ms[repeated_ms < repeated_ms[0] + DAY_MS]
    clocks = list(dict.fromkeys(iso_time(ms // 1000)[11:16] for ms in that_night))
    if len(clocks) > _MOST_TIMES_NAMED:
        clocks = [f"the times from {clocks[0]} to {clocks[-1]}"]
    verb = "occurs" if len(that_night) == 1 else "occur"
    message = (
        f"{' and '.join(clocks)} on {day} {verb} twice, as when clocks go back. "
        "The times carry no zone, so a time zone is needed."
    )
    raise InputError(zone_question(message, source, "local_time_dst_change", zones))


def skipped_time_question(time: str, zone: str, source: str) -> Question:
    message = f"{time} does not exist in {zone}, where the clocks went forward then."
    return zone_question(message, source, "local_time_skipped")


def zone_question(message: str, source: str, cause: str, went_back: Sequence[str] = ()) -> Question:
    choices = dict.fromkeys(went_back, "Its clocks went back then") | {"UTC": "The times are UTC"}
    return ask("timezone", cause, Problem(message=message, source=source), choices)


def _readings(wall_ms: Ints, zone: str) -> tuple[Ints, Ints, Bools]:
    """The earlier and the later moment that each time can be. Zones shift on quarter hours."""
    codes, quarters = pd.factorize(wall_ms // 900_000 * 900_000)
    index = pd.DatetimeIndex(quarters.astype("datetime64[ms]"))
    one, other = (
        index.tz_localize(zone_named(zone), np.full(len(index), summer), "NaT")
        for summer in (True, False)
    )
    skipped = np.asarray(one.isna())
    shifts = [
        np.where(skipped, 0, times.tz_convert(None).to_numpy().astype(np.int64) - quarters)
        for times in (one, other)
    ]
    early, late = np.minimum(*shifts)[codes], np.maximum(*shifts)[codes]
    return wall_ms + early, wall_ms + late, skipped[codes]


def _second_pass(wall_ms: Ints) -> Bools:
    steps_back = np.flatnonzero(np.diff(wall_ms) < 0)
    if len(steps_back) == 1:
        return np.asarray(np.arange(len(wall_ms)) > steps_back[0])
    return pd.Series(wall_ms).duplicated().to_numpy()
