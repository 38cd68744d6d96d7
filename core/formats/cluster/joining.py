"""Several files of hosts, or of allocations, as one. Of two rows with one name, the later stays."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from core.base.codes import codes_of, order_by
from core.errors import InputError, Question
from core.formats.cluster.entries import sources_named
from core.formats.cluster.tables import NO_INSTANCE
from core.resources.allocations import Allocations, allocation_frame
from core.resources.hosts import Hosts, attribute_frame


def joined_hosts(parts: Sequence[Hosts]) -> Hosts:
    if len(parts) == 1:
        return parts[0]
    sources = sources_named(parts)
    if len({part.scheduler for part in parts}) > 1:
        raise InputError("Nomad's nodes cannot be mixed with other hosts", source=sources)
    frame = pd.concat([part.frame for part in parts], ignore_index=True)
    same_node = (frame["node_id"] != "") & frame["node_id"].duplicated(keep="last")
    kept = np.flatnonzero(~(frame["host"].duplicated(keep="last") | same_node))
    # Nomad's list of nodes has newer resources than a node's own reply, but no attributes.
    known = frame[frame["attributes_known"] & (frame["node_id"] != "")]
    latest = dict(zip(known["node_id"], known.index, strict=True))
    described = [latest.get(node, row) for row, node in frame["node_id"].take(kept).items()]
    places = np.full(len(frame), -1)
    places[described] = np.arange(len(kept))
    starts = np.cumsum([0, *(len(part.frame) for part in parts)])
    rows = pd.concat(
        part.attributes.assign(host=places[part.attributes["host"] + start])
        for part, start in zip(parts, starts, strict=False)
    ).query("host >= 0")
    # One sheet's `Rack` is another's `rack`.
    spelt: dict[str, str] = {}
    for part in parts:
        spelt = {name.casefold(): name for name in part.attribute_names} | spelt
    first = set(parts[0].attribute_names)
    names = [name if name in first else spelt[name.casefold()] for name in rows["name"]]
    attributes_known = frame["attributes_known"].to_numpy()[described]
    reserved = {
        host: [reservation for reservation in part.reservations if reservation.host == host]
        for part in parts
        if any(other.reservations for other in parts)
        for host in part.names
    }
    return Hosts(
        frame=frame.take(kept).reset_index(drop=True).assign(attributes_known=attributes_known),
        attributes=attribute_frame(rows["host"], names, rows["value"]),
        scheduler=parts[0].scheduler,
        source=sources,
        notes=_notes(parts),
        open_sizes=_open_sizes(parts),
        reservations=tuple(reservation for on_host in reserved.values() for reservation in on_host),
    )


def joined_allocations(parts: Sequence[Allocations], id_prefix: str = "") -> Allocations:
    """Rows that share an id are all kept. Those with none get their number, after the prefix."""
    sources = sources_named(parts)
    parts = [part for part in parts if len(part.frame)] or parts[:1]
    frames = [
        part.frame if part.instances_named else part.frame.assign(instance=NO_INSTANCE)
        for part in parts
    ]
    frame = frames[0] if len(parts) == 1 else allocation_frame(pd.concat(frames, ignore_index=True))
    return Allocations(
        frame=_numbered(frame, id_prefix),
        source=sources,
        notes=_notes(parts),
        tiers_named=any(part.tiers_named for part in parts),
        instances_named=any(part.instances_named for part in parts),
        open_sizes=_open_sizes(parts),
    )


def _numbered(frame: pd.DataFrame, id_prefix: str) -> pd.DataFrame:
    """Give rows with no id their row number, and rows with no instance the job's next one."""
    if (nameless := np.asarray(frame["id"].array == "")).any():
        numbers = pd.Series(frame.index + 1).astype("str")
        frame = frame.assign(id=frame["id"].mask(nameless, id_prefix + numbers))
    instances = frame["instance"].to_numpy(copy=True)
    open_rows = np.flatnonzero(instances == NO_INSTANCE)
    if not len(open_rows):
        return frame
    jobs = codes_of(frame["job"])
    highest = np.full(int(jobs.max()) + 1, NO_INSTANCE)
    np.maximum.at(highest, jobs, instances)
    by_job = open_rows[order_by(jobs[open_rows])]
    counts = np.bincount(jobs[open_rows], minlength=len(highest))
    firsts = np.repeat(highest + 1 - (np.cumsum(counts) - counts), counts)
    instances[by_job] = firsts + np.arange(len(by_job))
    return frame.assign(instance=instances)


def _notes(parts: Sequence[Hosts | Allocations]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(note for part in parts for note in part.notes))


def _open_sizes(parts: Sequence[Hosts | Allocations]) -> tuple[Question, ...]:
    return tuple(question for part in parts for question in part.open_sizes)
