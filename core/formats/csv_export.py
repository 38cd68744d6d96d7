"""Write tables that are safe to open in a spreadsheet."""

import csv

import pandas as pd

# Text that starts so gets an apostrophe in front. A spreadsheet would run = + - @ as a formula,
# a reader would trim the blanks, and an apostrophe of the text's own must survive the way back.
GUARDED = r"[=+\-@'\t\r\n ]"


def write_csv(frame: pd.DataFrame) -> bytes:
    """Text stays text in a spreadsheet, and `read_table` takes the guards off again."""
    safe = frame.reset_index(drop=True)
    for position, (_, column) in enumerate(frame.items()):
        if column.dtype.kind == "O":
            safe.isetitem(position, _guard(column).to_numpy())
    header = _guard(pd.Series(frame.columns)).tolist()
    text = safe.to_csv(
        index=False, header=header, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n"
    )
    # Without the byte order mark, Excel reads UTF-8 as a local code page.
    return text.encode("utf-8-sig")


def _guard(texts: "pd.Series[str]") -> "pd.Series[str]":
    return texts.astype("str").str.replace(f"^({GUARDED})", r"'\1", regex=True)
