"""The rows in a JSON document, however it lays a table out."""

from typing import Any

from core.formats.limits import check_shape
from core.formats.tabular.layout import is_figure

Row = dict[str, Any]


def rows_in(document: Any, source: str) -> list[Row] | None:
    """None if the document is no table."""
    rows = _of_object(document, source) if isinstance(document, dict) else document
    if not isinstance(rows, list):
        return None
    if rows and all(isinstance(row, list) for row in rows):
        return _of_lists(rows)
    if all(isinstance(row, dict) for row in rows):
        return list(map(_flattened, rows))
    return None


def _of_object(document: Row, source: str) -> list[Any]:
    lists = {key: value for key, value in document.items() if isinstance(value, list)}
    nested = [rows for rows in lists.values() if rows and isinstance(rows[0], dict | list)]
    if len(nested) == 1:
        (rows,) = nested
        if "columns" not in lists or not all(isinstance(row, list) for row in rows):
            return rows
        names = list(map(str, lists["columns"]))
        if len(lists.get("index", ())) == len(rows):
            indexed = zip(lists["index"], rows, strict=True)
            names, rows = ["index", *names], [[key, *row] for key, row in indexed]
        return [dict(zip(names, row, strict=False)) for row in rows]
    if _are_keys_of_rows(document):
        return [{"index": key, **_as_row(value)} for key, value in document.items()]
    if document and all(isinstance(value, dict) for value in document.values()):
        first = next(iter(document.values()))
        if _are_keys_of_rows(first):  # As pandas writes a frame by default.
            columns = document.items()
            check_shape(len(first), len(columns), source)
            return [
                {"index": key} | {name: cells.get(key) for name, cells in columns} for key in first
            ]
        if len(document) > 1 and all(row.keys() == first.keys() for row in document.values()):
            return [{"name": key, **row} for key, row in document.items()]
    return [document]


def _are_keys_of_rows(members: Row) -> bool:
    """Times and row numbers are; the names of columns are not."""
    return bool(members) and all(map(is_figure, members))


def _as_row(value: object) -> Row:
    return value if isinstance(value, dict) else {"value": value}


def _of_lists(rows: list[list[Any]]) -> list[Row]:
    """The first row is the header if it has only words."""
    if all(isinstance(cell, str) and not is_figure(cell) for cell in rows[0]):
        return [dict(zip(rows[0], row, strict=False)) for row in rows[1:]]
    return [{f"column {at}": cell for at, cell in enumerate(row, 1)} for row in rows]


def _flattened(row: Row) -> Row:
    """An object in a row, such as `resources` or `attributes`, gives columns of its own."""
    if dict not in map(type, row.values()):
        return row
    flat = {key: cell for key, cell in row.items() if not isinstance(cell, dict)}
    for key, cell in row.items():
        for inner, value in cell.items() if isinstance(cell, dict) else ():
            flat[f"{key}.{inner}" if inner in flat else inner] = value
    return flat


def columns_in(document: Any) -> dict[str, list[Any]]:
    """A list of numbers, or the lists of an object that has one for each column; else none."""
    if isinstance(document, list) and document:
        is_column = all(isinstance(cell, int | float | None) for cell in document)
        return {"value": document} if is_column else {}
    members = document.items() if isinstance(document, dict) else ()
    lists = {key: value for key, value in members if isinstance(value, list)}
    is_nested = any(rows and isinstance(rows[0], dict | list) for rows in lists.values())
    return {} if is_nested or len(set(map(len, lists.values()))) > 1 else lists
