"""A search's result in sentences, with the bad news first."""

from core.base.wording import SAME_COST, cost_change, listed, number, percent, plural, told_apart
from core.scaling.score_words import has_notable_gaps, side_by_side, time_covered
from core.scaling.scores import Scores
from core.scaling.summary import failing_query_warning
from core.scaling.tuning.picks import SAFE_UNSERVED
from core.scaling.tuning.result import Trial, Tuning

FAILING_UNSERVED = 0.01
_TOO_SHORT = "There is too little data to hold any out"
MONTH_S = 30 * 86400
RECOMMENDED = "Recommended"
SAFEST = "Safest at today's cost"
CHEAPEST_SAFE = f"Cheapest under {percent(SAFE_UNSERVED)} unserved"


def headline(tuning: Tuning) -> str:
    return " ".join(sentences(tuning))


def sentences(tuning: Tuning) -> list[str]:
    """The headline, a sentence at a time. The first is the one to print large."""
    said = list(filter(None, [failing_query_warning(tuning.recommended.policy)]))
    if faults := setbacks(tuning):
        said.append(f"The recommendation does worse on the held-out days: {'; '.join(faults)}.")
    if is_failing(tuning):
        said += _failing(tuning)
    said.append(_recommendation(tuning) if tuning.improved else _kept(tuning))
    if tuning.improved and not tuning.within_limits:
        said.append("No policy was found within your limits; this one comes closest.")
    if tuning.kept:
        kept = listed([f"{change.name} = {change.new or 'unset'}" for change in tuning.kept])
        said.append(f"Every policy tried keeps the candidate's {kept}.")
    if not is_checked(tuning):
        why = "The later days have no demand" if tuning.baseline.holdout else _TOO_SHORT
        said.append(f"{why}, so nothing is checked on unseen days.")
    return said + coverage(tuning)


def coverage(tuning: Tuning) -> list[str]:
    """A sentence on the time that has demand, unless all of it has."""
    cut = tuning.holdout_start or tuning.end
    parts = [
        (tuning.baseline.train, cut - tuning.start),
        (tuning.baseline.holdout, tuning.end - cut),
    ]
    if not any(scores and has_notable_gaps(scores, length_s) for scores, length_s in parts):
        return []
    trained, held_out = (
        time_covered(scores, length_s) if scores else "" for scores, length_s in parts
    )
    checked = f", and was checked on {held_out}" * is_checked(tuning)
    return [f"The search chose on {trained}{checked}."]


def offers(tuning: Tuning) -> dict[str, Trial]:
    """The policies on offer, by name. Nobody wants a cheaper way to fail, so safety may lead."""
    cheaper = {RECOMMENDED: tuning.recommended if tuning.improved else None}
    safer = {SAFEST: tuning.safest, CHEAPEST_SAFE: tuning.cheapest_safe}
    ordered = safer | cheaper if is_failing(tuning) else cheaper | safer
    return {name: trial for name, trial in ordered.items() if trial}


def is_checked(tuning: Tuning) -> bool:
    """Whether some time was held out, and has samples to score."""
    held_out = tuning.baseline.holdout
    return held_out is not None and held_out.unserved_fraction is not None


def evidence(tuning: Tuning, trial: Trial) -> Scores:
    """The scores to judge by: the held-out ones, where there are any."""
    return trial.holdout if trial.holdout and is_checked(tuning) else trial.train


def evidence_s(tuning: Tuning) -> int:
    """How long the time with a known demand is that `evidence` covers."""
    cut = tuning.holdout_start or tuning.end
    length_s = tuning.end - cut if is_checked(tuning) else cut - tuning.start
    return evidence(tuning, tuning.baseline).compared_s(length_s)


def is_failing(tuning: Tuning) -> bool:
    return _worst_unserved(tuning)[0] > FAILING_UNSERVED


def setbacks(tuning: Tuning) -> list[str]:
    """Each way in which the recommendation breaks, on the held-out days, what it was chosen for."""
    if not (tuning.improved and is_checked(tuning)):
        return []
    before, after = evidence(tuning, tuning.baseline), evidence(tuning, tuning.recommended)
    choices, length_s, faults = tuning.choices, evidence_s(tuning), []
    unserved, overload = _unserved(after), after.overload_seconds or 0
    if not choices.has_risk_limit:
        if unserved > _unserved(before) * (1 + 1e-9):
            now, was = told_apart(percent, unserved, _unserved(before), digits=3)
            faults.append(f"{now} of demand unserved against {was} today")
        if overload > (was_s := before.overload_seconds or 0):
            more = f" ({percent(overload / was_s - 1)} more)" if was_s else ""
            now, was = side_by_side("overload_seconds", after, before)
            faults.append(f"{now} overloaded against {was} today{more}")
    if choices.max_unserved is not None and unserved > choices.max_unserved:
        now, limit = told_apart(percent, unserved, choices.max_unserved, digits=3)
        faults.append(f"{now} of demand unserved against a limit of {limit}")
    share = after.under_timeshare or 0
    if choices.max_overload is not None and share > choices.max_overload:
        now, limit = told_apart(percent, share, choices.max_overload, digits=3)
        faults.append(f"overloaded {now} of the time against a limit of {limit}")
    daily = after.reversals * 86400 / length_s
    if choices.max_reversals is not None and daily > choices.max_reversals:
        now, limit = told_apart(number, daily, choices.max_reversals, digits=3)
        faults.append(f"{now} reversals a day against {limit}")
    meant_to_save = _waste(tuning.recommended.train) < _waste(tuning.baseline.train)
    if meant_to_save and _waste(after) > _waste(before):
        faults.append("more waste than today")
    return faults


def waste_cut(tuning: Tuning) -> float | None:
    """The share of today's waste that the recommendation saves. None if there is no waste."""
    before, after = evidence(tuning, tuning.baseline), evidence(tuning, tuning.recommended)
    return 1 - _waste(after) / _waste(before) if _waste(before) else None


def monthly_saving(tuning: Tuning, trial: Trial) -> tuple[float, float | None]:
    """Instance-hours saved in 30 days, and their price."""
    before, after = evidence(tuning, tuning.baseline), evidence(tuning, trial)
    hours = (before.compared_hours - after.compared_hours) * MONTH_S / evidence_s(tuning)
    return hours, None if tuning.world.price is None else hours * tuning.world.price


def bill_change(tuning: Tuning, trial: Trial) -> str:
    """Such as `costs 12% less (340 a month)`."""
    before, after = evidence(tuning, tuning.baseline), evidence(tuning, trial)
    change = cost_change(before.compared_hours, after.compared_hours)
    money = monthly_saving(tuning, trial)[1]
    if change == SAME_COST or not money:
        return change
    return f"{change} ({number(abs(money))} a month at your price)"


def _recommendation(tuning: Tuning) -> str:
    before, after = evidence(tuning, tuning.baseline), evidence(tuning, tuning.recommended)
    cut, bill = waste_cut(tuning) or 0, bill_change(tuning, tuning.recommended)
    gain = f"cuts waste by {percent(cut)} and {bill}" if cut >= 0.0005 else bill
    now, was = side_by_side("overload_seconds", after, before)
    risk = f"{now} of overload" if after.overload_seconds else "no overload"
    risk += ", as today" if now == was else f" against {was} today"
    if tuning.choices.max_unserved is not None:
        risk = f"{percent(_unserved(after))} unserved and {risk}"
    days = "On the held-out days, the" if is_checked(tuning) else "The"
    return f"{days} recommended policy {gain}, with {risk}."


def _kept(tuning: Tuning) -> str:
    tried = plural(tuning.candidates, "candidate")
    if not tuning.within_limits:
        return f"Nothing among {tried} keeps to your limits, so the current policy stays."
    how = "without risking more overload or unserved demand"
    how = "within your limits" if tuning.choices.has_risk_limit else how
    advice = "" if is_failing(tuning) else " Keep it."
    return f"Nothing beats the current policy: of {tried}, none wastes less {how}.{advice}"


def _failing(tuning: Tuning) -> list[str]:
    unserved, days = _worst_unserved(tuning)
    safest = _unserved(evidence(tuning, tuning.safest)) if tuning.safest else unserved
    today, left = told_apart(percent, unserved, safest)
    said = [f"The current policy is failing: it leaves {today} of demand unserved{days}."]
    where = " on the held-out days" if is_checked(tuning) else ""
    if tuning.safest:
        said.append(f"The safest policy at today's cost leaves {left}{where}.")
    else:
        said.append("Nothing safer was found at today's cost.")
    goal = percent(SAFE_UNSERVED)
    if safe := tuning.cheapest_safe:
        left = told_apart(percent, _unserved(evidence(tuning, safe)), SAFE_UNSERVED)[0]
        bill = bill_change(tuning, safe)
        said.append(f"The cheapest that trained under {goal} leaves {left}{where}, and {bill}.")
    else:
        searched = tuning.recommended
        hint = f": max ({searched.policy.max:,}) may be too low" * (
            searched.train.seconds_at_max > 0
        )
        said.append(f"No policy was found that leaves under {goal}{hint}.")
    return said


def _worst_unserved(tuning: Tuning) -> tuple[float, str]:
    trained = _unserved(tuning.baseline.train)
    if not is_checked(tuning):
        return trained, ""
    held_out = _unserved(evidence(tuning, tuning.baseline))
    if held_out > FAILING_UNSERVED:
        return held_out, " on the held-out days"
    return trained, " on the training days"


def _unserved(scores: Scores) -> float:
    return scores.unserved_fraction or 0.0


def _waste(scores: Scores) -> float:
    return scores.waste_instance_hours or 0.0
