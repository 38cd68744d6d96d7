"""`setpoint impact`: a policy's counts against the room and the tier."""

from collections.abc import Sequence
from typing import Any

import click
import numpy as np

from core.base.wording import iso_time
from core.errors import InputError
from core.impact import rows, words
from core.impact.assess import Impact, assess
from core.impact.outcome import Outcome
from core.impact.sample import mixture
from core.impact.together import Together
from core.resources.demand import MOST_INSTANCES
from core.scaling.gates import Gate
from core.scaling.summary import caveats
from core.tiers.config import RESOURCES
from core.workspace import Workspace
from dashboard.cli.flags import json_option
from dashboard.cli.impact_options import impact_options
from dashboard.cli.scoring import exit_on, failed_gates, gates_option, print_scores
from dashboard.cli.terminal import print_json, print_line, print_table
from dashboard.cli.workspaces import note_sample


@click.command("impact")
@impact_options
@gates_option
@json_option
def command(workspace: Workspace, gates: Sequence[Gate], as_json: bool) -> None:
    impact = assess(workspace)
    if not (impact.cluster.hosts or impact.cluster.allocations):
        raise InputError("Impact needs a cluster: give --hosts, --allocations, or both.")
    if impact.job is None:
        raise InputError(f"No job is named like {impact.service.name}: say which with --job.")
    if (side := impact.candidate) is None:
        raise InputError(words.gaps(impact)[0])
    note_sample(impact.workspace, hosts=True, allocations=True, events=True, tiers=True)
    failures = failed_gates(gates, side.within_room.scores)
    if as_json:
        print_json(_document(impact, side))
    else:
        _print(impact, side)
    exit_on(failures)


def _notes(impact: Impact, side: Outcome, left_out: list[str]) -> list[str]:
    notes = [mixture(impact.workspace), *words.notes(impact)]
    notes += [*caveats(side.unconstrained.timeline), *left_out, *words.gaps(impact)]
    return [note for note in notes if note]


def _document(impact: Impact, side: Outcome) -> dict[str, Any]:
    fit, (together, left_out) = impact.fit, impact.together()
    return {
        "policy": impact.service.name,
        "job": impact.job and impact.job.name,
        "traffic": impact.service.traffic,
        "answer": words.headline(impact),
        "room": fit and fit.room,
        "placed": fit and fit.placed,
        "limited_by": fit and fit.limited_by,
        **_outcome(side),
        "current": _outcome(impact.current or side),
        "size_buckets": [
            {"by": change.dimension.aurora_name, "size": change.size}
            | {"today": change.today, "at_peak": change.at_counts[-1]}
            for change in impact.sizes or ()
        ],
        "usual_wait": impact.wait and impact.wait._asdict(),
        "together": together and _together(together),
        "notes": _notes(impact, side, left_out),
    }


def _outcome(side: Outcome) -> dict[str, Any]:
    start = side.unconstrained.timeline.start
    rises = side.wanted.rises_above(side.fit.room).tolist() if side.fit else []
    return {
        "peak_asked": side.asked.peak,
        "peak_wanted": side.wanted.peak,
        "peak_time": iso_time(start + side.wanted.peak_second),
        "room_runs_out": iso_time(start + rises[0]) if rises else None,
        "binds": side.binds,
        "seconds_without_room": side.seconds_without_room,
        "seconds_asked_without_room": side.fit and side.asked.seconds_above(side.fit.room),
        "hosts_needed": side.expansion and side.expansion.hosts,
        "expansion": side.expansion and side.expansion.model_dump(),
        "seconds_over_guarantee": side.seconds_over_guarantee,
        "tier": _tier(side),
        "scores": side.within_room.scores.model_dump(),
        "unconstrained_scores": side.unconstrained.scores.model_dump(),
    }


def _tier(side: Outcome) -> dict[str, Any] | None:
    if (standing := side.standing) is None or side.displaced is None:
        return None
    peak, covered = np.array([side.housed.peak]), standing.guaranteed_count
    return {
        "tier": standing.tier,
        "bucket": standing.bucket,
        "guarantee": dict(zip(RESOURCES, standing.guarantee.tolist(), strict=True)),
        "guaranteed_count": covered if covered < MOST_INSTANCES else None,
        "admitted_count": standing.admitted_count,
        "seconds_refused": side.seconds_refused,
        "usage_at_peak": dict(zip(RESOURCES, standing.usage(peak)[0].tolist(), strict=True)),
        "dominant_share_at_peak": float(standing.dominant_share(peak)[0]),
        "displaced": side.displaced["id"].tolist(),
        "scores": side.within_all.scores.model_dump(),
    }


def _together(found: Together) -> dict[str, Any]:
    return {
        "coincidences": [
            {
                "services": overlap.names,
                "seconds": overlap.seconds,
                "first": iso_time(overlap.first),
            }
            for overlap in found.coincidences
        ],
        "moments": [
            {
                "label": moment.label,
                "time": None if moment.time is None else iso_time(moment.time),
                "fit": not moment.short,
                "services": [
                    {"name": member.name} | seat._asdict()
                    for member, seat in zip(found.members, moment.seats, strict=True)
                ],
            }
            for moment in (*found.moments, found.worst_case)
        ],
    }


def _print(impact: Impact, side: Outcome) -> None:
    def paragraph(sentences: list[str]) -> None:
        if text := "\n".join(sentences):
            print_line(text + "\n")

    print_line(words.headline(impact), "bold")
    paragraph([*words.load_sentences(side), *words.room_sentences(side)])
    print_table("Room and tier", *rows.figure_rows(impact))
    print_scores(rows.replays(impact))
    paragraph(words.tier_sentences(side))
    paragraph(words.sla_sentences(impact))
    if impact.sizes:
        print_table("Size buckets", *rows.size_rows(impact))
    together, left_out = impact.together()
    if together:
        paragraph(words.together_sentences(together))
        print_table("Several services", *rows.together_rows(together))
    for note in _notes(impact, side, left_out):
        print_line(f"Note: {note}", "dim")
