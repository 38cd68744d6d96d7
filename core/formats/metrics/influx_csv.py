"""InfluxDB's annotated CSV, which says itself which columns tell its series apart."""

import re
from collections.abc import Iterator
from dataclasses import replace

import pyarrow as pa

from core.errors import InputError
from core.formats.cells.raw_table import Table
from core.formats.limits import MOST_SERIES, check_count
from core.formats.tabular.delimited import read_delimited

_SECTION = re.compile(r"(?<=\n)(?=\r?\n#(?:group|datatype),)")
_ANNOTATION = re.compile(r"^#(group|default),(.*?)\r?$", re.MULTILINE)
_HEADER = re.compile(r"^,(.*?)\r?$", re.MULTILINE)
_HEAD_CHARACTERS = 2**16


def is_annotated(text: str) -> bool:
    return text.startswith(("#group,", "#datatype,"))


def annotated_tables(text: str, source: str) -> Iterator[tuple[Table, set[str]]]:
    """Each table with its tags. A new one starts wherever the columns or their types change."""
    sections = _SECTION.split(text)
    check_count(len(sections), MOST_SERIES, "tables", source)
    lines_above = 0
    for section in sections:
        table = read_delimited(section, source, lines_above)
        lines_above += section.count("\n")
        if table.names == ("error", "reference"):
            message = f"InfluxDB broke off its reply: {table.columns[0].text()[0]}"
            raise InputError(table.problem(message, 0))
        said = _annotations(section[:_HEAD_CHARACTERS])
        # Each `yield` of a query names its result here, and leaves the column empty.
        result = said.get("default", {}).get("result", "_result")
        if result not in ("", "_result") and "result" in table.names:
            filled = table.cells["result"].fill_null(pa.scalar(result))
            cells = table.cells.set_column(table.names.index("result"), "result", filled)
            table = replace(table, cells=cells)
        yield table, {name for name, cell in said.get("group", {}).items() if cell == "true"}


def _annotations(head: str) -> dict[str, dict[str, str]]:
    """Each annotation's cells, by column."""
    names = header[1].split(",") if (header := _HEADER.search(head)) else []
    return {
        kind: dict(zip(names, cells.split(","), strict=False))
        for kind, cells in _ANNOTATION.findall(head)
    }
