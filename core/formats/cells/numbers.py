"""Columns of numbers as people and dashboards write them. An empty cell is NaN, never zero."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from core.base.model import Bools, Floats, Ints
from core.base.wording import plural
from core.errors import InputError, Question
from core.formats.cells.raw_table import Column, distinct, quoted
from core.formats.cells.units import (
    NO_UNIT,
    SECONDS,
    Unit,
    in_terms_of,
    is_unknown_prefix,
    units_of,
)
from core.formats.options import NO_ANSWERS, ReadOptions, ask
from core.scaling.series import IN_QUANTITIES

_BINARY_SIZES = [1024.0**power for power in range(1, 6)]
# What a formula leaves where it fails. In a series that is a gap, but it is never a size.
FAILED_WORDS = frozenset(
    {"#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
    | {sign + word for sign in ("", "+", "-") for word in ("inf", "infinity", "∞")}
)
EMPTY_WORDS = frozenset(
    {"", "null", "undefined", "nan", "none", "nil", "na", "n/a", "<na>", "<nil>", "\\n"}
    | {"<none>", "-", "--", "–", "—", "no data", "no value"}
    | FAILED_WORDS
)
_GROUPING = "[ \u00a0\u202f'’_]"
_NUMBER = (
    r"^(?P<sign>[-+−]?)[$€£]?"
    rf"(?P<digits>(?:[0-9]+(?:[.,][0-9]+|{_GROUPING}[0-9]{{3}})*\.?|[.,][0-9]+))"
    r"(?P<exponent>(?:[eE][-+]?[0-9]+)?)"
    "[ \u00a0\u202f]*"
    r"(?P<suffix>(?:[A-Za-zµμ%°$€£/][A-Za-zµμ%°/ ]{0,24})?)$"
)
# As Go, kubectl and Grafana print them: `1m30s`, `2d4h`, `1m 30s`.
_DURATION = re.compile(r"(?:\d{1,6}(?:\.\d{1,9})?(?:d|h|ms|m|s) ?){2,4}")
# What digits may look like, by whether the decimal mark is a comma.
_WELL_FORMED = {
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


@dataclass(frozen=True, eq=False)
class Numbers:
    values: Floats
    unit: str = ""
    notes: tuple[str, ...] = ()


def parse_numbers(
    column: Column,
    options: ReadOptions = NO_ANSWERS,
    units: Mapping[str, float] | None = None,
) -> Numbers:
    """Read a column. Mixed units, such as MiB and GiB, are converted to the most frequent one.

    With `units`, only those suffixes are allowed: each maps, in lower case, to its factor.
    """
    if not column.is_text:
        if pa.types.is_timestamp(column.cells.type):
            raise column.refusal(~column.empty, "is a time, not a number")
        return _finite(column.cells.cast(pa.float64(), safe=False).to_numpy())
    if whole := column.cast(pa.int64()):
        return Numbers(whole.cast(pa.float64(), safe=False).to_numpy())
    if not _may_group_by_points(column, options) and (plain := column.cast(pa.float64())):
        return _finite(plain.to_numpy())
    return _parse_formatted(column, options, units)


def holds_numbers(column: Column) -> bool:
    """Whether a column is meant as numbers, even if some of its cells are bad."""
    if not column.is_text:
        return not pa.types.is_timestamp(column.cells.type)
    cells = [cell for cell in column.sample if cell.casefold() not in EMPTY_WORDS]
    return 2 * sum(
        bool(re.match(_NUMBER, cell[:100]) or _DURATION.fullmatch(cell)) for cell in cells
    ) >= len(cells)


def _finite(values: Floats, unit: str = "", notes: tuple[str, ...] = ()) -> Numbers:
    if (infinite := np.isinf(values)).any():
        notes += (f"Read {plural(int(infinite.sum()), 'infinite value')} as empty.",)
        values = np.where(infinite, np.nan, values)
    return Numbers(values, unit, notes)


def _parse_formatted(
    column: Column, options: ReadOptions, units: Mapping[str, float] | None
) -> Numbers:
    codes, texts = distinct(column.cells.fill_null(""))
    parts = pc.extract_regex(_in_seconds(texts) if _holds_durations(column) else texts, _NUMBER)
    empty = np.asarray(pc.is_in(pc.utf8_lower(texts), pa.array(sorted(EMPTY_WORDS))))
    if (bad := ~empty & np.asarray(parts.is_null())).any():
        raise column.refusal(bad[codes], "is not a number")
    sign, digits, exponent, suffix = (part.fill_null("") for part in parts.flatten())
    digits = pc.replace_substring_regex(digits, _GROUPING, "")

    comma = _has_decimal_comma(column, digits, options)
    if (bad := ~np.asarray(pc.match_substring_regex(digits, _WELL_FORMED[comma]))).any():
        mark = "comma" if comma else "point"
        raise column.refusal(bad[codes], f"does not fit a column with decimal {mark}s")
    digits = pc.replace_substring(digits, "." if comma else ",", "")
    digits = pc.replace_substring(digits, ",", ".") if comma else digits
    plain = pc.if_else(empty, "nan", pc.binary_join_element_wise(digits, exponent, ""))
    values = plain.cast(pa.float64()).to_numpy()
    values = np.where(np.asarray(pc.is_in(sign, pa.array(["-", "−"]))), -values, values)

    suffix_codes, suffixes = distinct(pa.chunked_array([suffix]))
    has_size = (np.nan_to_num(values) != 0)[codes]
    if units is None:
        meanings = units_of(suffixes.to_pylist(), column, options)
        factors, unit, notes = _factors(column, meanings, suffix_codes[codes], has_size)
    else:
        factors = _allowed(column, suffixes.to_pylist(), suffix_codes[codes], units)
        unit, notes = "", ()
    notes = ("Read with decimal commas.",) * comma + notes
    return _finite(_scaled(values, factors[suffix_codes])[codes], unit, notes)


def _holds_durations(column: Column) -> bool:
    return any(re.search(r"\d(h|m|ms|s)$", cell) for cell in column.sample)


def _in_seconds(texts: pa.Array) -> pa.Array:
    def plain(text: str) -> str:
        parts = re.findall(r"([\d.]+)([a-z]+)", text) if _DURATION.fullmatch(text) else ()
        seconds = sum(float(count) * SECONDS[unit] for count, unit in parts)
        return f"{seconds:.4f}s" if parts else text

    return pa.array(map(plain, texts.to_pylist()), pa.string())


def _scaled(values: Floats, factors: Floats) -> Floats:
    """Multiply, then round away the last bit, so that 1.1 K is exactly 1100."""
    with np.errstate(all="ignore"):
        product = values * factors
        shift = 10.0 ** np.clip(14 - np.floor(np.log10(np.abs(product))), 0, 22)
        return np.where(factors == 1, values, np.round(product * shift) / shift)


def _allowed(
    column: Column, suffixes: list[str], codes: Ints, allowed: Mapping[str, float]
) -> Floats:
    known = {"": 1.0, **allowed}
    factors = np.array([known.get(suffix.casefold(), np.nan) for suffix in suffixes])
    if np.isnan(factors).any():
        hint = f": use one of {', '.join(allowed)}" if allowed else ""
        raise column.refusal(np.isnan(factors)[codes], f"has an unknown unit{hint}")
    return factors


def _factors(
    column: Column, units: list[Unit], codes: Ints, has_size: Bools
) -> tuple[Floats, str, tuple[str, ...]]:
    """What to multiply the numbers in each unit by, their common unit, and notes."""
    counts = np.bincount(codes, minlength=len(units))
    named = [at for at, unit in enumerate(units) if unit.name]
    usual = units[max(named, key=lambda at: (counts[at], -units[at].size), default=0)]
    foreign = np.array([unit.family not in ("", usual.family) for unit in units])
    if foreign.any():
        raise column.refusal(foreign[codes], f"is not in {usual.name}, as the other values are")
    if is_unknown_prefix(usual) and any(unit.multiplier != 1 and not unit.name for unit in units):
        raise column.refusal(np.isin(codes, named), "has an unknown multiplier")
    bare = (counts * [not unit.name for unit in units]).sum() - column.empty.sum()
    if usual.name and counts[named].sum() == 1 and bare > 2 and usual.family == usual.name.lower():
        raise column.refusal(np.isin(codes, named), "is not a number")
    unitless = np.array([unit == NO_UNIT for unit in units])[codes] & has_size
    if len({units[at].size for at in named}) > 1 and unitless.any():
        raise column.refusal(unitless, "needs a unit, since the others have different ones")
    sizes = [in_terms_of(usual, unit) for unit in units]
    notes = []
    if others := sorted({units[at].name for at in named} - {usual.name}):
        notes.append(f"Converted {', '.join(others)} to {usual.name}.")
    if any(size != 1 for size in sizes):
        notes.append("The values were formatted for display, so they may have been rounded.")
    if not usual.name and any(size < 1 or size in _BINARY_SIZES for size in sizes):
        notes.append(IN_QUANTITIES)
    return np.array(sizes), usual.name, tuple(notes)


def _may_group_by_points(column: Column, options: ReadOptions) -> bool:
    """Whether the column's points could all be thousands marks, as in a German spreadsheet."""
    if options.decimal_comma is False:
        return False
    if not all(re.fullmatch(_POINTED_THOUSANDS, cell) for cell in column.sample if "." in cell):
        return False
    is_likely = options.decimal_comma or _is_european(column) or True in _marks_in_table(column)
    if not (is_likely or (column.table.separator not in ("", ",") and _has_hundreds(column))):
        return False
    return bool(pc.any(pc.match_substring(column.cells, ".")).as_py())


def _has_decimal_comma(column: Column, digits: pa.Array, options: ReadOptions) -> bool:
    """Let the digits decide; then the user, and the other columns. Otherwise ask."""
    fits = {
        comma: pc.sum(pc.match_substring_regex(digits, pattern)).as_py()
        for comma, pattern in _WELL_FORMED.items()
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
        in_doubt = bool(marks) or _may_group_by_points(column, options)
    if in_doubt or _is_european(column):
        raise InputError(_mark_question(column, example))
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


def _mark_question(column: Column, example: str) -> Question:
    whole, fraction = re.sub("[.,]", "", example), example.replace(",", ".")
    # To someone who writes thousands with points, the fraction alone would read as the whole.
    small = f"{fraction}, about {float(fraction):.0f}"
    as_comma, as_point = (small, whole) if "," in example else (whole, small)
    message = f"{example} in {quoted(column.name)} can be {whole} or {fraction}."
    choices = {
        "true": f"Decimal comma: it is {as_comma}",
        "false": f"Decimal point: it is {as_point}",
    }
    return ask("decimal_comma", "decimal_mark_ambiguous", column.table.problem(message), choices)
