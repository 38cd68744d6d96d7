"""Excel workbooks. A sheet is read as the text that its cells hold, by the rules for any table."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, time, timedelta
from typing import Any

from core.base.wording import first_few
from core.errors import InputError, Problem
from core.formats.cells.raw_table import Table, header_key, quoted
from core.formats.limits import (
    MOST_SHEET_ROWS,
    MOST_WORKBOOK_BYTES,
    check_count,
    check_shape,
    check_size,
    unpacked_within_limits,
)
from core.formats.options import EVERY_SHEET, ReadOptions, ask
from core.formats.tabular.delimited import read_delimited

_WORKBOOK_PART = "xl/workbook.xml"
_NEVER_CALCULATED = re.compile(rb'fullCalcOnLoad="(1|true)"')
_LITERALS = re.compile(r'"[^"]*"|\\.|\[[^]]*]')
_LIKE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")
_MOST_NAMED = 12


def is_workbook(content: bytes) -> bool:
    return content.startswith(b"PK\x03\x04") and _WORKBOOK_PART.encode() in content


def read_sheets(
    content: bytes, source: str, options: ReadOptions, holding: str
) -> dict[str, Table]:
    """The chosen sheets, by name. Only metrics can come from several."""
    try:
        with warnings.catch_warnings():
            # They are about what openpyxl would lose on saving, such as styles.
            warnings.filterwarnings("ignore", module="openpyxl")
            sheets = _filled_sheets(content, source)
            names = _chosen(sheets, options, holding, source)
            texts = {name: _as_text(sheets[name], source) for name in names}
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on whatever its parts raise.
        message = "the Excel workbook is damaged or cut short. Save it again, as .xlsx or CSV."
        raise InputError(message, source=source) from error
    others = [quoted(name) for name in sheets if name not in texts]
    left = f" Not read: {first_few(others, _MOST_NAMED)}." if others else ""
    tables = {}
    for name, text in texts.items():
        table = read_delimited(text, source, separator="\t")
        tables[name] = replace(table, notes=(f"Excel, sheet {quoted(name)}.{left}", *table.notes))
    return tables


def _filled_sheets(content: bytes, source: str) -> dict[str, Any]:
    from openpyxl import load_workbook  # Slow to import, and most commands never need it.

    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        parts = archive.infolist()
        check_size(sum(part.file_size for part in parts), source, MOST_WORKBOOK_BYTES)
        for part in parts:
            unpacked_within_limits(archive.open(part), part.compress_size, source)
        # A script saves formulas with no result, or with 0. They must show as formulas.
        has_results = not _NEVER_CALCULATED.search(archive.read(_WORKBOOK_PART))
    book: Any = load_workbook(
        io.BytesIO(content), read_only=True, data_only=has_results, keep_links=False
    )
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # Some programs state them wrongly, which would cut rows off.
    return {sheet.title: sheet for sheet in book.worksheets if any(_filled_rows(sheet, source))}


def _rows(sheet: Any, source: str) -> Iterator[Any]:
    width = 0
    for count, row in enumerate(sheet.iter_rows(), 1):
        width = max(width, len(row))
        check_count(count, MOST_SHEET_ROWS, "rows", source)
        check_shape(count, width, source)
        yield row


def _chosen(sheets: dict[str, Any], options: ReadOptions, holding: str, source: str) -> list[str]:
    if not sheets:
        raise InputError("the workbook is empty", source=source)
    # One workbook can hold several of a command's tables, so each answer says which it is for.
    prefix = f"{holding}=" if holding not in ("", "metrics") else ""
    answers = {answer.casefold() for answer in options.sheets}
    named = [name for name in sheets if f"{prefix}{name}".casefold() in answers]
    shown = [name for name, sheet in sheets.items() if sheet.sheet_state == "visible"] or [*sheets]
    shown = [name for name in shown if not _is_prose(sheets[name], source)] or shown
    if holding == "metrics" and (named or EVERY_SHEET in answers):
        return named or shown
    likely = [name for name in shown if holding and holding in header_key(name)]
    may_differ = any(answer.startswith(prefix) or "=" not in answer for answer in answers)
    if len(named) == 1:
        return named
    if not may_differ and list(map(header_key, likely)) == [holding]:
        return likely
    if len(shown) == 1 and not named:
        return shown
    choices = {prefix + name: _first_cells(sheets[name], source) for name in shown}
    if holding == "metrics":
        choices[EVERY_SHEET] = "Every sheet"
    listed = first_few([*map(quoted, shown)], _MOST_NAMED)
    message = f"the workbook has the sheets {listed}. Which holds the {holding or 'table'}?"
    question = ask("sheets", "sheet_unclear", Problem(message=message, source=source), choices)
    raise InputError(question.replace(flag=f"--sheet {prefix}NAME"))


def _filled_rows(sheet: Any, source: str) -> Iterator[list[Any]]:
    rows = ([cell.value for cell in row if cell.value is not None] for row in _rows(sheet, source))
    return filter(None, rows)


def _is_prose(sheet: Any, source: str) -> bool:
    """A cover or a page of notes has no number, and no two cells side by side."""
    return all(len(row) == 1 and isinstance(row[0], str) for row in _filled_rows(sheet, source))


def _first_cells(sheet: Any, source: str) -> str:
    return f"Starts {quoted(', '.join(map(str, next(_filled_rows(sheet, source)))))}"


def _as_text(sheet: Any, source: str) -> str:
    """One line a row, so that a line's number is the row's. Columns that are empty are left out."""
    rows: list[dict[int, str]] = []
    characters = 0
    for row in _rows(sheet, source):
        cells = {at: _text(cell, source) for at, cell in enumerate(row) if cell.value is not None}
        rows.append(cells)
        # One long text is stored once, however many cells show it.
        characters += sum(map(len, cells.values()))
        check_size(characters, source, MOST_WORKBOOK_BYTES)
    used = sorted({at for cells in rows for at in cells})
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    writer.writerows([cells.get(at, "") for at in used] for cells in rows)
    return text.getvalue()


def _text(cell: Any, source: str) -> str:
    value = cell.value
    if cell.data_type == "f":
        message = (
            f"the formula in {cell.coordinate} has never been calculated. "
            "Open the workbook in a spreadsheet program and save it."
        )
        raise InputError(message, source=source, line=cell.row)
    if isinstance(value, str | bool):
        return " ".join(str(value).splitlines())
    if isinstance(value, timedelta):
        return f"{value.total_seconds():.15g}s"
    shown = _LITERALS.sub("", cell.number_format).lower()
    if isinstance(value, datetime) and value.time() == time() and "h" not in shown:
        return str(value.date())
    if not isinstance(value, int | float):
        return str(value)
    unit = "%" if "%" in shown else ""
    digits = f"{100 * value:.15g}" if unit else str(value)
    # A number cell leaves no doubt about its decimal mark, and a fourth decimal keeps it so.
    return digits + "0" * bool(_LIKE_THOUSANDS.fullmatch(digits)) + unit
