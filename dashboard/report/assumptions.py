"""What the figures take for granted."""

from collections.abc import Iterator
from datetime import UTC, datetime

from core.base.wording import is_dated, listed, number, plural, span
from core.impact import words
from core.scaling.calibration import agreement, recorded_counts
from core.scaling.holding import prevailing_step_s
from core.scaling.summary import caveats
from dashboard.report.case import Case


def period(case: Case) -> str:
    start, length_s = case.decision.current.timeline.start, case.decision.length_s
    if not is_dated(start):
        return f"{span(length_s)} of recorded load"
    first, last = (datetime.fromtimestamp(at, UTC) for at in (start, start + length_s - 1))
    dates = dict.fromkeys(f"{date.day} {date:%B %Y}" for date in (first, last))
    return f"{span(length_s)} of load, {' to '.join(dates)}"


def sample_warning(case: Case) -> str:
    if not case.sample:
        return ""
    return (
        f"Synthetic sample data stands in for the {listed(case.sample)}. "
        "The figures describe no real system."
    )


def assumptions(case: Case) -> list[str]:
    return list(filter(None, [sample_warning(case), *_of_the_load(case), *_of_the_cluster(case)]))


def _of_the_load(case: Case) -> Iterator[str]:
    timeline, world = case.decision.current.timeline, case.service.world
    yield (
        f"The figures come from a simulation on {period(case)}. They hold as far as future "
        "demand is like that, and demand is taken not to depend on the policy."
    )
    if not case.service.current.enabled:
        yield "The current policy is switched off. Its figures show it as if it were on."
    for signal in timeline.workload.signals:
        fine = (
            f" One instance is fine up to {number(signal.capacity, 6)}." if signal.capacity else ""
        )
        step = span(prevailing_step_s(signal.series.times))
        yield f"Load is measured as “{signal.name}”, every {step}.{fine}"
    yield (
        f"A new instance takes {span(world.startup_s)} to start serving, and is paid for "
        f"meanwhile. Measurements reach the policy {span(world.lag_s)} late."
    )
    if world.price is None:
        yield "No price was given, so cost is counted in instance-hours."
    else:
        yield (
            f"An instance-hour costs {number(world.price, 6)}, in the currency of whoever gave "
            "that price. Instances that are not run are taken to be money saved."
        )
    if recorded := recorded_counts(case.decision.current):
        error = number(agreement(case.decision.current, *recorded).mean_error, 2)
        yield (
            "As a check on the simulation: under the current policy it is, on average, "
            f"{error} instances away from the count that was recorded."
        )
    yield from caveats(timeline)


def _of_the_cluster(case: Case) -> Iterator[str]:
    if case.decision.impact:
        yield "Both policies are held to the same limits and reservations, those of this report."
        yield from words.notes(case.decision.impact)
    elif (room := case.service.world.room) is not None:
        yield f"{case.why_no_impact} There is taken to be room for {plural(room, 'instance')}."
    else:
        yield f"{case.why_no_impact} Every instance that a policy asks for is taken to have room."
