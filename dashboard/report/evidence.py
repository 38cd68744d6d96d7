"""How far the result can be trusted: who chose the candidate, on which days, and under strain."""

from core.scaling.scores import Scores
from core.scaling.tuning import verdict
from core.wording import listed, moment, number, plural, span
from dashboard.report import plain
from dashboard.report.case import Case, Pair


def origin(case: Case) -> list[str]:
    """Say what the later days are. Only the search's own recommendation was blind to them."""
    service, timeline = case.service, case.current.timeline
    tuning = service.fresh_tuning
    if tuning and case.held_out and case.cut is not None:
        said = [
            f"A search tried {plural(tuning.candidates, 'policy', 'policies')} on the first "
            f"{span(case.cut)} and chose this one. The last {span(timeline.length_s - case.cut)}, "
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
    length_s, found = case.current.timeline.length_s, {}
    if case.parts and case.cut is not None:
        first, last = f"First {span(case.cut)}", f"Last {span(length_s - case.cut)}"
        if case.held_out:
            first, last = f"{first}, searched", f"{last}, held out"
        found = dict(zip((first, last), case.parts, strict=True))
    return _table("Days", case, found | {f"All {span(length_s)}": case.whole})


def strains(case: Case) -> plain.Table | None:
    found = {f"{own.name}: {own.detail}": Pair(*own.scores) for own in case.stresses[1:]}
    return _table("What if", case, found) if found else None


def _table(title: str, case: Case, pairs: dict[str, Pair]) -> plain.Table:
    is_scored = case.whole.is_scored

    def cells(scores: Scores) -> list[str]:
        harm = [plain.overload(scores), plain.unserved(scores)]
        if scores.overload_seconds is None:
            harm = ["no data"] * 2
        return [number(scores.instance_hours), *harm * is_scored]

    def row(label: str, pair: Pair) -> list[str]:
        both = zip(*map(cells, pair), strict=True)
        return [label, *(f"{was} → {now}" if case.differs else now for was, now in both)]

    head = [title, "Instance-hours", *["Time overloaded", "Demand unserved"] * is_scored]
    return plain.Table(head, [row(label, pair) for label, pair in pairs.items()])
