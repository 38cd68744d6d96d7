"""How far the result can be trusted: who chose the candidate, on which days, and under strain."""

from core.base.wording import listed, moment, plural, span, with_total
from core.decision import verdict
from dashboard.report import plain
from dashboard.report.case import Case, Pair


def origin(case: Case) -> list[str]:
    """Say what the later days are. Only the search's own recommendation was blind to them."""
    service, timeline = case.service, case.current.timeline
    tuning = service.fresh_tuning
    if tuning and case.held_out and case.cut is not None:
        earlier, later, _ = _lengths(case)
        said = [
            f"A search tried {plural(tuning.candidates, 'policy', 'policies')} on the first "
            f"{earlier} and chose this one. The last {later}, "
            f"from {moment(timeline.start + case.cut)}, were held out: the search never saw them, "
            "so they are a fair test of how its choice does on new days."
        ]
        if faults := verdict.setbacks(tuning):
            said.append(f"It does worse there than it was chosen for: {listed(faults)}.")
        return said
    if not case.differs:
        searched = verdict.sentences(tuning) if tuning and not tuning.improved else []
        return ["There is no candidate to test. These are the current policy’s figures.", *searched]
    if case.is_recommended:
        how = "A search chose the candidate, but the recording is too short to keep days back"
    elif tuning and service.candidate in (
        *(trial.policy for trial in verdict.offers(tuning).values()),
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


def periods(case: Case) -> plain.Table:
    found, whole = {}, span(case.whole.current.compared_s(case.current.timeline.length_s))
    if case.parts and case.cut is not None:
        earlier, later, whole = _lengths(case)
        first, last = f"First {earlier}", f"Last {later}"
        if case.held_out:
            first, last = f"{first}, searched", f"{last}, held out"
        found = dict(zip((first, last), case.parts, strict=True))
    return _table("Days", case, found | {f"All {whole}": case.whole})


def _lengths(case: Case) -> list[str]:
    """Of the earlier days, the later ones and all: the time with demand, where some has none."""
    assert case.parts
    assert case.cut is not None
    (earlier, later), length_s = case.parts, case.current.timeline.length_s
    scored_s = case.cut, length_s - case.cut
    if case.whole.is_scored:
        scored_s = earlier.current.scored_seconds or 0, later.current.scored_seconds or 0
    suffix = " with demand" * (sum(scored_s) < length_s)
    return [length + suffix for length in with_total(span, *scored_s)]


def strains(case: Case) -> plain.Table | None:
    found = {f"{one.name}: {one.detail}": Pair(*one.scores) for one in case.stresses[1:]}
    return _table("What if", case, found) if found else None


def _table(title: str, case: Case, pairs: dict[str, Pair]) -> plain.Table:
    is_scored = case.whole.is_scored

    names = ["compared_hours", *["overload_seconds", "unserved_fraction"] * is_scored]

    def cell(pair: Pair, name: str) -> str:
        if getattr(pair.current, name) is None:
            return "no data"
        return " → ".join(pair.words(name)) if case.differs else pair.words(name)[1]

    def row(label: str, pair: Pair) -> list[str]:
        return [label, *(cell(pair, name) for name in names)]

    head = [title, "Instance-hours", *["Time overloaded", "Demand unserved"] * is_scored]
    return plain.Table(head, [row(label, pair) for label, pair in pairs.items()])
