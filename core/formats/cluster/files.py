"""From a user's files, in any of the formats, to one `Cluster`."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pydantic import Field

from core.codes import codes_of, order_by
from core.errors import InputError, Problem
from core.formats.cluster import mesos, nomad, nomad_jobs, peloton
from core.formats.cluster.entries import Entry, sources_named
from core.formats.cluster.tables import (
    NO_INSTANCE,
    no_allocations,
    read_allocation_table,
    read_host_table,
)
from core.formats.mapping import ColumnMap, Match
from core.formats.options import NO_ANSWERS, ReadOptions
from core.formats.table import Table
from core.formats.tabular import open_table, table_of_records
from core.model import Frozen
from core.resources.allocations import Allocations, allocation_frame
from core.resources.cluster import Cluster, assemble
from core.resources.demand import JobDefinition
from core.resources.hosts import Hosts, attribute_frame


class ClusterOptions(Frozen):
    host_columns: tuple[Match, ...] = ()
    allocation_columns: tuple[Match, ...] = ()
    mhz_per_core: float | None = Field(default=None, ge=1, le=1e6)
    """For tables in MHz, and for Nomad's allocations without their nodes."""
    reading: ReadOptions = NO_ANSWERS


UNMAPPED = ClusterOptions()
_NOTHING = Cluster()


class Document(NamedTuple):
    """A parsed file. It may hold secrets, so it is never kept in a workspace."""

    source: str
    content: Any
    """A `Table`, or a scheduler's JSON."""


def parse(content: bytes, source: str) -> Document:
    # A header alone is how an empty cluster's allocations are exported.
    found = open_table(content, source, allow_empty=True)
    if isinstance(found, Table):
        return Document(source, found)
    from_scheduler = (
        found == []
        or mesos.is_state(found)
        or mesos.offers_in(found)
        or peloton.is_spec(found)
        or any(nomad.nomad_entries(found, source))
    )
    return Document(source, found if from_scheduler else table_of_records(found, source))


def read_allocations(
    content: bytes, source: str, options: ClusterOptions = UNMAPPED
) -> Allocations:
    """Read one file of allocations, with no hosts."""
    return _allocations([parse(content, source)], options)


def read_cluster(
    hosts: Sequence[Document] = (),
    allocations: Sequence[Document] = (),
    jobs: Sequence[Document] = (),
    options: ClusterOptions = UNMAPPED,
    held: Cluster = _NOTHING,
) -> Cluster:
    """Read whichever parts are given, and take the others from `held`.

    A Mesos state has both hosts and allocations, and stands in for the part that has no file.
    """
    hosts, allocations = (
        own or [document for document in other if mesos.is_state(document.content)]
        for own, other in ((hosts, allocations), (allocations, hosts))
    )
    return assemble(
        _hosts(hosts, options) if hosts else held.hosts,
        _allocations(allocations, options) if allocations else held.allocations,
        _jobs(jobs) if jobs else held.jobs,
    )


def _nomad(document: Document, wanted: nomad.Kind, expected: str) -> list[Entry]:
    entries = list(nomad.nomad_entries(document.content, document.source))
    own = [entry for kind, entry in entries if kind == wanted]
    if not own and document.content != []:
        found = f", but this file holds Nomad {entries[0][0]}s" if entries else ""
        raise InputError(Problem(message=f"expected {expected}{found}", source=document.source))
    return own


def _hosts(documents: Sequence[Document], options: ClusterOptions) -> Hosts:
    column_map = ColumnMap(matches=options.host_columns, mhz_per_core=options.mhz_per_core)
    parts, nodes = [], []
    for document in documents:
        source, content = document
        if isinstance(content, Table):
            parts.append(read_host_table(content, column_map, options.reading))
        elif mesos.is_state(content):
            parts.append(mesos.read_agents(content, source))
        elif offers := mesos.offers_in(content):
            parts.append(mesos.read_offers(offers, source))
        else:
            nodes += _nomad(document, "node", "hosts")
    sources = sources_named([document.source for document in documents])
    if nodes and parts:
        message = "Nomad's nodes cannot be mixed with other hosts"
        raise InputError(Problem(message=message, source=sources))
    parts = [nomad.read_nodes(nodes)] if nodes else [part for part in parts if len(part.frame)]
    if not parts:
        raise InputError(Problem(message="there are no hosts", source=sources))
    return parts[0] if len(parts) == 1 else _joined_hosts(parts, sources)


def _joined_hosts(parts: list[Hosts], sources: str) -> Hosts:
    frame = pd.concat([part.frame for part in parts], ignore_index=True)
    starts = np.cumsum([0, *(len(part.frame) for part in parts)])
    for row in np.flatnonzero(frame["host"].duplicated())[:1]:
        source = parts[np.searchsorted(starts, row, side="right") - 1].source
        message = f"the host {frame['host'][row]!r} is a duplicate: an earlier file has it too"
        raise InputError(Problem(message=message, source=source))
    rows = pd.concat(
        part.attributes.assign(host=part.attributes["host"] + start)
        for part, start in zip(parts, starts, strict=False)
    )
    attributes = attribute_frame(rows["host"], rows["name"], rows["value"])
    return Hosts(frame=frame, attributes=attributes, source=sources, notes=_notes(parts))


def _allocations(documents: Sequence[Document], options: ClusterOptions) -> Allocations:
    column_map = ColumnMap(matches=options.allocation_columns, mhz_per_core=options.mhz_per_core)
    parts, entries = [], []
    for document in documents:
        source, content = document
        if isinstance(content, Table):
            parts.append(read_allocation_table(content, column_map, options.reading))
        elif mesos.is_state(content):
            parts.append(mesos.read_tasks(content, source))
        else:
            entries += _nomad(document, "allocation", "allocations")
    if entries:
        parts.append(nomad.read_allocations(entries, options.mhz_per_core))
    sources = sources_named([document.source for document in documents])
    if not parts:
        hint = f"Nomad also answers so for an unknown namespace: {nomad.ALLOCATIONS_REQUEST}"
        return no_allocations(sources, f"{hint} covers them all.")
    parts = [part for part in parts if len(part.frame)] or parts[:1]
    frames = [part.frame for part in parts]
    frame = frames[0] if len(parts) == 1 else allocation_frame(pd.concat(frames, ignore_index=True))
    joined = Allocations(
        frame=_numbered(frame),
        source=sources,
        notes=_notes(parts),
        tiers_named=any(part.tiers_named for part in parts),
    )
    if not joined.frame["id"].is_unique:
        repeated = joined.frame["id"].duplicated().to_numpy()
        raise InputError(*joined.problems(repeated, "the id {id!r} is a duplicate"))
    return joined


def _numbered(frame: pd.DataFrame) -> pd.DataFrame:
    """Give rows with no id their row number, and rows with no instance the job's next one."""
    if (nameless := np.asarray(frame["id"].array == "")).any():
        numbers = pd.Series(frame.index + 1).astype("str")
        frame = frame.assign(id=frame["id"].mask(nameless, numbers))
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


def _jobs(documents: Sequence[Document]) -> list[JobDefinition]:
    expected = "a Peloton pod spec or a Nomad job in JSON, as `nomad job inspect` prints it"
    definitions = []
    for document in documents:
        if peloton.is_spec(document.content):
            definitions.append(peloton.read_spec(document.content, document.source))
        else:
            for entry in _nomad(document, "job", expected):
                definitions += nomad_jobs.read_job(entry)
    return list({definition.job: definition for definition in definitions}.values())


def _notes(parts: Sequence[Hosts | Allocations]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(note for part in parts for note in part.notes))
