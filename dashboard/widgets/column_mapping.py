"""A form that matches a table's columns and units to a reader's fields."""

from collections.abc import Sequence

import streamlit as st

from core.errors import Question
from core.formats.cluster.tables import HOST_FIELDS
from core.formats.mapping import ColumnMap, Field, Match, columns_of, propose
from core.formats.table import Table
from core.wording import first_few
from dashboard.widgets.page import escape, refusals

_LEFT_OUT = "(left out)"
_BOX_PX, _GAP_PX = 185, 15
_MEANINGS = {
    "id": "The task's own name or id.",
    "job": "The job that the task is an instance of.",
    "host": "The machine's name.",
    "status": "Such as running or pending. Pending tasks with no host are the queue.",
    "tier": "A whole number. Tier 0 goes first.",
    "bucket": "Who holds the guarantee: a team, an owner or a namespace.",
    "instance": "The task's number within its job.",
    "production": "True or false. SLA measures the two apart.",
    "service": "False for batch work, which has no uptime.",
    "revocable": "True if the task may be evicted to make room.",
    "count": "How many such tasks the row stands for. Leave it out if each row is one task.",
}


def column_mapping(table: Table, fields: Sequence[Field], key: str) -> tuple[Match, ...] | None:
    """Give the user's matches, or None while a question is open. Put the file's id in the key."""
    given: tuple[Match, ...] = st.session_state.get(f"{key}:matches", ())
    matches, problems = propose(table, fields, ColumnMap(matches=given))
    questions = {problem.option: problem for problem in problems if isinstance(problem, Question)}
    label = f"Columns and units of {escape(table.source)}"
    used = {column.name for match in matches.values() for column in columns_of(table, match)}
    spare = [name for name in table.names if name not in used]
    # A spare column may be a field under another name. Those of hosts are their attributes.
    doubtful = bool(spare and not given and len(matches) < len(fields) and fields != HOST_FIELDS)
    with (
        st.expander(label, expanded=bool(questions) or doubtful, icon=":material/view_column:"),
        st.form(f"{key}:form", border=False),
    ):
        for question in questions.values():
            sentence = question.message[0].upper() + question.message[1:]
            st.warning(escape(sentence), icon=":material/help:")
        if doubtful and not questions:
            listed = escape(first_few(spare, 12))
            st.markdown(f"**Not matched:** {listed}. Choose below any that you need.")
        ordered = sorted(fields, key=lambda field: (field.name not in questions, not field.units))
        with st.container(horizontal=True):
            chosen = [
                _match(table, field, matches.get(field.name), questions.get(field.name), key)
                for field in ordered
            ]
        if st.form_submit_button("Read with these columns", type="primary"):
            with refusals():
                changed = tuple(match for match in chosen if match)
                propose(table, fields, ColumnMap(matches=changed))
                st.session_state[f"{key}:matches"] = changed
                st.rerun()
    return None if questions else given


def _match(
    table: Table, field: Field, match: Match | None, question: Question | None, key: str
) -> Match | None:
    columns = [_LEFT_OUT] * (not field.required) + list(table.names)
    doubted = [choice.value for choice in question.choices] if question else []
    if field.units and len(doubted) == 2 and set(doubted) <= set(columns):
        columns.append("*".join(doubted))
    # Where only the unit is in doubt, every answer names the same column.
    named = {answer.rpartition(":")[0] for answer in doubted} & set(table.names)
    current = match.column if match else next(iter(named), None) if question else _LEFT_OUT
    columns += [current] if current and current not in columns else []
    width = 2 * _BOX_PX + _GAP_PX if field.units else _BOX_PX
    with st.container(horizontal=True, width=width, gap="xsmall", vertical_alignment="bottom"):
        column = st.selectbox(
            escape(field.name),
            columns,
            index=columns.index(current) if current else None,
            accept_new_options=bool(field.units),
            placeholder="Choose a column",
            key=f"{key}:{field.name}",
            help="To multiply two columns, type a*b." if field.units else _MEANINGS.get(field.name),
        )
        unit = None
        if names := [unit.name for unit in field.units]:
            unit = st.selectbox(
                f"Unit of {field.name}",
                names,
                index=names.index(match.unit) if match else None,
                placeholder="Unit",
                key=f"{key}:{field.name}:unit",
                label_visibility="collapsed",
                width=125,
            )
    if column is None or (named and column in named and not unit):
        return None
    return Match(field=field.name, column="" if column == _LEFT_OUT else column, unit=unit or "")
