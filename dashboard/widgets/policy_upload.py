"""Take a policy file or a job file in place, and ask for what it leaves open."""

import streamlit as st

from core.durations import format_duration, parse_duration
from core.errors import InputError, Question
from core.formats.policies import read_policy
from core.scaling.policy import PolicyOptions, PolicySource
from dashboard import state
from dashboard.widgets.page import escape, refusals

_AGENT_DEFAULTS = {
    "default_cooldown_s": "default_cooldown",
    "default_evaluation_interval_s": "default_evaluation_interval",
}


def policy_uploader(key: str) -> None:
    """Make the uploaded policy current and candidate, once. A refusal changes nothing."""
    upload = st.file_uploader(
        "Policy or job file",
        key=f"{key}-file",
        help="A Nomad job file in HCL or JSON, an autoscaler policy file, or a reply of Nomad's "
        "scaling policy API.",
    )
    if upload is None:
        return
    prefix = f"{key}-{upload.file_id}"
    # What was asked stays on show after it is answered, so that an answer can be changed.
    asked: dict[tuple[str, str], Question] = st.session_state.setdefault(f"{prefix}-asked", {})
    with refusals():
        name, options = _answers(prefix, list(asked.values()))
        if st.session_state.get(f"{prefix}-loaded") == (name, options):
            return
        source = PolicySource(file_name=upload.name, content=upload.getvalue(), options=options)
        try:
            policy = read_policy(source, name)
        except InputError as error:
            questions = {(p.cause, p.option): p for p in error.problems if isinstance(p, Question)}
            if questions.keys() - asked.keys():
                asked |= questions
                st.rerun()
            if faults := [p for p in error.problems if not isinstance(p, Question)]:
                raise InputError(*faults) from error
            return
        state.keep(state.workspace().with_policy(source, policy))
        st.session_state[f"{prefix}-loaded"] = (name, options)
        st.rerun()


def _answers(prefix: str, questions: list[Question]) -> tuple[str | None, PolicyOptions]:
    name = None
    for question in questions:
        if question.choices:
            notes = {choice.value: choice.explanation for choice in question.choices}
            name = st.selectbox(
                f"Which of its {len(notes)} policies?",
                list(notes),
                index=None,
                format_func=lambda value, notes=notes: f"{value} ({notes[value]})",  # type: ignore[misc]
                key=f"{prefix}-policy",
                help="In a job file, a policy has the name of its group.",
            )
    variables = _variables(prefix, [question for question in questions if not question.choices])
    usual = PolicyOptions()
    with st.expander("The autoscaler agent's defaults"):
        written = {
            field: st.text_input(
                f"`{label}`",
                format_duration(getattr(usual, field)),
                key=f"{prefix}-{field}",
                help="From the policy block of the agent's own config. It applies where the "
                "file sets none.",
            )
            for field, label in _AGENT_DEFAULTS.items()
        }
    seconds = {field: parse_duration(text.strip() or "0") for field, text in written.items()}
    return name, usual.replace(variables=variables, **{f: s for f, s in seconds.items() if s})


def _variables(prefix: str, questions: list[Question]) -> tuple[tuple[str, str], ...]:
    if not questions:
        return ()
    with st.form(f"{prefix}-variables"):
        st.caption("The policy uses variables that have no default. Give what you deploy with.")
        values = {
            question.option: st.text_input(
                escape(f"var.{question.option}"),
                key=f"{prefix}-var-{question.option}",
                help=f"Declared on line {question.line}. Write it as you would after -var.",
            )
            for question in questions
        }
        st.form_submit_button("Use these values", type="primary")
    return tuple((name, value) for name, value in values.items() if value)
