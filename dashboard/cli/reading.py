"""The flags that answer a file's questions, and loading metrics with them."""

from collections.abc import Sequence
from pathlib import Path
from typing import get_args

import click

from core.errors import InputError, Problem
from core.formats.metrics import read_metrics, require_zone
from core.formats.metrics.series_names import with_unique_names
from core.formats.options import Duplicates, LetterM, ReadOptions
from core.scaling.series import Series
from dashboard.cli.flags import DURATION
from dashboard.cli.terminal import print_aside, read_file

TABLE_FLAGS = (
    click.option(
        "--decimal-comma/--decimal-point", default=None, help="Whether 1,280 is 1.28 or 1280."
    ),
    click.option(
        "--sheet",
        "sheets",
        metavar="[TABLE=]NAME",
        multiple=True,
        help="A workbook's sheet: NAME for metrics, and as in hosts=NAME for other tables.",
    ),
    click.option(
        "--skip-totals/--keep-totals",
        default=None,
        help="Whether a row that may be a total is one.",
    ),
)

READING_FLAGS = (
    click.option(
        "--timezone", metavar="ZONE", help="The zone of times that carry none: Europe/Berlin."
    ),
    click.option(
        "--day-first/--month-first", default=None, help="Whether 04/03 is 4 March or 3 April."
    ),
    click.option("--time-column", metavar="NAME", help="The column that holds the times."),
    click.option(
        "--step", "step_s", type=DURATION, help="The time between rows, if no column has times."
    ),
    click.option(
        "--bin", "bin_s", type=DURATION, help="Count a log's rows, one per request, over this long."
    ),
    click.option(
        "--duplicates",
        type=click.Choice(get_args(Duplicates)),
        help="What to keep where one time has several values.",
    ),
    click.option(
        "--day-numbers/--elapsed-seconds",
        default=None,
        help="Whether a time such as 46083 is a spreadsheet's day or a second of a trace.",
    ),
    click.option(
        "--m-means", type=click.Choice(get_args(LetterM)), help="What the m of a value like 2m is."
    ),
    *TABLE_FLAGS,
)
"""The fields of `ReadOptions`. A command that reads no times needs only `TABLE_FLAGS`."""


def load_series(
    paths: Sequence[Path], reading: ReadOptions, needs_zone: bool = False
) -> tuple[Series, ...]:
    """Every series in these files, each under a name of its own. Raises all files' problems."""
    paths = list(dict.fromkeys(paths))
    names = [path.name for path in paths]
    series: list[Series] = []
    problems: list[Problem] = []
    for path in paths:
        source = path.name if names.count(path.name) == 1 else path.as_posix()
        try:
            series += read_metrics(read_file(path), source, reading)
        except InputError as error:
            problems += error.problems
    if problems:
        raise InputError(*problems)
    if needs_zone:
        require_zone(series)
    warn_of_partial(series)
    return with_unique_names(series)


def warn_of_partial(series: Sequence[Series]) -> None:
    """Pass on, once each, what the sources said about data that they left out."""
    for source, warning in dict.fromkeys((one.source, w) for one in series for w in one.warnings):
        print_aside(f"Warning: {source}: {warning}")
