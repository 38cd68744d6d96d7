"""A long list of names, cut short for a message."""

from collections.abc import Collection
from itertools import islice


def first_few(names: Collection[str], most: int, form: str = "{}") -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(form.format, islice(names, most))) + more
