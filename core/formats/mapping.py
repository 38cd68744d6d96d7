"""Match a table's own column names and units to the fields that a reader expects."""

import re
from collections.abc import Sequence
from typing import NamedTuple, Self

from core.errors import Choice, InputError, Problem, Question
from core.formats.numbers import holds_numbers
from core.formats.table import Column, Table, header_key, quoted
from core.model import Frozen

_FILLER = re.compile(
    "total|capacity|allocatable|request(ed|s)?|limits?|size|count|num(berof|ber)?|logical|physical"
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
    """Empty takes the unit from the column's name, or else the field's own."""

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


class ColumnMap(Frozen):
    """The user's matches for one kind of table. Other fields are found by their names."""

    matches: tuple[Match, ...] = ()
    mhz_per_core: float | None = None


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
            found: Match | _Doubt | None = given[spec.name] if given[spec.name].column else None
        elif exact := named[spec.name]:
            found = Match(field=spec.name, column=exact.name, unit=_unit_in(exact, spec) or "")
        else:
            found = _by_alias([c for c in columns if c.name not in taken], spec)
        if spec.doubt and spec.name not in given and isinstance(found, Match):
            cause = spec.doubt.format(quoted(found.column))
            found = _Doubt(cause, [found.column], f", or {spec.name}= to leave it out")
        if found is None and spec.required:
            names = [name for name in table.names if name not in taken][:20]
            listed = ", ".join(map(quoted, table.names[:20]))
            found = _Doubt(f'there is no "{spec.name}" column among {listed}.', names)
        if isinstance(found, Match):
            matches[spec.name] = found
            taken.add(found.column)
        elif found:
            question = Question(
                message=found.cause,
                source=table.source,
                cause="column_unclear",
                option=spec.name,
                flag=f"{flag} {spec.name}=COLUMN{'[:UNIT]' * bool(spec.units)}{found.hint}",
                choices=tuple(Choice(value=answer) for answer in found.answers),
            )
            problems.append(question)
    return matches, problems


class _Doubt(NamedTuple):
    cause: str
    answers: list[str]
    hint: str = ""


def _by_alias(columns: list[Column], spec: Field) -> Match | _Doubt | None:
    if not (columns and spec.aliases):
        return None
    if not spec.units:
        by_key = {header_key(column.name): column.name for column in reversed(columns)}
        name = next((by_key[key] for key in map(header_key, spec.aliases) if key in by_key), None)
        return Match(field=spec.name, column=name) if name else None
    likely = [c for c in columns if _beside_alias(c, spec) and c.sample and holds_numbers(c)]
    likely = [column for column in likely if _unit_in(column, spec)] or likely
    names = [column.name for column in likely]
    if len(likely) > 1:
        cause = f"{spec.name} could come from {' or '.join(map(quoted, names))}."
        return _Doubt(cause, names, ", where COLUMN may be a product, A*B")
    if not likely:
        return None
    if unit := _unit_in(likely[0], spec):
        return Match(field=spec.name, column=names[0], unit=unit)
    units = [unit.name for unit in spec.units]
    cause = f"{quoted(names[0])} looks like {spec.name}, but in which unit: {', '.join(units)}?"
    return _Doubt(
        cause, [f"{names[0]}:{unit}" for unit in units], f", or {spec.name}= to leave it out"
    )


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
        if spec.units and not rest and (counted or all(c[-1].isalpha() for c in column.sample)):
            return spec.units[0].name
    return None


def _beside_alias(column: Column, spec: Field) -> list[str]:
    """What is left of a header that starts with one of a field's names, or has a unit first."""
    key = _FILLER.sub("", header_key(column.name))
    after = [key.removeprefix(alias) for alias in spec.aliases if key.startswith(alias)]
    before = (key.removesuffix(alias) for alias in spec.aliases if key.endswith(alias))
    return after + [rest for rest in before if len(rest) > 1 and spec.unit(rest)]


def _checked(table: Table, fields: Sequence[Field], match: Match) -> tuple[str, Match]:
    key = header_key(match.field)
    named = [spec for spec in fields if key == header_key(spec.name)]
    named += [spec for spec in fields if spec.units and key in spec.aliases]
    if not named:
        known = ", ".join(spec.name for spec in fields)
        raise InputError(table.problem(f"there is no field {quoted(match.field)}: use {known}"))
    spec = named[0]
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
        name = unit.name if unit else _unit_in(columns[-1], spec) or spec.units[0].name
    column = "*".join(own.name for own in columns)
    return spec.name, Match(field=spec.name, column=column, unit=name)


def columns_of(table: Table, match: Match) -> list[Column]:
    """The match's one column, or the factors of its product."""
    if not match.column:
        return []
    exact = [column for column in table.columns if column.name == match.column]
    return exact or [table.require(name.strip()) for name in match.column.split("*")]
