"""A search's result in sentences, bad news first. Each takes the decision on its recommendation."""

from core.base.wording import listed, percent, plural
from core.decision.judge import Decision
from core.decision.verdict import lost_in
from core.scaling.score_words import has_notable_gaps, side_by_side, time_covered
from core.scaling.tuning.picks import SAFE_UNSERVED
from core.scaling.tuning.result import RECOMMENDED, Tuning


def search_of(decision: Decision) -> Tuning:
    assert decision.search is not None
    return decision.search


def sentences(decision: Decision) -> list[str]:
    """The first is the one to print large."""
    search, verdict = search_of(decision), decision.verdict
    said = [f"{verdict.label}. {verdict.reason}", *verdict.caveats]
    if decision.setbacks:
        said.append(f"It does worse on the held-out days: {listed(decision.setbacks)}.")
    if search.improved:
        said += [decision.saving.sentence, _outcome(decision)]
    said += _ways_out_of_failing(decision)
    if search.within_limits and not search.improved:
        has_limit = search.choices.has_risk_limit
        how = "within your limits" if has_limit else "without more overload or unserved demand"
        said.append(f"No policy tried wastes less {how}.")
    elif not search.within_limits:
        result = "this one comes closest" if search.improved else "the current policy stays"
        tried = plural(search.candidates, "candidate")
        said.append(f"Nothing among {tried} keeps to your limits, so {result}.")
    if search.kept:
        kept = listed([f"{change.name} = {change.new or 'unset'}" for change in search.kept])
        said.append(f"Every policy tried keeps the candidate's {kept}.")
    if decision.cut is None:
        said.append("There is too little data to hold any out, so no unseen days are checked.")
    elif not decision.later:
        said.append("The later days have no demand, so no unseen days are checked.")
    return said + coverage(decision)


def coverage(decision: Decision) -> list[str]:
    """A sentence on the time that has demand, unless all of it has."""
    cut = decision.cut or decision.length_s
    lengths = cut, decision.length_s - cut
    pairs = decision.parts or [decision.whole]
    parts = [(pair.current, length_s) for pair, length_s in zip(pairs, lengths, strict=False)]
    if not any(has_notable_gaps(*part) for part in parts):
        return []
    checked = f", and was checked on {time_covered(*parts[1])}" if decision.later else ""
    return [f"The search chose on {time_covered(*parts[0])}{checked}."]


def offers(decision: Decision) -> dict[str, Decision]:
    """The decision on each offer. Nobody wants a cheaper way to fail, so safety may lead."""
    trials = search_of(decision).offers
    names = list(trials)
    if decision.failing("current"):
        names.sort(key=lambda name: name == RECOMMENDED)
    return {name: decision.instead(trials[name].policy) for name in names}


def _outcome(decision: Decision) -> str:
    pair = decision.tested
    was, now = pair.words("overload_seconds")
    risk = f"{now} of overload" if pair.candidate.overload_seconds else "no overload"
    risk += ", as today" if now == was else f" against {was} today"
    if decision.limits.max_unserved is not None:
        risk = f"{percent(pair.candidate.unserved_fraction or 0)} unserved and {risk}"
    cut = pair.waste_cut or 0
    does = f"cuts waste by {percent(cut)}, with" if cut >= 0.0005 else "has"
    return f"{'On the held-out days, it' if decision.later else 'It'} {does} {risk}."


def _ways_out_of_failing(decision: Decision) -> list[str]:
    if not (period := decision.failing("current")):
        return []
    search, place = search_of(decision), decision.periods.index(period)
    said = [f"The current policy is failing: it leaves {lost_in(period, 'current')}."]

    def left_by(other: Decision) -> str:
        return side_by_side("unserved_fraction", *other.periods[place].pair)[1]

    if search.safest:
        left = left_by(decision.instead(search.safest.policy))
        said.append(f"The safest policy at today's cost leaves {left}.")
    else:
        said.append("Nothing safer was found at today's cost.")
    if search.cheapest_safe:
        safe = decision.instead(search.cheapest_safe.policy)
        trained = f"The cheapest that trained under {percent(SAFE_UNSERVED)}"
        said.append(f"{trained} leaves {left_by(safe)}, and {safe.saving}.")
    else:
        best = search.recommended
        hint = f": max ({best.policy.max:,}) may be too low" * (best.train.seconds_at_max > 0)
        said.append(f"No policy was found that leaves under {percent(SAFE_UNSERVED)}{hint}.")
    return said
