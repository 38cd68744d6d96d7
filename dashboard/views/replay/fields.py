"""Controls that show one setting of the workspace, by name, and write it back when moved."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import streamlit as st
from pydantic import BaseModel, ValidationError
from streamlit.delta_generator import DeltaGenerator

from core.controllers.nomad.strategies import MOST_INSTANCES
from core.errors import InputError
from core.scaling.changes import settings_of
from core.workspace import Service, Workspace
from core.workspace.links import signal_settings, with_settings, world_settings
from dashboard.session import state
from dashboard.widgets.mirror import mirror
from dashboard.widgets.page import show_kept_refusal
from dashboard.widgets.slider import slider_and_box

_REFUSAL = "replay:refusal"
_NEVER_EMPTY = (
    "min",
    "max",
    "cooldown",
    "evaluation_interval",
    "startup",
    "lag",
    "progress_deadline",
)
"""An empty box shows no default for these, so clearing one is a slip and not a choice."""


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
    st.session_state[_REFUSAL] = error
    st.rerun()  # The message stands outside the sliders' fragment.


def show_last_refusal() -> None:
    show_kept_refusal(_REFUSAL)


class Fields:
    """Draws the settings under one prefix, with the help that their model gives."""

    def __init__(self, service: Service, model: type[BaseModel], prefix: str = "") -> None:
        self.model, self.prefix = model, prefix
        self.texts = (
            settings_of(service.candidate)
            | world_settings(service.world)
            | signal_settings(service.workload)
        )

    def text(self, place: DeltaGenerator, name: str, placeholder: str = "") -> None:
        place.text_input(**self._shared(name, self[name]), placeholder=placeholder)

    def count(
        self, place: DeltaGenerator, name: str, placeholder: str = "", least: int | None = 0
    ) -> None:
        value = int(self[name]) if self[name] else None
        lowest = -MOST_INSTANCES if least is None or (value or 0) < least else least
        place.number_input(
            **self._shared(name, value),
            value=None,
            min_value=lowest,
            max_value=MOST_INSTANCES,
            step=1,
            placeholder=placeholder,
        )

    def number(self, place: DeltaGenerator, name: str, placeholder: str = "") -> None:
        value = float(self[name]) if self[name] else None
        place.number_input(
            **self._shared(name, value if value is None or math.isfinite(value) else None),
            value=None,
            step=1.0 if value is None or abs(value) >= 2 else 0.01,
            format="%.15g",
            placeholder=placeholder,
        )

    def choice(self, place: DeltaGenerator, name: str, options: Sequence[str], **more: Any) -> None:
        options = options if self[name] in options else [*options, self[name]]
        place.selectbox(
            options=options,
            format_func=lambda option: option or "unset",
            **self._shared(name, self[name]) | more,
        )

    def slider(self, place: DeltaGenerator, name: str, usual_top: float) -> None:
        setting, value = self.prefix + name, float(self[name])
        slider_and_box(place, setting, name, self._help(name), value, usual_top, _writer(setting))

    def __getitem__(self, name: str) -> str:
        return self.texts[self.prefix + name]

    def _help(self, name: str) -> str | None:
        about = self.model.model_fields.get(name) or self.model.model_fields.get(f"{name}_s")
        return about.description if about else None

    def _shared(self, name: str, value: object) -> dict[str, Any]:
        control = mirror(f"set:{self.prefix}{name}", value, _writer(self.prefix + name))
        return {"label": name, "help": self._help(name)} | control


def _writer(setting: str) -> Callable[[object], None]:
    def write_back(edited: object) -> None:
        if edited in (None, "") and setting in _NEVER_EMPTY:
            _refuse(InputError(f"{setting} needs a value"))
        change({setting: _text(edited) if setting.endswith(".query") else _text(edited).strip()})

    return write_back


def _text(value: object) -> str:
    return f"{value:.15g}" if isinstance(value, float) else "" if value is None else str(value)
