"""The flags that name a cluster's files and map their columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import click

from core.formats.cluster.adopt import own_cluster, with_cluster
from core.formats.cluster.files import ClusterOptions, Document, parse, read_cluster
from core.formats.mapping import Match
from core.formats.options import NO_ANSWERS, ReadOptions
from core.resources.cluster import Cluster
from core.workspace import Workspace
from dashboard.cli.flags import Decorator, Typed, gathered
from dashboard.cli.terminal import FILE, read_file

MATCH = Typed("field=column[:unit]", Match.parse)


@dataclass(frozen=True)
class ClusterFiles:
    hosts: Sequence[Path]
    allocations: Sequence[Path]
    jobs: Sequence[Path]
    mapping: ClusterOptions

    @cached_property
    def documents(self) -> tuple[list[Document], list[Document], list[Document]]:
        """The hosts, the allocations and the jobs. A file that is given twice is parsed once."""
        paths = dict.fromkeys([*self.hosts, *self.allocations, *self.jobs])
        names = [path.name for path in paths]
        distinct = len(set(names)) == len(names)
        documents = {p: parse(read_file(p), p.name if distinct else p.as_posix()) for p in paths}

        def of(own: Sequence[Path]) -> list[Document]:
            return [documents[path] for path in dict.fromkeys(own)]

        return of(self.hosts), of(self.allocations), of(self.jobs)

    def load(self, reading: ReadOptions = NO_ANSWERS, held: Cluster | None = None) -> Cluster:
        options = self.mapping.replace(reading=reading)
        return read_cluster(*self.documents, options, held or Cluster())

    def load_into(self, workspace: Workspace, reading: ReadOptions) -> Workspace:
        """Replace the parts that files are given for. The sample's cluster gives way whole."""
        if self.hosts or self.allocations:
            return with_cluster(workspace, self.load(reading, own_cluster(workspace)))
        return workspace.replace(cluster=self.load(reading, workspace.cluster))


def column_option(flag: str, name: str, table: str) -> Decorator:
    """A repeatable flag that maps a table's columns. The command gets a tuple of `Match`."""
    text = f"Where a field of the {table} table is, if it has another name or unit. Repeatable."
    return click.option(flag, name, type=MATCH, multiple=True, help=text)


def _mapping(given: dict[str, Any]) -> ClusterOptions:
    names = ("host_columns", "allocation_columns", "mhz_per_core")
    return ClusterOptions(**{name: given.pop(name) for name in names})


def _files(given: dict[str, Any]) -> ClusterFiles:
    return ClusterFiles(
        given.pop("host_files"),
        given.pop("allocation_files"),
        given.pop("job_files"),
        _mapping(given),
    )


_MAPPING_FLAGS = (
    column_option("--host-column", "host_columns", "hosts"),
    column_option("--allocation-column", "allocation_columns", "allocations"),
    click.option(
        "--mhz-per-core",
        type=float,
        help="A core's speed, for tables in MHz and for Nomad allocations without their nodes.",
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
