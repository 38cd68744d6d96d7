"""How well a replay served its demand, and at what cost."""

import numpy as np
from pydantic import Field

from core.model import Frozen
from core.scaling.kernel.layout import TALLY, Records
from core.scaling.kernel.tally import tally
from core.scaling.timeline import Timeline


class Scores(Frozen):
    """Scores that need a capacity are None without one."""

    instance_hours: float = Field(description="Serving and starting instances, over time.")
    cost: float | None = Field(description="Instance-hours times the price.")
    floor_instance_hours: float | None = Field(
        default=None, description="The least that would have served all demand."
    )
    waste_instance_hours: float | None = Field(
        default=None, description="Instance-hours beyond what the demand needed."
    )
    unserved_fraction: float | None = Field(
        default=None, description="The share of all demand that was above capacity."
    )
    overload_seconds: int | None = Field(
        default=None, description="Time with fewer instances serving than needed."
    )
    longest_overload_seconds: int | None = Field(
        default=None, description="The longest unbroken overload."
    )
    under_accuracy: float | None = Field(default=None, description="Instances lacking, on average.")
    over_accuracy: float | None = Field(default=None, description="Instances spare, on average.")
    under_timeshare: float | None = Field(
        default=None, description="The share of time with too few instances."
    )
    over_timeshare: float | None = Field(
        default=None, description="The share of time with more instances than needed."
    )
    actions: int = Field(description="How often the autoscaler changed the count.")
    reversals: int = Field(description="Actions against the previous one, within 15 minutes.")
    peak_count: int = Field(description="The highest count.")
    seconds_at_max: int = Field(description="Time at the policy's max.")
    seconds_without_data: int = Field(description="Time in which some signal had no sample.")


def score(
    history: Records, timeline: Timeline, most: int, price: float | None, first: int, stop: int
) -> Scores:
    """Score the seconds from `first` up to `stop`."""
    is_whole = (first, stop) == (0, timeline.length_s)
    totals = timeline.whole if is_whole else timeline.totals(first, stop)
    tallied, unserved = np.zeros(1, TALLY), np.zeros(len(totals.demand))
    tally(history, timeline.grid, timeline.need, most, first, stop, tallied, unserved)
    sums = dict(zip(TALLY.names or (), tallied.item(), strict=True))
    hours = sums["billed"] / 3600
    scores = {
        "instance_hours": hours,
        "cost": None if price is None else hours * price,
        "actions": sums["actions"],
        "reversals": sums["reversals"],
        "peak_count": sums["peak"],
        "seconds_at_max": sums["at_max_s"],
        "seconds_without_data": totals.without_data_s,
    }
    if scored_s := totals.scored_s:
        # max(count - needed, 0) is count - needed, plus whatever the count fell short by.
        waste = sums["billed"] - sums["unscored_billed"] - totals.needed + sums["billed_short"]
        spare = sums["serving"] - sums["unscored_serving"] - totals.needed + sums["serving_short"]
        shares = zip(unserved.tolist(), totals.demand, strict=True)
        scores |= {
            "floor_instance_hours": totals.needed / 3600,
            "waste_instance_hours": waste / 3600,
            "unserved_fraction": max(lost / total if total > 0 else 0.0 for lost, total in shares),
            "overload_seconds": sums["overload_s"],
            "longest_overload_seconds": sums["longest_overload_s"],
            "under_accuracy": sums["serving_short"] / scored_s,
            "over_accuracy": spare / scored_s,
            "under_timeshare": sums["overload_s"] / scored_s,
            "over_timeshare": (scored_s - sums["tight_s"]) / scored_s,
        }
    return Scores.model_validate(scores)
