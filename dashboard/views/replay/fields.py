"""A control for any setting: it shows the workspace's value, and writes it back when moved."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import groupby
from typing import Any

import streamlit as st
from pydantic import ValidationError
from streamlit.delta_generator import DeltaGenerator

from core.errors import InputError
from core.scaling.policy import MOST_INSTANCES
from core.scaling.settings import Setting
from core.workspace import Workspace
from core.workspace.links import with_settings
from dashboard.session import state
from dashboard.widgets.mirror import mirror, show_in, slider_and_box

REFUSAL = "replay:refusal"
_SHORTEST_LABEL, _LONGEST_IN_A_PAIR = 13, 24


def change(
    settings: Mapping[str, str], name: str = "Edit a setting", held: Workspace | None = None
) -> None:
    """Apply settings together. If they are refused, the controls go back and the page says why."""
    held = held or state.workspace()
    try:
        state.change(name, held.with_service(**dict(with_settings(held.service, settings))))
    except (InputError, ValidationError) as error:
        _refuse(error)


def _refuse(error: InputError | ValidationError) -> None:
    st.session_state[REFUSAL] = error
    st.rerun()  # The message stands outside the sliders' fragment.


def in_pairs(place: DeltaGenerator, settings: Sequence[Setting]) -> None:
    """Two controls a row. Of settings that exclude each other: a list, and the chosen one."""
    cells: list[tuple[str, Callable[[DeltaGenerator], None]]] = []
    for setting in settings:
        if setting.one_of and setting.text:
            others = [other for other in settings if other.one_of == setting.one_of]
            cells.append((setting.one_of, partial(_one_of, setting=setting, among=others)))
        if setting.text or not setting.one_of:
            cells.append((_label(setting), partial(control, setting=setting)))
    for is_long, run in groupby(cells, lambda cell: len(cell[0]) > _LONGEST_IN_A_PAIR):
        alike, width = list(run), 1 if is_long else 2
        for row in (alike[first : first + width] for first in range(0, len(alike), width)):
            columns = place.columns([max(len(label), _SHORTEST_LABEL) for label, _ in row])
            for column, (_, draw) in zip(columns, row, strict=True):
                draw(column)


def one_below_another(place: DeltaGenerator, settings: Sequence[Setting]) -> None:
    """Neighbours from one block of the file, such as a rate and its period, go under its name."""
    loose = (setting for setting in settings if not setting.form)
    for block, run in groupby(loose, lambda setting: setting.key.rpartition(".")[0]):
        if len(inside := list(run)) > 1 and block:
            place.caption(block)
            in_pairs(place, [one._replace(label=one.key.rpartition(".")[2]) for one in inside])
        else:
            for setting in inside:
                control(place, setting)
    for name in dict.fromkeys(setting.form for setting in settings if setting.form):
        _form(place, name, [setting for setting in settings if setting.form == name])


def control(place: DeltaGenerator, setting: Setting) -> None:
    def showing(value: object) -> dict[str, Any]:
        mirrored = mirror(f"set:{setting.name}", value, partial(_write_back, setting))
        return {"label": _label(setting), "help": setting.help} | mirrored

    text = setting.text
    if setting.options:
        place.selectbox(
            options=list(dict.fromkeys([*setting.options, text])),
            format_func=lambda option: option or "unset",
            accept_new_options=setting.is_open,
            **showing(text),
        )
    elif setting.unit == "count":
        count, least = int(text) if text else None, setting.least
        place.number_input(
            **showing(count),
            value=None,
            min_value=-MOST_INSTANCES if least is None or (count or 0) < least else least,
            max_value=MOST_INSTANCES,
            step=1,
            placeholder=setting.empty,
        )
    elif setting.unit in ("number", "share"):
        number = setting.number
        place.number_input(
            **showing(number if math.isfinite(number) else None),
            value=None,
            step=1.0 if abs(number) >= 2 else 0.01,
            format="%.15g",
            placeholder=setting.empty,
        )
    else:
        place.text_input(**showing(text), placeholder=setting.empty)


def slider(place: DeltaGenerator, setting: Setting, usual_top: float) -> None:
    write = partial(_write_back, setting)
    slider_and_box(
        place, setting.name, setting.spelled, setting.help, setting.number, usual_top, write
    )


def starting_with(setting: Setting, text: str) -> dict[str, str]:
    """A value, and the settings that start out with it."""
    texts = {**(setting.options or {}).get(text, {}), setting.key: text}
    return {setting._replace(key=key).name: text for key, text in texts.items()}


def _label(setting: Setting) -> str:
    return setting.spelled if setting.label or not setting.check else setting.key.rpartition(".")[2]


def _one_of(place: DeltaGenerator, setting: Setting, among: Sequence[Setting]) -> None:
    by_key = {other.key: other for other in among}

    def switch(key: str) -> None:
        change({setting.name: "", by_key[key].name: by_key[key].example})

    place.selectbox(
        setting.one_of,
        list(by_key),
        **mirror(f"{setting.one_of}:{setting.check}", setting.key, switch),
        help="  \n".join(f"{other.key}: {other.help}" for other in among),
    )


def _form(place: DeltaGenerator, name: str, settings: Sequence[Setting]) -> None:
    form = place.form(f"{name}:{settings[0].check}", border=False)
    for setting in settings:
        form.text_input(
            setting.key.replace(".", " "),
            key=show_in(setting.name, setting.text),
            placeholder=f"such as {setting.example}",
            help=setting.help,
        )
    form.form_submit_button(
        f"Set the {name}",
        on_click=lambda: change({s.name: st.session_state[s.name].strip() for s in settings}),
    )


def _write_back(setting: Setting, edited: object) -> None:
    text = f"{edited:.15g}" if isinstance(edited, float) else "" if edited is None else str(edited)
    if not (text or setting.empty):
        _refuse(InputError(f"{setting.name} needs a value"))
    change(starting_with(setting, text if setting.key == "query" else text.strip()))
