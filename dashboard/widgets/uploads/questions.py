"""The one short form that asks what a file leaves open."""

import re
from collections.abc import Iterable, Mapping, Sequence

import streamlit as st
from pydantic import ValidationError

from core.errors import Choice, InputError, Question, problems_in
from core.formats.options import EVERY_SHEET, ReadOptions, zone_names
from dashboard.widgets.page import escape, show_refusal

_LABELS = {
    "timezone": "Time zone",
    "day_first": "Order of day and month",
    "time_column": "Time column",
    "step_s": "Time between rows",
    "bin_s": "Count requests per",
    "duplicates": "Where one time has several values",
    "decimal_comma": "Decimal mark",
    "day_numbers": "What the times count",
    "m_means": "What m stands for",
    "sheets": "Sheet",
    "skip_totals": "This row",
}
_OPEN_ENDED = {"timezone", "step_s", "bin_s"}
_MOST_RADIO_BUTTONS = 6
_MOST_MESSAGES = 5
_TABLE_OF_SHEET = re.compile("^(hosts|allocations|events|tiers)=")


def answers(key: str) -> dict[str, str]:
    """What the user has answered under this key, by `Question.option`.

    Put the upload's `file_id` in the key, so that a new file is asked afresh.
    """
    return dict(st.session_state.get(f"{key}:answers", {}))


def reading(key: str) -> ReadOptions:
    """The answers that every table reader takes."""
    return _options_among(answers(key))


def _options_among(given: Mapping[str, str]) -> ReadOptions:
    return ReadOptions.model_validate({o: given[o] for o in ReadOptions.model_fields if o in given})


def ask(error: InputError | ValidationError, key: str) -> None:
    """Show an error's refusals, and a form for its questions. Answering reruns the page."""
    problems = problems_in(error)
    questions: dict[str, list[Question]] = {}
    for problem in problems:
        if isinstance(problem, Question):
            questions.setdefault(problem.option, []).append(problem)
    if refused := [problem for problem in problems if not isinstance(problem, Question)]:
        show_refusal(InputError(*refused))
        if answers(key):
            st.button("Answer again", key=f"{key}:again", on_click=forget, args=(key,))
    if not questions:
        return
    with st.form(f"{key}:form"):
        given = {option: _field(asked, key) for option, asked in questions.items()}
        submitted = st.form_submit_button("Read with these answers", type="primary")
        if submitted and _accept(given, key):
            st.rerun()


def forget(key: str) -> None:
    st.session_state.pop(f"{key}:answers", None)


def _field(asked: Sequence[Question], form_key: str) -> str | None:
    """One answer for all that ask the same. None is preselected, since a guess may be wrong."""
    for message in list(dict.fromkeys(map(str, asked)))[:_MOST_MESSAGES]:
        st.markdown(f":material/help: {escape(message)}")
    question = asked[0]
    # With the question in the key, the next one of its kind does not inherit this answer.
    key = f"{form_key}:{question.option}:{hash(question)}"
    label = _LABELS.get(question.option, escape(question.option.replace("_", " ").capitalize()))
    meanings = {choice.value: choice.explanation for choice in question.choices}
    if not meanings:
        return st.text_input(label, key=key)
    if question.option in _OPEN_ENDED or len(meanings) > _MOST_RADIO_BUTTONS:
        more: Iterable[str] = zone_names().values() if question.option == "timezone" else ()
        return st.selectbox(
            label,
            list(dict.fromkeys([*meanings, *more])),
            index=None,
            format_func=lambda value: " · ".join(filter(None, [value, meanings.get(value)])),
            placeholder="Choose or type one",
            accept_new_options=question.option in _OPEN_ENDED,
            key=key,
        )
    shown = {choice.value: _shown(choice) for choice in question.choices}
    return st.radio(
        label,
        list(shown),
        index=None,
        format_func=lambda value: escape(shown[value][0]),
        captions=[escape(caption) for _, caption in shown.values()],
        key=key,
    )


def _shown(choice: Choice) -> tuple[str, str]:
    """A radio button's label and caption. Some values mean something only to the reader."""
    if choice.value in ("true", "false", EVERY_SHEET) and choice.explanation:
        return choice.explanation, ""
    return _TABLE_OF_SHEET.sub("", choice.value), choice.explanation


def _accept(given: Mapping[str, str | None], key: str) -> bool:
    filled = {option: value for option, value in given.items() if value}
    if len(filled) < len(given):
        st.warning("Each question needs an answer.", icon=":material/warning:")
        return False
    try:
        _options_among(filled)
    except ValidationError as error:
        show_refusal(error)
        return False
    st.session_state[f"{key}:answers"] = answers(key) | filled
    return True
