"""How far the result can be trusted: who chose the candidate, on which days, and under strain."""

from core.base.wording import listed, moment, plural, span, with_total
from core.decision import advice
from core.decision.evidence import Pair
from core.decision.judge import Decision
from dashboard.report import plain
from dashboard.report.case import Case

RISK_COLUMNS = {"Time overloaded": "overload_seconds", "Demand unserved": "unserved_fraction"}


def origin(case: Case) -> list[str]:
    """Say what the later days are. Only the search's own recommendation was blind to them."""
    service, decision, tuning = case.service, case.decision, case.decision.search
    timeline = decision.current.timeline
    if tuning and decision.held_out and decision.cut is not None:
        earlier, later, _ = _lengths(decision)
        said = [
            f"A search tried {plural(tuning.candidates, 'policy', 'policies')} on the first "
            f"{earlier} and chose this one. The last {later}, "
            f"from {moment(timeline.start + decision.cut)}, were held out: the search never saw "
            "them, so they are a fair test of how its choice does on new days."
        ]
        if faults := decision.setbacks:
            said.append(f"It does worse there than it was chosen for: {listed(faults)}.")
        return said
    if not decision.differs:
        searched = advice.sentences(decision)[1:] if tuning and not tuning.improved else []
        return ["There is no candidate to test. These are the current policy’s figures.", *searched]
    if decision.is_recommended:
        how = "A search chose the candidate, but the recording is too short to keep days back"
    elif tuning and service.candidate in (
        *(trial.policy for trial in tuning.offers.values()),
        *map(tuning.policy_at, tuning.frontier),
    ):
        how = (
            "The candidate is not the search’s recommendation. It is one of the alternatives, "
            "picked by a person who could see how it does on every day"
        )
    elif service.tuning and service.tuning.recommended.policy == service.candidate:
        how = "A search chose the candidate, but the data or the assumptions have changed since"
    else:
        how = "The candidate was set by hand, with the whole recording in view"
    return [
        f"{how}. So no day here is an independent test: the figures show how it would have done, "
        "and may flatter how it will do."
    ]


def periods(decision: Decision) -> plain.Table:
    found, whole = {}, span(decision.whole.current.compared_s(decision.length_s))
    if decision.parts and decision.cut is not None:
        earlier, later, whole = _lengths(decision)
        first, last = f"First {earlier}", f"Last {later}"
        if decision.held_out:
            first, last = f"{first}, searched", f"{last}, held out"
        found = dict(zip((first, last), decision.parts, strict=True))
    return _table("Days", decision, found | {f"All {whole}": decision.whole})


def _lengths(decision: Decision) -> list[str]:
    """Of the earlier days, the later ones and all: the time with demand, where some has none."""
    assert decision.parts
    assert decision.cut is not None
    (earlier, later), length_s = decision.parts, decision.length_s
    scored_s = decision.cut, length_s - decision.cut
    if decision.whole.is_scored:
        scored_s = earlier.current.scored_seconds or 0, later.current.scored_seconds or 0
    suffix = " with demand" * (sum(scored_s) < length_s)
    return [length + suffix for length in with_total(span, *scored_s)]


def strains(decision: Decision) -> plain.Table | None:
    found = {f"{one.name}: {one.detail}": Pair(*one.scores) for one in decision.stresses[1:]}
    return _table("What if", decision, found) if found else None


def _table(title: str, decision: Decision, pairs: dict[str, Pair]) -> plain.Table:
    columns = {"Instance-hours": "compared_hours"}
    if decision.whole.is_scored:
        columns |= RISK_COLUMNS

    def cell(pair: Pair, name: str) -> str:
        if getattr(pair.current, name) is None:
            return "no data"
        return " → ".join(pair.words(name)) if decision.differs else pair.words(name)[1]

    rows = [[label, *(cell(pair, n) for n in columns.values())] for label, pair in pairs.items()]
    return plain.Table([title, *columns], rows)
