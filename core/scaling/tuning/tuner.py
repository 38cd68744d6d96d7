"""From a policy and its load to a recommendation, with the evidence for it."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from core.base.wording import span
from core.errors import InputError
from core.scaling.changes import Change, differences
from core.scaling.doubts import doubts
from core.scaling.kernel.layout import Records
from core.scaling.policy import Policy, named_checks
from core.scaling.summary import caveats
from core.scaling.timeline import prepare
from core.scaling.tuning import picks
from core.scaling.tuning.choices import TuningChoices
from core.scaling.tuning.knobs import starting_policy, why_locked
from core.scaling.tuning.marking import Marker
from core.scaling.tuning.result import Point, Trial, Tuning, digest_of, trial
from core.scaling.tuning.search import Progress, search, simplified
from core.scaling.tuning.split import Training, holdout_start, training_of
from core.scaling.world import Workload, World

FRONTIER_POINTS = 80


def tune(
    current: Policy,
    workload: Workload,
    world: World,
    choices: TuningChoices,
    *,
    candidate: Policy | None = None,
    threads: int = 1,
    progress: Progress | None = None,
) -> Tuning:
    """Every policy tried keeps those of `candidate`'s settings that the search does not vary.

    `threads` changes the speed and nothing else.
    """
    timeline, training = prepare(workload, world.hold_s), training_of(workload, world)
    baseline = trial(current, timeline, world)
    start = starting_policy(current, candidate or current, training, choices)
    stopped = False

    def watch(done: int, total: int) -> bool:
        nonlocal stopped
        stopped = bool(progress and progress(done, total)) and done < total
        return stopped

    with ThreadPoolExecutor(threads, "search") as pool:
        marker = Marker(current, training, world, choices, pool if threads > 1 else None, start)
        rows, marks = search(marker, choices.candidates, choices.seed, watch)
        candidates = len(rows)
        rows, marks = simplified(marker, rows, marks)
    if not len(rows):
        raise InputError(
            "the locks and ranges leave no safe policy: target × (1 + threshold) must stay "
            "within capacity, and the bounds of threshold checks must keep their order"
        )
    space, today = marker.space, marker.current

    def tried(place: int) -> Trial:
        return trial(space.policy(rows[place]), timeline, world)

    choice = _choice(marks, today, must_change=space.base != current)
    recommended = baseline if choice is None else tried(choice)
    safer = [p for p in picks.safest(marks, today)[:1] if marks["unserved"][p] < today["unserved"]]
    safe = picks.cheapest_safe(marks)
    fixed = {change.name: change.new for change in _stored_changes(current, space.base)}
    return Tuning(
        workload_digest=digest_of(workload),
        world=world,
        choices=choices,
        candidates=candidates,
        stopped=stopped,
        kept=_stored_changes(current, start),
        start=timeline.start,
        holdout_start=holdout_start(workload),
        end=timeline.start + timeline.length_s,
        baseline=baseline,
        recommended=recommended,
        within_limits=bool((today if choice is None else marks[choice])["excess_over_limits"] <= 0),
        safest=tried(safer[0]) if safer else None,
        cheapest_safe=tried(safe[0]) if len(safe) else None,
        frontier=tuple(
            _point(fixed | space.settings(rows[place]), marks[place])
            for place in picks.frontier(marks, FRONTIER_POINTS)
        ),
        notes=(
            *(doubt.message for doubt in doubts(current, workload)),
            *_notes(start, training),
            *caveats(timeline),
        ),
    )


def _stored_changes(old: Policy, new: Policy) -> tuple[Change, ...]:
    """Leave out queries: they can hold secrets, and sharing a workspace cleans only policies."""
    return tuple(change for change in differences(old, new) if not change.name.endswith(".query"))


def _choice(marks: Records, today: np.void, must_change: bool) -> int | None:
    """The candidate to recommend, or None to keep the current policy."""
    best: int | None = next(iter(picks.recommended(marks, today).tolist()), None)
    if today["excess_over_limits"] <= 0 and not must_change:
        saves = best is not None and marks["waste"][best] < (1 - picks.TIE) * today["waste"]
        return best if saves else None
    # Today's policy breaks a limit, or lacks the user's edits. If the search's starting point
    # keeps to the limits and wastes no more than the best, it is the smaller change.
    is_home = (marks["settings_changed"] == 0) & (marks["excess_over_limits"] <= 0)
    for home in np.flatnonzero(is_home).tolist():
        if best is None or marks["waste"][home] <= marks["waste"][best]:
            return int(home)
    if best is not None:
        return best
    order = marks["waste"], marks["excess_with_margin"], marks["excess_over_limits"]
    nearest = int(np.lexsort(order)[0])
    return nearest if must_change or marks["excess_over_limits"][nearest] <= 0 else None


def _point(settings: dict[str, str], mark: np.void) -> Point:
    return Point(
        settings=tuple(settings.items()),
        instance_hours=mark["hours"],
        waste_instance_hours=mark["waste"],
        unserved_fraction=mark["unserved"],
        overload_seconds=int(mark["overload_s"]),
        reversals=int(mark["reversals"]),
    )


def _notes(policy: Policy, training: Training) -> list[str]:
    notes = [
        f'The check "{name}" stays as it is: {reason}.'
        for name, check in named_checks(policy.checks).items()
        if (reason := why_locked(check, training.timeline))
    ]
    if training.step_s > 60:
        notes.append(
            f"Samples are {span(training.step_s)} apart, so no wait is shortened below that, "
            "and shorter bursts are not in the scores."
        )
    return notes
