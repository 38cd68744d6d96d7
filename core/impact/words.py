"""An impact in plain sentences and ready rows, for the page, the command and the report."""

from collections.abc import Callable

import numpy as np

from core.impact.assess import Impact
from core.impact.outcome import Outcome
from core.impact.together import NEAR_PEAK, Together
from core.resources import explain
from core.resources.explain import Rows, reason_in_words
from core.scaling.scores import Scores
from core.tiers.admission import changes
from core.tiers.reasons import names_text, resources_text
from core.tiers.reasons import warnings as tier_warnings
from core.wording import listed, moment, number, percent, plural, span
from core.workspace import Part, Workspace

ASSUMPTION = (
    "Everything else in the cluster stays as in the snapshot: no other job grows, shrinks or moves."
)
RESOURCE_NAMES = {"cpu": "CPU", "mem_mb": "memory", "network_mbps": "network", "disk_mb": "disk"}
_MOST_COINCIDENCES = 3
_SCORES: dict[str, tuple[str, Callable[[float], str]]] = {
    "peak_count": ("Peak count", number),
    "overload_seconds": ("Overloaded", span),
    "longest_overload_seconds": ("Longest overload", span),
    "unserved_fraction": ("Demand unserved", percent),
    "instance_hours": ("Instance-hours", number),
    "cost": ("Cost", number),
    "actions": ("Actions", number),
}


def headline(impact: Impact) -> str:
    side, fit, standing = impact.candidate, impact.fit, impact.standing
    if side is None:
        return explain.headline(fit) if fit else gaps(impact)[0]
    who = "The candidate" if impact.differs else impact.service.name
    asks = f"{who} asks for up to {plural(side.asked.peak, 'instance')}"
    if side.binds and side.ceiling is not None:
        short = f"holds it back for {span(side.asked.seconds_above(side.ceiling))}"
        if fit and side.binds == "room":
            cause = reason_in_words(fit.limited_by).replace("GPUs", "the lack of GPUs")
            return f"{asks}, but there is room for {fit.room:,}: {cause} {short}."
        assert standing is not None
        they_fit = " and they fit" if fit and fit.room >= side.asked.peak else ""
        cause = f"the guarantee of {standing.bucket}"
        return f"{asks}{they_fit}, but its tier admits {side.ceiling:,}: {cause} {short}."
    if fit and standing:
        return f"{asks}: there is room for {fit.room:,}, and its tier admits them all."
    if fit:
        return f"{asks}, and there is room for {fit.room:,}."
    return f"{asks}, and its tier admits them all." if standing else f"{asks}."


def consequence(side: Outcome) -> str:
    """What the limits would have cost in service. Empty if none binds."""
    if not side.binds:
        return ""
    free, real = side.unconstrained.scores, side.within_all.scores
    held = f"Held to {plural(side.ceiling or 0, 'instance')}"
    if free.overload_seconds is None or real.overload_seconds is None:
        return f"{held}, it falls short of its policy. With a capacity, overload would be scored."
    if not real.overload_seconds:
        return f"{held}, it loses only spare capacity: it would never have been overloaded."
    lost, lost_anyway = (percent(own.unserved_fraction or 0) for own in (real, free))
    time, time_anyway = span(real.overload_seconds), span(free.overload_seconds)
    if (time, lost) == (time_anyway, lost_anyway):
        anyway = "much as without a limit"
    elif free.overload_seconds:
        anyway = f"against {time_anyway} and {lost_anyway} without a limit"
    else:
        anyway = "against none without a limit"
    harm = f"overloaded for {time} with {lost} of demand unserved"
    return f"{held}, it would have been {harm}, {anyway}."


def room_sentences(side: Outcome) -> list[str]:
    if not (side.fit and side.expansion):
        return []
    fit = side.fit
    sentences = [
        f"There is room for {'at least ' * fit.lower_bound}{plural(fit.room, 'instance')}: "
        f"{fit.placed:,} placed and {fit.fits:,} more, until {reason_in_words(fit.limited_by)} "
        f"{'stop' if fit.limited_by == 'gpu' else 'stops'} the next."
    ]
    if side.expansion.shortfall:
        sentences.append(f"The peak is {explain.expansion_in_words(side.expansion)}")
    return sentences


def tier_sentences(side: Outcome) -> list[str]:
    if (standing := side.standing) is None or side.displaced is None:
        return []
    bucket, covered = standing.bucket, standing.guaranteed_count
    over = " and ".join(RESOURCE_NAMES[own] for own in standing.exceeded(covered + 1))
    guarantee = f"The guarantee of {bucket} in tier {standing.tier}"
    if not standing.guarantee.any():
        covers = f"{bucket} has no guarantee in tier {standing.tier}."
    elif covered < 0:
        covers = f"{guarantee} is exceeded on {over} by its other jobs alone."
    elif over:
        covers = f"{guarantee} covers {plural(covered, 'instance')}, and then runs out of {over}."
    else:
        covers = f"{guarantee} covers any number of instances."
    peak, over_s = np.array([side.housed.peak]), side.seconds_over_guarantee
    time_over = f"is over it for {span(over_s)}" if over_s else "stays within it"
    admitted = standing.admitted_count
    buckets = names_text(side.displaced["bucket"].unique().tolist())
    lose = plural(len(side.displaced), "queued task loses its", "queued tasks lose their")
    return [
        covers,
        f"The bucket {time_over}. At the peak of {plural(side.housed.peak, 'instance')} it asks "
        f"for {resources_text(standing.usage(peak)[0].round(2)) or 'nothing'}, a dominant share "
        f"of {number(standing.dominant_share(peak)[0])}.",
        "Fenzo refuses no instance of this size."
        if admitted is None
        else f"At {plural(admitted, 'instance')}, Fenzo refuses the next.",
        f"At the peak, {lose} place, in {buckets}."
        if buckets
        else "At the peak, no queued task of another bucket loses its place.",
    ]


def sla_sentences(impact: Impact) -> list[str]:
    sentences = []
    if impact.sizes and impact.candidate:
        own = next(change for change in impact.sizes if change.holds_job)
        sentences.append(
            f"At the peak of {plural(impact.candidate.running.peak, 'running instance')}, the "
            f"{own.size} CPU bucket ({own.range}) holds {plural(own.at_counts[-1], 'task')}, "
            f"against {own.today:,} today."
        )
    if wait := impact.wait:
        sentences.append(
            f"A task of this size usually runs {span(wait.median_s)} after it is asked for, and "
            f"nine in ten within {span(wait.p90_s)} ({plural(wait.samples, 'wait')}). The replay "
            f"takes start-up to be {span(impact.service.world.startup_s)}."
        )
    return sentences


def together_sentences(found: Together) -> list[str]:
    """The verdict, then when the peaks coincide, then the worst case."""
    tightest, worst = found.tightest, found.worst_case
    when = "With all peaks at once" if tightest.time is None else f"On {moment(tightest.time)}"
    short = [
        f"{own.name} is {seat.short:,} short, because of {reason_in_words(seat.limited_by)}"
        for own, seat in zip(found.members, tightest.seats, strict=True)
        if seat.short
    ]
    wanted = plural(sum(seat.wanted for seat in tightest.seats), "instance")
    verdict = f"{when} the {len(found.members)} services ask for {wanted}, and "
    if not short:
        verdict += "they fit together."
    elif tightest.crowded_out:
        lost = plural(tightest.crowded_out, "instance")
        verdict += f"do not fit together: {'; '.join(short)}. Sharing the hosts costs {lost}."
    else:
        verdict += f"{'; '.join(short)}. Sharing the hosts is not the cause."
    if found.shared is None:
        return [verdict, "Their recordings share no time, so only this worst case can be judged."]

    groups = [
        f"{listed(own.names)} for {span(own.seconds)}, first on {moment(own.first)}"
        for own in found.coincidences[:_MOST_COINCIDENCES]
    ]
    near = f"A peak is {percent(NEAR_PEAK)} of a service's highest count, or more."
    coincide = f"Peaks coincide: {'; '.join(groups)}." if groups else "No two peaks coincide."
    at_once = f"{plural(worst.short, 'instance')} would not fit" if worst.short else "all would fit"
    return [verdict, f"{coincide} {near}", f"If every peak came at once, {at_once}."]


def gaps(impact: Impact) -> list[str]:
    """Say what is lacking, and which answers it would bring."""
    cluster, job, plan = impact.cluster, impact.job, impact.workspace.tiers
    has_tiers, has_cluster = bool(plan and plan.candidate), cluster.hosts or cluster.allocations
    lacking = {
        "The metrics cannot be replayed yet, so there are no counts to compare.": not impact.sides,
        f"No job in the cluster is tied to {impact.service.name}: choose one.": (
            has_cluster and not job
        ),
        "Hosts would add the room, and the replay within it.": not cluster.hosts,
        "Allocations would add the tier and the size buckets.": not cluster.allocations,
        "Tiers would add the guarantee, and the count at which Fenzo refuses.": not has_tiers,
        "The job has no allocations, so its tier and bucket are unknown.": (
            has_tiers and cluster.allocations and job and not impact.standing
        ),
        "Events would add the usual wait of a task this size.": not impact.workspace.events,
        "The events hold no wait of a production task this size.": (
            impact.workspace.events and cluster.allocations and job and impact.wait_or_why is None
        ),
        f"The events cannot be used: {impact.wait_or_why}": isinstance(impact.wait_or_why, str),
    }
    return [sentence for sentence, is_lacking in lacking.items() if is_lacking]


def mixture(workspace: Workspace) -> str:
    """Warn where the user's data is joined to the sample's. Empty where it is not."""
    cluster = workspace.cluster
    loaded: dict[Part, object] = {
        "policy": True,
        "metrics": workspace.service.series,
        "hosts": cluster and cluster.hosts,
        "allocations": cluster and cluster.allocations,
        "events": workspace.events,
        "tiers": workspace.tiers and workspace.tiers.candidate,
    }
    sample = [part for part, held in loaded.items() if held and part in workspace.sample]
    own = [part for part, held in loaded.items() if held and part not in workspace.sample]
    if not (sample and own):
        return ""
    return (
        f"This joins your {listed(own)} to the synthetic sample's {listed(sample)}. "
        "It shows how Impact works, and says nothing about your own system."
    )


def notes(impact: Impact) -> list[str]:
    """What the reader should know beyond the assumption."""
    found = [*impact.fit.notes, *explain.warnings(impact.fit)] if impact.fit else []
    if (room := impact.service.world.room) is not None:
        found.append(f"The replay's own room of {room:,} is set aside here: the cluster decides.")
    if (standing := impact.standing) and standing.elsewhere:
        found.append(
            f"The job has {plural(standing.elsewhere, 'task')} outside {standing.bucket}. "
            "Every new instance is taken to join that bucket."
        )
    if impact.standing and (tiers := impact.admissions):
        found += tier_warnings(tiers[1])
        if len(lost := changes(*tiers)[1]):
            buckets = names_text(lost["bucket"].unique().tolist())
            found.append(
                f"The edited tiers refuse {plural(len(lost), 'queued task')} of {buckets} that "
                "the current ones admit, whatever this service does."
            )
    return found


def replays(impact: Impact) -> dict[str, Scores]:
    """The scores of each policy: unconstrained, within the room, and within the tier too."""
    columns = {}
    for name, side in impact.sides.items():
        columns[f"{name}, unconstrained"] = side.unconstrained.scores
        if side.fit:
            columns[f"{name}, within the room"] = side.within_room.scores
        if side.binds == "tier":
            columns[f"{name}, within the tier"] = side.within_all.scores
    return columns


def score_rows(impact: Impact) -> Rows:
    """One row for each of `replays`, with the scores that a manager would ask for."""
    found = replays(impact)
    names = [n for n in _SCORES if any(getattr(own, n) is not None for own in found.values())]
    return ("Replay", *(_SCORES[name][0] for name in names)), [
        (label, *(_SCORES[name][1](getattr(scores, name)) for name in names))
        for label, scores in found.items()
    ]


def figures(side: Outcome) -> dict[str, str]:
    """The leading figures of one policy, by label."""

    def time(seconds: int | None) -> str:
        return span(seconds) if seconds else "never"

    found = {"Peak asked for": f"{side.asked.peak:,}"}
    if side.fit and side.expansion:
        hosts = side.expansion.hosts
        found["Room"] = f"{side.fit.room:,}"
        found["Without room"] = time(side.seconds_without_room)
        found["Hosts needed"] = "none would do" if hosts is None else f"{hosts:,}"
    if side.standing:
        admitted = side.standing.admitted_count
        found["Tier admits"] = "any" if admitted is None else f"{admitted:,}"
        found["Over guarantee"] = time(side.seconds_over_guarantee)
    return found


def size_rows(impact: Impact) -> Rows:
    """The buckets that change, and those that the job's instances join."""
    return ("By", "Bucket", "Range", "Tasks today", *(f"{n} peak" for n in impact.sides)), [
        (own.dimension.label, own.size, own.range, own.today, *own.at_counts)
        for own in impact.sizes or ()
        if own.holds_job or set(own.at_counts) != {own.today}
    ]


def together_rows(found: Together) -> Rows:
    return ("Moment", "When", *(own.name for own in found.members), "Together"), [
        (
            own.label,
            "a worst case" if own.time is None else moment(own.time),
            *(f"{s.gets:,} of {s.wanted:,}" if s.short else f"{s.wanted:,}" for s in own.seats),
            f"{own.short:,} short" if own.short else "they fit",
        )
        for own in (*found.moments, found.worst_case)
    ]
