"""Columns of numbers as people and dashboards write them. An empty cell is NaN, never zero."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from core.base.model import Bools, Floats, Ints
from core.base.wording import plural
from core.formats.cells.decimal_marks import WELL_FORMED, has_decimal_comma, may_group_by_points
from core.formats.cells.raw_table import Column, distinct
from core.formats.cells.units import (
    NO_UNIT,
    SECONDS,
    Unit,
    in_terms_of,
    is_unknown_prefix,
    units_of,
)
from core.formats.options import NO_ANSWERS, ReadOptions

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
    if not may_group_by_points(column, options) and (plain := column.cast(pa.float64())):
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

    comma = has_decimal_comma(column, digits, options)
    if (bad := ~np.asarray(pc.match_substring_regex(digits, WELL_FORMED[comma]))).any():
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
    return np.array(sizes), usual.name, tuple(notes)
