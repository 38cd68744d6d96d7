"""Admissions, refusals and the state of the tiers, in words."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from core.tiers.admission import Admission, amounts, changed_outcomes
from core.tiers.config import RESOURCES
from core.tiers.turns import Verdict
from core.wording import first_few, number, plural

UNITS = dict(zip(RESOURCES, ("cores", "MB of memory", "Mbps", "MB of disk"), strict=True))
_ADMITTED = {
    Verdict.WITHIN_GUARANTEE: "within the bucket's guarantee",
    Verdict.FROM_REMAINING: "beyond the bucket's guarantee, but it fits what remains of the tier",
    Verdict.UNLIMITED: "no tiers are configured, so nothing is refused",
}
_MOST_NAMED = 3


def reasons(queue: pd.DataFrame) -> list[str]:
    """Give the reason for each of these rows of a queue."""
    parts = (amounts(queue, prefix).tolist() for prefix in ("", "wanted_", "guarantee_"))
    rows = zip(*parts, amounts(queue, "remaining_").tolist(), strict=True)
    return [
        _ADMITTED.get(verdict) or _refusal(*row)
        for verdict, row in zip(queue["verdict"].tolist(), rows, strict=True)
    ]


def resources_text(figures: Iterable[float]) -> str:
    """List the figures that are above zero."""
    pairs = zip(figures, UNITS.values(), strict=True)
    return ", ".join(
        "1 core" if (figure, unit) == (1, "cores") else f"{number(figure, 6)} {unit}"
        for figure, unit in pairs
        if figure > 0
    )


def headline(current: Admission, candidate: Admission) -> str:
    queued, refused = len(candidate.tried), int(candidate.buckets["refused"].sum())
    if not queued:
        return "No task is queued, so none is refused."
    if not candidate.configured:
        return f"With no tiers set, Fenzo admits the whole queue of {plural(queued, 'task')}."
    changed = candidate.tried["admitted"].to_numpy()[changed_outcomes(current, candidate)]
    gained, lost = int(changed.sum()), int((~changed).sum())
    if gained or lost:
        effects = {"admits": gained, "refuses": lost}
        parts = [f"newly {verb} {plural(n, 'task')}" for verb, n in effects.items() if n]
        return (
            f"The edit {' and '.join(parts)}: {queued - refused:,} of {queued:,} queued now get in."
        )
    if not refused:
        return f"The whole queue of {plural(queued, 'task')} is admitted."
    worst = candidate.buckets.iloc[int(candidate.buckets["refused"].argmax())]
    whose = "all" if worst["refused"] == refused else f"{worst['refused']:,}"
    return (
        f"Fenzo refuses {refused:,} of {plural(queued, 'queued task')}, "
        f"{whose} of them from {worst['bucket']} in tier {worst['tier']}."
    )


def warnings(admission: Admission) -> list[str]:
    """Name the tiers whose settings cannot work as meant."""
    found = []
    for index, tier in admission.tiers.items():
        # Sums of decimals drift in the last digits, which is no excess worth a warning.
        excess = np.round(tier.guaranteed - tier.capacity, 9)
        if excess.max() > 0:
            found.append(
                f"Tier {index}'s guarantees exceed its capacity by {resources_text(excess)}. "
                "Fenzo honours them regardless, and admits nothing beyond a guarantee."
            )
        needed = tier.demand.usage.sum(axis=0) + tier.demand.queued.size.sum(axis=0)
        lacking = np.array(RESOURCES)[(tier.capacity == 0) & (needed > 0)]
        if tier.configured and len(lacking):
            found.append(
                f"Tier {index} has no {', '.join(lacking)}, which its tasks ask for. Fenzo takes "
                "that as a limit of 0, and measures dominant shares by the raw usage."
            )
    return found


def misplaced(admission: Admission) -> list[str]:
    """Name buckets that have tasks in one tier, and a guarantee only in another."""
    table = admission.buckets
    guaranteed = amounts(table, "guarantee_").any(axis=1)
    busy = (table["running"] + table["queued"]).to_numpy() > 0
    names = table["bucket"].to_numpy()
    return sorted(set(names[busy & ~guaranteed]) & set(names[guaranteed & ~busy]))


def names_text(names: list[str]) -> str:
    return first_few(names, _MOST_NAMED)


def _refusal(
    size: list[float], wanted: list[float], guarantee: list[float], remaining: list[float]
) -> str:
    units, places = list(UNITS.values()), range(len(UNITS))
    over = next(at for at in places if wanted[at] > guarantee[at])
    short = next(at for at in places if size[at] > remaining[at])
    would, may = _apart(wanted[over], guarantee[over])
    needs, left = _apart(size[short], remaining[short])
    tier = (
        f"the tier is already {left[1:]} {units[short]} over its capacity"
        if remaining[short] < 0
        else f"it needs {needs} {units[short]} where the tier has {left} unreserved"
    )
    return f"the bucket would use {would} {units[over]}, over its guarantee of {may}, and {tier}"


def _apart(first: float, second: float) -> tuple[str, str]:
    """Write two figures with enough digits to differ, since fitting has no tolerance."""
    texts = number(first, 6), number(second, 6)
    return texts if texts[0] != texts[1] else (repr(first), repr(second))
