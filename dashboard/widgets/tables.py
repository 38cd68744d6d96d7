"""Tables to read: no text cut off, and figures to the right."""

from collections.abc import Collection
from typing import Any

import pandas as pd
import streamlit as st

WRAPPING_ROW_PX = 62
"""Only a row over 4 rem wraps its text."""
_ROW_PX, _PADDING_PX, _WIDEST_PX = 33, 20, 420
_LETTER_PX, _WIDE_LETTER_PX = 6.2, 7.5


def show_table(
    table: pd.DataFrame,
    alt: str,
    figures: Collection[str] = (),
    rows: int = 10,
    wraps: bool = False,
    **options: Any,
) -> Any:
    """`figures` names columns of text that hold amounts, and `rows` is how many show at once.

    A table that `wraps` has tall rows, for a column of sentences.
    """
    row_px = WRAPPING_ROW_PX if wraps else _ROW_PX
    if wraps:
        options["row_height"] = row_px
    columns: dict[str, Any] = {}
    for name, values in table.items():
        if values.dtype.kind in "iuf":
            columns[str(name)] = st.column_config.NumberColumn(
                format="localized", alignment="right"
            )
        elif values.dtype.kind == "O":
            columns[str(name)] = st.column_config.TextColumn(
                width=_width_px(str(name), values), alignment="right" if name in figures else None
            )
    # A category column would carry all its values to the browser, not only those shown.
    categories = {name: "str" for name, kind in table.dtypes.items() if kind == "category"}
    return st.dataframe(
        table.astype(categories) if categories else table,
        # Headers keep to the left, so a stretched column would put its figures under the next.
        width="content",
        height=_ROW_PX + row_px * rows + 1 if len(table) > rows else "content",
        hide_index=True,
        column_config=columns,
        placeholder="–",
        alt=alt,
        **options,
    )


def _width_px(name: str, values: "pd.Series[Any]") -> int:
    """Left alone, a column stays as wide as the first few rows that it ever showed."""
    longest = max(map(str, values.tolist()), key=len, default="")
    widths = (
        sum(
            _WIDE_LETTER_PX if letter.isupper() or letter.isdigit() else _LETTER_PX
            for letter in text
        )
        for text in (name, longest)
    )
    return min(round(_PADDING_PX + max(widths)), _WIDEST_PX)
