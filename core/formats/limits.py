"""The stated limits on input. Each sits well above what a year of real exports needs."""

from core.errors import InputError, Problem

MIB = 2**20
MOST_FILE_BYTES = 200 * MIB
MOST_UNPACKED_BYTES = 400 * MIB
MOST_WORKBOOK_BYTES = 64 * MIB
MOST_PACKING = 100
"""How many times its size a file may unpack to. Real exports stay under half of this."""
_HARMLESS_BYTES = 4 * MIB
MOST_ROWS = 10_000_000
MOST_COLUMNS = 2_000
MOST_CELLS = 60_000_000
MOST_SERIES = 2_000
MOST_SPAN_YEARS = 10
MOST_SPAN_S = MOST_SPAN_YEARS * 366 * 86_400
MOST_NESTING = 64
LARGEST_SIZE = 1e15


def check_size(size_bytes: int, source: str, most: int = MOST_FILE_BYTES) -> None:
    if size_bytes > most:
        what = "the file is" if most == MOST_FILE_BYTES else "unpacked, the file is"
        message = (
            f"{what} larger than the limit of {most // MIB} MiB. "
            "Export a shorter range, a longer step or fewer columns."
        )
        raise InputError(Problem(message=message, source=source))


def most_unpacked(packed_bytes: int, most: int = MOST_UNPACKED_BYTES) -> int:
    return min(most, max(_HARMLESS_BYTES, MOST_PACKING * packed_bytes))


def check_unpacked(size_bytes: int, packed_bytes: int, source: str, most: int) -> None:
    """A small file must not be able to fill the memory."""
    check_size(size_bytes, source, most)
    if size_bytes > most_unpacked(packed_bytes, most):
        message = (
            f"the file unpacks to more than {MOST_PACKING} times its size, which is the limit. "
            "If it is a real export, give it as plain CSV or JSON."
        )
        raise InputError(Problem(message=message, source=source))


def check_count(count: int, most: int, what: str, source: str) -> None:
    if count > most:
        message = f"{count:,} {what} are more than the limit of {most:,}. Export fewer."
        raise InputError(Problem(message=message, source=source))


def check_shape(rows: int, columns: int, source: str) -> None:
    check_count(rows, MOST_ROWS, "rows", source)
    check_count(columns, MOST_COLUMNS, "columns", source)
    check_count(rows * columns, MOST_CELLS, "cells", source)
