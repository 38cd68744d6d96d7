"""Queries to suggest, and a query without the parts in which people leave secrets."""

import re
from typing import NamedTuple

_URL = re.compile(r"""(?<=://)(?:[^\s"'`]*@)?(?P<place>[^\s"'`?#]*)[^\s"'`]*""")
_STRING_OR_COMMENT = re.compile(
    r"""(?P<string>"(?:[^"\\]|\\.)*+"?|'(?:[^'\\]|\\.)*+'?|`[^`]*+`?)"""
    r"|(?:#|(?<!\S)--\s)[^\n]*|(?<!\S)/\*.*?(?:\*/|\Z)",
    re.DOTALL,
)


class Suggestion(NamedTuple):
    name: str
    """For its series."""
    promql: str
    meaning: str
    is_needed: bool = False
    """The policy's own queries do not cover it."""


def without_secrets(query: str) -> str:
    return _STRING_OR_COMMENT.sub(lambda part: part["string"] or "", with_plain_urls(query))


def with_plain_urls(text: str) -> str:
    return _URL.sub(lambda url: url["place"], text)
