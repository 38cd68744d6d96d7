"""The flags that name files of task events and map their columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import click

from core.formats.cluster.files import parse
from core.formats.events import EVENT_FLAG, joined_events, read_events
from core.formats.options import ReadOptions
from core.formats.tabular.mapping import Match
from core.sla.inputs import Events
from dashboard.cli.cluster_options import column_option
from dashboard.cli.flags import gathered
from dashboard.cli.terminal import FILE, read_file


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
