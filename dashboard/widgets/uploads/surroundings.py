"""The one short form for what a policy file leaves to its surroundings."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import streamlit as st

from core.base.durations import parse_typed_duration
from core.base.wording import first_few
from core.controllers import CONFIG_OF, config_of
from core.errors import InputError
from core.formats.policies import FORMATS
from core.formats.policies.reading import LARGEST_FILE_BYTES
from core.scaling.policy import Companion, Policy, PolicyOptions, PolicySource, VariableFile
from core.scaling.settings import Setting
from dashboard.widgets.page import escape, refusals

_File = TypeVar("_File", VariableFile, Companion)


def options_form(
    source: PolicySource, kind: str, policy: Policy | None, key: str
) -> PolicyOptions | None:
    """The new options, once they are sent. `policy` is None while the file cannot be read."""
    options, said = source.options, dict(source.options.config)
    of_policy = policy.asks() if policy else ()
    shared = [setting for setting in CONFIG_OF[kind] if not setting.is_per_policy]
    is_open = any(not setting.text for setting in of_policy)
    with st.expander(FORMATS[kind].surroundings, is_open), st.form(key, border=False):
        variables = _variable_fields(options, key) if FORMATS[kind].has_variables else None
        answers = {setting.key: _field(setting, said, key) for setting in of_policy}
        texts = {setting: _field(setting, said, key) for setting in shared}
        others = _kept(options.companions, f"{key}:companions")
        if st.form_submit_button(escape(f"Read {source.file_name} with these")):
            with refusals():
                config = config_of({s.key: _value(s, text) for s, text in texts.items()})
                rest = {k: text for k, text in said.items() if k not in {s.key for s in shared}}
                config += tuple((k, text) for k, text in (rest | answers).items() if text)
                options = options.replace(config=config, companions=others)
                return options.replace(**variables()) if variables else options
    return None


def _field(setting: Setting, said: dict[str, str], key: str) -> str:
    text, key = said.get(setting.key, setting.default), f"{key}:{setting.key}"
    if setting.unit == "switch":
        return "true" * st.checkbox(setting.meaning, bool(text), key=key, help=setting.help)
    if not (placeholder := setting.text or setting.empty or setting.default):
        st.warning(f"The replay needs this. {setting.help}", icon=":material/help:")
    return st.text_input(
        setting.meaning, text, key=key, help=setting.help, placeholder=placeholder
    ).strip()


def _value(setting: Setting, text: str) -> int | str:
    return parse_typed_duration(text) if text and setting.unit == "duration" else text


def _kept(files: Sequence[_File], key: str) -> tuple[_File, ...]:
    names = first_few([file.file_name for file in files], 3)
    return tuple(files) if files and st.checkbox(escape(f"Keep {names}"), True, key=key) else ()


def _variable_fields(options: PolicyOptions, key: str) -> Callable[[], dict[str, object]]:
    typed = st.text_area(
        "Job variables",
        "\n".join(f"{name}={value}" for name, value in options.variables),
        key=f"{key}:variables",
        placeholder="ceiling=20",
        help="One NAME=VALUE a line, as after -var. They override the file's defaults.",
    )
    files = st.file_uploader(
        "Variable files",
        accept_multiple_files=True,
        key=f"{key}:files",
        max_upload_size=LARGEST_FILE_BYTES // 2**20,
        help="As after -var-file. The variables above override them.",
    )
    kept = _kept(options.variable_files, f"{key}:keeps")
    added = (VariableFile(file_name=file.name, content=file.getvalue()) for file in files or ())
    return lambda: {"variables": _variables(typed), "variable_files": (*kept, *added)}


def _variables(typed: str) -> tuple[tuple[str, str], ...]:
    variables = {}
    for line in filter(str.strip, typed.splitlines()):
        name, equals, value = line.partition("=")
        if not equals:
            raise InputError(f'the variable "{line}" is not NAME=VALUE')
        variables[name.strip()] = value.strip().removeprefix('"').removesuffix('"')
    return tuple(variables.items())
