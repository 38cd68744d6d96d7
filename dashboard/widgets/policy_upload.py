"""Take a policy file or a job file in place, and ask for what it leaves open."""

import streamlit as st

from core.durations import format_duration, parse_duration
from core.errors import InputError, Question
from core.formats.policies import LARGEST_FILE_BYTES, read_policy
from core.scaling.policy import PolicyOptions, PolicySource
from dashboard import state
from dashboard.widgets.page import escape, refusals
from dashboard.widgets.questions import answers, ask

_AGENT_DEFAULTS = ("default_cooldown", "default_evaluation_interval")


def policy_uploader(key: str) -> None:
    """Make the uploaded policy current and candidate, once. A refusal changes nothing."""
    upload = st.file_uploader(
        "Policy or job file",
        key=f"{key}-file",
        max_upload_size=LARGEST_FILE_BYTES // 2**20,
        help="A Nomad job file in HCL or JSON, an autoscaler policy file, or a reply of Nomad's "
        "scaling policy API.",
    )
    if upload is None:
        return
    key = f"{key}-{upload.file_id}"
    name, place = _picked(key), st.container()
    with refusals():
        request = (name, _options(key))
        # Only a new request reads the file: other controls rerun this page too.
        if st.session_state.get(f"{key}-request") != request:
            source = PolicySource(
                file_name=upload.name, content=upload.getvalue(), options=request[1]
            )
            st.session_state[f"{key}-error"] = _load(key, source, name)
            st.session_state[f"{key}-request"] = request
            st.rerun()
        if error := st.session_state[f"{key}-error"]:
            with place:
                ask(error, key)


def _load(key: str, source: PolicySource, name: str | None) -> InputError | None:
    try:
        policy = read_policy(source, name)
    except InputError as error:
        first = error.problems[0]
        if not (isinstance(first, Question) and first.choices):
            return error
        st.session_state[f"{key}-choices"] = {c.value: c.explanation for c in first.choices}
    else:
        before = state.workspace().service
        after = state.workspace().with_policy(source, policy)
        # The same policy in a fuller file, as the job behind a shared workspace, keeps the work.
        is_same = policy == before.current
        state.keep(after.with_service(candidate=before.candidate) if is_same else after)
    return None


def _picked(key: str) -> str | None:
    """The choice stays on show once made, so that another policy of the file can be tried."""
    notes: dict[str, str] = st.session_state.get(f"{key}-choices", {})
    if not notes:
        return None
    return st.radio(
        f"Which of its {len(notes)} policies?",
        list(notes),
        index=None,
        format_func=escape,
        captions=list(notes.values()),
        key=f"{key}-policy",
        help="In a job file, a policy has the name of its group.",
    )


def _options(key: str) -> PolicyOptions:
    options = PolicyOptions()
    with st.expander("Variables and agent defaults"):
        typed = st.text_area(
            "Job variables",
            key=f"{key}-variables",
            placeholder="ceiling=20",
            help="One NAME=VALUE a line, as after -var. They override the file's defaults.",
        )
        durations = {
            f"{name}_s": st.text_input(
                f"`{name}`",
                format_duration(getattr(options, f"{name}_s")),
                key=f"{key}-{name}",
                help="From the policy block of the autoscaler agent's own config. It applies "
                "where the file sets none.",
            )
            for name in _AGENT_DEFAULTS
        }
    variables = {option.removeprefix("variable "): value for option, value in answers(key).items()}
    for line in filter(str.strip, typed.splitlines()):
        name, equals, value = line.partition("=")
        if not equals:
            raise InputError(f'the variable "{line}" is not NAME=VALUE')
        variables[name.strip()] = value.strip().removeprefix('"').removesuffix('"')
    seconds = {field: parse_duration(text.strip() or "0") for field, text in durations.items()}
    given = {field: value for field, value in seconds.items() if value}
    return options.replace(variables=tuple(variables.items()), **given)
