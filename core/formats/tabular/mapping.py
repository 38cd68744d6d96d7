"""Match a table's own column names and units to the fields that a reader expects."""

import re
from collections.abc import Collection, Sequence
from typing import Annotated, NamedTuple, Self

import pydantic

from core.base.model import Frozen
from core.errors import Choice, InputError, Problem, Question
from core.formats.cells.numbers import holds_numbers
from core.formats.cells.raw_table import Column, Table, header_key, quoted

_FILLER = re.compile(
    "total|capacity|allocatable|request(ed|s)?|limits?|size|count|num(berof|ber)?|logical|physical"
)
_WORD = re.compile(r"[KMGT]i?B\b|[MG]Hz|[A-Z]{2,}s?(?![a-z])|[A-Z]?[a-z]+")
_USE = re.compile(
    r"(?i:(?<![a-z])(used|usage|util\w*|free|avail\w*)(?![a-z]))|^CPU\(cores\)$|^MEMORY\(bytes\)$"
)
"""Headers of what is in use or left over. The last two are those of `kubectl top`."""
TRUTH = dict.fromkeys(("true", "t", "yes", "y", "1", "1.0", "wahr", "vrai", "ja", "oui"), True)
TRUTH |= dict.fromkeys(
    ("false", "f", "no", "n", "0", "0.0", "falsch", "faux", "nein", "non"), False
)


class Unit(NamedTuple):
    name: str
    size: float
    """In the field's own unit."""
    spellings: tuple[str, ...] = ()
    is_speed: bool = False
    """Whether `size` is in MHz, which only the speed of a core turns into cores."""


# Schedulers say MB and mean MiB, so every prefix is a power of 1024.
MEGABYTES = (
    Unit("MB", 1, ("mib", "mi", "m")),
    Unit("GB", 2**10, ("gib", "gi", "g")),
    Unit("TB", 2**20, ("tib", "ti", "t")),
    Unit("KB", 2**-10, ("kib", "ki", "k")),
    Unit("bytes", 2**-20, ("b", "byte")),
)
CORES = (
    Unit("cores", 1, ("core", "cpu", "cpus", "vcpu", "vcpus")),
    Unit("millicores", 1e-3, ("milli", "millis", "m", "mcpu", "millicpu")),
    Unit("MHz", 1, is_speed=True),
    Unit("GHz", 1000, is_speed=True),
)
GPUS = (Unit("GPUs", 1, ("gpu",)), Unit("milli", 1e-3, ("millis", "m")))
MEGABITS = (Unit("Mbps", 1, ("mbit", "mbits", "mbit/s")), Unit("Gbps", 1000, ("gbit", "gbit/s")))


class Field(NamedTuple):
    """A column that a reader expects."""

    name: str
    aliases: tuple[str, ...] = ()
    """Other headers for it. A quantity's header may add a unit to one: `memory_gib`."""
    units: tuple[Unit, ...] = ()
    """Empty unless it is a quantity. The first is the field's own."""
    required: bool = False
    doubt: str = ""
    """What to ask about a column that has the right name, where that is not enough."""
    or_else: str = ""
    """For a truth value: the earlier field that a column of its name may be, if it holds names."""

    def unit(self, spelling: str) -> Unit | None:
        key = spelling.casefold()
        return next((u for u in self.units if key in (u.name.casefold(), *u.spellings)), None)


CPU = Field("cpu", ("cpu", "cpus", "cores", "vcpu", "vcpus", "ncpu", "ncpus", "processors"), CORES)
MEMORY = Field("mem_mb", ("mem", "memory", "ram"), MEGABYTES)
DISK = Field("disk_mb", ("disk", "storage"), MEGABYTES)
GPU = Field("gpu", ("gpu", "gpus"), GPUS)
NETWORK = Field("network_mbps", ("network", "net", "bandwidth"), MEGABITS)


class Match(Frozen):
    """Where a field comes from."""

    field: str
    column: str = ""
    """Empty leaves the field out. `a*b` multiplies two columns."""
    unit: str = ""
    """Empty takes the unit from the column's name or its cells. If neither has one, it is asked."""

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read `FIELD=COLUMN` or `FIELD=COLUMN:UNIT`."""
        name, equals, rest = text.partition("=")
        if not equals:
            raise InputError(f"{quoted(text)} is not FIELD=COLUMN, or FIELD=COLUMN:UNIT")
        column, _, unit = rest.rpartition(":") if ":" in rest else (rest, "", "")
        return cls(field=name.strip(), column=column.strip(), unit=unit.strip())

    def __str__(self) -> str:
        return f"{self.field}={self.column}{':' * bool(self.unit)}{self.unit}"


class CellAnswers(Frozen):
    """Each field answers a question about the cells of a table."""

    mhz_per_core: Annotated[float, pydantic.Field(ge=1, le=1e6)] | None = None
    """For tables in MHz, and for Nomad's allocations without their nodes."""
    empty_as_zero: bool = False
    statuses: tuple[tuple[str, str], ...] = ()
    """Words that no known scheduler has, each with its meaning."""

    def with_matches(self, matches: tuple[Match, ...]) -> "ColumnMap":
        answers = {name: getattr(self, name) for name in CellAnswers.model_fields}
        return ColumnMap(matches=matches, **answers)


class ColumnMap(CellAnswers):
    """The user's matches for one kind of table. Other fields are found by their names."""

    matches: tuple[Match, ...] = ()


BY_NAME = ColumnMap()


def propose(
    table: Table, fields: Sequence[Field], column_map: ColumnMap, flag: str = "--column"
) -> tuple[dict[str, Match], list[Problem]]:
    """Give the matches that are certain, and a question for each field in doubt."""
    given = dict(_checked(table, fields, match) for match in column_map.matches)
    taken = {column.name for match in given.values() for column in columns_of(table, match)}
    # `CPU %` is a use, never a size.
    columns = [column for column in table.columns if "%" not in column.name]
    by_key = {header_key(column.name): column for column in reversed(columns)}
    named = {spec.name: by_key.get(header_key(spec.name)) for spec in fields}
    taken |= {column.name for name, column in named.items() if column and name not in given}
    matches: dict[str, Match] = {}
    problems: list[Problem] = []
    for spec in fields:
        if spec.name in given:
            found = _as_given(given[spec.name], spec)
        elif (exact := named[spec.name]) and spec.or_else and _holds_names(exact):
            found = None
            if spec.or_else not in {*matches, *given}:
                cause = (
                    f"{quoted(exact.name)} is not true or false. Does it name the {spec.or_else}?"
                )
                other = field_named(fields, spec.or_else) or spec
                problems.append(column_question(table, other, flag, cause, [exact.name]))
        elif exact:
            found = Match(field=spec.name, column=exact.name, unit=_unit_in(exact, spec) or "")
        else:
            found = _by_alias([c for c in columns if c.name not in taken], spec)
        if spec.doubt and spec.name not in given and isinstance(found, Match):
            cause = spec.doubt.format(quoted(found.column))
            found = _Doubt(cause, [found.column])
        if found is None and spec.required:
            names = [name for name in table.names if name not in taken][:20]
            listed = ", ".join(map(quoted, table.names[:20]))
            found = _Doubt(f'there is no "{spec.name}" column among {listed}.', names)
        if isinstance(found, Match):
            matches[spec.name] = found
            taken.add(found.column)
        elif found:
            problems.append(column_question(table, spec, flag, *found))
    return matches, problems


def column_question(
    table: Table, spec: Field, flag: str, cause: str, answers: Sequence[str] = (), hint: str = ""
) -> Question:
    """Ask where a field comes from."""
    hint += f", or {spec.name}= to leave it out" * (not spec.required)
    return Question(
        message=cause,
        source=table.source,
        cause="column_unclear",
        option=spec.name,
        flag=f"{flag} {spec.name}=COLUMN{'[:UNIT]' * bool(spec.units)}{hint}",
        choices=tuple(Choice(value=answer) for answer in answers),
    )


class _Doubt(NamedTuple):
    cause: str
    answers: list[str]
    hint: str = ""


def _as_given(match: Match, spec: Field) -> Match | _Doubt | None:
    if match.column and spec.units and not match.unit:
        return _unit_doubt(f"{quoted(match.column)} holds {spec.name}", match.column, spec)
    return match if match.column else None


def _unit_doubt(lead: str, column: str, spec: Field) -> _Doubt:
    units = [unit.name for unit in spec.units]
    cause = f"{lead}, but in which unit: {', '.join(units)}?"
    return _Doubt(cause, [f"{column}:{unit}" for unit in units])


def _by_alias(columns: list[Column], spec: Field) -> Match | _Doubt | None:
    if not (columns and spec.aliases):
        return None
    if not spec.units:
        by_key = {header_key(column.name): column.name for column in reversed(columns)}
        name = next((by_key[key] for key in map(header_key, spec.aliases) if key in by_key), None)
        return Match(field=spec.name, column=name) if name else None
    named = [c for c in columns if _beside_alias(c, spec) or {*_words(c)} & {*spec.aliases}]
    likely = [column for column in named if column.sample and holds_numbers(column)]
    plain = [c for c in likely if _unit_in(c, spec) and not _USE.search(c.name)]
    names = [column.name for column in plain or likely]
    if len(names) > 1:
        cause = f"{spec.name} could come from {' or '.join(map(quoted, names))}."
        return _Doubt(cause, names, ", where COLUMN may be a product, A*B")
    if plain:
        return Match(field=spec.name, column=names[0], unit=_unit_in(plain[0], spec) or "")
    if not names:
        return None
    if _USE.search(names[0]):
        cause = (
            f"{quoted(names[0])} looks like a measure of use. {spec.name} is a size: all that a "
            "host offers, or what a task reserves. Which column holds it?"
        )
        return _Doubt(cause, [])
    if _stated_unit(likely[0], spec):
        return _Doubt(f"is {quoted(names[0])} the column for {spec.name}?", names)
    return _unit_doubt(f"{quoted(names[0])} looks like {spec.name}", names[0], spec)


def _holds_names(column: Column) -> bool:
    return bool(column.sample) and not any(cell.casefold() in TRUTH for cell in column.sample)


def _words(column: Column) -> list[str]:
    return [word.casefold() for word in _WORD.findall(column.name)]


def _stated_unit(column: Column, spec: Field) -> str | None:
    """The unit of a column that is known to hold this field, wherever the column states it."""
    if beside_its_name := _unit_in(column, spec):
        return beside_its_name
    if below := spec.unit(column.table.units.get(column.name, "")):
        return below.name
    words = _words(column)
    # `Booked CPU (millicores)` names cores too, but only to say what it holds.
    named = {unit.name for word in words if word not in spec.aliases and (unit := spec.unit(word))}
    if named:
        return named.pop() if len(named) == 1 else None
    counted = any(word in spec.aliases and spec.unit(word) for word in words)
    return spec.units[0].name if counted or _cells_have_units(column) else None


def _cells_have_units(column: Column) -> bool:
    return all(cell[-1].isalpha() or cell == "0" for cell in column.sample)


def _unit_in(column: Column, spec: Field) -> str | None:
    """Name the unit that a header or a row of units gives, or that is safe to assume."""
    below = spec.unit(column.table.units.get(column.name, ""))
    for rest in _beside_alias(column, spec):
        if unit := spec.unit(rest) or spec.unit(rest.removeprefix("in")):
            return unit.name
        if below and not rest:
            return below.name
        # A bare `cpus` counts cores, but a bare `memory` is clear only if its cells have units.
        counted = spec.name in spec.aliases
        if spec.units and not rest and (counted or _cells_have_units(column)):
            return spec.units[0].name
    return None


def _beside_alias(column: Column, spec: Field) -> list[str]:
    """What a header holds beside one of the field's names: `gib` of `Memory (GiB)`."""
    key = _FILLER.sub("", header_key(column.name))
    after = [key.removeprefix(alias) for alias in spec.aliases if key.startswith(alias)]
    before = (key.removesuffix(alias) for alias in spec.aliases if key.endswith(alias))
    return after + [rest for rest in before if len(rest) > 1 and spec.unit(rest)]


def field_named(fields: Collection[Field], name: str) -> Field | None:
    key = header_key(name)
    named = [spec for spec in fields if key == header_key(spec.name)]
    named += [spec for spec in fields if spec.units and key in spec.aliases]
    return named[0] if named else None


def _checked(table: Table, fields: Sequence[Field], match: Match) -> tuple[str, Match]:
    if (spec := field_named(fields, match.field)) is None:
        known = ", ".join(spec.name for spec in fields)
        raise InputError(table.problem(f"there is no field {quoted(match.field)}: use {known}"))
    if match.unit and table.find(f"{match.column}:{match.unit}"):
        match = Match(field=spec.name, column=f"{match.column}:{match.unit}")
    columns = columns_of(table, match)
    if len(columns) > 1 and not spec.units:
        raise InputError(table.problem(f"{spec.name} is not a quantity, so it takes one column"))
    unit = spec.unit(match.unit)
    if match.unit and unit is None:
        known = ", ".join(unit.name for unit in spec.units) or "none"
        message = f"{quoted(match.unit)} is not a unit of {spec.name}: use {known}"
        raise InputError(table.problem(message))
    name = ""
    if spec.units and columns:
        name = unit.name if unit else _stated_unit(columns[-1], spec) or ""
    column = "*".join(factor.name for factor in columns)
    return spec.name, Match(field=spec.name, column=column, unit=name)


def columns_of(table: Table, match: Match) -> list[Column]:
    """The match's one column, or the factors of its product."""
    if not match.column:
        return []
    exact = [column for column in table.columns if column.name == match.column]
    return exact or [table.require(name.strip()) for name in match.column.split("*")]
