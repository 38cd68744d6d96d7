"""Small whole numbers that stand for the texts of a column."""

from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from core.base.model import Bools, Ints

_TEXT: Any = pd.api.types.pandas_dtype("str")
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_MOST_PADDING = 4


def text_array(strings: pa.Array | pa.ChunkedArray) -> Any:
    """Arrow's text as pandas's, without the checks that `pd.array` spends on any other input."""
    return _TEXT.__from_arrow__(strings)


def codes_of(categorical: "pd.Series[str]") -> Ints:
    values: Any = categorical.array
    return np.asarray(values.codes, np.int64)


def sorted_with(keys: Ints, places: Ints) -> tuple[Ints, Ints]:
    """Sort by key, then by place. Places are not negative."""
    bits = int(places.max(initial=0)).bit_length()
    if max(int(keys.max(initial=0)), -int(keys.min(initial=0))).bit_length() + bits > 62:
        order = np.lexsort((places, keys))
        return keys[order], places[order]
    # Sorting the two packed into one number is several times faster than sorting by a key.
    packed = np.left_shift(keys, bits, dtype=np.int64)
    packed |= places
    packed.sort()
    return packed >> bits, np.bitwise_and(packed, (1 << bits) - 1, out=packed)


def order_by(codes: Ints) -> Ints:
    """The order that sorts codes, and keeps equal ones as they stand."""
    return sorted_with(codes, np.arange(len(codes)))[1]


def places_by_code(codes: Ints, count: int) -> list[Ints]:
    """List where each code from 0 to count − 1 occurs, in order."""
    order, ends = order_by(codes), np.bincount(codes, minlength=count).cumsum().tolist()
    return [order[start:end] for start, end in pairwise([0, *ends])]


def first_alike(keys: Ints) -> Ints:
    """For each key, the first place that holds the same."""
    firsts = np.arange(len(keys))
    keys, places = sorted_with(keys, firsts)
    again = np.flatnonzero(keys[1:] == keys[:-1])
    run_starts = np.maximum.accumulate(again * (np.diff(again, prepend=-1) != 1))
    firsts[places[again + 1]] = places[run_starts]
    return firsts


def places_among(texts: pd.Index, known: "pd.Index | pd.Series[str]") -> Ints:
    """Find where each text is among the known ones, or -1."""
    places = _first_alike_texts(known.array, texts.array)[len(known) :]
    return np.where(places < len(known), places, -1)


def repeated(texts: "pd.Series[str]") -> Bools:
    """Mark the texts that also stand in an earlier row."""
    return np.asarray(_first_alike_texts(texts.array) != np.arange(len(texts)))


def _first_alike_texts(*columns: Any) -> Ints:
    """Of columns end to end. For many ids, sorting hashes is quicker than a hash table."""
    parts = (pa.chunked_array(pa.array(column, pa.large_string())) for column in columns)
    texts = pa.concat_arrays([part.combine_chunks() for part in parts])
    firsts = first_alike(_hashes(texts))
    if texts.take(firsts).equals(texts):
        return firsts
    # Two texts share a hash, so number the texts themselves.
    return first_alike(texts.dictionary_encode().indices.to_numpy())


def _hashes(texts: pa.Array) -> Ints:
    """Hash eight bytes at a time. All get 0 where one long text would make the padding huge."""
    words = (pc.max(pc.binary_length(texts)).as_py() or 0) // 8 + 1
    hashes = np.zeros(len(texts), np.uint64)
    if 0 < 8 * words * len(texts) <= _MOST_PADDING * texts.nbytes:
        padded = pc.ascii_rpad(texts, 8 * words).buffers()[2]
        for word in np.frombuffer(padded, np.uint64, words * len(texts)).reshape(-1, words).T:
            hashes ^= hashes >> 29
            hashes ^= word
            hashes *= _MIXER
    # Leave room for the row's number in `sorted_with`.
    hashes >>= len(texts).bit_length() + 2
    return hashes.view(np.int64)
