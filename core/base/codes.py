"""Small whole numbers that stand for the texts of a column."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from core.base.model import Ints

_TEXT: Any = pd.api.types.pandas_dtype("str")


def text_array(strings: pa.Array | pa.ChunkedArray) -> Any:
    """Arrow's text as pandas's, without the checks that `pd.array` spends on any other input."""
    return _TEXT.__from_arrow__(strings)


def codes_of(categorical: "pd.Series[str]") -> Ints:
    values: Any = categorical.array
    return np.asarray(values.codes, np.int64)


def order_by(codes: Ints) -> Ints:
    """Sort stably by non-negative codes. NumPy takes linear time when they fit in 16 bits."""
    return np.argsort(codes.astype(np.min_scalar_type(codes.max(initial=0))), kind="stable")


def places_among(texts: pd.Index, known: "pd.Index | pd.Series[str]") -> Ints:
    """Find where each text is among the known ones, or -1."""
    wanted, listed = (pa.array(own.array, pa.large_string()) for own in (texts, known))
    listed = listed.combine_chunks() if isinstance(listed, pa.ChunkedArray) else listed
    return np.asarray(pc.index_in(wanted, value_set=listed).fill_null(-1), np.int64)
