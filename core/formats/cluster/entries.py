"""What the readers of schedulers' JSON share."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import pandas as pd

from core.errors import InputError, Problem
from core.formats.limits import LARGEST_SIZE

Fields = Mapping[str, Any]
"""One object of a reply."""


class Entry(NamedTuple):
    """One object of a reply, and its place for messages."""

    fields: Fields
    source: str
    place: str

    def refusal(self, message: str) -> InputError:
        return InputError(Problem(message=f"{self.place}: {message}", source=self.source))


@contextmanager
def reading(entry: Entry) -> Iterator[Fields]:
    """Refuse an entry, by its place, if a field is missing or of the wrong type."""
    try:
        yield entry.fields
    except InputError:
        raise
    except KeyError as error:
        raise entry.refusal(f"the field {error} is missing") from error
    except (TypeError, ValueError, AttributeError, OverflowError) as error:
        raise entry.refusal(f"a field cannot be read ({error})") from error


def dig(fields: Any, *path: str) -> Any:
    """Follow a path through objects, any of which may be null."""
    for key in path:
        fields = (fields or {}).get(key)
    return fields


def size(value: Any) -> float:
    amount = float(value or 0)
    if not (math.isfinite(amount) and 0 <= amount <= LARGEST_SIZE):
        raise ValueError(f"{value} is negative or too large for a size")
    return amount


def distinct_names(names: Sequence[str], ids: Sequence[str]) -> list[str]:
    """Tell apart hosts of one name, such as a machine that registered again, by their ids."""
    counts = Counter(names)
    pairs = zip(names, ids, strict=True)
    return [name if counts[name] == 1 else f"{name} ({node_id})" for name, node_id in pairs]


def columns_of(rows: Sequence[Fields]) -> pd.DataFrame | dict[str, Any]:
    return pd.DataFrame(rows) if rows else {"id": []}


def sources_of(entries: Sequence[Entry]) -> str:
    return sources_named([entry.source for entry in entries])


def sources_named(sources: Sequence[str]) -> str:
    names = list(dict.fromkeys(sources))
    return ", ".join(names) if len(names) <= 3 else f"{names[0]} and {len(names) - 1:,} more files"
