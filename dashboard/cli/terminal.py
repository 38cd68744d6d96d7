"""What every command shares: file and duration arguments, tables and JSON."""

import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import click
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from core.durations import parse_duration
from core.errors import InputError, Problem
from core.formats.limits import MOST_FILE_BYTES
from dashboard.cli.flags import Typed

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
DURATION = Typed("duration", parse_duration)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def read_file(path: Path, most_bytes: int = MOST_FILE_BYTES) -> bytes:
    """A file's bytes, or just enough of them for a reader to refuse its size."""
    try:
        with path.open("rb") as file:
            return file.read(most_bytes + 1)
    except OSError as error:
        message = f"cannot be read: {error.strerror}"
        raise InputError(Problem(message=message, source=str(path))) from error


def print_json(document: object) -> None:
    click.echo(json.dumps(document, allow_nan=False))


def print_line(text: str, style: str = "") -> None:
    Console().print(_plain(text), style=style, soft_wrap=True)


def print_aside(text: str) -> None:
    """Standard error, so that standard output stays a file or one JSON document."""
    click.echo(_plain(text).plain, err=True)


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(title=_plain(title), title_justify="left", title_style="bold", box=box.SIMPLE)
    for name in header:
        table.add_column(_plain(name), overflow="fold")
    for row in rows:
        table.add_row(*(_plain("" if cell is None else str(cell)) for cell in row))
    console = Console()
    if not console.is_terminal:
        console.width = 200
    console.print(table)


def _plain(text: str) -> Text:
    """Keep users' text from acting as Rich markup or as terminal escapes."""
    return Text(_CONTROL_CHARACTERS.sub("?", text))
