"""Take tables in place: ask what they leave open, load them once, and let them be corrected."""

from collections.abc import Callable, Collection, Sequence

import streamlit as st
from pydantic import ValidationError

from core.errors import InputError, Question, problems_in
from core.formats.cluster.files import Document
from core.formats.options import ReadOptions
from core.formats.tabular.mapping import Field, Match
from core.workspace import Workspace
from core.workspace.sheets import SheetAnswers, matches_in, options_in
from dashboard.widgets.page import escape, show_refusal
from dashboard.widgets.uploads import inbox, questions
from dashboard.widgets.uploads.column_mapping import EMPTY_AS_ZERO, SPEED, column_form
from dashboard.widgets.uploads.inbox import Upload

Load = Callable[[Document, tuple[Match, ...], ReadOptions, bool], tuple[str, Workspace]]
"""Gives a change's name and its workspace. The last argument marks a correction."""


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
                document, reading = upload.document(), options_in(upload.sheet).reading
                change = load(document, matches_in(upload.sheet), reading, upload.is_correction)
                inbox.load(*change, [upload])
                st.rerun()
            except (InputError, ValidationError) as error:
                upload.error = _without_speed(error)
        show_waiting(upload, fields)
    show_corrections(kind, sources, fields)


def _without_speed(error: InputError | ValidationError) -> InputError | ValidationError:
    """Only hosts and allocations can be told the speed of a core."""
    for problem in problems_in(error):
        if isinstance(problem, Question) and problem.option == SPEED:
            return InputError(f"{problem} Give CPU in cores.")
    return error


def show_waiting(upload: Upload, fields: Sequence[Field]) -> None:
    """Say why a file is not loaded yet, and take the answers."""
    problems = problems_in(upload.error) if upload.error else ()
    options = {SPEED, *(field.name for field in fields)} if upload.table is not None else set()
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
    table = upload.table
    if table is not None and fields:
        is_refused = upload.is_refused
        if said := column_form(table, fields, sheet, asked, upload.key, is_refused):
            _read_as(upload, said)
    if answers := {o: text for o, text in sheet.answers if o not in (SPEED, EMPTY_AS_ZERO)}:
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
