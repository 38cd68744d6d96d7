"""What a table of hosts or tasks leaves open about their sizes."""

import numpy as np

from core.base.model import Bools
from core.base.wording import plural
from core.errors import Question
from core.formats.cells.raw_table import quoted
from core.formats.tabular.mapped_table import MappedTable

_NEEDED = ("cpu", "mem_mb")
"""Disk, GPUs and network that a table leaves out are 0. These two never are."""


def open_sizes(mapped: MappedTable, counted: Bools) -> tuple[Question, ...]:
    """Word what is unknown of the `counted` rows' CPU and memory, for whatever needs it to ask."""
    questions = []
    for name in _NEEDED if counted.any() else ():
        empty = np.flatnonzero(counted & mapped.empty_amounts.get(name, False))
        if mapped.is_unanswered(name):
            mapped.notes.append(f"No column was found for {name}.")
            questions.append(mapped.missing(name).replace(cause="size_missing"))
        elif len(empty) and not mapped.column_map.empty_as_zero:
            column = quoted(mapped.matches[name].column)
            message = f"{column} has {plural(len(empty), 'cell')} with no size. Is that 0?"
            question = Question(
                **dict(mapped.table.problem(message, int(empty[0]))),
                cause="size_empty",
                option=name,
                flag="--empty-as-zero, or fill them in",
            )
            questions.append(question)
    return tuple(questions)
