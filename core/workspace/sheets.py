"""What a user has said of uploaded tables, so that the same one is never asked about twice."""

from collections.abc import Collection, Mapping, Sequence
from typing import Self

from core.base.model import Frozen
from core.formats.cluster.files import ClusterOptions
from core.formats.cluster.states import MEANING_OF
from core.formats.options import ReadOptions
from core.formats.tabular.mapping import CellAnswers, Match

_MOST_SHEETS = 50
_ABOUT_ONE_FILE = ("sheets", "skip_totals", "empty_as_zero", "partial")
"""Answers that need not hold for another file with the same header."""


class SheetAnswers(Frozen):
    kind: str
    """What the table lists: hosts, allocations, events or tiers."""
    source: str
    digest: str
    """Of the file's content, which is never kept: its other columns may hold secrets."""
    header: tuple[str, ...] = ()
    columns: tuple[tuple[str, str, str], ...] = ()
    """The user's matches, each a field, a column and a unit."""
    answers: tuple[tuple[str, str], ...] = ()
    """By the option of each question."""

    def answering(self, answers: Mapping[str, str]) -> Self:
        """An empty answer withdraws the earlier one."""
        merged = dict(self.answers) | dict(answers)
        return self.replace(answers=tuple(pair for pair in merged.items() if pair[1]))

    def without_answers(self, options: Collection[str]) -> Self:
        return self.answering(dict.fromkeys(options, ""))


Sheets = tuple[SheetAnswers, ...]


def recalled(sheets: Sheets, new: SheetAnswers) -> SheetAnswers:
    """Add what was last said of this very file or, once its header is known, of one like it."""
    for old in reversed(sheets):
        if old.kind == new.kind and old.digest == new.digest and not new.header:
            return old.replace(source=new.source)
        if old.kind == new.kind and old.header == new.header:
            lasting = old.without_answers(_ABOUT_ONE_FILE).answering(dict(new.answers))
            return new.replace(columns=old.columns, answers=lasting.answers)
    return new


def sheet_of(sheets: Sheets, kind: str, source: str) -> SheetAnswers | None:
    """How the file of this name was last read."""
    return next((sheet for sheet in sheets if (sheet.kind, sheet.source) == (kind, source)), None)


def remembering(sheets: Sheets, read: Sequence[SheetAnswers]) -> Sheets:
    for new in read:
        old = sheet_of(sheets, new.kind, new.source)
        sheets = sheets if old == new else (*(sheet for sheet in sheets if sheet != old), new)
    return sheets[-_MOST_SHEETS:]


def matches_in(sheet: SheetAnswers) -> tuple[Match, ...]:
    return tuple(
        Match(field=name, column=column, unit=unit) for name, column, unit in sheet.columns
    )


def options_in(sheet: SheetAnswers) -> ClusterOptions:
    answers, matches = dict(sheet.answers), matches_in(sheet)
    reading, cells = (
        {name: answers[name] for name in model.model_fields if name in answers}
        for model in (ReadOptions, CellAnswers)
    )
    statuses = tuple(
        (option.removeprefix(MEANING_OF), meaning)
        for option, meaning in sheet.answers
        if option.startswith(MEANING_OF)
    )
    return ClusterOptions(
        host_columns=matches,
        allocation_columns=matches,
        statuses=statuses,
        reading=ReadOptions.model_validate(reading),
    ).replace(**cells)
