"""What series are called, and how a user points at one."""

import json
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence

from core.base.wording import listed, number, plural
from core.errors import Choice, InputError, Question
from core.formats.cells.raw_table import header_key, quoted
from core.scaling.series import Series

Labels = Mapping[str, str]

_MOST_NAMED = 12
_LABEL = re.compile(r'([^\s=,{}]+) *= *("(?:[^"\\]|\\.)*"|[^,{}]*)')


def names_for(identities: Sequence[tuple[str, Labels]]) -> list[str]:
    """Name each series by its metric, with only the labels that tell it from its namesakes."""
    seen: dict[str, list[Labels]] = {}
    for metric, labels in identities:
        seen.setdefault(metric, []).append(labels)
    telling = {
        metric: {key for key in set().union(*group) if len({one.get(key) for one in group}) > 1}
        for metric, group in seen.items()
    }
    names = []
    for metric, labels in identities:
        shown = ",".join(_label(key, labels[key]) for key in labels if key in telling[metric])
        names.append(f"{metric}{{{shown}}}" if shown else metric)
    return names


def identity_notes(column: str, labels: Labels) -> tuple[str, ...]:
    """Notes that say where a series came from. `pick_series` finds it by them too."""
    listed = ", ".join(_label(key, value) for key, value in labels.items())
    return (f'From the column "{column}".',) * bool(column) + (f"Labels: {listed}.",) * bool(listed)


def with_unique_names(series: Sequence[Series]) -> tuple[Series, ...]:
    """Put the file in front of a name that several files use: `cpu.csv:value`."""
    sources = Counter(name for name, _ in {(one.name, one.source) for one in series})
    used: Counter[str] = Counter()
    renamed = []
    for one in series:
        name = f"{one.source}:{one.name}" if sources[one.name] > 1 else one.name
        used[name] += 1
        name = f"{name} ({used[name]})" if used[name] > 1 else name
        renamed.append(one if name == one.name else one.replace(name=name))
    return tuple(renamed)


def pick_series(series: Sequence[Series], name: str | None, flag: str = "--column NAME") -> Series:
    """The one series meant by a name, a column, a file, or labels such as `job="web"`."""
    if not series:
        raise InputError("no metrics are loaded")
    found = list(series) if name is None else _matches(series, name.strip())
    if len(found) == 1:
        return found[0]
    listed = _listing(found or series)
    if name is None:
        message = f"there are {len(found):,} series, {listed}, where one is needed."
    elif found:
        message = f"{quoted(name)} matches {len(found):,} series, {listed}, where one is needed."
    else:
        message = f"no series is called {quoted(name)}. The choice is {listed}."
    choices = [Choice(value=one.name, explanation=_describe(one)) for one in found or series]
    cause = "multiple_series" if found else "unknown_series"
    raise InputError(
        Question(message=message, cause=cause, option="column", flag=flag, choices=tuple(choices))
    )


def _matches(series: Sequence[Series], name: str) -> list[Series]:
    """Try the strictest reading of the name first."""
    key = header_key(name)
    wanted = _labels_in(name)
    metric = name.partition("{")[0] if "{" in name else ""

    def has_labels(one: Series) -> bool:
        return bool(wanted) and wanted <= _labels_of(one) and metric in ("", *_aliases(one))

    readings: list[Callable[[Series], bool]] = [
        lambda one: one.name == name,
        lambda one: name in _aliases(one),
        has_labels,
        lambda one: bool(key) and key in map(header_key, _aliases(one)),
        lambda one: name in {value for _, value in _labels_of(one)},
    ]
    return next(filter(None, (list(filter(fits, series)) for fits in readings)), [])


def _aliases(one: Series) -> set[str]:
    bare = one.name.removeprefix(f"{one.source}:")
    columns = re.findall(r'^From the column "(.*)"\.$', "\n".join(one.notes), re.MULTILINE)
    names = {bare, bare.partition("{")[0], *columns}
    files = {one.source, one.source.rpartition("/")[2]}
    files |= {file.partition(".")[0] for file in files}
    return (names | files | {f"{file}:{name}" for file in files for name in names}) - {""}


def _labels_of(one: Series) -> set[tuple[str, str]]:
    noted = [note[8:-1] for note in one.notes if note.startswith("Labels: ")]
    return _labels_in(",".join([one.name.partition("{")[2], *noted]))


def _labels_in(text: str) -> set[tuple[str, str]]:
    return {(key, value.strip().strip("\"'")) for key, value in _LABEL.findall(text[:4000])}


def _label(key: str, value: str) -> str:
    return f"{key}={json.dumps(value, ensure_ascii=False)}"


def _listing(series: Sequence[Series]) -> str:
    names = [one.name if '"' in one.name else f'"{one.name}"' for one in series[:_MOST_NAMED]]
    if len(series) > len(names):
        names.append(f"{len(series) - len(names):,} more")
    return listed(names)


def _describe(one: Series) -> str:
    filled = one.values[one.values == one.values]
    mean = f", {number(filled.mean())} {one.unit} on average" if len(filled) else ""
    return " ".join(f"{plural(len(filled), 'sample')}{mean}".split())
