"""What a scalar without quotes means to Kubernetes, which reads YAML 1.1, and how to write one."""

import json
import re

Scalar = str | int | float | bool | None

_WORDS: dict[str, Scalar] = {
    spelling: value
    for value, words in ((True, "y yes on true"), (False, "n no off false"), (None, "~ null"))
    for word in words.split()
    for spelling in (word, word.title(), word.upper())
}
_WHOLE = re.compile(r"[-+]?(0[xX][0-9a-fA-F]+|0[oO][0-7]+|0[bB][01]+|(0[0-7]+)|0|[1-9][0-9]*)")
_DECIMAL = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_LONGEST_NUMBER = 100
# Nothing here starts a comment, ends a flow item, or is a date or base 60 to another parser.
_NEEDS_NO_QUOTES = re.compile(r"[A-Za-z][\w./-]*|[0-9][0-9.]*[A-Za-z]+", re.ASCII)


def resolved(plain: str) -> Scalar:
    if not plain or plain in _WORDS:
        return _WORDS.get(plain)
    if plain[0] in "+-.0123456789" and len(plain) <= _LONGEST_NUMBER:
        digits = plain.replace("_", "")
        if whole := _WHOLE.fullmatch(digits):
            return int(digits, 8 if whole[2] else 0)
        if _DECIMAL.fullmatch(digits):
            return float(digits)
    return plain


def tagged(text: str, tag: str) -> Scalar:
    """Any tag but the standard ones of numbers, booleans and null leaves the text as it is."""
    is_typed = tag.removeprefix("tag:yaml.org,2002:") in ("int", "float", "bool", "null")
    return resolved(text) if is_typed else text


def written(value: Scalar, quote: str = "") -> str:
    """Text takes the given quote where that can hold it, and none where it needs none."""
    if isinstance(value, str):
        if quote == "'" and value.isprintable():
            return "'" + value.replace("'", "''") + "'"
        if not quote and _NEEDS_NO_QUOTES.fullmatch(value) and resolved(value) == value:
            return value
        quoted = json.dumps(value, ensure_ascii=False)
        # YAML has no pairs of surrogates, so only what one escape can hold is escaped.
        return "".join(c if c.isprintable() or c > "\uffff" else f"\\u{ord(c):04x}" for c in quoted)
    return json.dumps(value)
