"""A reader's options, from what the user has said of a table."""

from core.formats.cluster.files import ClusterOptions
from core.formats.cluster.states import MEANING_OF
from core.formats.options import ReadOptions
from core.formats.tabular.mapping import CellAnswers, Match
from core.workspace.sheets import SheetAnswers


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
