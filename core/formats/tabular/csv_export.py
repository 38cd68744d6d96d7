"""Write tables that are safe to open in a spreadsheet, and that read back unchanged."""

import csv
import re

import pandas as pd

from core.formats.cells.numbers import TELLING
from core.formats.cells.raw_table import NO_NAMES
from core.formats.tabular.filler import LABEL

# Text that starts so gets an apostrophe in front. A spreadsheet would run = + - @ as a formula,
# a reader would trim the blanks, and an apostrophe of the text's own must survive the way back.
GUARDED_START = r"[=+\-@'\t\r\n ]"
# So does a cell that a reader would take for a total's label, no name, or a sign of decimal commas.
_NO_NAME = "|".join(map(re.escape, sorted(NO_NAMES)))
GUARDED_CELL = rf"{GUARDED_START}|(?:(?i:{LABEL})|{_NO_NAME}|{TELLING[True].pattern})$"


def write_csv(frame: pd.DataFrame) -> bytes:
    """Text stays text in a spreadsheet, and `read_table` takes the guards off again."""
    safe = frame.reset_index(drop=True)
    for position, (_, column) in enumerate(frame.items()):
        if column.dtype.kind == "O":
            safe.isetitem(position, _guard(column, GUARDED_CELL).to_numpy())
    header = _guard(pd.Series(frame.columns), GUARDED_START).tolist()
    text = safe.to_csv(
        index=False, header=header, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n"
    )
    # Without the byte order mark, Excel reads UTF-8 as a local code page.
    return text.encode("utf-8-sig")


def _guard(texts: "pd.Series[str]", pattern: str) -> "pd.Series[str]":
    return texts.astype("str").str.replace(f"^({pattern})", r"'\1", regex=True)
