"""The flags that name a cluster's files and its events, and map their columns."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import click

from core.errors import InputError
from core.formats.cluster.files import ClusterOptions, Document, parse, read_cluster, read_jobs
from core.formats.events import EVENT_FLAG, events_in, joined_events, read_events
from core.formats.options import NO_ANSWERS, ReadOptions
from core.formats.tabular import read_table
from core.formats.tabular.mapping import CellAnswers, Match
from core.formats.tiers import TIER_FLAG, read_tiers
from core.resources.cluster import Cluster
from core.sla.history import cluster_with_statuses
from core.sla.inputs import Events
from core.tiers.config import TierPlan
from core.workspace import Workspace
from core.workspace.cluster_changes import own_cluster, with_cluster
from dashboard.cli.flags import Decorator, Typed, gathered
from dashboard.cli.terminal import FILE, read_file

MATCH = Typed("field=column[:unit]", Match.parse)


@dataclass(frozen=True)
class ClusterFiles:
    hosts: Sequence[Path]
    allocations: Sequence[Path]
    jobs: Sequence[Path]
    mapping: ClusterOptions
    _parsed: dict[str, list[Document]] = field(default_factory=dict)

    def documents(self, kind: str, reading: ReadOptions) -> list[Document]:
        """The hosts, the allocations or the jobs."""
        paths = dict.fromkeys([*self.hosts, *self.allocations, *self.jobs])
        distinct = len({path.name for path in paths}) == len(paths)
        if kind not in self._parsed:
            self._parsed[kind] = [
                parse(read_file(path), path.name if distinct else path.as_posix(), reading, kind)
                for path in dict.fromkeys(getattr(self, kind))
            ]
        return self._parsed[kind]

    def load(self, reading: ReadOptions = NO_ANSWERS, held: Cluster | None = None) -> Cluster:
        hosts, tasks, jobs = (self.documents(k, reading) for k in ("hosts", "allocations", "jobs"))
        options = self.mapping.replace(reading=reading)
        cluster = read_cluster(hosts, tasks, jobs, options, held or Cluster())
        if not tasks or cluster.tasks.frame["status_stated"].all():
            return cluster
        return cluster_with_statuses(cluster, self.events(cluster, reading)) or cluster

    def events(self, cluster: Cluster, reading: ReadOptions) -> Events | None:
        """The events that the allocations carry. Bad times in them do not stop the command."""
        documents = self.documents("allocations", reading)
        with suppress(InputError):
            return events_in(documents, cluster.tasks, self.mapping.replace(reading=reading))
        return None

    def load_into(self, workspace: Workspace, reading: ReadOptions) -> Workspace:
        """Replace the parts that files are given for. The sample's cluster gives way whole."""
        if not (self.hosts or self.allocations):
            if not self.jobs:
                return workspace
            jobs = tuple(read_jobs(self.documents("jobs", reading)))
            return workspace.replace(cluster=(workspace.cluster or Cluster()).replace(jobs=jobs))
        cluster = self.load(reading, own_cluster(workspace))
        return with_cluster(workspace, cluster, self.events(cluster, reading))

    def tiers(self, path: Path, columns: tuple[Match, ...], reading: ReadOptions) -> TierPlan:
        table = read_table(read_file(path), path.name, reading, "tiers")
        return read_tiers(table, columns, reading, self.mapping)


def column_option(flag: str, name: str, table: str) -> Decorator:
    """A repeatable flag that maps a table's columns. The command gets a tuple of `Match`."""
    text = f"Where a field of the {table} table is, if it has another name or unit. Repeatable."
    return click.option(flag, name, type=MATCH, multiple=True, help=text)


def _word_and_meaning(text: str) -> tuple[str, str]:
    word, equals, meaning = text.rpartition("=")
    if not equals:
        raise InputError(f"{text!r} is not WORD=MEANING, such as busy=up")
    return word.strip(), meaning.strip()


def _mapping(given: dict[str, Any]) -> ClusterOptions:
    names = ("host_columns", "allocation_columns", *CellAnswers.model_fields)
    return ClusterOptions(**{name: given.pop(name) for name in names})


def _files(given: dict[str, Any]) -> ClusterFiles:
    hosts, allocations, jobs = map(given.pop, ("host_files", "allocation_files", "job_files"))
    return ClusterFiles(hosts, allocations, jobs, _mapping(given))


_MAPPING_FLAGS = (
    column_option("--host-column", "host_columns", "hosts"),
    column_option("--allocation-column", "allocation_columns", "allocations"),
    click.option(
        "--mhz-per-core",
        type=float,
        help="A core's speed, for tables in MHz and for Nomad allocations without their nodes.",
    ),
    click.option("--empty-as-zero", is_flag=True, help="An empty cell of CPU or memory is 0."),
    click.option(
        "--status",
        "statuses",
        type=Typed("word=meaning", _word_and_meaning),
        multiple=True,
        help="What a word in a status column means: Error=FAILED, or busy=up. Repeatable.",
    ),
)

mapping_options = gathered("mapping", _mapping, *_MAPPING_FLAGS)
"""Gives the command `mapping: ClusterOptions`."""

cluster_file_options = gathered(
    "cluster_files",
    _files,
    *(
        click.option(flag, name, type=FILE, multiple=True, help=f"{what}. Repeatable.")
        for flag, name, what in (
            ("--hosts", "host_files", "A table, Nomad's nodes, or Mesos state or offers"),
            ("--allocations", "allocation_files", "A table, Nomad's allocations, or Mesos state"),
            ("--jobs", "job_files", "A Nomad job or a Peloton pod spec, in JSON"),
        )
    ),
    *_MAPPING_FLAGS,
)
"""Gives the command `cluster_files: ClusterFiles`. It includes the mapping flags."""


@dataclass(frozen=True)
class EventFiles:
    paths: Sequence[Path]
    columns: tuple[Match, ...]

    def load(self, reading: ReadOptions) -> Events:
        documents = (parse(read_file(path), path.name, reading, "events") for path in self.paths)
        return joined_events([read_events(file, self.columns, reading) for file in documents])


events_option = gathered(
    "event_files",
    lambda given: EventFiles(given.pop("event_paths"), given.pop("event_columns")),
    click.option(
        "--events",
        "event_paths",
        type=FILE,
        multiple=True,
        help="A table of id, status and time. Repeatable.",
    ),
    column_option(EVENT_FLAG, "event_columns", "events"),
)
"""Gives the command `event_files: EventFiles`."""
partial_option = click.option(
    "--partial", is_flag=True, help="Leave out events of unknown tasks, and waits with no PENDING."
)
tier_columns_option = column_option(TIER_FLAG, "tier_columns", "tiers")
follow_guarantees_option = click.option(
    "--follow-guarantees",
    is_flag=True,
    help="Put each task in the tier that guarantees its bucket, whatever tier it names.",
)
