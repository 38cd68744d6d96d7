"""A table's cells as the quantities, numbers and truth values of a reader's fields."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce

import numpy as np

from core.errors import InputError, Question
from core.formats.limits import LARGEST_SIZE
from core.formats.mapping import BY_NAME, ColumnMap, Field, Match, Unit, columns_of, propose
from core.formats.numbers import FAILED_WORDS, parse_numbers
from core.formats.options import NO_ANSWERS, ReadOptions
from core.formats.table import Column, Table, header_key, quoted
from core.model import Bools, Floats, Ints
from core.wording import first_few, plural

_MOST_NAMED = 20
_WORDS = dict.fromkeys(("true", "t", "yes", "y", "1", "1.0", "wahr", "vrai", "ja", "oui"), True)
_WORDS |= dict.fromkeys(
    ("false", "f", "no", "n", "0", "0.0", "falsch", "faux", "nein", "non"), False
)


@dataclass(frozen=True, eq=False)
class MappedTable:
    """A table, read by field. A field that it lacks gives the default."""

    table: Table
    fields: Mapping[str, Field]
    matches: Mapping[str, Match]
    mhz_per_core: float | None
    options: ReadOptions
    notes: list[str] = field(default_factory=list)

    def column(self, name: str) -> Column | None:
        return self.required(name) if name in self.matches else None

    def required(self, name: str) -> Column:
        return columns_of(self.table, self.matches[name])[0]

    @property
    def unused(self) -> list[Column]:
        used = {c.name for match in self.matches.values() for c in columns_of(self.table, match)}
        return [column for column in self.table.columns if column.name not in used]

    def note_on_unused(self, row: str) -> list[str]:
        names = [quoted(column.name) for column in self.unused]
        return [f"Not part of {row}: {first_few(names, _MOST_NAMED)}."] * bool(names)

    def amounts(self, name: str) -> Floats:
        """Read a quantity in the field's own unit. Empty is 0, and negative is refused."""
        if name not in self.matches:
            return np.zeros(len(self.table))
        spec, match = self.fields[name], self.matches[name]
        own = self._size(spec.unit(match.unit) or spec.units[0], match)
        suffixes = {
            spelling: self._size(unit, match) / own
            for unit in spec.units
            if self.mhz_per_core or not unit.is_speed
            for spelling in (unit.name.casefold(), *unit.spellings)
        }
        factors = []
        for column in columns_of(self.table, match):
            numbers = parse_numbers(column, self.options, suffixes)
            self.notes.extend(f"{column.name}: {note}" for note in numbers.notes)
            if (numbers.values < 0).any():
                raise column.refusal(numbers.values < 0, "is negative, and a size cannot be")
            if blank := int(np.isnan(numbers.values).sum()):
                _refuse_failed_cells(column)
                self.notes.append(
                    f"{column.name}: took {plural(blank, 'cell')} with no number as 0."
                )
            factors.append(np.fmax(numbers.values, 0.0))
        with np.errstate(over="ignore"):
            product: Floats = reduce(np.multiply, factors)
            if own != 1:
                # 460 / 1000 is the double nearest to 0.46, which 460 * 0.001 need not be.
                product = product * own if own > 1 else product / round(1 / own, 6)
        if product.max() > LARGEST_SIZE:
            raise column.refusal(product > LARGEST_SIZE, "is too large to be a size")
        return product

    def whole_numbers(self, name: str, default: int, most: float = LARGEST_SIZE) -> Ints:
        if (column := self.column(name)) is None:
            return np.full(len(self.table), default, dtype=np.int64)
        values = parse_numbers(column, self.options, {}).values
        if (bad := (values < 0) | (values % 1 > 0) | (values > LARGEST_SIZE)).any():
            raise column.refusal(bad, "is not a whole number from 0 up")
        if (values > most).any():
            raise column.refusal(values > most, f"is above the limit of {most:,}")
        return np.nan_to_num(values, nan=default).astype(np.int64)

    def booleans(self, name: str, default: bool) -> Bools:
        if (column := self.column(name)) is None:
            return np.full(len(self.table), default)
        codes, texts = column.distinct()
        meanings = [_WORDS.get(text.casefold()) if text else default for text in texts]
        if None in meanings:
            unknown = np.array([meaning is None for meaning in meanings])
            raise column.refusal(unknown[codes], "is neither true nor false")
        return np.array(meanings, dtype=bool)[codes]

    def _size(self, unit: Unit, match: Match) -> float:
        if not unit.is_speed:
            return unit.size
        if not self.mhz_per_core:
            question = Question(
                message=f"{quoted(match.column)} is in {unit.name}, but a core's speed is unknown.",
                source=self.table.source,
                cause="core_speed_unknown",
                option="mhz_per_core",
                flag="--mhz-per-core N",
            )
            raise InputError(question)
        return unit.size / self.mhz_per_core


def map_table(
    table: Table,
    fields: Sequence[Field],
    column_map: ColumnMap = BY_NAME,
    options: ReadOptions = NO_ANSWERS,
    flag: str = "--column",
) -> MappedTable:
    """Find every field, or ask about those in doubt. `flag` is what a question points to."""
    matches, problems = propose(table, fields, column_map, flag)
    if problems:
        raise InputError(*problems)
    by_name = {spec.name: spec for spec in fields}
    notes = list(table.notes)
    for match in matches.values():
        spec = by_name[match.field]
        other_unit = bool(spec.units) and match.unit != spec.units[0].name
        if other_unit or header_key(match.column) != header_key(spec.name):
            unit = f", in {match.unit}" if match.unit else ""
            notes.append(f"Read {quoted(match.column)} as {match.field}{unit}.")
    return MappedTable(table, by_name, matches, column_map.mhz_per_core, options, notes)


def _refuse_failed_cells(column: Column) -> None:
    codes, texts = column.distinct()
    failed = np.array([text.casefold() in FAILED_WORDS for text in texts])
    if failed.any():
        raise column.refusal(failed[codes], "is not a size. Give a number, or leave it empty for 0")
