"""`setpoint inspect`: how metric files are read."""

import json
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import click
import numpy as np

from core.base.durations import format_duration
from core.base.wording import number, span
from core.formats.metrics.samples import say_time
from core.formats.metrics.series_names import pick_series
from core.formats.options import ReadOptions
from core.scaling.coverage import coverage
from core.scaling.series import Series
from dashboard.cli.flags import FILE, gathered, json_option, with_flags
from dashboard.cli.reading import READING_FLAGS, load_series
from dashboard.cli.terminal import print_line, print_table

_PREVIEW_ROWS = 5
_MOST_PREVIEWS = 6
_CHUNK = 100_000


@click.command()
@click.argument("metrics", nargs=-1, required=True, type=FILE)
@click.option(
    "--column",
    "columns",
    metavar="NAME",
    multiple=True,
    help='Show only this series: its name, its column, or a label such as job="web".',
)
@gathered("reading", partial(with_flags, ReadOptions()), *READING_FLAGS)
@json_option
def command(
    metrics: tuple[Path, ...], columns: tuple[str, ...], reading: ReadOptions, as_json: bool
) -> None:
    series = load_series(metrics, reading)
    series = tuple(pick_series(series, column) for column in columns) or series
    if as_json:
        _print_document(series)
        return
    print_line(f"{len(series):,} series", "bold")
    for one in series:
        _print_series(one, with_preview=len(series) <= _MOST_PREVIEWS)


def _print_series(series: Series, with_preview: bool) -> None:
    covered = coverage(series)
    assumed = " (UTC assumed)" if series.zone_assumed else ""
    gaps = "none"
    if len(covered.gaps):
        longest = f"{span(covered.longest_gap_s)}, after {say_time(covered.gaps[0, 0])}"
        gaps = f"{len(covered.gaps):,}; the longest is {longest}"
    extremes = f"{number(covered.lowest)} to {number(covered.highest)}"
    facts = {
        "Source": series.source,
        "Range": f"{say_time(covered.start)} to {say_time(covered.end)}{assumed}, "
        f"{span(covered.end - covered.start)}",
        "Step": format_duration(round(covered.step_s)),
        "Samples": f"{covered.filled:,}, and {covered.empty:,} empty",
        "Gaps": gaps,
        "Unit": series.unit or "none given",
        "Values": f"{extremes}, mean {number(covered.mean)}",
        "Read as": " ".join(series.notes),
    }
    print_line(f"\n{series.name}", "bold")
    for label, fact in facts.items():
        print_line(f"  {label:8} {fact}")
    if with_preview:
        first = zip(series.times[:_PREVIEW_ROWS].tolist(), series.values, strict=False)
        rows = [(say_time(at), "empty" if np.isnan(v) else f"{v:.10g}") for at, v in first]
        print_table("", ("time", "value"), rows)


def _print_document(series: Sequence[Series]) -> None:
    """Print in pieces: millions of samples as Python objects would take gigabytes."""
    click.echo('{"series": [', nl=False)
    for position, one in enumerate(series):
        click.echo(", " * bool(position) + json.dumps(_facts(one)).removesuffix("}"), nl=False)
        for key, numbers in (("times", one.times), ("values", one.values)):
            click.echo(f', "{key}": [', nl=False)
            for start in range(0, len(numbers), _CHUNK):
                piece = json.dumps(numbers[start : start + _CHUNK].tolist())[1:-1]
                click.echo(", " * bool(start) + piece.replace("NaN", "null"), nl=False)
            click.echo("]", nl=False)
        click.echo("}", nl=False)
    click.echo("]}")


def _facts(series: Series) -> dict[str, Any]:
    covered = coverage(series)
    return {
        "name": series.name,
        "unit": series.unit,
        "source": series.source,
        "step_seconds": covered.step_s,
        "samples": covered.filled,
        "empty": covered.empty,
        "gaps": len(covered.gaps),
        "longest_gap_seconds": covered.longest_gap_s,
        "zone_assumed": series.zone_assumed,
        "notes": series.notes,
        "warnings": series.warnings,
    }
