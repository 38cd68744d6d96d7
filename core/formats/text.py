"""Bytes to text and JSON, within the stated limits."""

import gzip
import io
import json
import re
import zlib
from typing import Any

import numpy as np
from charset_normalizer import from_bytes

from core.errors import InputError, Problem
from core.formats.limits import MOST_NESTING, MOST_UNPACKED_BYTES, check_size

# Tables are mostly digits, which give a detector too little to tell rarer code pages apart.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
_JSON_START = re.compile(r'\s*(\{\s*["}]|\[\s*[\[\]{"\d-])')
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))


def unpack(content: bytes, source: str) -> bytes:
    """Undo gzip, if the content is packed. Every reader starts here, for the size limits."""
    check_size(len(content), source)
    if not content.startswith(b"\x1f\x8b"):
        return content
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(content)) as packed:
            unpacked = packed.read(MOST_UNPACKED_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        message = "the gzip file is damaged or cut short. Download it again."
        raise InputError(Problem(message=message, source=source)) from error
    check_size(len(unpacked), source, MOST_UNPACKED_BYTES)
    return unpacked


def decode(content: bytes, source: str) -> str:
    """Turn bytes into text, without any byte order mark."""
    match = from_bytes(content, cp_isolation=_ENCODINGS, preemptive_behaviour=False).best()
    if match is None or "\0" in (text := str(match)):
        message = "this is not a text file. Save a spreadsheet as CSV, and unpack a zip archive."
        raise InputError(Problem(message=message, source=source))
    return text.removeprefix("\ufeff")


def read_text(content: bytes, source: str) -> str:
    return decode(unpack(content, source), source)


def looks_like_json(text: str) -> bool:
    return bool(_JSON_START.match(text))


def parse_json(text: str, source: str) -> Any:
    """Parse one document. Several in a row, as in JSON Lines or saved pages, become a list."""
    if _nesting(text) > MOST_NESTING:
        message = f"the JSON is nested more than {MOST_NESTING} levels deep, which is the limit"
        raise InputError(Problem(message=message, source=source))
    decoder, blank = json.JSONDecoder(), re.compile(r"\s*")
    documents: list[Any] = []
    end = 0
    try:
        while (start := blank.match(text, end).end()) < len(text) or not documents:  # type: ignore[union-attr]
            document, end = decoder.raw_decode(text, start)
            documents.append(document)
    except json.JSONDecodeError as error:
        cut = error.pos >= len(text.rstrip()) or error.msg.startswith("Unterminated")
        cause = "it ends early, so it may be cut short" if cut else error.msg.removesuffix(" at")
        message = f"this is not valid JSON: {cause} (column {error.colno})"
        raise InputError(Problem(message=message, source=source, line=error.lineno)) from error
    except ValueError as error:
        message = "the JSON holds a number that is too long to read"
        raise InputError(Problem(message=message, source=source)) from error
    return documents[0] if len(documents) == 1 else documents


def read_json(content: bytes, source: str) -> Any:
    return parse_json(read_text(content, source), source)


def _nesting(text: str) -> int:
    """The deepest level of brackets outside strings, found without recursion."""
    unescaped = text.encode(errors="replace").replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = np.frombuffer(unescaped.translate(None, _NOT_STRUCTURE), np.uint8)
    quotes = marks == ord('"')
    brackets = marks[~(np.logical_xor.accumulate(quotes) | quotes)]
    opens = (brackets == ord("[")) | (brackets == ord("{"))
    return int(np.cumsum(opens.astype(np.int8) * 2 - 1, dtype=np.int32).max(initial=0))
