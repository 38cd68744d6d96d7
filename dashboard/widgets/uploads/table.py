"""Take tables in place: ask what they leave open, match their columns, and load them once."""

from collections.abc import Callable, Collection, Mapping, Sequence

import streamlit as st
from pydantic import ValidationError

from core.base.wording import first_few
from core.errors import InputError, Question, problems_in
from core.formats.cells.raw_table import Table
from core.formats.cluster.files import Document
from core.formats.tabular.mapping import ColumnMap, Field, Match, columns_of, propose
from core.workspace import Workspace
from core.workspace.sheets import SheetAnswers, matches_in
from dashboard.widgets.page import escape, refusals, show_refusal
from dashboard.widgets.uploads import inbox, questions
from dashboard.widgets.uploads.inbox import Upload

Load = Callable[[Document, Upload], tuple[str, Workspace]]
"""Gives a change's name and its workspace."""
_SPEED, _EMPTY_AS_ZERO = "mhz_per_core", "empty_as_zero"
"""The answers that the form for columns takes, besides columns."""
_LEFT_OUT = "(left out)"
_BOX_PX, _GAP_PX = 185, 15
_MEANINGS = {
    "id": "The task's own name or id.",
    "job": "The job that the task is an instance of.",
    "host": "The machine's name.",
    "status": "For a task, such as running or pending. For a host, such as ready or down.",
    "tier": "A whole number. Tier 0 goes first.",
    "bucket": "Who holds the guarantee: a team, an owner or a namespace.",
    "instance": "The task's number within its job.",
    "production": "True or false. SLA measures the two apart.",
    "service": "False for batch work, which has no uptime.",
    "revocable": "True if the task may be evicted to make room.",
    "count": "How many such tasks the row stands for. Leave it out if each row is one task.",
}


def table_uploader(
    kind: str, help_text: str, fields: Sequence[Field], load: Load, loaded_source: str | None
) -> None:
    """One file at a time. A refusal loses nothing."""
    sources = [loaded_source] if loaded_source else []
    inbox.follow(kind, sources)
    inbox.box(kind, help_text)
    for upload in inbox.waiting(kind):
        if upload.is_due:
            upload.is_due, upload.error = False, None
            try:
                inbox.load(*load(upload.document(), upload), [upload])
                st.rerun()
            except (InputError, ValidationError) as error:
                upload.error = _without_speed(error)
        show_waiting(upload, fields)
    show_corrections(kind, sources, fields)


def _without_speed(error: InputError | ValidationError) -> InputError | ValidationError:
    """Only hosts and allocations can be told the speed of a core."""
    for problem in problems_in(error):
        if isinstance(problem, Question) and problem.option == _SPEED:
            return InputError(f"{problem} Give CPU in cores.")
    return error


def show_waiting(upload: Upload, fields: Sequence[Field]) -> None:
    """Say why a file is not loaded yet, and take the answers."""
    problems = problems_in(upload.error) if upload.error else ()
    options = {_SPEED, *(field.name for field in fields)} if upload.table is not None else set()
    in_form = [p for p in problems if isinstance(p, Question) and p.option in options]
    others = [problem for problem in problems if problem not in in_form]
    asked = [problem for problem in others if isinstance(problem, Question)]
    with st.container(border=True):
        with st.container(horizontal=True, vertical_alignment="center"):
            state = "stays as it was read" if upload.is_correction else "is not loaded yet"
            state += "" if problems else ": it waits for another file here"
            st.markdown(f"**{escape(upload.sheet.source)}** {state}.", width="content")
            if st.button("Discard", key=f"{upload.key}:discard", type="tertiary"):
                inbox.discard(upload)
                st.rerun()
        if refused := [problem for problem in others if problem not in asked]:
            show_refusal(InputError(*refused))
        if answers := questions.answers(upload.key):
            questions.forget(upload.key)
            _read_as(upload, upload.sheet.answering(answers))
        if asked:
            questions.ask(InputError(*asked), upload.key)
        _show_columns(upload, upload.sheet, fields, in_form)


def show_corrections(
    kind: str, sources: Collection[str], fields: Sequence[Field], asked: Sequence[Question] = ()
) -> None:
    """Offer to read loaded tables in another way."""
    for sheet, upload in inbox.loaded(kind, sources):
        about_it = [question for question in asked if question.source == sheet.source]
        if upload:
            _show_columns(upload, sheet, fields, about_it)
        else:
            again = f"To change how {sheet.source} is read, upload it again. Your answers are kept."
            st.caption(escape(again))


def _show_columns(
    upload: Upload, sheet: SheetAnswers, fields: Sequence[Field], asked: Sequence[Question]
) -> None:
    if (table := upload.table) is not None and fields:
        said = _column_form(table, fields, sheet, asked, upload.key, upload.is_refused)
        if said:
            _read_as(upload, said)
    if answers := {o: text for o, text in sheet.answers if o not in (_SPEED, _EMPTY_AS_ZERO)}:
        listed = "; ".join(
            f"{option.replace('_', ' ')}: {text}" for option, text in answers.items()
        )
        with st.container(horizontal=True, vertical_alignment="center"):
            st.caption(escape(f"You said of {sheet.source}: {listed}."), width="content")
            if st.button("Answer again", key=f"{upload.key}:anew", type="tertiary"):
                _read_as(upload, sheet.without_answers(answers))


def _read_as(upload: Upload, sheet: SheetAnswers) -> None:
    inbox.read_as(upload, sheet)
    st.rerun()


def _column_form(
    table: Table,
    fields: Sequence[Field],
    sheet: SheetAnswers,
    asked: Sequence[Question],
    key: str,
    is_refused: bool = False,
) -> SheetAnswers | None:
    """Give what the user says of the table, on the run in which the form is sent."""
    given = {match.field: match for match in matches_in(sheet)}
    matches = propose(table, fields, ColumnMap(matches=tuple(given.values())))[0]
    questions = {question.option: question for question in asked}
    used = {column.name for match in matches.values() for column in columns_of(table, match)}
    spare = [name for name in table.names if name not in used]
    # A spare column may be a field under another name. Those of hosts are their attributes.
    doubtful = bool(spare and not given and len(matches) < len(fields) and sheet.kind != "hosts")
    label, key = f"Columns and units of {escape(table.source)}", f"{key}-{hash(sheet)}"
    expanded = bool(asked) or doubtful or is_refused
    with (
        st.expander(label, expanded=expanded, icon=":material/view_column:"),
        st.form(f"{key}:columns", border=False),
    ):
        for question in asked:
            line = f"Line {question.line}: " if question.line else ""
            sentence = line + question.message
            st.warning(escape(sentence[0].upper() + sentence[1:]), icon=":material/help:")
        if doubtful and not asked:
            listed = escape(first_few(spare, 12))
            st.markdown(f"**Not matched:** {listed}. Choose below any that you need.")
        ordered = sorted(fields, key=lambda field: (field.name not in questions, not field.units))
        with st.container(horizontal=True):
            chosen = [
                _match(table, f, matches.get(f.name), given.get(f.name), questions.get(f.name), key)
                for f in ordered
            ]
        answers = _cell_answers(dict(sheet.answers), asked, key)
        if st.form_submit_button("Read with these columns", type="primary"):
            with refusals():
                changed = tuple(filter(None, chosen))
                propose(table, fields, ColumnMap(matches=changed))
                columns = tuple((match.field, match.column, match.unit) for match in changed)
                return sheet.replace(columns=columns).answering(answers)
    return None


def _cell_answers(held: Mapping[str, str], asked: Sequence[Question], key: str) -> dict[str, str]:
    causes, answers = {question.cause for question in asked}, {}
    if _SPEED in held or "core_speed_unknown" in causes:
        speed = st.number_input(
            "MHz per core",
            1.0,
            1e6,
            float(held[_SPEED]) if _SPEED in held else None,
            100.0,
            format="%.10g",
            key=f"{key}:speed",
            width=_BOX_PX,
        )
        answers[_SPEED] = f"{speed:.10g}" if speed else ""
    if _EMPTY_AS_ZERO in held or "size_empty" in causes:
        is_zero = st.checkbox("Count empty sizes as 0", _EMPTY_AS_ZERO in held, key=f"{key}:empty")
        answers[_EMPTY_AS_ZERO] = "true" * is_zero
    return answers


def _match(
    table: Table,
    field: Field,
    found: Match | None,
    given: Match | None,
    question: Question | None,
    key: str,
) -> Match | None:
    """None where the user has said nothing, so that a later question is still asked."""
    columns = [_LEFT_OUT] * (not field.required) + list(table.names)
    doubted = [choice.value for choice in question.choices] if question else []
    if field.units and len(doubted) == 2 and set(doubted) <= set(columns):
        columns.append("*".join(doubted))
    # Where only the unit is in doubt, every answer names the same column.
    named = {answer if answer in columns else answer.rpartition(":")[0] for answer in doubted}
    likely = (named.pop() if len(named) == 1 else None) if question else _LEFT_OUT
    current = found.column if found else likely
    columns += [current] if current and current not in columns else []
    width = 2 * _BOX_PX + _GAP_PX if field.units else _BOX_PX
    with st.container(horizontal=True, width=width, gap="xsmall", vertical_alignment="bottom"):
        column = st.selectbox(
            field.name,
            columns,
            index=columns.index(current) if current else None,
            accept_new_options=bool(field.units),
            placeholder="Choose a column",
            key=f"{key}:{field.name}:{current}",
            help="To multiply two columns, type a*b." if field.units else _MEANINGS.get(field.name),
        )
        unit = None
        if names := [unit.name for unit in field.units]:
            # A unit that was only found is not chosen, or it would pass to another column.
            unit = st.selectbox(
                f"Unit of {field.name}",
                names,
                index=names.index(given.unit) if given and given.unit in names else None,
                placeholder=found.unit if found else "Unit",
                key=f"{key}:{field.name}:unit",
                label_visibility="collapsed",
                width=125,
            )
    if column is None or not (given or question or unit or column != current):
        return None
    if column == _LEFT_OUT:
        return Match(field=field.name)
    return Match(field=field.name, column=column, unit=unit or "")
