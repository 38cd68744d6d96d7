"""What the text after a number means: `K`, `MiB`, `K req/s`, `ms`."""

import re
from typing import NamedTuple

from core.errors import InputError
from core.formats.cells.raw_table import Column, quoted
from core.formats.options import ReadOptions, ask

_BINARY = {f"{letter}i": 1024.0**power for power, letter in enumerate("KMGTP", 1)}
_SMALL = {"m": 1e-3, "µ": 1e-6, "μ": 1e-6, "u": 1e-6, "n": 1e-9}
_COUNTS = {"k": 1e3, "K": 1e3, "M": 1e6, "Mil": 1e6, "G": 1e9, "B": 1e9, "Bil": 1e9}
_COUNTS |= {"T": 1e12, "Tri": 1e12, "P": 1e15, "Quadr": 1e15} | _SMALL | _BINARY
_COUNTS |= {"thousand": 1e3, "Tsd": 1e3, "million": 1e6, "mil": 1e6, "mn": 1e6, "Mio": 1e6}
_COUNTS |= {"billion": 1e9, "bn": 1e9, "Bn": 1e9, "Mrd": 1e9}
_LARGE = {letter: 1000.0**power for power, letter in enumerate("KMGTP", 1)} | _BINARY
# Nobody counts thousandths of a byte: `mb` is a hasty `MB`.
_LARGE |= {letter.lower(): size for letter, size in _LARGE.items() if letter[0] != "P"} | {"": 1.0}
_DATA = re.compile(rf"({'|'.join(_LARGE)})((?:B|b|bit|p)(?:/s|ps)?)")
_PHYSICAL = re.compile(rf"({'|'.join(_LARGE | _SMALL)})(Hz|W|s)")
SECONDS = {"ms": 1e-3, "s": 1.0, "m": 60.0, "h": 3600.0, "d": 86400.0, "w": 604800.0}
_TIME_WORDS = {"sec": "s", "second": "s", "min": "m", "minute": "m", "h": "h", "hr": "h"}
_TIME_WORDS |= {"hour": "h", "d": "d", "day": "d", "week": "w"}
_M_SPELLED_OUT = {"thousandths": "m", "minutes": "min", "millions": "M"}
_M_MEANINGS = {
    "thousandths": "2m is 0.002, as with millicores",
    "minutes": "2m is two minutes",
    "millions": "2m is 2,000,000",
}
_OF_TIME = re.compile(
    r"wait|time|latency|duration|delay|elapsed|oldest|\(s\)"
    r"|(?<![a-z])(lag|age|secs?|seconds|mins?|minutes)(?![a-z])",
    re.IGNORECASE,
)
_OF_CORES = re.compile(r"cpu|(?<!s)core|^usage$", re.IGNORECASE)
# Docker and the JVM write 512m for megabytes.
_OF_MEMORY = re.compile(r"mem|heap|rss", re.IGNORECASE)


class Unit(NamedTuple):
    name: str
    """As it is shown, without any multiplier of a plain count."""
    family: str
    """Units of one family convert into each other."""
    size: float = 1.0
    """In the family's base unit."""
    multiplier: float = 1.0


NO_UNIT = Unit("", "")


def units_of(suffixes: list[str], column: Column, options: ReadOptions) -> list[Unit]:
    """Read all of a column's suffixes together: `m` is minutes beside `s`, but milli beside `u`."""
    meanings = {suffix: _unit_of(suffix) for suffix in suffixes}
    if any(unit.family == "s" for unit in meanings.values()):
        meanings |= {letter: Unit(letter, "s", SECONDS[letter]) for letter in "mw"}
    elif "m" in meanings and not _m_is_milli(suffixes, column):
        if options.m_means is None:
            example = quoted(next((cell for cell in column.sample if cell.endswith("m")), "m"))
            message = f"the m of {example} in {quoted(column.name)} can mean several things."
            problem = column.table.problem(message)
            raise InputError(ask("m_means", "suffix_ambiguous", problem, _M_MEANINGS))
        meanings["m"] = _unit_of(_M_SPELLED_OUT[options.m_means])
    if _b_is_billions(suffixes, column):
        meanings["B"] = _unit_of("Bil")
    return [meanings[suffix] for suffix in suffixes]


def _b_is_billions(suffixes: list[str], column: Column) -> bool:
    """Tell billions from bytes. Bytes beside `M` come with `K` or `G`, and have no decimals."""
    if "M" not in suffixes:
        return False
    has_fraction = any(re.search(r"[.,]\d\d? ?B$", cell) for cell in column.sample)
    return {"K", "k"}.isdisjoint(suffixes) or (has_fraction and "G" not in suffixes)


def _m_is_milli(suffixes: list[str], column: Column) -> bool:
    """Kubernetes writes `250m` of a core. Others write `2m` of waiting, or `1.2m` after `900k`."""
    company = set(suffixes) - {"", "m"}
    if company - {"k", "K"}:
        return True
    # Kubernetes names its CPU counter container_cpu_usage_seconds_total.
    if _OF_CORES.search(column.name):
        return not re.search("time|wait", column.name, re.IGNORECASE)
    has_hundreds = any(re.fullmatch(r"\d{3,} ?m", cell) for cell in column.sample)
    is_of_other = _OF_TIME.search(column.name) or _OF_MEMORY.search(column.name)
    return has_hundreds and not company and not is_of_other


def in_terms_of(usual: Unit, unit: Unit) -> float:
    """The factor from one cell's unit to its column's. Beside `2 GiB`, `512Mi` is of bytes."""
    if unit.name:
        return unit.multiplier * unit.size / usual.size
    is_prefix = unit != NO_UNIT and usual.family != "s"
    return unit.multiplier / usual.size if is_prefix else unit.multiplier


def is_unknown_prefix(unit: Unit) -> bool:
    """Whether a one-letter unit, in a column with `3 k` or the like, may be a multiplier too."""
    return len(unit.name) == 1 and unit.name.isalpha() and unit.family not in ("B", "s")


def _unit_of(suffix: str) -> Unit:
    if data := _DATA.fullmatch(suffix):
        return Unit(suffix, data[2], _LARGE[data[1]])
    if physical := _PHYSICAL.fullmatch(suffix):
        return Unit(suffix, physical[2], (_LARGE | _SMALL)[physical[1]])
    # A word may have capitals. A letter may not, since `M` would then stay a million.
    word = suffix.casefold() if len(suffix) > 1 else suffix
    if letter := _TIME_WORDS.get(word.removesuffix("s")):
        return Unit(suffix, "s", SECONDS[letter])
    count, _, rest = suffix.partition(" ")
    if count in _COUNTS:
        return _unit_of(rest)._replace(multiplier=_COUNTS[count])
    return Unit(suffix, suffix.casefold())
