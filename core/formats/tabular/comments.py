"""Comment lines and rules in delimited text, told from rows that only start like a comment."""

import re
from collections import Counter

from core.base.wording import plural
from core.formats.limits import MOST_ROWS, check_count
from core.formats.tabular.layout import is_figure

_HEAD_CHARACTERS = 4096
_QUOTED_OR_MARKED = re.compile(
    r'(?<![^\t;,|\n])"(?:[^"]|"")*+"|^(?P<marked>(?:#|//|```|(?=[-+|=: ]*+\r?$).*?---).*)',
    re.MULTILINE,
)
_QUOTED = re.compile(r'"[^"]*"')
_ANNOTATION = re.compile(r"#(group|datatype|default),")  # InfluxDB's.
_NEVER_A_ROW = re.compile(r"(#+|//)(\s|$)|```|[-+|=: ]*---")
_SPREADSHEET_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])")


def without_comments(text: str, source: str) -> tuple[str, list[str]]:
    """Empty comments and rules, so that line numbers stay true, and note any that may be rows."""
    head = text[:_HEAD_CHARACTERS]
    if "#" not in text and "---" not in head and not head.startswith(("//", "```")):
        return text, []
    check_count(text.count("\n") - 1, MOST_ROWS, "rows", source)
    lines = [line for line in head.split("\n") if line.strip()]
    shapes = Counter(
        (separator, len(cells))
        for line in lines
        for separator in "\t;,|"
        if not _NEVER_A_ROW.match(line) and len(cells := _cells(line, separator)) > 1
    )
    separator, width = max(shapes, key=shapes.__getitem__, default=("\t", 1))
    if text.startswith("#") and len(lines) > 1 and _is_header(lines[0], lines[1], separator):
        text = text.lstrip("# ")
    marked = text.count("\n#") - text.count("\n# ")
    mostly_marked = width == 1 and 2 * marked > text.count("\n")
    skipped, kept = [], []

    def emptied(found: re.Match[str]) -> str:
        line = found["marked"]
        if line is None or _SPREADSHEET_ERROR.match(line):
            return found[0]
        if _ANNOTATION.match(line):
            return ""
        cells = _cells(line, separator)
        if not _NEVER_A_ROW.match(line) and (mostly_marked or _is_row(cells, width)):
            kept.append(found.start())
            return line
        if len(cells) == width and line.startswith(("#", "//")):
            skipped.append(found.start())
        return ""

    last = max(text.rfind("\n#"), text.rfind("\n```"), len(head))
    end = text.find("\n", last + 1) + 1 or len(text)
    if text.count('"', 0, end) % 2:
        end = len(text)
    without = _QUOTED_OR_MARKED.sub(emptied, text[:end]) + text[end:]

    def counted(starts: list[int]) -> str:
        first = text.count("\n", 0, starts[0]) + 1
        return f"{plural(len(starts), 'line')} with # in front, from line {first},"

    notes = [f"Skipped {counted(skipped)} as commented out."] if skipped else []
    if kept := [start for start in kept if start]:
        notes.append(f"Read {counted(kept)} as data. A comment needs a blank after its #.")
    return without, notes


def _cells(line: str, separator: str) -> list[str]:
    """Good enough to tell a line's shape."""
    return _QUOTED.sub("x", line).split(separator)


def _is_row(cells: list[str], width: int) -> bool:
    """A remark has blanks between its words, and after its commas."""
    if len(cells) < 2:
        return False
    return " " not in cells[0].strip() or (len(cells) >= width and not cells[1].startswith(" "))


def _is_header(comment: str, below: str, separator: str) -> bool:
    """NumPy, gnuplot and people write the header as a comment, straight above the first row."""
    names, cells = _cells(comment.lstrip("# "), separator), _cells(below, separator)
    if len(names) != len(cells) or len(names) < 2 or not names[0] or _ANNOTATION.match(comment):
        return False
    return is_figure(below) or (any(map(is_figure, cells)) and f"{separator} " not in comment)
