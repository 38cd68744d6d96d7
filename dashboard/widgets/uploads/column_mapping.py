"""A form that matches a table's columns and units to a reader's fields."""

from collections.abc import Mapping, Sequence

import streamlit as st

from core.base.wording import first_few
from core.errors import Question
from core.formats.cells.raw_table import Table
from core.formats.tabular.mapping import ColumnMap, Field, Match, columns_of, propose
from core.workspace.sheets import SheetAnswers, matches_in
from dashboard.widgets.page import escape, refusals

SPEED, EMPTY_AS_ZERO = "mhz_per_core", "empty_as_zero"
"""The answers that this form takes, besides columns."""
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


def column_form(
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
    if SPEED in held or "core_speed_unknown" in causes:
        speed = st.number_input(
            "MHz per core",
            1.0,
            1e6,
            float(held[SPEED]) if SPEED in held else None,
            100.0,
            format="%.10g",
            key=f"{key}:speed",
            width=_BOX_PX,
        )
        answers[SPEED] = f"{speed:.10g}" if speed else ""
    if EMPTY_AS_ZERO in held or "size_empty" in causes:
        is_zero = st.checkbox("Count empty sizes as 0", EMPTY_AS_ZERO in held, key=f"{key}:empty")
        answers[EMPTY_AS_ZERO] = "true" * is_zero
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
