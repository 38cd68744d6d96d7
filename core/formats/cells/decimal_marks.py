"""Whether `1.280` and `1,280` are a little over one, or over a thousand."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from core.errors import Choice, InputError, Question
from core.formats.cells.raw_table import Column, quoted
from core.formats.options import ReadOptions

# What digits may look like, by whether the decimal mark is a comma.
WELL_FORMED = {
    False: r"^(?:[0-9]*|[1-9][0-9]{0,2}(?:,[0-9]{2,3})*,[0-9]{3})(?:\.[0-9]*)?$",
    True: r"^(?:[0-9]*|[1-9][0-9]{0,2}(?:\.[0-9]{3})+)(?:,[0-9]*)?$",
}
# Cells that can be read in only one way. Four groups with points are left out: they are addresses.
TELLING = {
    False: re.compile(r"-?(\d+\.(\d\d?|\d{4,})|0\.\d+|[1-9]\d{0,2}(,\d{3}){2,}(\.\d+)?)\D*"),
    True: re.compile(
        r"-?((0|[1-9][\d.]*),(\d\d?|\d{4,})|0,\d+|[1-9]\d{0,2}(\.\d{3}){2}(,\d+)?)[^\d.,]*"
    ),
}
_DOTTED_DATE = re.compile(r"\d\d?\. ?\d\d?\. ?(\d\d|20\d\d)($|[ ,])")
_POINTED_THOUSANDS = r"-?[1-9]\d{0,2}\.\d{3}\D*"


def may_group_by_points(column: Column, options: ReadOptions) -> bool:
    """Whether the column's points could all be thousands marks, as in a German spreadsheet."""
    if options.decimal_comma is False:
        return False
    if not all(re.fullmatch(_POINTED_THOUSANDS, cell) for cell in column.sample if "." in cell):
        return False
    is_likely = options.decimal_comma or _is_european(column) or True in _marks_in_table(column)
    if not (is_likely or (column.table.separator not in ("", ",") and _has_hundreds(column))):
        return False
    return bool(pc.any(pc.match_substring(column.cells, ".")).as_py())


def has_decimal_comma(column: Column, digits: pa.Array, options: ReadOptions) -> bool:
    """Let the digits decide; then the user, and the other columns. Otherwise ask."""
    fits = {
        comma: pc.sum(pc.match_substring_regex(digits, pattern)).as_py()
        for comma, pattern in WELL_FORMED.items()
    }
    if fits[True] != fits[False]:
        return bool(fits[True] > fits[False])
    marked = digits.filter(pc.match_substring_regex(digits, "[.,]"))
    if not len(marked):
        return False
    if options.decimal_comma is not None:
        return options.decimal_comma
    example, marks = marked[0].as_py(), _marks_in_table(column)
    if len(marks) == 1:
        return marks.pop()
    if "," in example:
        in_doubt = not _has_hundreds(column) and column.table.separator != ","
    else:
        in_doubt = bool(marks) or may_group_by_points(column, options)
    if in_doubt or _is_european(column):
        raise InputError(_question(column, example))
    return False


def _has_hundreds(column: Column) -> bool:
    """In a column that also holds `998`, `1.005` and `1,005` are likely to be 1005."""
    return any(re.fullmatch(r"[1-9]\d\d\D*", cell) for cell in column.sample)


def _is_european(column: Column) -> bool:
    """Semicolons and dotted dates are written where the decimal mark is a comma."""
    table = column.table
    is_dotted = table.separator and any(map(_DOTTED_DATE.match, table.marked_cells))
    return table.separator == ";" or bool(is_dotted)


def _marks_in_table(column: Column) -> set[bool]:
    """True if some cell of the table needs a decimal comma, and False if one needs a point."""
    cells = column.table.marked_cells - column.table.guarded
    return {comma for comma, telling in TELLING.items() if any(map(telling.fullmatch, cells))}


def _question(column: Column, example: str) -> Question:
    whole, fraction = re.sub("[.,]", "", example), example.replace(",", ".")
    # To someone who writes thousands with points, the fraction alone would read as the whole.
    small = f"{fraction}, about {float(fraction):.0f}"
    as_comma, as_point = (small, whole) if "," in example else (whole, small)
    return Question(
        message=f"{example} in {quoted(column.name)} can be {whole} or {fraction}.",
        source=column.table.source,
        cause="decimal_mark_ambiguous",
        option="decimal_comma",
        flag="--decimal-comma or --decimal-point",
        choices=(
            Choice(value="true", explanation=f"Decimal comma: it is {as_comma}"),
            Choice(value="false", explanation=f"Decimal point: it is {as_point}"),
        ),
    )
