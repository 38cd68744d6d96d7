"""A table's cells as the quantities, numbers and truth values of a reader's fields."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce

import numpy as np

from core.base.model import Bools, Floats, Ints
from core.base.wording import first_few, plural
from core.errors import InputError, Question
from core.formats.cells.numbers import FAILED_WORDS, parse_numbers
from core.formats.cells.raw_table import Column, Table, header_key, quoted
from core.formats.limits import LARGEST_SIZE
from core.formats.options import NO_ANSWERS, ReadOptions
from core.formats.tabular.mapping import (
    BY_NAME,
    TRUTH,
    ColumnMap,
    Field,
    Match,
    Unit,
    column_question,
    columns_of,
    field_named,
    propose,
)

_MOST_NAMED = 20


@dataclass(frozen=True, eq=False)
class MappedTable:
    """A table, read by field. A field that it lacks gives the default."""

    table: Table
    fields: Mapping[str, Field]
    matches: Mapping[str, Match]
    column_map: ColumnMap
    options: ReadOptions
    flag: str
    notes: list[str] = field(default_factory=list)
    empty_amounts: dict[str, Bools] = field(default_factory=dict)
    """For each quantity that has been read, its cells with no number, if it has any."""

    def column(self, name: str) -> Column | None:
        return self.required(name) if name in self.matches else None

    def required(self, name: str) -> Column:
        return columns_of(self.table, self.matches[name])[0]

    def is_unanswered(self, name: str) -> bool:
        """Whether a field has no column, and the user has not left it out either."""
        left_out = (
            field_named(self.fields.values(), match.field) for match in self.column_map.matches
        )
        return name not in self.matches and self.fields[name] not in left_out

    def is_speed(self, name: str) -> bool:
        unit = self.fields[name].unit(self.matches[name].unit) if name in self.matches else None
        return bool(unit and unit.is_speed)

    def question(self, name: str, cause: str, answers: Sequence[str] = ()) -> Question:
        return column_question(self.table, self.fields[name], self.flag, cause, answers)

    def missing(self, name: str) -> Question:
        found = first_few([quoted(column) for column in self.table.names], _MOST_NAMED)
        return self.question(name, f"no column among {found} was recognised as {name}.")

    def require_any(self, names: Sequence[str]) -> None:
        """Ask about the first two of these fields, if the table has none of them."""
        if self.matches.keys().isdisjoint(names):
            raise InputError(*map(self.missing, names[:2]))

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
        size = self._size(spec.unit(match.unit) or spec.units[0], match)
        suffixes = {
            spelling: self._size(unit, match) / size
            for unit in spec.units
            if self.column_map.mhz_per_core or not unit.is_speed
            for spelling in (unit.name.casefold(), *unit.spellings)
        }
        factors = []
        for column in columns_of(self.table, match):
            numbers = parse_numbers(column, self.options, suffixes)
            values = numbers.values
            self.notes.extend(f"{column.name}: {note}" for note in numbers.notes)
            if (values < 0).any():
                raise column.refusal(values < 0, "is negative, and a size cannot be")
            if (empty := np.isnan(values)).any():
                _refuse_failed_cells(column)
                self.empty_amounts[name] = empty | self.empty_amounts.get(name, False)
                cells = plural(int(empty.sum()), "cell")
                self.notes.append(f"{column.name}: took {cells} with no number as 0.")
                values = np.nan_to_num(values)
            factors.append(values)
        with np.errstate(over="ignore"):
            product: Floats = reduce(np.multiply, factors)
            if size != 1:
                # 460 / 1000 is the double nearest to 0.46, which 460 * 0.001 need not be.
                product = product * size if size > 1 else product / round(1 / size, 6)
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
        meanings = [TRUTH.get(text.casefold()) if text else default for text in texts]
        if None in meanings:
            unknown = np.array([meaning is None for meaning in meanings])
            raise column.refusal(unknown[codes], "is neither true nor false")
        return np.array(meanings, dtype=bool)[codes]

    def _size(self, unit: Unit, match: Match) -> float:
        if not unit.is_speed:
            return unit.size
        if not self.column_map.mhz_per_core:
            question = Question(
                message=f"{quoted(match.column)} is in {unit.name}, but a core's speed is unknown.",
                source=self.table.source,
                cause="core_speed_unknown",
                option="mhz_per_core",
                flag="--mhz-per-core N",
            )
            raise InputError(question)
        return unit.size / self.column_map.mhz_per_core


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
    return MappedTable(table, by_name, matches, column_map, options, flag, notes)


def _refuse_failed_cells(column: Column) -> None:
    codes, texts = column.distinct()
    failed = np.array([text.casefold() in FAILED_WORDS for text in texts])
    if failed.any():
        raise column.refusal(failed[codes], "is not a size. Give a number")


_NEEDED = ("cpu", "mem_mb")
"""Disk, GPUs and network that a table leaves out are 0. These two never are."""


def open_sizes(mapped: MappedTable, counted: Bools) -> tuple[Question, ...]:
    """Questions about CPU or memory that the `counted` rows lack, to ask if it is needed."""
    questions = []
    for name in _NEEDED if counted.any() else ():
        empty = np.flatnonzero(counted & mapped.empty_amounts.get(name, False))
        if mapped.is_unanswered(name):
            mapped.notes.append(f"No column was found for {name}.")
            questions.append(mapped.missing(name).replace(cause="size_missing"))
        elif len(empty) and not mapped.column_map.empty_as_zero:
            column = quoted(mapped.matches[name].column)
            message = f"{column} has {plural(len(empty), 'cell')} with no size. Is that 0?"
            question = Question(
                **dict(mapped.table.problem(message, int(empty[0]))),
                cause="size_empty",
                option=name,
                flag="--empty-as-zero, or fill them in",
            )
            questions.append(question)
    return tuple(questions)
